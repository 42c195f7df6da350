//! The simulator: each finding with a planted bug and its corrected twin, results, and counters.
#![cfg(feature = "sim")]

mod api;
mod copies;
mod counters;
mod lines;
mod meetings;
mod memory;
mod poison;
mod races;
mod schedules;
mod semantics;
#[path = "../support/mod.rs"]
mod support;

use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Counters, Finding, Kind, Simulator};
use llscribe::{Builder, I32, Module, Target, Value};

/// The words in the buffer that the kernels of `run` get. Each starts as 0.
const WORDS: usize = 2048;

fn simulator(build: impl FnOnce(&Module)) -> Simulator {
    let module = Module::new("test", Target::nvptx64().with_sm(80));
    build(&module);
    Simulator::new(&module.finish().unwrap())
}

/// Runs a kernel that is given a buffer and its thread's id, and gives the buffer.
fn run(launch: Launch, body: impl FnOnce(&Builder, Value, Value)) -> Result<Vec<i32>, Finding> {
    run_and_count(launch, body).map(|(words, _)| words)
}

fn run_and_count(
    launch: Launch,
    body: impl FnOnce(&Builder, Value, Value),
) -> Result<(Vec<i32>, Counters), Finding> {
    let mut sim = simulator(|module| {
        module.kernel("k", [I32.global_ptr()], |b, [words]| body(b, words, b.thread_id(Axis::X)));
    });
    sim.set_step_limit(1 << 24);
    let mut words = vec![0; WORDS];
    let counters = sim.launch("k", launch, [&mut words])?;
    Ok((words, counters))
}

/// Checks that a kernel is caught with its bug and passes without. Gives the finding and the result.
#[track_caller]
fn twins(
    kind: Kind,
    launch: Launch,
    body: impl Fn(&Builder, Value, Value, bool),
) -> (Finding, Vec<i32>) {
    let [planted, corrected] =
        [true, false].map(|bug| run(launch, |b, words, id| body(b, words, id, bug)));
    let finding = planted.map(drop).expect_err("the planted bug was missed");
    assert_eq!(finding.kind(), kind, "{finding}");
    assert_eq!(finding.location().map(|at| at.file()), Some(std::panic::Location::caller().file()));
    (finding, corrected.expect("the corrected twin was reported"))
}

fn threads(count: u32) -> Launch {
    Launch::new(1, count)
}
