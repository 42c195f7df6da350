//! The rules that only a whole module shows.

use super::function::verify_function;
use crate::ir::analysis::check_taken_addresses;
use crate::ir::data::*;

pub(crate) fn verify_module(data: &ModuleData) -> Blamed {
    for function in data.functions.iter() {
        let importable = function.linkage == Linkage::External && !function.is_kernel();
        let problem = match function.definition {
            Definition::Begun => "was begun, but its builder was never dropped",
            Definition::Absent if !importable => "needs a body",
            _ => continue,
        };
        return blame!(function.caller, "function `{}` {problem}", function.symbol);
    }
    let mut defined_here = data.globals.iter().filter(|it| it.linkage != Linkage::External);
    if let Some(global) = defined_here.find(|it| it.initializer.is_none()) {
        return blame!(global.caller, "global `{}` needs a value", global.symbol);
    }
    // The builder has applied these rules already, so only tests and debug builds repeat them.
    if cfg!(debug_assertions) {
        data.functions.iter().try_for_each(|function| verify_function(data, function))?;
    }
    check_taken_addresses(data, |it| it.intrinsic.is_some(), "`{symbol}` can only be called")
}
