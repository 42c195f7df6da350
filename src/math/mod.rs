//! Elementary functions, narrow floats and complex numbers, written as IR.
//!
//! The code needs neither libdevice nor libm. Functions take `half`, `float` or `double`, as
//! scalars or vectors, and ignore the caller's fast-math flags. They are within 2 ULP (4 for
//! [`pow`] and [`tan`]), keep subnormals, and have C99's special values. The manual's page on maths
//! has the measured errors, and what the GPU's own approximations add to [`exp`] and [`rsqrt`].
//!
//! Exact operations are the builder's: [`sqrt`](crate::Builder::sqrt),
//! [`frem`](crate::Builder::frem) (C's `fmod`), [`floor`](crate::Builder::floor),
//! [`ceil`](crate::Builder::ceil), [`ftrunc`](crate::Builder::ftrunc),
//! [`round`](crate::Builder::round), [`rint`](crate::Builder::rint),
//! [`minimum`](crate::Builder::minimum) and [`maximum`](crate::Builder::maximum).
//!
//! ```
//! use llscribe::{F32, Module, Target, math};
//!
//! let module = Module::new("demo", Target::nvptx64());
//! module.function("softplus", F32, [F32], |b, [x]| math::log1p(b, math::exp(b, x)));
//! let text = module.finish()?.to_string();
//! assert!(text.contains("define internal float @llscribe"));
//! # Ok::<(), llscribe::Error>(())
//! ```

// The formulas are `#[inline]` so that only a crate that uses one compiles it. The operations that
// they are made of are `#[inline(never)]`, which keeps each formula small.
mod circular;
#[rustfmt::skip]
mod coefficients;
mod complex;
mod complex_formulas;
mod convert;
mod emit;
mod exponential;
pub mod fast;
mod format;
mod logarithm;
mod narrow;
mod num;
mod pair;
mod power;
mod quadrant;

pub use complex::Complex;
pub use convert::{convert, reduce_precision};
use emit::formula;

use crate::{Builder, Operand, Value};

/// Defines public functions from their names, placements, formulas and doc comments.
macro_rules! functions {
    ($($name:ident($($arg:ident),+) $placement:ident $formula:path, $doc:literal)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(b: &Builder<'_>, $($arg: impl Into<Operand>),+) -> Value {
            let operands = [$($arg.into()),+];
            formula!(b, stringify!($name), $placement, operands, 1, |$($arg),+| {
                [$formula($($arg),+)]
            })[0]
        }
    )*};
}

functions! {
    exp(x) InlineFloat exponential::exp, "`e^x`. A GPU's `float` has the error of `ex2.approx`."
    exp2(x) InlineFloat exponential::exp2, "`2^x`, which is exact for a whole `x`."
    expm1(x) Outlined exponential::expm1, "`e^x - 1`, which keeps its precision near 0."
    logistic(x) InlineFloat exponential::logistic, "`1 / (1 + e^-x)`, the sigmoid."
    erf(x) InlineFloat exponential::erf, "The error function."
    sinh(x) Outlined exponential::sinh, "The hyperbolic sine."
    cosh(x) Outlined exponential::cosh, "The hyperbolic cosine."
    tanh(x) InlineFloat exponential::tanh, "The hyperbolic tangent."
    log(x) InlineFloat logarithm::log, "The natural logarithm."
    log2(x) InlineFloat logarithm::log2, "The logarithm to base 2, which is exact for powers of 2."
    log1p(x) Outlined logarithm::log1p, "`log(1 + x)`, which keeps its precision near 0."
    asinh(x) Outlined logarithm::asinh, "The inverse hyperbolic sine."
    acosh(x) Outlined logarithm::acosh, "The inverse hyperbolic cosine."
    atanh(x) Outlined logarithm::atanh, "The inverse hyperbolic tangent."
    pow(x, y) Outlined power::pow, "`x^y`. Either may be a literal."
    rsqrt(x) Inline power::rsqrt, "`1 / sqrt(x)`."
    cbrt(x) Outlined power::cbrt, "The cube root."
    sin(x) Outlined circular::sin, "The sine of any number of radians."
    cos(x) Outlined circular::cos, "The cosine of any number of radians."
    tan(x) Outlined circular::tan, "The tangent of any number of radians."
    asin(x) Outlined circular::asin, "The inverse sine, from -π/2 to π/2."
    acos(x) Outlined circular::acos, "The inverse cosine, from 0 to π."
    atan(x) Outlined circular::atan, "The inverse tangent, from -π/2 to π/2."
    atan2(y, x) Outlined circular::atan2, "The angle of the point `(x, y)`, from -π to π."
}
