//! The `scan` strategy, for cumulative reductions. A block walks along a row a chunk at a time,
//! carrying the total. Columns and short rows get one thread each.

use itertools::Itertools;

use super::launcher::{Grid, Launcher, WARP};
use super::sizing::lanes_dividing;
use crate::lower::graph::{Axis, RegionId};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

const THREADS: u64 = 256;
/// The largest accumulator that threads exchange. With a larger one, each thread scans a line.
const MAX_STATE_BYTES: u64 = 32;

impl Launcher<'_> {
    pub(super) fn scan(&self, work: &Work, axis: Axis, combiner: RegionId) -> Step {
        let index = work.first_root();
        if axis.inner > 1 || axis.len < WARP || work.state_bytes(index) > MAX_STATE_BYTES {
            return self.launch_independent(work, "scan", axis.outer * axis.inner, |e, line| {
                e.scan_line(index, line)
            });
        }
        let lanes = lanes_dividing(work.lanes(axis.count()), axis.len);
        let vectors = axis.len / lanes;
        let threads = vectors.next_multiple_of(WARP).min(THREADS);
        self.launch(work, "scan", Grid::new(axis.outer, threads), |e, ids| {
            let (node, o) = (e.node(index), &e.offsets);
            e.fold(vectors.div_ceil(threads), e.initial(node), |chunk, carried| {
                // Threads past the end affect only later positions, which are not stored.
                let (vector, valid) = e.guarded(o.mul_add(chunk, threads, ids.thread), vectors);
                let offsets = o.vector(o.mul_add(ids.block, vectors, vector), lanes);
                let mut sums = e.combined_elements(node, &offsets);
                for lane in 1..sums.len() {
                    sums[lane] = e.combine(combiner, &sums[lane - 1], &sums[lane]);
                }
                let own = sums[sums.len() - 1].clone();
                let scan = e.b.group_scan(threads as u32, own, |x, y| e.combine(combiner, &x, &y));
                let later = e.combine(combiner, &carried, &scan.before);
                let before = e.choose(Some(scan.is_first), carried.clone(), &later);
                let sums = sums.iter().map(|sum| e.combine(combiner, &before, sum)).collect_vec();
                e.when(valid, || {
                    for (output, array) in e.region.outputs(index).enumerate() {
                        e.store(
                            &e.outputs[&array],
                            &offsets,
                            &sums.iter().map(|sum| sum[output]).collect_vec(),
                        );
                    }
                });
                e.combine(combiner, &carried, &scan.total)
            });
        })
    }
}
