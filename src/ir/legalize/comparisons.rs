//! Faults in comparisons, and in the choices that they make.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::opaque::*;
use super::quirk::{Finds::*, Group::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A comparison with a constant NaN on the left",
        affects: ANY,
        symptom: "llc 14 to 16 give x86-64 a `true` that widens to 255",
        finds: Among(Compares, has_nan_on_the_left),
        remedy: Rewrite(|b, it| b.bool(matches!(it.op, Op::Compare(p, _) if p.holds(None)))),
    },
    Quirk {
        name: "`foeq`, `fune` of two computed values",
        affects: X86.before_llvm(19),
        symptom: "llc may fold an operand to NaN, with the same fault",
        finds: Among(Compares, is_equality_of_computed_floats),
        remedy: FreezeResult,
    },
    Quirk {
        name: "`and`, `or`, `xor` of two comparisons of floats",
        affects: X86.before_llvm(19),
        symptom: "llc may make `foeq` or `fune` of it, with the same fault",
        finds: Binary(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor], joins_float_comparisons),
        remedy: FreezeResult,
    },
    Quirk {
        name: "`switch` on 2 to 7 bits, or on their `zext`",
        affects: ANY,
        symptom: "`opt` 20 to 22 make a table that lacks the last value",
        finds: Among(Group::Rare, |it| {
            it.inst.op == Op::Switch && it.operand_type(0).is_int() && has_few_bits(it)
        }),
        remedy: Rewrite(move_cases),
    },
    Quirk {
        name: "An ordered comparison of `i1`",
        affects: GPU,
        symptom: "llc 14 to 19 fail",
        finds: Among(Compares, |it| width(it.operand_type(0)) == 1 && is_relational(it)),
        remedy: Rewrite(compare_by_logic),
    },
    Quirk {
        name: "A comparison of two computed bytes",
        affects: GPU.before_llvm(22),
        symptom: "llc 18 compares the whole words that they came from, and llc 21 loses their signs",
        finds: Among(Compares, |it| is_byte(it, 0) && is_byte(it, 1)),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "A comparison of a quotient with a constant that is not positive",
        affects: GPU.before_llvm(15),
        symptom: "llc takes `1 / sqrt(x)` for never negative, but -0 makes it so",
        finds: Among(Compares, |it| {
            (0..2).any(|at| is_not_positive(it, at) && may_be_a_quotient(it, 1 - at, MAX_DEPTH))
        }),
        remedy: Rewrite(hide_constant),
    },
    Quirk {
        name: "A comparison of a float with zero, in a function that may choose zero",
        affects: GPU,
        symptom: "llc makes `min` or `max` of the choice, which can give the other zero",
        finds: Among(Compares, |it| {
            is_relational(it)
                && it.inst.operands.iter().any(|&x| is_zero_float(it.data, x))
                && may_choose_zero(it)
        }),
        remedy: Rewrite(hide_constant),
    },
    Quirk {
        name: "A `select` between the two computed floats that it compares",
        affects: GPU,
        symptom: "The same, if one turns out to be zero",
        finds: Among(Others, chooses_what_it_compares),
        remedy: Rewrite(|b, it| b.amend_operand(it, 1, opaque(b, it.arg(1)))),
    },
];

fn has_nan_on_the_left(it: &Site<'_>) -> bool {
    let float = it.data.scalar_bits(it.inst.operands[0]).zip(it.operand_type(0).float_format());
    float.is_some_and(|(bits, format)| format.decode(bits as u64).is_nan())
}

fn is_equality_of_computed_floats(it: &Site<'_>) -> bool {
    let computed = !it.inst.operands.iter().any(|operand| operand.is_constant());
    computed && matches!(it.inst.op, Op::Compare(Predicate::FOeq | Predicate::FUne, _))
}

fn joins_float_comparisons(it: &Site<'_>) -> bool {
    let compares_floats = |it: Site<'_>| match it.inst.op {
        Op::Compare(predicate, _) => predicate.rules().0 == Class::Float,
        _ => false,
    };
    it.inst.ty == I1 && (0..2).all(|index| it.definition(index).is_some_and(compares_floats))
}

fn has_few_bits(it: &Site<'_>) -> bool {
    let extension = it.definition(0).filter(|it| it.inst.op == Op::Cast(CastOp::ZExt));
    (2..8).contains(&width(it.operand_type(0))) || extension.is_some_and(|it| has_few_bits(&it))
}

