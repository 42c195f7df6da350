//! Faults in accesses that are merged with their neighbours. If llc cannot trace their addresses to one
//! object, the merged access gets a generic address, which is right only for global memory.

use itertools::Itertools;

use super::accesses::{access_in_parts, accessed, derivation, source};
use super::opaque::opaque;
use super::quirk::{Finds::*, Group::Memory, Remedy::*, *};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A store of up to 4 bytes with a higher alignment, to shared memory or the stack",
        affects: GPU.before_llvm(21),
        symptom: "llc 17 to 20 merge it with its neighbour, and can forget the address space",
        finds: Among(Memory, |it| {
            matches!(it.inst.op, Op::Store(..)) && may_start_a_wider_access(it) && !it.is_hidden(1)
        }),
        remedy: Rewrite(|b, it| b.amend_operand(it, 1, opaque(b, it.arg(1)))),
    },
    Quirk {
        name: "Such a load, from there or from constant memory, unless it is only computed with",
        affects: GPU.before_llvm(21),
        symptom: "The same, if its value is stored",
        finds: Among(Memory, |it| {
            let computes = |it: Site<'_>| {
                matches!(it.inst.op, Op::Binary(..) | Op::Compare(..) | Op::Call(..))
            };
            matches!(it.inst.op, Op::Load(_))
                && may_start_a_wider_access(it)
                && !it.users().all(computes)
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "`inttoptr` of a sum with a constant, to shared, constant or local memory",
        affects: GPU.before_llvm(21),
        symptom: "`opt` finds such an alignment",
        finds: Cast(&[CastOp::IntToPtr], |it| {
            let adds_a_constant = |sum: Site<'_>| {
                matches!(sum.inst.op, Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or, _))
                    && sum.inst.operands.iter().any(|it| it.is_constant())
            };
            has_own_addresses(it.inst.ty) && it.definition(0).is_some_and(adds_a_constant)
        }),
        remedy: HideResult,
    },
    Quirk {
        name: "A store of a byte, alone or in an aggregate, if four may go to offsets from one pointer",
        affects: GPU.before_llvm(22),
        symptom: "`opt` 21 makes an under-aligned vector of them, and llc 21 takes what it knows of the first for true of all",
        finds: Among(Memory, |it| may_start_a_vector_of_bytes(it) && !it.is_hidden(1)),
        remedy: Rewrite(|b, it| match it.arg(1).ty {
            I8 => b.amend_operand(it, 1, opaque(b, it.arg(1))),
            _ => access_in_parts(b, it),
        }),
    },
];

fn may_start_a_vector_of_bytes(store: &Site<'_>) -> bool {
    let search = || {
        let all = store.body.insts.iter().map(|inst| Site { inst, ..*store });
        let stores = all.filter_map(|it| single_bytes(&it).map(|bytes| (source(&it), bytes)));
        let totals = stores.into_grouping_map().sum();
        totals.into_iter().filter(|&(_, bytes)| bytes >= 4).map(|(pointer, _)| pointer).collect()
    };
    single_bytes(store).is_some()
        && store.body_facts.byte_destinations.get_or_init(search).contains(&source(store))
}

/// The size of a store that is of a byte, or that `opt` splits into bytes and other members.
fn single_bytes(it: &Site<'_>) -> Option<u64> {
    const LONGEST_SPLIT: u64 = 1024;
    let Op::Store(ty, memory) = it.inst.op else { return None };
    let has_bytes = !memory.is_volatile() && it.data.types.leaves(ty).contains(&I8);
    let size = it.data.types.layout(ty).ok().filter(|_| has_bytes)?.size;
    (size <= LONGEST_SPLIT).then_some(size)
}

/// llc merges accesses into at most 8 bytes, and only if the first is aligned for all of them.
fn may_start_a_wider_access(it: &Site<'_>) -> bool {
    let (Op::Load(memory) | Op::Store(_, memory), Some(ty)) = (it.inst.op, accessed(it)) else {
        return false;
    };
    let bytes = u64::from(width(ty) * ty.lanes().unwrap_or(1)).div_ceil(8);
    (1..=4).contains(&bytes)
        && memory.align.bytes() > bytes
        && memory.ordering.is_none()
        && !memory.is_volatile()
        && derivation(it).any(|step| leaves_global_memory(&step))
}

/// Whether the first operand is known to point to shared, constant or local memory.
fn leaves_global_memory(step: &Site<'_>) -> bool {
    let symbol = step.data.base_symbol(step.inst.operands[0]);
    has_own_addresses(step.operand_type(0))
        || symbol.is_some_and(|it| has_own_addresses(step.data.type_of(step.body, it)))
        || step.definition(0).is_some_and(|it| matches!(it.inst.op, Op::Alloca(..)))
}
