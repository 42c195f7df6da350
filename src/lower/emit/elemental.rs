//! Computes elements of a node from elements of its operands, back to the kernel's inputs.

use itertools::Itertools;

use super::emitter::{CacheKey, Emitter};
use super::scalar;
use crate::array::ElementType;
use crate::array::offset::Offset;
use crate::lower::graph::{Array, Axis, Kind, Node, Reduction};
use crate::lower::limits::MAX_UNROLLED_REDUCTION;
use crate::{I64, Value, math};

impl Emitter<'_> {
    /// The elements of an array at some offsets.
    pub fn values(&self, array: Array, offsets: &[Offset]) -> Vec<Value> {
        // Chains of elementwise nodes and views can be very long, so they use this stack, not
        // recursion. An entry is `ready` once its operands have been emitted.
        let mut pending = vec![(array, offsets.to_vec(), false)];
        while let Some((array, mut wanted, ready)) = pending.pop() {
            wanted.retain(|&offset| self.cached(array, offset).is_none());
            let (node, wanted) = (self.node(array.node), wanted.into_iter().unique().collect_vec());
            if wanted.is_empty() {
                continue;
            }
            if let Some(memory) = self.inputs.get(&array) {
                self.read_input(array, memory, &wanted);
                continue;
            }
            let sources = match &node.kind {
                Kind::View(view) => {
                    wanted.iter().map(|&offset| view.source(&self.offsets, offset)).collect()
                }
                Kind::Elementwise(_) | Kind::Map(_) | Kind::Copy(_) => wanted.clone(),
                _ => Vec::new(),
            };
            if !ready && !sources.is_empty() {
                pending.push((array, wanted, true));
                pending.extend(
                    node.operands.iter().rev().map(|&operand| (operand, sources.clone(), false)),
                );
                continue;
            }
            let operands =
                |&at: &Offset| node.operands.iter().filter_map(|&x| self.cached(x, at)).collect();
            let tuples = self.compute(node, &wanted, sources.iter().map(operands).collect());
            for (output, array) in self.region.outputs(array.node).enumerate() {
                self.provide(
                    array,
                    &wanted,
                    &tuples.iter().map(|tuple| tuple[output]).collect_vec(),
                );
            }
        }
        offsets.iter().filter_map(|&offset| self.cached(array, offset)).collect()
    }

    /// An element's value, if it has been emitted and is still in scope.
    fn cached(&self, array: Array, offset: Offset) -> Option<Value> {
        let known = self.cache.borrow().get(CacheKey::Element(array, offset));
        known.or_else(|| self.pinned.borrow().get(&array).copied())
    }

    /// For each offset, the element of each output. Views, copies, maps and elementwise nodes are
    /// given their `operands`; the other kinds request their own.
    fn compute(
        &self,
        node: &Node,
        offsets: &[Offset],
        operands: Vec<Vec<Value>>,
    ) -> Vec<Vec<Value>> {
        let (b, ty) = (self.b, node.outputs[0]);
        let values = match &node.kind {
            Kind::View(_) | Kind::Copy(_) => return operands,
            Kind::Map(id) => {
                return operands.iter().map(|args| self.context.apply(b, *id, args)).collect();
            }
            Kind::Reduce(reduction) if !reduction.cooperative => {
                return self.reduce(node, *reduction, offsets);
            }
            Kind::Scatter { windows, combiner, .. } => {
                return self.scattered(node, windows, *combiner, offsets);
            }
            Kind::Elementwise(op) => {
                let element =
                    node.operands.last().map_or(ty.element, |&x| self.region.type_of(x).element);
                scalar::apply_to_all(b, op, &operands, element, ty.element)
            }
            Kind::Constant(bytes) => self.constants(bytes, ty, offsets),
            Kind::Iota => offsets.iter().map(|&offset| self.iota(offset, ty.element)).collect(),
            Kind::Pad(dims) => self.padded(node, dims, offsets),
            Kind::Concatenate { rows } => self.concatenated(&node.operands, *rows, offsets),
            Kind::Gather(windows) => self.gathered(node, windows, offsets),
            kind => {
                b.fail(format_args!("internal error: {kind:?} is needed where it is not at hand"));
                return vec![
                    node.outputs.iter().map(|x| b.undef(x.element.ir_type())).collect();
                    offsets.len()
                ];
            }
        };
        values.into_iter().map(|value| vec![value]).collect()
    }

    fn iota(&self, offset: Offset, element: ElementType) -> Value {
        let index = self.index(offset);
        let from = if index.ty() == I64 { ElementType::S64 } else { ElementType::S32 };
        math::convert(self.b, index, from, element)
    }

    /// The offset of element `k` of a line along an axis. Lines are numbered over `[outer, inner]`.
    fn along(&self, axis: Axis, line: Offset, k: Offset) -> Offset {
        let (outer, inner) = self.offsets.div_rem(line, axis.inner);
        self.offsets.offset(&[outer, k, inner], &[axis.outer, axis.len, axis.inner])
    }

    /// A serial reduction. One loop serves all the lines of the batch.
    fn reduce(
        &self,
        node: &Node,
        Reduction { axis, combiner, .. }: Reduction,
        lines: &[Offset],
    ) -> Vec<Vec<Value>> {
        let steps = |positions: &[Offset], mut states: Vec<Vec<Value>>| {
            let offsets = positions
                .iter()
                .cartesian_product(lines)
                .map(|(&k, &line)| self.along(axis, line, k));
            let elements = self.combined_elements(node, &offsets.collect_vec());
            for (at, element) in elements.iter().enumerate() {
                states[at % lines.len()] =
                    self.combine(combiner, &states[at % lines.len()], element);
            }
            states
        };
        let states = vec![self.initial(node); lines.len()];
        if axis.len <= MAX_UNROLLED_REDUCTION {
            return steps(&(0..axis.len).map(|k| self.offsets.constant(k)).collect_vec(), states);
        }
        self.fold(axis.len, states, |k, states| steps(&[k], states))
    }

    /// Scans one line serially, and stores its results.
    pub fn scan_line(&self, index: usize, line: Offset) {
        let node = self.node(index);
        let Kind::Scan { axis, combiner } = node.kind else { return };
        self.fold(axis.len, self.initial(node), |k, state| {
            let offset = self.along(axis, line, k);
            let element = self.combined_elements(node, &[offset]).concat();
            let state = self.combine(combiner, &state, &element);
            self.write_back(index, offset, &state);
            state
        });
    }
}
