//! Random kernels must compute the same bits in the simulator, which runs them as they were written,
//! and in the PTX that each llc makes of them once they are legalized. `docs/targets.md` says how to
//! run more of them.

#![cfg(feature = "sim")]

#[path = "../support/operations.rs"]
mod operations;
#[path = "../support/pipeline.rs"]
mod pipeline;
#[path = "../ptx_on_cpu/mod.rs"]
mod ptx_on_cpu;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod arithmetic;
mod control;
mod data;
mod idioms;
mod kernel;
mod memory;
mod trial;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use kernel::Recipe;
use llscribe::{Module, Target};
use pipeline::Pipeline;
use trial::Trial;

/// The seeds whose kernels share a module, and so one start of each llc.
const BATCH: u64 = 64;

/// Most batches state no LLVM, and so go through every llc.
fn target(batch: u64) -> Target {
    let gpu = Target::nvptx64();
    match batch % 9 {
        0 | 4 => gpu,
        1 | 5 => gpu.with_sm(80),
        2 => gpu.with_sm(80).with_llvm(19),
        3 => gpu.with_sm(70).with_llvm(15),
        6 => gpu.with_llvm(19),
        7 => gpu.with_sm(90),
        _ => gpu.with_sm(90).with_llvm(22),
    }
}

/// Tries the kernels of some seeds, and gives how many there were and how many failed.
fn run_batch(batch: u64, pipelines: &[Pipeline]) -> (usize, usize) {
    let target = target(batch);
    let recipes =
        (batch * BATCH..).take(BATCH as usize).map(|seed| Recipe { seed, ..Recipe::default() });
    let trials: Vec<Trial> = recipes.filter_map(|recipe| Trial::new(recipe, &target)).collect();
    let module = Module::new("batch", target.clone());
    trials.iter().for_each(|trial| _ = trial.recipe.build(&module));
    let module = module.finish().unwrap();

    // Every llc takes every batch. The slower `opt` and ptxas take turns with the versions.
    let (with_opt, plain): (Vec<_>, Vec<_>) =
        pipelines.iter().filter(|it| it.suits(&target)).partition(|it| it.optimises());
    let turn = random::Random::new(batch);
    let optimising = with_opt.get(turn.below(with_opt.len().max(1)));
    let (assembled, mut failed) = (turn.below(4 * (plain.len() + 1)), Vec::new());
    for (number, pipeline) in plain.iter().chain(optimising).enumerate() {
        let (assemble, known) = (number == assembled, failed.len());
        let mut device = pipeline.load(&module, assemble);
        for trial in &trials {
            let outcome = match &mut device {
                _ if failed.contains(&trial.recipe.seed) => continue,
                Ok(device) => trial.check(device),
                Err(_) => trial.check_alone(pipeline, assemble),
            };
            if let Err(why) = outcome {
                report(trial, pipeline, assemble, why);
                failed.push(trial.recipe.seed);
            }
        }
        if let (Err(why), 0, 0) = (device, known, failed.len()) {
            println!("=== batch {batch} fails with {}, but no kernel alone: {why}", pipeline.name);
            return (trials.len(), 1);
        }
    }
    (trials.len(), failed.len())
}

fn report(trial: &Trial, pipeline: &Pipeline, assemble: bool, why: String) {
    let smallest = trial.shrunk(pipeline, assemble);
    let Trial { recipe, module, .. } = smallest.as_ref().unwrap_or(trial);
    let why =
        smallest.as_ref().and_then(|it| it.check_alone(pipeline, assemble).err()).unwrap_or(why);
    println!("=== kernel {} fails with {}: {why}\n{module}", recipe.seed, pipeline.name);
}

#[test]
fn every_llc_computes_what_the_simulator_does() {
    let count = support::setting("LLSCRIBE_KERNELS", 300);
    let first = support::setting("LLSCRIBE_SEED", support::commit_seed()) / BATCH;
    // libtest captures `eprintln!`, but not this.
    writeln!(io::stderr(), "random kernels: LLSCRIBE_SEED={}", first * BATCH).unwrap();
    let pipelines = Pipeline::all();
    let [next, tried, failed] = [first, 0, 0].map(AtomicU64::new);
    let work = || {
        while tried.load(Relaxed) < count {
            let (kernels, failures) = run_batch(next.fetch_add(1, Relaxed), pipelines);
            tried.fetch_add(kernels as u64, Relaxed);
            failed.fetch_add(failures as u64, Relaxed);
        }
    };
    let workers = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
    let (seeds, tried) = ((next.into_inner() - first) * BATCH, tried.into_inner());
    println!("{tried} kernels ran, and `finish` refused {}", seeds - tried);
    assert_eq!(failed.into_inner(), 0, "kernels failed");
    assert!(2 * tried > seeds, "most kernels are refused");
}

#[test]
fn each_kernel_reads_back_as_it_was_printed() {
    let first = support::setting("LLSCRIBE_SEED", 0);
    let seeds = first..first + support::setting("LLSCRIBE_KERNELS", 300);
    let built = |seed| {
        let module = Module::new(&format!("kernel {seed}"), target(seed / BATCH + seed));
        Recipe { seed, ..Recipe::default() }.build(&module);
        module.finish().ok()
    };
    let failed = seeds
        .filter_map(built)
        .filter(|it| panic::catch_unwind(AssertUnwindSafe(|| support::reads_back(it))).is_err());
    assert_eq!(failed.count(), 0);
}
