//! The result of fusion: kernels, and the roots that each computes.

use crate::array::offset::Offset;
use crate::lower::graph::{Array, Axis};

/// How a kernel's threads divide its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// Each of `count` elements is computed independently.
    Loop { count: u64 },
    /// Reductions along rows, with the elementwise work before and after them. Each row is reduced
    /// in `parts` pieces.
    Rows { rows: u64, len: u64, parts: u64 },
    /// Reductions down columns, with an elementwise epilogue.
    Columns { axis: Axis, parts: u64 },
    /// A matrix product or attention, and then an elementwise epilogue on its `count` results.
    Product { count: u64 },
    /// One node that fuses with no other root, such as a sort or a loop.
    Standalone,
}

/// A stored node, with a summary of the nodes that are inlined into it.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub node: usize,
    /// The stored arrays that it reads, and where.
    pub reads: Vec<(Array, ReadAt)>,
    /// Those that it reads cyclically, at `position % count`, as it would a bias.
    pub repeated: Vec<Array>,
    /// The inlined views that transpose the whole array, and so would read memory uncoalesced.
    pub transposes: Vec<usize>,
    /// The widest vectors, in elements, that stay aligned through all its views of large arrays.
    pub alignment: u64,
    /// Roughly the instructions emitted for one element.
    pub code_size: u64,
}

/// Where a root reads an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ReadAt {
    /// At the offset of the element being computed, or for a reduction, of the element being
    /// reduced.
    Same,
    /// At another offset, given in terms of that one.
    Other(Offset),
}

/// Roots that are computed together: in one launch on a GPU, or one loop nest on a CPU.
#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub form: Form,
    /// Each comes after the roots that it reads.
    pub roots: Vec<Root>,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
}
