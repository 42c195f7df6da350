//! Loops without a counter, and the parts that all loops share.

use std::cell::{OnceCell, RefCell};
use std::fmt;

use super::join::{Callbacks, Join, check_alike};
use crate::ir::lists::Gather;
use crate::ir::outcome::regroup;
use crate::{Block, Builder, I1, Outcome, Value, Values};

/// One pass through the body of a loop that carries a state of type `T`.
pub struct Iteration<'a, T> {
    pass: &'a Pass<'a>,
    form: &'a Form<T>,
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
        self.form.broken.get_or_init(|| state);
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

/// The form of a loop's state. The code that emits loops sees only a list of values, so that it is
/// not compiled again for each form.
pub(super) struct Form<T> {
    pub init: T,
    /// What the first break gave, whose form the result has.
    broken: OnceCell<T>,
}

impl<T: Values> Form<T> {
    pub fn new(init: T) -> Self {
        Form { init, broken: OnceCell::new() }
    }

    /// Runs the caller's body on a list of values.
    pub fn run<R: Outcome<Values = T>>(
        &self,
        pass: &Pass<'_>,
        state: &[Value],
        body: impl FnOnce(T, &Iteration<'_, T>) -> R,
    ) -> State<R::Error> {
        let (state, iteration) = (regroup(&self.init, state), Iteration { pass, form: self });
        Ok(pass.callbacks.run(|| body(state, &iteration))?.to_values())
    }

    pub fn result(&self, last: &[Value]) -> T {
        regroup(self.broken.get().unwrap_or(&self.init), last)
    }
}

/// A loop's state as a list, or the error of the caller's closure.
pub(super) type State<E> = Result<Vec<Value>, E>;

pub(super) type Body<'a, E> = dyn FnMut(&Pass<'_>, &[Value]) -> State<E> + 'a;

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
    pub fn emit<E>(
        &self,
        counter: Value,
        first: Value,
        state: &[Value],
        body: &mut Body<'_, E>,
    ) -> State<E> {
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
    #[inline(never)]
    pub fn enter(b: &Builder<'_>, block: Block, first: Value, init: &[Value]) -> Header {
        let from = b.current_block();
        b.position_at_end(block);
        let phi_of = |value: Value| {
            let phi = b.only_if_used(|| b.phi(value.ty()));
            b.add_incoming(phi, value, from);
            phi
        };
        let phis = init.iter().copied().map(phi_of).gather();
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
        let mut closures = Some((condition, body));
        let last = self.repeat("while_", "while", init.to_values(), &mut |pass, values| {
            let Some((condition, body)) = closures.take() else { return Ok(values.to_vec()) };
            let state = regroup(&init, values);
            let holds = pass.callbacks.run(|| condition(&state))?;
            self.proceed_if("while_", holds, "do", pass.exit.borrow_mut().edge(self, values));
            Ok(pass.callbacks.run(|| body(state))?.to_values())
        });
        R::wrap(last.map(|last| regroup(&init, &last)))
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
            body.take().map_or_else(|| Ok(values.to_vec()), |body| form.run(pass, values, body))
        });
        R::wrap(last.map(|last| form.result(&last)))
    }

    /// Emits a loop around one copy of a body.
    #[track_caller]
    fn repeat<E>(
        &self,
        call: &'static str,
        name: &str,
        init: Vec<Value>,
        body: &mut Body<'_, E>,
    ) -> State<E> {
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
