//! Scheduled work, ready to be emitted for a GPU or a CPU.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::lower::fusion::Kernel;
use crate::lower::graph::{Array, Region};
use crate::lower::plan::BufferId;

pub(crate) enum Task {
    Kernel(Work),
    While { condition: Vec<Task>, predicate: BufferId, body: Vec<Task> },
    Conditional { selector: BufferId, branches: Vec<Vec<Task>> },
}

/// A kernel with the buffer of each of its inputs and outputs.
pub(crate) struct Work {
    pub region: Rc<Region>,
    pub kernel: Kernel,
    pub buffers: FxHashMap<Array, BufferId>,
}

impl Work {
    /// The index of the kernel's first root, which is the only one of a standalone kernel.
    pub fn first_root(&self) -> usize {
        self.kernel.roots[0].node
    }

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
}
