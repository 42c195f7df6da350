//! Unary and binary operations.

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::flags::Flags;
use crate::ir::opcode::{BinaryOp, Class, Op, binary_opcodes};
use crate::ir::operand::{Operand, Sign};
use crate::ir::types::Type;
use crate::ir::value::{Ref, Value};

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
                self.binary(BinaryOp::$variant, Flags::NONE, [x.into(), y.into()])
            }
        )*}

        impl WithFlags<'_> {$(
            #[doc = concat!("[`Builder::", stringify!($name), "`] with the flags.")]
            #[track_caller]
            pub fn $name(self, x: impl Into<Operand>, y: impl Into<Operand>) -> Value {
                self.builder.binary(BinaryOp::$variant, self.flags, [x.into(), y.into()])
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
        self.checked("fast_math", check_flags(flags, Flags::FAST));
        let outer = self.fast_math.replace(flags);
        let result = build();
        self.fast_math.set(outer);
        result
    }

    /// `-x` on floats, which flips the sign bit.
    #[inline(never)]
    #[track_caller]
    pub fn fneg(&self, x: Value) -> Value {
        self.build("fneg", || {
            self.alike([x.into()], Some(Class::Float), Sign::Either)?;
            self.fold_fneg(x).map_or_else(|| self.emit_float(Op::FNeg, x.ty, &[x.at]), Ok)
        })
    }

    /// `-x` on integers, as `sub 0, x`.
    #[inline(never)]
    #[track_caller]
    pub fn neg(&self, x: Value) -> Value {
        self.sub(0, x)
    }

    /// `!x`, as `xor x, -1`.
    #[inline(never)]
    #[track_caller]
    pub fn not(&self, x: Value) -> Value {
        self.xor(x, -1)
    }

    #[inline(never)]
    #[track_caller]
    fn binary(&self, op: BinaryOp, mut flags: Flags, operands: [Operand; 2]) -> Value {
        self.build(op.mnemonic(), || {
            let (class, sign, allowed) = op.rules();
            let [x, y] = self.pair(&operands, class, sign)?;
            check_flags(flags, allowed)?;
            if class == Class::Float {
                flags = flags | self.fast_math.get();
            }
            if let Some(folded) = self.fold_binary(op, flags, x, y) {
                return Ok(folded);
            }
            match self.portable_binary(op, x, y) {
                Some(replacement) => replacement,
                None => self.emit_at(self.cursor.get(), Op::Binary(op), flags, x.ty, &[x.at, y.at]),
            }
        })
    }

    /// Emits a float operation with the fast-math flags that are in force.
    #[inline(never)]
    pub(super) fn emit_float(&self, op: Op, ty: Type, operands: &[Ref]) -> Result<Value, String> {
        self.emit(op, ty, operands).inspect(|&value| self.apply_fast_math(value))
    }

    /// Gives an instruction that was just made the fast-math flags that are in force.
    pub(super) fn apply_fast_math(&self, value: Value) {
        if let Ref::Local(index) = value.at {
            self.draft.borrow_mut().insts[index as usize].flags = self.fast_math.get();
        }
    }
}

#[inline]
fn check_flags(flags: Flags, allowed: Flags) -> Result<(), String> {
    ensure!(allowed.contains(flags), "cannot carry {:?}", flags.without(allowed));
    Ok(())
}
