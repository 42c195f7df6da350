//! A case for each quirk that `docs/targets.md` lists: what becomes of it on a target that it
//! affects, and on the first that it does not.

use std::panic::catch_unwind;

use llscribe::AddressSpace as Space;
use llscribe::debug::Specialized;
use llscribe::linking::{Comdat, ThreadLocal};
use llscribe::{
    Access, AtomicOp, Attribute, BF16, Builder, Convention, Error, F16, F32, F64, FinishedModule,
    Flags, Global, I1, I8, I16, I32, I64, I128, Linkage, Module, Ordering, Place, Scope, Target,
    Type, VOID, Value,
};
use llscribe::{F80, F128, MetadataItem, PTR};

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

fn machine(triple: &str) -> Target {
    Target::from_triple(triple)
}

/// The two operands of an operation.
fn pair(b: &Builder<'_>, ty: Type) -> (Value, Value) {
    (get(b, ty), get(b, ty))
}

/// A definition `g` with an attribute on its one parameter.
fn with_param(b: &Builder<'_>, ty: Type, attribute: Attribute) {
    let function = b.function("g", VOID, [ty], |b, _| b.barrier());
    b.add_attribute(function, Place::Param(0), attribute);
}

fn arm() -> Target {
    machine("armv7-unknown-linux-gnueabihf")
}

fn windows() -> Target {
    machine("x86_64-pc-windows-msvc")
}

/// The address of a new global, as an integer.
fn address(b: &Builder<'_>, name: &str, value: i32) -> Value {
    b.const_cast(b.global(name, Global::new(b.i32(value))), I64)
}

/// Defines a function that is one tail call of itself, with an attribute on any first parameter.
#[track_caller]
fn calls_itself(b: &Builder<'_>, result: Type, params: &[Type], attribute: Option<Attribute>) {
    let function = b.declare("g", Type::function(result, params));
    attribute.into_iter().for_each(|it| b.add_attribute(function, Place::Param(0), it));
    let inner = b.builder(function);
    inner.tail_call(function, inner.params());
}

/// What a value that is hidden from llc goes through.
const HIDDEN: Outcome = Gains("asm \"mov.b");

fn retains_a_type(b: &Builder<'_>) {
    let ty = b.specialized(Specialized::new("DIBasicType", &[]));
    let fields =
        [("retainedNodes", b.metadata(&[ty.into()]).into()), ("spFlags", MetadataItem::Number(0))];
    b.define_metadata(b.declare_metadata(), Specialized::new("DISubprogram", &fields));
}

