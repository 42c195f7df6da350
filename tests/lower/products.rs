//! Matrix products: tiled, thin, divided and fused.

use itertools::{Itertools, iproduct};
use llscribe::lower::{Options, Step};

use crate::execution::{
    Numbers, array, assert_covers, check, compile, compile_with, counters, run, sm_80, strategies,
    values,
};

const CONTRACTING: &str = "lhs_contracting_dims={1}, rhs_contracting_dims={0}";

fn times(x: &[i64], y: &[i64], [m, n, k]: [usize; 3]) -> Numbers {
    let element = |(i, j): (usize, usize)| (0..k).map(|at| x[i * k + at] * y[at * n + j]).sum();
    iproduct!(0..m, 0..n).map(element).collect()
}

fn plain(ty: &str, [m, n, k]: [usize; 3]) -> String {
    format!(
        "main {{ z = dot({ty}[{m},{k}] parameter(0), {ty}[{k},{n}] parameter(1)), {CONTRACTING} }}"
    )
}

/// A batch of two products. A turned operand has its last two dimensions swapped.
fn dot(ty: &str, [m, n, k]: [usize; 3], [left_turned, right_turned]: [bool; 2]) -> String {
    let (left, i) = if left_turned { ([2, k, m], 1) } else { ([2, m, k], 2) };
    let (right, j) = if right_turned { ([2, n, k], 2) } else { ([2, k, n], 1) };
    let text = format!(
        "main {{
           x = {ty}{left:?} parameter(0)  y = {ty}{right:?} parameter(1)
           z = dot(x, y), lhs_batch_dims={{0}}, rhs_batch_dims={{0}},
               lhs_contracting_dims={{{i}}}, rhs_contracting_dims={{{j}}}
         }}"
    );
    check(&text, |x| {
        let element = |(b, row, column): (usize, usize, usize)| {
            let term = |at| {
                let i = if left_turned { at * m + row } else { row * k + at };
                let j = if right_turned { column * k + at } else { at * n + column };
                x[0][b * m * k + i] * x[1][b * k * n + j]
            };
            (0..k).map(term).sum()
        };
        vec![iproduct!(0..2, 0..m, 0..n).map(element).collect()]
    })
}

#[test]
fn whole_and_ragged_tiles_and_thin_products() {
    let tiled = [[16, 16, 8], [64, 64, 16], [65, 63, 17], [20, 66, 36]];
    let thin = [[15, 16, 8], [16, 16, 7], [40, 1, 70], [1, 40, 70]];
    let cases = iproduct!(tiled.into_iter().chain(thin), [false, true], [false, true]);
    let plans = cases.map(|(sizes, left, right)| dot("f32", sizes, [left, right]));
    assert_covers(plans, &["dot", "loop", "rows", "columns"]);
}

#[test]
fn tensor_cores_take_every_size_and_layout_of_their_types() {
    let sizes = [[17, 20, 19], [2, 3, 2], [8, 136, 48], [72, 8, 64]];
    for (ty, sizes, left, right) in
        iproduct!(["s8", "bf16", "f16", "f64"], sizes, [false, true], [false, true])
    {
        assert_eq!(dot(ty, sizes, [left, right]), "mma", "{ty} {sizes:?}");
    }
    for ty in ["s32", "f32"] {
        assert_eq!(dot(ty, [17, 20, 19], [false; 2]), "dot");
    }
}

#[test]
fn tf32_is_used_only_on_request() {
    let (text, fine) = (plain("f32", [16, 16, 16]), 1.0 + f64::from(f32::EPSILON));
    for (options, strategy, sum) in
        [(Options::new(), "dot", fine), (Options::new().tf32(), "mma", 1.0)]
    {
        let program = compile_with(&text, sm_80(), options);
        let shape = program.plan().parameters().next().unwrap();
        let identity = (0..256).map(|at| f64::from(at % 17 == 0));
        let results = run(&text, &program, &[array(shape, [fine; 256]), array(shape, identity)]);
        assert_eq!(strategies(&program.plan().steps), strategy);
        assert_eq!(values(&results[0]), [sum; 256]);
    }
}

#[test]
fn work_on_the_factors_and_on_the_result_is_part_of_the_product() {
    let [m, n, k] = [40, 72, 24];
    let text = format!(
        "main {{
           x = bf16[{m},{k}] parameter(0)  packed = s8[{n},{k}] parameter(1)  scale = bf16[{n}] parameter(2)
           bias = f32[{n}] parameter(3)  residual = f32[{m},{n}] parameter(4)
           scales = bf16[{n},{k}] broadcast(scale), dimensions={{0}}
           w = transpose(multiply(bf16[{n},{k}] convert(packed), scales)), dimensions={{1,0}}
           sums = f32[{m},{n}] dot(x, w), {CONTRACTING}
           biases = f32[{m},{n}] broadcast(bias), dimensions={{1}}
           y = s32[{m},{n}] convert(add(abs(add(sums, biases)), residual))
         }}"
    );
    let plan = check(&text, |x| {
        let w = iproduct!(0..k, 0..n).map(|(at, j)| x[1][j * k + at] * x[2][j]).collect_vec();
        let sums = times(&x[0], &w, [m, n, k]).into_iter().enumerate();
        vec![sums.map(|(at, sum)| (sum + x[3][at % n]).abs() + x[4][at]).collect()]
    });
    assert_eq!((&*plan, compile(&text, sm_80()).plan().temp_bytes), ("mma", 0));
}

#[test]
fn a_long_sum_is_divided_among_blocks() {
    for (ty, strategy) in [("f16", "mma "), ("f32", "dot ")] {
        let sizes = [16, 17, 1600];
        assert!(
            check(&plain(ty, sizes), |x| vec![times(&x[0], &x[1], sizes)]).starts_with(strategy)
        );
    }
}

#[test]
fn a_product_of_a_gigaflop_has_a_hundred_blocks() {
    let sides = [1, 2, 8, 30, 64, 100, 500, 640, 1000, 1300, 5000];
    for (ty, m, n) in iproduct!(["bf16", "f32", "f64"], sides, sides) {
        let text = plain(ty, [m, n, 500_000_000usize.div_ceil(m * n)]);
        let program = compile(&text, sm_80());
        let Step::Launch { grid, .. } = &program.plan().steps[0] else { unreachable!() };
        assert!(grid.iter().product::<u32>() >= 100, "{grid:?} for {text}");
    }
}

#[test]
fn a_few_rows_share_their_reads_of_the_weights() {
    let [n, k] = [256, 128];
    for ((ty, bytes), m) in iproduct!([("s8", 1), ("bf16", 2), ("f32", 4)], [2, 8, 11, 15]) {
        let sectors: u64 =
            counters(&plain(ty, [m, n, k])).iter().map(|it| it.global_reads.sectors).sum();
        let reads = (32 * sectors) as f64 / (n * k * bytes) as f64;
        assert!(reads <= 1.2, "{m} rows of {ty} read {reads} times the weights");
    }
}
