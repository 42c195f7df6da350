//! Steps with branches, loops and calls, and those that threads take together.

use llscribe::gpu::Axis;
use llscribe::{
    AddressSpace, AtomicOp, Attribute, Function, Global, I32, I64, Linkage, Place, Type, VOID,
    Value,
};

use crate::data;
use crate::kernel::{Scope, Step, THREADS};
use crate::operations::width;

pub const STEPS: &[Step] =
    &[(4, branch), (2, switch), (3, repeat), (3, call), (1, call_by_value), (3, exchange)];

fn branch(s: &Scope<'_>) -> Value {
    let ty = s.any_type();
    s.b.if_else(s.condition(), || s.nested(ty, &[]), || s.nested(ty, &[]))
}

fn switch(s: &Scope<'_>) -> Value {
    let (value, ty) = (s.computed(s.integer_type().scalar()), s.any_type());
    let dense = s.random.one_in(2);
    let case = |number| if dense { number } else { data::edge_bits(&s.random, value.ty()) };
    let cases = (0..s.random.size(1..=6).into()).map(|it| case(it) & data::mask(width(value)));
    let cases: std::collections::BTreeSet<u128> = cases.collect();
    let constants = s.random.one_in(2);
    s.b.match_(value, cases, |_| if constants { s.constant(ty) } else { s.operand(ty) })
}

fn repeat(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.any_type());
    let count = if s.random.one_in(2) { s.index(4) } else { b.i32(s.random.size(1..=3) as i32) };
    let count = b.zext_or_trunc(count, s.random.pick(&[I32, I64, llscribe::I8]));
    b.fold_with(..count, s.operand(ty), |counter, state, iteration| {
        if s.random.one_in(3) {
            b.if_(s.condition(), || iteration.break_(state));
        }
        s.nested(ty, &[counter, state])
    })
}

/// A function whose first two parameters are the buffers, and whose body `last` ends.
fn function(
    s: &Scope<'_>,
    result: Type,
    params: &[Type],
    last: impl FnOnce(&Scope<'_>, &[Value]) -> Option<Value>,
) -> Function {
    let params = [&s.buffers.map(Value::ty)[..], params].concat();
    let function = s.b.function("", result, params, |b, args| {
        let inner = Scope::new(b, s.kernel, [args[0], args[1]], s.random.bits());
        Vec::from_iter(last(&inner, &args[2..]))
    });
    s.b.set_linkage(function, s.random.pick(&[Linkage::Internal, Linkage::External]));
    if s.random.one_in(2) {
        s.b.add_attribute(function, Place::Function, Attribute::NoInline);
    }
    function
}

fn call(s: &Scope<'_>) -> Value {
    let (b, types) = (s.b, [(); 3].map(|()| s.any_type()));
    let (params, result) = (&types[..s.random.size(1..=3) as usize], types[0]);
    let define = || function(s, result, params, |inner, args| Some(inner.nested(result, args)));
    let callee = match s.random.below(4) {
        0 => b.select(s.condition(), define(), define()),
        1 => widening(s, define(), result, params).into(),
        _ => define().into(),
    };
    let args = params.iter().map(|&ty| s.operand(ty));
    b.call(callee, s.buffers.into_iter().chain(args).collect::<Vec<_>>())
}

/// Says how a function's integers are widened when they are passed, as C's front ends do.
fn widening(s: &Scope<'_>, function: Function, result: Type, params: &[Type]) -> Function {
    let places = (2..).map(Place::Param).zip(params).chain([(Place::Result, &result)]);
    for (place, _) in places.filter(|it| it.1.is_int()) {
        let attribute = if s.random.one_in(2) { Attribute::SignExt } else { Attribute::ZeroExt };
        s.b.add_attribute(function, place, attribute);
    }
    function
}

/// Passes a copy of an aggregate, which the callee changes and gives back, padding and all.
fn call_by_value(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, data::aggregate_type(&s.random, || s.number_type()));
    let bytes = llscribe::I8.array(b.size_of(ty));
    let callee = function(s, VOID, &[ty.ptr()], |inner, args| {
        let byte = inner.at(args[0], 0, llscribe::I8);
        if inner.random.one_in(2) {
            let changed = inner.b.gep(byte, [inner.index(b.size_of(ty) as u32)]);
            inner.b.store(changed, inner.operand(llscribe::I8));
        }
        inner.b.memcpy(inner.output_address(bytes).0, byte, b.size_of(ty));
        None
    });
    b.add_attribute(callee, Place::Param(2), Attribute::ByVal);
    let original = b.alloca(ty);
    b.memcpy(original, s.input_address(bytes).0, b.size_of(ty));
    b.call(callee, [s.buffers[0], s.buffers[1], original]);
    b.load(s.at(original, 0, llscribe::I8))
}

/// A value from other threads.
fn exchange(s: &Scope<'_>) -> Value {
    let (b, x) = (s.b, s.computed(s.number_type()));
    if !s.together.get() {
        return x;
    }
    let shared = |ty| b.global("", Global::new(b.undef(ty)).address_space(AddressSpace::SHARED));
    let thread = b.thread_id(Axis::X);
    match s.random.below(if b.target().sm().is_some() { 9 } else { 4 }) {
        0 => b.barrier_count(s.condition()),
        1 => b.xor(b.barrier_all(s.condition()), b.barrier_any(s.condition())),
        2 => {
            let slots = shared(x.ty().array(THREADS.into()));
            b.store(b.gep(slots, (0, thread)), x);
            b.barrier();
            b.load(b.gep(slots, (0, s.index(THREADS))))
        }
        3 => {
            let total = shared(s.random.pick(&[I32, I64]));
            b.if_(b.eq(thread, 0), || b.store(total, 0));
            b.barrier();
            let op = s.random.pick(&[AtomicOp::Add, AtomicOp::Xor, AtomicOp::Min, AtomicOp::UMax]);
            b.atomic_combine(op, total, s.operand(total.ty().pointee().unwrap()));
            b.barrier();
            b.load(total)
        }
        4 => b.warp().ballot(s.condition()),
        5 => b.xor(b.warp().all(s.condition()), b.warp().any(s.condition())),
        6 => b.warp().shuffle(x, s.index(THREADS)),
        7 => b.warp().shuffle_xor(x, s.random.below(32) as u32),
        _ => b.warp().shuffle_down(b.warp().shuffle_up(x, s.index(4)), 1),
    }
}
