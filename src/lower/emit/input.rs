//! Reads of a kernel's inputs, from the block's own copy where that holds them.

use itertools::Itertools;

use super::emitter::{Emitter, Key};
use super::shared_tile::Patch;
use crate::array::IrArray;
use crate::lower::graph::Array;
use crate::lower::offset::Offset;

impl Emitter<'_> {
    /// From now on, reads of the array use the patch where they can.
    pub fn read_from(&self, array: Array, patch: Patch) {
        self.patches.borrow_mut().insert(array, patch);
    }

    /// Runs `emit`, and returns the elements of inputs that it read.
    pub fn trace_reads(&self, emit: impl FnOnce()) -> Vec<(Array, Offset)> {
        self.read_trace.replace(Some(Vec::new()));
        emit();
        self.read_trace.take().unwrap_or_default()
    }

    /// Makes the elements at distinct offsets known.
    pub(super) fn read_input(&self, array: Array, memory: &IrArray, offsets: &[Offset]) {
        if let Some(trace) = self.read_trace.borrow_mut().as_mut() {
            trace.extend(offsets.iter().map(|&offset| (array, offset)));
        }
        let mut remote = offsets.to_vec();
        if let Some(patch) = self.patches.borrow().get(&array) {
            let cells = offsets.iter().map(|&at| patch.cell(&self.offsets, at)).collect_vec();
            let known = |cell: Offset| self.known.borrow().get(Key::Cell(array, cell));
            let new = cells.iter().flatten().copied().filter(|&cell| known(cell).is_none());
            let new = new.unique().collect_vec();
            for (&cell, value) in new.iter().zip(self.load(&patch.cells, &new)) {
                self.known.borrow_mut().insert(Key::Cell(array, cell), value);
            }
            remote.clear();
            for (&offset, cell) in offsets.iter().zip(cells) {
                match cell.and_then(known) {
                    Some(value) => self.provide(array, &[offset], &[value]),
                    None => remote.push(offset),
                }
            }
        }
        let remote = self.in_whole_vectors(memory, remote);
        self.provide(array, &remote, &self.load(memory, &remote));
    }

    /// Fills the gaps in each aligned vector that two offsets fall in, since one load of it all is
    /// cheaper, and the rest is often wanted next.
    fn in_whole_vectors(&self, memory: &IrArray, offsets: Vec<Offset>) -> Vec<Offset> {
        let (o, shape) = (&self.offsets, memory.shape());
        let lanes = memory.alignment() / shape.element().bytes();
        if lanes <= 2 || !shape.element_count().is_multiple_of(lanes) {
            return offsets;
        }
        let start = |&offset: &Offset| {
            let parts = o.decompose(offset, &[lanes, 1]);
            o.sum(parts[1]).terms.is_empty().then(|| o.join(parts[1], -1, offset))
        };
        let starts = offsets.iter().filter_map(start).duplicates().collect_vec();
        let vectors = starts.into_iter().flat_map(|start| o.adjacent(start, lanes));
        offsets.into_iter().chain(vectors).unique().collect()
    }
}
