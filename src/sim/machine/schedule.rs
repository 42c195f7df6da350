//! Chooses which lanes run next, and splits them at divergent branches.
//!
//! Warps take turns. Within a warp, the group in the deepest call runs first, and then the one at
//! the lowest position, which makes divergent lanes reconverge. A group that seems to spin yields.
//! From sm_70 the other lanes of its warp run meanwhile, so that a spin lock works within a warp.
//! On an older GPU they wait with it.

use std::cmp::Reverse;

use super::state::Machine;
use super::step::Pause;
use super::threads::{LaneGroup, Scheduler, Warp};
use crate::sim::code::{Action, Pc, Routine};
use crate::sim::finding::{Finding, Kind};
use crate::sim::register::{Mask, WARP, first, lanes, lanes_where};

/// The number of warp instructions after which a group yields even though it makes progress.
const TURN_STEPS: u64 = 1 << 16;

/// What every thread of a launch starts with.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub routine: &'a Routine,
    /// The registers of its parameters.
    pub arguments: &'a [u64],
}

impl Scheduler {
    /// Runs a routine for every thread of one block, with the warps in order.
    pub fn run_block(
        &mut self,
        machine: &mut Machine,
        entry: Entry<'_>,
        block: [u32; 3],
    ) -> Result<(), Finding> {
        machine.device.order.forget_views();
        self.begin_block(machine, block);
        let outcome = self.run_warps(machine, entry);
        if outcome.is_err() {
            self.abandon(machine);
        }
        machine.unwritten_read.take().map_or(outcome, |(finding, _)| Err(finding))
    }

    pub(super) fn begin_block(&mut self, machine: &mut Machine, block: [u32; 3]) {
        let threads = machine.launch.block().iter().product::<u32>() as usize;
        self.warps.resize_with(threads.div_ceil(WARP), Warp::default);
        for (number, warp) in self.warps.iter_mut().enumerate() {
            warp.lanes = Mask::MAX >> (WARP - (threads - number * WARP).min(WARP));
            warp.started = false;
        }
        machine.block = block;
        machine.copies.clear();
        machine.counters.blocks += 1;
        machine.budget.resume_block(machine.counters.warp_instructions, 0);
        machine.device.order.begin_block(block);
    }

    /// Frees the stacks of a block that will not finish.
    pub(super) fn abandon(&mut self, machine: &mut Machine) {
        let slots = self.frames.iter().flat_map(|frame| &frame.slots);
        slots.for_each(|&slot| machine.device.memory.free(slot));
        *self = Scheduler::default();
    }

    fn run_warps(&mut self, machine: &mut Machine, entry: Entry<'_>) -> Result<(), Finding> {
        loop {
            let mut running = false;
            for number in 0..self.warps.len() {
                running |= self.take_turn(machine, entry, number)?;
            }
            if !running && !self.release_barrier(machine)? {
                return Ok(());
            }
        }
    }

    /// Runs a warp until each of its lanes has finished, is waiting or has yielded. Returns whether
    /// any has yielded.
    pub(super) fn take_turn(
        &mut self,
        machine: &mut Machine,
        entry: Entry<'_>,
        number: usize,
    ) -> Result<bool, Finding> {
        machine.warp = number;
        // A warp gets its frame only when it first runs, so without barriers all warps reuse one.
        if !std::mem::replace(&mut self.warps[number].started, true) {
            let group = self.push_frame(entry.routine, self.warps[number].lanes, None);
            for (param, &argument) in
                self.context(machine, group).each_output().zip(entry.arguments)
            {
                param.fill(group.mask, |_| argument);
            }
            self.warps[number].ready.push(group.advanced());
        }
        machine.begin_turn();
        while let Some((group, others)) = self.next_group(machine.warp) {
            let outcome = self.run_group(machine, group, others);
            let outcome = outcome.map_err(|finding| self.explain_spin(machine, finding));
            outcome.map_err(|finding| self.with_callers(machine, finding, group))?;
        }
        let warp = &mut self.warps[machine.warp];
        std::mem::swap(&mut warp.ready, &mut warp.yielded);
        Ok(!warp.ready.is_empty())
    }

    fn explain_spin(&self, machine: &Machine, finding: Finding) -> Finding {
        let holds_lanes_back = !self.warps[machine.warp].ready.is_empty();
        if finding.kind() != Kind::StepLimit
            || machine.program.target.has_sm(70)
            || !holds_lanes_back
        {
            return finding;
        }
        finding.with_hint("before sm_70, the other lanes of its warp cannot run until it ends")
    }

