//! Conventions, guaranteed tail calls and variable arguments.

use llscribe::Convention::{self, *};
use llscribe::{
    Attribute, Builder, CallOptions, F32, F64, I8, I32, I64, Module, PTR, Place, Target,
};
use llscribe::{Type, VOID, Value};

use crate::native::{self, MACHINES, check, define_main, passes_on, unknown};
use crate::{built, refused, support, x86};

/// Ten million frames would overflow any stack.
#[test]
fn tail_calls_take_no_stack() {
    passes_on(&MACHINES, "", |b| {
        let count = b.declare("count", Type::function(I32, &[I32, I32]));
        b.set_linkage(count, llscribe::Linkage::Internal);
        b.define(count, |b, args| {
            b.if_(b.eq(args[0], 0), || b.ret(args[1]));
            let callee = unknown(b, b.bitcast(count.into(), PTR));
            b.tail_call_with(
                callee,
                [b.sub(args[0], 1), b.add(args[1], 2)],
                &CallOptions::new().signature(count.ty()),
            );
        });
        check(b, b.eq(b.call(count, [10_000_000, 0]), 20_000_000));
    });
}

#[test]
fn tailcc_changes_the_number_of_arguments() {
    passes_on(&MACHINES[..4], "", |b| {
        let [few, many, same] = [("few", 2), ("many", 12), ("same", 12)].map(|(name, count)| {
            let function = b.declare(name, Type::function(I32, &vec![I32; count]));
            b.set_convention(function, Tail);
            function
        });
        b.define(few, |b, args| {
            b.if_(b.sle(args[0], 0), || b.ret(args[1]));
            b.tail_call(many, Vec::from_iter((1..=10).map(|it| b.i32(it)).chain(args)));
        });
        b.define(many, |b, args| b.tail_call(same, Vec::from_iter(args.into_iter().rev())));
        b.define(same, |b, args| {
            b.tail_call(few, [b.sub(args[1], args[11]), b.add(args[0], args[2])])
        });
        check(b, b.eq(b.call(few, [3_000_000, 7]), 30_000_007));
    });
}

#[test]
fn a_tail_call_hands_on_the_place_of_the_result() {
    passes_on(&MACHINES[..3], "", |b| {
        let [outer, inner] =
            ["outer", "inner"].map(|name| b.declare(name, Type::function(VOID, &[PTR])));
        [outer, inner]
            .into_iter()
            .for_each(|it| b.add_attribute(it, Place::Param(0), Attribute::StructRetOf(I32)));
        b.define(inner, |b, args| b.store(args[0], b.i32(3)));
        b.define(outer, |b, args| b.tail_call(inner, args));
        let result = b.alloca(I32);
        b.call_with(outer, [result], &CallOptions::new().no_tail());
        check(b, b.eq(b.load(result), 3));
    });
}

const CONVENTIONS: [Convention; 21] = [
    C,
    Fast,
    Cold,
    Tail,
    Swift,
    SwiftTail,
    PreserveMost,
    PreserveAll,
    PreserveNone,
    CxxFastTls,
    Win64,
    X86_64SysV,
    X86StdCall,
    X86FastCall,
    X86ThisCall,
    X86VectorCall,
    X86RegCall,
    ArmAapcs,
    ArmAapcsVfp,
    AArch64VectorPcs,
    Ghc,
];

#[test]
fn each_convention_that_a_machine_allows_passes_its_arguments() {
    let mut tried = Vec::new();
    for target in MACHINES
        .iter()
        .flat_map(|it| [14, 19].map(|llvm| Target::from_triple(it.0).with_llvm(llvm)))
    {
        let is_allowed = |convention: &Convention| {
            let module = Module::new("trial", target.clone());
            module.set_convention(module.declare("f", Type::function(VOID, &[])), *convention);
            module.finish().is_ok()
        };
        let allowed: Vec<_> = CONVENTIONS.into_iter().filter(is_allowed).collect();
        let main = |b: &Builder<'_>| {
            for &convention in &allowed {
                let function = b.function(
                    &format!("{convention:?}"),
                    VOID,
                    [I32.ptr(), I32, I32],
                    |b, [out, x, y]| b.store(out, b.sub(x, y)),
                );
                b.set_convention(function, convention);
                // Such code is only entered, and saves no register to return with.
                if convention != Ghc {
                    let out = b.alloca(I32);
                    b.call(function, (out, 9, 4));
                    check(b, b.eq(b.load(out), 5));
                }
            }
        };
        native::passes(&built(target, |module| define_main(module, main)), "");
        tried.extend(allowed);
    }
    assert!(CONVENTIONS.iter().all(|it| tried.contains(it)));
}

