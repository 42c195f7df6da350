//! Faults in shifts, and in the instructions that llc makes of a shift and its neighbours.

use super::opaque::*;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{BinaryOp::*, *};
use crate::ir::rules::Intrinsic::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`fshl`, `fshr` on 65 to 127 bits",
        affects: GPU,
        symptom: "The rewrite for odd widths would need a wide division",
        finds: CallOf(&[Fshl, Fshr], |it| (65..128).contains(&width(it.inst.ty))),
        remedy: Refuse("a GPU has no funnel shift of {ty}: use i128"),
    },
    Quirk {
        name: "`fshr` on a vector, where a lane may move by 0",
        affects: ANY.before_llvm(19),
        symptom: "`opt` makes it `fshl`, which then gives the other operand",
        finds: CallOf(&[Fshr], may_keep_a_lane),
        remedy: Rewrite(|b, it| b.per_lane(it.args(), |[high, low, by]| b.fshr(high, low, by))),
    },
    Quirk {
        name: "`fshl`, `fshr` on a width that is no power of two",
        affects: ANY,
        symptom: "llc 14 gives wrong values",
        finds: CallOf(&[Fshl, Fshr], |it| !width(it.inst.ty).is_power_of_two()),
        remedy: Rewrite(two_shifts),
    },
    Quirk {
        name: "`fshl`, `fshr` on 32 bits or more, by a variable",
        affects: GPU.before_llvm(22),
        symptom: "llc can leave a rotation's count unreduced",
        finds: CallOf(&[Fshl, Fshr], shifts_a_word_by_a_variable),
        remedy: Rewrite(two_shifts),
    },
    Quirk {
        name: "`bswap` of over 32 bits",
        affects: GPU.before_llvm(19),
        symptom: "llc 18 mixes in a register that nothing wrote, if it knows of unused bytes",
        finds: CallOf(&[Bswap], |it| {
            width(it.inst.ty) > 32 && !(width(it.inst.ty).is_power_of_two() && it.is_hidden(1))
        }),
        remedy: Rewrite(|b, it| {
            let (ty, bits) = (it.result.ty, width(it.result.ty).next_power_of_two());
            let whole = opaque(b, b.zext(it.arg(0), ty.with_scalar(Type::int(bits))));
            b.trunc(b.lshr(b.bswap(whole), bits - width(ty)), ty)
        }),
    },
    Quirk {
        name: "A shift of over 64 bits by a variable",
        affects: GPU,
        symptom: "llc shifts each half by up to 127, and then simplifies that as if the count were from 1 to 63",
        finds: Binary(&[Shl, LShr, AShr], |it| {
            width(it.inst.ty) > 64 && it.definition(1).is_some()
        }),
        remedy: Rewrite(shift_halves),
    },
    Quirk {
        name: "A shift by a variable that has, or may be cut from, over 32 bits",
        affects: GPU,
        symptom: "llc 22 drops a guard on the count and keeps its low 32 bits, and llc 14 to 19 rotate by an unreduced count",
        finds: Binary(&[Shl, LShr, AShr], has_a_wide_count),
        remedy: Rewrite(hide_count),
    },
    Quirk {
        name: "`lshr` of 32 bits by a variable",
        affects: GPU.before_sm(70).before_llvm(22),
        symptom: "llc can make a rotation of it, by an unreduced count",
        finds: Binary(&[LShr], |it| {
            width(it.inst.ty) == 32 && it.definition(1).is_some() && !it.is_hidden(1)
        }),
        remedy: Rewrite(hide_count),
    },
    Quirk {
        name: "A `shl` or a `mul` of over 32 bits that scales by a power of two from 2^16 to 2^31",
        affects: GPU.before_llvm(16),
        symptom: "If such steps scale a signed `i32` by 2^31, llc multiplies it by -2^31",
        finds: Binary(&[Shl, Mul], scales_far),
        remedy: Rewrite(|b, it| {
            let index = usize::from(it.arg(0).is_constant());
            b.amend_operand(it, index, opaque(b, it.arg(index)))
        }),
    },
    Quirk {
        name: "A `getelementptr` in a type of 2 GiB or more",
        affects: GPU.before_llvm(16),
        symptom: "The same, for a stride of 2^31",
        finds: Among(Group::Others, |it| {
            let is_plain = |at| {
                it.definition(at).is_some() && !(it.operand_type(at) == I64 && it.is_hidden(at))
            };
            matches!(it.inst.op, Op::Gep(ty, _)
                if it.data.types.layout(ty).is_ok_and(|it| it.size >= 1 << 31))
                && (1..it.inst.operands.len()).any(is_plain)
        }),
        remedy: Rewrite(|b, it| {
            for (at, &index) in it.operands.iter().enumerate().skip(1) {
                if !index.is_constant() {
                    b.amend_operand(it, at, opaque(b, b.sext_or_trunc(index, I64)));
                }
            }
            it.result
        }),
    },
];

