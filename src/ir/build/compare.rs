//! Comparisons, `select`, `freeze` and `phi`.

use itertools::Itertools;

use super::builder::Builder;
use super::operand::Operand;
use super::value::{Block, Value};
use crate::ir::data::*;

macro_rules! comparison_methods {
    ($($variant:ident $name:ident $class:ident $sign:ident $true:literal $doc:literal)*) => {
        /// # Comparisons
        impl Builder<'_> {$(
            #[doc = $doc]
            #[track_caller]
            pub fn $name(&self, x: impl Into<Operand>, y: impl Into<Operand>) -> Value {
                self.compare(Predicate::$variant, [x.into(), y.into()])
            }
        )*}
    };
}
predicates!(comparison_methods);

/// # Choices
impl Builder<'_> {
    /// `if condition { x } else { y }` with no branch, lane by lane if the condition is a vector.
    #[track_caller]
    pub fn select(&self, condition: Value, x: impl Into<Operand>, y: impl Into<Operand>) -> Value {
        let arms = [x.into(), y.into()];
        self.build("select", || {
            let [x, y] = self.unify(arms, Sign::Either)?;
            self.emit(Op::Select, x.ty, &[condition, x, y])
        })
    }

    /// Whether a pointer is null, or an integer zero.
    #[track_caller]
    pub fn is_null(&self, x: Value) -> Value {
        self.eq(x, self.zero(x.ty))
    }

    /// `x`, or some fixed value if it is poison or `undef`.
    #[track_caller]
    pub fn freeze(&self, x: Value) -> Value {
        self.build("freeze", || self.emit(Op::Freeze, x.ty, &[x]))
    }

    /// A phi at the top of the current block, to be filled by [`add_incoming`](Self::add_incoming).
    #[track_caller]
    pub fn phi(&self, ty: Type) -> Value {
        self.build("phi", || {
            let (draft, mut cursor) = (self.draft.borrow(), self.cursor.get());
            ensure!(cursor.block != BlockId::ENTRY, "the entry block has no predecessors");
            if draft.before(cursor).is_some() && !draft.is_phi(draft.before(cursor)) {
                cursor = draft.after_phis(cursor.block);
            }
            drop(draft);
            self.check_type(ty)?;
            self.emit_at(cursor, Op::Phi, ty)
        })
    }

    /// A phi with its values, each for control that comes from a block. More can be added.
    #[track_caller]
    pub fn phi_of(&self, incoming: impl IntoIterator<Item = (Value, Block)>) -> Value {
        let incoming = incoming.into_iter().collect_vec();
        self.build("phi", || {
            let phi = self.phi(incoming.first().ok_or("no value gives it a type: use phi")?.0.ty);
            for (value, from) in incoming {
                self.add_incoming(phi, value, from);
            }
            Ok(phi)
        })
    }

    /// Gives a phi its value for control that comes from a block, by however many edges.
    #[track_caller]
    pub fn add_incoming(&self, phi: Value, value: impl Into<Operand>, from: Block) {
        let value = value.into();
        self.attempt("add_incoming", || {
            let (inst, value) = (self.defining_inst(phi.into())?, self.operand(value, phi.ty)?);
            self.own(from.operand())?;
            let mut draft = self.draft.borrow_mut();
            ensure!(draft.is_phi(Some(inst)), "the value is no phi");
            draft.add_incoming(inst, value.at, from.id);
            Ok(())
        });
    }

    #[track_caller]
    pub(crate) fn compare(&self, predicate: Predicate, operands: [Operand; 2]) -> Value {
        self.build(predicate.method(), || {
            let (class, sign) = predicate.rules();
            let operands = self.unify(operands, sign)?;
            let flags = if class == Class::Float { self.fast_math.get() } else { Flags::NONE };
            self.emit(Op::Compare(predicate, flags), operands[0].ty.with_scalar(I1), &operands)
        })
    }
}
