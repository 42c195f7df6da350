//! The CPU architectures that a triple can name.

pub(super) struct Cpu {
    pub arch: &'static str,
    pub pointer_bytes: u64,
    /// The first LLVM that aligns `i128` to 16 bytes rather than 8.
    pub i128_aligned_since: Option<u32>,
    /// What follows the mangling in the data layout of LLVM 14.
    pub layout: &'static str,
}

const fn cpu(arch: &'static str, bytes: u64, since: Option<u32>, layout: &'static str) -> Cpu {
    Cpu { arch, pointer_bytes: bytes, i128_aligned_since: since, layout }
}

pub(super) const CPUS: &[Cpu] = &[
    cpu("x86_64", 8, Some(18), "p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"),
    cpu("aarch64", 8, Some(0), "i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    cpu("arm64", 8, Some(0), "i64:64-i128:128-n32:64-S128"),
    cpu("riscv64", 8, Some(0), "p:64:64-i64:64-i128:128-n64-S128"),
    cpu("powerpc64le", 8, Some(20), "i64:64-n32:64-S128-v256:256:256-v512:512:512"),
    cpu("wasm64", 8, Some(20), "p:64:64-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
    cpu("riscv32", 4, None, "p:32:32-i64:64-n32-S128"),
    cpu("wasm32", 4, Some(20), "p:32:32-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
];
