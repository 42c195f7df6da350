//! Evaluates pure intrinsics and atomic operators on one scalar at a time: the slow path.

use super::code::SlowOp;
use crate::ir::Intrinsic::{self, *};
use crate::ir::{AtomicOp, BinaryOp, Flags, FloatFormat, Type, eval, mask, signed};

/// An intrinsic on the scalar types of its first operand and its result.
pub(super) fn slow_op(intrinsic: Intrinsic, from: Type, to: Type) -> Option<SlowOp> {
    match (from.float_format(), to.is_float()) {
        (Some(format), false) => saturating_conversion(intrinsic, format, to.bits()?),
        (Some(format), true) => float(intrinsic, format).or_else(|| approximation(intrinsic)),
        (None, _) => integer(intrinsic, from.bits()?),
    }
}

/// A GPU's approximate instruction, computed accurately and rounded to `float`.
fn approximation(intrinsic: Intrinsic) -> Option<SlowOp> {
    let function: fn(f64, f64) -> f64 = match intrinsic {
        ApproxEx2 | ApproxEx2Ftz => |x, _| x.exp2(),
        ApproxLg2 | ApproxLg2Ftz => |x, _| x.log2(),
        ApproxRsqrt | ApproxRsqrtFtz => |x, _| x.sqrt().recip(),
        ApproxRcp | ApproxRcpFtz => |x, _| x.recip(),
        ApproxSqrt | ApproxSqrtFtz => |x, _| x.sqrt(),
        ApproxSin | ApproxSinFtz => |x, _| x.sin(),
        ApproxCos | ApproxCosFtz => |x, _| x.cos(),
        ApproxDiv | ApproxDivFtz => |x, y| x / y,
        _ => return None,
    };
    let ftz = intrinsic.name().contains(".ftz");
    let flush = move |x: f32| if ftz && x.is_subnormal() { 0f32.copysign(x) } else { x };
    let operand = move |bits: u128| f64::from(flush(f32::from_bits(bits as u32)));
    Some(Box::new(move |[x, y, _]| {
        Some(flush(function(operand(x), operand(y)) as f32).to_bits().into())
    }))
}

fn float(intrinsic: Intrinsic, format: FloatFormat) -> Option<SlowOp> {
    let function: fn([f64; 3]) -> f64 = match intrinsic {
        Sqrt => |[x, ..]| x.sqrt(),
        Canonicalize => |[x, ..]| x,
        Floor => |[x, ..]| x.floor(),
        Ceil => |[x, ..]| x.ceil(),
        Trunc => |[x, ..]| x.trunc(),
        Round => |[x, ..]| x.round(),
        Rint | Nearbyint | Roundeven => |[x, ..]| x.round_ties_even(),
        Minnum => |[x, y, _]| if x.is_nan() || below(y, x) { y } else { x },
        Maxnum => |[x, y, _]| if x.is_nan() || below(x, y) { y } else { x },
        Minimum => |[x, y, _]| if y.is_nan() || below(y, x) { y } else { x },
        Maximum => |[x, y, _]| if y.is_nan() || below(x, y) { y } else { x },
        Fma | Fmuladd => narrow_fma,
        _ => return None,
    };
    Some(Box::new(move |args| {
        Some(format.encode(function(args.map(|bits| format.decode(bits as u64)))).into())
    }))
}

/// `x < y`, with -0 below 0.
pub(super) fn below(x: f64, y: f64) -> bool {
    x <= y && x.total_cmp(&y).is_lt()
}

