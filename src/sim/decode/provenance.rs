//! What the decoder knows about a pointer from the instructions that computed it.

use crate::ir::CastOp;

/// What is known about a pointer within one function.
#[derive(Clone, Copy, Default)]
pub(super) struct Provenance {
    /// It comes from a `readonly` parameter.
    pub read_only: bool,
    /// It comes from `inttoptr` or a variable byte offset, so it may be an address that a sub-word
    /// atomic has rounded down to its word.
    pub maybe_rounded: bool,
}

impl Provenance {
    pub fn after_cast(self, op: CastOp) -> Provenance {
        match op {
            CastOp::BitCast | CastOp::AddrSpaceCast => self,
            _ => Provenance { read_only: false, maybe_rounded: op == CastOp::IntToPtr },
        }
    }
}
