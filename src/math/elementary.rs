//! The public elementary functions: for each, its formula and whether that is inlined.

use super::formula::{Placement, emit_formula};
use super::{exponential, logarithm, power, trigonometric};
use crate::{Builder, Operand, Value};

/// Defines public functions from their names, placements, formulas and doc comments.
macro_rules! functions {
    ($($name:ident($($arg:ident),+) $placement:ident $formula:path, $doc:literal)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(b: &Builder<'_>, $($arg: impl Into<Operand>),+) -> Value {
            let operands = [$($arg.into()),+];
            emit_formula(b, stringify!($name), Placement::$placement, operands, |[$($arg),+]| {
                [$formula($($arg),+)]
            })[0]
        }
    )*};
}

functions! {
    exp(x) InlineF32 exponential::exp, "`e^x`. A GPU's `float` has the error of `ex2.approx`."
    exp2(x) InlineF32 exponential::exp2, "`2^x`, which is exact for a whole `x`."
    expm1(x) Outlined exponential::expm1, "`e^x - 1`, which keeps its precision near 0."
    logistic(x) InlineF32 exponential::logistic, "`1 / (1 + e^-x)`, the sigmoid."
    erf(x) InlineF32 exponential::erf, "The error function."
    sinh(x) Outlined exponential::sinh, "The hyperbolic sine."
    cosh(x) Outlined exponential::cosh, "The hyperbolic cosine."
    tanh(x) InlineF32 exponential::tanh, "The hyperbolic tangent."
    log(x) InlineF32 logarithm::log, "The natural logarithm."
    log2(x) InlineF32 logarithm::log2, "The logarithm to base 2, which is exact for powers of 2."
    log1p(x) Outlined logarithm::log1p, "`log(1 + x)`, which keeps its precision near 0."
    asinh(x) Outlined logarithm::asinh, "The inverse hyperbolic sine."
    acosh(x) Outlined logarithm::acosh, "The inverse hyperbolic cosine."
    atanh(x) Outlined logarithm::atanh, "The inverse hyperbolic tangent."
    pow(x, y) Outlined power::pow, "`x^y`. Either may be a literal."
    rsqrt(x) Inline power::rsqrt, "`1 / sqrt(x)`."
    cbrt(x) Outlined power::cbrt, "The cube root."
    sin(x) Outlined trigonometric::sin, "The sine of any number of radians."
    cos(x) Outlined trigonometric::cos, "The cosine of any number of radians."
    tan(x) Outlined trigonometric::tan, "The tangent of any number of radians."
    asin(x) Outlined trigonometric::asin, "The inverse sine, from -π/2 to π/2."
    acos(x) Outlined trigonometric::acos, "The inverse cosine, from 0 to π."
    atan(x) Outlined trigonometric::atan, "The inverse tangent, from -π/2 to π/2."
    atan2(y, x) Outlined trigonometric::atan2, "The angle of the point `(x, y)`, from -π to π."
}
