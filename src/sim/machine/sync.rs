//! Makes threads wait at barriers and warp operations, and reports those that never arrive.

use super::context::Context;
use super::matrix;
use super::state::Machine;
use super::threads::{LaneGroup, Scheduler};
use crate::sim::code::{Action, BarrierReduction, Pc, WarpOp};
use crate::sim::finding::{Finding, Kind, thread_name};
use crate::sim::register::{Mask, WARP, first, lanes};

impl Scheduler {
    /// Suspends a group at a barrier or a warp operation. If it is the last that a warp operation
    /// waits for, executes that and resumes its lanes.
    pub(super) fn arrive(
        &mut self,
        machine: &mut Machine,
        group: LaneGroup,
    ) -> Result<(), Finding> {
        self.warps[machine.warp].waiting.push(group);
        if machine.is_matrix_op(group) {
            return self.meet_for_matrices(machine, group.pc);
        }
        let Some(warp_op) = machine.warp_op_at(group) else { return Ok(()) };
        let members =
            machine.defined_input(&self.context(machine, group), 0, "the mask of members")?;
        if let Some(lane) = lanes(group.mask).find(|&lane| members.get(lane) >> lane & 1 == 0) {
            let message =
                format!("lane {lane} is not in its own mask of members, {:#x}", members.get(lane));
            return Err(machine.finding(Kind::Divergence, group.pc, lane, message));
        }
        let (present, 0) = self.participants(machine, group) else { return Ok(()) };
        let (program, waiting) = (machine.program, self.warps[machine.warp].waiting.iter());
        let parts = waiting.filter(|part| part.mask & present != 0).map(|part| {
            Context::new(program, &self.frames[part.frame].registers, part.pc, part.mask)
        });
        machine.warp_op(warp_op, parts, present)?;
        let warp = &mut self.warps[machine.warp];
        let done = warp.waiting.extract_if(.., |part| part.mask & present != 0);
        warp.ready.extend(done.map(LaneGroup::advanced));
        Ok(())
    }

    /// Executes a matrix instruction and resumes its lanes, if the whole warp waits at it.
    fn meet_for_matrices(&mut self, machine: &mut Machine, pc: Pc) -> Result<(), Finding> {
        if self.absent_from(machine.warp, pc) != 0 {
            return Ok(());
        }
        let (program, waiting) = (machine.program, &self.warps[machine.warp].waiting);
        let parts = waiting.iter().map(|&part| self.context(machine, part)).collect::<Vec<_>>();
        let part_of = |lane| parts.iter().find(|cx| cx.mask >> lane & 1 == 1).unwrap_or(&parts[0]);
        match &program.steps[pc as usize].action {
            Action::Multiply(mma) => {
                matrix::multiply(*mma, std::array::from_fn(part_of));
                machine.counters.multiplications += u64::from(mma.shape().iter().product::<u32>());
            }
            Action::LoadMatrices { access, transposed } => {
                machine.load_matrices(access, *transposed, std::array::from_fn(part_of))?;
            }
            _ => {}
        }
        let warp = &mut self.warps[machine.warp];
        warp.ready.extend(warp.waiting.drain(..).map(LaneGroup::advanced));
        Ok(())
    }

    /// The lanes of a warp that do not wait at a step.
    fn absent_from(&self, warp: usize, pc: Pc) -> Mask {
        let present = self.warps[warp].waiting.iter().filter(|part| part.pc == pc);
        present.fold(Mask::MAX, |absent, part| absent & !part.mask)
    }

    /// The lanes that have arrived at a group's warp operation, and those that are still missing.
    /// It follows the member masks transitively.
    fn participants(&self, machine: &Machine, group: LaneGroup) -> (Mask, Mask) {
        let (warp, warp_op) = (&self.warps[machine.warp], machine.warp_op_at(group));
        let (mut next, mut present, mut needed) = (Some(group), 0, 0);
        while let Some(part) = next {
            let members = self.context(machine, part).input(0);
            needed = lanes(part.mask).fold(needed, |all, lane| all | members.get(lane) as Mask);
            present |= part.mask;
            next = warp.waiting.iter().copied().find(|&other| {
                other.mask & needed & !present != 0 && machine.warp_op_at(other) == warp_op
            });
        }
        (present, needed & warp.lanes & !present)
    }

