//! The rules of `musttail`, which need the final convention and attributes of the caller.

use crate::ir::data::*;
use crate::ir::rules::signatures_agree;

/// The attributes that change how an argument is passed.
pub(crate) fn shapes_passing(attribute: &Attribute) -> bool {
    use Attribute::*;
    matches!(
        attribute,
        StructRet | ByVal | ByRef(_) | InReg | StackAlign(_) | SwiftSelf | SwiftAsync
    )
}

pub(super) fn verify_tail_calls(data: &ModuleData) -> Blamed {
    if data.calls.0.iter().all(|call| call.tail != Some(Tail::Must)) {
        return Ok(());
    }
    for (id, caller) in data.functions.entries() {
        for inst in caller.body().iter().flat_map(|body| body.insts.iter()) {
            let call = inst.op.call().map(|call| &data.calls[call]);
            let verdict = call
                .filter(|it| it.tail == Some(Tail::Must))
                .map(|it| check(caller, it, inst.operands.len() - 1));
            verdict.transpose().map_err(|why| data.within(id, data.blame(inst, why)))?;
        }
    }
    Ok(())
}

fn check(caller: &FunctionData, call: &CallData, arguments: usize) -> Checked {
    let [own, other] = [caller.convention, call.convention].map(Convention::keyword);
    ensure!(own == other, "a tail call needs one convention, but these are {own} and {other}");
    // The callee of a variadic function then gets that function's own variable arguments.
    let ((_, params, is_variadic), forwards) =
        (call.signature.signature(), caller.ty.signature().2);
    ensure!(
        is_variadic == forwards && arguments == params.len(),
        "a tail call is variadic only if its caller is, and adds no arguments"
    );
    let passing = |attributes: &Attributes| {
        let is_of_param = |it: &&PlacedAttribute| matches!(it.place, Place::Param(_));
        let all =
            attributes.all().iter().filter(is_of_param).filter(|it| shapes_passing(&it.attribute));
        all.map(|it| (it.place, it.attribute.clone(), it.ty)).collect::<IndexSet<_>>()
    };
    let [own, other] = [&caller.attributes, &call.attributes].map(passing);
    if caller.convention.frees_tail_calls() {
        let is_barred = |it: &Attribute| matches!(it, Attribute::InReg | Attribute::ByRef(_));
        let barred = own.iter().chain(&other).find(|it| is_barred(&it.1));
        return barred.map_or(Ok(()), |it| bail!("such a tail call cannot pass {}", it.1.key()));
    }
    ensure!(
        signatures_agree(caller.ty, call.signature),
        "a tail call from {} to {} needs Convention::Tail on both",
        caller.ty,
        call.signature
    );
    require!(own == other, "a tail call needs the caller's own sret, inreg and the like")
}
