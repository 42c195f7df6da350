//! Safe wrappers of the CUDA driver API: each call is checked, and each handle is released on drop.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::time::Duration;

use super::library::{self, Status};
use crate::gpu::Launch;
use crate::run::error::Error;

/// A context, a module, a function, an event or a stream.
type Handle = *mut c_void;

/// Defines a module `api` with a checked call of each function, all of which every driver from CUDA
/// 11 on has.
macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        mod api {
            use super::*;

            $(pub unsafe fn $name($($argument: $ty),*) -> Result<(), Error> {
                type Function = unsafe extern "system" fn($($ty),*) -> Status;
                // SAFETY: the type is that of `cuda.h`, and the caller vouches for the arguments.
                let status = unsafe { library::function::<Function>(stringify!($name))?($($argument),*) };
                library::checked(stringify!($name), status)
            })*
        }
    };
}

functions! {
    cuInit(flags: u32);
    cuDeviceGet(device: *mut i32, ordinal: i32);
    cuDeviceGetName(name: *mut c_char, len: i32, device: i32);
    cuDeviceGetAttribute(value: *mut i32, attribute: Attribute, device: i32);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: i32);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    cuDevicePrimaryCtxRelease_v2(device: i32);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: *mut Handle);
    cuCtxSynchronize();
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemcpyHtoD_v2(to: u64, from: *const c_void, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);
    cuModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: u32, options: *mut u32, values: *mut Handle);
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuLaunchKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared_bytes: u32,
        stream: Handle, arguments: *mut Handle, extra: *mut Handle
    );
    cuEventCreate(event: *mut Handle, flags: u32);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    cuEventDestroy_v2(event: Handle);
}

/// What a GPU can be asked, with its number in `CUdevice_attribute`.
#[repr(u32)]
pub enum Attribute {
    MajorVersion = 75,
    MinorVersion = 76,
    MaxSharedBytesPerBlock = 97,
}

const JIT_ERROR_LOG_BUFFER: u32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

/// Calls the driver. The caller must pass pointers that are valid for the call, and handles that are
/// still alive.
macro_rules! driver {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: as above.
        unsafe { api::$function($($argument),*) }
    };
}

fn text_before_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::Device("the PTX holds a NUL byte".into()))
}

/// A reference to the primary context of the first visible GPU.
#[derive(Debug)]
pub struct Context {
    device: i32,
    handle: Handle,
}

// SAFETY: a context may be current on any number of threads, and the driver locks what they share.
unsafe impl Send for Context {}
unsafe impl Sync for Context {}

impl Context {
    pub fn open() -> Result<Context, Error> {
        let (mut device, mut handle) = (0, null_mut());
        driver!(cuInit(0))?;
        driver!(cuDeviceGet(&mut device, 0))?;
        driver!(cuDevicePrimaryCtxRetain(&mut handle, device))?;
        Ok(Context { device, handle })
    }

    pub fn name(&self) -> Result<String, Error> {
        let mut name = [0u8; 256];
        driver!(cuDeviceGetName(name.as_mut_ptr().cast::<c_char>(), 256, self.device))?;
        Ok(text_before_nul(&name))
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<u32, Error> {
        let mut value = 0;
        driver!(cuDeviceGetAttribute(&mut value, attribute, self.device))?;
        Ok(value as u32)
    }

    pub fn memory_bytes(&self) -> Result<u64, Error> {
        let mut bytes = 0;
        driver!(cuDeviceTotalMem_v2(&mut bytes, self.device))?;
        Ok(bytes as u64)
    }

    /// Makes this the context of the calling thread, which every call below needs.
    pub fn enter(&self) -> Result<Current<'_>, Error> {
        driver!(cuCtxPushCurrent_v2(self.handle)).map(|()| Current(PhantomData))
    }
}

/// A guard that keeps a context current on this thread. Dropping it restores the previous one.
pub struct Current<'a>(PhantomData<(&'a Context, Handle)>);

impl Drop for Current<'_> {
    fn drop(&mut self) {
        let mut popped = null_mut();
        let _ = driver!(cuCtxPopCurrent_v2(&mut popped));
    }
}

/// Waits for all launches, and reports a fault in any of them.
pub fn synchronize() -> Result<(), Error> {
    driver!(cuCtxSynchronize())
}

