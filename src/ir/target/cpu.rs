//! The architectures other than NVPTX that a triple can name without a data layout.

/// The architectures that differ in what llc can do for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Nvptx,
    Amdgpu,
    X86_64,
    X86,
    AArch64,
    Arm,
    RiscV,
    PowerPc,
    Wasm,
    Other,
}

impl Family {
    pub fn of(arch: &str) -> Family {
        match arch {
            "nvptx64" => Family::Nvptx,
            "amdgcn" => Family::Amdgpu,
            "x86_64" => Family::X86_64,
            "i386" | "i486" | "i586" | "i686" => Family::X86,
            "aarch64" | "arm64" => Family::AArch64,
            "riscv32" | "riscv64" => Family::RiscV,
            "powerpc64le" => Family::PowerPc,
            "wasm32" | "wasm64" => Family::Wasm,
            _ if arch.contains("eb") => Family::Other,
            "arm" | "thumb" => Family::Arm,
            _ if arch.starts_with("armv") || arch.starts_with("thumbv") => Family::Arm,
            _ => Family::Other,
        }
    }
}

pub(super) struct Cpu {
    /// The architecture, and for some the system too.
    pub name: &'static str,
    /// The first LLVM that aligns `i128` to 16 bytes rather than as `i64`.
    pub i128_aligned_since: Option<u32>,
    /// What follows the mangling in the data layout of LLVM 14.
    pub layout: &'static str,
}

const fn cpu(name: &'static str, i128_aligned_since: Option<u32>, layout: &'static str) -> Cpu {
    Cpu { name, i128_aligned_since, layout }
}

#[rustfmt::skip]
pub(super) const CPUS: &[Cpu] = &[
    cpu("x86_64", Some(18), "p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"),
    cpu("aarch64", Some(0), "i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    cpu("arm64", Some(0), "i64:64-i128:128-n32:64-S128"),
    cpu("riscv64", Some(0), "p:64:64-i64:64-i128:128-n64-S128"),
    cpu("powerpc64le", Some(20), "i64:64-n32:64-S128-v256:256:256-v512:512:512"),
    cpu("wasm64", Some(20), "p:64:64-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
    cpu("riscv32", None, "p:32:32-i64:64-n32-S128"),
    cpu("wasm32", Some(20), "p:32:32-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
    cpu("i686", Some(18), "p:32:32-p270:32:32-p271:32:32-p272:64:64-f64:32:64-f80:32-n8:16:32-S128"),
    cpu("i686 msvc", Some(18), "p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32-a:0:32-S32"),
    cpu("i686 mingw", Some(18), "p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:32-n8:16:32-a:0:32-S32"),
    cpu("arm eabi", None, "p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"),
    cpu("amdgcn", None, "p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-\
                         v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"),
];
