//! A broken `nsw` or `nuw` spoils only its own result, but llc lets it spoil others.

use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{BinaryOp::*, *};
use crate::ir::rules::Intrinsic::{self, *};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`nsw` or `nuw` on an odd width",
        affects: GPU,
        symptom: "llc 21 keeps the promise when it widens the operands",
        finds: Binary(&[Add, Sub, Mul, Shl], |it| {
            it.inst.op.flags() != Flags::NONE && !fills_bytes(it.inst.ty)
        }),
        remedy: Rewrite(drop_promises),
    },
    Quirk {
        name: "`nuw` on `add` or `sub`, in a function that tests for a carry",
        affects: GPU,
        symptom: "llc 21 applies the promise to the sum that is tested",
        finds: Binary(&[Add, Sub], |it| {
            it.inst.op.flags().contains(Flags::NUW)
                && *it.body_facts.tests_a_carry.get_or_init(|| tests_a_carry(it))
        }),
        remedy: Rewrite(drop_promises),
    },
    Quirk {
        name: "`nuw`, or `nsw` in an index or before a `sext`, on the way to what a `select` may discard",
        affects: GPU,
        symptom: "llc derives a later sum or product from this one, even where its promise is broken",
        finds: Binary(&[Add, Sub, Mul, Shl], |it| {
            let all = || it.body_facts.discardable.get_or_init(|| discardable_promises(it.body));
            it.inst.op.flags() != Flags::NONE && all().contains(&it.inst.id)
        }),
        remedy: Rewrite(drop_promises),
    },
    Quirk {
        name: "`nsw` in a function that tests for signed overflow",
        affects: GPU,
        symptom: "The same, where a branch discards the result",
        finds: Binary(&[Add, Sub, Mul, Shl], |it| {
            it.inst.op.flags().contains(Flags::NSW)
                && *it.body_facts.tests_an_overflow.get_or_init(|| tests_a_signed_overflow(it))
        }),
        remedy: Rewrite(drop_promises),
    },
    Quirk {
        name: "`shl nsw` into the top bit",
        affects: GPU,
        symptom: "llc 22 widens it as a product with a negative number",
        finds: Binary(&[Shl], may_shift_into_the_sign),
        remedy: Rewrite(|b, it| {
            b.amend(Op::Binary(Shl, it.op.flags().without(Flags::NSW)));
            it.result
        }),
    },
];

fn drop_promises(b: &Builder<'_>, it: &Original) -> Value {
    if let Op::Binary(op, _) = it.op {
        b.amend(Op::Binary(op, Flags::NONE));
    }
    it.result
}

/// Whether the function asks for an overflow, or compares a plain sum with one of its terms.
fn tests_a_carry(Site { data, body, .. }: &Site<'_>) -> bool {
    let is_sum_of = |sum: Ref, term: Ref| {
        let Ref::Local(id) = sum else { return false };
        matches!(body.insts.op(id), Op::Binary(Add | Sub, flags) if !flags.contains(Flags::NUW))
            && body.insts.get(id).operands.contains(&term)
    };
    body.insts.headers().any(|(id, op, ty)| match op {
        Op::Compare(..) => {
            let operands = body.insts.get(id).operands;
            is_sum_of(operands[0], operands[1]) || is_sum_of(operands[1], operands[0])
        }
        Op::Call(..) if width(ty) == 0 && ty != VOID => {
            let intrinsic = data.callee(body.insts.get(id)).and_then(Intrinsic::of);
            matches!(intrinsic, Some(UaddOverflow | UsubOverflow))
        }
        _ => false,
    })
}

fn tests_a_signed_overflow(Site { data, body, .. }: &Site<'_>) -> bool {
    let mut intrinsics = body.insts.iter().filter_map(|it| Intrinsic::of(data.callee(it)?));
    intrinsics.any(|it| matches!(it, SaddOverflow | SsubOverflow | SmulOverflow))
}

/// The steps whose poison would reach a `select`'s choices, and whose promise llc can use. It uses
/// `nsw` only to move a `sext`, which a narrow index implies.
fn discardable_promises(body: &Body) -> FxHashSet<InstId> {
    let selects = body.insts.headers().filter(|&(_, op, _)| op == Op::Select);
    let choices = selects.flat_map(|(id, ..)| &body.insts.get(id).operands[1..]);
    // Each value goes with the width to which it is extended on the way, or with 0.
    let mut pending: Vec<_> = choices.map(|&choice| (choice, 0)).collect();
    let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
    while let Some((value, extended_to)) = pending.pop() {
        let Ref::Local(id) = value else { continue };
        let Inst { op, operands, ty, .. } = body.insts.get(id);
        if !op.is_pure() || matches!(op, Op::Load(_) | Op::Phi) || !seen.insert((id, extended_to)) {
            continue;
        }
        let moves_a_sext = width(ty) < extended_to && op.flags().contains(Flags::NSW);
        if moves_a_sext || op.flags().contains(Flags::NUW) {
            found.insert(id);
        }
        let extended_to = match op {
            Op::Cast(CastOp::SExt) => width(ty),
            Op::Gep(..) => 64,
            _ => extended_to,
        };
        pending.extend(operands.iter().map(|&operand| (operand, extended_to)));
    }
    found
}

fn may_shift_into_the_sign(it: &Site<'_>) -> bool {
    let top = u128::from(width(it.inst.ty) - 1);
    it.inst.op.flags().contains(Flags::NSW) && top < 32 && !it.is_constant(1, |count| count < top)
}
