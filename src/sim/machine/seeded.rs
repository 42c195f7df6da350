//! The random choices of a seeded schedule within a block: when lanes yield, the order of their
//! atomics, and which stores other threads do not see yet.
//!
//! Races are found from the happens-before relation in any order, so lanes yield only at the
//! accesses that may race: atomic and volatile ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::byte_range::ByteRange;
use super::state::Machine;
use crate::ir::Ordering;
use crate::sim::code::Access;
use crate::sim::memory::{AccessKind, ByteState, Event, Space};
use crate::sim::register::{Mask, WARP};

/// An atomic store that no thread has read yet, and the bytes that it replaced.
struct DelayedStore {
    event: Event,
    old: Vec<u8>,
}

pub(super) struct Seeded {
    state: u64,
    /// By address.
    delayed: FxHashMap<u64, DelayedStore>,
    /// The addresses that were polled since the last progress, and how many polls were repeats.
    polled: FxHashSet<u64>,
    pub repeated_polls: u64,
}

impl Seeded {
    pub fn new(seed: u64) -> Seeded {
        let (delayed, polled) = Default::default();
        Seeded { state: seed, delayed, polled, repeated_polls: 0 }
    }

    /// A number below `bound`, by SplitMix64, so that a seed means the same on every machine.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    pub fn note_progress(&mut self) {
        self.polled.clear();
        self.repeated_polls = 0;
    }
}

impl Machine<'_> {
    /// Perhaps ends the turn after an access by a warp, which `changed` memory or only read it.
    #[inline(always)]
    pub(super) fn after_access(&mut self, address: u64, access: &Access, changed: bool) {
        let Some(seeded) = &mut self.seeded else { return };
        let may_race = access.kind.is_atomic() || access.volatile;
        if changed && self.device.memory.at(address).space != Space::Local {
            seeded.note_progress();
        } else if may_race && !seeded.polled.insert(address) {
            seeded.repeated_polls += 1;
        }
        self.preempted = may_race && seeded.below(2) == 0;
    }

    /// Whether the first lanes at a divergent branch let the others go ahead, as they may from sm_70.
    pub(super) fn holds_back_lanes(&mut self) -> bool {
        self.program.target.has_sm(70) && self.seeded.as_mut().is_some_and(|it| it.below(2) == 0)
    }

    /// The order in which lanes do an atomic update. An odd stride visits each once.
    pub(super) fn lanes_in_turn(&mut self, mask: Mask) -> impl Iterator<Item = usize> + use<> {
        let pick = |it: &mut Seeded| (it.below(WARP), it.below(WARP) | 1);
        let (first, stride) = self.seeded.as_mut().map_or((0, 1), pick);
        let all = (0..WARP).map(move |turn| (first + turn * stride) % WARP);
        all.filter(move |lane| mask >> lane & 1 == 1)
    }

    /// Keeps the bytes that an atomic store is about to replace, for a reader that it does not
    /// happen before. Bytes that came with a release are not kept, since reading them must acquire.
    pub(super) fn delay_store(&mut self, range: ByteRange, access: &Access) {
        let (thread, device) = (self.thread(range.lane), &mut *self.device);
        let Some(seeded) = &mut self.seeded else { return };
        let mut old = vec![0; range.len as usize];
        let state = device.memory.at_mut(range.address).read(range.offset, &mut old);
        seeded.delayed.remove(&range.address);
        if range.space == Space::Global
            && state == ByteState::Written
            && access.ordering != Some(Ordering::SeqCst)
            && !device.order.has_published(range.address)
        {
            let event = Event::new(device.order.now, thread, access.site, access.kind, false);
            seeded.delayed.insert(range.address, DelayedStore { event, old });
        }
    }

    /// Perhaps gives an atomic load the bytes from before the last store. Only the first reader
    /// can get them, so no thread goes back to a value that another has shown it to be old.
    pub(super) fn read_stale(
        &mut self,
        range: ByteRange,
        access: &Access,
        bytes: &mut [u8],
    ) -> bool {
        let (thread, order) = (self.thread(range.lane), &mut self.device.order);
        let Some(seeded) = &mut self.seeded else { return false };
        let Some(store) = seeded.delayed.remove(&range.address) else { return false };
        let load =
            Event::new(order.now, thread, access.site, AccessKind::AtomicRead, access.volatile);
        let is_stale = store.old.len() == bytes.len()
            && seeded.below(2) == 0
            && !order.precedes(store.event, load);
        if is_stale {
            bytes.copy_from_slice(&store.old);
        }
        is_stale
    }

    pub(super) fn complete_store(&mut self, address: u64) {
        self.seeded.iter_mut().for_each(|seeded| _ = seeded.delayed.remove(&address));
    }

    pub(super) fn complete_all_stores(&mut self) {
        self.seeded.iter_mut().for_each(|seeded| seeded.delayed.clear());
    }
}
