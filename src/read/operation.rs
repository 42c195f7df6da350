//! The operations that instructions and constant expressions share, and their flags.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::error::{Result, check};
use super::token::Token;
use crate::{Builder, Flags, Type, Value};

pub(super) type Binary = fn(&Builder<'_>, Flags, Value, Value) -> Value;
pub(super) type Cast = fn(&Builder<'_>, Value, Type) -> Value;
pub(super) type Comparison = fn(&Builder<'_>, Value, Value) -> Value;

pub(super) fn binary(word: &str) -> Option<Binary> {
    macro_rules! methods {
        ($($name:ident)*) => {
            match word {
                $(stringify!($name) => Some(|b, flags, x, y| b.with(flags).$name(x, y)),)*
                _ => None,
            }
        };
    }
    methods!(add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem)
}

pub(super) fn cast(word: &str) -> Option<Cast> {
    macro_rules! methods {
        ($($name:ident)*) => {
            match word {
                $(stringify!($name) => Some(|b, x, to| b.$name(x, to)),)*
                _ => None,
            }
        };
    }
    methods!(trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr addrspacecast bitcast)
}

/// The predicate that follows `icmp` or `fcmp`.
pub(super) fn comparison(c: &mut Cursor<'_>, opcode: &str) -> Result<Comparison> {
    macro_rules! methods {
        ($word:expr, $($spelling:literal $name:ident)*) => {
            match $word {
                $($spelling => Some((|b, x, y| b.$name(x, y)) as Comparison),)*
                _ => None,
            }
        };
    }
    let found = c.eat_as(|word| match (opcode, word) {
        ("icmp", _) => methods!(word, "eq" eq "ne" ne "ult" ult "ule" ule "ugt" ugt "uge" uge "slt" slt "sle" sle "sgt" sgt "sge" sge),
        (_, "true") => Some((|b, x, y| b.or(b.ford(x, y), true)) as Comparison),
        (_, "false") => Some((|b, x, y| b.and(b.ford(x, y), false)) as Comparison),
        _ => methods!(word, "oeq" foeq "one" fone "olt" folt "ole" fole "ogt" fogt "oge" foge "ord" ford
            "ueq" fueq "une" fune "ult" fult "ule" fule "ugt" fugt "uge" fuge "uno" funo),
    });
    found.ok_or_else(|| c.expected(format_args!("a predicate of `{opcode}`")))
}

/// The flags after an opcode. Those that the builder lacks are promises, so they can be left out.
pub(super) fn flags(c: &mut Cursor<'_>, opcode: Token<'_>) -> Result<Flags> {
    let (mut all, mut seen) = (Flags::NONE, SmallVec::<[&str; 8]>::new());
    loop {
        let flag = match (c.word(), opcode.text) {
            ("nuw", "add" | "sub" | "mul" | "shl") => Flags::NUW,
            ("nsw", "add" | "sub" | "mul" | "shl") => Flags::NSW,
            ("exact", "udiv" | "sdiv" | "lshr" | "ashr") => Flags::EXACT,
            ("nuw" | "nsw", "trunc")
            | ("disjoint", "or")
            | ("nneg", "zext" | "uitofp")
            | ("samesign", "icmp") => Flags::NONE,
            (
                word,
                "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg" | "fcmp" | "fptrunc" | "fpext"
                | "select" | "phi" | "call",
            ) => match word {
                "fast" => Flags::FAST,
                "reassoc" => Flags::REASSOC,
                "nnan" => Flags::NNAN,
                "ninf" => Flags::NINF,
                "nsz" => Flags::NSZ,
                "arcp" => Flags::ARCP,
                "contract" => Flags::CONTRACT,
                "afn" => Flags::AFN,
                _ => return Ok(all),
            },
            _ => return Ok(all),
        };
        let token = c.advance();
        check!(c, token, !seen.contains(&token.text), "{token} comes twice");
        seen.push(token.text);
        all = all | flag;
    }
}

/// Whether a `getelementptr` is `inbounds`. Its other flags are left out.
pub(super) fn is_inbounds(c: &mut Cursor<'_>) -> bool {
    let mut unseen = ["inbounds", "nusw", "nuw"].map(Some);
    while c.eat_as(|word| unseen.iter_mut().find_map(|it| it.take_if(|it| *it == word))).is_some() {
    }
    unseen[0].is_none()
}
