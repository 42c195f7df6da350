//! Formulas for the logarithms and the inverse hyperbolic functions.

use std::f64::consts::FRAC_1_SQRT_2;

use super::format::two_to;
use super::num::Num;
use super::pair::Pair;
use crate::F64;
use crate::ir::Intrinsic::ApproxLg2Ftz;

/// A positive finite number as `2^power * significand`, with the latter from `√½` to `√2`.
#[derive(Clone, Copy)]
pub(super) struct Decomposed<'b> {
    pub power: Num<'b>,
    pub significand: Num<'b>,
    /// The number, scaled up if it is subnormal.
    normal: Num<'b>,
}

impl<'b> Decomposed<'b> {
    pub fn of(x: Num<'b>) -> Self {
        let (format, subnormal) = (x.format(), x.lt(two_to(1 - x.format().bias)));
        let split = Decomposed::of_normal(x.unless(subnormal, x * two_to(format.mantissa_bits)));
        Decomposed {
            power: split.power.unless(subnormal, split.power - format.mantissa_bits),
            ..split
        }
    }

    fn of_normal(normal: Num<'b>) -> Self {
        let shift = normal.format().mantissa_bits;
        // Subtracting the bits of √½ moves the step between exponents from 1 to √½.
        let above = normal.bits() - normal.constant(FRAC_1_SQRT_2).bits();
        let significand = normal.with_bits(normal.bits() - (above & (-1i64 << shift)));
        Decomposed { power: above >> shift, significand, normal }
    }

    /// Replaces `log` with the special result if the number is not positive and finite.
    fn with_special_values(self, log: Num<'b>) -> Num<'b> {
        let x = self.normal;
        // One unsigned comparison finds them all: 0 wraps around, and the bits of infinity, NaN
        // and negative numbers are above those of the largest float.
        let largest = x.constant(f64::INFINITY).bits() - 1;
        let special = x.with(x.b.uge(x.bits() - 1, largest));
        log.unless(
            special,
            if x.has_approx_instructions() { x.approx(ApproxLg2Ftz) } else { special_log(x) },
        )
    }
}

/// The logarithm of a number that is not positive and finite.
pub(super) fn special_log(x: Num<'_>) -> Num<'_> {
    x.unless(x.lt(0), f64::NAN).unless(x.eq(0), f64::NEG_INFINITY)
}

/// `power * ln(2) + log(1 + f) + tiny`.
fn log_from_parts<'b>(power: Num<'b>, f: Num<'b>, tiny: Num<'b>) -> Num<'b> {
    let (k, format) = (f.with_int(power), f.format());
    let tail = (f * f).mul_add(f.polynomial(format.log), k.mul_add(format.ln_2[1], tiny));
    k.fma(format.ln_2[0], f + tail)
}

pub(super) fn log(x: Num<'_>) -> Num<'_> {
    let (split, format) = (Decomposed::of(x), x.format());
    let f = split.significand - 1;
    split.with_special_values(if x.ty() == F64 {
        log_from_parts(split.power, f, x.constant(0))
    } else {
        // The nearest float to ln(2) happens to be so close that the low part does not matter.
        let log1p = (f * f.polynomial(format.log)).fma(f, f);
        x.with_int(split.power).fma(format.ln_2[0], log1p)
    })
}

pub(super) fn log2(x: Num<'_>) -> Num<'_> {
    let (split, format) = (Decomposed::of(x), x.format());
    let (f, [high, low]) = (split.significand - 1, format.log2_e);
    let tail = f * (f * f.polynomial(format.log)).mul_add(high, low);
    split.with_special_values(x.with_int(split.power) + f.fma(high, tail))
}

/// `log(x * 2^power)` for a positive normal `x`, which keeps its precision near 1.
pub(super) fn log_of_pair<'b>(x: Pair<'b>, power: Option<Num<'b>>) -> Num<'b> {
    let split = Decomposed::of_normal(x.high);
    let low = x.low * x.low.two_to(-split.power.min(x.low.format().bias - 1));
    let f = Pair::sum(split.significand - 1, low);
    let power = power.map_or(split.power, |power| power + split.power);
    log_from_parts(power, f.high, (-f.low).mul_add(f.high, f.low))
}

/// The logarithm of a positive finite number in extended precision. `pow` needs as many extra bits
/// as the exponent field has.
pub(super) fn extended_log(x: Num<'_>) -> Pair<'_> {
    let (split, format) = (Decomposed::of(x), x.format());
    let s = Pair::exact(split.significand - 1) / Pair::sum(split.significand, x.constant(1));
    let square = s * s;
    let [high, low] = format.two_thirds;
    let tail = square.rounded().mul_add(square.high.polynomial(format.extended_log), low);
    let series = s.map(|part| part + part) + square * s * Pair::ordered_sum(x.constant(high), tail);
    (Pair::constant(x, &format.ln_2) * x.with_int(split.power) + series).normalised()
}

pub(super) fn log1p(x: Num<'_>) -> Num<'_> {
    let sum = Pair::sum(x, x.constant(1));
    let ordinary = x.gt(-1) & x.is_finite();
    ordinary.select(log_of_pair(sum, None), special_log(sum.high)).unless(x.eq(0), x)
}

/// `log(x + sqrt(x² + offset))` for `x >= 0`, where that is real.
fn inverse_hyperbolic(x: Num<'_>, offset: i32) -> Num<'_> {
    let root = (Pair::product(x, x) + x.constant(offset)).normalised().sqrt();
    // The square of a huge `x` may overflow, but the result is then `log(2x)`.
    let huge = x.gt(x.format().large_square_bound());
    let doublings = huge.select(x.bits().constant(1), 0);
    let log = log_of_pair((root + x).unless(huge, Pair::exact(x)), Some(doublings));
    x.is_finite().select(log, x)
}

/// Whether `x` is so near 0 that `asinh(x)` and `atanh(x)` round to `x`.
fn is_tiny(x: Num<'_>) -> Num<'_> {
    x.abs().lt(1.0 / x.format().large_square_bound())
}

pub(super) fn asinh(x: Num<'_>) -> Num<'_> {
    inverse_hyperbolic(x.abs(), 1).copysign(x).unless(is_tiny(x), x)
}

pub(super) fn acosh(x: Num<'_>) -> Num<'_> {
    inverse_hyperbolic(x, -1).unless(x.lt(1), f64::NAN)
}

pub(super) fn atanh(x: Num<'_>) -> Num<'_> {
    let (a, one) = (x.abs(), x.constant(1));
    let ratio = Pair::ordered_sum(one, a) / Pair::ordered_sum(one, -a);
    let magnitude = a.lt(1).select(0.5 * log_of_pair(ratio, None), special_log(1.0 - a));
    magnitude.copysign(x).unless(is_tiny(x), x)
}
