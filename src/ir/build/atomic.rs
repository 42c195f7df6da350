//! Atomic operations and fences.

use super::builder::Builder;
use super::memory::Access;
use super::operand::Operand;
use super::value::Value;
use crate::ir::data::*;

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
        self.atomicrmw_scoped(op, pointer, value, ordering, Scope::Device)
    }

    /// An [`atomicrmw`](Self::atomicrmw) that is indivisible and ordered for the threads of a scope.
    #[track_caller]
    pub fn atomicrmw_scoped(
        &self,
        op: AtomicOp,
        pointer: Value,
        value: impl Into<Operand>,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        self.atomicrmw_with(op, pointer, value, Access::new().atomic(ordering).scope(scope))
    }

    /// An [`atomicrmw`](Self::atomicrmw) as an [atomic](Access::atomic) access, which may be volatile.
    #[track_caller]
    pub fn atomicrmw_with(
        &self,
        op: AtomicOp,
        pointer: Value,
        value: impl Into<Operand>,
        access: Access,
    ) -> Value {
        let value = value.into();
        self.build("atomicrmw", || {
            let pointer = self.pointer_for(pointer, value)?;
            let (ty, memory) = self.memory_use(pointer, access)?;
            self.emit(Op::AtomicRmw(op, memory), ty, &[pointer, self.stored(pointer, value)?])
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
        self.cmpxchg_scoped(pointer, expected, new, ordering, Scope::Device)
    }

    /// A [`cmpxchg`](Self::cmpxchg) that is indivisible and ordered for the threads of a scope.
    #[track_caller]
    pub fn cmpxchg_scoped(
        &self,
        pointer: Value,
        expected: impl Into<Operand>,
        new: impl Into<Operand>,
        ordering: Ordering,
        scope: Scope,
    ) -> (Value, Value) {
        let pair =
            self.cmpxchg_with(pointer, expected, new, Access::new().atomic(ordering).scope(scope));
        (self.extractvalue(pair, 0), self.extractvalue(pair, 1))
    }

    /// A [`cmpxchg`](Self::cmpxchg) as an [atomic](Access::atomic) access, which may be volatile. It gives
    /// its two results as a struct.
    #[track_caller]
    pub fn cmpxchg_with(
        &self,
        pointer: Value,
        expected: impl Into<Operand>,
        new: impl Into<Operand>,
        access: Access,
    ) -> Value {
        let (expected, new) = (expected.into(), new.into());
        self.build("cmpxchg", || {
            let pointer =
                self.pointer_for(pointer, if new.ty().is_some() { new } else { expected })?;
            let (ty, memory) = self.memory_use(pointer, access)?;
            let operands = [pointer, self.stored(pointer, expected)?, self.stored(pointer, new)?];
            self.emit(Op::CmpXchg(memory), Type::structure(&[ty, I1]), &operands)
        })
    }

    /// What an `atomicrmw` leaves in memory.
    pub(crate) fn combine(&self, op: AtomicOp, old: Value, value: Value) -> Value {
        match op {
            AtomicOp::Xchg => value,
            AtomicOp::Add => self.add(old, value),
            AtomicOp::Sub => self.sub(old, value),
            AtomicOp::And => self.and(old, value),
            AtomicOp::Nand => self.not(self.and(old, value)),
            AtomicOp::Or => self.or(old, value),
            AtomicOp::Xor => self.xor(old, value),
            AtomicOp::Max => self.smax(old, value),
            AtomicOp::Min => self.smin(old, value),
            AtomicOp::UMax => self.umax(old, value),
            AtomicOp::UMin => self.umin(old, value),
            AtomicOp::FAdd => self.fadd(old, value),
            AtomicOp::FSub => self.fsub(old, value),
        }
    }

    /// Orders this thread's memory accesses as seen by the threads of a scope.
    #[track_caller]
    pub fn fence(&self, ordering: Ordering, scope: Scope) {
        self.build("fence", || self.emit(Op::Fence(ordering, scope), VOID, &[]));
    }
}
