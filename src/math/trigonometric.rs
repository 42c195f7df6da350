//! Formulas for the trigonometric functions and their inverses.

use super::format::two_to;
use super::num::Num;
use super::pair::Pair;
use super::range_reduction::{Reduced, reduce};

/// The sine of a reduced angle, with all but the first term in the low part.
fn sin_kernel(Pair { high: r, low }: Pair<'_>) -> Pair<'_> {
    let square = r * r;
    let correction = square.polynomial(r.format().sin).mul_add(r, -0.5 * low);
    Pair { high: r, low: correction.mul_add(square, low) }
}

/// The cosine of a reduced angle, with all but the first two terms in the low part.
fn cos_kernel(Pair { high: r, low }: Pair<'_>) -> Pair<'_> {
    let (square, terms) = (r * r, r.format().cos);
    let (slope, one) = (r * terms[0], r.constant(1));
    let high = slope.fma(r, one);
    let error = (-r).mul_add(low, slope.fma(r, one - high));
    Pair { high, low: (square * square).mul_add(square.polynomial(&terms[1..]), error) }
}

/// `sin(angle + more_quarters * π/2)` for `angle >= 0`.
fn shifted_sin(angle: Num<'_>, more_quarters: i32) -> Num<'_> {
    let Reduced { quarters, rest } = reduce(angle);
    let quarters = quarters + more_quarters;
    let value = (quarters & 1).eq(0).select(sin_kernel(rest).rounded(), cos_kernel(rest).rounded());
    (quarters & 2).eq(0).select(value, -value)
}

pub(super) fn sin(x: Num<'_>) -> Num<'_> {
    let value = shifted_sin(x.abs(), 0);
    value.unless(x.is_negative(), -value)
}

pub(super) fn cos(x: Num<'_>) -> Num<'_> {
    shifted_sin(x.abs(), 1)
}

pub(super) fn tan(x: Num<'_>) -> Num<'_> {
    let Reduced { quarters, rest } = reduce(x.abs());
    let (sin, cos) = (sin_kernel(rest).normalised(), cos_kernel(rest).normalised());
    let odd = (quarters & 1).ne(0);
    let value = (sin.unless(odd, cos) / cos.unless(odd, sin)).rounded();
    value.unless(x.is_negative() ^ odd, -value)
}

/// `quarters * π/2 + angle`, where `quarters` is 0, or is 1 or 2 and gives the larger term.
fn add_quarter_turns<'b>(quarters: Num<'b>, angle: Pair<'b>) -> Num<'b> {
    let [high, low, _] = quarters.format().half_pi;
    Pair::ordered_sum(quarters * high, angle.high)
        .add_low(quarters.mul_add(low, angle.low))
        .rounded()
}

/// `(false, asin(a))` for `a` up to ½, and `(true, acos(a))` above it.
fn asin_or_acos(a: Num<'_>) -> (Num<'_>, Pair<'_>) {
    // acos(a) = 2 asin(sqrt((1 - a) / 2))
    let is_acos = a.gt(0.5);
    let square = is_acos.select(a.mul_add(-0.5, 0.5), a * a);
    let sine = Pair::exact(a).unless(is_acos, Pair::exact(square).sqrt());
    let low = (square * sine.high).mul_add(square.polynomial(a.format().asin), sine.low);
    let times = is_acos.select(a.constant(2), 1);
    (is_acos, Pair { low, ..sine }.map(|part| part * times))
}

pub(super) fn asin(x: Num<'_>) -> Num<'_> {
    let (is_acos, arc) = asin_or_acos(x.abs());
    is_acos.select(add_quarter_turns(x.constant(1), -arc), arc.rounded()).copysign(x)
}

pub(super) fn acos(x: Num<'_>) -> Num<'_> {
    let ((is_acos, arc), negative) = (asin_or_acos(x.abs()), x.lt(0));
    let quarters = is_acos.select(negative.select(x.constant(2), 0), 1);
    add_quarter_turns(quarters, (-arc).unless(is_acos ^ negative, arc))
}

pub(super) fn atan(x: Num<'_>) -> Num<'_> {
    atan2(x, x.constant(1))
}

pub(super) fn atan2<'b>(y: Num<'b>, x: Num<'b>) -> Num<'b> {
    let (rise, run) = (y.abs(), x.abs());
    let (steep, left) = (rise.gt(run), x.is_negative());
    let (small, large) = (rise.unless(steep, run), run.unless(steep, rise));
    let slope = (small / large).unless(small.eq(0) & large.eq(0), 0);
    // The error in the angle that comes from rounding the slope. Where this estimate is NaN or too
    // large to be right, the true error is negligible.
    let error = (-slope).fma(large, small).approx_div(small.mul_add(slope, large));
    let error = error.abs().le(slope * two_to(-x.format().mantissa_bits)).select(error, 0);
    let square = slope * slope;
    let low = (square * slope).mul_add(square.polynomial(x.format().atan), error);
    let diagonal = Pair::constant(x, &x.format().half_pi).map(|part| 0.5 * part);
    let arc = Pair { high: slope, low }.unless(small.eq(large) & large.gt(0), diagonal);
    let quarters = steep.select(1, left.select(x.constant(2), 0));
    add_quarter_turns(quarters, arc.unless(steep ^ left, -arc)).copysign(y)
}
