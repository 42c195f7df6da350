//! Formulas for `pow`, `rsqrt` and `cbrt`.

use super::exponential::Exponential;
use super::format::two_to;
use super::logarithm::{Decomposed, extended_log, special_log};
use super::num::Num;
use super::pair::Pair;
use crate::ir::Intrinsic::ApproxRsqrt;
use crate::{Builder, F64, I32};

pub(super) fn pow<'b>(x: Num<'b>, y: Num<'b>) -> Num<'b> {
    let a = x.abs();
    let log = extended_log(a).unless(!(a.gt(0) & a.is_finite()), Pair::exact(special_log(a)));
    let exponent = log * y;
    let magnitude = Exponential::of_sum(exponent.high, Some(exponent.low)).rounded();
    let magnitude = magnitude.unless(a.eq(1) & y.is_infinite(), 1);
    let whole = is_whole(y);
    let odd = whole & !is_whole(0.5 * y);
    magnitude
        .unless(odd, magnitude.copysign(x))
        .unless(x.lt(0) & a.is_finite() & !whole, f64::NAN)
        .unless(x.eq(1) | y.eq(0), 1)
}

/// Whether `x` is an integer or infinite.
fn is_whole(x: Num<'_>) -> Num<'_> {
    let (a, no_fraction) = (x.abs(), two_to(x.format().mantissa_bits));
    a.ge(no_fraction) | (a + no_fraction - no_fraction).eq(a)
}

pub(super) fn rsqrt(x: Num<'_>) -> Num<'_> {
    if x.has_approx_instructions() { x.approx(ApproxRsqrt) } else { 1.0 / x.sqrt() }
}

pub(super) fn cbrt(x: Num<'_>) -> Num<'_> {
    /// `1 / cbrt(2)` and `1 / cbrt(4)`.
    const INVERSE_ROOTS: [f64; 2] = [0.7937005259840998, 0.6299605249474366];
    let split = Decomposed::of(x.abs());
    // `floor(power / 3)`. Division truncates, so the offset first makes the power positive.
    let third = (split.power.cast(Builder::trunc, I32) + 1200) / 3 - 400;
    let third = third.cast(Builder::sext, split.power.ty());
    let remainder = split.power - third * 3;
    let cube = split.significand * x.two_to(remainder);
    let factor = x.constant(1).unless(remainder.eq(1), INVERSE_ROOTS[0]);
    let factor = factor.unless(remainder.eq(2), INVERSE_ROOTS[1]);
    let mut inverse = factor * (split.significand - 1).polynomial(x.format().inverse_cbrt);
    // Each step of Newton's method doubles the correct bits, and neither divides.
    if x.ty() == F64 {
        let residual = (-cube * inverse).mul_add(inverse * inverse, 1);
        inverse = (inverse * (1.0 / 3.0)).mul_add(residual, inverse);
    }
    let root = cube * (inverse * inverse);
    let square = Pair::product(root, root);
    let residual = (-square.low).mul_add(root, (-square.high).fma(root, cube));
    let root = (inverse * inverse * (1.0 / 3.0)).mul_add(residual, root);
    (x.ne(0) & x.is_finite()).select((root * x.two_to(third)).copysign(x), x)
}
