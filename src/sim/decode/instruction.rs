//! Dispatches an instruction to the decoder of its opcode.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::{Scalars, width};
use crate::ir::{Inst, Op, Ordering, Scope};
use crate::sim::code::Action;

impl Decoder<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst<'_>) -> Decoded<Scalars> {
        let operands = inst.operands;
        let ordering = { inst.op }.memory_use().and_then(|memory| memory.ordering);
        if ordering.is_some_and(Ordering::releases) {
            self.effect(Action::Fence { device: true }, &[]);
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
            Op::Store(ty, memory) => self.store(ty, operands, memory)?,
            Op::Gep(source, inbounds) => self.gep(inst.id, operands, source, inbounds)?,
            Op::AtomicRmw(_, memory) | Op::CmpXchg(memory) => {
                self.atomic(inst, operands, memory)?
            }
            Op::Fence(_, scope) => {
                self.effect(Action::Fence { device: scope != Scope::Block }, &[])
            }
            Op::ExtractElement | Op::InsertElement => self.element(operands)?,
            Op::ShuffleVector => self.shuffle_vector(operands)?,
            Op::ExtractValue(member) | Op::InsertValue(member) => self.member(operands, member)?,
            Op::Call(..) => self.call(inst, operands)?,
            Op::Asm(id) => self.assembly(id, inst.ty, operands)?,
            Op::CheckIndex(dim) => {
                let size = self.data.scalar_bits(operands[1]).unwrap_or(0) as u64;
                let (width, [at, _]) =
                    (width(self.type_of(operands[0])), self.scalar(operands[0])?);
                self.effect(Action::CheckIndex { dim, width, size }, &[at])
            }
            // `function` decodes the parameters, and `flow` the phis and terminators.
            Op::Param | Op::Comment(_) | Op::Phi => Scalars::new(),
            Op::Br | Op::CondBr | Op::Switch | Op::Ret | Op::Unreachable => Scalars::new(),
        };
        if ordering.is_some_and(Ordering::acquires) {
            self.effect(Action::Fence { device: true }, &[]);
        }
        Ok(self.require_range(inst, value))
    }
}
