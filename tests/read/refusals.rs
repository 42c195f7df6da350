//! Each mistake is refused at its place, and what is not supported by its name.

use llscribe::read::Source;
use llscribe::{Module, Target};

use crate::{read, x86};

/// `^` marks where the error must point.
#[track_caller]
fn refused(marked: &str, words: &str) {
    let (before, _) = marked.split_once('^').unwrap();
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let error = read(&marked.replacen('^', "", 1), |_| x86()).expect_err(marked);
    assert!(
        error.starts_with(&format!("a.ll:{line}:{column}: ")) && error.contains(words),
        "{error}\n{marked}"
    );
}

#[track_caller]
fn body_refused(body: &str, words: &str) {
    refused(
        &format!(
            "declare void @g()\ndefine i32 @f(i32 %x, ptr %p) personality ptr @g {{\n{body}\n}}"
        ),
        words,
    );
}

#[test]
fn mistakes_in_a_body() {
    body_refused("ret i32 ^%y", "`%y` is not defined");
    body_refused("br label ^%nowhere", "`%nowhere` is not defined");
    body_refused("%y = add i64 ^%x, 1", "has the type i32, not i64");
    body_refused("%y = add i8 1, ^300", "does not fit in i8");
    body_refused("%y = fadd float 1.0, ^0.1", "not exact in float");
    body_refused("^%x = add i32 1, 1", "the name is taken");
    body_refused("%5 = add i32 1, 1\n^%4 = add i32 1, 1", "at least 6");
    body_refused("^%y = store i32 1, ptr %p", "gives no value");
    body_refused("%y = ^zext i32 %x to i32", "cannot turn i32 into i32");
    body_refused("%y = add i32 1, 1\n^next: ret i32 0", "expected an instruction");
    body_refused("^%y = fadd i32 %x, %x", "needs floats");
    body_refused(
        "^%y = add i32 %z, 1\n%z = add i32 1, 1\nret i32 %y",
        "uses the add of a.ll:4, which comes after it",
    );
    body_refused("^store i8 0, ptr %q\n%q = bitcast ptr %p to ptr\nret i32 0", "comes after it");
    body_refused(
        "br label %b\nb:\n%y = ^phi i32 [ 1, %0 ], [ 1, %0 ]\nret i32 %y",
        "one value for each edge",
    );
    body_refused("^%y = load i32, ptr %p, !range !{i64 0, i64 1}", "pairs of bounds");
    body_refused("%y = call i32 ^@llvm.ctlz.i32(i32 %x)", "cannot have this type");
    body_refused(
        "%c = trunc i32 %x to i1\n%y = call i32 ^@llvm.ctlz.i32(i32 %x, i1 %c)",
        "must be a constant",
    );
}

#[test]
fn arguments_that_an_intrinsic_cannot_take() {
    let cases = [
        ("ptr ^@llvm.threadlocal.address.p0(ptr @g)", "a thread-local variable"),
        ("ptr ^@llvm.threadlocal.address.p0(ptr null)", "a thread-local variable"),
        ("ptr ^@llvm.ptrmask.p0.i32(ptr %p, i32 %x)", "as wide as the pointer"),
        ("void ^@llvm.va_start(ptr %p)", "a variadic function"),
        ("i32 ^@llvm.smul.fix.i32(i32 %x, i32 %x, i32 32)", "a scale below the width"),
        ("i32 ^@llvm.udiv.fix.i32(i32 %x, i32 %x, i32 33)", "a scale of at most the width"),
        ("i32 ^@llvm.lround.i32.v2f32(<2 x float> undef)", "as many lanes"),
        ("<2 x i32> ^@llvm.lrint.v2i32.v2f32(<2 x float> undef)", "with_llvm(22)"),
        (
            "<1 x i8> ^@llvm.masked.gather.v1i8.v1p0(<1 x ptr> undef, i32 3, <1 x i1> undef, <1 x i8> undef)",
            "a power of two",
        ),
        (
            "float ^@llvm.experimental.constrained.fpext.f32.f32(float 1.0, metadata !\"fpexcept.strict\")",
            "a narrower argument",
        ),
        (
            "float @llvm.experimental.constrained.sqrt.f32(float 1.0, metadata !^\"oeq\", metadata !\"fpexcept.strict\")",
            "one of: round.dynamic",
        ),
    ];
    for (call, words) in cases {
        body_refused(&format!("call {call}\nret i32 0"), words);
    }
}

