//! Decodes arithmetic, comparisons, casts and pure intrinsics, one vector element at a time.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::scalar::{Scalar, Scalars, register_widths, used, width};
use crate::ir::{
    BinaryOp, CastOp, Flags, I1, I64, Inst, Intrinsic, Member, Op, Predicate, Ref, Type, eval, mask,
};
use crate::sim::code::{Action, SlowOp, ZERO};
use crate::sim::intrinsics;
use crate::sim::lane_ops::{self, LaneOp, OpParams};

impl Decoder<'_, '_> {
    /// Applies an operation to each element of up to three vectors, or once to scalars.
    fn per_element(
        &mut self,
        operands: &[Ref],
        mut op: impl FnMut(&mut Self, [Scalar; 3]) -> Scalar,
    ) -> Decoded<Scalars> {
        let values = operands.iter().map(|&operand| self.value(operand));
        let values = values.collect::<Decoded<Vec<_>>>()?;
        let element = |lane: usize| {
            let arg = |index| values.get(index).map_or([ZERO; 2], |v: &Scalars| v[lane % v.len()]);
            let args = [0, 1, 2].map(arg);
            let result = op(self, args);
            self.require_finite(result, args, self.type_of(operands[0]).scalar())
        };
        Ok((0..values[0].len()).map(element).collect())
    }

    fn fast(&mut self, op: LaneOp, params: OpParams, args: [Scalar; 3]) -> Scalar {
        [self.lanewise(op, params, &args.map(|[low, _]| low)), ZERO]
    }

    fn slow(&mut self, function: SlowOp, args: [Scalar; 3], ty: Type) -> Scalar {
        let result = self.fresh_scalar(ty);
        self.emit(Action::Slow(function), args.as_flattened(), used(&result, ty));
        result
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        inst: Inst<'_>,
        operands: &[Ref],
    ) -> Decoded<Scalars> {
        self.per_element(operands, |decoder, args| {
            decoder.binary_scalars(op, inst.op.flags(), inst.ty.scalar(), args)
        })
    }

    fn binary_scalars(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        ty: Type,
        args: [Scalar; 3],
    ) -> Scalar {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        if signed || matches!(op, BinaryOp::UDiv | BinaryOp::URem) {
            let check = Action::CheckDivision { width: width(ty), signed };
            self.emit(check, args[..2].as_flattened(), &[]);
        }
        match lane_ops::binary(op, flags, ty) {
            Some(fast) => self.fast(fast, OpParams::new(width(ty), flags, 0), args),
            None => {
                self.slow(Box::new(move |[x, y, _]| eval::binary(op, flags, ty, x, y)), args, ty)
            }
        }
    }

    pub(super) fn negate(&mut self, inst: Inst<'_>, operand: Ref) -> Decoded<Scalars> {
        let sign = [self.linker.number(1 << (width(inst.ty) - 1)), ZERO];
        self.per_element(&[operand], |decoder, [x, _, z]| {
            decoder.binary_scalars(BinaryOp::Xor, Flags::NONE, I64, [x, sign, z])
        })
    }

    pub(super) fn compare(&mut self, predicate: Predicate, operands: &[Ref]) -> Decoded<Scalars> {
        let ty = as_number(self.type_of(operands[0]));
        self.per_element(operands, |decoder, [x, y, _]| {
            decoder.compare_scalars(predicate, ty, [x, y])
        })
    }

    pub(super) fn compare_scalars(
        &mut self,
        predicate: Predicate,
        ty: Type,
        [x, y]: [Scalar; 2],
    ) -> Scalar {
        let slow = move |[x, y, _]: [u128; 3]| Some(eval::compare(predicate, ty, x, y).into());
        let args = [x, y, [ZERO; 2]];
        match lane_ops::compare(predicate, ty) {
            Some((fast, immediate)) => {
                self.fast(fast, OpParams::new(width(ty), Flags::NONE, immediate), args)
            }
            None => self.slow(Box::new(slow), args, I1),
        }
    }

    pub(super) fn cast(&mut self, op: CastOp, inst: Inst<'_>) -> Decoded<Scalars> {
        let operand = inst.operands[0];
        let (from, to) = (self.type_of(operand), inst.ty);
        self.provenance[inst.id] = self.provenance_of(operand).after_cast(op);
        let op = match op {
            CastOp::BitCast => {
                let regs = self.flatten_operands(&[operand])?;
                return Ok(self.reinterpret(&regs, &register_widths(from), to));
            }
            CastOp::PtrToInt | CastOp::IntToPtr if width(to) < width(from) => CastOp::Trunc,
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast | CastOp::ZExt => {
                return self.value(operand);
            }
            _ => op,
        };
        let (from, to) = (as_number(from), as_number(to));
        let params = OpParams::new(width(from), Flags::NONE, mask(width(to)) as u64);
        self.per_element(&[operand], |decoder, args| match lane_ops::cast(op, from, to) {
            Some(fast) => decoder.fast(fast, params, args),
            None => decoder.slow(Box::new(move |[x, ..]| eval::cast(op, from, to, x)), args, to),
        })
    }

