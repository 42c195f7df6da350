//! The forms of instructions that state a type, for pointers that have no pointee.

use super::builder::Builder;
use super::call::CallOptions;
use super::memory::Access;
use super::operand::{Operand, Operands};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::address_space;

/// # Opaque pointers
///
/// These take any pointer, and ignore a pointee that it has. An address that they give has none.
/// A `store` or an atomic operation through a [`PTR`] has the type of its value.
///
/// ```
/// use llscribe::{F64, I32, Module, PTR, Target, Type};
///
/// let module = Module::new("demo", Target::host().with_llvm(15));
/// module.function("second", F64, [PTR], |b, [pair]| {
///     b.load_as(F64, b.struct_gep_as(Type::structure(&[I32, F64]), pair, 1))
/// });
/// assert!(module.finish()?.to_string().contains("load double, ptr %1"));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// Reads a value of a type.
    #[track_caller]
    pub fn load_as(&self, ty: Type, pointer: Value) -> Value {
        self.load_as_with(ty, pointer, Access::new())
    }

    /// An aligned, volatile or atomic [`load_as`](Self::load_as).
    #[track_caller]
    pub fn load_as_with(&self, ty: Type, pointer: Value, access: Access) -> Value {
        self.build("load", || Ok(self.load_with(self.pointing_to(ty, pointer)?, access)))
    }

    /// [`gep`](Self::gep), in memory of a type.
    #[track_caller]
    pub fn gep_as(&self, ty: Type, pointer: Value, indices: impl Operands) -> Value {
        self.build("gep", || without_pointee(self.gep(self.pointing_to(ty, pointer)?, indices)))
    }

    /// [`inbounds_gep`](Self::inbounds_gep), in memory of a type.
    #[track_caller]
    pub fn inbounds_gep_as(&self, ty: Type, pointer: Value, indices: impl Operands) -> Value {
        self.build("gep", || {
            without_pointee(self.inbounds_gep(self.pointing_to(ty, pointer)?, indices))
        })
    }

    /// The address of a field of a struct of a type.
    #[track_caller]
    pub fn struct_gep_as(&self, ty: Type, pointer: Value, field: u32) -> Value {
        self.inbounds_gep_as(ty, pointer, [0, field])
    }

    /// Calls a pointer as a function of a type.
    #[track_caller]
    pub fn call_as(&self, ty: Type, callee: impl Into<Value>, args: impl Operands) -> Value {
        self.call_with(callee, args, &CallOptions::new().signature(ty))
    }

    /// The pointer through which a value is written: an opaque one takes the value's type.
    pub(super) fn pointer_for(&self, pointer: Value, value: Operand) -> Checked<Value> {
        match value.ty() {
            _ if !pointer.ty.is_opaque_pointer() => Ok(pointer),
            Some(ty) => self.pointing_to(ty, pointer),
            None => bail!("{} gives the literal no type: make it a constant", pointer.ty),
        }
    }

    fn pointing_to(&self, ty: Type, pointer: Value) -> Checked<Value> {
        let space = address_space(self.own(pointer)?.ty)?;
        self.layout(ty).map(|_| Value { ty: ty.ptr_in(space), ..pointer })
    }
}

fn without_pointee(pointer: Value) -> Checked<Value> {
    Ok(Value { ty: Type::opaque_ptr(address_space(pointer.ty)?), ..pointer })
}
