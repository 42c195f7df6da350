//! Simulated memory, and the records that find unwritten reads and data races in it.

mod address_space;
mod allocation;
mod event;
mod happens_before;
mod shadow;
mod view_graph;

pub(super) use address_space::Memory;
pub(super) use allocation::{Allocation, ByteState, SharedContents, Space};
pub(super) use event::{AccessKind, Event};
pub(super) use happens_before::{BlockOrder, HappensBefore};
