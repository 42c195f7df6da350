//! Faults in arithmetic on `half` and `bfloat`, and in converting to and from them.

use super::opaque::opaque;
use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Module, Original, Value};
use crate::ir::data::*;
use crate::ir::rules::Intrinsic::*;
use crate::ir::target::Family;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`fma` on `half`",
        affects: ANY.before_sm(70),
        symptom: "llc computes in `float` and rounds twice",
        finds: CallOf(&[Fma], gives_half),
        remedy: Rewrite(fma_in_double),
    },
    Quirk {
        name: "`fma` on `bfloat`",
        affects: ANY.before_sm(80),
        symptom: "llc computes in `float` and rounds twice",
        finds: CallOf(&[Fma], |it| it.inst.ty.scalar() == BF16),
        remedy: Rewrite(fma_rounded_to_odd),
    },
    Quirk {
        name: "`sitofp`, `uitofp` from over 24 bits to `bfloat`",
        affects: ANY.before_sm(90),
        symptom: "llc goes by way of `float` and rounds twice",
        finds: Cast(&[CastOp::SIToFP, CastOp::UIToFP], |it| {
            it.inst.ty.scalar() == BF16 && width(it.operand_type(0)) > 24
        }),
        remedy: Rewrite(convert_with_sticky_bit),
    },
    Quirk {
        name: "`bitcast` to or from `bfloat`, in a module that has `half` too",
        affects: GPU.before_llvm(21),
        symptom: "llc 20 fails on a cast between the two",
        finds: Cast(&[CastOp::BitCast], |it| {
            [it.inst.ty, it.operand_type(0)].iter().any(|ty| ty.scalar() == BF16)
                && it.data.used_types.contains_key(&F16)
                && !(it.operand_type(0).scalar() == I16 && it.is_hidden(0))
                && !(it.inst.ty.scalar() == I16 && it.is_only_hidden())
        }),
        remedy: Rewrite(|b, it| {
            let (x, to) = (it.arg(0), it.result.ty);
            let bits = if to.scalar() == BF16 { to } else { x.ty }.with_scalar(I16);
            b.bitcast(opaque(b, b.bitcast(x, bits)), to)
        }),
    },
    Quirk {
        name: "`minnum`, `maxnum` on `half`",
        affects: CPU,
        symptom: "llc 15 crashes on 8 lanes for x86-64",
        finds: CallOf(&[Minnum, Maxnum], gives_half),
        remedy: Rewrite(extremum_in_float),
    },
    Quirk {
        name: "`fptrunc` from `double` to `half`",
        affects: X86,
        symptom: "llc calls a function whose convention changed in LLVM 15",
        finds: Cast(&[CastOp::FPTrunc], |it| gives_half(it) && width(it.operand_type(0)) == 64),
        remedy: Rewrite(round_to_odd_first),
    },
    Quirk {
        name: "`fptrunc` from `double` to `bfloat`",
        affects: CPU,
        symptom: "llc rounds twice, or calls a function that libgcc 12 lacks",
        finds: Cast(&[CastOp::FPTrunc], |it| {
            it.inst.ty.scalar() == BF16 && width(it.operand_type(0)) == 64
        }),
        remedy: Rewrite(round_to_odd_first),
    },
    Quirk {
        name: "Any `bfloat` value",
        affects: only("x86-64, RISC-V", |it| matches!(it.family(), Family::X86_64 | Family::RiscV)),
        symptom: "llc calls a conversion that libgcc 12 lacks",
        finds: Anywhere,
        remedy: RewriteModule(define_rounding_to_bfloat),
    },
    Quirk {
        name: "Any `half` value",
        affects: X86.before_llvm(15),
        symptom: "llc calls two conversions that libgcc lacks",
        finds: Anywhere,
        remedy: RewriteModule(define_conversions),
    },
];

fn fma_in_double(b: &Builder<'_>, fma: &Original) -> Value {
    b.per_lane(fma.args(), |lanes| {
        let [x, y, z] = lanes.map(|lane| b.fpext(lane, F64));
        b.fptrunc(b.fadd(b.fmul(x, y), z), F16)
    })
}

fn fma_rounded_to_odd(b: &Builder<'_>, fma: &Original) -> Value {
    b.per_lane(fma.args(), |lanes| b.fptrunc(b.fma_to_odd(lanes.map(|it| b.fpext(it, F64))), BF16))
}

/// Keeps the top 24 bits of the magnitude, which a `float` holds, and sets the last if any follow.
fn convert_with_sticky_bit(b: &Builder<'_>, cast: &Original) -> Value {
    let is_signed = cast.op == Op::Cast(CastOp::SIToFP);
    b.per_lane(cast.args(), |[x]| {
        let magnitude = if is_signed { b.abs(x) } else { x };
        let below = b.usub_sat(width(x.ty) - 24, b.ctlz(magnitude));
        let dropped = b.sub(b.shl(1, below), 1);
        let sticky = b.add(b.and(magnitude, dropped), dropped);
        let rounded = b.uitofp(b.and(b.or(magnitude, sticky), b.not(dropped)), F32);
        let signed =
            if is_signed { b.select(b.slt(x, 0), b.fneg(rounded), rounded) } else { rounded };
        b.fptrunc(signed, BF16)
    })
}

