//! Fusion: which arrays exist in memory, and which of them one kernel computes together.
//!
//! [`placement`] picks the nodes to store, each with all that it recomputes. [`grouping`] then joins
//! those that can share a pass over memory, which may make some stores needless after all.

mod cost;
mod grouping;
mod placement;

use super::graph::{Array, Axis, Region};
use super::offset::Offset;

/// How a kernel's threads divide its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Each element by itself.
    Loop { count: u64 },
    /// Reductions along rows, with the work before and after them.
    Rows { rows: u64, len: u64, parts: u64 },
    /// Reductions down columns, with work on their results.
    Columns { axis: Axis, parts: u64 },
    /// One node, which has a strategy of its own.
    Alone,
}

/// A stored node with what the kernel needs to know of all that is computed for it.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub node: usize,
    /// The stored arrays that it reads, and whether just at its own position.
    pub reads: Vec<(Array, Reach)>,
    /// Those that it reads from start to end over and over, as it would a bias.
    pub repeated: Vec<Array>,
    /// The views at its own position that read against the grain of memory.
    pub transposes: Vec<usize>,
    /// The longest vectors that stay aligned through all its views of large arrays.
    pub alignment: u64,
    /// Roughly the instructions emitted for one element.
    pub code: u64,
}

/// Where a member reads an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// At the position of its own element, or for a reduction of the element being reduced.
    Same,
    Other(Offset),
}

#[derive(Clone, Debug)]
pub(super) struct Kernel {
    pub form: Form,
    /// Each comes after those that it reads.
    pub members: Vec<Member>,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
}

/// The longest rows that a block keeps in registers.
pub(super) const LONGEST_REGISTER_ROW: u64 = 8192;

/// The kernels of a region, in an order in which they can run. Serial loops are never joined.
pub(super) fn fuse(
    region: &Region,
    regions: &[std::rc::Rc<Region>],
    parallel: bool,
) -> Vec<Kernel> {
    let offsets = super::offset::Offsets::default();
    let members = placement::place(region, regions, &offsets);
    grouping::group(region, regions, &offsets, members, parallel)
}
