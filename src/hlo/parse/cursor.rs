//! A position in HLO text, with methods that read tokens and make errors that point at them.

use std::ops::Range;
use std::str::FromStr;

use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{anychar, char, digit1, one_of};
use nom::combinator::{opt, recognize};

use super::lexer::{bare, blank, name, string, word};
use crate::hlo::error::Error;

pub type Parsed<T> = Result<T, Error>;

/// A position in the text, always at the start of a token or at the end.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    /// Where the last token ended.
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Cursor { text, rest: text, end: 0 };
        cursor.advance(text.trim_start_matches('\u{feff}'));
        cursor
    }

    /// Moves to `rest`, the text right after a token, and skips any blanks there.
    pub fn advance(&mut self, rest: &'a str) {
        self.end = self.text.len() - rest.len();
        self.rest = blank(rest).map_or(rest, |(rest, _)| rest);
    }

    pub fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Whether the next token follows the last with nothing between.
    pub fn is_adjacent(&self) -> bool {
        self.end == self.offset()
    }

    /// The span from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.end.max(start)
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::at(self.text, span, message)
    }

    /// An error about the tokens from `start` on.
    pub fn fail<T>(&self, start: usize, message: impl Into<String>) -> Parsed<T> {
        Err(self.error(self.since(start), message))
    }

    /// An error which says that the next token is not `what`.
    pub fn expected(&self, what: &str) -> Error {
        let Ok((_, token)) = alt((recognize(name), digit1, recognize(anychar))).parse(self.rest)
        else {
            let message =
                format!("expected {what}, but the text ends here; is the file cut short?");
            return self.error(self.end..self.end, message);
        };
        let message = match token {
            "/" if self.at("/*") => "this comment has no closing `*/`".to_owned(),
            "\"" if string(self.rest).is_err() => "this string has no closing quote".to_owned(),
            _ => format!("expected {what}, found `{}`", token.escape_debug()),
        };
        self.error(self.offset()..self.offset() + token.len(), message)
    }

    /// Reads a token if the parser matches.
    pub fn take<P: Parser<&'a str, Error = ()>>(&mut self, mut parser: P) -> Option<P::Output> {
        let (rest, output) = parser.parse(self.rest).ok()?;
        self.advance(rest);
        Some(output)
    }

    /// Reads a token that must be there. `what` describes it in the error.
    pub fn token<P: Parser<&'a str, Error = ()>>(
        &mut self,
        what: &str,
        parser: P,
    ) -> Parsed<P::Output> {
        self.take(parser).ok_or_else(|| self.expected(what))
    }

    pub fn at(&self, symbol: &str) -> bool {
        self.rest.starts_with(symbol)
    }

    /// Whether a word comes next, and then the symbol.
    pub fn at_word_before(mut self, symbol: &str) -> bool {
        self.take(word).is_some() && self.at(symbol)
    }

    /// Reads the symbol if it comes next.
    pub fn eat(&mut self, symbol: &str) -> bool {
        self.take(tag(symbol)).is_some()
    }

    /// Reads a whole word if it is this one.
    pub fn eat_word(&mut self, keyword: &str) -> bool {
        word(self.rest).is_ok_and(|(_, found)| found == keyword) && self.eat(keyword)
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn integer<T: FromStr>(&mut self) -> Parsed<T> {
        let digits = self.token("an integer", recognize((opt(char('-')), digit1)))?;
        digits.parse().map_err(|_| self.out_of_range(digits))
    }

    /// An error about the integer that was just read.
    pub fn out_of_range(&self, digits: &str) -> Error {
        self.error(self.end - digits.len()..self.end, format!("{digits} is out of range here"))
    }

    /// Reads one of the listed keywords, and gives its value.
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Parsed<T> {
        let chosen = choices.iter().find(|(name, _)| self.eat_word(name));
        chosen
            .map(|&(_, value)| value)
            .ok_or_else(|| self.expected(&choices.iter().map(|(name, _)| name).join(" or ")))
    }

    /// Whether another item follows the first `count` of a list. Reads the comma or closing
    /// bracket.
    fn has_item(&mut self, count: usize, close: &str) -> Parsed<bool> {
        if self.eat(close) {
            Ok(false)
        } else if count == 0 || self.eat(",") {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{close}`")))
        }
    }

    /// Reads `{1, 2, 3}`.
    pub fn integers<T: FromStr>(&mut self) -> Parsed<Vec<T>> {
        self.list(["{", "}"], Self::integer)
    }

    /// Skips an attribute's value of any form: a run of words, strings and balanced brackets with
    /// no blank between them.
    pub fn skip_value(&mut self) -> Parsed<()> {
        let start = self.offset();
        let mut closers = Vec::new();
        while !closers.is_empty() || self.offset() == start || self.is_adjacent() {
            if let Some(open) = self.take(one_of("{[(")) {
                closers.push(match open {
                    '{' => "}",
                    '[' => "]",
                    _ => ")",
                });
            } else if self.take(alt((string, bare))).is_none() {
                match closers.last() {
                    Some(_) if self.eat(",") => {}
                    Some(close) => {
                        self.expect(close)?;
                        closers.pop();
                    }
                    None if self.offset() == start => return Err(self.expected("a value")),
                    None => break,
                }
            }
        }
        Ok(())
    }
}

/// List parsing for both `Cursor` and `Reader`, so that the item parser gets whichever it needs.
pub trait Lists<'a> {
    fn cursor(&mut self) -> &mut Cursor<'a>;

    /// Reads items between brackets, with commas between them.
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.cursor().expect(open)?;
        let mut items = Vec::new();
        while self.cursor().has_item(items.len(), close)? {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

impl<'a> Lists<'a> for Cursor<'a> {
    fn cursor(&mut self) -> &mut Cursor<'a> {
        self
    }
}
