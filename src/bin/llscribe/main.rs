//! The `llscribe` command. `docs/command-line.md` is its manual.

mod arguments;
mod commands;
mod diagnostic;
mod error;
mod input;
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
