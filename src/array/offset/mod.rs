//! Symbolic offsets into flat arrays: linear sums of terms with known ranges, kept in a normal form
//! so that equal sums have equal ids.
//!
//! They show which divisions cancel, where 32 bits are enough, and which accesses are adjacent and
//! aligned. `derive` finds the offset of a value that is already built, and `write` builds the value
//! of an offset.

mod derive;
mod sums;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use derive::Algebra;
pub(crate) use sums::*;
pub(crate) use write::*;
