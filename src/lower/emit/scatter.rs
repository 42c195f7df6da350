//! The two forms of scatter: elementwise, where each result looks up its update, and in place,
//! where each update is written to memory.

use itertools::Itertools;

use super::emitter::Emitter;
use crate::array::ElementType;
use crate::array::offset::Offset;
use crate::hlo::BinaryOp;
use crate::lower::graph::{Kind, Node, RegionId, Windows};
use crate::{Access, AtomicOp, Ordering, Value};

/// Whether other threads may update the same element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collisions {
    Possible,
    Impossible,
}

impl Emitter<'_> {
    /// The elements of an elementwise scatter, in which at most one window covers each.
    pub(super) fn scattered(
        &self,
        node: &Node,
        windows: &Windows,
        combiner: Option<RegionId>,
        offsets: &[Offset],
    ) -> Vec<Vec<Value>> {
        let (o, count) = (&self.offsets, node.outputs.len());
        let locate = |&offset: &Offset| {
            let here = o.coordinates(offset, &windows.space);
            let in_updates = |in_window: &[Offset]| {
                let along = windows
                    .dims
                    .iter()
                    .map(|dim| dim.along.map(|along| o.confined(in_window[along], dim.size)));
                along.map(|coordinate| coordinate.unwrap_or(o.constant(0))).collect_vec()
            };
            // Only batching dimensions choose the window, and they have no start.
            let (origin, fits) =
                self.window_start(windows, &node.operands[2 * count..], &in_updates(&here));
            let in_window =
                here.iter().zip(origin).map(|(&at, start)| o.mul_add(start, -1, at)).collect_vec();
            let covered = in_window
                .iter()
                .enumerate()
                .map(|(along, &at)| self.in_bounds(at, windows.span(along)));
            (o.offset(&in_updates(&in_window), &windows.sizes()), self.all(covered.chain([fits])))
        };
        let (sources, conditions): (Vec<_>, Vec<_>) = offsets.iter().map(locate).unzip();
        let old = self.tuples(&node.operands[..count], offsets);
        let updates = self.tuples(&node.operands[count..2 * count], &sources);
        let merge = |(old, update, covered): (Vec<Value>, Vec<Value>, _)| {
            self.choose(covered, self.combine_update(combiner, || old.clone(), update), &old)
        };
        itertools::multizip((old, updates, conditions)).map(merge).collect()
    }

    /// Applies the updates at some offsets to the outputs of an in-place scatter.
    pub fn scatter(&self, index: usize, offsets: &[Offset], collisions: Collisions) {
        let node = self.node(index);
        let Kind::Scatter { windows, combiner, .. } = &node.kind else { return };
        let (updates, indices) = node.operands[node.outputs.len()..].split_at(node.outputs.len());
        let targets =
            offsets.iter().map(|&offset| self.locate(windows, indices, offset)).collect_vec();
        for ((target, fits), update) in targets.into_iter().zip(self.tuples(updates, offsets)) {
            self.when(fits, || match collisions {
                Collisions::Possible => {
                    self.scatter_atomically(index, *combiner, target, update[0])
                }
                Collisions::Impossible => {
                    self.write_back(
                        index,
                        target,
                        &self.combine_update(*combiner, || self.read_back(index, target), update),
                    );
                }
            });
        }
    }

    fn combine_update(
        &self,
        combiner: Option<RegionId>,
        old: impl FnOnce() -> Vec<Value>,
        update: Vec<Value>,
    ) -> Vec<Value> {
        match combiner {
            Some(combiner) => self.combine(combiner, &old(), &update),
            None => update,
        }
    }

    /// The scatter must have one output. If that is complex, the combiner must be an addition,
    /// which is atomic for each part separately.
    fn scatter_atomically(
        &self,
        index: usize,
        combiner: Option<RegionId>,
        target: Offset,
        update: Value,
    ) {
        let b = self.b;
        let memory = &self.outputs[&self.region.outputs(index).collect_vec()[0]];
        let (element, pointer) =
            (memory.shape().element(), memory.address(b, [self.index(target)]));
        let Some(combiner) = combiner else {
            return b.store_with(pointer, update, Access::new().atomic(Ordering::Monotonic));
        };
        match self.context.regions[combiner].binary_op().and_then(|op| atomic_op(op, element)) {
            _ if element.is_complex() => (0..2).for_each(|part| {
                b.atomic_combine(
                    AtomicOp::FAdd,
                    b.struct_gep(pointer, part),
                    b.extractvalue(update, part),
                );
            }),
            Some(op) => _ = b.atomic_combine(op, pointer, update),
            None => {
                b.atomic_update(pointer, |old| self.combine(combiner, &[old], &[update])[0]);
            }
        }
    }
}

fn atomic_op(op: BinaryOp, element: ElementType) -> Option<AtomicOp> {
    let signed = element.is_signed();
    Some(match op {
        BinaryOp::Add if element.ir_type().is_float() => AtomicOp::FAdd,
        _ if !element.is_integer() => return None,
        BinaryOp::Add => AtomicOp::Add,
        BinaryOp::And => AtomicOp::And,
        BinaryOp::Or => AtomicOp::Or,
        BinaryOp::Xor => AtomicOp::Xor,
        BinaryOp::Maximum if signed => AtomicOp::Max,
        BinaryOp::Minimum if signed => AtomicOp::Min,
        BinaryOp::Maximum => AtomicOp::UMax,
        BinaryOp::Minimum => AtomicOp::UMin,
        _ => return None,
    })
}
