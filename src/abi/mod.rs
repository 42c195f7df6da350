//! Calling C, and being called by it, with structs as arguments and results.
//!
//! LLVM passes a struct field by field, which is not what C does. A [`CSignature`] passes it as clang
//! does for x86-64 System V, AArch64 and Windows x64.

mod aarch64;
mod passing;
mod signature;
mod system_v;
mod windows;

pub use signature::CSignature;
