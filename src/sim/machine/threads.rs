//! Where each thread of the running block is: its warp, its call frame and its position.

use super::context::Context;
use super::state::Machine;
use crate::sim::code::Pc;
use crate::sim::finding::Finding;
use crate::sim::register::{Mask, Register};

/// The most `called from` lines in a finding.
const CALLERS_SHOWN: usize = 8;

/// Lanes of one warp that are at the same step of the same call, and so run together.
#[derive(Clone, Copy)]
pub(super) struct LaneGroup {
    pub frame: usize,
    pub pc: Pc,
    pub mask: Mask,
}

impl LaneGroup {
    /// The same lanes at the next step.
    pub fn advanced(self) -> LaneGroup {
        LaneGroup { pc: self.pc + 1, ..self }
    }
}

#[derive(Default)]
pub(super) struct Warp {
    /// The lanes that exist. A block's last warp may have fewer than 32.
    pub lanes: Mask,
    pub started: bool,
    /// Groups that can run in this turn.
    pub ready: Vec<LaneGroup>,
    /// Groups that can run in the warp's next turn.
    pub yielded: Vec<LaneGroup>,
    /// Groups that wait at a barrier or a warp operation.
    pub waiting: Vec<LaneGroup>,
}

/// The frame of one call by some lanes of a warp.
#[derive(Default)]
pub(super) struct Frame {
    pub registers: Vec<Register>,
    /// The calling frame, and its `Call` step.
    pub caller: Option<(usize, Pc)>,
    /// The lanes that have not returned.
    pub inside: Mask,
    /// The stack in use up to this frame, in registers. It is always greater than its caller's.
    pub depth: usize,
    /// The addresses of its stack slots.
    pub slots: Vec<u64>,
}

/// The warps and call frames of the running block. Frames are reused from launch to launch, so that
/// starting one allocates nothing.
#[derive(Default)]
pub struct Scheduler {
    pub(super) frames: Vec<Frame>,
    /// The positions in `frames` that are not in use.
    pub(super) free_frames: Vec<usize>,
    pub(super) warps: Vec<Warp>,
    /// What the outermost call returned.
    pub results: Vec<u64>,
}

impl Scheduler {
    pub(super) fn context<'a, 's: 'a>(
        &'a self,
        machine: &Machine<'s>,
        group: LaneGroup,
    ) -> Context<'a> {
        Context::new(machine.program, &self.frames[group.frame].registers, group.pc, group.mask)
    }

    /// The `Call` steps on a group's call stack, innermost first.
    pub(super) fn calls(&self, group: LaneGroup) -> impl Iterator<Item = Pc> {
        let caller = |frame: usize| self.frames[frame].caller;
        std::iter::successors(caller(group.frame), move |&(frame, _)| caller(frame))
            .map(|(_, pc)| pc)
    }

    pub(super) fn with_callers(
        &self,
        machine: &Machine,
        finding: Finding,
        group: LaneGroup,
    ) -> Finding {
        let calls = self.calls(group).take(CALLERS_SHOWN);
        finding.called_from(calls.map(|pc| machine.program.origin(pc)))
    }
}
