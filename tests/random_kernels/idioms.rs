//! Steps that write the patterns which llc replaces by one instruction.

use llscribe::{Flags, I1, Type, Value};

use crate::arithmetic::{binaries, compare, predicate};
use crate::data::{self, mask};
use crate::kernel::{Scope, Step};
use crate::operations::{in_range, width};

pub const STEPS: &[Step] = &[
    (4, guarded_shift),
    (4, shift),
    (5, bit_field),
    (2, whole_quotient),
    (2, insert_field),
    (6, extremum),
    (2, clamp),
    (2, magnitude),
    (1, mask_by_sign),
    (1, spread_bit),
    (2, rotate),
    (4, widening),
    (2, pack),
    (3, divide),
    (3, logic),
    (3, round_trip),
    (3, float_neighbours),
];

/// A number below the width of a type, as a constant.
fn position(s: &Scope<'_>, ty: Type) -> u32 {
    let width = ty.scalar().bits().unwrap();
    let anywhere = s.random.below(width as usize) as u32;
    s.random.pick(&[anywhere, anywhere, anywhere / 8 * 8, width - 1, width / 2, 1 % width])
}

/// A count that is below the width.
pub fn shift_count(s: &Scope<'_>, ty: Type) -> Value {
    let most = ty.scalar().bits().unwrap() - 1;
    match s.random.below(4) {
        0 => s.b.and(s.computed(ty), most),
        1 => s.b.umin(s.computed(ty), most),
        _ => s.b.constant(ty, position(s, ty)),
    }
}

fn shift(s: &Scope<'_>) -> Value {
    let ty = s.integer_type();
    s.random.pick(&binaries!(shl lshr ashr))(s.b, s.operand(ty), shift_count(s, ty))
}

/// A shift that gives something else for a count of the width or more. The count may be wider.
fn guarded_shift(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let other = Type::int(s.random.pick(&[8, 32, 64]));
    let count = s.computed(if s.random.one_in(3) { x.ty().with_scalar(other) } else { x.ty() });
    let shifted = s.random.pick(&binaries!(shl lshr ashr))(b, x, b.zext_or_trunc(count, x.ty()));
    let instead = s.random.pick(&[b.zero(x.ty()), b.zero(x.ty()), b.ashr(x, width(x) - 1)]);
    match s.random.one_in(2) {
        true => b.select(b.ult(count, width(x)), shifted, instead),
        false => b.select(b.ugt(count, width(x) - 1), instead, shifted),
    }
}

/// A constant with one run of ones.
fn run_of_ones(s: &Scope<'_>, ty: Type, start: u32) -> Value {
    s.b.const_bits(ty, mask(position(s, ty) + 1) << start & mask(ty.scalar().bits().unwrap()))
}

fn bit_field(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.integer_type());
    let (x, right) = (s.computed(ty), s.random.pick(&binaries!(lshr ashr)));
    let start = b.constant(ty, position(s, ty));
    match s.random.below(5) {
        0 | 1 => b.and(right(b, x, start), run_of_ones(s, ty, 0)),
        2 => right(b, b.and(x, run_of_ones(s, ty, position(s, ty))), start),
        3 => right(b, b.shl(x, position(s, ty)), start),
        _ => {
            let narrow = ty.with_scalar(Type::int(position(s, ty).max(1)));
            extend(s, b.trunc(right(b, x, start), narrow), ty)
        }
    }
}

/// Clears the low bits of a number, which others may use too, and then drops them.
fn whole_quotient(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let (ty, bits) = (x.ty(), position(s, x.ty()));
    let cleared = match s.random.below(4) {
        0 => b.and(x, b.not(b.const_bits(ty, mask(bits + 1) >> 1))),
        1 => b.sub(x, b.and(x, b.const_bits(ty, mask(bits + 1) >> 1))),
        2 => b.shl(x, bits),
        _ => b.shl(s.random.pick(&binaries!(lshr ashr))(b, x, shift_count(s, ty)), bits),
    };
    s.offer(cleared);
    let it = b.with(s.random.pick(&[Flags::EXACT, Flags::NONE]));
    let can_divide = bits + 1 < width(x) && width(x) <= 64;
    match s.random.below(4) {
        0 if can_divide => it.sdiv(cleared, b.const_bits(ty, 1 << bits)),
        1 if can_divide => it.udiv(cleared, b.const_bits(ty, 1 << bits)),
        2 => it.lshr(cleared, bits),
        _ => it.ashr(cleared, bits),
    }
}

