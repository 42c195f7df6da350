//! The checks on a memory access: bounds, alignment, permission, races and unwritten bytes.

use super::byte_range::ByteRange;
use super::context::Context;
use super::state::Machine;
use crate::ir::{Op, Scope};
use crate::sim::code::Access;
use crate::sim::finding::{Finding, Kind, thread_name};
use crate::sim::memory::{AccessKind, ByteState, Event, Space};
use crate::sim::register::{Register, first, lanes};

/// How many warp instructions a block runs after a read of unwritten memory, in search of a race.
const RACE_SEARCH_STEPS: u64 = 1 << 22;

impl Machine<'_> {
    /// A step's pointer operand, which must not be poison.
    ///
    /// If the poison comes from a broken `inbounds`, an out-of-bounds finding says more, so the
    /// addresses are checked first.
    pub(super) fn pointer<'a>(
        &mut self,
        cx: &Context<'a>,
        access: &Access,
    ) -> Result<&'a Register, Finding> {
        let pointer = cx.input(0);
        if pointer.poison() & cx.mask != 0 {
            let lane = first(pointer.poison() & cx.mask);
            let source =
                pointer.cause(lane).and_then(|cause| self.program.sources.get(cause as usize));
            if source.is_some_and(|source| matches!(source.op, Op::Gep(..))) {
                for lane in lanes(cx.mask).take_while(|&earlier| earlier <= lane) {
                    self.locate(cx, lane, pointer.get(lane), access.size.into(), access)?;
                }
            }
        }
        self.defined_input(cx, 0, "the address")
    }

    /// Resolves a lane's pointer to bytes, checking bounds, alignment, memory space and permission.
    pub(super) fn locate(
        &mut self,
        cx: &Context,
        lane: usize,
        pointer: u64,
        len: u64,
        access: &Access,
    ) -> Result<ByteRange, Finding> {
        let address = pointer.wrapping_add(access.offset.into());
        let allocation = self.device.memory.at_mut(address);
        let space = allocation.space;
        // The word of a sub-word atomic may end in the allocation's padding.
        let inside = allocation.holds(address, if access.sub_word { 1 } else { len });
        let allowed = inside
            && address & u64::from(access.align - 1) == 0
            && access.space.map_or(space != Space::External, |named| named == space)
            && !(allocation.read_only && access.kind.writes());
        if allowed && let Some(offset) = allocation.offset(address, lane) {
            allocation.reset_for_block(self.device.order.block_start());
            return Ok(ByteRange { lane, address, offset, len, space });
        }
        Err(self.invalid_access(
            cx,
            ByteRange { lane, address, offset: 0, len, space },
            access,
            inside,
        ))
    }

    /// The finding for an access that `locate` refused.
    #[cold]
    fn invalid_access(
        &self,
        cx: &Context,
        range: ByteRange,
        access: &Access,
        inside: bool,
    ) -> Finding {
        let allocation = self.device.memory.at(range.address);
        let bytes = allocation.describe(range.address, range.len);
        let what = format!("{} of {bytes}", access.kind.noun());
        let (kind, message) = if range.space == Space::External {
            (
                Kind::Unsupported,
                format!("cannot simulate {}, which another module defines", allocation.name),
            )
        } else if !inside {
            (Kind::OutOfBounds, format!("out-of-bounds {what}"))
        } else if !range.address.is_multiple_of(access.align.into()) {
            (Kind::Misaligned, format!("{what} is not aligned to {} bytes", access.align))
        } else if allocation.read_only && access.kind.writes() {
            (Kind::ReadOnlyWrite, format!("{what}, which is read-only"))
        } else if let Some(named) = access.space.filter(|&named| named != range.space) {
            let named = format!("{named:?}").to_lowercase();
            (
                Kind::OutOfBounds,
                format!("{what}, which is not the {named} memory that the pointer's type names"),
            )
        } else {
            (Kind::OutOfBounds, format!("{what}, which is another thread's"))
        };
        self.finding(kind, cx.pc, range.lane, message)
    }

    /// Records an access in shadow memory, and checks it for a race with earlier ones.
    pub(super) fn record(
        &mut self,
        cx: &Context,
        range: ByteRange,
        access: &Access,
        kind: AccessKind,
    ) -> Result<(), Finding> {
        let thread = self.thread(range.lane);
        let (allocation, order) =
            (self.device.memory.at_mut(range.address), &mut self.device.order);
        let cannot_race = allocation.read_only || range.space == Space::Local;
        if cannot_race || access.racy || !self.program.records_accesses {
            return Ok(());
        }
        let mut event = Event::new(order.now, thread, access.site, kind, access.volatile);
        event.block_scoped = access.scope == Scope::Block;
        match allocation.record(range.offset, range.len, event, order) {
            None => Ok(()),
            Some(earlier) => Err(self.conflict(cx, range, event, earlier)),
        }
    }

    #[cold]
    fn conflict(&mut self, cx: &Context, range: ByteRange, new: Event, old: Event) -> Finding {
        let allocation = self.device.memory.at(range.address);
        self.unwritten_read.take_if(|(_, base)| *base == allocation.base);
        let origin = self.program.sites[old.site()];
        let other = thread_name(self.thread_id(old.thread()), self.device.order.block_of(old).1);
        let (kind, verb) = match [old.kind, new.kind].contains(&AccessKind::Invariant) {
            true => (Kind::ReadOnlyWrite, "cannot share a launch with"),
            false => (Kind::DataRace, "races with"),
        };
        let message = format!(
            "{} of {} {verb} the {} by {other} at {}",
            new.kind.noun(),
            allocation.describe(range.address, range.len),
            old.kind.noun(),
            origin
        );
        let finding = self.finding(kind, cx.pc, range.lane, message).related_to(Some(origin));
        match old.kind.is_atomic() && new.kind.is_atomic() {
            true => finding.with_hint("an atomic with a block's scope is none for another block"),
            false => finding,
        }
    }

    /// Handles a store of poison. A stack slot keeps the poison, as a register would. In any other
    /// memory the store is a finding.
    #[cold]
    pub(super) fn store_poison(
        &mut self,
        cx: &Context,
        range: ByteRange,
        piece: u64,
    ) -> Result<(), Finding> {
        for index in 1..cx.inputs.len() {
            let Some(cause) = cx.input(index).cause(range.lane) else { continue };
            if range.space != Space::Local {
                return Err(self.poison_used(
                    cx.pc,
                    cx.input(index),
                    range.lane,
                    "the stored value",
                ));
            }
            let (slot, start) =
                (self.device.memory.at_mut(range.address), (index as u64 - 1) * piece);
            slot.mark(range.offset + start, piece.min(range.len - start), ByteState::Poison);
            slot.cause = cause;
        }
        Ok(())
    }

    /// Handles a read of bytes that are poison or unwritten. Poison passes to the outputs.
    /// Unwritten bytes are a finding, which is deferred if another thread could race to write them.
    #[cold]
    pub(super) fn read_undefined(
        &mut self,
        cx: &Context,
        range: ByteRange,
        access: &Access,
    ) -> Result<(), Finding> {
        let allocation = self.device.memory.at_mut(range.address);
        let (base, mut states) = (allocation.base, vec![ByteState::Written; range.len as usize]);
        allocation.states(range.offset, &mut states);
        states.truncate((base + allocation.len - range.address) as usize);
        let cause = allocation.cause;
        if states.contains(&ByteState::Awaited) {
            return Err(self.unfinished_copy(cx, range, "read"));
        }
        for (output, piece) in cx.each_output().zip(states.chunks(access.piece.into())) {
            if piece.contains(&ByteState::Poison) {
                output.set_poison(1 << range.lane, cause);
            }
        }
        if !states.contains(&ByteState::Unwritten)
            || access.sub_word && states.contains(&ByteState::Written)
        {
            return Ok(());
        }
        if range.space == Space::Local || !self.program.target.is_gpu() {
            return Err(self.unwritten(cx, range));
        }
        if self.unwritten_read.is_none() {
            self.unwritten_read = Some((self.unwritten(cx, range), base));
            self.budget.end_launch_by(self.counters.warp_instructions + RACE_SEARCH_STEPS);
        }
        Ok(())
    }

    pub(super) fn unwritten(&self, cx: &Context, range: ByteRange) -> Finding {
        let bytes = self.device.memory.at(range.address).describe(range.address, range.len);
        self.finding(
            Kind::UnwrittenRead,
            cx.pc,
            range.lane,
            format!("read of {bytes}, which nothing wrote"),
        )
    }
}
