//! What other compilers' kernels use and the builder has no call for: the simulator against real PTX.

use itertools::{Itertools, iproduct};
use llscribe::gpu::Launch;
use llscribe::sim::{Kind, Simulator};

use crate::pipeline::Pipeline;
use crate::ptx_on_cpu::Argument;
use crate::read;

const FLOATS: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.5,
    -3.5,
    0.1,
    1e-40,
    -1e-30,
    16777217.0,
    3e38,
    -3e38,
    5e9,
    -1e19,
    f64::INFINITY,
    f64::NAN,
];
const INTEGERS: [i64; 8] =
    [0, 1, -1, 0x7fff_ffff, 0x80_0001, 0x0100_0003, i64::MIN, 0x1234_5678_9abc_def1];

fn edge_values(ty: &str) -> Vec<u64> {
    match ty {
        "float" => FLOATS.map(|it| (it as f32).to_bits().into()).into(),
        "double" => FLOATS.map(f64::to_bits).into(),
        _ => INTEGERS.map(|it| it as u64).into(),
    }
}

/// A kernel in which each thread runs some lines on its own four slots of 8 bytes, `%p0` to `%p3`.
fn kernel(lines: &str, declarations: &str) -> String {
    let slots =
        (0..4).map(|at| format!("%p{at} = getelementptr [4 x i64], ptr %all, i32 %i, i32 {at}"));
    format!(
        "define ptx_kernel void @k(ptr %all) {{\n%i = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n{}\n{lines}\n\
         ret void\n}}\n{declarations}",
        slots.format("\n")
    )
}

/// Gives the slots as the simulator leaves them, and as the PTX of llc 14 does.
fn both_ways(text: &str, slots: &[u64]) -> Option<[Vec<u64>; 2]> {
    let module = read(text, |it| it.with_sm(80)).unwrap();
    let (launch, mut simulated) = (Launch::new(slots.len() as u32 / 4, 1), slots.to_vec());
    Simulator::new(&module).launch("k", launch, (&mut simulated,)).unwrap();
    let pipeline = Pipeline::all().iter().rfind(|it| !it.optimises())?;
    let mut bytes = slots.iter().flat_map(|it| it.to_le_bytes()).collect_vec();
    let ran = pipeline
        .load(&module, false)
        .and_then(|mut it| it.launch("k", launch, &mut [Argument::Buffer(&mut bytes)]));
    ran.unwrap_or_else(|why| panic!("{why}\n{text}"));
    Some([simulated, bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect()])
}

fn agrees(name: &str, result: &str, params: &[&str]) {
    let loads =
        params.iter().enumerate().map(|(at, ty)| format!("%x{at} = load {ty}, ptr %p{at}\n"));
    let args = params.iter().enumerate().map(|(at, ty)| format!("{ty} %x{at}")).join(", ");
    let lines = format!(
        "{}%y = call {result} @llvm.nvvm.{name}({args})\nstore {result} %y, ptr %p3",
        loads.format("")
    );
    let text =
        kernel(&lines, &format!("declare {result} @llvm.nvvm.{name}({})", params.join(", ")));
    let cases = params.iter().map(|it| edge_values(it)).multi_cartesian_product();
    let slots = cases.flat_map(|it| it.into_iter().pad_using(4, |_| 0)).collect_vec();
    let Some([simulated, ran]) = both_ways(&text, &slots) else { return };
    let is_nan = |bits: u64| match result {
        "float" => f32::from_bits(bits as u32).is_nan(),
        _ => result == "double" && f64::from_bits(bits).is_nan(),
    };
    // The interpreter lacks the -0 that a sum gives where it is rounded down.
    let is_zero = |bits: u64| name.contains(".rm") && result == "float" && (bits as u32) << 1 == 0;
    for (ours, theirs) in simulated.chunks(4).zip(ran.chunks(4)) {
        assert!(
            ours == theirs
                || [ours[3], theirs[3]].map(is_nan) == [true; 2]
                || [ours[3], theirs[3]].map(is_zero) == [true; 2],
            "{name}: {ours:x?}, not {theirs:x?}"
        );
    }
}

