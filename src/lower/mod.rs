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

// The stages, each of which imports only from those above it:
//
//   graph     the normal form that the later stages read
//   flatten   translates HLO to that form
//   fusion    chooses the arrays to store, and groups them into kernels
//   schedule  assigns buffers, and nests kernels in loops and conditionals
//   emit      gives the code for any element of any array
//   serial    runs that code in loops: for a CPU, and for nested computations
//   kernel    divides it among a GPU's threads
mod emit;
mod error;
mod flatten;
mod fusion;
mod graph;
#[cfg(feature = "json")]
mod json;
mod kernel;
mod limits;
mod nested;
mod options;
mod plan;
mod program;
mod schedule;
mod serial;
mod stamp;
#[cfg(feature = "json")]
mod stored;

pub use error::Error;
pub use limits::MAX_OPERATIONS;
pub use nested::NestedEmitter;
pub use options::Options;
pub use plan::{Buffer, BufferId, Place, Plan, Step};
pub use program::{Program, compile, compile_with};
pub use stamp::Stamp;
#[cfg(feature = "json")]
pub use stored::StoredPlan;
