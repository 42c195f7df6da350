//! Stack slots, loads, stores and addresses.

use crate::ir::builder::Builder;
use crate::ir::draft::Cursor;
use crate::ir::error::{bail, ensure};
use crate::ir::flags::Flags;
use crate::ir::global::log2_align;
use crate::ir::opcode::{MemoryUse, Op, Ordering};
use crate::ir::operand::{Operand, Operands, Sign, Supply, supply};
use crate::ir::types::{AddressSpace, I32, I64, Type, TypeKind, VOID};
use crate::ir::value::Value;

/// How [`Builder::load_with`] and [`Builder::store_with`] touch memory.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Access {
    align: Option<u64>,
    volatile: bool,
    ordering: Option<Ordering>,
}

impl Access {
    /// A plain access at the type's own alignment.
    pub fn new() -> Access {
        Access::default()
    }

    /// Promises that the address is a multiple of so many bytes.
    pub fn align(self, bytes: u64) -> Access {
        Access { align: Some(bytes), ..self }
    }

    /// Keeps the access from being dropped, merged or moved past other volatile ones.
    pub fn volatile(self) -> Access {
        Access { volatile: true, ..self }
    }

    /// Makes the access indivisible, with an ordering.
    pub fn atomic(self, ordering: Ordering) -> Access {
        Access { ordering: Some(ordering), ..self }
    }
}

