//! Vector operations.

use crate::ir::builder::Builder;
use crate::ir::error::{bail, ensure};
use crate::ir::lists::Gather;
use crate::ir::opcode::Op;
use crate::ir::operand::{Operand, Sign};
use crate::ir::types::{I32, Type};
use crate::ir::value::{Ref, Value};

/// What gives the current lane of an operand.
type Lane<'a> = &'a dyn Fn(Value) -> Value;

/// # Vectors
impl Builder<'_> {
    /// One lane of a vector.
    #[track_caller]
    pub fn extractelement(&self, vector: Value, lane: impl Into<Operand>) -> Value {
        self.extract_lane(vector, lane.into())
    }

    #[inline(never)]
    #[track_caller]
    fn extract_lane(&self, vector: Value, lane: Operand) -> Value {
        self.build("extractelement", || {
            let operands = [self.own(vector)?, self.lane(vector, lane)?];
            self.emit(Op::ExtractElement, vector.ty.scalar(), &operands)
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
            let lane = self.lane(vector, lane)?;
            let operands = [self.own(vector)?, self.operand(value, vector.ty.scalar())?.at, lane];
            self.emit(Op::InsertElement, vector.ty, &operands)
        })
    }

    /// A vector of chosen lanes, numbered through `x` and then `y`.
    #[track_caller]
    pub fn shufflevector(&self, x: Value, y: Value, lanes: &[u32]) -> Value {
        self.build("shufflevector", || {
            self.alike([x.into(), y.into()], None, Sign::Either)?;
            let count = 2 * lane_count(x)?;
            ensure!(
                lanes.iter().all(|&lane| lane < count),
                "there are only {count} lanes to choose"
            );
            let len = u32::try_from(lanes.len()).unwrap_or(u32::MAX);
            let ty = x.ty.scalar().vector(len);
            self.contents.borrow().check_type(ty)?;
            let mask = self.const_aggregate(I32.vector(len), lanes);
            self.emit(Op::ShuffleVector, ty, &[x.at, y.at, self.own(mask)?])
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

    /// Applies a scalar operation to each lane of operands of type `ty`, or once to scalars.
    pub(crate) fn per_lane(&self, ty: Type, scalar: &dyn Fn(Lane<'_>) -> Value) -> Value {
        let Some(lanes) = ty.lanes() else { return scalar(&|value| value) };
        let lane = |lane| scalar(&|vector| self.extractelement(vector, lane));
        let results = (0..lanes).map(lane).gather();
        self.aggregate(results[0].ty.vector(lanes), results)
    }

    fn lane(&self, vector: Value, lane: Operand) -> Result<Ref, String> {
        let count = lane_count(vector)?;
        let lane = self.typed(lane, lane.ty().unwrap_or(I32), Sign::Unsigned)?;
        ensure!(lane.ty.is_int(), "a lane is an integer, not {}", lane.ty);
        if let Some(lane) = self.as_u128(lane) {
            ensure!(lane < count.into(), "{} has no lane {lane}", vector.ty);
        }
        self.own(lane)
    }
}

fn lane_count(vector: Value) -> Result<u32, String> {
    let Some(lanes) = vector.ty.lanes() else { bail!("needs a vector, but got {}", vector.ty) };
    Ok(lanes)
}