/// The sum of as many triples of an `i32`, an `i64` and a `double` as the first argument says, and of
/// the first `i32` again.
fn sum(b: &Builder<'_>, args: Vec<Value>) -> Value {
    let list = b.va_start();
    let copy = b.va_copy(list);
    let total = b.fold(..args[0], b.f64(0.0), |_, total| {
        let (small, large) = (b.va_arg(list, I32), b.va_arg(list, I64));
        let integers = b.add(small, b.trunc(b.lshr(large, 32), I32));
        b.fadd(b.fadd(total, b.sitofp(integers, F64)), b.va_arg(list, F64))
    });
    let total = b.fadd(total, b.sitofp(b.va_arg(copy, I32), F64));
    [list, copy].into_iter().for_each(|it| b.va_end(it));
    total
}

/// There are more arguments of each kind than any machine has registers for.
#[test]
fn c_passes_variable_arguments() {
    let c = "double sum(int, ...); double drive(void) { return sum(10, T T T T T T T T T T 0); }";
    passes_on(&MACHINES, &format!("#define T 1, 2LL << 32, 0.5,\n{c}"), |b| {
        b.define(b.declare("sum", Type::variadic(F64, &[I32])), sum);
        check(b, b.foeq(b.call(b.declare("drive", Type::function(F64, &[])), ()), 36));
    });
    let c = format!("#define T 1, 2LL << 32, 0.5,\n__attribute__((ms_abi)) {c}");
    passes_on(&MACHINES[..1], &c, |b| {
        let function = b.declare("sum", Type::variadic(F64, &[I32]));
        b.set_convention(function, Win64);
        b.define(function, sum);
        check(b, b.foeq(b.call(b.declare("drive", Type::function(F64, &[])), ()), 36));
    });
}

#[test]
fn a_gpu_has_its_own_conventions() {
    let module = built(Target::nvptx64(), |module| {
        let helper = module.function("helper", VOID, [], |_, []| ());
        module.set_convention(helper, PtxDevice);
        module.kernel("k", [], |b, []| _ = b.call(helper, ()));
    });
    assert!(support::assemble(&module).iter().all(|(_, ptx)| ptx.contains(".func helper")));
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let (gpu, target) = (Target::nvptx64, Target::from_triple);
    let taking = |b: &Builder<'_>, params: &[Type]| b.declare("g", Type::function(VOID, params));
    refused(x86(), "needs Convention::Tail on both", |b| b.tail_call(taking(b, &[I32]), [1]));
    refused(x86(), "one convention, but these are ccc and fastcc", |b| b.tail_call_with(b.zero(Type::function(VOID, &[]).ptr()), (), &CallOptions::new().convention(Fast)));
    refused(x86(), "the function returns void, but the callee i32", |b| b.tail_call(b.declare("g", Type::function(I32, &[])), ()));
    refused(x86(), "variadic only if its caller is", |b| b.tail_call(b.declare("g", Type::variadic(VOID, &[])), ()));
    refused(x86(), "has its terminator already", |b| { b.tail_call(b.current_function(), ()); b.ret_void() });
    refused(x86(), "has no x86_stdcallcc", |b| b.set_convention(taking(b, &[]), X86StdCall));
    refused(x86(), "preserve_nonecc needs a target with_llvm(19)", |b| b.set_convention(taking(b, &[]), PreserveNone));
    refused(x86(), "ghccc passes at most 10 words", |b| b.set_convention(taking(b, &[F32]), Ghc));
    refused(x86(), "void () is not variadic", |b| b.va_start());
    refused(x86(), "i32, i64, double or a pointer, not i8", |b| b.va_arg(b.zero(PTR), I8));
    refused(x86(), "expected ptr, but got i32", |b| b.va_end(b.i32(0)));
    refused(target("riscv64-unknown-linux-gnu"), "has no tailcc", |b| b.set_convention(taking(b, &[]), Tail));
    refused(target("wasm32-unknown-unknown"), "has no guaranteed tail calls", |b| b.tail_call(b.current_function(), ()));
    refused(gpu(), "nvptx64-nvidia-cuda has no guaranteed tail calls", |b| b.tail_call(b.current_function(), ()));
    refused(gpu(), "has no swiftcc", |b| b.call_with(b.current_function(), (), &CallOptions::new().convention(Swift)));
    refused(gpu(), "has no variable arguments", |b| b.va_arg(b.zero(PTR), I32));
}
