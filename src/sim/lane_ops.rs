//! The fast path of arithmetic: an operation on up to 64 bits, for all the lanes of a warp at once.
//!
//! An operation that is not here takes the slow path, through `ir::eval` or `intrinsics`.

use super::register::{Mask, Register, lanes_where};
use crate::ir::{BinaryOp, CastOp, F32, F64, Flags, Intrinsic, Predicate, Sign, Type};

/// Computes the masked lanes of an output from three inputs. Returns the lanes in which the
/// operation itself made poison.
pub(super) type LaneOp = fn(&Register, &[&Register; 3], Mask, &OpParams) -> Mask;

/// The parameters of a [`LaneOp`] that are fixed when it is decoded.
#[derive(Clone, Copy, Default)]
pub(super) struct OpParams {
    /// 64 less the width of the operands.
    unused_bits: u8,
    pub flags: Flags,
    /// A constant whose meaning depends on the operation.
    pub immediate: u64,
}

impl OpParams {
    pub fn new(width: u32, flags: Flags, immediate: u64) -> OpParams {
        OpParams { unused_bits: 64u32.saturating_sub(width) as u8, flags, immediate }
    }

    /// Truncates a value to the operands' width.
    fn wrap(self, x: u64) -> u64 {
        x & u64::MAX.wrapping_shr(self.unused_bits.into())
    }

    /// Moves a value to the top of 64 bits, where it overflows as it would at its own width.
    fn left_align(self, x: u64) -> u64 {
        x.wrapping_shl(self.unused_bits.into())
    }

    pub fn signed(self, x: u64) -> i64 {
        (self.left_align(x) as i64).wrapping_shr(self.unused_bits.into())
    }

    fn is_oversized_shift(self, shift: u64) -> bool {
        shift >= 64 - u64::from(self.unused_bits)
    }

    /// Whether the results of an unsigned and a signed `overflowing_*` call break `nuw` or `nsw`.
    fn wraps<A, B>(self, unsigned: (A, bool), signed: (B, bool)) -> bool {
        self.flags.contains(Flags::NUW) & unsigned.1 | self.flags.contains(Flags::NSW) & signed.1
    }

    /// Whether a right shift breaks `exact` by dropping a set bit.
    fn inexact(self, x: u64, shift: u64) -> bool {
        self.flags.contains(Flags::EXACT) && u64::from(x.trailing_zeros()) < shift
    }

    /// Evaluates a comparison. From its lowest bit up, `immediate` says whether the predicate holds
    /// for less, equal, greater and unordered.
    fn holds<T: PartialOrd>(self, x: T, y: T) -> u64 {
        let ordered = u64::from(x < y) | u64::from(x == y) << 1 | u64::from(x > y) << 2;
        u64::from((ordered | u64::from(ordered == 0) << 3) & self.immediate != 0)
    }
}

/// Makes a [`LaneOp`] from an expression for one lane's result and, optionally, the condition under
/// which that is poison.
macro_rules! op {
    (|$p:pat_param, $($arg:ident),+| $value:expr) => { op!(|$p, $($arg),+| $value, false) };
    (|$p:pat_param, $($arg:ident),+| $value:expr, $poison:expr) => {
        |out, &[$($arg),+, ..], mask, params| {
            let $p = *params;
            lanes_where(mask, #[inline(always)] |lane| {
                $(let $arg = $arg.get(lane);)+
                out.set(lane, $value);
                $poison
            })
        }
    };
}

/// Makes a [`LaneOp`] on `float` or `double`. For another type, the enclosing function returns
/// `None`.
macro_rules! float_op {
    ($ty:expr, |$($arg:ident),+| $value:expr) => {
        match $ty {
            F32 => op!(|_, $($arg),+| { $(let $arg = to_f32($arg);)+ $value.to_bits().into() }),
            F64 => op!(|_, $($arg),+| { $(let $arg = f64::from_bits($arg);)+ $value.to_bits() }),
            _ => return None,
        }
    };
}

