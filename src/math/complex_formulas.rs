//! Formulas for complex numbers. Most scale their operands, so that no intermediate overflows.

use std::f64::consts::{LN_2, LOG2_E};

use super::elementary;
use super::format::two_to;
use super::logarithm::log_of_pair;
use super::num::Num;
use super::pair::Pair;

/// Wraps the public real functions for `Num`. Calling those keeps their outlined code shared.
macro_rules! real_functions {
    ($($name:ident($($other:ident)?))*) => {$(
        fn $name<'b>(x: Num<'b>, $($other: Num<'b>)?) -> Num<'b> {
            x.with(elementary::$name(x.b, x, $($other)?))
        }
    )*};
}

real_functions! { exp() exp2() expm1() sin() cos() tan() sinh() cosh() pow(y) atan2(y) }

/// A complex number inside a formula.
#[derive(Clone, Copy)]
pub(super) struct Z<'b> {
    pub re: Num<'b>,
    pub im: Num<'b>,
}

/// Arithmetic.
impl<'b> Z<'b> {
    pub fn add(self, other: Self) -> Self {
        Z { re: self.re + other.re, im: self.im + other.im }
    }

    pub fn sub(self, other: Self) -> Self {
        Z { re: self.re - other.re, im: self.im - other.im }
    }

    pub fn neg(self) -> Self {
        self.map(|part| -part)
    }

    pub fn mul(self, Z { re, im }: Self) -> Self {
        Z { re: self.re * re - self.im * im, im: self.re * im + self.im * re }
    }

    pub fn div(self, other: Self) -> Self {
        let ((numerator, numerator_power), (denominator, denominator_power)) =
            (self.scaled_from_extremes(), other.scaled_from_extremes());
        let quotient = numerator
            .smith_div(denominator)
            .map(|part| part.scale(numerator_power - denominator_power));
        // Where that gives NaN in both parts, recover the infinities and zeros of C99's Annex G.
        let infinity = self.re.constant(f64::INFINITY);
        let by_zero = self.map(|part| part * infinity.copysign(other.re));
        let infinite = self.direction().mul(other.conjugate()).map(|part| part * infinity);
        let zero = self.mul(other.direction().conjugate()).map(|part| part * 0.0);
        let recovered = quotient
            .unless(self.is_finite() & other.is_infinite(), zero)
            .unless(self.is_infinite() & other.is_finite(), infinite)
            .unless(other.equals(0), by_zero);
        quotient.unless(quotient.re.is_nan() & quotient.im.is_nan(), recovered)
    }

    /// Smith's method, which divides by the divisor's larger part first, and so squares nothing.
    fn smith_div(self, other: Self) -> Self {
        let steep = other.re.abs().lt(other.im.abs());
        let (numerator, denominator) =
            (self.unless(steep, self.div_i()), other.unless(steep, other.div_i()));
        let ratio = denominator.im / denominator.re;
        let divisor = denominator.im.mul_add(ratio, denominator.re);
        Z {
            re: numerator.im.fma(ratio, numerator.re),
            im: (-numerator.re).fma(ratio, numerator.im),
        }
        .map(|part| part / divisor)
    }

    pub fn abs(self) -> Num<'b> {
        let (unit, power) = self.scaled_to_unit();
        (unit.plain_abs() * self.re.two_to(power)).unless(self.is_infinite(), f64::INFINITY)
    }

    pub fn sign(self) -> Self {
        let (unit, _) = self.scaled_to_unit();
        let length = unit.plain_abs();
        unit.map(|part| part / length).unless(self.equals(0), self.real(0.0))
    }

    pub fn sqrt(self) -> Self {
        let (z, power) = self.scaled_from_extremes();
        let large = (0.5 * (z.re.abs() + z.abs())).sqrt() * z.re.two_to(power >> 1);
        let small = (self.im.abs() / (large + large)).unless(self.equals(0), 0);
        let root = Z { re: large, im: small }.unless(self.re.lt(0), Z { re: small, im: large });
        let root = root.map(|part| part.unless(self.im.is_infinite(), f64::INFINITY));
        Z { im: root.im.copysign(self.im), ..root }
    }

    pub fn rsqrt(self) -> Self {
        self.real(1.0).div(self.sqrt())
    }
}

/// Exponentials and logarithms.
impl<'b> Z<'b> {
    pub fn exp(self) -> Self {
        Z::polar(LargeFactor { whole: exp(self.re), root: exp(0.5 * self.re), rest: 1.0 }, self.im)
    }

