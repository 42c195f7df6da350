//! Indices, arrays, loop nests and tuples: their text, their results and their errors.

#![cfg(feature = "sim")]

#[path = "../control/program.rs"]
mod program;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;

mod accesses;
mod algebra;
mod elements;
mod indices;
mod mappings;
mod nests;
mod reference;
mod tuples;
mod vectors;
mod views;
