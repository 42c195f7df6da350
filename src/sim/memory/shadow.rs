//! Shadow memory: the recent accesses to each byte, against which a new access is checked for
//! races.

use std::ops::Range;

use super::event::{AccessKind, Event};
use super::happens_before::HappensBefore;
use crate::sim::register::WARP;

/// Whether two accesses to one byte race, or one writes what the other reads as invariant.
fn conflicts(earlier: Event, later: Event, order: &mut HappensBefore) -> bool {
    let (first, second) = (earlier.kind, later.kind);
    earlier.time >= order.launch_start
        && (first.writes() || second.writes())
        && !(first.is_atomic() && second.is_atomic())
        && (first == AccessKind::Invariant
            || second == AccessKind::Invariant
            || !order.precedes(earlier, later))
}

/// The last non-atomic write to some bytes, and two of the accesses since then.
///
/// Two are enough if only barriers order the threads: of two accesses by different threads, at
/// least one is not by the thread that comes next.
#[derive(Clone, Copy, Default)]
struct ShadowCell {
    write: Event,
    others: [Event; 2],
}

impl ShadowCell {
    fn record(&mut self, new: Event, order: &mut HappensBefore) -> Option<Event> {
        for old in [&self.write, &self.others[0], &self.others[1]] {
            if conflicts(*old, new, order) {
                return Some(*old);
            }
        }
        if new.kind == AccessKind::Write {
            *self = ShadowCell { write: new, ..ShadowCell::default() };
        } else if let Some(slot) = self.slot_for(new, order) {
            self.others[slot] = new;
        }
        None
    }

    /// Which of `others` the new access replaces, if either.
    ///
    /// An access from an earlier launch, or one that happens before the new one, is replaced first.
    /// Otherwise the pair is kept diverse: of two kinds, and from two warps.
    fn slot_for(&self, new: Event, order: &HappensBefore) -> Option<usize> {
        let [first, second] = self.others;
        if first.time < order.launch_start || new.kind == AccessKind::Invariant {
            return Some(0);
        }
        let superseded = |old: Event| old.kind == new.kind && order.directly_precedes(old, new);
        if superseded(first) {
            return Some(0);
        }
        let in_first_warp = |other: Event| {
            first.time >= order.block_start && first.thread() / WARP == other.thread() / WARP
        };
        let obsolete = second.time < order.launch_start || order.directly_precedes(second, new);
        let keeps_kinds = new.kind != first.kind || second.kind == first.kind;
        (obsolete || keeps_kinds && (in_first_warp(second) || !in_first_warp(new))).then_some(1)
    }
}

/// A page's shadow memory, with a cell for each `1 << shift` bytes. Cells start as wide as the
/// first access allows, up to 16 bytes, and all split when an access covers only part of one.
#[derive(Default)]
pub(super) struct Shadow {
    cells: Vec<ShadowCell>,
    shift: u32,
}

impl Shadow {
    pub fn clear(&mut self) {
        self.cells.clear();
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
        for cell in &mut self.cells[bytes.start >> self.shift..bytes.end >> self.shift] {
            if let Some(conflict) = cell.record(event, order) {
                return Some(conflict);
            }
        }
        None
    }

    #[cold]
    fn split(&mut self, page_len: usize, shift: u32) {
        if self.cells.is_empty() {
            self.cells.resize(page_len >> shift, ShadowCell::default());
        } else {
            let parts = |&cell| std::iter::repeat_n(cell, 1 << (self.shift - shift));
            self.cells = self.cells.iter().flat_map(parts).collect();
        }
        self.shift = shift;
    }
}
