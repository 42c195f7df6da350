//! The loop by which threads cover an axis together: `for (i = start; i < len; i += stride)`,
//! unrolled in batches.

use itertools::Itertools;

use super::accumulator::States;
use crate::Value;
use crate::array::offset::Offset;
use crate::lower::emit::Emitter;

/// One iteration. If it is not `valid`, its position is clamped into bounds and its results must be
/// discarded.
#[derive(Clone, Copy)]
pub(super) struct Iteration {
    pub position: Offset,
    pub valid: Option<Value>,
}

#[derive(Clone, Copy)]
pub(super) struct StridedLoop {
    /// The thread's first position, below the stride.
    pub start: Offset,
    pub stride: u64,
    pub len: u64,
    /// How many iterations are emitted together, so that their loads are in flight at once.
    pub batch: u64,
}

impl StridedLoop {
    /// Whether a thread has more than one batch of iterations.
    pub fn needs_loop(self) -> bool {
        self.len > self.stride * self.batch
    }

    /// Calls `body` on each batch of iterations with the accumulators so far.
    ///
    /// The first batch is peeled and gets `None`. It holds the thread's first iteration and also
    /// its last, if that may be out of bounds, so the loop itself needs no bounds check.
    pub fn fold(
        self,
        e: &Emitter<'_>,
        body: impl Fn(&[Iteration], Option<States>) -> States,
    ) -> States {
        let iterations = self.len.div_ceil(self.stride);
        let iteration = |number: Offset| {
            let position = e.offsets.mul_add(number, self.stride, self.start);
            Iteration {
                position: e.offsets.confined(position, self.len),
                valid: e.in_bounds(position, self.len),
            }
        };
        let ragged = u64::from(!self.len.is_multiple_of(self.stride) && iterations > 1);
        let rounds = if self.needs_loop() { (iterations - 1 - ragged) / self.batch } else { 0 };
        let head = iterations - ragged - rounds * self.batch;
        let first = (0..head)
            .chain(iterations - ragged..iterations)
            .map(|number| iteration(e.offsets.constant(number)));
        e.fold(rounds, body(&first.collect_vec(), None), |round, states| {
            let number = |n: u64| e.offsets.linear([(round, self.batch.into())], (head + n).into());
            body(&(0..self.batch).map(|n| iteration(number(n))).collect_vec(), Some(states))
        })
    }

    /// [`fold`](Self::fold) with no accumulators.
    pub fn for_each(self, e: &Emitter<'_>, body: impl Fn(&[Iteration])) {
        self.fold(e, |iterations, _| {
            body(iterations);
            Vec::new()
        });
    }
}
