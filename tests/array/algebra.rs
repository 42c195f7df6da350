//! What the index algebra does for any array: it cancels divisions, narrows offsets and finds
//! alignment, and never changes an address.

use itertools::Itertools;
use llscribe::array::{ElementType, Expr, IrArray};
use llscribe::gpu::{Axis, Launch};
use llscribe::sim::{Kind, Simulator};
use llscribe::{Builder, F32, FinishedModule, I8, I32, I64, Loop, Module, Target, Value};

use crate::random::Random;
use crate::support;

fn kernel(body: impl FnOnce(&Builder<'_>, [Value; 3])) -> FinishedModule {
    let module = Module::new("test", Target::nvptx64());
    module.kernel("k", [F32.global_ptr(), F32.global_ptr(), I32], body);
    module.finish().unwrap()
}

fn random_step<'b>(random: &Random, known: &[Expr<'b>]) -> Expr<'b> {
    let x = random.pick(&known[known.len().saturating_sub(3)..]);
    let ty = x.value().ty();
    let y = random.pick(known);
    let y = if ty == I64 { y.zext(I64) } else { y.trunc(I32) };
    let (size, count) = (random.pick(&[2u32, 3, 4, 8, 12, 32, 1 << 30]), random.size(0..=5));
    match random.below(18) {
        0 | 1 => x * size + y,
        2 => x - y,
        3 => x + random.signed(-9, 9),
        4 | 5 => x.udiv(size),
        6 | 7 => x.urem(size),
        8 => x.udiv(size) * size + x.urem(size),
        9 => (x << count) | (y & ((1 << count) - 1)),
        10 => x.lshr(count),
        11 => x & random.signed(-16, 64),
        12 => x ^ y,
        13 => random.pick(&[x.umin(y), x.smin(y), x.smax(y), x.ashr(count), x.sdiv(size)]),
        14 => x * y,
        15 => x.trunc(I8).sext(I32),
        16 => x.sext(I64),
        _ => x.zext(I64).trunc(if random.one_in(2) { I32 } else { I64 }),
    }
}

/// An array's address is compared with a `getelementptr`, which the algebra never sees. A load at the
/// alignment that the array claims fails in the simulator if that is wrong.
#[test]
fn random_arithmetic_keeps_its_value() {
    for seed in 0..support::setting("LLSCRIBE_OFFSETS", 2000) {
        let random = Random::new(seed);
        let module = kernel(|b, [x, _, unknown]| {
            b.set_block_size(24);
            let range = random.pick(&[
                Loop::new(4, 20).step(4),
                Loop::new(-2, 2),
                Loop::new(6, 0).step(-2),
            ]);
            b.for_(range, |counter| {
                let mut known =
                    [unknown, b.thread_id(Axis::X), counter].map(|it| b.expr(it)).to_vec();
                (0..random.size(1..=8)).for_each(|_| known.push(random_step(&random, &known)));
                let at = known[known.len() - 1];
                let view = IrArray::with_extents(b, x, ElementType::F32, [b.freeze(b.i64(64))]);
                b.assume(b.eq(view.address(b, [at]), b.gep(x, [at.zext(I64)])));
                let (small, array) = (at.urem(64), IrArray::new(b, x, "f32[64]").aligned(64));
                b.assume(b.eq(array.address(b, [small]), b.gep(x, [small])));
                array.read(b, [small]);
            });
        });
        let mut sim = Simulator::new(&module);
        for unknown in [0, 77, -1, i32::MAX, i32::MIN] {
            let outcome = sim.launch("k", Launch::new(1, 24), (&[0f32; 64], &[0f32], unknown));
            outcome
                .unwrap_or_else(|finding| panic!("seed {seed} at {unknown}: {finding}\n{module}"));
        }
    }
}

#[test]
fn divisions_cancel() {
    let module = kernel(|b, [x, y, offset]| {
        let (at, [x, y]) = (b.expr(offset), [x, y].map(|p| IrArray::new(b, p, "f32[7,5,6]")));
        let at = [at.udiv(30), at.udiv(6).urem(5), at.urem(6)];
        y.write(b, at, x.read(b, at));
    });
    let text = module.to_string();
    assert!(!text.contains("udiv") && !text.contains("urem") && !text.contains("mul"), "{text}");
}

#[test]
fn a_small_array_is_indexed_in_32_bits() {
    let module = kernel(|b, [x, _, column]| {
        IrArray::new(b, x, "f32[1024,300]").write(
            b,
            [b.global_thread_id(), b.zext(column, I64)],
            0.0,
        );
    });
    assert!(module.to_string().contains("mul nuw nsw i32"), "{module}");
    let finding =
        Simulator::new(&module).launch("k", Launch::new(1, 1), (&mut [0f32], &[0f32], 300));
    assert_eq!(finding.unwrap_err().kind(), Kind::OutOfBounds);
}

#[test]
fn adjacent_accesses_become_one() {
    let module = kernel(|b, [x, y, columns]| {
        let (thread, columns) = (b.expr(b.thread_id(Axis::X)), b.expr(columns).multiple_of(4));
        let x = IrArray::new(b, x, "f32[4096]").aligned(16);
        let y = IrArray::with_extents(b, y, ElementType::F32, (1024, columns)).aligned(16);
        let values = (0..4).map(|at| x.read(b, [thread * 4 + at])).collect_vec();
        (0..).zip(values).for_each(|(at, value)| y.write(b, (thread, at), value));
    });
    for (version, ptx) in support::assemble(&module) {
        let counts = ["ld.global", "st.global"].map(|it| ptx.matches(it).count());
        assert_eq!(counts, [1, 1], "llc {version}: {ptx}");
    }
    let finding =
        Simulator::new(&module).launch("k", Launch::new(1, 1), (&[0f32; 4], &mut [0f32; 6], 6));
    assert_eq!(finding.unwrap_err().kind(), Kind::BrokenPromise);
}

#[test]
fn operators_are_the_builders_calls() {
    let module = Module::new("test", Target::host());
    module.function("ints", I32, [I32; 2], |b, [x, y]| {
        let e = b.expr(x);
        ((((100 - e * 3 + (y << e) - (y - e) * -e) ^ !e) | 64) & 0xfff).value()
    });
    module.function("floats", F32, [F32], |b, [x]| (1.5 - -b.expr(x) * x + 2).value());
    let (mut sim, (e, y)) = (Simulator::new(&module.finish().unwrap()), (5, 9));
    assert_eq!(
        sim.call("ints", (e, y)),
        Ok((((100 - e * 3 + (y << e) - (y - e) * -e) ^ !e) | 64) & 0xfff)
    );
    assert_eq!(sim.call("floats", [3f32]), Ok(12.5f32));

    let module = Module::new("test", Target::host());
    let line = line!() + 1;
    module.function("f", I32, [I32, I64], |b, [x, y]| (b.expr(x) + y).value());
    let error = module.finish().unwrap_err();
    assert_eq!((error.message(), error.location().line()), ("add: operands are i32 and i64", line));
}
