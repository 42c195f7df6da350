//! The simulator's public interface: launches, calls and buffers.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::argument::{self, Argument, Arguments, Element, Pointer, Returned};
use super::code::{Program, Routine};
use super::counters::Counters;
use super::decode::decode;
use super::finding::{Finding, Kind};
use super::launch::{self, BUFFER_ALIGNMENT, BoundArguments};
use super::lines;
use super::machine::{Device, Entry, Limits, Machine, Scheduler};
use super::memory::{Allocation, HappensBefore, Memory, Space};
use super::schedule::Schedule;
use crate::gpu::Launch;
use crate::ir::{FinishedModule, LaunchBounds};

/// A module, decoded once, and a device's memory. Every check is always on.
///
/// Globals and buffers keep their contents from launch to launch, also after a [`Finding`].
pub struct Simulator {
    /// An error if no function of the module can run.
    program: Result<Program, Finding>,
    device: Device,
    scheduler: Scheduler,
    limits: Limits,
    schedule: Option<Schedule>,
    /// The number of buffers made so far, which gives the next one its name.
    buffers: u64,
}

impl Simulator {
    /// Prepares a module to run. What cannot be simulated is reported only if it is reached.
    pub fn new(module: &FinishedModule) -> Simulator {
        let (memory, order) = (Memory::new(), HappensBefore::new(false));
        let (output, reached, sites) = Default::default();
        let mut device = Device { memory, order, output, reached, sites };
        let program = decode(module, &mut device.memory);
        let scheduler = Scheduler::default();
        Simulator {
            program,
            device,
            scheduler,
            limits: Limits::DEFAULT,
            schedule: None,
            buffers: 0,
        }
    }

    /// Sets how many warp instructions a block or a call may run before it is stopped as endless.
    /// The default is 2^28.
    pub fn set_step_limit(&mut self, steps: u64) {
        self.limits.steps = steps;
    }

    /// Sets the time after which a launch or a call is stopped. By default there is no limit.
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.limits.time = Some(limit);
    }

    /// Runs later launches under a seeded schedule. With `None`, as at first, blocks and warps run
    /// in the order of their ids.
    pub fn set_schedule(&mut self, schedule: impl Into<Option<Schedule>>) {
        self.schedule = schedule.into();
    }

    /// Holds later launches to the PTX memory model, and not to what today's GPUs add to it. A
    /// volatile load then acquires nothing, and an atomic's ordering is no fence for other addresses.
    pub fn set_strict(&mut self, strict: bool) {
        self.device.order.strict = strict;
    }

    /// Runs a kernel, given by name or else by symbol, and counts what it did.
    ///
    /// The [module's documentation](super) has an example. [`Argument`] lists what can be passed.
    pub fn launch<'a>(
        &mut self,
        kernel: &str,
        launch: Launch,
        arguments: impl Arguments<'a>,
    ) -> Result<Counters, Finding> {
        self.launch_sample(kernel, launch, arguments, u64::MAX)
    }

    /// Runs only `blocks` of a launch's blocks, spread evenly from the first to the last.
    ///
    /// With buffers from [`zeros`](Self::zeros), this samples a full-size launch in little time.
    pub fn launch_sample<'a>(
        &mut self,
        kernel: &str,
        launch: Launch,
        arguments: impl Arguments<'a>,
        blocks: u64,
    ) -> Result<Counters, Finding> {
        self.run(kernel, Some(launch), arguments.into_arguments(), blocks)
    }

    /// Calls a function that is not a kernel, on one thread.
    ///
    /// ```
    /// use llscribe::sim::Simulator;
    /// use llscribe::{I32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.function("square", I32, [I32], |b, [x]| b.mul(x, x));
    /// assert_eq!(Simulator::new(&module.finish()?).call("square", [-7]), Ok(49));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    pub fn call<'a, R: Returned>(
        &mut self,
        function: &str,
        arguments: impl Arguments<'a>,
    ) -> Result<R, Finding> {
        self.run(function, None, arguments.into_arguments(), 1)?;
        let (_, routine) = find(&self.program, function)?;
        argument::returned(&routine.results, &self.scheduler.results)
            .map_err(|finding| finding.within(function))
    }

    /// Takes what `printf` has printed so far.
    pub fn take_output(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.device.output)).into_owned()
    }

    fn run(
        &mut self,
        name: &str,
        launch: Option<Launch>,
        arguments: Vec<Argument>,
        blocks: u64,
    ) -> Result<Counters, Finding> {
        let (program, routine) = find(&self.program, name)?;
        let checked = match (launch, routine.is_kernel) {
            (Some(_), true) if self.schedule.is_some_and(|it| it.resident_blocks == 0) => {
                Err("the schedule lets no block be resident".into())
            }
            (Some(launch), true) => {
                let LaunchBounds { block, max_threads, .. } = routine.bounds;
                launch.check_for(&program.target, block, max_threads).map(|()| launch)
            }
            (None, false) => Ok(Launch::new(1, 1)),
            (Some(_), false) => Err("it is no kernel: use call".into()),
            (None, true) => Err("it is a kernel: use launch".into()),
        };
        let mut bound = BoundArguments::default();
        let outcome = checked
            .map_err(|why| Finding::new(Kind::BadLaunch, why))
            .and_then(|launch| {
                bound.bind(&mut self.device.memory, routine, arguments).map(|()| launch)
            })
            .map_err(|finding| finding.at(routine.origin))
            .and_then(|launch| {
                let mut machine = Machine::new(program, &mut self.device, launch, self.limits);
                let entry = Entry { routine, arguments: &bound.registers };
                let mut blocks = launch::blocks(launch.grid(), blocks);
                match self.schedule.filter(|_| routine.is_kernel) {
                    Some(schedule) => machine.run_seeded(entry, blocks, schedule)?,
                    None => blocks
                        .try_for_each(|id| self.scheduler.run_block(&mut machine, entry, id))?,
                }
                Ok(machine.totals())
            });
        bound.release(&mut self.device.memory, outcome).map_err(|finding| finding.within(name))
    }
}

