//! Limits on the size of a module. Exceeding one gives an [`Error`](super::Error) that names it.

/// The most bytes of HLO text.
pub const MAX_TEXT_BYTES: usize = 1 << 30;

/// The most bytes in one constant, with dimensions of size 0 counted as 1.
pub const MAX_CONSTANT_BYTES: u64 = 1 << 28;

/// The deepest nesting of tuples, and of instructions or computations written inside others.
pub const MAX_NESTING: usize = 32;

/// The most arrays, tokens and tuples in one tuple, counting those inside inner tuples.
pub const MAX_TUPLE_SIZE: usize = 1 << 16;

/// The most arrays, tokens and tuples in the results of all of a module's instructions together.
pub const MAX_VALUES: usize = 1 << 22;

/// The longest chain of computations that call each other, the first included.
pub const MAX_CALL_DEPTH: usize = 64;

/// The largest padding, stride or dilation, dilated extent, and number of elements in a window.
///
/// Positions in a padded and dilated array therefore fit an `i64` with room to spare.
pub const MAX_EXTENT: u64 = 1 << 56;
