//! The kernels in `examples/`, on sizes that no tile divides.

#![allow(dead_code, reason = "each example has a `main`")]

thread_local!(static PRINTED: Cell<Option<FinishedModule>> = const { Cell::new(None) });

/// Keeps the module that an example's `main` would print.
macro_rules! print {
    ("{}", $module:expr) => {
        super::PRINTED.set(Some($module))
    };
}

#[path = "../../examples/histogram.rs"]
mod histogram;
#[path = "../../examples/matmul.rs"]
mod matmul;
#[path = "../../examples/row_sum.rs"]
mod row_sum;
#[path = "../../examples/softmax.rs"]
mod softmax;
#[path = "../../examples/transpose.rs"]
mod transpose;

use std::cell::Cell;

use llscribe::gpu::Launch;
use llscribe::sim::Counters;
use llscribe::{Error, FinishedModule};

use crate::running::{Buffers, run_named};
use crate::{floats, noise, support, targets};

#[track_caller]
fn check(
    module: Result<FinishedModule, Error>,
    name: &str,
    launch: Launch,
    args: impl Buffers,
) -> Counters {
    let module = module.unwrap();
    support::assemble(&module);
    run_named(&module, name, launch, args)
}

#[test]
fn row_sum() {
    row_sum::main().unwrap();
    let module = PRINTED.take().unwrap();
    support::snapshot("example_row_sum", &module);
    let (x, mut y) = (floats(1024 * 300), vec![0f32; 1024]);
    check(Ok(module), "row_sum", Launch::covering(1024, 96), (&x, &mut y));
    assert_eq!(y, x.chunks(300).map(|row| row.iter().sum()).collect::<Vec<f32>>());
}

#[test]
fn the_readme_shows_the_example_and_its_output() {
    let readme = include_str!("../../README.md");
    let block = |language: &str| {
        let start = readme.split_once(&format!("```{language}")).unwrap().1;
        start.split_once("```").unwrap().0.lines().filter(|line| line.trim() != "...")
    };
    row_sum::main().unwrap();
    let (example, output) =
        (include_str!("../../examples/row_sum.rs"), PRINTED.take().unwrap().to_string());
    for (language, source) in [("rust", example), ("llvm", &output)] {
        for line in block(language) {
            assert!(source.contains(line), "the README's line is out of date: {line}");
        }
    }
}

#[test]
fn transpose() {
    for (_, target) in targets() {
        let (x, mut y) = (floats(104 * 72), vec![0f32; 104 * 72]);
        let (module, launch) = (transpose::transpose(target, 104, 72), transpose::launch(104, 72));
        let counters = check(module, "transpose", launch, (&x, &mut y));
        assert!((0..x.len()).all(|at| y[at % 72 * 104 + at / 72] == x[at]));
        assert_eq!(counters.bank_conflicts, 0);
        assert_eq!(
            [counters.global_reads, counters.global_writes].map(|t| t.efficiency()),
            [1.0; 2]
        );
    }
}

#[test]
fn histogram() {
    for (_, target) in targets() {
        let data: Vec<u8> = noise(5000).map(|bits| bits as u8 & (bits >> 8) as u8 | 128).collect();
        let (mut counts, mut wanted) = ([0u32; 256], [0u32; 256]);
        let launch = Launch::new(3, histogram::THREADS);
        check(histogram::histogram(target, 5000), "histogram", launch, (&data, &mut counts));
        data.iter().for_each(|&byte| wanted[usize::from(byte)] += 1);
        assert_eq!(counts, wanted);
    }
}

#[test]
fn softmax() {
    for (_, target) in targets() {
        // Without the maximum taken off, these would overflow.
        let x: Vec<f32> = floats(5 * 300).into_iter().map(|x| x + 200.0).collect();
        let mut y = vec![0f32; x.len()];
        let module = softmax::softmax(target, 5, 300);
        let counters = check(module, "softmax", softmax::launch(5), (&x, &mut y));
        for (x, y) in x.chunks(300).zip(y.chunks(300)) {
            let sum: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
            let mut ratios =
                x.iter().zip(y).map(|(&x, &y)| f64::from(y) * sum / f64::from(x).exp());
            assert!(ratios.all(|ratio| (ratio - 1.0).abs() < 1e-6));
        }
        assert_eq!(counters.global_reads.bytes, 4 * x.len() as u64);
    }
}

#[test]
fn matmul() {
    let (m, k, n) = (35, 50, 21);
    for (_, target) in targets() {
        let (operands, mut product) = (floats(m * k + k * n), vec![0f32; m * n]);
        let (x, y) = operands.split_at(m * k);
        let (module, launch) = (matmul::matmul(target, 35, 50, 21), matmul::launch(35, 21));
        assert_eq!(check(module, "matmul", launch, (x, y, &mut product)).bank_conflicts, 0);
        let dot = |i: usize, j: usize| {
            (0..k).fold(0f32, |sum, at| x[i * k + at].mul_add(y[at * n + j], sum))
        };
        assert_eq!(product, (0..m * n).map(|at| dot(at / n, at % n)).collect::<Vec<f32>>());
    }
}
