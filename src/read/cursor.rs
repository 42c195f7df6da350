//! A place in a text, with the token that starts there.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use super::error::{Error, Result, check, refuse};
use super::token::{self, Kind, Name, Token, unescaped};

/// Some bytes of a text, and the line that they start on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    file: &'a str,
    text: &'a str,
    /// What follows the token, up to the end of the span.
    rest: &'a str,
    /// The spaces and comments before the token.
    pub gap: &'a str,
    pub token: Token<'a>,
    /// An offset whose line is known, and that line. Lines are counted only on request.
    counted: (usize, u32),
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a str, text: &'a str, Span { start, end, line }: Span) -> Cursor<'a> {
        let (rest, token) =
            (&text[start as usize..end as usize], Token { kind: Kind::End, text: "" });
        let mut cursor =
            Cursor { file, text, rest, gap: "", token, counted: (start as usize, line) };
        cursor.advance();
        cursor
    }

    /// Moves on, and gives the token that it stood at.
    pub fn advance(&mut self) -> Token<'a> {
        let (gap, rest) = self.rest.split_at(token::gap(self.rest.as_bytes()));
        let (kind, len) = token::token(rest.as_bytes());
        let (text, rest) = rest.split_at(len);
        (self.gap, self.rest) = (gap, rest);
        std::mem::replace(&mut self.token, Token { kind, text })
    }

    pub fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    pub fn line(&mut self) -> u32 {
        let (from, here) = (self.counted.0, self.offset_of(self.token.text));
        let passed = self.text.as_bytes()[from..here].iter().map(|&byte| u32::from(byte == b'\n'));
        self.counted = (here, self.counted.1 + passed.sum::<u32>());
        self.counted.1
    }

    /// The text from the token to the end of the span.
    pub fn remaining(&self) -> &'a str {
        &self.text[self.offset_of(self.token.text)..self.offset_of(self.rest) + self.rest.len()]
    }

    /// The first byte of the token after this one.
    pub fn next_byte(&self) -> Option<u8> {
        self.rest.as_bytes().get(token::gap(self.rest.as_bytes())).copied()
    }

    /// This token and all that follow it in the span.
    pub fn tokens(mut self) -> impl Iterator<Item = Token<'a>> {
        std::iter::repeat_with(move || self.advance()).take_while(|it| it.kind != Kind::End)
    }

    #[cold]
    pub fn error(&self, token: Token<'_>, message: impl Display) -> Error {
        let start = self.offset_of(token.text);
        Error::at(self.file, self.text, start..start + token.text.len(), message)
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Error {
        self.error(self.token, format_args!("expected {what}, but found {}", self.token))
    }

    /// The keyword that it stands at, or nothing.
    pub fn word(&self) -> &'a str {
        if self.token.kind == Kind::Word { self.token.text } else { "" }
    }

    pub fn is_at(&self, punctuation: u8) -> bool {
        self.token.kind == Kind::Punctuation(punctuation)
    }

    pub fn eat(&mut self, punctuation: u8) -> bool {
        self.eat_kind(Kind::Punctuation(punctuation)).is_some()
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.token.kind == kind).then(|| self.advance())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        (self.word() == word).then(|| self.advance()).is_some()
    }

    /// What `meaning` makes of the keyword, which is then passed.
    pub fn eat_as<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        meaning(self.word()).inspect(|_| _ = self.advance())
    }

    /// A comma, unless metadata follows it.
    pub fn eat_comma(&mut self) -> bool {
        self.is_at(b',') && self.next_byte() != Some(b'!') && self.eat(b',')
    }

    pub fn expect(&mut self, punctuation: u8) -> Result {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.expected(format_args!("`{}`", char::from(punctuation))))
        }
    }

    pub fn expect_word(&mut self, word: &str) -> Result {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    pub fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        self.eat_kind(kind).ok_or_else(|| self.expected(what))
    }

    pub fn expect_end(&mut self) -> Result {
        self.take(Kind::End, "a new definition").map(drop)
    }

    /// Whether another item of a list follows, before the bracket that closes it.
    pub fn has_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        match self.eat(close) {
            false if is_first || self.eat(b',') => Ok(true),
            false => Err(self.expected(format_args!("`,` or `{}`", char::from(close)))),
            true => Ok(false),
        }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let token = self.take(Kind::Integer, "a number")?;
        self.parsed(token, token.text)
    }

    /// A number in brackets.
    pub fn argument<T: FromStr>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')').map(|()| number)
    }

    /// The number in `!0` or `#0`.
    pub fn number_of(&self, token: Token<'_>) -> Result<u32> {
        self.parsed(token, &token.text[1..])
    }

    pub fn bytes(&mut self) -> Result<Cow<'a, [u8]>> {
        let text = self.take(Kind::String, "a string")?.text;
        Ok(unescaped(&text[1..text.len() - 1]))
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let token = self.take(Kind::String, "a string")?;
        self.decoded(token, &token.text[1..token.text.len() - 1])
    }

    /// The name in a token that has a sigil, or in a label.
    #[inline]
    pub fn name_of(&self, token: Token<'a>) -> Result<Name<'a>> {
        let text = if token.kind == Kind::Label {
            &token.text[..token.text.len() - 1]
        } else {
            &token.text[1..]
        };
        match text.as_bytes() {
            [b'"', ..] => self.quoted_name(token, &text[1..text.len() - 1]),
            bytes if bytes.iter().all(u8::is_ascii_digit) => {
                self.parsed(token, text).map(Name::Number)
            }
            _ => Ok(Name::Text(text.into())),
        }
    }

    fn quoted_name(&self, token: Token<'a>, text: &'a str) -> Result<Name<'a>> {
        let name = self.decoded(token, text)?;
        check!(
            self,
            token,
            !name.is_empty() && !name.contains('\0'),
            "a name cannot be empty or hold a NUL"
        );
        Ok(Name::Text(name))
    }

    #[inline]
    fn parsed<T: FromStr>(&self, token: Token<'_>, digits: &str) -> Result<T> {
        digits.parse().map_err(|_| self.error(token, "the number is out of range"))
    }

    pub fn metadata_name(&self, token: Token<'a>) -> Result<Cow<'a, str>> {
        self.decoded(token, &token.text[1..])
    }

    fn decoded(&self, token: Token<'_>, text: &'a str) -> Result<Cow<'a, str>> {
        let Cow::Owned(bytes) = unescaped(text) else { return Ok(text.into()) };
        let why = "a name or a string that is not UTF-8 is supported only as a constant";
        String::from_utf8(bytes).map(Cow::Owned).map_err(|_| self.error(token, why))
    }

    /// Passes a token, or a bracket with all up to its match. That goes by bytes, so that finding the
    /// end of a function takes a fraction of the time of reading it.
    pub fn skip(&mut self) -> Result {
        if let Kind::Punctuation(b'(' | b'[' | b'{' | b'<') = self.token.kind {
            let (mut rest, mut depth) = (self.rest.as_bytes(), 1u32);
            while depth > 0 {
                let Some(at) = rest.iter().position(|&byte| MATTERS_IN_BRACKETS[usize::from(byte)])
                else {
                    refuse!(self, self.token, "this bracket is never closed");
                };
                let len = match rest[at] {
                    b'"' => token::token(&rest[at..]).1,
                    b';' | b'/' => token::gap(&rest[at..]).max(1),
                    bracket => {
                        depth = if b"([{<".contains(&bracket) { depth + 1 } else { depth - 1 };
                        1
                    }
                };
                rest = &rest[at + len..];
            }
            self.rest = &self.rest[self.rest.len() - rest.len()..];
        }
        self.advance();
        Ok(())
    }

    /// Passes all up to a comma, a closing bracket or the end.
    pub fn skip_item(&mut self) -> Result {
        while !matches!(self.token.kind, Kind::End | Kind::Punctuation(b',' | b')' | b'}' | b']')) {
            self.skip()?;
        }
        Ok(())
    }
}

const MATTERS_IN_BRACKETS: [bool; 256] = {
    let (mut table, mut rest) = ([false; 256], b"()[]{}<>\";/".as_slice());
    while let [byte, after @ ..] = rest {
        (table[*byte as usize], rest) = (true, after);
    }
    table
};
