//! Approximations that take one to five GPU instructions, for callers who choose them.
//!
//! They apply to `float` and `half` on a GPU. For `double`, and on other targets, each is the
//! accurate function of the same name. Subnormal operands and results may count as zero.

use std::f64::consts::{LN_2, LOG2_E};

use super::emit::formula;
use super::exponential::EX2;
use super::logarithm::LG2;
use super::num::Num;
use crate::{Builder, F64, Operand, Value};

macro_rules! approximations {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),+) = $formula:expr, else $accurate:path;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(b: &Builder<'_>, $($arg: impl Into<Operand>),+) -> Value {
            let operands = [$($arg.into()),+];
            let double = operands.iter().filter_map(|x| x.ty()).any(|ty| ty.scalar() == F64);
            let [$($arg),+] = operands;
            if double || !b.target().is_gpu() {
                return $accurate(b, $($arg),+);
            }
            formula!(b, stringify!($name), Inline, operands, 1, |$($arg),+| [$formula])[0]
        }
    )*};
}

approximations! {
    /// `e^x`, with an error that grows by about 1 ULP for each unit of `|x|`.
    exp(x) = (x * LOG2_E).hardware(EX2), else super::exp;
    /// `2^x`, within about 2 ULP.
    exp2(x) = x.hardware(EX2), else super::exp2;
    /// The natural logarithm. Near 1 the error is absolute, about 2^-22.
    log(x) = x.hardware(LG2) * LN_2, else super::log;
    /// The logarithm to base 2. Near 1 the error is absolute, about 2^-22.
    log2(x) = x.hardware(LG2), else super::log2;
    /// `x^y` for a positive `x`, as `exp2(y * log2(x))`.
    pow(x, y) = (y * x.hardware(LG2)).hardware(EX2), else super::pow;
    /// The sine, with an absolute error of 2^-20.5 from -2π to 2π, and more outside.
    sin(x) = x.hardware("llvm.nvvm.sin.approx.ftz.f"), else super::sin;
    /// The cosine, with an absolute error of 2^-20.5 from -2π to 2π, and more outside.
    cos(x) = x.hardware("llvm.nvvm.cos.approx.ftz.f"), else super::cos;
    /// The hyperbolic tangent, with an absolute error of about 2^-21.
    tanh(x) = falling_step(x * (2.0 * LOG2_E)).fma(-2, 1), else super::tanh;
    /// `1 / (1 + e^-x)`, with the error of [`exp`] and 3 ULP more.
    logistic(x) = falling_step(x * -LOG2_E), else super::logistic;
    /// `x / y`, within 2 ULP if `|y|` is from 2^-126 to 2^126.
    div(x, y) = x.rough_div(y), else Builder::fdiv;
}

/// `1 / (1 + 2^x)`.
fn falling_step(x: Num<'_>) -> Num<'_> {
    x.constant(1).rough_div(1.0 + x.hardware(EX2))
}
