//! Compiles HLO to kernels and a plan for launching them.
//!
//! ```
//! use llscribe::{Target, hlo, lower};
//!
//! let module: hlo::Module = "
//!     ENTRY main {
//!       x = f32[1024] parameter(0)
//!       square = f32[1024] multiply(x, x)
//!       ROOT y = f32[1024] exponential(square)
//!     }".parse()?;
//! let program = lower::compile(&module, Target::nvptx64())?;
//! assert_eq!((program.plan().steps.len(), program.plan().temp_bytes), (1, 0));
//! assert!(program.module().to_string().contains("load <4 x float>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The stages are `graph` (a normal form), `fusion` (kernels), `schedule` (buffers), and then
// `kernel` for a GPU or `serial` for a CPU, both of which get elements from `emit`.
mod emit;
mod fusion;
mod graph;
mod heap;
#[cfg(feature = "json")]
mod json;
mod kernel;
mod nested;
mod offset;
mod plan;
mod schedule;
mod serial;
mod sorting;
mod stamp;
mod task;

pub use nested::NestedEmitter;
pub use plan::{Buffer, BufferId, Place, Plan, Step};
pub use stamp::Stamp;

use self::emit::{Context, Shared};
use self::graph::{Flattener, Origin};
use crate::hlo::{self, ValueShape};
use crate::{FinishedModule, Module, Target};

/// The most operations that a module can have once its calls are inlined.
pub const MAX_OPERATIONS: usize = 4_000_000;

/// Why a valid HLO module could not be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    line: Option<u32>,
}

impl Error {
    /// The line of the instruction at fault, from 1, if there is one and it was parsed.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), line: None }
    }

    fn at(origin: &Origin, fault: &str) -> Error {
        Error { message: format!("`{}` {fault}", origin.name), line: origin.line }
    }

    fn too_many_operations() -> Error {
        Error::new(format!("with calls inlined, the module has over {MAX_OPERATIONS} operations"))
    }
}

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
}

/// Compiles a module to fused kernels for a GPU, or to serial loops for a CPU.
pub fn compile(source: &hlo::Module, target: Target) -> Result<Program, Error> {
    let (parameters, result, parallel) =
        (source.parameter_shapes(), source.result_shape(), target.is_gpu());
    let mut flattener = Flattener::new(source);
    let entry = flattener.with_layouts(source.entry(), parameters, result, parallel)?;
    let arrays = [parameters.iter().flat_map(ValueShape::arrays).collect(), result.arrays()];
    let (mut plan, tasks) = schedule::schedule(&flattener.regions, entry, arrays, parallel)?;

    let module = Module::new(source.name(), target);
    let context = Context { regions: &flattener.regions, shared: &Shared::default() };
    plan.steps = match parallel {
        true => kernel::Launcher::new(&module, context, &plan.buffers).plan(&tasks)?,
        false => vec![serial::entry(&module, context, &plan.buffers, &tasks)],
    };
    let module = module.finish().map_err(|error| Error::new(error.message()))?;
    Ok(Program { module, plan })
}
