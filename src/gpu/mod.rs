//! Kernels, launch sizes, shared memory, warps, atomics, reductions and scans.
//!
//! Most of this layer is methods of [`Builder`](crate::Builder), starting from
//! [`Module::kernel`](crate::Module::kernel). All of it works on every GPU target except [`Warp`],
//! which needs `sm_70`.

mod atomic;
mod barrier;
mod group;
mod ids;
mod kernel;
mod launch;
mod memory;
mod parallel_loop;
mod printf;
mod reduce;
mod scan;
mod scratch;
mod warp;
mod words;

pub use crate::ir::max_shared_bytes;
pub use launch::{Axis, Extent, Launch};
pub use parallel_loop::ParallelLoopEmitter;
pub use scan::Scan;
pub use warp::Warp;
