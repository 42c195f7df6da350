//! Runs programs on an NVIDIA GPU, through a driver that is loaded at run time.

mod backend;
mod driver;
mod gpu;
mod kernels;
mod library;
mod stamp;
mod timing;

pub use gpu::Gpu;
pub use timing::Timing;
