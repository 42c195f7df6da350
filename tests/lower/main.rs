//! The HLO compiler: what its code computes, and how it plans and spells it.

#![cfg(feature = "run")]

#[path = "../support/mod.rs"]
mod support;

mod attention;
mod convolutions;
mod donation;
mod execution;
mod functions;
mod limits;
mod loops;
mod nested;
mod operations;
mod ordering;
mod plans;
mod products;
mod reductions;
mod reuse;
mod text;
mod trips;
