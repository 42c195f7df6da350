//! The compiler's driver, which runs the stages in order, and the program that it returns.

use super::emit::{Context, Globals};
use super::error::Error;
use super::flatten::Flattener;
use super::kernel::Launcher;
use super::plan::Plan;
use super::schedule::schedule;
use super::serial::{RegionFunctions, define_entry};
use super::stamp::Stamp;
use crate::hlo::{self, ValueShape};
use crate::{FinishedModule, Module, Target};

/// A compiled HLO module: its code, and the plan that runs it.
#[derive(Clone, Debug)]
pub struct Program {
    module: FinishedModule,
    plan: Plan,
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
        stamped(text, &stamp)
    }

    /// Like [`ir`](Self::ir), with the text of [`FinishedModule::snapshot`].
    pub fn snapshot(&self) -> String {
        stamped(self.module().snapshot(), &self.stamp())
    }

    /// The stamp that PTX made from [`ir`](Self::ir) carries.
    pub fn stamp(&self) -> Stamp {
        Stamp::new(self.module().target(), &self.module().to_string())
    }
}

fn stamped(text: String, stamp: &Stamp) -> String {
    if stamp.target().is_gpu() { text + &format!("\nmodule asm \"// {stamp}\"\n") } else { text }
}

/// Compiles a module to fused kernels for a GPU, or to serial loops for a CPU.
pub fn compile(source: &hlo::Module, target: Target) -> Result<Program, Error> {
    let (parameters, result, parallel) =
        (source.parameter_shapes(), source.result_shape(), target.is_gpu());
    let mut flattener = Flattener::new(source);
    let entry = flattener.with_layouts(source.entry(), parameters, result, parallel)?;
    let arrays = [parameters.iter().flat_map(ValueShape::arrays).collect(), result.arrays()];
    let (mut plan, tasks) = schedule(&flattener.regions, entry, arrays, parallel)?;

    let module = Module::new(source.name(), target);
    let (globals, functions) = (Globals::default(), RegionFunctions::default());
    let context = Context { regions: &flattener.regions, globals: &globals, caller: &functions };
    plan.steps = match parallel {
        true => Launcher::new(&module, context, &plan.buffers).plan(&tasks)?,
        false => vec![define_entry(&module, context, &plan.buffers, &tasks)],
    };
    let module = module.finish().map_err(|error| Error::new(error.message()))?;
    Ok(Program { module, plan })
}
