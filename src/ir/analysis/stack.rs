//! Which pointers lead to a thread's stack.

use rustc_hash::FxHashSet;

use crate::ir::data::*;

/// The search for a pointer's sources gives up after so many values, which keeps it cheap.
const MAX_VISITED: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnStack {
    Always,
    Never,
    Perhaps,
}

/// Follows a pointer back through offsets, casts and choices.
pub(crate) fn points_to_stack(data: &ModuleData, function: FunctionId, pointer: Ref) -> OnStack {
    let function = &data.functions[function];
    let Some(body) = function.body() else { return OnStack::Perhaps };
    let (mut pending, mut seen, mut answer) = (vec![pointer], FxHashSet::default(), None);
    while let Some(pointer) = pending.pop() {
        let source = match (data.type_of(body, pointer).address_space(), pointer) {
            (Some(AddressSpace::LOCAL), _) => OnStack::Always,
            (Some(AddressSpace::GENERIC), Ref::Local(id)) => match body.insts.get(id) {
                _ if seen.len() > MAX_VISITED => return OnStack::Perhaps,
                inst if derives_a_pointer(inst.op) => {
                    let is_pointer = |it: &&Ref| data.type_of(body, **it).is_pointer();
                    pending.extend(
                        inst.operands.iter().filter(is_pointer).filter(|it| seen.insert(**it)),
                    );
                    continue;
                }
                Inst { op: Op::Alloca(..), .. } => OnStack::Always,
                Inst { op: Op::Param, .. } if is_copied(function, id) => OnStack::Always,
                Inst { op: Op::Param, .. } if function.is_kernel() => OnStack::Never,
                _ => OnStack::Perhaps,
            },
            _ => OnStack::Never,
        };
        if answer.replace(source).is_some_and(|other| other != source) {
            return OnStack::Perhaps;
        }
    }
    answer.unwrap_or(OnStack::Perhaps)
}

fn derives_a_pointer(op: Op) -> bool {
    matches!(op, Op::Gep(..) | Op::Cast(CastOp::AddrSpaceCast) | Op::Select | Op::Phi)
}

fn is_copied(function: &FunctionData, param: InstId) -> bool {
    function.attributes.find(Place::Param(param.index()), &Attribute::ByVal).is_some()
}

/// Whether the address of some stack slot is used for more than loads and stores at offsets from it.
pub(crate) fn stack_escapes(data: &ModuleData) -> bool {
    data.functions.iter().any(|function| {
        let Some(body) = function.body() else { return false };
        let mut slots = FxHashSet::default();
        body.insts.iter().any(|inst| {
            let is_slot = |it: &Ref| slots.contains(it);
            let (first, rest) = (inst.operands.iter().take(1), inst.operands.iter().skip(1));
            let (gives_slot, escapes) = match inst.op {
                Op::Alloca(..) => (true, false),
                Op::Param => (is_copied(function, inst.id), false),
                Op::Gep(..) => (first.into_iter().any(is_slot), false),
                Op::Load(_) | Op::Store(..) => (false, rest.into_iter().any(is_slot)),
                Op::Phi => (false, inst.ty.is_pointer() && !slots.is_empty()),
                _ => (false, inst.operands.iter().any(is_slot)),
            };
            slots.extend(gives_slot.then_some(Ref::Local(inst.id)));
            escapes
        })
    })
}
