//! The CUDA device and the Python launcher, against `mock_cuda.c`, which checks calls but runs no PTX.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use llscribe::Target;
use llscribe::run::Array;
use serde_json::Value;

use crate::{
    DOUBLING, NEGATE, Project, SOFTMAX, assert_says, doubling_inputs, matrix, stderr_of, support,
};

const RUN: &str = "run m.hlo 0.npy --out out --device cuda";

/// The folder that holds the mock, if it and PTX can be made.
fn mock() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let build = || {
        support::tools("llc").first()?;
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock_cuda");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["libcuda.so", "libcuda.so.1"] {
            // Another test process may be loading the library, so it is replaced in one step.
            let built = folder.join(std::process::id().to_string());
            let mut cc = Command::new(support::program("cc", "apt install gcc")?);
            cc.args(["-shared", "-fPIC", "-xc", "-", "-o"]).arg(&built);
            support::pipe(&mut cc, include_str!("mock_cuda.c"));
            std::fs::rename(built, folder.join(name)).unwrap();
        }
        Some(folder)
    };
    FOLDER.get_or_init(build).as_deref()
}

pub fn mocked(project: &Project, line: &str) -> Option<Command> {
    let mut command = project.command(line);
    command.env("LD_LIBRARY_PATH", mock()?);
    Some(command)
}

/// The Python launcher on the plan and PTX of the project's module.
pub fn launcher(project: &Project, flags: &str, inputs: &str) -> Option<Command> {
    let mut command = crate::python()?;
    command.env("LD_LIBRARY_PATH", mock()?).current_dir(&*project.0);
    project.output(&format!("plan m.hlo -o m.json {flags}"));
    project.output(&format!("ptx m.hlo -o m.ptx {flags}"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/launch_plan.py"));
    command.args(["m.json", "m.ptx", "--out", "out"]).args(inputs.split(' '));
    Some(command)
}

pub fn launches(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.starts_with("mock: launch")).collect()
}

fn plan(project: &Project) -> Value {
    serde_json::from_str(&project.output("plan m.hlo --sm 80")).unwrap()
}

/// The mock's log of these launches.
fn expected(steps: &[Value]) -> Vec<String> {
    let line = |step: &Value| {
        let (kernel, count) =
            (step["kernel"].as_str().unwrap(), step["arguments"].as_array().unwrap().len());
        let sizes = format!("{} {} {}", step["grid"], step["block"], step["shared_bytes"]);
        format!("mock: launch {kernel} {sizes} with {count} arguments")
    };
    steps.iter().map(line).collect()
}

#[test]
fn arrays_travel_in_their_layouts() {
    let hlo = "main { x = f32[2,3]{0,1} parameter(0)  flat = f32[6]{0} bitcast(x)  n = negate(flat)
                      y = f32[3,2]{0,1} bitcast(n) }";
    let project = Project::new(hlo, &[matrix()]);
    for mut command in
        mocked(&project, RUN).into_iter().chain(launcher(&project, "--sm 80", "0.npy"))
    {
        let log = stderr_of(command.env("MOCK_COPY", "24"), 0);
        assert_eq!(launches(&log), expected(plan(&project)["steps"].as_array().unwrap()));
        assert_eq!(
            project.result(0, "f32[3,2]").to_vec::<f32>().unwrap(),
            [1., 5., 4., 3., 2., 6.]
        );
        std::fs::remove_dir_all(project.0.join("out")).unwrap();
    }
}

#[test]
fn a_kernel_is_allowed_its_shared_memory_past_48_kib() {
    let rows = Array::from_values([200, 20_000], &vec![0f32; 4_000_000]).unwrap();
    let hlo = SOFTMAX.replace("64,1000", "200,20000").replace("[64]", "[200]");
    let project = Project::new(hlo, &[rows]);
    let steps = plan(&project)["steps"].as_array().unwrap().clone();
    assert!(steps.iter().any(|step| step["shared_bytes"].as_u64() > Some(48 << 10)), "{steps:?}");
    for mut command in
        mocked(&project, RUN).into_iter().chain(launcher(&project, "--sm 80", "0.npy"))
    {
        assert_eq!(launches(&stderr_of(&mut command, 0)), expected(&steps));
        let log = stderr_of(command.env("MOCK_FAIL", "cuFuncSetAttribute"), 1);
        assert_says(&log, "cuFuncSetAttribute failed");
    }
    let Some(mut command) = mocked(&project, &format!("{RUN} --sm 80")) else { return };
    let log = stderr_of(command.env("MOCK_SM", "86").env("MOCK_SHARED", "49152"), 1);
    assert_says(&log, "but Mock has 49152 for a block: compile it for sm_86");
}