    pub fn exp2(self) -> Self {
        let length = LargeFactor { whole: exp2(self.re), root: exp2(0.5 * self.re), rest: 1.0 };
        Z::polar(length, self.im * LN_2)
    }

    pub fn expm1(self) -> Self {
        let (exp, half_sine) = (self.exp(), sin(0.5 * self.im));
        let near = expm1(self.re).mul_add(cos(self.im), -2.0 * half_sine * half_sine);
        Z { re: self.re.abs().lt(1).select(near, exp.re - 1), ..exp }
    }

    pub fn logistic(self) -> Self {
        let negative = self.re.lt(0);
        let (small, one) = (self.neg().unless(negative, self).exp(), self.real(1.0));
        one.unless(negative, small).div(one.add(small))
    }

    pub fn log(self) -> Self {
        self.log_of_sum(self.re.constant(0))
    }

    pub fn log2(self) -> Self {
        self.log().map(|part| part * LOG2_E)
    }

    pub fn log1p(self) -> Self {
        let sum = Pair::sum(self.re, self.re.constant(1));
        Z { re: sum.high, ..self }.log_of_sum(sum.low)
    }

    /// `log(self + low)` for a tiny real `low`. Exact squares avoid cancellation near `|z| = 1`.
    fn log_of_sum(self, low: Num<'b>) -> Self {
        let (unit, power) = self.scaled_to_unit();
        let low = low * low.two_to(-power);
        let squares = Pair::product(unit.re, unit.re) + Pair::product(unit.im, unit.im);
        let squares = squares.add_low(low * (unit.re + unit.re + low));
        let re = (0.5 * log_of_pair(squares, Some(power + power)))
            .unless(self.equals(0), f64::NEG_INFINITY)
            .unless(!self.is_finite(), f64::NAN)
            .unless(self.is_infinite(), f64::INFINITY);
        Z { re, im: atan2(self.im, self.re) }
    }

    pub fn pow(self, exponent: Self) -> Self {
        let (log, length, real) = (self.log(), self.abs(), exponent.im.eq(0));
        let product = exponent.mul(log);
        // A real power is more accurate than an exponential, as long as each factor is in range.
        let factors = [pow(length, exponent.re), exp(-exponent.im * log.im)];
        let least = two_to(1 - length.format().bias);
        let [a, b, c] = [length, factors[0], factors[1]].map(|x| x.ge(least) & x.is_finite());
        let whole = (a & b & c).select(factors[0] * factors[1], exp(product.re));
        Z::polar(LargeFactor { whole, root: exp(0.5 * product.re), rest: 1.0 }, product.im)
            .unless(real & self.equals(0) & exponent.re.gt(0), self.real(0.0))
            .unless(real & self.equals(f64::INFINITY), Z { re: factors[0], ..self.real(0.0) })
            .unless(self.equals(1) | exponent.equals(0), self.real(1.0))
    }

    /// `length * (cos(angle) + i sin(angle))`.
    fn polar(length: LargeFactor<'b>, angle: Num<'b>) -> Self {
        Z { re: length.times(cos(angle)), im: length.times(sin(angle)) }
    }
}

/// Trigonometry.
impl<'b> Z<'b> {
    pub fn sin(self) -> Self {
        self.hyperbolic_mix(sin(self.re), cos(self.re))
    }

    pub fn cos(self) -> Self {
        self.hyperbolic_mix(cos(self.re), -sin(self.re))
    }

    /// `even * cosh(im) + i * odd * sinh(im)`.
    fn hyperbolic_mix(self, even: Num<'b>, odd: Num<'b>) -> Self {
        let (a, root) = (self.im.abs(), exp(0.5 * self.im.abs()));
        let [cosh, sinh] = [cosh(a), sinh(a)].map(|whole| LargeFactor { whole, root, rest: 0.5 });
        Z { re: cosh.times(even), im: sinh.times(odd.unless(self.im.is_negative(), -odd)) }
    }

    pub fn tan(self) -> Self {
        self.div_i().tanh().div_i().neg()
    }

