//! The ways from a module's text to PTX, which runs in the interpreter. With `LLSCRIBE_ON_GPU` set,
//! it runs on a GPU instead.

#![allow(dead_code, reason = "each test binary uses its own part")]

#[cfg(feature = "cuda")]
#[path = "hardware.rs"]
mod hardware;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use llscribe::gpu::Launch;
use llscribe::toolchain::Tool;
use llscribe::{FinishedModule, Target};

use crate::ptx_on_cpu::{self, Argument};
use crate::support;

/// Loaded PTX.
pub enum Device {
    Interpreter(Box<ptx_on_cpu::Device>),
    #[cfg(feature = "cuda")]
    Gpu(hardware::Module),
}

impl Device {
    fn load(ptx: &str) -> Result<Device, String> {
        #[cfg(feature = "cuda")]
        if std::env::var_os("LLSCRIBE_ON_GPU").is_some() {
            return hardware::Module::load(ptx).map(Device::Gpu);
        }
        ptx_on_cpu::Device::load(ptx).map(|it| Device::Interpreter(it.into()))
    }

    pub fn launch(
        &mut self,
        name: &str,
        launch: Launch,
        args: &mut [Argument],
    ) -> Result<(), String> {
        match self {
            Device::Interpreter(it) => it.launch(name, launch, args),
            #[cfg(feature = "cuda")]
            Device::Gpu(it) => it.launch(name, launch, args),
        }
    }
}

/// One way from the text to PTX.
pub struct Pipeline {
    pub name: String,
    opt: Option<Tool>,
    llc: Tool,
}

impl Pipeline {
    /// Each installed llc, alone and after its `opt -O2`.
    pub fn all() -> &'static [Pipeline] {
        static ALL: LazyLock<Vec<Pipeline>> = LazyLock::new(Pipeline::find);
        &ALL
    }

    fn find() -> Vec<Pipeline> {
        let limited = |path: &Path| {
            Tool::at(path)
                .unwrap()
                .with_time_limit(Duration::from_secs(120))
                .with_output_limit(1 << 28)
        };
        let both = |(version, path): (u32, PathBuf)| {
            let (llc, name) = (limited(&path), format!("llc {version}"));
            let opt = Some(limited(&path.canonicalize().unwrap().with_file_name("opt")));
            [
                Pipeline { name: format!("opt -O2 and {name}"), opt, llc: llc.clone() },
                Pipeline { name, opt: None, llc },
            ]
        };
        support::tools("llc").into_iter().flat_map(both).rev().collect()
    }

    pub fn suits(&self, target: &Target) -> bool {
        self.llc.version() >= support::oldest_llc(target)
    }

    pub fn optimises(&self) -> bool {
        self.opt.is_some()
    }

    /// Compiles a module, and has ptxas check the PTX if `assemble` is set.
    pub fn load(&self, module: &FinishedModule, assemble: bool) -> Result<Device, String> {
        let (flags, mut ir) = (module.target().llc_flags(), module.to_string().into_bytes());
        if let Some(opt) = &self.opt {
            let flags = flags.iter().map(String::as_str).chain(["-O2", "-o=-"]);
            ir = opt.run(flags, ir).map_err(|error| error.to_string())?;
        }
        let ptx = self.llc.run(flags, ir).map_err(|error| error.to_string())?;
        let ptx = String::from_utf8_lossy(&ptx);
        if assemble {
            support::check_ptx(&ptx, module.target())?;
        }
        Device::load(&ptx)
    }
}
