//! Launches, arguments, buffers and calls.

use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Argument, Kind, Simulator};
use llscribe::{Attribute, F16, F32, I8, I32, I64, Module, Place, Target, Type, VOID};

use crate::{run, simulator, threads, twins};

fn axpy() -> Simulator {
    simulator(|module| {
        module.kernel(
            "a.xpy",
            [F32, F32.global_ptr(), F32.global_ptr(), I64],
            |b, [a, x, y, n]| {
                b.set_block_size(64);
                let i = b.global_thread_id();
                b.if_(b.ult(i, n), || {
                    let (x, y) = (b.inbounds_gep(x, [i]), b.inbounds_gep(y, [i]));
                    b.store(y, b.fma(a, b.load(x), b.load(y)));
                });
            },
        );
    })
}

#[test]
fn a_kernel_runs_on_slices_by_name_or_symbol() {
    let (x, mut y) = (Vec::from_iter((0..100u8).map(f32::from)), [1f32; 100]);
    for name in ["a.xpy", "a_xpy"] {
        axpy().launch(name, Launch::new(2, 64), (2.0, &x, &mut y, 100)).unwrap();
    }
    assert_eq!(y, std::array::from_fn(|i| 4.0 * i as f32 + 1.0));
}

#[test]
fn wrong_launches_are_refused() {
    let (mut sim, x, launch) = (axpy(), [0f32], threads(64));
    let findings = [
        (sim.launch("nope", launch, ()), "no function `nope`"),
        (sim.launch("a.xpy", threads(32), (1.0, &x, &x, 0)), "must have [64, 1, 1] threads"),
        (sim.launch("a.xpy", Launch::new(0, 64), (1.0, &x, &x, 0)), "0"),
        (sim.launch("a.xpy", launch.with_shared_bytes(1 << 20), (1.0, &x, &x, 0)), "shared memory"),
        (sim.launch("a.xpy", launch, (1.0, &x)), "takes 4 arguments, but 2"),
        (sim.launch("a.xpy", launch, (1, &x, &x, 0)), "expected float, but got i32"),
        (sim.launch("a.xpy", launch, (1.0, &[0f64], &x, 0)), "a slice of double"),
        (sim.launch("a.xpy", launch, (1.0, &x, &x, &x)), "expected i64, but got a buffer"),
        (sim.launch("a.xpy", launch, (1.0, &x, &x, i128::MAX)), "does not fit in i64"),
        (sim.call::<()>("a.xpy", ()).map(|()| Default::default()), "use launch"),
    ];
    for (finding, words) in findings {
        let finding = finding.unwrap_err();
        assert!(
            finding.kind() == Kind::BadLaunch && finding.message().contains(words),
            "{finding}"
        );
    }
    sim.launch("a.xpy", launch, (1.0, &x, &x, 0)).unwrap();
}

#[test]
fn a_block_may_have_up_to_its_kernels_most_threads() {
    let launch = |count| run(threads(count), |b, _, _| b.set_max_threads(96)).map_err(|f| f.kind());
    assert!(launch(96).is_ok());
    assert_eq!(launch(97), Err(Kind::BadLaunch));
}

#[test]
fn an_argument_keeps_its_parameters_promises() {
    let mut sim = simulator(|module| {
        let kernel = module.kernel("k", [I8.global_ptr()], |_, [_]| ());
        module.add_attribute(kernel, Place::Param(0), Attribute::Align(16));
        module.add_attribute(kernel, Place::Param(0), Attribute::Dereferenceable(32));
    });
    let buffer = sim.zeros(48).unwrap();
    let kinds = [16, 4, 32]
        .map(|at| sim.launch("k", threads(1), [buffer.offset(at)]).err().map(|f| f.kind()));
    assert_eq!(kinds, [None, Some(Kind::Misaligned), Some(Kind::OutOfBounds)]);
}

#[test]
fn ids_count_along_three_axes() {
    let words = run(Launch::new([2, 3, 2], [5, 4, 3]), |b, words, _| {
        let axes = [Axis::Z, Axis::Y, Axis::X];
        let block =
            axes.iter().fold(b.i32(0), |n, &a| b.add(b.mul(n, b.grid_size(a)), b.block_id(a)));
        let id = axes.iter().fold(block, |n, &a| b.add(b.mul(n, b.block_size(a)), b.thread_id(a)));
        b.store(b.gep(words, [id]), b.add(b.mul(block, 100), b.lane_id()));
    });
    assert_eq!(words.unwrap()[..720], Vec::from_iter((0..720).map(|i| i / 60 * 100 + i % 60 % 32)));
}

#[test]
fn an_output_must_be_written_in_full() {
    let mut sim = simulator(|module| {
        module.kernel("k", [I32.global_ptr()], |b, [y]| b.store(b.gep(y, [b.lane_id()]), 7));
    });
    let mut y = [0; 4];
    let finding = sim.launch("k", threads(3), [Argument::output(&mut y)]).unwrap_err();
    assert_eq!(
        finding.to_string(),
        "`k`: nothing wrote 4 bytes at offset 12 of argument 0 (16 bytes)"
    );
    sim.launch("k", threads(4), [Argument::output(&mut y)]).unwrap();
    assert_eq!(y, [7; 4]);
}

