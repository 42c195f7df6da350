//! Every operation of the builder, each guarded so that it is defined on all inputs.

#![allow(dead_code, reason = "each test binary uses its own part")]

use llscribe::{
    Access, AtomicOp, Builder, F32, Flags, Global, I1, I8, I32, I64, Linkage, Ordering, Scope,
    Type, TypeKind, Value,
};

/// Takes three values of one type, and uses as many as it needs.
pub type Apply = fn(&Builder<'_>, [Value; 3]) -> Value;
pub type Convert = fn(&Builder<'_>, Value, Type) -> Value;

macro_rules! operations {
    ($($method:ident($($arg:ident),*))* ; |$b:ident, $x:ident, $y:ident, $z:ident| $($name:ident: $body:expr,)*) => {
        &[
            $((stringify!($method), |b, [$($arg,)* ..]| b.$method($($arg),*)),)*
            $((stringify!($name), #[allow(unused_variables)] |$b, [$x, $y, $z]| $body),)*
        ]
    };
}

const INTEGER: &[(&str, Apply)] = operations! {
    add(x, y) sub(x, y) mul(x, y) and(x, y) or(x, y) xor(x, y) neg(x) not(x)
    eq(x, y) ne(x, y) ult(x, y) ule(x, y) ugt(x, y) uge(x, y) slt(x, y) sle(x, y) sgt(x, y) sge(x, y)
    abs(x) smin(x, y) smax(x, y) umin(x, y) umax(x, y)
    sadd_sat(x, y) uadd_sat(x, y) ssub_sat(x, y) usub_sat(x, y)
    ctpop(x) ctlz(x) cttz(x) bitreverse(x) fshl(x, y, z) fshr(x, y, z);
    |b, x, y, z|
    udiv: b.udiv(x, b.umax(y, 1)),
    urem: b.urem(x, b.umax(y, 1)),
    sdiv: signed_division(b, x, y, |x, y| b.sdiv(x, y)),
    srem: signed_division(b, x, y, |x, y| b.srem(x, y)),
    udiv_by_constant: b.udiv(x, 7.min(u128::MAX >> (128 - width(x)))),
    srem_by_constant: if width(x) > 3 { b.srem(x, -7) } else { x },
    shl: b.shl(x, b.umin(y, width(x) - 1)),
    lshr: b.lshr(x, b.umin(y, width(x) - 1)),
    ashr: b.ashr(x, b.umin(y, width(x) - 1)),
    rotate_left: b.fshl(x, x, y),
    rotate_right: b.fshr(x, x, y),
    rotate_by_constant: b.fshl(x, x, 77 & (u128::MAX >> (128 - width(x)))),
    add_nuw: b.with(Flags::NUW).add(b.and(x, y), b.and(x, b.not(y))),
    sub_nsw: b.with(Flags::NSW).sub(x, b.and(x, y)),
    lshr_exact: b.with(Flags::EXACT).lshr(b.shl(x, width(x) / 2), width(x) / 2),
    bswap: if width(x).is_multiple_of(16) { b.bswap(x) } else { x },
    expect: b.expect(x, 0),
    sadd_with_overflow: flagged(b, b.sadd_with_overflow(x, y)),
    uadd_with_overflow: flagged(b, b.uadd_with_overflow(x, y)),
    ssub_with_overflow: flagged(b, b.ssub_with_overflow(x, y)),
    usub_with_overflow: flagged(b, b.usub_with_overflow(x, y)),
    smul_with_overflow: flagged(b, b.smul_with_overflow(x, y)),
    umul_with_overflow: flagged(b, b.umul_with_overflow(x, y)),
    select_lanes: b.select(b.ult(x, y), y, z),
};

const FLOAT: &[(&str, Apply)] = operations! {
    fadd(x, y) fsub(x, y) fmul(x, y) fdiv(x, y) frem(x, y) fneg(x)
    foeq(x, y) fone(x, y) folt(x, y) fole(x, y) fogt(x, y) foge(x, y) ford(x, y)
    fueq(x, y) fune(x, y) fult(x, y) fule(x, y) fugt(x, y) fuge(x, y) funo(x, y)
    sqrt(x) fabs(x) floor(x) ceil(x) ftrunc(x) round(x) rint(x)
    minimum(x, y) maximum(x, y) fma(x, y, z);
    |b, x, y, z|
    // The sign of a NaN, and which of two zeros is smaller, are left open.
    copysign: b.copysign(x, b.select(b.funo(y, y), 1.0, y)),
    minnum: b.fadd(b.minnum(quiet(b, x), quiet(b, y)), 0.0),
    maxnum: b.fadd(b.maxnum(quiet(b, x), quiet(b, y)), 0.0),
    fmuladd: b.fmuladd(x, -1.0, y),
    chain: b.fsub(b.fadd(b.fmul(x, y), z), x),
    constant: b.fmul(x, 0.1),
    select_lanes: b.select(b.folt(x, y), y, z),
    bits: b.bitcast(b.select(b.funo(x, x), 2.5, x), x.ty().with_scalar(Type::int(width(x)))),
};

const VECTOR: &[(&str, Apply)] = operations! {;
    |b, x, y, z|
    extractelement: b.extractelement(x, lanes(x) - 1),
    insertelement: b.insertelement(x, b.extractelement(y, 0), lanes(x) / 2),
    extract_any_lane: b.extractelement(x, b.urem(digit(b, y), lanes(x))),
    insert_any_lane: b.insertelement(x, b.extractelement(z, 0), b.urem(digit(b, y), lanes(x))),
    shufflevector: b.shufflevector(x, y, &(0..2 * lanes(x)).rev().step_by(2).collect::<Vec<_>>()),
    splat: b.splat(b.extractelement(x, 0), lanes(x)),
    flatten: match width(x) * lanes(x) {
        bits @ ..=128 if x.ty().scalar().is_int() => b.bitcast(b.not(b.bitcast(x, Type::int(bits))), x.ty()),
        _ => x,
    },
};

const ANY: &[(&str, Apply)] = operations! {
    freeze(x);
    |b, x, y, z|
    copy: x,
    select: b.select(b.trunc(digit(b, z), I1), x, y),
    phi: choose(b, b.trunc(digit(b, z), I1), x, y),
    literal: sample(b, x.ty(), 9),
    zero: b.zero(x.ty()),
    call: {
        let name = format!("second {}", x.ty());
        let second = b.get_function(&name);
        let second = second.unwrap_or_else(|| b.function(&name, x.ty(), [I8, x.ty()], |_, [_, x]| x));
        b.set_linkage(second, Linkage::Internal);
        b.call(second, (1, x))
    },
    volatile: through(b, b.alloca(x.ty()), x, Access::new().volatile()),
    unaligned: through(b, b.alloca(x.ty()), x, Access::new().align(1).volatile()),
    global: {
        let global = Global::new(sample(b, x.ty(), 9)).linkage(Linkage::Internal);
        b.load_with(b.global("", global), Access::new().volatile())
    },
    memcpy: {
        let (from, to) = (b.variable("from", x), b.variable("to", y));
        b.memcpy(to.address(), from.address(), b.size_of(x.ty()));
        to.get(b)
    },
    memset: {
        let slot = b.variable("slot", x);
        b.memset(slot.address(), 0, b.size_of(x.ty()));
        slot.get(b)
    },
    memmove: {
        let slots = b.variable("slots", b.aggregate(x.ty().array(3), [x, y, z])).address();
        b.memmove(b.gep(slots, [0, 1]), slots, 2 * b.size_of(x.ty()));
        b.load(b.inbounds_gep(slots, (0, b.urem(digit(b, z), 3))))
    },
    member: b.extractvalue(b.aggregate(Type::structure(&[I8, x.ty()]), (3, x)), 1),
};

const SCALAR_INTEGER: &[(&str, Apply)] = operations! {;
    |b, x, y, z|
    switch: {
        let [zero, other, join] = ["zero", "other", "join"].map(|name| b.block(name));
        let from = b.current_block();
        let cases = [(0, zero), (-1, join), (2, join), (3, zero), (4, join), (5, zero)];
        b.switch(x, other, cases.into_iter().take(if width(x) > 3 { 6 } else { 2 }));
        for block in [zero, other] {
            b.position_at_end(block);
            b.br(join);
        }
        b.position_at_end(join);
        b.phi_of([(x, from), (y, zero), (z, other)])
    },
    pointer: b.ptrtoint(b.gep(b.inttoptr(x, I8.ptr()), [y]), x.ty()),
    assume: {
        b.assume(b.ule(b.and(x, y), x));
        x
    },
};

macro_rules! atomics {
    ($($op:ident $ordering:ident)*) => {
        &[$((concat!("atomic ", stringify!($op)), |b, [x, y, _]| {
            let slot = cell(b, x);
            let old = b.atomicrmw(AtomicOp::$op, slot, y, Ordering::$ordering);
            b.select(b.trunc(digit(b, y), I1), old, b.load(slot))
        }),)*]
    };
}

const ATOMIC_INTEGER: &[(&str, Apply)] = atomics! {
    Add Monotonic Sub Acquire And Release Nand AcqRel Or SeqCst Xor Monotonic
    Max Monotonic Min Monotonic UMax Monotonic UMin Monotonic Xchg SeqCst
};
const ATOMIC_FLOAT: &[(&str, Apply)] = atomics! { FAdd Monotonic FSub SeqCst Xchg AcqRel };
const ATOMIC: &[(&str, Apply)] = operations! {;
    |b, x, y, z|
    atomic_load_and_store: {
        let slot = cell(b, y);
        b.store_with(slot, x, Access::new().atomic(Ordering::Release));
        b.fence(Ordering::SeqCst, Scope::Device);
        b.load_with(slot, Access::new().atomic(Ordering::Acquire))
    },
    cmpxchg: if x.ty().is_float() { x } else {
        let slot = cell(b, x);
        b.sub(flagged(b, b.cmpxchg(slot, y, z, Ordering::AcqRel)), b.load(slot))
    },
};

/// The operations that suit a type, other than atomic ones.
pub fn operations(ty: Type) -> Vec<(&'static str, Apply)> {
    chosen([
        (INTEGER, ty.scalar().is_int()),
        (FLOAT, ty.scalar().is_float()),
        (VECTOR, ty.lanes().is_some()),
        (SCALAR_INTEGER, ty.is_int()),
        (ANY, true),
    ])
}

/// The atomic operations on a type. Each works on a global, so only one thread may run it.
pub fn atomic_operations(ty: Type) -> Vec<(&'static str, Apply)> {
    let atomic = matches!(ty.bits(), Some(8 | 16 | 32 | 64));
    let [int, float] = [ty.is_int(), ty.is_float()].map(|suits| atomic && suits);
    chosen([(ATOMIC_INTEGER, int), (ATOMIC_FLOAT, float), (ATOMIC, atomic)])
}

fn chosen<T: Copy, const N: usize>(groups: [(&[T], bool); N]) -> Vec<T> {
    groups.into_iter().filter(|group| group.1).flat_map(|group| group.0).copied().collect()
}

/// The conversions between two types of equally many lanes.
pub fn conversions(from: Type, to: Type) -> &'static [(&'static str, Convert)] {
    match (from.scalar().is_float(), to.scalar().is_float()) {
        _ if from == to || from.scalar().bits().and(to.scalar().bits()).is_none() => &[],
        (false, false) => &[
            ("zext_or_trunc", |b, x, to| b.zext_or_trunc(x, to)),
            ("sext_or_trunc", |b, x, to| b.sext_or_trunc(x, to)),
        ],
        (false, true) => {
            &[("uitofp", |b, x, to| b.uitofp(x, to)), ("sitofp", |b, x, to| b.sitofp(x, to))]
        }
        (true, false) => &[
            ("fptoui_sat", |b, x, to| b.fptoui_sat(x, to)),
            ("fptosi_sat", |b, x, to| b.fptosi_sat(x, to)),
            ("fptoui", |b, x, to| b.fptoui(b.fabs(in_range(b, x, to)), to)),
            ("fptosi", |b, x, to| b.fptosi(in_range(b, x, to), to)),
        ],
        (true, true) if from.scalar().bits() == to.scalar().bits() => &[],
        (true, true) => &[("fpcast", |b, x, to| b.fpcast(x, to))],
    }
}

/// One of sixteen telling constants of a type.
pub fn sample(b: &llscribe::Module, ty: Type, which: u32) -> Value {
    let members = |types: &mut dyn Iterator<Item = Type>| {
        let members = types.zip(0..).map(|(member, at)| sample(b, member, which + 5 * at));
        b.const_aggregate(ty, members.collect::<Vec<_>>())
    };
    let bits = match ty.kind() {
        TypeKind::Vector { element, lanes, .. } => {
            return members(&mut (0..lanes).map(|_| element));
        }
        TypeKind::Array { element, len, .. } => return members(&mut (0..len).map(|_| element)),
        TypeKind::Struct { fields, .. } => return members(&mut fields.iter().copied()),
        _ => ty.bits().unwrap_or(1),
    };
    let (all, noise) = (u128::MAX >> (128 - bits), 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835_u128);
    let (largest, noise) = (all >> 1, noise.rotate_left(7 * which) & all);
    let pattern = match (which % 16, ty.is_float()) {
        (at @ ..6, _) => [0, 1, all, largest, largest + 1, 7 & all][at as usize],
        (at @ ..9, false) => [2, u128::from(bits), (1 << (bits / 2)) + 1][at as usize - 6] & all,
        (at @ ..14, true) => {
            // Just above a tie of half, which rounding to float first would turn into one.
            let near_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
            let numbers = [f64::INFINITY, -2.5, 0.5, 0.1, near_tie, 65504.0, -129.75, 3.0];
            return b.constant(ty, numbers[at as usize - 6]);
        }
        _ => noise,
    };
    b.const_bits(ty, pattern)
}

/// An `i64` that depends on all of a value but the bits of its NaNs.
pub fn digest(b: &Builder<'_>, x: Value) -> Value {
    let mixed = |count: u32, member: &dyn Fn(u32) -> Value| {
        (0..count).fold(b.i64(0), |sum, at| mix(b, sum, digest(b, member(at))))
    };
    match x.ty().kind() {
        TypeKind::Vector { lanes, .. } => mixed(lanes, &|at| b.extractelement(x, at)),
        TypeKind::Array { len, .. } => mixed(len as u32, &|at| b.extractvalue(x, at)),
        TypeKind::Struct { fields, .. } => mixed(fields.len() as u32, &|at| b.extractvalue(x, at)),
        TypeKind::Int(..=64) => b.zext(x, I64),
        TypeKind::Int(_) => mix(b, b.trunc(b.lshr(x, 64), I64), b.trunc(x, I64)),
        _ => b.select(b.funo(x, x), -1, b.zext(b.bitcast(x, Type::int(width(x))), I64)),
    }
}

pub fn mix(b: &Builder<'_>, sum: Value, next: Value) -> Value {
    b.add(b.mul(b.xor(sum, b.lshr(sum, 29)), 0x2545_f491_4f6c_dd1d_u64), next)
}

/// Runs `body` at least once, with a counter and a carried value.
pub fn repeat(
    b: &Builder<'_>,
    count: u32,
    initial: Value,
    body: impl FnOnce(Value, Value) -> Value,
) -> Value {
    let [from, top, done] = [b.current_block(), b.block("top"), b.block("done")];
    b.br(top);
    b.position_at_end(top);
    let (counter, state) = (b.phi_of([(b.i32(0), from)]), b.phi_of([(initial, from)]));
    let (result, next) = (body(counter, state), b.add(counter, 1));
    b.add_incoming(counter, next, b.current_block());
    b.add_incoming(state, result, b.current_block());
    b.cond_br(b.ult(next, count), top, done);
    b.position_at_end(done);
    result
}

/// `select`, by a branch and a phi.
fn choose(b: &Builder<'_>, condition: Value, x: Value, y: Value) -> Value {
    let [from, then, join] = [b.current_block(), b.block("then"), b.block("join")];
    b.cond_br(condition, then, join);
    b.position_at_end(then);
    b.store_with(b.alloca(F32), 1.0, Access::new().volatile());
    b.br(join);
    b.position_at_end(join);
    b.phi_of([(x, then), (y, from)])
}

pub fn width(x: Value) -> u32 {
    x.ty().scalar().bits().unwrap_or(1)
}

pub fn lanes(x: Value) -> u32 {
    x.ty().lanes().unwrap_or(1)
}

/// An `i32` that depends on the first number in a value.
pub fn digit(b: &Builder<'_>, x: Value) -> Value {
    match x.ty().kind() {
        TypeKind::Vector { .. } => digit(b, b.extractelement(x, 0)),
        TypeKind::Array { len: 1.., .. } | TypeKind::Struct { fields: [_, ..], .. } => {
            digit(b, b.extractvalue(x, 0))
        }
        _ if x.ty().is_float() => b.zext(b.fogt(x, 0.25), I32),
        TypeKind::Int(_) => b.zext_or_trunc(x, I32),
        _ => b.i32(0),
    }
}

fn signed_division(
    b: &Builder<'_>,
    x: Value,
    y: Value,
    divide: impl Fn(Value, Value) -> Value,
) -> Value {
    let overflows = b.and(b.eq(x, 1u128 << (width(x) - 1)), b.eq(y, -1));
    let undefined = b.or(overflows, b.eq(y, 0));
    divide(b.select(undefined, 0, x), b.select(undefined, -1, y))
}

fn flagged(b: &Builder<'_>, (value, flag): (Value, Value)) -> Value {
    b.xor(value, b.sext(flag, value.ty()))
}

pub fn quiet(b: &Builder<'_>, x: Value) -> Value {
    b.select(b.funo(x, x), f64::NAN, x)
}

/// `x` if the signed integer type can hold it, and otherwise 0.
pub fn in_range(b: &Builder<'_>, x: Value, to: Type) -> Value {
    let exponent = (to.scalar().bits().unwrap_or(1) - 1).min(if width(x) > 16 { 127 } else { 15 });
    b.select(b.folt(b.fabs(x), 2f64.powi(exponent as i32)), x, 0.0)
}

fn through(b: &Builder<'_>, slot: Value, x: Value, access: Access) -> Value {
    b.store_with(slot, x, access);
    b.load_with(slot, access)
}

/// Memory that holds `x`, and on which a GPU has atomics too.
fn cell(b: &Builder<'_>, x: Value) -> Value {
    let slot = b.global("", Global::new(b.zero(x.ty())).linkage(Linkage::Internal));
    b.store(slot, x);
    slot
}
