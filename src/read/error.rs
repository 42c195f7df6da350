//! The error of reading or linking text.

use std::fmt;
use std::ops::Range;

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

/// Why a text could not be read or linked. It prints as `file:line:column: message`.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", self.place(), self.0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    file: String,
    message: String,
    excerpt: Option<Excerpt>,
    /// Whether the module has been told of it.
    is_recorded: bool,
}

/// The part of a line that an [`Error`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// The line's number, from 1.
    pub line: u32,
    /// Where the part starts, in characters from 1.
    pub column: u32,
    /// The bytes of the part.
    pub len: usize,
    /// The whole line.
    pub text: String,
}

impl Error {
    pub(super) fn in_file(file: &str, message: impl fmt::Display) -> Error {
        let (file, message) = (file.to_owned(), message.to_string());
        Error(Box::new(Details { file, message, excerpt: None, is_recorded: false }))
    }

    #[cold]
    pub(super) fn at(
        file: &str,
        text: &str,
        part: Range<usize>,
        message: impl fmt::Display,
    ) -> Error {
        let start = text[..part.start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let offset = (part.start - start).min(line.len());
        let mut error = Error::in_file(file, message);
        error.0.excerpt = Some(Excerpt {
            line: text[..start].matches('\n').count() as u32 + 1,
            column: line[..offset].chars().count() as u32 + 1,
            len: part.len().min(line.len() - offset),
            text: line.to_owned(),
        });
        error
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.0.is_recorded
    }

    pub(super) fn recorded(mut self) -> Error {
        self.0.is_recorded = true;
        self
    }

    /// The name of the text.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is, unless it concerns the whole text.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.0.excerpt.as_ref()
    }

    fn place(&self) -> String {
        match self.excerpt() {
            Some(Excerpt { line, column, .. }) => format!("{}:{line}:{column}", self.file()),
            None => self.file().to_owned(),
        }
    }
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Leaves with an error at a token.
macro_rules! refuse {
    ($cursor:expr, $token:expr, $($text:tt)+) => { return Err($cursor.error($token, format_args!($($text)+))) };
}

/// Leaves with an error at a token unless the condition holds.
macro_rules! check {
    ($cursor:expr, $token:expr, $holds:expr, $($text:tt)+) => {
        if $holds {} else { return Err($cursor.error($token, format_args!($($text)+))) }
    };
}
pub(super) use {check, refuse};
