//! Asynchronous copies from global to shared memory: PTX's `cp.async`.

use crate::ir::{Intrinsic::*, bail, ensure};
use crate::{AddressSpace, Builder, I32, Operand, Value};

/// # Asynchronous copies
///
/// These need `sm_80`. A thread starts copies, commits them as a group, and later waits for the
/// group. Only then may it touch the destination, and other threads need a barrier too.
/// A [`Pipeline`](super::Pipeline) makes these calls for whole tiles.
///
/// ```
/// use llscribe::{F32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64().with_sm(80));
/// module.kernel("last", [F32.global_ptr()], |b, [x]| {
///     let four = b.shared_array("four", "f32[4]");
///     b.copy_async(four.base(), x, 16);
///     b.commit_copies();
///     b.wait_for_copies(0);
///     b.store(x, four.read(b, [3]));
/// });
/// assert!(module.finish()?.to_string().contains("cp.async.cg.shared.global"));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// Starts a copy of 4, 8 or 16 bytes. Both addresses must be multiples of that size.
    #[track_caller]
    pub fn copy_async(&self, to: Value, from: Value, bytes: u32) {
        self.copy_async_padded(to, from, bytes, bytes);
    }

    /// Like [`copy_async`](Self::copy_async), but it reads only the first `read` bytes, an `i32`, and
    /// writes zeros for the rest. If it reads none, the source may be any address.
    #[track_caller]
    pub fn copy_async_padded(&self, to: Value, from: Value, bytes: u32, read: impl Into<Operand>) {
        let read = read.into();
        self.build("copy_async", || {
            self.require_sm(80)?;
            let row = match bytes {
                4 => CopyAsync4,
                8 => CopyAsync8,
                16 => CopyAsync16,
                _ => bail!("it copies 4, 8 or 16 bytes, not {bytes}"),
            };
            let read = self.operand(read, I32)?;
            let known = self.as_u128(read).unwrap_or(0);
            ensure!(known <= bytes.into(), "a copy of {bytes} bytes cannot read {known}");
            let to = self.byte_pointer(to, AddressSpace::SHARED)?;
            Ok(self.intrinsic(row, &[to, self.byte_pointer(from, AddressSpace::GLOBAL)?, read]))
        });
    }

    /// Makes one group, which may be empty, of the copies that the thread has started since the last.
    #[track_caller]
    pub fn commit_copies(&self) {
        self.build("commit_copies", || {
            self.require_sm(80).map(|()| self.intrinsic(CommitCopies, &[]))
        });
    }

    /// Waits for all of the thread's groups of copies but the newest `pending`.
    #[track_caller]
    pub fn wait_for_copies(&self, pending: u32) {
        self.build("wait_for_copies", || {
            self.require_sm(80)?;
            ensure!(pending < 64, "at most 63 groups can stay pending, not {pending}");
            Ok(self.intrinsic(WaitForCopies, &[self.constant(I32, pending)]))
        });
    }
}
