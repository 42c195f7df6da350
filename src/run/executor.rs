//! Takes a plan's steps, on any device.

use super::clock::Clock;
use super::memory::{self, Slice};
use super::{Array, Error};
use crate::gpu::Launch;
use crate::lower::{BufferId, Plan, Step};

/// A device that holds a program and its [`memory::allocations`].
pub trait Machine {
    fn launch(&mut self, kernel: &str, _: Launch, _arguments: &[Slice]) -> Result<(), Error> {
        Err(Error::Device(format!("this device cannot launch the GPU kernel `{kernel}`")))
    }

    fn call(&mut self, function: &str) -> Result<(), Error> {
        Err(Error::Device(format!("this device cannot call the CPU function `{function}`")))
    }

    /// Reads memory as all earlier steps have left it.
    fn read(&mut self, from: Slice) -> Result<Vec<u8>, Error>;
}

/// How far a run has come, as [`Device::with_progress`](super::Device::with_progress) reports it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The plan's top-level steps that are complete.
    pub done: usize,
    /// The plan's top-level steps.
    pub total: usize,
    /// The kernel or function that is about to start.
    pub symbol: &'a str,
}

pub struct Executor<'a> {
    plan: &'a Plan,
    slices: Vec<Slice>,
    clock: Clock,
    report: &'a dyn Fn(Progress<'_>),
    done: usize,
}

impl<'a> Executor<'a> {
    pub fn new(plan: &'a Plan, clock: Clock, report: &'a dyn Fn(Progress<'_>)) -> Self {
        Executor { plan, slices: memory::slices(plan), clock, report, done: 0 }
    }

    /// Takes every step, and reads the results.
    pub fn run(&mut self, machine: &mut dyn Machine) -> Result<Vec<Array>, Error> {
        self.take_all(machine)?;
        let result =
            |id: BufferId| Array::new(&self.plan.buffers[id].shape, self.read(machine, id)?);
        memory::result_buffers(self.plan).map::<Result<_, _>, _>(result).collect()
    }

    pub fn take_all(&mut self, machine: &mut dyn Machine) -> Result<(), Error> {
        for (done, step) in self.plan.steps.iter().enumerate() {
            self.done = done;
            self.take_one(machine, step)?;
        }
        Ok(())
    }

    fn take(&self, machine: &mut dyn Machine, steps: &[Step]) -> Result<(), Error> {
        steps.iter().try_for_each(|step| self.take_one(machine, step))
    }

    fn take_one(&self, machine: &mut dyn Machine, step: &Step) -> Result<(), Error> {
        self.clock.left()?;
        match step {
            Step::Launch { kernel, grid, block, shared_bytes, arguments } => {
                self.announce(kernel);
                let launch = Launch::new(*grid, *block).with_shared_bytes(*shared_bytes);
                let arguments: Vec<_> = arguments.iter().map(|&id| self.slices[id]).collect();
                machine.launch(kernel, launch, &arguments)
            }
            Step::Call { function } => {
                self.announce(function);
                machine.call(function)
            }
            Step::While { condition, predicate, body } => loop {
                self.take(machine, condition)?;
                if self.read_number(machine, *predicate)? == 0 {
                    return Ok(());
                }
                self.clock.left()?;
                self.take(machine, body)?;
            },
            Step::Conditional { selector, branches } => {
                let chosen = self.read_number(machine, *selector)?;
                let absent = || Error::Device(format!("a conditional has no branch {chosen}"));
                self.take(machine, branches.get(chosen).ok_or_else(absent)?)
            }
        }
    }

    fn announce(&self, symbol: &str) {
        (self.report)(Progress { done: self.done, total: self.plan.steps.len(), symbol });
    }

    fn read(&self, machine: &mut dyn Machine, buffer: BufferId) -> Result<Vec<u8>, Error> {
        machine.read(self.slices[buffer])
    }

    fn read_number(&self, machine: &mut dyn Machine, buffer: BufferId) -> Result<usize, Error> {
        let bytes = self.read(machine, buffer)?;
        Ok(bytes.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }
}
