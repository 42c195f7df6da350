//! Executes calls, returns and `alloca`.

use super::state::Machine;
use super::threads::{Frame, LaneGroup, Scheduler};
use crate::sim::code::{Pc, Routine};
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{Allocation, Space};
use crate::sim::register::{Mask, Register, first, lanes_where};

/// The size of a thread's call stack, in registers.
const MAX_STACK: usize = 1 << 19;
const MAX_SLOT_BYTES: u64 = 1 << 26;
/// What a call takes of the stack besides its registers.
const CALL_COST: usize = 8;

impl Scheduler {
    pub(super) fn alloca(
        &mut self,
        machine: &mut Machine,
        group: LaneGroup,
        size: u64,
        align: u64,
    ) -> Result<(), Finding> {
        let cx = self.context(machine, group);
        let count = machine.defined_input(&cx, 0, "the count")?.get(first(group.mask));
        if size.saturating_mul(count) > MAX_SLOT_BYTES {
            return Err(overflow(machine, group));
        }
        let slot = Allocation::new(Space::Local, "a stack slot", size * count);
        let slot = slot.for_lanes(Mask::BITS - group.mask.leading_zeros());
        let address =
            machine.device.memory.add(slot, align).map_err(|_| overflow(machine, group))?;
        cx.output(0).fill(group.mask, |_| address);
        self.frames[group.frame].slots.push(address);
        self.warps[machine.warp].ready.push(group.advanced());
        Ok(())
    }

    /// Calls the first lane's callee, with every lane that has the same one. The other lanes stay
    /// ready at the call.
    pub(super) fn call(&mut self, machine: &mut Machine, group: LaneGroup) -> Result<(), Finding> {
        let lane = first(group.mask);
        let fail = |kind, message: String| Err(machine.finding(kind, group.pc, lane, message));
        let callees = machine.defined_input(&self.context(machine, group), 0, "the callee")?;
        let address = callees.get(lane);
        let mask = lanes_where(group.mask, |other| callees.get(other) == address);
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
        let inner = self.push_frame(routine, mask, Some((group.frame, group.pc)));
        let (cx, entry) = (self.context(machine, group), self.context(machine, inner));
        if cx.inputs.len() <= entry.outputs.len() {
            return fail(Kind::Trap, format!("call of `{symbol}` as a function of another type"));
        } else if self.frames[inner.frame].depth > MAX_STACK {
            return Err(overflow(machine, group));
        }
        entry.each_output().zip(1..).for_each(|(param, index)| param.copy(cx.input(index), mask));
        let groups = [inner.advanced(), LaneGroup { mask: group.mask & !mask, ..group }];
        self.warps[machine.warp].ready.extend(groups.into_iter().filter(|group| group.mask != 0));
        Ok(())
    }

    /// Makes a frame for a call, and returns its lanes at the routine's `Enter` step.
    pub(super) fn push_frame(
        &mut self,
        routine: &Routine,
        mask: Mask,
        caller: Option<(usize, Pc)>,
    ) -> LaneGroup {
        let depth =
            caller.map_or(0, |(frame, _)| self.frames[frame].depth + routine.registers + CALL_COST);
        let number = self.free_frames.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        });
        let frame = &mut self.frames[number];
        frame
            .registers
            .resize_with(routine.registers.max(frame.registers.len()), Register::default);
        (frame.caller, frame.inside, frame.depth) = (caller, mask, depth);
        LaneGroup { frame: number, pc: routine.entry.unwrap_or(0), mask }
    }

    /// Returns some lanes to their caller. The last to return free the frame and its stack slots.
    pub(super) fn return_from(
        &mut self,
        machine: &mut Machine,
        group: LaneGroup,
    ) -> Result<(), Finding> {
        let cx = self.context(machine, group);
        if let Some((frame, pc)) = self.frames[group.frame].caller {
            let caller = LaneGroup { frame, pc, ..group };
            let call = self.context(machine, caller);
            if call.outputs.len() > cx.inputs.len() {
                let message = "return to a call that expects another type";
                return Err(machine.finding(Kind::Trap, group.pc, first(group.mask), message));
            }
            call.each_output()
                .zip(0..)
                .for_each(|(result, index)| result.copy(cx.input(index), cx.mask));
            self.warps[machine.warp].ready.push(caller.advanced());
        } else {
            let result = |index| Ok(machine.defined_input(&cx, index, "the result")?.get(0));
            self.results = (0..cx.inputs.len()).map(result).collect::<Result<_, Finding>>()?;
        }
        let frame = &mut self.frames[group.frame];
        frame.inside &= !group.mask;
        if frame.inside == 0 {
            frame.slots.drain(..).for_each(|slot| machine.device.memory.free(slot));
            self.free_frames.push(group.frame);
        }
        Ok(())
    }
}

fn overflow(machine: &Machine, group: LaneGroup) -> Finding {
    let message = "the stack overflowed: a slot is too large, or the recursion too deep";
    machine.finding(Kind::StackOverflow, group.pc, first(group.mask), message)
}
