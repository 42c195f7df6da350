//! The emitter's state, and the control flow that keeps its cache of values valid.

use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::scoped::Scoped;
use super::shared_tile::SharedTile;
use crate::array::IrArray;
use crate::array::offset::{Offset, Offsets};
use crate::lower::graph::{Array, Node, Region, RegionId};
use crate::lower::plan::BufferId;
use crate::lower::schedule::Work;
use crate::{Builder, Loop, Type, Value, Values};

/// What an emitted value stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CacheKey {
    Element(Array, Offset),
    /// A cell of an input's shared tile.
    Cell(Array, Offset),
    Offset(Offset, Type),
}

/// Emits the elements of one region's arrays into one function.
pub(crate) struct Emitter<'a> {
    pub b: &'a Builder<'a>,
    pub context: Context<'a>,
    pub region: &'a Region,
    pub offsets: Offsets,
    /// The arrays that are read from memory, and those that are written to it.
    pub inputs: FxHashMap<Array, IrArray>,
    pub outputs: FxHashMap<Array, IrArray>,
    pub(super) shared_tiles: RefCell<FxHashMap<Array, SharedTile>>,
    /// The elements of inputs read so far, while [`trace_reads`](Self::trace_reads) runs.
    pub(super) read_trace: RefCell<Option<Vec<(Array, Offset)>>>,
    /// The values emitted so far that dominate the insertion point.
    pub(super) cache: RefCell<Scoped<CacheKey, Value>>,
    /// The arrays of which a thread needs only one element, such as its row's sum, and that
    /// element.
    pub(super) pinned: RefCell<FxHashMap<Array, Value>>,
    /// The run-time value of each variable.
    pub(super) variables: RefCell<FxHashMap<Offset, Value>>,
    /// The clamped form of each start index, by its raw value, its limit and its signedness.
    pub(super) starts: RefCell<Scoped<(Value, u64, bool), Offset>>,
}

impl<'a> Emitter<'a> {
    pub fn new(b: &'a Builder<'a>, context: Context<'a>, region: &'a Region) -> Self {
        let (offsets, inputs, outputs, shared_tiles, read_trace) = Default::default();
        let (cache, pinned, variables, starts) = Default::default();
        Emitter {
            b,
            context,
            region,
            offsets,
            inputs,
            outputs,
            shared_tiles,
            read_trace,
            cache,
            pinned,
            variables,
            starts,
        }
    }

    /// An emitter for the body of a kernel, whose parameters are `pointers`. `annotate` gets each
    /// array with whether it is read-only, and may add alignment or invariance.
    pub fn for_kernel(
        b: &'a Builder<'a>,
        context: Context<'a>,
        work: &'a Work,
        pointers: &[Value],
        annotate: impl Fn(IrArray, bool) -> IrArray,
    ) -> Self {
        let pointers: FxHashMap<BufferId, Value> =
            work.arguments().into_iter().zip(pointers.iter().copied()).collect();
        let memory = |&array: &Array| {
            let buffer = work.buffers[&array];
            let pointer = b.name(&work.region.origins[array.node].name, pointers[&buffer]);
            let memory = IrArray::new(b, pointer, work.region.type_of(array).shape());
            (array, annotate(memory, !work.writes(buffer)))
        };
        let mut emitter = Emitter::new(b, context, &work.region);
        emitter.inputs = work.kernel.inputs.iter().map(memory).collect();
        emitter.outputs = work.kernel.outputs.iter().map(memory).collect();
        emitter
    }

