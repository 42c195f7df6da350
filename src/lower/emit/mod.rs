//! The elemental emitter: the code that gives any elements of any node.
//!
//! Elements are asked for in batches, so that one vector load, one branch or one loop can serve
//! several. Each is emitted once for as long as its value dominates the insertion point.

mod address;
mod elemental;
mod input;
mod memory;
mod movement;
mod scalar;
mod scatter;
mod scoped;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(super) use input::Patch;
use itertools::Itertools;
use rustc_hash::FxHashMap;
pub(super) use scalar::{multiply_add, truth};
pub(super) use scatter::Collisions;

use self::scoped::Scoped;
use super::graph::{Array, Node, Region, RegionId};
use super::offset::{Offset, Offsets};
use crate::array::IrArray;
use crate::{Builder, Function, Loop, Type, Value, Values};

/// Serial reductions up to this length are emitted without a loop.
pub(super) const UNROLLED_REDUCTION: u64 = 16;

/// What all the functions of a module share.
#[derive(Default)]
pub(super) struct Shared {
    constants: RefCell<FxHashMap<Rc<[u8]>, Value>>,
    /// The function of each region that cannot be inlined, and the bytes of its temporaries.
    pub functions: RefCell<FxHashMap<RegionId, (Function, u64)>>,
    named: Cell<usize>,
}

impl Shared {
    /// A function name that no other has, which says what the function is for.
    pub fn unique_name(&self, purpose: &str) -> String {
        let number = self.named.replace(self.named.get() + 1);
        format!("k{number}_{}", purpose.chars().take(64).collect::<String>())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub regions: &'a [Rc<Region>],
    pub shared: &'a Shared,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Element(Array, Offset),
    /// A cell of an input's patch.
    Cell(Array, Offset),
    Offset(Offset, Type),
}

pub(super) struct Emitter<'a> {
    pub b: &'a Builder<'a>,
    pub context: Context<'a>,
    pub region: &'a Region,
    pub offsets: Offsets,
    /// The arrays that are read from memory, and those that are written to it.
    pub inputs: FxHashMap<Array, IrArray>,
    pub outputs: FxHashMap<Array, IrArray>,
    patches: RefCell<FxHashMap<Array, Patch>>,
    reads: RefCell<Vec<(Array, Offset)>>,
    known: RefCell<Scoped<Key, Value>>,
    /// The arrays of which only one element is ever needed, and its value.
    pinned: RefCell<FxHashMap<Array, Value>>,
    /// The value of each variable, and the variable of each start index.
    variables: RefCell<FxHashMap<Offset, Value>>,
    starts: RefCell<Scoped<(Value, u64, bool), Offset>>,
}

impl<'a> Emitter<'a> {
    pub fn new(b: &'a Builder<'a>, context: Context<'a>, region: &'a Region) -> Self {
        let (offsets, inputs, outputs, patches, reads) = Default::default();
        let (known, pinned, variables, starts) = Default::default();
        Emitter {
            b,
            context,
            region,
            offsets,
            inputs,
            outputs,
            patches,
            reads,
            known,
            pinned,
            variables,
            starts,
        }
    }

    pub fn node(&self, node: usize) -> &'a Node {
        &self.region.nodes[node]
    }

    /// Runs `emit` in a branch or a loop body, and then forgets the values that it made.
    pub fn scope<R>(&self, emit: impl FnOnce() -> R) -> R {
        let marks = (self.known.borrow().mark(), self.starts.borrow().mark());
        let result = emit();
        self.known.borrow_mut().forget_since(marks.0);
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

    /// Records elements whose values a strategy has come by in its own way.
    pub fn provide(&self, array: Array, offsets: &[Offset], values: &[Value]) {
        let mut known = self.known.borrow_mut();
        offsets
            .iter()
            .zip(values)
            .for_each(|(&at, &value)| known.insert(Key::Element(array, at), value));
    }

    /// Records the element of each of a node's outputs that fusion has shown to be the only one read.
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

    /// Chooses between two groups of values. With no condition, it is the first.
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
    /// Applies a region to scalars: inline, unless it holds arrays or loops.
    pub fn apply(self, b: &Builder<'_>, id: RegionId, arguments: &[Value]) -> Vec<Value> {
        let region = &self.regions[id];
        if !region.is_scalar() {
            return super::nested::call_on_scalars(b, self, id, arguments);
        }
        let emitter = Emitter::new(b, self, region);
        let only = [emitter.offsets.constant(0)];
        for (&parameter, &argument) in region.parameters.iter().zip(arguments) {
            emitter.provide(parameter, &only, &[argument]);
        }
        emitter.tuples(&region.results, &only).concat()
    }
}
