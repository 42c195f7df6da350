//! Faults in calls, in what they can pass, and in what they can call.

use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A `byval` parameter",
        affects: ANY,
        symptom: "llc aligns the copy as the call says, whatever the callee expects",
        finds: Among(Calls, |it| !by_value(it.data.callee(it.inst)).is_empty()),
        remedy: Rewrite(repeat_by_value),
    },
    Quirk {
        name: "`unreachable`",
        affects: GPU.before_llvm(19),
        symptom: "llc emits nothing, so ptxas sees control fall through",
        finds: Among(Group::Others, |it| it.inst.op == Op::Unreachable && !follows_a_trap(it)),
        remedy: Rewrite(|b, it| {
            b.intrinsic(Intrinsic::Trap, &[]);
            it.result
        }),
    },
    Quirk {
        name: "A variadic function",
        affects: GPU,
        symptom: "ptxas refuses what llc 14 and 15 write",
        finds: InSignature(|_, ty| ty.signature().2.then_some(ty)),
        remedy: Refuse("a GPU has no variadic functions: use a pointer to the arguments"),
    },
    Quirk {
        name: "An empty parameter or result",
        affects: GPU,
        symptom: "llc or ptxas fails",
        finds: InSignature(|types, ty| {
            ty.kind().parts().find(|&it| types.layout(it).is_ok_and(|it| it.size == 0))
        }),
        remedy: Refuse("llc cannot pass {ty} on a GPU: use void or i8"),
    },
    Quirk {
        name: "Passing odd-width integers, or vectors of `i1`, `i128` or `i8` not in fours",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: InSignature(part_that_cannot_be_passed),
        remedy: Refuse("not every llc can pass {ty} on a GPU: use a wider type"),
    },
    Quirk {
        name: "A call through a cast of a function",
        affects: GPU,
        symptom: "ptxas refuses what llc 14 to 19 write",
        finds: Among(Calls, calls_a_cast),
        remedy: Refuse("a GPU calls a function only as its own type"),
    },
    Quirk {
        name: "`llvm.exp`, `llvm.log`, `llvm.sin`, `llvm.pow` and their kin",
        affects: GPU,
        symptom: "llc fails, or silently approximates",
        finds: Declared(ELEMENTARY),
        remedy: Refuse("llc has no accurate form of it for a GPU: use the math module"),
    },
    Quirk {
        name: "`llvm.roundeven`",
        affects: GPU,
        symptom: "llc 14 and 15 fail",
        finds: Declared("roundeven"),
        remedy: Refuse("not every llc has it for a GPU: use rint"),
    },
    Quirk {
        name: "The intrinsics of a warp, and `ldg`",
        affects: GPU.before_sm(70),
        symptom: "llc fails",
        finds: Declared("nvvm.shfl nvvm.vote nvvm.match nvvm.bar.warp nvvm.barrier.sync nvvm.ldg"),
        remedy: Refuse("it needs a target with_sm(70)"),
    },
    Quirk {
        name: "`llvm.nvvm.redux`",
        affects: GPU.before_sm(80),
        symptom: "llc fails",
        finds: Declared("nvvm.redux"),
        remedy: Refuse("it needs a target with_sm(80)"),
    },
];

const ELEMENTARY: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow powi sin \
                          sincos sincospi sinh tan tanh";

/// All the attributes of those of a function's parameters that are `byval`.
fn by_value(callee: Option<&FunctionData>) -> Vec<PlacedAttribute> {
    let Some(FunctionData { ty, attributes, .. }) = callee else { return Vec::new() };
    let places = (0..ty.signature().1.len()).map(Place::Param);
    let copied = places.filter(|&place| attributes.find(place, &Attribute::ByVal).is_some());
    copied.flat_map(|place| attributes.at(place)).cloned().collect()
}

fn repeat_by_value(b: &Builder<'_>, call: &Original) -> Value {
    let declared = by_value(b.data.borrow().function(call.operands[0].at));
    b.amend_call(call, |attributes| {
        declared.iter().for_each(|attribute| attributes.clear(attribute.place));
        declared.into_iter().for_each(|attribute| attributes.set(attribute));
    })
}

fn follows_a_trap(it: &Site<'_>) -> bool {
    let previous = it.body.insts.get(InstId::new(it.inst.id.index().saturating_sub(1)));
    it.data.callee(previous).and_then(Intrinsic::of) == Some(Intrinsic::Trap)
}

fn calls_a_cast(Site { data, inst, .. }: &Site<'_>) -> bool {
    matches!(inst.op, Op::Call(..))
        && matches!(data.constant(inst.operands[0]), Some(Constant::PointerCast(_)))
}

fn part_that_cannot_be_passed(types: &TypeLayouts, signature: Type) -> Option<Type> {
    let (mut pending, mut seen) = (Vec::from_iter(signature.kind().parts()), FxHashSet::default());
    while let Some(ty) = pending.pop() {
        match (ty.kind(), types.fields(ty), width(ty)) {
            (TypeKind::Array { element, .. }, ..) => pending.push(element),
            (_, Some((all, _)), _) => pending.extend(all.iter().filter(|&&it| seen.insert(it))),
            (TypeKind::Vector { .. }, _, 1 | 128) => return Some(ty),
            (TypeKind::Vector { lanes, .. }, _, 8) if lanes % 4 != 0 => return Some(ty),
            _ if ty != I1 && !fills_bytes(ty) => return Some(ty),
            _ => {}
        }
    }
    None
}
