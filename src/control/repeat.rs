//! Loops without a counter, and the parts that all loops share.

use std::cell::{OnceCell, RefCell};
use std::fmt;

use super::join::{Callbacks, Join, check_alike};
use crate::ir::{Block, Builder, I1, Outcome, Value, Values, regroup};

/// One pass through the body of a loop that carries a state of type `T`.
pub struct Iteration<'a, T> {
    pass: &'a Pass<'a>,
    broken: &'a OnceCell<T>,
}

impl<T: Values> Iteration<'_, T> {
    /// An `i1` that holds in the loop's first pass. It costs nothing unless it is used, and it is
    /// a constant in a loop that is [peeled](crate::Loop::peel).
    pub fn is_first(&self) -> Value {
        self.pass.first
    }

    /// Leaves the loop, with this state as its result. This ends the block.
    #[track_caller]
    pub fn break_(&self, state: T) {
        self.pass.jump(self.pass.exit, &state.to_values());
        self.broken.get_or_init(|| state);
    }

    /// Goes on to the next pass with this state. This ends the block.
    #[track_caller]
    pub fn continue_(&self, state: T) {
        self.pass.jump(&self.pass.next, &state.to_values());
    }
}

impl<T> fmt::Debug for Iteration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iteration").finish_non_exhaustive()
    }
}

/// What is generic about a loop: the form of its state, and the caller's error. The code that emits
/// loops sees only lists of values, so that it is compiled once.
pub(super) struct Form<T, E> {
    pub init: T,
    /// What the first break gave, whose form the result has.
    broken: OnceCell<T>,
    error: OnceCell<E>,
}

impl<T: Values, E> Form<T, E> {
    pub fn new(init: T) -> Self {
        Form { init, broken: OnceCell::new(), error: OnceCell::new() }
    }

    /// Runs the caller's body on a list of values.
    pub fn run<R: Outcome<Values = T, Error = E>>(
        &self,
        pass: &Pass<'_>,
        state: &[Value],
        body: impl FnOnce(T, &Iteration<'_, T>) -> R,
    ) -> State {
        let (state, iteration) =
            (regroup(&self.init, state), Iteration { pass, broken: &self.broken });
        Ok(self.keep_error(pass.callbacks.run(|| body(state, &iteration)))?.to_values())
    }

    pub fn result(self, last: State) -> Result<T, E> {
        let form = self.broken.into_inner().unwrap_or(self.init);
        self.error.into_inner().map_or_else(|| Ok(regroup(&form, &last.unwrap_or_default())), Err)
    }

    fn keep_error<V>(&self, result: Result<V, E>) -> Result<V, Stopped> {
        result.map_err(|error| {
            let _ = self.error.set(error);
            Stopped
        })
    }
}

/// A closure of the caller's failed, and the [`Form`] has its error.
pub(super) struct Stopped;

/// A loop's state as a list.
pub(super) type State = Result<Vec<Value>, Stopped>;

pub(super) type Body<'a> = dyn FnMut(&Pass<'_>, &[Value]) -> State + 'a;

/// One copy of a loop's body.
pub(super) struct Pass<'a> {
    b: &'a Builder<'a>,
    callbacks: &'a Callbacks<'a>,
    pub counter: Value,
    first: Value,
    next: RefCell<Join>,
    exit: &'a RefCell<Join>,
}

impl Pass<'_> {
    #[track_caller]
    fn jump(&self, to: &RefCell<Join>, state: &[Value]) {
        let _site = self.b.call_site();
        to.borrow_mut().jump(self.b, state);
    }
}

/// What the copies of one loop's body share.
pub(super) struct Passes<'a> {
    pub b: &'a Builder<'a>,
    pub call: &'static str,
    pub exit: RefCell<Join>,
    callbacks: &'a Callbacks<'a>,
}

impl<'a> Passes<'a> {
    pub fn new(b: &'a Builder<'a>, call: &'static str, callbacks: &'a Callbacks<'a>) -> Self {
        Passes { b, call, exit: RefCell::new(Join::new(call, "endloop")), callbacks }
    }

