//! The errors of making arrays and running programs.

use std::time::Duration;
use std::{fmt, io};

use crate::array::Shape;
use crate::{sim, toolchain};

/// Why an array could not be made, or a program could not be run.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Values, bytes or a `.npy` file do not make the array that was asked for.
    #[error("{0}")]
    Array(String),
    /// There are too many or too few inputs.
    #[error(
        "the module takes {expected} input{}, but got {given}",
        if *expected == 1 { "" } else { "s" }
    )]
    #[non_exhaustive]
    InputCount {
        /// The number of parameters.
        expected: usize,
        /// The number of inputs.
        given: usize,
    },
    /// An input has another element type or other dimensions than its parameter.
    #[error("parameter {parameter} is {expected:#}, but its input is {given:#}")]
    #[non_exhaustive]
    InputShape {
        /// The position among the flattened parameters.
        parameter: usize,
        /// The parameter's shape.
        expected: Box<Shape>,
        /// The input's shape.
        given: Box<Shape>,
    },
    /// The inputs, results and temporary buffers together are past the memory limit.
    #[error("the module's arrays take {needed} bytes, but the memory limit is {limit}")]
    #[non_exhaustive]
    MemoryLimit {
        /// Their size in bytes.
        needed: u64,
        /// The limit.
        limit: u64,
    },
    /// The program was stopped at the time limit.
    #[error("the module was still running at the time limit of {limit:?}")]
    #[non_exhaustive]
    TimeLimit {
        /// The limit.
        limit: Duration,
    },
    /// A launch has no such kernel, is outside its bounds, or has the wrong arguments for it.
    #[error("{0}")]
    Launch(String),
    /// The device cannot run this program, or its driver reported a failure.
    #[error("{0}")]
    Device(String),
    /// The simulator found a fault in the compiled code.
    #[error(transparent)]
    Simulator(#[from] sim::Finding),
    /// LLVM is missing or failed.
    #[error(transparent)]
    Toolchain(#[from] toolchain::Error),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
