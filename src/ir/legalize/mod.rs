//! Each fault of each llc as one [`quirk::Quirk`], with its rewrite or its refusal.
//!
//! `docs/targets.md` lists the quirks for users, and a test holds it to [`list`].

mod accesses;
mod apply;
mod arithmetic;
mod atomics;
mod c_library;
mod calls;
mod capacity;
mod comparisons;
mod convergence;
mod conversions;
mod debug;
mod exact_shifts;
mod globals;
mod half;
mod hazard;
mod hidden;
mod indices;
mod initializers;
mod intrinsics;
mod kernels;
mod list;
mod matrices;
mod memory;
mod neighbours;
mod objects;
mod opaque;
mod ordered_atomics;
mod promises;
mod quirk;
mod relocations;
mod remainder;
mod retype;
mod shifts;
mod signatures;
mod signs;
mod symbols;
mod tail_calls;
mod unused;
mod varargs;
mod vectors;

pub(crate) use apply::{legalize, refuse_types};
pub use hazard::Hazard;