/// A GPU works lane by lane anyway, so there any counts are taken to become such constants.
fn may_keep_a_lane(it: &Site<'_>) -> bool {
    let is_whole_turn = |count| count % u128::from(width(it.inst.ty)) == 0;
    it.inst.ty.lanes().is_some()
        && (it.target.is_gpu() || it.has_lane(3, is_whole_turn) || it.may_fold(3))
}

fn shifts_a_word_by_a_variable(it: &Site<'_>) -> bool {
    width(it.inst.ty) >= 32 && it.data.scalar_bits(it.inst.operands[3]).is_none()
}

/// They are joined by `xor`, since with `or` llc would find the funnel shift again.
fn two_shifts(b: &Builder<'_>, call: &Original) -> Value {
    let ([high, low, by], bits) = (call.args(), width(call.result.ty));
    let by = if bits.is_power_of_two() { b.and(by, bits - 1) } else { b.urem(by, bits) };
    let rest = b.sub(bits - 1, by);
    match call.intrinsic {
        Some(Fshl) => b.xor(b.shl(high, by), b.lshr(b.lshr(low, 1), rest)),
        _ => b.xor(b.shl(b.shl(high, 1), rest), b.lshr(low, by)),
    }
}

fn shift_halves(b: &Builder<'_>, shift: &Original) -> Value {
    let (x, ty) = (shift.arg(0), shift.result.ty);
    let is_signed = matches!(shift.op, Op::Binary(AShr, _));
    let right = |x, count| if is_signed { b.ashr(x, count) } else { b.lshr(x, count) };
    let [low, high] = [x, right(x, b.constant(ty, 64))].map(|it| b.trunc(it, ty.with_scalar(I64)));
    let count = b.trunc(shift.arg(1), ty.with_scalar(I32));
    let [by, rest] = [count, b.not(count)].map(|it| b.zext(b.and(it, 63), low.ty));
    let zero = b.zero(low.ty);
    // Both halves of the result, for a count below 64 and for a higher one.
    let (near, far) = if matches!(shift.op, Op::Binary(Shl, _)) {
        let moved = b.shl(low, by);
        ([moved, b.xor(b.shl(high, by), b.lshr(b.lshr(low, 1), rest))], [zero, moved])
    } else {
        let (moved, fill) = (right(high, by), if is_signed { b.ashr(high, 63) } else { zero });
        ([b.xor(b.lshr(low, by), b.shl(b.shl(high, 1), rest)), moved], [moved, fill])
    };
    let is_near = b.ult(count, 64);
    let [low, high] = [0, 1].map(|at| b.zext(b.select(is_near, near[at], far[at]), ty));
    b.or(b.shl(high, 64), low)
}

fn has_a_wide_count(it: &Site<'_>) -> bool {
    let is_hidden_word = |it: &Site<'_>| {
        it.inst.op == Op::Cast(CastOp::ZExt) && width(it.operand_type(0)) == 32 && it.is_hidden(0)
    };
    it.definition(1).is_some_and(|count| match width(it.inst.ty) {
        ..=32 => may_be_cut(&count) && !it.is_hidden(1),
        _ => !is_hidden_word(&count),
    })
}

/// Whether a value is cut from over 32 bits, or llc could find that it is.
fn may_be_cut(it: &Site<'_>) -> bool {
    match it.inst.op {
        Op::Cast(CastOp::Trunc) => width(it.operand_type(0)) > 32,
        Op::Load(_) => matches!(it.operand_type(0).address_space(), Some(AddressSpace(0 | 5))),
        Op::Binary(..) | Op::Cast(CastOp::ZExt | CastOp::SExt) => false,
        _ => it.data.callee(it.inst).is_none_or(|callee| callee.intrinsic.is_none()),
    }
}

fn hide_count(b: &Builder<'_>, shift: &Original) -> Value {
    let count = shift.arg(1);
    let low = if width(count.ty) > 32 { b.trunc(count, count.ty.with_scalar(I32)) } else { count };
    b.amend_operand(shift, 1, b.zext(opaque(b, low), count.ty))
}

/// Of two steps that scale by 2^31 together, this is true of one.
fn scales_far(it: &Site<'_>) -> bool {
    let (bits, far) = (width(it.inst.ty), 16..32);
    let is_far = |factor: u128| {
        let magnitude = signed(factor, bits).unsigned_abs();
        magnitude.is_power_of_two() && far.contains(&magnitude.trailing_zeros().into())
    };
    let may_be_signed =
        |index| it.definition(index).is_some_and(|value| value.inst.op != Op::Cast(CastOp::ZExt));
    let scales = |index: usize| match it.inst.op {
        Op::Binary(Shl, _) => {
            index == 0 && (it.has_lane(1, |count| far.contains(&count)) || it.may_fold(1))
        }
        _ => it.has_lane(1 - index, is_far) || it.may_fold(1 - index),
    };
    let hidden = usize::from(it.inst.operands[0].is_constant());
    bits > 32 && (0..2).any(|index| scales(index) && may_be_signed(index)) && !it.is_hidden(hidden)
}
