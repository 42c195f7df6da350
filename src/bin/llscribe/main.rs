//! The `llscribe` command. `docs/command-line.md` is its manual.

mod arguments;
mod commands;
mod diagnostic;
mod error;
mod input;
mod ir;
mod kernel;
mod output;
mod progress;
mod report;
mod sample;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use arguments::Command;

fn main() -> ExitCode {
    let outcome = match Command::from_arguments() {
        Command::Emit(emit) if emit.print.source.is_ir() => ir::emit(emit),
        Command::Ptx(ptx) if ptx.source.is_ir() => ir::ptx(ptx),
        Command::Run(run) if run.source.is_ir() => kernel::run(run),
        Command::Run(run) if run.source.is_plan() => commands::run_stored(run),
        Command::Check(check) => ir::check(check),
        Command::Emit(emit) => commands::emit(emit),
        Command::Ptx(ptx) => commands::ptx(ptx),
        Command::Plan(plan) => commands::plan(plan),
        Command::Run(run) => commands::run(run),
        Command::Bench(bench) => commands::bench(bench),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    // `eprintln!` would panic on a closed pipe.
    let _ = writeln!(io::stderr(), "error: {failure}");
    ExitCode::FAILURE
}
