//! Who last touched each part of a page, which is what finds data races.

use std::ops::Range;

use super::event::{Stamp, Touch};
use super::happens_before::Order;
use crate::sim::register::WARP;

/// Whether two accesses to one byte race, or one writes what the other reads as invariant.
#[inline(always)]
fn conflicts(earlier: Stamp, later: Stamp, order: &mut Order) -> bool {
    let (first, second) = (earlier.touch, later.touch);
    earlier.time >= order.launch_start
        && (first.writes() || second.writes())
        && !(first.is_atomic() && second.is_atomic())
        && (first == Touch::Invariant
            || second == Touch::Invariant
            || !order.precedes(earlier, later))
}

/// The last plain write, and two of the accesses since. Whichever thread comes next, one of two
/// unordered accesses is another's, so two are enough where barriers are all that orders threads.
#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    others: [Stamp; 2],
}

impl Cell {
    #[inline(always)]
    fn record(&mut self, new: Stamp, order: &mut Order) -> Option<Stamp> {
        for old in [&self.write, &self.others[0], &self.others[1]] {
            if conflicts(*old, new, order) {
                return Some(*old);
            }
        }
        if new.touch == Touch::Write {
            *self = Cell { write: new, ..Cell::default() };
        } else if let Some(slot) = self.slot_for(new, order) {
            self.others[slot] = new;
        }
        None
    }

    /// Which access to forget: one that the new one stands for, or else the less telling.
    #[inline(always)]
    fn slot_for(&self, new: Stamp, order: &Order) -> Option<usize> {
        let [first, second] = self.others;
        if first.time < order.launch_start || new.touch == Touch::Invariant {
            return Some(0);
        }
        let superseded = |old: Stamp| old.touch == new.touch && order.plainly_precedes(old, new);
        if superseded(first) {
            return Some(0);
        }
        let near_first = |other: Stamp| {
            first.time >= order.block_start && first.thread() / WARP == other.thread() / WARP
        };
        let expendable = second.time < order.launch_start || order.plainly_precedes(second, new);
        let as_telling = new.touch != first.touch || second.touch == first.touch;
        (expendable || as_telling && (near_first(second) || !near_first(new))).then_some(1)
    }
}

/// A cell for each `1 << shift` bytes of a page. Cells split when an access covers part of one.
#[derive(Default)]
pub(super) struct History {
    cells: Vec<Cell>,
    shift: u32,
}

impl History {
    pub fn clear(&mut self) {
        self.cells.clear();
    }

    #[inline(always)]
    pub fn record(
        &mut self,
        page_len: usize,
        bytes: Range<usize>,
        stamp: Stamp,
        order: &mut Order,
    ) -> Option<Stamp> {
        let shift = (bytes.start | bytes.end | 16).trailing_zeros();
        if shift < self.shift || self.cells.is_empty() {
            self.split(page_len, shift);
        }
        for cell in &mut self.cells[bytes.start >> self.shift..bytes.end >> self.shift] {
            if let Some(conflict) = cell.record(stamp, order) {
                return Some(conflict);
            }
        }
        None
    }

    #[cold]
    fn split(&mut self, page_len: usize, shift: u32) {
        if self.cells.is_empty() {
            self.cells.resize(page_len >> shift, Cell::default());
        } else {
            let parts = |&cell| std::iter::repeat_n(cell, 1 << (self.shift - shift));
            self.cells = self.cells.iter().flat_map(parts).collect();
        }
        self.shift = shift;
    }
}
