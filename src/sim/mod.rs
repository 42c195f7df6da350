//! Runs a finished module on the CPU as a GPU would, and reports what it does wrong.
//!
//! ```
//! use llscribe::gpu::Launch;
//! use llscribe::sim::{Kind, Simulator};
//! use llscribe::{F32, Module, Target};
//!
//! let module = Module::new("demo", Target::nvptx64());
//! module.kernel("double", [F32.global_ptr(); 2], |b, [x, y]| {
//!     let i = b.global_thread_id();
//!     b.store(b.gep(y, [i]), b.fmul(b.load(b.gep(x, [i])), 2.0));
//! });
//! let mut sim = Simulator::new(&module.finish()?);
//!
//! let (x, mut y) = ([1f32, 2.0, 3.0], [0f32; 3]);
//! sim.launch("double", Launch::new(1, 3), (&x, &mut y))?;
//! assert_eq!(y, [2.0, 4.0, 6.0]);
//!
//! let finding = sim.launch("double", Launch::new(1, 4), (&x, &mut y)).unwrap_err();
//! assert_eq!((finding.kind(), finding.thread()), (Kind::OutOfBounds, Some([3, 0, 0])));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// `decode` translates each function to the register code that `code` defines. `machine` interprets
// that code for the 32 lanes of a warp at a time. `memory` holds the bytes, and shadows them with
// what is needed to find unwritten reads and data races.
//
// The few inline hints lie on the path of every step. Without them the simulator's benchmark runs
// arithmetic up to a third slower.

pub(crate) mod argument;
mod code;
mod counters;
mod decode;
mod finding;
mod intrinsics;
mod lane_ops;
mod launch;
mod lines;
mod machine;
mod memory;
mod nvvm;
mod register;
mod schedule;
mod simulator;

pub use argument::{Argument, Arguments, Element, Pointer, Returned};
pub use counters::{Counters, Traffic};
pub use finding::{Finding, Kind};
pub use schedule::Schedule;
pub use simulator::Simulator;
