//! Tests how many lines of a snapshot a random edit of a real kernel changes. It is inside the crate
//! because no public call reopens a finished function.

#![allow(dead_code, reason = "each example has a `main`")]

#[path = "../examples/flash_attention.rs"]
mod flash_attention;
#[path = "../examples/gemm.rs"]
mod gemm;
#[path = "../examples/lookback_scan.rs"]
mod lookback_scan;
#[path = "../examples/matmul.rs"]
mod matmul;
#[path = "../examples/softmax.rs"]
mod softmax;
#[path = "../examples/transpose.rs"]
mod transpose;

use itertools::Itertools;
use proptest::sample::select;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use similar::{ChangeTag, TextDiff};

use crate::ir::*;
use crate::{hlo, lower};

fn kernels() -> Vec<FinishedModule> {
    let target = || Target::nvptx64().with_sm(80);
    let examples = [
        flash_attention::attention(target(), true),
        gemm::gemm(target()),
        lookback_scan::scan(target()),
        matmul::matmul(target(), 100, 70, 50),
        softmax::softmax(target(), 64, 1000),
        transpose::transpose(target(), 104, 72),
    ];
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels")).unwrap();
    let paths =
        folder.map(|it| it.unwrap().path()).filter(|it| it.extension() == Some("hlo".as_ref()));
    let programs = paths.sorted().map(|path| {
        let source: hlo::Module = std::fs::read_to_string(path).unwrap().parse().unwrap();
        lower::compile(&source, target()).unwrap().module().clone()
    });
    examples.into_iter().map(Result::unwrap).chain(programs).collect()
}

/// Makes an edit before an instruction, from one of its operands and another of the same type. It
/// gives the replacement of the first, which may be that operand.
type Edit = fn(&Builder<'_>, Value, Value) -> Value;

fn sum(b: &Builder<'_>, x: Value, y: impl Into<Operand>) -> Value {
    if x.ty().is_float() { b.fadd(x, y) } else { b.add(x, y) }
}

const EDITS: [(&str, Edit); 5] = [
    ("An instruction with a constant", |b, x, _| sum(b, x, 1)),
    ("An instruction on two values", |b, x, y| sum(b, x, y)),
    ("A branch", |b, x, _| {
        let is_zero = if x.ty().is_float() { b.foeq(x, 0) } else { b.eq(x, 0) };
        b.in_place(|| b.if_(is_zero, || b.trap()));
        x
    }),
    ("A string", |b, x, _| {
        b.call(b.declare("log", Type::function(VOID, &[I8.ptr()])), [b.c_string("here")]);
        x
    }),
    ("A function", |b, x, _| b.call(b.function("", x.ty(), [x.ty()], |b, [x]| sum(b, x, x)), [x])),
];

/// Each operand that is a computed number, outside phis.
fn places(data: &ModuleData) -> Vec<(FunctionId, InstId, usize)> {
    let mut places = Vec::new();
    for (id, body) in data.functions.entries().filter_map(|(id, it)| Some((id, it.body()?))) {
        let is_number = |it: &Ref| {
            !it.is_constant()
                && it.block().is_none()
                && [I32, I64, F32, F64].contains(&data.type_of(body, *it))
        };
        for inst in body.insts.iter().filter(|it| it.op != Op::Phi) {
            places.extend(inst.operands.iter().positions(is_number).map(|at| (id, inst.id, at)));
        }
    }
    places
}

/// The lines that an edit changes, besides those that it adds and the one whose operand it replaces.
fn other_lines(
    kernel: &FinishedModule,
    before: &str,
    edit: Edit,
    random: &mut TestRunner,
) -> usize {
    let (function, inst, at) = select(places(&kernel.data)).new_tree(random).unwrap().current();
    let (module, mut own) = (Module::new("", kernel.target().clone()), 0);
    module.data.replace(kernel.data.clone());
    let b = module.reopen(function);
    b.rewrite(inst, |it| {
        let x = it.operands[at];
        let other = it.operands.iter().find(|&&y| y != x && !y.is_constant() && y.ty() == x.ty());
        let replacement = edit(&b, x, *other.unwrap_or(&x));
        own = usize::from(replacement != x);
        b.amend_operand(it, at, replacement)
    });
    drop(b);
    assert_eq!(module.error(), None);
    let mut edited = kernel.clone();
    edited.data = module.data.into_inner();
    let after = edited.snapshot();
    assert!(after.lines().count() > before.lines().count());
    let diff = TextDiff::from_lines(before, &after);
    let removed = diff.iter_all_changes().filter(|it| it.tag() == ChangeTag::Delete).count();
    // An instruction that copies its user reads as one new line after it.
    removed.saturating_sub(own)
}

/// Prints the median, the 95th percentile and the maximum, and gives the first two.
fn report(name: &str, counts: &[usize]) -> [usize; 2] {
    let sorted = counts.iter().copied().sorted().collect_vec();
    let [median, most, worst] =
        [50, 95, 100].map(|share| sorted[(sorted.len() * share).div_ceil(100) - 1]);
    println!("| {name} | {} | {median} | {most} | {worst} |", sorted.len());
    [median, most]
}

#[test]
fn a_random_edit_changes_few_other_lines() {
    let (mut random, mut all) = (TestRunner::deterministic(), Vec::new());
    let kernels = kernels().into_iter().map(|it| (it.snapshot(), it)).collect_vec();
    for (name, edit) in EDITS {
        let tries = kernels.iter().cycle().take(30 * kernels.len());
        let counts = tries.map(|(text, it)| other_lines(it, text, edit, &mut random)).collect_vec();
        report(name, &counts);
        all.extend(counts);
    }
    let [median, most] = report("All", &all);
    assert!(median <= 2 && most <= 6);
}
