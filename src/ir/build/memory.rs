//! Stack slots, loads, stores and addresses.

use super::builder::Builder;
use super::draft::Cursor;
use super::emit::ValueList;
use super::operand::{Operand, Operands};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules;

/// How [`Builder::load_with`] and [`Builder::store_with`] touch memory.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Access {
    align: Option<u64>,
    volatile: bool,
    ordering: Option<Ordering>,
    scope: Option<Scope>,
    racy: bool,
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

    /// Makes an atomic access indivisible and ordered for these threads, not for the device's.
    pub fn scope(self, scope: Scope) -> Access {
        Access { scope: Some(scope), ..self }
    }

    /// Says that the access may race, as when many threads set one flag, so that the simulator
    /// lets it. It is volatile, since LLVM may assume that other accesses do not race.
    pub fn racy(self) -> Access {
        Access { racy: true, ..self.volatile() }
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
            Ok(self.generic(self.emit(
                self.alloca_op(ty, None)?,
                self.slot_pointer(ty),
                &[count],
            )?))
        })
    }

    /// An `alloca` just as LLVM has it: at the insertion point, for one value or a count of them, and in
    /// the address space of the target's stack.
    #[track_caller]
    pub fn alloca_here(&self, ty: Type, count: Option<Value>, align: u64) -> Value {
        self.build("alloca", || {
            // Outside the entry block it takes new space each time, which only a count shows.
            let once = (self.cursor.get().block != BlockId::ENTRY).then(|| self.i32(1));
            self.emit(
                self.alloca_op(ty, Some(align))?,
                self.slot_pointer(ty),
                count.or(once).as_slice(),
            )
        })
    }

    /// Reads what a pointer points to.
    #[track_caller]
    pub fn load(&self, pointer: Value) -> Value {
        self.load_with(pointer, Access::new())
    }

    /// An aligned, volatile or atomic [`load`](Self::load).
    #[track_caller]
    pub fn load_with(&self, pointer: Value, access: Access) -> Value {
        self.build("load", || {
            let (ty, memory) = self.memory_use(pointer, access)?;
            self.emit(Op::Load(memory), ty, &[pointer]).inspect(|&it| self.mark(it, access))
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
        let value = value.into();
        self.build("store", || {
            let pointer = self.pointer_for(pointer, value)?;
            let (ty, memory) = self.memory_use(pointer, access)?;
            let operands = [pointer, self.stored(pointer, value)?];
            self.emit(Op::Store(ty, memory), VOID, &operands).inspect(|&it| self.mark(it, access))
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
        self.build("gep", || self.emit_gep(pointer, indices, false))
    }

    /// A [`gep`](Self::gep) that promises to stay within the allocation.
    #[track_caller]
    pub fn inbounds_gep(&self, pointer: Value, indices: impl Operands) -> Value {
        self.build("gep", || self.emit_gep(pointer, indices, true))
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
            self.unify([end.into(), start.into()], Sign::Either)?;
            let size = self.size_of(self.pointee(end)?);
            ensure!(size != 0, "what {} points to takes no bytes", end.ty);
            let bytes = self.sub(self.ptrtoint(end, I64), self.ptrtoint(start, I64));
            Ok(self.with(Flags::EXACT).sdiv(bytes, size))
        })
    }

    pub(crate) fn pointee(&self, pointer: Value) -> Checked<Type> {
        let Some(pointee) = self.own(pointer)?.ty.pointee() else {
            rules::address_space(pointer.ty)?;
            bail!("{} does not say what it points to: use load_as, gep_as or bitcast", pointer.ty);
        };
        Ok(pointee)
    }

    /// A value that may be written through a pointer.
    pub(super) fn stored(&self, pointer: Value, value: Operand) -> Checked<Value> {
        let pointee = self.pointee(pointer)?;
        if let Some(ty) = value.ty() {
            ensure!(ty.stands_for(pointee), "cannot write {ty} through {}", pointer.ty);
        }
        self.operand(value, pointee)
    }

    pub(super) fn memory_use(&self, pointer: Value, access: Access) -> Checked<(Type, MemoryUse)> {
        let (ty, Access { align, volatile, ordering, scope, .. }) =
            (self.pointee(pointer)?, access);
        ensure!(scope.is_none() || ordering.is_some(), "only an atomic access has a scope");
        let align = Align::new(align.unwrap_or(self.data.borrow().types.layout(ty)?.align))?;
        Ok((ty, MemoryUse::new(align, volatile, ordering, scope.unwrap_or_default())))
    }

    fn mark(&self, instruction: Value, access: Access) {
        if access.racy {
            self.attach(instruction, RACY, self.metadata(&[]));
        }
    }

    fn alloca_op(&self, ty: Type, align: Option<u64>) -> Checked<Op> {
        Ok(Op::Alloca(ty, Align::new(align.unwrap_or(self.layout(ty)?.align))?))
    }

    fn stack_slot(&self, ty: Type, align: Option<u64>) -> Checked<Value> {
        let (op, block, draft) = (self.alloca_op(ty, align)?, BlockId::ENTRY, self.draft.borrow());
        // An insertion point inside the entry block may come before the last slot.
        let inside_entry = self.cursor.get().block == block && self.is_inside_block();
        let last_slot = draft.last_slot.filter(|_| !inside_entry);
        let before = last_slot.map_or(draft.blocks[block].first, |slot| draft.links[slot].next);
        drop(draft);
        let here = self.cursor.replace(Cursor { block, before });
        let slot = self.emit(op, self.slot_pointer(ty), &[]).map(|slot| self.generic(slot));
        self.cursor.set(here);
        slot.inspect(|_| self.draft.borrow_mut().last_slot = self.last.get())
    }

    fn slot_pointer(&self, ty: Type) -> Type {
        ty.ptr_in(self.data.borrow().types.data_layout.stack_space)
    }

    /// On an AMD GPU the stack has an address space of its own.
    fn generic(&self, slot: Value) -> Value {
        match slot.ty.kind() {
            TypeKind::Pointer { pointee, space } if space.0 != 0 => {
                self.addrspacecast(slot, pointee.ptr())
            }
            _ => slot,
        }
    }

    fn emit_gep(&self, pointer: Value, indices: impl Operands, inbounds: bool) -> Checked<Value> {
        let source = self.pointee(pointer)?;
        let (mut operands, mut ty) = (ValueList::from_slice(&[pointer]), source);
        for index in indices.into_operands() {
            let mut index = self.operand_or(index, I64, Sign::Signed)?;
            // The first index steps over whole pointees, and keeps the type.
            if operands.len() > 1 {
                let field = self.as_i128(index).and_then(|number| u32::try_from(number).ok());
                if self.data.borrow().types.fields(ty).is_some() {
                    index = field.map_or(index, |field| self.scalar(I32, field.into()));
                }
                ty = rules::step_into(&self.data.borrow(), ty, &index.typed())?;
            }
            operands.push(index);
        }
        let result = ty.ptr_in(rules::address_space(pointer.ty)?);
        self.emit(Op::Gep(source, inbounds), result, &operands)
    }
}