/// `opt` would undo a `zext` alone.
fn move_cases(b: &Builder<'_>, switch: &Original) -> Value {
    const HIGHER_BIT: u128 = 256;
    let ty = Type::int(width(switch.arg(0).ty).max(32));
    for (at, &x) in switch.operands.iter().enumerate().step_by(2) {
        let number = b.as_u128(x).map(|number| b.constant(ty, number ^ HIGHER_BIT));
        b.amend_operand(switch, at, number.unwrap_or_else(|| b.xor(b.zext(x, ty), HIGHER_BIT)));
    }
    switch.result
}

fn is_relational(it: &Site<'_>) -> bool {
    matches!(it.inst.op, Op::Compare(p, _) if p.holds(Some(Less)) != p.holds(Some(Greater)))
}

/// As a signed number, `true` is -1.
fn compare_by_logic(b: &Builder<'_>, it: &Original) -> Value {
    let ([x, y], Op::Compare(predicate, _)) = (it.args(), it.op) else { return it.result };
    let wants_x_clear = predicate.holds(Some(Less)) != (predicate.rules().1 == Sign::Signed);
    let (clear, set) = if wants_x_clear { (b.not(x), y) } else { (b.not(y), x) };
    if predicate.holds(Some(Equal)) { b.or(clear, set) } else { b.and(clear, set) }
}

/// Whether an operand is a computed byte, or an extension of one, also as a lane.
fn is_byte(it: &Site<'_>, index: usize) -> bool {
    it.definition(index).is_some_and(|operand| match operand.inst.op {
        _ if operand.inst.ty.scalar() == I8 => true,
        Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::ExtractElement => is_byte(&operand, 0),
        _ => false,
    })
}

/// Whether a float, or some lane of a vector of them, is a constant zero.
fn is_zero_float(data: &ModuleData, x: Ref) -> bool {
    let Some(format) = data.constant_type(x).scalar().float_format() else { return false };
    match data.constant(x) {
        Some(Constant::Zero) => true,
        Some(Constant::Aggregate(lanes)) => lanes.iter().any(|&lane| is_zero_float(data, lane)),
        _ => data.scalar_bits(x).is_some_and(|bits| bits as u64 & !format.sign_bit() == 0),
    }
}

fn is_not_positive(it: &Site<'_>, index: usize) -> bool {
    let (operand, format) = (it.inst.operands[index], it.operand_type(0).scalar().float_format());
    format.is_some_and(|format| {
        is_zero_float(it.data, operand)
            || it.has_lane(index, |bits| format.decode(bits as u64) < 0.0)
    })
}

/// How far back LLVM follows a value's operands to learn its sign.
const MAX_DEPTH: u32 = 6;

fn may_be_a_quotient(it: &Site<'_>, index: usize, depth: u32) -> bool {
    let Some(value) = it.definition(index).filter(|it| it.inst.ty.scalar().is_float()) else {
        return false;
    };
    let mut operands = 0..value.inst.operands.len();
    match value.inst.op {
        Op::Binary(BinaryOp::FDiv, _) if value.definition(1).is_some() => true,
        Op::Phi => false,
        _ => depth > 1 && operands.any(|index| may_be_a_quotient(&value, index, depth - 1)),
    }
}

fn chooses_what_it_compares(it: &Site<'_>) -> bool {
    let (Op::Select, &[_, x, y]) = (it.inst.op, it.inst.operands) else { return false };
    let compares_them = |test: Site<'_>| {
        is_relational(&test)
            && !test.inst.op.flags().contains(Flags::NSZ)
            && [[x, y], [y, x]].iter().any(|pair| test.inst.operands == pair)
    };
    it.inst.ty.scalar().is_float()
        && !(x.is_constant() || y.is_constant())
        && it.definition(0).is_some_and(compares_them)
}

/// `opt` makes a `select` of a branch, also of one that stores to a variable or returns.
fn may_choose_zero(it: &Site<'_>) -> bool {
    let yields_zero = |inst: Inst<'_>| {
        matches!(inst.op, Op::Select | Op::Phi | Op::Store(..) | Op::Ret)
            && inst.operands.iter().any(|&x| is_zero_float(it.data, x))
    };
    *it.body_facts.chooses_zero.get_or_init(|| it.body.insts.iter().any(yields_zero))
}
