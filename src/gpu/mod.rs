//! Kernels, launch sizes, shared memory, warps, atomics, reductions, scans, tiles and tensor cores.
//!
//! Most of this layer is methods of [`Builder`](crate::Builder), starting from
//! [`Module::kernel`](crate::Module::kernel). All of it works on every GPU target except [`Warp`],
//! [`Mma`] and the asynchronous copies, which say what they need. [`Pipeline`] and [`Accumulator`]
//! use those where the target has them.

mod atomic;
mod barrier;
mod bytes;
mod commutative;
mod copy;
mod group;
mod ids;
#[cfg(feature = "json")]
mod json;
mod kernel;
mod launch;
mod matrix;
mod memory;
mod pairs;
mod parallel_loop;
mod printf;
mod reduce;
mod scan;
mod scratch;
mod signature;
mod tile;
mod warp;
mod words;

pub use crate::ir::{BufferSize, Mma, max_shared_bytes};
pub use launch::{Axis, Extent, Launch};
pub use pairs::Pairs;
pub use parallel_loop::ParallelLoopEmitter;
pub use scan::Scan;
pub use signature::{Kernel, Parameter};
pub use tile::{Accumulator, LeftFactor, Pipeline, WarpGrid};
pub use warp::Warp;
