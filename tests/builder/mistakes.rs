//! Mistakes, each on one line, with words that their errors must have.

use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, BF16, Builder, CallOptions, Convention, Error, F16,
    F32, F64, FinishedModule, Flags, Global, I1, I8, I32, I64, I128, Linkage, MetadataItem, Module,
    Ordering, Place, Promise, Scope, Target, Type, VOID, Value,
};

/// Computed values for a mistake to misuse.
#[derive(Clone, Copy)]
struct Given {
    int: Value,
    float: Value,
    /// Points to `{ i32, float }`.
    pair: Value,
    /// Points to `i32`.
    slot: Value,
}

pub struct Mistake {
    line: u32,
    words: &'static str,
    make: fn(&Builder<'_>, Given) -> Option<Value>,
}

impl Mistake {
    /// Makes the mistake, and gives what the wrong call gave, if that is a value.
    pub fn make(&self, b: &Builder<'_>) -> Value {
        let pair = b.alloca(Type::structure(&[I32, F32]));
        let slot = b.struct_gep(pair, 0);
        let given = Given { int: b.load(slot), float: b.load(b.struct_gep(pair, 1)), pair, slot };
        (self.make)(b, given).unwrap_or(given.int)
    }

    pub fn check(&self, finished: Result<FinishedModule, Error>) {
        let error = finished.expect_err(self.words);
        assert!(error.message().contains(self.words), "{error} lacks {:?}", self.words);
        assert_eq!(
            (error.location().file(), error.location().line()),
            (file!(), self.line),
            "{error}"
        );
    }
}

macro_rules! wrong {
    ($words:literal, |$b:ident, $v:pat_param| $call:expr) => {
        Mistake {
            line: line!(),
            words: $words,
            make: |$b, $v| (&$call as &dyn std::any::Any).downcast_ref().copied(),
        }
    };
}

fn other() -> Module {
    Module::new("other", Target::host())
}

fn action() -> Type {
    Type::function(VOID, &[])
}

/// Runs `build` in one arm of a branch.
fn in_arm<R>(b: &Builder<'_>, build: impl FnOnce() -> R) -> R {
    let (arm, join) = (b.block("arm"), b.block("join"));
    b.cond_br(b.bool(true), arm, join);
    b.position_at_end(arm);
    let result = build();
    b.br(join);
    b.position_at_end(join);
    result
}

/// Moves on to a new block, and gives the one that branches to it.
fn onward(b: &Builder<'_>) -> llscribe::Block {
    let (from, next) = (b.current_block(), b.block("next"));
    b.br(next);
    b.position_at_end(next);
    from
}

/// Runs `build` just before an instruction.
fn before<R>(b: &Builder<'_>, instruction: Value, build: impl FnOnce() -> R) -> R {
    let saved = b.position();
    b.position_before(instruction);
    let result = build();
    b.restore(saved);
    result
}

#[rustfmt::skip]
pub static MISTAKES: &[Mistake] = &[
    // The verifier's rules, in order.
    wrong!("block `open` has no terminator", |b, _| b.block("open")),
    wrong!("no value for block", |b, _| (onward(b), b.phi(I32)).1),
    wrong!("does not branch to `next`", |b, v| b.phi_of([(v.int, onward(b)), (v.int, b.current_block())])),
    wrong!("two values come from block", |b, v| { let from = onward(b); b.phi_of([(v.int, from), (b.i32(1), from)]) }),
    wrong!("which comes after it", |b, v| before(b, v.int, || b.add(v.int, 1))),
    wrong!("can be reached without passing `arm`", |b, v| b.add(in_arm(b, || b.mul(v.int, 3)), 1)),
    wrong!("phi: uses the mul", |b, v| { let x = in_arm(b, || b.mul(v.int, 3)); b.phi_of([(x, onward(b))]) }),
    wrong!("function `f` needs a body", |b, _| b.set_linkage(b.declare("f", action()), Linkage::Internal)),
    wrong!("global `g` needs a value", |b, _| b.global("g", Global::declared(I32).linkage(Linkage::Weak))),
    wrong!("its builder was never dropped", |b, _| std::mem::forget(b.builder(b.declare("f", action())))),
    wrong!("lays out a constant <3 x i1> wrongly", |b, _| b.global("g", Global::new(b.constant(I1.vector(3), true)))),
    wrong!("`llvm.trap` can only be called", |b, _| b.variable("", b.declare_intrinsic("llvm.trap", &[], action()).into())),
    wrong!("would be linked as `a_b`", |b, _| b.declare("a\nb", action())),
    wrong!("byval copies under 4 GiB", |b, _| b.add_attribute(b.declare("f", Type::function(VOID, &[I8.array(1 << 32).ptr()])), Place::Param(0), Attribute::ByVal)),
    wrong!("`wchar_size` holds an integer", |b, _| b.add_named_metadata("llvm.module.flags", b.metadata(&[b.i32(1).into(), "wchar_size".into(), "4".into()]))),
    wrong!("two strings", |b, _| b.add_named_metadata("llvm.linker.options", b.metadata(&["-lm".into()]))),
    // Types and constants.
    wrong!("i0 is no type", |b, _| b.zero(Type::int(0))),
    wrong!("i129 is no type", |b, v| b.zext(v.int, Type::int(129))),
    wrong!("cannot be an element", |b, _| b.alloca(VOID.array(2))),
    wrong!("more than 2^60 bytes", |b, _| b.alloca(I64.array(u64::MAX))),
    wrong!("nests at most", |b, _| b.zero((0..100_000).fold(I8, |ty, _| ty.array(1)))),
    wrong!("has no size until", |b, _| { let ty = b.named_struct("T"); b.set_fields(ty, Type::structure(&[ty])) }),
    wrong!("bfloat needs", |b, v| b.fptrunc(v.float, BF16)),
    wrong!("300 does not fit in i8", |b, _| b.constant(I8, 300)),
    wrong!("-1 does not fit in unsigned i32", |b, v| b.udiv(v.int, -1)),
    wrong!("does not fit in signed i32", |b, v| b.slt(v.int, u32::MAX)),
    wrong!("does not fit in half", |b, _| b.constant(F16, 1e5)),
    wrong!("is not exact in float", |b, v| b.fadd(v.float, 16_777_217)),
    wrong!("the literal 0.5 cannot have type i32", |b, v| b.mul(v.int, 0.5)),
    wrong!("no other operand to take a type from", |b, _| b.add(1, 2)),
    wrong!("has 2 members, but 3 are given", |b, _| b.const_aggregate(I8.array(2), [1, 2, 3])),
    wrong!("must be a constant", |b, v| b.global("g", Global::new(v.int))),
    // Handles.
    wrong!("the constant belongs to another module", |b, v| b.add(v.int, other().i32(1))),
    wrong!("the function belongs to another module", |b, _| b.set_linkage(other().declare("f", action()), Linkage::Weak)),
    wrong!("the metadata belongs to another module", |b, v| b.attach(v.int, "k", other().metadata(&[]))),
    wrong!("the i32 belongs to another function", |b, v| b.function("f", I32, [], |_, []| v.int)),
    wrong!("the block belongs to another function", |b, _| b.function("f", VOID, [], |inner, []| inner.br(b.current_block()))),
    wrong!("the position belongs to another function", |b, _| b.function("f", VOID, [], |inner, []| inner.restore(b.position()))),
    // Operations.
    wrong!("fadd: operands are float and i32", |b, v| b.fadd(v.float, v.int)),
    wrong!("add: needs integers, but got float", |b, v| b.add(v.float, v.float)),
    wrong!("cannot carry exact", |b, v| b.with(Flags::EXACT).add(v.int, 2)),
    wrong!("the condition is i32", |b, v| b.select(v.int, v.int, 0)),
    wrong!("i64 is not narrower than i32", |b, v| b.trunc(v.int, I64)),
    wrong!("differ in size", |b, v| b.bitcast(v.float, F64)),
    wrong!("use addrspacecast", |b, v| b.bitcast(v.slot, I32.global_ptr())),
    wrong!("no even number of bytes", |b, v| b.bswap(b.trunc(v.int, I8))),
    wrong!("has no lane 2", |b, v| b.extractelement(b.splat(v.int, 2), 2)),
    wrong!("only 4 lanes", |b, v| b.shufflevector(b.splat(v.int, 2), b.zero(I32.vector(2)), &[4])),
    wrong!("there is no member 2", |b, v| b.extractvalue(b.load(v.pair), 2)),
    // Memory.
    wrong!("there is no member 2", |b, v| b.struct_gep(v.pair, 2)),
    wrong!("needs a constant index", |b, v| b.gep(v.pair, (0, v.int))),
    wrong!("too many indices", |b, v| b.gep(v.pair, [0, 1, 0])),
    wrong!("cannot write float through i32*", |b, v| b.store(v.slot, v.float)),
    wrong!("needs a pointer first", |b, v| b.store(v.int, v.slot)),
    wrong!("a power of two", |b, v| b.load_with(v.slot, Access::new().align(3))),
    wrong!("use memcpy", |b, _| b.load(b.alloca(I8.array(1 << 20)))),
    wrong!("a load cannot release", |b, v| b.load_with(v.slot, Access::new().atomic(Ordering::Release))),
    wrong!("no atomic fadd on i32", |b, v| b.atomicrmw(AtomicOp::FAdd, v.slot, 1, Ordering::SeqCst)),
    wrong!("would order nothing", |b, _| b.fence(Ordering::Monotonic, Scope::Device)),
    // Blocks.
    wrong!("has its terminator already", |b, _| b.function("f", VOID, [], |b, []| (b.ret_void(), b.br(b.block("x"))).0)),
    wrong!("use split_block", |b, v| before(b, v.int, || b.unreachable())),
    wrong!("nothing can branch to the entry block", |b, _| b.function("f", VOID, [], |b, []| b.br(b.current_block()))),
    wrong!("case -1 appears twice", |b, v| { let to = b.block("to"); b.switch(v.int, to, [(-1, to), (0xffff_ffff_i64, to)]) }),
    wrong!("returns i32, but no value", |b, _| b.function("f", I32, [], |_, []| ())),
    wrong!("perhaps by folding", |b, _| b.position_before(b.i32(1))),
    // Functions.
    wrong!("`f` is defined twice", |b, _| [0, 1].map(|_| b.function("f", VOID, [], |_, []| ()))),
    wrong!("`f` has type void ()", |b, _| [VOID, I32].map(|result| b.declare("f", Type::function(result, &[])))),
    wrong!("is a global variable", |b, _| (b.global("f", Global::declared(I8)), b.declare("f", action()))),
    wrong!("argument 0: expected i32, but got float", |b, v| b.call(b.declare("f", Type::function(I8, &[I32])), [v.float])),
    wrong!("takes 0 arguments, but 1", |b, v| b.call(b.declare("f", action()), [v.int])),
    wrong!("result of a void call", |b, _| b.freeze(b.call(b.declare("f", action()), ()))),
    wrong!("follows ccc", |b, _| b.call_with(b.declare("f", action()), (), &CallOptions::new().convention(Convention::Fast))),
    wrong!("LLVM's own namespace", |b, _| b.declare("llvm.sqtr.f32", Type::function(F32, &[F32]))),
    wrong!("LLVM has no intrinsic llvm.sqtr", |b, _| b.declare_intrinsic("llvm.sqtr", &[F32], Type::function(F32, &[F32]))),
    wrong!("with_llvm(19)", |b, _| b.declare_intrinsic("llvm.tanh", &[F32], Type::function(F32, &[F32]))),
    wrong!("noalias cannot describe a function", |b, _| b.add_attribute(b.declare("f", action()), Place::Function, Attribute::NoAlias)),
    wrong!("has 2 inputs, but 1", |b, v| b.asm(I32, "", "=r,r,r", &[v.int])),
    // Metadata.
    wrong!("NonNull cannot describe a load of i32", |b, v| b.promise(v.int, Promise::NonNull)),
    wrong!("is empty or all", |b, v| b.promise(v.int, Promise::Range(0..1 << 32))),
    wrong!("`range` holds pairs of bounds", |b, v| b.attach(v.int, "range", b.metadata(&[]))),
    wrong!("holds one string", |b, _| b.add_named_metadata("llvm.ident", b.metadata(&[MetadataItem::Null]))),
    wrong!("a module flag holds", |b, _| b.add_named_metadata("llvm.module.flags", b.metadata(&[]))),
    wrong!("`k` is set already", |b, _| [1, 2].map(|n| b.add_named_metadata("llvm.module.flags", b.metadata(&[b.i32(1).into(), "k".into(), b.i32(n).into()])))),
];

fn shared(b: &Builder<'_>, ty: Type) -> Value {
    b.global("", Global::new(b.undef(ty)).address_space(AddressSpace::SHARED))
}

/// What the baseline GPU refuses, in a kernel.
#[rustfmt::skip]
static ON_A_GPU: &[Mistake] = &[
    wrong!("static shared memory", |b, _| b.load(b.gep(b.global("s", Global::new(b.undef(I8.array(50_000))).address_space(AddressSpace::SHARED)), [0, 0]))),
    wrong!("refers to itself", |b, _| { let g = b.global("g", Global::declared(I8.ptr())); b.set_initializer(g, b.const_pointer_cast(g, I8.ptr())) }),
    wrong!("no fixed address", |b, _| b.global("g", Global::new(shared(b, I32)))),
    wrong!("packed structs", |b, _| b.global("g", Global::new(b.aggregate(Type::packed(&[I8, I8.ptr()]), (1, b.c_string("")))))),
    wrong!("cannot have an initial value", |b, _| b.global("s", Global::new(b.i32(0)).address_space(AddressSpace::SHARED))),
    wrong!("PTX has no sections", |b, _| b.global("g", Global::declared(I8).section("s"))),
    wrong!("the address of kernel", |b, _| b.variable("", b.current_function().into())),
    wrong!("use a pointer to them", |b, _| b.kernel("big", [I64.array(600)], |_, _| ())),
    wrong!("only the host can launch", |b, _| b.call(b.current_function(), ())),
    wrong!("would be linked as `a_b`", |b, _| b.declare("a.b", action())),
    wrong!("cannot pass {}", |b, _| b.declare("f", Type::function(Type::structure(&[]), &[]))),
    wrong!("variadic", |b, _| b.declare("printf", Type::variadic(I32, &[]))),
    wrong!("only as its own type", |b, _| b.call(b.bitcast(b.declare("f", action()).into(), Type::function(I8, &[]).ptr()), ())),
    wrong!("different memories", |b, v| b.addrspacecast(b.addrspacecast(v.slot, I32.global_ptr()), I32.ptr_in(AddressSpace::SHARED))),
    wrong!("cannot write to constant memory", |b, v| b.store(b.addrspacecast(v.slot, I32.ptr_in(AddressSpace::CONSTANT)), 0)),
    wrong!("with_llvm(19)", |b, v| b.udiv(b.zext(v.int, I128), 3)),
    wrong!("use i64 in between", |b, v| b.fptosi(v.float, I128)),
    wrong!("with_sm(70)", |b, _| b.atomicrmw(AtomicOp::FAdd, shared(b, F64), 1.0, Ordering::Monotonic)),
    wrong!("use atomic_update", |b, _| b.cmpxchg(shared(b, I8), 0, 1, Ordering::Monotonic)),
    wrong!("use the math module", |b, _| b.declare_intrinsic("llvm.exp2", &[F32], Type::function(F32, &[F32]))),
    wrong!("use rint", |b, _| b.declare_intrinsic("llvm.roundeven", &[F32], Type::function(F32, &[F32]))),
    wrong!("with_sm(70)", |b, _| b.declare_intrinsic("llvm.nvvm.bar.warp.sync", &[], Type::function(VOID, &[I32]))),
    wrong!("use alloca", |b, v| b.alloca_dynamic(I8, v.int)),
];

#[test]
fn each_mistake_is_reported_at_its_line() {
    for mistake in MISTAKES {
        let module = Module::new("demo", Target::host());
        module.function("main", VOID, [], |b, []| _ = mistake.make(b));
        mistake.check(module.finish());
    }
}

#[test]
fn a_gpu_refuses_what_some_llc_or_ptxas_would() {
    for mistake in ON_A_GPU {
        let module = Module::new("demo", Target::nvptx64());
        module.kernel("main", [], |b, []| _ = mistake.make(b));
        mistake.check(module.finish());
    }
}

#[test]
fn a_stray_use_names_its_definition_too() {
    let module = Module::new("demo", Target::host());
    let mut line = 0;
    module.function("f", I32, [I32], |b, [x]| {
        let inner;
        (inner, line) = (in_arm(b, || b.mul(x, 3)), line!());
        b.add(inner, 1)
    });
    let error = module.finish().unwrap_err();
    assert!(error.message().starts_with(&format!("add: uses the mul of {}:{line},", file!())));
    assert_eq!(error.location().line(), line + 1);
}