    /// Emits the body once, and gives the state for the pass after it.
    pub fn emit(
        &self,
        counter: Value,
        first: Value,
        state: &[Value],
        body: &mut Body<'_>,
    ) -> State {
        let Passes { b, call, callbacks, .. } = *self;
        let next = RefCell::new(Join::new(call, "continue"));
        let pass = Pass { b, callbacks, counter, first, next, exit: &self.exit };
        let after = body(&pass, state)?;
        let after = pass.next.into_inner().meet(b, after);
        if !b.is_terminated() {
            check_alike(b, call, state, &after);
        }
        Ok(after)
    }
}

/// The block that a loop returns to, and its phis.
pub(super) struct Header {
    pub block: Block,
    pub first: Value,
    /// The state there.
    pub phis: Vec<Value>,
}

impl Header {
    /// Moves into `block`, which the current block has just branched to.
    pub fn enter(b: &Builder<'_>, block: Block, first: Value, init: &[Value]) -> Header {
        let from = b.current_block();
        b.position_at_end(block);
        let phi_of = |value: Value| {
            let phi = b.only_if_used(|| b.phi(value.ty()));
            b.add_incoming(phi, value, from);
            phi
        };
        let phis = init.iter().copied().map(phi_of).collect::<Vec<_>>();
        let first = if first == b.bool(false) { first } else { b.name("first", phi_of(first)) };
        Header { block, first, phis }
    }

    /// Gives the state for the edge that is about to lead back from the current block.
    pub fn back_edge(&self, b: &Builder<'_>, state: &[Value]) -> Block {
        let from = b.current_block();
        for (&phi, &value) in self.phis.iter().zip(state) {
            b.add_incoming(phi, value, from);
        }
        if !self.first.is_constant() {
            b.add_incoming(self.first, b.zero(I1), from);
        }
        self.block
    }
}

/// # Loops without a counter
impl Builder<'_> {
    /// `while condition(&state) { state = body(state) }`, which gives the last state.
    ///
    /// If one closure returns a `Result`, so must the other.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("gcd", I32, [I32, I32], |b, [x, y]| {
    ///     b.while_((x, y), |&(_, y)| b.ne(y, 0), |(x, y)| (y, b.urem(x, y))).0
    /// });
    /// assert!(module.finish()?.to_string().contains("br i1 %4, label %do, label %endloop"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn while_<T, C, R>(
        &self,
        init: T,
        condition: impl FnOnce(&T) -> C,
        body: impl FnOnce(T) -> R,
    ) -> R::With<T>
    where
        T: Values,
        C: Outcome<Values = Value, Error = R::Error>,
        R: Outcome<Values = T>,
    {
        let (form, mut closures) = (Form::new(init), Some((condition, body)));
        let last = self.repeat("while_", "while", form.init.to_values(), &mut |pass, values| {
            let (condition, body) = closures.take().ok_or(Stopped)?;
            let state = regroup(&form.init, values);
            let holds = form.keep_error(pass.callbacks.run(|| condition(&state)))?;
            self.proceed_if("while_", holds, "do", pass.exit.borrow_mut().edge(self, values));
            form.run(pass, values, |state, _| body(state))
        });
        R::wrap(form.result(last))
    }

    /// `loop { state = body(state) }`, which gives the state that [`Iteration::break_`] is given.
    /// Nothing can follow a loop that has no break.
    #[track_caller]
    pub fn loop_<T: Values, R: Outcome<Values = T>>(
        &self,
        init: T,
        body: impl FnOnce(T, &Iteration<'_, T>) -> R,
    ) -> R::With<T> {
        let (form, mut body) = (Form::new(init), Some(body));
        let last = self.repeat("loop_", "loop", form.init.to_values(), &mut |pass, values| {
            form.run(pass, values, body.take().ok_or(Stopped)?)
        });
        R::wrap(form.result(last))
    }

    /// Emits a loop around one copy of a body.
    #[track_caller]
    fn repeat(
        &self,
        call: &'static str,
        name: &str,
        init: Vec<Value>,
        body: &mut Body<'_>,
    ) -> State {
        self.construct(|callbacks| {
            let (passes, block) = (Passes::new(self, call, callbacks), self.block(name));
            self.br(block);
            let header = Header::enter(self, block, self.bool(true), &init);
            let state = passes.emit(Value::INVALID, header.first, &header.phis, body)?;
            if !self.is_terminated() {
                self.br(header.back_edge(self, &state));
            }
            Ok(passes.exit.into_inner().meet(self, init))
        })
    }
}
