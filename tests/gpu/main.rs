//! The `gpu` layer: each helper runs in the simulator and as the PTX of every llc.

#![cfg(feature = "sim")]

#[path = "../support/pipeline.rs"]
mod pipeline;
#[path = "../ptx_on_cpu/mod.rs"]
mod ptx_on_cpu;
#[path = "../support/mod.rs"]
mod support;

mod atomics;
mod collectives;
#[cfg(feature = "cuda")]
mod devices;
mod examples;
mod launches;
#[cfg(feature = "cuda")]
mod launching;
mod llc_faults;
mod memory;
mod packed;
mod parallel_loop;
mod parameters;
mod printing;
mod running;
#[cfg(feature = "cuda")]
mod shipped;
mod tensor_cores;
mod tiles;
mod warps;

use llscribe::{Builder, FinishedModule, Module, Params, Target};
use running::run;

/// Part of a kernel's body, for tables of cases.
type Step<'a, T = ()> = &'a dyn Fn(&Builder<'_>) -> T;

fn baseline() -> Target {
    Target::nvptx64()
}

fn sm_80() -> Target {
    Target::nvptx64().with_sm(80)
}

/// Both kinds of GPU, with their names in snapshots.
fn targets() -> [(&'static str, Target); 2] {
    [("baseline", baseline()), ("sm_80", sm_80())]
}

/// A module with the one kernel `k`.
#[track_caller]
fn kernel<P: Params>(
    target: &Target,
    params: P,
    body: impl FnOnce(&Builder<'_>, P::Values),
) -> FinishedModule {
    let module = Module::new("test", target.clone());
    module.kernel("k", params, body);
    module.finish().unwrap()
}

/// The message for a mistake in a kernel, which must be put down to a line of these tests.
#[track_caller]
fn mistake(target: Target, body: impl FnOnce(&Builder<'_>)) -> String {
    let module = Module::new("test", target);
    module.kernel("k", [], |b, []| body(b));
    let error = module.finish().unwrap_err();
    assert!(error.location().file().starts_with("tests"), "{error}");
    error.message().to_owned()
}

/// Numbers that look random, and are the same on every run.
fn noise(len: usize) -> impl Iterator<Item = u64> {
    (1..=len as u64).map(|i| {
        let mixed = i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 7
    })
}

/// Floats from -4 to 4 whose sums round.
fn floats(len: usize) -> Vec<f32> {
    noise(len).map(|bits| (bits % 1_000_003) as f32 / 125_000.0 - 4.0).collect()
}