const ROUNDINGS: [&str; 4] = ["rn", "rz", "rp", "rm"];

#[test]
fn arithmetic_rounds_as_ptx_does() {
    let rounded = [("add", 2), ("mul", 2), ("div", 2), ("fma", 3), ("rcp", 1), ("sqrt", 1)];
    for (op, count) in rounded {
        for (rounding, flush) in iproduct!(ROUNDINGS, ["", ".ftz"]) {
            agrees(&format!("{op}.{rounding}{flush}.f"), "float", &vec!["float"; count]);
        }
        agrees(&format!("{op}.rn.d"), "double", &vec!["double"; count]);
    }
    for op in ["fabs", "floor", "ceil", "trunc", "round", "saturate", "fmin", "fmax"] {
        let count = if op.starts_with("fm") { 2 } else { 1 };
        agrees(&format!("{op}.ftz.f"), "float", &vec!["float"; count]);
        agrees(&format!("{op}.d"), "double", &vec!["double"; count]);
    }
}

#[test]
fn conversions_round_as_ptx_does() {
    let floats = [("f", "float"), ("d", "double")];
    let integers = [("i", "i32"), ("ui", "i32"), ("ll", "i64"), ("ull", "i64")];
    for (rounding, float, integer) in iproduct!(ROUNDINGS, floats, integers) {
        agrees(&format!("{}2{}.{rounding}", float.0, integer.0), integer.1, &[float.1]);
        // The interpreter rounds such an integer to nearest first.
        if integer.1 == "i32" || (float.1, rounding) == ("double", "rn") {
            agrees(&format!("{}2{}.{rounding}", integer.0, float.0), float.1, &[integer.1]);
        }
    }
    for rounding in ROUNDINGS {
        agrees(&format!("d2f.{rounding}"), "float", &["double"]);
    }
}

#[test]
fn bits_move_as_in_ptx() {
    for (name, ty) in
        [("mulhi.i", "i32"), ("mulhi.ui", "i32"), ("mulhi.ll", "i64"), ("mulhi.ull", "i64")]
    {
        agrees(name, ty, &[ty; 2]);
    }
    agrees("prmt", "i32", &["i32"; 3]);
    agrees("d2i.lo", "i32", &["double"]);
    agrees("d2i.hi", "i32", &["double"]);
    agrees("lohi.i2d", "double", &["i32"; 2]);
}

/// The interpreter of PTX lacks these, so their values are worked out from the manual.
#[test]
fn narrow_products_and_wide_roundings_have_the_right_values() {
    let cases = [
        ("mul24.i", "i32", "i32 33554431, i32 3", 0xffff_fffd),
        ("mul24.ui", "i32", "i32 33554431, i32 3", 0x02ff_fffd),
        ("sad.i", "i32", "i32 -1, i32 3, i32 10", 14),
        ("sad.ui", "i32", "i32 -1, i32 3, i32 1", 0xffff_fffd),
        ("ll2d.rz", "double", "i64 9223372036854775807", 2f64.powi(63).next_down().to_bits()),
        ("ull2f.rp", "float", "i64 1152921504606846977", 2f32.powi(60).next_up().to_bits().into()),
        ("add.rz.d", "double", "double 1.0, double -1.0e-30", 1f64.next_down().to_bits()),
        ("add.rp.d", "double", "double 1.0, double 1.0e-30", 1f64.next_up().to_bits()),
        ("add.rm.d", "double", "double 1.0, double -1.0", (-0f64).to_bits()),
    ];
    for (name, ty, args, expected) in cases {
        let params = args.split(", ").filter_map(|it| it.split(' ').next()).join(", ");
        let lines = format!("%y = call {ty} @llvm.nvvm.{name}({args})\nstore {ty} %y, ptr %p0");
        let module =
            read(&kernel(&lines, &format!("declare {ty} @llvm.nvvm.{name}({params})")), |it| it);
        let mut slots = [0u64; 4];
        Simulator::new(&module.unwrap()).launch("k", Launch::new(1, 1), (&mut slots,)).unwrap();
        assert_eq!(slots[0], expected, "{name}");
    }
}

