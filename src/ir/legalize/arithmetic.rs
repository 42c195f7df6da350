//! Faults in arithmetic.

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
        name: "`smul_with_overflow` over 64 bits",
        affects: GPU,
        symptom: "llc 14 to 18 fail",
        finds: CallOf(&[SmulOverflow], |it| width(it.operand_type(1)) > 64),
        remedy: Rewrite(multiply_magnitudes),
    },
    Quirk {
        name: "A sum or a difference with overflow, on `i1`",
        affects: GPU,
        symptom: "llc 20 misjudges the overflow",
        finds: CallOf(&[SaddOverflow, UaddOverflow, SsubOverflow, UsubOverflow], |it| {
            width(it.operand_type(1)) == 1
        }),
        remedy: Rewrite(|b, it| {
            let ([x, y], adds) =
                (it.args(), matches!(it.intrinsic, Some(SaddOverflow | UaddOverflow)));
            b.aggregate(it.result.ty, [b.xor(x, y), b.and(if adds { x } else { b.not(x) }, y)])
        }),
    },
    Quirk {
        name: "`umul_with_overflow` on `i1`",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: CallOf(&[UmulOverflow], |it| it.operand_type(1) == I1),
        remedy: Rewrite(|b, it| b.aggregate(it.result.ty, (b.and(it.arg(0), it.arg(1)), false))),
    },
    Quirk {
        name: "`smul_with_overflow` on `i1`",
        affects: ANY.before_llvm(16),
        symptom: "`opt` takes -1 for 1, and so misses the overflow",
        finds: CallOf(&[SmulOverflow], |it| width(it.operand_type(1)) == 1),
        remedy: Rewrite(|b, it| b.aggregate(it.result.ty, [b.and(it.arg(0), it.arg(1)); 2])),
    },
    Quirk {
        name: "`smul_with_overflow` on `i2`",
        affects: ANY.before_llvm(15),
        symptom: "llc takes -2 for 2, and so reports the wrong overflows",
        finds: CallOf(&[SmulOverflow], |it| width(it.operand_type(1)) == 2),
        remedy: Rewrite(multiply_widened),
    },
    Quirk {
        name: "`mul` on `i1`",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: Binary(&[Mul], |it| it.inst.ty == I1),
        remedy: Rewrite(|b, it| b.and(it.arg(0), it.arg(1))),
    },
    Quirk {
        name: "`mul` on `i2`",
        affects: GPU,
        symptom: "llc 22 fails if the operands come from `i1`",
        finds: Binary(&[Mul], |it| width(it.inst.ty) == 2),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "Division of integers over 64 bits",
        affects: GPU.before_llvm(19),
        symptom: "llc fails",
        finds: Binary(&[UDiv, SDiv, URem, SRem], |it| width(it.inst.ty) > 64),
        remedy: Refuse("dividing {ty} on a GPU needs a target with_llvm(19)"),
    },
];

fn multiply_widened(b: &Builder<'_>, it: &Original) -> Value {
    let (narrow, wide) = (it.arg(0).ty, it.arg(0).ty.with_scalar(I32));
    let exact = b.mul(b.sext(it.arg(0), wide), b.sext(it.arg(1), wide));
    let product = b.trunc(exact, narrow);
    b.aggregate(it.result.ty, [product, b.ne(b.sext(product, wide), exact)])
}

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

fn multiply_magnitudes(b: &Builder<'_>, call: &Original) -> Value {
    let [x, y] = call.args();
    let (magnitude, wrapped) = b.umul_with_overflow(b.abs(x), b.abs(y));
    let negative = b.lshr(b.xor(x, y), width(x.ty) - 1);
    let largest = b.add(negative, mask(width(x.ty) - 1));
    b.aggregate(call.result.ty, [b.mul(x, y), b.or(wrapped, b.ugt(magnitude, largest))])
}
