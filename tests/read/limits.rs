//! Nesting is refused at its limit, and long chains need no deep stack.

use std::thread;

use itertools::Itertools;

use crate::{read, x86};

/// Reads on a stack of the size that a spawned thread has by default.
fn outcome(text: String) -> Result<usize, String> {
    let work = move || read(&text, |_| x86()).map(|it| it.to_string().len());
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap()
}

fn nested(open: &str, middle: &str, close: &str) -> String {
    format!("{}{middle}{}", open.repeat(100_000), close.repeat(100_000))
}

/// Lines that each lead to the next.
fn chain(line: impl Fn(usize, usize) -> String) -> String {
    (0..LONG).map(|at| line(at, at + 1)).join("\n") + "\n"
}

const LONG: usize = 20_000;

#[test]
fn deep_nesting_is_refused() {
    let texts = [
        format!("@x = external global {}", nested("[1 x ", "i8", "]")),
        format!("@x = external global {}", nested("{", "i8", "}")),
        format!("declare void @f({})", nested("void (", "", ")*")),
        format!("@x = external global i8{}", "*".repeat(100_000)),
        format!("@x = global i64 {}", nested("add (i64 1, i64 ", "1", ")")),
        format!("!0 = {}", nested("!{", "", "}")),
        format!("!0 = {}", nested("!DINamespace(scope: ", "null", ")")),
        chain(|at, next| format!("%t{at} = type {{ %t{next} }}"))
            + &format!("%t{LONG} = type {{}}"),
        chain(|at, next| format!("@a{at} = alias i8, ptr @a{next}"))
            + &format!("@a{LONG} = global i8 0"),
        "%t = type %t".into(),
        "@a = alias i8, ptr @a".into(),
    ];
    for text in texts {
        let start = format!("{text:.60}");
        assert!(outcome(text).expect_err(&start).contains(" nests "), "{start}");
    }
}

#[test]
fn long_chains_are_read() {
    let blocks =
        chain(|at, next| format!("b{at}: %p{next} = bitcast ptr %p{at} to ptr br label %b{next}"));
    let backwards = blocks.lines().rev().join("\n");
    let texts = [
        chain(|at, next| format!("!{at} = !{{!{next}}}")) + &format!("!{LONG} = !{{!0}}"),
        chain(|at, next| format!("!{at} = !DINamespace(scope: !{next})"))
            + &format!("!{LONG} = !DINamespace(scope: null)"),
        chain(|at, next| format!("%t{at} = type {{ %t{next}* }}"))
            + &format!("%t{LONG} = type {{}}"),
        format!(
            "%t0 = type i8\n{}@x = external global [{LONG} x %t{LONG}]",
            chain(|at, next| format!("%t{next} = type %t{at} %s{at} = type {{ %t{at} }}"))
        ),
        chain(|at, next| format!("@g{at} = global ptr @g{next}"))
            + &format!("@g{LONG} = global i8 0"),
        format!(
            "define ptr @f(ptr %p0) {{ br label %b0\n{backwards}\nb{LONG}: ret ptr %p{LONG} }}"
        ),
    ];
    for text in texts {
        assert!(outcome(text).unwrap() > LONG);
    }
}

#[test]
fn a_group_cannot_multiply_the_text() {
    let group = format!("attributes #0 = {{ \"key\"=\"{}\" }}", "x".repeat(1 << 14));
    assert!(outcome(group).unwrap_err().contains("at most 16384 bytes"));
    let copies = format!("attributes #0 = {{ cold }}\ndeclare void @f() {}", "#0 ".repeat(300));
    assert!(outcome(copies).unwrap_err().contains("at most 256 attributes"));
}
