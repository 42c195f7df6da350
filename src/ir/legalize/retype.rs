//! Gives functions and calls other signatures, and converts the values that they pass.

use itertools::Itertools;

use super::opaque::packable;
use super::quirk::Prototype;
use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::agree;
use crate::ir::verify::verify_function;

type Rule = fn(&TypeLayouts, &mut Prototype);

pub(super) fn retype_all(module: &Module, rules: &[Rule]) -> Blamed {
    if rules.is_empty() {
        return Ok(());
    }
    let data = module.data.borrow();
    let functions = data.functions.entries().filter(|it| it.1.intrinsic.is_none());
    let changed = functions.filter_map(|(id, it)| {
        Some((id, retyped(&data.types, rules, it.ty, it.convention, &it.attributes)?))
    });
    let (changed, ids) = (changed.collect_vec(), data.functions.ids());
    let calls_change = data.calls.0.iter().any(|call| new_call(&data, rules, call, None).is_some());
    drop(data);
    if changed.is_empty() && !calls_change {
        return Ok(());
    }
    for (id, (ty, convention, attributes)) in changed {
        // Later quirks ask which types the module uses.
        module.checked("finish", module.check_type(ty));
        let mut data = module.data.borrow_mut();
        let function = data.function_to_rewrite(id);
        (function.ty, function.convention, function.attributes) = (ty, convention, attributes);
    }
    ids.into_iter().try_for_each(|id| retype_body(module, id, rules))
}

pub(super) fn is_retyped(data: &ModuleData, it: &FunctionData, rule: Rule) -> bool {
    it.intrinsic.is_none()
        && retyped(&data.types, &[rule], it.ty, it.convention, &it.attributes).is_some()
}

/// What the rules make of a prototype, if that is something else.
fn retyped(
    types: &TypeLayouts,
    rules: &[Rule],
    ty: Type,
    convention: Convention,
    attributes: &Attributes,
) -> Option<(Type, Convention, Attributes)> {
    let (result, params, variadic) = ty.signature();
    let mut new =
        Prototype { result, params: params.into(), convention, attributes: attributes.clone() };
    rules.iter().for_each(|rule| rule(types, &mut new));
    let make = if variadic { Type::variadic } else { Type::function };
    let same = (new.result, &new.params[..], new.convention, &new.attributes)
        == (result, params, convention, attributes);
    let new_ty = (!same).then(|| make(new.result, &new.params))?;
    Some((new_ty, new.convention, still_valid(new.attributes, ty, new_ty)))
}

/// Drops the attributes of each parameter or result that is no longer the same kind of value.
fn still_valid(mut attributes: Attributes, old: Type, new: Type) -> Attributes {
    let ((old_result, old, _), (new_result, new, _)) = (old.signature(), new.signature());
    let params = (0..).map(Place::Param).zip(old.iter().zip(new));
    for (place, (&old, &new)) in params.chain([(Place::Result, (&old_result, &new_result))]) {
        if !agree(old, new) {
            attributes.clear(place);
        }
    }
    attributes
}

/// A direct call follows its callee, and an intrinsic stays as it is.
fn new_call(
    data: &ModuleData,
    rules: &[Rule],
    call: &CallData,
    callee: Option<Ref>,
) -> Option<CallData> {
    let (signature, convention, attributes) = match callee.and_then(|it| data.function(it)) {
        Some(it) if (it.ty, it.convention) == (call.signature, call.convention) => return None,
        Some(it) => {
            (it.ty, it.convention, still_valid(call.attributes.clone(), call.signature, it.ty))
        }
        None => retyped(&data.types, rules, call.signature, call.convention, &call.attributes)?,
    };
    Some(CallData { signature, convention, attributes, tail: call.tail })
}

fn retype_body(module: &Module, id: FunctionId, rules: &[Rule]) -> Blamed {
    let data = module.data.borrow();
    let FunctionData { ty, caller, .. } = data.functions[id];
    let Some(body) = data.functions[id].body() else { return Ok(()) };
    let before = data.original_functions.get(&id).map_or(ty, |original| original.ty);
    let changes = body.insts.iter().filter_map(|inst| match inst.op {
        Op::Ret if ty != before && !inst.operands.is_empty() => Some((inst.id, None)),
        Op::Call(call, _) | Op::Invoke(call) => Some((
            inst.id,
            Some(new_call(&data, rules, &data.calls[call], Some(inst.operands[0]))?),
        )),
        _ => None,
    });
    let changes = changes.collect_vec();
    drop(data);
    if ty == before && changes.is_empty() {
        return Ok(());
    }
    let (_site, b) = (module.blame(Some(caller)), module.reopen(id));
    let params = before.signature().1.iter().zip(ty.signature().1).enumerate();
    for (index, (&old, _)) in params.filter(|(_, (old, new))| old != new) {
        b.retype_param(index, |param| convert(&b, param, old));
    }
    for (inst, call) in changes {
        b.rewrite(inst, |it| match call {
            Some(call) => convert_call(&b, it, call),
            None => b.amend_operand(it, 0, pack(&b, it.arg(0), ty.signature().0)),
        });
    }
    drop(b);
    module.error().cloned().map_or(Ok(()), Err)?;
    verify_function(&module.data.borrow(), id)
}

fn convert_call(b: &Builder<'_>, original: &Original, call: CallData) -> Value {
    let ((result, params, _), mut operands) =
        (call.signature.signature(), original.operands.clone());
    b.checked("call", b.check_type(call.signature));
    operands[1..].iter_mut().zip(params).for_each(|(arg, &ty)| *arg = pack(b, *arg, ty));
    let (call, is_invoke) = (b.data.borrow_mut().calls.intern(call), original.op.is_terminator());
    let op = if is_invoke { Op::Invoke(call) } else { Op::Call(call, original.op.flags()) };
    if is_invoke && result != original.result.ty {
        b.fail(format_args!(
            "invoke: llc cannot return {}: use a pointer to it",
            original.result.ty
        ));
    }
    if is_invoke || result == original.result.ty {
        operands.iter().enumerate().for_each(|(at, &it)| _ = b.amend_operand(original, at, it));
        b.amend(op);
        return original.result;
    }
    convert(b, b.instruction(op, result, &operands), original.result.ty)
}

/// Converts a value on its way out of a function.
fn pack(b: &Builder<'_>, x: Value, to: Type) -> Value {
    if x.ty == to { x } else { convert(b, packable(b, x), to) }
}

/// The same bits as a type that a rule puts in the place of another, or the other way round.
fn convert(b: &Builder<'_>, x: Value, to: Type) -> Value {
    match (x.ty.is_pointer(), to.is_pointer()) {
        _ if x.ty == to => x,
        (true, true) => x,
        (true, false) => b.ptrtoint(x, to),
        (false, true) => b.inttoptr(x, to),
        _ => {
            let slot = b.alloca_aligned(x.ty, b.align_of(x.ty).max(b.align_of(to)));
            b.store(slot, x);
            b.load(b.bitcast(slot, to.ptr()))
        }
    }
}
