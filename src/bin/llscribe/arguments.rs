//! Parses the commands and their flags. Wrong usage exits here, with status 2.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum};
use llscribe::{Module, Target};

/// Compiles XLA's HLO text to LLVM IR and PTX, and runs it.
#[derive(Parser)]
#[command(name = "llscribe", version)]
pub enum Command {
    /// Print the module's LLVM IR. Needs no LLVM
    Emit(Emit),
    /// Print the module's PTX, made by llc
    Ptx(Ptx),
    /// Print the buffers and launches that run the module, as JSON
    Plan(Print),
    /// Run the module on .npy files
    Run(Run),
    /// Time the module on a GPU
    Bench(Bench),
}

/// What to compile, and for which GPU and LLVM.
#[derive(Args)]
pub struct Source {
    /// A file of HLO text, or - for standard input
    pub module: PathBuf,
    /// Use what GPUs have from this compute capability on, such as 80
    #[arg(long, value_name = "N", value_parser = parse_sm)]
    pub sm: Option<u32>,
    /// Use what llc has from this version on, such as opaque pointers from 15
    #[arg(long, value_name = "N", value_parser = parse_llvm)]
    pub llvm: Option<u32>,
}

#[derive(Args)]
pub struct Print {
    #[command(flatten)]
    pub source: Source,
    /// Write to a file rather than standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The machine to compile for
    #[arg(long, default_value = "nvptx64")]
    pub target: Machine,
}

#[derive(Args)]
pub struct Emit {
    #[command(flatten)]
    pub print: Print,
    /// Name values so that an edit changes only the lines that it concerns
    #[arg(long)]
    pub snapshot: bool,
}

#[derive(Args)]
pub struct Ptx {
    #[command(flatten)]
    pub source: Source,
    /// Write to a file rather than standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The llc to use, rather than the first one found that knows the target
    #[arg(long, value_name = "PATH")]
    pub llc: Option<PathBuf>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub source: Source,
    /// The module's parameters, with tuples flattened depth first
    #[arg(value_name = "IN.npy")]
    pub inputs: Vec<PathBuf>,
    /// The folder for the results 0.npy, 1.npy, ...
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Where to run it
    #[arg(long, default_value = "sim")]
    pub device: DeviceName,
    /// With sim: the machine to compile for [default: nvptx64]
    #[arg(long)]
    pub target: Option<Machine>,
    /// With sim: print each kernel's instructions and memory traffic
    #[arg(long)]
    pub stats: bool,
    #[command(flatten)]
    pub code: GpuCode,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub source: Source,
    /// The module's parameters [default: pseudo-random values]
    #[arg(value_name = "IN.npy")]
    pub inputs: Vec<PathBuf>,
    /// How many runs to time
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub runs: u32,
    #[command(flatten)]
    pub code: GpuCode,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct GpuCode {
    /// With cuda: run this PTX, made from the same module, and need no LLVM
    #[arg(long, value_name = "FILE", conflicts_with = "llc")]
    pub ptx: Option<PathBuf>,
    /// With cuda: the llc to use
    #[arg(long, value_name = "PATH")]
    pub llc: Option<PathBuf>,
}

#[derive(Args)]
pub struct Limits {
    /// The most bytes of arrays, such as 512M or 16G [default: 4G, or the GPU's memory]
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub memory_limit: Option<u64>,
    /// Stop a module that is still running after this long [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Machine {
    /// NVIDIA GPUs
    Nvptx64,
    /// This machine's CPU
    Host,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DeviceName {
    /// The simulator, which checks every access and needs no LLVM
    Sim,
    /// The CPU, through the system's lli
    Host,
    /// An NVIDIA GPU
    Cuda,
}

impl Command {
    /// Exits if the usage is wrong, or after printing help.
    pub fn from_arguments() -> Command {
        let command = Command::parse();
        if let Some(conflict) = command.conflict() {
            Command::command().error(ErrorKind::ArgumentConflict, conflict).exit();
        }
        command
    }

    /// Describes a combination of flags that makes no sense, if there is one.
    fn conflict(&self) -> Option<&'static str> {
        let (source, machine) = match self {
            Command::Emit(Emit { print, .. }) | Command::Plan(print) => {
                (&print.source, print.target)
            }
            Command::Run(run) if run.conflict().is_some() => return run.conflict(),
            Command::Run(run) => (&run.source, run.machine()),
            Command::Ptx(_) | Command::Bench(_) => return None,
        };
        (machine == Machine::Host && source.sm.is_some())
            .then_some("--sm is for GPUs, not the host")
    }
}

impl Source {
    /// Applies `--sm` and `--llvm` to a target.
    pub fn apply_flags(&self, target: Target) -> Target {
        let target = self.sm.into_iter().fold(target, Target::with_sm);
        self.llvm.into_iter().fold(target, Target::with_llvm)
    }
}

impl Run {
    pub fn machine(&self) -> Machine {
        let usual = if self.device == DeviceName::Host { Machine::Host } else { Machine::Nvptx64 };
        self.target.unwrap_or(usual)
    }

    fn conflict(&self) -> Option<&'static str> {
        if self.device != DeviceName::Cuda && (self.code.ptx.is_some() || self.code.llc.is_some()) {
            Some("--ptx and --llc need --device cuda")
        } else if self.device != DeviceName::Sim && (self.stats || self.target.is_some()) {
            Some("--stats and --target need --device sim")
        } else if self.stats && self.machine() == Machine::Host {
            Some("--stats counts a GPU's kernels, not the host's loops")
        } else {
            None
        }
    }
}

impl Machine {
    pub fn target(self) -> Target {
        match self {
            Machine::Nvptx64 => Target::nvptx64(),
            Machine::Host => Target::host(),
        }
    }
}

fn parse_sm(text: &str) -> Result<u32, String> {
    let digits = text.trim_start_matches("sm_").replacen('.', "", 1);
    let sm = digits.parse().map_err(|_| "expected a number such as 80")?;
    check_target(Target::nvptx64().with_sm(sm)).map(|()| sm)
}

fn parse_llvm(text: &str) -> Result<u32, String> {
    let version = text.parse().map_err(|_| "expected a major version such as 19")?;
    check_target(Target::nvptx64().with_llvm(version)).map(|()| version)
}

/// Refuses a target that the builder would refuse, with the builder's message.
fn check_target(target: Target) -> Result<(), String> {
    Module::new("", target).error().map_or(Ok(()), |error| Err(error.message().to_owned()))
}

/// Parses a size such as `512M`, `16GB` or `16GiB`. Every unit is a power of 1024.
fn parse_bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let scaled = |(unit, shift)| Some((text.strip_suffix(unit)?, shift));
    let units = [('K', 10), ('M', 20), ('G', 30), ('T', 40)];
    let (digits, shift) = units.into_iter().find_map(scaled).unwrap_or((text, 0));
    let bytes = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift));
    bytes.ok_or("expected a whole number with an optional K, M, G or T")
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a positive number")
}
