//! Fast approximations that take one to five GPU instructions.
//!
//! They apply to `float` and `half` on a GPU. For `double`, and on other targets, each is the
//! accurate function of the same name. Subnormal operands and results may count as zero.

use std::f64::consts::{LN_2, LOG2_E};

use super::elementary;
use super::formula::{Placement, emit_formula};
use super::num::Num;
use crate::ir::Intrinsic::{ApproxCosFtz, ApproxEx2Ftz, ApproxLg2Ftz, ApproxSinFtz};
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
            let name = stringify!($name);
            emit_formula(b, name, Placement::Inline, operands, |[$($arg),+]| [$formula])[0]
        }
    )*};
}

approximations! {
    /// `e^x`, with an error that grows by about 1 ULP for each unit of `|x|`.
    exp(x) = (x * LOG2_E).approx(ApproxEx2Ftz), else elementary::exp;
    /// `2^x`, within about 2 ULP.
    exp2(x) = x.approx(ApproxEx2Ftz), else elementary::exp2;
    /// The natural logarithm. Near 1 the error is absolute, about 2^-22.
    log(x) = x.approx(ApproxLg2Ftz) * LN_2, else elementary::log;
    /// The logarithm to base 2. Near 1 the error is absolute, about 2^-22.
    log2(x) = x.approx(ApproxLg2Ftz), else elementary::log2;
    /// `x^y` for a positive `x`, as `exp2(y * log2(x))`.
    pow(x, y) = (y * x.approx(ApproxLg2Ftz)).approx(ApproxEx2Ftz), else elementary::pow;
    /// The sine, with an absolute error of 2^-20.5 from -2π to 2π, and more outside.
    sin(x) = x.approx(ApproxSinFtz), else elementary::sin;
    /// The cosine, with an absolute error of 2^-20.5 from -2π to 2π, and more outside.
    cos(x) = x.approx(ApproxCosFtz), else elementary::cos;
    /// The hyperbolic tangent, with an absolute error of about 2^-21.
    tanh(x) = inverse_1p_exp2(x * (2.0 * LOG2_E)).fma(-2, 1), else elementary::tanh;
    /// `1 / (1 + e^-x)`, with the error of [`exp`] and 3 ULP more.
    logistic(x) = inverse_1p_exp2(x * -LOG2_E), else elementary::logistic;
    /// `x / y`, within 2 ULP if `|y|` is from 2^-126 to 2^126.
    div(x, y) = x.approx_div(y), else Builder::fdiv;
}

/// `1 / (1 + 2^x)`.
fn inverse_1p_exp2(x: Num<'_>) -> Num<'_> {
    x.constant(1).approx_div(1.0 + x.approx(ApproxEx2Ftz))
}
