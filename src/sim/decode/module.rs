//! Decodes a whole module, and indexes its functions by name.

use super::function::decode_function;
use super::linker::Linker;
use crate::ir::module::{Contents, Item};
use crate::sim::code::Program;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::Memory;

/// Decodes every function, and puts the globals in memory.
pub fn decode(contents: &Contents, memory: &mut Memory) -> Result<Program, Finding> {
    if contents.target.pointer_bytes() != 8 {
        let message =
            format!("cannot simulate the 32-bit pointers of {}", contents.target.triple());
        return Err(Finding::new(Kind::Unsupported, message));
    }
    let mut linker = Linker::new(contents, memory)?;
    for (function, address) in contents.functions.iter().zip(linker.functions.clone()) {
        let routine = decode_function(&mut linker, function, address);
        linker.program.routines.push(routine);
    }
    let mut program = linker.program;
    let symbols = contents.functions.iter().map(|function| function.symbol.clone()).zip(0..);
    let names = contents.items().filter_map(|(name, item)| match item {
        Item::Function(function) => Some((name.to_string(), function.index())),
        Item::Global(_) => None,
    });
    // The name that the caller chose wins over a symbol that was made up for another function.
    program.names = symbols.chain(names).collect();
    Ok(program)
}
