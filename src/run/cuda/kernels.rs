//! A builder's module and its buffers, loaded on a GPU.

use std::collections::HashMap;

use super::driver::{self, Context, Current, Memory, Module};
use crate::gpu::{Kernel, Launch};
use crate::run::error::Error;
use crate::run::kernels::KernelDevice;
use crate::run::memory::padded;
use crate::sim::argument::ArgumentValue;
use crate::sim::{Argument, Counters};

pub struct CudaKernels<'a> {
    module: Module,
    /// By address.
    buffers: HashMap<u64, Memory>,
    /// Declared last, and so dropped last: releasing the other fields needs a current context.
    _current: Current<'a>,
}

impl<'a> CudaKernels<'a> {
    pub fn new(context: &'a Context, ptx: &str) -> Result<Self, Error> {
        let _current = context.enter()?;
        Ok(CudaKernels { module: Module::load(ptx)?, buffers: HashMap::new(), _current })
    }

    fn run(&self, symbol: &str, launch: Launch, arguments: Vec<Argument>) -> Result<(), Error> {
        let (mut values, mut slices) = (Vec::<u128>::new(), Vec::new());
        for Argument(argument) in arguments {
            values.push(match argument {
                ArgumentValue::Scalar(_, bits) => bits,
                ArgumentValue::Pointer(pointer) => pointer.address().into(),
                ArgumentValue::Buffer(buffer) => buffer.address.into(),
                ArgumentValue::Slice(slice) => {
                    let memory = allocate(&slice.bytes)?;
                    let address = memory.address(0);
                    slices.push((memory, slice));
                    address.into()
                }
            });
        }
        self.module.kernel(symbol)?.launch(launch, &mut values)?;
        driver::synchronize()?;
        for (memory, slice) in slices {
            if let Some(copy_back) = slice.copy_back {
                copy_back(&memory.read(0, slice.bytes.len() as u64)?);
            }
        }
        Ok(())
    }
}

fn allocate(bytes: &[u8]) -> Result<Memory, Error> {
    Memory::new(padded(bytes.len() as u64), bytes)
}

impl KernelDevice for CudaKernels<'_> {
    fn launch(
        &mut self,
        kernel: &Kernel,
        launch: Launch,
        arguments: Vec<Argument>,
    ) -> Result<Option<Counters>, Error> {
        let outcome = self.run(&kernel.symbol, launch, arguments);
        outcome
            .map(|()| None)
            .map_err(|error| Error::Device(format!("kernel {}: {error}", kernel.name)))
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        let memory = allocate(bytes)?;
        let address = memory.address(0);
        self.buffers.insert(address, memory);
        Ok(address)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.buffers[&address].write(bytes)
    }

    fn read(&mut self, address: u64, len: u64) -> Result<Vec<u8>, Error> {
        self.buffers[&address].read(0, len)
    }

    fn free(&mut self, address: u64) {
        self.buffers.remove(&address);
    }
}
