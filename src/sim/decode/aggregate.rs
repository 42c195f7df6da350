//! Decodes the instructions that select and rearrange scalars: `select`, `freeze`, and the vector
//! and aggregate operations.

use std::ops::Range;

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::{Scalar, Scalars, used};
use crate::ir::{Flags, I128, Inst, Predicate, Ref, Type};
use crate::sim::code::{Action, Reg, ZERO};
use crate::sim::lane_ops::{self, OpParams};

impl Decoder<'_, '_> {
    pub(super) fn select(&mut self, inst: Inst<'_>, operands: &[Ref]) -> Decoded<Scalars> {
        let conditions = self.value(operands[0])?;
        let arms = self.value(operands[1])?.into_iter().zip(self.value(operands[2])?);
        let scalars = conditions.iter().cycle().zip(arms).zip(self.linker.leaves(inst.ty)?);
        Ok(scalars.map(|((test, (yes, no)), leaf)| self.choose(test[0], yes, no, leaf)).collect())
    }

    fn choose(&mut self, condition: Reg, yes: Scalar, no: Scalar, ty: Type) -> Scalar {
        let chosen = self.fresh_scalar(ty);
        for (half, &output) in used(&chosen, ty).iter().enumerate() {
            self.emit(Action::Select, &[condition, yes[half], no[half]], &[output]);
        }
        chosen
    }

    pub(super) fn freeze(&mut self, inst: Inst<'_>, operand: Ref) -> Decoded<Scalars> {
        let (inputs, frozen) = (self.flatten_operands(&[operand])?, self.fresh_value(inst.ty)?);
        self.emit(Action::Freeze, &inputs, &self.flatten(&frozen, inst.ty)?);
        Ok(frozen)
    }

    /// `extractelement` or `insertelement`. A variable index becomes a chain of selects.
    pub(super) fn element(&mut self, operands: &[Ref]) -> Decoded<Scalars> {
        let (mut vector, ty) = (self.value(operands[0])?, self.type_of(operands[0]).scalar());
        let inserted = if operands.len() == 3 { Some(self.scalar(operands[1])?) } else { None };
        let lane = operands[operands.len() - 1];
        if let Some(lane) = self.data.scalar_bits(lane) {
            let Some(inserted) = inserted else { return Ok(vec![vector[lane as usize]]) };
            vector[lane as usize] = inserted;
            return Ok(vector);
        }
        let (lane, count) = (self.scalar(lane)?, self.linker.number(vector.len() as u64));
        let mut picked = vector[0];
        for (number, scalar) in (0..).zip(&mut vector) {
            let args = [lane, [self.linker.number(number), ZERO]];
            let [here, _] = self.compare_scalars(Predicate::Eq, I128, args);
            match inserted {
                Some(inserted) => *scalar = self.choose(here, inserted, *scalar, ty),
                None => picked = self.choose(here, *scalar, picked, ty),
            }
        }
        let [inside, _] = self.compare_scalars(Predicate::Ult, I128, [lane, [count, ZERO]]);
        let (params, one) = (OpParams::new(1, Flags::NONE, 1), self.linker.number(1));
        let require = |[low, high]: Scalar| {
            [self.lanewise(lane_ops::REQUIRE_RANGE, params, &[low, inside, one]), high]
        };
        let result = if inserted.is_some() { vector } else { vec![picked] };
        Ok(result.into_iter().map(require).collect())
    }

    pub(super) fn shuffle_vector(&mut self, operands: &[Ref]) -> Decoded<Scalars> {
        let both = [self.value(operands[0])?, self.value(operands[1])?].concat();
        let lanes = self.value(operands[2])?;
        Ok(lanes.iter().map(|lane| both[self.linker.bits_in(lane[0]) as usize]).collect())
    }

    /// `extractvalue` or `insertvalue`.
    pub(super) fn member(&mut self, operands: &[Ref], member: u32) -> Decoded<Scalars> {
        let mut whole = self.value(operands[0])?;
        let range = self.member_range(self.type_of(operands[0]), member as usize)?;
        let Some(&inserted) = operands.get(1) else { return Ok(whole[range].to_vec()) };
        whole[range].copy_from_slice(&self.value(inserted)?);
        Ok(whole)
    }

    /// The positions of a member's scalars among those of its aggregate.
    fn member_range(&self, ty: Type, member: usize) -> Decoded<Range<usize>> {
        let count = |ty| self.linker.leaves(ty).map(|leaves| leaves.len());
        let len = count(self.data.types.member(ty, member as u64)?)?;
        let start = match self.data.types.fields(ty) {
            Some((fields, _)) => fields[..member].iter().map(|&f| count(f)).sum::<Decoded<_>>()?,
            None => member * len,
        };
        Ok(start..start + len)
    }
}
