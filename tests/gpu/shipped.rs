//! The examples with sizes from run time: one test runs each on every device, off the tile edges.

#![allow(dead_code, reason = "each example has a `main`")]

#[path = "../../examples/flash_attention.rs"]
mod flash_attention;
#[path = "../../examples/gemm.rs"]
mod gemm;
#[path = "../../examples/lookback_scan.rs"]
mod lookback_scan;

use itertools::iproduct;
use llscribe::array::ElementType::BF16;
use llscribe::sim::{Schedule, Simulator};

use crate::devices::on_every_device;
use crate::{floats, noise, sm_80, targets};

fn bf16s(values: &[f32], scale: f64) -> Vec<u16> {
    values.iter().map(|&x| BF16.float_to_bits(f64::from(x) * scale).unwrap() as u16).collect()
}

fn doubles(bits: &[u16]) -> Vec<f64> {
    bits.iter().map(|&bits| BF16.float_from_bits(bits.into()).unwrap()).collect()
}

/// A `bf16` is rounded to 2^-9 of itself, and `slack` allows for the rounding of what it is made of.
#[track_caller]
fn assert_close(got: &[u16], wanted: &[f64], slack: f64, what: &str) {
    assert_eq!(got.len(), wanted.len());
    for (at, (got, wanted)) in doubles(got).into_iter().zip(wanted).enumerate() {
        let is_close = (got - wanted).abs() <= wanted.abs() / 256.0 + slack;
        assert!(is_close, "{what}: element {at} is {got}, not {wanted}");
    }
}

#[test]
fn gemm() {
    let gelu = |x: f64| x / 2.0 * (1.0 + (0.797_884_560_8 * (x + 0.044_715 * x * x * x)).tanh());
    for (_, target) in targets() {
        // Rows that are aligned take the asynchronous loop, and the others the slower one.
        let all = [(130, 136, 168), (5, 131, 37), (1, 8, 8), (3, 2, 0)];
        let sizes = if target.sm().is_some() { &all[..] } else { &all[1..3] };
        on_every_device(&gemm::gemm(target.clone()).unwrap(), |device| {
            for &(m, n, k) in sizes {
                let values = bf16s(&floats(m * k + k * n + n), 0.125);
                let (x, (w, bias)) = (&values[..m * k], values[m * k..].split_at(k * n));
                let mut buffers = [x, w, bias, &vec![0xffff; m * n]].map(<[u16]>::to_vec);
                let numbers = [m, n, k].map(|size| size as u32);
                let counters =
                    device.launch(gemm::launch(numbers[0], numbers[1]), &mut buffers, &numbers);

                let [x, w, bias] = [x, w, bias].map(doubles);
                let dot = |i: usize, j: usize| {
                    (0..k).map(|at| x[i * k + at] * w[at * n + j]).sum::<f64>()
                };
                let wanted: Vec<_> =
                    iproduct!(0..m, 0..n).map(|(i, j)| gelu(dot(i, j) + bias[j])).collect();
                assert_close(
                    &buffers[3],
                    &wanted,
                    1e-4,
                    &format!("{numbers:?} with {}", device.name),
                );
                let counters = counters.filter(|_| target.sm().is_some());
                assert_eq!(counters.map_or(0, |it| it.bank_conflicts), 0);
            }
        });
    }
}

/// One head of attention, in plain Rust.
fn attend([q, k, v]: [&[f64]; 3], causal: bool) -> Vec<f64> {
    let row = |(at, query): (usize, &[f64])| {
        let keys = k.chunks(64).take(if causal { at + 1 } else { usize::MAX });
        let score = |key: &[f64]| query.iter().zip(key).map(|(x, y)| x * y).sum::<f64>() / 8.0;
        let weights: Vec<f64> = keys.map(|key| score(key).exp()).collect();
        let sum: f64 = weights.iter().sum();
        (0..64).map(move |d| {
            weights.iter().zip(v.chunks(64)).map(|(w, v)| w * v[d]).sum::<f64>() / sum
        })
    };
    q.chunks(64).enumerate().flat_map(row).collect()
}

#[test]
fn flash_attention() {
    for ((_, target), causal) in iproduct!(targets(), [false, true]) {
        let all = [(1, 261), (2, 64), (2, 3)];
        let sizes = if target.sm().is_some() { &all[..] } else { &all[2..] };
        on_every_device(&flash_attention::attention(target.clone(), causal).unwrap(), |device| {
            for &(heads, length) in sizes {
                let (head, count) = (length as usize * 64, (heads * length) as usize * 64);
                let mut buffers: Vec<_> =
                    bf16s(&floats(3 * count), 0.5).chunks(count).map(<[u16]>::to_vec).collect();
                buffers.push(vec![0xffff; count]);
                let counters = device.launch(
                    flash_attention::launch(heads, length),
                    &mut buffers,
                    &[heads, length],
                );

                let inputs = [0, 1, 2].map(|at| doubles(&buffers[at]));
                let one =
                    |start| attend(inputs.each_ref().map(|all| &all[start..][..head]), causal);
                let wanted: Vec<_> = (0..count).step_by(head).flat_map(one).collect();
                assert_close(&buffers[3], &wanted, 5e-3, &format!("{length} with {}", device.name));
                let counters = counters.filter(|_| target.sm().is_some());
                assert_eq!(counters.map_or(0, |it| it.bank_conflicts), 0);
            }
        });
    }
}

/// The buffers of a scan, and the sums that it must give.
fn scan_case(len: u32) -> ([Vec<u32>; 4], Vec<u32>) {
    let x: Vec<u32> = noise(len as usize).map(|bits| bits as u32).collect();
    let add = |sum: &mut u32, &x: &u32| {
        *sum = sum.wrapping_add(x);
        Some(*sum)
    };
    let sums = x.iter().scan(0, add).collect();
    ([x, vec![0; len as usize], vec![0; lookback_scan::record_words(len)], vec![0]], sums)
}

#[test]
fn lookback_scan() {
    for (_, target) in targets() {
        on_every_device(&lookback_scan::scan(target).unwrap(), |device| {
            for len in [0, 1, 512, 2601] {
                let (mut buffers, sums) = scan_case(len);
                device.launch(lookback_scan::launch(len), &mut buffers, &[len]);
                assert_eq!(buffers[1], sums, "{}", device.name);
            }
        });
    }
}

#[test]
fn lookback_scan_holds_under_any_schedule() {
    let mut sim = Simulator::new(&lookback_scan::scan(sm_80()).unwrap());
    for seed in 0..40 {
        sim.set_schedule(Schedule::seeded(seed).resident_blocks(1 + seed as u32 % 7));
        sim.set_strict(seed % 2 == 0);
        let ([x, mut out, mut records, mut tickets], sums) = scan_case(5001);
        let arguments = (&x, &mut out, &mut records, &mut tickets, 5001);
        sim.launch("scan", lookback_scan::launch(5001), arguments).unwrap();
        assert_eq!(out, sums);
    }
    assert_eq!(sim.unreached_lines(), Vec::<&std::panic::Location>::new());
}
