//! Executes warp syncs, votes, shuffles, `match` and `redux`, once all their member lanes have arrived.

use super::context::Context;
use super::state::Machine;
use crate::ir::I32;
use crate::sim::code::WarpOp;
use crate::sim::finding::{Finding, Kind};
use crate::sim::intrinsics;
use crate::sim::register::{Mask, Register, WARP, first, lanes, lanes_where};

impl Machine<'_> {
    /// Executes an operation for the lanes in `present`. They may be at different steps, and
    /// `parts` has a context for each step.
    pub(super) fn warp_op<'a>(
        &mut self,
        warp_op: WarpOp,
        parts: impl Iterator<Item = Context<'a>> + Clone,
        present: Mask,
    ) -> Result<(), Finding> {
        let (values, mut member_masks) = (Register::default(), [0; WARP]);
        for cx in parts.clone() {
            lanes(cx.mask)
                .for_each(|lane| member_masks[lane] = cx.input(0).get(lane) as Mask & present);
            match warp_op {
                WarpOp::Sync => {}
                WarpOp::Ballot | WarpOp::Any | WarpOp::All => {
                    values.copy(self.defined_input(&cx, 1, "the vote")?, cx.mask);
                }
                WarpOp::Match | WarpOp::Reduce(_) => {
                    values.copy(self.defined_input(&cx, 1, "the value")?, cx.mask);
                }
                _ => values.copy(cx.input(1), cx.mask),
            }
        }
        let votes = values.nonzero(present);
        for cx in parts {
            self.check_agreement(&cx, &member_masks)?;
            let vote = |count: fn(Mask, Mask) -> u64| {
                cx.output(0)
                    .fill(cx.mask, |lane| count(votes & member_masks[lane], member_masks[lane]));
            };
            match warp_op {
                WarpOp::Sync => {
                    for leader in lanes(cx.mask).filter(|&lane| lane == first(member_masks[lane])) {
                        self.device.order.sync_warp(self.warp, member_masks[leader]);
                    }
                }
                WarpOp::Ballot => vote(|yes, _| yes.into()),
                WarpOp::Any => vote(|yes, _| (yes != 0).into()),
                WarpOp::All => vote(|yes, all| (yes == all).into()),
                WarpOp::Match => cx.output(0).fill(cx.mask, |lane| {
                    lanes_where(member_masks[lane], |it| values.get(it) == values.get(lane)).into()
                }),
                WarpOp::Reduce(op) => cx.output(0).fill(cx.mask, |lane| {
                    let members = lanes(member_masks[lane]).map(|it| values.get(it));
                    members.reduce(|x, y| intrinsics::atomic(op, I32, x, y)).unwrap_or(0)
                }),
                _ => self.shuffle(&cx, warp_op, &values, &member_masks)?,
            }
        }
        Ok(())
    }

    /// Checks that the members of a mask all gave that same mask. The first member compares with
    /// every other, and the rest only with the first.
    fn check_agreement(&self, cx: &Context, member_masks: &[Mask; WARP]) -> Result<(), Finding> {
        let disagrees = |&lane: &usize| {
            let members = member_masks[lane];
            let others = if lane == first(members) { members } else { 1 << first(members) };
            lanes(others).any(|other| member_masks[other] != members)
        };
        lanes(cx.mask).find(disagrees).map_or(Ok(()), |lane| {
            let message = format!(
                "the lanes in the mask {:#x} do not all give that mask",
                member_masks[lane]
            );
            Err(self.finding(Kind::Divergence, cx.pc, lane, message))
        })
    }

    fn shuffle(
        &self,
        cx: &Context,
        warp_op: WarpOp,
        values: &Register,
        member_masks: &[Mask; WARP],
    ) -> Result<(), Finding> {
        let operand = self.defined_input(cx, 2, "the shuffle's lane")?;
        let (clamp, out) = (self.defined_input(cx, 3, "the shuffle's width")?, cx.output(0));
        out.clear_poison(cx.mask);
        for lane in lanes(cx.mask) {
            let source = source_lane(warp_op, lane, operand.get(lane), clamp.get(lane));
            out.set(lane, values.get(source));
            let absent = (member_masks[lane] >> source & 1 == 0).then_some(cx.pc);
            if let Some(cause) = absent.or(values.cause(source)) {
                out.set_poison(1 << lane, cause);
            }
        }
        Ok(())
    }
}

/// The lane that `shfl.sync` reads, as the PTX ISA defines it. `clamp` has the clamp value in bits
/// 0 to 4, and the segment mask in bits 8 to 12.
fn source_lane(warp_op: WarpOp, lane: usize, operand: u64, clamp: u64) -> usize {
    let (own, operand, segment) = (lane as i64, operand as i64 & 31, clamp as i64 >> 8 & 31);
    let bound = own & segment | clamp as i64 & 31 & !segment;
    let source = match warp_op {
        WarpOp::Up => own - operand,
        WarpOp::Down => own + operand,
        WarpOp::Butterfly => own ^ operand,
        _ => own & segment | operand & !segment,
    };
    let valid = if warp_op == WarpOp::Up { source >= bound } else { source <= bound };
    if valid { source as usize } else { lane }
}
