//! Conversions. A cast to the type that a value already has gives the value itself.

use super::builder::Builder;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::is_narrower;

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

    #[track_caller]
    pub(crate) fn cast(&self, op: CastOp, x: Value, to: Type) -> Value {
        self.build(op.mnemonic(), || {
            self.check_type(to)?;
            if x.ty == to && op.rules().is_none_or(|it| it.0.admits(to) && it.1.admits(to)) {
                return self.own(x);
            }
            if op != CastOp::BitCast || !to.is_pointer() {
                return self.emit(Op::Cast(op), to, &[x]);
            }
            self.check(Op::Cast(op), to, &[x])?;
            Ok(self.with_pointee(x, to))
        })
    }

    /// Only handles have pointees, so the sealed body will use `pointer` itself. With typed pointers
    /// a user can position the builder before the cast, so until then a placeholder stands for it.
    fn with_pointee(&self, pointer: Value, to: Type) -> Value {
        if pointer.is_constant() {
            return self.const_pointer_cast(pointer, to);
        }
        if !self.target().opaque_pointers()
            && let Ok(cast) = self.append(Op::Cast(CastOp::BitCast), to, &[pointer])
            && let Ref::Local(placeholder) = cast.at
        {
            self.draft.borrow_mut().replace(placeholder, pointer.at);
            return cast;
        }
        Value { ty: to, ..pointer }
    }
}
