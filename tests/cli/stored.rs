//! Plans that run from their JSON and their PTX. `stored/version_1.*` were written by the release at commit
//! 9a2e399, and must never be made again.

use itertools::Itertools;
use llscribe::lower::StoredPlan;
use llscribe::run::{Array, Device, Gpu};
use serde_json::{Value, json};

use crate::cuda::{launcher, launches, mocked};
use crate::{Project, assert_says, stderr_of};

/// Squares a matrix three times, and negates it on request.
const POWER: &str = include_str!("stored/power.hlo");
const RELEASED: [&str; 2] =
    [include_str!("stored/version_1.json"), include_str!("stored/version_1.ptx")];
const RUN: &str = "run m.json 0.npy 1.npy --ptx m.ptx --device cuda --out out";

fn inputs() -> [Array; 2] {
    let negative = Array::new(&"pred[]".parse().unwrap(), vec![1]).unwrap();
    [negative, Array::from_values([2, 2], &[1, 1, 1, 0]).unwrap()]
}

fn project([plan, ptx]: [&str; 2]) -> Project {
    let project = Project::new(POWER, &inputs());
    project.0.write("m.json", plan);
    project.0.write("m.ptx", ptx);
    project
}

/// Today's plan and PTX, if there is an llc.
fn current(flags: &str) -> Option<[String; 2]> {
    crate::support::tools("llc").first()?;
    let project =
        Project::new(POWER.replace("power", "m, input_output_alias={ {}: (1, {}) }"), &[]);
    Some(["plan", "ptx"].map(|verb| project.output(&format!("{verb} m.hlo --sm 80 {flags}"))))
}

#[test]
fn a_released_plan_runs_without_hlo_or_llc() {
    let project = project(RELEASED);
    project.0.write("m.json", format!("\u{feff}{}", RELEASED[0].replace('\n', "\r\n")));
    let Some(mut command) = mocked(&project, RUN) else { return };
    let log = stderr_of(command.env("PATH", "").env("MOCK_READS", "101"), 0);
    let kernels = launches(&log).iter().map(|line| &line["mock: launch k".len()..][..1]).join("");
    assert_eq!(kernels, "012345628");
}

#[test]
fn stored_plans_give_their_results_on_a_cuda_driver() {
    let today = ["", "--donate"].into_iter().filter_map(current);
    for [plan, ptx] in today.chain([RELEASED.map(String::from)]) {
        let stored = StoredPlan::from_json(plan).unwrap();
        stored.check_ptx(&ptx).unwrap();
        let gpu = match Gpu::open() {
            Ok(gpu) => gpu.with_ptx(ptx),
            Err(why) => {
                assert!(std::env::var_os("LLSCRIBE_REQUIRE_CUDA").is_none(), "{why}");
                continue;
            }
        };
        let results = Device::cuda(gpu).run_stored(&stored, &inputs()).unwrap().results;
        assert_eq!(results[0].to_vec::<i32>().unwrap(), [-34, -21, -21, -13]);
    }
}

#[test]
fn the_ptx_of_every_llc_belongs_to_its_plan() {
    let project = Project::new(crate::SOFTMAX, &[]);
    let stored = StoredPlan::from_json(project.output("plan m.hlo")).unwrap();
    for (_, llc) in crate::support::tools("llc") {
        stored.check_ptx(&project.output(&format!("ptx m.hlo --llc {}", llc.display()))).unwrap();
    }
}

#[test]
fn only_donation_needs_version_2() {
    for (flags, version, alias) in [("", 1, Value::Null), ("--donate", 2, json!(1))] {
        let Some([plan, _]) = current(flags) else { return };
        let plan: Value = serde_json::from_str(&plan).unwrap();
        assert_eq!((&plan["version"], &plan["buffers"][2]["alias"]), (&json!(version), &alias));
    }
}

