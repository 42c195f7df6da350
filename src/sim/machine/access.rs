//! Loads, stores and atomics, and their counts.

use super::check::Place;
use super::context::Context;
use super::state::Machine;
use crate::ir::opcode::AtomicOp;
use crate::ir::types::Type;
use crate::sim::code::{Bulk, Transfer};
use crate::sim::finding::{Finding, Kind};
use crate::sim::intrinsics;
use crate::sim::memory::{Space, State, Touch};
use crate::sim::register::{WARP, lanes, little_endian};

/// The addresses of one access by a warp: a list for global memory, and by lane for shared.
#[derive(Default)]
struct Request {
    global: [u64; WARP],
    globals: usize,
    shared: [u64; WARP],
    any_shared: bool,
}

impl Request {
    #[inline(always)]
    fn add(&mut self, place: Place) {
        match place.space {
            Space::Global => {
                self.global[self.globals % WARP] = place.address;
                self.globals += 1;
            }
            Space::Shared => {
                (self.shared[place.lane % WARP], self.any_shared) = (place.address, true)
            }
            _ => {}
        }
    }
}

impl Machine<'_> {
    pub(super) fn load(&mut self, at: &Context, transfer: &Transfer) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(at, transfer)?, Request::default());
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.resize(transfer.size as usize, 0);
        at.each_output().for_each(|output| output.cleanse(at.mask));
        for lane in lanes(at.mask) {
            let place = self.locate(at, lane, pointer.get(lane), transfer.size.into(), transfer)?;
            if !transfer.enclosing {
                self.record(at, place, transfer, transfer.touch)?;
            }
            let state = self.device.memory.at_mut(place.address).read(place.offset, &mut bytes);
            let mut rest = &bytes[..];
            for index in 0..at.outputs.len() {
                let (piece, later) = rest.split_at(rest.len().min(transfer.piece.into()));
                at.output(index).set(lane, little_endian(piece));
                rest = later;
            }
            if state != State::Written {
                self.read_undefined(at, place, transfer)?;
            }
            if transfer.touch.is_atomic() {
                self.device.order.observe(self.thread(lane), place.address);
            }
            request.add(place);
        }
        self.idle_polls += u32::from(transfer.touch.is_atomic());
        self.bytes = bytes;
        self.count_request(&mut request, transfer, [true, false]);
        Ok(())
    }

    pub(super) fn store(&mut self, at: &Context, transfer: &Transfer) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(at, transfer)?, Request::default());
        let (size, piece) = (transfer.size as usize, usize::from(transfer.piece));
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.resize(size + 8, 0);
        let poisoned = (1..at.inputs.len()).any(|index| at.input(index).poison() & at.mask != 0);
        for lane in lanes(at.mask) {
            let place = self.locate(at, lane, pointer.get(lane), size as u64, transfer)?;
            self.record(at, place, transfer, transfer.touch)?;
            for index in 1..at.inputs.len() {
                let value = at.input(index).get(lane).to_le_bytes();
                bytes[(index - 1) * piece..][..8].copy_from_slice(&value);
            }
            self.device.memory.at_mut(place.address).write(place.offset, &bytes[..size]);
            if poisoned {
                self.store_poison(at, place, piece as u64)?;
            }
            if transfer.touch.is_atomic() {
                self.device.order.publish(self.thread(lane), place.address, false);
            }
            request.add(place);
        }
        self.bytes = bytes;
        self.count_request(&mut request, transfer, [false, true]);
        Ok(())
    }

    pub(super) fn update(
        &mut self,
        at: &Context,
        transfer: &Transfer,
        op: AtomicOp,
        ty: Type,
    ) -> Result<(), Finding> {
        let value = self.defined(at, 1, "the atomic's operand")?;
        self.atomic(at, transfer, |lane, old| {
            Some(intrinsics::atomic(op, ty, old, value.get(lane)))
        })
    }

    pub(super) fn compare_exchange(
        &mut self,
        at: &Context,
        transfer: &Transfer,
    ) -> Result<(), Finding> {
        let expected = self.defined(at, 1, "the expected value")?;
        let new = self.defined(at, 2, "the stored value")?;
        self.atomic(at, transfer, |lane, old| (old == expected.get(lane)).then(|| new.get(lane)))?;
        at.output(1).fill(at.mask, |lane| (at.output(0).get(lane) == expected.get(lane)).into());
        Ok(())
    }

    /// Lets each lane in turn replace what memory holds, or leave it.
    fn atomic(
        &mut self,
        at: &Context,
        transfer: &Transfer,
        replace: impl Fn(usize, u64) -> Option<u64>,
    ) -> Result<(), Finding> {
        let (pointer, mut request) = (self.pointer(at, transfer)?, Request::default());
        let size = transfer.size as usize;
        self.idle_polls += 1;
        at.output(0).cleanse(at.mask);
        for lane in lanes(at.mask) {
            let place = self.locate(at, lane, pointer.get(lane), size as u64, transfer)?;
            let mut old = [0; 8];
            let state =
                self.device.memory.at_mut(place.address).read(place.offset, &mut old[..size]);
            at.output(0).set(lane, u64::from_le_bytes(old));
            let new = replace(lane, u64::from_le_bytes(old)).map(u64::to_le_bytes);
            if !transfer.enclosing {
                let touch = if new.is_some() { Touch::AtomicWrite } else { Touch::AtomicRead };
                self.record(at, place, transfer, touch)?;
            }
            if state != State::Written {
                self.read_undefined(at, place, transfer)?;
            }
            self.device.order.observe(self.thread(lane), place.address);
            if let Some(new) = new {
                self.write_changes(at, place, transfer, [&old[..size], &new[..size]])?;
                self.device.order.publish(self.thread(lane), place.address, true);
            }
            request.add(place);
        }
        self.counters.atomics += u64::from(at.mask.count_ones());
        self.count_request(&mut request, transfer, [true, true]);
        Ok(())
    }

    /// The other bytes of the word around a narrow value are not the update's to write or race on.
    fn write_changes(
        &mut self,
        at: &Context,
        place: Place,
        transfer: &Transfer,
        [old, new]: [&[u8]; 2],
    ) -> Result<(), Finding> {
        if old != new {
            self.idle_polls = 0;
        }
        if !transfer.enclosing {
            self.device.memory.at_mut(place.address).write(place.offset, new);
            return Ok(());
        }
        for byte in (0..new.len()).filter(|&byte| old[byte] != new[byte]) {
            let exact = Transfer { offset: byte as u32, align: 1, enclosing: false, ..*transfer };
            let place = self.locate(at, place.lane, place.address, 1, &exact)?;
            self.record(at, place, transfer, Touch::AtomicWrite)?;
            self.device.memory.at_mut(place.address).write(place.offset, &new[byte..=byte]);
        }
        Ok(())
    }

    /// `memcpy`, `memmove` or `memset`. Copying unwritten bytes leaves unwritten bytes.
    pub(super) fn bulk(
        &mut self,
        at: &Context,
        bulk: Bulk,
        write: &Transfer,
    ) -> Result<(), Finding> {
        let (to, len) = (self.pointer(at, write)?, self.defined(at, 2, "the length")?);
        let read = &Transfer { touch: Touch::Read, ..*write };
        let source = self.defined(at, 1, "the source")?;
        for lane in lanes(at.mask).filter(|&lane| len.get(lane) != 0) {
            let (to, source, len) = (to.get(lane), source.get(lane), len.get(lane));
            let target = self.locate(at, lane, to, len, write)?;
            let mut bytes = vec![source as u8; len as usize];
            let (mut states, mut cause) = (vec![State::Written; len as usize], None);
            if bulk != Bulk::Set {
                let place = self.locate(at, lane, source, len, read)?;
                if bulk == Bulk::Copy && (1..len).contains(&to.abs_diff(source)) {
                    let message = "the regions of `memcpy` overlap: use memmove";
                    return Err(self.finding(Kind::BrokenPromise, at.pc, lane, message));
                }
                self.record(at, place, read, Touch::Read)?;
                let allocation = self.device.memory.at_mut(source);
                allocation.read(place.offset, &mut bytes);
                allocation.states(place.offset, &mut states);
                cause = states.contains(&State::Poison).then_some(allocation.cause);
                if place.space == Space::Global {
                    self.counters.global_reads.count_stream(source, len);
                }
            }
            self.record(at, target, write, Touch::Write)?;
            let allocation = self.device.memory.at_mut(to);
            allocation.write(target.offset, &bytes);
            allocation.set_states(target.offset, &states);
            allocation.cause = cause.unwrap_or(allocation.cause);
            if target.space == Space::Global {
                self.counters.global_writes.count_stream(to, len);
            }
        }
        Ok(())
    }

    /// An access is as wide as its alignment lets it be, up to 16 bytes.
    #[inline(always)]
    fn count_request(
        &mut self,
        request: &mut Request,
        transfer: &Transfer,
        [reads, writes]: [bool; 2],
    ) {
        let (mut left, most) = (u64::from(transfer.size), u64::from(transfer.align.min(16)));
        while left > 0 {
            let (size, global) = (most.min(left), &mut request.global[..request.globals]);
            if reads && !global.is_empty() {
                self.counters.global_reads.count(global, size);
            }
            if writes && !global.is_empty() {
                self.counters.global_writes.count(global, size);
            }
            if request.any_shared {
                self.counters.count_shared(&request.shared, size);
            }
            left -= size;
            if left > 0 {
                let addresses = global.iter_mut().chain(&mut request.shared);
                addresses.filter(|address| **address != 0).for_each(|address| *address += size);
            }
        }
    }
}
