//! Where a part of a module came from.

use std::fmt;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::id::{FileId, Id, IndexSet, RecordId, ScopeId};

/// A line of a file, for [`Module::set_origin`](crate::Module::set_origin). It prints as `file:line`.
///
/// Each distinct name of a file is stored once for the process, and is never freed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileLine {
    file: FileId,
    line: u32,
}

fn file_names() -> MutexGuard<'static, IndexSet<&'static str>> {
    static NAMES: LazyLock<Mutex<IndexSet<&'static str>>> = LazyLock::new(Mutex::default);
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FileLine {
    /// Lines count from 1.
    pub fn new(file: &str, line: u32) -> FileLine {
        let mut names = file_names();
        let known = names.get_index_of(file);
        let index = known.unwrap_or_else(|| names.insert_full(file.to_owned().leak()).0);
        FileLine { file: FileId::new(index), line }
    }

    /// Another line of the same file.
    #[must_use]
    pub fn with_line(self, line: u32) -> FileLine {
        FileLine { line, ..self }
    }

    /// The file's name.
    pub fn file(self) -> &'static str {
        file_names()[self.file.index()]
    }

    /// The line's number.
    pub fn line(self) -> u32 {
        self.line
    }
}

impl fmt::Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line)
    }
}

impl fmt::Debug for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The line to blame: that of the Rust program which builds the module, or else that of the text which
/// the program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Caller {
    pub rust: &'static Location<'static>,
    pub text: Option<FileLine>,
}

impl Caller {
    pub fn file(self) -> &'static str {
        self.text.map_or(self.rust.file(), FileLine::file)
    }

    pub fn line(self) -> u32 {
        self.text.map_or(self.rust.line(), FileLine::line)
    }

    pub fn column(self) -> u32 {
        self.text.map_or(self.rust.column(), |_| 0)
    }

    pub fn file_line(self) -> FileLine {
        self.text.unwrap_or_else(|| FileLine::new(self.file(), self.line()))
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

/// The line that built an instruction, and its place in the user's own source if one was set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub caller: Caller,
    pub source: Option<SourcePlace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourcePlace {
    Line(SourceLine),
    /// A `DILocation` that the caller has spelt out.
    Record(RecordId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceLine {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    /// Without one, the place is in the function's own scope.
    pub scope: Option<ScopeId>,
}

impl SourcePlace {
    pub fn line(self) -> Option<SourceLine> {
        if let SourcePlace::Line(line) = self { Some(line) } else { None }
    }
}
