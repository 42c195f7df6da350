//! Runs some lanes of a warp together.

use super::context::Context;
use super::poison::{settle_poison, spread_poison};
use super::state::Machine;
use crate::ir::eval::mask;
use crate::sim::code::{Action, Exact, Id, Pc};
use crate::sim::finding::{Finding, Kind};
use crate::sim::lanes::Form;
use crate::sim::register::{Mask, Register, WARP, first, lanes, lanes_where};

/// So many atomic operations in a row that change nothing are taken for a wait.
const PATIENCE: u32 = 8;

/// Why lanes stopped running together.
pub(super) enum Pause {
    /// They are at a step that the scheduler takes.
    At(Pc),
    /// They have got this far, where or beyond where other lanes wait.
    CaughtUp(Pc),
    /// They should give way to others before they go on from here.
    GiveWay(Pc),
}

impl Machine<'_> {
    /// Runs lanes from a position until they pause. Other lanes are at `others`.
    pub(super) fn run(
        &mut self,
        registers: &[Register],
        mut pc: Pc,
        mask: Mask,
        others: Pc,
    ) -> Result<Pause, Finding> {
        let program = self.program;
        loop {
            let (step, at) =
                (&program.steps[pc as usize], &Context::new(program, registers, pc, mask));
            let target = match &step.action {
                Action::Jump(target) => *target,
                Action::Branch([yes, no]) => match self.taken(at)? {
                    0 => *no,
                    taken if taken == mask => *yes,
                    _ => return Ok(Pause::At(pc)),
                },
                action if self.take_step(action, at)? => {
                    pc += 1;
                    continue;
                }
                _ => return Ok(Pause::At(pc)),
            };
            self.count(pc, mask)?;
            if target <= pc && self.should_give_way() {
                return Ok(Pause::GiveWay(target));
            } else if target >= others {
                return Ok(Pause::CaughtUp(target));
            }
            pc = target;
        }
    }

    /// The lanes whose condition at a branch is true.
    #[inline(always)]
    pub(super) fn taken(&self, at: &Context) -> Result<Mask, Finding> {
        let condition = self.defined(at, 0, "the branch's condition")?;
        Ok(lanes_where(at.mask, |lane| condition.get(lane) != 0))
    }

    /// Counts the instructions of the block that a step ends.
    #[inline(always)]
    pub(super) fn count(&mut self, pc: Pc, mask: Mask) -> Result<(), Finding> {
        let weight = u64::from(self.program.steps[pc as usize].weight);
        self.counters.warp_instructions += weight;
        self.counters.instructions += weight * u64::from(mask.count_ones());
        if self.counters.warp_instructions > self.budget.next_check {
            let checked = self.budget.check(self.counters.warp_instructions);
            checked.map_err(|(kind, message)| self.finding(kind, pc, first(mask), message))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn should_give_way(&self) -> bool {
        self.idle_polls > PATIENCE || self.counters.warp_instructions > self.turn_ends
    }

    /// Takes a step, unless it is one for the scheduler.
    #[inline(always)]
    fn take_step(&mut self, action: &Action, at: &Context) -> Result<bool, Finding> {
        match action {
            Action::Lanes(op, form) => {
                let args = [at.input(0), at.input(1), at.input(2)];
                settle_poison(at, &args, op(at.output(0), &args, at.mask, form));
            }
            Action::Copy => {
                for index in 0..at.outputs.len() {
                    at.output(index).copy(at.input(index), at.mask);
                }
            }
            Action::Exact(function) => exact(function, at),
            Action::Select => select(at),
            Action::Freeze => freeze(at),
            Action::CheckDivision { width, signed } => self.check_division(at, *width, *signed)?,
            Action::Assume => self.assume(at)?,
            Action::Offset { form, inbounds } => self.offset(at, *form, *inbounds),
            Action::Load(transfer) => self.load(at, transfer)?,
            Action::Store(transfer) => self.store(at, transfer)?,
            Action::Update(transfer, op, ty) => self.update(at, transfer, *op, *ty)?,
            Action::CompareExchange(transfer) => self.compare_exchange(at, transfer)?,
            Action::Bulk(bulk, transfer) => self.bulk(at, *bulk, transfer)?,
            Action::Id(id, axis) => self.id(at, *id, *axis),
            Action::Fence { device } => self.device.order.fence(self.warp, at.mask, *device),
            Action::Print(transfer, packed) => self.print(at, transfer, *packed)?,
            Action::AssertionFailed(transfer) => return Err(self.failed_assertion(at, transfer)?),
            Action::Fail(kind, message) => {
                return Err(self.finding(*kind, at.pc, first(at.mask), message));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check_division(&self, at: &Context, width: u32, signed: bool) -> Result<(), Finding> {
        let (low, high) =
            (self.defined(at, 2, "the divisor")?, self.defined(at, 3, "the divisor")?);
        let fail = |lane, message| Err(self.finding(Kind::Division, at.pc, lane, message));
        let minus_one = if signed { mask(width) } else { 0 };
        for lane in lanes(at.mask) {
            let divisor = low.with_high(high, lane);
            if divisor == 0 {
                return fail(lane, "division by zero");
            } else if divisor == minus_one
                && at.input(0).with_high(at.input(1), lane) == 1 << (width - 1)
            {
                return fail(lane, "division of the least integer by -1");
            }
        }
        Ok(())
    }

    fn assume(&self, at: &Context) -> Result<(), Finding> {
        let condition = self.defined(at, 0, "the assumption")?;
        match lanes(at.mask).find(|&lane| condition.get(lane) == 0) {
            Some(lane) => {
                Err(self.finding(Kind::BrokenPromise, at.pc, lane, "the assumption is false"))
            }
            None => Ok(()),
        }
    }

    fn offset(&self, at: &Context, form: Form, inbounds: bool) {
        let (args @ [base, index, bytes], out) =
            ([at.input(0), at.input(1), at.input(2)], at.output(0));
        let mut allocation = self.device.memory.at(base.get(first(at.mask)));
        let broken = lanes_where(
            at.mask,
            #[inline(always)]
            |lane| {
                let (offset, overflowed) =
                    form.signed(index.get(lane)).overflowing_mul(form.extra as i64);
                let from = base.get(lane);
                let to = from.wrapping_add(offset as u64).wrapping_add(bytes.get(lane));
                out.set(lane, to);
                if inbounds && !allocation.spans(from) {
                    allocation = self.device.memory.at(from);
                }
                inbounds
                    && (overflowed
                        || to != from && !(allocation.spans(from) && allocation.spans(to)))
            },
        );
        settle_poison(at, &args, broken);
    }

    fn id(&self, at: &Context, id: Id, axis: usize) {
        let flat = self.launch.block()[1..] == [1, 1];
        at.output(0).fill(at.mask, |lane| match id {
            Id::Thread if flat && axis == 0 => self.thread(lane) as u64,
            Id::Thread => self.thread_id(self.thread(lane))[axis].into(),
            Id::BlockSize => self.launch.block()[axis].into(),
            Id::Block => self.block[axis].into(),
            Id::GridSize => self.launch.grid()[axis].into(),
            Id::Lane => lane as u64,
            Id::WarpSize => WARP as u64,
        });
    }
}

fn exact(function: &Exact, at: &Context) {
    let args = [0, 2, 4].map(|index| (at.input(index), at.input(index + 1)));
    let (low, high) = (at.output(0), at.output(at.outputs.len() - 1));
    let mut broken = 0;
    for lane in lanes(at.mask) {
        let arg = |index: usize| args[index].0.with_high(args[index].1, lane);
        let result = function([arg(0), arg(1), arg(2)]);
        broken |= Mask::from(result.is_none()) << lane;
        // A narrow result has one register, where the low half overwrites the high.
        high.set(lane, (result.unwrap_or(0) >> 64) as u64);
        low.set(lane, result.unwrap_or(0) as u64);
    }
    spread_poison(at, broken);
}

fn select(at: &Context) {
    let (condition, yes, no, out) = (at.input(0), at.input(1), at.input(2), at.output(0));
    out.fill(at.mask, |lane| {
        let choice = condition.get(lane).wrapping_neg();
        yes.get(lane) & choice | no.get(lane) & !choice
    });
    if (yes.poison() | no.poison()) & at.mask != 0 {
        let chosen = lanes_where(at.mask, |lane| condition.get(lane) != 0);
        out.inherit(yes, chosen);
        out.inherit(no, at.mask & !chosen);
    }
    out.inherit(condition, at.mask);
}

fn freeze(at: &Context) {
    for (index, output) in at.each_output().enumerate() {
        output.copy(at.input(index), at.mask);
        output.cleanse(at.mask);
    }
}
