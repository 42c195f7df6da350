//! Constant folding and identities. [`Module::set_folding`] lists them for users.

use super::builder::Builder;
use super::eval::{self, mask};
use super::flags::Flags;
use super::opcode::{BinaryOp, CastOp, Predicate};
use super::types::Type;
use super::value::Value;

impl Builder<'_> {
    #[inline]
    pub(super) fn fold_binary(
        &self,
        op: BinaryOp,
        flags: Flags,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let may_fold = x.is_constant() || y.is_constant() && !x.ty.is_float();
        if may_fold { self.simplify(op, flags, x, y) } else { None }
    }

    #[inline(never)]
    fn simplify(&self, op: BinaryOp, flags: Flags, x: Value, y: Value) -> Option<Value> {
        use BinaryOp::*;

        let ones = mask(x.ty.bits()?);
        match (op, self.foldable(x), self.foldable(y)) {
            (_, Some(a), Some(b)) => self.folded(x.ty, eval::binary(op, flags, x.ty, a, b)?),
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) => Some(x),
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => Some(y),
            (Mul | UDiv | SDiv, _, Some(1)) | (Mul | And, Some(0), _) => Some(x),
            (URem | SRem, _, Some(1)) => self.folded(x.ty, 0),
            (And, _, Some(b)) if b == ones => Some(x),
            (And, Some(a), _) if a == ones => Some(y),
            _ => None,
        }
    }

    pub(super) fn fold_fneg(&self, x: Value) -> Option<Value> {
        self.folded(x.ty, self.foldable(x)? ^ u128::from(x.ty.float_format()?.sign_bit()))
    }

    pub(super) fn fold_compare(&self, predicate: Predicate, x: Value, y: Value) -> Option<Value> {
        Some(self.bool(eval::compare(predicate, x.ty, self.foldable(x)?, self.foldable(y)?)))
    }

    pub(super) fn fold_cast(&self, op: CastOp, x: Value, to: Type) -> Option<Value> {
        let bits = eval::cast(op, x.ty, to, self.foldable(x)?)?;
        if op == CastOp::BitCast { Some(self.scalar(to, bits)) } else { self.folded(to, bits) }
    }

    pub(super) fn fold_select(&self, condition: Value, x: Value, y: Value) -> Option<Value> {
        Some(if self.foldable(condition)? == 1 { x } else { y })
    }

    /// The bits of a scalar constant, while folding is on.
    #[inline]
    fn foldable(&self, value: Value) -> Option<u128> {
        if value.is_constant() && self.folding.get() { self.scalar_bits(value) } else { None }
    }

    /// A result as a constant, unless it is NaN, whose bits differ between machines.
    #[inline(never)]
    fn folded(&self, ty: Type, bits: u128) -> Option<Value> {
        let nan = ty.float_format().is_some_and(|format| format.decode(bits as u64).is_nan());
        (!nan).then(|| self.scalar(ty, bits))
    }
}
