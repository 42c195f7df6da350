//! The operations of the normal form.

use std::rc::Rc;

use super::product::{Attention, Product};
use super::shape::{ArrayType, Axis};
use super::view::View;
use super::windows::Windows;
use crate::hlo::{Op, Padding};

/// One output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Array {
    pub node: usize,
    pub output: usize,
}

/// An index into a program's list of regions.
pub(crate) type RegionId = usize;

/// What a node computes, and from which operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Parameter(usize),
    /// A constant array, as its little-endian bytes.
    Constant(Rc<[u8]>),
    /// The array `0, 1, 2, ...`.
    Iota,
    /// Applies an operation to operands that each have the result's count.
    Elementwise(Op),
    /// Applies a region on scalars to operands that each have the result's count.
    Map(RegionId),
    /// A strided view of the one operand.
    View(View),
    /// Pads the first operand with the second, a scalar. Holds each dimension's size and padding.
    Pad(Vec<(u64, Padding)>),
    /// Joins the operands, each seen as a matrix of `rows` rows, side by side.
    Concatenate {
        rows: u64,
    },
    /// Reads windows of the first operand. The other operands are the indices.
    Gather(Windows),
    /// Updates windows of arrays. The operands are the targets, the updates, and then the indices.
    /// With no combiner, an update replaces the element.
    ///
    /// If `in_place`, each target is a `Copy`, which the node overwrites. Otherwise at most one
    /// update reaches each element, and the result is computed elementwise.
    Scatter {
        windows: Windows,
        combiner: Option<RegionId>,
        unique: bool,
        in_place: bool,
    },
    /// Reduces arrays along an axis. The operands are the arrays and then their initial values,
    /// which a partial reduction lacks.
    Reduce(Reduction),
    /// An inclusive scan along an axis. The operands are the arrays and then their initial values.
    Scan {
        axis: Axis,
        combiner: RegionId,
    },
    /// Sorts the operands together, in rows of `len`. The last operand holds each element's
    /// position in its row, to break ties. The outputs have the first `kept` of each row.
    Sort {
        len: u64,
        kept: u64,
        comparator: RegionId,
    },
    Dot(Product),
    Attention(Attention),
    /// A copy of the operand, which its one user may overwrite. The number is unique, so that two
    /// copies are never merged as equal nodes.
    Copy(usize),
    /// A loop whose operands are the initial state. An operand that is `carried` is a `Copy`, and
    /// has a result in the body and an output here. The others are loop-invariant.
    While {
        condition: RegionId,
        body: RegionId,
        carried: Vec<bool>,
        /// How often the body runs, if that is known.
        trips: Option<u64>,
    },
    /// Runs one branch. The operands are a valid `s32` branch number, then each branch's arguments.
    Conditional(Vec<RegionId>),
}

/// A reduction along the middle dimension of `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub axis: Axis,
    pub combiner: RegionId,
    /// Whether several threads share each result. If not, one loop takes the elements in order.
    pub cooperative: bool,
    /// The number of partial results along the axis: the output is `[outer, parts, inner]`. The
    /// kernel decides which elements make up each part.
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

    /// If it is a matrix product or attention: how it reorders its result, as in [`Product::layout`].
    pub fn layout(&self) -> Option<&[View]> {
        match &self.kind {
            Kind::Dot(Product { layout, .. }) | Kind::Attention(Attention { layout, .. }) => {
                Some(layout)
            }
            _ => None,
        }
    }

    /// The windows, if it only overwrites one of them in one array, as `dynamic-update-slice` does.
    pub fn overwritten_window(&self) -> Option<&Windows> {
        match &self.kind {
            Kind::Scatter { windows, combiner: None, in_place: true, .. }
                if windows.is_single() && self.outputs.len() == 1 =>
            {
                Some(windows)
            }
            _ => None,
        }
    }

    /// The bytes of one element of each output.
    pub fn element_bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.element.bytes()).sum()
    }
}
