//! Debug information, as gdb reads it.

use std::process::Command;

use llscribe::debug::{DebugInfo, DebugType, Encoding, Language};
use llscribe::{
    Builder, F64, FinishedModule, Global, I8, I32, I64, Module, PTR, Target, Type, VOID,
};

use crate::native::{self, debian, define_main, unknown};
use crate::{built, refused, spellings, support, x86};

/// Runs commands in gdb, whose output must have some texts in this order.
#[track_caller]
pub fn gdb(module: &FinishedModule, commands: &[&str], wanted: &[&str]) {
    let Some(gdb) = debian("gdb", "gdb") else { return };
    native::with_programs(&[module], "", |version, program| {
        let mut gdb = Command::new(&gdb);
        gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"])
            .args(commands.iter().flat_map(|it| ["-ex", it]));
        let output = support::pipe(gdb.arg(program), "");
        let found = wanted.iter().try_fold(output.as_str(), |rest, text| {
            rest.split_once(text).map(|it| it.1).ok_or(text)
        });
        assert!(found.is_ok(), "llc {version} lacks {found:?}:\n{output}");
    });
}

/// Something at a line for a breakpoint to stop at.
fn statement(b: &Builder<'_>, file: &str, line: u32) {
    b.set_location(file, line, 3);
    b.asm(VOID, "nop", "~{memory}", &[]);
}

#[test]
fn gdb_prints_each_kind_of_type() {
    for target in spellings(x86()) {
        let module = built(target, |module| {
            let debug = DebugInfo::new(module, "types.x", Language::C);
            let (int, byte) = (
                debug.number("int", I32, Encoding::Signed),
                debug.number("char", I8, Encoding::Character),
            );
            let color = debug.enumeration("Color", int, &[("Red", -1), ("Green", 5)]);
            let either = debug.union(
                "Either",
                &[("whole", debug.typedef("Count", int)), ("bytes", debug.array(byte, 4))],
            );
            let held = Type::structure(&[I8, F64, I32, I32, PTR, PTR, PTR]);
            let node = debug.structure("Node", held);
            let fields = [
                ("flag", debug.number("bool", I8, Encoding::Boolean)),
                ("weight", debug.number("real", F64, Encoding::Float)),
                ("color", color),
                ("either", either),
                ("name", debug.pointer(Some(byte))),
                ("next", debug.pointer(Some(node))),
                ("action", debug.function_pointer(Some(int), &[])),
            ];
            debug.set_fields(node, &fields);
            let first = module.global("first", Global::declared(held));
            debug.global(first, "first", node, "types.x", 1);
            define_main(module, |b| {
                debug.attach(b, debug.function("main", "types.x", 2, Some(int), &[]));
                let members = (1, 2.5, 5, 0x636261, b.c_string("one"), first, b.current_function());
                b.set_initializer(first, b.const_aggregate(held, members));
                statement(b, "types.x", 3);
            });
        });
        let commands = [
            "break types.x:3",
            "run",
            "print first",
            "print first.next->next->weight",
            "whatis first.either.whole",
        ];
        let wanted = [
            "flag = true, weight = 2.5, color = Green",
            "whole = 6513249, bytes = \"abc\"",
            "\"one\"",
            "<first>",
            "<main>",
            "$2 = 2.5",
            "Count",
        ];
        gdb(&module, &commands, &wanted);
    }
}

/// `outer(5)` has a block that hides its `x`, and there inlines `square(x)` from another file.
fn with_scopes(module: &Module) {
    let debug = DebugInfo::new(module, "main.x", Language::C);
    let int = debug.number("int", I64, Encoding::Signed);
    let square = debug.function("square", "library.x", 20, Some(int), &[int]);
    let outer = module.function("outer", I64, [I64], |b, [x]| {
        debug.attach(b, debug.function("outer", "main.x", 1, Some(int), &[int]));
        debug.parameter(b, 0, "x", int).lives_at(b, b.variable("x", x).address());
        statement(b, "main.x", 2);
        let block = debug.begin_block(b);
        let hiding = unknown(b, b.add(x, 1));
        debug.variable(b, "x", int).lives_at(b, b.variable("x", hiding).address());
        statement(b, "main.x", 4);
        let call = debug.begin_inlined(b, square);
        debug.parameter(b, 0, "side", int).has_value(b, hiding);
        statement(b, "library.x", 21);
        let result = b.mul(hiding, hiding);
        statement(b, "included.x", 30);
        call.end(b);
        block.end(b);
        statement(b, "main.x", 6);
        result
    });
    define_main(module, |b| _ = b.call(outer, [5]));
}

