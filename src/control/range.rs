//! `Loop`: the bounds, step and unrolling options of a counted loop.

use std::ops::{Range, RangeTo};

use crate::ir::{Builder, I32, MetadataItem, Operand};

/// The bounds, step and options of a counted loop. `0..300`, `x..y` and `..n` convert to one.
///
/// The counter goes from `start` by `step` for as long as it has not reached `end`. It never
/// overflows, even where a step past the end would. If any of the three is a
/// [`Value`](crate::Value), the counter has its type. Literals alone give `i32` if they fit, and
/// otherwise `i64`.
///
/// ```
/// use llscribe::{I32, Loop, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("f", I32, [], |b, []| {
///     b.fold(Loop::new(9, 0).step(-2).unroll_fully(), b.i32(0), |i, sum| b.add(sum, i))
/// });
/// assert!(module.finish()?.to_string().contains("ret i32 25"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Loop {
    pub(super) start: Operand,
    pub(super) end: Operand,
    pub(super) step: Operand,
    pub(super) unsigned: bool,
    pub(super) peel: bool,
    pub(super) unroll: Unroll,
    pub(super) hints: Vec<LoopHint>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unroll {
    By(u32),
    Fully,
}

impl Loop {
    /// The largest unroll factor, and the largest trip count of a fully unrolled loop.
    pub const MAX_UNROLL: u32 = 4096;

    /// Counts up by one from `start` to just before `end`, as signed numbers.
    pub fn new(start: impl Into<Operand>, end: impl Into<Operand>) -> Loop {
        Loop {
            start: start.into(),
            end: end.into(),
            step: 1.into(),
            unsigned: false,
            peel: false,
            unroll: Unroll::By(1),
            hints: Vec::new(),
        }
    }

    /// Sets the step. With a negative one, the loop runs while the counter is above `end`.
    ///
    /// A constant step of zero is an error. If a step is zero at run time, the body does not run.
    pub fn step(self, step: impl Into<Operand>) -> Loop {
        Loop { step: step.into(), ..self }
    }

    /// Reads the bounds as unsigned, and also the step unless it is a negative literal.
    pub fn unsigned(self) -> Loop {
        Loop { unsigned: true, ..self }
    }

    /// Emits the first iteration before the loop, so that
    /// [`Iteration::is_first`](crate::Iteration::is_first) is a constant.
    pub fn peel(self) -> Loop {
        Loop { peel: true, ..self }
    }

    /// Puts `factor` copies of the body in the loop. The remaining iterations follow it.
    pub fn unroll(self, factor: u32) -> Loop {
        Loop { unroll: Unroll::By(factor), ..self }
    }

    /// Emits the body once per iteration, and no loop. The bounds and step must be constants.
    pub fn unroll_fully(self) -> Loop {
        Loop { unroll: Unroll::Fully, ..self }
    }

    /// Adds a hint for `opt` or ptxas.
    pub fn hint(mut self, hint: LoopHint) -> Loop {
        self.hints.push(hint);
        self
    }
}

impl<T: Into<Operand>> From<Range<T>> for Loop {
    fn from(range: Range<T>) -> Loop {
        Loop::new(range.start, range.end)
    }
}

impl<T: Into<Operand>> From<RangeTo<T>> for Loop {
    fn from(range: RangeTo<T>) -> Loop {
        Loop::new(0, range.end)
    }
}

/// A hint about a loop, as `!llvm.loop` metadata.
///
/// `opt` acts on all of these. llc unrolls and vectorises nothing, but passes `NoUnroll` on to
/// ptxas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoopHint {
    /// Keep the loop rolled.
    NoUnroll,
    /// Unroll by this factor.
    Unroll(u32),
    /// Unroll in full.
    FullUnroll,
    /// Keep the loop scalar.
    NoVectorize,
    /// Vectorise the loop.
    Vectorize,
}

impl LoopHint {
    /// Attaches hints to the latch's branch, which must be the last instruction emitted.
    pub(super) fn attach(b: &Builder<'_>, hints: &[LoopHint]) {
        if let Some(branch) = b.last_instruction().filter(|_| !hints.is_empty()) {
            // LLVM requires a loop ID to refer to itself, which keeps it distinct from others.
            let mut items = vec![MetadataItem::Itself];
            for hint in hints {
                items.push(b.metadata(&hint.items(b)).into());
            }
            b.attach(branch, "llvm.loop", b.metadata(&items));
        }
    }

    fn items(self, b: &Builder<'_>) -> Vec<MetadataItem<'static>> {
        let vectorize = |on| vec!["llvm.loop.vectorize.enable".into(), b.bool(on).into()];
        match self {
            Self::NoUnroll => vec!["llvm.loop.unroll.disable".into()],
            Self::Unroll(n) => vec!["llvm.loop.unroll.count".into(), b.constant(I32, n).into()],
            Self::FullUnroll => vec!["llvm.loop.unroll.full".into()],
            Self::NoVectorize => vectorize(false),
            Self::Vectorize => vectorize(true),
        }
    }
}
