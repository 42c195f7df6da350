//! What follows from a module's data: how control flows, and which symbols refer to which.

mod dominators;
mod flow_graph;
mod references;
mod stack;

pub(crate) use self::{dominators::*, flow_graph::*, references::*, stack::*};
