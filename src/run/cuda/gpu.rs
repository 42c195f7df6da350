//! An open GPU: which programs it can run, and where their PTX comes from.

use std::borrow::Cow;

use super::backend::CudaBackend;
use super::driver::{Attribute, Context};
use super::kernels::CudaKernels;
use super::stamp::{check_stamp, stamp_of};
use crate::gpu::max_shared_bytes;
use crate::lower::{Plan, Program, Step};
use crate::run::error::Error;
use crate::run::memory::Allocation;
use crate::toolchain::Llc;
use crate::{FinishedModule, Module, Target};

#[derive(Debug)]
enum PtxSource {
    FromAnyLlc,
    FromLlc(Llc),
    Given(String),
}

/// A GPU and where its PTX comes from, for [`Device::cuda`](crate::run::Device::cuda).
///
/// ```no_run
/// # let (module, inputs) = ("main { x = f32[] constant(1) }".parse()?, []);
/// use llscribe::run::{Device, Gpu};
///
/// let gpu = Gpu::open()?;
/// let program = llscribe::lower::compile(&module, gpu.best_target()?)?;
/// let results = Device::cuda(gpu).run(&program, &inputs)?.results;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Gpu {
    context: Context,
    name: String,
    sm: u32,
    shared_bytes: u32,
    memory_bytes: u64,
    ptx_source: PtxSource,
}

impl Gpu {
    /// The first GPU that `CUDA_VISIBLE_DEVICES` allows.
    pub fn open() -> Result<Gpu, Error> {
        use Attribute::*;
        let context = Context::open()?;
        let major = context.attribute(MajorVersion)?;
        let minor = context.attribute(MinorVersion)?;
        Ok(Gpu {
            name: context.name()?,
            sm: major * 10 + minor,
            shared_bytes: context.attribute(MaxSharedBytesPerBlock)?,
            memory_bytes: context.memory_bytes()?,
            ptx_source: PtxSource::FromAnyLlc,
            context,
        })
    }

    /// Makes PTX with this llc, rather than the first one found that knows the target.
    pub fn with_llc(self, llc: Llc) -> Gpu {
        Gpu { ptx_source: PtxSource::FromLlc(llc), ..self }
    }

    /// Runs this PTX, and needs no LLVM. It must have been made from [`Program::ir`] of the program
    /// that is run; any other is refused. For a module that is
    /// [loaded](crate::run::Device::load), the caller vouches for it.
    pub fn with_ptx(self, ptx: impl Into<String>) -> Gpu {
        Gpu { ptx_source: PtxSource::Given(ptx.into()), ..self }
    }

    /// The GPU's model name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The compute capability, such as 90.
    pub fn sm(&self) -> u32 {
        self.sm
    }

    /// The size of its memory.
    pub fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    /// The target with the highest `sm` that both the GPU and llc know, or that of the given PTX.
    pub fn best_target(&self) -> Result<Target, Error> {
        let known = match &self.ptx_source {
            PtxSource::Given(ptx) => return Ok(stamp_of(ptx)?.target().clone()),
            PtxSource::FromLlc(llc) => llc.sms()?,
            PtxSource::FromAnyLlc => Llc::installed().flat_map(|llc| llc.sms()).flatten().collect(),
        };
        // A later GPU may have less shared memory than an earlier one.
        let suits = |target: &Target| {
            Module::new("", target.clone()).error().is_none()
                && target.sm() <= Some(self.sm)
                && max_shared_bytes(target) <= self.shared_bytes
        };
        let targets = known.into_iter().map(|sm| Target::nvptx64().with_sm(sm));
        Ok(targets.filter(suits).max_by_key(Target::sm).unwrap_or(Target::nvptx64()))
    }

    pub(crate) fn check(&self, program: &Program) -> Result<(), Error> {
        self.check_target(program.module().target(), most_shared_bytes(program.plan()))?;
        match &self.ptx_source {
            PtxSource::Given(ptx) => check_stamp(ptx, &program.stamp()),
            _ => Ok(()),
        }
    }

    pub(crate) fn load(
        &self,
        program: &Program,
        memory: &[Allocation],
    ) -> Result<CudaBackend<'_>, Error> {
        CudaBackend::new(&self.context, &self.ptx(program.module())?, memory)
    }

    /// The given PTX, if a stored plan can run here with it.
    #[cfg(feature = "json")]
    pub(crate) fn ptx_of(&self, stored: &crate::lower::StoredPlan) -> Result<&str, Error> {
        let PtxSource::Given(ptx) = &self.ptx_source else {
            return Err(Error::Device(
                "a stored plan needs its PTX: give it to Gpu::with_ptx".into(),
            ));
        };
        self.check_target(stored.stamp().target(), most_shared_bytes(stored.plan()))?;
        check_stamp(ptx, stored.stamp())?;
        stored.check_ptx(ptx).map(|()| &**ptx).map_err(|why| Error::Device(why.to_string()))
    }

    #[cfg(feature = "json")]
    pub(crate) fn load_ptx(
        &self,
        ptx: &str,
        memory: &[Allocation],
    ) -> Result<CudaBackend<'_>, Error> {
        CudaBackend::new(&self.context, ptx, memory)
    }

    pub(crate) fn load_kernels(&self, module: &FinishedModule) -> Result<CudaKernels<'_>, Error> {
        self.check_target(
            module.target(),
            module.kernels().iter().map(|it| it.shared_bytes).max().unwrap_or(0),
        )?;
        CudaKernels::new(&self.context, &self.ptx(module)?)
    }

    fn check_target(&self, target: &Target, shared_bytes: u32) -> Result<(), Error> {
        let (name, most) = (&self.name, self.shared_bytes);
        if !target.is_gpu() {
            let triple = target.triple();
            return Err(Error::Device(format!("a GPU cannot run a program for {triple}")));
        }
        // Code for a name such as sm_90a runs on no later GPU.
        let suits = |gpu: &String| {
            target.sm() == Some(self.sm) || target.sm() < Some(self.sm) && !gpu.ends_with('a')
        };
        if let Some(gpu) = target.gpu_name().filter(|gpu| !suits(gpu)) {
            return Err(Error::Device(format!("{name} is sm_{}, and cannot run {gpu}", self.sm)));
        }
        if shared_bytes > most {
            return Err(Error::Device(format!(
                "a kernel needs {shared_bytes} bytes of shared memory, but {name} has {most} for a \
                 block: compile it for sm_{}",
                self.sm
            )));
        }
        match &self.ptx_source {
            PtxSource::FromLlc(llc) => Ok(llc.check(target)?),
            _ => Ok(()),
        }
    }

    fn ptx(&self, module: &FinishedModule) -> Result<Cow<'_, str>, Error> {
        Ok(match &self.ptx_source {
            PtxSource::Given(ptx) => ptx.into(),
            PtxSource::FromLlc(llc) => llc.compile(module)?.into(),
            PtxSource::FromAnyLlc => crate::toolchain::compile(module)?.into(),
        })
    }
}

/// The most dynamic shared memory that any step launches with.
fn most_shared_bytes(plan: &Plan) -> u32 {
    let of_step =
        |step: &Step| if let Step::Launch { shared_bytes, .. } = *step { shared_bytes } else { 0 };
    plan.all_steps().map(of_step).max().unwrap_or(0)
}
