//! Faults in conversions, and the types that an llc lacks.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::{CastOp::*, *};
use crate::ir::rules::Intrinsic::{FptosiSat, FptouiSat};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`bfloat` on a CPU",
        affects: CPU,
        symptom: "llc 14 fails",
        finds: UsedType(|ty| ty == BF16),
        remedy: Refuse("bfloat needs a GPU: use i16, and convert with the math module"),
    },
    Quirk {
        name: "`bfloat` on a GPU",
        affects: GPU.before_llvm(19),
        symptom: "ptxas fails",
        finds: UsedType(|ty| ty == BF16),
        remedy: Refuse("bfloat needs with_llvm(19): or use i16, and convert with the math module"),
    },
    Quirk {
        name: "A conversion between a float and an integer over 64 bits",
        affects: GPU,
        symptom: "llc fails",
        finds: Cast(&[FPToSI, FPToUI, SIToFP, UIToFP], converts_a_wide_integer),
        remedy: Refuse("a GPU converts no integer of over 64 bits: use i64 in between"),
    },
    Quirk {
        name: "`fptosi_sat`, `fptoui_sat` to over 64 bits",
        affects: GPU,
        symptom: "llc fails",
        finds: CallOf(&[FptosiSat, FptouiSat], converts_a_wide_integer),
        remedy: Refuse("a GPU converts no integer of over 64 bits: use i64 in between"),
    },
    Quirk {
        name: "`fptosi_sat`, `fptoui_sat` to `i1`",
        affects: ANY,
        symptom: "Several llcs give wrong values",
        finds: CallOf(&[FptosiSat, FptouiSat], |it| width(it.inst.ty) == 1),
        remedy: Rewrite(|b, it| match it.intrinsic {
            Some(FptouiSat) => b.foge(it.arg(0), 1),
            _ => b.fole(it.arg(0), -1),
        }),
    },
    Quirk {
        name: "`fptosi`, `fptoui` to `i1`",
        affects: GPU,
        symptom: "llc tests for zero",
        finds: Cast(&[FPToSI, FPToUI], |it| width(it.inst.ty) == 1),
        remedy: Rewrite(|b, it| b.foge(b.fabs(it.arg(0)), 1)),
    },
    Quirk {
        name: "`sitofp` from `i1`",
        affects: GPU,
        symptom: "llc gives 1 for `true`",
        finds: Cast(&[SIToFP], |it| width(it.operand_type(0)) == 1),
        remedy: Rewrite(|b, it| b.select(it.arg(0), b.constant(it.result.ty, -1), 0)),
    },
    Quirk {
        name: "`fpext`, `fptrunc` of a vector, from or to 16 bits",
        affects: GPU,
        symptom: "llc 14 and 16 can merge it with a load or a store, and drop the conversion",
        finds: Cast(&[FPExt, FPTrunc], converts_narrow_lanes),
        remedy: Rewrite(cast_each_lane),
    },
    Quirk {
        name: "`trunc` of a vector to lanes under 8 bits",
        affects: GPU,
        symptom: "llc 19 and 22 merge it with a store, and write whole bytes",
        finds: Cast(&[Trunc], |it| it.inst.ty.lanes().is_some() && width(it.inst.ty) < 8),
        remedy: Rewrite(cast_each_lane),
    },
    Quirk {
        name: "`addrspacecast` of a vector",
        affects: ANY,
        symptom: "llc 14 to 18 fail",
        finds: Cast(&[AddrSpaceCast], |it| it.inst.ty.lanes().is_some()),
        remedy: Rewrite(cast_each_lane),
    },
];

fn converts_a_wide_integer(it: &Site<'_>) -> bool {
    width(it.inst.ty).max(width(it.operand_type(0))) > 64
}

fn converts_narrow_lanes(it: &Site<'_>) -> bool {
    it.inst.ty.lanes().is_some() && width(it.inst.ty).min(width(it.operand_type(0))) == 16
}

fn cast_each_lane(b: &Builder<'_>, cast: &Original) -> Value {
    let Op::Cast(op) = cast.op else { return cast.result };
    b.per_lane(cast.args(), |[lane]| b.cast(op, lane, cast.result.ty.scalar()))
}
