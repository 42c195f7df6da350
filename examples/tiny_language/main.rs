//! Compiles a small language to LLVM IR for this machine.
//!
//! ```text
//! cargo run --no-default-features --example tiny_language [PROGRAM] | lli
//! ```
//!
//! With no argument it compiles `demo.tiny`, which shows the whole language.

mod compile;
mod syntax;

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let source = match env::args().nth(1) {
        Some(path) => fs::read_to_string(path)?,
        None => include_str!("demo.tiny").to_owned(),
    };
    print!("{}", compile::compile(&source)?);
    Ok(())
}
