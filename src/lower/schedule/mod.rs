//! Scheduling: fuses a region, assigns a buffer to every stored array, and nests the kernels of
//! loops and conditionals.
//!
//! A copy whose source is dead afterwards takes over the source's buffer and emits nothing. That is
//! how scatters and loop state are updated in place. A temporary buffer is reused as soon as its
//! array is dead.

mod aliasing;
mod heap;
mod riders;
mod scheduler;
mod task;

pub(super) use scheduler::schedule;
pub(super) use task::{Task, Work};
