//! Comparisons, `select`, `freeze` and `phi`.

use crate::ir::builder::Builder;
use crate::ir::draft::NONE;
use crate::ir::error::ensure;

use crate::ir::lists::Gather;
use crate::ir::opcode::{Class, Op, Predicate, predicates};
use crate::ir::operand::{Operand, Sign};
use crate::ir::types::{I1, Type};
use crate::ir::value::{Block, Value};

macro_rules! comparison_methods {
    ($($variant:ident $name:ident $word:literal $class:ident $sign:ident $true:literal $doc:literal)*) => {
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
        self.choose(condition, [x.into(), y.into()])
    }

    #[inline(never)]
    #[track_caller]
    fn choose(&self, condition: Value, operands: [Operand; 2]) -> Value {
        self.build("select", || {
            let [x, y] = self.alike(operands, None, Sign::Either)?;
            let fits = condition.ty == I1 || condition.ty == x.ty.with_scalar(I1);
            ensure!(fits, "the condition is {}, but must be i1", condition.ty);
            let operands = [self.own(condition)?, x.at, y.at];
            let folded = self.fold_select(condition, x, y);
            folded.map_or_else(|| self.emit(Op::Select, x.ty, &operands), Ok)
        })
    }

    /// Whether a pointer is null, or an integer zero.
    #[track_caller]
    pub fn is_null(&self, x: Value) -> Value {
        self.eq(x, self.zero(x.ty))
    }

    /// `x`, or some fixed value if it is poison or `undef`.
    #[inline(never)]
    #[track_caller]
    pub fn freeze(&self, x: Value) -> Value {
        self.build("freeze", || self.emit(Op::Freeze, x.ty, &[self.own(x)?]))
    }

    /// A phi at the top of the current block, to be filled by [`add_incoming`](Self::add_incoming).
    #[inline(never)]
    #[track_caller]
    pub fn phi(&self, ty: Type) -> Value {
        self.build("phi", || {
            self.contents.borrow().check_sized(ty)?.check_value_size(ty)?;
            let mut cursor = self.cursor.get();
            ensure!(cursor.block != 0, "the entry block has no predecessors to choose between");
            let draft = self.draft.borrow();
            let previous = draft.before(cursor);
            if previous != NONE && !draft.is_phi(previous) {
                cursor = draft.after_phis(cursor.block);
            }
            drop(draft);
            self.emit_elsewhere(cursor, Op::Phi, ty)
        })
    }

    /// A phi with its values, each for control that comes from a block. More can be added.
    #[track_caller]
    pub fn phi_of(&self, incoming: impl IntoIterator<Item = (Value, Block)>) -> Value {
        let incoming = incoming.into_iter().gather();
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
        self.checked("add_incoming", self.extend_phi(phi, value.into(), from));
    }

    #[inline(never)]
    fn extend_phi(&self, phi: Value, value: Operand, from: Block) -> Result<(), String> {
        let index = self.inst_index(phi.into())?;
        let (value, from) = (self.operand(value, phi.ty)?.at, self.block_index(from)?);
        let mut draft = self.draft.borrow_mut();
        ensure!(draft.is_phi(index), "the value is no phi");
        draft.add_incoming(index, value, from);
        Ok(())
    }

    #[inline(never)]
    #[track_caller]
    fn compare(&self, predicate: Predicate, operands: [Operand; 2]) -> Value {
        self.build(predicate.method(), || {
            let (class, sign) = predicate.rules();
            let [x, y] = self.alike(operands, Some(class), sign)?;
            let (op, ty) = (Op::Compare(predicate), x.ty.with_scalar(I1));
            match self.fold_compare(predicate, x, y) {
                Some(folded) => Ok(folded),
                None if class == Class::Float => self
                    .portable_compare(predicate, x, y)
                    .unwrap_or_else(|| self.emit_float(op, ty, &[x.at, y.at])),
                None => self.emit(op, ty, &[x.at, y.at]),
            }
        })
    }
}
