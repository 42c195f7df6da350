//! Dispatches an instruction to the decoder of its opcode.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::Scalars;
use crate::ir::{Inst, Op};
use crate::sim::code::Action;

impl Decoder<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst<'_>) -> Decoded<Scalars> {
        let operands = inst.operands;
        let value = match inst.op {
            Op::Binary(op, _) => self.binary(op, inst, operands)?,
            Op::FNeg(_) => self.negate(inst, operands[0])?,
            Op::Compare(predicate, _) => self.compare(predicate, operands)?,
            Op::Select => self.select(inst, operands)?,
            Op::Freeze => self.freeze(inst, operands[0])?,
            Op::Cast(op) => self.cast(op, inst)?,
            Op::Alloca(ty, align) => self.alloca(ty, operands, align.bytes())?,
            Op::Load(memory) => self.load(inst, memory)?,
            Op::Store(ty, memory) => self.store(ty, operands, memory)?,
            Op::Gep(source, inbounds) => self.gep(inst.id, operands, source, inbounds)?,
            Op::AtomicRmw(_, memory) | Op::CmpXchg(memory) => {
                self.atomic(inst, operands, memory)?
            }
            Op::Fence(..) => self.effect(Action::Fence { device: true }, &[]),
            Op::ExtractElement | Op::InsertElement => self.element(operands)?,
            Op::ShuffleVector => self.shuffle_vector(operands)?,
            Op::ExtractValue(member) | Op::InsertValue(member) => self.member(operands, member)?,
            Op::Call(..) => self.call(inst, operands)?,
            Op::Asm(id) => self.assembly(id, inst.ty, operands)?,
            // `function` decodes the parameters, and `flow` the phis and terminators.
            Op::Param | Op::Comment(_) | Op::Phi => Scalars::new(),
            Op::Br | Op::CondBr | Op::Switch | Op::Ret | Op::Unreachable => Scalars::new(),
        };
        Ok(self.require_range(inst, value))
    }
}
