//! Shuffles, votes and matches among the threads of a warp.

use super::launch::WARP;
use crate::ir::{Intrinsic, Signature, bail, ensure};
use crate::{AtomicOp, Builder, F32, I1, I32, Operand, Value};

/// Shuffles and votes among a warp's threads, from [`Builder::warp`]. They need `sm_70`.
///
/// Every member must reach the same call, and a shuffle must read from a member. A shuffle moves a
/// value of any type, one 32-bit word at a time.
///
/// ```
/// use llscribe::{F64, Module, Target};
///
/// let neighbours = |target| {
///     let module = Module::new("demo", target);
///     module.function("swap", F64, [F64], |b, [x]| b.warp().shuffle_xor(x, 1));
///     module.finish()
/// };
/// let text = neighbours(Target::nvptx64().with_sm(80))?.to_string();
/// assert_eq!(text.matches("call i32 @llvm.nvvm.shfl.sync.bfly.i32").count(), 2);
/// assert!(neighbours(Target::nvptx64()).unwrap_err().message().contains("with_sm(70)"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Warp<'b> {
    b: &'b Builder<'b>,
    members: Option<Operand>,
    width: u32,
    /// The last lane of a segment that can be read, if that is not its end.
    last: Option<Value>,
}

impl Builder<'_> {
    /// The warp's own operations: `b.warp().shuffle_down(x, 1)`.
    pub fn warp(&self) -> Warp<'_> {
        Warp { b: self, members: None, width: WARP, last: None }
    }

    pub(super) fn has_shuffles(&self) -> bool {
        self.target().has_sm(70)
    }

    /// A mask of the warp's threads, which are fewer than 32 at the end of some blocks.
    pub(super) fn live_lanes(&self) -> Value {
        if self.known_block().is_some() && self.max_threads().is_multiple_of(WARP) {
            return self.i32(-1);
        }
        self.only_if_used(|| {
            let end = self.add(self.or(self.linear_thread_id(), WARP - 1), 1);
            self.lshr(self.i32(-1), self.smax(self.sub(end, self.block_threads()), 0))
        })
    }
}

