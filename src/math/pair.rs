//! Double-word arithmetic: a number held as the unevaluated sum of two floats, which has about
//! twice the precision of one.

use std::ops::{Add, Div, Mul, Neg};

use super::num::Num;

/// `high + low`, where `low` is the smaller. Overflow makes `low` NaN.
#[derive(Clone, Copy)]
pub(super) struct Pair<'b> {
    pub high: Num<'b>,
    pub low: Num<'b>,
}

impl<'b> Pair<'b> {
    pub fn exact(high: Num<'b>) -> Self {
        Pair { high, low: high.constant(0) }
    }

    /// A constant of the type of `like`, from its first two parts.
    pub fn constant(like: Num<'b>, parts: &[f64]) -> Self {
        Pair { high: like.constant(parts[0]), low: like.constant(parts[1]) }
    }

    /// The exact sum, by Knuth's TwoSum.
    pub fn sum(x: Num<'b>, y: Num<'b>) -> Self {
        let high = x + y;
        let from_y = high - x;
        Pair { high, low: (x - (high - from_y)) + (y - from_y) }
    }

    /// The exact sum in half the instructions, by Dekker's Fast2Sum. `large` must have the larger
    /// magnitude, or be 0.
    pub fn ordered_sum(large: Num<'b>, small: Num<'b>) -> Self {
        let high = large + small;
        Pair { high, low: small - (high - large) }
    }

    /// The exact product.
    pub fn product(x: Num<'b>, y: Num<'b>) -> Self {
        let high = x * y;
        Pair { high, low: x.fma(y, -high) }
    }

    /// Adds a small correction to the low part.
    pub fn add_low(self, small: Num<'b>) -> Self {
        Pair { low: self.low + small, ..self }
    }

    /// The same number with `low` below the last place of `high`, as multiplication, division
    /// and `sqrt` need.
    pub fn normalised(self) -> Self {
        Pair::ordered_sum(self.high, self.low)
    }

    pub fn rounded(self) -> Num<'b> {
        self.high + self.low
    }

    pub fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        let low = ((-high).fma(high, self.high) + self.low) / (high + high);
        Pair { high, low: low.unless(high.eq(0), 0) }
    }

    pub fn map(self, part: impl Fn(Num<'b>) -> Num<'b>) -> Self {
        Pair { high: part(self.high), low: part(self.low) }
    }

    /// `if condition { instead } else { self }`, as a `select` of each part.
    pub fn unless(self, condition: Num<'b>, instead: Self) -> Self {
        Pair {
            high: self.high.unless(condition, instead.high),
            low: self.low.unless(condition, instead.low),
        }
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Num::neg)
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Pair::sum(self.high, other.high).add_low(self.low + other.low)
    }
}

impl<'b> Add<Num<'b>> for Pair<'b> {
    type Output = Self;

    fn add(self, other: Num<'b>) -> Self {
        Pair::sum(self.high, other).add_low(self.low)
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self * other.high;
        Pair { low: self.high.mul_add(other.low, product.low), ..product }
    }
}

impl<'b> Mul<Num<'b>> for Pair<'b> {
    type Output = Self;

    fn mul(self, other: Num<'b>) -> Self {
        let product = Pair::product(self.high, other);
        Pair { low: self.low.mul_add(other, product.low), ..product }
    }
}

impl Div for Pair<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let high = self.high / other.high;
        let remainder = (-high).fma(other.high, self.high) + self.low;
        Pair { high, low: (-high).mul_add(other.low, remainder).approx_div(other.high) }
    }
}