/// `fma` for floats of up to 32 bits, whose product is exact in `f64`. The sum is rounded to odd, which
/// avoids a double-rounding error when it is narrowed.
pub(super) fn narrow_fma([x, y, z]: [f64; 3]) -> f64 {
    let (product, sum) = (x * y, x * y + z);
    let error = (product - (sum - (sum - product))) + (z - (sum - product));
    match sum.to_bits() & 1 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

fn saturating_conversion(intrinsic: Intrinsic, format: FloatFormat, width: u32) -> Option<SlowOp> {
    let convert: fn(f64, u32) -> u128 = match intrinsic {
        FptosiSat => |x, width| clamp_signed(x as i128, width),
        FptouiSat => |x, width| (x as u128).min(mask(width)),
        _ => return None,
    };
    Some(Box::new(move |[x, ..]| Some(convert(format.decode(x as u64), width) & mask(width))))
}

fn clamp_signed(x: i128, width: u32) -> u128 {
    let largest = mask(width - 1) as i128;
    x.clamp(-largest - 1, largest) as u128
}

fn integer(intrinsic: Intrinsic, width: u32) -> Option<SlowOp> {
    let function: fn([u128; 3], u32) -> u128 = match intrinsic {
        Abs => |[x, ..], w| signed(x, w).unsigned_abs(),
        Smin => |[x, y, _], w| signed(x, w).min(signed(y, w)) as u128,
        Smax => |[x, y, _], w| signed(x, w).max(signed(y, w)) as u128,
        Umin => |[x, y, _], _| x.min(y),
        Umax => |[x, y, _], _| x.max(y),
        SaddSat => |[x, y, _], w| clamp_signed(signed(x, w).saturating_add(signed(y, w)), w),
        SsubSat => |[x, y, _], w| clamp_signed(signed(x, w).saturating_sub(signed(y, w)), w),
        UaddSat => |[x, y, _], w| x.saturating_add(y).min(mask(w)),
        UsubSat => |[x, y, _], _| x.saturating_sub(y),
        Ctpop => |[x, ..], _| x.count_ones().into(),
        Ctlz => |[x, ..], w| (x.leading_zeros() - (128 - w)).into(),
        Cttz => |[x, ..], w| x.trailing_zeros().min(w).into(),
        Bswap => |[x, ..], w| x.swap_bytes() >> (128 - w),
        Bitreverse => |[x, ..], w| x.reverse_bits() >> (128 - w),
        Fshl => |[x, y, by], w| funnel(x, y, (by % u128::from(w)) as u32, w),
        Fshr => |[x, y, by], w| funnel(x, y, w - (by % u128::from(w)) as u32, w),
        Expect => |[x, ..], _| x,
        _ => return None,
    };
    // These have a flag operand which, if true, makes the result poison for one input.
    let poison_input = match intrinsic {
        Abs => Some(1 << (width - 1)),
        Ctlz | Cttz => Some(0),
        _ => None,
    };
    Some(Box::new(move |args| {
        (poison_input != Some(args[0]) || args[1] == 0).then(|| function(args, width) & mask(width))
    }))
}

/// The upper `width` bits of `high:low` after a shift left by `left`.
fn funnel(high: u128, low: u128, left: u32, width: u32) -> u128 {
    high.unbounded_shl(left) | low.unbounded_shr(width - left)
}

/// The operation of a `.with.overflow` intrinsic, and the flag that an overflow would break.
pub(super) fn overflowing(intrinsic: Intrinsic) -> Option<(BinaryOp, Flags)> {
    Some(match intrinsic {
        SaddOverflow => (BinaryOp::Add, Flags::NSW),
        UaddOverflow => (BinaryOp::Add, Flags::NUW),
        SsubOverflow => (BinaryOp::Sub, Flags::NSW),
        UsubOverflow => (BinaryOp::Sub, Flags::NUW),
        SmulOverflow => (BinaryOp::Mul, Flags::NSW),
        UmulOverflow => (BinaryOp::Mul, Flags::NUW),
        _ => return None,
    })
}

/// The value that an `atomicrmw` stores.
pub(super) fn atomic(op: AtomicOp, ty: Type, old: u64, value: u64) -> u64 {
    let binary =
        |op| eval::binary(op, Flags::NONE, ty, old.into(), value.into()).unwrap_or(0) as u64;
    let by_sign = |x: &u64| signed((*x).into(), ty.bits().unwrap_or(64));
    match op {
        AtomicOp::Xchg => value,
        AtomicOp::Add => binary(BinaryOp::Add),
        AtomicOp::Sub => binary(BinaryOp::Sub),
        AtomicOp::And => old & value,
        AtomicOp::Nand => !(old & value),
        AtomicOp::Or => old | value,
        AtomicOp::Xor => old ^ value,
        AtomicOp::Max => std::cmp::max_by_key(old, value, by_sign),
        AtomicOp::Min => std::cmp::min_by_key(old, value, by_sign),
        AtomicOp::UMax => old.max(value),
        AtomicOp::UMin => old.min(value),
        AtomicOp::FAdd => binary(BinaryOp::FAdd),
        AtomicOp::FSub => binary(BinaryOp::FSub),
    }
}
