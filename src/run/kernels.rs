//! `LoadedModule`: launches the kernels that the builder made, in the simulator or on a GPU.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;

use super::arguments::{check_arguments, check_launch};
use super::error::Error;
use crate::gpu::{Kernel, Launch};
use crate::sim::argument::{ArgumentValue, DeviceBuffer, from_bytes, to_bytes};
use crate::sim::{Argument, Arguments, Counters, Element, Pointer, Simulator};
use crate::{FinishedModule, Target};

/// A device that holds one module. Its arguments have been checked, and its addresses are its own.
pub(super) trait KernelDevice {
    fn launch(
        &mut self,
        kernel: &Kernel,
        launch: Launch,
        arguments: Vec<Argument>,
    ) -> Result<Option<Counters>, Error>;
    fn upload(&mut self, bytes: &[u8]) -> Result<u64, Error>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error>;
    fn read(&mut self, address: u64, len: u64) -> Result<Vec<u8>, Error>;
    fn free(&mut self, address: u64);

    fn simulator(&mut self) -> Option<&mut Simulator> {
        None
    }
}

/// A module on a [`Device`](super::Device), from [`Device::load`](super::Device::load). The same
/// calls launch its kernels in the simulator and on a GPU.
///
/// ```
/// use llscribe::array::{ElementType, IrArray};
/// use llscribe::gpu::{Launch, ParallelLoopEmitter};
/// use llscribe::run::Device;
/// use llscribe::{F32, I32, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.kernel("scale", [F32.global_ptr(), I32, F32], |b, [x, len, by]| {
///     let x = IrArray::with_extents(b, x, ElementType::F32, [len]);
///     ParallelLoopEmitter::over(&x).fill(b, [&x], |index| b.fmul(x.read(b, index), by));
/// });
/// let device = Device::sim(); // Or `Device::cuda(Gpu::open()?)`.
/// let mut loaded = device.load(&module.finish()?)?;
///
/// let mut x = [1f32, 2.0, 3.0];
/// loaded.launch("scale", Launch::new(1, 32), (&mut x, 3, 2f32))?;
/// assert_eq!(x, [2.0, 4.0, 6.0]);
///
/// let error = loaded.launch("scale", Launch::new(1, 32), (&mut x, 4, 2f32)).unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     "`scale`: argument 0: it has 12 bytes, but the kernel's array takes 16: 4 times 4 (argument 1)"
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LoadedModule<'d> {
    device: Box<dyn KernelDevice + 'd>,
    kernels: Vec<Kernel>,
    target: Target,
    /// Tells its buffers from those of other loaded modules.
    id: u64,
}

/// Memory on a device that outlives a launch. A reference to it is an argument.
///
/// It lasts until it is [freed](LoadedModule::free), or its module is dropped.
#[derive(Debug)]
pub struct Buffer<T>(DeviceBuffer, PhantomData<T>);

impl<T> From<&Buffer<T>> for Argument<'_> {
    fn from(buffer: &Buffer<T>) -> Self {
        Argument(ArgumentValue::Buffer(buffer.0))
    }
}

impl<'d> LoadedModule<'d> {
    pub(super) fn new(module: &FinishedModule, device: impl KernelDevice + 'd) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (kernels, target) = (module.kernels(), module.target().clone());
        LoadedModule {
            device: Box::new(device),
            kernels,
            target,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Runs a kernel, given by name or else by symbol, to its end. Only the simulator gives counters.
    ///
    /// The arguments are numbers, slices and [`Buffer`]s, as [`Argument`] lists them. Each must have
    /// its parameter's type, with `u16` for `half` and `bfloat`, and a buffer must have the
    /// [sizes](crate::gpu::Parameter::buffer_sizes) that the kernel states. Otherwise nothing runs.
    pub fn launch<'a>(
        &mut self,
        kernel: &str,
        launch: Launch,
        arguments: impl Arguments<'a>,
    ) -> Result<Option<Counters>, Error> {
        let (all, arguments) = (self.kernels.iter(), arguments.into_arguments());
        let Some(found) =
            all.clone().find(|it| it.name == kernel).or(all.clone().find(|it| it.symbol == kernel))
        else {
            let names = all.map(|it| &it.name).collect_vec();
            return Err(Error::Launch(format!("there is no kernel `{kernel}` among {names:?}")));
        };
        check_launch(found, &self.target, launch)
            .and_then(|()| check_arguments(found, self.id, &arguments))
            .map_err(|why| Error::Launch(format!("`{kernel}`: {why}")))?;
        self.device.launch(found, launch, arguments)
    }

    /// A new buffer that holds these values.
    pub fn upload<T: Element>(&mut self, values: &[T]) -> Result<Buffer<T>, Error> {
        let (address, bytes) = (self.device.upload(&to_bytes(values))?, size_of_val(values) as u64);
        Ok(Buffer(DeviceBuffer { owner: self.id, address, element: T::TYPE, bytes }, PhantomData))
    }

    /// Replaces all of a buffer's values.
    pub fn write<T: Element>(&mut self, buffer: &Buffer<T>, values: &[T]) -> Result<(), Error> {
        let (len, given) = (buffer.0.bytes / size_of::<T>() as u64, values.len() as u64);
        if len != given {
            return Err(Error::Array(format!("the buffer holds {len} values, not {given}")));
        }
        self.device.write(self.address(buffer)?, &to_bytes(values))
    }

    /// A buffer's values.
    pub fn read<T: Element>(&mut self, buffer: &Buffer<T>) -> Result<Vec<T>, Error> {
        Ok(from_bytes(&self.device.read(self.address(buffer)?, buffer.0.bytes)?).collect())
    }

    /// Gives a buffer's memory back.
    pub fn free<T>(&mut self, buffer: Buffer<T>) -> Result<(), Error> {
        self.address(&buffer).map(|address| self.device.free(address))
    }

    /// The simulator, if that is the device, for its schedules and its reports.
    pub fn simulator(&mut self) -> Option<&mut Simulator> {
        self.device.simulator()
    }

    fn address<T>(&self, buffer: &Buffer<T>) -> Result<u64, Error> {
        let foreign = || Error::Device("the buffer belongs to another loaded module".into());
        (buffer.0.owner == self.id).then_some(buffer.0.address).ok_or_else(foreign)
    }
}

impl fmt::Debug for LoadedModule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadedModule").field("kernels", &self.kernels).finish_non_exhaustive()
    }
}

impl KernelDevice for Simulator {
    fn launch(
        &mut self,
        kernel: &Kernel,
        launch: Launch,
        arguments: Vec<Argument>,
    ) -> Result<Option<Counters>, Error> {
        Ok(Some(Simulator::launch(self, &kernel.name, launch, arguments)?))
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        Ok(Simulator::upload(self, bytes)?.address())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        Ok(Simulator::write(self, Pointer(address), bytes)?)
    }

    fn read(&mut self, address: u64, len: u64) -> Result<Vec<u8>, Error> {
        Ok(Simulator::read(self, Pointer(address), len as usize)?)
    }

    fn free(&mut self, address: u64) {
        Simulator::free(self, Pointer(address));
    }

    fn simulator(&mut self) -> Option<&mut Simulator> {
        Some(self)
    }
}
