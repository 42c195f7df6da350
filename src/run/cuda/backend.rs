//! The CUDA backend: a program's module and memory, loaded on a GPU.

use std::collections::HashMap;

use super::driver::{self, Context, Current, Kernel, Memory, Module};
use crate::gpu::Launch;
use crate::run::backend::Backend;
use crate::run::error::Error;
use crate::run::memory::{Allocation, Slice, padded};

pub struct CudaBackend<'a> {
    module: Module,
    kernels: HashMap<String, Kernel>,
    memory: Vec<Memory>,
    /// Whether to wait for each kernel, so that a fault is reported against the kernel that caused
    /// it.
    pub synchronous: bool,
    /// Declared last, and so dropped last: releasing the other fields needs a current context.
    _current: Current<'a>,
}

impl<'a> CudaBackend<'a> {
    pub fn new(context: &'a Context, ptx: &str, allocations: &[Allocation]) -> Result<Self, Error> {
        let _current = context.enter()?;
        let module = Module::load(ptx)?;
        let allocate = |allocation: &Allocation<'_>| {
            let Allocation { name, bytes, contents, .. } = allocation;
            Memory::new(padded(*bytes), contents.as_deref().unwrap_or_default())
                .map_err(|error| Error::Device(format!("{name}: {error}")))
        };
        let memory = allocations.iter().map(allocate).collect::<Result<_, _>>()?;
        Ok(CudaBackend { module, kernels: HashMap::new(), memory, synchronous: true, _current })
    }

    fn start(&mut self, symbol: &str, launch: Launch, arguments: &[Slice]) -> Result<(), Error> {
        let address = |at: &Slice| self.memory[at.allocation].address(at.offset);
        let mut addresses: Vec<_> = arguments.iter().map(address).collect();
        let kernel = match self.kernels.get_mut(symbol) {
            Some(kernel) => kernel,
            None => self.kernels.entry(symbol.to_owned()).or_insert(self.module.kernel(symbol)?),
        };
        kernel.launch(launch, &mut addresses)?;
        if self.synchronous { driver::synchronize() } else { Ok(()) }
    }
}

impl Backend for CudaBackend<'_> {
    fn launch(&mut self, kernel: &str, launch: Launch, arguments: &[Slice]) -> Result<(), Error> {
        let started = self.start(kernel, launch, arguments);
        started.map_err(|error| Error::Device(format!("kernel {kernel}: {error}")))
    }

    fn read(&mut self, from: Slice) -> Result<Vec<u8>, Error> {
        self.memory[from.allocation].read(from.offset, from.bytes)
    }
}
