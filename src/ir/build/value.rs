//! The handles that users hold: values, blocks, instructions and functions.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::ir::data::{BlockId, InstId, Ref, Type, VOID};
use crate::ir::rules::Typed;

/// The module or function that a handle belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner(u32);

impl Owner {
    /// Owns what failed calls return.
    pub const NOBODY: Owner = Owner(0);

    pub fn fresh() -> Owner {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Owner(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// An SSA value or a constant. It is `Copy`, and typed at run time.
///
/// Constants may be used anywhere in their module, and other values in their function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) owner: Owner,
    pub(crate) ty: Type,
    pub(crate) at: Ref,
}

impl Value {
    /// What a failed call returns. Every check refuses it, and only the first refusal is kept.
    pub(crate) const INVALID: Value =
        Value { owner: Owner::NOBODY, ty: Type::INVALID, at: Ref::Local(InstId::FIRST) };

    /// The value's type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// Whether the value is a constant, which includes the addresses of globals and functions.
    pub fn is_constant(self) -> bool {
        self.at.is_constant()
    }

    pub(super) fn typed(self) -> Typed {
        Typed { ty: self.ty, at: self.at }
    }
}

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(crate) owner: Owner,
    pub(crate) id: BlockId,
}

impl Block {
    pub(super) fn operand(self) -> Value {
        Value { owner: self.owner, ty: VOID, at: Ref::Block(self.id) }
    }
}

/// An instruction, with or without a result. A [`Value`] converts to the one that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub(crate) owner: Owner,
    pub(crate) at: Ref,
}

impl From<Value> for Instruction {
    fn from(value: Value) -> Instruction {
        Instruction { owner: value.owner, at: value.at }
    }
}

/// A function of a module. It converts to a [`Value`], its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(super) Value);

impl Function {
    pub(crate) const INVALID: Function = Function(Value::INVALID);

    /// The function's type.
    pub fn ty(self) -> Type {
        self.0.ty.pointee().unwrap_or(Type::INVALID)
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Value {
        function.0
    }
}
