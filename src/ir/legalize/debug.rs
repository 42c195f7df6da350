//! The debug information that one LLVM writes and another cannot take.

use std::iter::successors;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::Module;
use crate::ir::data::*;
use crate::ir::rules::LOCAL_SCOPES;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "An import within a function, among the `imports` of a compile unit",
        affects: ANY,
        symptom: "llc 22 crashes",
        finds: Anywhere,
        remedy: RewriteModule(move_local_imports),
    },
    Quirk {
        name: "A type or an import among the `retainedNodes` of a function",
        affects: ANY.before_llvm(22),
        symptom: "llc discards all debug information",
        finds: Anywhere,
        remedy: RewriteModule(retain_only_variables),
    },
];

/// From LLVM 17 on, a function retains its own imports.
fn move_local_imports(module: &Module) {
    let ModuleData { debug, metadata, .. } = &mut *module.data.borrow_mut();
    let mut moved = IndexMap::<_, Vec<_>>::default();
    for unit in debug.units.clone() {
        let Some(&Field::Node(list)) = debug.records[unit].get("imports") else { continue };
        let mut kept = Vec::new();
        for import in &metadata.nodes[list] {
            match function_around(&debug.records, import) {
                Some(function) => moved.entry(function).or_default().push(import.clone()),
                None => kept.push(import.clone()),
            }
        }
        *debug.records[unit].field_mut("imports") = Field::Node(metadata.nodes.intern(kept));
    }
    for (function, imports) in moved {
        let retained = debug.records[function].field_mut("retainedNodes");
        let before =
            if let Field::Node(list) = *retained { &metadata.nodes[list][..] } else { &[] };
        *retained = Field::Node(metadata.nodes.intern([before, &imports].concat()));
    }
}

fn function_around(records: &IdVec<RecordId, Record>, import: &Member) -> Option<RecordId> {
    let Member::Record(import) = *import else { return None };
    successors(records[import].link("scope"), |&it| records[it].link("scope"))
        .take(MAX_SCOPES)
        .take_while(|&it| LOCAL_SCOPES.contains(&records[it].kind))
        .find(|&it| records[it].kind == "DISubprogram")
}

fn retain_only_variables(module: &Module) {
    let ModuleData { debug, metadata, .. } = &mut *module.data.borrow_mut();
    for id in debug.records.ids() {
        let Some(&Field::Node(list)) = debug.records[id].get("retainedNodes") else { continue };
        let is_known = |it: &Member| match *it {
            Member::Record(it) if debug.records[it].kind == "DIImportedEntity" => {
                module.target().llvm() >= 17
            }
            Member::Record(it) => ["DILocalVariable", "DILabel"].contains(&debug.records[it].kind),
            _ => false,
        };
        if !metadata.nodes[list].iter().all(is_known) {
            let kept = metadata.nodes[list].iter().filter(|it| is_known(it)).cloned().collect();
            *debug.records[id].field_mut("retainedNodes") =
                Field::Node(metadata.nodes.intern(kept));
        }
    }
}
