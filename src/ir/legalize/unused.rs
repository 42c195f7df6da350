//! Keeps out of the text what only the simulator runs, and what only that or a rewritten call used.

use rustc_hash::FxHashSet;

use crate::ir::data::*;

/// Drops the bodies of inline assembly, and gives the helpers and intrinsics that they refer to.
pub(super) fn drop_assembly_bodies(data: &mut ModuleData) -> FxHashSet<Ref> {
    let bodies: FxHashSet<_> = data.assembly.0.iter().filter_map(|it| it.body).collect();
    bodies.into_iter().flat_map(|id| drop_function(data, id)).collect()
}

/// Drops those of some functions that nothing refers to any more, and so on for what they used.
pub(super) fn drop_unused(data: &mut ModuleData, functions: FxHashSet<Ref>) {
    let mut pending = Vec::from_iter(functions);
    while let Some(address) = pending.pop() {
        let in_use = data.bodies().any(|body| body.insts.all_operands().contains(&address))
            || data.properties.values().any(|it| it.personality == Some(address))
            || data.lists.values().any(|list| list.contains(&address))
            || data.globals.iter().any(|global| global.initializer == Some(address))
            || data.constants.0.iter().any(|(_, constant)| constant.parts().contains(&address))
            || data.metadata.nodes.0.iter().any(|node| node.contains(&Member::Constant(address)));
        if let (Ref::Function(id), false) = (address, in_use) {
            pending.extend(drop_function(data, id));
        }
    }
}

/// Gives the functions that it referred to, and that no other module can.
fn drop_function(data: &mut ModuleData, id: FunctionId) -> FxHashSet<Ref> {
    let is_ours = |it: &FunctionData| it.intrinsic.is_some() || it.linkage.is_local();
    let operands = data.functions[id].body().map_or(&[][..], |body| body.insts.all_operands());
    let used = operands.iter().copied().filter(|&it| data.function(it).is_some_and(is_ours));
    let used = used.collect();
    data.function_to_rewrite(id).definition = Definition::Dropped;
    used
}
