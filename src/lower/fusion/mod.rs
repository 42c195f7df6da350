//! Fusion: which arrays are stored in memory, and which of them one kernel computes together.
//!
//! [`placement`] picks the nodes to store. Each is the root of a fusion, into which the unstored
//! nodes that it needs are inlined. [`grouping`] then merges roots that can share a pass over
//! memory into multi-output kernels. A root that only its own kernel reads is not stored after all.

mod cost;
mod grouping;
mod kernel;
mod placement;

pub(super) use grouping::fuse;
pub(super) use kernel::{Form, Kernel, ReadAt};
