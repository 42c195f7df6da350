//! Texts that grow in one direction, each read, verified and printed.

use itertools::Itertools;
use llscribe::Module;
use llscribe::read::Source;

use crate::Case;

pub const CASES: &[Case] = &[
    ("read: instructions", 500_000, |n| {
        let sums = lines(n, |at, next| format!("%v{next} = add i32 %v{at}, {at}"));
        read(format!("define i32 @f(i32 %v0) {{\n{sums}ret i32 %v{n}\n}}"))
    }),
    ("read: blocks, in reverse order", 100_000, |n| {
        let blocks = lines(n, |back, _| {
            let (at, next) = (n - 1 - back, n - back);
            format!("b{at}:\n%v{next} = add i32 %v{at}, 1\nbr label %b{next}")
        });
        read(format!("define i32 @f(i32 %v0) {{\nbr label %b0\n{blocks}b{n}:\nret i32 %v{n}\n}}"))
    }),
    ("read: edges into one phi", 100_000, |n| {
        let blocks = lines(n, |at, next| format!("b{at}:\nbr i1 %c, label %end, label %b{next}"));
        let values = (0..=n).map(|at| format!("[ {at}, %b{at} ]")).join(", ");
        let end = format!("b{n}:\nbr label %end\nend:\n%v = phi i32 {values}\nret i32 %v");
        read(format!("define i32 @f(i1 %c) {{\n{blocks}{end}\n}}"))
    }),
    ("read: functions that call the next", 100_000, |n| {
        let function = |at, next| {
            format!("define internal void @f{at}() {{\ncall void @f{next}()\nret void\n}}")
        };
        read(format!("{}declare void @f{n}()", lines(n, function)))
    }),
    ("read: globals that point to the next", 200_000, |n| {
        let globals = lines(n, |at, next| format!("@g{at} = global ptr @g{next}"));
        read(format!("{globals}@g{n} = global i8 0"))
    }),
    ("read: members of one array", 1_000_000, |n| {
        read(format!(
            "@g = global [{n} x i32] [{}]",
            (0..n).map(|at| format!("i32 {at}")).join(", ")
        ))
    }),
    ("read: structs that point to the next", 200_000, |n| {
        let structs = lines(n, |at, next| format!("%t{at} = type {{ i32, %t{next}* }}"));
        read(format!("{structs}%t{n} = type {{}}\n@g = external global %t0"))
    }),
    ("read: tuples that hold the next", 200_000, |n| {
        let nodes = lines(n, |at, next| format!("!{at} = !{{!{next}, i32 {at}}}"));
        read(format!("!list = !{{!0}}\n{nodes}!{n} = !{{}}"))
    }),
    ("read: debug nodes", 200_000, |n| {
        let nodes =
            lines(n, |at, next| format!("!{at} = !DINamespace(name: \"n{at}\", scope: !{next})"));
        read(format!("!list = !{{!0}}\n{nodes}!{n} = !DINamespace(scope: null)"))
    }),
    ("read: attribute groups", 100_000, |n| {
        read(lines(n, |at, _| {
            format!("declare void @f{at}() #{at}\nattributes #{at} = {{ \"key\"=\"{at}\" }}")
        }))
    }),
];

/// `line` gets each number, and the next.
fn lines(count: u32, line: impl Fn(u32, u32) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

fn read(text: String) -> String {
    let source = Source::new("a.ll", &text).unwrap();
    Module::read(&source, source.target()).unwrap().finish().unwrap().to_string()
}