pub struct Memory(u64);

impl Memory {
    pub fn new(bytes: u64, contents: &[u8]) -> Result<Memory, Error> {
        let mut memory = 0;
        // The driver refuses to allocate nothing.
        driver!(cuMemAlloc_v2(&mut memory, bytes.max(1) as usize))?;
        let memory = Memory(memory);
        memory.write(contents).map(|()| memory)
    }

    /// Replaces the first bytes.
    pub fn write(&self, contents: &[u8]) -> Result<(), Error> {
        if !contents.is_empty() {
            driver!(cuMemcpyHtoD_v2(self.0, contents.as_ptr().cast(), contents.len()))?;
        }
        Ok(())
    }

    pub fn address(&self, offset: u64) -> u64 {
        self.0 + offset
    }

    pub fn read(&self, offset: u64, bytes: u64) -> Result<Vec<u8>, Error> {
        let mut contents = vec![0u8; bytes as usize];
        if bytes > 0 {
            let (to, from) = (contents.as_mut_ptr().cast(), self.address(offset));
            driver!(cuMemcpyDtoH_v2(to, from, contents.len()))?;
        }
        Ok(contents)
    }
}

pub struct Module(Handle);

impl Module {
    pub fn load(ptx: &str) -> Result<Module, Error> {
        let (ptx, mut module, mut log) = (c_string(ptx)?, null_mut(), [0u8; 4096]);
        let mut options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        let loaded =
            driver!(cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options, values));
        let with_log = |error| format!("{error}\n{}", text_before_nul(&log)).trim_end().to_owned();
        loaded.map(|()| Module(module)).map_err(|error| Error::Device(with_log(error)))
    }

    /// A kernel, which must not be used once this module is dropped.
    pub fn kernel(&self, symbol: &str) -> Result<Kernel, Error> {
        let (symbol, mut handle) = (c_string(symbol)?, null_mut());
        driver!(cuModuleGetFunction(&mut handle, self.0, symbol.as_ptr()))?;
        Ok(Kernel { handle, allowed_shared_bytes: 0 })
    }
}

pub struct Kernel {
    handle: Handle,
    allowed_shared_bytes: u32,
}

impl Kernel {
    /// Starts the kernel, which must have one parameter for each value, of no more bytes. The
    /// driver reads a parameter from the start of its value.
    pub fn launch<T>(&mut self, launch: Launch, values: &mut [T]) -> Result<(), Error> {
        let (kernel, shared) = (self.handle, launch.shared_bytes());
        // Static and dynamic shared memory together get more than 48 KiB only on request.
        if shared > self.allowed_shared_bytes {
            let attribute = FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            driver!(cuFuncSetAttribute(kernel, attribute, shared as i32))?;
            self.allowed_shared_bytes = shared;
        }
        let mut arguments: Vec<*mut c_void> =
            values.iter_mut().map(|value| (value as *mut T).cast()).collect();
        let ([gx, gy, gz], [bx, by, bz]) = (launch.grid(), launch.block());
        let (stream, arguments, extra) = (null_mut(), arguments.as_mut_ptr(), null_mut());
        driver!(cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra))
    }
}

pub struct Event(Handle);

impl Event {
    pub fn new() -> Result<Event, Error> {
        let mut event = null_mut();
        driver!(cuEventCreate(&mut event, 0))?;
        Ok(Event(event))
    }

    /// Queues the event, which takes its timestamp once all earlier launches are complete.
    pub fn record(&self) -> Result<(), Error> {
        driver!(cuEventRecord(self.0, null_mut()))
    }

    pub fn since(&self, earlier: &Event) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        driver!(cuEventElapsedTime(&mut milliseconds, earlier.0, self.0))?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

/// Implements `Drop`. Errors are ignored: a release fails only after a fault that another call has
/// already reported.
macro_rules! released_by {
    ($($owner:ident.$field:tt: $release:ident,)*) => {$(
        impl Drop for $owner {
            fn drop(&mut self) {
                let _ = driver!($release(self.$field));
            }
        }
    )*};
}

released_by! {
    Context.device: cuDevicePrimaryCtxRelease_v2,
    Memory.0: cuMemFree_v2,
    Module.0: cuModuleUnload,
    Event.0: cuEventDestroy_v2,
}
