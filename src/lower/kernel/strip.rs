//! The `strip` strategy, for elementwise kernels with a broadcast input. A thread computes the same
//! columns of several rows, and keeps what is invariant across rows in registers.

use itertools::Itertools;

use super::launcher::{AMORTIZATION, Launcher};
use super::share::Share;
use super::strided_loop::StridedLoop;
use super::survey::{Footprint, Survey};
use crate::array::offset::gcd;
use crate::lower::graph::Axis;
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// Strips are shortened until there are this many threads.
const MIN_THREADS: u64 = 1 << 15;
const VECTORS_IN_FLIGHT: u64 = 4;
/// Unrolling must leave room for the code of this many batches, or ptxas runs short of registers.
const BATCHES: u64 = 8;
/// If a thread's invariant values take more bytes than this, its strip is only one batch of rows.
const MAX_INVARIANT_BYTES: u64 = 128;

impl Launcher<'_> {
    /// `None` unless the loop is large, and enough of what it reads is invariant across rows.
    pub(super) fn strips(&self, work: &Work, survey: &Survey, share: Share) -> Option<Step> {
        let invariant_bytes = |dim: usize| -> u64 {
            let invariant =
                |read: &&Footprint| read.steps[dim] == 0 && read.steps.last() != Some(&0);
            survey.footprints.iter().filter(invariant).map(Footprint::bytes).sum()
        };
        // Any dimension can serve as the rows. If a row does not hold a whole number of shares,
        // several are joined into one.
        let axes = (0..survey.dims.len()).filter_map(|dim| {
            let (Axis { outer, len, inner }, group) =
                (Axis::of(&survey.dims, dim), share.parts * share.width);
            let joined = group / gcd(group.into(), inner.into()) as u64;
            let axis = Axis { outer, len: len / joined, inner: inner.saturating_mul(joined) };
            (joined <= share.lanes && len.is_multiple_of(joined))
                .then(|| (axis, joined, invariant_bytes(dim)))
        });
        let (axis, joined, invariant) = axes.max_by_key(|&(axis, _, invariant)| {
            (invariant * (axis.len.min(AMORTIZATION) - 1), axis.len)
        })?;
        // The survey counted the reads of every part, but an element makes only its own part's.
        let invariant = invariant / share.parts;
        let affordable = work.max_unroll() / BATCHES / share.len();
        let batch = (VECTORS_IN_FLIGHT / share.parts).min(affordable).max(1);
        let is_crowded = invariant * share.len() > MAX_INVARIANT_BYTES;
        let longest = if is_crowded { batch } else { axis.len };
        let rows = (AMORTIZATION * invariant * joined / work.streamed_bytes(axis.count()).max(1))
            .min(longest.min(axis.len))
            .min(axis.count() / share.len() / MIN_THREADS);
        if rows < 2 {
            return None;
        }
        let threads = [axis.outer, axis.len.div_ceil(rows), axis.inner / share.len()];
        Some(self.launch_independent(work, "strip", threads.iter().product(), |e, id| {
            if is_crowded {
                // ptxas would otherwise spill, to fit one more block.
                e.b.set_min_blocks(1);
            }
            let (o, at) = (&e.offsets, e.bind_coordinates(id, &threads));
            // The first batch is peeled, so it loads the invariant values and the loop reuses them.
            let strip = StridedLoop { start: at[1], stride: threads[1], len: axis.len, batch };
            strip.for_each(e, |iterations| {
                let rows = iterations.iter().map(|iteration| {
                    let row = o.mul_add(at[0], axis.len, iteration.position);
                    (share.offsets(e, o.times(row, axis.inner), at[2]), iteration.valid)
                });
                e.write_batch(&work.kernel.outputs, &rows.collect_vec());
            });
        }))
    }
}