fn insert_field(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.integer_type());
    let start = position(s, ty);
    let field = run_of_ones(s, ty, start);
    b.or(b.and(s.computed(ty), b.not(field)), b.and(b.shl(s.computed(ty), start), field))
}

fn extend(s: &Scope<'_>, x: Value, to: Type) -> Value {
    if s.random.one_in(2) { s.b.sext(x, to) } else { s.b.zext(x, to) }
}

fn choose_by_comparing(s: &Scope<'_>, x: Value, y: Value) -> Value {
    let [left, right] = s.random.pick(&[[x, y], [y, x]]);
    let condition = predicate(s, x.ty())(s.b, left, right);
    match condition.ty() == I1 && s.random.one_in(8) {
        true => s.b.if_else(condition, || x, || y),
        false => s.b.select(condition, x, y),
    }
}

fn extremum(s: &Scope<'_>) -> Value {
    let ty = s.number_type();
    let bound = if s.random.one_in(4) { s.b.zero(ty) } else { s.operand(ty) };
    choose_by_comparing(s, s.computed(ty), bound)
}

fn clamp(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.number_type()));
    let (ty, zero) = (x.ty(), b.zero(x.ty()));
    if ty.scalar().is_float() {
        let one = b.constant(ty, 1);
        return match s.random.below(3) {
            0 => b.minimum(b.maximum(x, zero), one),
            1 => b.maximum(b.fma(x, s.operand(ty), s.operand(ty)), zero),
            _ => choose_by_comparing(s, choose_by_comparing(s, x, zero), one),
        };
    }
    let most = run_of_ones(s, ty, 0);
    let least = s.random.pick(&[zero, b.not(most), s.constant(ty)]);
    if s.random.one_in(2) { b.smin(b.smax(x, least), most) } else { b.smax(b.smin(x, most), least) }
}

fn magnitude(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.number_type()));
    let negated = if x.ty().scalar().is_int() { b.neg(x) } else { b.fneg(x) };
    b.select(predicate(s, x.ty())(b, x, b.zero(x.ty())), negated, x)
}

fn mask_by_sign(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let (negative, ones) = (b.slt(x, 0), run_of_ones(s, x.ty(), 0));
    if s.random.one_in(2) {
        b.select(negative, ones, 0)
    } else {
        b.and(b.sext(negative, x.ty()), ones)
    }
}

/// One bit of a number, which then stands for a whole mask.
fn spread_bit(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let (ty, at) = (x.ty(), position(s, x.ty()));
    let bit = match s.random.below(4) {
        0 => b.lshr(x, width(x) - 1),
        1 => b.and(b.lshr(x, at), 1),
        2 => b.zext(b.trunc(b.lshr(x, at), ty.with_scalar(I1)), ty),
        _ => b.zext(b.ne(b.and(x, b.const_bits(ty, 1 << at)), 0), ty),
    };
    let ones = run_of_ones(s, ty, 0);
    match s.random.below(3) {
        0 => b.and(b.neg(bit), ones),
        1 => b.mul(bit, ones),
        _ => b.select(b.eq(bit, 0), 0, ones),
    }
}

fn rotate(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let (count, most) = (shift_count(s, x.ty()), width(x) - 1);
    let low = if s.random.one_in(3) { s.computed(x.ty()) } else { x };
    let rest = match s.random.one_in(2) {
        true => b.lshr(low, b.and(b.neg(count), most)),
        false => b.lshr(b.lshr(low, most.min(1)), b.sub(most, count)),
    };
    s.random.pick(&binaries!(or or add xor))(b, b.shl(x, count), rest)
}

/// Arithmetic in a wider type, of which one half may be kept.
fn widening(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let bits = s.random.pick(&[2 * width(x), 2 * width(x), 32, 64]).clamp(width(x), 128);
    let (narrow, wide) = (x.ty(), x.ty().with_scalar(Type::int(bits)));
    let y = if s.random.one_in(4) { s.constant(wide) } else { extend(s, s.operand(narrow), wide) };
    let op = s.random.pick(&binaries!(mul mul mul add sub smin umax));
    let result = op(b, extend(s, x, wide), y);
    match s.random.below(5) {
        0 => b.add(result, s.operand(wide)),
        1 => b.trunc(b.lshr(result, bits - width(x)), narrow),
        2 => extend(s, predicate(s, wide)(b, extend(s, x, wide), y), narrow),
        3 => b.shl(extend(s, x, wide), position(s, wide)),
        _ => result,
    }
}

