//! Whether a module is valid LLVM IR, from its data alone.

mod function;
mod module;
mod ssa;

pub(crate) use self::{function::verify_function, module::verify_module, ssa::verify_ssa};
