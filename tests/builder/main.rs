//! The builder: its checks, its text, and what real LLVM makes of that.

#[path = "../support/operations.rs"]
mod operations;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;

mod chaos;
mod growth;
mod half;
mod machines;
mod mistakes;
mod pitfalls;
mod pointers;
mod programs;
mod quirks;
mod running;
mod snapshots;
mod sweep;
mod symbols;

use random::Random;
