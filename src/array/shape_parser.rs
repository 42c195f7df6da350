//! Reads a shape from text such as `f32[2,3]{1,0}`.

use std::str::FromStr;

use nom::character::complete::{alphanumeric1, char, multispace0, u64};
use nom::combinator::eof;
use nom::sequence::{delimited, preceded};
use nom::{Parser, error::Error};

use super::{Shape, ShapeError};
use crate::ir::lists::Gather;

/// The text that is left, and the whole text to measure offsets against.
struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn expect<P>(&mut self, expected: &'static str, parser: P) -> Result<P::Output, ShapeError>
    where
        P: Parser<&'a str, Error = Error<&'a str>>,
    {
        let offset = self.text.len() - self.rest.len();
        let parsed = spaced(parser).parse(self.rest);
        let (rest, output) = parsed.map_err(|_| ShapeError::Syntax { expected, offset })?;
        self.rest = rest;
        Ok(output)
    }

    /// Numbers with commas between them, if there are any.
    fn numbers(&mut self) -> Vec<u64> {
        let mut numbers = Vec::new();
        let mut next = spaced(u64).parse(self.rest);
        while let Ok((rest, number)) = next {
            numbers.push(number);
            self.rest = rest;
            next = preceded(char(','), spaced(u64)).parse(rest);
        }
        numbers
    }
}

fn spaced<'a, P>(parser: P) -> impl Parser<&'a str, Output = P::Output, Error = Error<&'a str>>
where
    P: Parser<&'a str, Error = Error<&'a str>>,
{
    delimited(multispace0, parser, multispace0)
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Shape, ShapeError> {
        let mut cursor = Cursor { text, rest: text };
        let element = cursor.expect("an element type", alphanumeric1)?.parse()?;
        cursor.expect("`[`", char('['))?;
        let dims = cursor.numbers();
        cursor.expect("a size or `]`", char(']'))?;
        let mut shape = Shape::new(element, dims)?;
        if !cursor.rest.is_empty() {
            cursor.expect("`{` or the end", char('{'))?;
            let layout =
                cursor.numbers().into_iter().map(|dim| dim.try_into().unwrap_or(usize::MAX));
            cursor.expect("a dimension or `}`", char('}'))?;
            shape = shape.with_layout(layout.gather())?;
        }
        cursor.expect("the end", eof)?;
        Ok(shape)
    }
}
