//! Scheduled work, ready to be emitted for a GPU or a CPU.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::emit::{Context, Emitter};
use super::fusion::Kernel;
use super::graph::{Array, Region};
use super::plan::BufferId;
use crate::array::IrArray;
use crate::{Builder, Value};

pub(super) enum Task {
    Kernel(Work),
    While { condition: Vec<Task>, predicate: BufferId, body: Vec<Task> },
    Conditional { selector: BufferId, branches: Vec<Vec<Task>> },
}

/// A kernel with the buffer of each of its inputs and outputs.
pub(super) struct Work {
    pub region: Rc<Region>,
    pub kernel: Kernel,
    pub buffers: FxHashMap<Array, BufferId>,
}

impl Work {
    /// The distinct buffers, the inputs' first.
    pub fn arguments(&self) -> Vec<BufferId> {
        self.kernel
            .inputs
            .iter()
            .chain(&self.kernel.outputs)
            .map(|array| self.buffers[array])
            .unique()
            .collect()
    }

    pub fn writes(&self, buffer: BufferId) -> bool {
        self.kernel.outputs.iter().any(|output| self.buffers[output] == buffer)
    }

    /// An emitter for a function that takes the arguments. `describe` is told if one is only read.
    pub fn emitter<'a>(
        &'a self,
        b: &'a Builder<'a>,
        context: Context<'a>,
        pointers: &[Value],
        describe: impl Fn(IrArray, bool) -> IrArray,
    ) -> Emitter<'a> {
        let pointers: FxHashMap<BufferId, Value> =
            self.arguments().into_iter().zip(pointers.iter().copied()).collect();
        let memory = |&array: &Array| {
            let buffer = self.buffers[&array];
            let pointer = b.name(&self.region.origins[array.node].name, pointers[&buffer]);
            (array, describe(self.region.extent(array).at(b, pointer), !self.writes(buffer)))
        };
        let mut emitter = Emitter::new(b, context, &self.region);
        emitter.inputs = self.kernel.inputs.iter().map(memory).collect();
        emitter.outputs = self.kernel.outputs.iter().map(memory).collect();
        emitter
    }
}
