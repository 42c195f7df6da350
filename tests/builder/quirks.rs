//! A case for each quirk that `docs/targets.md` lists: what becomes of it on a target that it
//! affects, and on the first that it does not.

use llscribe::AddressSpace as Space;
use llscribe::{
    Access, AtomicOp, Attribute, BF16, Builder, Error, F16, F32, F64, FinishedModule, Global, I1,
    I8, I16, I32, I64, I128, Module, Ordering, Place, Scope, Target, Type, VOID, Value,
};

use crate::support;

enum Outcome {
    /// The first text gives way to the second.
    Rewritten(&'static str, &'static str),
    /// The text gains this.
    Gains(&'static str),
    /// The error has these words, and the case's line.
    Refused(&'static str),
}
use Outcome::*;

struct Case {
    quirk: &'static str,
    line: u32,
    affected: Target,
    spared: Option<Target>,
    outcome: Outcome,
    build: fn(&Builder<'_>),
}

macro_rules! case {
    ($quirk:literal, $affected:expr $(=> $spared:expr)?, $outcome:expr, |$b:ident| $build:expr) => {
        Case {
            quirk: $quirk,
            line: line!(),
            affected: $affected,
            spared: None$(.or(Some($spared)))?,
            outcome: $outcome,
            build: |$b| _ = $build,
        }
    };
}

fn gpu() -> Target {
    Target::nvptx64()
}

fn x86() -> Target {
    Target::from_triple("x86_64-unknown-linux-gnu")
}

/// A pointer to a type, which llc knows nothing about.
fn at(b: &Builder<'_>, ty: Type) -> Value {
    b.bitcast(b.params()[0], ty.ptr())
}

fn at_in(b: &Builder<'_>, ty: Type, space: Space) -> Value {
    b.addrspacecast(at(b, ty), ty.ptr_in(space))
}

fn get(b: &Builder<'_>, ty: Type) -> Value {
    b.load_with(at(b, ty), Access::new().volatile())
}

fn put(b: &Builder<'_>, value: Value) {
    b.store(at(b, value.ty()), value);
}

/// Calls a declared function or intrinsic on unknown arguments, and keeps any result.
fn invoke(b: &Builder<'_>, callee: impl Into<Value>, params: &[Type]) {
    let result = b.call(callee, params.iter().map(|&ty| get(b, ty)).collect::<Vec<_>>());
    if result.ty() != VOID {
        put(b, result);
    }
}

#[track_caller]
fn intrinsic(b: &Builder<'_>, name: &str, overloads: &[Type], result: Type, params: &[Type]) {
    invoke(b, b.declare_intrinsic(name, overloads, Type::function(result, params)), params);
}

#[track_caller]
fn external(b: &Builder<'_>, ty: Type, params: &[Type]) {
    let function = b.declare("g", ty);
    b.define(function, |_, _| ());
    invoke(b, function, params);
}

#[track_caller]
fn global(b: &Builder<'_>, global: Global) {
    put(b, b.ptrtoint(b.global("g", global), I64));
}

fn shared(value: Value) -> Global {
    Global::new(value).address_space(Space::SHARED)
}

fn action() -> Type {
    Type::function(VOID, &[])
}

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    use Ordering::{Acquire, Monotonic, SeqCst};
    vec![
        case!("`frem`", gpu() => x86(), Rewritten("frem", "call float @llscribe_fmod_float"), |b| put(b, b.frem(get(b, F32), get(b, F32)))),
        case!("`fma` on `half`", gpu() => gpu().with_sm(70), Rewritten("llvm.fma", "fmul double"), |b| put(b, b.fma(get(b, F16), get(b, F16), get(b, F16)))),
        case!("`minnum`, `maxnum` on `half`", x86() => gpu(), Rewritten("maxnum.f16", "maxnum.f32"), |b| put(b, b.maxnum(get(b, F16), get(b, F16)))),
        case!("`fptrunc` from `double` to `half`", x86() => gpu(), Gains("fcmp one double"), |b| put(b, b.fptrunc(get(b, F64), F16))),
        case!("Any `half` value", x86() => x86().with_llvm(15), Gains("define weak float @__gnu_h2f_ieee"), |b| put(b, b.fpext(get(b, F16), F32))),
        case!("`minimum`, `maximum`", gpu() => gpu().with_llvm(19), Rewritten("llvm.maximum", "fcmp ogt double"), |b| put(b, b.maximum(get(b, F64), get(b, F64)))),
        case!("`minimum`, `maximum` on `half`", gpu().with_llvm(19), Rewritten("llvm.minimum", "fcmp olt half"), |b| put(b, b.minimum(get(b, F16), get(b, F16)))),
        case!("`fshl`, `fshr` on 65 to 127 bits", gpu() => x86(), Refused("funnel shift of i96: use i128"), |b| { let x = get(b, Type::int(96)); put(b, b.fshl(x, x, x)) }),
        case!("`fshl`, `fshr` on a width that is no power of two", x86(), Rewritten("llvm.fshr", "urem i93"), |b| { let x = get(b, Type::int(93)); put(b, b.fshr(x, x, x)) }),
        case!("`fshl`, `fshr` on 32 or 64 bits, by a variable", gpu() => gpu().with_llvm(22), Rewritten("llvm.fshl", "urem i64"), |b| { let x = get(b, I64); put(b, b.fshl(x, x, get(b, I64))) }),
        case!("`smul_with_overflow` over 64 bits", gpu() => x86(), Rewritten("llvm.smul", "llvm.umul"), |b| put(b, b.smul_with_overflow(get(b, I128), get(b, I128)).1)),
        case!("`umul_with_overflow` on `i1`", gpu() => x86(), Rewritten("llvm.umul", "and i1"), |b| put(b, b.umul_with_overflow(get(b, I1), get(b, I1)).0)),
        case!("`mul` on `i1`", gpu() => x86(), Rewritten("mul i1", "and i1"), |b| put(b, b.mul(get(b, I1), get(b, I1)))),
        case!("Division of integers over 64 bits", gpu() => gpu().with_llvm(19), Refused("dividing i128 on a GPU"), |b| put(b, b.udiv(get(b, I128), get(b, I128)))),
        case!("A comparison with a constant NaN on the left", x86(), Rewritten("fcmp", "store i1 true"), |b| { b.set_folding(false); put(b, b.fune(f32::NAN, get(b, F32))) }),
        case!("`foeq`, `fune` of two computed values", x86() => x86().with_llvm(19), Gains("freeze i1"), |b| put(b, b.fune(get(b, F32), get(b, F32)))),
        case!("`bfloat` on a CPU", x86().with_llvm(19) => gpu().with_llvm(19), Refused("bfloat needs a GPU"), |b| put(b, b.fptrunc(get(b, F32), BF16))),
        case!("`bfloat` on a GPU", gpu() => gpu().with_llvm(19), Refused("bfloat needs with_llvm(19)"), |b| put(b, b.fptrunc(get(b, F32), BF16))),
        case!("A conversion between a float and an integer over 64 bits", gpu() => x86(), Refused("use i64 in between"), |b| put(b, b.uitofp(get(b, I128), F32))),
        case!("`fptosi_sat`, `fptoui_sat` to over 64 bits", gpu() => x86(), Refused("use i64 in between"), |b| put(b, b.fptosi_sat(get(b, F32), I128))),
        case!("`fptosi_sat`, `fptoui_sat` to `i1`", x86(), Rewritten("llvm.fptosi", "fcmp ole float"), |b| put(b, b.fptosi_sat(get(b, F32), I1))),
        case!("`fptosi`, `fptoui` to `i1`", gpu() => x86(), Rewritten("fptoui", "fcmp oge float"), |b| put(b, b.fptoui(get(b, F32), I1))),
        case!("`sitofp` from `i1`", gpu() => x86(), Rewritten("sitofp", "float -1.0, float 0.0"), |b| put(b, b.sitofp(get(b, I1), F32))),
        case!("`fpext`, `fptrunc` of a vector, from or to 16 bits", gpu() => x86(), Rewritten("fpext <", "fpext half"), |b| put(b, b.fpext(get(b, F16.vector(8)), F32.vector(8)))),
        case!("`trunc` of a vector to lanes under 8 bits", gpu() => x86(), Rewritten("trunc <", "trunc i32"), |b| put(b, b.trunc(get(b, I32.vector(4)), Type::int(4).vector(4)))),
        case!("`addrspacecast` of a vector", gpu(), Rewritten("addrspacecast <", "addrspacecast i8*"), |b| put(b, b.addrspacecast(get(b, I8.ptr().vector(2)), I8.global_ptr().vector(2)))),
        case!("An address space other than 0, 1, 3, 4 and 5", gpu() => x86(), Refused("no i8 addrspace(9)*"), |b| put(b, b.load(b.inttoptr(get(b, I64), I8.ptr_in(Space(9)))))),
        case!("`alloca_dynamic`", gpu() => x86(), Refused("use alloca"), |b| put(b, b.alloca_dynamic(I8, get(b, I32)))),
        case!("A store or an atomic update in constant memory", gpu() => x86(), Refused("cannot write to constant"), |b| b.store(at_in(b, I32, Space::CONSTANT), 1)),
        case!("`memcpy`, `memmove` or `memset` to constant memory", gpu(), Refused("cannot write to constant"), |b| b.memset(at_in(b, I32, Space::CONSTANT), 1, 4)),
        case!("`atomicrmw`, `cmpxchg` in local memory", gpu() => x86(), Refused("no atomics on local"), |b| b.atomicrmw(AtomicOp::Add, at_in(b, I32, Space::LOCAL), 1, Monotonic)),
        case!("An `atomicrmw` that the GPU lacks", gpu() => gpu().with_sm(70), Refused("lacks it on i64"), |b| b.atomicrmw(AtomicOp::Max, at(b, I64), 1, Monotonic)),
        case!("`cmpxchg` of 8 or 16 bits", gpu() => x86(), Refused("not i16: use atomic_update"), |b| b.cmpxchg(at(b, I16), 0, 1, Monotonic)),
        case!("`fence`", gpu() => x86(), Rewritten("fence", "llvm.nvvm.membar.cta"), |b| b.fence(SeqCst, Scope::Block)),
        case!("An ordering on an atomic", gpu() => x86(), Rewritten("acquire", "monotonic, align 4\n  call void @llvm.nvvm.membar.gl"), |b| put(b, b.load_with(at(b, I32), Access::new().atomic(Acquire)))),
        case!("A `byval` parameter", x86(), Gains("call void @g(i64* byval(i64)"), |b| { let g = b.function("g", VOID, [I64.ptr()], |_, _| ()); b.call(g, [at(b, I64)]); b.add_attribute(g, Place::Param(0), Attribute::ByVal) }),
        case!("`unreachable`", gpu() => gpu().with_llvm(19), Gains("@llvm.trap()\n  unreachable"), |b| b.unreachable()),
        case!("A variadic function", gpu() => x86(), Refused("variadic"), |b| external(b, Type::variadic(VOID, &[I32]), &[I32, I32])),
        case!("An empty parameter or result", gpu() => x86(), Refused("cannot pass {}"), |b| external(b, Type::function(VOID, &[Type::structure(&[])]), &[Type::structure(&[])])),
        case!("Passing odd-width integers, or vectors of `i1`, `i128` or `i8` not in fours", gpu() => x86(), Refused("can pass i24"), |b| b.call(get(b, Type::function(VOID, &[Type::int(24)]).ptr()), [1])),
        case!("A call through a cast of a function", gpu() => x86(), Refused("only as its own type"), |b| b.call(b.bitcast(b.function("g", VOID, [I32], |_, _| ()).into(), action().ptr()), ())),
        case!("`llvm.exp`, `llvm.log`, `llvm.sin`, `llvm.pow` and their kin", gpu() => x86(), Refused("use the math module"), |b| intrinsic(b, "llvm.log", &[F32], F32, &[F32])),
        case!("`llvm.roundeven`", gpu() => x86(), Refused("use rint"), |b| intrinsic(b, "llvm.roundeven", &[F32], F32, &[F32])),
        case!("The intrinsics of a warp, and `ldg`", gpu() => gpu().with_sm(70), Refused("with_sm(70)"), |b| intrinsic(b, "llvm.nvvm.vote.ballot.sync", &[], I32, &[I32, I1])),
        case!("`llvm.nvvm.redux`", gpu().with_sm(75) => gpu().with_sm(80), Refused("with_sm(80)"), |b| intrinsic(b, "llvm.nvvm.redux.sync.add", &[], I32, &[I32, I32])),
        case!("A kernel and its launch bounds", gpu(), Gains("@k, !\"maxntidx\", i32 64}"), |b| b.kernel("k", [], |b, []| b.set_max_threads(64))),
        case!("A function that is no kernel", gpu() => x86(), Gains("@g() convergent"), |b| b.function("g", VOID, [], |_, []| ())),
        case!("An indirect call, or assembly with side effects", gpu() => x86(), Gains("\"\"() convergent"), |b| b.asm(VOID, "", "", &[])),
        case!("Line tables", gpu() => x86(), Rewritten("/src/", "DebugDirectivesOnly"), |b| { b.set_line_tables(true); b.set_location("/src/model.py", 1, 1); put(b, b.i32(1)) }),
        case!("A kernel's address", gpu() => gpu().with_sm(70), Refused("the address of kernel `k`"), |b| b.store(at(b, action().ptr()), b.kernel("k", [], |_, []| ()))),
        case!("A global outside global, shared and constant memory", gpu() => x86(), Refused("a GPU's globals"), |b| global(b, Global::new(b.i32(1)).address_space(Space::LOCAL))),
        case!("A global in a section", gpu() => x86(), Refused("no sections"), |b| global(b, Global::new(b.i32(1)).section("s"))),
        case!("An initial value for shared memory", gpu(), Refused("cannot have an initial value"), |b| global(b, shared(b.i32(1)))),
        case!("A global that is one odd-width integer", gpu() => x86(), Refused("no variables of type i24"), |b| global(b, Global::new(b.constant(Type::int(24), 1)))),
        case!("A global that is one non-zero `half` or `bfloat`", gpu() => x86(), Refused("a lone half"), |b| global(b, Global::new(b.constant(F16, 1)))),
        case!("A non-zero vector of `i1` or other odd-width lanes in an initialiser", x86(), Refused("a constant <8 x i1>"), |b| global(b, Global::new(b.constant(I1.vector(8), true)))),
        case!("A vector whose length is no power of two, inside an initialiser", gpu() => x86(), Refused("after a <3 x float>"), |b| global(b, Global::new(b.aggregate(F32.vector(3).array(2), [b.constant(F32.vector(3), 1); 2])))),
        case!("The address of shared memory in an initialiser", gpu(), Refused("no fixed address"), |b| global(b, Global::new(b.global("s", shared(b.undef(I32)))))),
        case!("An address in a packed struct in an initialiser", gpu() => x86(), Refused("packed structs"), |b| global(b, Global::new(b.aggregate(Type::packed(&[I8, I8.ptr()]), (1, b.c_string("")))))),
        case!("Initialisers with a cycle of addresses", gpu() => x86(), Refused("refers to itself"), |b| { let g = b.global("g", Global::declared(I8.ptr())); b.set_initializer(g, b.const_pointer_cast(g, I8.ptr())) }),
        case!("A declaration whose name is not a legal symbol, or is taken", gpu() => x86(), Refused("would be linked as `a_b`"), |b| b.declare("a.b", action())),
        case!("Over 4,352 bytes of a kernel's parameters", gpu(), Refused("take 4360 bytes"), |b| b.kernel("k", [I64.array(545)], |_, _| ())),
        case!("Over 64 KiB of constant memory", gpu(), Refused("to 65537 bytes"), |b| global(b, Global::new(b.zero(I8.array(65537))).address_space(Space::CONSTANT))),
        case!("Over 48 KiB of static shared memory, or more in all than the GPU or the launch has", gpu(), Refused("to 49153 bytes"), |b| b.kernel("k", [I8.ptr()], |b, _| global(b, shared(b.undef(I8.array(49153)))))),
    ]
}

impl Case {
    fn on(&self, target: &Target) -> Result<FinishedModule, Error> {
        let module = Module::new("quirk", target.clone());
        module.function("f", VOID, [I8.ptr()], |b, _| (self.build)(b));
        module.finish()
    }

    fn check_affected(&self) {
        let (finished, quirk) = (self.on(&self.affected), self.quirk);
        let (gone, present) = match self.outcome {
            Refused(words) => {
                let error = finished.expect_err(quirk);
                assert!(error.message().contains(words), "{quirk}: {error}");
                return assert_eq!(error.location().line(), self.line, "{quirk}: {error}");
            }
            Rewritten(gone, present) => (Some(gone), present),
            Gains(present) => (None, present),
        };
        let module = finished.expect(quirk);
        let text = module.to_string();
        assert!(text.contains(present) && gone.is_none_or(|gone| !text.contains(gone)), "{text}");
        support::assemble(&module);
    }

    fn check_spared(&self, target: &Target) {
        let module = self.on(target).expect(self.quirk);
        let text = module.to_string();
        match self.outcome {
            Rewritten(plain, _) => assert!(text.contains(plain), "{text}"),
            Gains(added) => assert!(!text.contains(added), "{text}"),
            Refused(_) => {}
        }
        support::assemble(&module);
    }
}

#[test]
fn each_quirk_is_rewritten_or_refused_where_it_applies() {
    cases().iter().for_each(Case::check_affected);
}

#[test]
fn a_target_without_the_fault_keeps_the_plain_form() {
    for case in cases() {
        case.spared.iter().for_each(|target| case.check_spared(target));
    }
}

#[test]
fn every_quirk_has_a_case() {
    let sections = include_str!("../../docs/targets.md").split("\n## ");
    let tables = sections.filter(|section| section.starts_with("What is re"));
    let rows = tables.flat_map(|table| table.lines().filter(|line| line.starts_with('|')).skip(2));
    let mut listed: Vec<_> = rows.map(|row| row[2..].split(" | ").next().unwrap()).collect();
    let mut tested: Vec<_> = cases().iter().map(|case| case.quirk).collect();
    listed.sort_unstable();
    tested.sort_unstable();
    assert_eq!(listed, tested);
}
