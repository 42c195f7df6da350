//! Runs PTX on a GPU, with the arguments that the interpreter takes. `Device::load` would refuse many
//! of them, since they are plain bytes.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::sync::LazyLock;

use libloading::Library;
use llscribe::gpu::Launch;

use crate::ptx_on_cpu::Argument;

// SAFETY: the system's driver is trusted.
static DRIVER: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());

/// Calls the driver. Each argument comes with its type in `cuda.h`, where handles are words.
macro_rules! call {
    ($name:ident($($argument:expr => $ty:ty),*)) => {{
        // SAFETY: the types are the driver's, and each pointer is valid for the call.
        let status = unsafe {
            let name = stringify!($name).as_bytes();
            DRIVER.get::<unsafe extern "system" fn($($ty),*) -> i32>(name).unwrap()($($argument),*)
        };
        (status == 0).then_some(()).ok_or(format!("{} gives {status}", stringify!($name)))
    }};
}

const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

/// A loaded module. After a kernel's fault, the driver fails every later call of the process.
pub struct Module(usize);

impl Module {
    pub fn load(ptx: &str) -> Result<Module, String> {
        let (ptx, mut context, mut module) = (CString::new(ptx).unwrap(), 0, 0);
        call!(cuInit(0 => u32))?;
        call!(cuDevicePrimaryCtxRetain(&mut context => &mut usize, 0 => i32))?;
        call!(cuCtxSetCurrent(context => usize))?;
        call!(cuModuleLoadData(&mut module => &mut usize, ptx.as_ptr().cast() => *const u8))?;
        Ok(Module(module))
    }

    pub fn launch(&self, name: &str, launch: Launch, args: &mut [Argument]) -> Result<(), String> {
        let (name, mut kernel, shared) = (CString::new(name).unwrap(), 0, launch.shared_bytes());
        let name = name.as_ptr().cast();
        call!(cuModuleGetFunction(&mut kernel => &mut usize, self.0 => usize, name => *const u8))?;
        call!(cuFuncSetAttribute(kernel => usize, MAX_DYNAMIC_SHARED_SIZE_BYTES => u32, shared => u32))?;
        let values = args.iter().map(value_of).collect::<Result<Vec<_>, _>>()?;
        let (table, [gx, gy, gz], [bx, by, bz]) =
            (Vec::from_iter(&values), launch.grid(), launch.block());
        call!(cuLaunchKernel(
            kernel => usize, gx => u32, gy => u32, gz => u32, bx => u32, by => u32, bz => u32,
            shared => u32, 0 => usize, table.as_ptr() => *const &u128, 0 => usize
        ))?;
        call!(cuCtxSynchronize())?;
        for (arg, &value) in args.iter_mut().zip(&values) {
            if let (Argument::Buffer(bytes), from) = (arg, value as u64) {
                call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr() => *mut u8, from => u64, bytes.len() => usize))?;
                call!(cuMemFree_v2(from => u64))?;
            }
        }
        Ok(())
    }
}

/// A number's bits, or the address of a buffer's copy.
fn value_of(arg: &Argument) -> Result<u128, String> {
    match arg {
        Argument::Scalar(bits) => Ok(*bits),
        Argument::Buffer(bytes) => {
            let mut to = 0;
            call!(cuMemAlloc_v2(&mut to => &mut u64, bytes.len().max(1) => usize))?;
            call!(cuMemcpyHtoD_v2(to => u64, bytes.as_ptr() => *const u8, bytes.len() => usize))?;
            Ok(to.into())
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        _ = call!(cuModuleUnload(self.0 => usize));
    }
}