/// # Memory
impl Builder<'_> {
    /// A pointer to a new stack slot. The slot goes in the entry block, wherever the builder is.
    #[track_caller]
    pub fn alloca(&self, ty: Type) -> Value {
        self.build("alloca", || self.stack_slot(ty, None))
    }

    /// Like [`alloca`](Self::alloca), with an alignment in bytes.
    #[track_caller]
    pub fn alloca_aligned(&self, ty: Type, align: u64) -> Value {
        self.build("alloca", || self.stack_slot(ty, Some(align)))
    }

    /// Stack space for a run-time count of values, taken each time control passes here. CPUs only.
    #[track_caller]
    pub fn alloca_dynamic(&self, ty: Type, count: Value) -> Value {
        self.build("alloca_dynamic", || {
            ensure!(!self.target().is_gpu(), "a GPU's stack has a fixed size: use alloca");
            ensure!(count.ty.is_int(), "the count is {}, but must be an integer", count.ty);
            let log2_align = log2_align(self.contents.borrow().check_sized(ty)?.align)?;
            self.emit(Op::Alloca { log2_align }, ty.ptr(), &[self.own(count)?])
        })
    }

    /// Reads what a pointer points to.
    #[track_caller]
    pub fn load(&self, pointer: Value) -> Value {
        self.load_with(pointer, Access::new())
    }

    /// An aligned, volatile or atomic [`load`](Self::load).
    #[inline(never)]
    #[track_caller]
    pub fn load_with(&self, pointer: Value, access: Access) -> Value {
        self.build("load", || {
            let (ty, memory) = self.memory_use(pointer, access)?;
            let releases = matches!(memory.ordering, Some(Ordering::Release | Ordering::AcqRel));
            ensure!(!releases, "a load cannot release");
            self.emit_access(&Op::Load, memory, ty, &[pointer.at])
        })
    }

    /// Writes a value of the pointee's type through a pointer.
    #[track_caller]
    pub fn store(&self, pointer: Value, value: impl Into<Operand>) {
        self.store_with(pointer, value, Access::new());
    }

    /// An aligned, volatile or atomic [`store`](Self::store).
    #[track_caller]
    pub fn store_with(&self, pointer: Value, value: impl Into<Operand>, access: Access) {
        self.store_operand(pointer, value.into(), access);
    }

    #[inline(never)]
    #[track_caller]
    fn store_operand(&self, pointer: Value, value: Operand, access: Access) {
        self.build("store", || {
            let (_, memory) = self.memory_use(pointer, access)?;
            let acquires = matches!(memory.ordering, Some(Ordering::Acquire | Ordering::AcqRel));
            ensure!(!acquires, "a store cannot acquire");
            let operands = [pointer.at, self.stored(pointer, value)?.at];
            self.emit_access(&Op::Store, memory, VOID, &operands)
        });
    }

    /// `getelementptr`. The first index steps over whole pointees, and each other goes one level
    /// into an array or a struct. Indices are read as signed.
    ///
    /// ```
    /// use llscribe::{F32, I32, I64, Module, Target, Type};
    ///
    /// let module = Module::new("demo", Target::host());
    /// let record = Type::structure(&[I32, F32.array(8)]);
    /// module.function("get", F32, [record.ptr(), I64], |b, [p, i]| b.load(b.gep(p, (0, 1, i))));
    /// assert!(module.finish()?.to_string().contains("%0, i64 0, i32 1, i64 %1"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn gep(&self, pointer: Value, indices: impl Operands) -> Value {
        self.build("gep", || self.element_address(pointer, &mut supply(indices), false))
    }

    /// A [`gep`](Self::gep) that promises to stay within the allocation.
    #[track_caller]
    pub fn inbounds_gep(&self, pointer: Value, indices: impl Operands) -> Value {
        self.build("gep", || self.element_address(pointer, &mut supply(indices), true))
    }

    /// The address of a field of the struct that a pointer points to.
    #[track_caller]
    pub fn struct_gep(&self, pointer: Value, field: u32) -> Value {
        self.inbounds_gep(pointer, [0, field])
    }

    /// How many elements `end` lies after `start` in one array, as an `i64`.
    #[track_caller]
    pub fn ptr_diff(&self, end: Value, start: Value) -> Value {
        self.build("ptr_diff", || {
            self.alike([end.into(), start.into()], None, Sign::Either)?;
            let size = self.size_of(self.pointee(end)?);
            ensure!(size != 0, "what {} points to takes no bytes", end.ty);
            let bytes = self.sub(self.ptrtoint(end, I64), self.ptrtoint(start, I64));
            Ok(self.with(Flags::EXACT).sdiv(bytes, size))
        })
    }

    #[inline(never)]
    pub(super) fn pointee(&self, pointer: Value) -> Result<Type, String> {
        self.own(pointer)?;
        let Some(ty) = pointer.ty.pointee() else {
            bail!("needs a pointer first, but got {}", pointer.ty)
        };
        Ok(ty)
    }

    /// A value that may be written through a pointer.
    #[inline(never)]
    pub(super) fn stored(&self, pointer: Value, value: Operand) -> Result<Value, String> {
        let pointee = self.pointee(pointer)?;
        self.check_writable(pointer)?;
        if let Some(ty) = value.ty() {
            ensure!(ty == pointee, "cannot write {ty} through {}", pointer.ty);
        }
        self.operand(value, pointee)
    }

    pub(super) fn check_writable(&self, pointer: Value) -> Result<(), String> {
        let constant = pointer.ty.address_space() == Some(AddressSpace::CONSTANT);
        ensure!(!constant || !self.target().is_gpu(), "a kernel cannot write to constant memory");
        Ok(())
    }

    #[inline(never)]
    pub(super) fn memory_use(
        &self,
        pointer: Value,
        access: Access,
    ) -> Result<(Type, MemoryUse), String> {
        let ty = self.pointee(pointer)?;
        let layout = self.contents.borrow().layout(ty)?;
        layout.check_value_size(ty)?;
        let Access { align, volatile, ordering } = access;
        let align = align.unwrap_or(layout.align);
        if ordering.is_some() {
            let plain = ty.is_pointer() || matches!(ty.bits(), Some(8 | 16 | 32 | 64));
            ensure!(plain, "an atomic is a pointer, or a number of 8 to 64 bits, not {ty}");
            ensure!(align >= layout.size, "an atomic {ty} must be aligned to its size");
        }
        Ok((ty, MemoryUse { log2_align: log2_align(align)?, volatile, ordering }))
    }

    #[inline(never)]
    fn stack_slot(&self, ty: Type, align: Option<u64>) -> Result<Value, String> {
        let align = align.unwrap_or(self.contents.borrow().check_sized(ty)?.align);
        let op = Op::Alloca { log2_align: log2_align(align)? };
        let draft = self.draft.borrow();
        // An insertion point inside the entry block may come before the last slot.
        let inside_entry = self.cursor.get().block == 0 && self.is_inside_block();
        let before = match draft.last_slot {
            Some(slot) if !inside_entry => draft.links[slot as usize].next,
            _ => draft.blocks[0].first,
        };
        let index = draft.insts.len() as u32;
        drop(draft);
        let slot = self.emit_elsewhere(Cursor { block: 0, before }, op, ty.ptr())?;
        self.draft.borrow_mut().last_slot = Some(index);
        Ok(slot)
    }

    #[inline(never)]
    fn element_address(
        &self,
        pointer: Value,
        next_index: Supply<'_>,
        inbounds: bool,
    ) -> Result<Value, String> {
        let source = self.pointee(pointer)?;
        self.contents.borrow().layout(source)?;
        let mut operands = Vec::with_capacity(4);
        operands.push(pointer.at);
        operands.push(self.offset(next_index().ok_or("needs at least one index")?)?.at);
        let mut ty = source;
        while let Some(index) = next_index() {
            let index = if let TypeKind::Array { element, .. } = ty.kind() {
                ty = element;
                self.offset(index)?
            } else {
                let is_struct = self.contents.borrow().fields(ty).is_some();
                ensure!(is_struct, "too many indices: {ty} is no array or struct");
                let field = self.as_i128(self.offset(index)?).and_then(|n| u32::try_from(n).ok());
                let Some(field) = field else { bail!("a field of {ty} needs a constant index") };
                ty = self.contents.borrow().member(ty, field.into())?;
                self.scalar(I32, field.into())
            };
            operands.push(index.at);
        }
        let result = ty.ptr_in(pointer.ty.address_space().unwrap_or_default());
        self.emit(Op::Gep { source, inbounds }, result, &operands)
    }

    #[inline(never)]
    fn offset(&self, index: Operand) -> Result<Value, String> {
        let index = self.typed(index, index.ty().unwrap_or(I64), Sign::Signed)?;
        ensure!(index.ty.is_int(), "an index is an integer, not {}", index.ty);
        self.own(index).map(|_| index)
    }
}
