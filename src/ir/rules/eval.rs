//! What scalar instructions compute, on values held as bits with zeros above the type's width.

use crate::ir::data::*;

/// The result, or `None` where it is poison or the operation is undefined.
pub(crate) fn binary(op: BinaryOp, flags: Flags, ty: Type, x: u128, y: u128) -> Option<u128> {
    match ty.float_format() {
        Some(format) => float_binary(op, flags, format, x, y),
        None => int_binary(op, flags, ty.bits()?, x, y),
    }
}

fn int_binary(op: BinaryOp, flags: Flags, width: u32, x: u128, y: u128) -> Option<u128> {
    let (sx, sy) = (signed(x, width), signed(y, width));
    let fits_signed = |n: &i128| signed(*n as u128, width) == *n;
    let wrapping = |result: u128, unsigned: Option<u128>, signed: Option<i128>| {
        let nuw = !flags.contains(Flags::NUW) || unsigned.is_some_and(|n| n <= mask(width));
        let nsw = !flags.contains(Flags::NSW) || signed.filter(fits_signed).is_some();
        (nuw && nsw).then_some(result)
    };
    let exact = |result, is_exact| (is_exact || !flags.contains(Flags::EXACT)).then_some(result);
    let shift = || (y < width.into()).then_some(y as u32);
    let quotient = || sx.checked_div(sy).filter(fits_signed);
    let result = match op {
        BinaryOp::Add => wrapping(x.wrapping_add(y), x.checked_add(y), sx.checked_add(sy)),
        BinaryOp::Sub => wrapping(x.wrapping_sub(y), x.checked_sub(y), sx.checked_sub(sy)),
        BinaryOp::Mul => wrapping(x.wrapping_mul(y), x.checked_mul(y), sx.checked_mul(sy)),
        BinaryOp::Shl => {
            let by = shift()?;
            let signed = Some(sx << by).filter(|n| n >> by == sx);
            wrapping(x << by, Some(x << by).filter(|n| n >> by == x), signed)
        }
        BinaryOp::UDiv => exact(x.checked_div(y)?, x.is_multiple_of(y)),
        BinaryOp::SDiv => exact(quotient()? as u128, sx % sy == 0),
        BinaryOp::URem => x.checked_rem(y),
        BinaryOp::SRem => quotient().map(|_| (sx % sy) as u128),
        BinaryOp::LShr => exact(x >> shift()?, x & mask(shift()?) == 0),
        BinaryOp::AShr => exact((sx >> shift()?) as u128, x & mask(shift()?) == 0),
        BinaryOp::And => Some(x & y),
        BinaryOp::Or => Some(x | y),
        BinaryOp::Xor => Some(x ^ y),
        _ => None,
    };
    result.map(|bits| bits & mask(width))
}

/// A double has over twice the digits of each narrower format, so rounding twice is harmless here.
fn float_binary(op: BinaryOp, flags: Flags, format: FloatFormat, x: u128, y: u128) -> Option<u128> {
    let (x, y) = (format.decode(x as u64), format.decode(y as u64));
    let bits = format.encode(match op {
        BinaryOp::FAdd => x + y,
        BinaryOp::FSub => x - y,
        BinaryOp::FMul => x * y,
        BinaryOp::FDiv => x / y,
        BinaryOp::FRem => x % y,
        _ => return None,
    });
    let breaks_promise = |value: f64| {
        flags.contains(Flags::NNAN) && value.is_nan()
            || flags.contains(Flags::NINF) && value.is_infinite()
    };
    (![x, y, format.decode(bits)].into_iter().any(breaks_promise)).then_some(bits.into())
}

/// The comparison of two integers or floats.
pub(crate) fn compare(predicate: Predicate, ty: Type, x: u128, y: u128) -> bool {
    predicate.holds(match (ty.float_format(), ty.bits(), predicate.rules().1) {
        (Some(format), ..) => format.decode(x as u64).partial_cmp(&format.decode(y as u64)),
        (_, Some(width), Sign::Signed) => Some(signed(x, width).cmp(&signed(y, width))),
        _ => Some(x.cmp(&y)),
    })
}

/// The cast of an integer or a float to another, or `None` where it is poison.
pub(crate) fn cast(op: CastOp, from: Type, to: Type, x: u128) -> Option<u128> {
    let (from_width, width) = (from.bits()?, to.bits()?);
    let float = || Some(from.float_format()?.decode(x as u64));
    let power_of_two = |exponent: u32| f64::from_bits(u64::from(1023 + exponent) << 52);
    let result = match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::BitCast => x,
        CastOp::SExt => signed(x, from_width) as u128,
        CastOp::FPTrunc | CastOp::FPExt => to.float_format()?.encode(float()?).into(),
        CastOp::FPToUI => float().filter(|&n| n > -1.0 && n < power_of_two(width))? as u128,
        CastOp::FPToSI => {
            let limit = power_of_two(width - 1);
            float().filter(|n| (-limit..limit).contains(&n.trunc()))? as i128 as u128
        }
        CastOp::UIToFP => int_to_float(x, to.float_format()?),
        CastOp::SIToFP => {
            let (value, format) = (signed(x, from_width), to.float_format()?);
            let sign = if value < 0 { format.sign_bit() } else { 0 };
            int_to_float(value.unsigned_abs(), format) | u128::from(sign)
        }
        CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => return None,
    };
    Some(result & mask(width))
}

fn int_to_float(magnitude: u128, format: FloatFormat) -> u128 {
    // Folding the bits that a double cannot hold into its last one leaves a single rounding.
    let excess = (128 - magnitude.leading_zeros()).saturating_sub(53);
    let sticky = u128::from(magnitude & mask(excess) != 0);
    let kept = (magnitude >> excess | sticky) << excess;
    format.encode(if format == FloatFormat::DOUBLE { magnitude } else { kept } as f64).into()
}