    pub fn node(&self, node: usize) -> &'a Node {
        &self.region.nodes[node]
    }

    /// Runs `emit` for a branch or a loop body, and then forgets its values, which do not dominate
    /// what follows.
    pub fn scope<R>(&self, emit: impl FnOnce() -> R) -> R {
        let marks = (self.cache.borrow().mark(), self.starts.borrow().mark());
        let result = emit();
        self.cache.borrow_mut().forget_since(marks.0);
        self.starts.borrow_mut().forget_since(marks.1);
        result
    }

    /// Emits code that runs if a condition holds. With none, it always does.
    pub fn when(&self, condition: Option<Value>, emit: impl FnOnce()) {
        match condition {
            Some(condition) => self.b.if_(condition, || self.scope(emit)),
            None => emit(),
        }
    }

    /// A serial loop over the offsets below `count`.
    pub fn fold<T: Values>(
        &self,
        count: u64,
        initial: T,
        mut body: impl FnMut(Offset, T) -> T,
    ) -> T {
        match count {
            0 => initial,
            1 => body(self.offsets.constant(0), initial),
            _ => self.b.fold(Loop::new(0, count), initial, |i, state| {
                self.scope(|| body(self.bind(i, count), state))
            }),
        }
    }

    /// Records elements that the caller has computed, so that requests for them emit nothing.
    pub fn provide(&self, array: Array, offsets: &[Offset], values: &[Value]) {
        let mut cache = self.cache.borrow_mut();
        offsets
            .iter()
            .zip(values)
            .for_each(|(&at, &value)| cache.insert(CacheKey::Element(array, at), value));
    }

    /// Makes `values` answer every request for a node's outputs. Fusion has proved that the thread
    /// reads no other element of them.
    pub fn pin(&self, node: usize, values: &[Value]) {
        self.pinned.borrow_mut().extend(self.region.outputs(node).zip(values.iter().copied()));
    }

    /// For each offset, the element of each array that a reduction or a scan combines.
    pub fn combined_elements(&self, node: &Node, offsets: &[Offset]) -> Vec<Vec<Value>> {
        self.tuples(&node.operands[..node.outputs.len()], offsets)
    }

    pub fn value(&self, array: Array, offset: Offset) -> Value {
        self.values(array, &[offset])[0]
    }

    /// For each offset, the element of each array.
    pub fn tuples(&self, arrays: &[Array], offsets: &[Offset]) -> Vec<Vec<Value>> {
        let columns = arrays.iter().map(|&array| self.values(array, offsets)).collect_vec();
        (0..offsets.len()).map(|at| columns.iter().map(|column| column[at]).collect()).collect()
    }

    /// The initial values of a reduction or a scan, which a partial reduction lacks.
    pub fn initial(&self, node: &Node) -> Vec<Value> {
        self.tuples(&node.operands[node.outputs.len()..], &[self.offsets.constant(0)]).concat()
    }

    /// Applies a combiner to accumulators and elements.
    pub fn combine(&self, combiner: RegionId, x: &[Value], y: &[Value]) -> Vec<Value> {
        self.context.apply(self.b, combiner, &[x, y].concat())
    }

    /// `condition ? x : y` for each pair of values. With no condition, it is `x`.
    pub fn choose(&self, condition: Option<Value>, x: Vec<Value>, y: &[Value]) -> Vec<Value> {
        let Some(condition) = condition else { return x };
        x.into_iter().zip(y).map(|(x, &y)| self.b.select(condition, x, y)).collect()
    }

    /// Whether all the conditions hold, or `None` if there are none.
    pub fn all(&self, conditions: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
        conditions.into_iter().flatten().reduce(|x, y| self.b.only_if_used(|| self.b.and(x, y)))
    }
}

impl Context<'_> {
    /// Applies a region to scalars. It is inlined unless it holds arrays or loops.
    pub fn apply(self, b: &Builder<'_>, id: RegionId, arguments: &[Value]) -> Vec<Value> {
        let region = &self.regions[id];
        if !region.is_scalar() {
            return self.caller.call(b, self, id, arguments);
        }
        let emitter = Emitter::new(b, self, region);
        let only = [emitter.offsets.constant(0)];
        for (&parameter, &argument) in region.parameters.iter().zip(arguments) {
            emitter.provide(parameter, &only, &[argument]);
        }
        emitter.tuples(&region.results, &only).concat()
    }
}
