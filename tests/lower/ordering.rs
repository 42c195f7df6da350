//! Scans, sorts and scatters.

use itertools::{Itertools, iproduct};

use crate::execution::{Numbers, assert_covers, check, combiners, compile, sm_80};

fn cumulative_sum(((ty, len, inner), backward): ((&str, usize, usize), bool)) -> String {
    let pad = if backward { format!("0_{}", len - 1) } else { format!("{}_0", len - 1) };
    let text = format!(
        "{} main {{
           x = {ty}[2,{len},{inner}] parameter(0)
           y = reduce-window(x, {ty}[] constant(0)), window={{size=1x{len}x1 pad=0_0x{pad}x0_0}}, to_apply=sum
         }}",
        combiners(ty)
    );
    check(&text, |x| {
        let mut sums = x[0].clone();
        for (row, step, column) in iproduct!(0..2, 1..len, 0..inner) {
            let (at, before) =
                if backward { (len - 1 - step, len - step) } else { (step, step - 1) };
            sums[(row * len + at) * inner + column] += sums[(row * len + before) * inner + column];
        }
        vec![sums]
    })
}

#[test]
fn scans_in_a_thread_a_warp_and_a_block() {
    let lengths = [2, 31, 32, 33, 132, 257, 1024, 1028, 32767].map(|len| ("f32", len, 1));
    let cases = lengths.into_iter().chain([("s8", 4112, 1), ("s64", 514, 1), ("f32", 511, 3)]);
    for plan in iproduct!(cases, [false, true]).map(cumulative_sum) {
        assert_eq!(plan.matches("scan").count(), 1, "{plan}");
    }
}

#[test]
fn a_few_long_scans_are_split() {
    let cases = [("f32", 32768, 1), ("s32", 33001, 1), ("f32", 512, 3), ("s16", 601, 2)];
    for plan in iproduct!(cases, [false, true]).map(cumulative_sum) {
        assert_eq!(plan.matches("scan").count(), 2, "{plan}");
    }
}

#[test]
fn a_scan_keeps_the_order_of_its_operands() {
    let text = "
        latest {
          a = s32[] parameter(0)  b = s32[] parameter(1)
          notable = compare(b, s32[] constant(13)), direction=GT
          c = select(notable, b, a)
        }
        main {
          x = s32[1300] parameter(0)
          y = reduce-window(x, s32[] constant(0)), window={size=1300 pad=1299_0}, to_apply=latest
        }";
    check(text, |x| {
        let latest = |at| x[0][..=at].iter().copied().rfind(|&x| x > 13).unwrap_or(0);
        vec![(0..1300).map(latest).collect()]
    });
}

#[test]
fn sorts_are_stable_within_a_tile_and_past_it() {
    let sizes = [(70, 2), (9, 33), (2, 256), (2, 257), (1, 2048), (2, 2049), (1, 4100)];
    let plans = sizes.map(|(rows, len)| {
        let text = format!(
            "by_key {{
               a = f32[] parameter(0)  b = f32[] parameter(1)  c = s16[] parameter(2)  d = s16[] parameter(3)
               e = compare(a, b), direction=GT
             }}
             main {{
               keys = f32[{rows},{len}] parameter(0)  values = s16[{rows},{len}] parameter(1)
               y = sort(keys, values), dimensions={{1}}, is_stable=true, to_apply=by_key
             }}"
        );
        check(&text, |x| {
            let order = (0..rows * len).sorted_by_key(|&at| (at / len, -x[0][at])).collect_vec();
            x.iter().map(|x| order.iter().map(|&at| x[at]).collect()).collect()
        })
    });
    assert_covers(plans, &["sort", "sort merge sort", "sort merge sort merge merge sort"]);
}

