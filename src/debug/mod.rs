//! Debug information, so that a debugger knows a program's functions, variables and types by the
//! names that they have in the source.
//!
//! Start from [`DebugInfo`]. Lines come from [`Builder::set_location`](crate::Builder::set_location).

mod scopes;
mod types;
mod unit;
mod variables;

pub use scopes::{DebugFunction, OpenScope};
pub use types::{DebugType, Encoding};
pub use unit::{DebugInfo, Language};
pub use variables::DebugVariable;

pub use crate::ir::Specialized;
