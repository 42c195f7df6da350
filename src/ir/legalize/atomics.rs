//! What a GPU lacks of atomic operations and their orderings.

use super::opaque::opaque;
use super::ordered_atomics;
use super::quirk::{Finds::*, Group::Memory, Remedy::*, *};
use crate::ir::analysis::{OnStack, points_to_stack, stack_escapes};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{Ordering::Monotonic, *};
use crate::ir::rules::Intrinsic::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "An atomic access of 128 bits",
        affects: GPU,
        symptom: "llc fails",
        finds: Among(Memory, |it| {
            let value = it.inst.operands.get(1).map_or(it.inst.ty, |_| it.operand_type(1));
            it.inst.op.atomicity().is_some() && width(value) == 128
        }),
        remedy: Refuse("a GPU's atomics have at most 64 bits: use two of them"),
    },
    Quirk {
        name: "An `atomicrmw` that the GPU lacks",
        affects: GPU,
        symptom: "llc 14 or ptxas fails",
        finds: Among(
            Memory,
            |Site { target, inst, .. }| matches!(inst.op, Op::AtomicRmw(op, _) if !target.has_atomicrmw(op, inst.ty)),
        ),
        remedy: Refuse("this GPU lacks it on {ty}: use atomic_update, or for 64 bits with_sm(70)"),
    },
    Quirk {
        name: "`cmpxchg` of 8 or 16 bits",
        affects: GPU,
        symptom: "llc 14 fails",
        finds: Among(Memory, |it| {
            matches!(it.inst.op, Op::CmpXchg(_)) && matches!(it.operand_type(1), I8 | I16)
        }),
        remedy: Refuse("a GPU swaps 32 or 64 bits, not {ty}: use atomic_update"),
    },
    Quirk {
        name: "An atomic update with the system's scope",
        affects: GPU.before_sm(70),
        symptom: "It would have the device's",
        finds: Among(
            Memory,
            |it| matches!(it.inst.op, Op::AtomicRmw(_, it) | Op::CmpXchg(it) if it.scope() == Scope::System),
        ),
        remedy: Refuse("the system's scope needs a target with_sm(70)"),
    },
    Quirk {
        name: "`fence`",
        affects: GPU,
        symptom: "llc 14 to 19 fail",
        finds: Among(Memory, |it| matches!(it.inst.op, Op::Fence(..))),
        remedy: Rewrite(|b, it| match it.op {
            Op::Fence(ordering, scope) => fence(b, ordering, scope),
            _ => it.result,
        }),
    },
    Quirk {
        name: "An ordering or a scope on an atomic",
        affects: only("GPU, from sm_70", |it| it.has_sm(70)),
        symptom: "llc fails, or drops them",
        finds: Among(Memory, |it| {
            let is_stated = |(ordering, scope)| ordering != Monotonic || scope != Scope::Device;
            it.inst.op.atomicity().is_some_and(is_stated)
                && it.operand_type(0).address_space() != Some(AddressSpace::CONSTANT)
                && !may_be_on_stack(it)
        }),
        remedy: Rewrite(ordered_atomics::access),
    },
    Quirk {
        name: "An ordering on any other atomic, such as one that may be on the stack",
        affects: GPU,
        symptom: "llc fails, or drops the ordering",
        finds: Among(Memory, |it| it.inst.op.atomicity().is_some_and(|it| it.0 != Monotonic)),
        remedy: Rewrite(between_fences),
    },
    Quirk {
        name: "`atomicrmw`, `cmpxchg` on the stack",
        affects: GPU,
        symptom: "PTX has no atomics there",
        finds: Among(Memory, |it| is_update(it) && on_stack(it) == OnStack::Always),
        remedy: Rewrite(|b, it| update_plainly(b, it.op, &it.operands)),
    },
    Quirk {
        name: "The same through a pointer that may lead to the stack",
        affects: GPU,
        symptom: "The kernel may fault",
        finds: Among(Memory, |it| is_update(it) && may_be_on_stack(it)),
        remedy: Rewrite(update_in_any_space),
    },
];

/// A `membar` is sequentially consistent, and is all that the baseline has.
fn fence(b: &Builder<'_>, ordering: Ordering, scope: Scope) -> Value {
    if b.target().has_sm(70) && ordering != Ordering::SeqCst {
        return ordered_atomics::fence(b, ordering, scope);
    }
    match scope {
        Scope::Block => b.intrinsic(MembarBlock, &[]),
        Scope::Device => b.intrinsic(MembarDevice, &[]),
        Scope::System => b.intrinsic(MembarSystem, &[]),
    }
}

fn between_fences(b: &Builder<'_>, access: &Original) -> Value {
    let Some((ordering, scope)) = access.op.atomicity() else { return access.result };
    let mut monotonic = access.op;
    monotonic.memory_use().into_iter().for_each(|memory| memory.ordering = Some(Monotonic));
    if ordering.releases() {
        fence(b, ordering, scope);
    }
    b.amend(monotonic);
    if ordering.acquires() {
        fence(b, ordering, scope);
    }
    access.result
}

fn is_update(it: &Site<'_>) -> bool {
    matches!(it.inst.op, Op::AtomicRmw(..) | Op::CmpXchg(_))
}

/// The helpers of `update_in_any_space` have asked at run time.
fn on_stack(it: &Site<'_>) -> OnStack {
    match it.data.functions[it.function].symbol.starts_with("llscribe_atomic") {
        true => OnStack::Never,
        false => points_to_stack(it.data, it.function, it.inst.operands[0]),
    }
}

fn may_be_on_stack(it: &Site<'_>) -> bool {
    match on_stack(it) {
        OnStack::Perhaps => *it.facts.stack_escapes.get_or_init(|| stack_escapes(it.data)),
        known => known == OnStack::Always,
    }
}

/// No other thread can see a stack slot, so a load and a store are enough.
fn update_plainly(b: &Builder<'_>, op: Op, operands: &[Value]) -> Value {
    let (new, space) = (operands[operands.len() - 1], operands[0].ty.address_space());
    let slot = b.bitcast(operands[0], new.ty.ptr_in(space.unwrap_or_default()));
    let old = b.load(slot);
    if let Op::AtomicRmw(op, _) = op {
        b.store(slot, b.combine(op, old, new));
        return old;
    }
    let swaps = b.eq(old, b.bitcast(operands[1], new.ty));
    b.store(slot, b.select(swaps, new, old));
    b.aggregate(Type::structure(&[new.ty, I1]), [old, swaps])
}

fn update_in_any_space(b: &Builder<'_>, it: &Original) -> Value {
    let (params, result) = (Vec::from_iter(it.operands.iter().map(|it| it.ty)), it.result.ty);
    let what = if let Op::AtomicRmw(op, _) = it.op { op.keyword() } else { "cmpxchg" };
    let (scope, ty) = (
        it.op.atomicity().unwrap_or((Monotonic, Scope::Device)).1,
        Type::function(result, &params),
    );
    let name = format!("atomic.{what}.{scope:?}.{}", mangled(ty, false));
    let function = b.helper_function(&name, result, &params, |b, args| {
        let [local, shared] = ["local", "shared"].map(|name| b.block(name));
        b.cond_br(b.intrinsic(IsLocal, &[b.bitcast(args[0], I8.ptr())]), local, shared);
        b.position_at_end(local);
        b.ret(update_plainly(b, it.op, args));
        b.position_at_end(shared);
        b.instruction(it.op, result, &[&[opaque(b, args[0])], &args[1..]].concat())
    });
    b.call(function, it.operands.clone())
}
