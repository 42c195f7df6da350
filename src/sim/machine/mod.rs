//! The interpreter of register code. It runs a block warp by warp, and blocks one after another
//! unless `residents` interleaves them.
//!
//! There are two layers. A `Machine` executes steps for a set of lanes that are at the same
//! position: `step` is its dispatch loop. A `Scheduler` chooses those lanes (`schedule`), and
//! executes the steps that regroup or suspend them: divergent branches, calls (`call`), and
//! barriers and warp operations (`sync`).

mod access;
mod byte_range;
mod call;
mod check;
mod context;
mod copy;
mod limit;
mod matrix;
mod ordering;
mod poison;
mod printf;
mod request;
mod residents;
mod schedule;
mod seeded;
mod state;
mod step;
mod sync;
mod threads;
mod warp_op;

pub(super) use limit::Limits;
pub(super) use schedule::Entry;
pub(super) use state::{Device, Machine};
pub(super) use threads::Scheduler;
