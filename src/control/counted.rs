//! Counted loops: `for_`, `fold` and `fold_with`.
//!
//! A loop is emitted in up to three stages: a peeled pass, an unrolled loop, and the rest. Each loop
//! tests at its bottom, behind a guard unless it is known to run.

use super::counter::Counter;
use super::join::Join;
use super::range::{Loop, LoopHint, Unroll};
use super::repeat::{Body, Form, Header, Iteration, Passes, State, Stopped};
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
        self.carry("for_", &range.into(), (), &mut |i, (), _| body(i))
    }

    /// `for i in range { state = body(i, state) }`, which gives the last state.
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
        self.carry("fold", &range.into(), init, &mut |i, state, _| body(i, state))
    }

    /// A [`fold`](Self::fold) whose body can break, continue, and ask whether its pass is the first.
    #[track_caller]
    pub fn fold_with<T: Values, R: Outcome<Values = T>>(
        &self,
        range: impl Into<Loop>,
        init: T,
        mut body: impl FnMut(Value, T, &Iteration<'_, T>) -> R,
    ) -> R::With<T> {
        self.carry("fold_with", &range.into(), init, &mut body)
    }

    #[track_caller]
    fn carry<T: Values, R: Outcome<Values = T>>(
        &self,
        call: &'static str,
        range: &Loop,
        init: T,
        body: &mut dyn FnMut(Value, T, &Iteration<'_, T>) -> R,
    ) -> R::With<T> {
        let form = Form::new(init);
        let last = self.count(call, range, form.init.to_values(), &mut |pass, state| {
            form.run(pass, state, |state, iteration| body(pass.counter, state, iteration))
        });
        R::wrap(form.result(last))
    }

    #[track_caller]
    fn count(
        &self,
        call: &'static str,
        range: &Loop,
        init: Vec<Value>,
        body: &mut Body<'_>,
    ) -> State {
        self.construct(|callbacks| {
            let planned = Counter::new(self, range).and_then(|c| Ok((c, copies(range, &c)?)));
            let (counter, copies) =
                self.checked(call, planned).unwrap_or((Counter::invalid(self), 1));
            let passes = Passes::new(self, call, callbacks);
            let mut stages = Stages { passes, counter, range, body };
            let at = Start { i: counter.start, first: self.bool(true), state: init.clone() };
            let last = match counter.known_trips() {
                Some(trips @ 1..) => stages.known(at, trips, copies)?,
                _ => stages.unknown(at, copies)?,
            };
            let result = stages.passes.exit.into_inner().meet(self, last);
            if self.is_terminated() {
                // Code may follow any counted loop, even one whose first pass always returns.
                self.position_at_end(self.block("endloop"));
                return Ok(init);
            }
            Ok(result)
        })
    }
}

/// How many copies of the body the unrolled stage has.
fn copies(range: &Loop, counter: &Counter<'_>) -> Result<u128, String> {
    let copies = match range.unroll {
        Unroll::By(factor) => factor.into(),
        Unroll::Fully => {
            counter.known_trips().ok_or("full unrolling needs constant bounds and step")?.max(1)
        }
    };
    let limit = Loop::MAX_UNROLL.into();
    ensure!((1..=limit).contains(&copies), "unrolling makes 1 to {limit} copies, not {copies}");
    Ok(copies.min(counter.max_count()))
}

/// What a pass begins with.
struct Start {
    i: Value,
    first: Value,
    state: Vec<Value>,
}

impl Start {
    /// What a loop has phis for: the counter, and then the state.
    fn carried(&self) -> Vec<Value> {
        let mut values = self.state.clone();
        values.insert(0, self.i);
        values
    }
}

struct Stages<'a, 'b> {
    passes: Passes<'a>,
    counter: Counter<'a>,
    range: &'a Loop,
    body: &'a mut Body<'b>,
}

impl Stages<'_, '_> {
    /// Emits a positive number of passes, with no guard.
    fn known(&mut self, mut at: Start, mut trips: u128, copies: u128) -> State {
        let (b, counter) = (self.passes.b, self.counter);
        if self.range.peel {
            (at, trips) = (self.straight(at, 1)?.1, trips - 1);
        }
        if trips / copies > 1 && !b.is_terminated() {
            if copies == 1 {
                return self.rolled(at, None, None);
            }
            let count = b.constant(at.i.ty(), trips - trips % copies);
            let stop = b.only_if_used(|| counter.after(at.i, count));
            let state = self.rolled(at, None, Some((copies, stop)))?;
            (at, trips) = (Start { i: stop, first: b.bool(false), state }, trips % copies);
        }
        if b.is_terminated() {
            return Ok(at.state);
        }
        Ok(self.straight(at, trips)?.1.state)
    }

    /// Emits as many passes as the bounds give at run time.
    fn unknown(&mut self, mut at: Start, copies: u128) -> State {
        let (b, counter) = (self.passes.b, self.counter);
        let mut enters = counter.enters();
        if self.range.peel {
            let exit = self.passes.exit.borrow_mut().edge(b, &at.state);
            b.proceed_if(self.passes.call, enters, "peeled", exit);
            at = self.straight(at, 1)?.1;
            if b.is_terminated() {
                return Ok(at.state);
            }
            enters = counter.goes_on(counter.start, at.i);
        }
        if copies > 1 {
            let trips = counter.trips(at.i, enters);
            let left_over = b.urem(trips, copies);
            let (stop, unrolls) =
                (counter.after(at.i, b.sub(trips, left_over)), b.uge(trips, copies));
            let first = b.only_if_used(|| b.and(at.first, b.not(unrolls)));
            let state = self.rolled(at, Some(unrolls), Some((copies, stop)))?;
            (at, enters) = (Start { i: stop, first, state }, b.ne(left_over, 0));
        }
        self.rolled(at, Some(enters), None)
    }

    /// Emits passes one after another. Gives the last one's counter, and the pass after it.
    fn straight(&mut self, mut at: Start, count: u128) -> Result<(Value, Start), Stopped> {
        let (b, mut last) = (self.passes.b, at.i);
        for remaining in (0..count).rev() {
            last = at.i;
            at.state = self.passes.emit(last, at.first, &at.state, self.body)?;
            if b.is_terminated() || b.error().is_some() {
                break;
            }
            (at.i, at.first) = (self.counter.next(last, remaining > 0), b.bool(false));
        }
        Ok((last, at))
    }

    /// Emits a loop. An unrolled one has so many copies, and hands over to what follows when the
    /// counter equals its stop. Any other is the last stage, and runs to the end of the range.
    fn rolled(
        &mut self,
        at: Start,
        guard: Option<Value>,
        unrolled: Option<(u128, Value)>,
    ) -> State {
        let (b, mut hand_over) = (self.passes.b, Join::new(self.passes.call, "leftover"));
        let mut leave = |passes: &Passes<'_>, state: &[Value]| match unrolled {
            Some(_) => hand_over.edge(b, state),
            None => passes.exit.borrow_mut().edge(b, state),
        };
        let (name, copies) = unrolled.map_or(("loop", 1), |(copies, _)| ("unrolled", copies));
        let block = b.block(name);
        match guard {
            Some(guard) => b.cond_br(guard, block, leave(&self.passes, &at.state)),
            None => b.br(block),
        }
        let header = Header::enter(b, block, at.first, &at.carried());
        let (i, state) = (header.phis[0], header.phis[1..].to_vec());
        let (last, next) = self.straight(Start { i, first: header.first, state }, copies)?;
        // Named last, so that a name from the body wins.
        b.name("i", i);
        if !b.is_terminated() {
            let goes_on = match unrolled {
                Some((_, stop)) => b.ne(next.i, stop),
                None => self.counter.goes_on(last, next.i),
            };
            let back = header.back_edge(b, &next.carried());
            b.cond_br(goes_on, back, leave(&self.passes, &next.state));
            LoopHint::attach(b, &self.range.hints);
        }
        Ok(hand_over.meet(b, next.state))
    }
}
