//! Calls in any order on any handles. Nothing panics, and what the builder accepts, LLVM accepts.

use std::fmt;

use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, Block, Builder, F16, F32, F64, FinishedModule,
    Function, Global, I1, I8, I32, I64, Linkage, MetadataItem, Module, Operand, Operands, Ordering,
    Place, Position, Promise, Target, Type, VOID, Value,
};

use crate::operations::{atomic_operations, conversions, operations};
use crate::{Random, running, support};

struct Handles {
    types: Vec<Type>,
    values: Vec<Value>,
    blocks: Vec<Block>,
    positions: Vec<Position>,
    functions: Vec<Function>,
}

/// Handles of every kind, some of them foreign or made by a failed call.
fn handles(b: &Builder<'_>) -> Handles {
    let foreign = Module::new("foreign", Target::host());
    let stale = foreign.builder(foreign.declare("f", Type::function(VOID, &[I32])));
    let strange = [stale.params()[0], foreign.i64(1 << 40), stale.add(1, 2)];
    let record = b.named_struct("record");
    b.set_fields(record, Type::structure(&[I8, F32.array(2), record.ptr()]));
    let callee = b.function("", I32, [I32], |_, [x]| x);
    b.set_linkage(callee, Linkage::Internal);
    let mut types = vec![I1, I8, I32, I32, I64, F16, F32, F64, record, I32.vector(2), VOID];
    types.extend([callee.ty().ptr(), I32.ptr(), I8.ptr_in(AddressSpace::GLOBAL), Type::int(0)]);
    types.extend([b.named_struct("opaque").ptr(), I8.ptr().vector(2), callee.ty(), I8.array(0)]);
    Handles {
        types,
        values: [&strange[..], &[b.i32(1), callee.into()], &b.params()].concat(),
        blocks: vec![stale.current_block(), b.current_block()],
        positions: vec![stale.position(), b.position()],
        functions: vec![
            callee,
            b.current_function(),
            stale.current_function(),
            foreign.declare("", I8),
        ],
    }
}

fn act(b: &Builder<'_>, handles: &mut Handles, seed: u64) {
    use Attribute::*;
    let random = &Random::new(seed);
    let [x, y, z] = [(); 3].map(|()| random.pick(&handles.values));
    let [here, there] = [(); 2].map(|()| random.pick(&handles.blocks));
    let (ty, function) = (random.pick(&handles.types), random.pick(&handles.functions));
    let (small, name) = (random.below(3) as u32, random.pick(&["", "x", "1", "a b", "entry"]));
    let mut keep = |value| handles.values.push(value);
    match random.below(44) {
        0..3 => {
            let ty = [I32, F32, I32.vector(2)][small as usize];
            let choices = [operations(ty), atomic_operations(ty)].concat();
            keep(random.pick(&choices).1(b, [x, x, z]));
        }
        3 => conversions(x.ty(), ty).iter().take(1).for_each(|cast| keep(cast.1(b, x, ty))),
        4 | 5 => keep(random.pick(&[
            Builder::bitcast,
            Builder::pointer_cast,
            Builder::ptrtoint,
            Builder::inttoptr,
        ])(b, x, ty)),
        6 => keep(random.pick(&[Module::zero, Module::undef, Module::poison])(b, ty)),
        7 | 8 => keep(b.alloca(ty)),
        9 | 10 => keep(b.load(x)),
        11 => b.store(x, y),
        12 => keep(b.gep(x, &[b.i32(0), b.i32(small as i32), y][..=random.below(3)])),
        13 => keep(b.load_with(x, Access::new().atomic(Ordering::Acquire))),
        14 => keep(b.atomicrmw(
            random.pick(&[AtomicOp::Xchg, AtomicOp::FAdd]),
            x,
            1,
            Ordering::AcqRel,
        )),
        15 => keep(b.cmpxchg(x, y, y, Ordering::Release).0),
        16 => keep(b.extractvalue(x, small)),
        17 => keep(b.insertvalue(x, y, small)),
        18 => keep(b.aggregate(Type::structure(&[x.ty(), y.ty()]), [x, y])),
        19 => keep(b.splat(x, small)),
        20 => keep(b.select(b.eq(x, x), y, y)),
        21 => keep(b.call(x, [y])),
        22 => keep(b.only_if_used(|| b.freeze(x))),
        23 => keep(b.phi(x.ty())),
        24 => b.add_incoming(x, y, here),
        25 => keep(b.global("", Global::new(x).linkage(Linkage::Internal))),
        26 => b.memcpy(x, y, small),
        27 => keep(b.name(name, x)),
        28 => b.comment(name),
        29 => b.promise(
            x,
            [Promise::NonNull, Promise::Range(1..2), Promise::Invariant][small as usize].clone(),
        ),
        30 => b.attach(x, name, b.metadata(&[y.into(), MetadataItem::Itself])),
        31 => {
            let attributes =
                [ByVal, ReadNone, ArgMemOnly, NoUndef, ZeroExt, NoAlias, Align(8), Cold];
            let place =
                random.pick(&[Place::Function, Place::Result, Place::Param(small as usize)]);
            b.add_attribute(function, place, attributes[random.below(8)].clone());
        }
        32 => b.define(function, |inner, _| inner.ret(x)),
        33 => handles.blocks.push(b.block(name)),
        34 => handles.blocks.push(b.split_block(name)),
        35 | 36 => b.position_at_end(here),
        37 => b.position_at_start(here),
        38 => b.position_before(x),
        39 => handles.positions.push(b.position()),
        40 => b.restore(random.pick(&handles.positions)),
        41 => b.br(here),
        42 => b.cond_br(b.is_null(x), here, there),
        _ => b.switch(x, here, [(0, there), (1, here)]),
    }
}

