//! `Num`: an IR value with Rust operators, so that formulas read as arithmetic.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use super::coefficients::{DOUBLE, SINGLE};
use super::format::Format;
use super::pair::Pair;
use crate::ir::{Intrinsic, Sign};
use crate::{Builder, F32, F64, Operand, Type, Value};

/// A scalar of any type, and its builder. Integers are signed unless a method says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Num<'b> {
    pub b: &'b Builder<'b>,
    pub value: Value,
}

impl From<Num<'_>> for Operand {
    fn from(num: Num<'_>) -> Operand {
        num.value.into()
    }
}

/// Defines operators, each from the builder's method for floats and its method for integers.
macro_rules! operators {
    ($($operator:ident $method:ident: $float:ident $int:ident,)*) => {$(
        impl<T: Into<Operand>> $operator<T> for Num<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let (b, x) = (self.b, self.value);
                self.with(if x.ty().is_float() { b.$float(x, other) } else { b.$int(x, other) })
            }
        }

        impl<'b> $operator<Num<'b>> for f64 {
            type Output = Num<'b>;

            fn $method(self, other: Num<'b>) -> Num<'b> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add add: fadd add,
    Sub sub: fsub sub,
    Mul mul: fmul mul,
    Div div: fdiv sdiv,
    BitAnd bitand: and and,
    BitOr bitor: or or,
    BitXor bitxor: xor xor,
    Shl shl: shl shl,
    Shr shr: ashr ashr,
}

macro_rules! methods {
    ($($method:ident: $float:ident $int:ident,)*) => {
        impl Num<'_> {$(
            pub fn $method(self, other: impl Into<Operand>) -> Self {
                let (b, x) = (self.b, self.value);
                self.with(if x.ty().is_float() { b.$float(x, other) } else { b.$int(x, other) })
            }
        )*}
    };
}

// If an operand is NaN, every comparison is false, and `min` and `max` give the other operand.
methods! {
    eq: foeq eq,
    ne: fone ne,
    lt: folt slt,
    le: fole sle,
    gt: fogt sgt,
    ge: foge sge,
    min: minnum smin,
    max: maxnum smax,
    copysign: copysign copysign,
    unsigned_shr: lshr lshr,
    unsigned_min: umin umin,
}

impl Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.with(if self.ty().is_float() {
            self.b.fneg(self.value)
        } else {
            self.b.neg(self.value)
        })
    }
}

impl Not for Num<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.with(self.b.not(self.value))
    }
}

impl<'b> Num<'b> {
    /// Another value of the same builder.
    pub fn with(self, value: Value) -> Self {
        Num { value, ..self }
    }

    pub fn ty(self) -> Type {
        self.value.ty()
    }

    /// A literal of the same type.
    pub fn constant(self, literal: impl Into<Operand>) -> Self {
        self.with(self.b.constant(self.ty(), literal))
    }

