//! A target's data layout: the one that the caller gave, or the one that llc has for the triple.

use super::cpu::{CPUS, Cpu, Family};
use super::machine::Target;
use crate::ir::data::{Checked, DataLayout, bail, ensure};

const NVPTX_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                            f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

impl Target {
    pub(crate) fn data_layout(&self) -> Checked<DataLayout> {
        let triple = self.triple();
        ensure!(!self.is_gpu() || self.given_layout().is_none(), "{triple} has one data layout");
        let Some(text) = self.layout_text() else {
            bail!(
                "the triple {triple:?} needs with_data_layout, or must name nvptx64, amdgcn, x86_64, \
                 i686, aarch64, arm64, ARM with an EABI, riscv64, riscv32, powerpc64le, wasm32 or wasm64"
            );
        };
        let mut layout = DataLayout::parse(&text)?;
        match self.cpu().and_then(|cpu| cpu.i128_aligned_since) {
            Some(since) if since <= self.llvm() => layout.set_int_align(128, 16),
            later => layout.i128_changes_in = later,
        }
        Ok(layout)
    }

    /// The data layout to state. llc brings its own, but an `opt` before LLVM 18 would assume one
    /// that puts fields elsewhere.
    pub(crate) fn stated_layout(&self) -> Option<String> {
        self.layout_text().filter(|_| self.cpu().is_none() || self.llvm() < 18)
    }

    fn layout_text(&self) -> Option<String> {
        let Some(cpu) = self.cpu() else {
            return self
                .given_layout()
                .or(self.is_gpu().then_some(NVPTX_LAYOUT))
                .map(str::to_owned);
        };
        let mangling = match self.family() {
            Family::Amdgpu => "",
            _ if self.is_apple() => "m:o-",
            Family::X86 if self.is_windows() => "m:x-",
            _ if self.is_windows() => "m:w-",
            _ => "m:e-",
        };
        let is_ilp32 = self.triple().ends_with("x32") || self.triple().ends_with("_ilp32");
        Some(format!("e-{mangling}{}{}", if is_ilp32 { "p:32:32-" } else { "" }, cpu.layout))
    }

    /// What is known of the machine, unless the caller has given its layout.
    fn cpu(&self) -> Option<&'static Cpu> {
        let name = match self.family() {
            Family::X86 if self.is_msvc() => "i686 msvc",
            Family::X86 if self.is_windows() => "i686 mingw",
            Family::X86 => {
                if self.is_apple() {
                    ""
                } else {
                    "i686"
                }
            }
            Family::Arm if self.triple().contains("eabi") => "arm eabi",
            _ => self.arch(),
        };
        CPUS.iter().find(|cpu| cpu.name == name && self.given_layout().is_none())
    }
}