/// Puts a word together from the bytes or halves of others.
fn pack(s: &Scope<'_>) -> Value {
    let (b, bits) = (s.b, s.random.pick(&[8, 8, 16, 32]));
    let count = s.random.pick(&[2, 4]);
    let (part, word) = (Type::int(bits), Type::int(bits * count));
    let source = s.computed(word);
    (0..count).fold(b.zero(word), |whole, at| {
        let taken = || b.trunc(b.lshr(source, bits * s.random.below(count as usize) as u32), part);
        let part = if s.random.one_in(2) { taken() } else { s.operand(part) };
        b.or(whole, b.shl(b.zext(part, word), bits * at))
    })
}

/// Division by a constant or by a small number, and a quotient beside its remainder.
fn divide(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.integer_type()));
    let ty = x.ty();
    if width(x) < 3 || width(x) > 64 && b.target().llvm() < 19 {
        return x;
    }
    let positive = b.const_bits(ty, (data::edge_bits(&s.random, ty.scalar()) >> 1).max(2));
    let small = || b.add(b.and(s.computed(ty), mask(width(x) / 2)), 2);
    let divisor = if s.random.one_in(3) && width(x) > 3 { small() } else { positive };
    let divisor = if s.random.one_in(4) { b.neg(divisor) } else { divisor };
    let [quotient, remainder] = s.random.pick(&[binaries!(udiv urem), binaries!(sdiv srem)]);
    match s.random.below(4) {
        0 => quotient(b, x, divisor),
        1 => remainder(b, x, divisor),
        2 => b.eq(remainder(b, x, divisor), 0),
        _ => b.xor(quotient(b, x, divisor), remainder(b, x, divisor)),
    }
}

/// Conditions that are combined, and used as numbers.
fn logic(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.number_type());
    let (x, flags) = (s.computed(ty), ty.with_scalar(I1));
    let [first, second] = [(); 2].map(|()| match s.random.one_in(3) {
        true => compare(s, ty),
        false => predicate(s, ty)(b, x, s.operand(ty)),
    });
    let both = match s.random.below(4) {
        0 => b.select(first, second, s.operand(flags)),
        1 => predicate(s, flags)(b, first, second),
        _ => s.random.pick(&binaries!(and or xor))(b, first, second),
    };
    match (s.random.one_in(2), ty.scalar().is_int()) {
        (true, _) => both,
        (_, true) => s.random.pick(&binaries!(add sub and mul))(b, x, extend(s, both, ty)),
        (_, false) => b.uitofp(both, ty),
    }
}

/// From an integer to a float and back, or the other way.
fn round_trip(s: &Scope<'_>) -> Value {
    let (b, float) = (s.b, s.float_type());
    let precision = data::fraction_bits(float.scalar()).unwrap() + 1;
    let widths = [8, 16, 32, 64, precision, precision + 1, precision + 2];
    let [from, to] = [(); 2].map(|()| float.with_scalar(Type::int(s.random.pick(&widths))));
    if s.random.one_in(3) {
        return b.sitofp(b.fptosi(in_range(b, s.computed(float), to), to), float);
    }
    let (x, signed) = (s.computed(from), s.random.one_in(2));
    let there = if signed { b.sitofp(x, float) } else { b.uitofp(x, float) };
    let limit = 2f64.powi(to.scalar().bits().unwrap() as i32 - 1);
    let wide = b.fpext(there, float.with_scalar(llscribe::F64));
    let (back, least) = s.random.pick(&[(b.fptosi(there, to), -limit), (b.fptoui(there, to), 0.0)]);
    b.select(b.and(b.foge(wide, least), b.folt(wide, limit)), back, 0)
}

/// Float operations that llc folds into each other.
fn float_neighbours(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.float_type());
    let (x, y) = (s.computed(ty), s.operand(ty));
    let op = s.random.pick(&binaries!(fadd fsub fmul fdiv minimum maximum));
    let wide = ty.with_scalar(if width(x) == 16 { llscribe::F32 } else { llscribe::F64 });
    match s.random.below(7) {
        0 => b.fneg(op(b, x, y)),
        1 => op(b, b.fneg(x), b.fabs(y)),
        2 => b.fptrunc(op(b, b.fpext(x, wide), b.fpext(y, wide)), ty),
        3 => b.fdiv(1, b.sqrt(x)),
        4 => b.fneg(b.fma(b.fneg(x), y, s.operand(ty))),
        5 => op(b, x, b.constant(ty, s.random.pick(&[0.0, -0.0, 1.0, -1.0, 2.0, 0.5]))),
        _ => op(b, b.constant(ty, s.random.pick(&[0.0, -0.0, 1.0])), x),
    }
}
