//! Conditionals: `if_`, `if_else` and `match_`.

use itertools::Itertools;

use super::group::regroup;
use super::join::Join;
use crate::ir::{Builder, Operand, Outcome, Value, Values};

/// The join point of arms that each give a `T`.
#[derive(Debug)]
pub(super) struct Arms<T> {
    end: Join,
    /// The value of the first arm that reaches the join. The result has its structure, such as the
    /// length of a `Vec`. An arm that ends in a terminator may give any structure.
    template: Option<T>,
}

impl<T: Values> Arms<T> {
    pub fn new(call: &'static str, name: &'static str) -> Self {
        Arms { end: Join::new(call, name), template: None }
    }

    /// Ends an arm with a jump to the join, unless it ended in a terminator.
    pub fn close(&mut self, b: &Builder<'_>, values: T) {
        if !b.is_terminated() {
            self.end.jump(b, &values.to_values());
            self.template.get_or_insert(values);
        }
    }

    /// Ends the last arm, and gives the merged result.
    pub fn close_last(self, b: &Builder<'_>, values: T) -> T {
        let Some(template) = self.template else { return values };
        regroup(&template, &self.end.finish(b, values.to_values()))
    }
}

/// # Branches
///
/// Every closure is called, even if the condition is a constant. An arm may end in a terminator of
/// its own, and then its values are ignored. If all arms do, nothing can follow.
impl Builder<'_> {
    /// `if condition { then() }`.
    #[track_caller]
    pub fn if_<R: Outcome<Values = ()>>(
        &self,
        condition: Value,
        then: impl FnOnce() -> R,
    ) -> R::With<()> {
        R::wrap(self.construct(|callbacks| {
            let mut end = Join::new("if_", "endif");
            self.proceed_if("if_", condition, "then", end.add_edge(self, &[]));
            callbacks.run(then)?;
            end.finish(self, Vec::new());
            Ok(())
        }))
    }

    /// `if condition { then() } else { otherwise() }`, with the values of the arm that ran.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("ratio", I32, [I32, I32], |b, [x, y]| {
    ///     b.if_else(b.eq(y, 0), || b.i32(0), || b.udiv(x, y))
    /// });
    /// assert!(module.finish()?.to_string().contains("phi i32 [ 0, %then ], [ %3, %else ]"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn if_else<R: Outcome>(
        &self,
        condition: Value,
        then: impl FnOnce() -> R,
        otherwise: impl FnOnce() -> R,
    ) -> R::With<R::Values> {
        R::wrap(self.construct(|callbacks| {
            let (mut arms, other) = (Arms::new("if_else", "endif"), self.block("else"));
            self.proceed_if("if_else", condition, "then", other);
            arms.close(self, callbacks.run(then)?);
            self.position_at_end(other);
            Ok(arms.close_last(self, callbacks.run(otherwise)?))
        }))
    }

    /// A `switch` with values. `arm` is called with each of the cases, and then with `None` for
    /// all other numbers.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("days", I32, [I32], |b, [month]| {
    ///     b.match_(month, [2, 4, 6, 9, 11], |case| match case {
    ///         Some(2) => b.i32(28),
    ///         Some(_) => b.i32(30),
    ///         None => b.i32(31),
    ///     })
    /// });
    /// assert!(module.finish()?.to_string().contains("[ 31, %default ]"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn match_<C: Into<Operand> + Copy, R: Outcome>(
        &self,
        value: Value,
        cases: impl IntoIterator<Item = C>,
        mut arm: impl FnMut(Option<C>) -> R,
    ) -> R::With<R::Values> {
        let cases = cases.into_iter().collect_vec();
        R::wrap(self.construct(|callbacks| {
            let (mut arms, default) = (Arms::new("match_", "endmatch"), self.block("default"));
            let cases = cases.iter().map(|&case| (case, self.block("case"))).collect_vec();
            self.switch(value, default, cases.iter().copied());
            for (case, block) in cases {
                self.position_at_end(block);
                arms.close(self, callbacks.run(|| arm(Some(case)))?);
            }
            self.position_at_end(default);
            Ok(arms.close_last(self, callbacks.run(|| arm(None))?))
        }))
    }
}
