//! Operations on the bytes and the halves of a word, and assembly with a body.

use itertools::{Itertools, iproduct};
use llscribe::array::ElementType::{self, BF16, F16};
use llscribe::gpu::{Axis, Launch};
use llscribe::sim::Simulator;
use llscribe::{Builder, F32, I32, I64, Module, Target, Type, VOID, Value, math};

use crate::{kernel, mistake, noise, run, sm_80, support, targets};

const THREADS: usize = 256;

/// What each thread makes of its three words, on both kinds of GPU.
fn on_words<const N: usize>(
    words: &[u32],
    body: impl Fn(&Builder<'_>, [Value; 3]) -> [Value; N],
    check: impl Fn([u32; 3], [u32; N]),
) {
    for (_, target) in targets() {
        let module = kernel(
            &target,
            [I32.array(3).global_ptr(), I32.array(N as u64).global_ptr()],
            |b, [x, y]| {
                let thread = b.thread_id(Axis::X);
                let results = body(b, [0, 1, 2].map(|at| b.load(b.gep(x, (thread, at)))));
                (0..)
                    .zip(results)
                    .for_each(|(at, it)| b.store(b.gep(y, (thread, at)), b.bitcast(it, I32)));
            },
        );
        support::assemble(&module);
        let mut results = vec![0u32; THREADS * N];
        run(&module, Launch::new(1, THREADS as u32), (words, &mut results));
        for (words, results) in words.chunks(3).zip(results.chunks(N)) {
            check(words.try_into().unwrap(), results.try_into().unwrap());
        }
    }
}

#[test]
fn bytes_are_picked_and_multiplied() {
    on_words(
        &noise(3 * THREADS).map(|bits| bits as u32).collect_vec(),
        |b, [x, y, z]| [b.prmt(x, y, z), b.sdp4a(x, y, z), b.udp4a(x, y, z), b.usdp4a(x, y, z)],
        |[x, y, z], got| {
            let bytes = [x.to_le_bytes(), y.to_le_bytes()].concat();
            let pick = |at: u32| match (bytes[(z >> (4 * at) & 7) as usize], z >> (4 * at) & 8) {
                (byte, 0) => byte,
                (byte, _) => (byte as i8 >> 7) as u8,
            };
            let number = |at: usize, signed| {
                if signed { (bytes[at] as i8).into() } else { i32::from(bytes[at]) }
            };
            let dot = |s, t| {
                z.wrapping_add_signed((0..4).map(|at| number(at, s) * number(at + 4, t)).sum())
            };
            let picked = u32::from_le_bytes([0, 1, 2, 3].map(pick));
            assert_eq!(got, [picked, dot(true, true), dot(false, false), dot(false, true)]);
        },
    );
}

#[test]
fn pairs_round_once() {
    for element in [F16, BF16] {
        // Near exponents make sums that round. No result is a NaN, whose bits may differ.
        let half = |bits: u64| {
            element.float_to_bits((bits % 40_001) as f64 / 997.0 - 20.0).unwrap() as u32
        };
        let words =
            noise(6 * THREADS).map(half).tuples().map(|(low, high)| low | high << 16).collect_vec();
        on_words(
            &words,
            |b, words| {
                let (pairs, [x, y, z]) =
                    (b.pairs(element), words.map(|it| b.bitcast(it, element.ir_type().vector(2))));
                let [low, high] = pairs.unpack(x).map(|it| b.fmul(it, 1.0 + 3.0 / 512.0));
                [
                    pairs.add(x, y),
                    pairs.sub(x, y),
                    pairs.mul(x, y),
                    pairs.fma(x, y, z),
                    pairs.min(x, y),
                    pairs.max(x, y),
                    pairs.pack(low, high),
                ]
            },
            |words, got| {
                for shift in [0, 16] {
                    let [x, y, z] = words.map(|it| {
                        element.float_from_bits(u64::from(it >> shift & 0xffff)).unwrap()
                    });
                    let exact = [
                        x + y,
                        x - y,
                        x * y,
                        x * y + z,
                        x.min(y),
                        x.max(y),
                        x * (1.0 + 3.0 / 512.0),
                    ];
                    assert_eq!(
                        got.map(|it| it >> shift & 0xffff),
                        exact.map(|it| element.float_to_bits(it).unwrap() as u32)
                    );
                }
            },
        );
    }
    let wrong = mistake(sm_80(), |b| _ = b.pairs(ElementType::F32).pack(b.f32(0.0), b.f32(0.0)));
    assert_eq!(wrong, "pack: pairs are of f16 or bf16, not f32");
}

#[test]
fn a_cpu_computes_the_same() {
    let module = Module::new("test", Target::host());
    module.function("f", I32, [I32], |b, [x]| b.sdp4a(b.prmt(x, 0, 0x0123), 0x01ff_0201, 100));
    assert_eq!(Simulator::new(&module.finish().unwrap()).call("f", [0x0102_0304]), Ok(106));
}

#[test]
fn the_simulator_runs_the_body_of_assembly_and_the_text_has_only_the_assembly() {
    for ((_, target), llvm) in iproduct!(targets(), [14, 19]) {
        let module = kernel(&target.with_llvm(llvm), [I32.global_ptr()], |b, [words]| {
            let (own, both) = (b.gep(words, [b.thread_id(Axis::X)]), Type::structure(&[I32; 2]));
            let template = "mul.lo.u32 $0, $2, $2; mul.hi.u32 $1, $2, $2;";
            let square =
                b.pure_asm_with_body(both, template, "=&r,=r,r", &[b.load(own)], |b, x| {
                    // Neither this helper nor its intrinsics may reach the text.
                    math::sin(b, b.uitofp(b.ctpop(x[0]), F32));
                    let square = b.mul(b.zext(x[0], I64), b.zext(x[0], I64));
                    (b.trunc(square, I32), b.trunc(b.lshr(square, 32), I32))
                });
            let args = [own, b.xor(b.extractvalue(square, 0), b.extractvalue(square, 1))];
            b.asm_with_body(VOID, "st.global.u32 [$0], $1;", "l,r,~{memory}", &args, |b, args| {
                b.store(args[0], args[1])
            });
        });
        let text = module.to_string();
        assert_eq!(
            (text.matches("define ").count(), text.matches("declare ").count()),
            (1, 1),
            "{text}"
        );
        let mut words = [3u32, 0x1_0001];
        run(&module, Launch::new(1, 2), (&mut words,));
        assert_eq!(words, [9, 0x2_0001 ^ 1]);
    }
    let wrong = mistake(sm_80(), |b| _ = b.asm_with_body(I32, "", "=r", &[], |b, _| b.f32(0.0)));
    assert!(wrong.contains("float") && wrong.contains("i32"), "{wrong}");
}
