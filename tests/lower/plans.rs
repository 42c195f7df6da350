//! Fusion and buffers.

use itertools::Itertools;
use llscribe::lower::{Place, Program, Step};

use crate::execution::{check, compile, sm_80, strategies};

/// A module that takes `x0` through `count` steps. `step` defines `x{n}` from a name and `n`.
fn repeated(shape: &str, count: usize, step: impl Fn(&str, usize) -> String) -> String {
    let steps = (1..=count).map(|n| step(&format!("x{}", n - 1), n)).join("\n");
    format!("main {{ x0 = {shape} parameter(0)\n{steps} }}")
}

fn lines(program: &Program) -> usize {
    program.module().to_string().lines().count()
}

#[test]
fn a_chain_is_one_kernel() {
    let text =
        repeated("s32[100]", 50, |x, n| format!("x{n} = subtract(add({x}, x0), negate(x0))"));
    assert_eq!(check(&text, |x| vec![x[0].iter().map(|x| 101 * x).collect()]), "loop");
    assert_eq!(compile(&text, sm_80()).plan().temp_bytes, 0);
}

#[test]
fn dead_and_repeated_work_is_dropped() {
    let plain = "main { x = f32[64] parameter(0)  a = tanh(x)  y = add(a, a) }";
    let wasteful =
        "main { x = f32[64] parameter(0)  a = tanh(x)  b = tanh(x)  c = sine(x)  y = add(a, b) }";
    assert_eq!(lines(&compile(wasteful, sm_80())), lines(&compile(plain, sm_80())));
}

#[test]
fn a_chain_of_diamonds_grows_linearly() {
    let in_place = |x: &str, n| format!("x{n} = xor(negate({x}), add({x}, x0))");
    // Each level reads the last at two positions, so inlining all would double the code each time.
    let shifting = |x: &str, n| {
        format!("p{n} = pad({x}, s32[] constant(1)), padding=1_-1  x{n} = xor({x}, p{n})")
    };
    for step in [in_place, shifting] {
        let [short, long] =
            [30, 60].map(|n| lines(&compile(&repeated("s32[99]", n, step), sm_80())));
        assert!(long < 3 * short, "{short} lines grew to {long}");
    }
    check(&repeated("s32[99]", 30, shifting), |x| {
        let level = |x: Vec<i64>, _| [1].iter().chain(&x).zip(&x).map(|(a, b)| a ^ b).collect();
        vec![(0..30).fold(x[0].clone(), level)]
    });
}

#[test]
fn temporaries_are_reused() {
    let square = |x: &str, n| {
        format!("x{n} = dot({x}, x0), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}")
    };
    let text = repeated("s32[16,16]", 7, square);
    let plan = check(&text, |x| {
        let times = |y: Vec<i64>, _| {
            let element = |at: usize| {
                (0..16).map(|k| y[at / 16 * 16 + k] * x[0][k * 16 + at % 16]).sum::<i64>()
            };
            (0..256).map(|at| element(at) as i32 as i64).collect()
        };
        vec![(0..7).fold(x[0].clone(), times)]
    });
    assert_eq!(plan, ["dot"; 7].join(" "));
    assert!(compile(&text, sm_80()).plan().temp_bytes <= 2 * 16 * 16 * 4);
}

#[test]
fn equal_kernels_are_defined_once() {
    let layer = |x: &str, n| {
        let op = if n == 4 { "abs" } else { "negate" };
        format!(
            "d{n} = dot({x}, s32[16,16] parameter({n})), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
             x{n} = {op}(d{n})"
        )
    };
    let text = repeated("s32[16,16]", 6, layer);
    check(&text, |x| {
        let layer = |y: Vec<i64>, n: usize| {
            let sum = |at: usize| {
                (0..16).map(|k| y[at / 16 * 16 + k] * x[n][k * 16 + at % 16]).sum::<i64>() as i32
            };
            (0..256)
                .map(|at| {
                    i64::from(if n == 4 { sum(at).wrapping_abs() } else { sum(at).wrapping_neg() })
                })
                .collect()
        };
        vec![(1..=6).fold(x[0].clone(), layer)]
    });
    let program = compile(&text, sm_80());
    assert_eq!((program.plan().steps.len(), program.module().kernels().len()), (6, 2));
}

/// Fills the first five rows of a parameter, one in each pass.
const FILL_ROWS: &str = "
    more {
      s = (s32[], s32[500,8]) parameter(0)
      i = get-tuple-element(s), index=0
      c = compare(i, s32[] constant(5)), direction=LT
    }
    fill {
      s = (s32[], s32[500,8]) parameter(0)
      i = get-tuple-element(s), index=0
      x = get-tuple-element(s), index=1
      row = s32[1,8] broadcast(i), dimensions={}
      t = tuple(add(i, s32[] constant(1)), dynamic-update-slice(x, row, i, s32[] constant(0)))
    }
    main {
      x = s32[500,8] parameter(0)
      s = while(tuple(s32[] constant(0), x)), condition=more, body=fill
      filled = get-tuple-element(s), index=1
      y = tuple(filled, x)
    }";

#[test]
fn a_loop_updates_in_place() {
    let program = compile(FILL_ROWS, sm_80());
    let plan = program.plan();
    let body = plan.steps.iter().find_map(|step| match step {
        Step::While { body, .. } => Some(body),
        _ => None,
    });
    for step in body.unwrap() {
        let Step::Launch { grid, block, .. } = step else { panic!("{step:?}") };
        assert!(grid[0] * block[0] <= 8, "{} copies the array", strategies(&plan.steps));
    }
    assert!(plan.temp_bytes <= 500 * 8 * 4 + 256, "{}", plan.temp_bytes);
}

/// Returning `x` too shows that it kept its values.
#[test]
fn inputs_are_never_written() {
    check(FILL_ROWS, |x| {
        let filled = (0..4000).map(|at| if at < 40 { at as i64 / 8 } else { x[0][at] });
        vec![filled.collect(), x[0].clone()]
    });
    let text = "
        less { a = s32[] parameter(0)  b = s32[] parameter(1)  c = compare(a, b), direction=LT }
        main {
          x = s32[300] parameter(0)
          updated = dynamic-update-slice(x, s32[1] constant({99}), s32[] constant(0))
          sorted = sort(x), dimensions={0}, to_apply=less
          y = tuple(updated, sorted, x, x)
        }";
    check(text, |x| {
        let (updated, sorted) = ([&[99], &x[0][1..]].concat(), x[0].iter().copied().sorted());
        vec![updated, sorted.collect(), x[0].clone(), x[0].clone()]
    });
    for text in [text, FILL_ROWS] {
        let program = compile(text, sm_80());
        let (ir, plan) = (program.module().to_string(), program.plan());
        for step in &plan.steps {
            let Step::Launch { kernel, arguments, .. } = step else { continue };
            let signature =
                ir.split_once(&format!("@{kernel}(")).unwrap().1.lines().next().unwrap();
            for (&id, parameter) in arguments.iter().zip_eq(signature.split(", ")) {
                let is_input = matches!(plan.buffers[id].place, Place::Parameter(_));
                assert!(!is_input || parameter.contains("readonly"), "{kernel}: {signature}");
            }
        }
    }
}

#[test]
fn empty_results_take_no_step() {
    let text = "main { x = f32[0,5] parameter(0)  y = exponential(x) }";
    assert_eq!(check(text, |_| vec![Vec::new()]), "");
}
