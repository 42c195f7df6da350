//! The bytes that one lane accesses, once its address has been checked.

use crate::sim::memory::Space;

#[derive(Clone, Copy)]
pub(super) struct ByteRange {
    pub lane: usize,
    pub address: u64,
    /// The offset in the allocation's storage.
    pub offset: u64,
    pub len: u64,
    pub space: Space,
}
