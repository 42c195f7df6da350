//! The addresses in initialisers that an object file or PTX cannot express.

use super::objects::is_zero;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::constants_within;
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "The address of a thread-local variable in an initialiser",
        affects: CPU,
        symptom: "llc or the linker fails",
        finds: InInitializer(|data, global, part| {
            !global.is_alias
                && matches!(part, Ref::Global(id) if data.globals[id].thread_local.is_some())
        }),
        remedy: Refuse("a thread-local variable has no fixed address: use a store"),
    },
    Quirk {
        name: "An integer that holds an address, in an initialiser",
        affects: GPU,
        symptom: "llc or ptxas fails",
        finds: InInitializer(|data, _, part| {
            matches!(terms(data, part), [_, _])
                || !terms(data, part).is_empty() && data.constant_type(part).is_int()
        }),
        remedy: Refuse("PTX has only whole addresses, with an offset: use a pointer"),
    },
    Quirk {
        name: "Part of an address, or under 32 bits of a difference of two, in an initialiser",
        affects: CPU,
        symptom: "llc or the linker fails",
        finds: InInitializer(|data, _, part| {
            let width = |it: Ref| data.types.width(data.constant_type(it));
            match *terms(data, part) {
                [address] => width(part) < width(address),
                [address, _] => width(part) < width(address).min(32),
                _ => false,
            }
        }),
        remedy: Refuse("an object file cannot hold an address as {ty}: use a wider type"),
    },
    Quirk {
        name: "A difference of addresses in two sections, other than from the global's own, in an initialiser",
        affects: CPU,
        symptom: "llc fails",
        finds: InInitializer(spans_sections),
        remedy: Refuse(
            "the two addresses may lie in different sections: use the distance from this global",
        ),
    },
];

fn terms(data: &ModuleData, constant: Ref) -> &[Ref] {
    if let Some(Constant::Sum(terms, _)) = data.constant(constant) { terms } else { &[] }
}

fn spans_sections(data: &ModuleData, global: &GlobalData, part: Ref) -> bool {
    let &[added, subtracted] = terms(data, part) else { return false };
    let is_own = matches!(data.base_symbol(subtracted), Some(Ref::Global(id)) if data.globals[id].symbol == global.symbol);
    !is_own && section(data, subtracted).is_none_or(|it| Some(it) != section(data, added))
}

#[derive(PartialEq)]
enum Section<'a> {
    Named(&'a str),
    Code,
    /// That of one function, which has a comdat or may be replaced.
    Function(FunctionId),
    Data {
        is_constant: bool,
        is_zero: bool,
        has_addresses: bool,
    },
}

/// Where llc puts what an address leads to, if that is sure.
fn section(data: &ModuleData, address: Ref) -> Option<Section<'_>> {
    if let Some(&Constant::BlockAddress(function, _)) = data.constant(address) {
        return section(data, Ref::Function(function)).or(Some(Section::Function(function)));
    }
    let symbol = data.base_symbol(address)?;
    let properties = data.properties.get(&symbol).unwrap_or(const { &Properties::NONE });
    data.definition(symbol)
        .filter(|it| (it.is_local() || *it == Linkage::External) && properties.comdat.is_none())?;
    let Ref::Global(id) = symbol else {
        return Some(properties.section.as_deref().map_or(Section::Code, Section::Named));
    };
    let GlobalData { section, constant: is_constant, initializer, .. } = &data.globals[id];
    let parts = constants_within(data, (*initializer)?, &mut Default::default());
    let has_addresses = *is_constant && parts.iter().any(|&it| data.symbol(it).is_some());
    let is_zero = !is_constant && is_zero(data, (*initializer)?);
    // A constant whose address does not matter goes wherever it can be merged.
    let usual = properties.unnamed_addr.is_none().then_some(Section::Data {
        is_constant: *is_constant,
        is_zero,
        has_addresses,
    });
    section.as_deref().map(Section::Named).or(usual)
}
