//! Finds the arrays of a region that can share a buffer, and each buffer's live range.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::fusion::{Form, Kernel, ReadAt};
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
    /// loop state or is donated, and may be overwritten.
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
            let mut carried_at = 0..;
            for &output in &kernel.outputs {
                let node = region.node(output);
                // The operand whose buffer the output takes over.
                let reused = match &node.kind {
                    Kind::Scatter { in_place: true, .. } => Some(node.operands[output.output]),
                    Kind::While { carried, .. } => {
                        carried_at.find(|&at| carried[at]).map(|at| node.operands[at])
                    }
                    Kind::Copy(_) if kernel.roots.len() == 1 && kernel.inputs == node.operands => {
                        let source = node.operands[0];
                        let owned = aliasing
                            .buffers
                            .get(&aliasing.representative(source))
                            .is_none_or(|b| writable.contains(b));
                        (owned && last_use[&source] == time).then_some(source)
                    }
                    _ => None,
                };
                match reused {
                    Some(source) => {
                        _ = aliasing.representatives.insert(output, aliasing.representative(source))
                    }
                    None => _ = aliasing.defined_at.insert(output, time),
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
            let Some(&defined) = aliasing.defined_at.get(&representative) else { continue };
            let is_free = |old: &Array| match aliasing.last_used_at.get(old) {
                Some(&time) if time == defined => aliasing.can_overwrite(&kernels[time], *old),
                last => last.is_none_or(|&time| time < defined),
            };
            if state.get(&buffer).is_none_or(is_free) {
                aliasing.buffers.entry(representative).or_insert(buffer);
            }
        }
        aliasing
    }

    /// Whether each thread of a kernel reads only those elements of a class that it will write.
    fn can_overwrite(&self, kernel: &Kernel, class: Array) -> bool {
        let is_safe = |&(array, at): &(Array, ReadAt)| {
            at == ReadAt::Same || self.representative(array) != class
        };
        matches!(kernel.form, Form::Loop { .. })
            && kernel
                .roots
                .iter()
                .all(|root| root.transposes.is_empty() && root.reads.iter().all(is_safe))
    }
}
