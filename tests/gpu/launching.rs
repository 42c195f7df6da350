//! A finished module's description of its kernels, and launching them through one API.

use llscribe::array::{ElementType, IrArray};
use llscribe::gpu::{Launch, ParallelLoopEmitter};
use llscribe::run::{Device, Error};
use llscribe::sim::{Argument, Arguments};
use llscribe::{
    Attribute, F16, F32, F64, FinishedModule, I1, I8, I32, I64, I128, Module, Place, Type, VOID,
};

use crate::devices::devices;
use crate::{baseline, sm_80};

/// `axpy.2d(x, y, rows, columns, by)`, and `mixed`, which stores each of its scalars.
fn module() -> FinishedModule {
    let module = Module::new("test", sm_80());
    let floats = F32.global_ptr();
    module.kernel("axpy.2d", [floats, floats, I32, I64, F32], |b, [x, y, rows, columns, by]| {
        b.set_max_threads(256);
        let [x, y] = [x, y].map(|p| IrArray::with_extents(b, p, ElementType::F32, [rows, columns]));
        ParallelLoopEmitter::over(&y).fill(b, [&y], |at| b.fma(x.read(b, at), by, y.read(b, at)));
    });
    let spill = module.function("spill", VOID, [], |b, []| {
        b.dynamic_shared_array(16, "f32[4]").write(b, [0], 1.0);
    });
    let mixed = module.kernel(
        "mixed",
        [F64.ptr(), I1, I8, F16, I128],
        |b, [out, flag, byte, half, wide]| {
            b.set_block_size(1);
            b.call(spill, ());
            let numbers = [
                b.uitofp(flag, F64),
                b.sitofp(byte, F64),
                b.fpext(half, F64),
                b.sitofp(b.trunc(b.lshr(wide, 64), I64), F64),
            ];
            (0..).zip(numbers).for_each(|(at, number)| b.store(b.gep(out, [at]), number));
        },
    );
    module.add_attribute(mixed, Place::Param(0), Attribute::Dereferenceable(32));
    module.finish().unwrap()
}

#[test]
fn slices_buffers_and_scalars_reach_every_device() {
    let module = module();
    for (name, device) in devices(&module) {
        let mut loaded = device.load(&module).unwrap();
        let (x, mut y, launch) = ([1f32, 2.0, 3.0, 4.0, 5.0, 6.0], [1f32; 6], Launch::new(2, 2));
        let counters = loaded.launch("axpy.2d", launch, (&x, &mut y, 2, 3i64, 2f32)).unwrap();
        assert_eq!(y, [3.0, 5.0, 7.0, 9.0, 11.0, 13.0], "{name}");
        assert_eq!(counters.is_some(), loaded.simulator().is_some());

        let sums = loaded.upload(&[9f32; 6]).unwrap();
        loaded.write(&sums, &[0.0; 6]).unwrap();
        for _ in 0..3 {
            loaded.launch("axpy_2d", launch, (&x, &sums, 1, 5i64, 1f32)).unwrap();
        }
        assert_eq!(loaded.read(&sums).unwrap(), [3.0, 6.0, 9.0, 12.0, 15.0, 0.0], "{name}");
        assert_eq!(
            loaded.write(&sums, &[0.0]).unwrap_err().to_string(),
            "the buffer holds 6 values, not 1"
        );
        loaded.free(sums).unwrap();

        let (mut out, launch) = ([0f64; 4], Launch::new(1, 1).with_shared_bytes(32));
        loaded
            .launch(
                "mixed",
                launch,
                (Argument::output(&mut out), true, -3i8, 0x3e00u16, 7u128 << 64),
            )
            .unwrap();
        assert_eq!(out, [1.0, -3.0, 1.5, 7.0], "{name}");
    }
}

