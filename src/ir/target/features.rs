//! The parts of LLVM IR that only some targets have.

use super::cpu::Family::*;
use super::machine::Target;
use crate::ir::data::{Checked, Comdat, Convention, ensure, require};

#[derive(Clone, Copy)]
pub(crate) enum Feature {
    Aliases,
    BlockAddresses,
    Constructors,
    DllStorage,
    Exceptions,
    FunctionSections,
    TailCalls,
    ThreadLocals,
    VariableArguments,
    WeakDeclarations,
}

impl Target {
    pub(crate) fn require(&self, feature: Feature) -> Checked {
        let family = self.family();
        let (is_cpu, is_nvptx) = (!matches!(family, Nvptx | Amdgpu), family == Nvptx);
        let (name, exists) = match feature {
            Feature::Aliases => ("aliases", !is_nvptx),
            Feature::BlockAddresses => ("addresses of blocks", is_cpu),
            Feature::Constructors => ("constructors or destructors", !is_nvptx),
            Feature::DllStorage => ("DLLs", self.is_windows()),
            // Those two unwind through funclets.
            Feature::Exceptions => ("landing pads", is_cpu && family != Wasm && !self.is_msvc()),
            Feature::FunctionSections => ("sections", !is_nvptx),
            Feature::TailCalls => {
                ("guaranteed tail calls", is_cpu && !matches!(family, PowerPc | Wasm))
            }
            Feature::ThreadLocals => ("thread-local variables", is_cpu),
            Feature::VariableArguments => ("variable arguments", is_cpu),
            Feature::WeakDeclarations => ("weak declarations", !is_nvptx),
        };
        require!(exists, "{} has no {name}", self.triple())
    }

    pub(crate) fn check_convention(&self, convention: Convention) -> Checked {
        use Convention::*;
        let (families, since): (&[_], _) = match convention {
            C | Fast | Cold => return Ok(()),
            PtxKernel => return require!(self.is_gpu(), "a kernel needs Target::nvptx64()"),
            PtxDevice => (&[Nvptx], 0),
            AmdgpuKernel => (&[Amdgpu], 0),
            Tail | SwiftTail | Ghc => (&[X86_64, X86, AArch64, Arm], 0),
            Swift | CxxFastTls => (&[X86_64, X86, AArch64, Arm, PowerPc, Wasm], 0),
            PreserveMost => (&[X86_64, AArch64, Arm, Wasm], 0),
            PreserveAll => (&[X86_64, AArch64, Arm], if self.family() == X86_64 { 0 } else { 19 }),
            PreserveNone => (&[X86_64, AArch64], 19),
            Win64 | X86_64SysV => (&[X86_64], 0),
            X86StdCall | X86FastCall | X86ThisCall => (&[X86], 0),
            X86VectorCall | X86RegCall => (&[X86_64, X86], 0),
            ArmAapcs | ArmAapcsVfp => (&[Arm], 0),
            AArch64VectorPcs => (&[AArch64], 0),
        };
        let (name, family) = (convention.keyword(), self.family());
        ensure!(family == Other || families.contains(&family), "{} has no {name}", self.triple());
        require!(self.llvm() >= since, "{name} needs a target with_llvm({since})")
    }

    pub(crate) fn check_comdat(&self, kind: Comdat) -> Checked {
        let exists = kind == Comdat::Any
            || self.is_windows()
            || kind == Comdat::NoDeduplicate && self.is_elf();
        require!(exists, "{} has no comdat of the kind {}", self.triple(), kind.keyword())
    }
}