    /// Applies one of the builder's casts.
    pub fn cast(self, cast: fn(&Builder<'b>, Value, Type) -> Value, to: Type) -> Self {
        self.with(cast(self.b, self.value, to))
    }

    pub fn select(self, if_true: impl Into<Operand>, if_false: impl Into<Operand>) -> Self {
        self.with(self.b.select(self.value, if_true, if_false))
    }

    /// `if condition { instead } else { self }`, as a `select`.
    pub fn unless(self, condition: Self, instead: impl Into<Operand>) -> Self {
        condition.select(instead, self)
    }
}

/// Methods for floats.
impl Num<'_> {
    pub fn format(self) -> &'static Format {
        if self.ty() == F64 { &DOUBLE } else { &SINGLE }
    }

    /// The bit pattern, as an integer of the same width.
    pub fn bits(self) -> Self {
        self.cast(Builder::bitcast, Type::int(self.ty().bits().unwrap_or(0)))
    }

    /// The float of the same type that has these bits.
    pub fn with_bits(self, bits: Self) -> Self {
        bits.cast(Builder::bitcast, self.ty())
    }

    /// An integer, as a float of the same type.
    pub fn with_int(self, int: Self) -> Self {
        int.cast(Builder::sitofp, self.ty())
    }

    pub fn abs(self) -> Self {
        self.with(self.b.fabs(self.value))
    }

    pub fn sqrt(self) -> Self {
        self.with(self.b.sqrt(self.value))
    }

    pub fn is_nan(self) -> Self {
        self.with(self.b.funo(self, self))
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether the sign bit is set.
    pub fn is_negative(self) -> Self {
        self.bits().lt(0)
    }

    /// Limits the value to a range. Unlike `min` and `max`, this keeps NaN.
    pub fn clamp(self, least: f64, most: f64) -> Self {
        self.unless(self.lt(least), least).unless(self.gt(most), most)
    }

    /// `self * factor` rounded to the nearest integer, both as a float and as an integer.
    pub fn mul_round(self, factor: f64) -> (Self, Self) {
        let rounder = self.constant(self.format().rounder());
        let sum = self.mul_add(factor, rounder);
        (sum - rounder, sum.bits() - rounder.bits())
    }

    /// `2^power` as a float of the same type. The result must be a normal number.
    pub fn two_to(self, power: Self) -> Self {
        let format = self.format();
        self.with_bits((power + format.bias) << format.mantissa_bits)
    }

    /// `self * 2^power`, like `ldexp`. It takes two steps, so `power` may span twice the normal
    /// range.
    pub fn scale(self, power: Self) -> Self {
        let half = power >> 1;
        self * self.two_to(half) * self.two_to(power - half)
    }

    /// `self * y + z`, where the product may be rounded. Use it where only speed matters.
    pub fn mul_add(self, y: impl Into<Operand>, z: impl Into<Operand>) -> Self {
        if self.ty() == F64 && !self.has_fma_instruction() { self * y + z } else { self.fma(y, z) }
    }

    /// `self * y + z` with an exact product. Where the target has no such instruction, this
    /// emulates it, since llc would call libm.
    pub fn fma(self, y: impl Into<Operand>, z: impl Into<Operand>) -> Self {
        let (b, y, z) = (self.b, y.into(), z.into());
        if self.has_fma_instruction() {
            return self.with(b.fma(self, y, z));
        }
        let operands = b.checked("fma", b.unify([self.into(), y, z], Sign::Either));
        let operands = operands.unwrap_or([Value::INVALID; 3]);
        if self.ty() == F32 {
            // The product of two floats is exact as a double.
            let [x, y, z] = operands.map(|operand| self.with(b.fpext(operand, F64)));
            return (x * y + z).cast(Builder::fptrunc, F32);
        }
        let function = b.helper_function("fma.double", F64, &[F64; 3], |b, args| {
            let x = Num { b, value: args[0] };
            emulated_fma(x, x.with(args[1]), x.with(args[2])).value
        });
        self.with(b.call(function, operands))
    }

    /// Evaluates a polynomial by Horner's rule. The constant term comes first.
    pub fn polynomial(self, terms: &[f64]) -> Self {
        let terms = terms.iter().rev().map(|&term| self.constant(term));
        terms.reduce(|sum, term| sum.mul_add(self, term)).unwrap_or(self)
    }

    /// `x + x³ P(x²)`.
    pub fn odd_polynomial(self, terms: &[f64]) -> Self {
        let square = self * self;
        (square * square.polynomial(terms)).mul_add(self, self)
    }

    /// Whether the GPU's approximate instructions take this type.
    pub fn has_approx_instructions(self) -> bool {
        self.ty() == F32 && self.b.target().is_gpu()
    }

    /// Applies an approximate GPU instruction.
    pub fn approx(self, intrinsic: Intrinsic) -> Self {
        self.with(self.b.intrinsic(intrinsic, &[self.value]))
    }

    /// A quotient within 2 ULP, if the operands and the result are normal and below 2^126.
    pub fn approx_div(self, divisor: Self) -> Self {
        if !self.has_approx_instructions() {
            return self / divisor;
        }
        let operands = [self.value, divisor.value];
        self.with(self.b.intrinsic(Intrinsic::ApproxDivFtz, &operands))
    }

    fn has_fma_instruction(self) -> bool {
        ["nvptx64", "aarch64", "arm64", "powerpc64le"].contains(&self.b.target().arch())
    }
}

/// `x * y + z` on doubles without an `fma` instruction. As in Dekker's product, splitting each
/// factor in two recovers the product's rounding error.
fn emulated_fma<'b>(x: Num<'b>, y: Num<'b>, z: Num<'b>) -> Num<'b> {
    let halves = |whole: Num<'b>| {
        let high = whole.with_bits(whole.bits() & (-1i64 << 27));
        (high, whole - high)
    };
    let ((x_high, x_low), (y_high, y_low)) = (halves(x), halves(y));
    let product = x * y;
    let product_error = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low;
    let sum = Pair::sum(product, z);
    let correction = sum.low + product_error;
    // Infinities make the correction NaN, and adding 0 would lose the sign of -0.
    correction.ne(0).select(sum.high + correction, sum.high)
}