fn imports_locally(b: &Builder<'_>) {
    use MetadataItem::{Keyword, Number};
    let node = |kind, fields: &[_]| b.specialized(Specialized::new(kind, fields).distinct());
    let file = node("DIFile", &[("filename", "a.cpp".into()), ("directory", "".into())]);
    let scope = node("DISubprogram", &[("spFlags", Number(0))]);
    let tag = Keyword("DW_TAG_imported_module");
    let import = node("DIImportedEntity", &[("tag", tag), ("scope", scope.into())]);
    let (language, imports) = (Keyword("DW_LANG_C_plus_plus"), b.metadata(&[import.into()]));
    let fields = [("language", language), ("file", file.into()), ("imports", imports.into())];
    b.add_named_metadata("llvm.dbg.cu", node("DICompileUnit", &fields));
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
        case!("`fshr` on a vector, where a lane may move by 0", x86() => x86().with_llvm(19), Rewritten("fshr.v2i32", "fshr.i32"), |b| { let (x, y) = pair(b, I32.vector(2)); put(b, b.fshr(x, y, b.const_aggregate(x.ty(), [5, 32]))) }),
        case!("`fshl`, `fshr` on a width that is no power of two", x86(), Rewritten("llvm.fshr", "urem i93"), |b| { let x = get(b, Type::int(93)); put(b, b.fshr(x, x, x)) }),
        case!("`fshl`, `fshr` on 32 bits or more, by a variable", gpu() => gpu().with_llvm(22), Rewritten("llvm.fshl", "and i64"), |b| { let x = get(b, I64); put(b, b.fshl(x, x, get(b, I64))) }),
        case!("`smul_with_overflow` over 64 bits", gpu() => x86(), Rewritten("llvm.smul", "llvm.umul"), |b| put(b, b.smul_with_overflow(get(b, I128), get(b, I128)).1)),
        case!("`umul_with_overflow` on `i1`", gpu() => x86(), Rewritten("llvm.umul", "and i1"), |b| put(b, b.umul_with_overflow(get(b, I1), get(b, I1)).0)),
        case!("`mul` on `i1`", gpu() => x86(), Rewritten("mul i1", "and i1"), |b| put(b, b.mul(get(b, I1), get(b, I1)))),
        case!("Division of integers over 64 bits", gpu() => gpu().with_llvm(19), Refused("dividing i128 on a GPU"), |b| put(b, b.udiv(get(b, I128), get(b, I128)))),
        case!("A comparison with a constant NaN on the left", x86(), Rewritten("fcmp", "store i1 true"), |b| { b.set_folding(false); put(b, b.fune(f32::NAN, get(b, F32))) }),
        case!("`foeq`, `fune` of two computed values", x86() => x86().with_llvm(19), Gains("freeze i1"), |b| put(b, b.fune(get(b, F32), get(b, F32)))),
        case!("A conversion between a float and an integer over 64 bits", gpu() => x86(), Refused("use i64 in between"), |b| put(b, b.uitofp(get(b, I128), F32))),
        case!("`fptosi_sat`, `fptoui_sat` to over 64 bits", gpu() => x86(), Refused("use i64 in between"), |b| put(b, b.fptosi_sat(get(b, F32), I128))),
        case!("`fptosi_sat`, `fptoui_sat` to `i1`", x86(), Rewritten("llvm.fptosi", "fcmp ole float"), |b| put(b, b.fptosi_sat(get(b, F32), I1))),
        case!("`fptosi`, `fptoui` to `i1`", gpu() => x86(), Rewritten("fptoui", "fcmp oge float"), |b| put(b, b.fptoui(get(b, F32), I1))),
        case!("`sitofp` from `i1`", gpu() => x86(), Rewritten("sitofp", "float -1.0, float 0.0"), |b| put(b, b.sitofp(get(b, I1), F32))),
        case!("`addrspacecast` of a vector", gpu(), Rewritten("addrspacecast <", "addrspacecast i8*"), |b| put(b, b.addrspacecast(get(b, I8.ptr().vector(2)), I8.global_ptr().vector(2)))),
        case!("An address space other than 0, 1, 3, 4 and 5", gpu() => x86(), Refused("no i8 addrspace(9)*"), |b| put(b, b.load(b.inttoptr(get(b, I64), I8.ptr_in(Space(9)))))),
        case!("`alloca_dynamic`", gpu() => x86(), Refused("use alloca"), |b| put(b, b.alloca_dynamic(I8, get(b, I32)))),
        case!("A store or an atomic update in constant memory", gpu() => x86(), Refused("cannot write to constant"), |b| b.store(at_in(b, I32, Space::CONSTANT), 1)),
        case!("`memcpy`, `memmove` or `memset` to constant memory", gpu(), Refused("cannot write to constant"), |b| b.memset(at_in(b, I32, Space::CONSTANT), 1, 4)),
        case!("An `atomicrmw` that the GPU lacks", gpu() => gpu().with_sm(70), Refused("lacks it on i64"), |b| b.atomicrmw(AtomicOp::Max, at(b, I64), 1, Monotonic)),
        case!("`cmpxchg` of 8 or 16 bits", gpu() => x86(), Refused("not i16: use atomic_update"), |b| b.cmpxchg(at(b, I16), 0, 1, Monotonic)),
        case!("`fence`", gpu() => x86(), Rewritten("fence", "llvm.nvvm.membar.cta"), |b| b.fence(SeqCst, Scope::Block)),
        case!("An atomic update with the system's scope", gpu() => gpu().with_sm(70), Refused("scope needs a target with_sm(70)"), |b| b.atomicrmw_scoped(AtomicOp::Add, at(b, I32), 1, Monotonic, Scope::System)),
        case!("An ordering or a scope on an atomic", gpu().with_sm(70) => x86(), Rewritten("load atomic", "ld.acquire.cta.b32"), |b| put(b, b.load_with(at(b, I32), Access::new().atomic(Acquire).scope(Scope::Block)))),
        case!("`mma` and `ldmatrix`, in the forms that the builder has calls for", gpu().with_sm(80), Rewritten("llvm.nvvm.ldmatrix", "asm sideeffect \"ldmatrix"), |b| put(b, b.ldmatrix::<1>(at_in(b, I32, Space::SHARED))[0])),
        case!("`cp.async`", gpu().with_sm(80), Rewritten("llvm.nvvm.cp.async", "asm sideeffect \"cp.async.ca"), |b| b.copy_async(at_in(b, I32, Space::SHARED), at_in(b, I32, Space::GLOBAL), 4)),
        case!("An ordering on any other atomic, such as one that may be on the stack", gpu() => x86(), Rewritten("acquire", "monotonic, align 4\n  call void @llvm.nvvm.membar.gl"), |b| put(b, b.load_with(at(b, I32), Access::new().atomic(Acquire)))),
        case!("A `byval` parameter", x86(), Gains("call void @g(i64* byval(i64)"), |b| { let g = b.function("g", VOID, [I64.ptr()], |_, _| ()); b.call(g, [at(b, I64)]); b.add_attribute(g, Place::Param(0), Attribute::ByVal) }),
        case!("`unreachable`", gpu() => gpu().with_llvm(19), Gains("@llvm.trap()\n  unreachable"), |b| b.unreachable()),
        case!("A variadic function", gpu() => x86(), Refused("variadic"), |b| external(b, Type::variadic(VOID, &[I32]), &[I32, I32])),
        case!("An empty parameter or result", gpu() => x86(), Refused("cannot pass {}"), |b| external(b, Type::function(VOID, &[Type::structure(&[])]), &[Type::structure(&[])])),
        case!("A call through a cast of a function", gpu() => x86(), Refused("only as its own type"), |b| b.call(b.bitcast(b.function("g", VOID, [I32], |_, _| ()).into(), action().ptr()), ())),
        case!("`llvm.exp`, `llvm.log`, `llvm.sin`, `llvm.pow` and their kin", gpu() => x86(), Refused("use the math module"), |b| intrinsic(b, "llvm.log", &[F32], F32, &[F32])),
        case!("`llvm.roundeven`", gpu() => x86(), Refused("use rint"), |b| intrinsic(b, "llvm.roundeven", &[F32], F32, &[F32])),
        case!("The intrinsics of a warp, and `ldg`", gpu() => gpu().with_sm(70), Refused("with_sm(70)"), |b| intrinsic(b, "llvm.nvvm.vote.ballot.sync", &[], I32, &[I32, I1])),
        case!("`llvm.nvvm.redux`", gpu().with_sm(75) => gpu().with_sm(80), Refused("with_sm(80)"), |b| intrinsic(b, "llvm.nvvm.redux.sync.add", &[], I32, &[I32, I32])),
        case!("A kernel and its launch bounds", gpu(), Gains("@k, !\"maxntidx\", i32 64}"), |b| b.kernel("k", [], |b, []| b.set_max_threads(64))),
        case!("A function that is no kernel", gpu() => x86(), Gains("@g() convergent"), |b| b.function("g", VOID, [], |_, []| ())),
        case!("An indirect call, or inline assembly", gpu() => x86(), Gains("\"\"() convergent"), |b| b.asm(VOID, "", "", &[])),
        case!("Line tables and debug information", gpu() => x86(), Rewritten("/src/", "DebugDirectivesOnly"), |b| { b.set_line_tables(true); b.set_location("/src/model.py", 1, 1); put(b, b.i32(1)) }),
        case!("A kernel's address", gpu() => gpu().with_sm(70), Refused("the address of kernel `k`"), |b| b.store(at(b, action().ptr()), b.kernel("k", [], |_, []| ()))),
        case!("A global outside global, shared and constant memory", gpu() => x86(), Refused("a GPU's globals"), |b| global(b, Global::new(b.i32(1)).address_space(Space::LOCAL))),
        case!("A global in a section", gpu() => x86(), Refused("no sections"), |b| global(b, Global::new(b.i32(1)).section("s"))),
        case!("An initial value for shared memory", gpu(), Refused("cannot have an initial value"), |b| global(b, shared(b.i32(1)))),
        case!("A non-zero vector of `i1` or other odd-width lanes in an initialiser", x86() => gpu(), Refused("a constant <8 x i1>"), |b| global(b, Global::new(b.constant(I1.vector(8), true)))),
        case!("The address of shared memory in an initialiser", gpu(), Refused("no fixed address"), |b| global(b, Global::new(b.global("s", shared(b.undef(I32)))))),
        case!("An address in a packed struct in an initialiser", gpu() => x86(), Refused("packed structs"), |b| global(b, Global::new(b.aggregate(Type::packed(&[I8, I8.ptr()]), (1, b.c_string("")))))),
        case!("Initialisers with a cycle of addresses", gpu() => x86(), Refused("refers to itself"), |b| { let g = b.global("g", Global::declared(I8.ptr())); b.set_initializer(g, b.const_pointer_cast(g, I8.ptr())) }),
        case!("A declaration whose name is not a legal symbol, or is taken", gpu() => x86(), Refused("would be linked as `a_b`"), |b| b.declare("a.b", action())),
        case!("Over 4,352 bytes of a kernel's parameters", gpu(), Refused("take 4360 bytes"), |b| b.kernel("k", [I64.array(545)], |_, _| ())),
        case!("Over 64 KiB of constant memory", gpu(), Refused("to 65537 bytes"), |b| global(b, Global::new(b.zero(I8.array(65537))).address_space(Space::CONSTANT))),
        case!("Over 48 KiB of static shared memory, or more in all than the GPU or the launch has", gpu(), Refused("to 49153 bytes"), |b| b.kernel("k", [I8.ptr()], |b, _| global(b, shared(b.undef(I8.array(49153)))))),
        case!("Over 512 KiB of stack slots in a thread", gpu() => x86(), Refused("524289 bytes of stack"), |b| b.function("g", VOID, [I8.ptr()], |b, _| b.store(b.gep(b.alloca(I8.array(524_289)), (0, get(b, I32))), 1))),
        case!("A stack slot of over 1 TiB", x86(), Refused("use the heap"), |b| put(b, b.alloca(I8.array(1 << 59)))),
        case!("The intrinsics of a CPU's stack, registers and modes, and `llvm.modf`", gpu() => x86(), Refused("no llc has it"), |b| intrinsic(b, "llvm.addressofreturnaddress", &[I8.ptr()], I8.ptr(), &[])),
        case!("A section or a segment whose name is empty or has over 16 bytes", machine("arm64-apple-darwin") => x86(), Refused("1 to 16 bytes"), |b| global(b, Global::new(b.i32(1)).section("seventeen_letters"))),
        case!("A value other than zero in a section of zeros, such as `.bss`", x86(), Refused("only zeros"), |b| global(b, Global::new(b.i32(1)).section(".bss"))),
        case!("A section with no segment", machine("arm64-apple-darwin") => x86(), Gains("__DATA,tables"), |b| global(b, Global::new(b.i32(1)).section("tables"))),
        case!("Any function", machine("riscv64-unknown-linux-gnu") => machine("riscv64-unknown-none-elf"), Gains("\"lp64d\""), |b| put(b, b.f64(1.0))),
        case!("A definition with the name of a function of the C library", x86() => gpu(), Gains("nobuiltin"), |b| b.function("sqrt", F64, [F64], |_, [x]| x)),
        case!("A symbol with `,` or `;`", x86() => machine("arm64-apple-darwin"), Gains("protected"), |b| b.call(b.function("g,h", VOID, [], |_, []| ()), ())),
        case!("`coldcc`", machine("aarch64-unknown-linux-gnu") => x86(), Rewritten("coldcc", "call void @g()"), |b| { let g = b.declare("g", action()); b.set_convention(g, Convention::Cold); b.call(g, ()) }),
        case!("Passing a vector of over 16 KiB", x86(), Rewritten("@g(<4096 x double>", "@g([2 x <4096 x i32>]"), |b| b.declare("g", Type::function(VOID, &[F64.vector(4096)]))),
        case!("Passing odd widths, `i128`, `bfloat`, most vectors, or aggregates that are packed or hold those or `half`", gpu() => x86(), Rewritten("@g(i24", "@g([1 x i32]"), |b| external(b, Type::function(VOID, &[Type::int(24)]), &[Type::int(24)])),
        case!("A `byval` parameter of such a type, or with padding", gpu(), Rewritten("byval({", "byval([2 x i32])"), |b| with_param(b, Type::structure(&[I8, I32]).ptr(), Attribute::ByVal)),
        case!("A kernel's pointer to shared, constant or local memory", gpu(), Gains("@k(i64"), |b| b.kernel("k", [I32.ptr_in(Space::SHARED)], |b, [slot]| b.store(slot, 1))),
        case!("A writable `noalias` parameter, where threads synchronize", gpu(), Rewritten("noalias", "@g(i32* %0)"), |b| with_param(b, I32.ptr(), Attribute::NoAlias)),
        case!("An internal variable, such as a shared array, where threads synchronize", gpu() => gpu().with_llvm(15), Gains("@llvm.used"), |b| { b.barrier(); b.shared_array("s", "u32[2]") }),
        case!("The other intrinsics of matrices, such as `wmma`", gpu().with_sm(80), Gains("asm sideeffect \"\", \"l\""), |b| intrinsic(b, "llvm.nvvm.wmma.m8n8k4.load.a.row.f64", &[I8.ptr()], F64, &[I8.ptr()])),
        case!("The address of an internal function that passes an aggregate, a vector or `half`", gpu().with_llvm(16) => x86(), Gains("asm sideeffect \"\", \"l\""), |b| { let g = b.function("g", VOID, [I32.array(2)], |_, _| ()); b.set_linkage(g, Linkage::Internal); put(b, g.into()) }),
        case!("An indirect call that passes one of those, in an internal function", gpu() => gpu().with_llvm(19), Rewritten("internal", "define void @g"), |b| { let g = b.function("g", VOID, [I8.ptr()], |b, _| invoke(b, get(b, Type::function(VOID, &[I64.array(3)]).ptr()), &[I64.array(3)])); b.set_linkage(g, Linkage::Internal); b.call(g, [b.params()[0]]) }),
        case!("A call through a pointer outside the generic address space", gpu(), Gains("inttoptr"), |b| b.call(get(b, action().global_ptr()), ())),
        case!("A choice among addresses, in a module with shared memory", gpu(), Gains("no-jump-tables"), |b| put(b, b.global("s", shared(b.undef(I32))))),
        case!("A global with odd-width integers, padded vectors or padding beside addresses, or that is one `half` or `bfloat`", gpu() => x86(), Rewritten("global i24", "[3 x i8] c"), |b| global(b, Global::new(b.constant(Type::int(24), 1)))),
        case!("`llvm.lround`, `llvm.llround`", gpu() => x86(), Rewritten("call i64 @llvm.lround", "llvm.round"), |b| intrinsic(b, "llvm.lround", &[I64, F64], I64, &[F64])),
        case!("`llvm.lrint`, `llvm.llrint`", gpu() => x86(), Rewritten("call i64 @llvm.lrint", "llvm.rint"), |b| intrinsic(b, "llvm.lrint", &[I64, F64], I64, &[F64])),
        case!("`llvm.canonicalize`", x86() => gpu().with_llvm(21), Rewritten("call float @llvm.canonicalize", "fmul float"), |b| intrinsic(b, "llvm.canonicalize", &[F32], F32, &[F32])),
        case!("`atomicrmw`, `cmpxchg` on the stack", gpu() => x86(), Rewritten("atomicrmw", "add i32"), |b| b.atomicrmw(AtomicOp::Add, at_in(b, I32, Space::LOCAL), 1, Monotonic)),
        case!("The same through a pointer that may lead to the stack", gpu() => x86(), Gains("isspacep.local"), |b| { put(b, b.alloca(I32)); b.atomicrmw(AtomicOp::Add, get(b, I32.ptr()), 1, Monotonic) }),
        case!("A `memmove` of 128 bytes or more, or of a variable length", gpu() => x86(), Rewritten("llvm.memmove", "@llscribe_memmove"), |b| b.memmove(at(b, I8), get(b, I8.ptr()), 128)),
        case!("A shorter `memmove`", gpu() => x86(), Rewritten("llvm.memmove", "load [9 x i8]"), |b| b.memmove(at(b, I8), get(b, I8.ptr()), 9)),
        case!("A `memcpy` of 128 bytes or more, or of a variable length", gpu() => x86(), Gains("asm \"mov.u64"), |b| b.memcpy(at(b, I8), get(b, I8.ptr()), 128)),
        case!("A `memcpy` to the stack, in a module with vectors of 16 bytes", gpu() => gpu().with_llvm(20), HIDDEN, |b| b.memcpy(b.alloca(I32.vector(4)), at(b, I8), 16)),
        case!("Arithmetic, a conversion or a `select` on a vector of odd widths, of one lane, or of 16-bit lanes that are no power of two", gpu() => x86(), Rewritten("add <", "add i16"), |b| put(b, b.add(get(b, I16.vector(3)), 1))),
        case!("`bitcast` of such a vector", gpu() => x86(), Rewritten("bitcast i8 %", "lshr i8"), |b| put(b, b.bitcast(get(b, I8), Type::int(4).vector(2)))),
        case!("A variable lane of a vector of odd widths or `float`", gpu() => x86(), Gains("select i1"), |b| put(b, b.extractelement(get(b, F32.vector(2)), get(b, I32)))),
        case!("A variable lane of any other vector", gpu() => gpu().with_llvm(21), HIDDEN, |b| put(b, b.extractelement(get(b, I64.vector(4)), get(b, I32)))),
        case!("A comparison of vectors of `i8` or `i16`", gpu() => x86(), Rewritten("icmp ult <", "icmp ult i16"), |b| { let (x, y) = pair(b, I16.vector(2)); put(b, b.select(b.ult(x, y), x, y)) }),
        case!("`fpext`, `fptrunc` of a vector", gpu() => x86(), Rewritten("fpext <", "fpext half"), |b| put(b, b.fpext(get(b, F16.vector(8)), F32.vector(8)))),
        case!("`fpext`, in a module with vectors of 8 floats or more", gpu() => gpu().with_llvm(21), HIDDEN, |b| put(b, b.fpext(b.extractelement(get(b, F16.vector(8)), 0), F32))),
        case!("`trunc` to `i2` or `i4`, in a module with vectors", gpu() => gpu().with_llvm(18), HIDDEN, |b| put(b, b.trunc(b.extractelement(get(b, I64.vector(2)), 1), Type::int(4)))),
        case!("A computed vector of over two lanes of 2 to 8 bits", gpu() => gpu().with_llvm(22), HIDDEN, |b| put(b, b.mul(get(b, I8.vector(4)), 3))),
        case!("Arithmetic with overflow on such a vector", gpu() => gpu().with_llvm(22), Rewritten("overflow.v4i8", "overflow.i8"), |b| put(b, b.umul_with_overflow(get(b, I8.vector(4)), 3).0)),
        case!("`fptosi`, `fptoui` to a vector of `i8` or `i16`", gpu() => x86(), Rewritten("fptoui", "to <2 x i32>"), |b| put(b, b.fptoui(get(b, F32.vector(2)), I16.vector(2)))),
        case!("`fma` on `bfloat`", gpu().with_llvm(19) => gpu().with_llvm(19).with_sm(80), Rewritten("llvm.fma", "fmul double"), |b| put(b, b.fma(get(b, BF16), get(b, BF16), get(b, BF16)))),
        case!("`sitofp`, `uitofp` from over 24 bits to `bfloat`", gpu().with_llvm(19) => gpu().with_llvm(19).with_sm(90), Gains("llvm.ctlz"), |b| put(b, b.uitofp(get(b, I32), BF16))),
        case!("`bitcast` to or from `bfloat`, in a module that has `half` too", gpu().with_llvm(19) => gpu().with_llvm(21), HIDDEN, |b| put(b, b.fpext(b.bitcast(get(b, F16), BF16), F32))),
        case!("A load or a store of `bfloat`, in a module that has `half` too", gpu().with_llvm(19) => gpu().with_llvm(21), Rewritten("volatile bfloat", "volatile i16"), |b| (get(b, F16), get(b, BF16))),
        case!("`bitcast` of floats of 16 or 32 bits to narrower lanes", gpu() => x86(), HIDDEN, |b| put(b, b.bitcast(get(b, F16), I8.vector(2)))),
        case!("`smul_with_overflow` on `i2`", x86() => x86().with_llvm(15), Rewritten("llvm.smul", "mul i32"), |b| put(b, b.smul_with_overflow(get(b, Type::int(2)), -2).1)),
        case!("`sitofp` from any other odd width", gpu() => gpu().with_llvm(17), Rewritten("sitofp i11", "sitofp i16"), |b| put(b, b.sitofp(b.trunc(get(b, I16), Type::int(11)), F32))),
        case!("A sum or a difference with overflow, on `i1`", gpu() => x86(), Rewritten("llvm.ssub", "xor i1"), |b| put(b, b.ssub_with_overflow(get(b, I1), get(b, I1)).1)),
        case!("Arithmetic on a byte that a loop carries", gpu() => gpu().with_llvm(22), HIDDEN, |b| put(b, b.fold(..get(b, I32), get(b, I8), |_, x| b.xor(x, 7)))),
        case!("`sitofp` of what may be only 0 or -1, such as an extended `i1`", gpu() => gpu().with_llvm(20), HIDDEN, |b| put(b, b.sitofp(b.sext(get(b, I1), I32), F32))),
        case!("`switch` on 2 to 7 bits, or on their `zext`", x86(), Rewritten("switch i4", "switch i32"), |b| put(b, b.match_(b.trunc(get(b, I8), Type::int(4)), [1], |case| b.i32(case.unwrap_or(5))))),
        case!("A division of vectors by a `select`", x86(), Gains("freeze"), |b| put(b, b.udiv(get(b, I32.vector(2)), b.select(get(b, I1), get(b, I32.vector(2)), 3)))),
        case!("`bfloat`", gpu() => gpu().with_llvm(19), Refused("bfloat needs with_llvm(19)"), |b| put(b, b.fptrunc(get(b, F32), BF16))),
        case!("`bfloat` on other CPUs", arm().with_llvm(19) => x86().with_llvm(19), Refused("has no bfloat"), |b| put(b, b.fptrunc(get(b, F32), BF16))),
        case!("`x86_fp80`", arm() => x86(), Refused("only x86"), |b| put(b, b.fpext(get(b, F32), F80))),
        case!("An atomic access of 128 bits", gpu() => x86(), Refused("at most 64 bits"), |b| b.load_with(at(b, I128), Access::new().align(16).atomic(Monotonic))),
        case!("An integer of over 128 bits", gpu() => x86(), Refused("no i256"), |b| put(b, b.zext(get(b, I64), Type::wide_int(256)))),
        case!("A division of such integers", x86() => x86().with_llvm(16), Refused("dividing i256"), |b| put(b, b.udiv(get(b, Type::wide_int(256)), get(b, Type::wide_int(256))))),
        case!("A conversion between such an integer and a float", x86() => x86().with_llvm(16), Refused("with_llvm(16)"), |b| put(b, b.uitofp(get(b, Type::wide_int(256)), F64))),
        case!("An import within a function, among the `imports` of a compile unit", x86().with_llvm(19), Gains("retainedNodes"), |b| imports_locally(b)),
        case!("A type or an import among the `retainedNodes` of a function", x86() => x86().with_llvm(22), Gains("= !{}"), |b| retains_a_type(b)),
        case!("`fp128`", gpu() => arm(), Refused("no fp128"), |b| put(b, b.fpext(get(b, F32), F128))),
        case!("`fptrunc` from `double` to `bfloat`", x86().with_llvm(19) => gpu().with_llvm(19), Rewritten("double %1 to bfloat", "to float"), |b| put(b, b.fptrunc(get(b, F64), BF16))),
        case!("Any `bfloat` value", x86().with_llvm(19) => gpu().with_llvm(19), Gains("weak bfloat @__truncsfbf2"), |b| put(b, b.fptrunc(get(b, F32), BF16))),
        case!("`byval`, `byref` or `sret` with a type other than the pointee", x86(), Gains("@g(i64* byval(i64)"), |b| b.add_attribute(b.function("g", VOID, [PTR], |_, _| ()), Place::Param(0), Attribute::ByValOf(I64))),
        case!("`va_arg` of an `i32` under the convention of Windows", windows() => x86(), Rewritten("%0, i32", "%0, i64"), |b| put(b, b.va_arg(b.params()[0], I32))),
        case!("`va_arg`", machine("aarch64-unknown-linux-gnu") => machine("arm64-apple-darwin"), Rewritten("va_arg", "select"), |b| put(b, b.va_arg(b.params()[0], F64))),
        case!("A comdat", machine("arm64-apple-darwin") => x86(), Rewritten("comdat", "@f"), |b| b.set_comdat(b.current_function(), "f", Comdat::Any)),
        case!("A comdat that is not named after one of its members, or whose namesake is private", windows() => x86(), Refused("by a member"), |b| b.set_comdat(b.current_function(), "g", Comdat::Any)),
        case!("A `tail_call` under `tailcc` that may have arguments on the stack", x86() => arm(), Rewritten("musttail", " tail call"), |b| { let g = b.declare("g", Type::function(VOID, &[I32; 7])); b.set_convention(g, llscribe::Convention::Tail); b.define(g, |b, args| b.tail_call(g, args)) }),
        case!("A `tail_call` whose result needs over two registers", x86(), Refused("two registers"), |b| calls_itself(b, I64.array(3), &[], None)),
        case!("A `tail_call` with a `byval` argument", x86(), Refused("cannot copy"), |b| calls_itself(b, VOID, &[I64.ptr()], Some(Attribute::ByVal))),
        case!("A `tail_call` with arguments on the stack, or with `sret`", arm() => x86(), Refused("only in registers"), |b| calls_itself(b, VOID, &[I32; 5], None)),
        case!("The address of a thread-local variable in an initialiser", x86(), Refused("no fixed address"), |b| global(b, Global::new(b.global("t", Global::new(b.i32(0)).thread_local(ThreadLocal::GeneralDynamic))))),
        case!("An integer that holds an address, in an initialiser", gpu() => x86(), Refused("use a pointer"), |b| global(b, Global::new(address(b, "x", 1)))),
        case!("Part of an address, or under 32 bits of a difference of two, in an initialiser", x86() => machine("i686-unknown-linux-gnu"), Refused("wider type"), |b| global(b, Global::new(b.const_cast(b.global("x", Global::new(b.i32(1))), I32)))),
        case!("A difference of addresses in two sections, other than from the global's own, in an initialiser", x86(), Refused("different sections"), |b| global(b, Global::new(b.const_sub(address(b, "x", 0), address(b, "y", 1))))),
        case!("`smul_with_overflow` on `i1`", x86() => x86().with_llvm(16), Rewritten("llvm.smul", "and i1"), |b| put(b, b.smul_with_overflow(get(b, I1), get(b, I1)).1)),
        case!("`nsw` or `nuw` on an odd width", gpu() => x86(), Rewritten("nsw", "add i24"), |b| put(b, b.with(Flags::NSW).add(get(b, Type::int(24)), 1))),
        case!("`nuw` on `add` or `sub`, in a function that tests for a carry", gpu() => x86(), Rewritten("nuw", "add i32"), |b| { let (x, y) = pair(b, I32); put(b, b.select(b.ult(b.add(x, y), x), 0, b.with(Flags::NUW).add(x, y))) }),
        case!("`mul` on `i2`", gpu().with_llvm(22) => x86(), HIDDEN, |b| put(b, b.mul(get(b, Type::int(2)), 3))),
        case!("`fptosi` to one bit more than the float's precision", x86() => x86().with_llvm(15), Rewritten("fptosi float %1 to i25", "to i32"), |b| put(b, b.fptosi(get(b, F32), Type::int(25)))),
        case!("An acquiring load of a float or a pointer", machine("powerpc64le-unknown-linux-gnu") => x86(), Rewritten("atomic double", "atomic i64"), |b| put(b, b.load_with(at(b, F64), Access::new().atomic(Acquire)))),
        case!("A store of an aggregate with a vector of `i1`", x86() => x86().with_llvm(17), Rewritten("store {", "store i8"), |b| put(b, get(b, Type::structure(&[I32, I1.vector(8)])))),
        case!("`extractvalue` of a vector that has scalars beside it", x86() => x86().with_llvm(17), Gains("freeze <4 x i16>"), |b| put(b, b.extractvalue(get(b, Type::structure(&[F32, I16.vector(4)])), 1))),
        case!("Such an `extractvalue` on a GPU", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.extractvalue(get(b, Type::structure(&[F32, I16.vector(4)])), 1))),
        case!("`extractvalue` of a vector of `i1`", x86() => x86().with_llvm(17), Gains("freeze <8 x i1>"), |b| put(b, b.extractvalue(get(b, Type::structure(&[I32, I1.vector(8)])), 1))),
        case!("A load or a store of odd-width integers, or of a vector of `i8` with 3 lanes or over 4", gpu() => x86(), Rewritten("volatile i24", "volatile i16"), |b| get(b, Type::int(24))),
        case!("A load of a packed or under-aligned aggregate", gpu() => gpu().with_llvm(20), Rewritten("volatile <{", "volatile i32"), |b| get(b, Type::packed(&[I8, I32]))),
        case!("A load of `i16`, at any offset from a pointer that bytes are loaded from too", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.add(b.zext(get(b, I8), I16), get(b, I16)))),
        case!("An under-aligned load of a vector of 16 bytes or more, or of `i128`", gpu() => gpu().with_llvm(20), HIDDEN, |b| put(b, b.load_with(at(b, I128), Access::new().align(1)))),
        case!("The same load, at any offset from a pointer that bytes are loaded from too", gpu().with_llvm(19) => gpu().with_llvm(20), Gains("call ptr asm"), |b| { let (x, byte) = (b.load_with(at(b, I128), Access::new().align(1)), get(b, I8)); put(b, x); put(b, byte) }),
        case!("A store of up to 4 bytes with a higher alignment, to shared memory or the stack", gpu() => gpu().with_llvm(21), HIDDEN, |b| b.store_with(at_in(b, I32, Space::SHARED), 1, Access::new().align(8))),
        case!("Such a load, from there or from constant memory, unless it is only computed with", gpu() => gpu().with_llvm(21), HIDDEN, |b| put(b, b.load_with(at_in(b, I32, Space::CONSTANT), Access::new().align(8)))),
        case!("A store of a byte, alone or in an aggregate, if four may go to offsets from one pointer", gpu() => gpu().with_llvm(22), HIDDEN, |b| { let bytes = at(b, I8); (1..5).for_each(|at| b.store(b.gep(bytes, [at]), at)) }),
        case!("`inttoptr` of a sum with a constant, to shared, constant or local memory", gpu() => gpu().with_llvm(21), HIDDEN, |b| b.store(b.inttoptr(b.add(get(b, I64), 4), I32.ptr_in(Space::SHARED)), 1)),
        case!("A stack slot for an aggregate or a vector of odd widths", gpu() => gpu().with_llvm(18), Rewritten("alloca [2 x i7]", "alloca [2 x i8]"), |b| put(b, b.alloca(Type::int(7).array(2)))),
        case!("A stack slot, in a module with vectors of `i24`, `i48` or the like", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.alloca(Type::int(48).vector(3)))),
        case!("A load of 128 bytes or more", gpu() => x86(), Gains("freeze [32 x i32]"), |b| put(b, get(b, I32.array(32)))),
        case!("`and`, `or`, `xor` of two comparisons of floats", x86() => x86().with_llvm(19), Gains("freeze i1"), |b| { let (x, y) = pair(b, F32); put(b, b.or(b.fult(x, y), b.fugt(x, y))) }),
        case!("An ordered comparison of `i1`", gpu() => x86(), Rewritten("icmp", "and i1"), |b| put(b, b.ult(get(b, I1), get(b, I1)))),
        case!("A comparison of two computed bytes", gpu() => gpu().with_llvm(22), HIDDEN, |b| put(b, b.ult(get(b, I8), get(b, I8)))),
        case!("A comparison of a float with zero, in a function that may choose zero", gpu() => x86(), HIDDEN, |b| { let x = get(b, F32); put(b, b.select(b.folt(x, 0.0), x, 0.0)) }),
        case!("A comparison of a quotient with a constant that is not positive", gpu() => gpu().with_llvm(15), HIDDEN, |b| put(b, b.folt(b.fdiv(1.0, get(b, F32)), -1.0))),
        case!("A `select` between the two computed floats that it compares", gpu() => x86(), HIDDEN, |b| { let (x, y) = pair(b, F32); put(b, b.select(b.folt(x, y), x, y)) }),
        case!("A shift by a variable that has, or may be cut from, over 32 bits", gpu().with_llvm(22) => x86(), HIDDEN, |b| put(b, b.shl(get(b, I64), get(b, I64)))),
        case!("A shift of over 64 bits by a variable", gpu().with_llvm(22) => x86(), Gains("shl i64"), |b| put(b, b.shl(get(b, I128), get(b, I128)))),
        case!("`lshr` of 32 bits by a variable", gpu() => gpu().with_sm(70), HIDDEN, |b| put(b, b.lshr(get(b, I32), b.and(get(b, I32), 31)))),
        case!("`ashr exact`, `sdiv exact` by a constant", gpu().with_llvm(20) => gpu().with_llvm(21), HIDDEN, |b| put(b, b.with(Flags::EXACT).ashr(get(b, I32), 4))),
        case!("Any other `ashr` or `sdiv` by a constant, of what may have its low bits cleared", gpu() => gpu().with_llvm(18), HIDDEN, |b| put(b, b.sdiv(b.and(get(b, I32), -16), 16))),
        case!("`trunc` of a shifted or masked word, if its sign is then copied", gpu() => gpu().with_llvm(18), HIDDEN, |b| put(b, b.sext(b.trunc(b.ashr(get(b, I32), 5), I16), I32))),
        case!("`ashr` of over 32 bits", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.ashr(get(b, I64), 50))),
        case!("`sext` from an odd width, or to over 32 bits unless from whole bytes to `i64`", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.sext(get(b, I1), I64))),
        case!("`sdiv` of over 32 bits by a constant", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.sdiv(get(b, I64), 4))),
        case!("`bswap` of over 32 bits", gpu() => gpu().with_llvm(19), HIDDEN, |b| put(b, b.bswap(get(b, I64)))),
        case!("A `getelementptr` in a type with such vectors", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.gep(at(b, Type::int(48).vector(2)), [1]))),
        case!("A test of the sign of over 32 bits", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.slt(get(b, I64), 0))),
        case!("`trunc` to 32 bits or fewer of what may be the top of over 32", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.trunc(b.lshr(get(b, I64), 32), I32))),
        case!("`bitcast` of over 32 bits to lanes of 8 to 32", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.bitcast(get(b, I64), I32.vector(2)))),
        case!("A load of over 64 bits in a number of lanes that is no power of two", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, get(b, I32.vector(3)))),
        case!("A `shl` or a `mul` of over 32 bits that scales by a power of two from 2^16 to 2^31", gpu() => gpu().with_llvm(16), HIDDEN, |b| put(b, b.mul(get(b, I64), 1u64 << 31))),
        case!("A `getelementptr` in a type of 2 GiB or more", gpu() => gpu().with_llvm(16), HIDDEN, |b| put(b, b.gep(at(b, I8.array(1 << 31)), [get(b, I32)]))),
        case!("`nuw`, or `nsw` in an index or before a `sext`, on the way to what a `select` may discard", gpu() => x86(), Rewritten("nuw", "add i32"), |b| put(b, b.select(get(b, I1), 0, b.mul(b.with(Flags::NUW).add(get(b, I32), 1), 3)))),
        case!("A mask, a shift, a product or a division that leaves one of over 32 bits", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.and(get(b, I64), 256))),
        case!("`zext` from `i1` to over 32 bits", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.zext(get(b, I1), I64))),
        case!("A `select` between constants of over 32 bits", gpu() => gpu().with_llvm(17), HIDDEN, |b| put(b, b.select(get(b, I1), b.i64(3), 0))),
        case!("`nsw` in a function that tests for signed overflow", gpu() => x86(), Rewritten("nsw", "add i32"), |b| { let (x, y) = pair(b, I32); put(b, b.sadd_with_overflow(x, y).1); put(b, b.with(Flags::NSW).add(x, y)) }),
        case!("`shl nsw` into the top bit", gpu() => x86(), Rewritten("nsw", "shl i32"), |b| put(b, b.with(Flags::NSW).shl(get(b, I32), 31))),
        case!("`trunc` of a sum or a product, in an index", gpu().with_llvm(22) => x86(), HIDDEN, |b| put(b, b.gep(at(b, I8), [b.trunc(b.add(get(b, I64), 5), I32)]))),
        case!("A step that may wrap, in an index of under 64 bits that is `inbounds` or has a sibling", gpu().with_llvm(22) => x86(), HIDDEN, |b| put(b, b.inbounds_gep(at(b, I8), [b.add(get(b, I32), 5)]))),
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

/// Goes on after a failure, so that one run shows them all.
fn check_all(check: fn(&Case)) {
    let failed = cases().into_iter().filter(|case| catch_unwind(|| check(case)).is_err());
    assert_eq!(failed.map(|case| case.quirk).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_quirk_is_rewritten_or_refused_where_it_applies() {
    check_all(Case::check_affected);
}

#[test]
fn a_target_without_the_fault_keeps_the_plain_form() {
    check_all(|case| case.spared.iter().for_each(|target| case.check_spared(target)));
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
