//! Counts the traffic and the bank conflicts of a warp's access, for the line that built it.

use super::byte_range::ByteRange;
use super::state::Machine;
use crate::sim::code::Access;
use crate::sim::memory::Space;
use crate::sim::register::WARP;

/// The addresses of one access by a warp, for the counters: a dense list of those in global memory,
/// and by lane those in shared memory.
#[derive(Default)]
pub(super) struct Request {
    global: [u64; WARP],
    globals: usize,
    shared: [u64; WARP],
    any_shared: bool,
}

impl Request {
    pub fn add(&mut self, range: ByteRange) {
        match range.space {
            Space::Global => {
                self.global[self.globals % WARP] = range.address;
                self.globals += 1;
            }
            Space::Shared => {
                (self.shared[range.lane % WARP], self.any_shared) = (range.address, true)
            }
            _ => {}
        }
    }
}

impl Machine<'_> {
    /// Counts an access as one or more requests, each as wide as the alignment allows, up to 16
    /// bytes.
    pub(super) fn count_request(
        &mut self,
        request: &mut Request,
        access: &Access,
        [reads, writes]: [bool; 2],
    ) {
        let counters = &mut self.device.sites[access.site as usize];
        let (mut left, most) = (u64::from(access.size), u64::from(access.align.min(16)));
        while left > 0 {
            let (size, global) = (most.min(left), &mut request.global[..request.globals]);
            if reads && !global.is_empty() {
                counters.global_reads.count(global, size);
            }
            if writes && !global.is_empty() {
                counters.global_writes.count(global, size);
            }
            if request.any_shared {
                counters.count_shared(&request.shared, size);
            }
            left -= size;
            if left > 0 {
                let addresses = global.iter_mut().chain(&mut request.shared);
                addresses.filter(|address| **address != 0).for_each(|address| *address += size);
            }
        }
    }
}
