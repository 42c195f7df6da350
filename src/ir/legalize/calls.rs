//! Faults in calls.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::analysis::{Users, taken_addresses};
use crate::ir::build::{AsmOptions, Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A `byval` parameter",
        affects: ANY,
        symptom: "llc aligns the copy as the call says, whatever the callee expects",
        finds: Among(Calls, passes_otherwise),
        remedy: Rewrite(repeat_by_value),
    },
    Quirk {
        name: "The address of an internal function that passes an aggregate, a vector or `half`",
        affects: GPU,
        symptom: "llc 15, and a later one that drops the use as dead, aligns the parameters in two ways",
        finds: Anywhere,
        remedy: RewriteModule(expose_taken_functions),
    },
    Quirk {
        name: "An indirect call that passes one of those, in an internal function",
        affects: GPU.before_llvm(19),
        symptom: "llc 15 to 18 align the parameters as those of the caller, and ptxas fails",
        finds: Anywhere,
        remedy: RewriteModule(expose_indirect_callers),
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
            it.inst.op.call().is_some()
                && it.operand_type(0).address_space()
                    != Some(it.data.types.data_layout.program_space)
        }),
        remedy: Rewrite(|b, it| {
            let code = I8.ptr_in(b.data.borrow().types.data_layout.program_space);
            b.amend_operand(it, 0, b.inttoptr(b.ptrtoint(it.operands[0], I64), code))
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

fn passes_otherwise(it: &Site<'_>) -> bool {
    let Some(call) = it.inst.op.call() else { return false };
    let declared = by_value(it.data.callee(it.inst));
    declared
        .chunk_by(|x, y| x.place == y.place)
        .any(|own| it.data.calls[call].attributes.at(own[0].place) != own)
}

fn repeat_by_value(b: &Builder<'_>, call: &Original) -> Value {
    let declared = by_value(b.data.borrow().function(call.operands[0].at));
    b.amend_call(call, |attributes| {
        declared.iter().for_each(|attribute| attributes.clear(attribute.place));
        declared.into_iter().for_each(|attribute| attributes.set(attribute));
    })
}

/// llc aligns such parameters and results further in a function whose every use it can see.
fn passes_in_memory(signature: Type, attributes: &Attributes) -> bool {
    let is_in_memory =
        |ty: Type| !matches!(ty, VOID | I1 | I8 | I16 | I32 | I64 | F32 | F64) && !ty.is_pointer();
    let is_copied = |index| attributes.find(Place::Param(index), &Attribute::ByVal).is_some();
    signature.kind().parts().any(is_in_memory) || (0..signature.signature().1.len()).any(is_copied)
}

fn expose_taken_functions(module: &Module) {
    let data = module.data.borrow();
    let is_at_risk =
        |it: &FunctionData| it.linkage.is_local() && passes_in_memory(it.ty, &it.attributes);
    if data.functions.iter().any(is_at_risk) {
        let taken = taken_addresses(&data).map(|it| it.0);
        let taken = taken.filter(|&id| is_at_risk(&data.functions[id])).collect_vec();
        drop(data);
        taken.into_iter().for_each(|id| expose(module, id));
    }
}

/// Their callers are included, since `opt` may inline them.
fn expose_indirect_callers(module: &Module) {
    let data = module.data.borrow();
    let is_at_risk = |id: InstId, op: Op, body: &Body| {
        let Op::Call(call, _) = op else { return false };
        let CallData { signature, attributes, .. } = &data.calls[call];
        data.callee(body.insts.get(id)).is_none() && passes_in_memory(*signature, attributes)
    };
    let has_call = |body: &Body| body.insts.headers().any(|(id, op, _)| is_at_risk(id, op, body));
    let callers = data.functions.entries().filter(|it| it.1.body().is_some_and(has_call));
    let (users, mut seen) = (LazyCell::new(|| Users::new(&data)), FxHashSet::default());
    let reaching = callers.flat_map(|(id, _)| users.reaching(Ref::Function(id), &mut seen));
    let internal = reaching.filter_map(|user| match user {
        Ref::Function(id) if data.functions[id].linkage.is_local() => Some(id),
        _ => None,
    });
    let internal = internal.collect_vec();
    drop(users);
    drop(data);
    internal.into_iter().for_each(|id| expose(module, id));
}

/// The function gives its own address to empty assembly, which llc cannot drop. llc 15 looks only at
/// the linkage.
fn expose(module: &Module, id: FunctionId) {
    if module.target().llvm() < 16 {
        module.data.borrow_mut().functions[id].linkage = Linkage::External;
        return;
    }
    if gives_its_address(&module.data.borrow(), id) {
        return;
    }
    let (b, options) = (
        module.reopen(id),
        AsmOptions::new().side_effects().attribute(Place::Function, Attribute::Convergent),
    );
    b.rewrite(InstId::new(b.params().len()), |first| {
        b.asm_with(VOID, "", "l", &[b.ptrtoint(module.function_handle(id).into(), I64)], &options);
        first.result
    });
}

fn gives_its_address(data: &ModuleData, id: FunctionId) -> bool {
    let mut pairs =
        data.functions[id].body().into_iter().flat_map(|it| it.insts.iter()).tuple_windows();
    pairs.any(|(cast, user)| {
        let is_kept = matches!(user.op, Op::Asm(it) if data.assembly[it].side_effects);
        cast.operands == [Ref::Function(id)] && is_kept && user.operands == [Ref::Local(cast.id)]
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
