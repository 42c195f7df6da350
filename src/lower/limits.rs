//! Sizes on which several stages must agree.

/// The most operations that a module can have once its calls are inlined.
pub const MAX_OPERATIONS: usize = 4_000_000;

/// A serial reduction of up to this many elements is unrolled.
pub(super) const MAX_UNROLLED_REDUCTION: u64 = 16;

/// The most elements of a row that a block keeps in registers.
pub(super) const MAX_REGISTER_ROW_LEN: u64 = 8192;

/// The most elements that one block sorts, at two for each thread.
pub(super) const MAX_SORT_TILE: u64 = 2048;

/// The size of a GPU's cache line.
pub(super) const LINE_BYTES: u64 = 128;
