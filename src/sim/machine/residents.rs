//! Runs a grid under a seeded schedule: several blocks are resident at once, and their warps take
//! turns at random. Blocks become resident in the order of their ids, as on a GPU.

use super::copy::Copies;
use super::schedule::Entry;
use super::seeded::Seeded;
use super::state::Machine;
use super::threads::Scheduler;
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{BlockOrder, SharedContents};
use crate::sim::register::first;
use crate::sim::schedule::Schedule;

/// How many turns in a row a block may get. Long runs let one block get far ahead of another.
const RUN_LENGTHS: [usize; 4] = [1, 2, 8, 64];
/// Repeated polls count as a deadlock once they pass this share of the limit on steps.
const STEPS_PER_POLL: u64 = 1024;

/// A block that has started and not finished, and what the machine holds while it runs.
#[derive(Default)]
struct Resident {
    scheduler: Scheduler,
    id: [u32; 3],
    steps: u64,
    order: BlockOrder,
    shared: Vec<SharedContents>,
    copies: Vec<Copies>,
}

impl Machine<'_> {
    pub fn run_seeded(
        &mut self,
        entry: Entry<'_>,
        blocks: impl Iterator<Item = [u32; 3]>,
        schedule: Schedule,
    ) -> Result<(), Finding> {
        let mut residents = Vec::new();
        self.seeded = Some(Seeded::new(schedule.seed));
        let outcome = self.run_residents(&mut residents, entry, blocks, schedule.resident_blocks);
        residents.iter_mut().for_each(|resident| resident.scheduler.abandon(self));
        let outcome = self.unwritten_read.take().map_or(outcome, |(finding, _)| Err(finding));
        outcome.map_err(|finding| finding.under(schedule))
    }

    fn run_residents(
        &mut self,
        residents: &mut Vec<Resident>,
        entry: Entry<'_>,
        blocks: impl Iterator<Item = [u32; 3]>,
        most: u32,
    ) -> Result<(), Finding> {
        let mut blocks = blocks.peekable();
        loop {
            for id in blocks.by_ref().take(most as usize - residents.len()) {
                let mut resident = Resident::default();
                self.with_block(&mut resident, |machine, it| it.begin_block(machine, id));
                residents.push(resident);
            }
            if residents.is_empty() {
                return Ok(());
            }
            let (chosen, turns) = (self.pick(residents.len()), self.pick(RUN_LENGTHS.len()));
            let has_unstarted = blocks.peek().is_some();
            let goes_on = self.with_block(&mut residents[chosen], |machine, scheduler| {
                let goes_on = scheduler.take_turns(machine, entry, RUN_LENGTHS[turns])?;
                scheduler.check_progress(machine, has_unstarted).map(|()| goes_on)
            })?;
            if !goes_on {
                residents.swap_remove(chosen);
                self.note_progress();
            }
        }
    }

    /// Makes a block the running one for some work.
    fn with_block<R>(
        &mut self,
        resident: &mut Resident,
        work: impl FnOnce(&mut Self, &mut Scheduler) -> R,
    ) -> R {
        let start = self.counters.warp_instructions;
        self.swap_block(resident);
        self.budget.resume_block(start, resident.steps);
        let result = work(self, &mut resident.scheduler);
        resident.steps += self.counters.warp_instructions - start;
        self.swap_block(resident);
        result
    }

    fn swap_block(&mut self, resident: &mut Resident) {
        std::mem::swap(&mut self.block, &mut resident.id);
        std::mem::swap(&mut self.copies, &mut resident.copies);
        self.device.order.swap_block(&mut resident.order);
        self.device.memory.swap_shared(&mut resident.shared);
    }

    fn pick(&mut self, count: usize) -> usize {
        self.seeded.as_mut().map_or(0, |seeded| seeded.below(count))
    }

    fn note_progress(&mut self) {
        self.seeded.iter_mut().for_each(Seeded::note_progress);
    }
}

impl Scheduler {
    /// Gives turns to random warps. Returns false if the block has finished.
    fn take_turns(
        &mut self,
        machine: &mut Machine,
        entry: Entry<'_>,
        turns: usize,
    ) -> Result<bool, Finding> {
        for _ in 0..turns {
            let can_run = |&it: &usize| !self.warps[it].started || !self.warps[it].ready.is_empty();
            let runnable = (0..self.warps.len()).filter(can_run).collect::<Vec<_>>();
            if runnable.is_empty() {
                match self.release_barrier(machine)? {
                    true => continue,
                    false => return Ok(false),
                }
            }
            let (warp, start) = (runnable[machine.pick(runnable.len())], machine.counters);
            self.take_turn(machine, entry, warp)?;
            // A warp that computes for long is not waiting.
            if machine.counters.warp_instructions - start.warp_instructions > STEPS_PER_POLL {
                machine.note_progress();
            }
        }
        Ok(true)
    }

    /// Reports a deadlock sooner than the limit on steps would, and with its likely cause.
    fn check_progress(&self, machine: &Machine, has_unstarted: bool) -> Result<(), Finding> {
        let polls = machine.seeded.as_ref().map_or(0, |seeded| seeded.repeated_polls);
        let spinning = self.warps.get(machine.warp).and_then(|warp| warp.ready.first());
        let Some(group) = spinning.filter(|_| polls > machine.budget.steps() / STEPS_PER_POLL)
        else {
            return Ok(());
        };
        let message = format!("still waiting after {polls} polls, during which no memory changed");
        let finding = machine.finding(Kind::StepLimit, group.pc, first(group.mask), message);
        Err(match has_unstarted {
            true => finding.with_hint("it may wait for a block that is not resident"),
            false => finding,
        })
    }
}
