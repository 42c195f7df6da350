//! Interprets PTX, to show what an llc's output computes without a GPU.
//!
//! It shares no code with the simulator, so the two check each other. Unwritten memory holds 0xff,
//! every access is checked for bounds and alignment, and what it does not know is refused by name.
//! It models neither weak memory nor the error of approximate instructions.

#![allow(dead_code, reason = "each test binary uses its own part")]

mod arithmetic;
mod block;
mod code;
mod memory;
mod parse;
mod thread;

use code::{Function, Module, Operand};
use llscribe::gpu::Launch;
use memory::{Global, Memory, UNWRITTEN};
use thread::{Place, Thread};

/// A loaded module, and the memory of its variables.
pub struct Device {
    module: Module,
    global: Global,
}

/// What a kernel gets for one parameter.
pub enum Argument<'a> {
    /// The address of a copy of these bytes, which is copied back afterwards.
    Buffer(&'a mut Vec<u8>),
    /// The bits of a number.
    Scalar(u128),
}

impl Device {
    pub fn load(ptx: &str) -> Result<Device, String> {
        let mut global = Global(Vec::new());
        Ok(Device { module: parse::parse(ptx, &mut global)?, global })
    }

    pub fn launch(
        &mut self,
        name: &str,
        launch: Launch,
        args: &mut [Argument],
    ) -> Result<(), String> {
        let kernel = self.module.functions.get(name).ok_or("there is no such kernel")?;
        check_launch(&self.module, kernel, launch)?;
        let (mut parameters, first_buffer) = (Vec::new(), self.global.0.len());
        for (parameter, arg) in kernel.params.iter().zip(&mut *args) {
            let bits = match arg {
                Argument::Buffer(bytes) => self.global.allocate(std::mem::take(bytes)).into(),
                Argument::Scalar(bits) => *bits,
            };
            if let &Operand::Frame(offset, len) = parameter {
                parameters.resize(offset as usize, UNWRITTEN);
                parameters.extend(&bits.to_le_bytes()[..len as usize]);
            }
        }
        let (grid_size, block_size) = (launch.grid(), launch.block());
        let outcome = ids(grid_size).try_for_each(|block| {
            let place = |(linear, thread)| Place { thread, block, block_size, grid_size, linear };
            let thread = |id| Thread::new(kernel, place(id), parameters.clone());
            let mut threads: Vec<_> = (0..).zip(ids(block_size)).map(thread).collect();
            let sizes = [self.module.shared_bytes, launch.shared_bytes().into()];
            let [static_shared, dynamic_shared] = sizes.map(|len| vec![UNWRITTEN; len as usize]);
            let mut memory = Memory { global: &mut self.global, static_shared, dynamic_shared };
            block::run(&mut threads, &self.module, &mut memory)
        });
        let mut buffers = self.global.0.drain(first_buffer..);
        for arg in args {
            if let Argument::Buffer(bytes) = arg {
                **bytes = buffers.next().unwrap_or_default();
            }
        }
        outcome
    }
}

fn check_launch(module: &Module, kernel: &Function, launch: Launch) -> Result<(), String> {
    let fits = (launch.grid()[0] <= 65535 || !module.is_for_sm_2x)
        && launch.block().iter().product::<u32>() <= kernel.most_threads.unwrap_or(1024)
        && kernel.required_block.is_none_or(|size| size == launch.block());
    if fits { Ok(()) } else { Err(format!("the PTX does not allow {launch:?}")) }
}

fn ids([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..x * y * z).map(move |n| [n % x, n / x % y, n / x / y])
}
