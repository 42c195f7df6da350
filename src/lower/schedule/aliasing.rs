//! Finds the arrays of a region that can share a buffer, and each buffer's live range.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::fusion::Kernel;
use crate::lower::graph::{Array, Kind, Region};
use crate::lower::plan::BufferId;

/// The arrays that share a buffer form a class, whose representative is the first to be defined.
/// Times are positions in the region's list of kernels.
#[derive(Default)]
pub(super) struct Aliasing {
    /// The representative of each array that takes over another's buffer.
    representatives: FxHashMap<Array, Array>,
    /// When each representative is defined, and when its class is last used.
    defined_at: FxHashMap<Array, usize>,
    pub last_used_at: FxHashMap<Array, usize>,
    /// The buffer of each representative that has been given one.
    pub buffers: FxHashMap<Array, BufferId>,
}

impl Aliasing {
    pub fn representative(&self, array: Array) -> Array {
        self.representatives.get(&array).copied().unwrap_or(array)
    }

    pub fn buffer(&self, array: Array) -> BufferId {
        self.buffers[&self.representative(array)]
    }

    /// `parameters` and `results` are the buffers that the caller provides. A buffer in both is
    /// loop state, which may be overwritten.
    pub fn new(
        region: &Region,
        kernels: &[Kernel],
        parameters: &[BufferId],
        results: &[BufferId],
    ) -> Aliasing {
        let mut last_use: FxHashMap<Array, usize> = FxHashMap::default();
        for (time, kernel) in kernels.iter().enumerate() {
            last_use
                .extend(kernel.inputs.iter().chain(&kernel.outputs).map(|&array| (array, time)));
        }
        last_use.extend(region.results.iter().map(|&result| (result, usize::MAX)));
        let buffers = region.parameters.iter().copied().zip(parameters.iter().copied()).collect();
        let mut aliasing = Aliasing { buffers, ..Aliasing::default() };
        let state: FxHashMap<BufferId, Array> =
            parameters.iter().copied().zip(region.parameters.iter().copied()).collect();
        let writable: FxHashSet<BufferId> = results.iter().copied().collect();
        for (time, kernel) in kernels.iter().enumerate() {
            let node = &region.nodes[kernel.roots[0].node];
            // The operands whose buffers the kernel's outputs take over.
            let reused = match &node.kind {
                Kind::Scatter { in_place: true, .. } => {
                    node.operands[..node.outputs.len()].to_vec()
                }
                Kind::While { carried, .. } => {
                    carried.iter().positions(|&c| c).map(|at| node.operands[at]).collect()
                }
                Kind::Copy(_) if kernel.roots.len() == 1 && kernel.inputs == node.operands => {
                    let source = node.operands[0];
                    let owned = aliasing
                        .buffers
                        .get(&aliasing.representative(source))
                        .is_none_or(|b| writable.contains(b));
                    if owned && last_use[&source] == time { vec![source] } else { Vec::new() }
                }
                _ => Vec::new(),
            };
            for (position, &output) in kernel.outputs.iter().enumerate() {
                match reused.get(position) {
                    Some(&source) => drop(
                        aliasing.representatives.insert(output, aliasing.representative(source)),
                    ),
                    None => drop(aliasing.defined_at.insert(output, time)),
                }
            }
        }
        for (&array, &time) in &last_use {
            let last = aliasing.last_used_at.entry(aliasing.representative(array)).or_default();
            *last = time.max(*last);
        }
        // A result is computed directly in the caller's buffer, unless that still holds live loop
        // state.
        for (&result, &buffer) in region.results.iter().zip(results) {
            let representative = aliasing.representative(result);
            let vacated = state.get(&buffer).and_then(|old| aliasing.last_used_at.get(old));
            if aliasing
                .defined_at
                .get(&representative)
                .is_some_and(|defined| vacated.is_none_or(|time| time < defined))
            {
                aliasing.buffers.entry(representative).or_insert(buffer);
            }
        }
        aliasing
    }
}
