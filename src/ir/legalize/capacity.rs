//! Whether a module fits in its machine. llc accepts most sizes, so ptxas or the launch would fail.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::Users;
use crate::ir::data::*;
use crate::ir::target::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "Over 4,352 bytes of a kernel's parameters",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_parameters),
    },
    Quirk {
        name: "Over 64 KiB of constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_constants),
    },
    Quirk {
        name: "Over 48 KiB of static shared memory, or more in all than the GPU or the launch has",
        affects: GPU,
        symptom: "ptxas or the launch fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_large_shared_memory),
    },
    Quirk {
        name: "Over 512 KiB of stack slots in a thread",
        affects: GPU,
        symptom: "The launch fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_deep_stack),
    },
    Quirk {
        name: "A stack slot of over 1 TiB",
        affects: CPU,
        symptom: "llc runs without end",
        finds: Among(Group::Memory, |it| match it.inst.op {
            Op::Alloca(ty, _) => it.data.types.layout(ty).is_ok_and(|it| it.size > 1 << 40),
            _ => false,
        }),
        remedy: Refuse("no stack holds over 2^40 bytes: use the heap"),
    },
];

/// Adds the slots along the deepest chain of direct calls. A recursion counts once.
fn refuse_deep_stack(data: &ModuleData, _: &Target) -> Blamed {
    let mut depths = data.functions.map(|it| it.body().map_or(0, |body| slot_bytes(data, body)));
    if depths.iter().fold(0, |sum: u64, &it| sum.saturating_add(it)) <= MAX_STACK_BYTES {
        return Ok(());
    }
    let callees = data.functions.map(|it| {
        let calls = it.body().into_iter().flat_map(|body| body.insts.iter());
        let callees = calls.filter(|inst| matches!(inst.op, Op::Call(..))).map(|it| it.operands[0]);
        callees
            .filter_map(|it| if let Ref::Function(id) = it { Some(id) } else { None })
            .collect_vec()
    });
    let mut pending = data.functions.ids().map(|id| (id, false)).collect_vec();
    let (mut seen, mut done) = (depths.map(|_| false), depths.map(|_| false));
    while let Some((id, callees_are_done)) = pending.pop() {
        if callees_are_done {
            let deepest = callees[id].iter().filter(|&&it| done[it]).map(|&it| depths[it]).max();
            (depths[id], done[id]) = (depths[id].saturating_add(deepest.unwrap_or(0)), true);
        } else if !std::mem::replace(&mut seen[id], true) {
            pending.push((id, true));
            pending.extend(callees[id].iter().map(|&callee| (callee, false)));
        }
    }
    let deep = data.functions.iter().zip(depths.iter()).find(|it| *it.1 > MAX_STACK_BYTES);
    deep.map_or(Ok(()), |(FunctionData { symbol, caller, .. }, bytes)| {
        let limit = format!("but a thread's limit is {MAX_STACK_BYTES}: use global memory");
        blame!(*caller, "`{symbol}` and its callees need {bytes} bytes of stack, {limit}")
    })
}

/// The bytes of the slots that llc cannot drop or keep in registers, since an index or a call
/// reaches them.
fn slot_bytes(data: &ModuleData, body: &Body) -> u64 {
    let (mut slots, mut kept) = (FxHashMap::default(), FxHashMap::default());
    for inst in body.insts.iter() {
        let used = inst.operands.iter().filter_map(|it| slots.get(it).copied()).collect_vec();
        let is_fixed = inst.operands.iter().skip(1).all(|it| it.is_constant());
        match (inst.op, &used[..]) {
            (Op::Alloca(ty, _), _) => {
                slots.insert(
                    Ref::Local(inst.id),
                    (inst.id, data.types.layout(ty).map_or(0, |it| it.size)),
                );
            }
            (Op::Gep(..), &[slot]) if is_fixed => _ = slots.insert(Ref::Local(inst.id), slot),
            (Op::Load(_) | Op::Store(..), _) => {}
            _ => kept.extend(used),
        }
    }
    kept.values().fold(0, |sum, &size| sum.saturating_add(size))
}