#[test]
fn a_loop_follows_its_predicate() {
    let project = Project::new(DOUBLING, &doubling_inputs(0));
    let twice = |step: &Value| match (step["condition"].as_array(), step["body"].as_array()) {
        (Some(condition), Some(body)) => {
            [&condition[..], body, condition, body, condition].concat()
        }
        _ => vec![step.clone()],
    };
    let steps: Vec<_> =
        plan(&project)["steps"].as_array().unwrap().iter().flat_map(twice).collect();
    let ours = mocked(&project, "run m.hlo 0.npy 1.npy --out out --device cuda");
    for mut command in ours.into_iter().chain(launcher(&project, "--sm 80", "0.npy 1.npy")) {
        assert_eq!(launches(&stderr_of(command.env("MOCK_READS", "110"), 0)), expected(&steps));
    }
}

#[test]
fn the_target_is_the_highest_that_suits_both_the_gpu_and_llc() {
    let project = Project::new(NEGATE, &[matrix()]);
    for (version, llc) in support::tools("llc") {
        let by_age = |sms: [u32; 3]| sms[usize::from(version >= 16) + usize::from(version >= 20)];
        for (gpu, shared_kib, chosen) in
            [(75, 64, 75), (90, 227, by_age([86, 90, 90])), (120, 99, by_age([86, 89, 120]))]
        {
            let Some(mut command) = mocked(&project, RUN) else { return };
            command
                .env("MOCK_SM", gpu.to_string())
                .env("MOCK_SHARED", (shared_kib << 10).to_string());
            assert_says(
                &stderr_of(command.arg("--llc").arg(&llc), 0),
                &format!("loaded sm_{chosen}\n"),
            );
        }
    }
    let Some(mut command) = mocked(&project, RUN) else { return };
    let log = stderr_of(command.env("MOCK_SM", "61"), 0);
    assert!(log.contains("loaded sm_20") || log.contains("loaded sm_30"), "{log}");
    assert_says(&stderr_of(command.args(["--sm", "80"]), 1), "Mock is sm_61, and cannot run sm_80");
}

