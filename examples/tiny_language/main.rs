//! Compiles a small language to LLVM IR for this machine.
//!
//! ```text
//! cargo run --no-default-features --example tiny_language [PROGRAM] | lli
//! ```
//!
//! With no argument it compiles `demo.tiny`, which has functions, structs and loops. `advanced.tiny`
//! adds closures, tail calls, calls of C and exceptions. To debug a program, give the text to
//! `llc -relocation-model=pic -filetype=obj`, link with `c++`, and start `gdb`.

mod compile;
mod syntax;

use std::error::Error;
use std::{env, fs};

use llscribe::Target;

fn main() -> Result<(), Box<dyn Error>> {
    let module = match env::args().nth(1) {
        Some(path) => compile::compile_file(&path, &fs::read_to_string(&path)?, Target::host())?,
        None => compile::compile(include_str!("demo.tiny"))?,
    };
    print!("{module}");
    Ok(())
}
