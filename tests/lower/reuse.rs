//! Kernels that read an element once and use it many times: stencils, strips and common rows.

use itertools::{Itertools, iproduct};
use llscribe::Target;

use crate::execution::{
    Numbers, assert_covers, check_on, combiners, compile, counters, sm_80, strategies,
};
use crate::support;

fn gpus() -> [Target; 2] {
    [sm_80(), Target::nvptx64()]
}

/// The bytes of the sectors that a run touches, over those of the inputs and outputs.
fn traffic(text: &str) -> f64 {
    let program = compile(text, sm_80());
    let plan = program.plan();
    let counters = counters(text).into_iter().exactly_one().unwrap();
    let least: u64 = plan.parameters().chain(plan.results()).map(|shape| shape.bytes()).sum();
    (32 * (counters.global_reads.sectors + counters.global_writes.sectors)) as f64 / least as f64
}

/// Replaces the interior with the sum of each element's four neighbours.
fn five_points_text(ty: &str, rows: usize, len: usize) -> String {
    let part = |(r, c): (usize, usize)| {
        format!("p{r}{c} = slice(x), slice={{[{r}:{}],[{c}:{}]}}\n", r + rows - 2, c + len - 2)
    };
    format!(
        "main {{
           x = {ty}[{rows},{len}] parameter(0)  one = s32[] constant(1)
           {}
           y = dynamic-update-slice(x, add(add(p01, p21), add(p10, p12)), one, one)
         }}",
        [(0, 1), (2, 1), (1, 0), (1, 2)].map(part).concat()
    )
}

fn five_points((ty, (rows, len)): (&str, (usize, usize))) -> String {
    check_on(&gpus(), &five_points_text(ty, rows, len), |x| {
        let value = |(r, c): (usize, usize)| {
            let (x, at) = (&x[0], r * len + c);
            let interior = (1..rows - 1).contains(&r) && (1..len - 1).contains(&c);
            if interior { x[at - len] + x[at + len] + x[at - 1] + x[at + 1] } else { x[at] }
        };
        vec![iproduct!(0..rows, 0..len).map(value).collect()]
    })
}

#[test]
fn stencils_of_every_width_with_ragged_tiles() {
    assert_eq!(five_points(("f64", (127, 256))), "loop");
    assert_eq!(five_points(("f64", (128, 256))), "stencil");
    let cases = iproduct!(["s8", "bf16", "f32", "f64"], [(259, 272), (401, 177), (9001, 7)]);
    assert_covers(cases.map(five_points), &["stencil"]);
}

/// Windows over the two middle dimensions, with one place of padding on each side.
fn pool_text(dims: [usize; 4], size: usize, stride: usize) -> String {
    format!(
        "{} main {{
           y = reduce-window(s32[{}] parameter(0), s32[] constant(0)), to_apply=sum,
               window={{size=1x{size}x{size}x1 stride=1x{stride}x{stride}x1 pad=0_0x1_1x1_1x0_0}}
         }}",
        combiners("s32"),
        dims.iter().join(",")
    )
}

fn pool(
    (dims @ [images, rows, len, channels], size, stride): ([usize; 4], usize, usize),
) -> String {
    check_on(&gpus(), &pool_text(dims, size, stride), |x| {
        let starts = |extent: usize| (0..=extent + 2 - size).step_by(stride);
        let sum = |(image, r, c, channel): (usize, usize, usize, usize)| {
            let places = iproduct!(
                r.max(1) - 1..rows.min(r + size - 1),
                c.max(1) - 1..len.min(c + size - 1)
            );
            places
                .map(|(r, c)| x[0][((image * rows + r) * len + c) * channels + channel])
                .sum::<i64>()
        };
        vec![iproduct!(0..images, starts(rows), starts(len), 0..channels).map(sum).collect()]
    })
}

#[test]
fn windows_go_through_tiles_where_they_overlap() {
    let overlapping = [
        ([2, 57, 62, 48], 3, 2),
        ([3, 40, 37, 16], 3, 1),
        ([1, 130, 131, 3], 3, 1),
        ([5, 210, 222, 1], 3, 2),
        // A window of 25 is a loop.
        ([2, 150, 140, 1], 5, 1),
    ];
    for case in overlapping {
        assert_eq!(pool(case), "stencil", "{case:?}");
    }
    assert_eq!(pool(([2, 62, 62, 32], 2, 2)), "loop");
}

