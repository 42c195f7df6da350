//! Steps that apply one operation, conversion or comparison.

use llscribe::{Builder, Flags, I1, Type, Value};

use crate::data;
use crate::kernel::{Scope, Step};
use crate::operations::{conversions, lanes, operations, quiet, width};

pub const STEPS: &[Step] = &[
    (22, |s| apply(s, s.number_type())),
    (2, |s| apply(s, s.any_type())),
    (3, |s| s.input(s.number_type())),
    (8, plain),
    (12, convert),
    (4, reinterpret),
    (3, |s| compare(s, s.number_type())),
    (4, select),
    (4, with_flags),
    (3, member),
    (3, assemble),
    (2, shuffle),
];

pub type Binary = fn(&Builder<'_>, Value, Value) -> Value;

macro_rules! binaries {
    ($($method:ident)*) => { [$((|b, x, y| b.$method(x, y)) as $crate::arithmetic::Binary),*] };
}
pub(crate) use binaries;

fn apply(s: &Scope<'_>, ty: Type) -> Value {
    let (_, apply) = s.random.pick(&operations(ty));
    apply(s.b, [s.computed(ty), s.operand(ty), s.operand(ty)])
}

/// The commonest operations, which llc combines with their neighbours.
fn plain(s: &Scope<'_>) -> Value {
    let ty = s.number_type();
    let op = match ty.scalar().is_int() {
        true => s.random.pick(&binaries!(add sub mul and or xor)),
        false => s.random.pick(&binaries!(fadd fsub fmul fdiv)),
    };
    let [x, y] = [s.computed(ty), s.operand(ty)];
    if s.random.one_in(4) { op(s.b, y, x) } else { op(s.b, x, y) }
}

pub fn predicate(s: &Scope<'_>, ty: Type) -> Binary {
    match ty.scalar().is_int() {
        true => s.random.pick(&binaries!(eq ne ult ule ugt uge slt sle sgt sge)),
        false => s.random.pick(&binaries!(
            foeq fone folt fole fogt foge ford fueq fune fult fule fugt fuge funo
        )),
    }
}

pub fn compare(s: &Scope<'_>, ty: Type) -> Value {
    predicate(s, ty)(s.b, s.computed(ty), s.operand(ty))
}

fn select(s: &Scope<'_>) -> Value {
    let ty = s.any_type();
    let condition = match ty.lanes() {
        Some(lanes) if s.random.one_in(2) => compare(s, s.number_type().scalar().vector(lanes)),
        _ => s.condition(),
    };
    s.b.select(condition, s.operand(ty), s.operand(ty))
}

fn convert(s: &Scope<'_>) -> Value {
    let from = s.number_type();
    let to = match s.random.below(4) {
        0 => data::integer_type(&s.random),
        1 => data::float_type(&s.random, s.b.target().llvm() >= 19),
        _ => s.number_type().scalar(),
    };
    let (x, to) = (s.computed(from), from.with_scalar(to));
    match conversions(from, to) {
        [] => x,
        all => s.random.pick(all).1(s.b, x, to),
    }
}

/// A `bitcast`, which must not show the bits of a NaN.
fn reinterpret(s: &Scope<'_>) -> Value {
    let mut x = s.computed(s.number_type());
    if x.ty().scalar().is_float() {
        x = s.b.select(s.b.funo(x, x), s.b.zero(x.ty()), x);
    }
    let bits = width(x) * lanes(x);
    let mut scalars = vec![I1, Type::int(bits.min(128)), s.number_type().scalar()];
    scalars.extend([8, 16, 32, 64].map(Type::int));
    scalars
        .retain(|it| it.bits().is_some_and(|lane| bits.is_multiple_of(lane) && bits <= 32 * lane));
    let scalar = if scalars.is_empty() { x.ty().scalar() } else { s.random.pick(&scalars) };
    let count = bits / scalar.bits().unwrap();
    let result = s.b.bitcast(x, if count == 1 { scalar } else { scalar.vector(count) });
    if scalar.is_float() { quiet(s.b, result) } else { result }
}

/// An operation with a promise, whose result is used only where that holds.
fn with_flags(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.integer_type());
    let (x, y) = (s.computed(ty), s.operand(ty));
    let count = crate::idioms::shift_count(s, ty);
    let (nsw, nuw, exact) = (b.with(Flags::NSW), b.with(Flags::NUW), b.with(Flags::EXACT));
    let (result, broken) = match s.random.below(9) {
        0 => (nsw.add(x, y), b.sadd_with_overflow(x, y).1),
        1 => (nuw.add(x, y), b.ult(b.add(x, y), x)),
        2 => (nsw.sub(x, y), b.ssub_with_overflow(x, y).1),
        3 => (nuw.sub(x, y), b.ult(x, y)),
        4 => (nsw.mul(x, y), b.smul_with_overflow(x, y).1),
        5 => (nuw.mul(x, y), b.umul_with_overflow(x, y).1),
        6 => (nsw.shl(x, count), b.ne(b.ashr(b.shl(x, count), count), x)),
        7 => (nuw.shl(x, count), b.ne(b.lshr(b.shl(x, count), count), x)),
        _ => (exact.ashr(x, count), b.ne(b.shl(b.ashr(x, count), count), x)),
    };
    let to = ty.with_scalar(Type::int((width(x) * s.random.size(1..=2) as u32).min(128)));
    let wide = if s.random.one_in(2) { b.sext(result, to) } else { b.zext(result, to) };
    b.select(broken, s.operand(to), wide)
}

/// Takes a member out of a vector or an aggregate, or replaces it.
fn member(s: &Scope<'_>) -> Value {
    let (b, whole) = (s.b, s.computed(s.any_type()));
    let members = data::members(whole.ty());
    if members.is_empty() {
        return b.splat(whole, s.random.pick(&[2, 4]));
    }
    let at = s.random.below(members.len());
    match (whole.ty().lanes(), s.random.one_in(3)) {
        (Some(_), false) => b.extractelement(whole, at as u32),
        (Some(_), true) => b.insertelement(whole, s.operand(members[at]), at as u32),
        (None, false) => b.extractvalue(whole, at as u32),
        (None, true) => b.insertvalue(whole, s.operand(members[at]), at as u32),
    }
}

fn assemble(s: &Scope<'_>) -> Value {
    let ty = match s.random.one_in(3) {
        true => Type::structure(&[s.number_type(), s.number_type()]),
        false => s.number_type().scalar().vector(s.random.pick(&[2, 2, 3, 4, 4])),
    };
    s.b.aggregate(ty, Vec::from_iter(data::members(ty).into_iter().map(|it| s.operand(it))))
}

fn shuffle(s: &Scope<'_>) -> Value {
    let ty = s.number_type();
    let count = ty.lanes().unwrap_or(s.random.pick(&[2, 4]));
    let (ty, chosen) = (ty.scalar().vector(count), s.random.pick(&[count, count, 2, 4]));
    let lanes = Vec::from_iter((0..chosen).map(|_| s.random.below(2 * count as usize) as u32));
    s.b.shufflevector(s.computed(ty), s.operand(ty), &lanes)
}