    /// Kahan's formula, in which nothing cancels near the poles.
    pub fn tanh(self) -> Self {
        let (t, s) = (tan(self.im), sinh(self.re));
        let secant_squared = t.mul_add(t, 1);
        let divisor = (secant_squared * s).mul_add(s, 1);
        let near = Z { re: secant_squared * s * s.mul_add(s, 1).sqrt(), im: t };
        let decay = exp(-self.re.abs());
        let im = (4.0 * t / secant_squared * decay * decay)
            .unless(self.re.is_infinite() & t.is_nan(), 0);
        let far = Z { re: s.constant(1).copysign(s).unless(im.is_nan(), im), im };
        let saturated = self.re.abs().gt(s.format().mantissa_bits / 2);
        let z = near.map(|part| part / divisor).unless(saturated, far);
        Z { im: z.im.unless(self.im.eq(0), self.im), ..z }
    }

    pub fn atan2(self, x: Self) -> Self {
        // Only the ratio matters, so both shrink or grow until their squares are in range.
        let (_, power) = Z { re: self.larger_part(), im: x.larger_part() }.scaled_to_unit();
        let [y, x] = [self, x].map(|z| z.map(|part| part * part.two_to(-power)));
        let length = x.mul(x).add(y.mul(y)).sqrt();
        x.sub(y.div_i()).div(length).log().div_i()
    }
}

/// A positive factor in two forms: `whole`, which may have overflowed, and `root² * rest`.
#[derive(Clone, Copy)]
struct LargeFactor<'b> {
    whole: Num<'b>,
    root: Num<'b>,
    rest: f64,
}

impl<'b> LargeFactor<'b> {
    /// The product with `x`, which overflows only if the true product does, and is 0 for 0.
    fn times(self, x: Num<'b>) -> Num<'b> {
        let in_steps = self.root * self.rest * x * self.root;
        (self.whole * x).unless(self.whole.is_infinite(), in_steps).unless(x.eq(0), x)
    }
}

/// Parts, tests and scaling.
impl<'b> Z<'b> {
    fn map(self, part: impl Fn(Num<'b>) -> Num<'b>) -> Self {
        Z { re: part(self.re), im: part(self.im) }
    }

    fn unless(self, condition: Num<'b>, instead: Self) -> Self {
        Z { re: self.re.unless(condition, instead.re), im: self.im.unless(condition, instead.im) }
    }

    /// A real constant of the same type.
    fn real(self, value: f64) -> Self {
        Z { re: self.re.constant(value), im: self.re.constant(0) }
    }

    fn conjugate(self) -> Self {
        Z { im: -self.im, ..self }
    }

    /// `z / i`.
    fn div_i(self) -> Self {
        Z { re: self.im, im: -self.re }
    }

    fn equals(self, real: impl Into<f64>) -> Num<'b> {
        self.re.eq(real.into()) & self.im.eq(0)
    }

    fn is_finite(self) -> Num<'b> {
        self.re.is_finite() & self.im.is_finite()
    }

    fn is_infinite(self) -> Num<'b> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    /// ±1 for each infinite part, and ±0 for others.
    fn direction(self) -> Self {
        self.map(|part| part.is_infinite().select(part.constant(1), 0).copysign(part))
    }

    fn larger_part(self) -> Num<'b> {
        self.re.abs().max(self.im.abs())
    }

    /// `|z|` with no guard against overflow or underflow.
    fn plain_abs(self) -> Num<'b> {
        self.re.mul_add(self.re, self.im * self.im).sqrt()
    }

    /// The number as `unit * 2^power`, where `unit` is near enough to 1 to be squared safely.
    fn scaled_to_unit(self) -> (Self, Num<'b>) {
        let format = self.re.format();
        let field = self.larger_part().bits() >> format.mantissa_bits;
        let power = field.max(1).min(2 * format.bias - 1) - format.bias;
        let factor = self.re.two_to(-power);
        (self.map(|part| part * factor), power)
    }

    /// The number as `scaled * 2^power` for an even power, which is 0 except near the ends of the
    /// range. Unlike `scaled_to_unit`, this keeps a part that is far smaller than the other.
    fn scaled_from_extremes(self) -> (Self, Num<'b>) {
        let (size, format) = (self.larger_part(), self.re.format());
        let lift = 2 * format.mantissa_bits;
        let power = size.bits().constant(0).unless(size.gt(two_to(format.bias - 2)), 2);
        let power = power.unless(size.lt(two_to(lift - format.bias)), -lift);
        let factor = size.two_to(-power);
        (self.map(|part| part * factor), power)
    }
}
