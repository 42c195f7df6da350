//! The symbols that llc, an assembler or a linker would take for something else.

use super::c_library::is_in_c_library;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::Module;
use crate::ir::data::*;
use crate::ir::target::Target;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A declaration whose name is not a legal symbol, or is taken",
        affects: ANY,
        symptom: "It would link to another name",
        finds: Anywhere,
        remedy: RefuseModule(refuse_renamed_import),
    },
    Quirk {
        name: "A definition with the name of a function of the C library",
        affects: CPU,
        symptom: "llc replaces its calls by what C's would do, or calls it in the place of C's",
        finds: Anywhere,
        remedy: RewriteModule(part_from_c_library),
    },
    Quirk {
        name: "A symbol with `,` or `;`",
        affects: only("x86-64 ELF", |it| it.arch() == "x86_64" && it.is_elf()),
        symptom: "GNU as cannot read `@PLT` or `@GOTPCREL` after it",
        finds: Anywhere,
        remedy: RewriteModule(|module| {
            let data = &mut *module.data.borrow_mut();
            let visible =
                data.symbols().filter(|it| !it.1.is_some_and(Linkage::is_local)).map(|it| it.0);
            let odd = visible.filter(|&it| data.symbol(it).unwrap_or("").contains([',', ';']));
            for address in odd.collect::<Vec<_>>() {
                let is_defined = data.definition(address).is_some();
                let properties = data.properties.entry(address).or_default();
                match properties.visibility {
                    Visibility::Default if is_defined => {
                        properties.visibility = Visibility::Protected
                    }
                    Visibility::Default => properties.dso_local = true,
                    // Any other visibility implies that.
                    _ => {}
                }
            }
        }),
    },
];

fn refuse_renamed_import(data: &ModuleData, target: &Target) -> Blamed {
    // Dynamic shared memory is declared, but no module provides it.
    let is_shared = |it: &GlobalData| target.is_gpu() && it.space == AddressSpace::SHARED;
    let is_import = |it: &GlobalData| it.initializer.is_none() && !is_shared(it);
    for (name, &address) in &data.names {
        let caller = match address {
            Ref::Function(id) if matches!(data.functions[id].definition, Definition::Absent) => {
                data.functions[id].caller
            }
            Ref::Global(id) if is_import(&data.globals[id]) => data.globals[id].caller,
            _ => continue,
        };
        if let Some(symbol) = data.symbol(address).filter(|symbol| symbol != name) {
            let why = "its name is taken or not legal on the target";
            return blame!(caller, "the undefined `{name}` would be linked as `{symbol}`: {why}");
        }
    }
    Ok(())
}

/// What only this module can see gets another symbol. What others can is the library's function for
/// the whole program, but keeps its own meaning.
fn part_from_c_library(module: &Module) {
    let data = &mut *module.data.borrow_mut();
    let defined = data.symbols().filter_map(|(address, linkage)| Some((address, linkage?)));
    let defined = defined.filter(|it| it.1 != Linkage::AvailableExternally);
    let namesakes = defined.filter(|it| data.symbol(it.0).is_some_and(is_in_c_library));
    for (address, linkage) in namesakes.collect::<Vec<_>>() {
        let symbol = data.symbol(address).unwrap_or_default();
        if linkage.is_local() {
            module.claim_symbol(symbol).into_iter().for_each(|new| data.set_symbol(address, new));
        } else if let Ref::Function(id) = address {
            data.functions[id].attributes.add(Place::Function, Attribute::NoBuiltin);
        }
    }
}
