//! Attributes, and their spelling for each LLVM.

use llscribe::Attribute::{self, *};
use llscribe::MemoryEffect::{self, Read, ReadWrite, Write};
use llscribe::{Access, Builder, I8, I32, I64, Module, PTR, Place, Type, VOID};

use crate::native::{self, define_main};
use crate::{built, refused, spellings, support, x86};

const NOTHING: MemoryEffect = MemoryEffect::None;

fn all() -> Vec<(Place, Attribute)> {
    let of_functions = [
        NoFree,
        NoSync,
        NoCallback,
        MustProgress,
        InaccessibleMemOnly,
        InaccessibleMemOrArgMemOnly,
        Memory(Read, Write, NOTHING),
        AllocSize(1, None),
        AllocSize(1, Some(2)),
        ReturnsTwice,
        UwTable,
        UwTableSync,
        StackAlign(64),
        NoRedZone,
        NoImplicitFloat,
        NonLazyBind,
        NoDuplicate,
        NoMerge,
        NoProfile,
        NoCfCheck,
        OptNone,
        OptDebug,
        OptForFuzzing,
        NullPointerIsValid,
        StrictFp,
        StackProtect,
        StackProtectStrong,
        StackProtectReq,
        SafeStack,
        ShadowCallStack,
        SpeculativeLoadHardening,
        SanitizeAddress,
        SanitizeHwAddress,
        SanitizeMemory,
        SanitizeThread,
        NoSanitizeCoverage,
        DisableSanitizerInstrumentation,
        Verbatim("allockind(\"alloc\")".into(), 15),
    ];
    let of_pointers = [
        ByValOf(I64),
        ByRef(I64),
        InReg,
        Nest,
        SwiftSelf,
        SwiftAsync,
        Returned,
        DereferenceableOrNull(8),
        Writable,
        DeadOnUnwind,
        DeadOnReturn,
        NoFree,
        AllocPtr,
        Verbatim("captures(address)".into(), 21),
    ];
    let others = [
        (Place::Param(1), Range(-1..7)),
        (Place::Param(1), AllocAlign),
        (Place::Result, DereferenceableOrNull(4)),
    ];
    let of_functions = of_functions.into_iter().map(|it| (Place::Function, it));
    of_functions.chain(of_pointers.map(|it| (Place::Param(0), it))).chain(others).collect()
}

#[test]
fn every_llvm_reads_every_attribute() {
    for llvm in [14, 15, 16, 19, 22] {
        let module = built(x86().with_llvm(llvm), |module| {
            for (place, attribute) in all() {
                let function =
                    module.function("", PTR, [PTR, I64, I64], |_, [pointer, ..]| pointer);
                module.add_attribute(function, place, attribute);
            }
            let naked = module.function("naked", VOID, [], |b, []| b.unreachable());
            module.add_attribute(naked, Place::Function, Naked);
        });
        support::assemble(&module);
    }
}

#[test]
fn each_is_spelt_as_its_llvm_would() {
    let spelt = |llvm, place, attribute: &Attribute| {
        let module = Module::new("test", x86().with_llvm(llvm));
        module.add_attribute(
            module.declare("f", Type::function(VOID, &[I8])),
            place,
            attribute.clone(),
        );
        module.finish().unwrap().to_string().rsplit_once("@f(i8").unwrap().1.trim().to_owned()
    };
    for (attribute, since, before, after) in [
        (UwTableSync, 15, "uwtable", "uwtable(sync)"),
        (
            Memory(Read, NOTHING, NOTHING),
            16,
            "readonly argmemonly",
            "memory(none, argmem: read, inaccessiblemem: none)",
        ),
        (
            Memory(NOTHING, Write, NOTHING),
            16,
            "writeonly inaccessiblememonly",
            "memory(none, argmem: none, inaccessiblemem: write)",
        ),
        (
            Memory(ReadWrite, NOTHING, Read),
            16,
            "",
            "memory(read, argmem: readwrite, inaccessiblemem: none)",
        ),
        (
            Memory(NOTHING, NOTHING, NOTHING),
            16,
            "readnone",
            "memory(none, argmem: none, inaccessiblemem: none)",
        ),
    ] {
        let both = [since - 1, since].map(|llvm| spelt(llvm, Place::Function, &attribute));
        assert_eq!(both.each_ref().map(|it| it[1..].trim()), [before, after]);
    }
    assert_eq!(
        [18, 19].map(|llvm| spelt(llvm, Place::Param(0), &Range(100..200))),
        [")", "range(i8 100, -56))"]
    );
    assert_eq!(spelt(15, Place::Function, &ReturnThunkExtern), ") fn_ret_thunk_extern");
}

#[test]
fn setjmp_returns_twice() {
    for target in spellings(x86()) {
        let module = built(target, |module| {
            let setjmp = module.declare("_setjmp", Type::function(I32, &[PTR]));
            module.add_attribute(setjmp, Place::Function, ReturnsTwice);
            define_main(module, |b| {
                b.add_attribute(b.current_function(), Place::Function, UwTable);
                let (buffer, count) =
                    (b.alloca_aligned(I8.array(256), 16), b.variable("count", b.i32(0)));
                let code = b.call(setjmp, [buffer]);
                let seen = b.load_with(count.address(), Access::new().volatile());
                b.store_with(count.address(), b.add(seen, 1), Access::new().volatile());
                b.call(
                    b.declare("printf", Type::variadic(I32, &[PTR])),
                    [b.c_string("%d %d, "), code, seen],
                );
                b.if_(b.eq(code, 0), || {
                    _ = b.call(b.declare("longjmp", Type::function(VOID, &[PTR, I32])), (buffer, 7))
                });
            });
        });
        native::prints(&[&module], "", "0 0, 7 1, ");
    }
}

#[track_caller]
fn add(b: &Builder<'_>, attributes: &[(Place, Attribute)]) {
    let function = b.declare("g", Type::function(VOID, &[PTR, PTR, I8]));
    for (place, attribute) in attributes {
        b.add_attribute(function, *place, attribute.clone());
    }
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    use Place::{Function, Param};
    refused(x86(), "returns_twice cannot describe a parameter", |b| add(b, &[(Param(0), ReturnsTwice)]));
    refused(x86(), "only one parameter can have nest", |b| add(b, &[(Param(0), Nest), (Param(1), Nest)]));
    refused(x86(), "readonly and memory exclude each other", |b| add(b, &[(Function, ReadOnly), (Function, Memory(Read, Read, Read))]));
    refused(x86(), "alwaysinline and noinline exclude each other", |b| add(b, &[(Function, AlwaysInline), (Function, OptNone)]));
    refused(x86(), "the function returns void, not ptr", |b| add(b, &[(Param(0), Returned)]));
    refused(x86(), "positions of integer parameters", |b| add(b, &[(Function, AllocSize(0, None))]));
    refused(x86(), "290 does not fit in i8", |b| add(b, &[(Param(2), Range(290..300))]));
    refused(x86(), "power of two up to 256", |b| add(b, &[(Function, StackAlign(512))]));
    refused(x86(), "fn_ret_thunk_extern needs a target with_llvm(15)", |b| add(b, &[(Function, ReturnThunkExtern)]));
    for text in ["", "cold\n@x = global i8 0", "a(b) c(d)", "a(", "a(\")"] {
        refused(x86(), "is no attribute", |b| add(b, &[(Function, Verbatim(text.into(), 14))]));
    }
}