    /// Decodes an intrinsic that computes its result from its operands alone, or gives `None`.
    pub(super) fn pure_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        result: Type,
        args: &[Ref],
    ) -> Decoded<Option<Scalars>> {
        let Some(&first) = args.first() else { return Ok(None) };
        let (ty, to) = (self.type_of(first).scalar(), result.scalar());
        if let Some((op, flag)) = intrinsics::overflowing(intrinsic) {
            let wrapped = self.per_element(args, |decoder, args| {
                decoder.binary_scalars(op, Flags::NONE, ty, args)
            })?;
            let test =
                move |[x, y, _]: [u128; 3]| Some(eval::binary(op, flag, ty, x, y).is_none().into());
            let overflowed =
                self.per_element(args, |decoder, args| decoder.slow(Box::new(test), args, I1))?;
            return Ok(Some([wrapped, overflowed].concat()));
        }
        if let Some(fast) = lane_ops::intrinsic(intrinsic, ty) {
            let params = OpParams::new(width(ty), Flags::NONE, 0);
            return self
                .per_element(args, |decoder, args| decoder.fast(fast, params, args))
                .map(Some);
        }
        if intrinsics::slow_op(intrinsic, ty, to).is_none() {
            return Ok(None);
        }
        let slow = || intrinsics::slow_op(intrinsic, ty, to).unwrap_or(Box::new(|_| None));
        self.per_element(args, |decoder, args| decoder.slow(slow(), args, to)).map(Some)
    }

    /// Applies a function of the slow path to scalars.
    pub(super) fn slow_intrinsic(
        &mut self,
        function: SlowOp,
        result: Type,
        args: &[Ref],
    ) -> Decoded<Scalars> {
        let mut scalars = [[ZERO; 2]; 3];
        for (scalar, &arg) in scalars.iter_mut().zip(args) {
            *scalar = self.scalar(arg)?;
        }
        Ok(vec![self.slow(function, scalars, result)])
    }

    /// Makes a result poison if the instruction's `nnan` or `ninf` is broken.
    fn require_finite(&mut self, result: Scalar, [x, y, _]: [Scalar; 3], ty: Type) -> Scalar {
        let flags = self.source.op.flags();
        let promises = flags.contains(Flags::NNAN) || flags.contains(Flags::NINF);
        match ty.float_format().filter(|_| promises && !matches!(self.source.op, Op::Cast(_))) {
            Some(format) => {
                let params = OpParams::new(width(ty), flags, format.largest() + 1);
                self.fast(lane_ops::REQUIRE_FINITE, params, [result, x, y])
            }
            None => result,
        }
    }

    /// Makes a load's or a call's result poison if it is outside its `range`, or null if `nonnull`.
    pub(super) fn require_range(&mut self, inst: Inst<'_>, value: Scalars) -> Scalars {
        let ty = as_number(inst.ty);
        let bound = |member: &Member| match *member {
            Member::Constant(bound) => self.data.scalar_bits(bound).unwrap_or(0),
            _ => 0,
        };
        let (start, end) =
            match (self.metadata(inst.id, "range"), self.metadata(inst.id, "nonnull")) {
                (Some([start, end]), _) => (bound(start), bound(end)),
                (_, Some(_)) => (1, 0),
                _ => return value,
            };
        let mask = mask(width(ty));
        let len = end.wrapping_sub(start) & mask;
        let args = [value[0], value[0], [self.linker.number(len as u64), ZERO]];
        let inside = move |[x, ..]: [u128; 3]| (x.wrapping_sub(start) & mask < len).then_some(x);
        vec![match width(ty) {
            ..=64 => self.fast(
                lane_ops::REQUIRE_RANGE,
                OpParams::new(width(ty), Flags::NONE, start as u64),
                args,
            ),
            _ => self.slow(Box::new(inside), args, ty),
        }]
    }
}

/// The type of a scalar or of a vector's lanes, with a pointer as its address.
fn as_number(ty: Type) -> Type {
    if ty.scalar().is_pointer() { I64 } else { ty.scalar() }
}
