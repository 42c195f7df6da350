//! Reads a shape from text such as `f32[2,3]{1,0}`.

use std::str::FromStr;

use super::{Shape, ShapeError};

/// The text that is left, which never starts with a space, and the whole to measure offsets against.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_ascii_start();
        taken
    }

    fn take_while(&mut self, suits: fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(suits).count())
    }

    fn require(self, holds: bool, expected: &'static str) -> Result<(), ShapeError> {
        let offset = self.text.len() - self.rest.len();
        if holds { Ok(()) } else { Err(ShapeError::Syntax { expected, offset }) }
    }

    fn expect(&mut self, mark: char, expected: &'static str) -> Result<(), ShapeError> {
        self.require(self.rest.starts_with(mark), expected)?;
        self.take(mark.len_utf8());
        Ok(())
    }

    /// Numbers with commas between them, if there are any. A comma that no number follows stays.
    fn numbers(&mut self) -> Vec<u64> {
        let (mut numbers, mut ahead) = (Vec::new(), *self);
        while let Ok(number) = ahead.take_while(u8::is_ascii_digit).parse() {
            numbers.push(number);
            *self = ahead;
            if ahead.expect(',', "`,`").is_err() {
                break;
            }
        }
        numbers
    }
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Shape, ShapeError> {
        let mut cursor = Cursor { text, rest: text.trim_ascii_start() };
        let name = cursor.take_while(u8::is_ascii_alphanumeric);
        cursor.require(!name.is_empty(), "an element type")?;
        let element = name.parse()?;
        cursor.expect('[', "`[`")?;
        let dims = cursor.numbers();
        cursor.expect(']', "a size or `]`")?;
        let mut shape = Shape::new(element, dims)?;
        if !cursor.rest.is_empty() {
            cursor.expect('{', "`{` or the end")?;
            let layout =
                cursor.numbers().into_iter().map(|dim| dim.try_into().unwrap_or(usize::MAX));
            cursor.expect('}', "a dimension or `}`")?;
            shape = shape.with_layout(layout.collect::<Vec<_>>())?;
        }
        cursor.require(cursor.rest.is_empty(), "the end")?;
        Ok(shape)
    }
}