    /// Takes the next group to run, merged with all others at its step. Also returns the lowest
    /// position at which another group of its frame is ready.
    fn next_group(&mut self, warp: usize) -> Option<(LaneGroup, Pc)> {
        let ready = &mut self.warps[warp].ready;
        let rank = |group: &&LaneGroup| (Reverse(self.frames[group.frame].depth), group.pc);
        let (mut next, mut others) = (*ready.iter().min_by_key(rank)?, Pc::MAX);
        ready.retain(|group| {
            let joins = (group.frame, group.pc) == (next.frame, next.pc);
            if joins {
                next.mask |= group.mask;
            } else if group.frame == next.frame {
                others = others.min(group.pc);
            }
            !joins
        });
        Some((next, others))
    }

    fn run_group(
        &mut self,
        machine: &mut Machine,
        group: LaneGroup,
        others: Pc,
    ) -> Result<(), Finding> {
        let warp = &mut self.warps[machine.warp];
        match machine.run(&self.frames[group.frame].registers, group.pc, group.mask, others)? {
            Pause::Reconverge(pc) => warp.ready.push(LaneGroup { pc, ..group }),
            Pause::Yield(pc) => warp.yield_turn(machine, LaneGroup { pc, ..group }),
            Pause::At(pc) => self.execute(machine, LaneGroup { pc, ..group })?,
        }
        if machine.device.order.is_exhausted() {
            let message = "cannot simulate so many fences, warp syncs and barriers in one launch";
            return Err(machine.finding(Kind::Unsupported, group.pc, first(group.mask), message));
        }
        Ok(())
    }

    /// Executes a step that `Machine::run` leaves to the scheduler.
    fn execute(&mut self, machine: &mut Machine, group: LaneGroup) -> Result<(), Finding> {
        machine.count(group.pc, group.mask)?;
        match &machine.program.steps[group.pc as usize].action {
            Action::Branch(targets) => {
                let taken = machine.taken(&self.context(machine, group))?;
                self.branch(machine, group, |lane| targets[usize::from(taken >> lane & 1 == 0)]);
            }
            Action::Switch(cases, targets) => {
                let (cx, mut chosen) = (self.context(machine, group), [0; WARP]);
                let role = "the switch's value";
                let (low, high) =
                    (machine.defined_input(&cx, 0, role)?, machine.defined_input(&cx, 1, role)?);
                for lane in lanes(group.mask) {
                    let case = cases.binary_search(&low.with_high(high, lane));
                    chosen[lane] = targets[case.unwrap_or(cases.len())];
                }
                self.branch(machine, group, |lane| chosen[lane]);
            }
            Action::Alloca { size, align } => self.alloca(machine, group, *size, *align)?,
            Action::Call => self.call(machine, group)?,
            Action::Return => self.return_from(machine, group)?,
            _ => self.arrive(machine, group)?,
        }
        Ok(())
    }

    /// Splits a group by each lane's target.
    fn branch(&mut self, machine: &mut Machine, group: LaneGroup, target: impl Fn(usize) -> Pc) {
        let (warp, mut rest, mut spinning) = (&mut self.warps[machine.warp], group.mask, None);
        while rest != 0 {
            let pc = target(first(rest));
            let part =
                LaneGroup { pc, mask: lanes_where(rest, |lane| target(lane) == pc), ..group };
            let spins = pc <= group.pc && machine.should_yield();
            match spinning.is_none() && (spins || part.mask != rest && machine.holds_back_lanes()) {
                true => spinning = Some(part),
                false => warp.ready.push(part),
            }
            rest &= !part.mask;
        }
        spinning.into_iter().for_each(|part| warp.yield_turn(machine, part));
    }
}

impl Warp {
    fn yield_turn(&mut self, machine: &mut Machine, group: LaneGroup) {
        self.yielded.push(group);
        if machine.program.target.sm().is_none() {
            self.yielded.append(&mut self.ready);
        }
        machine.begin_turn();
    }
}

impl Machine<'_> {
    fn begin_turn(&mut self) {
        self.preempted = false;
        (self.idle_polls, self.turn_ends) = (0, self.counters.warp_instructions + TURN_STEPS);
    }
}
