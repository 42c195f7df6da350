//! The trigonometric functions and their inverses.

use super::format::two_to;
use super::num::Num;
use super::pair::Pair;
use super::quadrant::{Reduced, reduce};

/// The sine of a reduced angle, with all but the first term in the low part.
fn small_sin(Pair { high: r, low }: Pair<'_>) -> Pair<'_> {
    let square = r * r;
    let bend = square.polynomial(r.format().sin).mul_add(r, -0.5 * low);
    Pair { high: r, low: bend.mul_add(square, low) }
}

/// The cosine of a reduced angle, with all but the first two terms in the low part.
fn small_cos(Pair { high: r, low }: Pair<'_>) -> Pair<'_> {
    let (square, terms) = (r * r, r.format().cos);
    let (slope, one) = (r * terms[0], r.constant(1));
    let high = slope.fma(r, one);
    let lost = (-r).mul_add(low, slope.fma(r, one - high));
    Pair { high, low: (square * square).mul_add(square.polynomial(&terms[1..]), lost) }
}

/// The sine of an angle that is not negative, after some more quarter turns.
fn shifted_sin(angle: Num<'_>, more_quarters: i32) -> Num<'_> {
    let Reduced { quarters, rest } = reduce(angle);
    let quarters = quarters + more_quarters;
    let value = (quarters & 1).eq(0).select(small_sin(rest).rounded(), small_cos(rest).rounded());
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
    let (sin, cos) = (small_sin(rest).normalised(), small_cos(rest).normalised());
    let odd = (quarters & 1).ne(0);
    let value = (sin.unless(odd, cos) / cos.unless(odd, sin)).rounded();
    value.unless(x.is_negative() ^ odd, -value)
}

/// `quarters * π/2 + angle`, for 0, 1 or 2 quarters and an angle that is smaller unless they are 0.
fn turned<'b>(quarters: Num<'b>, angle: Pair<'b>) -> Num<'b> {
    let [high, low, _] = quarters.format().half_pi;
    Pair::ordered_sum(quarters * high, angle.high).plus(quarters.mul_add(low, angle.low)).rounded()
}

/// `asin(a)` up to ½ and, where the flag is set, `acos(a)` beyond that.
fn short_arc(a: Num<'_>) -> (Num<'_>, Pair<'_>) {
    // acos(a) = 2 asin(sqrt((1 - a) / 2))
    let steep = a.gt(0.5);
    let square = steep.select(a.mul_add(-0.5, 0.5), a * a);
    let sine = Pair::exact(a).unless(steep, Pair::exact(square).sqrt());
    let low = (square * sine.high).mul_add(square.polynomial(a.format().asin), sine.low);
    let times = steep.select(a.constant(2), 1);
    (steep, Pair { low, ..sine }.map(|part| part * times))
}

pub(super) fn asin(x: Num<'_>) -> Num<'_> {
    let (steep, arc) = short_arc(x.abs());
    steep.select(turned(x.constant(1), -arc), arc.rounded()).copysign(x)
}

pub(super) fn acos(x: Num<'_>) -> Num<'_> {
    let ((steep, arc), negative) = (short_arc(x.abs()), x.lt(0));
    let quarters = steep.select(negative.select(x.constant(2), 0), 1);
    turned(quarters, (-arc).unless(steep ^ negative, arc))
}

pub(super) fn atan(x: Num<'_>) -> Num<'_> {
    atan2(x, x.constant(1))
}

pub(super) fn atan2<'b>(y: Num<'b>, x: Num<'b>) -> Num<'b> {
    let (rise, run) = (y.abs(), x.abs());
    let (steep, left) = (rise.gt(run), x.is_negative());
    let (small, large) = (rise.unless(steep, run), run.unless(steep, rise));
    let slope = (small / large).unless(small.eq(0) & large.eq(0), 0);
    // What rounding the slope took from the angle. It is NaN or wild only where it cannot matter.
    let lost = (-slope).fma(large, small).rough_div(small.mul_add(slope, large));
    let lost = lost.abs().le(slope * two_to(-x.format().mantissa_bits)).select(lost, 0);
    let square = slope * slope;
    let low = (square * slope).mul_add(square.polynomial(x.format().atan), lost);
    let diagonal = Pair::constant(x, &x.format().half_pi).map(|part| 0.5 * part);
    let arc = Pair { high: slope, low }.unless(small.eq(large) & large.gt(0), diagonal);
    let quarters = steep.select(1, left.select(x.constant(2), 0));
    turned(quarters, arc.unless(steep ^ left, -arc)).copysign(y)
}
