//! Executes `cp.async`. A copy may land at any time up to its wait, so it counts as an access at
//! both ends, and its destination has no value in between.

use std::collections::VecDeque;

use super::byte_range::ByteRange;
use super::context::Context;
use super::request::Request;
use super::state::Machine;
use crate::sim::code::Access;
use crate::sim::finding::{Finding, Kind, thread_name};
use crate::sim::memory::{AccessKind, ByteState, Space};
use crate::sim::register::lanes;

struct Copy {
    to: ByteRange,
    /// It is shorter than the destination if the rest is filled with zeros.
    from: Option<ByteRange>,
    read: Access,
    bytes: [u8; 16],
    states: [ByteState; 16],
}

/// One thread's copies that it has not waited for, oldest first.
#[derive(Default)]
pub(super) struct Copies {
    started: VecDeque<Copy>,
    /// How many of them each group has. The rest are in none yet.
    groups: VecDeque<usize>,
}

fn as_write(read: &Access) -> Access {
    Access { kind: AccessKind::Write, space: Some(Space::Shared), ..*read }
}

impl Machine<'_> {
    pub(super) fn start_copies(&mut self, cx: &Context, read: &Access) -> Result<(), Finding> {
        let (write, size) = (&as_write(read), u64::from(read.size));
        let (to, len) = (self.pointer(cx, write)?, self.defined_input(cx, 2, "the length")?);
        let [mut reads, mut writes]: [Request; 2] = Default::default();
        for lane in lanes(cx.mask) {
            let (to, len) = (self.locate(cx, lane, to.get(lane), size, write)?, len.get(lane));
            if len > size {
                let message = format!("a copy of {size} bytes cannot read {len}");
                return Err(self.finding(Kind::BrokenPromise, cx.pc, lane, message));
            }
            let (bytes, states) = ([0; 16], [ByteState::Written; 16]);
            let mut copy = Copy { to, from: None, read: *read, bytes, states };
            if len > 0 {
                let own = Context { mask: 1 << lane, ..*cx };
                let from = self.defined_input(&own, 1, "the source")?.get(lane);
                let from = self.locate(cx, lane, from, len, read)?;
                let source = self.device.memory.at_mut(from.address);
                source.read(from.offset, &mut copy.bytes[..len as usize]);
                source.states(from.offset, &mut copy.states[..len as usize]);
                copy.from = Some(from);
                reads.add(from);
            }
            self.record_copy(cx, &copy)?;
            if self.states_at(to).contains(&ByteState::Awaited) {
                return Err(self.unfinished_copy(cx, to, "write"));
            }
            self.device.memory.at_mut(to.address).mark(to.offset, size, ByteState::Awaited);
            writes.add(to);
            self.copies_of(lane).started.push_back(copy);
        }
        self.count_request(&mut reads, read, [true, false]);
        self.count_request(&mut writes, write, [false, true]);
        Ok(())
    }

    pub(super) fn commit_copies(&mut self, cx: &Context) {
        for lane in lanes(cx.mask) {
            let Copies { started, groups } = self.copies_of(lane);
            groups.push_back(started.len() - groups.iter().sum::<usize>());
        }
    }

    pub(super) fn wait_for_copies(&mut self, cx: &Context) -> Result<(), Finding> {
        for lane in lanes(cx.mask) {
            let Copies { started, groups } = self.copies_of(lane);
            let done = groups.len().saturating_sub(cx.input(0).get(lane) as usize);
            let count: usize = groups.drain(..done).sum();
            for copy in started.drain(..count).collect::<Vec<_>>() {
                self.complete_copy(cx, &copy)?;
            }
        }
        Ok(())
    }

    fn complete_copy(&mut self, cx: &Context, copy: &Copy) -> Result<(), Finding> {
        self.record_copy(cx, copy)?;
        let (to, len) = (copy.to, copy.to.len as usize);
        if self.states_at(to)[..len].iter().any(|&state| state != ByteState::Awaited) {
            let origin = self.program.sites[copy.read.site as usize];
            let bytes = self.device.memory.at(to.address).describe(to.address, to.len);
            let message =
                format!("{bytes} were written while the copy at {} was on its way there", origin);
            let finding = self.finding(Kind::UnfinishedCopy, cx.pc, to.lane, message);
            return Err(finding.related_to(Some(origin)));
        }
        let destination = self.device.memory.at_mut(to.address);
        destination.write(to.offset, &copy.bytes[..len]);
        destination.set_states(to.offset, &copy.states[..len]);
        Ok(())
    }

    fn record_copy(&mut self, cx: &Context, copy: &Copy) -> Result<(), Finding> {
        if let Some(from) = copy.from {
            self.record(cx, from, &copy.read, AccessKind::Read)?;
        }
        self.record(cx, copy.to, &copy.read, AccessKind::Write)
    }

    /// The finding for an access, named by `noun`, to bytes that a copy is on its way to.
    #[cold]
    pub(super) fn unfinished_copy(&self, cx: &Context, range: ByteRange, noun: &str) -> Finding {
        let overlaps = |copy: &&Copy| {
            copy.to.address < range.address + range.len
                && range.address < copy.to.address + copy.to.len
        };
        let mut threads = self.copies.iter().enumerate();
        let copy =
            threads.find_map(|(thread, it)| Some((thread, it.started.iter().find(overlaps)?)));
        let copy = copy.map(|(thread, it)| (thread, self.program.sites[it.read.site as usize]));
        let which = copy.map_or(String::new(), |(thread, origin)| {
            let thread = thread_name(self.thread_id(thread), self.block);
            format!(" by {thread} at {origin}")
        });
        let bytes = self.device.memory.at(range.address).describe(range.address, range.len);
        let message = format!("{noun} of {bytes} comes before the wait for the copy{which}");
        let finding = self.finding(Kind::UnfinishedCopy, cx.pc, range.lane, message);
        finding.related_to(copy.map(|(_, origin)| origin))
    }

    fn states_at(&mut self, range: ByteRange) -> [ByteState; 16] {
        let mut states = [ByteState::Written; 16];
        let allocation = self.device.memory.at_mut(range.address);
        allocation.states(range.offset, &mut states[..range.len as usize]);
        states
    }

    fn copies_of(&mut self, lane: usize) -> &mut Copies {
        let thread = self.thread(lane);
        self.copies.resize_with(self.copies.len().max(thread + 1), Copies::default);
        &mut self.copies[thread]
    }
}
