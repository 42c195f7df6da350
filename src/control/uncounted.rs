//! Loops without a counter: `while_` and `loop_`.

use super::group::regroup;
use super::iteration::{Header, Iteration, LoopScope};
use crate::ir::{Builder, Outcome, Value, Values};

/// # Loops without a counter
impl Builder<'_> {
    /// `while condition(&state) { state = body(state) }`, which gives the final state.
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
        R::wrap(self.uncounted_loop("while_", "while", init, |scope, header| {
            let state = regroup(&scope.init, &header.phis);
            let holds = scope.callbacks.run(|| condition(&state))?;
            self.proceed_if("while_", holds, "do", scope.add_exit_edge(&header.phis));
            scope.emit_iteration(header.is_first, &header.phis, |state, _| body(state))
        }))
    }

    /// `loop { state = body(state) }`, which gives the state that [`Iteration::break_`] is given.
    /// Nothing can follow a loop that has no break.
    #[track_caller]
    pub fn loop_<T: Values, R: Outcome<Values = T>>(
        &self,
        init: T,
        body: impl FnOnce(T, &Iteration<'_, T>) -> R,
    ) -> R::With<T> {
        R::wrap(self.uncounted_loop("loop_", "loop", init, |scope, header| {
            scope.emit_iteration(header.is_first, &header.phis, body)
        }))
    }

    /// Emits a header, then `iterate`, then a back edge with the state that `iterate` gives.
    #[track_caller]
    fn uncounted_loop<T: Values, E>(
        &self,
        call: &'static str,
        header_name: &str,
        init: T,
        iterate: impl FnOnce(&LoopScope<'_, T>, &Header) -> Result<Vec<Value>, E>,
    ) -> Result<T, E> {
        let init_values = init.to_values();
        self.construct(|callbacks| {
            let scope = LoopScope::new(self, call, callbacks, init);
            let block = self.block(header_name);
            self.br(block);
            let header = Header::enter(self, block, self.bool(true), &init_values);
            let next = iterate(&scope, &header)?;
            if !self.is_terminated() {
                self.br(header.add_back_edge(self, &next));
            }
            Ok(scope.finish(init_values))
        })
    }
}
