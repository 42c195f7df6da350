//! Interprets a plan on any backend: its launches, calls, loops and conditionals.

use super::array::Array;
use super::backend::Backend;
use super::deadline::Deadline;
use super::error::Error;
use super::memory::{self, Slice};
use crate::gpu::Launch;
use crate::lower::{BufferId, Plan, Step};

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
    deadline: Deadline,
    report: &'a dyn Fn(Progress<'_>),
    done: usize,
}

impl<'a> Executor<'a> {
    pub fn new(plan: &'a Plan, deadline: Deadline, report: &'a dyn Fn(Progress<'_>)) -> Self {
        Executor { plan, slices: memory::slices(plan), deadline, report, done: 0 }
    }

    /// Runs the plan, and reads the results.
    pub fn run(&mut self, backend: &mut dyn Backend) -> Result<Vec<Array>, Error> {
        self.run_plan(backend)?;
        let result =
            |id: BufferId| Array::new(&self.plan.buffers[id].shape, self.read(backend, id)?);
        memory::result_buffers(self.plan).map::<Result<_, _>, _>(result).collect()
    }

    /// Runs the plan, and leaves the results on the device.
    pub fn run_plan(&mut self, backend: &mut dyn Backend) -> Result<(), Error> {
        for (done, step) in self.plan.steps.iter().enumerate() {
            self.done = done;
            self.run_step(backend, step)?;
        }
        Ok(())
    }

    fn run_steps(&self, backend: &mut dyn Backend, steps: &[Step]) -> Result<(), Error> {
        steps.iter().try_for_each(|step| self.run_step(backend, step))
    }

    fn run_step(&self, backend: &mut dyn Backend, step: &Step) -> Result<(), Error> {
        self.deadline.remaining()?;
        match step {
            Step::Launch { kernel, grid, block, shared_bytes, arguments } => {
                self.report_progress(kernel);
                let launch = Launch::new(*grid, *block).with_shared_bytes(*shared_bytes);
                let arguments: Vec<_> = arguments.iter().map(|&id| self.slices[id]).collect();
                backend.launch(kernel, launch, &arguments)
            }
            Step::Call { function } => {
                self.report_progress(function);
                backend.call(function)
            }
            Step::While { trip_count: Some(trips), body, .. } => (0..*trips).try_for_each(|_| {
                self.deadline.remaining()?;
                self.run_steps(backend, body)
            }),
            Step::While { condition, predicate, body, .. } => loop {
                self.run_steps(backend, condition)?;
                if self.read_number(backend, *predicate)? == 0 {
                    return Ok(());
                }
                self.deadline.remaining()?;
                self.run_steps(backend, body)?;
            },
            Step::Conditional { selector, branches } => {
                let chosen = self.read_number(backend, *selector)?;
                let absent = || Error::Device(format!("a conditional has no branch {chosen}"));
                self.run_steps(backend, branches.get(chosen).ok_or_else(absent)?)
            }
        }
    }

    fn report_progress(&self, symbol: &str) {
        (self.report)(Progress { done: self.done, total: self.plan.steps.len(), symbol });
    }

    fn read(&self, backend: &mut dyn Backend, buffer: BufferId) -> Result<Vec<u8>, Error> {
        backend.read(self.slices[buffer])
    }

    /// Reads a loop's predicate or a conditional's selector.
    fn read_number(&self, backend: &mut dyn Backend, buffer: BufferId) -> Result<usize, Error> {
        let bytes = self.read(backend, buffer)?;
        Ok(bytes.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }
}
