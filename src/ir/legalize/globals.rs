//! The globals and initialisers that an llc cannot write.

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
        name: "A non-zero vector of `i1` or other odd-width lanes in an initialiser",
        affects: CPU,
        symptom: "llc lays it out wrongly",
        finds: InInitializer(|data, _, it| !listed_vector(data, it).is_none_or(fills_bytes)),
        remedy: Refuse("llc lays out a constant {ty} wrongly: use an integer"),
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
                return blame!(*caller, "global `{symbol}` refers to itself, {way_out}");
            }
            Some(Ref::Global(next)) => pending.push(next),
            Some(_) => {}
            None => _ = pending.pop(),
        }
    }
    Ok(())
}
