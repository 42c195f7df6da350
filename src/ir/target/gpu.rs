//! What each GPU has: its limits, and its atomic operations.

use super::machine::Target;
use crate::ir::data::{AtomicOp, F16, F32, F64, I32, I64, Type};

pub(crate) const MAX_STATIC_SHARED_BYTES: u64 = 48 * 1024;
pub(crate) const MAX_CONSTANT_BYTES: u64 = 64 * 1024;
pub(crate) const MAX_KERNEL_PARAM_BYTES: u64 = 4352;
pub(crate) const MAX_STACK_BYTES: u64 = 512 * 1024;
/// What a grid can have along y and z, and before sm_30 along x too.
pub(crate) const MAX_NARROW_GRID: u32 = 65535;

/// The most shared memory, static and dynamic together, that a block can have on GPUs of the
/// target's generation. At most 48 KiB of it can be static.
///
/// ```
/// use llscribe::{Target, gpu};
///
/// assert_eq!(gpu::max_shared_bytes(&Target::nvptx64()), 48 * 1024);
/// assert_eq!(gpu::max_shared_bytes(&Target::nvptx64().with_sm(90)), 227 * 1024);
/// ```
pub fn max_shared_bytes(target: &Target) -> u32 {
    let kib = match target.sm() {
        None | Some(..70) => 48,
        Some(70 | 72) => 96,
        Some(75) => 64,
        Some(80 | 87) => 163,
        Some(90..=110) => 227,
        Some(_) => 99,
    };
    kib * 1024
}

impl Target {
    /// The most blocks along x that PTX allows if llc is given only the flags of this target.
    pub(crate) fn max_blocks_along_x(&self) -> u32 {
        if self.sm().is_none() && self.llvm() < 16 { MAX_NARROW_GRID } else { i32::MAX as u32 }
    }

    /// Whether every llc that the target allows compiles this `atomicrmw`.
    pub(crate) fn has_atomicrmw(&self, op: AtomicOp, ty: Type) -> bool {
        use AtomicOp::*;
        match (op, ty) {
            _ if !self.is_gpu() => true,
            (Nand | FSub, _) => false,
            (_, I32 | F32) | (Xchg | Add | Sub, I64) => true,
            (_, I64 | F64) => self.has_sm(70),
            (FAdd, F16) => self.has_sm(70) && self.llvm() >= 19,
            _ => false,
        }
    }
}