fn extremum_in_float(b: &Builder<'_>, call: &Original) -> Value {
    let [x, y] = call.args().map(|arg| b.fpext(arg, arg.ty.with_scalar(F32)));
    let extremum = if call.intrinsic == Some(Maxnum) { b.maxnum(x, y) } else { b.minnum(x, y) };
    b.fptrunc(extremum, call.result.ty)
}

/// Goes by way of a `float` whose last bit is set if any was lost, so that the second rounding
/// gives what a single one would.
fn round_to_odd_first(b: &Builder<'_>, cast: &Original) -> Value {
    let [x] = cast.args();
    let (float, int) = (x.ty.with_scalar(F32), x.ty.with_scalar(I32));
    let nearest = b.fptrunc(x, float);
    let back = b.fpext(nearest, x.ty);
    let rounded_away = b.zext(b.fogt(b.fabs(back), b.fabs(x)), int);
    let toward_zero = b.sub(b.bitcast(nearest, int), rounded_away);
    let odd = b.or(toward_zero, b.zext(b.fone(back, x), int));
    b.fptrunc(b.bitcast(odd, float), cast.result.ty)
}

/// The definition is weak, so that many modules can each bring it.
fn define_rounding_to_bfloat(module: &Module) {
    const NAME: &str = "__truncsfbf2";
    if !module.data.borrow().used_types.contains_key(&BF16) || module.get_function(NAME).is_some() {
        return;
    }
    let function = module.function(NAME, BF16, [F32], |b, [float]| {
        b.comment("llc calls this for bfloat.");
        let bits = b.bitcast(float, I32);
        let to_even = b.add(b.add(bits, 0x7fff), b.and(b.lshr(bits, 16), 1));
        let rounded = b.select(b.funo(float, float), b.or(bits, 0x40_0000), to_even);
        b.bitcast(b.trunc(b.lshr(rounded, 16), I16), BF16)
    });
    module.set_linkage(function, Linkage::Weak);
}

const WHY: &str = "llc 14 calls this for half.";

/// The definitions are weak, so that many modules can each bring them.
fn define_conversions(module: &Module) {
    let names = ["__gnu_h2f_ieee", "__gnu_f2h_ieee"];
    let data = module.data.borrow();
    let has_half = |body: &Body| {
        let constants = body.insts.all_operands().iter().map(|&it| data.constant_type(it));
        body.insts.iter().map(|inst| inst.ty).chain(constants).any(|ty| ty.scalar() == F16)
    };
    let needed = data.used_types.contains_key(&F16) && data.bodies().any(has_half);
    if needed && !names.iter().any(|&name| data.names.contains_key(name)) {
        drop(data);
        let widen = module.function(names[0], F32, [I16], half_to_float);
        let narrow = module.function(names[1], I16, [F32], float_to_half);
        module.add_attribute(narrow, Place::Result, Attribute::ZeroExt);
        [widen, narrow].into_iter().for_each(|it| module.set_linkage(it, Linkage::Weak));
    }
}

fn half_to_float(b: &Builder<'_>, [half]: [Value; 1]) -> Value {
    b.comment(WHY);
    let bits = b.zext(half, I32);
    let magnitude = b.and(bits, 0x7fff);
    let subnormal = b.bitcast(b.fmul(b.uitofp(magnitude, F32), 1.0 / 16_777_216.0), I32);
    let bias = b.select(b.ult(magnitude, 0x7c00), b.i32(112 << 23), 224 << 23);
    let unsigned = b.select(b.ult(magnitude, 0x400), subnormal, b.add(b.shl(magnitude, 13), bias));
    b.bitcast(b.or(unsigned, b.shl(b.and(bits, 0x8000), 16)), F32)
}

fn float_to_half(b: &Builder<'_>, [float]: [Value; 1]) -> Value {
    b.comment(WHY);
    let bits = b.bitcast(float, I32);
    let magnitude = b.and(bits, 0x7fff_ffff);
    // Adding 0.5 rounds to a multiple of 2^-24.
    let subnormal = b.and(b.bitcast(b.fadd(b.bitcast(magnitude, F32), 0.5), I32), 0x7ff);
    // This moves the exponent's bias and rounds to even.
    let kept = b.lshr(magnitude, 13);
    let normal = b.lshr(b.add(b.add(magnitude, 0xfff - (112 << 23)), b.and(kept, 1)), 13);
    let finite = b.select(b.ult(magnitude, 113 << 23), subnormal, normal);
    let number = b.select(b.ugt(finite, 0x7c00), 0x7c00, finite);
    let result = b.select(b.ugt(magnitude, 0x7f80_0000), b.or(b.and(kept, 0x1ff), 0x7e00), number);
    b.trunc(b.or(result, b.and(b.lshr(bits, 16), 0x8000)), I16)
}
