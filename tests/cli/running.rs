//! `run` in the simulator and on the CPU.

use std::sync::mpsc;

use llscribe::run::{Array, Device};
use llscribe::{Target, lower};

use crate::{
    DOUBLING, NEGATE, Project, SLOW, SOFTMAX, assert_says, doubling_inputs, matrix, support,
};

/// Runs a module on each device that is there, and gives the project to `check` after each.
fn on_each_device(hlo: &str, inputs: &[Array], check: impl Fn(&Project)) {
    let files: String = (0..inputs.len()).map(|number| format!(" {number}.npy")).collect();
    let simulated = ["", "--sm 80", "--target host"].map(|flags| (flags, "none".into()));
    let native = support::tools("lli").into_iter().map(|(_, lli)| ("--device host", lli));
    for (flags, lli) in simulated.into_iter().chain(native) {
        let project = Project::new(hlo, inputs);
        let mut command = project.command(&format!("run m.hlo{files} --out out {flags}"));
        assert_eq!(crate::stderr_of(command.env("LLSCRIBE_LLI", lli), 0), "");
        println!("{command:?}");
        check(&project);
    }
}

#[test]
fn softmax_is_right() {
    let x: Vec<f32> = (0..64_000).map(|at| (at * 37 % 1013) as f32 / 100.0).collect();
    on_each_device(SOFTMAX, &[Array::from_values([64, 1000], &x).unwrap()], |project| {
        let y = project.result(0, "f32[64,1000]").to_vec::<f32>().unwrap();
        for (x, y) in x.chunks(1000).zip(y.chunks(1000)) {
            let total: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
            let ratio = |(&x, &y): (&f32, &f32)| f64::from(y) * total / f64::from(x).exp();
            assert!(x.iter().zip(y).all(|pair| (ratio(pair) - 1.0).abs() < 1e-4));
        }
    });
}

#[test]
fn files_hold_logical_values_whatever_the_layout() {
    let hlo = "main { x = f32[2,3]{0,1} parameter(0)  flat = f32[6]{0} bitcast(x)
                      y = f32[3,2]{0,1} bitcast(flat)  t = (f32[6]{0}, f32[3,2]{0,1}) tuple(flat, y) }";
    on_each_device(hlo, &[matrix()], |project| {
        assert_eq!(project.result(0, "f32[6]").to_vec::<f32>().unwrap(), [1., 4., 2., 5., 3., 6.]);
        assert_eq!(
            project.result(1, "f32[3,2]").to_vec::<f32>().unwrap(),
            [1., 5., 4., 3., 2., 6.]
        );
    });
}

#[test]
fn tuples_are_flattened_and_arrays_may_be_empty() {
    let hlo = "main { p = ((u8[0,4]), pred[3]) parameter(0)  x = s64[] parameter(1)
                      n = negate(x)  inner = tuple(n, p)  t = tuple(inner, x) }";
    let empty = Array::from_values::<u8>([0, 4], &[]).unwrap();
    let truths = Array::from_values([3], &[true, false, true]).unwrap();
    let [seven, negated] = [7i64, -7].map(|value| Array::from_values([], &[value]).unwrap());
    on_each_device(hlo, &[empty.clone(), truths.clone(), seven.clone()], |project| {
        for (number, array) in [&negated, &empty, &truths, &seven].into_iter().enumerate() {
            assert_eq!(&project.result(number, &array.shape().to_string()), array);
        }
    });
    on_each_device("main { t = () tuple() }", &[], |project| {
        assert_eq!(project.0.join("out").read_dir().unwrap().count(), 0);
    });
}

#[test]
fn narrow_floats_go_in_and_out_as_bytes() {
    let hlo = "main { x = f8e5m2[2] parameter(0)  h = f16[2] convert(x)  sum = add(h, h)
                      b = bf16[2] convert(sum)  n = f4e2m1fn[2] convert(sum)  t = tuple(sum, b, n) }";
    // 1.5 and -1.
    let x = Array::new(&"f8e5m2[2]".parse().unwrap(), [0x3e, 0xbc]).unwrap();
    on_each_device(hlo, &[x], |project| {
        assert_eq!(project.result(0, "f16[2]").bytes(), [0, 0x42, 0, 0xc0]);
        assert_eq!(project.result(1, "bf16[2]").bytes(), [0x40, 0x40, 0, 0xc0]);
        assert_eq!(project.result(2, "f4e2m1fn[2]").bytes(), [0b0101, 0b1100]);
    });
}

