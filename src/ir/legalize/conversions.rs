//! Faults in conversions, and the types that an llc lacks.

use super::opaque::opaque;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::data::{CastOp::*, *};
use crate::ir::rules::Intrinsic::{FptosiSat, FptouiSat};
use crate::ir::target::{Family, Target};

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`bfloat`",
        affects: only("GPU, x86-64, AArch64, RISC-V", has_bfloat).before_llvm(19),
        symptom: "llc or ptxas fails",
        finds: UsedType(|ty| ty == BF16),
        remedy: Refuse("bfloat needs with_llvm(19): or use i16, and convert with the math module"),
    },
    Quirk {
        name: "`bfloat` on other CPUs",
        affects: only("Any other", |it| !has_bfloat(it)),
        symptom: "llc fails",
        finds: UsedType(|ty| ty == BF16),
        remedy: Refuse("this target has no bfloat: use i16, and convert with the math module"),
    },
    Quirk {
        name: "`x86_fp80`",
        affects: only("Any but x86", |it| !matches!(it.family(), Family::X86_64 | Family::X86)),
        symptom: "llc fails",
        finds: UsedType(|ty| ty == F80),
        remedy: Refuse("only x86 has x86_fp80: use double"),
    },
    Quirk {
        name: "`fp128`",
        affects: only("GPU, AMD GPU", |it| matches!(it.family(), Family::Nvptx | Family::Amdgpu)),
        symptom: "llc fails",
        finds: UsedType(|ty| ty == F128),
        remedy: Refuse("a GPU has no fp128: use double"),
    },
    Quirk {
        name: "An integer of over 128 bits",
        affects: GPU,
        symptom: "llc fails on some",
        finds: UsedType(Type::is_wide_int),
        remedy: Refuse("a GPU has no {ty}: use several i64"),
    },
    Quirk {
        name: "A division of such integers",
        affects: CPU.before_llvm(16),
        symptom: "llc fails",
        finds: Binary(&[BinaryOp::UDiv, BinaryOp::SDiv, BinaryOp::URem, BinaryOp::SRem], |it| {
            it.inst.ty.is_wide_int()
        }),
        remedy: Refuse("dividing {ty} needs a target with_llvm(16)"),
    },
    Quirk {
        name: "A conversion between such an integer and a float",
        affects: CPU.before_llvm(16),
        symptom: "llc fails",
        finds: Cast(&[FPToSI, FPToUI, SIToFP, UIToFP], |it| {
            it.inst.ty.is_wide_int() || it.operand_type(0).is_wide_int()
        }),
        remedy: Refuse("it needs a target with_llvm(16)"),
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
        name: "`fptosi`, `fptoui` to a vector of `i8` or `i16`",
        affects: GPU,
        symptom: "With llc 17, a lane that is out of range spoils its neighbours",
        finds: Cast(&[FPToSI, FPToUI], |it| {
            it.inst.ty.lanes().is_some() && matches!(it.inst.ty.scalar(), I8 | I16)
        }),
        remedy: Rewrite(|b, it| {
            let words = b.fptosi(it.arg(0), it.result.ty.with_scalar(I32));
            b.trunc(opaque(b, words), it.result.ty)
        }),
    },
    Quirk {
        name: "`fpext`, in a module with vectors of 8 floats or more",
        affects: GPU.before_llvm(21),
        symptom: "`opt` makes one of a vector from several, which llc drops",
        finds: Cast(&[FPExt], |it| {
            let is_long = |ty: &Type| ty.scalar().is_float() && ty.lanes() >= Some(8);
            let search = || it.data.used_types.keys().any(is_long);
            it.definition(0).is_some() && *it.facts.has_eight_floats.get_or_init(search)
        }),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "`sitofp` from `i1`",
        affects: GPU,
        symptom: "llc gives 1 for `true`",
        finds: Cast(&[SIToFP], |it| width(it.operand_type(0)) == 1),
        remedy: Rewrite(|b, it| b.select(it.arg(0), b.constant(it.result.ty, -1), 0)),
    },
    Quirk {
        name: "`sitofp` of what may be only 0 or -1, such as an extended `i1`",
        affects: GPU.before_llvm(20),
        symptom: "`opt` makes a `sitofp` from `i1` of it",
        finds: Cast(&[SIToFP], |it| {
            it.definition(0).is_some_and(|it| may_be_a_sign(&it, SIGN_DEPTH))
        }),
        remedy: HideFirstOperand,
    },
    Quirk {
        name: "`sitofp` from any other odd width",
        affects: GPU.before_llvm(17),
        symptom: "`opt` cancels it against an `fptosi`, and llc loses the sign in the `sext` that is left",
        finds: Cast(&[SIToFP], |it| !fills_bytes(it.operand_type(0))),
        remedy: Rewrite(|b, it| {
            let wider = Type::int(width(it.arg(0).ty).next_power_of_two().max(16));
            b.amend_operand(it, 0, b.sext(it.arg(0), it.arg(0).ty.with_scalar(wider)))
        }),
    },
    Quirk {
        name: "`fptosi` to one bit more than the float's precision",
        affects: ANY.before_llvm(15),
        symptom: "llc cancels it against an inexact `sitofp`",
        finds: Cast(&[FPToSI], |it| {
            let format = it.operand_type(0).scalar().float_format();
            format.is_some_and(|format| width(it.inst.ty) == format.mantissa_bits + 2)
        }),
        remedy: Rewrite(|b, it| {
            let wider = Type::int(width(it.result.ty).next_power_of_two());
            b.trunc(b.fptosi(it.arg(0), it.result.ty.with_scalar(wider)), it.result.ty)
        }),
    },
];

/// How many instructions back to look, and at how many operands of each: all those of a `select`.
/// Both keep the search short.
const SIGN_DEPTH: u32 = 4;
const SIGN_OPERANDS: usize = 3;

fn may_be_a_sign(it: &Site<'_>, depth: u32) -> bool {
    // `opt` may find that the other operands change nothing.
    let has_one_among_its_operands = || {
        let mut operands =
            (0..it.inst.operands.len().min(SIGN_OPERANDS)).filter_map(|at| it.definition(at));
        depth > 0 && operands.any(|it| may_be_a_sign(&it, depth - 1))
    };
    let chooses_ones = |arm| it.is_constant(arm, |bits| bits == mask(width(it.inst.ty)));
    match it.inst.op {
        Op::Cast(SExt | ZExt) if width(it.operand_type(0)) == 1 => true,
        Op::Cast(FPToSI) => {
            it.definition(0).is_some_and(|it| matches!(it.inst.op, Op::Select | Op::Phi))
        }
        Op::Select | Op::Phi if (0..it.inst.operands.len()).any(chooses_ones) => true,
        Op::Binary(BinaryOp::Sub, _) if it.is_constant(0, |bits| bits == 0) => true,
        Op::Binary(..) | Op::Cast(SExt | Trunc) | Op::Select | Op::Call(..) => {
            has_one_among_its_operands()
        }
        _ => false,
    }
}

fn has_bfloat(target: &Target) -> bool {
    matches!(target.family(), Family::Nvptx | Family::X86_64 | Family::AArch64 | Family::RiscV)
}

fn converts_a_wide_integer(it: &Site<'_>) -> bool {
    width(it.inst.ty).max(width(it.operand_type(0))) > 64
}
