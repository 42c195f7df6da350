//! A pointer whose alignment is known.

use crate::{Builder, Value};

/// In bytes, on a GPU.
pub(super) const WIDEST_ACCESS: u64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: Value,
    /// In bytes.
    pub align: u64,
}

/// A pointer after some steps of whole elements, each of which is a `getelementptr` unless it is 0.
pub(super) fn advance(b: &Builder<'_>, pointer: Value, steps: &[Value]) -> Value {
    let steps = steps.iter().filter(|&&step| b.as_u128(step) != Some(0));
    steps.fold(pointer, |pointer, &step| b.gep(pointer, [step]))
}
