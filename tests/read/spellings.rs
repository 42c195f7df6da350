//! Text of each age, and as people type it, means the same for every LLVM.

use std::fs;
use std::process::Command;

use llscribe::read::Source;
use llscribe::{Module, Target};

use crate::compilers::{clangs, executable, program, tool};
use crate::support::{self, Scratch, pipe};
use crate::{read, x86};

/// What a text prints when its own llc compiles it, it must print through each target's.
fn means_the_same(name: &str, own_llvm: u32, lines: usize) {
    let (text, scratch) = (fs::read_to_string(program(name)).unwrap(), Scratch::new());
    let Some(llc) = tool("llc", own_llvm).filter(|_| !clangs().is_empty()) else { return };
    let expected = pipe(&mut Command::new(executable(&scratch, &llc, "-O1", &program(name))), "");
    assert_eq!(expected.lines().count(), lines, "{expected}");
    for (version, llc) in support::tools("llc") {
        for llvm in [14, version] {
            let module = read(&text, |it| it.with_llvm(llvm)).unwrap();
            support::reads_back(&module);
            let program =
                executable(&scratch, &llc, "-O1", &scratch.write("out.ll", module.to_string()));
            assert_eq!(
                pipe(&mut Command::new(program), ""),
                expected,
                "for LLVM {llvm}, by llc {version}"
            );
        }
    }
}

#[test]
fn what_llvm_22_says_reaches_every_llc() {
    means_the_same("modern.ll", 22, 18);
}

#[test]
fn what_llvm_14_says_reaches_every_llc() {
    means_the_same("typed.ll", 14, 4);
}

fn printed(bytes: &[u8]) -> String {
    let source = Source::new("a.ll", bytes).unwrap();
    Module::read(&source, x86()).unwrap().finish().unwrap().to_string()
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let text = fs::read_to_string(program("typed.ll")).unwrap()
        + "define void @f() {\n  ; kept\n  call void asm \"nop\nnop\", \"\"()\n  ret void\n}";
    let (clean, windows) =
        (printed(text.as_bytes()), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert!(clean.contains("  ; kept\n  call void asm \"nop\\0Anop\""), "{clean}");
    assert_eq!(printed(windows.as_bytes()), clean);
    assert_eq!(printed(&Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))), clean);
}

#[test]
fn numbers_may_be_skipped_and_comments_stand_anywhere() {
    let text =
        "define i32 @f(i32 %3) { 7: %20 = add /* } */ i32 %3, 1 ; }\n br label %21 ret i32 %20 }";
    assert!(
        printed(text.as_bytes())
            .ends_with("  %1 = add i32 %0, 1\n  br label %bb21\nbb21:\n  ret i32 %1\n}\n")
    );
}

#[test]
fn an_undefined_group_is_empty() {
    let text = read("declare void @f() #3 cold", |_| x86()).unwrap().to_string();
    assert!(text.ends_with("declare void @f() cold\n"), "{text}");
}

#[test]
fn metadata_can_form_cycles() {
    let text = printed(b"!a = !{!0, !2}\n!0 = !{!1}\n!1 = !{!0, !{!1}}\n!2 = distinct !{}");
    assert!(text.contains("distinct !{}") && text.contains("!a = !{"), "{text}");
    support::assemble_text(&text, &x86());
}

#[test]
fn the_target_comes_from_the_text() {
    let target = |text: &str| Source::new("a.ll", text).unwrap().target();
    assert_eq!(target(""), Target::host());
    assert_eq!(target("define ptx_kernel void @k() { ret void }"), Target::nvptx64());
    let cuda =
        "target triple = \"nvptx64-nvidia-gpulibs\"\nattributes #0 = { \"target-cpu\"=\"sm_86\" }";
    assert_eq!(target(cuda), Target::nvptx64().with_sm(86));
    let ours = "; llc -march=nvptx64 -mcpu=sm_90a -mattr=+ptx83 -o=/tmp/x (LLVM 19 or later)\ntarget triple = \"nvptx64\"";
    assert_eq!(target(ours), Target::nvptx64().with_gpu("sm_90a").with_ptx(8, 3).with_llvm(19));
    let layout = "e-m:e-p:16:16-i32:16-n8:16-S16";
    let small = format!("target datalayout = \"{layout}\"\ntarget triple = \"msp430\"");
    assert_eq!(target(&small), Target::from_triple("msp430").with_data_layout(layout));
}
