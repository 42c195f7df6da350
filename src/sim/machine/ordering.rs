//! What fences and atomic accesses add to the happens-before relation.
//!
//! By default an atomic's ordering is a fence beside it, as on today's GPUs. Strictly, it orders
//! only by way of the atomic's own address.

use super::byte_range::ByteRange;
use super::context::Context;
use super::state::Machine;
use crate::ir::{Ordering, Scope};
use crate::sim::code::Access;

impl Machine<'_> {
    pub(super) fn fence(&mut self, cx: &Context, ordering: Ordering, scope: Scope, implied: bool) {
        if ordering == Ordering::SeqCst {
            self.complete_all_stores();
        } else if implied && self.device.order.strict {
            return;
        }
        self.device.order.fence(self.warp, cx.mask, scope != Scope::Block);
    }

    /// For the read of an atomic access.
    pub(super) fn observe(&mut self, range: ByteRange, access: &Access) {
        let (thread, order) = (self.thread(range.lane), &mut self.device.order);
        order.observe(thread, range.address);
        if order.strict && access.ordering.is_some_and(Ordering::acquires) {
            order.acquire(thread, range.address, access.scope != Scope::Block);
        }
    }

    /// For the write of an atomic access, which `updates` if it has read too.
    pub(super) fn publish(&mut self, range: ByteRange, access: &Access, updates: bool) {
        let (thread, order) = (self.thread(range.lane), &mut self.device.order);
        order.publish(thread, range.address, updates);
        if order.strict && access.ordering.is_some_and(Ordering::releases) {
            order.release(thread, range.address, access.scope != Scope::Block);
        }
    }
}
