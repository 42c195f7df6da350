//! What warp syncs, votes and shuffles do, once all their lanes have arrived.

use super::context::Context;
use super::state::Machine;
use crate::sim::code::Exchange;
use crate::sim::finding::{Finding, Kind};
use crate::sim::register::{Mask, Register, WARP, first, lanes, lanes_where};

impl Machine<'_> {
    /// Lanes may meet from different steps. `parts` has a context for each, and `present` their lanes.
    pub(super) fn exchange<'a>(
        &mut self,
        exchange: Exchange,
        parts: impl Iterator<Item = Context<'a>> + Clone,
        present: Mask,
    ) -> Result<(), Finding> {
        let (offered, mut groups) = (Register::default(), [0; WARP]);
        for at in parts.clone() {
            lanes(at.mask).for_each(|lane| groups[lane] = at.input(0).get(lane) as Mask & present);
            match exchange {
                Exchange::Sync => {}
                Exchange::Ballot | Exchange::Any | Exchange::All => {
                    offered.copy(self.defined(&at, 1, "the vote")?, at.mask);
                }
                _ => offered.copy(at.input(1), at.mask),
            }
        }
        let votes = lanes_where(present, |lane| offered.get(lane) != 0);
        for at in parts {
            self.check_agreement(&at, &groups)?;
            let vote = |count: fn(Mask, Mask) -> u64| {
                at.output(0).fill(at.mask, |lane| count(votes & groups[lane], groups[lane]));
            };
            match exchange {
                Exchange::Sync => {
                    for leader in lanes(at.mask).filter(|&lane| lane == first(groups[lane])) {
                        self.device.order.sync_warp(self.warp, groups[leader]);
                    }
                }
                Exchange::Ballot => vote(|yes, _| yes.into()),
                Exchange::Any => vote(|yes, _| (yes != 0).into()),
                Exchange::All => vote(|yes, all| (yes == all).into()),
                _ => self.shuffle(&at, exchange, &offered, &groups)?,
            }
        }
        Ok(())
    }

    /// Each lane's group must be that of its first member, who checks the others'.
    fn check_agreement(&self, at: &Context, groups: &[Mask; WARP]) -> Result<(), Finding> {
        let disagrees = |&lane: &usize| {
            let group = groups[lane];
            let others = if lane == first(group) { group } else { 1 << first(group) };
            lanes(others).any(|other| groups[other] != group)
        };
        lanes(at.mask).find(disagrees).map_or(Ok(()), |lane| {
            let message =
                format!("the lanes in the mask {:#x} do not all give that mask", groups[lane]);
            Err(self.finding(Kind::Divergence, at.pc, lane, message))
        })
    }

    fn shuffle(
        &self,
        at: &Context,
        exchange: Exchange,
        offered: &Register,
        groups: &[Mask; WARP],
    ) -> Result<(), Finding> {
        let operand = self.defined(at, 2, "the shuffle's lane")?;
        let (clamp, out) = (self.defined(at, 3, "the shuffle's width")?, at.output(0));
        out.cleanse(at.mask);
        for lane in lanes(at.mask) {
            let source = source_lane(exchange, lane, operand.get(lane), clamp.get(lane));
            out.set(lane, offered.get(source));
            let absent = (groups[lane] >> source & 1 == 0).then_some(at.pc);
            if let Some(cause) = absent.or(offered.cause(source)) {
                out.spoil(1 << lane, cause);
            }
        }
        Ok(())
    }
}

/// The lane that `shfl.sync` reads. `clamp` holds a bound, and above it the bits that name a segment.
fn source_lane(exchange: Exchange, lane: usize, operand: u64, clamp: u64) -> usize {
    let (own, operand, segment) = (lane as i64, operand as i64 & 31, clamp as i64 >> 8 & 31);
    let bound = own & segment | clamp as i64 & 31 & !segment;
    let source = match exchange {
        Exchange::Up => own - operand,
        Exchange::Down => own + operand,
        Exchange::Butterfly => own ^ operand,
        _ => own & segment | operand & !segment,
    };
    let valid = if exchange == Exchange::Up { source >= bound } else { source <= bound };
    if valid { source as usize } else { lane }
}
