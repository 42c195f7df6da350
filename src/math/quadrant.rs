//! Takes whole quarter turns off an angle of any size.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::TWO_OVER_PI;
use super::emit::formula;
use super::format::two_to;
use super::num::Num;
use super::pair::Pair;
use crate::{AddressSpace, Builder, F64, Global, I64, I128, Linkage, Value};

/// An angle as a count of quarter turns, of which two bits are right, and at most 0.79 more.
pub(super) struct Reduced<'b> {
    pub quarters: Num<'b>,
    pub rest: Pair<'b>,
}

/// Reduces an angle that is not negative. The rest of infinity is NaN.
pub(super) fn reduce(x: Num<'_>) -> Reduced<'_> {
    let b = x.b;
    let limit = two_to(x.format().mantissa_bits * 3 / 4);
    let parts = b.if_else((x.gt(limit) & x.is_finite()).value, || huge(x), || small(x));
    Reduced {
        quarters: x.with(parts[0]),
        rest: Pair { high: x.with(parts[1]), low: x.with(parts[2]) },
    }
}

/// Subtracts a multiple of each of the three parts of π/2, the first two exactly.
fn small(x: Num<'_>) -> Vec<Value> {
    let [first, second, third] = x.format().half_pi;
    let (whole, quarters) = x.round_times(FRAC_2_PI);
    let rest = Pair::product(whole, x.constant(-second)) + whole.fma(-first, x);
    let rest = Pair { low: whole.mul_add(-third, rest.low), ..rest }.normalised();
    vec![quarters.value, rest.high.value, rest.low.value]
}

fn huge(x: Num<'_>) -> Vec<Value> {
    let wide = [x.b.fpext(x.value, F64).into()];
    let parts = formula!(x.b, "reduce_angle", Outlined, wide, 3, |x| long_reduction(x));
    let (quarters, high, low) = (x.with(parts[0]), x.with(parts[1]), x.with(parts[2]));
    let narrow = high.cast(Builder::fptrunc, x.ty());
    let low = (high - narrow.cast(Builder::fpext, F64) + low).cast(Builder::fptrunc, x.ty());
    vec![quarters.cast(Builder::fptosi, x.bits().ty()).value, narrow.value, low.value]
}

/// Payne and Hanek's method: only 192 bits of 2/π matter to `x * 2/π` modulo 4, since earlier ones
/// add whole turns and later ones too little.
fn long_reduction(x: Num<'_>) -> [Num<'_>; 3] {
    let wide = |word: Num<'_>| word.cast(Builder::zext, I128).value;
    let significand = x.with(wide(x.bits() & ((1i64 << 52) - 1) | (1i64 << 52)));
    let first_bit = (x.bits() >> 52) - (1075 - 62);
    let (table, shift) = (table(x.b), first_bit & 63);
    let words = [0, 1, 2, 3].map(|i| x.with(x.b.load(x.b.gep(table, (0, (first_bit >> 6) + i)))));
    let [high, middle, low] = [0, 1, 2].map(|i| {
        let next = words[i + 1].unsigned_shr(1).unsigned_shr(shift ^ 63);
        significand * wide(words[i] << shift | next)
    });
    // Two whole bits and 126 of fraction, of which no double cancels more than 61.
    let turns = (high << 64) + middle + low.unsigned_shr(64);
    let quarters = (turns + (1u128 << 125)).unsigned_shr(126).cast(Builder::trunc, I64);
    let fraction = turns << 2;
    let [top, middle, bottom] =
        [(86, -1), (43, (1i64 << 43) - 1), (0, (1 << 43) - 1)].map(|(at, mask)| {
            x.with_int((fraction >> at).cast(Builder::trunc, I64) & mask) * two_to(at - 128)
        });
    let fraction = Pair::sum(top, middle).plus(bottom).normalised();
    let rest = (fraction * Pair::constant(x, &x.format().half_pi)).normalised();
    [x.with_int(quarters), rest.high, rest.low]
}

fn table(b: &Builder<'_>) -> Value {
    let words = b.const_aggregate(I64.array(TWO_OVER_PI.len() as u64), TWO_OVER_PI);
    let space = if b.target().is_gpu() { AddressSpace::GLOBAL } else { AddressSpace::GENERIC };
    let table = Global::new(words).constant().linkage(Linkage::Internal).address_space(space);
    b.global("llscribe.two_over_pi", table)
}
