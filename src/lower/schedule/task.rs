//! The result of scheduling: kernels with their buffers, nested in control flow.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::lower::fusion::Kernel;
use crate::lower::graph::{Array, Region};
use crate::lower::plan::BufferId;

/// A step of the plan before its code is emitted.
pub(crate) enum Task {
    Kernel(Work),
    While { trips: Option<u64>, condition: Vec<Task>, predicate: BufferId, body: Vec<Task> },
    Conditional { selector: BufferId, branches: Vec<Vec<Task>> },
}

/// A fused kernel, with the buffer assigned to each of its inputs and outputs.
pub(crate) struct Work {
    pub region: Rc<Region>,
    pub kernel: Kernel,
    pub buffers: FxHashMap<Array, BufferId>,
    /// Independent kernels on scalars, which its first thread runs too.
    pub riders: Vec<Work>,
}

impl Work {
    /// The index of the kernel's first root, which is the only one of a standalone kernel.
    pub fn first_root(&self) -> usize {
        self.kernel.roots[0].node
    }

    /// The kernel's arguments: each of its buffers once, inputs first.
    pub fn arguments(&self) -> Vec<BufferId> {
        self.kernel
            .inputs
            .iter()
            .chain(&self.kernel.outputs)
            .map(|array| self.buffers[array])
            .chain(self.riders.iter().flat_map(Work::arguments))
            .unique()
            .collect()
    }

    pub fn writes(&self, buffer: BufferId) -> bool {
        self.kernel.outputs.iter().any(|output| self.buffers[output] == buffer)
            || self.riders.iter().any(|rider| rider.writes(buffer))
    }

    /// Whether it overwrites an input.
    pub fn is_in_place(&self) -> bool {
        self.kernel.inputs.iter().any(|input| self.writes(self.buffers[input]))
    }
}
