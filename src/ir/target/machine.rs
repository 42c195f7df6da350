//! The machine and the oldest LLVM that a module is written for.

use std::env::consts::{ARCH, OS};

use super::cpu::Family;
use crate::ir::data::{Checked, FunctionData, ModuleData, bail, ensure, require};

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
    data_layout: Option<String>,
    sm: Option<u32>,
    /// The GPU's name, if it is not just `sm_` and that number.
    gpu: Option<String>,
    llvm: Option<u32>,
    /// The major and the minor version of the PTX ISA.
    ptx: Option<(u32, u32)>,
    further_flags: Vec<String>,
    /// Whether the module has a launch that needs more than bare llc 14 and 15 allow.
    has_wide_grid: bool,
    /// Whether the module names its RISC-V ABI itself.
    states_abi: bool,
}

const NVPTX: &str = "nvptx64-nvidia-cuda";
const OLDEST_LLVM: u32 = 14;
/// Below sm_90 no more will come. From there on, every number is left to llc.
const OLDER_SMS: [u32; 8] = [70, 72, 75, 80, 86, 87, 88, 89];
/// The oldest GPU that has 2^31 - 1 blocks along x. Bare llc 14 and 15 compile for an older one.
pub(crate) const WIDE_GRID_FLAG: &str = "-mcpu=sm_30";
pub(crate) const RISCV_FEATURES: &str = "+m,+a,+f,+d,+c";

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
            data_layout: None,
            sm: None,
            gpu: None,
            llvm: None,
            ptx: None,
            further_flags: Vec::new(),
            has_wide_grid: false,
            states_abi: false,
        }
    }

    /// States the data layout, which a triple of any other architecture needs. The caller vouches
    /// that it is the one that llc has for the triple.
    ///
    /// ```
    /// use llscribe::{I32, Module, PTR, Target, Type};
    ///
    /// let msp430 = Target::from_triple("msp430").with_data_layout("e-m:e-p:16:16-i32:16-n8:16-S16");
    /// assert_eq!(Module::new("demo", msp430).size_of(Type::structure(&[PTR, I32])), 6);
    /// ```
    pub fn with_data_layout(self, layout: &str) -> Target {
        Target { data_layout: Some(layout.to_owned()), ..self }
    }

    /// Allows what GPUs have from this compute capability on, such as 80 for `sm_80`.
    ///
    /// The least is 70, and llc then needs `-mcpu`.
    pub fn with_sm(self, sm: u32) -> Target {
        Target { sm: Some(sm), gpu: None, ..self }
    }

    /// Like [`with_sm`](Self::with_sm), by the name that `-mcpu` takes. A name such as `sm_90a`
    /// allows assembly that only that very GPU has. An AMD GPU has a name such as `gfx90a`.
    ///
    /// ```
    /// use llscribe::Target;
    ///
    /// let target = Target::nvptx64().with_gpu("sm_90a").with_ptx(8, 3).with_llc_flag("-O3");
    /// assert_eq!(target.llc_flags().join(" "), "-march=nvptx64 -mcpu=sm_90a -mattr=+ptx83 -O3");
    /// ```
    pub fn with_gpu(self, name: &str) -> Target {
        let number = name.strip_suffix(['a', 'f']).unwrap_or(name).strip_prefix("sm_");
        let sm = number.and_then(|it| it.parse().ok().filter(|sm: &u32| sm.to_string() == it));
        let is_plain = sm.is_some() && !name.ends_with(['a', 'f']);
        Target { sm, gpu: (!is_plain).then(|| name.to_owned()), ..self }
    }

    /// Has llc write this version of the PTX ISA, rather than the oldest that the GPU allows.
    pub fn with_ptx(self, major: u32, minor: u32) -> Target {
        Target { ptx: Some((major, minor)), ..self }
    }

    /// Adds a flag to llc's command. The caller vouches for what it does to the code.
    pub fn with_llc_flag(mut self, flag: &str) -> Target {
        self.further_flags.push(flag.to_owned());
        self
    }

    /// Allows what llc has from this major version on. From 15, pointers are spelt `ptr`.
    pub fn with_llvm(self, version: u32) -> Target {
        Target { llvm: Some(version), ..self }
    }

    /// The LLVM triple.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Whether this is an NVIDIA GPU, which is what the `gpu` module needs.
    pub fn is_gpu(&self) -> bool {
        self.arch() == "nvptx64"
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
        let first = if self.is_gpu() { "-march=nvptx64" } else { "-relocation-model=pic" };
        let abi = self
            .riscv_abi()
            .map(|abi| [format!("-mattr={RISCV_FEATURES}"), format!("-target-abi={abi}")]);
        let ptx = self.ptx_feature().map(|feature| format!("-mattr=+{feature}"));
        // Without it llc uses the x87, which rounds `float` and `double` twice.
        let sse = (self.arch() == "i686").then(|| "-mattr=+sse2".into());
        let flags = [first.into()].into_iter().chain(self.cpu_flag()).chain(ptx).chain(sse);
        // Any GPU that is named has a wide grid, and llc takes only one name.
        let further = self
            .further_flags
            .iter()
            .filter(|it| *it != WIDE_GRID_FLAG || self.cpu_flag().is_none());
        flags.chain(abi.into_iter().flatten()).chain(further.cloned()).collect()
    }

    pub(crate) fn cpu_flag(&self) -> Option<String> {
        let wide = self.has_wide_grid.then(|| WIDE_GRID_FLAG.into());
        self.gpu_name().map(|name| format!("-mcpu={name}")).or(wide)
    }

    pub(crate) fn gpu_name(&self) -> Option<String> {
        self.gpu.clone().or(self.sm.map(|sm| format!("sm_{sm}")))
    }

    /// What llc calls the stated version of the PTX ISA.
    pub(crate) fn ptx_feature(&self) -> Option<String> {
        self.ptx.map(|(major, minor)| format!("ptx{major}{minor}"))
    }

    /// This target with the flags that one module needs.
    pub(crate) fn adapted_to(&self, data: &ModuleData) -> Target {
        let mut grids = data.functions.iter().filter_map(|it| it.bounds.grid);
        let has_wide_grid =
            self.has_wide_grid || grids.any(|[x, ..]| x > self.max_blocks_along_x());
        // Text of ours states it too, and has our features on each function.
        let has_features = |it: &FunctionData| {
            it.attributes.custom("target-features").is_some_and(|it| it.starts_with(RISCV_FEATURES))
        };
        let is_ours = data.bodies().next().is_some()
            && data.functions.iter().filter(|it| it.body().is_some()).all(has_features);
        let states_abi = self.riscv_abi().is_some()
            && data.metadata.flag_keys.contains("target-abi")
            && !is_ours;
        Target { has_wide_grid, states_abi, ..self.clone() }
    }

    /// The ABI of the system's C on RISC-V, which passes floats in their own registers. llc's default
    /// is that of a machine with no operating system.
    pub(crate) fn riscv_abi(&self) -> Option<&'static str> {
        let has_system =
            ["linux", "freebsd", "openbsd", "netbsd"].iter().any(|it| self.has_part(it));
        match self.arch() {
            "riscv64" if has_system && !self.states_abi => Some("lp64d"),
            "riscv32" if has_system && !self.states_abi => Some("ilp32d"),
            _ => None,
        }
    }

    pub(crate) fn is_apple(&self) -> bool {
        self.has_part("apple")
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.has_part("windows")
    }

    pub(crate) fn is_elf(&self) -> bool {
        !self.is_gpu() && !self.is_apple() && !self.is_windows() && !self.arch().starts_with("wasm")
    }

    pub(crate) fn is_msvc(&self) -> bool {
        self.is_windows() && !self.has_part("gnu")
    }

    pub(super) fn given_layout(&self) -> Option<&str> {
        self.data_layout.as_deref()
    }

    /// Whether the triple names a vendor or a system, such as `apple` or `windows`.
    fn has_part(&self, start: &str) -> bool {
        self.triple.split('-').skip(1).any(|part| part.starts_with(start))
    }

    pub(crate) fn has_sm(&self, least: u32) -> bool {
        self.sm.is_some_and(|sm| sm >= least)
    }

    pub(crate) fn arch(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    pub(crate) fn family(&self) -> Family {
        Family::of(self.arch())
    }

    pub(crate) fn opaque_pointers(&self) -> bool {
        self.llvm() >= 15
    }

    /// Checks that a module can be written for this target.
    pub(crate) fn check(&self) -> Checked {
        let (triple, llvm) = (&self.triple, self.llvm());
        let plain = triple.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c));
        ensure!(
            plain && !triple.is_empty(),
            "{triple:?} is no triple such as x86_64-unknown-linux-gnu"
        );
        ensure!(llvm >= OLDEST_LLVM, "LLVM {llvm} is too old: the oldest is {OLDEST_LLVM}");
        for flag in &self.further_flags {
            // The flags go in a comment, from which people copy them.
            let is_one_word = flag.chars().all(|c| c.is_ascii_graphic());
            ensure!(flag.starts_with('-') && is_one_word, "{flag:?} is no flag such as \"-O3\"");
        }
        self.check_gpu().and_then(|()| self.check_ptx())
    }

    fn check_gpu(&self) -> Checked {
        if let Some(name) = &self.gpu {
            let model = name.strip_prefix("gfx").filter(|_| self.family() == Family::Amdgpu);
            let is_amd =
                model.is_some_and(|it| !it.is_empty() && it.bytes().all(|c| c.is_ascii_hexdigit()));
            ensure!(self.has_sm(90) || is_amd, "{name:?} is no GPU such as sm_80 or sm_90a");
        }
        let Some(sm) = self.sm else { return Ok(()) };
        ensure!(self.is_gpu(), "sm_{sm} is a GPU, but {} is not", self.triple);
        ensure!(sm >= 70, "sm_{sm} is below sm_70: use the baseline target");
        require!(
            sm >= 90 || OLDER_SMS.contains(&sm),
            "there is no sm_{sm}: below 90 there are {OLDER_SMS:?}"
        )
    }

    fn check_ptx(&self) -> Checked {
        let Some((major, minor)) = self.ptx else { return Ok(()) };
        let Some(name) = self.gpu_name().filter(|_| self.is_gpu()) else {
            bail!("a PTX version needs with_sm(70) or later")
        };
        ensure!(minor < 10, "there is no PTX {major}.{minor}");
        let least = match self.sm.unwrap_or(0) {
            _ if self.gpu.is_some() => (8, 0),
            ..=70 => (6, 0),
            72 => (6, 1),
            75 => (6, 3),
            80 => (7, 0),
            86 => (7, 1),
            87 => (7, 4),
            _ => (7, 8),
        };
        require!((major, minor) >= least, "{name} needs PTX {}.{} or later", least.0, least.1)
    }
}