#[test]
fn gdb_follows_blocks_and_inlined_calls() {
    let breaks =
        ["main.x:4", "library.x:21", "included.x:30", "main.x:6"].map(|it| format!("break {it}"));
    let steps = ["run", "print x", "continue", "backtrace", "continue", "continue", "print x"];
    let commands: Vec<_> = breaks.iter().map(String::as_str).chain(steps).collect();
    let wanted = [
        "$1 = 6",
        "#0  square (side=6) at library.x:21",
        "#1  outer (x=5) at main.x:4",
        "at included.x:30",
        "$2 = 5",
    ];
    for target in spellings(x86()) {
        gdb(&built(target, with_scopes), &commands, &wanted);
    }
}

#[test]
fn other_targets_and_line_tables_go_with_it() {
    for triple in ["x86_64-pc-windows-msvc", "arm64-apple-darwin", "aarch64-unknown-linux-gnu"] {
        let module = built(Target::from_triple(triple), |module| {
            module.set_line_tables(true);
            with_scopes(module);
        });
        assert!(
            support::assemble(&module)
                .iter()
                .all(|(_, it)| it.contains("library.x") && it.contains("native.rs")),
            "{triple}"
        );
    }
}

#[test]
fn a_gpu_keeps_the_lines() {
    let module = built(Target::nvptx64(), |module| {
        let debug = DebugInfo::new(module, "/src/kernel.x", Language::C);
        let int = debug.number("int", I32, Encoding::Signed);
        module.kernel("k", [I32.global_ptr()], |b, [out]| {
            debug.attach(b, debug.function("k", "/src/kernel.x", 1, None, &[]));
            let call =
                debug.begin_inlined(b, debug.function("helper", "/src/helper.x", 7, None, &[]));
            let value = b.add(b.load(out), 1);
            debug.variable(b, "value", int).has_value(b, value);
            call.end(b);
            b.store(out, value);
        });
    });
    assert!(
        support::assemble(&module)
            .iter()
            .all(|(_, ptx)| ptx.contains("\"helper.x\"") && !ptx.contains(".debug_info"))
    );
    #[cfg(feature = "sim")]
    {
        let mut out = [1];
        llscribe::sim::Simulator::new(&module)
            .launch("k", llscribe::gpu::Launch::new(1, 1), (&mut out,))
            .unwrap();
        assert_eq!(out, [2]);
    }
}

/// Debug information that describes the builder's function, and its `int`.
fn attached<'m>(b: &'m Builder<'_>) -> (DebugInfo<'m>, DebugType) {
    let debug = DebugInfo::new(b, "test.x", Language::C);
    debug.attach(b, debug.function("f", "test.x", 1, None, &[]));
    (debug, debug.number("int", I32, Encoding::Signed))
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let pair = Type::structure(&[I32, I64]);
    let other = Module::new("other", x86());
    let foreign = DebugInfo::new(&other, "other.x", Language::C).pointer(None);
    refused(x86(), "use attach first", |b| DebugInfo::new(b, "test.x", Language::C).begin_block(b));
    refused(x86(), "`f` has one already", |b| { let (debug, _) = attached(b); debug.attach(b, debug.function("g", "test.x", 1, None, &[])) });
    refused(x86(), "the type belongs to another module", |b| attached(b).0.variable(b, "x", foreign));
    refused(x86(), "double cannot be shown as Signed", |b| attached(b).0.number("x", F64, Encoding::Signed));
    refused(x86(), "i32 is no struct", |b| attached(b).0.structure("x", I32));
    refused(x86(), "has 2 fields, but 0 are given", |b| { let (debug, _) = attached(b); debug.set_fields(debug.structure("x", pair), &[]) });
    refused(x86(), "`y` has 4 bytes, but is held as i64", |b| { let (debug, int) = attached(b); debug.set_fields(debug.structure("p", pair), &[("x", int), ("y", int)]) });
    refused(x86(), "does not fit in 32 bits", |b| { let (debug, int) = attached(b); debug.enumeration("e", int, &[("huge", 1 << 40)]) });
    refused(x86(), "under 2^60 bytes", |b| { let (debug, int) = attached(b); debug.array(int, u64::MAX) });
    refused(x86(), "the variable has 4 bytes, but got i64", |b| { let (debug, int) = attached(b); debug.variable(b, "x", int).has_value(b, b.i64(1)) });
    refused(x86(), "needs a pointer", |b| { let (debug, int) = attached(b); debug.variable(b, "x", int).lives_at(b, b.i32(1)) });
    refused(x86(), "described otherwise", |b| { let (debug, int) = attached(b); ["x", "y"].map(|it| debug.parameter(b, 0, it, int)) });
    refused(x86(), "not the address of a global", |b| { let (debug, int) = attached(b); debug.global(b.zero(PTR), "x", int, "test.x", 1) });
}
