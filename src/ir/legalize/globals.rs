//! The globals, initialisers and symbols that an llc cannot write.

use rustc_hash::FxHashSet;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::analysis::{constants_within, initializer_parts};
use crate::ir::data::*;
use crate::ir::target::Target;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "A global outside global, shared and constant memory",
        affects: GPU,
        symptom: "llc fails",
        finds: Variable(|_, it| !matches!(it.space.0, 1 | 3 | 4)),
        remedy: Refuse("a GPU's globals are in global, shared or constant memory"),
    },
    Quirk {
        name: "A global in a section",
        affects: GPU,
        symptom: "llc drops the section",
        finds: Variable(|_, it| it.section.is_some()),
        remedy: Refuse("PTX has no sections"),
    },
    Quirk {
        name: "An initial value for shared memory",
        affects: GPU,
        symptom: "llc fails",
        finds: Variable(|data, it| {
            let is_value = |value| data.constant(value) != Some(&Constant::Undef);
            it.space == AddressSpace::SHARED && it.initializer.is_some_and(is_value)
        }),
        remedy: Refuse("shared memory cannot have an initial value: use undef and a store"),
    },
    Quirk {
        name: "A global that is one odd-width integer",
        affects: GPU,
        symptom: "ptxas fails",
        finds: Variable(|_, it| matches!(it.ty.bits(), Some(2..64)) && !fills_bytes(it.ty)),
        remedy: Refuse("PTX has no variables of type {ty}: use a wider type"),
    },
    Quirk {
        name: "A global that is one non-zero `half` or `bfloat`",
        affects: GPU,
        symptom: "llc writes it wrongly",
        finds: InInitializer(|data, it, at| {
            matches!(it.ty, F16 | BF16) && data.scalar_bits(at) > Some(0)
        }),
        remedy: Refuse("llc writes a lone {ty} wrongly in PTX: use an array of one"),
    },
    Quirk {
        name: "A non-zero vector of `i1` or other odd-width lanes in an initialiser",
        affects: ANY,
        symptom: "llc lays it out wrongly",
        finds: InInitializer(|data, _, it| !listed_vector(data, it).is_none_or(fills_bytes)),
        remedy: Refuse("llc lays out a constant {ty} wrongly: use an integer"),
    },
    Quirk {
        name: "A vector whose length is no power of two, inside an initialiser",
        affects: GPU,
        symptom: "llc drops its padding",
        finds: InInitializer(|data, it, part| {
            let inner = listed_vector(data, part).filter(|&ty| ty != it.ty);
            inner.and_then(Type::lanes).is_some_and(|lanes| !lanes.is_power_of_two())
        }),
        remedy: Refuse("llc drops the padding after a {ty} in PTX: use an array"),
    },
    Quirk {
        name: "The address of shared memory in an initialiser",
        affects: GPU,
        symptom: "ptxas fails",
        finds: InInitializer(
            |data, _, part| matches!(part, Ref::Global(id) if data.globals[id].space == AddressSpace::SHARED),
        ),
        remedy: Refuse("shared memory has no fixed address: use a store"),
    },
    Quirk {
        name: "An address in a packed struct in an initialiser",
        affects: GPU,
        symptom: "llc or ptxas fails",
        finds: InInitializer(packs_an_address),
        remedy: Refuse("PTX has no addresses in packed structs: use a plain one"),
    },
    Quirk {
        name: "Initialisers with a cycle of addresses",
        affects: GPU,
        symptom: "llc fails",
        finds: Anywhere,
        remedy: RefuseModule(refuse_cycle),
    },
    Quirk {
        name: "A declaration whose name is not a legal symbol, or is taken",
        affects: ANY,
        symptom: "It would link to another name",
        finds: Anywhere,
        remedy: RefuseModule(refuse_renamed_import),
    },
];

/// The type of a constant vector that is written lane by lane.
fn listed_vector(data: &ModuleData, constant: Ref) -> Option<Type> {
    let listed = matches!(data.constant(constant), Some(Constant::Aggregate(_)));
    Some(data.constant_type(constant)).filter(|ty| listed && ty.lanes().is_some())
}

fn packs_an_address(data: &ModuleData, _: &GlobalData, constant: Ref) -> bool {
    let packed = matches!(data.types.fields(data.constant_type(constant)), Some((_, true)));
    let is_address = |part: &Ref| data.symbol(*part).is_some();
    packed && constants_within(data, constant, &mut FxHashSet::default()).iter().any(is_address)
}

/// A depth-first search, in which each global holds the edges that it has yet to follow.
fn refuse_cycle(data: &ModuleData, _: &Target) -> Blamed {
    let mut edges = data.globals.map(|global| initializer_parts(data, global));
    let mut on_path = edges.map(|_| false);
    let mut pending: Vec<GlobalId> = edges.ids().rev().collect();
    while let Some(&global) = pending.last() {
        let edge = edges[global].pop();
        on_path[global] = edge.is_some();
        match edge {
            Some(Ref::Global(next)) if on_path[next] => {
                let GlobalData { symbol, caller, .. } = &data.globals[next];
                let way_out = "which llc refuses on a GPU: use a store to close the cycle";
                return blame!(caller, "global `{symbol}` refers to itself, {way_out}");
            }
            Some(Ref::Global(next)) => pending.push(next),
            Some(_) => {}
            None => _ = pending.pop(),
        }
    }
    Ok(())
}

fn refuse_renamed_import(data: &ModuleData, target: &Target) -> Blamed {
    // Dynamic shared memory is declared, but no module provides it.
    let is_shared = |it: &GlobalData| target.is_gpu() && it.space == AddressSpace::SHARED;
    let is_import = |it: &GlobalData| it.initializer.is_none() && !is_shared(it);
    for (name, &address) in &data.names {
        let caller = match address {
            Ref::Function(id) if data.functions[id].body().is_none() => data.functions[id].caller,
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
