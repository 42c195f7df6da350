//! Formulas for the exponentials, the hyperbolic functions, `logistic` and `erf`.

use std::f64::consts::{LN_2, LOG2_E};

use super::num::Num;
use super::pair::Pair;
use crate::ir::Intrinsic::ApproxEx2Ftz;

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
        let (format, limit) = (x.format(), power_limit(x) * LN_2);
        let clamped = x.clamp(-limit, limit);
        let (whole, power) = clamped.mul_round(LOG2_E);
        let mut small = whole * -format.ln_2[1];
        if let Some(low) = low {
            small = x.abs().lt(limit).select(small + low, small);
        }
        Self::from_reduced(power, Pair { high: whole.fma(-format.ln_2[0], clamped), low: small })
    }

    /// `2^power * exp(argument)`, for `|argument| <= ln(2) / 2`.
    fn from_reduced(power: Num<'b>, argument: Pair<'b>) -> Self {
        let r = argument.rounded();
        let low = (r * r).mul_add(r.polynomial(r.format().exp), argument.low);
        Exponential { power, rest: Pair { low, ..argument } }
    }

    /// `first + rest`, where `first` is the larger or 0.
    fn added_to(self, first: Num<'b>) -> Pair<'b> {
        Pair::ordered_sum(first, self.rest.high).add_low(self.rest.low)
    }

    fn significand(self) -> Pair<'b> {
        self.added_to(self.rest.high.constant(1))
    }

    pub fn rounded(self) -> Num<'b> {
        self.significand().rounded().scale(self.power)
    }

    /// `2^-power`, but at least 2^-60, which is already negligible beside 1.
    fn inverse_scale(self) -> Num<'b> {
        self.rest.high.two_to(-self.power.min(60))
    }
}

/// A power at which `2^power` overflows and `2^-power` rounds to 0, so arguments can be clamped.
fn power_limit(x: Num<'_>) -> f64 {
    (x.format().bias + x.format().mantissa_bits + 4).into()
}

pub(super) fn exp(x: Num<'_>) -> Num<'_> {
    if !x.has_approx_instructions() {
        return Exponential::of(x).rounded();
    }
    // `exp(x) = 2^n * ex2(fraction)`, where `n + fraction = x * log2(e)`. The low bits of `sum`
    // hold the biased exponent of `2^n`, clamped to the normal range. What the clamp removes stays
    // in the fraction, so that the result still overflows or underflows.
    let [high, low] = x.format().log2_e;
    let rounder = x.format().rounder();
    let sum = x.fma(high, rounder + 127.0).max(rounder + 1.0).min(rounder + 254.0);
    let fraction = x.fma(low, x.fma(high, (rounder + 127.0) - sum));
    fraction.approx(ApproxEx2Ftz) * x.with_bits(sum.bits() << 23)
}

pub(super) fn exp2(x: Num<'_>) -> Num<'_> {
    let x = x.clamp(-power_limit(x), power_limit(x));
    let rounder = x.constant(x.format().rounder());
    let sum = x + rounder;
    let argument = Pair::constant(x, &x.format().ln_2) * (x - (sum - rounder));
    Exponential::from_reduced(sum.bits() - rounder.bits(), argument).rounded()
}

/// `2^x` within a few ULP, where a subnormal may become 0. That is enough for a small term.
pub(super) fn approx_exp2(x: Num<'_>) -> Num<'_> {
    if x.has_approx_instructions() { x.approx(ApproxEx2Ftz) } else { exp2(x) }
}

pub(super) fn expm1(x: Num<'_>) -> Num<'_> {
    let e = Exponential::of(x.unless(x.lt(-40), -40));
    let unscaled = e.added_to(1.0 - e.inverse_scale()).rounded();
    unscaled.scale(e.power).unless(x.eq(0), x)
}

pub(super) fn logistic(x: Num<'_>) -> Num<'_> {
    let e = Exponential::of(-x.abs()).rounded();
    let numerator = x.lt(0).select(e, 1);
    let inverse = x.constant(1).approx_div(1.0 + e);
    let quotient = numerator * inverse;
    // One Newton step. The residual `numerator - quotient - quotient * e` avoids the rounded
    // `1 + e`.
    (-quotient).fma(e, numerator - quotient).mul_add(inverse, quotient)
}

/// `(exp(x) + sign * exp(-x)) / 2` for `x >= 0`. It overflows later than `exp(x)`.
fn sinh_or_cosh(x: Num<'_>, sign: f64) -> Num<'_> {
    let e = Exponential::of(x);
    let (growing, inverse_scale) = (e.significand(), e.inverse_scale());
    let decaying = (sign * inverse_scale * inverse_scale) / growing.rounded();
    (growing + decaying).rounded().scale(e.power - 1)
}

pub(super) fn sinh(x: Num<'_>) -> Num<'_> {
    let a = x.abs();
    a.lt(1).select(a.odd_polynomial(x.format().sinh), sinh_or_cosh(a, -1.0)).copysign(x)
}

pub(super) fn cosh(x: Num<'_>) -> Num<'_> {
    sinh_or_cosh(x.abs(), 1.0)
}

pub(super) fn tanh(x: Num<'_>) -> Num<'_> {
    let (a, format) = (x.abs(), x.format());
    let e = approx_exp2(a * (-2.0 * LOG2_E));
    let large = e.polynomial(format.tanh_tail).mul_add(e, 1);
    a.lt(1.0625).select(a.odd_polynomial(format.tanh), large).copysign(x)
}

pub(super) fn erf(x: Num<'_>) -> Num<'_> {
    let (a, format) = (x.abs(), x.format());
    let saturation = if format.mantissa_bits == 23 { 4 } else { 6 };
    let large = 1.0 - approx_exp2((a.min(saturation) - 1).polynomial(format.erf_tail));
    a.ge(1).select(large.copysign(x), (x * x).polynomial(format.erf).mul_add(x, x))
}