fn find<'p>(
    program: &'p Result<Program, Finding>,
    name: &str,
) -> Result<(&'p Program, &'p Routine), Finding> {
    let program = program.as_ref().map_err(Finding::clone)?;
    let routine = program.names.get(name).map(|&index| &program.routines[index]);
    let missing =
        || Finding::new(Kind::BadLaunch, format!("the module defines no function `{name}`"));
    Ok((program, routine.filter(|routine| routine.entry.is_some()).ok_or_else(missing)?))
}

/// # Reports by line
///
/// A line is that of the Rust call which built the instructions. Lines come sorted.
impl Simulator {
    /// The lines with a call whose code no thread has reached, in any launch or call so far.
    pub fn unreached_lines(&self) -> Vec<&'static Location<'static>> {
        let lines = self.program.iter().flat_map(|it| lines::unreached(it, &self.device.reached));
        lines.map(|line| line.rust).collect()
    }

    /// The traffic, bank conflicts and atomics of the last launch, for each line that had any.
    pub fn counters_by_line(&self) -> Vec<(&'static Location<'static>, Counters)> {
        let lines = self.program.iter().flat_map(|it| lines::counters(it, &self.device.sites));
        lines.map(|(line, counters)| (line.rust, counters)).collect()
    }
}

/// # Buffers that outlive a launch
///
/// A buffer is aligned to 256 bytes, and takes the host's memory only where it is touched.
impl Simulator {
    /// A new buffer that holds these values.
    ///
    /// ```
    /// use llscribe::sim::Simulator;
    /// use llscribe::{Module, Target};
    ///
    /// let mut sim = Simulator::new(&Module::new("demo", Target::nvptx64()).finish()?);
    /// let buffer = sim.upload(&[1u16, 2, 3])?;
    /// assert_eq!(sim.read::<u16>(buffer.offset(2), 2)?, [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn upload<T: Element>(&mut self, values: &[T]) -> Result<Pointer, Finding> {
        let buffer = self.unwritten(size_of_val(values) as u64)?;
        self.write(buffer, values).map(|()| buffer)
    }

    /// A new buffer of zero bytes.
    pub fn zeros(&mut self, bytes: u64) -> Result<Pointer, Finding> {
        let buffer = self.buffer(bytes).zeroed();
        self.device.memory.add(buffer, BUFFER_ALIGNMENT).map(Pointer)
    }

    /// A new buffer whose bytes must be written before they are read.
    pub fn unwritten(&mut self, bytes: u64) -> Result<Pointer, Finding> {
        let buffer = self.buffer(bytes);
        self.device.memory.add(buffer, BUFFER_ALIGNMENT).map(Pointer)
    }

    /// Makes it a finding for simulated code to write to the buffer that a pointer is in.
    pub fn set_read_only(&mut self, buffer: Pointer, read_only: bool) {
        self.device.memory.at_mut(buffer.0).read_only = read_only;
    }

    /// Sets the name that findings give to the buffer that a pointer is in. By default buffers are
    /// numbered.
    pub fn set_name(&mut self, buffer: Pointer, name: &str) {
        self.device.memory.at_mut(buffer.0).name = name.to_owned().into();
    }

    /// Writes values to a buffer, even a read-only one.
    pub fn write<T: Element>(&mut self, to: Pointer, values: &[T]) -> Result<(), Finding> {
        let (buffer, offset) = self.device.memory.range(to.0, size_of_val(values) as u64)?;
        buffer.write(offset, &argument::to_bytes(values));
        Ok(())
    }

    /// Reads `count` values, all of whose bytes must have been written.
    pub fn read<T: Element>(&mut self, from: Pointer, count: usize) -> Result<Vec<T>, Finding> {
        let bytes =
            self.device.memory.download(from.0, count.saturating_mul(size_of::<T>()) as u64)?;
        Ok(argument::from_bytes(&bytes).collect())
    }

    /// Frees the buffer that a pointer is in.
    pub fn free(&mut self, buffer: Pointer) {
        if self.device.memory.at(buffer.0).space == Space::Global {
            self.device.memory.free(buffer.0);
        }
    }

    fn buffer(&mut self, bytes: u64) -> Allocation {
        self.buffers += 1;
        Allocation::new(Space::Global, format!("buffer {}", self.buffers - 1), bytes)
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").field("limits", &self.limits).finish_non_exhaustive()
    }
}
