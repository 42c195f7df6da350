//! What all loops share: the header and its phis, one iteration of the body, and the exit.
//!
//! The user's state is any `T: Values`. Between iterations it is a flat list with one value per
//! phi.

use std::cell::{OnceCell, RefCell};
use std::fmt;

use super::construct::Callbacks;
use super::group::regroup;
use super::join::{Join, check_same_types};
use crate::ir::{Block, Builder, I1, Outcome, Value, Values};

/// One iteration of a loop that carries a state of type `T`.
pub struct Iteration<'a, T> {
    scope: &'a LoopScope<'a, T>,
    is_first: Value,
    /// Where `continue_` goes.
    latch: RefCell<Join>,
}

impl<T: Values> Iteration<'_, T> {
    /// An `i1` that holds in the first iteration. It costs nothing unless it is used, and it is a
    /// constant in a loop that is [peeled](crate::Loop::peel).
    pub fn is_first(&self) -> Value {
        self.is_first
    }

    /// Leaves the loop, with this state as its result. This ends the block.
    #[track_caller]
    pub fn break_(&self, state: T) {
        self.jump(&self.scope.exit, &state);
        self.scope.first_break.get_or_init(|| state);
    }

    /// Goes on to the next iteration with this state. This ends the block.
    #[track_caller]
    pub fn continue_(&self, state: T) {
        self.jump(&self.latch, &state);
    }

    #[track_caller]
    fn jump(&self, to: &RefCell<Join>, state: &T) {
        let (b, values) = (self.scope.b, state.to_values());
        let _site = b.call_site();
        to.borrow_mut().jump(b, &values);
    }
}

impl<T> fmt::Debug for Iteration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iteration").finish_non_exhaustive()
    }
}

/// A loop that is being emitted. All copies of its body share this, and so one exit.
pub(super) struct LoopScope<'a, T> {
    pub b: &'a Builder<'a>,
    /// The builder method that errors name.
    pub call: &'static str,
    pub callbacks: &'a Callbacks<'a>,
    pub init: T,
    /// The state of the first `break_`. The result has its structure, which in `loop_` may differ
    /// from that of `init`.
    first_break: OnceCell<T>,
    exit: RefCell<Join>,
}

impl<'a, T: Values> LoopScope<'a, T> {
    pub fn new(
        b: &'a Builder<'a>,
        call: &'static str,
        callbacks: &'a Callbacks<'a>,
        init: T,
    ) -> Self {
        let exit = RefCell::new(Join::new(call, "endloop"));
        LoopScope { b, call, callbacks, init, first_break: OnceCell::new(), exit }
    }

    /// Emits one copy of the body, and gives the state for the next iteration.
    pub fn emit_iteration<R: Outcome<Values = T>>(
        &self,
        is_first: Value,
        state: &[Value],
        body: impl FnOnce(T, &Iteration<'_, T>) -> R,
    ) -> Result<Vec<Value>, R::Error> {
        let latch = RefCell::new(Join::new(self.call, "continue"));
        let iteration = Iteration { scope: self, is_first, latch };
        let next = self.callbacks.run(|| body(regroup(&self.init, state), &iteration))?;
        let next = iteration.latch.into_inner().finish(self.b, next.to_values());
        if !self.b.is_terminated() {
            check_same_types(self.b, self.call, state, &next);
        }
        Ok(next)
    }

    /// Records an exit from the current block, and gives the block that the caller must branch to.
    pub fn add_exit_edge(&self, state: &[Value]) -> Block {
        self.exit.borrow_mut().add_edge(self.b, state)
    }

    /// Moves to the exit and gives the loop's result. An open current block joins it with `state`.
    pub fn finish(self, state: Vec<Value>) -> T {
        let result = self.exit.into_inner().finish(self.b, state);
        regroup(&self.first_break.into_inner().unwrap_or(self.init), &result)
    }
}

/// A loop's header: the target of its back edge, with a phi for each loop-carried value.
#[derive(Debug)]
pub(super) struct Header {
    block: Block,
    pub is_first: Value,
    pub phis: Vec<Value>,
}

impl Header {
    /// Moves into `block`, which the current block has just branched to, and emits its phis.
    pub fn enter(b: &Builder<'_>, block: Block, is_first: Value, init: &[Value]) -> Header {
        let preheader = b.current_block();
        b.position_at_end(block);
        let phi_of = |value: Value| {
            let phi = b.only_if_used(|| b.phi(value.ty()));
            b.add_incoming(phi, value, preheader);
            phi
        };
        let phis = init.iter().copied().map(phi_of).collect();
        let is_first =
            if is_first == b.bool(false) { is_first } else { b.name("first", phi_of(is_first)) };
        Header { block, is_first, phis }
    }

    /// Records the back edge from the current block, and gives the block that the caller must
    /// branch to.
    pub fn add_back_edge(&self, b: &Builder<'_>, carried: &[Value]) -> Block {
        let latch = b.current_block();
        for (&phi, &value) in self.phis.iter().zip(carried) {
            b.add_incoming(phi, value, latch);
        }
        if !self.is_first.is_constant() {
            b.add_incoming(self.is_first, b.zero(I1), latch);
        }
        self.block
    }
}
