//! llc 14 to 16 make an unsigned `bfe` of a mask after a 64-bit `ashr`, even if the mask keeps copies of
//! the sign. Much else becomes such an `ashr` on the way.

use super::opaque::*;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::data::{BinaryOp::*, *};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`ashr` of over 32 bits",
        affects: GPU.before_llvm(17),
        symptom: "llc merges it with a mask, and loses copies of the sign",
        finds: Binary(&[AShr], |it| {
            let is_short = fills_bytes(it.inst.ty) && it.is_constant(1, |count| count <= 32);
            width(it.inst.ty) > 32 && !is_short
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "`sext` from an odd width, or to over 32 bits unless from whole bytes to `i64`",
        affects: GPU.before_llvm(17),
        symptom: "llc makes such an `ashr` of it",
        finds: Cast(&[CastOp::SExt], |it| {
            let from = it.operand_type(0);
            let is_native = width(it.inst.ty) == 64 && fills_bytes(from);
            width(it.inst.ty) > 32 && !is_native || width(from) > 1 && !fills_bytes(from)
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "`sdiv` of over 32 bits by a constant",
        affects: GPU.before_llvm(17),
        symptom: "llc makes such an `ashr` of it",
        finds: Binary(&[SDiv], |it| width(it.inst.ty) > 32 && it.may_be_constant(1)),
        remedy: HideResult,
    },
    Quirk {
        name: "A test of the sign of over 32 bits",
        affects: GPU.before_llvm(17),
        symptom: "llc makes such an `ashr` of it",
        finds: Among(Group::Compares, tests_a_wide_sign),
        remedy: Rewrite(hide_constant),
    },
    Quirk {
        name: "A mask, a shift, a product or a division that leaves one of over 32 bits",
        affects: GPU.before_llvm(17),
        symptom: "llc makes such an `ashr` of what spreads that bit",
        finds: Binary(&[And, Shl, LShr, Mul, UDiv, URem], |it| {
            let leaves_one_bit = |lane| possible_ones(it, lane, DEPTH).is_power_of_two();
            width(it.inst.ty) > 32
                && (0..it.inst.ty.lanes().unwrap_or(1)).any(leaves_one_bit)
                && !it.is_a_hidden_high_half()
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "`zext` from `i1` to over 32 bits",
        affects: GPU.before_llvm(17),
        symptom: "The same, if it turns out to be such a bit",
        finds: Cast(&[CastOp::ZExt], |it| width(it.operand_type(0)) == 1 && width(it.inst.ty) > 32),
        remedy: HideResult,
    },
    Quirk {
        name: "A `select` between constants of over 32 bits",
        affects: GPU.before_llvm(17),
        symptom: "The same, for its condition",
        finds: Among(Group::Others, |it| {
            it.inst.op == Op::Select
                && it.inst.ty.scalar().is_int()
                && width(it.inst.ty) > 32
                && (1..3).all(|at| it.may_be_constant(at))
        }),
        remedy: Rewrite(|b, it| b.amend_operand(it, 1, opaque(b, it.arg(1)))),
    },
    Quirk {
        name: "`trunc` to 32 bits or fewer of what may be the top of over 32",
        affects: GPU.before_llvm(17),
        symptom: "llc widens any copying of its sign to such an `ashr`",
        finds: Cast(&[CastOp::Trunc], may_take_the_top),
        remedy: HideResult,
    },
    Quirk {
        name: "`bitcast` of over 32 bits to lanes of 8 to 32",
        affects: GPU.before_llvm(17),
        symptom: "The same, for the top lane of each word",
        finds: Cast(&[CastOp::BitCast], |it| {
            width(it.operand_type(0)) > 32 && (8..=32).contains(&width(it.inst.ty))
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "A load of over 64 bits in a number of lanes that is no power of two",
        affects: GPU.before_llvm(17),
        symptom: "The same, since llc loads 64-bit words",
        finds: Among(Group::Memory, loads_lanes_as_words),
        remedy: HideResult,
    },
];

/// How many instructions back to look.
const DEPTH: u32 = 2;

/// The bits that may be set in a lane of a result.
fn possible_ones(it: &Site<'_>, lane: u32, depth: u32) -> u128 {
    let all = mask(width(it.inst.ty));
    let Op::Binary(op, _) = it.inst.op else { return all };
    let constant = |at: usize| {
        let operand = it.inst.operands[at];
        let lanes = it.data.constant(operand).map_or(&[][..], Constant::parts);
        it.data.scalar_bits(lanes.get(lane as usize).copied().unwrap_or(operand))
    };
    let of = |at| match it.definition(at) {
        Some(operand) if depth > 0 => possible_ones(&operand, lane, depth - 1),
        _ => constant(at).unwrap_or(all),
    };
    let up_to = |most: u128| u128::MAX.unbounded_shr(most.leading_zeros());
    all & match (op, constant(1)) {
        (And, _) => of(0) & of(1),
        (Shl, Some(count)) => of(0).unbounded_shl(count as u32),
        (LShr, Some(count)) => of(0).unbounded_shr(count as u32),
        (Mul, _) => all.unbounded_shl(of(0).trailing_zeros() + of(1).trailing_zeros()),
        (UDiv, Some(divisor @ 1..)) => up_to(of(0) / divisor),
        (URem, Some(divisor @ 1..)) => up_to(divisor - 1),
        _ => all,
    }
}

fn may_take_the_top(it: &Site<'_>) -> bool {
    let may_shift_right =
        |it: Site<'_>| matches!(it.inst.op, Op::Binary(LShr | AShr | UDiv, _) | Op::Call(..));
    let masks_a_shift = |it: Site<'_>| {
        matches!(it.inst.op, Op::Binary(And | Or | Xor, _))
            && (0..2).any(|index| it.definition(index).is_some_and(may_shift_right))
    };
    width(it.operand_type(0)) > 32
        && width(it.inst.ty) <= 32
        && it.definition(0).is_some_and(|value| may_shift_right(value) || masks_a_shift(value))
}

fn loads_lanes_as_words(it: &Site<'_>) -> bool {
    let (Op::Load(_), Some(lanes)) = (it.inst.op, it.inst.ty.lanes()) else { return false };
    let bits = width(it.inst.ty);
    (8..=32).contains(&bits) && !lanes.is_power_of_two() && lanes * bits > 64
}

/// A comparison with one of the numbers at which the top bit changes, signed or not.
fn tests_a_wide_sign(it: &Site<'_>) -> bool {
    let (ty, Op::Compare(predicate, _)) = (it.operand_type(0), it.inst.op) else { return false };
    let bounds = match predicate.rules().1 {
        _ if width(ty) <= 32 => return false,
        Sign::Signed => [0, mask(width(ty))],
        Sign::Unsigned => [mask(width(ty) - 1), 1 << (width(ty) - 1)],
        Sign::Either => return false,
    };
    (0..2).any(|index| it.is_constant(index, |bits| bounds.contains(&bits)))
}