#[test]
fn top_k_of_short_and_long_rows() {
    // The numbers have 31 values, so most are ties, which go by position.
    for (ty, len, k, sign) in [
        ("f32", 5, 5, -1),
        ("s8", 100, 1, 1),
        ("f32", 2100, 7, -1),
        ("bf16", 4100, 50, 1),
        ("s32", 2100, 1500, -1),
    ] {
        let text =
            format!("main {{ y = topk({ty}[2,{len}] parameter(0)), k={k}, largest={} }}", sign < 0);
        check(&text, |x| {
            let best =
                |row: &[i64]| (0..).zip(row.to_vec()).sorted_by_key(|pair| sign * pair.1).take(k);
            let (positions, values) = x[0].chunks(len).flat_map(best).unzip();
            vec![values, positions]
        });
    }
}

#[test]
fn the_top_of_a_vocabulary_takes_three_launches() {
    for len in [50_257, 262_144, 1 << 20] {
        let text = format!("main {{ y = topk(f32[8,{len}] parameter(0)), k=50 }}");
        assert!(compile(&text, sm_80()).plan().steps.len() <= 3, "{len}");
    }
}

const INTO_ROWS: &str = "update_window_dims={1}, inserted_window_dims={0}, \
                         scatter_dims_to_operand_dims={0}, index_vector_dim=1";

/// Combines rows of updates into 12 rows. Many indices collide, and many are out of bounds.
fn scattered(target: &[i64], indices: &[i64], updates: &[i64], f: fn(i64, i64) -> i64) -> Numbers {
    let (mut target, width) = (target.to_vec(), target.len() / 12);
    for (&row, update) in indices.iter().zip(updates.chunks(width)) {
        for (column, &update) in update.iter().enumerate().filter(|_| (0..12).contains(&row)) {
            let slot = &mut target[row as usize * width + column];
            *slot = f(*slot, update);
        }
    }
    target
}

#[test]
fn scatters_with_collisions_for_every_width() {
    let types = ["s8", "s16", "bf16", "f16", "s32", "f32", "s64", "f64"];
    // A thread takes several updates when their number is a multiple of 512.
    for (ty, (count, width), name) in iproduct!(types, [(50, 3), (64, 8)], ["sum", "max"]) {
        let text = format!(
            "{} main {{
               x = {ty}[12,{width}] parameter(0)  i = s32[{count}] parameter(1)  u = {ty}[{count},{width}] parameter(2)
               y = scatter(x, i, u), {INTO_ROWS}, to_apply={name}
             }}",
            combiners(ty)
        );
        let combine = if name == "sum" { |x, y| x + y } else { i64::max };
        let plan = check(&text, |x| vec![scattered(&x[0], &x[1], &x[2], combine)]);
        assert!(plan.ends_with("scatter"), "{plan}");
    }
}

#[test]
fn a_scatter_of_two_arrays_needs_no_atomics() {
    let text = format!(
        "both {{
           a = s32[] parameter(0)  b = f64[] parameter(1)  c = s32[] parameter(2)  d = f64[] parameter(3)
           e = tuple(add(a, c), maximum(b, d))
         }}
         main {{
           x = s32[12,130] parameter(0)  y = f64[12,130] parameter(1)  i = s8[40] parameter(2)
           u = s32[40,130] parameter(3)  v = f64[40,130] parameter(4)
           z = scatter(x, y, i, u, v), {INTO_ROWS}, to_apply=both
         }}"
    );
    check(&text, |x| {
        vec![scattered(&x[0], &x[2], &x[3], |x, y| x + y), scattered(&x[1], &x[2], &x[4], i64::max)]
    });
}

#[test]
fn a_scatter_with_unique_indices() {
    let text = format!(
        "{} main {{
           x = s8[12,64] parameter(0)  u = s8[8,64] parameter(1)
           i = s32[8] constant({{11, 0, 3, 12, 4, -1, 7, 6}})
           y = scatter(x, i, u), {INTO_ROWS}, unique_indices=true, to_apply=mul
         }}",
        combiners("s8")
    );
    check(&text, |x| vec![scattered(&x[0], &[11, 0, 3, 12, 4, -1, 7, 6], &x[1], |x, y| x * y)]);
}
