//! Compiles IR to PTX or assembly with llc, after `llvm-link` and `opt` if they are asked for.
//!
//! llc can exit with status 0 and still give unusable output, so its warnings and its PTX are
//! checked too.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use super::error::Error;
use super::search;
use super::tool::{Tool, leading_number};
use crate::ir::WIDE_GRID_FLAG;
use crate::{FinishedModule, Target};

/// The functions that the CUDA driver supplies when it loads PTX.
const DRIVER_FUNCTIONS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// An installed llc, with the steps to take before it.
///
/// ```no_run
/// # let module: llscribe::FinishedModule = unimplemented!();
/// use llscribe::toolchain::Llc;
///
/// let llc = Llc::find(module.target())?.with_bitcode("libdevice.10.bc").with_opt(3);
/// let ptx = llc.compile(&module)?;
/// # Ok::<(), llscribe::toolchain::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Llc {
    tool: Tool,
    opt_level: Option<u8>,
    bitcode: Vec<PathBuf>,
    externs: Vec<String>,
}

impl Llc {
    /// The first llc, in the order of [`Tool::find`], that can compile for a target.
    pub fn find(target: &Target) -> Result<Llc, Error> {
        Tool::first("llc", |tool| Llc::new(tool.clone()).check(target)).map(Llc::new)
    }

    /// The llc at this path.
    pub fn at(path: impl Into<PathBuf>) -> Result<Llc, Error> {
        Tool::at(path).map(Llc::new)
    }

    /// Every llc that runs, in the order of [`Tool::find`].
    pub fn installed() -> impl Iterator<Item = Llc> {
        search::candidates("llc").filter_map(|path| Llc::at(path).ok())
    }

    fn new(tool: Tool) -> Llc {
        Llc { tool, opt_level: None, bitcode: Vec::new(), externs: Vec::new() }
    }

    /// Stops each program that takes longer than this. The default is [`Tool::DEFAULT_TIME_LIMIT`].
    pub fn with_time_limit(self, limit: Duration) -> Llc {
        Llc { tool: self.tool.with_time_limit(limit), ..self }
    }

    /// Stops each program that prints this many bytes. The default is
    /// [`Tool::DEFAULT_OUTPUT_LIMIT`].
    pub fn with_output_limit(self, bytes: u64) -> Llc {
        Llc { tool: self.tool.with_output_limit(bytes), ..self }
    }

    /// Runs `opt` at this level, from 0 to 3, before llc.
    pub fn with_opt(self, level: u8) -> Llc {
        Llc { opt_level: Some(level), ..self }
    }

    /// Links what the module needs from a bitcode or `.ll` file, such as libdevice, with
    /// `llvm-link`.
    pub fn with_bitcode(mut self, path: impl Into<PathBuf>) -> Llc {
        self.bitcode.push(path.into());
        self
    }

    /// Lets PTX call this function without defining it, for a later link step to supply.
    pub fn with_extern(mut self, symbol: &str) -> Llc {
        self.externs.push(symbol.to_owned());
        self
    }

    /// The llc executable, with its path and version.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The compute capabilities that this llc knows, ascending. It has none without the NVPTX
    /// backend.
    pub fn sms(&self) -> Result<Vec<u32>, Error> {
        let names = self.gpus_and_features()?;
        let sms = names.iter().filter_map(|name| leading_number(name.strip_prefix("sm_")?));
        Ok(sms.sorted().dedup().collect())
    }

    /// The names that `-mcpu` and `-mattr` take for NVPTX.
    fn gpus_and_features(&self) -> Result<Vec<String>, Error> {
        if !self.has_nvptx() {
            return Ok(Vec::new());
        }
        let help = self.tool.output(["-march=nvptx64", "-mcpu=help"], Vec::new())?.stderr;
        let help = String::from_utf8_lossy(&help);
        Ok(help.lines().filter_map(|line| line.split_whitespace().next()).map_into().collect())
    }

