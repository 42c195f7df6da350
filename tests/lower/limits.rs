//! Valid modules that are too large to compile.

use itertools::Itertools;
use llscribe::lower;

use crate::execution::targets;

fn refusals(text: &str) -> Vec<lower::Error> {
    let module = text.parse().unwrap();
    targets().map(|target| lower::compile(&module, target).unwrap_err()).to_vec()
}

/// Forty computations, each of which uses the one before twice.
fn doubling(apply: impl Fn(&str, usize) -> String) -> String {
    let level = |n| {
        format!(
            "f{} {{ x = s32[] parameter(0)  y = {}  z = {} }}\n",
            n + 1,
            apply("x", n),
            apply("y", n)
        )
    };
    let start = "small { x = s32[] parameter(0)  y = compare(x, s32[] constant(9)), direction=LT }
        f0 { x = s32[] parameter(0)  y = add(x, x) }";
    format!("{start}\n{}", (0..40).map(level).join(""))
}

#[test]
fn exponential_calls_loops_and_branches_are_refused() {
    let calls = doubling(|x, n| format!("call({x}), to_apply=f{n}"));
    let loops = doubling(|x, n| format!("while({x}), condition=small, body=f{n}"));
    let branches = doubling(|x, n| format!("conditional({x}, {x}), branch_computations={{f{n}}}"));
    for error in [calls, loops, branches].iter().flat_map(|text| refusals(text)) {
        assert!(error.to_string().contains("over 4000000 operations"), "{error}");
    }
}

#[test]
fn a_launch_that_is_too_large_names_its_line() {
    let text = "main {\n x = s8[8796093022208] parameter(0)\n y = negate(x)\n }";
    let error = lower::compile(&text.parse().unwrap(), targets()[0].clone()).unwrap_err();
    assert_eq!(error.to_string(), "`y` needs more blocks or arrays than a launch can have");
    assert_eq!(error.line(), Some(3));
}
