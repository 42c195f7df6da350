//! A block's threads together copy a box of an input to shared memory.

use itertools::Itertools;

use super::strided_loop::{Sweep, Visit};
use crate::lower::emit::{Emitter, Patch};
use crate::lower::graph::Array;
use crate::lower::offset::Offset;

const LOADS_IN_FLIGHT: u64 = 12;

impl Emitter<'_> {
    /// Fills a patch, which reads use from then on, so a barrier must come before them.
    ///
    /// `lanes` divides the array's count, the corner, the last size and all strides but the last.
    pub(super) fn stage(&self, array: Array, patch: Patch, lanes: u64, thread: Offset) {
        let (o, last) = (&self.offsets, patch.sizes.len() - 1);
        let mut sizes = patch.sizes.clone();
        sizes[last] /= lanes;
        let strides = patch.strides.iter().map(|stride| i128::from(stride.div_ceil(lanes)));
        let corner = o.decompose(patch.corner, &[lanes, 1])[0];
        let source = |cell: Offset| {
            let steps = o.coordinates(cell, &sizes).into_iter().zip(strides.clone());
            let vector = o.linear(steps.chain([(corner, 1)]), 0);
            o.vector(o.confined(vector, self.region.extent(array).count / lanes), lanes)
        };
        let (stride, len) = (o.range(thread).1 as u64 + 1, sizes.iter().product());
        Sweep { start: thread, stride, len, batch: LOADS_IN_FLIGHT }.each(self, |visits| {
            let load = |visit: &Visit| {
                let memory = &self.inputs[&array];
                self.load_if(visit.valid, memory, &source(visit.position))
            };
            let vectors = visits.iter().map(load).collect_vec();
            for (visit, values) in visits.iter().zip(vectors) {
                let cells = o.vector(visit.position, lanes);
                self.when(visit.valid, || self.store(&patch.cells, &cells, &values));
            }
        });
        self.read_from(array, patch);
    }
}