/// The module after some actions, with every open block closed.
fn attempt(target: &Target, name: &str, actions: &[u64]) -> Option<FinishedModule> {
    let module = Module::new(name, target.clone());
    module.function(name, VOID, [I32, F32, I32.ptr()], |b, _| {
        let mut handles = handles(b);
        for &action in actions {
            act(b, &mut handles, action);
            if !handles.blocks.contains(&b.current_block()) {
                handles.blocks.push(b.current_block());
            }
        }
        for &block in &handles.blocks[1..] {
            b.position_at_end(block);
            if !b.is_terminated() {
                b.ret_void();
            }
        }
    });
    module.finish().ok()
}

#[test]
fn any_calls_are_survived_and_those_accepted_are_valid() {
    let Some([oldest, newest]) = running::extremes() else { return };
    let targets = [Target::host(), Target::nvptx64(), Target::host().with_llvm(newest)];
    let first = support::setting("LLSCRIBE_SEED", 0) as u64;
    for (offset, target) in (0..).zip(&targets) {
        let mut modules = Vec::new();
        for seed in
            (first + offset..).step_by(3).take(support::setting("LLSCRIBE_MODULES", 300) / 10)
        {
            let (name, all) =
                (format!("seed_{seed}"), Vec::from_iter(seed << 16..(seed << 16) + 150));
            assert!(attempt(target, &name, &all).is_none(), "{name} should have had a mistake");
            let mut accepted = Vec::new();
            for action in all {
                accepted.push(action);
                if attempt(target, &name, &accepted).is_none() {
                    accepted.pop();
                }
            }
            assert!(accepted.len() > 5, "{name} is too dull");
            modules.push(attempt(target, &name, &accepted).unwrap());
        }
        running::link(oldest.max(target.llvm()), &modules);
        running::link(newest, &modules);
        support::assemble(&modules[0]);
    }
}

/// An operand, a list and a message that each use the builder as they are read.
#[derive(Clone, Copy)]
struct Meddler<'b>(&'b Builder<'b>);

impl From<Meddler<'_>> for Operand {
    fn from(Meddler(b): Meddler<'_>) -> Operand {
        b.call(b.declare("meddle", Type::function(VOID, &[])), ());
        b.load(b.global("", Global::new(b.i64(1 << 40))));
        b.i32(0).into()
    }
}

impl Operands for Meddler<'_> {
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
        std::iter::repeat_n(self, 1).map(Operand::from)
    }
}

impl fmt::Display for Meddler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fail("inner");
        f.write_str("outer")
    }
}

#[test]
fn conversions_and_iterators_may_use_the_builder() {
    let module = Module::new("demo", Target::host());
    module.function("f", VOID, [I32], |b, [x]| {
        let (meddler, slot, end) = (Meddler(b), b.alloca(I32), b.block("end"));
        b.call(b.current_function(), meddler);
        b.store(b.gep(slot, meddler), b.constant(I32, meddler));
        b.memcpy(slot, slot, meddler);
        b.aggregate(I32.array(1), meddler);
        b.const_aggregate(I32.array(1), meddler);
        b.set_initializer(b.global("g", Global::declared(I32)), meddler);
        b.switch(x, end, [(meddler, end)]);
        b.position_at_end(end);
    });
    support::assemble(&module.finish().unwrap());

    let module = Module::new("demo", Target::host());
    module.function("f", VOID, [], |b, []| b.fail(Meddler(b)));
    assert_eq!(module.finish().unwrap_err().message(), "inner");
}

#[test]
fn long_chains_need_no_deep_stack() {
    const LENGTH: usize = 100_000;
    let module = Module::new("demo", Target::nvptx64());
    let link = |next, _| module.const_pointer_cast(module.global("", Global::new(next)), I8.ptr());
    (0..LENGTH).fold(module.zero(I8.ptr()), link);
    (0..LENGTH).fold(module.metadata(&[]), |inner, _| module.metadata(&[inner.into()]));
    module.function("f", I32, [I32], |b, [x]| {
        let step = |value, _| {
            let next = b.block("next");
            b.br(next);
            b.position_at_end(next);
            b.only_if_used(|| b.add(value, 1))
        };
        (0..LENGTH).fold(x, step)
    });
    assert_eq!(module.finish().unwrap().to_string().matches(" = add i32").count(), LENGTH);
}

#[test]
fn constants_nest_only_so_deep() {
    let module = Module::new("demo", Target::host());
    let wrap = |inner: Value, _| {
        let ty = module.named_struct("box");
        module.set_fields(ty, Type::structure(&[inner.ty()]));
        module.const_aggregate(ty, [inner])
    };
    module.global("g", Global::new((0..100_000).fold(module.i32(1), wrap)));
    assert!(module.finish().unwrap_err().message().contains("nests more than"));
}
