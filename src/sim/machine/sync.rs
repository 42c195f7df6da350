//! How threads wait for each other at barriers and exchanges, and what is wrong if some never come.

use super::context::Context;
use super::state::Machine;
use super::threads::{Scheduler, Strand};
use crate::sim::code::{Action, Exchange, Tally};
use crate::sim::finding::{Finding, Kind, line, who};
use crate::sim::register::{Mask, WARP, first, lanes, lanes_where};

impl Scheduler {
    /// Makes lanes wait, and completes their exchange if they were the last that it needed.
    pub(super) fn arrive(&mut self, machine: &mut Machine, strand: Strand) -> Result<(), Finding> {
        self.warps[machine.warp].waiting.push(strand);
        let Some(exchange) = machine.exchange_at(strand) else { return Ok(()) };
        let members = machine.defined(&self.context(machine, strand), 0, "the mask of members")?;
        if let Some(lane) = lanes(strand.mask).find(|&lane| members.get(lane) >> lane & 1 == 0) {
            let message =
                format!("lane {lane} is not in its own mask of members, {:#x}", members.get(lane));
            return Err(machine.finding(Kind::Divergence, strand.pc, lane, message));
        }
        let (present, 0) = self.roll_call(machine, strand) else { return Ok(()) };
        let (program, waiting) = (machine.program, self.warps[machine.warp].waiting.iter());
        let parts = waiting.filter(|part| part.mask & present != 0).map(|part| {
            Context::new(program, &self.frames[part.frame].registers, part.pc, part.mask)
        });
        machine.exchange(exchange, parts, present)?;
        let warp = &mut self.warps[machine.warp];
        let done = warp.waiting.extract_if(.., |part| part.mask & present != 0);
        warp.ready.extend(done.map(Strand::onward));
        Ok(())
    }

    /// Of the lanes that an exchange needs, and that those need in turn, the present and the absent.
    fn roll_call(&self, machine: &Machine, strand: Strand) -> (Mask, Mask) {
        let (warp, exchange) = (&self.warps[machine.warp], machine.exchange_at(strand));
        let (mut next, mut present, mut needed) = (Some(strand), 0, 0);
        while let Some(part) = next {
            let members = self.context(machine, part).input(0);
            needed = lanes(part.mask).fold(needed, |all, lane| all | members.get(lane) as Mask);
            present |= part.mask;
            next = warp.waiting.iter().copied().find(|&other| {
                other.mask & needed & !present != 0 && machine.exchange_at(other) == exchange
            });
        }
        (present, needed & warp.lanes & !present)
    }

    /// When no thread can run, lets all go on if they are at one barrier. Gives whether any wait.
    pub(super) fn release_barrier(&mut self, machine: &mut Machine) -> Result<bool, Finding> {
        let warps = self.warps.iter().enumerate();
        let mut waiting = warps
            .flat_map(|(number, warp)| warp.waiting.iter().map(move |&strand| (number, strand)));
        let stuck = waiting.clone().find(|&(_, strand)| machine.exchange_at(strand).is_some());
        let Some((number, leader)) = stuck.or(waiting.next()) else { return Ok(false) };
        let Action::Barrier(tally) = machine.program.steps[leader.pc as usize].action else {
            machine.warp = number;
            let (_, absent) = self.roll_call(machine, leader);
            return Err(self.divergence(machine, (number, leader), absent));
        };
        let mut count = 0;
        for (other, warp) in self.warps.iter().enumerate() {
            machine.warp = other;
            let mut absent = warp.lanes;
            let joins = |strand: &&Strand| {
                strand.pc == leader.pc && self.calls(**strand).eq(self.calls(leader))
            };
            for at in warp.waiting.iter().filter(joins).map(|&strand| self.context(machine, strand))
            {
                absent &= !at.mask;
                if !at.inputs.is_empty() {
                    let condition = machine.defined(&at, 0, "the barrier's condition")?;
                    count += lanes_where(at.mask, |lane| condition.get(lane) != 0).count_ones();
                }
            }
            if absent != 0 {
                return Err(self.divergence(machine, (number, leader), absent));
            }
        }
        let result = match tally {
            Tally::Count => count.into(),
            Tally::All => (count == machine.launch.block().iter().product::<u32>()).into(),
            Tally::Any => (count != 0).into(),
        };
        self.resume_all(machine, result);
        Ok(true)
    }

    fn resume_all(&mut self, machine: &mut Machine, result: u64) {
        for &strand in self.warps.iter().flat_map(|warp| &warp.waiting) {
            self.context(machine, strand)
                .each_output()
                .for_each(|out| out.fill(strand.mask, |_| result));
        }
        for warp in &mut self.warps {
            warp.ready.extend(warp.waiting.drain(..).map(Strand::onward));
        }
        machine.counters.barriers += 1;
        machine.device.order.barrier();
    }

    /// Reports that a strand of some warp waits for lanes of the current warp, which never come.
    fn divergence(
        &self,
        machine: &mut Machine,
        (warp, strand): (usize, Strand),
        absent: Mask,
    ) -> Finding {
        let lane = first(absent);
        let elsewhere =
            self.warps[machine.warp].waiting.iter().find(|other| other.mask >> lane & 1 == 1);
        let origin = elsewhere.map(|other| machine.program.sources[other.pc as usize].origin);
        let fate = match (elsewhere, origin) {
            (Some(other), _) if other.pc == strand.pc => "came by way of another call".into(),
            (_, Some(origin)) => format!("waits at {}", line(origin)),
            _ => "has returned".into(),
        };
        let what = match machine.exchange_at(strand) {
            None => "barrier",
            Some(Exchange::Sync) => "warp sync",
            Some(Exchange::Ballot | Exchange::Any | Exchange::All) => "vote",
            Some(_) => "shuffle",
        };
        let absentee = who(machine.thread_id(machine.warp * WARP + lane), machine.block);
        let message = format!("this {what} waits for {absentee}, which {fate}");
        machine.warp = warp;
        let finding = machine.finding(Kind::Divergence, strand.pc, first(strand.mask), message);
        self.with_callers(machine, finding.related_to(origin), strand)
    }
}

impl Machine<'_> {
    fn exchange_at(&self, strand: Strand) -> Option<Exchange> {
        match self.program.steps[strand.pc as usize].action {
            Action::Exchange(exchange) => Some(exchange),
            _ => None,
        }
    }
}