#[track_caller]
fn refusal<'a>(kernel: &str, launch: Launch, arguments: impl Arguments<'a>) -> String {
    match Device::sim().load(&module()).unwrap().launch(kernel, launch, arguments) {
        Err(Error::Launch(why)) => why,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_wrong_launch_is_refused_before_it_runs() {
    let (x, one) = ([0f32; 6], Launch::new(1, 1));
    let device = Device::sim();
    let foreign = device.load(&module()).unwrap().upload(&x).unwrap();
    let scalars = |out, launch| refusal("mixed", launch, (out, true, 0u8, 0u16, 0u128));
    let cases = [
        (refusal("axpy", one, ()), r#"there is no kernel `axpy` among ["axpy.2d", "mixed"]"#),
        (refusal("axpy.2d", one, (&x, &x)), "it takes 5 arguments, but got 2"),
        (refusal("axpy.2d", one, (&x, &x, 2, 3, 1f32)), "argument 3: expected i64, but got i32"),
        (
            refusal("axpy.2d", one, (&x, &x, 2, 3i64, 1.0)),
            "argument 4: expected float, but got double",
        ),
        (
            refusal("axpy.2d", one, (&x, &x, &x, 3i64, 1f32)),
            "argument 2: expected i32, but got a buffer",
        ),
        (refusal("axpy.2d", one, (0u64, &x, 2, 3i64, 1f32)), "addrspace(1)*, but got i64"),
        (refusal("axpy.2d", one, (&x, &[0i32; 6], 2, 3i64, 1f32)), "but got a buffer of i32"),
        (
            refusal("axpy.2d", one, (&x, &foreign, 2, 3i64, 1f32)),
            "belongs to another loaded module",
        ),
        (refusal("axpy.2d", one, (&x, &x, -2, 3i64, 1f32)), "its extent, argument 2, is -2"),
        (
            refusal("axpy.2d", one, (&x, &x[..5], 2, 3i64, 1f32)),
            "argument 1: it has 20 bytes, but the kernel's array takes 24: 4 times 2 (argument 2) times 3 (argument 3)",
        ),
        (refusal("axpy.2d", Launch::new(1, 257), ()), "blocks may have 256 threads, not 257"),
        (scalars(&[0f64; 4][..], one), "it needs a launch with_shared_bytes(32), but got 0"),
        (
            scalars(&[0f64; 3][..], one.with_shared_bytes(32)),
            "it has 24 bytes, but the kernel's array takes 32",
        ),
    ];
    for (message, wanted) in cases {
        assert!(message.ends_with(wanted), "{message}");
    }
    assert!(Device::host().load(&module()).unwrap_err().to_string().contains("use Device::sim"));
}

#[test]
fn an_array_behind_a_branch_asks_nothing_of_its_buffer() {
    let module = crate::kernel(&baseline(), [F32.global_ptr(), I1], |b, [x, has_x]| {
        b.if_(has_x, || IrArray::new(b, x, "f32[100]").write(b, [0], 1.0));
    });
    assert_eq!(module.kernels()[0].parameters[0].buffer_sizes, []);
}

#[test]
fn a_value_that_is_passed_whole_has_its_own_type() {
    let (module, pair) = (Module::new("test", baseline()), Type::structure(&[I8, F64]));
    let kernel = module.kernel("k", [pair.ptr()], |_, _| ());
    module.add_attribute(kernel, Place::Param(0), Attribute::ByVal);
    let parameter = &module.finish().unwrap().kernels()[0].parameters[0];
    assert_eq!((parameter.ty, parameter.bytes), (pair, 16));
}

#[cfg(feature = "json")]
#[test]
fn json_says_the_same() {
    let json: serde_json::Value = serde_json::from_str(&module().kernels_json()).unwrap();
    let (axpy, mixed) = (&json["kernels"][0], &json["kernels"][1]);
    assert_eq!(json["llc_flags"], serde_json::json!(["-march=nvptx64", "-mcpu=sm_80"]));
    assert_eq!([&axpy["name"], &axpy["symbol"]], ["axpy.2d", "axpy_2d"]);
    assert_eq!([&json["version"], &axpy["max_threads"], &mixed["shared_bytes"]], [1, 256, 32]);
    assert_eq!(mixed["block"], serde_json::json!([1, 1, 1]));
    let sizes = serde_json::json!([{ "bytes": 4, "times": [2, 3] }]);
    let floats = serde_json::json!({ "type": "float addrspace(1)*", "bytes": 8, "element": "float", "buffer_sizes": sizes });
    assert_eq!(axpy["parameters"][1], floats);
    assert_eq!(mixed["parameters"][4]["bytes"], 16);
}
