//! Decodes a whole module, and indexes its functions by name.

use std::borrow::Cow;

use super::function::decode_function;
use super::linker::Linker;
use crate::ir::{CONSTRUCTORS, FinishedModule, Id, ModuleData, PTR, Ref};
use crate::sim::code::Program;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::Memory;

/// Decodes every function, and puts the globals in memory.
pub fn decode(module: &FinishedModule, memory: &mut Memory) -> Result<Program, Finding> {
    let (data, target) = (&*as_written(&module.data), module.target());
    if let Some(what) = unsupported(data) {
        return Err(Finding::new(
            Kind::Unsupported,
            format!("cannot simulate {what} of {}", target.triple()),
        ));
    }
    let mut linker = Linker::new(data, target, memory)?;
    for (function, address) in data.functions.iter().zip(linker.functions.clone()) {
        let routine = decode_function(&mut linker, function, address);
        linker.program.routines.push(routine);
    }
    let mut program = linker.program;
    let symbols = data.functions.iter().map(|function| function.symbol.clone()).zip(0..);
    let aliases = data
        .globals
        .entries()
        .filter(|it| it.1.is_alias)
        .map(|(id, it)| (&it.symbol, Ref::Global(id)));
    let names = aliases.chain(data.names.iter().map(|(name, &address)| (name, address)));
    let names = names.filter_map(|(name, address)| match data.base_symbol(address)? {
        Ref::Function(id) => Some((name.clone(), id.index())),
        _ => None,
    });
    // The name that the caller chose wins over a symbol that was made up for another function.
    program.names = symbols.chain(names).collect();
    Ok(program)
}

/// What keeps the whole module from running.
fn unsupported(data: &ModuleData) -> Option<String> {
    let layout = &data.types.data_layout;
    match data.types.width(PTR) {
        64 if layout.is_big_endian => Some("the byte order".into()),
        64 if layout.stack_space.0 != 0 => Some("the address spaces".into()),
        64 => data.lists.contains_key(CONSTRUCTORS).then(|| "the constructors".into()),
        bits => Some(format!("the {bits}-bit pointers")),
    }
}

/// The module before it was legalized. A rewrite could hide a mistake of the author's, as a `freeze`
/// hides poison, and may use assembly.
fn as_written(data: &ModuleData) -> Cow<'_, ModuleData> {
    let mut written = Cow::Borrowed(data);
    for (&id, function) in &data.original_functions {
        written.to_mut().functions[id] = function.clone();
    }
    for (&id, global) in &data.original_globals {
        written.to_mut().globals[id] = global.clone();
    }
    written
}
