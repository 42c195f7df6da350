//! Atomic updates with any combiner, at any width.

use crate::ir::ensure;
use crate::{Access, AtomicOp, Builder, I8, I32, I64, Operand, Ordering, Outcome, Type, Value};

/// # Atomic updates
///
/// These work on CPUs too. They are monotonic: use a [`fence`](Self::fence) to order other memory.
///
/// A GPU swaps at least 32 bits, so there an 8- or 16-bit value is updated within its aligned
/// 32-bit word, all of which must be allocated.
impl Builder<'_> {
    /// Replaces what a pointer points to by `update(old)` in one indivisible step, and gives `old`.
    ///
    /// The value is a number, a pointer or a vector of 8, 16, 32 or 64 bits. `update` runs again
    /// whenever another thread gets in between, so it should have no effect.
    ///
    /// ```
    /// use llscribe::{F16, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("largest", [F16.global_ptr(), F16], |b, [best, x]| {
    ///     b.atomic_update(best, |old| b.maximum(old, x));
    /// });
    /// assert!(module.finish()?.to_string().contains("cmpxchg i32 addrspace(1)*"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn atomic_update<R: Outcome<Values = Value>>(
        &self,
        pointer: Value,
        update: impl FnOnce(Value) -> R,
    ) -> R::With<Value> {
        let site = self.call_site();
        let update = |old| self.completed(site.callback(|| update(old)));
        R::wrap(self.compare_and_swap_loop("atomic_update", pointer, update))
    }

    /// Combines memory with a value in one indivisible step, and gives what memory held before.
    ///
    /// It is one instruction where the target has that, and otherwise an
    /// [`atomic_update`](Self::atomic_update). A GPU's own `float` addition flushes subnormal
    /// numbers to zero in global memory.
    #[track_caller]
    pub fn atomic_combine(&self, op: AtomicOp, pointer: Value, value: impl Into<Operand>) -> Value {
        self.build("atomic_combine", || {
            let ty = self.atomic_type(pointer)?;
            let value = self.operand(value.into(), ty)?;
            ensure!(op.admits(ty.scalar()), "there is no {} on {ty}", op.keyword());
            let native = |op| ty.bits().is_some() && self.target().has_atomicrmw(op, ty);
            if native(op) {
                return Ok(self.atomicrmw(op, pointer, value, Ordering::Monotonic));
            }
            if op == AtomicOp::FSub && native(AtomicOp::FAdd) {
                return Ok(self.atomic_combine(AtomicOp::FAdd, pointer, self.fneg(value)));
            }
            self.compare_and_swap_loop("atomic_combine", pointer, |old| {
                Ok(self.combine(op, old, value))
            })
        })
    }

    fn atomic_type(&self, pointer: Value) -> Result<Type, String> {
        let ty = self.pointee(pointer)?;
        let whole_bytes = matches!(ty.scalar().bits(), Some(8 | 16 | 32 | 64));
        ensure!(
            ty.is_pointer()
                || whole_bytes && matches!(self.bits_type(ty).bits(), Some(8 | 16 | 32 | 64)),
            "an atomic is a number, a pointer or a vector of 8, 16, 32 or 64 bits, not {ty}"
        );
        Ok(ty)
    }

    /// Retries a `cmpxchg` until it succeeds. Bits are compared, not numbers, so a NaN cannot keep the loop going.
    fn compare_and_swap_loop<E>(
        &self,
        call: &str,
        pointer: Value,
        update: impl FnOnce(Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let Some(ty) = self.checked(call, self.atomic_type(pointer)) else {
            return Ok(Value::INVALID);
        };
        let bits = self.bits_type(ty);
        let (address, shift) = self.enclosing_word(pointer, bits);
        let first = self.load_with(address, Access::new().atomic(Ordering::Monotonic));
        let (_, old) = self.loop_((first, self.undef(ty)), |(word, unset), it| {
            let old_bits = self.trunc(self.lshr(word, shift), bits);
            let old = self.with_bits(ty, old_bits);
            let new = update(old)?;
            if new.ty() != ty {
                self.fail(format_args!("{call}: the update takes {ty} but gives {}", new.ty()));
            }
            let new_bits = self.bits_of(new);
            // Most updates of a maximum change nothing, and then need not contend.
            self.if_(self.eq(new_bits, old_bits), || it.break_((word, old)));
            let new_word = match word.ty() == bits {
                true => new_bits,
                false => {
                    let changed = self.zext(self.xor(old_bits, new_bits), word.ty());
                    self.xor(word, self.shl(changed, shift))
                }
            };
            let (seen, swapped) = self.cmpxchg(address, word, new_word, Ordering::Monotonic);
            self.if_(swapped, || it.break_((word, old)));
            Ok((seen, unset))
        })?;
        Ok(old)
    }

    /// The address of the smallest integer around a value that the target can swap, and how many
    /// of its bits lie below the value.
    fn enclosing_word(&self, pointer: Value, bits: Type) -> (Value, Value) {
        let space = pointer.ty().address_space().unwrap_or_default();
        let cast = |pointer, pointee: Type| self.bitcast(pointer, pointee.ptr_in(space));
        if bits.bits() >= Some(32) || !self.target().is_gpu() {
            return (cast(pointer, bits), self.zero(bits));
        }
        let offset = self.and(self.ptrtoint(pointer, I64), 3);
        let word = self.gep(cast(pointer, I8), [self.neg(offset)]);
        (cast(word, I32), self.shl(self.trunc(offset, I32), 3))
    }
}
