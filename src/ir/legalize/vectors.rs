//! The operations on vectors that an llc gets wrong, which are done a lane at a time.

use itertools::Itertools;

use super::opaque::opaque;
use super::quirk::{Finds::*, Group::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{CastOp::*, *};
use crate::ir::rules::{Intrinsic, Signature};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "Arithmetic, a conversion or a `select` on a vector of odd widths, of one lane, or of 16-bit lanes that are no power of two",
        affects: GPU,
        symptom: "llc or `opt` merges it with a load or a store, and packs the lanes wrongly or crashes",
        finds: OnVectors(|it| has_odd_lanes(it) && is_lanewise(it)),
        remedy: Rewrite(|b, it| map_lanes(b, it, |lane| opaque(b, lane))),
    },
    Quirk {
        name: "`bitcast` of such a vector",
        affects: GPU,
        symptom: "`opt` moves bits between lanes wrongly",
        finds: Cast(&[BitCast], has_odd_lanes),
        remedy: Rewrite(repack),
    },
    Quirk {
        name: "`bitcast` of floats of 16 or 32 bits to narrower lanes",
        affects: GPU,
        symptom: "llc 14 fails on `half`, and 18 to 22 if they put it into a longer vector",
        finds: Cast(&[BitCast], |it| {
            width(it.inst.ty) < width(it.operand_type(0)) && casts_a_narrow_float(it)
        }),
        remedy: Rewrite(|b, it| {
            let bits = it.arg(0).ty.with_scalar(Type::int(width(it.arg(0).ty)));
            b.bitcast(opaque(b, b.bitcast(it.arg(0), bits)), it.result.ty)
        }),
    },
    Quirk {
        name: "A variable lane of a vector of odd widths or `float`",
        affects: GPU,
        symptom: "llc 18 writes the neighbours, and llc 21 fails",
        finds: OnVectors(|it| has_a_variable_lane(it) && needs_selects(it.operand_type(0))),
        remedy: Rewrite(select_lane),
    },
    Quirk {
        name: "A variable lane of any other vector",
        affects: GPU.before_llvm(21),
        symptom: "llc loads or stores the lane alone, in the wrong address space",
        finds: OnVectors(|it| has_a_variable_lane(it) && it.definition(0).is_some()),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "A comparison of vectors of `i8` or `i16`",
        affects: GPU,
        symptom: "llc 18 and 19 fail, and llc 21 loses the signs of bytes",
        finds: Among(Compares, |it| {
            it.operand_type(0).lanes().is_some() && matches!(it.operand_type(0).scalar(), I8 | I16)
        }),
        remedy: Rewrite(each_lane),
    },
    Quirk {
        name: "`fpext`, `fptrunc` of a vector",
        affects: GPU,
        symptom: "llc merges it with a load or a store, and then drops the conversion or crashes",
        finds: Cast(&[FPExt, FPTrunc], |it| it.inst.ty.lanes().is_some()),
        remedy: Rewrite(each_lane),
    },
    Quirk {
        name: "`trunc` to `i2` or `i4`, in a module with vectors",
        affects: GPU.before_llvm(18),
        symptom: "`opt` makes a load of it, from the wrong byte",
        finds: OnVectors(|it| it.inst.op == Op::Cast(Trunc) && matches!(width(it.inst.ty), 2 | 4)),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "A computed vector of over two lanes of 2 to 8 bits",
        affects: GPU.before_llvm(22),
        symptom: "llc 21 takes what it knows of the first lane for true of all",
        finds: OnVectors(computes_bytes),
        remedy: HideResult,
    },
    Quirk {
        name: "Arithmetic with overflow on such a vector",
        affects: GPU.before_llvm(22),
        symptom: "The same, for the result and the overflow",
        finds: OnVectors(|it| {
            let intrinsic = it.data.callee(it.inst).and_then(Intrinsic::of);
            intrinsic.map(Intrinsic::signature) == Some(Signature::Overflow)
                && has_over_two_bytes(it.operand_type(1))
        }),
        remedy: Rewrite(each_lane),
    },
    Quirk {
        name: "Arithmetic on a byte that a loop carries",
        affects: GPU.before_llvm(22),
        symptom: "`opt` makes such a vector of it",
        finds: Among(IntegerBinaries, |it| {
            let is_carried = |phi: Site<'_>| {
                phi.inst.op == Op::Phi
                    && phi
                        .inst
                        .operands
                        .iter()
                        .any(|&from| matches!(from, Ref::Local(id) if id > phi.inst.id))
            };
            it.inst.ty == I8 && (0..2).any(|index| it.definition(index).is_some_and(is_carried))
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "A division of vectors by a `select`",
        affects: ANY,
        symptom: "llc divides by both arms, and a zero in one lane spoils the others",
        finds: Binary(&[BinaryOp::UDiv, BinaryOp::SDiv, BinaryOp::URem, BinaryOp::SRem], |it| {
            it.inst.ty.lanes().is_some()
                && it.definition(1).is_some_and(|it| it.inst.op == Op::Select)
        }),
        remedy: Rewrite(|b, it| {
            let hide = if b.target().is_gpu() { opaque } else { |b: &Builder<'_>, x| b.freeze(x) };
            b.amend_operand(it, 1, hide(b, it.arg(1)))
        }),
    },
    Quirk {
        name: "`addrspacecast` of a vector",
        affects: ANY,
        symptom: "llc 14 to 18 fail",
        finds: Cast(&[AddrSpaceCast], |it| it.inst.ty.lanes().is_some()),
        remedy: Rewrite(each_lane),
    },
];

/// A longer vector of `float` goes through the stack, where llc has no fault.
const MAX_SELECTED_LANES: u32 = 64;

/// Whether the result or an operand is such a vector. A comparison's `i1` lanes are harmless while
/// they only choose between lanes.
fn has_odd_lanes(it: &Site<'_>) -> bool {
    let is_odd = |ty: Type| {
        ty.lanes().is_some_and(|lanes| {
            lanes == 1 || !fills_bytes(ty) || width(ty) == 16 && !lanes.is_power_of_two()
        })
    };
    match it.inst.op {
        Op::Select => is_odd(it.inst.ty),
        Op::Compare(..) => is_odd(it.operand_type(0)),
        _ => {
            is_odd(it.inst.ty) || (0..it.inst.operands.len()).any(|at| is_odd(it.operand_type(at)))
        }
    }
}

/// Also by way of an integer, since llc merges the two casts.
fn casts_a_narrow_float(cast: &Site<'_>) -> bool {
    let is_bitcast = |it: &Site<'_>| it.inst.op == Op::Cast(BitCast);
    let source = cast.definition(0).filter(is_bitcast);
    source.iter().chain([cast]).any(|it| matches!(it.operand_type(0).scalar(), F16 | BF16 | F32))
}

fn is_lanewise(it: &Site<'_>) -> bool {
    match (it.inst.op, it.data.callee(it.inst).and_then(Intrinsic::of)) {
        (_, Some(intrinsic)) => intrinsic.is_pure(),
        (Op::Cast(op), _) => op != BitCast,
        (op, _) => matches!(op, Op::Binary(..) | Op::Compare(..) | Op::Select),
    }
}

/// llc widens narrower lanes to bytes.
fn has_over_two_bytes(ty: Type) -> bool {
    (2..=8).contains(&width(ty)) && ty.lanes() > Some(2)
}

/// Of a chain of `insertelement`, only the end counts.
fn computes_bytes(it: &Site<'_>) -> bool {
    let uses = it.body.insts.iter().flat_map(|inst| {
        inst.operands.iter().copied().skip(usize::from(inst.op == Op::InsertElement))
    });
    let used_whole = || uses.filter(|&x| has_over_two_bytes(it.data.type_of(it.body, x))).collect();
    has_over_two_bytes(it.inst.ty)
        && (is_lanewise(it) || matches!(it.inst.op, Op::InsertElement | Op::ShuffleVector))
        && it.body_facts.whole_vectors.get_or_init(used_whole).contains(&Ref::Local(it.inst.id))
}

fn each_lane(b: &Builder<'_>, it: &Original) -> Value {
    map_lanes(b, it, |lane| lane)
}

/// Each lane of a plain result goes through `finish`.
fn map_lanes(b: &Builder<'_>, it: &Original, finish: impl Fn(Value) -> Value) -> Value {
    let (ty, args) = (it.result.ty, &it.operands[usize::from(it.intrinsic.is_some())..]);
    let lanes = args.iter().find_map(|arg| arg.ty.lanes()).unwrap_or(1);
    let lane = |lane| {
        let args = args.iter().map(|&x| b.lane(x, lane)).collect_vec();
        match it.intrinsic {
            Some(row) => b.build(row.name(), || b.call_intrinsic(row, ty.scalar(), &args)),
            None => b.instruction(it.op, ty.scalar(), &args),
        }
    };
    let results = (0..lanes).map(lane).collect_vec();
    if it.intrinsic.map(Intrinsic::signature) != Some(Signature::Overflow) {
        return b.aggregate(ty, results.into_iter().map(finish).collect_vec());
    }
    b.aggregate(
        ty,
        [0, 1].map(|member| {
            let parts = results.iter().map(|&pair| b.extractvalue(pair, member)).collect_vec();
            b.aggregate(parts[0].ty.vector(lanes), parts)
        }),
    )
}

fn repack(b: &Builder<'_>, cast: &Original) -> Value {
    let ([x], to) = (cast.args(), cast.result.ty);
    let row = numbered_lanes(b, x);
    let lane =
        |lane| b.bitcast(bit_field(b, &row, lane * width(to), Type::int(width(to))), to.scalar());
    to.lanes().map_or_else(|| lane(0), |lanes| b.aggregate(to, (0..lanes).map(lane).collect_vec()))
}

/// A scalar, or each lane of a vector, as an integer with its first bit.
pub(super) fn numbered_lanes(b: &Builder<'_>, x: Value) -> Vec<(u32, Value)> {
    let numbered = |at| (at * width(x.ty), b.bitcast(b.lane(x, at), Type::int(width(x.ty))));
    (0..x.ty.lanes().unwrap_or(1)).map(numbered).collect()
}

/// The integer that starts at a bit of a row of integers, each of which is given with its first bit.
pub(super) fn bit_field(b: &Builder<'_>, row: &[(u32, Value)], start: u32, ty: Type) -> Value {
    let first = row.partition_point(|&(bit, part)| bit + width(part.ty) <= start);
    let overlapping = row[first..].iter().take_while(|(bit, _)| *bit < start + width(ty));
    let placed = overlapping.map(|&(bit, part)| match bit.checked_sub(start) {
        Some(above) => b.shl(b.zext_or_trunc(part, ty), above),
        None => b.zext_or_trunc(b.lshr(part, start - bit), ty),
    });
    placed.reduce(|low, high| b.or(low, high)).unwrap_or(b.zero(ty))
}

fn has_a_variable_lane(it: &Site<'_>) -> bool {
    matches!(it.inst.op, Op::ExtractElement | Op::InsertElement)
        && it.definition(it.inst.operands.len() - 1).is_some()
}

fn needs_selects(vector: Type) -> bool {
    match vector.scalar() {
        F32 => vector.lanes() <= Some(MAX_SELECTED_LANES),
        _ => !fills_bytes(vector),
    }
}

fn select_lane(b: &Builder<'_>, it: &Original) -> Value {
    let (vector, chosen) = (it.arg(0), it.operands[it.operands.len() - 1]);
    let (chosen, lanes) = (b.zext_or_trunc(chosen, I32), 0..vector.ty.lanes().unwrap_or(1));
    let or_lane = |lane, x| b.select(b.eq(chosen, lane), x, b.extractelement(vector, lane));
    if it.op == Op::InsertElement {
        return b.aggregate(vector.ty, lanes.map(|lane| or_lane(lane, it.arg(1))).collect_vec());
    }
    let pick = |other, lane| b.select(b.eq(chosen, lane), b.extractelement(vector, lane), other);
    lanes.skip(1).fold(b.extractelement(vector, 0), pick)
}
