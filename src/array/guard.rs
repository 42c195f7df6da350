//! Branches for helpers: no branch is emitted on a constant, and a mistake keeps its own message.

use crate::{Builder, Value, Values};

/// What `yes` or `no` builds, by a condition.
pub(crate) fn either<T: Values>(
    b: &Builder<'_>,
    condition: Value,
    yes: impl FnOnce() -> Result<T, String>,
    no: impl FnOnce() -> Result<T, String>,
) -> Result<T, String> {
    match b.as_u128(condition) {
        Some(0) => no(),
        Some(_) => yes(),
        None => b.if_else(
            condition,
            || yes().inspect_err(|why| b.fail(why)),
            || no().inspect_err(|why| b.fail(why)),
        ),
    }
}

/// Builds something that runs only if a condition holds.
pub(crate) fn when(
    b: &Builder<'_>,
    condition: Value,
    build: impl FnOnce() -> Result<(), String>,
) -> Result<(), String> {
    match b.as_u128(condition) {
        Some(0) => Ok(()),
        Some(_) => build(),
        None => b.if_(condition, || build().inspect_err(|why| b.fail(why))),
    }
}
