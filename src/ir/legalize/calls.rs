//! Faults in calls.

use itertools::Itertools;

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::analysis::taken_addresses;
use crate::ir::build::{Builder, Module, Original, Value};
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
        name: "The address of an internal function that passes an aggregate, a vector or `half`",
        affects: GPU,
        symptom: "If llc drops the use as dead, it aligns the parameters in two ways",
        finds: Anywhere,
        remedy: RewriteModule(keep_addresses_taken),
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
        name: "A call through a cast of a function",
        affects: GPU,
        symptom: "ptxas refuses what llc 14 to 19 write",
        finds: Among(Calls, calls_a_cast),
        remedy: Refuse("a GPU calls a function only as its own type"),
    },
    Quirk {
        name: "A call through a pointer outside the generic address space",
        affects: ANY,
        symptom: "llc refuses the text",
        finds: Among(Calls, |it| {
            matches!(it.inst.op, Op::Call(..))
                && it.operand_type(0).address_space() != Some(AddressSpace::GENERIC)
        }),
        remedy: Rewrite(|b, it| {
            b.amend_operand(it, 0, b.inttoptr(b.ptrtoint(it.operands[0], I64), I8.ptr()))
        }),
    },
];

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

/// Each such function gives its own address to empty assembly, which llc cannot drop.
fn keep_addresses_taken(module: &Module) {
    let data = module.data.borrow();
    let is_in_memory =
        |ty: Type| !matches!(ty, VOID | I1 | I8 | I16 | I32 | I64 | F32 | F64) && !ty.is_pointer();
    let is_exposed = |it: &FunctionData| {
        it.linkage.is_local()
            && (it.ty.kind().parts().any(is_in_memory) || !by_value(Some(it)).is_empty())
    };
    if !data.functions.iter().any(is_exposed) {
        return;
    }
    let taken = taken_addresses(&data).filter(|it| is_exposed(&data.functions[it.0]));
    let taken = taken.map(|(id, _)| (id, data.functions[id].ty.signature().1.len())).collect_vec();
    drop(data);
    for (id, params) in taken {
        let b = module.reopen(id);
        b.rewrite(InstId::new(params), |first| {
            b.asm(VOID, "", "l", &[b.ptrtoint(module.function_handle(id).into(), I64)]);
            first.result
        });
    }
}

fn follows_a_trap(it: &Site<'_>) -> bool {
    let previous = it.body.insts.get(InstId::new(it.inst.id.index().saturating_sub(1)));
    it.data.callee(previous).and_then(Intrinsic::of) == Some(Intrinsic::Trap)
}

fn calls_a_cast(Site { data, inst, .. }: &Site<'_>) -> bool {
    matches!(inst.op, Op::Call(..))
        && matches!(data.constant(inst.operands[0]), Some(Constant::PointerCast(_)))
}
