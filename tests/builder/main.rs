//! The builder: its checks, its text, and what real LLVM makes of that.

#[path = "../support/mod.rs"]
mod support;

mod chaos;
mod growth;
mod half;
mod language;
mod mistakes;
mod operations;
mod pitfalls;
mod pointers;
mod programs;
mod quirks;
mod running;
mod snapshots;
mod sweep;

/// A number from the environment.
fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// SplitMix64, so that a seed gives the same test everywhere.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
