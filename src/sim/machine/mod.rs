//! The interpreter of register code. It runs blocks one after another, and a block warp by warp.
//!
//! There are two layers. A `Machine` executes steps for a set of lanes that are at the same
//! position: `step` is its dispatch loop. A `Scheduler` chooses those lanes (`schedule`), and
//! executes the steps that regroup or suspend them: divergent branches, calls (`call`), and
//! barriers and warp operations (`sync`).

mod access;
mod call;
mod check;
mod context;
mod limit;
mod poison;
mod printf;
mod schedule;
mod state;
mod step;
mod sync;
mod threads;
mod warp_op;

pub(super) use limit::Limits;
pub(super) use state::{Device, Machine};
pub(super) use threads::Scheduler;
