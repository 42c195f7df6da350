//! The checks on an access: bounds, alignment, permission, races, and what the bytes hold.

use super::context::Context;
use super::state::Machine;
use crate::ir::opcode::Op;
use crate::sim::code::Transfer;
use crate::sim::finding::{Finding, Kind, line, who};
use crate::sim::memory::{Space, Stamp, State, Touch};
use crate::sim::register::{Register, first, lanes};

/// How long a block runs on after a read of unwritten memory, in search of a race.
const GRACE: u64 = 1 << 22;

/// Some bytes that one lane may touch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub lane: usize,
    pub address: u64,
    /// Within the allocation's pages.
    pub offset: u64,
    pub len: u64,
    pub space: Space,
}

impl Machine<'_> {
    /// A step's address, if it is not poison. A broken `inbounds` is better told by where it leads.
    #[inline(always)]
    pub(super) fn pointer<'a>(
        &mut self,
        at: &Context<'a>,
        transfer: &Transfer,
    ) -> Result<&'a Register, Finding> {
        let pointer = at.input(0);
        if pointer.poison() & at.mask != 0 {
            let lane = first(pointer.poison() & at.mask);
            let source =
                pointer.cause(lane).and_then(|cause| self.program.sources.get(cause as usize));
            if source.is_some_and(|source| matches!(source.op, Op::Gep { .. })) {
                for lane in lanes(at.mask).take_while(|&earlier| earlier <= lane) {
                    self.locate(at, lane, pointer.get(lane), transfer.size.into(), transfer)?;
                }
            }
        }
        self.defined(at, 0, "the address")
    }

    #[inline(always)]
    pub(super) fn locate(
        &mut self,
        at: &Context,
        lane: usize,
        pointer: u64,
        len: u64,
        transfer: &Transfer,
    ) -> Result<Place, Finding> {
        let address = pointer.wrapping_add(transfer.offset.into());
        let allocation = self.device.memory.at_mut(address);
        let space = allocation.space;
        // The word around a narrow value may end in the allocation's padding.
        let inside = allocation.holds(address, if transfer.enclosing { 1 } else { len });
        let allowed = inside
            && address & u64::from(transfer.align - 1) == 0
            && transfer.space.map_or(space != Space::External, |named| named == space)
            && !(allocation.read_only && transfer.touch.writes());
        if allowed && let Some(offset) = allocation.offset(address, lane) {
            allocation.admit(self.device.order.block_start);
            return Ok(Place { lane, address, offset, len, space });
        }
        Err(self.refusal(at, Place { lane, address, offset: 0, len, space }, transfer, inside))
    }

    #[cold]
    fn refusal(&self, at: &Context, place: Place, transfer: &Transfer, inside: bool) -> Finding {
        let allocation = self.device.memory.at(place.address);
        let bytes = allocation.describe(place.address, place.len);
        let access = format!("{} of {bytes}", transfer.touch.noun());
        let (kind, message) = if place.space == Space::External {
            (
                Kind::Unsupported,
                format!("cannot simulate {}, which another module defines", allocation.name),
            )
        } else if !inside {
            (Kind::OutOfBounds, format!("out-of-bounds {access}"))
        } else if !place.address.is_multiple_of(transfer.align.into()) {
            (Kind::Misaligned, format!("{access} is not aligned to {} bytes", transfer.align))
        } else if allocation.read_only && transfer.touch.writes() {
            (Kind::ReadOnlyWrite, format!("{access}, which is read-only"))
        } else if let Some(named) = transfer.space.filter(|&named| named != place.space) {
            let named = format!("{named:?}").to_lowercase();
            (
                Kind::OutOfBounds,
                format!("{access}, which is not the {named} memory that the pointer's type names"),
            )
        } else {
            (Kind::OutOfBounds, format!("{access}, which is another thread's"))
        };
        self.finding(kind, at.pc, place.lane, message)
    }

    /// Remembers an access, and checks it against those before.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        at: &Context,
        place: Place,
        transfer: &Transfer,
        touch: Touch,
    ) -> Result<(), Finding> {
        let thread = self.thread(place.lane);
        let (allocation, order) =
            (self.device.memory.at_mut(place.address), &mut self.device.order);
        if allocation.read_only || place.space == Space::Local || !self.program.watched {
            return Ok(());
        }
        let stamp = Stamp::new(order.now, thread, transfer.site, touch, transfer.volatile);
        match allocation.record(place.offset, place.len, stamp, order) {
            None => Ok(()),
            Some(earlier) => Err(self.conflict(at, place, stamp, earlier)),
        }
    }

    #[cold]
    fn conflict(&mut self, at: &Context, place: Place, new: Stamp, old: Stamp) -> Finding {
        let allocation = self.device.memory.at(place.address);
        self.suspect.take_if(|(_, base)| *base == allocation.base);
        let origin = self.program.sites[old.site()];
        let other = who(self.thread_id(old.thread()), self.device.order.block_of(old).1);
        let (kind, verb) = match [old.touch, new.touch].contains(&Touch::Invariant) {
            true => (Kind::ReadOnlyWrite, "cannot share a launch with"),
            false => (Kind::DataRace, "races with"),
        };
        let message = format!(
            "{} of {} {verb} the {} by {other} at {}",
            new.touch.noun(),
            allocation.describe(place.address, place.len),
            old.touch.noun(),
            line(origin)
        );
        self.finding(kind, at.pc, place.lane, message).related_to(Some(origin))
    }

    /// A stack slot is a variable, where poison may wait unused. Anywhere else it is a result.
    #[cold]
    pub(super) fn store_poison(
        &mut self,
        at: &Context,
        place: Place,
        piece: u64,
    ) -> Result<(), Finding> {
        for index in 1..at.inputs.len() {
            let Some(cause) = at.input(index).cause(place.lane) else { continue };
            if place.space != Space::Local {
                return Err(self.poison_used(
                    at.pc,
                    at.input(index),
                    place.lane,
                    "the stored value",
                ));
            }
            let (slot, start) =
                (self.device.memory.at_mut(place.address), (index as u64 - 1) * piece);
            slot.mark(place.offset + start, piece.min(place.len - start), State::Poison);
            slot.cause = cause;
        }
        Ok(())
    }

    /// Deals with a read of bytes that are not all written.
    #[cold]
    pub(super) fn read_undefined(
        &mut self,
        at: &Context,
        place: Place,
        transfer: &Transfer,
    ) -> Result<(), Finding> {
        let allocation = self.device.memory.at_mut(place.address);
        let (base, mut states) = (allocation.base, vec![State::Written; place.len as usize]);
        allocation.states(place.offset, &mut states);
        states.truncate((base + allocation.len - place.address) as usize);
        for (output, piece) in at.each_output().zip(states.chunks(transfer.piece.into())) {
            if piece.contains(&State::Poison) {
                output.spoil(1 << place.lane, allocation.cause);
            }
        }
        if !states.contains(&State::Unwritten)
            || transfer.enclosing && states.contains(&State::Written)
        {
            return Ok(());
        }
        if place.space == Space::Local || !self.program.target.is_gpu() {
            return Err(self.unwritten(at, place));
        }
        if self.suspect.is_none() {
            self.suspect = Some((self.unwritten(at, place), base));
            self.budget.end_block_by(self.counters.warp_instructions + GRACE);
        }
        Ok(())
    }

    pub(super) fn unwritten(&self, at: &Context, place: Place) -> Finding {
        let bytes = self.device.memory.at(place.address).describe(place.address, place.len);
        self.finding(
            Kind::UnwrittenRead,
            at.pc,
            place.lane,
            format!("read of {bytes}, which nothing wrote"),
        )
    }
}
