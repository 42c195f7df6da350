//! The state of a running launch, which every step reads and updates.

use super::limit::{Budget, Limits};
use crate::gpu::Launch;
use crate::sim::code::{Pc, Program};
use crate::sim::counters::Counters;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{Memory, Order};
use crate::sim::register::WARP;

/// What outlives a launch.
pub struct Device {
    pub memory: Memory,
    pub order: Order,
    pub output: Vec<u8>,
}

/// One launch.
pub struct Machine<'s> {
    pub(super) program: &'s Program,
    pub(super) device: &'s mut Device,
    pub(super) launch: Launch,
    pub(super) budget: Budget,
    pub counters: Counters,
    pub(super) block: [u32; 3],
    pub(super) warp: usize,
    /// The count of warp instructions at which the lanes give way.
    pub(super) turn_ends: u64,
    /// Atomic operations in this turn since one changed memory.
    pub(super) idle_polls: u32,
    /// A read of unwritten memory that other threads share, and its allocation. A missing barrier
    /// looks like that at first, so the block runs on, to see whether a write races with it.
    pub(super) suspect: Option<(Finding, u64)>,
    /// Room for the bytes of one access.
    pub(super) bytes: Vec<u8>,
}

impl<'s> Machine<'s> {
    pub fn new(
        program: &'s Program,
        device: &'s mut Device,
        launch: Launch,
        limits: Limits,
    ) -> Self {
        if device.order.now > u32::MAX / 2 {
            device.memory.clear_history();
            device.order = Order::new();
        }
        device.order.begin_launch();
        let dynamic = device.memory.dynamic_shared;
        device.memory.at_mut(dynamic).resize(launch.shared_bytes().into());
        Machine {
            program,
            device,
            launch,
            budget: Budget::new(limits),
            counters: Counters::default(),
            block: [0; 3],
            warp: 0,
            turn_ends: 0,
            idle_polls: 0,
            suspect: None,
            bytes: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn thread(&self, lane: usize) -> usize {
        self.warp * WARP + lane
    }

    pub(super) fn thread_id(&self, thread: usize) -> [u32; 3] {
        let ([x, y, _], thread) = (self.launch.block(), thread as u32);
        [thread % x, thread / x % y, thread / x / y]
    }

    #[cold]
    pub(super) fn finding(
        &self,
        kind: Kind,
        pc: Pc,
        lane: usize,
        message: impl std::fmt::Display,
    ) -> Finding {
        let finding = Finding::new(kind, message).at(self.program.sources[pc as usize].origin);
        finding.by(self.thread_id(self.thread(lane)), self.block)
    }
}
