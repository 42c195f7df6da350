//! The interface between the executor and a device.

use super::error::Error;
use super::memory::Slice;
use crate::gpu::Launch;

/// A device with a program and its [`allocations`](super::memory::allocations) loaded.
pub trait Backend {
    /// Launches a GPU kernel with a pointer to each slice.
    fn launch(&mut self, kernel: &str, _: Launch, _arguments: &[Slice]) -> Result<(), Error> {
        Err(Error::Device(format!("this device cannot launch the GPU kernel `{kernel}`")))
    }

    /// Calls a CPU program's entry function on all the allocations.
    fn call(&mut self, function: &str) -> Result<(), Error> {
        Err(Error::Device(format!("this device cannot call the CPU function `{function}`")))
    }

    /// Reads memory, after all earlier steps have finished.
    fn read(&mut self, from: Slice) -> Result<Vec<u8>, Error>;
}
