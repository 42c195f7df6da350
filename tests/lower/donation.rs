//! Results that take the memory of parameters.

use itertools::Itertools;
use llscribe::lower::{Options, Program, Step};

use crate::execution::{Numbers, check_programs, compile, compile_with, sm_80, targets};

/// Checks a module with donation, and returns its program for sm_80.
fn check(aliases: &str, body: &str, reference: impl Fn(&[Numbers]) -> Vec<Numbers>) -> Program {
    let text = format!("HloModule m, input_output_alias={{ {aliases} }}\nmain {{ {body} }}");
    assert!(compile(&text, sm_80()).plan().buffers.iter().all(|it| it.alias.is_none()));
    let programs = targets().map(|target| compile_with(&text, target, Options::new().donate()));
    check_programs(&programs, &text, reference);
    programs.into_iter().next().unwrap()
}

fn aliases(program: &Program) -> Vec<usize> {
    program.plan().buffers.iter().filter_map(|it| it.alias).collect()
}

#[test]
fn an_update_writes_only_what_changes() {
    let body = "cache = s32[500,8] parameter(0)  row = s32[1,8] parameter(1)
                y = dynamic-update-slice(cache, row, s32[] constant(2), s32[] constant(0))";
    let program =
        check("{}: (0, {}, may-alias)", body, |x| vec![[&x[0][..16], &x[1], &x[0][24..]].concat()]);
    let [Step::Launch { grid, block, .. }] = &program.plan().steps[..] else {
        panic!("{:?}", program.plan())
    };
    assert!(grid[0] * block[0] <= 8);
    assert_eq!((aliases(&program), program.plan().temp_bytes), (vec![0], 0));
}

#[test]
fn elementwise_updates_need_no_copy() {
    let body = "s = (f32[999], f32[999]) parameter(0)
                x = get-tuple-element(s), index=0  v = get-tuple-element(s), index=1
                y = tuple(subtract(v, x), add(x, v))";
    let program = check("{0}: (0, {1}), {1}: (0, {0})", body, |x| {
        let (v, x) = x[0].iter().zip(&x[1]).map(|(x, v)| (v - x, x + v)).unzip();
        vec![v, x]
    });
    assert_eq!(
        (aliases(&program), program.plan().steps.len(), program.plan().temp_bytes),
        (vec![1, 0], 1, 0)
    );
}

#[test]
fn a_parameter_keeps_its_values_while_they_are_needed() {
    let parameters = "x = s32[3000] parameter(0)  y = s32[3000] parameter(1)";
    let both = "{0}: (0, {}), {1}: (1, {})";
    check(both, &format!("{parameters} z = tuple(y, x)"), |x| vec![x[1].clone(), x[0].clone()]);
    check(
        both,
        &format!("{parameters} r = reverse(x), dimensions={{0}}  z = tuple(r, add(x, y), x)"),
        |x| {
            let sums = x[0].iter().zip(&x[1]).map(|(x, y)| x + y).collect();
            vec![x[0].iter().rev().copied().collect(), sums, x[0].clone()]
        },
    );
}

#[test]
fn an_alias_that_cannot_hold_is_left_out() {
    let body = "x = s32[4] parameter(0)  z = tuple(s8[4] convert(x), negate(x), x)";
    let program =
        check("{0}: (0, {}), {7}: (0, {}), {1}: (3, {}), {1}: (0, {}), {2}: (0, {})", body, |x| {
            vec![x[0].clone(), x[0].iter().map(|x| -x).collect(), x[0].clone()]
        });
    let aliases = program.plan().buffers[1..4].iter().map(|it| it.alias).collect_vec();
    assert_eq!(aliases, [None, Some(0), None]);
}

#[test]
fn work_on_the_target_of_an_update_happens_in_place_too() {
    let body = "x = s32[300] parameter(0)
                y = dynamic-update-slice(negate(x), s32[1] constant({99}), s32[] constant(0))";
    check("{}: (0, {})", body, |x| {
        vec![[99].into_iter().chain(x[0][1..].iter().map(|x| -x)).collect()]
    });
    let body = "x = s32[300] parameter(0)
                y = scatter(negate(x), s32[1] constant({0}), s32[1] constant({99})),
                    update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
                    index_vector_dim=1, to_apply={ a = s32[] parameter(0)  b = s32[] parameter(1) }";
    check("{}: (0, {})", body, |x| {
        vec![[99].into_iter().chain(x[0][1..].iter().map(|x| -x)).collect()]
    });
}
