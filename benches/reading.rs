//! Times `llscribe emit` on LLVM IR beside `opt -S`. Each reads, verifies and prints, as a whole process:
//! `cargo bench --bench reading [-- FILE.ll...]`
//!
//! Without files, it takes what rustc makes of a small program and the standard library.

#[path = "measure/mod.rs"]
mod measure;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::measure::{Request, milliseconds, request};

/// Both sides print for this LLVM, which reads the IR of all earlier ones.
const LLVM: &str = "22";

fn main() {
    let Request::Bench(files) = request() else { return };
    let files = match &files[..] {
        [] => vec![rust_program("-O"), rust_program("-g")],
        _ => files.iter().map(PathBuf::from).collect(),
    };
    println!("| File | MB | `opt -S`, ms | `llscribe emit`, ms | Times as fast |");
    println!("|---|---|---|---|---|");
    for file in &files {
        let mut emit = Command::new(env!("CARGO_BIN_EXE_llscribe"));
        emit.args(["emit", "--llvm", LLVM]).arg(file).stdout(Stdio::null());
        let mut opt = Command::new(format!("opt-{LLVM}"));
        opt.arg("-S").arg(file).stdout(Stdio::null());
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..5 {
            ours = ours.min(milliseconds(&mut emit));
            theirs = theirs.min(milliseconds(&mut opt));
        }
        let name = file.file_name().unwrap().display();
        let size = file.metadata().unwrap().len() as f64 / 1e6;
        println!("| {name} | {size:.1} | {theirs:.0} | {ours:.0} | {:.1} |", theirs / ours);
    }
}

fn rust_program(flag: &str) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("words{flag}.ll"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2021", flag, "-Clto=fat", "--emit=llvm-ir", "-o"]).arg(&file);
    assert!(rustc.arg("tests/read/programs/words.rs").status().unwrap().success());
    file
}
