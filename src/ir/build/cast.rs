//! Conversions. A cast to the type that a value already has gives the value itself.

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::opcode::{CastOp, Op, Width, cast_opcodes};
use crate::ir::types::{AddressSpace, Type};
use crate::ir::value::Value;

macro_rules! cast_methods {
    ($($variant:ident $name:ident $from:ident $to:ident $width:ident $doc:literal)*) => {
        /// # Casts
        ///
        /// A cast to the type that a value already has gives the value itself.
        impl Builder<'_> {$(
            #[doc = $doc]
            #[track_caller]
            pub fn $name(&self, x: Value, to: Type) -> Value {
                self.cast(CastOp::$variant, x, to)
            }
        )*}
    };
}
cast_opcodes!(cast_methods);

impl Builder<'_> {
    /// The same bits as another type of the same size, or a pointer with another pointee.
    #[track_caller]
    pub fn bitcast(&self, x: Value, to: Type) -> Value {
        self.cast(CastOp::BitCast, x, to)
    }

    /// An unsigned integer at another width.
    #[track_caller]
    pub fn zext_or_trunc(&self, x: Value, to: Type) -> Value {
        if is_narrower(to, x.ty) { self.trunc(x, to) } else { self.zext(x, to) }
    }

    /// A signed integer at another width.
    #[track_caller]
    pub fn sext_or_trunc(&self, x: Value, to: Type) -> Value {
        if is_narrower(to, x.ty) { self.trunc(x, to) } else { self.sext(x, to) }
    }

    /// A float at another width.
    #[track_caller]
    pub fn fpcast(&self, x: Value, to: Type) -> Value {
        if is_narrower(to, x.ty) { self.fptrunc(x, to) } else { self.fpext(x, to) }
    }

    /// A pointer with another pointee, or to or from the generic address space, or both.
    #[track_caller]
    pub fn pointer_cast(&self, x: Value, to: Type) -> Value {
        self.build("pointer_cast", || {
            let (from, into) = (x.ty.scalar().address_space(), to.scalar().address_space());
            ensure!(from.is_some() && into.is_some(), "{} and {to} must both be pointers", x.ty);
            Ok(if from == into { self.bitcast(x, to) } else { self.addrspacecast(x, to) })
        })
    }

    #[inline(never)]
    #[track_caller]
    fn cast(&self, op: CastOp, x: Value, to: Type) -> Value {
        self.build(op.mnemonic(), || {
            self.own(x)?;
            self.contents.borrow().check_type(to)?;
            check_cast(op, x.ty, to)?;
            if x.ty == to {
                return Ok(x);
            }
            if op == CastOp::BitCast && to.is_pointer() {
                if x.is_constant() {
                    return self.cast_constant_pointer(x, to);
                }
                if self.target().opaque_pointers() {
                    // Both are spelt `ptr`, so only the handle changes.
                    return Ok(Value { ty: to, ..x });
                }
            }
            let instead =
                self.fold_cast(op, x, to).map(Ok).or_else(|| self.portable_cast(op, x, to));
            instead.unwrap_or_else(|| self.emit(Op::Cast(op), to, &[x.at]))
        })
    }
}

fn is_narrower(ty: Type, other: Type) -> bool {
    ty.scalar().bits() < other.scalar().bits()
}

fn check_cast(op: CastOp, from: Type, to: Type) -> Result<(), String> {
    let spaces = (from.scalar().address_space(), to.scalar().address_space());
    let Some((takes, gives, width)) = op.rules() else {
        let size = |ty: Type| Some(ty.scalar().bits()? * ty.lanes().unwrap_or(1));
        if let (Some(a), Some(b)) = spaces {
            ensure!(a == b, "{from} and {to} are in different address spaces: use addrspacecast");
            ensure!(from.lanes() == to.lanes(), "{from} and {to} differ in their lanes");
        } else {
            ensure!(size(from).is_some() && size(to).is_some(), "cannot turn {from} into {to}");
            ensure!(size(from) == size(to), "{from} and {to} differ in size");
        }
        return Ok(());
    };
    let (takes_name, gives_name) = (takes.plural(), gives.plural());
    let classes = takes.admits(from) && gives.admits(to);
    ensure!(classes, "turns {takes_name} into {gives_name}, not {from} into {to}");
    ensure!(from.lanes() == to.lanes(), "{from} and {to} differ in their lanes");
    match (width, spaces) {
        _ if from == to => {}
        (Width::Narrower, _) => {
            ensure!(is_narrower(to, from), "{to} is not narrower than {from}");
        }
        (Width::Wider, _) => {
            ensure!(is_narrower(from, to), "{to} is not wider than {from}");
        }
        (_, (Some(a), Some(b))) => {
            ensure!(a != b, "{from} and {to} are in one address space: use bitcast");
            let generic = [a, b].contains(&AddressSpace::GENERIC);
            ensure!(generic, "{from} and {to} point into different memories");
        }
        _ => {}
    }
    Ok(())
}
