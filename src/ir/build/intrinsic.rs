//! The common intrinsics, each declared on first use.

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::opcode::Class;
use crate::ir::operand::{Operand, Sign};
use crate::ir::types::{I1, I8, I64, Type, VOID};
use crate::ir::value::Value;

/// Intrinsics whose operands and result all have one type.
macro_rules! uniform_intrinsics {
    ($($name:ident($($arg:ident),+) = $intrinsic:literal $class:ident $sign:ident $doc:literal)*) => {
        /// # Intrinsics
        impl Builder<'_> {$(
            #[doc = $doc]
            #[track_caller]
            pub fn $name(&self, $($arg: impl Into<Operand>),+) -> Value {
                let intrinsic = concat!("llvm.", $intrinsic);
                let rules = (Class::$class, Sign::$sign);
                self.uniform(stringify!($name), intrinsic, rules, &[$($arg.into()),+])
            }
        )*}
    };
}

uniform_intrinsics! {
    sqrt(x) = "sqrt" Float Either "The square root, correctly rounded."
    fabs(x) = "fabs" Float Either "A float's magnitude."
    floor(x) = "floor" Float Either "Rounds down to a whole number."
    ceil(x) = "ceil" Float Either "Rounds up to a whole number."
    ftrunc(x) = "trunc" Float Either "Rounds toward zero to a whole number: `llvm.trunc`."
    round(x) = "round" Float Either "Rounds to the nearest whole number, ties away from zero."
    rint(x) = "rint" Float Either "Rounds to the nearest whole number, ties to even."
    copysign(x, sign) = "copysign" Float Either "The magnitude of `x` with the sign of `sign`."
    minnum(x, y) = "minnum" Float Either "The smaller float, or the other one if one is NaN."
    maxnum(x, y) = "maxnum" Float Either "The larger float, or the other one if one is NaN."
    minimum(x, y) = "minimum" Float Either "The smaller float, with -0 below 0, or NaN if either is."
    maximum(x, y) = "maximum" Float Either "The larger float, with -0 below 0, or NaN if either is."
    fma(x, y, z) = "fma" Float Either "`x * y + z`, rounded once."
    fmuladd(x, y, z) = "fmuladd" Float Either "`x * y + z`, rounded once or twice, whichever is faster."
    abs(x) = "abs" Int Signed "An integer's magnitude. The least value is its own."
    smin(x, y) = "smin" Int Signed "The smaller signed integer."
    smax(x, y) = "smax" Int Signed "The larger signed integer."
    umin(x, y) = "umin" Int Unsigned "The smaller unsigned integer."
    umax(x, y) = "umax" Int Unsigned "The larger unsigned integer."
    sadd_sat(x, y) = "sadd.sat" Int Signed "Signed `x + y`, clamped to the type."
    uadd_sat(x, y) = "uadd.sat" Int Unsigned "Unsigned `x + y`, clamped to the type."
    ssub_sat(x, y) = "ssub.sat" Int Signed "Signed `x - y`, clamped to the type."
    usub_sat(x, y) = "usub.sat" Int Unsigned "Unsigned `x - y`, clamped to the type."
    ctpop(x) = "ctpop" Int Either "The number of set bits."
    ctlz(x) = "ctlz" Int Either "The number of leading zeros, which for 0 is the width."
    cttz(x) = "cttz" Int Either "The number of trailing zeros, which for 0 is the width."
    bswap(x) = "bswap" Int Either "The bytes in reverse order. There must be an even number of them."
    bitreverse(x) = "bitreverse" Int Either "The bits in reverse order."
    fshl(high, low, by) = "fshl" Int Either "The high half of `high:low` shifted left, modulo the width."
    fshr(high, low, by) = "fshr" Int Either "The low half of `high:low` shifted right, modulo the width."
    expect(x, likely) = "expect" Int Either "`x`, with a hint that it usually equals `likely`."
}

macro_rules! overflow_intrinsics {
    ($($name:ident = $intrinsic:literal $sign:ident $doc:literal)*) => {
        impl Builder<'_> {$(
            #[doc = concat!($doc, ", wrapped, and whether it overflowed.")]
            #[track_caller]
            pub fn $name(&self, x: impl Into<Operand>, y: impl Into<Operand>) -> (Value, Value) {
                let intrinsic = concat!("llvm.", $intrinsic, ".with.overflow");
                self.overflowing(stringify!($name), intrinsic, [x.into(), y.into()], Sign::$sign)
            }
        )*}
    };
}

overflow_intrinsics! {
    sadd_with_overflow = "sadd" Signed "Signed `x + y`"
    uadd_with_overflow = "uadd" Unsigned "Unsigned `x + y`"
    ssub_with_overflow = "ssub" Signed "Signed `x - y`"
    usub_with_overflow = "usub" Unsigned "Unsigned `x - y`"
    smul_with_overflow = "smul" Signed "Signed `x * y`"
    umul_with_overflow = "umul" Unsigned "Unsigned `x * y`"
}