fn to_f32(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Passes on `x`, as poison unless `y - immediate < z`, unsigned.
pub(super) const REQUIRE_RANGE: LaneOp =
    op!(|p, x, y, z| x, p.wrap(y.wrapping_sub(p.immediate)) >= z);

/// Passes on `x`, as poison if `x`, `y` or `z` breaks `nnan` or `ninf`. `immediate` has the bits of
/// infinity.
pub(super) const REQUIRE_FINITE: LaneOp = op!(|p, x, y, z| x, {
    [x, y, z].map(|bits| p.wrap(bits << 1) >> 1).into_iter().any(|magnitude| {
        p.flags.contains(Flags::NNAN) && magnitude > p.immediate
            || p.flags.contains(Flags::NINF) && magnitude == p.immediate
    })
});

/// Inserts a bit field: `x | (y >> z) << immediate`.
pub(super) const SPLICE: LaneOp = op!(|p, x, y, z| p.wrap(x | y >> z << p.immediate));

pub(super) fn binary(op: BinaryOp, flags: Flags, ty: Type) -> Option<LaneOp> {
    use BinaryOp::*;
    let plain = flags == Flags::NONE;
    Some(match op {
        FAdd => float_op!(ty, |x, y| x + y),
        FSub => float_op!(ty, |x, y| x - y),
        FMul => float_op!(ty, |x, y| x * y),
        FDiv => float_op!(ty, |x, y| x / y),
        _ if ty.bits() > Some(64) => return None,
        Add if plain => op!(|p, x, y| p.wrap(x.wrapping_add(y))),
        Sub if plain => op!(|p, x, y| p.wrap(x.wrapping_sub(y))),
        Mul if plain => op!(|p, x, y| p.wrap(x.wrapping_mul(y))),
        Add => op!(|p, x, y| p.wrap(x.wrapping_add(y)), {
            let (x, y) = (p.left_align(x), p.left_align(y));
            p.wraps(x.overflowing_add(y), (x as i64).overflowing_add(y as i64))
        }),
        Sub => op!(|p, x, y| p.wrap(x.wrapping_sub(y)), {
            let (x, y) = (p.left_align(x), p.left_align(y));
            p.wraps(x.overflowing_sub(y), (x as i64).overflowing_sub(y as i64))
        }),
        Mul => op!(|p, x, y| p.wrap(x.wrapping_mul(y)), {
            p.wraps(
                p.left_align(x).overflowing_mul(y),
                (p.left_align(x) as i64).overflowing_mul(p.signed(y)),
            )
        }),
        Shl if plain => op!(|p, x, y| p.wrap(x << (y % 64)), p.is_oversized_shift(y)),
        Shl => op!(|p, x, y| p.wrap(x << (y % 64)), {
            let (x, by) = (p.left_align(x), y % 64);
            let signed = (x << by) as i64 >> by != x as i64;
            p.is_oversized_shift(y) || p.wraps(((), x << by >> by != x), ((), signed))
        }),
        LShr => op!(|p, x, y| x >> (y % 64), p.is_oversized_shift(y) || p.inexact(x, y)),
        AShr => {
            op!(
                |p, x, y| p.wrap((p.signed(x) >> (y % 64)) as u64),
                p.is_oversized_shift(y) || p.inexact(x, y)
            )
        }
        And => op!(|_, x, y| x & y),
        Or => op!(|_, x, y| x | y),
        Xor => op!(|_, x, y| x ^ y),
        UDiv if plain => op!(|_, x, y| x.checked_div(y).unwrap_or(0)),
        URem => op!(|_, x, y| x.checked_rem(y).unwrap_or(0)),
        SDiv if plain => {
            op!(|p, x, y| p.wrap(p.signed(x).checked_div(p.signed(y)).unwrap_or(0) as u64))
        }
        SRem => op!(|p, x, y| p.wrap(p.signed(x).checked_rem(p.signed(y)).unwrap_or(0) as u64)),
        UDiv | SDiv | FRem => return None,
    })
}

/// The operation for a comparison, and the immediate that it needs.
pub(super) fn compare(predicate: Predicate, ty: Type) -> Option<(LaneOp, u64)> {
    use std::cmp::Ordering::*;
    let op: LaneOp = match ty {
        F32 => op!(|p, x, y| p.holds(to_f32(x), to_f32(y))),
        F64 => op!(|p, x, y| p.holds(f64::from_bits(x), f64::from_bits(y))),
        _ if ty.is_float() || ty.bits() > Some(64) => return None,
        _ if predicate == Predicate::Eq => op!(|_, x, y| u64::from(x == y)),
        _ if predicate == Predicate::Ult => op!(|_, x, y| u64::from(x < y)),
        _ if predicate == Predicate::Slt => op!(|p, x, y| u64::from(p.signed(x) < p.signed(y))),
        _ if matches!(predicate.rules().1, Sign::Signed) => {
            op!(|p, x, y| p.holds(p.signed(x), p.signed(y)))
        }
        _ => op!(|p, x, y| p.holds(x, y)),
    };
    let outcomes = [None, Some(Greater), Some(Equal), Some(Less)];
    Some((op, outcomes.into_iter().fold(0, |all, one| all << 1 | u64::from(predicate.holds(one)))))
}

/// The operation for a cast. Its parameters must have the operand's width, and the mask of the
/// result's width as the immediate.
pub(super) fn cast(op: CastOp, from: Type, to: Type) -> Option<LaneOp> {
    Some(match (op, from, to) {
        _ if from.bits().max(to.bits()) > Some(64) => return None,
        (CastOp::Trunc, ..) => op!(|p, x| x & p.immediate),
        (CastOp::SExt, ..) => op!(|p, x| p.signed(x) as u64 & p.immediate),
        (CastOp::FPExt, F32, F64) => op!(|_, x| f64::from(to_f32(x)).to_bits()),
        (CastOp::FPTrunc, F64, F32) => op!(|_, x| (f64::from_bits(x) as f32).to_bits().into()),
        (CastOp::SIToFP, _, F32) => op!(|p, x| (p.signed(x) as f32).to_bits().into()),
        (CastOp::SIToFP, _, F64) => op!(|p, x| (p.signed(x) as f64).to_bits()),
        (CastOp::UIToFP, _, F32) => op!(|_, x| (x as f32).to_bits().into()),
        (CastOp::UIToFP, _, F64) => op!(|_, x| (x as f64).to_bits()),
        (CastOp::FPToSI, F32, _) if to.bits() == Some(32) => op!(
            |_, x| (to_f32(x) as i32 as u32).into(),
            !(i32::MIN as f32..-(i32::MIN as f32)).contains(&to_f32(x))
        ),
        _ => return None,
    })
}

/// An intrinsic whose operands and result have one type.
pub(super) fn intrinsic(intrinsic: Intrinsic, ty: Type) -> Option<LaneOp> {
    Some(match intrinsic {
        _ if ty.bits() > Some(64) => return None,
        Intrinsic::Fma | Intrinsic::Fmuladd => float_op!(ty, |x, y, z| x.mul_add(y, z)),
        Intrinsic::Sqrt => float_op!(ty, |x| x.sqrt()),
        Intrinsic::Floor => float_op!(ty, |x| x.floor()),
        Intrinsic::Rint => float_op!(ty, |x| x.round_ties_even()),
        Intrinsic::Fabs => op!(|p, x| p.wrap(x << 1) >> 1),
        Intrinsic::Copysign => op!(|p, x, y| y ^ (p.wrap((x ^ y) << 1) >> 1)),
        Intrinsic::Umin => op!(|_, x, y| x.min(y)),
        Intrinsic::Umax => op!(|_, x, y| x.max(y)),
        Intrinsic::Smin => op!(|p, x, y| if p.signed(x) < p.signed(y) { x } else { y }),
        Intrinsic::Smax => op!(|p, x, y| if p.signed(x) > p.signed(y) { x } else { y }),
        _ => return None,
    })
}
