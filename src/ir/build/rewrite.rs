//! Reopens a sealed function, so that a rewrite can build with the calls that users have.

use itertools::Itertools;

use super::builder::Builder;
use super::draft::Cursor;
use super::inspect::Original;
use super::module::Module;
use super::value::{Block, Value};
use crate::ir::data::*;

impl Module {
    /// A builder on a sealed function, in which each instruction keeps its id.
    pub(crate) fn reopen(&self, id: FunctionId) -> Builder<'_> {
        let (mut draft, function) = (self.spare_draft.take(), self.function_handle(id));
        let mut data = self.data.borrow_mut();
        let FunctionData { definition, caller, .. } = data.function_to_rewrite(id);
        if let Definition::Sealed(body) = std::mem::replace(definition, Definition::Begun) {
            let params = body.insts.iter().take_while(|inst| inst.op == Op::Param);
            params.for_each(|param| draft.add_param(param.ty, param.origin));
            body.blocks.iter().for_each(|block| _ = draft.add_block(block.name, *caller));
            for block in body.blocks.ids() {
                draft.enter(block);
                for Inst { id, op, ty, origin, operands } in body.insts_of(block) {
                    // A draft keeps a phi's values apart from its instructions.
                    let apart = if op == Op::Phi { operands.len() } else { 0 };
                    draft.insts.add(op, ty, origin, operands[apart..].iter().copied());
                    draft.link(Cursor { block, before: None }, false);
                    for (&value, from) in operands[..apart].iter().tuples() {
                        draft.add_incoming(id, value, from.block().unwrap_or(block));
                    }
                }
            }
            let Body { names, attachments, labels, strings, .. } = body;
            draft.labels.0.extend(labels.iter());
            (draft.names, draft.attachments, draft.strings) = (names, attachments, strings);
        }
        Builder::new(self, function, draft)
    }
}

impl Builder<'_> {
    /// Runs `rewrite` just before an instruction, under its origin and its fast-math flags. What
    /// that gives takes the instruction's place, unless it is the instruction's own result.
    pub(crate) fn rewrite(&self, id: InstId, rewrite: impl FnOnce(&Original) -> Value) {
        let (original, origin) = (self.original(id), self.draft.borrow().insts.get(id).origin);
        let Origin { caller, source } = self.data.borrow().origins[origin];
        let _site = self.blame(Some(caller));
        self.source.set(source);
        self.become_innermost();
        self.fast_math.set(original.op.flags().without(Flags::NO_WRAP | Flags::EXACT));
        self.position_before(original.result);
        let replacement = rewrite(&original);
        if replacement != original.result && self.error().is_none() {
            self.draft.borrow_mut().replace(id, replacement.at);
        }
    }

    /// Puts the blocks that `build` makes where they would be if all had been built in order.
    #[cfg(all(test, feature = "hlo"))]
    pub(crate) fn in_place(&self, build: impl FnOnce()) {
        let (after, old) = (self.cursor.get().block.index(), self.draft.borrow().order.len());
        build();
        let draft = &mut *self.draft.borrow_mut();
        (*draft.order)[after + 1..].rotate_left(old - after - 1);
        for (place, &block) in draft.order.entries() {
            draft.blocks[block].sealed_id = Some(place);
        }
    }

    /// Emits the same instruction again, for a rewrite that only adds to it.
    pub(crate) fn copy(&self, it: &Original) -> Value {
        self.instruction(it.op, it.result.ty, &it.operands)
    }

    pub(crate) fn instruction(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.build(op.mnemonic(), || self.emit(op, ty, operands))
    }

    /// Changes an operand of the instruction that is being rewritten, and gives its result.
    pub(crate) fn amend_operand(&self, it: &Original, index: usize, value: Value) -> Value {
        if let Ref::Local(id) = it.result.at {
            self.draft.borrow_mut().insts.operands_mut(id.index()..id.index() + 1)[index] =
                value.at;
        }
        it.result
    }

    /// Gives a parameter the type that the function now has for it. Its users get what `convert`
    /// makes of it.
    pub(crate) fn retype_param(&self, index: usize, convert: impl FnOnce(Value) -> Value) {
        let (param, users) = (self.params()[index], 0..self.draft.borrow().insts.len());
        self.draft.borrow_mut().insts.set_type(InstId::new(index), param.ty);
        self.position_at_start(Block { owner: self.local_owner, id: BlockId::ENTRY });
        let (converted, draft) = (convert(param).at, &mut *self.draft.borrow_mut());
        let incoming = draft.incoming.iter_mut().map(|it| &mut it.value);
        let operands = draft.insts.operands_mut(users).iter_mut().chain(incoming);
        operands.filter(|it| **it == param.at).for_each(|it| *it = converted);
    }

    /// Changes what the call that is being rewritten says of its frame, and gives its result.
    pub(crate) fn amend_tail(&self, call: &Original, tail: Tail) -> Value {
        if let Op::Call(id, flags) = call.op {
            let calls = &mut self.data.borrow_mut().calls;
            let amended = CallData { tail: Some(tail), ..calls[id].clone() };
            self.amend(Op::Call(calls.intern(amended), flags));
        }
        call.result
    }

    /// Changes the attributes of the call that is being rewritten, and gives its result.
    pub(crate) fn amend_call(&self, call: &Original, edit: impl FnOnce(&mut Attributes)) -> Value {
        let (ModuleData { calls, assembly, .. }, mut op) = (&mut *self.data.borrow_mut(), call.op);
        if let Op::Call(id, _) | Op::Invoke(id) = &mut op {
            let mut amended = calls[*id].clone();
            edit(&mut amended.attributes);
            *id = calls.intern(amended);
        } else if let Op::Asm(id) = &mut op {
            let mut amended = assembly[*id].clone();
            edit(&mut amended.attributes);
            *id = assembly.intern(amended);
        }
        self.amend(op);
        call.result
    }

    /// Changes the opcode of the instruction that is being rewritten, and moves past it.
    pub(crate) fn amend(&self, op: Op) {
        let (mut draft, Cursor { block, before }) = (self.draft.borrow_mut(), self.cursor.get());
        if let Some(id) = before {
            draft.insts.set_op(id, op);
            self.cursor.set(Cursor { block, before: draft.links[id].next });
        }
    }
}
