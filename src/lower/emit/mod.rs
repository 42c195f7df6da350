//! The elemental emitter: the code that computes any element of any array from a kernel's inputs.
//!
//! Elements are requested in batches, so that one vector load, one branch or one loop can serve
//! several. An element is emitted once, and reused wherever its value dominates the insertion
//! point.
//!
//! Here and in the later stages, `e` is the [`Emitter`], `o` its table of offsets and `b` the IR
//! builder. A condition is an `Option<Value>`, where `None` means that it always holds.

mod address;
pub(super) mod bitonic;
mod context;
mod elemental;
mod emitter;
mod input;
mod memory;
mod movement;
mod run;
mod scalar;
mod scatter;
mod scoped;
mod shared_tile;

pub(super) use context::{Context, Globals, RegionCaller};
pub(super) use emitter::Emitter;
pub(super) use scalar::{is_true, multiply_add};
pub(super) use scatter::Collisions;
pub(super) use shared_tile::SharedTile;
