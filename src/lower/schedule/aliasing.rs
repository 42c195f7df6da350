//! Finds the arrays of a region that can share a buffer, and each buffer's live range.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::fusion::Kernel;
use crate::lower::graph::{Array, Kind, Region};
use crate::lower::plan::BufferId;

/// Which arrays of a region share a buffer, and for how long. The first of them stands for all.
#[derive(Default)]
pub(super) struct Sharing {
    firsts: FxHashMap<Array, Array>,
    /// The position of the kernel that makes each first, and of the last one that needs its buffer.
    births: FxHashMap<Array, usize>,
    pub deaths: FxHashMap<Array, usize>,
    /// The buffer of each representative that has been given one.
    pub buffers: FxHashMap<Array, BufferId>,
}

impl Sharing {
    pub fn first(&self, array: Array) -> Array {
        self.firsts.get(&array).copied().unwrap_or(array)
    }

    pub fn buffer(&self, array: Array) -> BufferId {
        self.buffers[&self.first(array)]
    }

    /// Parameters that lie in the results' buffers are a loop's state, and may be overwritten.
    pub fn new(
        region: &Region,
        kernels: &[Kernel],
        parameters: &[BufferId],
        results: &[BufferId],
    ) -> Sharing {
        let mut last_use: FxHashMap<Array, usize> = FxHashMap::default();
        for (time, kernel) in kernels.iter().enumerate() {
            last_use
                .extend(kernel.inputs.iter().chain(&kernel.outputs).map(|&array| (array, time)));
        }
        last_use.extend(region.results.iter().map(|&result| (result, usize::MAX)));
        let buffers = region.parameters.iter().copied().zip(parameters.iter().copied()).collect();
        let mut sharing = Sharing { buffers, ..Sharing::default() };
        let state: FxHashMap<BufferId, Array> =
            parameters.iter().copied().zip(region.parameters.iter().copied()).collect();
        let writable: FxHashSet<BufferId> = results.iter().copied().collect();
        for (time, kernel) in kernels.iter().enumerate() {
            let node = &region.nodes[kernel.members[0].node];
            let reused = match &node.kind {
                Kind::Scatter { in_place: true, .. } => {
                    node.operands[..node.outputs.len()].to_vec()
                }
                Kind::While { carried, .. } => {
                    carried.iter().positions(|&c| c).map(|at| node.operands[at]).collect()
                }
                Kind::Copy(_) if kernel.members.len() == 1 && kernel.inputs == node.operands => {
                    let source = node.operands[0];
                    let owned = sharing
                        .buffers
                        .get(&sharing.first(source))
                        .is_none_or(|b| writable.contains(b));
                    if owned && last_use[&source] == time { vec![source] } else { Vec::new() }
                }
                _ => Vec::new(),
            };
            for (position, &output) in kernel.outputs.iter().enumerate() {
                match reused.get(position) {
                    Some(&source) => drop(sharing.firsts.insert(output, sharing.first(source))),
                    None => drop(sharing.births.insert(output, time)),
                }
            }
        }
        for (&array, &time) in &last_use {
            let death = sharing.deaths.entry(sharing.first(array)).or_default();
            *death = time.max(*death);
        }
        for (&result, &buffer) in region.results.iter().zip(results) {
            let first = sharing.first(result);
            let vacated = state.get(&buffer).and_then(|old| sharing.deaths.get(old));
            if sharing
                .births
                .get(&first)
                .is_some_and(|birth| vacated.is_none_or(|time| time < birth))
            {
                sharing.buffers.entry(first).or_insert(buffer);
            }
        }
        sharing
    }
}
