//! The compiler's driver, which runs the stages in order, and the program that it returns.

use super::emit::{Context, Globals};
use super::error::Error;
use super::flatten::Flattener;
use super::kernel::Launcher;
use super::options::Options;
use super::plan::Plan;
use super::schedule::schedule;
use super::serial::{RegionFunctions, define_entry};
use super::stamp::{self, Stamp};
use crate::hlo::{self, ValueShape};
use crate::{FinishedModule, Module, Target};

/// A compiled HLO module: its code, and the plan that runs it.
#[derive(Clone, Debug)]
pub struct Program {
    module: FinishedModule,
    plan: Plan,
    #[cfg_attr(
        not(feature = "json"),
        expect(dead_code, reason = "it decides the version of the JSON")
    )]
    pub(super) donates: bool,
}

impl Program {
    /// The kernels, or for a CPU the function to call.
    pub fn module(&self) -> &FinishedModule {
        &self.module
    }

    /// The buffers and the steps.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The module's text, and for a GPU a last line that carries the [`Stamp`] into the PTX.
    pub fn ir(&self) -> String {
        let text = self.module().to_string();
        let stamp = Stamp::new(self.module().target(), &text);
        self.stamped(text, &stamp)
    }

    /// Like [`ir`](Self::ir), with the text of [`FinishedModule::snapshot`].
    pub fn snapshot(&self) -> String {
        self.stamped(self.module().snapshot(), &self.stamp())
    }

    /// The stamp that PTX made from [`ir`](Self::ir) carries.
    pub fn stamp(&self) -> Stamp {
        Stamp::new(self.module().target(), &self.module().to_string())
    }

    fn stamped(&self, text: String, stamp: &Stamp) -> String {
        match stamp.target().is_gpu() {
            true => text + &format!("\nmodule asm \"// {}\"\n", stamp::line(stamp, &self.plan)),
            false => text,
        }
    }
}

/// Compiles a module to fused kernels for a GPU, or to serial loops for a CPU.
pub fn compile(source: &hlo::Module, target: Target) -> Result<Program, Error> {
    compile_with(source, target, Options::new())
}

/// Like [`compile`], with other than the default choices.
pub fn compile_with(
    source: &hlo::Module,
    target: Target,
    options: Options,
) -> Result<Program, Error> {
    let (parameters, result, parallel) =
        (source.parameter_shapes(), source.result_shape(), target.is_gpu());
    let donates = options.donates && parallel;
    let aliases = if donates { source.aliases() } else { Vec::new() };
    let mut flattener = Flattener::new(source);
    flattener.has_tensor_cores = target.sm() >= Some(80);
    flattener.allows_tf32 = options.allows_tf32;
    flattener.donated = aliases.iter().map(|alias| alias.1).collect();
    let entry = flattener.with_layouts(source.entry(), parameters, result, parallel)?;
    let arrays = [parameters.iter().flat_map(ValueShape::arrays).collect(), result.arrays()];
    let (mut plan, tasks) = schedule(&flattener.regions, entry, arrays, &aliases, parallel)?;
    for (buffer, name) in
        plan.buffers.iter_mut().zip(parameter_names(flattener.computation(source.entry())?))
    {
        buffer.name = Some(name);
    }

    let module = Module::new(source.name(), target);
    let (globals, functions) = (Globals::default(), RegionFunctions::default());
    let context = Context { regions: &flattener.regions, globals: &globals, caller: &functions };
    plan.steps = match parallel {
        true => Launcher::new(&module, context, &plan.buffers).plan(&tasks)?,
        false => vec![define_entry(&module, context, &plan.buffers, &tasks)],
    };
    let module = module.finish().map_err(|error| Error::new(error.message()))?;
    Ok(Program { module, plan, donates })
}

/// One for each array.
fn parameter_names(entry: &hlo::Computation) -> impl Iterator<Item = String> {
    entry.parameters().iter().flat_map(|id| {
        let parameter = &entry.instructions()[id.index()];
        (0..parameter.shape().arrays().len()).map(move |at| match parameter.shape() {
            ValueShape::Tuple(_) => format!("{}[{at}]", parameter.name()),
            _ => parameter.name().to_owned(),
        })
    })
}
