//! The dispatch loop: executes steps for a group of lanes for as long as they stay converged.

use super::context::Context;
use super::poison::{propagate_poison, update_poison};
use super::state::Machine;
use crate::ir::{mask, signed};
use crate::sim::code::{Action, Pc, SlowOp, SpecialRegister};
use crate::sim::finding::{Finding, Kind};
use crate::sim::lane_ops::OpParams;
use crate::sim::register::{Mask, Register, WARP, first, lanes, lanes_where};

/// More atomic operations than this in a row, none of which changes memory, count as a spin wait.
const MAX_IDLE_POLLS: u32 = 8;

/// Why the dispatch loop returned to the scheduler.
pub(super) enum Pause {
    /// The scheduler must execute this step.
    At(Pc),
    /// The lanes have reached or passed another ready group, which should merge with them or catch
    /// up.
    Reconverge(Pc),
    /// The lanes should let others run before they resume here.
    Yield(Pc),
}

impl Machine<'_> {
    /// Runs the lanes in `mask` from `pc` until they pause. `others` is the lowest position of
    /// another ready group in the same frame.
    pub(super) fn run(
        &mut self,
        registers: &[Register],
        mut pc: Pc,
        mask: Mask,
        others: Pc,
    ) -> Result<Pause, Finding> {
        let program = self.program;
        loop {
            let (step, cx) =
                (&program.steps[pc as usize], &Context::new(program, registers, pc, mask));
            let target = match &step.action {
                Action::Jump(target) => *target,
                Action::Branch([yes, no]) => match self.taken(cx)? {
                    0 => *no,
                    taken if taken == mask => *yes,
                    _ => return Ok(Pause::At(pc)),
                },
                action if self.execute(action, cx).inspect_err(|_| self.mark_reached(pc))? => {
                    pc += 1;
                    if self.preempted {
                        return Ok(Pause::Yield(pc));
                    }
                    continue;
                }
                _ => return Ok(Pause::At(pc)),
            };
            self.count(pc, mask)?;
            if target <= pc && self.should_yield() {
                return Ok(Pause::Yield(target));
            } else if target >= others {
                return Ok(Pause::Reconverge(target));
            }
            pc = target;
        }
    }

    /// The lanes whose condition at a branch is true.
    pub(super) fn taken(&self, cx: &Context) -> Result<Mask, Finding> {
        let condition = self.defined_input(cx, 0, "the branch's condition")?;
        Ok(condition.nonzero(cx.mask))
    }

    /// Counts the instructions of the basic block that a step ends, if any, and checks the limits.
    #[inline(always)]
    pub(super) fn count(&mut self, pc: Pc, mask: Mask) -> Result<(), Finding> {
        let instructions = u64::from(self.program.steps[pc as usize].instructions);
        self.mark_reached(pc);
        self.counters.warp_instructions += instructions;
        self.counters.instructions += instructions * u64::from(mask.count_ones());
        if self.counters.warp_instructions > self.budget.next_check {
            let checked = self.budget.check(self.counters.warp_instructions);
            checked.map_err(|(kind, message)| self.finding(kind, pc, first(mask), message))?;
        }
        Ok(())
    }

    fn mark_reached(&mut self, pc: Pc) {
        self.device.reached[pc as usize] = true;
    }

    pub(super) fn should_yield(&self) -> bool {
        self.idle_polls > MAX_IDLE_POLLS || self.counters.warp_instructions > self.turn_ends
    }

    /// Executes a step. Returns false, having done nothing, if it is one for the scheduler.
    #[inline(always)]
    fn execute(&mut self, action: &Action, cx: &Context) -> Result<bool, Finding> {
        match action {
            Action::Fast(op, params) => {
                let args = [cx.input(0), cx.input(1), cx.input(2)];
                update_poison(cx, &args, op(cx.output(0), &args, cx.mask, params));
            }
            Action::Copy => {
                for index in 0..cx.outputs.len() {
                    cx.output(index).copy(cx.input(index), cx.mask);
                }
            }
            Action::Slow(function) => slow_op(function, cx),
            Action::Select => select(cx),
            Action::Freeze => freeze(cx),
            Action::CheckDivision { width, signed } => self.check_division(cx, *width, *signed)?,
            Action::CheckIndex { dim, width } => self.check_index(cx, *dim, *width)?,
            Action::Assume => self.assume(cx)?,
            Action::Offset { params, inbounds } => self.gep_offset(cx, *params, *inbounds),
            Action::Load(access) => self.load(cx, access)?,
            Action::Store(access) => self.store(cx, access)?,
            Action::AtomicRmw(access, op, ty) => self.atomic_rmw(cx, access, *op, *ty)?,
            Action::AtomicWrap { access, counts_up } => self.atomic_wrap(cx, access, *counts_up)?,
            Action::CompareExchange(access) => self.compare_exchange(cx, access)?,
            Action::Bulk(bulk, access) => self.bulk(cx, *bulk, access)?,
            Action::ReadSpecial(special, axis) => self.read_special(cx, *special, *axis),
            Action::Fence { ordering, scope, implied } => {
                self.fence(cx, *ordering, *scope, *implied)
            }
            Action::CopyAsync(read) => self.start_copies(cx, read)?,
            Action::CommitCopies => self.commit_copies(cx),
            Action::WaitForCopies => self.wait_for_copies(cx)?,
            Action::Printf { access, packed } => self.printf(cx, access, *packed)?,
            Action::AssertionFailed(access) => return Err(self.failed_assertion(cx, access)?),
            Action::Fail(kind, message) => {
                return Err(self.finding(*kind, cx.pc, first(cx.mask), message));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check_division(&self, cx: &Context, width: u32, signed: bool) -> Result<(), Finding> {
        let (low, high) =
            (self.defined_input(cx, 2, "the divisor")?, self.defined_input(cx, 3, "the divisor")?);
        let fail = |lane, message| Err(self.finding(Kind::Division, cx.pc, lane, message));
        let minus_one = if signed { mask(width) } else { 0 };
        for lane in lanes(cx.mask) {
            let divisor = low.with_high(high, lane);
            if divisor == 0 {
                return fail(lane, "division by zero");
            } else if divisor == minus_one
                && cx.input(0).with_high(cx.input(1), lane) == 1 << (width - 1)
            {
                return fail(lane, "division of the least integer by -1");
            }
        }
        Ok(())
    }

    fn check_index(&self, cx: &Context, dim: u32, width: u32) -> Result<(), Finding> {
        let at = self.defined_input(cx, 0, "the index")?;
        let size = self.defined_input(cx, 1, "the extent")?;
        let outside = lanes_where(cx.mask, |lane| at.get(lane) >= size.get(lane));
        if outside == 0 {
            return Ok(());
        }
        let (at, size) = (signed(at.get(first(outside)).into(), width), size.get(first(outside)));
        let message = format!("out-of-bounds index {at} in dimension {dim}, whose size is {size}");
        Err(self.finding(Kind::OutOfBounds, cx.pc, first(outside), message))
    }

    fn assume(&self, cx: &Context) -> Result<(), Finding> {
        let condition = self.defined_input(cx, 0, "the assumption")?;
        match lanes(cx.mask).find(|&lane| condition.get(lane) == 0) {
            Some(lane) => {
                Err(self.finding(Kind::BrokenPromise, cx.pc, lane, "the assumption is false"))
            }
            None => Ok(()),
        }
    }

    fn gep_offset(&self, cx: &Context, params: OpParams, inbounds: bool) {
        let (args @ [base, index, bytes], out) =
            ([cx.input(0), cx.input(1), cx.input(2)], cx.output(0));
        let mut allocation = self.device.memory.at(base.get(first(cx.mask)));
        let new_poison = lanes_where(cx.mask, |lane| {
            let (offset, overflowed) =
                params.signed(index.get(lane)).overflowing_mul(params.immediate as i64);
            let from = base.get(lane);
            let to = from.wrapping_add(offset as u64).wrapping_add(bytes.get(lane));
            out.set(lane, to);
            if inbounds && !allocation.spans(from) {
                allocation = self.device.memory.at(from);
            }
            inbounds
                && (overflowed || to != from && !(allocation.spans(from) && allocation.spans(to)))
        });
        update_poison(cx, &args, new_poison);
    }

    fn read_special(&self, cx: &Context, special: SpecialRegister, axis: usize) {
        let flat = self.launch.block()[1..] == [1, 1];
        cx.output(0).fill(cx.mask, |lane| match special {
            SpecialRegister::Thread if flat && axis == 0 => self.thread(lane) as u64,
            SpecialRegister::Thread => self.thread_id(self.thread(lane))[axis].into(),
            SpecialRegister::BlockSize => self.launch.block()[axis].into(),
            SpecialRegister::Block => self.block[axis].into(),
            SpecialRegister::GridSize => self.launch.grid()[axis].into(),
            SpecialRegister::Lane => lane as u64,
            SpecialRegister::WarpSize => WARP as u64,
        });
    }
}

fn slow_op(function: &SlowOp, cx: &Context) {
    let args = [0, 2, 4].map(|index| (cx.input(index), cx.input(index + 1)));
    let (low, high) = (cx.output(0), cx.output(cx.outputs.len() - 1));
    let mut new_poison = 0;
    for lane in lanes(cx.mask) {
        let arg = |index: usize| args[index].0.with_high(args[index].1, lane);
        let result = function([arg(0), arg(1), arg(2)]);
        new_poison |= Mask::from(result.is_none()) << lane;
        // A narrow result has one register, where the low half overwrites the high.
        high.set(lane, (result.unwrap_or(0) >> 64) as u64);
        low.set(lane, result.unwrap_or(0) as u64);
    }
    propagate_poison(cx, new_poison);
}

fn select(cx: &Context) {
    let (condition, yes, no, out) = (cx.input(0), cx.input(1), cx.input(2), cx.output(0));
    out.fill(cx.mask, |lane| {
        let choice = condition.get(lane).wrapping_neg();
        yes.get(lane) & choice | no.get(lane) & !choice
    });
    if (yes.poison() | no.poison()) & cx.mask != 0 {
        let chosen = condition.nonzero(cx.mask);
        out.inherit_poison(yes, chosen);
        out.inherit_poison(no, cx.mask & !chosen);
    }
    out.inherit_poison(condition, cx.mask);
}

fn freeze(cx: &Context) {
    for (index, output) in cx.each_output().enumerate() {
        output.copy(cx.input(index), cx.mask);
        output.clear_poison(cx.mask);
    }
}
