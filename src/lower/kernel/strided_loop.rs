//! The way in which threads walk along an axis together: each from its own start, a stride apart.

use itertools::Itertools;

use crate::Value;
use crate::lower::emit::Emitter;
use crate::lower::offset::Offset;

/// A position that a thread visits, and whether it is its to visit. If not, it repeats another.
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
    /// How many visits are emitted together, so that their loads are in flight at once.
    pub batch: u64,
}

/// The accumulators of several reductions.
pub(super) type States = Vec<Vec<Value>>;

impl StridedLoop {
    /// Whether a thread has more visits than one batch.
    pub fn needs_loop(self) -> bool {
        self.len > self.stride * self.batch
    }

    /// Calls `body` on each batch of visits with the state so far. The first batch has none. It is
    /// outside the loop, and holds both the thread's first position and the one that may be
    /// invalid.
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

    /// [`run`](Self::run) with no state.
    pub fn for_each(self, e: &Emitter<'_>, body: impl Fn(&[Iteration])) {
        self.fold(e, |iterations, _| {
            body(iterations);
            Vec::new()
        });
    }
}
