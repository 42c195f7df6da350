//! What every instruction goes through: its operands must come from this function, literals get
//! their types, the type rule applies, constants fold, and the rest joins the draft.

use smallvec::SmallVec;

use super::builder::Builder;
use super::draft::{Cursor, Draft};
use super::operand::{Given, Operand};
use super::value::{Instruction, Value};
use crate::ir::data::*;
use crate::ir::rules::{self, Typed};

const NO_TYPE: &str = "a literal has no other operand to take a type from: make it a constant";

/// An instruction's operands, which are seldom many.
pub(super) type ValueList = SmallVec<[Value; 6]>;

impl Builder<'_> {
    /// Checks that this function may use a value or a block.
    pub(crate) fn own(&self, value: Value) -> Checked<Value> {
        let local = value.owner == self.local_owner;
        match value.at {
            Ref::Local(_) if !local => bail!("the {} belongs to another function", value.ty),
            Ref::Local(_) => ensure!(value.ty != VOID, "the operand is the result of a void call"),
            Ref::Block(_) => ensure!(local, "the block belongs to another function"),
            _ => self.check_constant(value)?,
        }
        Ok(value)
    }

    /// An operand that must have type `ty`.
    pub(crate) fn operand(&self, operand: Operand, ty: Type) -> Checked<Value> {
        self.own(self.typed(operand, ty, Sign::Either)?)
    }

    /// An operand of any type. A literal takes the type `default`.
    pub(crate) fn operand_or(&self, operand: Operand, default: Type, sign: Sign) -> Checked<Value> {
        self.own(self.typed(operand, operand.ty().unwrap_or(default), sign)?)
    }

    /// Operands of one type, which the literals among them take.
    pub(crate) fn unify<const N: usize>(
        &self,
        all: [Operand; N],
        sign: Sign,
    ) -> Checked<[Value; N]> {
        let ty = all.iter().find_map(|operand| operand.ty()).ok_or(NO_TYPE)?;
        let mut values = [Value::INVALID; N];
        for (slot, operand) in values.iter_mut().zip(all) {
            *slot = match operand.0 {
                Given::Value(value) if self.own(value)?.ty == ty => value,
                Given::Value(value) if value.ty.stands_for(ty) => Value { ty, ..value },
                Given::Value(value) => bail!("operands are {ty} and {}", value.ty),
                Given::Literal(_) => self.typed(operand, ty, sign)?,
            };
        }
        Ok(values)
    }

    pub(super) fn inst_id(&self, Instruction { owner, at }: Instruction) -> Checked<InstId> {
        let Ref::Local(id) = at else {
            bail!("the value is a constant, perhaps by folding, not an instruction");
        };
        ensure!(owner == self.local_owner, "the instruction belongs to another function");
        ensure!(self.draft.borrow().insts.op(id) != Op::Param, "a parameter is no instruction");
        Ok(id)
    }

    /// Like [`inst_id`](Self::inst_id), but a cast between pointees stands for what it casts.
    pub(super) fn defining_inst(&self, instruction: Instruction) -> Checked<InstId> {
        let id = self.inst_id(instruction)?;
        Ok(if let Ref::Local(id) = self.draft.borrow().resolve(Ref::Local(id)) { id } else { id })
    }

    pub(crate) fn emit(&self, op: Op, ty: Type, operands: &[Value]) -> Checked<Value> {
        self.check(op, ty, operands)?;
        self.fold_or_append(op, ty, operands)
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn fold_or_append(&self, op: Op, ty: Type, operands: &[Value]) -> Checked<Value> {
        // Only on integers does an identity fold an instruction whose first operand is computed.
        let may_fold = ty.is_int() || operands.first().is_some_and(|first| first.is_constant());
        match may_fold.then(|| self.folded(op, ty, operands)).flatten() {
            Some(folded) => Ok(folded),
            None => self.append(op, ty, operands),
        }
    }

    /// Emits an instruction with no operands somewhere other than at the insertion point.
    pub(super) fn emit_at(&self, cursor: Cursor, op: Op, ty: Type) -> Checked<Value> {
        let here = self.cursor.replace(cursor);
        let result = self.emit(op, ty, &[]);
        self.cursor.set(here);
        result
    }

    pub(super) fn check(&self, op: Op, ty: Type, operands: &[Value]) -> Checked {
        let mut typed = SmallVec::<[Typed; 6]>::new();
        for &operand in operands {
            typed.push(self.own(operand)?.typed());
        }
        rules::check_instruction(&self.data.borrow(), self.function_type, op, ty, &typed)
    }

    /// Puts an instruction that has been checked at the insertion point.
    #[inline(always)]
    #[track_caller]
    pub(super) fn append(&self, op: Op, ty: Type, operands: &[Value]) -> Checked<Value> {
        let (draft, cursor) = (&mut *self.draft.borrow_mut(), self.cursor.get());
        if cursor.before.is_some() || draft.is_terminator(draft.before(cursor)) {
            check_position(draft, cursor, op)?;
        }
        let origin = self.origin_id(Origin { caller: self.caller(), source: self.source.get() });
        draft.insts.add(op, ty, origin, operands.iter().map(|operand| operand.at));
        let id = draft.link(cursor, self.discardable.get() && op.is_pure());
        self.last.set(Some(id));
        Ok(self.local(id, ty))
    }
}

/// Checks that an instruction may go somewhere other than the end of an open block.
fn check_position(draft: &Draft, cursor: Cursor, op: Op) -> Checked {
    let block = draft.strings.get(draft.blocks[cursor.block].name);
    let terminated = draft.is_terminator(draft.before(cursor));
    ensure!(!terminated, "block `{block}` has its terminator already");
    ensure!(!op.is_terminator(), "instructions follow in this block: use split_block");
    let is_pad = |it: InstId| matches!(draft.insts.op(it), Op::LandingPad(_));
    ensure!(
        op == Op::Phi || !cursor.before.is_some_and(is_pad),
        "only a phi can come before a landingpad"
    );
    require!(op == Op::Phi || !draft.is_phi(cursor.before), "only a phi can come before a phi")
}
