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

#[rustfmt::skip]
mod coefficients;
mod complex;
mod complex_formulas;
mod convert;
mod elementary;
mod exponential;
pub mod fast;
mod format;
mod formula;
mod logarithm;
mod narrow;
mod num;
mod pair;
mod power;
mod range_reduction;
mod trigonometric;

pub use complex::Complex;
pub use convert::{convert, reduce_precision};
pub use elementary::*;
