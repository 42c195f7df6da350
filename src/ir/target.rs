//! What the text is written for.

use std::env::consts::{ARCH, OS};

use itertools::Itertools;

/// The machine, and the oldest llc, that a module is written for.
///
/// By default the text suits every llc from LLVM 14 on, with no flag but `-march`.
///
/// ```
/// use llscribe::Target;
///
/// assert_eq!(Target::nvptx64().llc_flags(), ["-march=nvptx64"]);
/// assert_eq!(Target::nvptx64().with_sm(80).llc_flags(), ["-march=nvptx64", "-mcpu=sm_80"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    triple: String,
    gpu: bool,
    sm: Option<u32>,
    llvm: Option<u32>,
}

const NVPTX: &str = "nvptx64-nvidia-cuda";
const OLDEST_LLVM: u32 = 14;
const KNOWN_SMS: [u32; 14] = [70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121];

const NVPTX_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                            f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

/// A CPU architecture, its pointers' bytes, the first LLVM that aligns `i128` to 16 bytes rather
/// than 8, and what follows the mangling in the data layout of LLVM 14.
type Cpu = (&'static str, u64, u32, &'static str);

const CPUS: [Cpu; 8] = [
    ("x86_64", 8, 18, "p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"),
    ("aarch64", 8, 0, "i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    ("arm64", 8, 0, "i64:64-i128:128-n32:64-S128"),
    ("riscv64", 8, 0, "p:64:64-i64:64-i128:128-n64-S128"),
    ("powerpc64le", 8, 20, "i64:64-n32:64-S128-v256:256:256-v512:512:512"),
    ("wasm64", 8, 20, "p:64:64-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
    ("riscv32", 4, u32::MAX, "p:32:32-i64:64-n32-S128"),
    ("wasm32", 4, 20, "p:32:32-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"),
];

impl Target {
    /// Any NVIDIA GPU: only what bare `llc -march=nvptx64` compiles on every version.
    pub fn nvptx64() -> Target {
        Self::from_triple(NVPTX)
    }

    /// The machine that this program runs on.
    pub fn host() -> Target {
        let system = match OS {
            "linux" => "unknown-linux-gnu".into(),
            "macos" => "apple-darwin".into(),
            "windows" => "pc-windows-msvc".into(),
            "" => "unknown-unknown".into(),
            other => format!("unknown-{other}"),
        };
        Self::from_triple(&format!("{ARCH}-{system}"))
    }

    /// The machine that an LLVM triple names, such as `aarch64-unknown-linux-gnu`.
    pub fn from_triple(triple: &str) -> Target {
        Target {
            triple: triple.to_owned(),
            gpu: arch_of(triple) == "nvptx64",
            sm: None,
            llvm: None,
        }
    }

    /// Allows what GPUs have from this compute capability on, such as 80 for `sm_80`.
    ///
    /// The least is 70, and llc then needs `-mcpu`.
    pub fn with_sm(self, sm: u32) -> Target {
        Target { sm: Some(sm), ..self }
    }

    /// Allows what llc has from this major version on. From 15, pointers are spelt `ptr`.
    pub fn with_llvm(self, version: u32) -> Target {
        Target { llvm: Some(version), ..self }
    }

    /// The LLVM triple.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.gpu
    }

    /// The compute capability, or `None` for the baseline GPU and for CPUs.
    pub fn sm(&self) -> Option<u32> {
        self.sm
    }

    /// The oldest LLVM that reads the text.
    pub fn llvm(&self) -> u32 {
        self.llvm.unwrap_or(OLDEST_LLVM)
    }

    /// The flags that llc needs for the text.
    pub fn llc_flags(&self) -> Vec<String> {
        if !self.is_gpu() {
            return vec!["-relocation-model=pic".into()];
        }
        let mut flags = vec!["-march=nvptx64".into()];
        flags.extend(self.cpu_flag());
        flags
    }

    pub(crate) fn cpu_flag(&self) -> Option<String> {
        self.sm.map(|sm| format!("-mcpu=sm_{sm}"))
    }

    #[inline(never)]
    pub(super) fn has_part(&self, start: &str) -> bool {
        self.triple.split('-').skip(1).any(|part| part.starts_with(start))
    }

    pub(crate) fn has_sm(&self, least: u32) -> bool {
        self.sm.is_some_and(|sm| sm >= least)
    }

    pub(crate) fn arch(&self) -> &str {
        arch_of(&self.triple)
    }

    pub(crate) fn opaque_pointers(&self) -> bool {
        self.llvm() >= 15
    }

    pub(crate) fn pointer_bytes(&self) -> u64 {
        self.cpu().map_or(8, |cpu| cpu.1)
    }

    /// The first LLVM that aligns `i128` to 16 bytes, where that is newer than the target's.
    pub(crate) fn i128_realigned_in(&self) -> Option<u32> {
        self.cpu().map(|cpu| cpu.2).filter(|&version| version > self.llvm())
    }

    /// The data layout to state. llc brings its own, but an `opt` before LLVM 18 would assume one
    /// that puts fields elsewhere.
    pub(crate) fn data_layout(&self) -> Option<String> {
        let Some(&(.., rest)) = self.cpu() else { return Some(NVPTX_LAYOUT.into()) };
        let mangling = match () {
            _ if self.has_part("apple") => 'o',
            _ if self.has_part("windows") => 'w',
            _ => 'e',
        };
        (self.llvm() < 18).then(|| format!("e-m:{mangling}-{rest}"))
    }

    #[inline(never)]
    fn cpu(&self) -> Option<&'static Cpu> {
        let arch = self.arch();
        CPUS.iter().find(|cpu| cpu.0 == arch)
    }

    /// Why nothing can be written for this target, if so.
    pub(crate) fn problem(&self) -> Option<String> {
        let plain = |c: u8| c.is_ascii_alphanumeric() || matches!(c, b'-' | b'_' | b'.');
        let known = self.is_gpu() || self.cpu().is_some();
        if !known || !self.triple.bytes().all(plain) {
            let cpus = CPUS.iter().map(|cpu| cpu.0).format(", ");
            return Some(format!("the triple {:?} must name nvptx64, {cpus}", self.triple));
        }
        if self.llvm() < OLDEST_LLVM {
            return Some(format!("LLVM {} is too old: the oldest is {OLDEST_LLVM}", self.llvm()));
        }
        match self.sm? {
            sm if !self.is_gpu() => Some(format!("sm_{sm} is a GPU, but {} is not", self.triple)),
            sm if sm < 70 => Some(format!("sm_{sm} is below sm_70: use the baseline target")),
            sm if sm < KNOWN_SMS[KNOWN_SMS.len() - 1] && !KNOWN_SMS.contains(&sm) => {
                Some(format!("there is no sm_{sm}: choose one of {KNOWN_SMS:?}"))
            }
            _ => None,
        }
    }
}

#[inline(never)]
fn arch_of(triple: &str) -> &str {
    &triple[..triple.bytes().position(|byte| byte == b'-').unwrap_or(triple.len())]
}