    /// Checks that this llc can compile for a target: its version, its backends and its GPUs.
    pub fn check(&self, target: &Target) -> Result<(), Error> {
        self.tool.check_version(target.llvm())?;
        if target.is_gpu() && !self.has_nvptx() {
            return Err(self.tool.unsuitable("was built without NVPTX"));
        }
        let Some(gpu) = target.gpu_name().filter(|_| target.is_gpu()) else { return Ok(()) };
        let known = self.gpus_and_features()?;
        if !known.contains(&gpu) {
            let highest = self.sms()?.pop().unwrap_or(0);
            let why = format!("does not know {gpu}: its highest is sm_{highest}");
            return Err(self.tool.unsuitable(&why));
        }
        match target.ptx_feature().filter(|feature| !known.contains(feature)) {
            Some(feature) => Err(self.tool.unsuitable(&format!("does not know {feature}"))),
            None => Ok(()),
        }
    }

    /// A module's PTX, or its assembly for a CPU.
    pub fn compile(&self, module: &FinishedModule) -> Result<String, Error> {
        self.compile_text(module.to_string(), module.target())
    }

    /// Like [`compile`](Self::compile), for `.ll` text that was written for `target`.
    pub fn compile_text(&self, text: impl Into<String>, target: &Target) -> Result<String, Error> {
        self.tool.check_version(target.llvm())?;
        let ir = self.optimised(self.linked(text.into().into_bytes())?, target)?;
        let mut flags = target.llc_flags();
        // The launch may be of any size, and these would allow it only 65,535 blocks.
        if target.is_gpu() && target.cpu_flag().is_none() && self.tool.version() < 16 {
            flags.push(WIDE_GRID_FLAG.into());
        }
        let output = self.tool.output(flags, ir)?;
        let warnings = String::from_utf8_lossy(&output.stderr);
        if warnings.contains("is not a recognized") {
            let flag = if warnings.contains("recognized processor") { "-mcpu" } else { "-mattr" };
            return Err(self.tool.failure(&format!("ignored {flag}"), &warnings));
        }
        let code = String::from_utf8_lossy(&output.stdout).into_owned();
        if target.is_gpu() {
            self.check_ptx(&code, &warnings)?;
        }
        Ok(code)
    }

    fn has_nvptx(&self) -> bool {
        self.tool.banner.contains("nvptx64 ")
    }

    fn linked(&self, ir: Vec<u8>) -> Result<Vec<u8>, Error> {
        if self.bitcode.is_empty() {
            return Ok(ir);
        }
        let flags = ["--only-needed", "--internalize", "-o", "-", "--", "-"];
        let args =
            flags.iter().map(OsStr::new).chain(self.bitcode.iter().map(|path| path.as_os_str()));
        self.tool.companion("llvm-link")?.run(args, ir)
    }

    fn optimised(&self, ir: Vec<u8>, target: &Target) -> Result<Vec<u8>, Error> {
        let Some(level) = self.opt_level else { return Ok(ir) };
        let mut args = vec![format!("-O{level}"), "-o=-".into()];
        args.extend(target.cpu_flag());
        self.tool.companion("opt")?.run(args, ir)
    }

    /// Checks that the output is PTX, and that a driver could resolve every function that it calls.
    fn check_ptx(&self, ptx: &str, warnings: &str) -> Result<(), Error> {
        if !ptx.lines().any(|line| line.starts_with(".target sm_")) {
            return Err(self.tool.failure("printed no PTX", warnings));
        }
        for declaration in ptx.lines().filter(|line| line.starts_with(".extern .func")) {
            let name = declaration.trim_end_matches(['(', ')', ';']).split_whitespace().next_back();
            let function = name.unwrap_or_default().to_owned();
            if !DRIVER_FUNCTIONS.contains(&&*function) && !self.externs.contains(&function) {
                return Err(Error::Undefined { function, declaration: declaration.to_owned() });
            }
        }
        Ok(())
    }
}
