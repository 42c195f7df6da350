//! What the decoder knows about a pointer from the instructions that computed it.

use crate::ir::opcode::CastOp;

/// What the instructions that made a pointer say about it.
#[derive(Clone, Copy, Default)]
pub(super) struct Provenance {
    /// It comes from a `readonly` parameter.
    pub read_only: bool,
    /// It was made from an integer or by counting bytes, as the word around a narrow value is.
    pub rounded: bool,
}

impl Provenance {
    pub fn after_cast(self, op: CastOp) -> Provenance {
        match op {
            CastOp::BitCast | CastOp::AddrSpaceCast => self,
            _ => Provenance { read_only: false, rounded: op == CastOp::IntToPtr },
        }
    }
}
