//! The way in which threads walk along an axis together: each from its own start, a stride apart.

use itertools::Itertools;

use crate::Value;
use crate::lower::emit::Emitter;
use crate::lower::offset::Offset;

/// A position that a thread visits, and whether it is its to visit. If not, it repeats another.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub position: Offset,
    pub valid: Option<Value>,
}

#[derive(Clone, Copy)]
pub(super) struct Sweep {
    /// The thread's first position, below the stride.
    pub start: Offset,
    pub stride: u64,
    pub len: u64,
    /// How many visits are emitted together, so that their loads are in flight at once.
    pub batch: u64,
}

/// The accumulators of several reductions.
pub(super) type States = Vec<Vec<Value>>;

impl Sweep {
    /// Whether a thread has more visits than one batch.
    pub fn loops(self) -> bool {
        self.len > self.stride * self.batch
    }

    /// Calls `body` on each batch of visits with the state so far. The first batch has none. It is
    /// outside the loop, and holds both the thread's first position and the one that may be
    /// invalid.
    pub fn run(self, e: &Emitter<'_>, body: impl Fn(&[Visit], Option<States>) -> States) -> States {
        let visits = self.len.div_ceil(self.stride);
        let visit = |number: Offset| {
            let position = e.offsets.join(number, self.stride, self.start);
            Visit {
                position: e.offsets.confined(position, self.len),
                valid: e.inside(position, self.len),
            }
        };
        let ragged = u64::from(!self.len.is_multiple_of(self.stride) && visits > 1);
        let rounds = if self.loops() { (visits - 1 - ragged) / self.batch } else { 0 };
        let head = visits - ragged - rounds * self.batch;
        let first = (0..head)
            .chain(visits - ragged..visits)
            .map(|number| visit(e.offsets.constant(number)));
        e.fold(rounds, body(&first.collect_vec(), None), |round, states| {
            let number = |n: u64| e.offsets.linear([(round, self.batch.into())], (head + n).into());
            body(&(0..self.batch).map(|n| visit(number(n))).collect_vec(), Some(states))
        })
    }

    /// [`run`](Self::run) with no state.
    pub fn each(self, e: &Emitter<'_>, body: impl Fn(&[Visit])) {
        self.run(e, |visits, _| {
            body(visits);
            Vec::new()
        });
    }
}
