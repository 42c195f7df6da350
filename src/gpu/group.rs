//! What reductions and scans share: how a block divides into groups, and the caller's combiner.
//!
//! A group is made of chunks, each a warp or the whole group if that is smaller. An operation works
//! within each chunk first, by shuffles or through shared memory, and then across the chunks'
//! totals. The block's end may cut its last chunk and its last group short.

use std::cell::RefCell;

use super::launch::WARP;
use super::scratch::{Scratch, Slots};
use super::warp::Warp;
use crate::control::{TypeList, regroup};
use crate::ir::ensure;
use crate::{Builder, I32, Outcome, Value, Values};

/// The longest run that every thread works through itself. A longer one is left to one thread,
/// which costs a barrier.
pub(super) const SHORT_RUN: u32 = 8;

/// Consecutive slots to combine: `len` of them, which is from 1 to `most`.
#[derive(Clone, Copy)]
pub(super) struct Run<'b> {
    pub slots: Slots<'b>,
    pub len: Value,
    pub most: u32,
}

type Combine<'c> = dyn Fn(&[Value], &[Value]) -> Vec<Value> + 'c;

/// One thread's view of its group, for one reduction or scan.
pub(super) struct Group<'b> {
    pub b: &'b Builder<'b>,
    /// This thread's own values.
    pub values: &'b [Value],
    pub combine: &'b Combine<'b>,
    /// The threads in a whole chunk.
    pub width: u32,
    /// The chunks in a whole group.
    pub span: u32,
    pub thread: Value,
    /// The thread's place in its chunk.
    pub lane: Value,
    /// The chunk's place in the block.
    pub chunk: Value,
    /// The chunk's place in its group.
    pub rank: Value,
    threads: Value,
    words: u64,
}

impl Builder<'_> {
    /// Checks an operation on groups of `threads`, or on the whole block, and emits it by `emit`.
    ///
    /// Gives `None` after a mistake. The combiner's own error is kept until `emit` is done.
    #[track_caller]
    pub(super) fn collective<T: Values, R: Outcome<Values = T>, U>(
        &self,
        call: &str,
        threads: Option<u32>,
        values: &T,
        combine: impl FnMut(T, T) -> R,
        emit: fn(&Group<'_>) -> U,
    ) -> Result<Option<U>, R::Error> {
        let (site, own) = (self.call_site(), values.to_values());
        let state = RefCell::new((combine, None));
        let combine = |x: &[Value], y: &[Value]| {
            let (combine, failure) = &mut *state.borrow_mut();
            if failure.is_none() {
                let outcome = site.callback(|| combine(regroup(values, x), regroup(values, y)));
                match self.completed(outcome) {
                    Ok(result) => {
                        let result = self.checked(call, same_types(x, result.to_values()));
                        return result.unwrap_or_else(|| x.to_vec());
                    }
                    Err(error) => *failure = Some(error),
                }
            }
            x.to_vec()
        };
        let result = self.checked(call, Group::new(self, threads, &own, &combine));
        let result = result.map(|group| emit(&group));
        state.into_inner().1.map_or(Ok(result), Err)
    }
}

fn same_types(given: &[Value], result: Vec<Value>) -> Result<Vec<Value>, String> {
    let (takes, gives) = (TypeList::of(given), TypeList::of(&result));
    ensure!(takes == gives, "the combiner takes ({takes}) but gives ({gives})");
    Ok(result)
}

