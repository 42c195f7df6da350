//! Reads a kernel's inputs: from a tile in shared memory where one holds the element, and otherwise
//! from global memory.

use itertools::Itertools;

use super::emitter::{CacheKey, Emitter};
use super::shared_tile::SharedTile;
use crate::array::IrArray;
use crate::array::offset::Offset;
use crate::lower::graph::Array;

impl Emitter<'_> {
    /// Makes later reads of the array use the tile where they can.
    pub fn use_tile(&self, array: Array, tile: SharedTile) {
        self.shared_tiles.borrow_mut().insert(array, tile);
    }

    /// Runs `emit`, and returns the elements of inputs that it read.
    pub fn trace_reads(&self, emit: impl FnOnce()) -> Vec<(Array, Offset)> {
        self.read_trace.replace(Some(Vec::new()));
        emit();
        self.read_trace.take().unwrap_or_default()
    }

    /// Loads the elements at distinct offsets into the cache of values.
    pub(super) fn read_input(&self, array: Array, memory: &IrArray, offsets: &[Offset]) {
        if let Some(trace) = self.read_trace.borrow_mut().as_mut() {
            trace.extend(offsets.iter().map(|&offset| (array, offset)));
        }
        let mut from_global = offsets.to_vec();
        if let Some(tile) = self.shared_tiles.borrow().get(&array) {
            let cells = offsets.iter().map(|&at| tile.cell(&self.offsets, at)).collect_vec();
            let cached = |cell: Offset| self.cache.borrow().get(CacheKey::Cell(array, cell));
            let new = cells.iter().flatten().copied().filter(|&cell| cached(cell).is_none());
            let new = new.unique().collect_vec();
            for (&cell, value) in new.iter().zip(self.load(&tile.cells, &new)) {
                self.cache.borrow_mut().insert(CacheKey::Cell(array, cell), value);
            }
            from_global.clear();
            for (&offset, cell) in offsets.iter().zip(cells) {
                match cell.and_then(cached) {
                    Some(value) => self.provide(array, &[offset], &[value]),
                    None => from_global.push(offset),
                }
            }
        }
        let from_global = self.in_whole_vectors(memory, from_global);
        self.provide(array, &from_global, &self.load(memory, &from_global));
    }

    /// Adds the remaining lanes of each aligned vector that holds two or more of the offsets. One
    /// vector load is cheaper than two scalar ones, and the other lanes are often needed next.
    fn in_whole_vectors(&self, memory: &IrArray, offsets: Vec<Offset>) -> Vec<Offset> {
        let (o, shape) = (&self.offsets, memory.shape());
        let lanes = memory.alignment() / shape.element().bytes();
        if lanes <= 2 || !shape.element_count().is_multiple_of(lanes) {
            return offsets;
        }
        let start = |&offset: &Offset| {
            let parts = o.decompose(offset, &[lanes, 1]);
            o.sum(parts[1]).terms.is_empty().then(|| o.mul_add(parts[1], -1, offset))
        };
        let starts = offsets.iter().filter_map(start).duplicates().collect_vec();
        let vectors = starts.into_iter().flat_map(|start| o.adjacent(start, lanes));
        offsets.into_iter().chain(vectors).unique().collect()
    }
}
