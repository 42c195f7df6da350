//! llc 14 to 20 make an unsigned `bfe` of an `ashr exact` after a mask, even if the mask keeps the sign.
//! Without `exact` they leave the mask out first.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::data::{BinaryOp::*, *};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`ashr exact`, `sdiv exact` by a constant",
        affects: GPU.before_llvm(21),
        symptom: "llc merges it with a mask before it, and loses the sign",
        finds: Binary(&[AShr, SDiv], |it| {
            it.inst.op.flags().contains(Flags::EXACT) && it.may_be_constant(1) && !it.is_hidden(0)
        }),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "Any other `ashr` or `sdiv` by a constant, of what may have its low bits cleared",
        affects: GPU.before_llvm(18),
        symptom: "`opt` finds that it is exact",
        finds: Binary(&[AShr, SDiv], |it| {
            let is_shift = |it: &Site<'_>| matches!(it.inst.op, Op::Binary(LShr | AShr, _));
            let may_be_a_mask = |it: Site<'_>| !is_shift(&it) && may_drop_low_bits(&it, DEPTH);
            // That only picks a register, and hiding a long integer does it too.
            let takes_the_high_word = it.is_constant(1, |count| count == 64) && is_shift(it);
            width(it.inst.ty) > 16
                && !takes_the_high_word
                && it.may_be_constant(1)
                && it.definition(0).is_some_and(may_be_a_mask)
        }),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "`trunc` of a shifted or masked word, if its sign is then copied",
        affects: GPU.before_llvm(18),
        symptom: "`opt` makes such a mask and such an `ashr` of it",
        finds: Cast(&[CastOp::Trunc], |it| {
            let copies_the_sign = |it: Site<'_>| {
                matches!(it.inst.op, Op::Cast(CastOp::SExt) | Op::Binary(AShr | SDiv, _))
            };
            width(it.operand_type(0)) > 16
                && it.definition(0).is_some_and(|it| may_drop_low_bits(&it, DEPTH))
                && it.users().any(copies_the_sign)
        }),
        remedy: HideFirstOperand,
    },
];

/// How many instructions back to look.
const DEPTH: u32 = 3;

/// Whether a value is a mask, or would become one if it were shifted left.
fn may_drop_low_bits(it: &Site<'_>, depth: u32) -> bool {
    match it.inst.op {
        Op::Binary(And | LShr | AShr | UDiv | SDiv | URem, _) => true,
        Op::Binary(Shl | Mul | Sub | Xor | Or, _) | Op::Cast(_) if depth > 0 => {
            let mut operands = (0..it.inst.operands.len()).filter_map(|at| it.definition(at));
            operands.any(|it| may_drop_low_bits(&it, depth - 1))
        }
        _ => false,
    }
}
