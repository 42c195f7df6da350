//! Turns a program into a module. It checks no types: the builder does, and `finish` reports them.

#[path = "generator.rs"]
mod generator;
#[path = "program.rs"]
mod program;

use std::error::Error;

use llscribe::{FinishedModule, Module, Target};

use self::generator::Generator;
use self::program::Program;
use super::syntax::{self, parse};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Compiles a program that is in no file, for this machine.
pub fn compile(source: &str) -> Result<FinishedModule> {
    compile_file("program.tiny", source, Target::host())
}

pub fn compile_file(path: &str, source: &str, target: Target) -> Result<FinishedModule> {
    let (module, items) = (Module::new(path, target), parse(source)?);
    // Every function is declared before any is defined, so that they can call each other.
    let (program, definitions) = Program::declare(&module, path, source, &items)?;
    for definition in definitions {
        Generator::define(&program, definition)?;
    }
    Ok(module.finish()?)
}
