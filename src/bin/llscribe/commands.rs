//! The commands on HLO.

use llscribe::Target;
use llscribe::lower::{Plan, Program, StoredPlan};
use llscribe::run::{self, Device, Gpu};
use llscribe::sim::Kind;
use llscribe::toolchain::Llc;

use crate::arguments::{Bench, DeviceName, Emit, GpuCode, Limits, Print, Ptx, Run, Source};
use crate::error::Result;
use crate::input::{self, Hlo};
use crate::progress::Spinner;
use crate::signals::with_cleanup;
use crate::{output, report, sample};

pub fn emit(Emit { print, snapshot, .. }: Emit) -> Result {
    let program = compile(&print.source, print.machine().target())?;
    output::text(print.output.as_deref(), &if snapshot { program.snapshot() } else { program.ir() })
}

pub fn plan(print: Print) -> Result {
    output::text(
        print.output.as_deref(),
        &compile(&print.source, print.machine().target())?.plan_json(),
    )
}

pub fn ptx(ptx: Ptx) -> Result {
    let program = compile(&ptx.source, Target::nvptx64())?;
    write_ptx(&ptx, program.ir(), program.module().target())
}

pub fn write_ptx(Ptx { output, llc, .. }: &Ptx, ir: String, target: &Target) -> Result {
    let llc = match llc {
        Some(path) => Llc::at(path).and_then(|llc| llc.check(target).map(|()| llc))?,
        None => Llc::find(target)?,
    };
    let ptx = with_cleanup(|| {
        let _spinner = Spinner::new("llc");
        llc.compile_text(ir, target)
    })?;
    output::text(output.as_deref(), &ptx)
}

pub fn run(run: Run) -> Result {
    let hlo = Hlo::read(&run.source.module)?;
    let (device, target) = match run.device {
        DeviceName::Sim => (Device::sim(), run.machine().target()),
        DeviceName::Host => (Device::host(), Target::host()),
        DeviceName::Cuda => {
            let gpu = open_gpu(&run.code)?;
            let target = gpu.best_target()?;
            (Device::cuda(gpu), target)
        }
    };
    let program = hlo.compile(&run.source, target)?;
    let device = with_limits(device, &run.limits);
    device.check(&program, run.inputs.len()).map_err(|error| explain(error, program.plan()))?;
    output::check_folder(&run.out)?;
    let inputs = input::arrays(&run.inputs, program.plan())?;

    let work = || {
        let spinner = Spinner::new("loading");
        device.with_progress(spinner.reporter()).run(&program, &inputs)
    };
    // The simulator leaves nothing behind, and would notice a signal only between launches.
    let ran = if run.device == DeviceName::Sim { work() } else { with_cleanup(work) };
    let ran = ran.map_err(|error| explain(error, program.plan()))?;
    with_cleanup(|| output::arrays(&run.out, ran.results.iter().enumerate()))?;
    let kernels = ran.kernels.iter().map(|it| (&*it.symbol, it.launches, it.counters));
    if run.stats { output::text(None, &report::statistics(kernels)) } else { Ok(()) }
}

pub fn run_stored(run: Run) -> Result {
    let path = &run.source.module;
    let stored = StoredPlan::from_json(input::text_file(path)?)
        .map_err(|error| format!("{}: {error}", input::name_of(path)))?;
    let (device, plan) =
        (with_limits(Device::cuda(open_gpu(&run.code)?), &run.limits), stored.plan());
    device.check_stored(&stored, run.inputs.len()).map_err(|error| explain(error, plan))?;
    output::check_folder(&run.out)?;
    let inputs = input::arrays(&run.inputs, plan)?;
    let ran = with_cleanup(|| {
        let spinner = Spinner::new("loading");
        device.with_progress(spinner.reporter()).run_stored(&stored, &inputs)
    });
    let results = ran.map_err(|error| explain(error, plan))?.results;
    with_cleanup(|| output::arrays(&run.out, results.iter().enumerate()))
}

pub fn bench(bench: Bench) -> Result {
    let hlo = Hlo::read(&bench.source.module)?;
    let gpu = open_gpu(&bench.code)?;
    let program = hlo.compile(&bench.source, gpu.best_target()?)?;
    let (name, plan) = (gpu.name().to_owned(), program.plan());
    let device = with_limits(Device::cuda(gpu), &bench.limits);
    let given = bench.inputs.len();
    let count = if given == 0 { plan.parameters().count() } else { given };
    device.check(&program, count).map_err(|error| explain(error, program.plan()))?;

    let inputs = if given == 0 { sample::inputs(plan) } else { input::arrays(&bench.inputs, plan) };
    let inputs = inputs?;
    let timing = with_cleanup(|| {
        let _spinner = Spinner::new("timing");
        device.bench(&program, &inputs, bench.runs as usize)
    });
    let timing = timing.map_err(|error| explain(error, program.plan()))?;
    output::text(None, &report::timing(&name, &program, bench.runs, timing)?)
}

fn compile(source: &Source, target: Target) -> Result<Program> {
    Hlo::read(&source.module)?.compile(source, target)
}

pub fn open_gpu(code: &GpuCode) -> Result<Gpu> {
    let ptx = code.ptx.as_deref().map(input::ptx).transpose()?;
    let gpu = ptx.into_iter().fold(Gpu::open()?, Gpu::with_ptx);
    Ok(code.llc.as_ref().map(Llc::at).transpose()?.into_iter().fold(gpu, Gpu::with_llc))
}

pub fn with_limits(device: Device, limits: &Limits) -> Device {
    let device = limits.memory_limit.into_iter().fold(device, Device::with_memory_limit);
    limits.time_limit.into_iter().fold(device, Device::with_time_limit)
}

/// An error's message, with a hint on what the user can do about it.
fn explain(error: run::Error, plan: &Plan) -> String {
    match error {
        run::Error::MemoryLimit { .. } => format!("{error}; --memory-limit changes it"),
        run::Error::TimeLimit { .. } => format!("{error}; --time-limit changes it"),
        run::Error::InputCount { expected: 1..=20, .. } => {
            let shapes: Vec<_> = plan.parameters().map(|s| format!("{s:#}")).collect();
            format!("{error}: give a .npy file for each of {}", shapes.join(", "))
        }
        run::Error::Simulator(finding) if finding.kind() == Kind::DataRace => {
            format!("{finding}\na scatter with unique_indices=true does this if an index repeats")
        }
        _ => error.to_string(),
    }
}
