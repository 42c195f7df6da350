//! Reading `.ll`: real compilers' output, text as people type it, linking, and what must be refused.

#![cfg(all(feature = "cli", unix))]

#[path = "../support/pipeline.rs"]
mod pipeline;
#[path = "../ptx_on_cpu/mod.rs"]
mod ptx_on_cpu;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;

mod commands;
mod compilers;
mod kernels;
mod limits;
mod linking;
mod mutations;
mod nvvm;
mod programs;
mod refusals;
mod spellings;

use llscribe::read::Source;
use llscribe::{FinishedModule, Module, Target};

fn x86() -> Target {
    Target::from_triple("x86_64-unknown-linux-gnu")
}

/// The error is that of reading, or else of finishing, each with its line.
fn read(text: &str, target: impl FnOnce(Target) -> Target) -> Result<FinishedModule, String> {
    let source = Source::new("a.ll", text).map_err(|it| it.to_string())?;
    let module = Module::read(&source, target(source.target())).map_err(|it| it.to_string())?;
    module.finish().map_err(|it| source.explain(&it).map_or(it.to_string(), |it| it.to_string()))
}
