//! The remainder of floats on a GPU, by long division.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[Quirk {
    name: "`frem`",
    affects: GPU,
    symptom: "llc uses an inexact formula: `1e10 % 3` gives 0",
    finds: Binary(&[BinaryOp::FRem], |_| true),
    remedy: Rewrite(call_fmod),
}];

fn call_fmod(b: &Builder<'_>, frem: &Original) -> Value {
    b.per_lane(frem.args(), |[x, y]| {
        let ty = if x.ty == F64 { F64 } else { F32 };
        let body = |b: &Builder<'_>, args: &[Value]| long_division(b, args[0], args[1]);
        let fmod = b.helper_function(&format!("fmod.{ty}"), ty, &[ty, ty], body);
        b.fptrunc(b.call(fmod, [b.fpext(x, ty), b.fpext(y, ty)]), x.ty)
    })
}

/// Subtracts `|y| * 2^k` wherever it fits, for falling `k`. Every step is exact.
fn long_division(b: &Builder<'_>, x: Value, y: Value) -> Value {
    let [entry, grow, shrink, done] =
        [b.current_block(), b.block("grow"), b.block("shrink"), b.block("done")];
    let (dividend, divisor) = (b.fabs(x), b.fabs(y));
    let defined = b.and(b.folt(dividend, f64::INFINITY), b.fogt(divisor, 0));
    let trivial = b.select(defined, x, f64::NAN);
    b.cond_br(b.and(defined, b.foge(dividend, divisor)), grow, done);

    b.position_at_end(grow);
    let (largest, steps) = (b.phi(x.ty), b.phi(I32));
    let (doubled, more_steps) = (b.fadd(largest, largest), b.add(steps, 1));
    b.cond_br(b.fole(doubled, dividend), grow, shrink);

    b.position_at_end(shrink);
    let (rest, multiple, left) = (b.phi(x.ty), b.phi(x.ty), b.phi(I32));
    let smaller = b.select(b.foge(rest, multiple), b.fsub(rest, multiple), rest);
    let (halved, fewer) = (b.fmul(multiple, 0.5), b.sub(left, 1));
    let signed = b.copysign(smaller, x);
    b.cond_br(b.ne(left, 0), shrink, done);

    b.position_at_end(done);
    let result = b.phi(x.ty);
    for (phi, first, from, next, by) in [
        (largest, divisor, entry, doubled, grow),
        (steps, b.i32(0), entry, more_steps, grow),
        (rest, dividend, grow, smaller, shrink),
        (multiple, largest, grow, halved, shrink),
        (left, steps, grow, fewer, shrink),
        (result, trivial, entry, signed, shrink),
    ] {
        b.add_incoming(phi, first, from);
        b.add_incoming(phi, next, by);
    }
    result
}
