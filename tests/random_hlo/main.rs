//! Random HLO programs give the same results as fused GPU kernels and as unfused serial loops.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `LLSCRIBE_RANDOM_COUNT` | How many programs to try |
//! | `LLSCRIBE_RANDOM_SEED` | The first seed |
//! | `LLSCRIBE_RANDOM_FOLDER` | Where to write each program with its inputs, results and kernels |

#![cfg(feature = "run")]

mod attention;
#[path = "../support/random.rs"]
mod choices;
mod control;
mod elementwise;
mod generator;
mod indexing;
mod large;
mod movement;
mod operands;
mod overlaps;
mod product;
mod random;
mod reduction;
mod regressions;
#[path = "../support/mod.rs"]
mod support;

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::{env, panic};

use itertools::Itertools;
use llscribe::array::ElementType;
use llscribe::lower::{Options, Plan, Step};
use llscribe::run::{Array, Device};
use llscribe::{Target, lower};

use generator::{Case, generate};

const DEFAULT_COUNT: u64 = 200;
/// What so many programs must reach, so that a moved threshold is noticed.
const FEATURES: [&str; 10] = [
    "loop",
    "rows",
    "columns",
    "scatter",
    "sort",
    "dot",
    "mma",
    "attention",
    "trip_count",
    "alias",
];
/// One program in so many also runs on the real CPU, which takes a process each time.
const NATIVE_PERIOD: u64 = 20;

/// Three GPUs by turns, each with typed pointers and with opaque ones.
fn gpu(seed: u64) -> Target {
    let gpus = [Target::nvptx64(), Target::nvptx64().with_sm(80), Target::nvptx64().with_sm(90)];
    gpus[(seed % 3) as usize].clone().with_llvm([14, 19, 14, 22][(seed % 4) as usize])
}

fn run(
    device: &Device,
    target: Target,
    text: &str,
    inputs: &[Array],
) -> Result<Vec<Array>, Box<dyn Error>> {
    Ok(device.run(&lower::compile(&text.parse()?, target)?, inputs)?.results)
}

/// The bits of each element, or of each part of one, and its value if it is a float.
fn elements(array: &Array) -> impl Iterator<Item = (u64, Option<f64>)> {
    let part: ElementType = array.shape().element().component();
    array.bytes().chunks(part.bytes() as usize).map(move |bytes| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        (bits, part.float_from_bits(bits))
    })
}

fn compare(results: &[Array], expected: &[Array]) -> Result<(), Box<dyn Error>> {
    for (number, (result, expected)) in results.iter().zip(expected).enumerate() {
        let is_nan = |float: Option<f64>| float.is_some_and(f64::is_nan);
        let mut pairs = elements(result).zip_eq(elements(expected)).enumerate();
        if let Some((at, (x, y))) =
            pairs.find(|(_, (x, y))| x.0 != y.0 && !(is_nan(x.1) && is_nan(y.1)))
        {
            let [x, y] =
                [x, y].map(|(bits, float)| float.map_or(format!("{bits:#x}"), |x| x.to_string()));
            return Err(format!("result {number} has {x} at offset {at}, not {y}").into());
        }
    }
    Ok(())
}

fn save(folder: &Path, prefix: &str, arrays: &[Array]) -> Result<(), Box<dyn Error>> {
    for (number, array) in arrays.iter().enumerate() {
        array.write_npy(File::create(folder.join(format!("{prefix}{number}.npy")))?)?;
    }
    Ok(())
}

fn check(
    seed: u64,
    Case { text, unfused, inputs }: &Case,
    has_lli: bool,
) -> Result<Plan, Box<dyn Error>> {
    let folder =
        env::var_os("LLSCRIBE_RANDOM_FOLDER").map(|root| Path::new(&root).join(seed.to_string()));
    if let Some(folder) = &folder {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("module.hlo"), text)?;
        save(folder, "input", inputs)?;
    }
    let simulator = Device::sim();
    // The reference has the other spelling.
    let host = Target::host().with_llvm(if seed.is_multiple_of(2) { 15 } else { 14 });
    let expected = run(&simulator, host, unfused, inputs).map_err(|e| format!("unfused: {e}"))?;
    let gpu = gpu(seed);
    let options = if seed % 5 < 2 { Options::new().donate() } else { Options::new() };
    let program = lower::compile_with(&text.parse()?, gpu.clone(), options)?;
    support::reads_back(program.module());
    let results = simulator.run(&program, inputs)?.results;
    if let Some(folder) = &folder {
        fs::write(folder.join("kernels.ll"), program.module().to_string())?;
        save(folder, "result", &results)?;
    }
    compare(&results, &expected).map_err(|error| format!("on {gpu:?}, {error}"))?;
    if has_lli && seed.is_multiple_of(NATIVE_PERIOD) {
        let results = run(&Device::host(), Target::host(), text, inputs)?;
        compare(&results, &expected).map_err(|error| format!("on the CPU, {error}"))?;
    }
    Ok(program.plan().clone())
}

/// The strategies of a plan's kernels, and whatever else of [`FEATURES`] it has.
fn features(plan: &Plan) -> Vec<String> {
    let of_step = |step: &Step| match step {
        Step::Launch { kernel, .. } => kernel.split('_').nth(1).map(String::from),
        Step::While { trip_count, .. } => trip_count.map(|_| "trip_count".into()),
        _ => None,
    };
    let alias = plan.buffers.iter().find_map(|it| it.alias.map(|_| "alias".into()));
    plan.all_steps().filter_map(of_step).chain(alias).unique().collect()
}

#[test]
fn kernels_agree_with_serial_loops() {
    let setting =
        |name: &str, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, count) =
        (setting("LLSCRIBE_RANDOM_SEED", 0), setting("LLSCRIBE_RANDOM_COUNT", DEFAULT_COUNT));
    let has_lli = !support::tools("lli").is_empty();
    let (mut failed, mut reached) = (Vec::new(), Vec::new());
    for seed in first..first + count {
        let case = generate(seed);
        let outcome =
            panic::catch_unwind(|| check(seed, &case, has_lli).map_err(|error| error.to_string()));
        match outcome.unwrap_or_else(|_| Err("a panic".into())) {
            Ok(plan) => reached.extend(features(&plan)),
            Err(error) => {
                println!("seed {seed}: {error}\n{}", case.text);
                failed.push(seed);
            }
        }
    }
    let reached = reached.iter().map(String::as_str).counts();
    println!("programs by feature: {:?}", reached.iter().sorted().collect_vec());
    assert!(
        failed.is_empty(),
        "{} of {count} programs failed, with the seeds {failed:?}",
        failed.len()
    );
    let missed = FEATURES.iter().filter(|&it| !reached.contains_key(it)).collect_vec();
    assert!(count < DEFAULT_COUNT || missed.is_empty(), "no program reached {missed:?}");
}
