//! Executes loads, stores, atomics and bulk copies.

use super::byte_range::ByteRange;
use super::context::Context;
use super::request::Request;
use super::state::Machine;
use crate::ir::{AtomicOp, Type};
use crate::sim::code::{Access, Bulk};
use crate::sim::finding::{Finding, Kind};
use crate::sim::intrinsics;
use crate::sim::memory::{AccessKind, ByteState, Space};
use crate::sim::register::{first, lanes, little_endian};

impl Machine<'_> {
    pub(super) fn load(&mut self, cx: &Context, access: &Access) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(cx, access)?, Request::default());
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.resize(access.size as usize, 0);
        cx.each_output().for_each(|output| output.clear_poison(cx.mask));
        for lane in lanes(cx.mask) {
            let range = self.locate(cx, lane, pointer.get(lane), access.size.into(), access)?;
            if !access.sub_word {
                self.record(cx, range, access, access.kind)?;
            }
            let state = self.device.memory.at_mut(range.address).read(range.offset, &mut bytes);
            let is_stale = access.kind.is_atomic() && self.read_stale(range, access, &mut bytes);
            let mut rest = &bytes[..];
            for index in 0..cx.outputs.len() {
                let (piece, later) = rest.split_at(rest.len().min(access.piece.into()));
                cx.output(index).set(lane, little_endian(piece));
                rest = later;
            }
            if state != ByteState::Written {
                self.read_undefined(cx, range, access)?;
            }
            if access.kind.is_atomic() && !is_stale {
                self.observe(range, access);
            }
            request.add(range);
        }
        self.idle_polls += u32::from(access.kind.is_atomic());
        self.after_access(pointer.get(first(cx.mask)), access, false);
        self.bytes = bytes;
        self.count_request(&mut request, access, [true, false]);
        Ok(())
    }

    pub(super) fn store(&mut self, cx: &Context, access: &Access) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(cx, access)?, Request::default());
        let (size, piece) = (access.size as usize, usize::from(access.piece));
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.resize(size + 8, 0);
        let poisoned = (1..cx.inputs.len()).any(|index| cx.input(index).poison() & cx.mask != 0);
        for lane in lanes(cx.mask) {
            let range = self.locate(cx, lane, pointer.get(lane), size as u64, access)?;
            self.record(cx, range, access, access.kind)?;
            for index in 1..cx.inputs.len() {
                let value = cx.input(index).get(lane).to_le_bytes();
                bytes[(index - 1) * piece..][..8].copy_from_slice(&value);
            }
            if access.kind.is_atomic() {
                self.delay_store(range, access);
            }
            self.device.memory.at_mut(range.address).write(range.offset, &bytes[..size]);
            if poisoned {
                self.store_poison(cx, range, piece as u64)?;
            }
            if access.kind.is_atomic() {
                self.publish(range, access, false);
            }
            request.add(range);
        }
        self.after_access(pointer.get(first(cx.mask)), access, true);
        self.bytes = bytes;
        self.count_request(&mut request, access, [false, true]);
        Ok(())
    }

    pub(super) fn atomic_rmw(
        &mut self,
        cx: &Context,
        access: &Access,
        op: AtomicOp,
        ty: Type,
    ) -> Result<(), Finding> {
        let value = self.defined_input(cx, 1, "the atomic's operand")?;
        self.atomic(cx, access, |lane, old| Some(intrinsics::atomic(op, ty, old, value.get(lane))))
    }

    pub(super) fn atomic_wrap(
        &mut self,
        cx: &Context,
        access: &Access,
        counts_up: bool,
    ) -> Result<(), Finding> {
        let last = self.defined_input(cx, 1, "the atomic's operand")?;
        self.atomic(cx, access, |lane, old| {
            Some(match (counts_up, last.get(lane)) {
                (true, last) if old < last => old + 1,
                (true, _) => 0,
                (false, last) => old.checked_sub(1).filter(|_| old <= last).unwrap_or(last),
            })
        })
    }

    pub(super) fn compare_exchange(
        &mut self,
        cx: &Context,
        access: &Access,
    ) -> Result<(), Finding> {
        let expected = self.defined_input(cx, 1, "the expected value")?;
        let new = self.defined_input(cx, 2, "the stored value")?;
        self.atomic(cx, access, |lane, old| (old == expected.get(lane)).then(|| new.get(lane)))?;
        cx.output(1).fill(cx.mask, |lane| (cx.output(0).get(lane) == expected.get(lane)).into());
        Ok(())
    }

    /// Runs a read-modify-write for each lane in turn. `replace` maps the lane and the old value to
    /// the value to store, if any.
    fn atomic(
        &mut self,
        cx: &Context,
        access: &Access,
        replace: impl Fn(usize, u64) -> Option<u64>,
    ) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(cx, access)?, Request::default());
        let size = access.size as usize;
        self.idle_polls += 1;
        cx.output(0).clear_poison(cx.mask);
        for lane in self.lanes_in_turn(cx.mask) {
            let range = self.locate(cx, lane, pointer.get(lane), size as u64, access)?;
            let mut old = [0; 8];
            let state =
                self.device.memory.at_mut(range.address).read(range.offset, &mut old[..size]);
            cx.output(0).set(lane, u64::from_le_bytes(old));
            let new = replace(lane, u64::from_le_bytes(old)).map(u64::to_le_bytes);
            if !access.sub_word {
                let kind =
                    if new.is_some() { AccessKind::AtomicWrite } else { AccessKind::AtomicRead };
                self.record(cx, range, access, kind)?;
            }
            if state != ByteState::Written {
                self.read_undefined(cx, range, access)?;
            }
            self.complete_store(range.address);
            self.observe(range, access);
            if let Some(new) = new {
                self.write_changes(cx, range, access, [&old[..size], &new[..size]])?;
                self.publish(range, access, true);
            }
            request.add(range);
        }
        self.after_access(pointer.get(first(cx.mask)), access, self.idle_polls == 0);
        self.device.sites[access.site as usize].atomics += u64::from(cx.mask.count_ones());
        self.count_request(&mut request, access, [true, true]);
        Ok(())
    }

    /// Stores an atomic's new value. A sub-word atomic writes only the bytes that changed, since
    /// the rest of the word belongs to its neighbours.
    fn write_changes(
        &mut self,
        cx: &Context,
        range: ByteRange,
        access: &Access,
        [old, new]: [&[u8]; 2],
    ) -> Result<(), Finding> {
        if old != new {
            self.idle_polls = 0;
        }
        if !access.sub_word {
            self.device.memory.at_mut(range.address).write(range.offset, new);
            return Ok(());
        }
        for byte in (0..new.len()).filter(|&byte| old[byte] != new[byte]) {
            let one_byte = Access { offset: byte as u32, align: 1, sub_word: false, ..*access };
            let range = self.locate(cx, range.lane, range.address, 1, &one_byte)?;
            self.record(cx, range, access, AccessKind::AtomicWrite)?;
            self.device.memory.at_mut(range.address).write(range.offset, &new[byte..=byte]);
        }
        Ok(())
    }

    /// `memcpy`, `memmove` or `memset`. Copying unwritten bytes leaves unwritten bytes.
    pub(super) fn bulk(&mut self, cx: &Context, bulk: Bulk, write: &Access) -> Result<(), Finding> {
        let (to, len) = (self.pointer(cx, write)?, self.defined_input(cx, 2, "the length")?);
        let read = &Access { kind: AccessKind::Read, ..*write };
        let source = self.defined_input(cx, 1, "the source")?;
        for lane in lanes(cx.mask).filter(|&lane| len.get(lane) != 0) {
            let (to, source, len) = (to.get(lane), source.get(lane), len.get(lane));
            let target = self.locate(cx, lane, to, len, write)?;
            let mut bytes = vec![source as u8; len as usize];
            let (mut states, mut cause) = (vec![ByteState::Written; len as usize], None);
            if bulk != Bulk::Set {
                let range = self.locate(cx, lane, source, len, read)?;
                if bulk == Bulk::Copy && (1..len).contains(&to.abs_diff(source)) {
                    let message = "the regions of `memcpy` overlap: use memmove";
                    return Err(self.finding(Kind::BrokenPromise, cx.pc, lane, message));
                }
                self.record(cx, range, read, AccessKind::Read)?;
                let allocation = self.device.memory.at_mut(source);
                allocation.read(range.offset, &mut bytes);
                allocation.states(range.offset, &mut states);
                cause = states.contains(&ByteState::Poison).then_some(allocation.cause);
                if states.contains(&ByteState::Awaited) {
                    return Err(self.unfinished_copy(cx, range, "read"));
                }
                if range.space == Space::Global {
                    self.device.sites[write.site as usize].global_reads.count_stream(source, len);
                }
            }
            self.record(cx, target, write, AccessKind::Write)?;
            let allocation = self.device.memory.at_mut(to);
            allocation.write(target.offset, &bytes);
            allocation.set_states(target.offset, &states);
            allocation.cause = cause.unwrap_or(allocation.cause);
            if target.space == Space::Global {
                self.device.sites[write.site as usize].global_writes.count_stream(to, len);
            }
        }
        Ok(())
    }
}
