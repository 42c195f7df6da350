//! An allocator for the plan's one temporary allocation: best fit, with free neighbours merged.

use std::collections::{BTreeMap, BTreeSet};

use crate::lower::limits::LINE_BYTES;
use crate::lower::plan::Plan;

#[derive(Default)]
pub(super) struct Heap {
    size: u64,
    /// The free ranges, indexed twice: from start to length, and as `(length, start)`.
    by_start: BTreeMap<u64, u64>,
    by_length: BTreeSet<(u64, u64)>,
}

impl Heap {
    /// The highest end that any allocation has had.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Returns the start of the smallest free range that fits. If none does, the heap grows.
    pub fn allocate(&mut self, bytes: u64) -> u64 {
        let bytes = bytes.next_multiple_of(Plan::ALIGNMENT);
        if bytes == 0 {
            return 0;
        }
        // Starting a large buffer on a cache line keeps a warp's access from straddling two.
        let aligned =
            |start: u64| start.next_multiple_of(if bytes < LINE_BYTES { 1 } else { LINE_BYTES });
        let mut fitting = self.by_length.range((bytes, 0)..);
        let fitting = fitting.find(|&&(length, start)| aligned(start) + bytes <= start + length);
        let last =
            self.by_start.last_key_value().filter(|&(start, length)| start + length == self.size);
        let start =
            fitting.map(|range| range.1).or(last.map(|range| *range.0)).unwrap_or(self.size);
        let end = (start + self.remove(start)).max(aligned(start) + bytes);
        self.size = self.size.max(end);
        self.insert(start, aligned(start));
        self.insert(aligned(start) + bytes, end);
        aligned(start)
    }

    pub fn free(&mut self, mut start: u64, bytes: u64) {
        if bytes == 0 {
            return;
        }
        let mut end = start + bytes.next_multiple_of(Plan::ALIGNMENT);
        end += self.remove(end);
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            start -= self.remove(before);
        }
        self.insert(start, end);
    }

    fn insert(&mut self, start: u64, end: u64) {
        if start < end {
            self.by_start.insert(start, end - start);
            self.by_length.insert((end - start, start));
        }
    }

    /// Removes the free range that begins at `start` and returns its length, or 0 if there is none.
    fn remove(&mut self, start: u64) -> u64 {
        let length = self.by_start.remove(&start).unwrap_or(0);
        self.by_length.remove(&(length, start));
        length
    }
}
