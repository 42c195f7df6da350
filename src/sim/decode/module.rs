//! Decodes a whole module, and indexes its functions by name.

use super::function::decode_function;
use super::linker::Linker;
use crate::ir::{FinishedModule, Id, Ref};
use crate::sim::code::Program;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::Memory;

/// Decodes every function, and puts the globals in memory.
pub fn decode(module: &FinishedModule, memory: &mut Memory) -> Result<Program, Finding> {
    let (data, target) = (&module.data, module.target());
    if data.types.data_layout.pointer_bytes != 8 {
        let message = format!("cannot simulate the 32-bit pointers of {}", target.triple());
        return Err(Finding::new(Kind::Unsupported, message));
    }
    let mut linker = Linker::new(data, target, memory)?;
    for (function, address) in data.functions.iter().zip(linker.functions.clone()) {
        let routine = decode_function(&mut linker, function, address);
        linker.program.routines.push(routine);
    }
    let mut program = linker.program;
    let symbols = data.functions.iter().map(|function| function.symbol.clone()).zip(0..);
    let names = data.names.iter().filter_map(|(name, address)| match address {
        Ref::Function(id) => Some((name.clone(), id.index())),
        _ => None,
    });
    // The name that the caller chose wins over a symbol that was made up for another function.
    program.names = symbols.chain(names).collect();
    Ok(program)
}
