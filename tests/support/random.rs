//! Random choices. The sequence is fixed here, so that a seed means the same test everywhere.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::cell::Cell;
use std::ops::RangeInclusive;

/// SplitMix64.
pub struct Random(Cell<u64>);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(Cell::new(seed))
    }

    /// Starts another sequence, and gives the seed that resumes this one.
    pub fn reseed(&self, seed: u64) -> u64 {
        self.0.replace(seed)
    }

    pub fn bits(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9E37_79B9_7F4A_7C15));
        let mix = |z: u64, shift: u32, by: u64| (z ^ z >> shift).wrapping_mul(by);
        mix(mix(mix(self.0.get(), 30, 0xBF58_476D_1CE4_E5B9), 27, 0x94D0_49BB_1331_11EB), 31, 1)
    }

    pub fn size(&self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.bits() % (range.end() - range.start() + 1)
    }

    pub fn signed(&self, low: i64, high: i64) -> i64 {
        low + self.size(0..=high.abs_diff(low)) as i64
    }

    pub fn below(&self, count: usize) -> usize {
        self.size(0..=count as u64 - 1) as usize
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn shuffled<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (1..items.len()).rev().for_each(|at| items.swap(at, self.below(at + 1)));
        items
    }

    /// About half of the numbers below `count`, in order.
    pub fn subset(&self, count: usize) -> Vec<usize> {
        (0..count).filter(|_| self.one_in(2)).collect()
    }

    /// So many of the numbers below `count`, in order.
    pub fn positions(&self, chosen: usize, count: usize) -> Vec<usize> {
        let mut positions = self.shuffled(0..count)[..chosen].to_vec();
        positions.sort_unstable();
        positions
    }
}