#[test]
fn buffers_outlive_launches_until_freed() {
    let mut sim = axpy();
    let temp = sim.upload(&[1f32, 2.0, 10.0, 20.0]).unwrap();
    let launch =
        |sim: &mut Simulator| sim.launch("a.xpy", threads(64), (3.0, temp, temp.offset(8), 2));
    (0..1000).for_each(|_| assert_eq!(launch(&mut sim).unwrap().blocks, 1));
    assert_eq!(sim.read::<f32>(temp, 4).unwrap(), [1.0, 2.0, 3010.0, 6020.0]);
    assert_eq!(sim.read::<f32>(temp, 5).unwrap_err().kind(), Kind::OutOfBounds);
    sim.write(temp.offset(4), &[0f32]).unwrap();
    sim.set_read_only(temp, true);
    assert_eq!(launch(&mut sim).unwrap_err().kind(), Kind::ReadOnlyWrite);
    sim.free(temp);
    assert!(launch(&mut sim).unwrap_err().message().contains("freed memory"));
    assert_eq!(sim.zeros(u64::MAX).unwrap_err().kind(), Kind::Unsupported);
}

#[test]
fn a_sample_of_a_huge_launch_is_cheap() {
    let (mut sim, n) = (axpy(), 1u64 << 32);
    let [x, y] = [(); 2].map(|()| sim.zeros(4 * n).unwrap());
    sim.write(x.offset(4 * (n - 1)), &[5f32]).unwrap();
    let counters =
        sim.launch_sample("a.xpy", Launch::new(1 << 26, 64), (2.0, x, y, n), 10).unwrap();
    assert_eq!((counters.blocks, counters.global_writes.bytes), (10, 10 * 64 * 4));
    assert_eq!(sim.read::<f32>(y.offset(4 * (n - 1)), 1).unwrap(), [10.0]);
}

#[test]
fn a_host_function_follows_a_table_of_pointers() {
    let module = Module::new("host", Target::host());
    module.function("sum", I32, [I32.ptr().ptr(), F16], |b, [table, half]| {
        let [x, y] = [0, 1].map(|index| b.load(b.load(b.gep(table, [index]))));
        b.add(b.add(x, y), b.fptosi(half, I32))
    });
    let mut sim = Simulator::new(&module.finish().unwrap());
    let table = [-50, 3].map(|value| sim.upload(&[value]).unwrap().address());
    assert_eq!(sim.call("sum", (&table, 2.0)), Ok(-45i64));
    assert_eq!(sim.call::<f32>("sum", (&table, 2.0)).unwrap_err().kind(), Kind::BadLaunch);
}

#[test]
fn printf_is_captured() {
    let mut sim = simulator(|module| {
        module.kernel("k", [F32], |b, [x]| {
            b.printf(
                "%d|%-5.2f|%04x|%g|%s\n",
                (b.lane_id(), x, 255, b.f64(1e-7), b.c_string("hi")),
            );
        });
    });
    sim.launch("k", threads(2), [2.5]).unwrap();
    assert_eq!(sim.take_output(), "0|2.50 |00ff|1e-07|hi\n1|2.50 |00ff|1e-07|hi\n");
    assert_eq!(sim.take_output(), "");
}

#[test]
fn a_failed_assertion_is_a_finding() {
    let (finding, _) = twins(Kind::Trap, threads(40), |b, _, id, bug| {
        b.assert(b.ult(id, if bug { 35 } else { 40 }), "too many");
    });
    assert_eq!(
        (finding.message(), finding.thread()),
        ("assertion failed: too many", Some([35, 0, 0]))
    );
}

#[test]
fn what_cannot_be_simulated_matters_only_when_reached() {
    let (finding, _) = twins(Kind::Unsupported, threads(2), |b, _, id, bug| {
        b.if_(b.eq(id, if bug { 1 } else { 2 }), || _ = b.asm(VOID, "exit;", "", &[]));
    });
    assert_eq!(finding.message(), "cannot simulate inline assembly");
    let (finding, _) = twins(Kind::Unsupported, threads(2), |b, _, id, bug| {
        let unknown = b.declare("mystery", Type::function(I32, &[I32]));
        b.if_(b.eq(id, if bug { 1 } else { 2 }), || _ = b.call(unknown, [id]));
    });
    assert_eq!(finding.message(), "cannot simulate a call of `mystery`, which has no body");
}

#[test]
fn endless_loops_and_recursion_are_stopped() {
    twins(Kind::StepLimit, threads(1), |b, _, _, bug| {
        b.while_(b.i32(0), |&i| b.ne(i, if bug { 101 } else { 100 }), |i| b.add(i, 2));
    });
    let (finding, _) = twins(Kind::StackOverflow, threads(1), |b, _, _, bug| {
        let down = b.declare("down", Type::function(VOID, &[I32]));
        b.define(down, |b, n| b.if_(b.ne(n[0], 0), || _ = b.call(down, [b.sub(n[0], 2)])));
        b.call(down, [if bug { 5001 } else { 5000 }]);
    });
    assert_eq!(finding.to_string().matches("called from tests/sim/api.rs").count(), 8);
}

#[test]
fn a_name_wins_over_another_kernels_symbol() {
    let mut simulator = simulator(|module| {
        for (name, mark) in [("fusion.1", 1), ("fusion_1", 2)] {
            module.kernel(name, [I32.global_ptr()], |b, [out]| b.store(out, mark));
        }
    });
    let mut out = [0i32];
    simulator.launch("fusion_1", Launch::new(1, 1), (&mut out,)).unwrap();
    assert_eq!(out, [2]);
}

#[test]
fn a_launch_of_many_short_blocks_is_stopped_at_the_time_limit() {
    let mut sim = crate::simulator(|module| _ = module.kernel("k", [], |_, []| ()));
    sim.set_time_limit(std::time::Duration::from_millis(20));
    let finding = sim.launch("k", Launch::new([1 << 30, 1 << 15], 1024), ()).unwrap_err();
    assert_eq!(finding.kind(), Kind::TimeLimit);
    assert_eq!(finding.message(), "still running at the time limit of 20ms");
    assert_eq!(sim.launch("k", Launch::new(2, 32), ()).unwrap().blocks, 2);
}
