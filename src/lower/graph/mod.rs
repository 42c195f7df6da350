//! The program in a small normal form, which is all that fusion and emission see.
//!
//! There are no tuples, calls or layouts, and every array is flat, so a reshape is no node at all.
//! Equal nodes are one node. HLO's many operations become a few kinds: every reordering is a
//! [`View`], and windows, convolutions and small products are views that feed a [`Reduction`].

mod bits;
mod control;
mod flatten;
mod indexing;
mod movement;
mod ordering;
mod product;
mod random;
mod reduction;
mod scan;

use std::rc::Rc;

pub(super) use flatten::Flattener;
pub(super) use indexing::Windows;
pub(super) use movement::{View, padded_size};
pub(super) use reduction::Reduction;
use rustc_hash::FxHashMap;

use super::offset::Offsets;
use crate::array::ElementType;
use crate::hlo::{BinaryOp, Direction, Literal, Op, Padding};

/// One array that a node gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Array {
    pub node: usize,
    pub output: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub element: ElementType,
    pub count: u64,
}

impl Extent {
    pub fn bytes(self) -> u64 {
        self.count.saturating_mul(self.element.bytes())
    }
}

/// A position among a program's regions.
pub(super) type RegionId = usize;

/// An array seen as `[outer, len, inner]`, for work along the middle axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Axis {
    pub outer: u64,
    pub len: u64,
    pub inner: u64,
}

impl Axis {
    pub fn of(dims: &[u64], dim: usize) -> Axis {
        Axis { outer: product(&dims[..dim]), len: dims[dim], inner: product(&dims[dim + 1..]) }
    }

    pub fn count(self) -> u64 {
        product(&[self.outer, self.len, self.inner])
    }
}

/// What a node computes. Comments list the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub kind: Kind,
    pub operands: Vec<Array>,
    pub outputs: Vec<Extent>,
}

impl Node {
    /// The bytes of one element of each output.
    pub fn element_bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.element.bytes()).sum()
    }
}

/// The HLO instruction that a node came from.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub name: Rc<str>,
    pub line: Option<u32>,
}

/// A function on arrays. Each node comes after its operands, and the parameters come first.
#[derive(Debug, Default)]
pub(super) struct Region {
    pub name: Rc<str>,
    pub nodes: Vec<Rc<Node>>,
    /// One for each node.
    pub origins: Vec<Origin>,
    pub parameters: Vec<Array>,
    pub results: Vec<Array>,
}

impl Region {
    /// The region that gives back its one parameter.
    pub fn copy(extent: Extent) -> Region {
        let mut graph = Graph::new("copy", false);
        let source = graph.parameter(extent);
        let copy = graph.copy(source);
        graph.finish(vec![copy])
    }

    pub fn node(&self, array: Array) -> &Node {
        &self.nodes[array.node]
    }

    pub fn extent(&self, array: Array) -> Extent {
        self.nodes[array.node].outputs[array.output]
    }

    pub fn outputs(&self, node: usize) -> impl Iterator<Item = Array> + use<> {
        (0..self.nodes[node].outputs.len()).map(move |output| Array { node, output })
    }

    /// Whether each node is needed for the results.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        self.results.iter().for_each(|result| live[result.node] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if live[index] {
                node.operands.iter().for_each(|operand| live[operand.node] = true);
            }
        }
        live
    }

    /// Whether the region is straight-line code on scalars.
    pub fn is_scalar(&self) -> bool {
        self.nodes.iter().all(|node| {
            let plain =
                matches!(node.kind, Kind::Parameter(_) | Kind::Constant(_) | Kind::Elementwise(_));
            plain && node.outputs[0].count == 1
        })
    }

    /// The operation, if the region just applies one to its two parameters, in either order.
    pub fn binary_op(&self) -> Option<BinaryOp> {
        let (&[result], &[x, y]) = (&self.results[..], &self.parameters[..]) else { return None };
        let node = self.node(result);
        let Kind::Elementwise(Op::Binary(op)) = node.kind else { return None };
        use BinaryOp::*;
        let commutes = matches!(op, Add | Multiply | Maximum | Minimum | And | Or | Xor);
        (commutes && (node.operands == [x, y] || node.operands == [y, x])).then_some(op)
    }

    /// The bits of the value that changes nothing when the region combines it with another.
    pub fn identity(&self, element: ElementType) -> Option<u128> {
        let float = |value: f64| {
            element.float_to_bits(value).filter(|_| element.bits() >= 16).map(u128::from)
        };
        let ones =
            if element == ElementType::Pred { 1 } else { u128::MAX >> (128 - element.bits()) };
        let sign = if element.is_signed() { 1 << (element.bits() - 1) } else { 0 };
        match (self.binary_op()?, element.is_float()) {
            _ if element.is_complex() => None,
            (BinaryOp::Add, true) => float(-0.0),
            (BinaryOp::Multiply, true) => float(1.0),
            (BinaryOp::Maximum, true) => float(f64::NEG_INFINITY),
            (BinaryOp::Minimum, true) => float(f64::INFINITY),
            (BinaryOp::Multiply, _) => Some(1),
            (BinaryOp::Maximum, _) => Some(sign),
            (BinaryOp::Minimum, _) => Some(ones ^ sign),
            (BinaryOp::And, _) => Some(ones),
            _ => Some(0),
        }
    }
}

