//! The simulator backend.
//!
//! Each temporary buffer gets its own simulated allocation, so an overrun into its neighbour is
//! caught. A buffer is freed when a step uses another that overlaps it in the plan, so a plan that
//! overlaps two live buffers reads unwritten memory.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::backend::Backend;
use super::deadline::Deadline;
use super::error::Error;
use super::memory::{Allocation, FILLER, Slice, padded};
use crate::FinishedModule;
use crate::gpu::Launch;
use crate::sim::{Counters, Finding, Kind, Pointer, Simulator};

/// What the launches of one kernel did in the simulator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelStats {
    /// The kernel's symbol.
    pub symbol: String,
    /// How often it was launched.
    pub launches: u64,
    /// The sum over its launches.
    pub counters: Counters,
}

pub struct SimBackend {
    simulator: Simulator,
    deadline: Deadline,
    /// The parameters and the results.
    arrays: Vec<Pointer>,
    temp_bytes: u64,
    /// The temporary buffers that have an allocation, by their offset in the plan.
    live_temps: BTreeMap<u64, (Slice, Pointer)>,
    /// By symbol, in order of first launch.
    kernels: IndexMap<String, KernelStats>,
}

impl SimBackend {
    pub fn new(
        module: &FinishedModule,
        mut allocations: Vec<Allocation<'_>>,
        deadline: Deadline,
    ) -> Result<SimBackend, Error> {
        let mut simulator = Simulator::new(module);
        // HLO's loops may be of any length, so only the time limit applies.
        simulator.set_step_limit(u64::MAX);
        let temp_bytes = allocations.pop().map_or(0, |temp| temp.bytes);
        let mut arrays = Vec::new();
        for Allocation { name, bytes, contents, is_read_only } in allocations {
            let array = allocate(&mut simulator, &name, bytes)?;
            if let Some(contents) = contents {
                simulator.write(array, &contents)?;
                simulator.set_read_only(array, is_read_only);
            }
            arrays.push(array);
        }
        let (live_temps, kernels) = Default::default();
        Ok(SimBackend { simulator, deadline, arrays, temp_bytes, live_temps, kernels })
    }

    /// A buffer's address. A temporary buffer is allocated on first use, and frees those that it
    /// overlaps.
    fn pointer(&mut self, slice: Slice) -> Result<Pointer, Error> {
        if let Some(&array) = self.arrays.get(slice.allocation) {
            return Ok(array);
        }
        if slice.bytes == 0 {
            return Ok(self.simulator.unwritten(0)?);
        }
        let end = slice.offset + slice.bytes;
        while let Some((&start, &(live, pointer))) = self.live_temps.range(..end).next_back()
            && start + live.bytes > slice.offset
        {
            if live.buffer == slice.buffer {
                return Ok(pointer);
            }
            self.live_temps.remove(&start);
            self.simulator.free(pointer);
        }
        let name = format!("temporary buffer {}", slice.buffer);
        let pointer = allocate(&mut self.simulator, &name, slice.bytes)?;
        self.live_temps.insert(slice.offset, (slice, pointer));
        Ok(pointer)
    }

    fn with_deadline<T>(
        &mut self,
        run: impl FnOnce(&mut Simulator) -> Result<T, Finding>,
    ) -> Result<T, Error> {
        self.simulator.set_time_limit(self.deadline.remaining()?);
        run(&mut self.simulator).map_err(|finding| match finding.kind() {
            Kind::TimeLimit => self.deadline.expired(),
            _ => finding.into(),
        })
    }

    fn count(&mut self, symbol: &str, counters: Counters) {
        let kernel = self.kernels.entry(symbol.to_owned()).or_insert_with(|| KernelStats {
            symbol: symbol.to_owned(),
            launches: 0,
            counters: Counters::default(),
        });
        kernel.launches += 1;
        kernel.counters += counters;
    }

    pub fn into_stats(self) -> Vec<KernelStats> {
        self.kernels.into_values().collect()
    }
}

/// Allocates unwritten bytes, followed by written padding, which a program may read.
fn allocate(simulator: &mut Simulator, name: &str, bytes: u64) -> Result<Pointer, Error> {
    let pointer = simulator.unwritten(padded(bytes))?;
    simulator.set_name(pointer, name);
    simulator.write(pointer.offset(bytes), &vec![FILLER; (padded(bytes) - bytes) as usize])?;
    Ok(pointer)
}