fn refuse_large_parameters(data: &ModuleData, _: &Target) -> Blamed {
    for kernel in data.functions.iter().filter(|it| it.is_kernel()) {
        let copied = |index| kernel.attributes.find(Place::Param(index), &Attribute::ByVal)?.ty;
        let params = kernel.ty.signature().1.iter().enumerate();
        let params = params.map(|(index, &ty)| copied(index).unwrap_or(ty)).collect_vec();
        let size = data.types.place_fields(&params, false).map_or(u64::MAX, |it| it.whole.size);
        let (FunctionData { symbol, caller, .. }, limit) = (kernel, MAX_KERNEL_PARAM_BYTES);
        if size > limit {
            let problem = format!("take {size} bytes, but the limit is {limit}");
            return blame!(
                *caller,
                "the parameters of `{symbol}` {problem}: use a pointer to them"
            );
        }
    }
    Ok(())
}

fn refuse_large_constants(data: &ModuleData, _: &Target) -> Blamed {
    let mut constant = data.globals.iter().filter(|it| it.space == AddressSpace::CONSTANT);
    let memory = "the module's constant memory";
    constant.try_fold(0, |end, it| end_of(data, it, end, MAX_CONSTANT_BYTES, memory)).map(drop)
}

/// Where a global ends if it follows so many bytes. The first that passes the limit is to blame.
fn end_of(data: &ModuleData, it: &GlobalData, start: u64, limit: u64, what: &str) -> Blamed<u64> {
    let size = data.types.layout(it.ty).map_or(0, |layout| layout.size);
    let (symbol, end) = (&it.symbol, start.next_multiple_of(it.align.bytes()) + size);
    let problem = || format!("`{symbol}` brings {what} to {end} bytes, but the limit is {limit}");
    if end <= limit { Ok(end) } else { Err(Error::new(it.caller, problem())) }
}

/// The searches go from the memory up to the kernels, and so skip all code that has none.
fn refuse_large_shared_memory(data: &ModuleData, target: &Target) -> Blamed {
    let users = Users::new(data);
    let kernels_reaching = |used, seen: &mut _| {
        users.reaching(used, seen).into_iter().filter_map(|user| match user {
            Ref::Function(id) if data.functions[id].is_kernel() => Some(id),
            _ => None,
        })
    };
    let mut needs = data.functions.map(|_| 0);
    for (id, it) in data.globals.entries().filter(|(_, it)| it.space == AddressSpace::SHARED) {
        for kernel in kernels_reaching(Ref::Global(id), &mut FxHashSet::default()) {
            let memory = format!("the static shared memory of `{}`", data.functions[kernel].symbol);
            needs[kernel] = end_of(data, it, needs[kernel], MAX_STATIC_SHARED_BYTES, &memory)?;
        }
    }
    let (dynamic, limit) = (users.dynamic_shared_bytes(data), max_shared_bytes(target));
    for (id, kernel) in data.functions.entries().filter(|(_, it)| it.is_kernel()) {
        let (fixed, dynamic) = (needs[id], dynamic.get(&Ref::Function(id)).copied().unwrap_or(0));
        let problem = match kernel.dynamic_shared_bytes {
            Some(given) if kernel.bounds.grid.is_some() && given < dynamic => {
                format!(
                    "uses {dynamic} bytes of dynamic shared memory, but its launch gives {given}"
                )
            }
            _ if fixed + u64::from(dynamic) > limit.into() => format!(
                "needs {fixed} bytes of static and {dynamic} of dynamic shared memory, but the \
                 target has {limit} in all"
            ),
            _ => continue,
        };
        return blame!(kernel.caller, "`{}` {problem}", kernel.symbol);
    }
    Ok(())
}
