//! Whether a module is valid LLVM IR, from its data alone.

mod debug;
mod function;
mod module;
mod ssa;
mod symbols;
mod tail_calls;
mod unwinding;

pub(crate) use self::{function::verify_function, module::verify_module, ssa::verify_ssa};
pub(crate) use self::{tail_calls::shapes_passing, unwinding::verify_landing_pads};
