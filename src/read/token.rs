//! Cuts text into tokens.

use std::borrow::Cow;
use std::fmt;

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till, take_until, take_while, take_while1};
use nom::character::complete::{char, digit0, digit1, hex_digit1, one_of};
use nom::combinator::{not, opt, value};
use nom::{IResult, Parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type such as `i32`, or an integer such as `u0xFF`.
    Word,
    Integer,
    /// A decimal with a point, or `0x` and the bits.
    Float,
    String,
    /// A name and a colon.
    Label,
    Local,
    Global,
    Comdat,
    /// `!name`
    MetadataName,
    /// `!0`
    MetadataNumber,
    /// `#0`
    Group,
    /// `#dbg_value` and the like.
    DebugRecord,
    Ellipsis,
    Punctuation(u8),
    End,
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// With its sigil, quotes or colon.
    pub text: &'a str,
}

/// What follows a sigil, or precedes a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

impl Name<'_> {
    /// A number is no name to the builder.
    pub fn text(&self) -> &str {
        if let Name::Text(text) = self { text } else { "" }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.escape_debug().fmt(f),
        }
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 40;
        let shown = self.text.chars().take(SHOWN).map(|c| if c.is_control() { '?' } else { c });
        let cut = if self.text.chars().nth(SHOWN).is_some() { "..." } else { "" };
        match self.kind {
            Kind::End => f.write_str("the end"),
            _ => write!(f, "`{}{cut}`", String::from_iter(shown)),
        }
    }
}

type Scanned<'a, T = ()> = IResult<&'a [u8], T, ()>;

const IN_NAMES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

fn is_in_name(byte: u8) -> bool {
    IN_NAMES[usize::from(byte)]
}

/// The bytes of spaces and comments at the start.
#[inline]
pub(super) fn gap(input: &[u8]) -> usize {
    let mut len = 0;
    loop {
        len += match input.get(len) {
            Some(b' ' | b'\t' | b'\n' | b'\r') => 1,
            Some(b';' | b'/') => match comment(&input[len..]) {
                Ok((rest, ())) => input.len() - rest.len() - len,
                Err(_) => return len,
            },
            _ => return len,
        }
    }
}

#[inline(never)]
fn comment(input: &[u8]) -> Scanned<'_> {
    let line = (char(';'), take_till(|byte| byte == b'\n' || byte == b'\r'));
    alt((value((), line), value((), (tag("/*"), take_until("*/"), take(2usize))))).parse(input)
}

/// The kind and the length of the token at the start. Nine in ten are of the sorts that it tells
/// without a parser.
#[inline(always)]
pub(super) fn token(input: &[u8]) -> (Kind, usize) {
    let Some((&first, rest)) = input.split_first() else { return (Kind::End, 0) };
    let run = |test: fn(u8) -> bool| rest.iter().position(|&it| !test(it)).unwrap_or(rest.len());
    let is_digit = |byte: u8| byte.is_ascii_digit();
    let (kind, len) = match (first, rest.first()) {
        (b',' | b'(' | b')' | b'=' | b'*' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'|', _) => {
            (Kind::Punctuation(first), 0)
        }
        (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => match run(is_in_name) {
            len if rest.get(len) == Some(&b':') => (Kind::Label, len + 1),
            len => (Kind::Word, len),
        },
        (b'%', Some(b'0'..=b'9')) => (Kind::Local, run(is_digit)),
        (b'%', Some(&next)) if is_in_name(next) => (Kind::Local, run(is_in_name)),
        (b'!', Some(b'0'..=b'9')) => (Kind::MetadataNumber, run(is_digit)),
        (b'!', _) => match run(|byte| is_in_name(byte) || byte == b'\\') {
            0 => (Kind::Punctuation(first), 0),
            len => (Kind::MetadataName, len),
        },
        _ => return parsed_token(input),
    };
    (kind, 1 + len)
}

#[inline(never)]
fn parsed_token(input: &[u8]) -> (Kind, usize) {
    let scanned = match *input {
        [b'%', ref rest @ ..] => value(Kind::Local, name).parse(rest),
        [b'@', ref rest @ ..] => value(Kind::Global, name).parse(rest),
        [b'$', ref rest @ ..] => alt((
            value(Kind::Label, (take_while(is_in_name), char(':'))),
            value(Kind::Comdat, name),
        ))
        .parse(rest),
        [b'#', ref rest @ ..] => {
            alt((value(Kind::Group, digit1), value(Kind::DebugRecord, take_while1(is_in_name))))
                .parse(rest)
        }
        [b'"', ..] => (string, opt(char(':')))
            .map(|it| it.1.map_or(Kind::String, |_| Kind::Label))
            .parse(input),
        _ => bare(input),
    };
    // An invalid token takes a whole character, so that the text can be cut after it.
    let character = || 1 + input[1..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
    scanned.map_or_else(
        |_| (Kind::Invalid, character()),
        |(rest, kind)| (kind, input.len() - rest.len()),
    )
}

#[inline]
fn name(input: &[u8]) -> Scanned<'_> {
    match input.first() {
        Some(b'"') => string(input),
        Some(b'0'..=b'9') => value((), digit1).parse(input),
        _ => value((), take_while1(is_in_name)).parse(input),
    }
}

/// A quote within a string is spelt `\22`.
fn string(input: &[u8]) -> Scanned<'_> {
    value((), (char('"'), take_until("\""), char('"'))).parse(input)
}

/// A number, an ellipsis, or a label that starts with no letter.
#[inline]
fn bare(input: &[u8]) -> Scanned<'_, Kind> {
    let (rest, run) = take_while(is_in_name).parse(input)?;
    match (run, rest) {
        ([_, ..], [b':', rest @ ..]) => Ok((rest, Kind::Label)),
        (b"...", _) => Ok((rest, Kind::Ellipsis)),
        ([_, ..], _) if run.iter().all(u8::is_ascii_digit) => Ok((rest, Kind::Integer)),
        _ => (number, not(take_while1(is_in_name))).map(|it| it.0).parse(input),
    }
}

fn number(input: &[u8]) -> Scanned<'_, Kind> {
    let bits = (tag("0x"), opt(one_of("HRKLM")), hex_digit1);
    let decimal = (
        opt(one_of("+-")),
        digit1,
        char('.'),
        digit0,
        opt((one_of("eE"), opt(one_of("+-")), digit1)),
    );
    let integer = (opt(char('-')), digit1);
    alt((value(Kind::Float, bits), value(Kind::Float, decimal), value(Kind::Integer, integer)))
        .parse(input)
}

/// The bytes that some text stands for. A backslash and two hexadecimal digits are one byte, and a
/// line within it ends as it does on Unix.
pub(super) fn unescaped(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    if !rest.contains(&b'\\') && !rest.contains(&b'\r') {
        return rest.into();
    }
    let (mut bytes, digit) =
        (Vec::with_capacity(rest.len()), |byte: u8| char::from(byte).to_digit(16));
    while let [first, ..] = *rest {
        let (byte, len) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\r', b'\n', ..] => (b'\n', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |it| ((it.0 * 16 + it.1) as u8, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes.into()
}
