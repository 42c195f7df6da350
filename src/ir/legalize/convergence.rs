//! Keeps llc and `opt` from moving what threads do together, or moving accesses across it.

use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::analysis::Users;
use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A function that is no kernel",
        affects: GPU,
        symptom: "`opt` could copy a call of it, and so a barrier, into branches",
        finds: Anywhere,
        remedy: RewriteModule(make_functions_convergent),
    },
    Quirk {
        name: "An indirect call, or inline assembly",
        affects: GPU,
        symptom: "llc or `opt` could move it, and so a barrier or a shuffle, into branches",
        finds: Among(Calls, |it| {
            it.data.callee(it.inst).is_none() && !is_convergent(it) && !it.is_hiding_move()
        }),
        remedy: Rewrite(make_convergent),
    },
    Quirk {
        name: "The other intrinsics of matrices, such as `wmma`",
        affects: GPU,
        symptom: "llc 14 to 18 or `opt` move them into branches",
        finds: Among(Calls, |it| {
            it.inst.ty != VOID
                && it.calls("nvvm.mma nvvm.wmma nvvm.ldmatrix nvvm.movmatrix")
                && !is_pinned(it)
        }),
        remedy: Rewrite(pin),
    },
    Quirk {
        name: "A writable `noalias` parameter, where threads synchronize",
        affects: GPU,
        symptom: "`opt` takes it that no other thread writes there, and moves accesses across a barrier",
        finds: Anywhere,
        remedy: RewriteModule(drop_noalias),
    },
    Quirk {
        name: "An internal variable, such as a shared array, where threads synchronize",
        affects: GPU.before_llvm(15),
        symptom: "`opt` takes it that no other thread writes there, and moves loads across a barrier",
        finds: Anywhere,
        remedy: RewriteModule(expose_variables),
    },
];

fn make_functions_convergent(module: &Module) {
    let functions = &mut module.data.borrow_mut().functions;
    for function in functions.iter_mut().filter(|it| it.intrinsic.is_none() && !it.is_kernel()) {
        function.attributes.add(Place::Function, Attribute::Convergent);
    }
}

fn is_convergent(it: &Site<'_>) -> bool {
    let attributes = match it.inst.op {
        Op::Asm(id) => Some(&it.data.assembly[id].attributes),
        op => op.call().map(|id| &it.data.calls[id].attributes),
    };
    attributes.is_some_and(|it| it.find(Place::Function, &Attribute::Convergent).is_some())
}

fn is_pinned(it: &Site<'_>) -> bool {
    let later =
        (it.inst.id.index() + 1..it.body.insts.len()).map(|at| it.body.insts.op(InstId::new(at)));
    let next =
        later.take(8).find(|op| !matches!(op, Op::ExtractValue(_) | Op::Cast(CastOp::BitCast)));
    is_convergent(it) && matches!(next, Some(Op::Asm(id)) if it.data.assembly[id].side_effects)
}

fn make_convergent(b: &Builder<'_>, call: &Original) -> Value {
    b.amend_call(call, |attributes| attributes.add(Place::Function, Attribute::Convergent))
}

/// Empty assembly with side effects uses the result at once, so the call cannot sink below it.
fn pin(b: &Builder<'_>, call: &Original) -> Value {
    let mut first = make_convergent(b, call);
    while b.data.borrow().types.members(first.ty).is_some() {
        first = b.extractvalue(first, 0);
    }
    let (word, register) = if b.size_of(first.ty) == 8 { (I64, "l") } else { (I32, "r") };
    b.asm(VOID, "", register, &[b.bitcast(first, word)]);
    call.result
}

fn drop_noalias(module: &Module) {
    let data = &mut *module.data.borrow_mut();
    let is_exposed = |attributes: &Attributes, index| {
        let has = |attribute| attributes.find(Place::Param(index), &attribute).is_some();
        has(Attribute::NoAlias) && !has(Attribute::ReadOnly) && !has(Attribute::ReadNone)
    };
    let exposed = |it: &FunctionData| {
        Vec::from_iter(
            (0..it.ty.signature().1.len()).filter(|&index| is_exposed(&it.attributes, index)),
        )
    };
    if data.functions.iter().all(|it| exposed(it).is_empty()) {
        return;
    }
    let (users, mut seen) = (Users::new(data), FxHashSet::default());
    let synchronizing = data.functions.entries().filter(|(_, it)| may_synchronize(data, it));
    let reaching = synchronizing.flat_map(|(id, _)| users.reaching(Ref::Function(id), &mut seen));
    for user in reaching.collect::<Vec<_>>() {
        let Ref::Function(id) = user else { continue };
        for index in exposed(&data.functions[id]) {
            data.functions[id].attributes.remove(Place::Param(index), &Attribute::NoAlias);
        }
    }
}

fn expose_variables(module: &Module) {
    let data = &mut *module.data.borrow_mut();
    if data.functions.iter().any(|it| has_stem(it, SYNCHRONIZING)) {
        let internal =
            data.globals.entries().filter(|it| it.1.linkage.is_local() && !it.1.constant);
        let listed =
            data.lists.get(USED).into_iter().flatten().filter_map(|&it| data.base_symbol(it));
        let listed: FxHashSet<_> = listed.collect();
        let internal = Vec::from_iter(
            internal.map(|(id, _)| Ref::Global(id)).filter(|it| !listed.contains(it)),
        );
        if !internal.is_empty() {
            data.lists.entry(USED).or_default().extend(internal);
        }
    }
}

/// Whether a function is a barrier or a fence, or holds code that could be one.
fn may_synchronize(data: &ModuleData, function: &FunctionData) -> bool {
    let is_unknown = |inst: Inst<'_>| match inst.op {
        Op::Asm(id) => data.assembly[id].side_effects,
        Op::Call(..) => data.callee(inst).is_none(),
        _ => false,
    };
    match function.body() {
        Some(body) => body.insts.iter().any(is_unknown),
        None => function.intrinsic.is_none() || has_stem(function, SYNCHRONIZING),
    }
}

const SYNCHRONIZING: &str =
    "nvvm.bar nvvm.barrier nvvm.barrier0 nvvm.mbarrier nvvm.membar nvvm.fence";
