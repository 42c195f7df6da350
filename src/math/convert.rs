//! XLA's `convert` and `reduce-precision`, on any element type.

use super::complex::Complex;
use super::narrow::{add_rounding_bias, decode, encode};
use super::num::Num;
use crate::array::ElementType;
use crate::ir::{FloatFormat, ensure};
use crate::{Builder, F32, F64, Flags, I8, I32, Value};

/// Converts a value of `from.ir_type()`, or a vector of them, as XLA's `convert` does.
///
/// | To | Result |
/// |---|---|
/// | a float | rounded once, as by [`ElementType::float_to_bits`]; a NaN's payload may change |
/// | an integer, from a float | rounded toward zero and clamped; 0 for NaN |
/// | an integer, from an integer | truncated, or extended as the source's sign says |
/// | `pred` | whether the value is not 0 |
/// | a real type, from a complex one | the real part, converted |
///
/// ```
/// use llscribe::array::ElementType::{BF16, F32};
/// use llscribe::{I16, Module, Target, math};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.function("one", llscribe::F32, [], |b, []| {
///     math::convert(b, b.constant(I16, 0x3f80), BF16, F32)
/// });
/// assert!(module.finish()?.to_string().contains("ret float 1.0"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[track_caller]
pub fn convert(b: &Builder<'_>, x: Value, from: ElementType, to: ElementType) -> Value {
    b.build("convert", || {
        let scalars = x.ty().lanes().is_none() || !to.is_complex();
        ensure!(scalars, "there are no vectors of {to}");
        map_lanes(b, x, from, |x| convert_scalar(x, from, to))
    })
}

/// Rounds a float to fewer bits and keeps its type, as XLA's `reduce-precision` does.
///
/// The mantissa is rounded to the nearest, ties to even. Then what is too large for the exponent
/// becomes infinite, and what would be subnormal becomes zero. NaN stays NaN.
#[track_caller]
pub fn reduce_precision(
    b: &Builder<'_>,
    x: Value,
    element: ElementType,
    exponent_bits: u32,
    mantissa_bits: u32,
) -> Value {
    b.build("reduce_precision", || {
        ensure!(element.is_float(), "needs floats, but got {element}");
        ensure!(exponent_bits > 0, "the exponent needs at least one bit");
        // XLA widens the smallest types first, which decides what counts as subnormal.
        let wide = match element {
            ElementType::F8E8M0FNU => ElementType::F32,
            _ if element.bits() < 16 => ElementType::F16,
            _ => element,
        };
        let format = wide.float_format().unwrap_or(FloatFormat::FLOAT);
        map_lanes(b, x, element, |x| {
            let x = reduce_scalar(
                convert_scalar(x, element, wide),
                format,
                exponent_bits,
                mantissa_bits,
            );
            convert_scalar(x, wide, element)
        })
    })
}

/// Checks that `x` holds this element type, and applies `formula` to each lane.
fn map_lanes<'b>(
    b: &'b Builder<'b>,
    x: Value,
    element: ElementType,
    formula: impl Fn(Num<'b>) -> Num<'b>,
) -> Result<Value, String> {
    b.own(x)?;
    let ty = element.ir_type();
    ensure!(x.ty().scalar() == ty, "{element} is carried as {ty}, but got {}", x.ty());
    let lanes = || b.per_lane([x], |[value]| formula(Num { b, value }).value);
    Ok(b.fast_math(Flags::NONE, || b.only_if_used(lanes)))
}

