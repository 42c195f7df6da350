//! Exponentials, and the functions that are made from them.

use std::f64::consts::{LN_2, LOG2_E};

use super::num::Num;
use super::pair::Pair;

pub(super) const EX2: &str = "llvm.nvvm.ex2.approx.ftz.f";

/// An exponential as `2^power * (1 + rest)`, where `1 + rest` lies between `√½` and `√2`.
#[derive(Clone, Copy)]
pub(super) struct Exponential<'b> {
    power: Num<'b>,
    rest: Pair<'b>,
}

impl<'b> Exponential<'b> {
    fn of(x: Num<'b>) -> Self {
        Self::of_sum(x, None)
    }

    /// `exp(x + low)`, for a tiny `low`.
    pub fn of_sum(x: Num<'b>, low: Option<Num<'b>>) -> Self {
        let (format, limit) = (x.format(), last_power(x) * LN_2);
        let clamped = x.clamp(-limit, limit);
        let (whole, power) = clamped.round_times(LOG2_E);
        let mut small = whole * -format.ln_2[1];
        if let Some(low) = low {
            small = x.abs().lt(limit).select(small + low, small);
        }
        Self::reduced(power, Pair { high: whole.fma(-format.ln_2[0], clamped), low: small })
    }

    fn reduced(power: Num<'b>, argument: Pair<'b>) -> Self {
        let r = argument.rounded();
        let low = (r * r).mul_add(r.polynomial(r.format().exp), argument.low);
        Exponential { power, rest: Pair { low, ..argument } }
    }

    /// `first + rest`, where `first` is the larger or 0.
    fn added_to(self, first: Num<'b>) -> Pair<'b> {
        Pair::ordered_sum(first, self.rest.high).plus(self.rest.low)
    }

    fn significand(self) -> Pair<'b> {
        self.added_to(self.rest.high.constant(1))
    }

    pub fn rounded(self) -> Num<'b> {
        self.significand().rounded().scale(self.power)
    }

    /// `2^-power`, or something as negligible beside 1.
    fn inverse_scale(self) -> Num<'b> {
        self.rest.high.two_to(-self.power.min(60))
    }
}

/// Two to this power is far too large, and its inverse rounds to 0.
fn last_power(x: Num<'_>) -> f64 {
    (x.format().bias + x.format().mantissa_bits + 4).into()
}

pub(super) fn exp(x: Num<'_>) -> Num<'_> {
    if !x.has_hardware() {
        return Exponential::of(x).rounded();
    }
    // The sum's low bits are the exponent field of a normal power of two. Whatever the clamp cuts
    // off stays in the fraction, where it causes the overflow or the underflow.
    let [high, low] = x.format().log2_e;
    let rounder = x.format().rounder();
    let sum = x.fma(high, rounder + 127.0).max(rounder + 1.0).min(rounder + 254.0);
    let fraction = x.fma(low, x.fma(high, (rounder + 127.0) - sum));
    fraction.hardware(EX2) * x.with_bits(sum.bits() << 23)
}

pub(super) fn exp2(x: Num<'_>) -> Num<'_> {
    let x = x.clamp(-last_power(x), last_power(x));
    let rounder = x.constant(x.format().rounder());
    let sum = x + rounder;
    let argument = Pair::constant(x, &x.format().ln_2) * (x - (sum - rounder));
    Exponential::reduced(sum.bits() - rounder.bits(), argument).rounded()
}

/// `2^x`, for a small correction: a few ULP off, and perhaps 0 in place of a subnormal.
pub(super) fn rough_exp2(x: Num<'_>) -> Num<'_> {
    if x.has_hardware() { x.hardware(EX2) } else { exp2(x) }
}

pub(super) fn expm1(x: Num<'_>) -> Num<'_> {
    let e = Exponential::of(x.unless(x.lt(-40), -40));
    let unscaled = e.added_to(1.0 - e.inverse_scale()).rounded();
    unscaled.scale(e.power).unless(x.eq(0), x)
}

pub(super) fn logistic(x: Num<'_>) -> Num<'_> {
    let e = Exponential::of(-x.abs()).rounded();
    let numerator = x.lt(0).select(e, 1);
    let inverse = x.constant(1).rough_div(1.0 + e);
    let quotient = numerator * inverse;
    // The subtraction is exact, so the remainder is free of the rounding in `1 + e`.
    (-quotient).fma(e, numerator - quotient).mul_add(inverse, quotient)
}

/// `(exp(x) + sign * exp(-x)) / 2` for `x >= 0`. It overflows later than `exp(x)`.
fn half_sum(x: Num<'_>, sign: f64) -> Num<'_> {
    let e = Exponential::of(x);
    let (rising, inverse_scale) = (e.significand(), e.inverse_scale());
    let falling = (sign * inverse_scale * inverse_scale) / rising.rounded();
    (rising + falling).rounded().scale(e.power - 1)
}

pub(super) fn sinh(x: Num<'_>) -> Num<'_> {
    let a = x.abs();
    a.lt(1).select(a.odd_polynomial(x.format().sinh), half_sum(a, -1.0)).copysign(x)
}

pub(super) fn cosh(x: Num<'_>) -> Num<'_> {
    half_sum(x.abs(), 1.0)
}

pub(super) fn tanh(x: Num<'_>) -> Num<'_> {
    let (a, format) = (x.abs(), x.format());
    let e = rough_exp2(a * (-2.0 * LOG2_E));
    let large = e.polynomial(format.tanh_tail).mul_add(e, 1);
    a.lt(1.0625).select(a.odd_polynomial(format.tanh), large).copysign(x)
}

pub(super) fn erf(x: Num<'_>) -> Num<'_> {
    let (a, format) = (x.abs(), x.format());
    let last = if format.mantissa_bits == 23 { 4 } else { 6 };
    let large = 1.0 - rough_exp2((a.min(last) - 1).polynomial(format.erf_tail));
    a.ge(1).select(large.copysign(x), (x * x).polynomial(format.erf).mul_add(x, x))
}