    /// Called when no thread can run. Resumes them all if they wait at the same barrier by the same
    /// calls, and otherwise reports divergence. Returns false if every thread has finished.
    pub(super) fn release_barrier(&mut self, machine: &mut Machine) -> Result<bool, Finding> {
        let warps = self.warps.iter().enumerate();
        let mut waiting =
            warps.flat_map(|(number, warp)| warp.waiting.iter().map(move |&group| (number, group)));
        let is_of_a_warp =
            |group| machine.warp_op_at(group).is_some() || machine.is_matrix_op(group);
        let at_warp_op = waiting.clone().find(|&(_, group)| is_of_a_warp(group));
        let Some((number, leader)) = at_warp_op.or(waiting.next()) else { return Ok(false) };
        let Action::Barrier(reduction) = machine.program.steps[leader.pc as usize].action else {
            machine.warp = number;
            let absent = match machine.is_matrix_op(leader) {
                true => self.absent_from(number, leader.pc),
                false => self.participants(machine, leader).1,
            };
            return Err(self.divergence(machine, (number, leader), absent));
        };
        let mut count = 0;
        for (other, warp) in self.warps.iter().enumerate() {
            machine.warp = other;
            let mut absent = warp.lanes;
            let joins = |group: &&LaneGroup| {
                group.pc == leader.pc && self.calls(**group).eq(self.calls(leader))
            };
            for cx in warp.waiting.iter().filter(joins).map(|&group| self.context(machine, group)) {
                absent &= !cx.mask;
                if !cx.inputs.is_empty() {
                    let condition = machine.defined_input(&cx, 0, "the barrier's condition")?;
                    count += condition.nonzero(cx.mask).count_ones();
                }
            }
            if absent != 0 {
                return Err(self.divergence(machine, (number, leader), absent));
            }
        }
        let result = match reduction {
            BarrierReduction::Count => count.into(),
            BarrierReduction::All => {
                (count == machine.launch.block().iter().product::<u32>()).into()
            }
            BarrierReduction::Any => (count != 0).into(),
        };
        self.resume_all(machine, result);
        Ok(true)
    }

    fn resume_all(&mut self, machine: &mut Machine, result: u64) {
        for &group in self.warps.iter().flat_map(|warp| &warp.waiting) {
            self.context(machine, group)
                .each_output()
                .for_each(|out| out.fill(group.mask, |_| result));
        }
        for warp in &mut self.warps {
            warp.ready.extend(warp.waiting.drain(..).map(LaneGroup::advanced));
        }
        machine.counters.barriers += 1;
        machine.device.order.barrier();
    }

    /// The finding for a group in `warp` that waits in vain for the `absent` lanes of the running
    /// warp.
    fn divergence(
        &self,
        machine: &mut Machine,
        (warp, group): (usize, LaneGroup),
        absent: Mask,
    ) -> Finding {
        let lane = first(absent);
        let elsewhere =
            self.warps[machine.warp].waiting.iter().find(|other| other.mask >> lane & 1 == 1);
        let origin = elsewhere.map(|other| machine.program.origin(other.pc));
        let whereabouts = match (elsewhere, origin) {
            (Some(other), _) if other.pc == group.pc => "came by way of another call".into(),
            (_, Some(origin)) => format!("waits at {origin}"),
            _ if self.warps[machine.warp].lanes >> lane & 1 == 0 => "the block lacks".into(),
            _ => "has returned".into(),
        };
        let what = match machine.warp_op_at(group) {
            None if machine.is_matrix_op(group) => "matrix instruction",
            None => "barrier",
            Some(WarpOp::Match) => "match",
            Some(WarpOp::Reduce(_)) => "reduction",
            Some(WarpOp::Sync) => "warp sync",
            Some(WarpOp::Ballot | WarpOp::Any | WarpOp::All) => "vote",
            Some(_) => "shuffle",
        };
        let absentee = thread_name(machine.thread_id(machine.warp * WARP + lane), machine.block);
        let message = format!("this {what} waits for {absentee}, which {whereabouts}");
        machine.warp = warp;
        let finding = machine.finding(Kind::Divergence, group.pc, first(group.mask), message);
        self.with_callers(machine, finding.related_to(origin), group)
    }
}

impl Machine<'_> {
    fn is_matrix_op(&self, group: LaneGroup) -> bool {
        let action = &self.program.steps[group.pc as usize].action;
        matches!(action, Action::Multiply(_) | Action::LoadMatrices { .. })
    }

    fn warp_op_at(&self, group: LaneGroup) -> Option<WarpOp> {
        match self.program.steps[group.pc as usize].action {
            Action::WarpOp(warp_op) => Some(warp_op),
            _ => None,
        }
    }
}
