//! Faults in arithmetic and comparisons.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{BinaryOp::*, *};
use crate::ir::rules::Intrinsic::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`minimum`, `maximum`",
        affects: ANY.before_llvm(19),
        symptom: "llc or ptxas fails",
        finds: CallOf(&[Minimum, Maximum], |it| it.inst.ty != F32 || !it.target.has_sm(80)),
        remedy: Rewrite(select_extremum),
    },
    Quirk {
        name: "`minimum`, `maximum` on `half`",
        affects: ANY,
        symptom: "llc fails, or calls a missing library",
        finds: CallOf(&[Minimum, Maximum], gives_half),
        remedy: Rewrite(select_extremum),
    },
    Quirk {
        name: "`fshl`, `fshr` on 65 to 127 bits",
        affects: GPU,
        symptom: "The rewrite for odd widths would need a wide division",
        finds: CallOf(&[Fshl, Fshr], |it| (65..128).contains(&width(it.inst.ty))),
        remedy: Refuse("a GPU has no funnel shift of {ty}: use i128"),
    },
    Quirk {
        name: "`fshl`, `fshr` on a width that is no power of two",
        affects: ANY,
        symptom: "llc 14 gives wrong values",
        finds: CallOf(&[Fshl, Fshr], |it| !width(it.inst.ty).is_power_of_two()),
        remedy: Rewrite(two_shifts),
    },
    Quirk {
        name: "`fshl`, `fshr` on 32 or 64 bits, by a variable",
        affects: GPU.before_llvm(22),
        symptom: "llc can leave a rotation's count unreduced",
        finds: CallOf(&[Fshl, Fshr], shifts_a_word_by_a_variable),
        remedy: Rewrite(two_shifts),
    },
    Quirk {
        name: "`smul_with_overflow` over 64 bits",
        affects: GPU,
        symptom: "llc 14 to 18 fail",
        finds: CallOf(&[SmulOverflow], |it| width(it.operand_type(1)) > 64),
        remedy: Rewrite(multiply_magnitudes),
    },
    Quirk {
        name: "`umul_with_overflow` on `i1`",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: CallOf(&[UmulOverflow], |it| it.operand_type(1) == I1),
        remedy: Rewrite(|b, it| b.aggregate(it.result.ty, (b.and(it.arg(0), it.arg(1)), false))),
    },
    Quirk {
        name: "`mul` on `i1`",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: Binary(&[Mul], |it| it.inst.ty == I1),
        remedy: Rewrite(|b, it| b.and(it.arg(0), it.arg(1))),
    },
    Quirk {
        name: "Division of integers over 64 bits",
        affects: GPU.before_llvm(19),
        symptom: "llc fails",
        finds: Binary(&[UDiv, SDiv, URem, SRem], |it| width(it.inst.ty) > 64),
        remedy: Refuse("dividing {ty} on a GPU needs a target with_llvm(19)"),
    },
    Quirk {
        name: "A comparison with a constant NaN on the left",
        affects: ANY,
        symptom: "llc 14 to 16 give x86-64 a `true` that widens to 255",
        finds: Among(Group::Compares, has_nan_on_the_left),
        remedy: Rewrite(|b, it| b.bool(matches!(it.op, Op::Compare(p, _) if p.holds(None)))),
    },
    Quirk {
        name: "`foeq`, `fune` of two computed values",
        affects: X86.before_llvm(19),
        symptom: "llc may fold an operand to NaN, with the same fault",
        finds: Among(Group::Compares, is_equality_of_computed_floats),
        remedy: Rewrite(|b, it| b.freeze(b.copy(it))),
    },
];

fn select_extremum(b: &Builder<'_>, call: &Original) -> Value {
    let [x, y] = call.args();
    let [x_bits, y_bits] = [x, y].map(|it| b.bitcast(it, x.ty.with_scalar(Type::int(width(x.ty)))));
    // Equal operands differ at most in the sign of zero.
    let (wins, tie) = match call.intrinsic {
        Some(Maximum) => (b.fogt(x, y), b.and(x_bits, y_bits)),
        _ => (b.folt(x, y), b.or(x_bits, y_bits)),
    };
    let other = b.select(b.foeq(x, y), b.bitcast(tie, x.ty), y);
    b.select(b.or(wins, b.funo(x, x)), x, other)
}

fn shifts_a_word_by_a_variable(it: &Site<'_>) -> bool {
    matches!(width(it.inst.ty), 32 | 64) && it.data.scalar_bits(it.inst.operands[3]).is_none()
}

/// They are joined by `xor`, since with `or` llc would find the funnel shift again.
fn two_shifts(b: &Builder<'_>, call: &Original) -> Value {
    let ([high, low, by], bits) = (call.args(), width(call.result.ty));
    let by = b.urem(by, bits);
    let rest = b.sub(bits - 1, by);
    match call.intrinsic {
        Some(Fshl) => b.xor(b.shl(high, by), b.lshr(b.lshr(low, 1), rest)),
        _ => b.xor(b.shl(b.shl(high, 1), rest), b.lshr(low, by)),
    }
}

fn multiply_magnitudes(b: &Builder<'_>, call: &Original) -> Value {
    let [x, y] = call.args();
    let (magnitude, wrapped) = b.umul_with_overflow(b.abs(x), b.abs(y));
    let negative = b.lshr(b.xor(x, y), width(x.ty) - 1);
    let largest = b.add(negative, mask(width(x.ty) - 1));
    b.aggregate(call.result.ty, [b.mul(x, y), b.or(wrapped, b.ugt(magnitude, largest))])
}

fn has_nan_on_the_left(it: &Site<'_>) -> bool {
    let float = it.data.scalar_bits(it.inst.operands[0]).zip(it.operand_type(0).float_format());
    float.is_some_and(|(bits, format)| format.decode(bits as u64).is_nan())
}

fn is_equality_of_computed_floats(it: &Site<'_>) -> bool {
    let computed = !it.inst.operands.iter().any(|operand| operand.is_constant());
    computed && matches!(it.inst.op, Op::Compare(Predicate::FOeq | Predicate::FUne, _))
}