/// Neighbours on a torus.
const ROLLS: &str = "main {
    x = f32[200,240] parameter(0)
    top = slice(x), slice={[0:1],[0:240]}      lower = slice(x), slice={[1:200],[0:240]}
    upper = slice(x), slice={[0:199],[0:240]}  bottom = slice(x), slice={[199:200],[0:240]}
    first = slice(x), slice={[0:200],[0:1]}    rest = slice(x), slice={[0:200],[1:240]}
    below = concatenate(lower, top), dimensions={0}
    above = concatenate(bottom, upper), dimensions={0}
    right = concatenate(rest, first), dimensions={1}
    y = add(subtract(below, above), multiply(right, x))
}";

#[test]
fn what_wraps_around_is_read_from_outside_the_tile() {
    let (rows, len) = (200, 240);
    let plan = check_on(&gpus(), ROLLS, |x| {
        let at = |r: usize, c: usize| x[0][r % rows * len + c % len];
        let value = |(r, c)| at(r + 1, c) - at(r + rows - 1, c) + at(r, c + 1) * at(r, c);
        vec![iproduct!(0..rows, 0..len).map(value).collect()]
    });
    assert_eq!(plan, "stencil");
}

/// Swaps neighbours.
const PAIRS: &str = "main {
    x = f32[512,2] parameter(0)
    even = slice(x), slice={[0:512],[0:1]}  odd = slice(x), slice={[0:512],[1:2]}
    y = concatenate(odd, negate(even)), dimensions={1}
}";

#[test]
fn strided_reads_share_vectors() {
    check_on(&gpus(), PAIRS, |x| vec![x[0].chunks(2).flat_map(|x| [x[1], -x[0]]).collect()]);
}

const DEPTHWISE: &str = "main {
    x = s32[4,300,64] parameter(0)  w = s32[3,1,64] parameter(1)
    y = s32[4,298,64] convolution(x, w), window={size=3}, dim_labels=b0f_0io->b0f, feature_group_count=64
}";

#[test]
fn a_depthwise_convolution_is_a_stencil() {
    let plan = check_on(&gpus(), DEPTHWISE, |x| {
        let sum = |(image, at, c): (usize, usize, usize)| {
            (0..3).map(|k| x[0][(image * 300 + at + k) * 64 + c] * x[1][k * 64 + c]).sum::<i64>()
        };
        vec![iproduct!(0..4, 0..298, 0..64).map(sum).collect()]
    });
    assert_eq!(plan, "stencil");
}

/// Adds a bias that is the same along the middle dimension.
fn bias_text(ty: &str, [outer, rows, len]: [usize; 3]) -> String {
    format!(
        "main {{
           x = {ty}[{outer},{rows},{len}] parameter(0)  bias = {ty}[{outer},{len}] parameter(1)
           all = {ty}[{outer},{rows},{len}] broadcast(bias), dimensions={{0,2}}
           y = add(x, all)
         }}"
    )
}

#[test]
fn strips_keep_a_bias_in_registers() {
    let cases = [
        ([1, 1023, 128], "loop"),
        ([1, 1024, 128], "strip"),
        ([1, 1101, 127], "loop"),
        ([2, 1102, 127], "strip"),
        ([3, 2051, 98], "strip"),
        ([1, 7, 40_002], "strip"),
    ];
    for (dims @ [_, rows, len], strategy) in cases {
        let plan = check_on(&[sm_80()], &bias_text("s64", dims), |x| {
            let sum = |(at, value)| value + x[1][at / len / rows * len + at % len];
            vec![x[0].iter().enumerate().map(sum).collect()]
        });
        assert_eq!(plan, strategy, "{dims:?}");
    }
}

#[test]
fn strips_of_two_joined_halves() {
    let text = "main {
        x = s64[37,401,20] parameter(0)  table = s64[401,10] parameter(1)
        low = slice(x), slice={[0:37],[0:401],[0:10]}  high = slice(x), slice={[0:37],[0:401],[10:20]}
        t = s64[37,401,10] broadcast(table), dimensions={1,2}
        y = concatenate(subtract(multiply(low, t), high), add(multiply(high, t), low)), dimensions={2}
    }";
    let plan = check_on(&[sm_80()], text, |x| {
        let value = |at: usize| {
            let scaled = x[0][at] * x[1][at / 20 % 401 * 10 + at % 10];
            if at % 20 < 10 { scaled - x[0][at + 10] } else { scaled + x[0][at - 10] }
        };
        vec![(0..x[0].len()).map(value).collect()]
    });
    assert_eq!(plan, "strip");
}

