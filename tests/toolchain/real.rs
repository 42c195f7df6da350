//! With each installed LLVM.

use llscribe::toolchain::{self, Error, Llc, Tool};
use llscribe::{Module, Target};

use crate::support::{self, Scratch};
use crate::{caller_of, squares};

fn each_llc() -> impl Iterator<Item = (u32, Llc)> {
    support::tools("llc").into_iter().map(|(version, path)| (version, Llc::at(path).unwrap()))
}

#[test]
fn reads_the_version_and_the_known_gpus() {
    for (version, llc) in each_llc() {
        assert_eq!(llc.tool().version(), version);
        let sms = llc.sms().unwrap();
        assert!(sms.contains(&80) && sms.is_sorted());
        assert_eq!(sms.contains(&90), version >= 16);
        assert_eq!(llc.check(&Target::nvptx64().with_sm(90)).is_ok(), version >= 16);
        assert_eq!(llc.check(&Target::nvptx64().with_llvm(19)).is_ok(), version >= 19);
    }
}

#[test]
fn finds_an_llc_that_knows_the_target() {
    if each_llc().any(|(version, _)| version >= 16) {
        let ptx = toolchain::compile(&squares(1, Target::nvptx64().with_sm(90))).unwrap();
        assert!(ptx.contains(".target sm_90") && ptx.contains("mul.rn.f32"), "{ptx}");
        assert!(toolchain::compile(&squares(1, Target::host())).unwrap().contains("square0:"));
        let refusal = Llc::find(&Target::nvptx64().with_sm(990)).unwrap_err().to_string();
        assert!(refusal.contains("does not know sm_990: its highest is sm_"), "{refusal}");
    }
}

#[test]
fn a_missing_tool_says_how_to_get_it() {
    let message = Tool::find("llvm-absent", 14).unwrap_err().to_string();
    assert!(message.contains("apt install llvm"), "{message}");
    assert!(message.ends_with("set LLSCRIBE_LLVM_ABSENT to its path"), "{message}");
}

#[test]
fn an_ignored_mcpu_is_an_error() {
    for (_, llc) in each_llc() {
        let message = llc.compile(&squares(1, Target::nvptx64().with_sm(990))).unwrap_err();
        assert!(message.to_string().contains("'sm_990' is not a recognized processor"));
    }
}

#[test]
fn refusals_and_crashes_are_quoted() {
    let sine = "declare double @llvm.sin.f64(double)
        define double @f(double %x) { %y = call double @llvm.sin.f64(double %x) ret double %y }";
    for (_, llc) in each_llc() {
        let failure = |text| llc.compile_text(text, &Target::nvptx64()).unwrap_err().to_string();
        assert!(failure("nonsense").contains("expected top-level entity"));
        let crash = failure(sine);
        assert!(crash.contains("sin") && !crash.contains("Stack dump"), "{crash}");
    }
}

#[test]
fn a_leftover_call_is_an_error_unless_allowed() {
    let module = caller_of("__nv_sinf", Target::nvptx64());
    let without_result = "declare void @g() define void @f() { call void @g() ret void }";
    for (_, llc) in each_llc() {
        let undefined = |result| match result {
            Err(Error::Undefined { function, .. }) => function,
            other => panic!("{other:?}"),
        };
        assert_eq!(undefined(llc.compile(&module)), "__nv_sinf");
        assert_eq!(undefined(llc.compile_text(without_result, module.target())), "g");
        assert!(llc.with_extern("__nv_sinf").compile(&module).unwrap().contains("__nv_sinf"));
    }
}

#[test]
fn links_bitcode_and_optimises_on_request() {
    let (scratch, target) = (Scratch::new(), Target::nvptx64().with_sm(80));
    let library = scratch.write("library.ll", squares(2, target.clone()).to_string());
    let module = caller_of("square1", target);
    for (_, llc) in each_llc() {
        let llc = llc.with_bitcode(&library);
        let linked = llc.compile(&module).unwrap();
        assert!(linked.contains("call") && !linked.contains("square0"), "{linked}");
        let inlined = llc.with_opt(3).compile(&module).unwrap();
        assert!(inlined.contains("mul.rn.f32") && !inlined.contains("square1"), "{inlined}");
    }
}

#[test]
fn the_baseline_is_compiled_for_grids_of_any_width() {
    for (version, llc) in each_llc() {
        let ptx = llc.compile(&squares(1, Target::nvptx64())).unwrap();
        assert!(ptx.contains(".target sm_") && !ptx.contains("sm_20"), "llc {version}");
    }
}

#[test]
fn a_target_names_its_gpu_its_ptx_and_further_flags() {
    let target =
        Target::nvptx64().with_gpu("sm_90a").with_ptx(8, 1).with_llc_flag("--asm-verbose=0");
    for (version, llc) in each_llc() {
        match llc.check(&target).and_then(|()| llc.compile(&squares(1, target.clone()))) {
            Ok(ptx) => {
                assert!(
                    ptx.contains(".version 8.1\n.target sm_90a") && !ptx.contains("Begin function")
                );
            }
            Err(why) => {
                assert!(version < 18 && why.to_string().contains("does not know sm_90a"), "{why}")
            }
        }
        let unknown = llc.check(&Target::nvptx64().with_sm(80).with_ptx(70, 0)).unwrap_err();
        assert!(unknown.to_string().ends_with("does not know ptx700"), "{unknown}");
    }
    let gpu = Target::nvptx64;
    assert_eq!(gpu().with_gpu("sm_80"), gpu().with_sm(80));
    let mistakes = [
        (gpu().with_gpu("sm_80a"), "\"sm_80a\" is no GPU such as sm_80 or sm_90a"),
        (gpu().with_gpu("h100"), "\"h100\" is no GPU such as sm_80 or sm_90a"),
        (gpu().with_ptx(8, 0), "a PTX version needs with_sm(70) or later"),
        (gpu().with_sm(86).with_ptx(7, 0), "sm_86 needs PTX 7.1 or later"),
        (gpu().with_llc_flag("-O3\n@x"), "\"-O3\\n@x\" is no flag such as \"-O3\""),
    ];
    for (target, wanted) in mistakes {
        assert_eq!(Module::new("test", target).finish().unwrap_err().message(), wanted);
    }
}
