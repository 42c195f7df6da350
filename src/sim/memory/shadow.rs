//! Shadow memory: the recent accesses to each byte, against which a new access is checked for
//! races.

use std::iter::repeat_n;
use std::ops::Range;

use super::event::{AccessKind, Event};
use super::happens_before::HappensBefore;
use crate::sim::register::WARP;

/// Whether two accesses to one byte race, or one writes what the other reads as invariant.
fn conflicts(earlier: Event, later: Event, order: &mut HappensBefore) -> bool {
    let (first, second) = (earlier.kind, later.kind);
    let in_scope = |order: &HappensBefore| {
        !earlier.block_scoped && !later.block_scoped || order.is_by_running_block(earlier)
    };
    earlier.time >= order.launch_start
        && (first.writes() || second.writes())
        && !(first.is_atomic() && second.is_atomic() && in_scope(order))
        && (first == AccessKind::Invariant
            || second == AccessKind::Invariant
            || !order.precedes(earlier, later))
}

/// Two of the accesses of one kind that some bytes have had since their last plain write.
///
/// Two are enough if only barriers order the threads: of two accesses by different threads, at
/// least one is not by the thread that comes next.
#[derive(Clone, Copy, Default)]
struct Recent([Event; 2]);

impl Recent {
    fn conflict(&self, new: Event, order: &mut HappensBefore) -> Option<Event> {
        self.0.into_iter().find(|&old| conflicts(old, new, order))
    }

    fn add(&mut self, new: Event, order: &HappensBefore) {
        if let Some(slot) = self.slot_for(new, order) {
            self.0[slot] = new;
        }
    }

    /// Which of the two the new access replaces, if either.
    ///
    /// An access from an earlier launch, or one that happens before the new one, is replaced first.
    /// Otherwise the pair is kept from two warps.
    fn slot_for(&self, new: Event, order: &HappensBefore) -> Option<usize> {
        let [first, second] = self.0;
        if first.time < order.launch_start || new.kind == AccessKind::Invariant {
            return Some(0);
        }
        let superseded = |old: Event| old.kind == new.kind && order.directly_precedes(old, new);
        if superseded(first) {
            return Some(0);
        }
        let in_first_warp = |other: Event| {
            first.thread() / WARP == other.thread() / WARP && order.is_by_running_block(first)
        };
        let obsolete = second.time < order.launch_start || order.directly_precedes(second, new);
        (obsolete || in_first_warp(second) || !in_first_warp(new)).then_some(1)
    }
}

/// The last plain write to some bytes, and the plain reads since then.
#[derive(Clone, Copy, Default)]
struct ShadowCell {
    write: Event,
    reads: Recent,
}

#[derive(Clone, Copy, Default)]
struct AtomicCell {
    reads: Recent,
    writes: Recent,
}

impl ShadowCell {
    fn record(&mut self, new: Event, order: &mut HappensBefore) -> Option<Event> {
        if conflicts(self.write, new, order) {
            return Some(self.write);
        }
        let conflict = new.kind.writes().then(|| self.reads.conflict(new, order)).flatten();
        match new.kind {
            AccessKind::Write => *self = ShadowCell { write: new, reads: Recent::default() },
            AccessKind::Read | AccessKind::Invariant => self.reads.add(new, order),
            AccessKind::AtomicRead | AccessKind::AtomicWrite => {}
        }
        conflict
    }
}

impl AtomicCell {
    fn record(&mut self, new: Event, order: &mut HappensBefore) -> Option<Event> {
        let conflict = self.writes.conflict(new, order).or_else(|| self.reads.conflict(new, order));
        match new.kind {
            AccessKind::Write => *self = AtomicCell::default(),
            AccessKind::AtomicRead => self.reads.add(new, order),
            AccessKind::AtomicWrite => self.writes.add(new, order),
            AccessKind::Read | AccessKind::Invariant => {}
        }
        conflict
    }
}

/// A page's shadow memory, with a cell for each `1 << shift` bytes. Cells start as wide as the
/// first access allows, up to 16 bytes, and all split when an access covers only part of one.
#[derive(Default)]
pub(super) struct Shadow {
    cells: Vec<ShadowCell>,
    /// As many, once the page has had an atomic access.
    atomics: Vec<AtomicCell>,
    shift: u32,
}

impl Shadow {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.atomics.clear();
    }

    pub fn record(
        &mut self,
        page_len: usize,
        bytes: Range<usize>,
        event: Event,
        order: &mut HappensBefore,
    ) -> Option<Event> {
        let shift = (bytes.start | bytes.end | 16).trailing_zeros();
        if shift < self.shift || self.cells.is_empty() {
            self.split(page_len, shift);
        }
        if event.kind.is_atomic() {
            self.atomics.resize(self.cells.len(), AtomicCell::default());
        }
        (bytes.start >> self.shift..bytes.end >> self.shift).find_map(|index| {
            let conflict = self.cells[index].record(event, order);
            conflict.or_else(|| self.atomics.get_mut(index)?.record(event, order))
        })
    }

    #[cold]
    fn split(&mut self, page_len: usize, shift: u32) {
        if self.cells.is_empty() {
            self.cells.resize(page_len >> shift, ShadowCell::default());
        } else {
            let parts = 1 << (self.shift - shift);
            self.cells = self.cells.iter().flat_map(|&cell| repeat_n(cell, parts)).collect();
            self.atomics = self.atomics.iter().flat_map(|&cell| repeat_n(cell, parts)).collect();
        }
        self.shift = shift;
    }
}
