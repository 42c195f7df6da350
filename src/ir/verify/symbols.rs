//! Whether what a module says about each symbol agrees with its linkage and its definition.

use crate::ir::data::*;

pub(super) fn verify_symbols(data: &ModuleData) -> Blamed {
    for function in data.functions.iter() {
        let FunctionData { linkage, convention, .. } = *function;
        let problem = match (&function.definition, linkage) {
            (Definition::Begun, _) => "was begun, but its builder was never dropped",
            (_, Linkage::Common) => "cannot have common linkage, which is for variables",
            (Definition::Sealed(_), Linkage::ExternWeak) => "is extern_weak, but has a body",
            (Definition::Absent, _) if !linkage.suits_declaration() => "needs a body",
            (Definition::Absent, _) if convention.is_launched() => "needs a body",
            _ => continue,
        };
        return blame!(function.caller, "function `{}` {problem}", function.symbol);
    }
    for global in data.globals.iter() {
        if let Err(problem) = check_global(data, global) {
            let noun = if global.is_alias { "alias" } else { "global" };
            return blame!(global.caller, "{noun} `{}` {problem}", global.symbol);
        }
    }
    for (&address, properties) in &data.properties {
        if let (Err(problem), Some(caller)) =
            (check_properties(data, address, properties), properties.caller)
        {
            return blame!(caller, "`{}` {problem}", data.symbol(address).unwrap_or_default());
        }
    }
    Ok(())
}

fn check_global(data: &ModuleData, global: &GlobalData) -> Checked {
    use Linkage::*;
    let Some(value) = global.initializer else {
        return require!(global.linkage.suits_declaration(), "needs a value");
    };
    match global.linkage {
        ExternWeak | Common | AvailableExternally if global.is_alias => {
            bail!("cannot have {} linkage", global.linkage.keyword())
        }
        ExternWeak => bail!("is extern_weak, but has a value"),
        Common => {
            let is_zero =
                data.scalar_bits(value) == Some(0) || data.constant(value) == Some(&Constant::Zero);
            let fits = is_zero && !global.constant && global.section.is_none();
            require!(
                fits,
                "is common, so it must be writable, start as `zero`, and have no section"
            )
        }
        _ if global.is_alias => check_aliasee(data, value),
        _ => Ok(()),
    }
}

fn check_aliasee(data: &ModuleData, mut address: Ref) -> Checked {
    while let Some(&inner) = data.constant(address).and_then(|it| it.parts().first()) {
        address = inner;
    }
    let (name, linkage) = (data.symbol(address).unwrap_or_default(), data.definition(address));
    let is_kept = !matches!(linkage, None | Some(Linkage::AvailableExternally | Linkage::Common));
    ensure!(is_kept, "stands for `{name}`, which this module must define");
    let is_alias = matches!(address, Ref::Global(id) if data.globals[id].is_alias);
    let may_change = is_alias && matches!(linkage, Some(Linkage::Weak | Linkage::LinkOnce));
    require!(!may_change, "stands for the alias `{name}`, which another module may replace")
}

fn check_properties(data: &ModuleData, address: Ref, it: &Properties) -> Checked {
    let linkage = data.definition(address);
    let (is_local, is_plain) =
        (linkage.is_some_and(Linkage::is_local), it.visibility == Visibility::Default);
    let is_emitted = linkage.is_some_and(|it| it != Linkage::AvailableExternally);
    ensure!(
        is_plain || !is_local,
        "is local to the module, so it cannot be {}",
        it.visibility.keyword()
    );
    ensure!(it.personality.is_none() || linkage.is_some(), "needs a body to have a personality");
    let can_join = is_emitted && linkage != Some(Linkage::Common);
    ensure!(it.comdat.is_none() || can_join, "needs a definition of its own to be in a comdat");
    match it.dll_storage {
        Some(DllStorage::Import) => {
            let fits = !is_emitted && is_plain && !it.dso_local;
            require!(fits, "is dllimport, so it must be a plain declaration")
        }
        Some(DllStorage::Export) => {
            require!(!is_local && is_plain, "is dllexport, so other modules must see it")
        }
        None => Ok(()),
    }
}
