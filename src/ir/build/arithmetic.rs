//! Unary and binary operations.

use super::builder::{Builder, with_setting};
use super::operand::{Given, Literal, Operand};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules;

/// A builder's arithmetic with flags, from [`Builder::with`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct WithFlags<'b> {
    builder: &'b Builder<'b>,
    flags: Flags,
}

macro_rules! binary_methods {
    ($($variant:ident $name:ident $class:ident $sign:ident $flags:ident $doc:literal)*) => {
        /// # Arithmetic
        impl Builder<'_> {$(
            #[doc = $doc]
            #[track_caller]
            pub fn $name(&self, x: impl Into<Operand>, y: impl Into<Operand>) -> Value {
                self.binary(BinaryOp::$variant, Flags::NONE, x.into(), y.into())
            }
        )*}

        impl WithFlags<'_> {$(
            #[doc = concat!("[`Builder::", stringify!($name), "`] with the flags.")]
            #[track_caller]
            pub fn $name(self, x: impl Into<Operand>, y: impl Into<Operand>) -> Value {
                self.builder.binary(BinaryOp::$variant, self.flags, x.into(), y.into())
            }
        )*}
    };
}
binary_opcodes!(binary_methods);

impl Builder<'_> {
    /// Puts flags on one operation: `b.with(Flags::NSW).add(x, 1)`.
    pub fn with(&self, flags: Flags) -> WithFlags<'_> {
        WithFlags { builder: self, flags }
    }

    /// Runs `build` with just these fast-math flags on every float operation that it makes.
    #[track_caller]
    pub fn fast_math<R>(&self, flags: Flags, build: impl FnOnce() -> R) -> R {
        self.checked("fast_math", rules::check_flags(flags, Flags::FAST));
        with_setting(&self.fast_math, flags, build)
    }

    /// `-x` on floats, which flips the sign bit.
    #[track_caller]
    pub fn fneg(&self, x: Value) -> Value {
        self.build("fneg", || self.emit(Op::FNeg(self.fast_math.get()), x.ty, &[x]))
    }

    /// `-x` on integers, as `sub 0, x`.
    #[track_caller]
    pub fn neg(&self, x: Value) -> Value {
        self.sub(0, x)
    }

    /// `!x`, as `xor x, -1`.
    #[track_caller]
    pub fn not(&self, x: Value) -> Value {
        self.xor(x, -1)
    }

    /// Most instructions take the shortcut, which is inlined to keep their operands in registers.
    #[inline(always)]
    #[track_caller]
    fn binary(&self, op: BinaryOp, flags: Flags, x: Operand, y: Operand) -> Value {
        let (class, sign, _) = op.rules();
        let flags = if class == Class::Float { flags | self.fast_math.get() } else { flags };
        if let Given::Value(x) = x.0
            && x.owner == self.local_owner
            && let Some(y) = match y.0 {
                Given::Value(y) => [x.owner, self.owner].contains(&y.owner).then_some(y),
                Given::Literal(Literal::F32(number)) if x.ty == F32 => Some(self.f32(number)),
                Given::Literal(_) => self.typed(y, x.ty, sign).ok(),
            }
            && let Some(Ref::Local(id)) = self.shortcut(op, flags, &[x, y])
        {
            return self.local(id, x.ty);
        }
        self.checked_binary(op, flags, [x, y])
    }

    /// Emits an operation on this function's own values, unless it would be a mistake.
    #[track_caller]
    fn shortcut(&self, op: BinaryOp, flags: Flags, operands @ [x, y]: &[Value; 2]) -> Option<Ref> {
        rules::check_binary(op, flags, x.ty, y.ty).ok()?;
        let op = Op::Binary(op, flags);
        if x.ty.is_int()
            && let Some(folded) = self.folded(op, x.ty, operands)
        {
            return Some(folded.at);
        }
        Some(self.append(op, x.ty, operands).ok()?.at)
    }

    #[track_caller]
    fn checked_binary(&self, op: BinaryOp, flags: Flags, operands: [Operand; 2]) -> Value {
        self.build(op.mnemonic(), || {
            let operands = self.unify(operands, op.rules().1)?;
            self.emit(Op::Binary(op, flags), operands[0].ty, &operands)
        })
    }
}

impl Builder<'_> {
    /// `x * y + z` on doubles whose product is exact. The last bit is set if any was lost, so that
    /// rounding the result to a narrower type gives what a single rounding would.
    pub(crate) fn fma_to_odd(&self, [x, y, z]: [Value; 3]) -> Value {
        let (b, product) = (self, self.fmul(x, y));
        let sum = b.fadd(product, z);
        let from_z = b.fsub(sum, product);
        let error = b.fadd(b.fsub(product, b.fsub(sum, from_z)), b.fsub(z, from_z));
        let bits = b.bitcast(sum, I64);
        let rounded_away = b.lshr(b.xor(bits, b.bitcast(error, I64)), 63);
        let odd = b.bitcast(b.or(b.sub(bits, rounded_away), 1), F64);
        b.select(b.fone(error, 0), odd, sum)
    }
}
