//! The cooperative copy of a box of an input to shared memory.

use itertools::Itertools;

use super::strided_loop::{Iteration, StridedLoop};
use crate::array::offset::Offset;
use crate::lower::emit::{Emitter, SharedTile};
use crate::lower::graph::Array;

const LOADS_IN_FLIGHT: u64 = 12;

impl Emitter<'_> {
    /// Fills a tile and makes later reads of the array use it. The caller must emit a barrier
    /// before those reads.
    ///
    /// `lanes` divides the array's count, the corner, the last size and all strides but the last.
    pub(super) fn stage(&self, array: Array, tile: SharedTile, lanes: u64, thread: Offset) {
        let (o, last) = (&self.offsets, tile.sizes.len() - 1);
        let mut sizes = tile.sizes.clone();
        sizes[last] /= lanes;
        let strides = tile.strides.iter().map(|stride| i128::from(stride.div_ceil(lanes)));
        let corner = o.decompose(tile.corner, &[lanes, 1])[0];
        let source = |cell: Offset| {
            let steps = o.coordinates(cell, &sizes).into_iter().zip(strides.clone());
            let vector = o.linear(steps.chain([(corner, 1)]), 0);
            o.vector(o.confined(vector, self.region.type_of(array).count / lanes), lanes)
        };
        let (stride, len) = (o.range(thread).1 as u64 + 1, sizes.iter().product());
        let copy = StridedLoop { start: thread, stride, len, batch: LOADS_IN_FLIGHT };
        copy.for_each(self, |iterations| {
            let load = |iteration: &Iteration| {
                let memory = &self.inputs[&array];
                self.load_if(iteration.valid, memory, &source(iteration.position))
            };
            let vectors = iterations.iter().map(load).collect_vec();
            for (iteration, values) in iterations.iter().zip(vectors) {
                let cells = o.vector(iteration.position, lanes);
                self.when(iteration.valid, || self.store(&tile.cells, &cells, &values));
            }
        });
        self.use_tile(array, tile);
    }
}