impl Warp<'_> {
    /// Limits the members to the lanes whose bits are set in an `i32`. By default all take part.
    pub fn members(self, mask: impl Into<Operand>) -> Self {
        Warp { members: Some(mask.into()), ..self }
    }

    /// Makes shuffles treat each run of so many lanes, a power of two, as a warp of its own.
    pub fn width(self, lanes: u32) -> Self {
        Warp { width: lanes, ..self }
    }

    /// The value that a lane holds. The lane is taken modulo the width.
    #[track_caller]
    pub fn shuffle(self, value: Value, lane: impl Into<Operand>) -> Value {
        self.b.build("shuffle", || self.exchange(Intrinsic::ShuffleIndex, value, lane.into()))
    }

    /// The value that is `by` lanes lower, or the thread's own if there is no such lane.
    #[track_caller]
    pub fn shuffle_up(self, value: Value, by: impl Into<Operand>) -> Value {
        self.b.build("shuffle_up", || self.exchange(Intrinsic::ShuffleUp, value, by.into()))
    }

    /// The value that is `by` lanes higher, or the thread's own if that is past the width.
    #[track_caller]
    pub fn shuffle_down(self, value: Value, by: impl Into<Operand>) -> Value {
        self.b.build("shuffle_down", || self.exchange(Intrinsic::ShuffleDown, value, by.into()))
    }

    /// The value of the lane whose number differs from this one's in the bits of `mask`.
    #[track_caller]
    pub fn shuffle_xor(self, value: Value, mask: impl Into<Operand>) -> Value {
        self.b.build("shuffle_xor", || self.exchange(Intrinsic::ShuffleXor, value, mask.into()))
    }

    /// An `i32` with a bit set for each member whose condition is true.
    #[track_caller]
    pub fn ballot(self, condition: Value) -> Value {
        self.b.build("ballot", || self.vote(Intrinsic::VoteBallot, condition))
    }

    /// Whether the condition is true in any member.
    #[track_caller]
    pub fn any(self, condition: Value) -> Value {
        self.b.build("any", || self.vote(Intrinsic::VoteAny, condition))
    }

    /// Whether the condition is true in every member.
    #[track_caller]
    pub fn all(self, condition: Value) -> Value {
        self.b.build("all", || self.vote(Intrinsic::VoteAll, condition))
    }

    /// An `i32` with a bit set for each member whose value has the same bits as this thread's.
    #[track_caller]
    pub fn match_any(self, value: Value) -> Value {
        self.b.build("match_any", || self.matching(value))
    }

    /// Whether the value has the same bits in every member.
    #[track_caller]
    pub fn match_all(self, value: Value) -> Value {
        self.b.build("match_all", || {
            Ok(self.b.eq(self.matching(value)?, self.ballot(self.b.bool(true))))
        })
    }

    /// Combines an `i32` of every member with one instruction, and gives all of them the result.
    /// It needs `sm_80`, and one of `Add`, `And`, `Or`, `Xor`, `Min`, `Max`, `UMin` and `UMax`.
    #[track_caller]
    pub fn redux(self, op: AtomicOp, value: impl Into<Operand>) -> Value {
        let (b, value) = (self.b, value.into());
        b.build("redux", || {
            b.require_sm(80)?;
            let Some(row) = redux_for(op) else { bail!("a warp cannot reduce by {op:?}") };
            Ok(b.intrinsic(row, &[b.operand(value, I32)?, self.whole_mask()?]))
        })
    }

    /// Waits for every member, whose earlier writes this thread then sees.
    #[track_caller]
    pub fn barrier(self) {
        self.b.build("barrier", || Ok(self.b.intrinsic(Intrinsic::WarpBarrier, &[self.mask()?])));
    }

    pub(super) fn ending_at(self, last: Value) -> Self {
        Warp { last: Some(last), ..self }
    }

    fn mask(self) -> Result<Value, String> {
        self.b.require_gpu()?;
        ensure!(
            self.b.has_shuffles(),
            "the baseline GPU has no warp operations: use Target::nvptx64().with_sm(70), \
             or a reduction or a scan, which work on every target"
        );
        match self.members {
            Some(mask) => self.b.operand(mask, I32),
            None if self.b.known_block().is_some() => Ok(self.b.live_lanes()),
            None => Ok(self.b.i32(-1)),
        }
    }

    fn vote(self, intrinsic: Intrinsic, condition: Value) -> Result<Value, String> {
        let args = [self.whole_mask()?, self.b.operand(condition.into(), I1)?];
        Ok(self.b.intrinsic(intrinsic, &args))
    }

    fn whole_mask(self) -> Result<Value, String> {
        ensure!(self.width == WARP, "only a shuffle has a width: choose the members");
        self.mask()
    }

    fn matching(self, value: Value) -> Result<Value, String> {
        let (b, mask, mut words) = (self.b, self.whole_mask()?, Vec::new());
        b.word_count(value)?;
        b.split_words(value, &mut words);
        let matches = words.into_iter().map(|word| b.intrinsic(Intrinsic::MatchAny, &[mask, word]));
        Ok(matches.reduce(|x, y| b.and(x, y)).unwrap_or_else(|| self.ballot(b.bool(true))))
    }

    fn exchange(self, mode: Intrinsic, value: Value, lane: Operand) -> Result<Value, String> {
        let (Warp { b, width, .. }, mask) = (self, self.mask()?);
        ensure!(
            width.is_power_of_two() && width <= WARP,
            "the width is 1, 2, 4 ... 32, not {width}"
        );
        let lane = b.operand(lane, I32)?;
        if let Some(lane) = b.as_i128(lane) {
            ensure!((0..WARP.into()).contains(&lane), "lanes go from 0 to 31, not to {lane}");
        }
        b.word_count(value)?;
        // PTX packs the mask of a lane's segment above the furthest lane that may be read.
        let furthest =
            if mode == Intrinsic::ShuffleUp { b.i32(0) } else { self.last.unwrap_or(b.i32(31)) };
        let limits = b.or(furthest, (WARP - width) << 8);
        let shuffle = |word| b.intrinsic(mode, &[mask, word, lane, limits]);
        if value.ty() == F32 {
            return Ok(shuffle(value));
        }
        let mut words = Vec::new();
        b.split_words(value, &mut words);
        Ok(b.join_words(value.ty(), &mut words.into_iter().map(shuffle)))
    }
}

fn redux_for(op: AtomicOp) -> Option<Intrinsic> {
    use Intrinsic::*;
    let rows = [ReduxAdd, ReduxAnd, ReduxOr, ReduxXor, ReduxMin, ReduxMax, ReduxUmin, ReduxUmax];
    rows.into_iter().find(|row| row.signature() == Signature::Redux(op))
}
