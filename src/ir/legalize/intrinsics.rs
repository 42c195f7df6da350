//! The intrinsics that users declare, and that some llc lacks for a GPU.

use super::quirk::{Finds::*, Group::Calls, Remedy::*, *};
use crate::ir::rules::Intrinsic::Canonicalize;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`llvm.lround`, `llvm.llround`",
        affects: GPU,
        symptom: "llc fails",
        finds: Among(Calls, |it| it.calls("lround llround") && it.inst.operands.len() == 2),
        remedy: Rewrite(|b, it| b.fptosi_sat(b.round(it.arg(0)), it.result.ty)),
    },
    Quirk {
        name: "`llvm.lrint`, `llvm.llrint`",
        affects: GPU,
        symptom: "llc fails",
        finds: Among(Calls, |it| it.calls("lrint llrint") && it.inst.operands.len() == 2),
        remedy: Rewrite(|b, it| b.fptosi_sat(b.rint(it.arg(0)), it.result.ty)),
    },
    Quirk {
        name: "`llvm.canonicalize`",
        affects: ANY.before_llvm(21),
        symptom: "llc fails",
        finds: Among(Calls, |it| it.calls(Canonicalize.name()) && it.inst.operands.len() == 2),
        remedy: Rewrite(|b, it| b.fmul(it.arg(0), 1)),
    },
    Quirk {
        name: "`llvm.exp`, `llvm.log`, `llvm.sin`, `llvm.pow` and their kin",
        affects: GPU,
        symptom: "llc fails, or silently approximates",
        finds: Declared(ELEMENTARY),
        remedy: Refuse("llc has no accurate form of it for a GPU: use the math module"),
    },
    Quirk {
        name: "`llvm.roundeven`",
        affects: GPU,
        symptom: "llc 14 and 15 fail",
        finds: Declared("roundeven"),
        remedy: Refuse("not every llc has it for a GPU: use rint"),
    },
    Quirk {
        name: "The intrinsics of a warp, and `ldg`",
        affects: GPU.before_sm(70),
        symptom: "llc fails",
        finds: Declared("nvvm.shfl nvvm.vote nvvm.match nvvm.bar.warp nvvm.barrier.sync nvvm.ldg"),
        remedy: Refuse("it needs a target with_sm(70)"),
    },
    Quirk {
        name: "`llvm.nvvm.redux`",
        affects: GPU.before_sm(80),
        symptom: "llc fails",
        finds: Declared("nvvm.redux"),
        remedy: Refuse("it needs a target with_sm(80)"),
    },
    Quirk {
        name: "The intrinsics of a CPU's stack, registers and modes, and `llvm.modf`",
        affects: GPU,
        symptom: "llc fails",
        finds: Declared(ONLY_ON_CPUS),
        remedy: Refuse("no llc has it for a GPU"),
    },
];

const ELEMENTARY: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow powi sin \
                          sincos sincospi sinh tan tanh";

const ONLY_ON_CPUS: &str = "addressofreturnaddress clear_cache modf pcmarker set.rounding sponentry \
                            stackguard thread.pointer vscale aarch64 arm ppc riscv wasm x86";
