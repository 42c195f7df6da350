//! Emits tasks as loops that one thread runs: a CPU's whole program, or a nested computation on any
//! target.

mod entry;
mod function;
mod loops;

pub(super) use entry::define_entry;
pub(super) use function::{RegionFunction, RegionFunctions, reported};
