//! `ParallelLoopEmitter`.

use llscribe::array::{IrArray, Shape};
use llscribe::gpu::{Launch, ParallelLoopEmitter};
use llscribe::sim::Simulator;
use llscribe::{AtomicOp, F32, F64, I8, I32, I64, Module, Value};

use crate::{baseline, floats, kernel, mistake, run, support, targets};

#[test]
fn each_element_is_visited_once_under_any_launch() {
    let shapes = ["[]", "[0]", "[3,0]", "[3]", "[256]", "[7,5,12]", "[8,1,25]{1,0,2}", "[13,31]"];
    for (dims, unroll) in itertools::iproduct!(shapes, [1, 3, 4]) {
        let shape: Shape = format!("u32{dims}").parse().unwrap();
        let each = ParallelLoopEmitter::new(&shape).unroll(unroll);
        let launches = [each.launch(), Launch::new(1, 1), Launch::new([2, 3, 2], [3, 2, 2])];
        for ((_, target), launch, is_stated) in
            itertools::iproduct!(targets(), launches, [true, false])
        {
            let module = kernel(&target, [I32.global_ptr()], |b, [y]| {
                if is_stated {
                    b.set_launch(launch);
                }
                let y = IrArray::new(b, y, &shape);
                each.for_each(b, |index| {
                    // The address comes from the coordinates, and the value from the offset.
                    let address = y.address(b, index.coordinates());
                    b.atomic_combine(AtomicOp::Add, address, b.add(index.linear().unwrap(), 1));
                });
            });
            let mut y = vec![0u32; shape.element_count() as usize];
            // Only one shape goes through every llc.
            match dims == "[7,5,12]" {
                true => run(&module, launch, (&mut y,)),
                false => Simulator::new(&module).launch("k", launch, (&mut y,)).unwrap(),
            };
            let wanted: Vec<u32> = (1..=y.len() as u32).collect();
            assert_eq!(y, wanted, "{dims} by {unroll}, {launch:?}");
        }
    }
}

#[test]
fn outputs_differ_in_type_and_layout() {
    let each = ParallelLoopEmitter::new("f32[7,10]").unroll(4);
    for (name, target) in targets() {
        let params = [F32.global_ptr(), F64.global_ptr(), I8.global_ptr()];
        let module = kernel(&target, params, |b, [x, wide, signs]| {
            b.set_launch(each.launch());
            let x = IrArray::new(b, x, "f32[7,10]").invariant();
            let wide = IrArray::new(b, wide, "f64[7,10]{0,1}").aligned(16);
            let signs = IrArray::new(b, signs, "pred[7,10]").aligned(16);
            each.fill(b, [&wide, &signs], |index| {
                let x = x.read(b, index);
                (b.fpext(x, F64), b.zext(b.folt(x, 0), I8))
            });
        });
        let (x, mut wide, mut signs) = (floats(70), [0f64; 70], [9u8; 70]);
        run(&module, each.launch(), (&x, &mut wide, &mut signs));
        assert_eq!(wide, std::array::from_fn(|at| f64::from(x[at % 7 * 10 + at / 7])));
        assert_eq!(signs, std::array::from_fn(|at| u8::from(x[at] < 0.0)));
        support::snapshot(&format!("gpu_parallel_loop_{name}"), &module);
    }
}

#[test]
fn an_unrolled_copy_moves_128_bits_at_once() {
    let cases = [("f32[30,100]", 2), ("f32[4,25,3]{0,2,1}", 2), ("f64[100,3]", 4)];
    for ((_, target), (shape, count)) in itertools::iproduct!(targets(), cases) {
        let each = ParallelLoopEmitter::new(shape).unroll(4);
        let module = kernel(&target, [F32.global_ptr(); 2], |b, pointers| {
            b.set_launch(each.launch());
            let [x, y] = pointers.map(|p| IrArray::new(b, p, shape).aligned(16));
            let x = x.invariant();
            each.fill(b, [&y], |index| b.fneg(x.read(b, &index.source_of_reshape(b, shape))));
        });
        assert!(!["udiv", "urem", "phi", "i64 %"].iter().any(|op| module.to_string().contains(op)));
        for (version, ptx) in support::assemble(&module) {
            assert_eq!(ptx.matches(".global.").count(), count, "llc {version}:\n{ptx}");
        }
    }
}

#[test]
fn an_unknown_launch_gets_a_grid_stride_loop() {
    let module = kernel(&baseline(), [F32.global_ptr()], |b, [y]| {
        b.set_block_size(128);
        let y = IrArray::new(b, y, "f32[1000]");
        ParallelLoopEmitter::new(y.shape()).fill(b, [&y], |_| b.f32(1.0));
    });
    support::snapshot("gpu_grid_stride", &module);
}

