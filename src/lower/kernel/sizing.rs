//! The measures of a kernel's work by which the strategies size their threads' shares.

use crate::lower::plan::Plan;
use crate::lower::schedule::Work;

/// Unrolling stops at about this many instructions.
const UNROLLED_CODE: u64 = 8000;

impl Work {
    /// Roughly the instructions for one element of each member.
    fn code(&self) -> u64 {
        self.kernel.members.iter().map(|member| member.code).sum()
    }

    /// How many elements' code a thread can afford, as a power of two.
    pub(super) fn unrolling(&self) -> u64 {
        floor_power_of_two(UNROLLED_CODE / self.code())
    }

    /// How many adjacent elements a thread takes: 128 bits of the widest of the large arrays.
    pub(super) fn lanes(&self, count: u64) -> u64 {
        let widest = self.large_element_bytes(count).max();
        (Plan::ALIGNMENT / widest.unwrap_or(4)).min(self.unrolling())
    }

    /// The bytes that a pass over the large arrays moves for each of `count` elements.
    pub(super) fn streamed_bytes(&self, count: u64) -> u64 {
        self.large_element_bytes(count).sum()
    }

    fn large_element_bytes(&self, count: u64) -> impl Iterator<Item = u64> {
        let arrays =
            self.kernel.inputs.iter().chain(&self.kernel.outputs).map(|&x| self.region.extent(x));
        arrays.filter(move |extent| extent.count > count / 8).map(|extent| extent.element.bytes())
    }

    /// The bytes of one element of each of a node's outputs.
    pub(super) fn state_bytes(&self, node: usize) -> u64 {
        self.region.nodes[node].element_bytes()
    }
}

/// The largest power of two up to `n`, and at least 1.
pub(super) fn floor_power_of_two(n: u64) -> u64 {
    1 << n.max(1).ilog2()
}

/// The most of these lanes that divide `len`.
pub(super) fn dividing(lanes: u64, len: u64) -> u64 {
    lanes.min(1 << len.trailing_zeros())
}
