//! The grammar of an array's shape, such as `f32[2,3]{1,0}`.
//!
//! `Shape::from_str` and the HLO parser share it. They differ in their tokens, since HLO text may
//! hold comments, and in how they report an error.

use std::str::FromStr;

use nom::branch::alt;
use nom::bytes::complete::take_while;
use nom::character::complete::{alphanumeric1, char, digit1, one_of};
use nom::combinator::{cut, eof, opt, peek, recognize};
use nom::error::{ErrorKind, ParseError};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Finish, IResult, Parser};

use super::element::ElementType;
use super::shape::{Shape, ShapeError};

/// What [`Cause::Expected`] names where a size or a dimension number is missing.
pub(crate) const INTEGER: &str = "an integer";

/// Why parsing stopped, and where.
pub(crate) struct Failure<'a> {
    /// The text after the last token that was read.
    pub rest: &'a str,
    pub cause: Cause<'a>,
}

pub(crate) enum Cause<'a> {
    /// The next token is not this.
    Expected(&'static str),
    /// The last token is this integer, which is negative or too large.
    OutOfRange(&'a str),
    /// The tokens so far are well formed, but describe no shape.
    Invalid(ShapeError),
}

impl<'a> ParseError<&'a str> for Failure<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Failure { rest, cause: Cause::Expected("a shape") }
    }

    fn append(_: &'a str, _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

type Parsed<'a, T> = IResult<&'a str, T, Failure<'a>>;

fn fail<'a>(rest: &'a str, cause: Cause<'a>) -> nom::Err<Failure<'a>> {
    nom::Err::Error(Failure { rest, cause })
}

/// The grammar, given the lexers for what may stand between tokens and for a type's name.
#[derive(Clone, Copy)]
pub(crate) struct ShapeParser {
    pub blank: fn(&str) -> IResult<&str, &str, ()>,
    pub name: fn(&str) -> IResult<&str, &str, ()>,
}

impl ShapeParser {
    /// Parses `f32[2,3]` as a row-major shape.
    pub fn array(self, input: &str) -> Parsed<'_, Shape> {
        let (rest, name) = self.token("an element type", self.name)(input)?;
        let element = name.parse().map_err(|error| fail(rest, Cause::Invalid(error)))?;
        let sizes = self.integers::<u64>("]", "`,` or `]`");
        let (rest, dims) =
            delimited(self.token("`[`", char('[')), sizes, self.token("`]`", char(']')))
                .parse(rest)?;
        let shape = Shape::new(element, dims).map_err(|error| fail(rest, Cause::Invalid(error)))?;
        Ok((rest, shape))
    }

    /// Parses the `{1,0` of a layout. What follows is `}`, or the `:` that starts HLO's tiling.
    pub fn minor_to_major(self, input: &str) -> Parsed<'_, Vec<usize>> {
        let dims = self.integers(":}", "`,` or `}`");
        preceded(self.token("`{` or the end", char('{')), dims).parse(input)
    }

    /// Parses a shape with an optional layout, and nothing after it.
    fn whole_text(self, input: &str) -> Parsed<'_, Shape> {
        let mut end = self.token("the end", eof);
        let (rest, shape) = self.array(input)?;
        if end(rest).is_ok() {
            return Ok((rest, shape));
        }
        let (rest, layout) =
            terminated(|rest| self.minor_to_major(rest), self.token("`}`", char('}')))
                .parse(rest)?;
        let shape = shape.with_layout(layout).map_err(|error| fail(rest, Cause::Invalid(error)))?;
        end(rest).map(|(rest, _)| (rest, shape))
    }

    /// Comma-separated integers, up to one of the `closers`, which is left unread.
    fn integers<'a, T: FromStr>(
        self,
        closers: &'static str,
        expected: &'static str,
    ) -> impl Parser<&'a str, Output = Vec<T>, Error = Failure<'a>> {
        let closer = || peek(self.token(expected, one_of(closers)));
        let list =
            separated_list1(self.token("`,`", char(',')), cut(move |rest| self.integer(rest)));
        alt((closer().map(|_| Vec::new()), terminated(list, closer())))
    }

    fn integer<T: FromStr>(self, input: &str) -> Parsed<'_, T> {
        let (rest, digits) = self.token(INTEGER, recognize((opt(char('-')), digit1)))(input)?;
        Ok((rest, digits.parse().map_err(|_| fail(rest, Cause::OutOfRange(digits)))?))
    }

    /// Skips blanks and runs `lexer`. If that fails, the error says that `expected` is missing.
    fn token<'a, P: Parser<&'a str, Error = ()>>(
        self,
        expected: &'static str,
        lexer: P,
    ) -> impl FnMut(&'a str) -> Parsed<'a, P::Output> {
        let mut token = preceded(self.blank, lexer);
        move |input| token.parse(input).map_err(|_| fail(input, Cause::Expected(expected)))
    }
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Shape, ShapeError> {
        let parser = ShapeParser {
            blank: |input| take_while(|c: char| c.is_ascii_whitespace())(input),
            name: |input| alphanumeric1(input),
        };
        let parsed = parser.whole_text(text).finish();
        parsed.map(|(_, shape)| shape).map_err(|Failure { rest, cause }| match cause {
            Cause::Expected(expected) => {
                ShapeError::Syntax { expected, offset: text.len() - rest.trim_ascii_start().len() }
            }
            Cause::OutOfRange(digits) => ShapeError::Syntax {
                expected: "an unsigned 64-bit integer",
                offset: text.len() - rest.len() - digits.len(),
            },
            Cause::Invalid(error) => error,
        })
    }
}

impl FromStr for ElementType {
    type Err = ShapeError;

    fn from_str(name: &str) -> Result<Self, ShapeError> {
        let known = Self::ALL.iter().find(|element| element.name() == name);
        known.copied().ok_or_else(|| ShapeError::UnknownElementType(name.to_owned()))
    }
}