/// A region under construction.
pub(super) struct Graph {
    region: Region,
    ids: FxHashMap<Rc<Node>, usize>,
    offsets: Offsets,
    /// The instruction being translated.
    origin: Origin,
    /// Whether the region becomes GPU kernels, rather than serial loops.
    parallel: bool,
    /// Whether the parameters are a loop's state, which may be updated in place.
    owns_parameters: bool,
}

impl Graph {
    fn new(name: &str, parallel: bool) -> Graph {
        Graph {
            region: Region { name: name.into(), ..Region::default() },
            ids: FxHashMap::default(),
            offsets: Offsets::default(),
            origin: Origin { name: name.into(), line: None },
            parallel,
            owns_parameters: false,
        }
    }

    fn finish(self, results: Vec<Array>) -> Region {
        Region { results, ..self.region }
    }

    fn extent(&self, array: Array) -> Extent {
        self.region.extent(array)
    }

    fn add(&mut self, kind: Kind, operands: &[Array], outputs: &[Extent]) -> Vec<Array> {
        let empty = outputs.iter().all(|output| output.count == 0);
        if empty && !matches!(kind, Kind::Parameter(_) | Kind::Constant(_)) {
            return outputs.iter().map(|output| self.constant(output.element, &[])).collect();
        }
        let node = Node { kind, operands: operands.to_vec(), outputs: outputs.to_vec() };
        let index = *self.ids.entry(Rc::new(node)).or_insert_with_key(|node| {
            self.region.nodes.push(node.clone());
            self.region.origins.push(self.origin.clone());
            self.region.nodes.len() - 1
        });
        self.region.outputs(index).collect()
    }

    fn add_one(
        &mut self,
        kind: Kind,
        operands: &[Array],
        element: ElementType,
        count: u64,
    ) -> Array {
        self.add(kind, operands, &[Extent { element, count }])[0]
    }

    fn parameter(&mut self, extent: Extent) -> Array {
        let parameter = self.add(Kind::Parameter(self.region.parameters.len()), &[], &[extent])[0];
        self.region.parameters.push(parameter);
        parameter
    }

    fn constant(&mut self, element: ElementType, bytes: &[u8]) -> Array {
        let size = element.bytes() as usize;
        let count = (bytes.len() / size) as u64;
        if count > 1 && bytes.chunks(size).all(|other| other == &bytes[..size]) {
            let scalar = self.constant(element, &bytes[..size]);
            return self.spread(scalar, count);
        }
        self.add_one(Kind::Constant(bytes.into()), &[], element, count)
    }

    fn literal(&mut self, literal: &Literal) -> Array {
        self.constant(literal.shape().element(), literal.bytes())
    }

    /// An array of `count` elements that all have these bits.
    fn filled(&mut self, element: ElementType, bits: i128, count: u64) -> Array {
        let scalar = self.constant(element, &bits.to_le_bytes()[..element.bytes() as usize]);
        self.spread(scalar, count)
    }

    /// An integer constant of the type and count of `like`.
    fn like(&mut self, like: Array, number: i128) -> Array {
        let Extent { element, count } = self.extent(like);
        self.filled(element, number, count)
    }

    fn copy(&mut self, source: Array) -> Array {
        self.add(Kind::Copy(self.region.nodes.len()), &[source], &[self.extent(source)])[0]
    }

    /// An operation on arrays of one count, or scalars that stand for such.
    fn elementwise(&mut self, op: Op, operands: &[Array], element: ElementType) -> Array {
        let counts = operands.iter().map(|&operand| self.extent(operand).count);
        let count = counts.into_iter().find(|&count| count != 1).unwrap_or(1);
        let scalars: Option<Vec<Array>> = operands.iter().map(|&x| self.as_scalar(x)).collect();
        if let Some(scalars) = scalars {
            let scalar = self.add_one(Kind::Elementwise(op), &scalars, element, 1);
            return self.spread(scalar, count);
        }
        let operands: Vec<Array> = operands.iter().map(|&x| self.spread(x, count)).collect();
        self.add_one(Kind::Elementwise(op), &operands, element, count)
    }

    fn binary(&mut self, op: BinaryOp, x: Array, y: Array) -> Array {
        self.elementwise(Op::Binary(op), &[x, y], self.extent(x).element)
    }

    fn binary_with(&mut self, op: BinaryOp, x: Array, number: i128) -> Array {
        let y = self.like(x, number);
        self.binary(op, x, y)
    }

    fn compare(&mut self, direction: Direction, x: Array, y: Array) -> Array {
        self.elementwise(Op::Compare(direction.into()), &[x, y], ElementType::Pred)
    }

    fn select(&mut self, condition: Array, x: Array, y: Array) -> Array {
        self.elementwise(Op::Select, &[condition, x, y], self.extent(x).element)
    }

    fn convert(&mut self, x: Array, element: ElementType) -> Array {
        if self.extent(x).element == element {
            x
        } else {
            self.elementwise(Op::Convert, &[x], element)
        }
    }
}

/// The product, or the largest `u64`, which the size limit then refuses.
pub(super) fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}
