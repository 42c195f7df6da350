//! Triples, data layouts and limits, and what each GPU and each version of LLVM has.

mod cpu;
mod features;
mod gpu;
mod layout;
mod llvm;
mod machine;
mod symbols;

pub(crate) use self::machine::{RISCV_FEATURES, WIDE_GRID_FLAG};
pub(crate) use self::{cpu::Family, features::Feature};
pub use self::{gpu::*, machine::Target};
