//! The cost model that decides between recomputing an array and storing it.
//!
//! Work is counted in instructions for one element, and traffic in bytes.

use std::rc::Rc;

use crate::hlo::{BinaryOp, Op, UnaryOp};
use crate::lower::graph::{Kind, Node, Region};

/// About how many instructions a GPU executes in the time that it moves one byte.
const INSTRUCTIONS_PER_BYTE: f64 = 8.0;
/// Recomputing this many instructions counts as free. A scalar may take more, since a thread
/// computes it once for all its elements.
const TRIVIAL_WORK: f64 = 4.0;
const TRIVIAL_SCALAR_WORK: f64 = 64.0;
/// What a product's loads have registers and time for: dequantising, say, but no chain of layers.
const CHEAP_FACTOR_WORK: f64 = 8.0;

/// What it takes to compute one element of a node from stored arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    work: f64,
    bytes: f64,
    /// The work if no other node takes a share of it.
    whole_work: f64,
}

impl Cost {
    /// Whether the node can be part of a product's loads, although it is computed more than once.
    pub fn suits_factor(self) -> bool {
        self.whole_work <= CHEAP_FACTOR_WORK
    }

    /// Whether storing the node is cheaper than inlining it, which would compute each element
    /// `times` times and read the operands in `passes` passes.
    pub fn favours_storing(self, node: &Node, times: f64, passes: f64) -> bool {
        let trivial = if node.outputs[0].count == 1 { TRIVIAL_SCALAR_WORK } else { TRIVIAL_WORK };
        let work = if self.work > trivial { self.work } else { 0.0 };
        // Both sides are in bytes. Storing costs one write, and one read for each pass.
        let again = (times - 1.0).max(0.0) * work / INSTRUCTIONS_PER_BYTE;
        let reread =
            if node.outputs[0].count == 1 { 0.0 } else { (passes - 1.0).max(0.0) * self.bytes };
        again + reread > (1.0 + passes) * node.element_bytes() as f64
    }
}

/// Each node's cost. An operand's cost is split among its users, so that a shared one counts once.
pub(super) fn estimate(
    region: &Region,
    regions: &[Rc<Region>],
    live: &[bool],
    stored: &[bool],
) -> Vec<Cost> {
    let mut users = vec![0.0; region.nodes.len()];
    for (node, _) in region.nodes.iter().zip(live).filter(|(_, live)| **live) {
        node.operands.iter().for_each(|operand| users[operand.node] += 1.0);
    }
    let mut costs: Vec<Cost> = Vec::with_capacity(region.nodes.len());
    for (index, node) in region.nodes.iter().enumerate() {
        let work = instructions(node, regions) as f64 * repeats(node) as f64;
        let mut cost = Cost { work, bytes: 0.0, whole_work: work };
        for operand in node.operands.iter().filter(|_| live[index]) {
            let source = region.node(*operand);
            let ratio = source.outputs[0].count as f64 / node.outputs[0].count.max(1) as f64;
            let share = ratio.min(repeats(node) as f64);
            if stored[operand.node] {
                cost.bytes += share * source.element_bytes() as f64;
            } else {
                cost.work += share * costs[operand.node].work / users[operand.node];
                cost.bytes += share * costs[operand.node].bytes / users[operand.node];
                cost.whole_work += share * costs[operand.node].whole_work;
            }
        }
        costs.push(cost);
    }
    costs
}

/// How many elements of an operand one element of the node reads.
pub(super) fn repeats(node: &Node) -> u64 {
    if let Kind::Reduce(reduction) = &node.kind { reduction.axis.len } else { 1 }
}

/// The instructions that a node itself emits for one element.
pub(super) fn instructions(node: &Node, regions: &[Rc<Region>]) -> u64 {
    use {BinaryOp::*, UnaryOp::*};
    let called = |id: usize| (regions[id].nodes.len() - regions[id].parameters.len()) as u64;
    let base = match &node.kind {
        Kind::Parameter(_) | Kind::Constant(_) | Kind::View(_) | Kind::Copy(_) => return 0,
        Kind::Elementwise(Op::Unary(Exp | Exp2 | Rsqrt | Sqrt) | Op::Binary(Divide)) => 10,
        Kind::Elementwise(Op::Unary(
            Abs | Ceil | CountLeadingZeros | Floor | Imag | IsFinite | Negate | Not
            | PopulationCount | Real | RoundAwayFromZero | RoundToEven | Sign,
        )) => 1,
        Kind::Elementwise(Op::Unary(_)) => 25,
        Kind::Elementwise(Op::Binary(Atan2 | Power | Remainder)) => 60,
        Kind::Map(id) => called(*id),
        Kind::Reduce(reduction) => called(reduction.combiner),
        Kind::Pad(_) | Kind::Concatenate { .. } | Kind::Gather(_) | Kind::Scatter { .. } => 4,
        _ => 1,
    };
    if node.outputs[0].element.is_complex() { 4 * base } else { base }
}
