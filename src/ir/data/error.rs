//! The error that blames a line.

use std::fmt;
use std::panic::Location;

use super::origin::{Caller, FileLine};

/// The first mistake made while building a module, as [`Module::finish`](crate::Module::finish)
/// returns it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}{context}")]
pub struct Error {
    location: Caller,
    message: String,
    context: Box<Context>,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Context {
    function: Option<String>,
    source: Option<(String, u32, u32)>,
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(function) = &self.function else { return Ok(()) };
        match &self.source {
            Some((file, line, column)) => {
                write!(f, " (in `{function}`, from {file}:{line}:{column})")
            }
            None => write!(f, " (in `{function}`)"),
        }
    }
}

impl Error {
    pub(crate) fn new(location: Caller, message: String) -> Error {
        Error { location, message, context: Box::default() }
    }

    pub(crate) fn with_function(mut self, name: &str) -> Error {
        self.context.function.get_or_insert_with(|| name.to_owned());
        self
    }

    pub(crate) fn with_source(mut self, file: &str, line: u32, column: u32) -> Error {
        self.context.source = Some((file.to_owned(), line, column));
        self
    }

    /// The name of the function that was being built, if the mistake is in one.
    pub fn function(&self) -> Option<&str> {
        self.context.function.as_deref()
    }

    /// The file, the line and the column that [`set_location`](crate::Builder::set_location) had
    /// last been given.
    pub fn source_location(&self) -> Option<(&str, u32, u32)> {
        self.context.source.as_ref().map(|(file, line, column)| (file.as_str(), *line, *column))
    }

    /// The call that made the mistake.
    pub fn location(&self) -> &'static Location<'static> {
        self.location.rust
    }

    /// The line that [`set_origin`](crate::Module::set_origin) had been given, or else that of the call.
    pub fn origin(&self) -> FileLine {
        self.location.file_line()
    }

    /// What was wrong, without any location.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The outcome of a check. Whoever knows the line to blame makes an [`Error`] of its message.
pub(crate) type Checked<T = ()> = Result<T, String>;

/// The outcome of a check that knows the line to blame.
pub(crate) type Blamed<T = ()> = Result<T, Error>;

/// Leaves a check with a formatted message.
macro_rules! bail {
    ($($text:tt)+) => { return Err(format!($($text)+)) };
}

/// `Ok` if the condition holds, and else a formatted message.
macro_rules! require {
    ($holds:expr, $($text:tt)+) => { if $holds { Ok(()) } else { Err(format!($($text)+)) } };
}

/// Leaves a check with a formatted message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($text:tt)+) => { if $holds {} else { return Err(format!($($text)+)) } };
}

/// An `Err` that blames a line, with a formatted message.
macro_rules! blame {
    ($caller:expr, $($text:tt)+) => { Err(Error::new($caller, format!($($text)+))) };
}
pub(crate) use {bail, blame, ensure, require};