fn convert_scalar(x: Num<'_>, from: ElementType, to: ElementType) -> Num<'_> {
    let b = x.b;
    if from == to {
        return x;
    }
    if from.is_complex() {
        let z = Complex::unpack(b, x.value);
        let part = |part| convert_scalar(x.with(part), from.component(), to.component());
        return match to {
            ElementType::Pred => part(z.re) | part(z.im),
            _ if to.is_complex() => {
                x.with(Complex { re: part(z.re).value, im: part(z.im).value }.pack(b))
            }
            _ => part(z.re),
        };
    }
    if to.is_complex() {
        let re = convert_scalar(x, from, to.component());
        return x.with(Complex { re: re.value, im: re.constant(0).value }.pack(b));
    }
    match from {
        ElementType::F64 => from_float(x, to),
        ElementType::F32 | ElementType::F16 => from_float(x.cast(Builder::fpext, F32), to),
        _ if from.is_float() => from_float(decode(x, from), to),
        _ => from_integer(x, from.is_signed(), to),
    }
}

/// Converts a `float` or a `double` to a real type.
fn from_float(x: Num<'_>, to: ElementType) -> Num<'_> {
    let ty = to.ir_type();
    match to {
        ElementType::Pred => x.with(x.b.fune(x, 0)).cast(Builder::zext, I8),
        _ if to.is_signed() => x.cast(Builder::fptosi_sat, ty),
        _ if to.is_integer() => x.cast(Builder::fptoui_sat, ty),
        ElementType::F64 => x.cast(Builder::fpext, ty),
        _ if ty.is_float() => x.cast(Builder::fptrunc, ty),
        _ if x.ty() == F32 => encode(x, to),
        _ => {
            let near = x.cast(Builder::fptrunc, F32);
            let back = near.cast(Builder::fpext, F64);
            encode(rounded_to_odd(near, back.ne(x), back.abs().gt(x.abs())), to)
        }
    }
}

fn from_integer<'b>(x: Num<'b>, signed: bool, to: ElementType) -> Num<'b> {
    let (b, ty) = (x.b, to.ir_type());
    let as_float = |ty| x.cast(if signed { Builder::sitofp } else { Builder::uitofp }, ty);
    match to {
        ElementType::Pred => x.ne(0).cast(Builder::zext, I8),
        _ if to.is_integer() && signed => x.cast(Builder::sext_or_trunc, ty),
        _ if to.is_integer() => x.cast(Builder::zext_or_trunc, ty),
        ElementType::F64 => as_float(F64),
        // Going through `float` rounds only once here: it holds every 16-bit integer exactly, and a
        // `half` overflows before a `float` rounds.
        _ if ty.is_float() || x.ty().bits() < I32.bits() => from_float(as_float(F32), to),
        _ => {
            let magnitude = if signed { b.abs(x) } else { x.value };
            let near = as_float(F32);
            let back = near.abs().cast(Builder::fptoui_sat, x.ty());
            encode(rounded_to_odd(near, back.ne(magnitude), x.with(b.ugt(back, magnitude))), to)
        }
    }
}

/// Round-to-odd: of the two floats around an inexact value, the one whose last bit is set. That is
/// never a tie in a narrower format, so a second rounding gives the same result as a single one.
fn rounded_to_odd<'b>(nearest: Num<'b>, inexact: Num<'b>, too_large: Num<'b>) -> Num<'b> {
    let truncated = nearest.bits() - too_large.cast(Builder::zext, I32);
    nearest.with_bits(truncated | inexact.cast(Builder::zext, I32))
}

fn reduce_scalar(
    x: Num<'_>,
    format: FloatFormat,
    exponent_bits: u32,
    mantissa_bits: u32,
) -> Num<'_> {
    let (mut bits, shift) = (x.bits(), format.mantissa_bits);
    let (infinity, magnitude_mask) = (format.largest() + 1, format.sign_bit() - 1);
    let (nan, sign) = ((bits & magnitude_mask).gt(infinity), bits & format.sign_bit());
    if mantissa_bits < shift {
        let dropped = shift - mantissa_bits;
        bits = add_rounding_bias(bits, dropped) & (-1i64 << dropped);
    }
    if exponent_bits < format.exponent_bits {
        let (exponent, max_exponent) = (bits & infinity, (1i64 << (exponent_bits - 1)) - 1);
        let [least, most] =
            [-max_exponent, max_exponent].map(|power| (i64::from(format.bias) + power) << shift);
        bits = bits.unless(exponent.gt(most), sign | infinity).unless(exponent.le(least), sign);
    }
    x.with_bits(bits).unless(nan, x)
}
