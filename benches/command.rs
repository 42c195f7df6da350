//! Times `llscribe emit` beside the llc run that follows it, both as whole processes:
//! `cargo bench --bench command -- MODULE.hlo...`

#[path = "measure/mod.rs"]
mod measure;

use std::path::Path;
use std::process::{Command, Stdio};

use crate::measure::{Request, milliseconds, request};

fn main() {
    let Request::Bench(mut modules) = request() else { return };
    if modules.is_empty() {
        modules.push("examples/softmax.hlo".into());
    }
    let llc = std::env::var("LLSCRIBE_LLC").unwrap_or("llc".into());
    let text = Path::new(env!("CARGO_TARGET_TMPDIR")).join("command.ll");
    println!("| Module | `emit`, ms | llc, ms | Share |\n|---|---|---|---|");
    for module in &modules {
        let mut emit = Command::new(env!("CARGO_BIN_EXE_llscribe"));
        emit.args(["emit", module, "-o"]).arg(&text);
        let mut compile = Command::new(&llc);
        compile.args(["-march=nvptx64", "-o", "-"]).arg(&text).stdout(Stdio::null());
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..5 {
            ours = ours.min(milliseconds(&mut emit));
            theirs = theirs.min(milliseconds(&mut compile));
        }
        let name = Path::new(module).file_stem().unwrap().display();
        println!("| {name} | {ours:.1} | {theirs:.1} | {:.3} |", ours / theirs);
    }
}
