//! Why a tool gave no result.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use super::search::setting;

/// Why an LLVM tool could not be found, or gave no usable result.
#[non_exhaustive]
pub enum Error {
    /// No copy of the tool is installed.
    #[non_exhaustive]
    NotFound {
        /// The tool, such as `llc`.
        name: String,
    },
    /// Each copy that was tried is too old or lacks the target. The text says why for each.
    Unsuitable(String),
    /// The operating system could not start the tool or talk to it.
    #[non_exhaustive]
    Io {
        /// The program.
        tool: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// The tool crashed, refused its input or ignored a flag.
    #[non_exhaustive]
    Failed {
        /// The program.
        tool: PathBuf,
        /// How it ended.
        outcome: String,
        /// The start of what it said.
        words: String,
    },
    /// The tool was stopped at its time limit.
    #[non_exhaustive]
    TimedOut {
        /// The program.
        tool: PathBuf,
        /// The limit.
        limit: Duration,
    },
    /// The PTX calls a function that nothing defines, so no GPU would load it.
    #[non_exhaustive]
    Undefined {
        /// The function's symbol.
        function: String,
        /// The line of PTX that declares it.
        declaration: String,
    },
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { name } => write!(
                f,
                "found no {name} on PATH or in rustup's llvm-tools: install LLVM 14 or later \
                 (`apt install llvm`, `brew install llvm`), or set {} to its path",
                setting(name)
            ),
            Self::Unsuitable(reasons) => f.write_str(reasons),
            Self::Io { tool, cause } => write!(f, "cannot run {}: {cause}", tool.display()),
            Self::Failed { tool, outcome, words } => {
                let separator = if words.is_empty() { "" } else { ":\n" };
                write!(f, "{} {outcome}{separator}{words}", tool.display())
            }
            Self::TimedOut { tool, limit } => {
                write!(f, "{} was stopped at its time limit of {limit:?}", tool.display())
            }
            Self::Undefined { function, declaration } => write!(
                f,
                "llc left a call to `{function}`, which nothing defines (`{declaration}`): \
                 define it, or link its bitcode with Llc::with_bitcode"
            ),
        }
    }
}

/// The same as `Display`, since this is what `unwrap` and a build script's `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
