//! Finds and runs the system's LLVM tools. Nothing else in the core touches the operating system.
//!
//! ```no_run
//! use llscribe::{I32, Module, Target, toolchain};
//!
//! let module = Module::new("demo", Target::nvptx64().with_sm(80));
//! module.function("twice", I32, [I32], |b, [x]| b.mul(x, 2));
//! let ptx = toolchain::compile(&module.finish()?)?;
//! assert!(ptx.contains(".target sm_80"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod llc;
mod process;
mod search;
mod tool;

pub use error::Error;
pub use llc::Llc;
#[cfg(feature = "run")]
pub(crate) use process::check_interrupt;
pub use process::interrupt_flag;
pub use tool::Tool;

use crate::FinishedModule;

/// A module's PTX, or its assembly for a CPU, from the first installed llc that can compile it.
pub fn compile(module: &FinishedModule) -> Result<String, Error> {
    Llc::find(module.target())?.compile(module)
}
