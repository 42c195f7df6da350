//! The compiler's error type.

use super::graph::Origin;
use super::limits::MAX_OPERATIONS;

/// Why a valid HLO module could not be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    line: Option<u32>,
}

impl Error {
    /// The line of the instruction at fault, from 1, if there is one and it was parsed.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    pub(super) fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), line: None }
    }

    pub(super) fn at(origin: &Origin, fault: &str) -> Error {
        Error { message: format!("`{}` {fault}", origin.name), line: origin.line }
    }

    pub(super) fn too_many_operations() -> Error {
        Error::new(format!("with calls inlined, the module has over {MAX_OPERATIONS} operations"))
    }
}
