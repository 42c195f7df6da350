//! `Source`: a text that is ready to be read.

use std::borrow::Cow;
use std::fmt;

use super::cursor::{Cursor, Span};
use super::error::{Error, Result};
use super::index::Index;
use crate::FileLine;

/// The most bytes of one text.
pub const MAX_TEXT_BYTES: usize = 1 << 30;

/// LLVM IR as text, with the name that its errors and the origins of its instructions give.
///
/// [`Module::read`](crate::Module::read) makes a module of it, and [`Module::link`](crate::Module::link)
/// adds it to one. Either can be done any number of times.
#[derive(Clone)]
pub struct Source<'t> {
    name: String,
    pub(super) text: Cow<'t, str>,
    pub(super) index: Index,
    first_line: FileLine,
}

impl<'t> Source<'t> {
    /// Finds the definitions in UTF-8, or in what a byte-order mark announces. Most errors show only
    /// once those are read.
    pub fn new(name: &str, bytes: &'t (impl AsRef<[u8]> + ?Sized)) -> Result<Source<'t>> {
        let bytes = bytes.as_ref();
        if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
            return Err(Error::in_file(
                name,
                "this is LLVM bitcode: make text of it with llvm-dis",
            ));
        }
        let too_long =
            || Error::in_file(name, format_args!("a text takes at most {MAX_TEXT_BYTES} bytes"));
        let bytes = Some(bytes).filter(|it| it.len() <= MAX_TEXT_BYTES).ok_or_else(too_long)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if let Some((at, found)) =
            is_malformed.then(|| text.match_indices('\u{fffd}').next()).flatten()
        {
            return Err(Error::at(name, &text, at..at + found.len(), "the text is not UTF-8"));
        }
        Ok(Source {
            name: name.to_owned(),
            index: Index::new(name, &text)?,
            text,
            first_line: FileLine::new(name, 1),
        })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its `source_filename`, or else its name.
    pub fn module_name(&self) -> &str {
        self.index.source_name.as_deref().unwrap_or(&self.name)
    }

    /// An error of the builder, or of [`finish`](crate::Module::finish), with the line of this text that it
    /// blames. `None` if it blames no such line.
    pub fn explain(&self, error: &crate::Error) -> Option<Error> {
        let origin = Some(error.origin()).filter(|it| it.with_line(1) == self.first_line)?;
        let line = self.text.lines().nth((origin.line() as usize).checked_sub(1)?)?.trim();
        let start = line.as_ptr().addr() - self.text.as_ptr().addr();
        let message = match error.source_location() {
            Some((file, line, column)) => {
                format!("{} (from {file}:{line}:{column})", error.message())
            }
            None => error.message().to_owned(),
        };
        Some(Error::at(&self.name, &self.text, start..start + line.len(), message))
    }

    pub(super) fn cursor(&self, span: Span) -> Cursor<'_> {
        Cursor::new(&self.name, &self.text, span)
    }

    pub(super) fn line(&self, line: u32) -> FileLine {
        self.first_line.with_line(line)
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
