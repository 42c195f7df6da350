//! Counted loops: `for_`, `fold` and `fold_with`.
//!
//! A loop is emitted in up to three stages: a peeled first iteration, an unrolled loop, and the
//! remaining iterations. Each loop is rotated: its latch tests whether to go on, and a guard before
//! it tests whether to start, unless the trip count is a positive constant.
//!
//! ```text
//! if start < end {
//!     i = start
//!     do { state = body(i, state); i += step } while i < end
//! }
//! ```

use super::group::regroup;
use super::induction::InductionVariable;
use super::iteration::{Header, Iteration, LoopScope};
use super::join::Join;
use super::range::{Loop, LoopHint, Unroll};
use crate::ir::{Builder, Outcome, Value, Values, ensure};

/// # Counted loops
///
/// The body is called once for each copy of it in the text: at least once, and more often if the
/// [`Loop`] is unrolled or peeled.
impl Builder<'_> {
    /// `for i in range { body(i) }`.
    #[track_caller]
    pub fn for_<R: Outcome<Values = ()>>(
        &self,
        range: impl Into<Loop>,
        mut body: impl FnMut(Value) -> R,
    ) -> R::With<()> {
        R::wrap(self.counted_loop("for_", &range.into(), (), |i, (), _| body(i)))
    }

    /// `for i in range { state = body(i, state) }`, which gives the final state.
    ///
    /// ```
    /// use llscribe::{F32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("sum", F32, [F32.ptr()], |b, [p]| {
    ///     b.fold(0..8, b.f32(0.0), |i, sum| b.fadd(sum, b.load(b.gep(p, [i]))))
    /// });
    /// assert!(module.finish()?.to_string().contains("%i = phi i32 [ 0, %entry ], [ %5, %loop ]"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn fold<T: Values, R: Outcome<Values = T>>(
        &self,
        range: impl Into<Loop>,
        init: T,
        mut body: impl FnMut(Value, T) -> R,
    ) -> R::With<T> {
        R::wrap(self.counted_loop("fold", &range.into(), init, |i, state, _| body(i, state)))
    }

    /// A [`fold`](Self::fold) whose body can break, continue, and test for the first iteration.
    #[track_caller]
    pub fn fold_with<T: Values, R: Outcome<Values = T>>(
        &self,
        range: impl Into<Loop>,
        init: T,
        body: impl FnMut(Value, T, &Iteration<'_, T>) -> R,
    ) -> R::With<T> {
        R::wrap(self.counted_loop("fold_with", &range.into(), init, body))
    }

    #[track_caller]
    fn counted_loop<T: Values, R: Outcome<Values = T>>(
        &self,
        call: &'static str,
        range: &Loop,
        init: T,
        body: impl FnMut(Value, T, &Iteration<'_, T>) -> R,
    ) -> Result<T, R::Error> {
        let init_values = init.to_values();
        self.construct(|callbacks| {
            let planned = InductionVariable::new(self, range)
                .and_then(|counter| Ok((counter, unroll_factor(range, &counter)?)));
            let (counter, factor) =
                self.checked(call, planned).unwrap_or((InductionVariable::invalid(self), 1));
            let scope = LoopScope::new(self, call, callbacks, init);
            let mut emitter = CountedLoop { scope, counter, range, body };
            let entry =
                Carried { i: counter.start, is_first: self.bool(true), state: init_values.clone() };
            let last = match counter.constant_trip_count() {
                Some(trips @ 1..) => emitter.emit_unguarded(entry, trips, factor)?,
                _ => emitter.emit_guarded(entry, factor)?,
            };
            let result = emitter.scope.finish(last);
            if self.is_terminated() {
                // Code may follow any counted loop, even one whose first iteration always returns.
                self.position_at_end(self.block("endloop"));
                return Ok(regroup(&result, &init_values));
            }
            Ok(result)
        })
    }
}

/// How many copies of the body the unrolled loop has.
fn unroll_factor(range: &Loop, counter: &InductionVariable<'_>) -> Result<u128, String> {
    let factor = match range.unroll {
        Unroll::By(factor) => factor.into(),
        Unroll::Fully => {
            let trips = counter.constant_trip_count();
            trips.ok_or("full unrolling needs constant bounds and step")?.max(1)
        }
    };
    let limit = Loop::MAX_UNROLL.into();
    ensure!((1..=limit).contains(&factor), "unrolling makes 1 to {limit} copies, not {factor}");
    // The factor becomes a constant of the counter's type.
    Ok(factor.min(counter.unsigned_max()))
}

/// The loop-carried values at the start of an iteration.
struct Carried {
    i: Value,
    is_first: Value,
    state: Vec<Value>,
}

impl Carried {
    /// The values for the header's phis: the counter, and then the state.
    fn phi_operands(&self) -> Vec<Value> {
        [&[self.i], &self.state[..]].concat()
    }
}

/// An unrolled loop. It runs whole groups of iterations, and leaves the remainder to a later stage.
#[derive(Clone, Copy)]
struct Unrolled {
    factor: u128,
    /// The counter after the last whole group.
    stop: Value,
}

/// Emits the stages of one counted loop. Each `emit_` method gives the state after what it emitted.
struct CountedLoop<'a, T, F> {
    scope: LoopScope<'a, T>,
    counter: InductionVariable<'a>,
    range: &'a Loop,
    body: F,
}

