//! Tiles: a block's staged copies to shared memory, and accumulators spread over its warps.

mod accumulator;
mod fragments;
mod pipeline;
mod product;
mod reduction;
mod staging;
mod transfer;

pub use accumulator::{Accumulator, WarpGrid};
pub use pipeline::Pipeline;
pub use product::LeftFactor;