#[test]
fn given_ptx_needs_no_llvm_but_must_be_the_modules_own() {
    let project = Project::new(NEGATE, &[matrix()]);
    let Some(mut command) = mocked(&project, &format!("{RUN} --ptx m.ptx")) else { return };
    command.env("PATH", "");
    let text = project.output("emit m.hlo --sm 75");
    let (_, ptx) = support::assemble_text(&text, &Target::nvptx64().with_sm(75)).remove(0);
    project.0.write("m.ptx", ptx.replace('\n', "\r\n"));
    assert_says(&stderr_of(&mut command, 0), "loaded sm_75");

    project.0.write("other.hlo", NEGATE.replace("negate", "abs"));
    for (wrong, phrase) in [
        (project.output("ptx other.hlo"), "made from another module"),
        (ptx.replace("llscribe", ""), "does not say which module"),
        (ptx.replace(".target sm_75", ".target sm_30"), "without `llc -march=nvptx64 -mcpu=sm_75`"),
        (text, "it is not PTX"),
    ] {
        project.0.write("m.ptx", wrong);
        assert_says(&stderr_of(&mut command, 1), phrase);
    }
    project.0.write("m.ptx", ptx);
    assert_says(&stderr_of(command.args(["--sm", "80"]), 1), "made for another target");
    if let Some(mut command) = launcher(&project, "", "0.npy") {
        for name in ["m.json", "m.ptx"] {
            let windows = format!("\u{feff}{}", project.text(name).replace('\n', "\r\n"));
            let units = windows.encode_utf16();
            project.0.write(name, units.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        }
        assert_eq!(launches(&stderr_of(&mut command, 0)).len(), 1);
        project.output("ptx other.hlo -o m.ptx");
        assert_says(&stderr_of(&mut command, 1), "made from another module");
    }
}

#[test]
fn every_call_is_checked_and_every_handle_released() {
    let project = Project::new(NEGATE, &[matrix()]);
    let Some(mut run) = mocked(&project, &format!("{RUN} --ptx m.ptx")) else { return };
    let Some(mut bench) = mocked(&project, "bench m.hlo --ptx m.ptx") else { return };
    project.output("ptx m.hlo -o m.ptx");
    for call in ["cuInit", "cuDeviceGet", "cuDevicePrimaryCtxRetain"] {
        assert_says(&stderr_of(run.env("MOCK_FAIL", call), 1), &format!("error: {call} failed"));
    }
    for (status, phrase) in
        [("34", "the toolkit's stub"), ("100", "failed: error 100"), ("-98765", "error -98765")]
    {
        let log = stderr_of(run.env("MOCK_FAIL", "cuInit").env("MOCK_STATUS", status), 1);
        assert_says(&log, phrase);
    }
    run.env_remove("MOCK_STATUS");
    let in_runs = "cuDeviceGetName cuDeviceGetAttribute cuDeviceTotalMem_v2 cuCtxPushCurrent_v2 \
        cuModuleLoadDataEx cuMemAlloc_v2 cuMemcpyHtoD_v2 cuModuleGetFunction cuLaunchKernel \
        cuCtxSynchronize cuMemcpyDtoH_v2";
    for (command, calls) in
        [(&mut run, in_runs), (&mut bench, "cuEventCreate cuEventRecord cuEventElapsedTime")]
    {
        for call in calls.split(' ') {
            let log = stderr_of(command.env("MOCK_FAIL", call), 1);
            assert_says(&log, &format!("{call} failed: ILLEGAL: as the mock"));
            assert_says(&log, "released with 0 handles");
            assert_eq!(log.contains("\na log"), call == "cuModuleLoadDataEx");
        }
    }
    assert!(!project.0.join("out").exists());
    assert_says(&stderr_of(run.env_remove("MOCK_FAIL"), 0), "released with 0 handles");
}

#[test]
fn the_toolkits_stub_does_not_hide_the_driver() {
    let project = Project::new(NEGATE, &[matrix()]);
    let (Some(mut run), Some(driver)) = (mocked(&project, RUN), mock()) else { return };
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-xc", "-", "-o"]).arg(project.0.join("libcuda.so"));
    support::pipe(&mut cc, "int cuInit(void) { return 34; }");
    run.env("LD_LIBRARY_PATH", std::env::join_paths([&*project.0, driver]).unwrap());
    assert_says(&stderr_of(&mut run, 0), "mock: launch");
}

#[test]
fn bench_reports_the_time_between_events() {
    let project = Project::new(NEGATE.replace("2,3", "250000"), &[]);
    let Some(mut command) = mocked(&project, "bench m.hlo --runs 7") else { return };
    let report: Value = serde_json::from_str(&support::pipe(&mut command, "")).unwrap();
    let expected = serde_json::json!({
        "gpu": "Mock", "sm": 80, "steps": 1, "runs": 7, "median_us": 250.0, "fastest_us": 250.0,
        "slowest_us": 250.0, "bytes": 2_000_000, "gb_per_s": 8.0,
    });
    assert_eq!(report, expected);
}

#[test]
fn without_the_mock_there_is_a_right_result_or_a_plain_message() {
    let project = Project::new(NEGATE, &[matrix()]);
    let output = project.command(RUN).output().unwrap();
    if output.status.success() {
        assert_eq!(project.result(0, "f32[2,3]").to_vec::<f32>().unwrap()[5], -6.0);
    } else {
        let message = String::from_utf8_lossy(&output.stderr);
        let plain = ["found no CUDA driver", "cuInit failed", "found no llc"];
        assert!(plain.iter().any(|phrase| message.contains(phrase)), "{message}");
    }
}
