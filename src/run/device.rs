//! `Device`: checks a program against the limits, loads it into a backend and runs it.

use std::fmt;
use std::time::Duration;

use super::array::Array;
#[cfg(feature = "cuda")]
use super::cuda::{Gpu, Timing};
use super::deadline::Deadline;
use super::error::Error;
use super::executor::{Executor, Progress};
use super::host::HostBackend;
use super::kernels::LoadedModule;
use super::memory;
use super::sim::{KernelStats, SimBackend};
use crate::lower::Program;
#[cfg(all(feature = "cuda", feature = "json"))]
use crate::lower::StoredPlan;
use crate::sim::Simulator;
use crate::{FinishedModule, Target};

#[derive(Debug)]
enum Kind {
    Sim,
    Host,
    #[cfg(feature = "cuda")]
    Cuda(Box<Gpu>),
}

/// Runs programs and kernels: in the simulator, on the CPU or on a GPU.
pub struct Device {
    kind: Kind,
    memory_limit: u64,
    time_limit: Duration,
    report: Box<dyn Fn(Progress<'_>) + Send + Sync>,
}

/// The results of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module's results, with tuples flattened depth first.
    pub results: Vec<Array>,
    /// What each kernel did, in order of first launch. Only the simulator counts.
    pub kernels: Vec<KernelStats>,
}

impl Device {
    /// The memory limit of the simulator and the CPU. A GPU's is the memory that it has.
    pub const DEFAULT_MEMORY_LIMIT: u64 = 4 << 30;
    /// The time limit of every device.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

    /// The simulator, with every check on. It needs no LLVM, and runs programs for any target.
    pub fn sim() -> Device {
        Device::new(Kind::Sim)
    }

    /// The CPU, through the system's `lli`. It runs programs for [`Target::host`].
    pub fn host() -> Device {
        Device::new(Kind::Host)
    }

    /// A GPU, through the CUDA driver. See [`Gpu::best_target`].
    #[cfg(feature = "cuda")]
    pub fn cuda(gpu: Gpu) -> Device {
        Device { memory_limit: gpu.memory_bytes(), ..Device::new(Kind::Cuda(Box::new(gpu))) }
    }

    fn new(kind: Kind) -> Device {
        let (memory_limit, time_limit) = (Self::DEFAULT_MEMORY_LIMIT, Self::DEFAULT_TIME_LIMIT);
        Device { kind, memory_limit, time_limit, report: Box::new(|_| ()) }
    }

    /// Refuses programs whose inputs, results and temporary buffers take more bytes than this.
    pub fn with_memory_limit(self, memory_limit: u64) -> Device {
        Device { memory_limit, ..self }
    }

    /// Stops a run or a timing that takes longer than this. A GPU finishes a kernel that has begun.
    pub fn with_time_limit(self, time_limit: Duration) -> Device {
        Device { time_limit, ..self }
    }

