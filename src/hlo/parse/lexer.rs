//! The tokens of HLO text, as nom parsers.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_till, take_until, take_while, take_while1};
use nom::character::complete::{anychar, char, one_of, satisfy};
use nom::combinator::{not, opt, recognize};
use nom::multi::many0_count;
use nom::sequence::preceded;
use nom::{IResult, Parser};

type Lexed<'a> = IResult<&'a str, &'a str, ()>;

fn comment(input: &str) -> Lexed<'_> {
    let line = recognize((tag("//"), take_till(|c| c == '\n' || c == '\r')));
    alt((line, recognize((tag("/*"), take_until("*/"), tag("*/"))))).parse(input)
}

/// Any amount of whitespace and comments.
pub fn blank(input: &str) -> Lexed<'_> {
    recognize(many0_count(alt((take_while1(char::is_whitespace), comment)))).parse(input)
}

/// An identifier or a keyword.
pub fn word(input: &str) -> Lexed<'_> {
    let first = satisfy(|c| c.is_ascii_alphabetic() || c == '_');
    recognize((first, take_while(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c))))
        .parse(input)
}

/// The name of a module, computation or instruction, without its optional `%`.
pub fn name(input: &str) -> Lexed<'_> {
    preceded(opt(char('%')), word).parse(input)
}

/// A string literal, with its quotes.
pub fn string(input: &str) -> Lexed<'_> {
    let piece = alt((is_not("\"\\"), recognize((char('\\'), anychar))));
    recognize((char('"'), many0_count(piece), char('"'))).parse(input)
}

/// Part of an attribute's value that holds no bracket, quote, comma, space or comment.
pub fn bare(input: &str) -> Lexed<'_> {
    let plain = take_while1(|c: char| !c.is_whitespace() && !"{}[]()\",/".contains(c));
    alt((plain, recognize((char('/'), not(one_of("/*")))))).parse(input)
}

/// Whether the text is valid as a name, and so can be printed and parsed back.
pub fn is_name(text: &str) -> bool {
    matches!(word(text), Ok(("", _)))
}