/// Subtracts each row's weighted sum, and adds a bias. `extra` adds results.
fn norm_text(rows: usize, len: usize, extra: &str) -> String {
    format!(
        "{} main {{
           x = s32[{rows},{len}] parameter(0)  w = s32[{len}] parameter(1)  b = s8[{len}] parameter(2)
           weights = s32[{rows},{len}] broadcast(w), dimensions={{1}}
           bias = s8[{rows},{len}] broadcast(b), dimensions={{1}}
           weighted = multiply(x, weights)
           sums = reduce(weighted, s32[] constant(0)), dimensions={{1}}, to_apply=sum
           columns = reduce(weighted, s32[] constant(0)), dimensions={{0}}, to_apply=sum
           total = s32[{rows},{len}] broadcast(sums), dimensions={{0}}
           y = tuple(add(subtract(x, total), s32[{rows},{len}] convert(bias)) {extra})
         }}",
        combiners("s32")
    )
}

/// The result of [`norm_text`], and its `columns`.
fn norm(x: &[Numbers]) -> Vec<Numbers> {
    let (rows, len) = (|| x[0].chunks(x[1].len()), x[1].len());
    let normalised = rows().flat_map(|row| {
        let total: i64 = row.iter().zip(&x[1]).map(|(x, weight)| x * weight).sum();
        row.iter().zip(&x[2]).map(move |(x, bias)| x - total + bias)
    });
    let columns = (0..len).map(|c| rows().map(|row| row[c] * x[1][c]).sum());
    vec![normalised.collect(), columns.collect()]
}

#[test]
fn a_block_copies_a_scale_once_for_many_rows() {
    let cases = [(8191, 33, "rows"), (8192, 33, "rows+cache"), (32_771, 5, "rows+cache")];
    for (rows, len, strategy) in cases.into_iter().chain([(2049, 1025, "rows+cache")]) {
        let plan = check_on(&[sm_80()], &norm_text(rows, len, ""), |x| norm(x)[..1].to_vec());
        assert_eq!(plan, strategy, "{rows} rows of {len}");
    }
    assert_eq!(
        check_on(&[sm_80()], &norm_text(8200, 516, ", columns"), norm),
        "rows+cache columns"
    );
}

#[test]
fn reuse_saves_traffic() {
    // These stencils are too small for tiles of full size.
    for (text, most) in [
        (five_points_text("f64", 512, 512), 1.15),
        (pool_text([4, 112, 112, 32], 3, 2), 1.15),
        (ROLLS.into(), 1.4),
        (PAIRS.into(), 1.01),
        (DEPTHWISE.into(), 1.6),
        (bias_text("s64", [1, 4096, 128]), 1.07),
        (norm_text(16_384, 64, ""), 1.07),
    ] {
        let traffic = traffic(&text);
        assert!((1.0..most).contains(&traffic), "{traffic}\n{text}");
    }
}

#[test]
fn a_stencil_finds_its_tile_once() {
    let text = compile(&pool_text([128, 112, 112, 64], 3, 2), sm_80()).module().to_string();
    let operations = text.lines().filter_map(|line| Some(line.split_once(" = ")?.1));
    let divisions = operations.filter(|it| it.contains("%ctaid.x,")).collect_vec();
    assert!(!divisions.is_empty() && divisions.iter().all_unique(), "{divisions:#?}");
}

#[test]
fn reuse_assembles() {
    let texts = [
        (five_points_text("bf16", 1001, 1000), "stencil"),
        (pool_text([8, 112, 112, 64], 5, 2), "stencil"),
        (bias_text("f16", [2, 4099, 1024]), "strip"),
        (norm_text(1 << 15, 1000, ""), "rows+cache"),
    ];
    for (text, strategy) in texts {
        let programs = gpus().map(|target| compile(&text, target));
        assert_eq!(strategies(&programs[0].plan().steps), strategy);
        programs.iter().for_each(|program| drop(support::assemble(program.module())));
    }
}

#[test]
fn a_chain_in_which_each_offset_uses_the_last_twice_compiles() {
    let link = |n: usize| {
        let rows = [7, 11, 13][n % 3];
        let turned =
            format!("transpose(s32[{rows},{}] reshape(x{n})), dimensions={{1,0}}", 33_033 / rows);
        format!("t{n} = {turned}  x{} = s32[33033] reshape(t{n})\n", n + 1)
    };
    let text = format!("main {{ x0 = s32[33033] parameter(0)  {} }}", (0..60).map(link).join(""));
    check_on(&[sm_80()], &text, |x| {
        let turn = |x: Numbers, n: usize| {
            let rows = [7, 11, 13][n % 3];
            (0..x.len()).map(|at| x[at % rows * (x.len() / rows) + at / rows]).collect()
        };
        vec![(0..60).fold(x[0].clone(), turn)]
    });
}