impl Backend for SimBackend {
    fn launch(&mut self, kernel: &str, launch: Launch, arguments: &[Slice]) -> Result<(), Error> {
        let pointers = arguments.iter().map(|&slice| self.pointer(slice));
        let pointers = pointers.collect::<Result<Vec<_>, _>>()?;
        let counters =
            self.with_deadline(|simulator| simulator.launch(kernel, launch, pointers))?;
        self.count(kernel, counters);
        Ok(())
    }

    fn call(&mut self, function: &str) -> Result<(), Error> {
        let addresses: Vec<_> = self.arrays.iter().map(|array| array.address()).collect();
        let table = self.simulator.upload(&addresses)?;
        self.simulator.set_read_only(table, true);
        let temp = allocate(&mut self.simulator, "the temporary allocation", self.temp_bytes)?;
        self.with_deadline(|simulator| simulator.call(function, [table, temp]))
    }

    fn read(&mut self, from: Slice) -> Result<Vec<u8>, Error> {
        let pointer = self.pointer(from)?;
        Ok(self.simulator.read(pointer, from.bytes as usize)?)
    }
}

/// The compiler makes no faulty programs to try the checks on, so these are built by hand.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::{I32, Module, Target};

    const INPUT: Slice = Slice { buffer: 0, allocation: 0, offset: 0, bytes: 16 };
    const RESULT: Slice = Slice { buffer: 1, allocation: 1, ..INPUT };
    const TEMP: Slice = Slice { buffer: 2, allocation: 2, offset: 16, bytes: 16 };
    const NEIGHBOUR: Slice = Slice { buffer: 3, offset: 32, ..TEMP };
    const OVERLAPPING: Slice = Slice { buffer: 4, offset: 0, bytes: 32, ..TEMP };

    /// The result after each step has copied so many words from one buffer to another.
    fn copies(steps: &[(Slice, Slice, u32)]) -> Result<Vec<u8>, Kind> {
        let module = Module::new("copies", Target::nvptx64());
        module.kernel("copy", [I32.global_ptr(); 2], |b, [from, to]| {
            let at = b.global_thread_id();
            b.store(b.gep(to, [at]), b.load(b.gep(from, [at])));
        });
        let allocation = |bytes, contents: Option<_>| Allocation {
            name: String::new(),
            bytes,
            is_read_only: contents.is_some(),
            contents,
        };
        let input = Some(vec![7; 16].into());
        let memory = vec![allocation(16, input), allocation(16, None), allocation(48, None)];
        let deadline = Deadline::start(std::time::Duration::MAX);
        let mut backend = SimBackend::new(&module.finish().unwrap(), memory, deadline).unwrap();
        let copy = |&(from, to, words)| backend.launch("copy", Launch::new(1, words), &[from, to]);
        let copied = steps.iter().try_for_each(copy);
        copied.and_then(|()| backend.read(RESULT)).map_err(|error| match error {
            Error::Simulator(finding) => finding.kind(),
            other => panic!("{other}"),
        })
    }

    #[test]
    fn inputs_are_read_only_and_results_must_be_written_in_full() {
        assert_eq!(copies(&[(INPUT, RESULT, 4)]), Ok(vec![7; 16]));
        assert_eq!(copies(&[(INPUT, RESULT, 3)]), Err(Kind::UnwrittenRead));
        assert_eq!(copies(&[(INPUT, RESULT, 4), (RESULT, INPUT, 4)]), Err(Kind::ReadOnlyWrite));
    }

    #[test]
    fn a_temporary_buffer_lives_until_another_overlaps_it() {
        let around = |other| copies(&[(INPUT, TEMP, 4), (INPUT, other, 4), (TEMP, RESULT, 4)]);
        assert_eq!(around(NEIGHBOUR), Ok(vec![7; 16]));
        assert_eq!(around(OVERLAPPING), Err(Kind::UnwrittenRead));
        assert_eq!(copies(&[(TEMP, RESULT, 4)]), Err(Kind::UnwrittenRead));
    }

    #[test]
    fn an_access_cannot_stray_into_the_next_temporary_buffer() {
        let steps = [(INPUT, NEIGHBOUR, 4), (INPUT, TEMP, 4), (TEMP, TEMP, 5)];
        assert_eq!(copies(&steps), Err(Kind::OutOfBounds));
    }
}