impl Builder<'_> {
    /// Converts a float to a signed integer as Rust's `as` does: clamped, and 0 for NaN.
    #[track_caller]
    pub fn fptosi_sat(&self, x: Value, to: Type) -> Value {
        self.build("fptosi_sat", || self.saturating("llvm.fptosi.sat", x, to))
    }

    /// Converts a float to an unsigned integer as Rust's `as` does: clamped, and 0 for NaN.
    #[track_caller]
    pub fn fptoui_sat(&self, x: Value, to: Type) -> Value {
        self.build("fptoui_sat", || self.saturating("llvm.fptoui.sat", x, to))
    }

    /// Promises that a condition is true.
    #[track_caller]
    pub fn assume(&self, condition: Value) {
        self.build("assume", || {
            Ok(self.call_intrinsic(
                "llvm.assume",
                &[],
                VOID,
                &[self.operand(condition.into(), I1)?],
            ))
        });
    }

    /// Copies bytes between regions that are the same or do not overlap.
    #[track_caller]
    pub fn memcpy(&self, to: Value, from: Value, bytes: impl Into<Operand>) {
        self.build("memcpy", || {
            self.fill("llvm.memcpy", to, self.byte_pointer(from)?, bytes.into())
        });
    }

    /// Copies bytes between regions that may overlap.
    #[track_caller]
    pub fn memmove(&self, to: Value, from: Value, bytes: impl Into<Operand>) {
        self.build("memmove", || {
            self.fill("llvm.memmove", to, self.byte_pointer(from)?, bytes.into())
        });
    }

    /// Sets bytes to an `i8`.
    #[track_caller]
    pub fn memset(&self, to: Value, value: impl Into<Operand>, bytes: impl Into<Operand>) {
        self.build("memset", || {
            self.fill("llvm.memset", to, self.operand(value.into(), I8)?, bytes.into())
        });
    }

    #[inline(never)]
    #[track_caller]
    fn uniform(&self, call: &str, name: &str, rules: (Class, Sign), operands: &[Operand]) -> Value {
        self.build(call, || {
            let args = &mut [Value::INVALID; 3][..operands.len()];
            self.unify(operands, Some(rules.0), rules.1, args)?;
            self.uniform_intrinsic(name, args)
        })
    }

    fn uniform_intrinsic(&self, name: &str, args: &[Value]) -> Result<Value, String> {
        let ty = args[0].ty;
        let even_bytes = ty.scalar().bits().is_some_and(|bits| bits % 16 == 0);
        ensure!(name != "llvm.bswap" || even_bytes, "{ty} has no even number of bytes");
        if let Some(instead) = self.portable_intrinsic(name, args) {
            return instead;
        }
        Ok(match name {
            // Their last argument would make the edge case poison.
            "llvm.abs" | "llvm.ctlz" | "llvm.cttz" => {
                self.pure_intrinsic(name, &[ty], ty, &[args[0], self.bool(false)])
            }
            _ => self.pure_intrinsic(name, &[ty], ty, args),
        })
    }

    #[track_caller]
    fn overflowing(
        &self,
        call: &str,
        name: &str,
        operands: [Operand; 2],
        sign: Sign,
    ) -> (Value, Value) {
        let pair = self.build(call, || {
            let args = self.alike(operands, Some(Class::Int), sign)?;
            let ty = args[0].ty;
            let pair = Type::structure(&[ty, ty.with_scalar(I1)]);
            Ok(match self.portable_overflow(name, args) {
                Some(parts) => self.aggregate(pair, parts),
                None => self.pure_intrinsic(name, &[ty], pair, &args),
            })
        });
        (self.extractvalue(pair, 0), self.extractvalue(pair, 1))
    }

    fn saturating(&self, name: &str, x: Value, to: Type) -> Result<Value, String> {
        let fits = Class::Float.admits(x.ty) && Class::Int.admits(to) && x.ty.lanes() == to.lanes();
        ensure!(fits, "turns floats into integers, not {} into {to}", x.ty);
        self.check_conversion(x.ty, to)?;
        if to.scalar() == I1 {
            // Several llcs get this width wrong.
            return Ok(if name == "llvm.fptoui.sat" { self.foge(x, 1) } else { self.fole(x, -1) });
        }
        Ok(self.pure_intrinsic(name, &[to, x.ty], to, &[x]))
    }

    fn byte_pointer(&self, pointer: Value) -> Result<Value, String> {
        self.pointee(pointer)?;
        Ok(self.bitcast(pointer, I8.ptr_in(pointer.ty.address_space().unwrap_or_default())))
    }

    fn fill(&self, name: &str, to: Value, source: Value, bytes: Operand) -> Result<Value, String> {
        self.check_writable(to)?;
        let to = self.byte_pointer(to)?;
        let bytes = self.typed(bytes, bytes.ty().unwrap_or(I64), Sign::Unsigned)?;
        ensure!(bytes.ty.is_int(), "the length is {}, but must be an integer", bytes.ty);
        let args = [to, source, self.zext_or_trunc(bytes, I64), self.bool(false)];
        let overloads: &[Type] =
            if source.ty.is_pointer() { &[to.ty, source.ty, I64] } else { &[to.ty, I64] };
        Ok(self.call_intrinsic(name, overloads, VOID, &args))
    }
}
