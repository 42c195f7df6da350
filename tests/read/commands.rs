//! The commands on `.ll` files.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use llscribe::run::Array;

use crate::compilers::llscribe;
use crate::support::{self, Scratch};

const SCALE: &str = "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @times(float, float)
define ptx_kernel void @scale(ptr %values, float %by, i32 %offset) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = add i32 %thread, %offset
  %at = getelementptr float, ptr %values, i32 %index
  %x = load float, ptr %at
  %y = call float @times(float %x, float %by)
  store float %y, ptr %at
  ret void
}
";
const TIMES: &str =
    "define float @times(float %x, float %y) { %z = fmul float %x, %y ret float %z }
define void @unused() { ret void }
";

/// Runs in a folder with those two, and gives the exit status and all that was printed.
fn run(scratch: &Scratch, words: &str, input: &str) -> (i32, String) {
    scratch.write("scale.ll", SCALE);
    scratch.write("times.ll", TIMES);
    let mut command = llscribe();
    command
        .args(words.split(' '))
        .current_dir(&**scratch)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn emit_links_and_writes_for_the_llvm_that_is_asked_for() {
    let scratch = Scratch::new();
    let (status, typed) = run(&scratch, "emit scale.ll times.ll", "");
    assert!(
        status == 0
            && typed.contains("@scale(i8* %values")
            && typed.contains("define void @unused"),
        "{typed}"
    );
    assert_eq!(run(&scratch, "emit - --input ll", &typed), (0, typed));
    let (_, opaque) =
        run(&scratch, "emit scale.ll times.ll --only-used --llvm 19 --sm 80 --snapshot", "");
    assert!(
        opaque.starts_with("; llc -march=nvptx64 -mcpu=sm_80 (LLVM 19")
            && !opaque.contains("unused"),
        "{opaque}"
    );
    assert_eq!(run(&scratch, "emit - --input ll --snapshot", &opaque), (0, opaque));
    if !support::tools("llc").is_empty() {
        let (status, ptx) = run(&scratch, "ptx scale.ll times.ll", "");
        assert!(status == 0 && ptx.contains(".entry scale") && !ptx.contains(".extern"), "{ptx}");
    }
}

#[test]
fn an_error_has_a_caret_and_keeps_the_old_output() {
    let scratch = Scratch::new();
    let old = scratch.write("out.ll", "old");
    let expected = "error: <stdin>:2:11: `%x` has the type i32, not i64\n  |\n2 |   ret i64 %x\n  |           ^^\n";
    assert_eq!(
        run(&scratch, "emit - --input ll -o out.ll", "define i64 @f(i32 %x) {\n  ret i64 %x\n}"),
        (1, expected.into())
    );
    assert_eq!(std::fs::read_to_string(old).unwrap(), "old");
    scratch.write("a.bc", b"BC\xc0\xde");
    assert!(run(&scratch, "emit a.bc", "").1.contains("llvm-dis"));
    for words in [
        "emit a.hlo times.ll",
        "plan scale.ll",
        "run a.hlo --grid 2 --out o",
        "run scale.ll --device host --out o",
    ] {
        assert_eq!(run(&scratch, words, "").0, 2, "{words}");
    }
}

#[test]
fn check_says_what_which_llc_would_get_wrong() {
    let check = |flags: &str, body: &str| {
        let text = format!(
            "define ptx_kernel void @k(ptr %p, i64 %x, i64 %y, float %z) {{\n  {body}\n  ret void\n}}"
        );
        run(&Scratch::new(), &format!("check - --input ll{flags}"), &text)
    };
    assert_eq!(
        check("", "store i64 %x, ptr %p"),
        (0, "<stdin>: valid, and no llc is known to get it wrong\n".into())
    );
    let (status, report) = check("", "%r = shl i64 %x, %y store i64 %r, ptr %p");
    assert!(
        status == 0
            && report.starts_with("<stdin>:2: warning: A shift by a variable")
            && report.contains("llc 22"),
        "{report}"
    );
    let shift = "%r = ashr i64 %x, 40 store i64 %r, ptr %p";
    assert!(check("", shift).1.contains("(targets: GPU, before LLVM 17)"));
    assert!(!check(" --llvm 17", shift).1.contains("warning"));
    let (status, report) = check("", "%r = atomicrmw and ptr %p, i64 %x monotonic");
    assert!(
        status == 1 && report.starts_with("error: <stdin>:2:3: ") && report.contains("--sm 70"),
        "{report}"
    );
}

#[test]
fn run_launches_a_kernel_on_files_and_numbers() {
    let scratch = Scratch::new();
    scratch.write("all.ll", run(&scratch, "emit scale.ll times.ll", "").1);
    Array::from_values([2, 2], &[1f32, 2.0, 3.0, 4.0])
        .unwrap()
        .write_npy(File::create(scratch.join("x.npy")).unwrap())
        .unwrap();
    let launch = |arguments: &str| {
        run(
            &scratch,
            &format!("run all.ll --kernel scale --grid 1 --block 3 {arguments} --out out"),
            "",
        )
    };
    assert_eq!(launch("x.npy -1.5 1"), (0, String::new()));
    let result = Array::read_any_npy(File::open(scratch.join("out/0.npy")).unwrap()).unwrap();
    assert_eq!(
        (result.shape().dims(), result.to_vec::<f32>().unwrap()),
        (&[2, 2][..], vec![1.0, -3.0, -4.5, -6.0])
    );
    let failures = [
        ("x.npy 1 2", "all.ll:12: `scale`, thread 2 of block 0"),
        ("x.npy 1", "takes (ptr, float, i32), but got 2"),
        ("x.npy 1 0.5", "argument 2: expected a number of the type i32"),
        ("x.npy 1 9999999999", "does not fit in i32"),
        ("all.ll 1 0", "argument 0: not a valid .npy file"),
    ];
    for (arguments, words) in failures {
        let (status, message) = launch(arguments);
        assert!(status == 1 && message.contains(words), "{message}");
    }
    assert!(run(&scratch, "run all.ll --kernel other --out out", "").1.contains("one of: scale"));
}
