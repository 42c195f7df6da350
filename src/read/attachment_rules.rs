//! What LLVM asks of the kinds of metadata that the builder leaves to its caller: where each can
//! stand, and the sorts of its node's members.

use super::attribute::is_among;
use super::cursor::Cursor;
use super::error::{Result, check};
use super::reader::Reader;
use super::token::Kind;
use crate::PTR;

#[derive(Clone, Copy, PartialEq)]
enum Member {
    String,
    Node,
    Pointer,
    Integer { bits: u64, value: i128 },
    Other,
}

/// The opcodes or the sorts of symbol that a kind can describe, and what its node holds.
fn rule(kind: &str) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        "associated" => ("global function", "one pointer"),
        "absolute_symbol" => ("global function", "pairs of bounds, as wide as a pointer"),
        "kcfi_type" => ("function", "one i32"),
        "noalias.addrspace" => ("load store atomicrmw cmpxchg call", "pairs of i32 bounds"),
        "mmra" => ("load store atomicrmw cmpxchg call fence", "two strings, or nodes"),
        "memprof" | "callee_type" => ("call", "nodes"),
        "callsite" => ("call", "numbers of type i64"),
        "captures" => ("store", "strings"),
        _ => return None,
    })
}

/// The members' values, if there are some and all are integers of a width.
fn integers(members: &[Member], width: u64) -> Option<Vec<i128>> {
    let value = |it: &Member| match *it {
        Member::Integer { bits, value } if bits == width => Some(value),
        _ => None,
    };
    members.iter().map(value).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
}

/// A range on its own may wrap around.
fn are_ranges(bounds: &[i128]) -> bool {
    let are_apart = bounds.len().is_multiple_of(2) && bounds.is_sorted_by(|x, y| x < y);
    are_apart || matches!(bounds, [start, end] if start != end)
}

impl<'a> Reader<'a> {
    /// `at` is at an attachment that has been read, and `bearer` is an opcode, `global` or `function`.
    pub fn check_attachment(&mut self, mut at: Cursor<'a>, kind: &str, bearer: &str) -> Result {
        let Some((bearers, form)) = rule(kind) else { return Ok(()) };
        let token = at.advance();
        let bearer = if bearer.ends_with("tail") || bearer == "invoke" { "call" } else { bearer };
        check!(self.c, token, is_among(bearer, bearers), "`{kind}` cannot describe this {bearer}");
        let is_new = at.token.kind != Kind::MetadataNumber
            || self.checked_attachments.insert([token.text, at.token.text]);
        let is_valid = !is_new || self.has_form(kind, &self.member_sorts(at)?);
        check!(self.c, token, is_valid, "a node of `{kind}` holds {form}");
        Ok(())
    }

    fn has_form(&self, kind: &str, members: &[Member]) -> bool {
        let are_all = |sort| members.iter().all(|it| *it == sort);
        match kind {
            "associated" => members == [Member::Pointer],
            // Twice -1 stands for any address.
            "absolute_symbol" => integers(members, 8 * self.module.size_of(PTR))
                .is_some_and(|it| are_ranges(&it) || it == [-1, -1]),
            "kcfi_type" => integers(members, 32).is_some_and(|it| it.len() == 1),
            "noalias.addrspace" => integers(members, 32).is_some_and(|it| are_ranges(&it)),
            "mmra" => members == [Member::String; 2] || are_all(Member::Node),
            "callsite" => integers(members, 64).is_some(),
            "captures" => !members.is_empty() && are_all(Member::String),
            _ => !members.is_empty() && are_all(Member::Node),
        }
    }

    fn member_sorts(&self, mut c: Cursor<'a>) -> Result<Vec<Member>> {
        if c.token.kind == Kind::MetadataNumber {
            c = self.body_of(c.token)?;
        }
        let mut members = Vec::new();
        b"!{".iter().try_for_each(|&mark| c.expect(mark))?;
        while c.has_item(members.is_empty(), b'}')? {
            let start = c;
            c.skip_item()?;
            members.push(member(start, c.offset_of(c.token.text)));
        }
        Ok(members)
    }
}

/// The member from a cursor up to an offset.
fn member(start: Cursor<'_>, end: usize) -> Member {
    let mut words = start.tokens().map(|it| it.text).take_while(|it| start.offset_of(it) < end);
    match start.token.kind {
        Kind::Punctuation(b'!') if start.next_byte() == Some(b'"') => Member::String,
        Kind::Punctuation(b'!') | Kind::MetadataNumber | Kind::MetadataName => Member::Node,
        _ if words.any(|it| it == "ptr" || it == "*") => Member::Pointer,
        _ => integer(start).unwrap_or(Member::Other),
    }
}

fn integer(mut c: Cursor<'_>) -> Option<Member> {
    let bits = c.advance().text.strip_prefix('i')?.parse().ok()?;
    Some(Member::Integer { bits, value: c.token.text.parse().ok()? })
}
