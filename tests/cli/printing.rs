//! `emit`, `ptx` and `plan`.

use llscribe::Target;
use llscribe::lower::Stamp;
use serde_json::{Value, json};

use crate::{DOUBLING, NEGATE, Project, SOFTMAX, assert_says, support};

fn plan(project: &Project, flags: &str) -> Value {
    serde_json::from_str(&project.output(&format!("plan m.hlo {flags}"))).unwrap()
}

#[test]
fn emit_needs_no_llvm_and_reads_standard_input() {
    let project = Project::new(SOFTMAX, &[]);
    let text = support::pipe(project.command("emit -").env("PATH", ""), SOFTMAX);
    assert!(text.starts_with("; llc -march=nvptx64 (LLVM 14"), "{text}");
    assert_eq!(project.output("emit m.hlo -o m.ll"), "");
    assert_eq!(project.text("m.ll"), text);
}

#[test]
fn a_snapshot_has_no_numbered_value_and_the_plans_stamp() {
    let project = Project::new(SOFTMAX, &[]);
    let text = project.output("emit m.hlo --snapshot");
    assert!(!text.contains("%1 ") && project.output("emit m.hlo").contains("%1"), "{text}");
    for (_, ptx) in support::assemble_text(&text, &Target::nvptx64()) {
        assert_eq!(plan(&project, "")["stamp"], Stamp::find(&ptx).unwrap().to_string());
    }
}

#[test]
fn flags_choose_the_target() {
    let project = Project::new(NEGATE, &[]);
    for flag in ["80", "sm_80", "8.0"] {
        assert_says(&project.output(&format!("emit m.hlo --sm {flag}")), "-mcpu=sm_80");
    }
    assert_says(&project.output("emit m.hlo --llvm 15"), "ptr addrspace(1)");
    support::assemble_text(&project.output("emit m.hlo --target host"), &Target::host());
}

#[test]
fn the_plans_stamp_passes_through_every_llc() {
    let project = Project::new(SOFTMAX, &[]);
    for (flags, target) in [("", Target::nvptx64()), ("--sm 80", Target::nvptx64().with_sm(80))] {
        let text = project.output(&format!("emit m.hlo {flags}"));
        for (_, ptx) in support::assemble_text(&text, &target) {
            assert_eq!(plan(&project, flags)["stamp"], Stamp::find(&ptx).unwrap().to_string());
        }
    }
}

#[test]
fn ptx_has_the_plans_kernels() {
    let project = Project::new(SOFTMAX, &[]);
    for (_, llc) in support::tools("llc") {
        let ptx = support::pipe(project.command("ptx m.hlo --sm 80 --llc").arg(llc), "");
        assert_says(&ptx, ".target sm_80");
        for step in plan(&project, "--sm 80")["steps"].as_array().unwrap() {
            assert_says(&ptx, &format!(".entry {}(", step["kernel"].as_str().unwrap()));
        }
    }
}

#[cfg(unix)]
#[test]
fn llc_is_sought_in_a_setting_then_on_path_then_in_rustup() {
    let project = Project::new(NEGATE, &[]);
    let install = |name: &str, version: u32| {
        let banner = format!("echo 'LLVM version {version}.0.0 nvptx64 - PTX'");
        let body = format!("[ \"$1\" = --version ] && {banner} || echo '.target sm_30 {name}'");
        project.0.script(name, &body)
    };
    let mut command = project.command("ptx m.hlo");
    command.env("PATH", project.0.join("bin")).env_remove("RUSTC");
    assert_says(&crate::stderr_of(&mut command, 1), "error: found no llc");

    project.0.script("bin/rustc", "echo sysroot");
    install("bin/llc", 11);
    for (name, version) in [
        ("sysroot/lib/rustlib/any/bin/llc", 22),
        ("bin/llc-15", 15),
        ("bin/llc-19", 19),
        ("bin/llc", 14),
    ] {
        install(name, version);
        assert_eq!(support::pipe(&mut command, ""), format!(".target sm_30 {name}\n"));
    }
    command.env("LLSCRIBE_LLC", install("chosen", 16));
    assert_says(&support::pipe(&mut command, ""), "chosen");
    assert_says(
        &crate::stderr_of(command.env("LLSCRIBE_LLC", "./absent"), 1),
        "cannot run ./absent",
    );
}

#[test]
fn the_plan_has_its_documented_form() {
    let project =
        Project::new("main { x = s16[2,3]{0,1} parameter(0)  y = s16[2,3]{0,1} negate(x) }", &[]);
    let mut plan = plan(&project, "--sm 80");
    let array = |kind| json!({"kind": kind, "number": 0, "bytes": 12, "type": "s16", "dims": [2, 3], "layout": [0, 1]});
    let (stamp, step) = (plan["stamp"].take(), &mut plan["steps"][0]);
    assert_says(stamp.as_str().unwrap(), "llscribe stamp: sm_80 llvm_14 ");
    assert!(step["kernel"].take().is_string() && step["block"].take()[0].is_u64());
    assert_eq!(plan["buffers"][0].as_object_mut().unwrap().remove("name").unwrap(), "x");
    let expected = json!({
        "version": 1, "stamp": null, "triple": "nvptx64-nvidia-cuda", "sm": 80, "alignment": 16,
        "temp_bytes": 0, "buffers": [array("parameter"), array("result")],
        "steps": [{"kind": "launch", "kernel": null, "grid": [1, 1, 1], "block": null,
                   "shared_bytes": 0, "arguments": [0, 1]}],
    });
    assert_eq!(plan, expected);
}

#[test]
fn loops_and_calls_are_steps() {
    let project = Project::new(DOUBLING, &[]);
    let gpu = plan(&project, "");
    let step =
        gpu["steps"].as_array().unwrap().iter().find(|step| step["kind"] == "while").unwrap();
    assert_eq!(gpu["buffers"][step["predicate"].as_u64().unwrap() as usize]["type"], "pred");
    assert_eq!(step["body"][0]["kind"], "launch");
    assert_eq!(plan(&project, "--target host")["steps"][0]["kind"], "call");
}