#[test]
fn a_loop_runs_as_often_as_its_input_says() {
    for (count, expected) in [(0, 1.5), (5, 48.0)] {
        on_each_device(DOUBLING, &doubling_inputs(count), |project| {
            assert_eq!(project.result(1, "f32[2000]").to_vec::<f32>().unwrap(), [expected; 2000]);
        });
    }
}

#[test]
fn a_conditional_takes_one_branch() {
    let hlo = "flip { x = f32[2000] parameter(0)  y = negate(x) }
        square { x = f32[2000] parameter(0)  y = multiply(x, x) }
        ENTRY main { i = s32[] parameter(0)  x = f32[2000] parameter(1)
                     y = f32[2000] conditional(i, x, x), branch_computations={flip, square} }";
    for (selector, expected) in [(0, -1.5), (1, 2.25), (-7, 2.25)] {
        on_each_device(hlo, &doubling_inputs(selector), |project| {
            assert_eq!(project.result(0, "f32[2000]").to_vec::<f32>().unwrap(), [expected; 2000]);
        });
    }
}

#[test]
fn a_module_may_be_named_after_a_c_function() {
    for name in ["malloc", "memset", "fread", "main"] {
        let hlo = format!("HloModule {name}\n{}", NEGATE.replace("main", name));
        on_each_device(&hlo, &[matrix()], |project| {
            assert_eq!(project.result(0, "f32[2,3]").to_vec::<f32>().unwrap()[5], -6.0);
        });
    }
}

#[test]
fn statistics_count_each_kernels_traffic() {
    let project = Project::new(
        NEGATE.replace("2,3", "4096"),
        &[Array::from_values([4096], &[0f32; 4096]).unwrap()],
    );
    let table = project.output("run m.hlo 0.npy --out out --stats");
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows.len(), 3, "{table}");
    assert_eq!(rows[0][3..6], ["read_bytes", "read_sectors", "read_used"]);
    assert_eq!(rows[1][3..], ["16384", "512", "100.0%", "16384", "512", "100.0%", "0"]);
    assert_eq!(rows[1][1..], rows[2][1..]);
}

#[test]
fn limits_stop_a_run() {
    let project = Project::new(DOUBLING, &doubling_inputs(i32::MAX));
    let failure = |flags| project.failure(&format!("run m.hlo 0.npy 1.npy --out out {flags}"));
    assert_says(&failure("--memory-limit 8K"), "the memory limit is 8192; --memory-limit");
    assert_says(&failure("--time-limit 0.1"), "the time limit of 100ms; --time-limit");
    assert_says(&failure("--time-limit 0.01 --target host"), "the time limit of 10ms");
    if !support::tools("lli").is_empty() {
        assert_says(&failure("--time-limit 0.1 --device host"), "the time limit of 100ms");
    }
    project.0.write("slow.hlo", SLOW);
    assert_says(&project.failure("run slow.hlo --out out --time-limit 0.2"), "limit of 200ms");
    project.0.write("huge.hlo", "main { x = s32[100000,100000] iota(), iota_dimension=0 }");
    assert_says(&project.failure("run huge.hlo --out out"), "take 40000000000 bytes");
    assert!(!project.0.join("out").exists());
}

#[test]
fn a_repeated_index_in_a_unique_scatter_is_named_as_the_cause_of_its_race() {
    let hlo = "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }
        main { x = s32[100] iota(), iota_dimension=0  at = s32[64] parameter(0)
               y = scatter(x, at, at), update_window_dims={}, inserted_window_dims={0},
                   scatter_dims_to_operand_dims={0}, index_vector_dim=1, unique_indices=true,
                   to_apply=sum }";
    let project = Project::new(hlo, &[Array::from_values([64], &[5; 64]).unwrap()]);
    assert_says(&project.failure("run m.hlo 0.npy --out out"), "if an index repeats");
}

#[test]
fn a_device_checks_its_inputs_and_reports_progress() {
    let program = lower::compile(&NEGATE.parse().unwrap(), Target::nvptx64()).unwrap();
    let (sender, reports) = mpsc::channel();
    let device = Device::sim().with_progress(move |at| sender.send((at.done, at.total)).unwrap());
    assert_eq!(device.run(&program, &[matrix()]).unwrap().kernels[0].launches, 1);
    assert_eq!(reports.try_iter().collect::<Vec<_>>(), [(0, 1)]);

    let wrong = device.run(&program, &doubling_inputs(0)[..1]).unwrap_err();
    assert_eq!(wrong.to_string(), "parameter 0 is f32[2,3], but its input is s32[]");
    let wrong = Device::host().run(&program, &[matrix()]).unwrap_err();
    assert_eq!(wrong.to_string(), "this CPU cannot run a program for nvptx64-nvidia-cuda");
}
