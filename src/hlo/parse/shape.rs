//! Parses shapes. To the grammar of plain arrays, HLO adds tuples, tokens and layout details.

use nom::Finish;
use nom::branch::alt;
use nom::bytes::complete::{is_a, take_till};
use nom::character::complete::{alpha1, char, digit1};
use nom::combinator::recognize;
use nom::multi::many1_count;

use super::cursor::{Cursor, Lists, Parsed};
use super::lexer::{blank, word};
use super::reader::Reader;
use super::refusals;
use crate::array::shape_parser::{Cause, Failure, INTEGER, ShapeParser};
use crate::array::{Shape, ShapeError};
use crate::hlo::error::Error;
use crate::hlo::value_shape::ValueShape;

const SHAPE_PARSER: ShapeParser = ShapeParser { blank, name: word };

impl<'a> Cursor<'a> {
    pub fn at_shape(&self) -> bool {
        self.at("(") || self.at_word_before("[")
    }

    /// Reads `f32[2,3]`.
    pub fn array_without_layout(&mut self) -> Parsed<Shape> {
        if word(self.rest()).is_err() {
            return Err(self.expected("a shape"));
        }
        self.accept(SHAPE_PARSER.array(self.rest()).finish())
    }

    /// Moves past what the shape parser read from here, or turns its failure into an error.
    fn accept<T>(&mut self, parsed: Result<(&'a str, T), Failure<'a>>) -> Parsed<T> {
        let (rest, output) = parsed.map_err(|failure| self.shape_error(failure))?;
        self.advance(rest);
        Ok(output)
    }

    fn shape_error(mut self, Failure { rest, cause }: Failure<'a>) -> Error {
        let (start, in_layout) = (self.offset(), self.at("{"));
        self.advance(rest);
        let next = self.offset();
        match cause {
            Cause::Expected(INTEGER) if !in_layout && (self.eat("<=") || self.eat("?")) => {
                self.error(self.since(next), refusals::DYNAMIC_SHAPES)
            }
            Cause::Expected(what) => self.expected(what),
            Cause::OutOfRange(digits) => self.out_of_range(digits),
            Cause::Invalid(ShapeError::UnknownElementType(name)) => {
                self.error(self.since(start), refusals::element_type(&name))
            }
            Cause::Invalid(error) => self.error(self.since(start), error.to_string()),
        }
    }

    /// Whether a layout comes next. After a signature, a brace may open the computation's body.
    fn at_layout(mut self) -> bool {
        self.eat("{") && (self.at(":") || self.at("}") || self.take(digit1).is_some())
    }
}

impl Reader<'_> {
    pub fn shape(&mut self) -> Parsed<ValueShape> {
        if self.cursor.at("(") {
            return self
                .nested(|reader| reader.list(["(", ")"], Self::shape))
                .map(ValueShape::Tuple);
        }
        if self.cursor.eat_word("token") {
            self.cursor.expect("[")?;
            return self.cursor.expect("]").map(|()| ValueShape::Token);
        }
        let shape = self.cursor.array_without_layout()?;
        if self.cursor.at_layout() { self.layout(shape) } else { Ok(shape) }.map(ValueShape::Array)
    }

    pub fn optional_shape(&mut self) -> Parsed<Option<ValueShape>> {
        self.cursor.at_shape().then(|| self.shape()).transpose()
    }

    /// Reads `{1,0}` or `{1,0:T(8,128)}`, and applies it to the shape.
    fn layout(&mut self, shape: Shape) -> Parsed<Shape> {
        let start = self.cursor.offset();
        let order = self.cursor.accept(SHAPE_PARSER.minor_to_major(self.cursor.rest()).finish())?;
        self.cursor.eat(":");
        while !self.cursor.eat("}") {
            self.layout_detail(&shape)?;
        }
        shape.with_layout(order).or_else(|error| self.cursor.fail(start, error.to_string()))
    }

    /// Reads and drops a detail such as the tiling `T(8,128)`. Those that move elements in memory
    /// are noted, since they would change the result of a `bitcast`.
    fn layout_detail(&mut self, shape: &Shape) -> Parsed<()> {
        let cursor = &mut self.cursor;
        let start = cursor.offset();
        let kind =
            cursor.token("a layout detail such as `T(8)`, or `}`", alt((alpha1, is_a("#*"))))?;
        let group = (char('('), take_till(|c| "(){}".contains(c)), char(')'));
        let values = cursor.token("values in parentheses", recognize(many1_count(group)))?;
        let is_dense = match kind {
            // The memory space, and the index and pointer types.
            "S" | "#" | "*" => true,
            // The size of an element in bits.
            "E" => values == format!("({})", 8 * shape.element().bytes()),
            // Tiles, and padding at the end.
            "T" | "L" => false,
            _ => {
                return cursor.fail(start, "this kind of layout is not supported; use a dense one");
            }
        };
        if !is_dense {
            self.tiled_layout.get_or_insert(cursor.since(start));
        }
        Ok(())
    }
}
