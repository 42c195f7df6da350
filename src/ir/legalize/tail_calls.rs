//! The guaranteed tail calls that an llc cannot make.

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::data::*;
use crate::ir::rules::signatures_agree;
use crate::ir::target::Family;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A `tail_call` whose result needs over two registers",
        affects: CPU,
        symptom: "llc fails",
        finds: Among(Calls, |it| {
            must_tail(it).is_some() && registers(&it.data.types, it.inst.ty) > 2
        }),
        remedy: Refuse("the result of a tail call must fit in two registers: use a pointer to it"),
    },
    Quirk {
        name: "A `tail_call` with a `byval` argument",
        affects: CPU,
        symptom: "llc fails, or overwrites what it has yet to copy",
        finds: Among(Calls, |it| must_tail(it).is_some_and(|call| has(call, Attribute::ByVal))),
        remedy: Refuse("a tail call cannot copy an argument: use a plain pointer"),
    },
    Quirk {
        name: "A `tail_call` with arguments on the stack, or with `sret`",
        affects: only("ARM, RISC-V, x86-64 Windows", |it| {
            matches!(it.family(), Family::Arm | Family::RiscV)
                || it.family() == Family::X86_64 && it.is_windows()
        }),
        symptom: "llc fails: on ARM without `tailcc`, and on Windows if the types differ",
        finds: Among(Calls, |it| must_tail(it).is_some_and(|call| needs_the_stack(it, call))),
        remedy: Refuse("this target passes a tail call's arguments only in registers: use fewer"),
    },
    Quirk {
        name: "A `tail_call` under `tailcc` that may have arguments on the stack",
        affects: only("x86", |it| matches!(it.family(), Family::X86 | Family::X86_64)),
        symptom: "llc 22 neither stores them nor moves the stack pointer",
        finds: Among(Calls, |it| must_tail(it).is_some_and(|call| moves_the_stack(it, call))),
        remedy: Rewrite(|b, it| b.amend_tail(it, Tail::May)),
    },
];

fn must_tail<'a>(it: &Site<'a>) -> Option<&'a CallData> {
    Some(&it.data.calls[it.inst.op.call()?]).filter(|call| call.tail == Some(Tail::Must))
}

fn has(call: &CallData, attribute: Attribute) -> bool {
    call.attributes.all().iter().any(|it| it.attribute == attribute)
}

/// How many registers a value takes at most. Only a whole vector of 16 bytes is counted as one.
fn registers(types: &TypeLayouts, ty: Type) -> u64 {
    let word = u64::from(types.width(PTR) / 8);
    match (types.members(ty), types.layout(ty)) {
        (Some(members), _) => members.iter().map(|it| registers(types, it.1)).sum(),
        (_, Ok(Layout { size: 16, .. })) if ty.lanes().is_some() && word == 8 => 1,
        (_, Ok(layout)) => layout.size.div_ceil(word).max(ty.lanes().unwrap_or(0).into()),
        (_, Err(_)) => 0,
    }
}

fn needs_the_stack(it: &Site<'_>, call: &CallData) -> bool {
    let counts = call.signature.signature().1.iter().map(|&ty| registers(&it.data.types, ty));
    // A pair starts at an even register on ARM, and anything larger is passed in memory.
    let total = counts.fold(0, |total: u64, count| match count {
        ..=2 => total.next_multiple_of(count.max(1)) + count,
        _ => u32::MAX.into(),
    });
    match it.target.family() {
        Family::Arm => {
            !call.convention.frees_tail_calls() && (total > 4 || has(call, Attribute::StructRet))
        }
        Family::RiscV => total > 8 || has(call, Attribute::StructRet),
        _ => total > 4 && !signatures_agree(call.signature, it.data.functions[it.function].ty),
    }
}

fn moves_the_stack(it: &Site<'_>, call: &CallData) -> bool {
    let in_registers = if it.target.family() == Family::X86 { 0 } else { 4 };
    let spills = |ty: Type| {
        let params = ty.signature().1.iter();
        let is_plain = |ty: &Type| ty.is_int() || ty.is_pointer() || [F32, F64].contains(ty);
        !params.clone().all(is_plain)
            || params.map(|&ty| registers(&it.data.types, ty)).sum::<u64>() > in_registers
    };
    call.convention.frees_tail_calls()
        && [call.signature, it.data.functions[it.function].ty].into_iter().any(spills)
}
