//! Vector operations.

use super::builder::Builder;
use super::operand::Operand;
use super::value::Value;
use crate::ir::data::*;

/// # Vectors
impl Builder<'_> {
    /// One lane of a vector.
    #[track_caller]
    pub fn extractelement(&self, vector: Value, lane: impl Into<Operand>) -> Value {
        let lane = lane.into();
        self.build("extractelement", || {
            let lane = self.operand_or(lane, I32, Sign::Unsigned)?;
            self.emit(Op::ExtractElement, vector.ty.scalar(), &[vector, lane])
        })
    }

    /// A vector with one lane replaced.
    #[track_caller]
    pub fn insertelement(
        &self,
        vector: Value,
        value: impl Into<Operand>,
        lane: impl Into<Operand>,
    ) -> Value {
        let (value, lane) = (value.into(), lane.into());
        self.build("insertelement", || {
            let value = self.operand(value, vector.ty.scalar())?;
            let lane = self.operand_or(lane, I32, Sign::Unsigned)?;
            self.emit(Op::InsertElement, vector.ty, &[vector, value, lane])
        })
    }

    /// A vector of chosen lanes, numbered through `x` and then `y`.
    #[track_caller]
    pub fn shufflevector(&self, x: Value, y: Value, lanes: &[u32]) -> Value {
        self.build("shufflevector", || {
            let len = u32::try_from(lanes.len()).unwrap_or(u32::MAX);
            let (ty, chosen) =
                (x.ty.scalar().vector(len), self.const_aggregate(I32.vector(len), lanes));
            self.check_type(ty)?;
            self.emit(Op::ShuffleVector, ty, &[x, y, chosen])
        })
    }

    /// A vector with one value in every lane.
    #[track_caller]
    pub fn splat(&self, value: Value, lanes: u32) -> Value {
        let ty = value.ty.vector(lanes);
        let (empty, lanes) = (self.undef(ty), ty.lanes().unwrap_or(0) as usize);
        if value.is_constant() {
            return self.const_aggregate(ty, vec![value; lanes]);
        }
        self.shufflevector(self.insertelement(empty, value, 0), empty, &vec![0; lanes])
    }

    /// A lane of a vector, which for a constant is a constant. A scalar stands for every lane.
    pub(crate) fn lane(&self, x: Value, lane: u32) -> Value {
        if x.ty.lanes().is_none() {
            return x;
        }
        let known = match self.data.borrow().constant(x.at) {
            Some(Constant::Aggregate(lanes)) => lanes.get(lane as usize).copied().map(Some),
            constant => (constant == Some(&Constant::Zero)).then_some(None),
        };
        match known {
            Some(Some(constant)) => self.handle(constant),
            Some(None) => self.zero(x.ty.scalar()),
            None => self.extractelement(x, lane),
        }
    }

    /// Applies a scalar operation to each lane of some vectors, or once to scalars.
    pub(crate) fn per_lane<const N: usize>(
        &self,
        operands: [Value; N],
        scalar: impl Fn([Value; N]) -> Value,
    ) -> Value {
        let Some(lanes) = operands[0].ty.lanes() else { return scalar(operands) };
        let lane = |lane| scalar(operands.map(|vector| self.lane(vector, lane)));
        let results: Vec<_> = (0..lanes).map(lane).collect();
        self.aggregate(results[0].ty.vector(lanes), results)
    }
}
