//! The errors of finding and running LLVM's tools.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use super::search::override_variable;

/// Why an LLVM tool could not be found, or gave no usable result.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No copy of the tool is installed.
    #[error(
        "found no {name} on PATH or in rustup's llvm-tools: install LLVM 14 or later \
         (`apt install llvm`, `brew install llvm`), or set {} to its path",
        override_variable(.name)
    )]
    #[non_exhaustive]
    NotFound {
        /// The tool, such as `llc`.
        name: String,
    },
    /// Each copy that was tried is too old or lacks the target. The text says why for each.
    #[error("{0}")]
    Unsuitable(String),
    /// The operating system could not start the tool or talk to it.
    #[error("cannot run {}: {cause}", .tool.display())]
    #[non_exhaustive]
    Io {
        /// The program.
        tool: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// The tool crashed, refused its input or ignored a flag.
    #[error(
        "{} {outcome}{}{words}", .tool.display(), if .words.is_empty() { "" } else { ":\n" }
    )]
    #[non_exhaustive]
    Failed {
        /// The program.
        tool: PathBuf,
        /// How it ended.
        outcome: String,
        /// The start of what it printed.
        words: String,
    },
    /// The tool was stopped at its time limit.
    #[error("{} was stopped at its time limit of {limit:?}", .tool.display())]
    #[non_exhaustive]
    TimedOut {
        /// The program.
        tool: PathBuf,
        /// The limit.
        limit: Duration,
    },
    /// The PTX calls a function that nothing defines, so no GPU would load it.
    #[error(
        "llc left a call to `{function}`, which nothing defines (`{declaration}`): \
         define it, or link its bitcode with Llc::with_bitcode"
    )]
    #[non_exhaustive]
    Undefined {
        /// The function's symbol.
        function: String,
        /// The line of PTX that declares it.
        declaration: String,
    },
}

/// The same as `Display`, since this is what `unwrap` and a build script's `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
