//! Runs a compiled HLO module in the simulator, on the CPU or on a GPU. A [`LoadedModule`]
//! launches kernels of your own.
//!
//! ```
//! use llscribe::run::{Array, Device};
//! use llscribe::{Target, lower};
//!
//! let module = "main { x = f32[3] parameter(0)  y = multiply(x, x) }".parse()?;
//! let program = lower::compile(&module, Target::nvptx64())?;
//! let x = Array::from_values([3], &[1f32, 2.0, 3.0])?;
//! let output = Device::sim().run(&program, &[x])?;
//! assert_eq!(output.results[0].to_vec::<f32>()?, [1.0, 4.0, 9.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod array;
mod backend;
#[cfg(feature = "cuda")]
mod cuda;
mod deadline;
mod device;
mod error;
mod executor;
mod harness;
mod host;
mod kernels;
mod memory;
mod npy;
mod sim;

pub use array::{Array, Element};
#[cfg(feature = "cuda")]
pub use cuda::{Gpu, Timing};
pub use device::{Device, Output};
pub use error::Error;
pub use executor::Progress;
pub use kernels::{Buffer, LoadedModule};
pub use sim::KernelStats;
