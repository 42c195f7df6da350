//! Structured control flow: builder methods that take closures, and emit the blocks and phis of
//! ifs, loops and outlined functions.

mod branch;
mod construct;
mod counted;
mod group;
mod induction;
mod iteration;
mod join;
mod open;
mod outline;
mod range;
mod uncounted;

pub use iteration::Iteration;
pub use open::{OpenElse, OpenIf, OpenLoop, OpenMatch};
pub use outline::Outline;
pub use range::{Loop, LoopHint};

pub(crate) use group::{TypeList, regroup};
pub(crate) use induction::InductionVariable;
