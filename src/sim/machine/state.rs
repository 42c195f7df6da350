//! The state of a running launch, which every step reads and updates.

use super::copy::Copies;
use super::limit::{Budget, Limits};
use super::seeded::Seeded;
use crate::gpu::Launch;
use crate::sim::code::{Pc, Program};
use crate::sim::counters::Counters;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{HappensBefore, Memory};
use crate::sim::register::WARP;

/// The state that outlives a launch.
pub struct Device {
    pub memory: Memory,
    pub order: HappensBefore,
    /// What `printf` has printed.
    pub output: Vec<u8>,
    /// For each step, whether a thread has ended a basic block or stopped there, in any launch.
    pub reached: Vec<bool>,
    /// What the accesses of each site did in the last launch.
    pub sites: Vec<Counters>,
}

/// Executes the steps of one launch.
pub struct Machine<'s> {
    pub(super) program: &'s Program,
    pub(super) device: &'s mut Device,
    pub(super) launch: Launch,
    pub(super) budget: Budget,
    /// What is not counted for each site.
    pub(super) counters: Counters,
    /// The random choices, if the schedule has any.
    pub(super) seeded: Option<Seeded>,
    /// Whether the running lanes must yield after this step.
    pub(super) preempted: bool,
    /// The asynchronous copies of each thread of the running block.
    pub(super) copies: Vec<Copies>,
    /// The id of the running block.
    pub(super) block: [u32; 3],
    /// The running warp's number within its block.
    pub(super) warp: usize,
    /// The count of warp instructions at which the running lanes must yield.
    pub(super) turn_ends: u64,
    /// The atomic operations in this turn since one last changed memory. Many mean a spin wait.
    pub(super) idle_polls: u32,
    /// A deferred finding for a read of unwritten global or shared memory, and the base of its
    /// allocation. A missing barrier first shows as such a read, so the block runs on, and if a
    /// write races with it the race is reported instead.
    pub(super) unwritten_read: Option<(Finding, u64)>,
    /// A scratch buffer for the bytes of one access.
    pub(super) bytes: Vec<u8>,
}

impl<'s> Machine<'s> {
    pub fn new(
        program: &'s Program,
        device: &'s mut Device,
        launch: Launch,
        limits: Limits,
    ) -> Self {
        // Restart the logical clock between launches, so that each has at least half its range.
        if device.order.now > u32::MAX / 2 {
            device.memory.clear_shadow();
            device.order = HappensBefore::new(device.order.strict);
        }
        device.order.begin_launch();
        device.reached.resize(program.steps.len(), false);
        device.sites.clear();
        device.sites.resize(program.sites.len(), Counters::default());
        let dynamic = device.memory.dynamic_shared;
        device.memory.at_mut(dynamic).resize(launch.shared_bytes().into());
        Machine {
            program,
            device,
            launch,
            budget: Budget::new(limits),
            counters: Counters::default(),
            seeded: None,
            preempted: false,
            copies: Vec::new(),
            block: [0; 3],
            warp: 0,
            turn_ends: 0,
            idle_polls: 0,
            unwritten_read: None,
            bytes: Vec::new(),
        }
    }

    /// What the launch has done so far.
    pub fn totals(&self) -> Counters {
        let mut totals = self.counters;
        self.device.sites.iter().for_each(|&site| totals += site);
        totals
    }

    /// The number within the block of one of the running warp's lanes.
    pub(super) fn thread(&self, lane: usize) -> usize {
        self.warp * WARP + lane
    }

    /// A thread's id along x, y and z.
    pub(super) fn thread_id(&self, thread: usize) -> [u32; 3] {
        let ([x, y, _], thread) = (self.launch.block(), thread as u32);
        [thread % x, thread / x % y, thread / x / y]
    }

    /// A finding at a step, for one of the running warp's lanes.
    #[cold]
    pub(super) fn finding(
        &self,
        kind: Kind,
        pc: Pc,
        lane: usize,
        message: impl std::fmt::Display,
    ) -> Finding {
        let finding = Finding::new(kind, message).at(self.program.origin(pc));
        finding.by(self.thread_id(self.thread(lane)), self.block)
    }
}
