//! The result of fusion: kernels, and the roots that each computes.

use crate::lower::graph::{Array, Axis};
use crate::lower::offset::Offset;

/// How a kernel's threads divide its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Each element by itself.
    Loop { count: u64 },
    /// Reductions along rows, with the work before and after them.
    Rows { rows: u64, len: u64, parts: u64 },
    /// Reductions down columns, with work on their results.
    Columns { axis: Axis, parts: u64 },
    /// One node, which has a strategy of its own.
    Standalone,
}

/// A stored node with what the kernel needs to know of all that is computed for it.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub node: usize,
    /// The stored arrays that it reads, and whether just at its own position.
    pub reads: Vec<(Array, ReadAt)>,
    /// Those that it reads from start to end over and over, as it would a bias.
    pub repeated: Vec<Array>,
    /// The views at its own position that read against the grain of memory.
    pub transposes: Vec<usize>,
    /// The longest vectors that stay aligned through all its views of large arrays.
    pub alignment: u64,
    /// Roughly the instructions emitted for one element.
    pub code_size: u64,
}

/// Where a member reads an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ReadAt {
    /// At the position of its own element, or for a reduction of the element being reduced.
    Same,
    Other(Offset),
}

#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub form: Form,
    /// Each comes after those that it reads.
    pub roots: Vec<Root>,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
}