#[test]
fn a_counted_loop_never_runs_its_condition() {
    let project = Project::new(POWER, &inputs());
    let Some(python) = launcher(&project, "--sm 80", "0.npy 1.npy") else { return };
    let plan: Value = serde_json::from_str(&project.text("m.json")).unwrap();
    let step = plan["steps"].as_array().unwrap().iter().find(|it| it["kind"] == "while").unwrap();
    for mut command in mocked(&project, RUN).into_iter().chain([python]) {
        let log = stderr_of(command.env("MOCK_READS", "0"), 0);
        let count = |list: &str| {
            log.matches(&format!("launch {} ", step[list][0]["kernel"].as_str().unwrap())).count()
        };
        assert_eq!((&step["trip_count"], count("condition"), count("body")), (&json!(3), 0, 3));
    }
}

#[track_caller]
fn assert_refused(files: [&str; 2], phrase: &str) {
    let project = project(files);
    let Some(mut command) = mocked(&project, RUN) else { return };
    let log = stderr_of(&mut command, 1);
    assert_says(&log, phrase);
    assert!(launches(&log).is_empty() && !project.0.join("out").exists(), "{log}");
}

fn changed(plan: &str, pointer: &str, value: Value) -> String {
    let mut plan: Value = serde_json::from_str(plan).unwrap();
    *plan.pointer_mut(pointer).unwrap() = value;
    plan.to_string()
}

#[test]
fn a_damaged_plan_is_refused_before_any_launch() {
    let [plan, ptx] = RELEASED;
    for (pointer, value, phrase) in [
        ("/version", json!(3), "version 3"),
        ("/stamp", json!("llscribe stamp: sm_80 llvm_14 1"), "another module"),
        ("/sm", json!(90), "its stamp"),
        ("/triple", json!("x86_64"), "only a GPU's"),
        ("/temp_bytes", json!(64), "buffer 8 is out of place"),
        ("/buffers/1/bytes", json!(4), "takes 16 bytes"),
        ("/buffers/1/type", json!("s33"), "is no type"),
        ("/buffers/2/number", json!(1), "buffer 2 is out of place"),
        ("/steps/0/kind", json!("memset"), "unknown variant"),
        ("/steps/0/kernel", json!("k9"), "has no kernel"),
        ("/steps/0/block", json!([2, 1, 1]), "cannot have blocks"),
        ("/steps/0/grid", json!([0, 1, 1]), "is damaged"),
        ("/steps/0/arguments", json!([0, 3]), "takes 3 arguments"),
        ("/steps/2/body/3/arguments/1", json!(9), "cannot take the buffers"),
        ("/steps/2/predicate", json!(1), "is no predicate"),
        ("/steps/3/branches", json!([]), "selects no branch"),
    ] {
        assert_refused([&changed(plan, pointer, value), ptx], phrase);
    }
    assert_refused([&plan[..plan.len() / 2], ptx], "no whole plan");
    assert_refused([plan, &ptx[..ptx.len() / 2]], "has no kernel");
}

#[test]
fn any_change_to_a_new_plan_is_noticed() {
    let (Some([plan, ptx]), Some([donating, _])) = (current(""), current("--donate")) else {
        return;
    };
    for (pointer, value) in
        [("/steps/0/grid/0", json!(2)), ("/buffers/1/dims", json!([1, 4])), ("/steps", json!([]))]
    {
        assert_refused([&changed(&plan, pointer, value), &ptx], "has been changed");
    }
    assert_refused(
        [&plan.replace("\"trip_count\": 3", "\"trip_count\": 4"), &ptx],
        "has been changed",
    );
    assert_refused([&donating, &ptx], "error");
    assert_refused([&changed(&donating, "/version", json!(1)), &ptx], "version 1 has no `alias`");
    assert_refused([&plan, RELEASED[1]], "another module");

    let without_count = plan.replace("trip_count", "unknown");
    StoredPlan::from_json(without_count).unwrap().check_ptx(&ptx).unwrap();
}

#[test]
fn a_plan_needs_cuda_and_its_ptx() {
    let project = project(RELEASED);
    for line in ["run m.json --out out", "run m.json --out out --device cuda"] {
        assert_says(&stderr_of(&mut project.command(line), 2), "--device cuda and --ptx");
    }
    assert_says(
        &stderr_of(&mut project.command(&format!("{RUN} --donate")), 2),
        "compiled already",
    );
    let stored = StoredPlan::from_json(RELEASED[0]).unwrap();
    assert_says(
        &Device::sim().run_stored(&stored, &inputs()).unwrap_err().to_string(),
        "only a CUDA device",
    );
}