#[test]
fn accesses_and_single_instructions_of_ptx_run() {
    let lines = r#"%last = call i32 @llvm.nvvm.ldg.global.i.i32.p0(ptr %p0, i32 4)
        %up = call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p1, i32 %last)
        %down = call i32 @llvm.nvvm.atomic.load.dec.32.p0(ptr %p2, i32 %last)
        call void @llvm.nvvm.bar.sync(i32 0)
        call void asm sideeffect "membar.gl;", "~{memory}"()
        call void asm sideeffect "", "~{memory}"()
        %block = call i32 asm "mov.u32 $0, %ctaid.x;", "=r"()
        %old = call i32 asm sideeffect "atom.release.gpu.max.u32 $0, [$1], $2;", "=r,l,r"(ptr %p3, i32 %block)
        %sum = call i32 @llvm.nvvm.atomic.add.gen.i.cta.i32.p0(ptr %p3, i32 %up)"#;
    let declarations = "declare i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr, i32)
        declare i32 @llvm.nvvm.atomic.load.dec.32.p0(ptr, i32)
        declare i32 @llvm.nvvm.atomic.add.gen.i.cta.i32.p0(ptr, i32)
        declare void @llvm.nvvm.bar.sync(i32)";
    let slots = [[3, 0, 0, 9], [3, 3, 3, 0], [3, 7, 7, 1]].concat();
    for left in both_ways(&kernel(lines, declarations), &slots).into_iter().flatten() {
        assert_eq!(left, [[3, 1, 3, 9], [3, 0, 2, 4], [3, 0, 3, 9]].concat());
    }
}

#[test]
fn arithmetic_in_assembly_runs() {
    let forms = [
        ("sub.rz.f32 $0, $1, $2;", "float", "=f,f,f", "float"),
        ("cvt.rn.f16x2.f32 $0, $1, $2;", "i32", "=r,f,f", "float"),
        ("cvt.rn.bf16x2.f32 $0,$1,$2;", "i32", "=r,f,f", "float"),
        ("dp4a.u32.s32 $0, $1, $2, $3;", "i32", "=r,r,r,r", "i32"),
        ("prmt.b32 $0, $1, $2, $3;", "i32", "=r,r,r,r", "i32"),
    ];
    for (template, result, constraints, ty) in forms {
        let places = 0..constraints.matches(',').count();
        let loads = places.clone().map(|at| format!("%x{at} = load {ty}, ptr %p{at}\n")).join("");
        let args = places.map(|at| format!("{ty} %x{at}")).join(", ");
        let lines = format!(
            "{loads}%y = call {result} asm {template:?}, {constraints:?}({args})\nstore {result} %y, ptr %p3"
        );
        let slots = [0xc0f0_81ff, 0x3dcc_cccd, 0x9a41, 0];
        if let Some([simulated, ran]) = both_ways(&kernel(&lines, ""), &slots) {
            assert_eq!(simulated, ran, "{template}");
        }
    }
}

#[test]
fn other_assembly_is_not_guessed_at() {
    let templates = [
        r#""ld.global.s8 $0, [$1];", "=r,l""#,
        r#""ld.global.b32 $0, [$1+4];", "=r,l""#,
        r#""ld.global.b32 $0, [$1]; add.u32 $0, $0, 1;", "=r,l""#,
        r#""ld.global.v2.b16 $0, [$1];", "=r,l""#,
    ];
    for template in templates {
        let module =
            read(&kernel(&format!("%y = call i32 asm sideeffect {template}(ptr %p0)"), ""), |it| {
                it
            });
        let finding =
            Simulator::new(&module.unwrap()).launch("k", Launch::new(1, 1), (&mut [0u64; 4],));
        assert_eq!(finding.unwrap_err().kind(), Kind::Unsupported, "{template}");
    }
}
