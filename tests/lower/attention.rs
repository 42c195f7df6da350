//! A product, a mask, a softmax and a product, as one kernel.

use itertools::{Itertools, iproduct};
use llscribe::Target;

use crate::execution::{array, combiners, compile, run, sm_80, small_numbers, strategies, values};

/// Two heads of keys, each for two heads of queries. A mask, which all share, puts `fill` for a score.
fn attention(ty: &str, [queries, keys, head]: [usize; 3], fill: f64) -> String {
    let all = format!("[2,2,{queries},{keys}]");
    format!(
        "{} main {{
           q = {ty}[{queries},2,2,{head}] parameter(0)  k = {ty}[{keys},2,{head}] parameter(1)
           v = {ty}[{keys},2,{head}] parameter(2)  m = pred[{queries},{keys}] parameter(3)
           d = f32[2,{queries},2,{keys}] dot(q, k), lhs_batch_dims={{1}}, rhs_batch_dims={{1}},
               lhs_contracting_dims={{3}}, rhs_contracting_dims={{2}}
           dots = transpose(d), dimensions={{0,2,1,3}}
           scale = f32{all} broadcast(f32[] constant(0.001953125)), dimensions={{}}
           fill = f32{all} broadcast(f32[] constant({fill:e})), dimensions={{}}
           mask = pred{all} broadcast(m), dimensions={{2,3}}
           scores = select(mask, multiply(dots, scale), fill)
           top = reduce(scores, f32[] constant(-inf)), dimensions={{3}}, to_apply=max
           tops = f32{all} broadcast(top), dimensions={{0,1,2}}
           shares = exponential(subtract(scores, tops))
           total = reduce(shares, f32[] constant(0)), dimensions={{3}}, to_apply=sum
           totals = f32{all} broadcast(total), dimensions={{0,1,2}}
           weights = {ty}{all} convert(divide(shares, totals))
           y = f32[2,2,{queries},{head}] dot(weights, v), lhs_batch_dims={{0}}, rhs_batch_dims={{1}},
               lhs_contracting_dims={{3}}, rhs_contracting_dims={{0}}
         }}",
        combiners("f32")
    )
}

/// The mask hides every key from query 1, and the first 64 from query 2.
fn check(target: Target, ty: &str, sizes @ [queries, keys, head]: [usize; 3], fill: f64) {
    let text = attention(ty, sizes, fill);
    let program = compile(&text, target);
    assert_eq!(strategies(&program.plan().steps), "attention", "{text}");
    let shapes = program.plan().parameters().collect_vec();
    let numbers =
        |at: usize| small_numbers(shapes[at], at as u64).iter().map(|&n| n as f64).collect_vec();
    let [q, k, v, mut mask] = [0, 1, 2, 3].map(numbers);
    mask[keys..2 * keys + keys.min(64)].fill(0.0);
    let inputs = shapes.iter().zip([&q, &k, &v, &mask]).map(|(shape, it)| array(shape, it.clone()));
    let got = values(&run(&text, &program, &inputs.collect_vec())[0]);

    // The values reach 15, and a weight is rounded to 8 bits at least.
    let tolerance = if ty == "f32" { 1e-4 } else { 15.0 / 256.0 };
    for ((h, group, i), row) in iproduct!(0..2, 0..2, 0..queries).zip_eq(got.chunks(head)) {
        let dot = |j: usize| {
            (0..head)
                .map(|d| q[((i * 2 + h) * 2 + group) * head + d] * k[(j * 2 + h) * head + d])
                .sum::<f64>()
        };
        let scores = (0..keys)
            .map(|j| if mask[i * keys + j] == 1.0 { dot(j) / 512.0 } else { fill })
            .collect_vec();
        let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let shares = scores.iter().map(|score| (score - top).exp()).collect_vec();
        for (d, got) in row.iter().enumerate() {
            let sum: f64 = (0..keys).map(|j| shares[j] * v[(j * 2 + h) * head + d]).sum();
            let want = sum / shares.iter().sum::<f64>();
            let is_right = (got - want).abs() <= tolerance || got.is_nan() && want.is_nan();
            assert!(is_right, "query {i} has {got}, not {want}\n{text}");
        }
    }
}

/// A fully masked row is NaN under minus infinity, and the mean of the values under a finite number.
#[test]
fn grouped_heads_off_the_tile_edges_with_masked_rows() {
    for (ty, fill) in iproduct!(["bf16", "f16", "f32"], [f64::NEG_INFINITY, -3e38]) {
        check(sm_80(), ty, [35, 70, 20], fill);
        check(Target::nvptx64(), ty, [9, 67, 8], fill);
    }
}

#[test]
fn the_widest_heads() {
    check(sm_80(), "bf16", [17, 18, 256], -1e9);
    check(Target::nvptx64(), "f32", [9, 18, 128], -1e9);
}

#[test]
fn many_scores_are_never_stored() {
    for (ty, sizes) in
        [("bf16", [4096, 4096, 64]), ("f32", [4096, 4096, 128]), ("f16", [512, 1 << 16, 256])]
    {
        assert_eq!(compile(&attention(ty, sizes, -1e9), sm_80()).plan().temp_bytes, 0);
    }
}

#[test]
fn what_only_resembles_a_softmax_is_not_fused() {
    let text = attention("bf16", [64, 64, 16], -1e9);
    for (from, to) in [
        ("constant(0)), dimensions={3}", "constant(1)), dimensions={3}"),
        ("constant(0)), dimensions={3}", "constant(0)), dimensions={2}"),
        ("to_apply=sum", "to_apply=max"),
        ("reduce(shares,", "reduce(scores,"),
        ("broadcast(total), dimensions={0,1,2}", "broadcast(total), dimensions={1,0,2}"),
    ] {
        let plan = strategies(&compile(&text.replace(from, to), sm_80()).plan().steps);
        assert!(!plan.contains("attention"), "{to}");
    }
}
