//! Atomic operations and fences.
//!
//! NVPTX back ends drop or refuse orderings, so on a GPU an ordered operation is a monotonic one
//! between `membar` instructions.

use super::memory::Access;
use crate::ir::builder::Builder;
use crate::ir::error::{bail, ensure};
use crate::ir::opcode::{AtomicOp, MemoryUse, Op, Ordering};
use crate::ir::operand::Operand;
use crate::ir::target::Target;
use crate::ir::types::{AddressSpace, F16, F32, F64, I1, I32, I64, Type, VOID};
use crate::ir::value::{Ref, Value};

/// The threads that a fence orders memory for. On a CPU each means all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Those of one block.
    Block,
    /// Those of one GPU. Atomic operations have this scope.
    Device,
    /// Those of every GPU and of the host.
    System,
}

/// Whether every llc that the target allows compiles this `atomicrmw`.
pub(crate) fn has_atomicrmw(target: &Target, op: AtomicOp, ty: Type) -> bool {
    use AtomicOp::*;
    !target.is_gpu()
        || match (op, ty) {
            (Nand | FSub, _) => false,
            (_, I32 | F32) | (Xchg | Add | Sub, I64) => true,
            (_, I64 | F64) => target.has_sm(70),
            (FAdd, F16) => target.has_sm(70) && target.llvm() >= 19,
            _ => false,
        }
}

impl AtomicOp {
    /// Whether the operation makes sense on a scalar type.
    pub(crate) fn admits(self, ty: Type) -> bool {
        match self {
            AtomicOp::Xchg => true,
            AtomicOp::FAdd | AtomicOp::FSub => ty.is_float(),
            _ => ty.is_int(),
        }
    }
}

/// # Atomics
impl Builder<'_> {
    /// Combines memory with a value in one indivisible step, and gives what memory held before.
    ///
    /// A GPU has only some operations and widths. `atomic_update` does any of them.
    #[track_caller]
    pub fn atomicrmw(
        &self,
        op: AtomicOp,
        pointer: Value,
        value: impl Into<Operand>,
        ordering: Ordering,
    ) -> Value {
        let value = value.into();
        self.build("atomicrmw", || {
            let (ty, memory) = self.atomic_use(pointer, ordering)?;
            let suits = op.admits(ty) && !ty.is_pointer();
            ensure!(suits, "there is no atomic {} on {ty}", op.keyword());
            if !has_atomicrmw(self.target(), op, ty) {
                let newer = has_atomicrmw(&self.target().clone().with_sm(70), op, ty);
                let or_target = if newer { ", or a target with_sm(70)" } else { "" };
                let op = op.keyword();
                bail!("this GPU has no {op} on {ty}: use atomic_update{or_target}");
            }
            let operands = [pointer.at, self.stored(pointer, value)?.at];
            self.emit_access(&|memory| Op::AtomicRmw(op, memory), memory, ty, &operands)
        })
    }

    /// Writes `new` if memory holds `expected`. Gives what memory held, and whether it was written.
    #[track_caller]
    pub fn cmpxchg(
        &self,
        pointer: Value,
        expected: impl Into<Operand>,
        new: impl Into<Operand>,
        ordering: Ordering,
    ) -> (Value, Value) {
        let (expected, new) = (expected.into(), new.into());
        let pair = self.build("cmpxchg", || {
            let (ty, memory) = self.atomic_use(pointer, ordering)?;
            ensure!(!ty.is_float(), "compares integers or pointers: bitcast the pointer to {ty}");
            let narrow = self.target().is_gpu() && ty.bits().is_some_and(|bits| bits < 32);
            ensure!(!narrow, "a GPU swaps 32 or 64 bits, not {ty}: use atomic_update");
            let (expected, new) = (self.stored(pointer, expected)?, self.stored(pointer, new)?);
            let (result, operands) =
                (Type::structure(&[ty, I1]), [pointer.at, expected.at, new.at]);
            self.emit_access(&Op::CmpXchg, memory, result, &operands)
        });
        (self.extractvalue(pair, 0), self.extractvalue(pair, 1))
    }

    /// Orders this thread's memory accesses as seen by the threads of a scope.
    #[track_caller]
    pub fn fence(&self, ordering: Ordering, scope: Scope) {
        self.build("fence", || {
            ensure!(ordering != Ordering::Monotonic, "a monotonic fence would order nothing");
            match self.target().is_gpu() {
                true => Ok(self.membar(scope)),
                false => self.emit(Op::Fence(ordering), VOID, &[]),
            }
        });
    }

    /// Emits an access with its ordering, in the form that the target keeps.
    #[inline(never)]
    pub(super) fn emit_access(
        &self,
        op: &dyn Fn(MemoryUse) -> Op,
        memory: MemoryUse,
        ty: Type,
        operands: &[Ref],
    ) -> Result<Value, String> {
        use Ordering::*;
        let emit = |memory| self.emit(op(memory), ty, operands);
        let Some(ordering) = memory.ordering.filter(|_| self.target().is_gpu()) else {
            return emit(memory);
        };
        if matches!(ordering, Release | AcqRel | SeqCst) {
            self.membar(Scope::Device);
        }
        let result = emit(MemoryUse { ordering: Some(Monotonic), ..memory })?;
        if matches!(ordering, Acquire | AcqRel | SeqCst) {
            self.membar(Scope::Device);
        }
        Ok(result)
    }

    #[inline(never)]
    fn membar(&self, scope: Scope) -> Value {
        let name = match scope {
            Scope::Block => "llvm.nvvm.membar.cta",
            Scope::Device => "llvm.nvvm.membar.gl",
            Scope::System => "llvm.nvvm.membar.sys",
        };
        self.call_intrinsic(name, &[], VOID, &[])
    }

    fn atomic_use(&self, pointer: Value, ordering: Ordering) -> Result<(Type, MemoryUse), String> {
        let local = pointer.ty.address_space() == Some(AddressSpace::LOCAL);
        ensure!(!local || !self.target().is_gpu(), "a GPU has no atomics on local memory");
        self.memory_use(pointer, Access::new().atomic(ordering))
    }
}
