//! Range reduction for the trigonometric functions: `x = quarters * π/2 + rest`, for any `x`.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::TWO_OVER_PI;
use super::format::two_to;
use super::formula::{Placement, emit_formula};
use super::num::Num;
use super::pair::Pair;
use crate::{Builder, F64, Global, I64, I128, Linkage, Value};

/// An angle as `quarters * π/2 + rest`, where `|rest| <= 0.79`. Only the low two bits of `quarters`
/// are meaningful.
pub(super) struct Reduced<'b> {
    pub quarters: Num<'b>,
    pub rest: Pair<'b>,
}

/// Reduces an angle that is not negative. For infinity, `rest` is NaN.
pub(super) fn reduce(x: Num<'_>) -> Reduced<'_> {
    let b = x.b;
    let limit = two_to(x.format().mantissa_bits * 3 / 4);
    let is_large = x.gt(limit) & x.is_finite();
    let parts = b.if_else(is_large.value, || reduce_large(x), || reduce_small(x));
    let [quarters, high, low] = parts.map(|part| x.with(part));
    Reduced { quarters, rest: Pair { high, low } }
}

/// Cody and Waite's method: subtracts a multiple of each of three parts of π/2, the first two
/// exactly. Gives the quarters, and the high and low parts of the rest.
fn reduce_small(x: Num<'_>) -> [Value; 3] {
    let [first, second, third] = x.format().half_pi;
    let (whole, quarters) = x.mul_round(FRAC_2_PI);
    let rest = Pair::product(whole, x.constant(-second)) + whole.fma(-first, x);
    let rest = Pair { low: whole.mul_add(-third, rest.low), ..rest }.normalised();
    [quarters.value, rest.high.value, rest.low.value]
}

/// Like [`reduce_small`], by a call of one shared [`payne_hanek`] on `double`.
fn reduce_large(x: Num<'_>) -> [Value; 3] {
    let wide = [x.b.fpext(x.value, F64).into()];
    let parts = emit_formula(x.b, "reduce_angle", Placement::Outlined, wide, |[x]| payne_hanek(x));
    let [quarters, high, low] = parts.map(|part| x.with(part));
    let narrow = high.cast(Builder::fptrunc, x.ty());
    let low = (high - narrow.cast(Builder::fpext, F64) + low).cast(Builder::fptrunc, x.ty());
    [quarters.cast(Builder::fptosi, x.bits().ty()).value, narrow.value, low.value]
}

/// Payne and Hanek's method: only 192 bits of 2/π matter to `x * 2/π` modulo 4, since earlier ones
/// add whole turns and later ones too little.
fn payne_hanek(x: Num<'_>) -> [Num<'_>; 3] {
    let wide = |word: Num<'_>| word.cast(Builder::zext, I128).value;
    let significand = x.with(wide(x.bits() & ((1i64 << 52) - 1) | (1i64 << 52)));
    // `x = significand * 2^(exponent - 1075)`. The table starts with a word for the integer part,
    // and the window starts with the two bits that give the quarters modulo 4.
    let first_bit = (x.bits() >> 52) - (1075 - 62);
    let (table, shift) = (two_over_pi_table(x.b), first_bit & 63);
    let words = [0, 1, 2, 3].map(|i| x.with(x.b.load(x.b.gep(table, (0, (first_bit >> 6) + i)))));
    let [high, middle, low] = [0, 1, 2].map(|i| {
        let next = words[i + 1].unsigned_shr(1).unsigned_shr(shift ^ 63);
        significand * wide(words[i] << shift | next)
    });
    // Fixed point, with 2 integer bits and 126 fraction bits. For any double, at most 61 leading
    // fraction bits cancel.
    let turns = (high << 64) + middle + low.unsigned_shr(64);
    let quarters = (turns + (1u128 << 125)).unsigned_shr(126).cast(Builder::trunc, I64);
    let fraction = turns << 2;
    let [top, middle, bottom] =
        [(86, -1), (43, (1i64 << 43) - 1), (0, (1 << 43) - 1)].map(|(at, mask)| {
            x.with_int((fraction >> at).cast(Builder::trunc, I64) & mask) * two_to(at - 128)
        });
    let fraction = Pair::sum(top, middle).add_low(bottom).normalised();
    let rest = (fraction * Pair::constant(x, &x.format().half_pi)).normalised();
    [x.with_int(quarters), rest.high, rest.low]
}

fn two_over_pi_table(b: &Builder<'_>) -> Value {
    let words = b.const_aggregate(I64.array(TWO_OVER_PI.len() as u64), TWO_OVER_PI);
    let table = Global::new(words).constant().linkage(Linkage::Internal);
    b.global("llscribe.two_over_pi", table)
}
