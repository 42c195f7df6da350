//! The rules that only a whole module shows.

use super::debug::verify_debug_info;
use super::function::verify_function;
use super::symbols::verify_symbols;
use super::tail_calls::verify_tail_calls;
use crate::ir::analysis::check_taken_addresses;
use crate::ir::data::*;

pub(crate) fn verify_module(data: &ModuleData) -> Blamed {
    verify_symbols(data)?;
    verify_tail_calls(data)?;
    verify_foreign_structs(data)?;
    verify_debug_info(data)?;
    // The builder has applied these rules already, so only tests and debug builds repeat them.
    if cfg!(debug_assertions) {
        data.functions.ids().try_for_each(|function| verify_function(data, function))?;
    }
    check_taken_addresses(data, |it| it.intrinsic.is_some(), "`{symbol}` can only be called")
}

/// Another module's named struct stands for this one's of the same name, so both need the same fields.
fn verify_foreign_structs(data: &ModuleData) -> Blamed {
    let is_named = |ty: Type| matches!(ty.kind(), TypeKind::Named(_));
    let is_own = |ty: &Type| data.types.structs.contains_key(ty);
    for (&used, &caller) in data.used_types.iter().filter(|it| is_named(*it.0) && !is_own(it.0)) {
        let (mut pending, mut seen) = (vec![used], IndexSet::default());
        while let Some(ty) = pending.pop() {
            let theirs = is_named(ty).then(|| *ty.given_fields()?).flatten();
            if theirs.is_some_and(|it| it.to_string() != data.types.literal(ty).to_string()) {
                return blame!(caller, "{ty} belongs to another module, where it has other fields");
            }
            pending.extend(ty.kind().parts().chain(theirs).filter(|&part| seen.insert(part)));
        }
    }
    Ok(())
}
