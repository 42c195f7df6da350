//! LLVM IR: the data, the builder that makes it, and all that happens to it up to the text.
//!
//! ```text
//! build ─▶ seal ─▶ verify ─┬▶ legalize ─▶ print
//!                          └▶ simulate
//! ```
//!
//! A folder imports only from those before it in this order: `data`, `target`, `rules`, `analysis`,
//! `verify`, `build`, `legalize`, `print`.

mod analysis;
mod build;
mod data;
mod finish;
mod legalize;
mod print;
mod rules;
mod target;
mod verify;

pub(crate) use self::{analysis::Users, rules::*};
pub use self::{build::*, data::*, finish::*, target::*};
pub use self::{legalize::Hazard, rules::Mma};
