//! Measures of a kernel from which the strategies choose vector widths and unroll factors.

use crate::lower::plan::Plan;
use crate::lower::schedule::Work;

/// Unrolling stops at about this many instructions.
const MAX_UNROLLED_CODE: u64 = 8000;

impl Work {
    /// Roughly the instructions that compute one element of every root.
    fn code_size(&self) -> u64 {
        self.kernel.roots.iter().map(|root| root.code_size).sum()
    }

    /// For how many elements a thread's code may be unrolled. It is a power of two.
    pub(super) fn max_unroll(&self) -> u64 {
        floor_power_of_two(MAX_UNROLLED_CODE / self.code_size())
    }

    /// The vector width, in elements: 128 bits of the widest element type among the large arrays.
    pub(super) fn lanes(&self, count: u64) -> u64 {
        let widest = self.large_element_bytes(count).max();
        (Plan::ALIGNMENT / widest.unwrap_or(4)).min(self.max_unroll())
    }

    /// The bytes that a pass over the large arrays moves for each of `count` elements.
    pub(super) fn streamed_bytes(&self, count: u64) -> u64 {
        self.large_element_bytes(count).sum()
    }

    /// The element sizes of the inputs and outputs that have over an eighth of `count` elements.
    fn large_element_bytes(&self, count: u64) -> impl Iterator<Item = u64> {
        let arrays =
            self.kernel.inputs.iter().chain(&self.kernel.outputs).map(|&x| self.region.type_of(x));
        arrays.filter(move |ty| ty.count > count / 8).map(|ty| ty.element.bytes())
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

/// The largest power of two that divides `len`, up to `lanes`.
pub(super) fn lanes_dividing(lanes: u64, len: u64) -> u64 {
    lanes.min(1 << len.trailing_zeros())
}
