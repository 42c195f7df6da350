//! Chooses which threads run next, and takes the branches that part them.
//!
//! The lanes of a warp that are at one step of one call form a strand. The deepest call and then the
//! lowest position runs first, which brings parted lanes together again. Lanes that seem to be
//! waiting for others give way, so a spin lock works even within a warp.

use std::cmp::Reverse;

use super::state::Machine;
use super::step::Pause;
use super::threads::{Scheduler, Strand, Warp};
use crate::sim::code::{Action, Pc, Routine};
use crate::sim::finding::{Finding, Kind};
use crate::sim::register::{Mask, WARP, first, lanes, lanes_where};

/// The warp instructions after which lanes give way even though they seem busy.
const TURN: u64 = 1 << 16;

impl Scheduler {
    /// Runs a routine for every thread of one block.
    pub fn run_block(
        &mut self,
        machine: &mut Machine,
        routine: &Routine,
        arguments: &[u64],
        block: [u32; 3],
    ) -> Result<(), Finding> {
        let threads = machine.launch.block().iter().product::<u32>() as usize;
        self.warps.resize_with(threads.div_ceil(WARP), Warp::default);
        for (number, warp) in self.warps.iter_mut().enumerate() {
            warp.lanes = Mask::MAX >> (WARP - (threads - number * WARP).min(WARP));
            warp.started = false;
        }
        machine.block = block;
        machine.counters.blocks += 1;
        machine.budget.begin_block(machine.counters.warp_instructions);
        machine.device.order.begin_block(block);
        let outcome = self.run_warps(machine, routine, arguments);
        if outcome.is_err() {
            let slots = self.frames.iter().flat_map(|frame| &frame.slots);
            slots.for_each(|&slot| machine.device.memory.free(slot));
            *self = Scheduler::default();
        }
        machine.suspect.take().map_or(outcome, |(finding, _)| Err(finding))
    }

    fn run_warps(
        &mut self,
        machine: &mut Machine,
        routine: &Routine,
        arguments: &[u64],
    ) -> Result<(), Finding> {
        loop {
            let mut running = false;
            for number in 0..self.warps.len() {
                machine.warp = number;
                // Starting late lets the warps of a kernel without barriers share one frame.
                if !std::mem::replace(&mut self.warps[number].started, true) {
                    let strand = self.enter(routine, self.warps[number].lanes, None);
                    for (param, &argument) in
                        self.context(machine, strand).each_output().zip(arguments)
                    {
                        param.fill(strand.mask, |_| argument);
                    }
                    self.warps[number].ready.push(strand.onward());
                }
                running |= self.take_turn(machine)?;
            }
            if !running && !self.release_barrier(machine)? {
                return Ok(());
            }
        }
    }

    /// Runs a warp until all its lanes are done, wait or have given way. Gives whether any did that.
    fn take_turn(&mut self, machine: &mut Machine) -> Result<bool, Finding> {
        machine.begin_turn();
        while let Some((strand, others)) = self.next_strand(machine.warp) {
            let outcome = self.advance(machine, strand, others);
            outcome.map_err(|finding| self.with_callers(machine, finding, strand))?;
        }
        let warp = &mut self.warps[machine.warp];
        std::mem::swap(&mut warp.ready, &mut warp.gave_way);
        Ok(!warp.ready.is_empty())
    }

    /// The lanes to run, and the next position in their call where others are ready.
    fn next_strand(&mut self, warp: usize) -> Option<(Strand, Pc)> {
        let ready = &mut self.warps[warp].ready;
        let rank = |strand: &&Strand| (Reverse(self.frames[strand.frame].depth), strand.pc);
        let (mut next, mut others) = (*ready.iter().min_by_key(rank)?, Pc::MAX);
        ready.retain(|strand| {
            let joins = (strand.frame, strand.pc) == (next.frame, next.pc);
            if joins {
                next.mask |= strand.mask;
            } else if strand.frame == next.frame {
                others = others.min(strand.pc);
            }
            !joins
        });
        Some((next, others))
    }

    fn advance(
        &mut self,
        machine: &mut Machine,
        strand: Strand,
        others: Pc,
    ) -> Result<(), Finding> {
        let warp = &mut self.warps[machine.warp];
        match machine.run(&self.frames[strand.frame].registers, strand.pc, strand.mask, others)? {
            Pause::CaughtUp(pc) => warp.ready.push(Strand { pc, ..strand }),
            Pause::GiveWay(pc) => warp.give_way(machine, Strand { pc, ..strand }),
            Pause::At(pc) => self.take_step(machine, Strand { pc, ..strand })?,
        }
        if machine.device.order.is_exhausted() {
            let message = "cannot simulate so many fences, warp syncs and barriers in one launch";
            return Err(machine.finding(Kind::Unsupported, strand.pc, first(strand.mask), message));
        }
        Ok(())
    }

    fn take_step(&mut self, machine: &mut Machine, strand: Strand) -> Result<(), Finding> {
        machine.count(strand.pc, strand.mask)?;
        match &machine.program.steps[strand.pc as usize].action {
            Action::Branch(targets) => {
                let taken = machine.taken(&self.context(machine, strand))?;
                self.branch(machine, strand, |lane| targets[usize::from(taken >> lane & 1 == 0)]);
            }
            Action::Switch(cases, targets) => {
                let (at, mut chosen) = (self.context(machine, strand), [0; WARP]);
                let role = "the switch's value";
                let (low, high) = (machine.defined(&at, 0, role)?, machine.defined(&at, 1, role)?);
                for lane in lanes(strand.mask) {
                    let case = cases.binary_search(&low.with_high(high, lane));
                    chosen[lane] = targets[case.unwrap_or(cases.len())];
                }
                self.branch(machine, strand, |lane| chosen[lane]);
            }
            Action::Alloca { size, align } => self.alloca(machine, strand, *size, *align)?,
            Action::Call => self.call(machine, strand)?,
            Action::Return => self.leave(machine, strand)?,
            _ => self.arrive(machine, strand)?,
        }
        Ok(())
    }

    fn branch(&mut self, machine: &mut Machine, strand: Strand, target: impl Fn(usize) -> Pc) {
        let (warp, mut rest) = (&mut self.warps[machine.warp], strand.mask);
        while rest != 0 {
            let pc = target(first(rest));
            let part = Strand { pc, mask: lanes_where(rest, |lane| target(lane) == pc), ..strand };
            match pc <= strand.pc && machine.should_give_way() {
                true => warp.give_way(machine, part),
                false => warp.ready.push(part),
            }
            rest &= !part.mask;
        }
    }
}

impl Warp {
    fn give_way(&mut self, machine: &mut Machine, strand: Strand) {
        self.gave_way.push(strand);
        machine.begin_turn();
    }
}

impl Machine<'_> {
    fn begin_turn(&mut self) {
        (self.idle_polls, self.turn_ends) = (0, self.counters.warp_instructions + TURN);
    }
}
