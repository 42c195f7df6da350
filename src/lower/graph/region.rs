//! A region: the normal form of one HLO computation, with its calls inlined.

use std::rc::Rc;

use super::node::{Array, Kind, Node};
use super::shape::ArrayType;
use crate::array::ElementType;
use crate::hlo::{BinaryOp, Op};

/// The HLO instruction that a node came from.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub name: Rc<str>,
    pub line: Option<u32>,
}

/// A function on arrays. Each node comes after its operands, and the parameters come first.
#[derive(Debug, Default)]
pub(crate) struct Region {
    pub name: Rc<str>,
    pub nodes: Vec<Rc<Node>>,
    /// One for each node.
    pub origins: Vec<Origin>,
    pub parameters: Vec<Array>,
    pub results: Vec<Array>,
}

impl Region {
    /// The region that copies its one parameter, which must not be empty.
    pub fn copy(ty: ArrayType) -> Region {
        let [source, copy] = [0, 1].map(|node| Array { node, output: 0 });
        let node = |kind, operands| Rc::new(Node { kind, operands, outputs: vec![ty] });
        Region {
            name: "copy".into(),
            nodes: vec![node(Kind::Parameter(0), vec![]), node(Kind::Copy(1), vec![source])],
            origins: vec![Origin { name: "copy".into(), line: None }; 2],
            parameters: vec![source],
            results: vec![copy],
        }
    }

    pub fn node(&self, array: Array) -> &Node {
        &self.nodes[array.node]
    }

    pub fn type_of(&self, array: Array) -> ArrayType {
        self.nodes[array.node].outputs[array.output]
    }

    pub fn outputs(&self, node: usize) -> impl Iterator<Item = Array> + use<> {
        (0..self.nodes[node].outputs.len()).map(move |output| Array { node, output })
    }

    /// Whether each node is needed for the results.
    pub fn live(&self) -> Vec<bool> {
        self.user_counts().into_iter().map(|count| count > 0).collect()
    }

    /// How often each node is an operand of a live node, or a result.
    pub fn user_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        self.results.iter().for_each(|result| counts[result.node] += 1);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if counts[index] > 0 {
                node.operands.iter().for_each(|operand| counts[operand.node] += 1);
            }
        }
        counts
    }

    /// Whether the region is straight-line code on scalars.
    pub fn is_scalar(&self) -> bool {
        self.nodes.iter().all(|node| {
            let plain =
                matches!(node.kind, Kind::Parameter(_) | Kind::Constant(_) | Kind::Elementwise(_));
            plain && node.outputs[0].count == 1
        })
    }

    /// The operation, if the region only applies a commutative one to its two parameters.
    pub fn binary_op(&self) -> Option<BinaryOp> {
        let (&[result], &[x, y]) = (&self.results[..], &self.parameters[..]) else { return None };
        let node = self.node(result);
        let Kind::Elementwise(Op::Binary(op)) = node.kind else { return None };
        use BinaryOp::*;
        let commutes = matches!(op, Add | Multiply | Maximum | Minimum | And | Or | Xor);
        (commutes && (node.operands == [x, y] || node.operands == [y, x])).then_some(op)
    }

    /// The bits of this combiner's identity element, if it has a known one.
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
