//! Constant folding and identities. [`set_folding`](crate::Module::set_folding) lists them.

use super::builder::Builder;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::eval;

impl Builder<'_> {
    /// The value of a checked instruction, if that needs no instruction.
    #[inline(never)]
    pub(super) fn folded(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        if !self.folding.get() || !ty.is_int() && ty.is_wide_int() {
            return None;
        }
        // The evaluator has no floats that are wider than `double`.
        let bits =
            |value: Value| self.scalar_bits(value).filter(|_| !matches!(value.ty, F80 | F128));
        let is_nan = |value| self.as_f64(value).is_some_and(f64::is_nan);
        let result = match (op, operands) {
            (Op::Binary(op, flags), &[x, y]) if ty.is_int() => {
                return self.on_ints(op, flags, x, y);
            }
            (Op::Binary(op, flags), &[x, y]) => eval::binary(op, flags, ty, bits(x)?, bits(y)?)?,
            (Op::FNeg(_), &[x]) => bits(x)? ^ u128::from(ty.float_format()?.sign_bit()),
            (Op::Compare(op, _), &[x, _]) if is_nan(x) => op.holds(None).into(),
            (Op::Compare(op, _), &[x, y]) => eval::compare(op, x.ty, bits(x)?, bits(y)?).into(),
            (Op::Cast(op), &[x]) => eval::cast(op, x.ty, ty, bits(x)?)?,
            (Op::Select, &[test, x, y]) => return Some(if bits(test)? == 1 { x } else { y }),
            _ => return None,
        };
        // The bits of a computed NaN differ between machines.
        Some(self.scalar(ty, result)).filter(|&it| !is_nan(it) || op == Op::Cast(CastOp::BitCast))
    }

    fn on_ints(&self, op: BinaryOp, flags: Flags, x: Value, y: Value) -> Option<Value> {
        use BinaryOp::*;

        let ones = mask(x.ty.bits()?);
        match (op, self.scalar_bits(x), self.scalar_bits(y)) {
            (_, Some(a), Some(b)) => Some(self.scalar(x.ty, eval::binary(op, flags, x.ty, a, b)?)),
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) => Some(x),
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => Some(y),
            (Mul | UDiv | SDiv, _, Some(1)) | (Mul | And, Some(0), _) => Some(x),
            (URem | SRem, _, Some(1)) => Some(self.scalar(x.ty, 0)),
            (And, _, Some(b)) if b == ones => Some(x),
            (And, Some(a), _) if a == ones => Some(y),
            _ => None,
        }
    }
}
