//! Dispatches an instruction to the decoder of its opcode.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::Scalars;
use crate::ir::body::Inst;
use crate::ir::opcode::Op;
use crate::sim::code::Action;

impl Decoder<'_, '_> {
    pub(super) fn instruction(&mut self, index: u32, inst: &Inst) -> Decoded<Scalars> {
        let operands = self.body.operands_of(inst);
        let value = match inst.op {
            Op::Binary(op) => self.binary(op, inst, operands)?,
            Op::FNeg => self.negate(inst, operands[0])?,
            Op::Compare(predicate) => self.compare(predicate, operands)?,
            Op::Select => self.select(inst, operands)?,
            Op::Freeze => self.freeze(inst, operands[0])?,
            Op::Cast(op) => self.cast(op, index, operands[0])?,
            Op::Alloca { log2_align } => self.alloca(inst, operands, 1 << log2_align)?,
            Op::Load(memory) => self.load(index, operands[0], memory)?,
            Op::Store(memory) => self.store(operands, memory)?,
            Op::Gep { source, inbounds } => self.gep(index, operands, source, inbounds)?,
            Op::AtomicRmw(_, memory) | Op::CmpXchg(memory) => {
                self.atomic(inst, operands, memory)?
            }
            Op::Fence(_) => self.effect(Action::Fence { device: true }, &[]),
            Op::ExtractElement | Op::InsertElement => self.element(operands)?,
            Op::ShuffleVector => self.shuffle_vector(operands)?,
            Op::ExtractValue(member) | Op::InsertValue(member) => self.member(operands, member)?,
            Op::Call(_) => self.call(inst, operands)?,
            Op::Asm(index) => self.assembly(index, inst.ty, operands)?,
            // `flow` decodes phis and terminators.
            _ => Scalars::new(),
        };
        Ok(self.require_range(index, value))
    }
}
