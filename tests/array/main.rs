//! Indices, arrays, loop nests and tuples: their text, their results and their errors.

#![cfg(feature = "sim")]

#[path = "../control/program.rs"]
mod program;
#[path = "../support/mod.rs"]
mod support;

mod accesses;
mod elements;
mod indices;
mod mappings;
mod nests;
mod reference;
mod tuples;
mod vectors;
