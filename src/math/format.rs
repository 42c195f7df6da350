//! The constants in which the `float` and `double` versions of a formula differ.

/// A format's sizes, constants and polynomials.
///
/// Each constant is a sum of floats of decreasing magnitude. A polynomial `P` lists its lowest term
/// first.
pub(super) struct Format {
    pub mantissa_bits: i32,
    pub bias: i32,
    pub ln_2: [f64; 2],
    pub log2_e: [f64; 2],
    pub two_thirds: [f64; 2],
    pub half_pi: [f64; 3],
    /// `exp(r) = 1 + r + r² P(r)` for `|r| <= ln(2) / 2`.
    pub exp: &'static [f64],
    /// `log(1 + f) = f + f² P(f)` for `1 + f` from `√½` to `√2`.
    pub log: &'static [f64],
    /// `log((1 + s) / (1 - s)) = 2s + ⅔s³ + s⁵ P(s²)` on the same range, with extra precision.
    pub extended_log: &'static [f64],
    /// `1 / cbrt(1 + f) = P(f)` on the same range, to 16 bits.
    pub inverse_cbrt: &'static [f64],
    /// `sin(r) = r + r³ P(r²)` for `|r| <= 0.79`.
    pub sin: &'static [f64],
    /// `cos(r) = 1 + r² P(r²)` for `|r| <= 0.79`.
    pub cos: &'static [f64],
    /// `asin(x) = x + x³ P(x²)` for `|x| <= ½`.
    pub asin: &'static [f64],
    /// `atan(x) = x + x³ P(x²)` for `|x| <= 1`.
    pub atan: &'static [f64],
    /// `sinh(x) = x + x³ P(x²)` for `|x| <= 1`.
    pub sinh: &'static [f64],
    /// `tanh(x) = x + x³ P(x²)` for `|x| <= 1.0625`.
    pub tanh: &'static [f64],
    /// `tanh(x) = 1 + e P(e)` for larger `x`, where `e = exp(-2x)`.
    pub tanh_tail: &'static [f64],
    /// `erf(x) = x + x P(x²)` for `|x| <= 1`.
    pub erf: &'static [f64],
    /// `erf(x) = 1 - 2^P(x - 1)` from 1 to 4 (`float`) or 6 (`double`), past which it rounds to 1.
    pub erf_tail: &'static [f64],
}

impl Format {
    /// The "magic number" for rounding. Its last place is 1, so adding it to a far smaller number
    /// rounds that to an integer, which is left in the low bits of the sum.
    pub fn rounder(&self) -> f64 {
        1.5 * two_to(self.mantissa_bits)
    }

    /// A bound above which `x² + 1` rounds to `x²`.
    pub fn large_square_bound(&self) -> f64 {
        two_to(self.mantissa_bits / 2 + 2)
    }
}

/// An exact power of two in the normal range of `f64`.
pub(super) fn two_to(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}
