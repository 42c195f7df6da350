//! Translates HLO to the normal form of [`graph`](super::graph).
//!
//! [`Flattener`] walks the computations, `translate` picks the rule for each operation, and the
//! rules add nodes through `builder`. Each other file holds the rules for one family of operations.

mod attention;
mod bitcast;
mod builder;
mod control;
mod convolution;
mod flattener;
mod indexing;
mod movement;
mod product;
mod random;
mod reduction;
mod scan;
mod sort;
mod translate;
mod trip_count;
mod window;

pub(super) use flattener::Flattener;
