//! The operations of the normal form.

use std::rc::Rc;

use super::shape::{ArrayType, Axis};
use super::view::View;
use super::windows::Windows;
use crate::hlo::{Op, Padding};

/// One array that a node gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Array {
    pub node: usize,
    pub output: usize,
}

/// A position among a program's regions.
pub(crate) type RegionId = usize;

/// What a node computes. Comments list the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Parameter(usize),
    /// The bytes of the elements.
    Constant(Rc<[u8]>),
    /// Each element is its own offset.
    Iota,
    /// Arrays of the result's count.
    Elementwise(Op),
    /// Arrays of the result's count.
    Map(RegionId),
    /// The source.
    View(View),
    /// The source, whose dimensions these are, and a scalar.
    Pad(Vec<(u64, Padding)>),
    /// Arrays of `rows` rows each, which are joined row by row.
    Concatenate {
        rows: u64,
    },
    /// The source, then indices.
    Gather(Windows),
    /// Targets, updates, then indices. With no combiner, updates replace. `in_place` targets are
    /// copies; otherwise at most one update reaches each element, which looks it up.
    Scatter {
        windows: Windows,
        combiner: Option<RegionId>,
        unique: bool,
        in_place: bool,
    },
    /// Arrays, then their initial values if there are any.
    Reduce(Reduction),
    /// Arrays, then their initial values.
    Scan {
        axis: Axis,
        combiner: RegionId,
    },
    /// Arrays whose rows have this length. The last one holds distinct positions, to break ties.
    Sort {
        len: u64,
        comparator: RegionId,
    },
    /// `[batch, m, k]` and `[batch, k, n]`.
    Dot {
        batch: u64,
        m: u64,
        n: u64,
        k: u64,
    },
    /// The source. Its one user may overwrite it; the number keeps copies apart.
    Copy(usize),
    /// The state. Where `carried`, it is a copy and the body has a result for it.
    While {
        condition: RegionId,
        body: RegionId,
        carried: Vec<bool>,
    },
    /// A valid `s32` branch number, then each branch's arguments.
    Conditional(Vec<RegionId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub axis: Axis,
    pub combiner: RegionId,
    /// Whether threads share the work. If not, one loop takes the elements in order.
    pub cooperative: bool,
    /// The result is `[outer, parts, inner]`. The kernel decides which elements make up each part.
    pub parts: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub kind: Kind,
    pub operands: Vec<Array>,
    pub outputs: Vec<ArrayType>,
}

impl Node {
    /// The node's reduction, if it is one that several threads share.
    pub fn cooperative_reduction(&self) -> Option<Reduction> {
        match self.kind {
            Kind::Reduce(reduction) if reduction.cooperative => Some(reduction),
            _ => None,
        }
    }

    /// The bytes of one element of each output.
    pub fn element_bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.element.bytes()).sum()
    }
}
