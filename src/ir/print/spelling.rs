//! The spelling of types, symbols, strings and comments.

use std::fmt::{self, Write};

use itertools::Itertools;

use crate::ir::names::{is_plain, replaced};
use crate::ir::types::{Type, TypeKind};

#[inline(never)]
pub(super) fn write_number(out: &mut String, number: i64) {
    // Most numbers have too few digits to repay a call to `memcpy`.
    for byte in itoa::Buffer::new().format(number).bytes() {
        push_ascii(out, byte);
    }
}

/// The mask spares `push` its handling of longer characters.
#[inline]
pub(super) fn push_ascii(out: &mut String, byte: u8) {
    out.push(char::from(byte & 0x7f));
}

/// The lowest `digits` hexadecimal digits of `bits`.
#[inline(never)]
pub(super) fn write_hex(out: &mut String, bits: u64, digits: u32) {
    for place in (0..digits).rev() {
        push_ascii(out, b"0123456789ABCDEF"[(bits >> (4 * place) & 15) as usize]);
    }
}

#[inline(never)]
pub(crate) fn write_quoted(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        if matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\' {
            out.push(byte.into());
        } else {
            out.push('\\');
            write_hex(out, byte.into(), 2);
        }
    }
    out.push('"');
}

#[inline(never)]
pub(super) fn write_symbol(out: &mut String, symbol: &str) {
    out.push('@');
    if symbol.bytes().all(is_plain) && !symbol.starts_with(|first: char| first.is_ascii_digit()) {
        out.push_str(symbol);
    } else {
        write_quoted(out, symbol.as_bytes());
    }
}

/// A form of `text` that stays harmless when llc copies it into assembly, which must be ASCII.
pub(super) fn printable(text: &str) -> String {
    replaced(text, &|c| matches!(c, ' '..='~') && c != '"' && c != '\\', '_')
}

pub(super) fn write_comment(out: &mut String, indent: &str, text: &str) {
    for line in text.split('\n') {
        let _ = writeln!(out, "{indent}; {}", replaced(line, &|c| !c.is_control(), ' '));
    }
}

pub(crate) fn write_type(out: &mut String, ty: Type, opaque: bool) {
    let _ = write!(out, "{}", Spelt(ty, opaque));
}

/// A type, and whether pointers are opaque.
struct Spelt(Type, bool);

impl fmt::Display for Spelt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Spelt(ty, opaque) = *self;
        let spelt = |&ty: &Type| Spelt(ty, opaque);
        let list = |types: &'static [Type]| types.iter().map(spelt).format(", ");
        match ty.kind() {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Int(bits) => write!(f, "i{bits}"),
            TypeKind::Half => f.write_str("half"),
            TypeKind::BFloat => f.write_str("bfloat"),
            TypeKind::Float => f.write_str("float"),
            TypeKind::Double => f.write_str("double"),
            TypeKind::Pointer { pointee, space } => match (opaque, space.0) {
                (true, 0) => f.write_str("ptr"),
                (true, space) => write!(f, "ptr addrspace({space})"),
                (false, 0) => write!(f, "{}*", spelt(&pointee)),
                (false, space) => write!(f, "{} addrspace({space})*", spelt(&pointee)),
            },
            TypeKind::Vector { element, lanes } => write!(f, "<{lanes} x {}>", spelt(&element)),
            TypeKind::Array { element, len } => write!(f, "[{len} x {}]", spelt(&element)),
            TypeKind::Struct { fields, packed } => {
                let (open, close) = braces(packed, fields.is_empty());
                write!(f, "{open}{}{close}", list(fields))
            }
            TypeKind::Named(name) => write!(f, "%{name}"),
            TypeKind::Function { result, params, variadic } => {
                let end = parameters_end(variadic, params.is_empty());
                write!(f, "{} ({}{end}", spelt(&result), list(params))
            }
            TypeKind::Invalid(_) => f.write_str("<invalid>"),
        }
    }
}

/// What encloses a struct's fields.
pub(super) fn braces(packed: bool, empty: bool) -> (&'static str, &'static str) {
    match (packed, empty) {
        (false, false) => ("{ ", " }"),
        (false, true) => ("{", "}"),
        (true, false) => ("<{ ", " }>"),
        (true, true) => ("<{", "}>"),
    }
}

pub(super) fn parameters_end(variadic: bool, empty: bool) -> &'static str {
    match (variadic, empty) {
        (false, _) => ")",
        (true, false) => ", ...)",
        (true, true) => "...)",
    }
}

/// A type as it appears in the name of an overloaded intrinsic, and whether pointers are opaque.
pub(crate) struct Mangled(pub Type, pub bool);

impl fmt::Display for Mangled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mangled(ty, opaque) = *self;
        let one = |&ty: &Type| Mangled(ty, opaque);
        let all = |types: &'static [Type]| types.iter().map(one).format("");
        match ty.kind() {
            TypeKind::Void | TypeKind::Invalid(_) => f.write_str("isVoid"),
            TypeKind::Int(bits) => write!(f, "i{bits}"),
            TypeKind::BFloat => f.write_str("bf16"),
            TypeKind::Half | TypeKind::Float | TypeKind::Double => {
                write!(f, "f{}", ty.bits().unwrap_or(0))
            }
            TypeKind::Pointer { space, .. } if opaque => write!(f, "p{}", space.0),
            TypeKind::Pointer { pointee, space } => write!(f, "p{}{}", space.0, one(&pointee)),
            TypeKind::Vector { element, lanes } => write!(f, "v{lanes}{}", one(&element)),
            TypeKind::Array { element, len } => write!(f, "a{len}{}", one(&element)),
            TypeKind::Struct { fields, .. } => write!(f, "sl_{}s", all(fields)),
            TypeKind::Named(name) => write!(f, "s_{name}s"),
            TypeKind::Function { result, params, variadic } => {
                let more = if variadic { "vararg" } else { "" };
                write!(f, "f_{}{}{more}f", one(&result), all(params))
            }
        }
    }
}
