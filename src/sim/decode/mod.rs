//! Translates a module's IR to register code, once, before anything runs.
//!
//! An IR value becomes a list of scalars, each naming the registers that hold it. Extracting and
//! inserting members at constant positions therefore only rearranges the list, and emits no step.
//! What cannot be simulated becomes a step that fails, so it is reported only if it is reached.

mod access;
mod aggregate;
mod arithmetic;
mod assembly;
mod call;
mod decoder;
mod flow;
mod function;
mod instruction;
mod linker;
mod module;
mod provenance;
mod regalloc;
mod scalar;

pub(super) use module::decode;