/// Only the first and the last block run. The last has more threads than elements are left.
#[test]
fn a_grid_rounded_up_past_two_to_the_31_ends_at_the_last_element() {
    let cases = [((1 << 31) - 1, 1000), ((1 << 31) + 5, 128), ((1 << 32) + 5, 128)];
    for ((_, target), (len, threads)) in itertools::iproduct!(targets(), cases) {
        let launch = Launch::covering(len, threads);
        let module = kernel(&target, [I64.global_ptr(); 2], |b, [largest, visits]| {
            b.set_launch(launch);
            ParallelLoopEmitter::new(&format!("u8[{len}]")).for_each(b, |index| {
                b.atomic_combine(AtomicOp::UMax, largest, b.zext(index.coordinates()[0], I64));
                b.atomic_combine(AtomicOp::Add, visits, 1);
            });
        });
        let (mut largest, mut visits, threads) = ([0u64], [0u64], u64::from(threads));
        let mut sim = Simulator::new(&module);
        sim.launch_sample("k", launch, (&mut largest, &mut visits), 2).unwrap();
        assert_eq!([largest, visits], [[len - 1], [threads + len % threads]]);
    }
}

#[test]
fn large_grids_and_shapes_count_in_64_bits() {
    let cases =
        [("u8[2147483647]", I32), ("f64[2,258,258,4096,4]", I64), ("u8[1099511627776]", I64)];
    for (shape, ty) in cases {
        let each = ParallelLoopEmitter::new(shape);
        let module = kernel(&baseline(), [I8.global_ptr()], |b, [y]| {
            let y = IrArray::new(b, y, shape);
            b.set_launch(Launch::covering(y.shape().element_count().min(1 << 37), 128));
            each.fill(b, [&y], |index| {
                assert_eq!(index.ty(), ty);
                b.zero(y.shape().element().ir_type())
            });
        });
        let text = module.to_string();
        assert!(text.contains("mul nuw nsw i64") && !text.contains("nsw i32"), "{text}");
        assert_eq!(text.contains("phi"), shape == "u8[1099511627776]");
    }
}

#[test]
fn the_emitters_own_launch_suits_every_llc() {
    let each = ParallelLoopEmitter::new("u8[8388736]");
    assert_eq!(each.launch().grid(), [65_535, 1, 1]);
    let module = kernel(&baseline(), [I32.global_ptr()], |b, [visits]| {
        b.set_launch(each.launch());
        each.for_each(b, |_| _ = b.atomic_combine(AtomicOp::Add, visits, 1));
    });
    let (mut sim, mut visits) = (Simulator::new(&module), [0u32]);
    sim.launch("k", each.launch(), (&mut visits,)).unwrap();
    assert_eq!(visits, [8_388_736]);
}

#[test]
fn a_stride_past_the_largest_i32_is_not_signed() {
    let each = ParallelLoopEmitter::new("u8[2147483647]");
    let module = kernel(&baseline(), [I32.global_ptr()], |b, [y]| {
        b.set_launch(Launch::new(1 << 20, 1023));
        each.for_each(b, |index| b.store(y, index.linear().unwrap()));
    });
    support::snapshot("gpu_grid_stride_near_the_end", &module);
}

#[test]
fn the_generators_error_comes_back() {
    let module = Module::new("test", baseline());
    let result = module.kernel("k", [F32.global_ptr()], |b, [y]| {
        let y = IrArray::new(b, y, "f32[9]");
        ParallelLoopEmitter::new(y.shape()).unroll(4).fill(b, [&y], |_| Err::<Value, _>("no"))
    });
    assert_eq!(result, Err("no"));
    assert!(module.finish().is_err());
}

#[test]
fn mistakes() {
    let fill = |each: ParallelLoopEmitter, values: usize, ty| {
        mistake(baseline(), |b| {
            b.set_launch(each.launch());
            let y = IrArray::new(b, b.zero(F32.global_ptr()), "f32[8]").aligned(16);
            each.fill(b, [&y], |_| vec![b.zero(ty); values]);
        })
    };
    let each = |shape| ParallelLoopEmitter::new(shape).unroll(4);
    assert_eq!(fill(each("f32[8]"), 2, F32), "fill: the outputs number 1, but the values 2");
    assert_eq!(fill(each("f32[8]"), 1, I32), "write: f32[8] holds float, not i32");
    assert!(fill(each("f32[2,4]"), 1, F32).ends_with("an index of f32[2,4] cannot address f32[8]"));
    assert!(fill(each("f32["), 1, F32).starts_with("ParallelLoopEmitter: "));
    assert_eq!(
        fill(each("f32[8]").unroll(0), 1, F32),
        "ParallelLoopEmitter: the unroll factor is 1 to 4096, not 0"
    );
    assert_eq!(
        fill(each("f32[4294967296]").index_type(I32), 1, F32),
        "ParallelLoopEmitter: i32 cannot count f32[4294967296]: use i64"
    );
}