impl<'b> Group<'b> {
    fn new(
        b: &'b Builder<'b>,
        threads: Option<u32>,
        values: &'b [Value],
        combine: &'b Combine<'b>,
    ) -> Result<Group<'b>, String> {
        b.require_gpu()?;
        let bound = b.max_threads();
        let block = bound.next_power_of_two().min(bound.next_multiple_of(WARP));
        let size = threads.unwrap_or(block);
        ensure!(
            size.is_power_of_two() || size > 0 && size.is_multiple_of(WARP),
            "a group has a power of two or a multiple of 32 threads, not {size}"
        );
        let size = size.min(block);
        let words = values.iter().map(|&value| b.word_count(value)).sum::<Result<_, _>>()?;
        let (width, span) = (size.min(WARP), size.div_ceil(WARP));
        let (thread, threads) = (b.linear_thread_id(), b.block_threads());
        Ok(b.only_if_used(|| {
            let lane = if bound <= width { thread } else { b.and(thread, width - 1) };
            let chunk = if bound <= width { b.i32(0) } else { b.lshr(thread, width.ilog2()) };
            let rank = if bound <= size { chunk } else { b.urem(chunk, span) };
            Group { b, values, combine, width, span, thread, lane, chunk, rank, threads, words }
        }))
    }

    /// `x` where the condition holds, and otherwise `y`.
    pub fn select(&self, condition: Value, x: &[Value], y: &[Value]) -> Vec<Value> {
        x.iter().zip(y).map(|(&x, &y)| self.b.select(condition, x, y)).collect()
    }

    /// The number of threads in a chunk.
    pub fn chunk_len(&self, chunk: Value) -> Value {
        self.b
            .only_if_used(|| self.clipped(self.width, self.b.mul(chunk, self.width), self.threads))
    }

    /// Shuffles that stay within the thread's chunk.
    pub fn warp(&self) -> Warp<'b> {
        let last = self.b.only_if_used(|| self.b.sub(self.chunk_len(self.chunk), 1));
        self.b.warp().members(self.b.live_lanes()).width(self.width).ending_at(last)
    }

    /// Doubling distances between lanes that can meet in a chunk.
    pub fn distances(&self) -> impl Iterator<Item = u32> {
        (0..self.width.ilog2()).map(|level| 1 << level)
    }

    /// Puts each thread's values in its own slot, for all to read.
    pub fn publish(&self) -> Slots<'b> {
        let own = self.scratch().thread_slots(self.thread);
        own.write(self.values);
        self.b.barrier();
        own
    }

    /// Gives `work` the published values of the thread's own chunk, which is a short run.
    pub fn with_own_chunk<U>(&self, work: impl FnOnce(Run<'b>) -> U) -> U {
        self.publish();
        let result = work(self.chunk_run(self.chunk));
        self.b.barrier();
        result
    }

    /// Has one thread for each chunk total its published values, and gives the group's totals.
    pub fn totals_by_leaders(&self, total: impl FnOnce(Run<'b>) -> Vec<Value>) -> Run<'b> {
        let (b, totals) = (self.b, self.scratch().partial_slots());
        // The first threads lead, so that few warps have anything to do.
        let chunk = if b.max_threads() <= self.width { b.i32(0) } else { self.thread };
        b.if_(b.ult(self.thread, self.chunks()), || {
            totals.from(chunk).write(&total(self.chunk_run(chunk)));
        });
        self.group_run(totals)
    }

    /// Gives the group's totals, of which each chunk has its own in the lane `holder`.
    pub fn totals_from_lane(&self, holder: Value, total: &[Value]) -> Run<'b> {
        let (b, totals) = (self.b, self.scratch().partial_slots());
        b.if_(b.eq(self.lane, holder), || totals.from(self.chunk).write(total));
        self.group_run(totals)
    }

    /// Has the group's first thread replace the first total by what `work` gives, for all to read.
    pub fn finish_by_leader(
        &self,
        totals: Run<'b>,
        work: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        self.b.if_(self.is_first(), || totals.slots.write(&work()));
        self.b.barrier();
        totals.slots.read(self.values)
    }

    /// Whether the thread is its group's first.
    pub fn is_first(&self) -> Value {
        self.b.only_if_used(|| self.b.eq(self.b.or(self.rank, self.lane), 0))
    }

    fn scratch(&self) -> Scratch<'b> {
        Scratch::of(self.b, self.words)
    }

    fn chunks(&self) -> Value {
        let b = self.b;
        b.only_if_used(|| b.lshr(b.add(self.threads, self.width - 1), self.width.ilog2()))
    }

    fn chunk_run(&self, chunk: Value) -> Run<'b> {
        let slots = self.scratch().thread_slots(self.b.mul(chunk, self.width));
        Run { slots, len: self.chunk_len(chunk), most: self.width }
    }

    /// Waits for the totals of all chunks, and picks out the group's.
    fn group_run(&self, totals: Slots<'b>) -> Run<'b> {
        let b = self.b;
        b.barrier();
        let first = if self.rank == self.chunk { b.i32(0) } else { b.sub(self.chunk, self.rank) };
        let len = b.only_if_used(|| self.clipped(self.span, first, self.chunks()));
        Run { slots: totals.from(first), len, most: self.span }
    }

    /// The length of the piece at `start`, where `0..end` is cut into pieces of `size`.
    fn clipped(&self, size: u32, start: Value, end: Value) -> Value {
        let b = self.b;
        if size == 1 || b.as_u128(end).is_some_and(|end| end.is_multiple_of(size.into())) {
            return b.constant(I32, size);
        }
        let rest = b.sub(end, start);
        b.select(b.ult(rest, size), rest, size)
    }
}
