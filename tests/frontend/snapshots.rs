//! What a snapshot keeps of a module, and what an edit changes in it.

use std::process::Command;

use llscribe::{Builder, F32, FinishedModule, I8, I32, Loop, LoopHint, Promise, Target, Type};

use crate::language::compile::compile_file;
use crate::{built, spellings, support, x86};

/// The lines of one text that the other lacks.
fn only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    text.lines().filter(|line| other.lines().all(|it| it != *line)).collect()
}

/// A function with strings, metadata and two loops, which starts with an edit.
fn edited(edit: impl FnOnce(&Builder<'_>)) -> FinishedModule {
    built(x86(), |module| {
        module.function("f", F32, [I32.ptr()], |b, [count]| {
            edit(b);
            let count = b.load(count);
            b.promise(count, Promise::Range(0..9));
            ["first", "second"].iter().fold(b.f32(1.0), |total, text| {
                b.fold(Loop::new(0, count).hint(LoopHint::NoUnroll), total, |_, total| {
                    b.call(b.declare("puts", Type::function(I32, &[I8.ptr()])), [b.c_string(text)]);
                    b.sqrt(b.fadd(total, total))
                })
            })
        });
    })
}

#[test]
fn an_edit_changes_no_line_of_what_follows() {
    let before = edited(|_| ()).snapshot();
    type Edit = fn(&Builder<'_>);
    let edits: [(Edit, usize); 5] = [
        (|b| _ = b.fadd(b.load(b.alloca(F32)), 1.0), 3),
        (|b| _ = b.c_string("zeroth"), 1),
        (
            |b| {
                _ = b.call(
                    b.declare("puts", Type::function(I32, &[I8.ptr()])),
                    [b.c_string("second")],
                )
            },
            1,
        ),
        (|b| b.promise(b.load(b.alloca(I32)), Promise::Range(1..2)), 2),
        (|b| _ = b.function("", F32, [F32], |b, [x]| b.fabs(x)), 4),
    ];
    for (edit, added) in edits {
        let after = edited(edit).snapshot();
        assert_eq!(
            (only_in(&before, &after), only_in(&after, &before).len()),
            (vec![], added),
            "{after}"
        );
    }
}

#[test]
fn one_function_can_be_shown_alone() {
    let module = edited(|_| ());
    let alone = module.function_snapshot("f").unwrap();
    assert!(
        alone.starts_with("define float @f(")
            && alone.ends_with("}\n")
            && module.snapshot().contains(&alone)
    );
    assert_eq!(["puts", "absent"].map(|name| module.function_snapshot(name)), [None, None]);
}

/// Once `opt` has stripped the names, both texts of a program are the same, line for line.
#[test]
fn it_means_what_the_usual_text_does() {
    let source = include_str!("../../examples/tiny_language/advanced.tiny");
    let gpu = |target: Target| {
        built(target, |it| {
            _ = it.kernel("k", [F32.global_ptr()], |b, [x]| {
                b.printf("%f", [b.block_reduce(b.load(x), |x, y| b.fadd(x, y))])
            })
        })
    };
    let programs =
        spellings(x86()).map(|target| compile_file("advanced.tiny", source, target).unwrap());
    for module in programs.into_iter().chain(spellings(Target::nvptx64()).map(gpu)) {
        support::assemble_text(&module.snapshot(), module.target());
        let Some((_, opt)) = support::tools("opt").pop() else { return };
        let [usual, snapshot] = [module.to_string(), module.snapshot()].map(|text| {
            let stripped = support::pipe(Command::new(&opt).args(["-S", "-passes=strip"]), &text);
            // Symbols come in another order, so those that have lost their names have other numbers.
            let unnumbered = |line: &str| {
                line.split(['@', '#'])
                    .map(|it| it.trim_start_matches(char::is_numeric))
                    .collect::<Vec<_>>()
                    .join("@")
            };
            let mut lines: Vec<_> = stripped.lines().map(unnumbered).collect();
            lines.sort();
            lines
        });
        assert_eq!(usual, snapshot);
    }
}
