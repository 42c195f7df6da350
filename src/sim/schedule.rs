//! `Schedule`: one random order of a launch's threads, which its seed repeats.

use std::fmt;

/// An order in which blocks, warps and lanes run, for
/// [`Simulator::set_schedule`](super::Simulator::set_schedule). The same one always gives the same
/// run, and a [`Finding`](super::Finding) names the one that it came from.
///
/// ```
/// use llscribe::gpu::{Axis, Launch};
/// use llscribe::sim::{Schedule, Simulator};
/// use llscribe::{AtomicOp, I32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.kernel("last", [I32.global_ptr()], |b, [out]| {
///     b.atomic_combine(AtomicOp::Xchg, out, b.block_id(Axis::X));
/// });
/// let mut sim = Simulator::new(&module.finish()?);
/// let mut winners = [false; 4];
/// for seed in 0..50 {
///     let mut last = [0u32];
///     sim.set_schedule(Schedule::seeded(seed));
///     sim.launch("last", Launch::new(4, 1), (&mut last,))?;
///     winners[last[0] as usize] = true;
/// }
/// assert_eq!(winners, [true; 4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Schedule {
    pub(super) seed: u64,
    pub(super) resident_blocks: u32,
}

impl Schedule {
    /// The schedule of a seed, with up to 8 blocks resident at once.
    pub fn seeded(seed: u64) -> Schedule {
        Schedule { seed, resident_blocks: 8 }
    }

    /// Lets so many blocks be under way at once. A further one starts when one of them ends, so a
    /// barrier across the grid needs room for all.
    pub fn resident_blocks(self, blocks: u32) -> Schedule {
        Schedule { resident_blocks: blocks, ..self }
    }
}

/// Prints the calls that make it.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule::seeded({}).resident_blocks({})", self.seed, self.resident_blocks)
    }
}
