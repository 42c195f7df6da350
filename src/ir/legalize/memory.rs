//! What a GPU lacks of memory and atomics.

use super::quirk::{Finds::*, Group::Memory, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{Ordering::*, *};
use crate::ir::rules::Intrinsic::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "An address space other than 0, 1, 3, 4 and 5",
        affects: GPU,
        symptom: "llc takes it for the generic one",
        finds: UsedType(|ty| matches!(ty.address_space(), Some(AddressSpace(2 | 6..)))),
        remedy: Refuse("NVPTX has the address spaces 0, 1, 3, 4 and 5, so there is no {ty}"),
    },
    Quirk {
        name: "`alloca_dynamic`",
        affects: GPU,
        symptom: "llc fails",
        finds: Among(Memory, |it| matches!((it.inst.op, it.inst.operands), (Op::Alloca(..), [_]))),
        remedy: Refuse("a GPU's stack has a fixed size: use alloca"),
    },
    Quirk {
        name: "A store or an atomic update in constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Among(Memory, |it| {
            it.inst.operands.len() > 1 && is_in(it, 0, AddressSpace::CONSTANT)
        }),
        remedy: Refuse("a kernel cannot write to constant memory"),
    },
    Quirk {
        name: "`memcpy`, `memmove` or `memset` to constant memory",
        affects: GPU,
        symptom: "ptxas fails",
        finds: CallOf(&[Memcpy, Memmove, Memset], |it| is_in(it, 1, AddressSpace::CONSTANT)),
        remedy: Refuse("a kernel cannot write to constant memory"),
    },
    Quirk {
        name: "`atomicrmw`, `cmpxchg` in local memory",
        affects: GPU,
        symptom: "PTX has no atomics there",
        finds: Among(Memory, |it| updates(it.inst.op) && is_in(it, 0, AddressSpace::LOCAL)),
        remedy: Refuse("a GPU has no atomics on local memory"),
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
        name: "`fence`",
        affects: GPU,
        symptom: "llc 14 to 19 fail",
        finds: Among(Memory, |it| matches!(it.inst.op, Op::Fence(..))),
        remedy: Rewrite(|b, it| match it.op {
            Op::Fence(_, Scope::Block) => b.intrinsic(MembarBlock, &[]),
            Op::Fence(_, Scope::Device) => b.intrinsic(MembarDevice, &[]),
            _ => b.intrinsic(MembarSystem, &[]),
        }),
    },
    Quirk {
        name: "An ordering on an atomic",
        affects: GPU,
        symptom: "llc fails, or drops the ordering",
        finds: Among(Memory, |it| ordering(it.inst.op).is_some_and(|it| it != Monotonic)),
        remedy: Rewrite(between_membars),
    },
];

fn is_in(it: &Site<'_>, operand: usize, space: AddressSpace) -> bool {
    it.operand_type(operand).address_space() == Some(space)
}

fn updates(op: Op) -> bool {
    matches!(op, Op::AtomicRmw(..) | Op::CmpXchg(_))
}

fn ordering(mut op: Op) -> Option<Ordering> {
    op.memory_use()?.ordering
}

fn between_membars(b: &Builder<'_>, access: &Original) -> Value {
    let mut monotonic = access.op;
    let ordering = monotonic.memory_use().and_then(|memory| memory.ordering.replace(Monotonic));
    if matches!(ordering, Some(Release | AcqRel | SeqCst)) {
        b.intrinsic(MembarDevice, &[]);
    }
    b.amend(monotonic);
    if matches!(ordering, Some(Acquire | AcqRel | SeqCst)) {
        b.intrinsic(MembarDevice, &[]);
    }
    access.result
}
