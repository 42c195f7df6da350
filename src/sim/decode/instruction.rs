//! Dispatches an instruction to the decoder of its opcode.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::{Scalars, width};
use crate::ir::{Inst, Op, Ordering};
use crate::sim::code::Action;

impl Decoder<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst<'_>) -> Decoded<Scalars> {
        let operands = inst.operands;
        let atomic = inst.op.atomicity();
        let implied = |(ordering, scope)| Action::Fence { ordering, scope, implied: true };
        if let Some(atomic) = atomic.filter(|(ordering, _)| ordering.releases()) {
            self.effect(implied(atomic), &[]);
        }
        let value = match inst.op {
            Op::Binary(op, _) => self.binary(op, inst, operands)?,
            Op::FNeg(_) => self.negate(inst, operands[0])?,
            Op::Compare(predicate, _) => self.compare(predicate, operands)?,
            Op::Select => self.select(inst, operands)?,
            Op::Freeze => self.freeze(inst, operands[0])?,
            Op::Cast(op) => self.cast(op, inst)?,
            Op::Alloca(ty, align) => self.alloca(ty, operands, align.bytes())?,
            Op::Load(memory) => self.load(inst, memory)?,
            Op::Store(ty, memory) => self.store(inst, ty, memory)?,
            Op::Gep(source, inbounds) => self.gep(inst.id, operands, source, inbounds)?,
            Op::AtomicRmw(_, memory) | Op::CmpXchg(memory) => self.atomic(inst, memory)?,
            Op::Fence(ordering, scope) => {
                self.effect(Action::Fence { ordering, scope, implied: false }, &[])
            }
            Op::ExtractElement | Op::InsertElement => self.element(operands)?,
            Op::ShuffleVector => self.shuffle_vector(operands)?,
            Op::ExtractValue(member) | Op::InsertValue(member) => self.member(operands, member)?,
            Op::Call(..) => self.call(inst, operands)?,
            Op::Asm(id) => self.assembly(id, inst)?,
            Op::CheckIndex(dim) => {
                let width = width(self.type_of(operands[0]));
                let inputs = self.flatten_operands(operands)?;
                self.effect(Action::CheckIndex { dim, width }, &inputs)
            }
            // `function` decodes the parameters, and `flow` the phis and terminators.
            Op::Param | Op::Placeholder | Op::Phi => Scalars::new(),
            Op::Comment(_) | Op::DebugValue(..) => Scalars::new(),
            Op::Invoke(_) | Op::Resume | Op::IndirectBr | Op::LandingPad(_) | Op::VaArg => {
                return Err(format!("`{}`", inst.op.mnemonic()));
            }
            Op::Br | Op::CondBr | Op::Switch | Op::Ret | Op::Unreachable => Scalars::new(),
        };
        if let Some((_, scope)) = atomic.filter(|(ordering, _)| ordering.acquires()) {
            self.effect(implied((Ordering::Acquire, scope)), &[]);
        }
        Ok(self.require_range(inst, value))
    }
}
