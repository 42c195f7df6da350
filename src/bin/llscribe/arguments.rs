//! Parses the commands and their flags. Wrong usage exits here, with status 2.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum};
use llscribe::lower::Options;
use llscribe::{Module, Target};

/// Compiles XLA's HLO text to LLVM IR and PTX, links and checks LLVM IR, and runs both.
#[derive(Parser)]
#[command(name = "llscribe", version)]
pub enum Command {
    /// Print the module's LLVM IR. Needs no LLVM
    Emit(Emit),
    /// Print the module's PTX, made by llc
    Ptx(Ptx),
    /// Report what is invalid in LLVM IR, and what an llc would get wrong
    Check(Check),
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
    /// A file of HLO text or of LLVM IR, or - for standard input. `run` also takes a stored plan
    pub module: PathBuf,
    /// What the module is written in [default: ll for a .ll file, plan for a .json file, and else hlo]
    #[arg(long, value_name = "LANGUAGE")]
    pub input: Option<Language>,
    /// Use what GPUs have from this compute capability on, such as 80
    #[arg(long, value_name = "N", value_parser = parse_sm)]
    pub sm: Option<u32>,
    /// Use what llc has from this version on, such as opaque pointers from 15
    #[arg(long, value_name = "N", value_parser = parse_llvm)]
    pub llvm: Option<u32>,
    /// With HLO: update the parameters that input_output_alias names in place. The plan is version 2
    #[arg(long)]
    pub donate: bool,
    /// With HLO: multiply f32 matrices on tensor cores, which ignore 13 bits of each factor
    #[arg(long)]
    pub tf32: bool,
}

#[derive(Args, Default)]
pub struct Libraries {
    /// Further LLVM IR to link into the module
    #[arg(value_name = "MORE.ll")]
    pub files: Vec<PathBuf>,
    /// Take from the further files only what the module uses
    #[arg(long)]
    pub only_used: bool,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub libraries: Libraries,
}

#[derive(Args)]
pub struct Print {
    #[command(flatten)]
    pub source: Source,
    /// Write to a file rather than standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The machine to compile for [default: nvptx64, or the triple of LLVM IR]
    #[arg(long)]
    pub target: Option<Machine>,
}

#[derive(Args)]
pub struct Emit {
    #[command(flatten)]
    pub print: Print,
    #[command(flatten)]
    pub libraries: Libraries,
    /// Name values so that an edit changes only the lines that it concerns
    #[arg(long)]
    pub snapshot: bool,
}

#[derive(Args)]
pub struct Ptx {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub libraries: Libraries,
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
    /// The module's parameters, with tuples flattened depth first. A kernel also takes numbers
    #[arg(value_name = "IN.npy", allow_negative_numbers = true)]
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
    pub launch: KernelLaunch,
    #[command(flatten)]
    pub code: GpuCode,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct KernelLaunch {
    /// With LLVM IR: the kernel to launch [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// With LLVM IR: the blocks, such as 4 or 4,2 [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    pub grid: Option<[u32; 3]>,
    /// With LLVM IR: the threads of each block [default: what the kernel requires]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    pub block: Option<[u32; 3]>,
    /// With LLVM IR: the dynamic shared memory of each block
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub shared: Option<u64>,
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
pub enum Language {
    /// XLA's HLO text
    Hlo,
    /// LLVM IR as text
    Ll,
    /// The JSON that `llscribe plan` prints
    Plan,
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

    fn source(&self) -> &Source {
        match self {
            Command::Emit(Emit { print, .. }) | Command::Plan(print) => &print.source,
            Command::Ptx(Ptx { source, .. })
            | Command::Check(Check { source, .. })
            | Command::Run(Run { source, .. })
            | Command::Bench(Bench { source, .. }) => source,
        }
    }

    /// Describes a combination of flags that makes no sense, if there is one.
    fn conflict(&self) -> Option<&'static str> {
        let source = self.source();
        match self {
            _ if source.is_ir() && (source.donate || source.tf32) => {
                Some("--donate and --tf32 are for HLO")
            }
            Command::Run(run) if source.is_plan() => run.conflict_with_a_plan().or(run.conflict()),
            _ if source.input == Some(Language::Plan) => Some("only run reads a stored plan"),
            Command::Emit(Emit { print, libraries, .. }) => {
                print.conflict().or(libraries.conflict(&print.source))
            }
            Command::Ptx(Ptx { source, libraries, .. }) => libraries.conflict(source),
            Command::Check(Check { source, .. }) => {
                (source.input == Some(Language::Hlo)).then_some("check reads only LLVM IR")
            }
            Command::Plan(Print { source, .. }) | Command::Bench(Bench { source, .. })
                if source.is_ir() =>
            {
                Some("plan and bench read only HLO")
            }
            Command::Plan(print) => print.conflict(),
            Command::Run(run) => run.conflict().or(run.source.conflict(Some(run.machine()))),
            Command::Bench(_) => None,
        }
    }
}

impl Print {
    pub fn machine(&self) -> Machine {
        self.target.unwrap_or(Machine::Nvptx64)
    }

    fn conflict(&self) -> Option<&'static str> {
        self.source.conflict(self.target)
    }
}

impl Libraries {
    fn conflict(&self, source: &Source) -> Option<&'static str> {
        let is_given = !self.files.is_empty() || self.only_used;
        (is_given && !source.is_ir()).then_some("only LLVM IR is linked with further files")
    }
}

impl Source {
    /// Bitcode counts, so that it gets the reader's advice.
    pub fn is_ir(&self) -> bool {
        self.input.map_or(self.has_ending("ll") || self.has_ending("bc"), |it| it == Language::Ll)
    }

    pub fn is_plan(&self) -> bool {
        self.input.map_or(self.has_ending("json"), |it| it == Language::Plan)
    }

    fn has_ending(&self, ending: &str) -> bool {
        self.module.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending))
    }

    pub fn options(&self) -> Options {
        let options = if self.donate { Options::new().donate() } else { Options::new() };
        if self.tf32 { options.tf32() } else { options }
    }

    fn conflict(&self, machine: Option<Machine>) -> Option<&'static str> {
        (machine == Some(Machine::Host) && self.sm.is_some())
            .then_some("--sm is for GPUs, not the host")
    }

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

    fn conflict_with_a_plan(&self) -> Option<&'static str> {
        let Source { sm, llvm, donate, tf32, .. } = self.source;
        if self.device != DeviceName::Cuda || self.code.ptx.is_none() {
            Some("a stored plan runs with --device cuda and --ptx")
        } else {
            (sm.or(llvm).is_some() || donate || tf32).then_some("a stored plan is compiled already, so --sm, --llvm, --donate and --tf32 cannot change it")
        }
    }

    fn conflict(&self) -> Option<&'static str> {
        let KernelLaunch { kernel, grid, block, shared } = &self.launch;
        if !self.source.is_ir()
            && (kernel.is_some() || grid.or(*block).is_some() || shared.is_some())
        {
            Some("--kernel, --grid, --block and --shared are for LLVM IR")
        } else if self.source.is_ir() && self.machine() == Machine::Host {
            Some("a kernel runs on --device sim or cuda, not on the host")
        } else if self.device != DeviceName::Cuda
            && (self.code.ptx.is_some() || self.code.llc.is_some())
        {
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

fn parse_extent(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Option<Vec<u32>> = text.split([',', 'x']).map(|it| it.trim().parse().ok()).collect();
    let sizes = sizes
        .filter(|it| it.len() <= 3 && !it.contains(&0))
        .ok_or("expected one to three positive numbers, such as 4,2")?;
    Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a positive number")
}
