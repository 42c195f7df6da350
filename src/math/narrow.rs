//! Converts between `float` and the narrow floats that the IR holds as integers: `bf16`, and the
//! 8-bit and 4-bit types.

use super::format::two_to;
use super::num::Num;
use crate::array::ElementType;
use crate::ir::{FloatFormat, Specials};
use crate::{BF16, Builder, F32, I32};

/// The exact value of a `bf16`, or of a float of 8 bits or fewer.
pub(super) fn decode(pattern: Num<'_>, element: ElementType) -> Num<'_> {
    let bits = pattern.cast(Builder::zext, I32);
    let Some(format) = element.float_format() else {
        // `f8e8m0fnu` is only an exponent. Its least value, 2^-127, is a subnormal `float`.
        let power = (bits << 23).max(1 << 22).cast(Builder::bitcast, F32);
        return power.unless(bits.eq(0xff), f64::NAN);
    };
    let aligned = bits << (31 - format.exponent_bits - format.mantissa_bits);
    if format == FloatFormat::BFLOAT {
        return aligned.cast(Builder::bitcast, F32);
    }
    let magnitude = bits & (format.sign_bit() - 1);
    // Multiplying corrects the bias, and makes subnormals normal.
    let unbiased = (magnitude << (23 - format.mantissa_bits)).cast(Builder::bitcast, F32);
    let value = unbiased * two_to(127 - format.bias);
    let first_special = format.largest() + 1;
    let value = match format.specials {
        Specials::Ieee => value
            .unless(magnitude.eq(first_special), f64::INFINITY)
            .unless(magnitude.gt(first_special), f64::NAN),
        Specials::NanIsAllOnes => value.unless(magnitude.eq(first_special), f64::NAN),
        Specials::NanIsNegativeZero => value.unless(bits.eq(format.sign_bit()), f64::NAN),
        Specials::None => value,
    };
    value.copysign(aligned.cast(Builder::bitcast, F32))
}

/// The bits of the narrow float that is nearest to `x`, as [`ElementType::float_to_bits`] finds it.
pub(super) fn encode(x: Num<'_>, element: ElementType) -> Num<'_> {
    let target = x.b.target();
    let bits = match element.float_format() {
        // Older llc spells this conversion differently, so it needs a known version.
        Some(FloatFormat::BFLOAT) if target.has_sm(80) && target.llvm() >= 19 => {
            x.cast(Builder::fptrunc, BF16).bits()
        }
        Some(FloatFormat::BFLOAT) => {
            add_rounding_bias(x.bits(), 16).unless(x.is_nan(), 0x7fff << 16).unsigned_shr(16)
        }
        Some(format) => encode_small(x, format),
        None => {
            let exponent = (x.bits() + (1 << 22)).unsigned_shr(23);
            exponent.unless(x.lt(1.5 * two_to(-127)), 0).unless(!x.gt(0), 0xff)
        }
    };
    bits.cast(Builder::trunc, element.ir_type())
}

/// Adds a bias, so that truncating the `dropped` low bits then rounds to nearest, ties to even.
pub(super) fn add_rounding_bias(bits: Num<'_>, dropped: u32) -> Num<'_> {
    bits + (bits.unsigned_shr(dropped) & 1) + ((1u64 << (dropped - 1)) - 1)
}

/// [`encode`] for the signed types of 8 bits or fewer.
fn encode_small(x: Num<'_>, format: FloatFormat) -> Num<'_> {
    let (a, dropped) = (x.abs(), 23 - format.mantissa_bits);
    let normal = (add_rounding_bias(a.bits(), dropped) - ((127 - format.bias) << 23)) >> dropped;
    // The last place of `rounder` is the format's least subnormal, so the addition does the
    // rounding.
    let rounder = x.constant(two_to(1 - format.bias + dropped as i32));
    let subnormal = (a + rounder).bits() - rounder.bits();
    let magnitude = a.lt(two_to(1 - format.bias)).select(subnormal, normal);
    let (sign_bit, largest) = (format.sign_bit(), format.largest());
    let sign = x.bits().unsigned_shr(31 - sign_bit.ilog2()) & sign_bit;
    match format.specials {
        Specials::Ieee => {
            let nan = (largest + 1) | 1 << (format.mantissa_bits - 1);
            sign | magnitude.unsigned_min(largest + 1).unless(x.is_nan(), nan)
        }
        Specials::NanIsAllOnes => sign | magnitude.unsigned_min(largest + 1),
        Specials::NanIsNegativeZero => {
            (sign | magnitude).unless(magnitude.eq(0), 0).unless(magnitude.gt(largest), sign_bit)
        }
        Specials::None => (sign | magnitude.unsigned_min(largest)).unless(x.is_nan(), sign_bit),
    }
}
