//! Calls, returns and stack slots.

use super::state::Machine;
use super::threads::{Frame, Scheduler, Strand};
use crate::sim::code::{Pc, Routine};
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{Allocation, Space};
use crate::sim::register::{Mask, Register, first, lanes_where};

/// The registers that a thread's unfinished calls may hold, counting some for each call itself.
const MAX_STACK: usize = 1 << 19;
const MAX_SLOT_BYTES: u64 = 1 << 26;
const CALL_COST: usize = 8;

impl Scheduler {
    pub(super) fn alloca(
        &mut self,
        machine: &mut Machine,
        strand: Strand,
        size: u64,
        align: u64,
    ) -> Result<(), Finding> {
        let at = self.context(machine, strand);
        let count = machine.defined(&at, 0, "the count")?.get(first(strand.mask));
        if size.saturating_mul(count) > MAX_SLOT_BYTES {
            return Err(overflow(machine, strand));
        }
        let slot = Allocation::new(Space::Local, "a stack slot", size * count);
        let slot = slot.for_lanes(Mask::BITS - strand.mask.leading_zeros());
        let address =
            machine.device.memory.add(slot, align).map_err(|_| overflow(machine, strand))?;
        at.output(0).fill(strand.mask, |_| address);
        self.frames[strand.frame].slots.push(address);
        self.warps[machine.warp].ready.push(strand.onward());
        Ok(())
    }

    /// Starts a call for the lanes that have the first one's callee. The others try again.
    pub(super) fn call(&mut self, machine: &mut Machine, strand: Strand) -> Result<(), Finding> {
        let lane = first(strand.mask);
        let fail = |kind, message: String| Err(machine.finding(kind, strand.pc, lane, message));
        let callees = machine.defined(&self.context(machine, strand), 0, "the callee")?;
        let address = callees.get(lane);
        let mask = lanes_where(strand.mask, |other| callees.get(other) == address);
        let routine = match machine.device.memory.at(address).space {
            Space::Code(index) => Some(&machine.program.routines[index as usize]),
            _ => None,
        };
        let Some(routine) = routine.filter(|routine| routine.address == address) else {
            return fail(Kind::Trap, format!("call of {address:#x}, which is no function"));
        };
        let symbol = &routine.symbol;
        if routine.entry.is_none() {
            return fail(
                Kind::Unsupported,
                format!("cannot simulate a call of `{symbol}`, which has no body"),
            );
        }
        let inner = self.enter(routine, mask, Some((strand.frame, strand.pc)));
        let (at, entry) = (self.context(machine, strand), self.context(machine, inner));
        if at.inputs.len() <= entry.outputs.len() {
            return fail(Kind::Trap, format!("call of `{symbol}` as a function of another type"));
        } else if self.frames[inner.frame].depth > MAX_STACK {
            return Err(overflow(machine, strand));
        }
        entry.each_output().zip(1..).for_each(|(param, index)| param.copy(at.input(index), mask));
        let strands = [inner.onward(), Strand { mask: strand.mask & !mask, ..strand }];
        self.warps[machine.warp]
            .ready
            .extend(strands.into_iter().filter(|strand| strand.mask != 0));
        Ok(())
    }

    /// A new frame's lanes, at their `Enter` step.
    pub(super) fn enter(
        &mut self,
        routine: &Routine,
        mask: Mask,
        caller: Option<(usize, Pc)>,
    ) -> Strand {
        let depth =
            caller.map_or(0, |(frame, _)| self.frames[frame].depth + routine.registers + CALL_COST);
        let number = self.spare.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        });
        let frame = &mut self.frames[number];
        frame
            .registers
            .resize_with(routine.registers.max(frame.registers.len()), Register::default);
        (frame.caller, frame.inside, frame.depth) = (caller, mask, depth);
        Strand { frame: number, pc: routine.entry.unwrap_or(0), mask }
    }

    pub(super) fn leave(&mut self, machine: &mut Machine, strand: Strand) -> Result<(), Finding> {
        let at = self.context(machine, strand);
        if let Some((frame, pc)) = self.frames[strand.frame].caller {
            let caller = Strand { frame, pc, ..strand };
            let call = self.context(machine, caller);
            if call.outputs.len() > at.inputs.len() {
                let message = "return to a call that expects another type";
                return Err(machine.finding(Kind::Trap, strand.pc, first(strand.mask), message));
            }
            call.each_output()
                .zip(0..)
                .for_each(|(result, index)| result.copy(at.input(index), at.mask));
            self.warps[machine.warp].ready.push(caller.onward());
        } else {
            let result = |index| Ok(machine.defined(&at, index, "the result")?.get(0));
            self.results = (0..at.inputs.len()).map(result).collect::<Result<_, Finding>>()?;
        }
        let frame = &mut self.frames[strand.frame];
        frame.inside &= !strand.mask;
        if frame.inside == 0 {
            frame.slots.drain(..).for_each(|slot| machine.device.memory.free(slot));
            self.spare.push(strand.frame);
        }
        Ok(())
    }
}

fn overflow(machine: &Machine, strand: Strand) -> Finding {
    let message = "the stack overflowed: a slot is too large, or the recursion too deep";
    machine.finding(Kind::StackOverflow, strand.pc, first(strand.mask), message)
}
