//! `Tool`: finds one installed LLVM program, learns its version and runs it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use itertools::Itertools;

use super::error::Error;
use super::process::{self, Limits};
use super::search;

/// An installed LLVM program, such as `lli` or `opt`. For llc, [`Llc`](super::Llc) checks more.
#[derive(Clone, Debug)]
pub struct Tool {
    path: PathBuf,
    version: u32,
    /// What `--version` printed.
    pub(super) banner: String,
    limits: Limits,
}

impl Tool {
    /// How long one run may take, unless [`with_time_limit`](Self::with_time_limit) says otherwise.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);
    /// How many bytes one run may print to each stream, unless
    /// [`with_output_limit`](Self::with_output_limit) says otherwise.
    pub const DEFAULT_OUTPUT_LIMIT: u64 = 1 << 32;

    /// The first copy of the tool `name` that comes from LLVM `oldest` or later.
    ///
    /// If the environment variable `LLSCRIBE_LLC` (for `llc`, and likewise for others) is set, only
    /// that path is tried. Otherwise the order is `llc` on `PATH`, then `llc-22` and its like from
    /// newest to oldest, then Homebrew's `llvm`, then rustup's `llvm-tools`.
    pub fn find(name: &str, oldest: u32) -> Result<Tool, Error> {
        Self::first(name, |tool| tool.check_version(oldest))
    }

    /// The tool at this path, which is run once to learn its version.
    pub fn at(path: impl Into<PathBuf>) -> Result<Tool, Error> {
        let limits = Limits::QUERY;
        let unknown = Tool { path: path.into(), version: 0, banner: String::new(), limits };
        let banner = String::from_utf8_lossy(&unknown.run(["--version"], [])?).into_owned();
        let Some(version) = banner.split_once("LLVM version ").and_then(|(_, v)| leading_number(v))
        else {
            return Err(unknown.failure("is not an LLVM tool, going by --version", &banner));
        };
        let limits = Limits { time: Self::DEFAULT_TIME_LIMIT, output: Self::DEFAULT_OUTPUT_LIMIT };
        Ok(Tool { version, banner, limits, ..unknown })
    }

    /// Stops each run that takes longer than this.
    pub fn with_time_limit(self, time_limit: Duration) -> Tool {
        Tool { limits: Limits { time: time_limit, ..self.limits }, ..self }
    }

    /// Stops each run that prints this many bytes.
    pub fn with_output_limit(self, bytes: u64) -> Tool {
        Tool { limits: Limits { output: bytes, ..self.limits }, ..self }
    }

    /// Where the program is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// LLVM's major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Runs the tool with `input` on its standard input, and returns its standard output.
    pub fn run(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: impl Into<Vec<u8>>,
    ) -> Result<Vec<u8>, Error> {
        Ok(self.output(args, input.into())?.stdout)
    }

    pub(super) fn output(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: Vec<u8>,
    ) -> Result<Output, Error> {
        let (tool, limits) = (self.path.clone(), self.limits);
        let mut command = Command::new(&self.path);
        command.args(args);
        // Symbolizing the stack dump of a crash takes seconds, and errors leave it out.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        match process::run(&mut command, input, limits) {
            Err(cause) => Err(Error::Io { tool, cause }),
            Ok(None) => Err(Error::TimedOut { tool, limit: limits.time }),
            Ok(Some(it)) if it.stdout.len().max(it.stderr.len()) as u64 == limits.output => {
                let bytes = limits.output;
                Err(self.failure(&format!("was stopped at its output limit of {bytes} bytes"), ""))
            }
            Ok(Some(output)) if output.status.success() => Ok(output),
            Ok(Some(Output { status, stderr, .. })) => {
                let verb = if status.code().is_some() { "failed" } else { "crashed" };
                Err(self.failure(&format!("{verb} ({status})"), &String::from_utf8_lossy(&stderr)))
            }
        }
    }

    /// An error that quotes what the tool printed, up to any stack dump.
    pub(super) fn failure(&self, outcome: &str, printed: &str) -> Error {
        let lines = printed.lines().take_while(|line| !line.starts_with("PLEASE submit a bug"));
        let words = format!("{:.400}", lines.dedup().take(20).format("\n")).trim_end().to_owned();
        Error::Failed { tool: self.path.clone(), outcome: outcome.to_owned(), words }
    }

    pub(super) fn check_version(&self, oldest: u32) -> Result<(), Error> {
        if self.version < oldest {
            return Err(self.unsuitable(&format!("is older than LLVM {oldest}")));
        }
        Ok(())
    }

    pub(super) fn unsuitable(&self, why: &str) -> Error {
        Error::Unsuitable(format!("{} (LLVM {}) {why}", self.path.display(), self.version))
    }

    /// The first installed copy that passes `accept`, or an error that says why each failed.
    pub(super) fn first(
        name: &str,
        accept: impl Fn(&Tool) -> Result<(), Error>,
    ) -> Result<Tool, Error> {
        let mut refusals = Vec::new();
        for path in search::candidates(name) {
            match Tool::at(path).and_then(|tool| accept(&tool).map(|()| tool)) {
                Ok(accepted) => return Ok(accepted),
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(match refusals.len() {
            0 => Error::NotFound { name: name.to_owned() },
            1 => refusals.remove(0),
            _ => Error::Unsuitable(format!(
                "no installed {name} will do:\n  {}",
                refusals.iter().format("\n  ")
            )),
        })
    }

    /// Finds another tool of the same LLVM version, since an older tool cannot read a newer one's
    /// bitcode.
    pub(super) fn companion(&self, name: &str) -> Result<Tool, Error> {
        let same_version = |tool: &Tool| match tool.version == self.version {
            true => Ok(()),
            false => Err(tool.unsuitable(&format!("is not from LLVM {}", self.version))),
        };
        let beside = search::beside(&self.path, name).and_then(|path| Tool::at(path).ok());
        let tool = match beside.filter(|tool| same_version(tool).is_ok()) {
            Some(tool) => tool,
            None => Self::first(name, same_version)?,
        };
        Ok(Tool { limits: self.limits, ..tool })
    }
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