    /// Calls `report` before each launch.
    pub fn with_progress(self, report: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Device {
        Device { report: Box::new(report), ..self }
    }

    /// Checks that a program can run here on this many inputs, without loading any of them.
    pub fn check(&self, program: &Program, input_count: usize) -> Result<(), Error> {
        let target = program.module().target();
        match &self.kind {
            Kind::Host if target.triple() != Target::host().triple() => {
                let triple = target.triple();
                return Err(Error::Device(format!("this CPU cannot run a program for {triple}")));
            }
            #[cfg(feature = "cuda")]
            Kind::Cuda(gpu) => gpu.check(program)?,
            _ => {}
        }
        memory::check_size(program.plan(), self.memory_limit)?;
        memory::check_input_count(program.plan(), input_count)
    }

    /// Runs a program on the module's parameters, with tuples flattened depth first.
    pub fn run(&self, program: &Program, inputs: &[Array]) -> Result<Output, Error> {
        self.check(program, inputs.len())?;
        let allocations = memory::allocations(program.plan(), inputs)?;
        let deadline = Deadline::start(self.time_limit);
        let mut executor = Executor::new(program.plan(), deadline, &*self.report);
        let (results, kernels) = match &self.kind {
            Kind::Sim => {
                let mut backend = SimBackend::new(program.module(), allocations, deadline)?;
                (executor.run(&mut backend)?, backend.into_stats())
            }
            Kind::Host => {
                let mut backend = HostBackend::new(program.module(), allocations, deadline);
                (executor.run(&mut backend)?, Vec::new())
            }
            #[cfg(feature = "cuda")]
            Kind::Cuda(gpu) => (executor.run(&mut gpu.load(program, &allocations)?)?, Vec::new()),
        };
        Ok(Output { results, kernels })
    }

    /// Loads a module that the builder made, so that its kernels can be launched.
    pub fn load(&self, module: &FinishedModule) -> Result<LoadedModule<'_>, Error> {
        match &self.kind {
            Kind::Sim => {
                let mut simulator = Simulator::new(module);
                simulator.set_time_limit(self.time_limit);
                Ok(LoadedModule::new(module, simulator))
            }
            Kind::Host => Err(Error::Device("a CPU cannot launch kernels: use Device::sim".into())),
            #[cfg(feature = "cuda")]
            Kind::Cuda(gpu) => Ok(LoadedModule::new(module, gpu.load_kernels(module)?)),
        }
    }

    /// Times `runs` runs of a program, at least one, after a few warm-up runs. It uses the GPU's
    /// events, so other devices return an error.
    #[cfg(feature = "cuda")]
    pub fn bench(&self, program: &Program, inputs: &[Array], runs: usize) -> Result<Timing, Error> {
        let Kind::Cuda(gpu) = &self.kind else {
            return Err(Error::Device("only a CUDA device can time a program".into()));
        };
        self.check(program, inputs.len())?;
        let backend = gpu.load(program, &memory::allocations(program.plan(), inputs)?)?;
        let executor = Executor::new(program.plan(), Deadline::start(self.time_limit), &|_| ());
        Timing::measure(backend, executor, runs)
    }
}

/// # Stored plans
#[cfg(all(feature = "cuda", feature = "json"))]
impl Device {
    /// Like [`check`](Self::check), for [`run_stored`](Self::run_stored).
    pub fn check_stored(&self, stored: &StoredPlan, input_count: usize) -> Result<(), Error> {
        self.gpu_for_stored_plans()?.ptx_of(stored)?;
        memory::check_size(stored.plan(), self.memory_limit)?;
        memory::check_input_count(stored.plan(), input_count)
    }

    /// Runs a stored plan on a GPU that [has its PTX](Gpu::with_ptx). A plan that does not belong to
    /// that is refused before anything is launched.
    ///
    /// ```no_run
    /// # let inputs = [];
    /// use llscribe::lower::StoredPlan;
    /// use llscribe::run::{Device, Gpu};
    ///
    /// let plan = StoredPlan::from_json(std::fs::read("model.json")?)?;
    /// let gpu = Gpu::open()?.with_ptx(std::fs::read_to_string("model.ptx")?);
    /// let results = Device::cuda(gpu).run_stored(&plan, &inputs)?.results;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_stored(&self, stored: &StoredPlan, inputs: &[Array]) -> Result<Output, Error> {
        self.check_stored(stored, inputs.len())?;
        let (gpu, plan) = (self.gpu_for_stored_plans()?, stored.plan());
        let mut backend = gpu.load_ptx(gpu.ptx_of(stored)?, &memory::allocations(plan, inputs)?)?;
        let mut executor = Executor::new(plan, Deadline::start(self.time_limit), &*self.report);
        Ok(Output { results: executor.run(&mut backend)?, kernels: Vec::new() })
    }

    fn gpu_for_stored_plans(&self) -> Result<&Gpu, Error> {
        match &self.kind {
            Kind::Cuda(gpu) => Ok(gpu),
            _ => Err(Error::Device(
                "a stored plan holds no IR, so only a CUDA device can run it".into(),
            )),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("kind", &self.kind)
            .field("memory_limit", &self.memory_limit)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}