#[test]
fn rare_metadata_and_attributes_in_the_wrong_place_or_form() {
    body_refused("%y = add i32 %x, 1, ^!callsite !{i64 1}", "cannot describe this add");
    body_refused("tail call void @g(), ^!memprof !{}", "holds nodes");
    body_refused("%y = load i8, ptr %p, ^!noalias.addrspace !{i64 1, i64 2}", "pairs of i32");
    body_refused("%y = load i8, ptr %p, ^!noalias.addrspace !{i32 5, i32 5}", "pairs of i32");
    refused("@x = external global i8, ^!absolute_symbol !{i32 0, i32 9}", "as wide as a pointer");
    body_refused("^call void (...) @g(ptr sret(i8) %p)", "only a fixed argument");
    body_refused("call void ^@llvm.assume(i1 false) [\"cold\"()]", "takes `i1 true`");
    refused("@x = global i8 0, ^!associated !0\n!0 = !{i32 1}", "one pointer");
    refused("declare !kcfi_type !0 ^!kcfi_type !0 void @f()\n!0 = !{i32 1}", "comes twice");
    refused("declare void @f() ^\"guarded-control-stack\"=\"x\"", "cannot be");
    refused("define i8 @f(i8 %x) naked { ret i8 ^%x }", "cannot use its parameters");
    let rivals = "declare void @f() sanitize_realtime sanitize_realtime_blocking";
    assert!(read(rivals, |_| x86()).unwrap_err().contains("exclude each other"));
    let valid = "@x = global i8 0\n@y = global i8 0, !associated !{i8* @x}\n\
        define void @f() { store i8 0, i8* @x, !mmra !{!\"a\", !\"b\"}\nret void }";
    assert!(read(valid, |_| x86()).unwrap().to_string().contains("!mmra"));
}

#[test]
fn mistakes_outside_bodies() {
    refused("^hello", "expected a definition");
    refused("define void @f() ^{ ret void", "never closed");
    refused("@x = global i32 0\n^@x = global i32 1", "declared already, at a.ll:1");
    refused("@x = global ^%missing zeroinitializer", "is not defined");
    refused("@x = global i32* ^@y\n@y = global i64 0", "has the type i64*, not i32*");
    refused("@x = global [2 x i8] ^[i8 1]", "has 2 members, but 1 are given");
    refused("^%a = type { %a }", "no size");
    refused("^declare internal void @f()", "needs a body");
    refused("@x = global i8 0\n^source_filename = \"a\"", "before all definitions");
    refused("^target datalayout = \"e-i32:32:8\"", "a preferred one that is no smaller");
    refused("^!0 = !DISubrange(count: -2)", "cannot hold -2");
    refused("^!0 = !DIFile(filename: \"a\")", "needs the field `directory`");
    refused("!0 = !{^!1}", "`!1` is not defined");
    refused("; é\n@x = global i8 0 ^é", "expected a new definition");
    refused("^target triple = \"aarch64-apple-darwin\"", "the text is for aarch64");
}

#[test]
fn what_is_not_supported_is_named() {
    body_refused(
        "%pad = ^cleanuppad within none []",
        "`cleanuppad` is not supported: it belongs to the funclets",
    );
    body_refused("^callbr void asm \"\", \"\"() to label %b []", "`callbr` is not supported");
    body_refused("call void @g() [ ^\"deopt\"() ]", "`\"deopt\"` is not supported");
    body_refused("call void ^@llvm.coro.end()", "`@llvm.coro.end` is not supported");
    body_refused("%v = alloca <^vscale x 4 x i32>", "scalable vectors are not supported");
    refused("@f = ^ifunc void (), ptr @g", "`ifunc` is not supported");
    refused("define void @f() ^gc \"shadow-stack\" { ret void }", "`gc` is not supported");
    refused("declare void @f(ptr ^swifterror)", "`swifterror` is not supported");
    refused("declare ^anyregcc void @f()", "`anyregcc` is not supported");
    refused(
        "@x = global ^ppc_fp128 0xM00000000000000000000000000000000",
        "`ppc_fp128` is not supported",
    );
}

#[test]
fn other_files_are_told_apart() {
    let error = |bytes: &[u8]| Source::new("a.ll", bytes).unwrap_err().to_string();
    assert_eq!(
        error(b"BC\xc0\xde5\x14"),
        "a.ll: this is LLVM bitcode: make text of it with llvm-dis"
    );
    assert_eq!(error(b"\n; caf\xe9"), "a.ll:2:6: the text is not UTF-8");
}

#[test]
fn a_module_that_failed_to_link_cannot_be_finished() {
    let module = Module::new("test", Target::host());
    let error = module.link(&[&Source::new("a.ll", "\n@x = global i8 256").unwrap()]).unwrap_err();
    assert_eq!(error.excerpt().map(|it| (it.line, it.column, it.len)), Some((2, 16, 3)));
    assert_eq!(module.finish().unwrap_err().to_string(), "a.ll:2: `256` does not fit in i8");
}
