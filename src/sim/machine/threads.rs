//! Where each thread of the running block is: its warp, its call frame and its position.

use super::context::Context;
use super::state::Machine;
use crate::sim::code::Pc;
use crate::sim::finding::Finding;
use crate::sim::register::{Mask, Register};

/// The most `called from` lines in a finding.
const CALLERS_SHOWN: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Strand {
    pub frame: usize,
    pub pc: Pc,
    pub mask: Mask,
}

impl Strand {
    pub fn onward(self) -> Strand {
        Strand { pc: self.pc + 1, ..self }
    }
}

#[derive(Default)]
pub(super) struct Warp {
    /// The lanes that the block has threads for.
    pub lanes: Mask,
    pub started: bool,
    pub ready: Vec<Strand>,
    pub gave_way: Vec<Strand>,
    /// Strands at a barrier or an exchange.
    pub waiting: Vec<Strand>,
}

/// One call by some lanes of a warp.
#[derive(Default)]
pub(super) struct Frame {
    pub registers: Vec<Register>,
    /// The calling frame, and its `Call` step.
    pub caller: Option<(usize, Pc)>,
    /// The lanes that have not returned.
    pub inside: Mask,
    /// The stack that it and its callers take. It is deeper than they are.
    pub depth: usize,
    pub slots: Vec<u64>,
}

/// It keeps its frames from launch to launch, so that starting one allocates nothing.
#[derive(Default)]
pub struct Scheduler {
    pub(super) frames: Vec<Frame>,
    pub(super) spare: Vec<usize>,
    pub(super) warps: Vec<Warp>,
    /// What the outermost call returned.
    pub results: Vec<u64>,
}

impl Scheduler {
    #[inline(always)]
    pub(super) fn context<'a, 's: 'a>(
        &'a self,
        machine: &Machine<'s>,
        strand: Strand,
    ) -> Context<'a> {
        Context::new(machine.program, &self.frames[strand.frame].registers, strand.pc, strand.mask)
    }

    /// The `Call` steps that led to a strand, innermost first.
    pub(super) fn calls(&self, strand: Strand) -> impl Iterator<Item = Pc> {
        let caller = |frame: usize| self.frames[frame].caller;
        std::iter::successors(caller(strand.frame), move |&(frame, _)| caller(frame))
            .map(|(_, pc)| pc)
    }

    pub(super) fn with_callers(
        &self,
        machine: &Machine,
        finding: Finding,
        strand: Strand,
    ) -> Finding {
        let calls = self.calls(strand).take(CALLERS_SHOWN);
        finding.called_from(calls.map(|pc| machine.program.sources[pc as usize].origin))
    }
}