impl<T, R, F> CountedLoop<'_, T, F>
where
    T: Values,
    R: Outcome<Values = T>,
    F: FnMut(Value, T, &Iteration<'_, T>) -> R,
{
    /// Emits all stages for a positive constant trip count. Unrolling's remainder is straight-line.
    fn emit_unguarded(
        &mut self,
        mut at: Carried,
        mut trips: u128,
        factor: u128,
    ) -> Result<Vec<Value>, R::Error> {
        let (b, counter) = (self.scope.b, self.counter);
        if self.range.peel {
            (_, at) = self.emit_copies(at, 1)?;
            trips -= 1;
        }
        if trips / factor > 1 && !b.is_terminated() {
            if factor == 1 {
                return self.emit_loop(at, None, None);
            }
            let unrolled_trips = b.constant(at.i.ty(), trips - trips % factor);
            let stop = b.only_if_used(|| counter.advance(at.i, unrolled_trips));
            let state = self.emit_loop(at, None, Some(Unrolled { factor, stop }))?;
            at = Carried { i: stop, is_first: b.bool(false), state };
            trips %= factor;
        }
        if !b.is_terminated() {
            (_, at) = self.emit_copies(at, trips)?;
        }
        Ok(at.state)
    }

    /// Emits all stages for any other trip count, each behind a guard. The remainder is a loop.
    fn emit_guarded(&mut self, mut at: Carried, factor: u128) -> Result<Vec<Value>, R::Error> {
        let (b, counter) = (self.scope.b, self.counter);
        let mut guard = counter.guard();
        if self.range.peel {
            let exit = self.scope.add_exit_edge(&at.state);
            b.proceed_if(self.scope.call, guard, "peeled", exit);
            (_, at) = self.emit_copies(at, 1)?;
            if b.is_terminated() {
                return Ok(at.state);
            }
            guard = counter.latch_condition(counter.start, at.i);
        }
        if factor > 1 {
            let trips = counter.trip_count(at.i, guard);
            let remainder = b.urem(trips, factor);
            let stop = counter.advance(at.i, b.sub(trips, remainder));
            let has_whole_group = b.uge(trips, factor);
            let is_first = b.only_if_used(|| b.and(at.is_first, b.not(has_whole_group)));
            let state =
                self.emit_loop(at, Some(has_whole_group), Some(Unrolled { factor, stop }))?;
            at = Carried { i: stop, is_first, state };
            guard = b.ne(remainder, 0);
        }
        self.emit_loop(at, Some(guard), None)
    }

    /// Emits `count` iterations as straight-line code. Also gives the counter of the last one.
    fn emit_copies(&mut self, mut at: Carried, count: u128) -> Result<(Value, Carried), R::Error> {
        let (b, mut i) = (self.scope.b, at.i);
        for remaining in (0..count).rev() {
            i = at.i;
            at.state = self.scope.emit_iteration(at.is_first, &at.state, |state, iteration| {
                (self.body)(i, state, iteration)
            })?;
            if b.is_terminated() || b.error().is_some() {
                break;
            }
            at.i = self.counter.increment(i, remaining > 0);
            at.is_first = b.bool(false);
        }
        Ok((i, at))
    }

    /// Emits one rotated loop. An unrolled loop exits to the next stage. Any other is the last
    /// stage, and runs to the end of the range.
    fn emit_loop(
        &mut self,
        at: Carried,
        guard: Option<Value>,
        unrolled: Option<Unrolled>,
    ) -> Result<Vec<Value>, R::Error> {
        let (b, mut next_stage) = (self.scope.b, Join::new(self.scope.call, "leftover"));
        let mut add_exit_edge = |scope: &LoopScope<'_, T>, state: &[Value]| match unrolled {
            Some(_) => next_stage.add_edge(b, state),
            None => scope.add_exit_edge(state),
        };
        let (name, copies) = unrolled.map_or(("loop", 1), |unrolled| ("unrolled", unrolled.factor));
        let block = b.block(name);
        match guard {
            Some(guard) => b.cond_br(guard, block, add_exit_edge(&self.scope, &at.state)),
            None => b.br(block),
        }
        let header = Header::enter(b, block, at.is_first, &at.phi_operands());
        let (i, state) = (header.phis[0], header.phis[1..].to_vec());
        b.note(i, self.counter.fact());
        let (last_i, next) =
            self.emit_copies(Carried { i, is_first: header.is_first, state }, copies)?;
        // A value keeps its first name, so one that the body gave the counter wins.
        b.name("i", i);
        if !b.is_terminated() {
            let repeats = match unrolled {
                Some(Unrolled { stop, .. }) => b.ne(next.i, stop),
                None => self.counter.latch_condition(last_i, next.i),
            };
            let back = header.add_back_edge(b, &next.phi_operands());
            b.cond_br(repeats, back, add_exit_edge(&self.scope, &next.state));
            LoopHint::attach(b, &self.range.hints);
        }
        Ok(next_stage.finish(b, next.state))
    }
}
