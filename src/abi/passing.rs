//! The ways in which C passes a value, and the facts about a type that decide among them.

use crate::ir::{Checked, bail, ensure};
use crate::{Module, Type, TypeKind};

/// No ABI passes a larger struct in registers.
const MAX_IN_REGISTERS: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    /// As LLVM passes the type itself.
    Direct,
    /// The same, but widened to 32 bits.
    Extended,
    /// Its bytes, as another type.
    As(Type),
    /// Its bytes, as two parameters of which the second starts at byte 8.
    Pair(Type, Type),
    /// A copy among the arguments on the stack.
    OnStack,
    /// A pointer to a copy that the caller makes.
    Indirect,
}

/// A type as an ABI sees it.
pub(super) struct CType {
    pub ty: Type,
    pub size: u64,
    pub align: u64,
    /// The numbers, pointers and vectors in it, unless it is too large for them to matter.
    pub leaves: Vec<Leaf>,
}

#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub ty: Type,
    pub offset: u64,
    pub size: u64,
}

impl CType {
    pub fn new(module: &Module, ty: Type) -> Checked<CType> {
        ensure!(
            !matches!(ty.kind(), TypeKind::Array { .. }),
            "C passes no array: use a pointer, or a struct of {ty}"
        );
        let (size, align) = (module.size_of(ty), module.align_of(ty));
        ensure!(size > 0, "C has no empty struct such as {ty}");
        let mut it = CType { ty, size, align, leaves: Vec::new() };
        if size <= MAX_IN_REGISTERS || !it.is_struct() {
            it.add_leaves(module, ty, 0)?;
        }
        Ok(it)
    }

    pub fn is_struct(&self) -> bool {
        matches!(self.ty.kind(), TypeKind::Struct { .. } | TypeKind::Named(_))
    }

    pub fn is_narrow_integer(&self) -> bool {
        self.ty.is_int() && self.size < 4
    }

    /// The integer that has all its bytes.
    pub fn integer(&self) -> Type {
        Type::int(8 * self.size as u32)
    }

    fn add_leaves(&mut self, module: &Module, ty: Type, offset: u64) -> Checked {
        let size = module.size_of(ty);
        match (ty.kind(), module.fields(ty)) {
            _ if size == 0 => Ok(()),
            (_, Some(fields)) => (0..).zip(fields).try_for_each(|(at, &field)| {
                self.add_leaves(module, field, offset + module.offset_of(ty, at))
            }),
            (TypeKind::Array { element, len }, _) => (0..len)
                .try_for_each(|at| self.add_leaves(module, element, offset + at * (size / len))),
            (TypeKind::Int(bits), _) if bits != 1 && u64::from(bits) != 8 * size => {
                bail!("C has no {ty}")
            }
            (TypeKind::Vector { .. }, _) if !matches!(size, 8 | 16) => {
                bail!(
                    "how C passes {ty} depends on its compiler's flags: use 8 or 16 bytes, or a pointer"
                )
            }
            _ => {
                self.leaves.push(Leaf { ty, offset, size });
                Ok(())
            }
        }
    }
}
