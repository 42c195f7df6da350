//! A pointer that was given another pointee, in each place that takes one. Typed text needs a cast
//! there, opaque text has none, and the simulator must not go by the pointer's first pointee.

use llscribe::{
    AtomicOp, Builder, FinishedModule, Global, I8, I16, I32, I64, Linkage, Module, Ordering,
    Target, Type, VOID, Value,
};

use crate::running;

const BYTES: u64 = 0x0807_0605_0403_0201;

/// Each is given an `i16*` to the `i64` that holds `BYTES`, and gives an `i16*` to read through.
type Place = fn(&Builder<'_>, Value) -> Value;

const PLACES: &[(&str, i64, Place)] = &[
    ("load", 0x0201, |_, p| p),
    ("gep", 0x0605, |b, p| b.gep(p, [2])),
    ("store", 7, |b, p| (b.store(p, 7), p).1),
    ("stored", 0x0201, |b, p| b.variable("v", p).get(b)),
    ("atomicrmw", 0x0202, |b, p| (b.atomicrmw(AtomicOp::Add, p, 1, Ordering::SeqCst), p).1),
    ("cmpxchg", 9, |b, p| (b.cmpxchg(p, 0x0201, 9, Ordering::SeqCst), p).1),
    ("swapped", 0x0403, |b, p| {
        let slot = b.variable("v", p);
        b.cmpxchg(slot.address(), p, b.gep(p, [1]), Ordering::SeqCst);
        slot.get(b)
    }),
    ("select", 0x0201, |b, p| b.select(b.ult(p, b.gep(p, [1])), p, b.zero(p.ty()))),
    ("freeze", 0x0201, |b, p| b.freeze(p)),
    ("phi", 0x0807, |b, p| b.fold(0..3, p, |_, p| b.gep(p, [1]))),
    ("phi_of_a_phi", 0x0403, |b, p| {
        b.fold(0..2, p, |_, p| b.bitcast(b.gep(b.bitcast(p, I8.ptr()), [1]), p.ty()))
    }),
    ("member", 0x0201, |b, p| {
        b.extractvalue(b.aggregate(Type::structure(&[I8, p.ty()]), (1, p)), 1)
    }),
    ("lane", 0x0201, |b, p| b.extractelement(b.splat(p, 2), 1)),
    ("argument", 5, |b, p| {
        let set = b.function("", VOID, [p.ty()], |b, [p]| b.store(p, 5));
        b.set_linkage(set, Linkage::Internal);
        (b.call(set, [p]), p).1
    }),
    ("result", 0x0201, |b, p| {
        let narrow = b.function("", p.ty(), [I32.ptr()], |b, [q]| b.bitcast(q, p.ty()));
        b.set_linkage(narrow, Linkage::Internal);
        b.call(narrow, [b.bitcast(p, I32.ptr())])
    }),
    ("callee", 0x0403, |b, p| {
        let next = b.function("", p.ty(), [p.ty()], |b, [p]| b.gep(p, [1]));
        b.set_linkage(next, Linkage::Internal);
        let erased = b.variable("v", b.bitcast(next.into(), I8.ptr())).get(b);
        b.call(b.bitcast(erased, next.ty().ptr()), [p])
    }),
    ("global", 0x0403, |b, p| {
        let global = b.global("", Global::new(b.constant(I64, BYTES)).linkage(Linkage::Internal));
        b.gep(b.bitcast(global, p.ty()), [1])
    }),
];

fn module(target: Target) -> FinishedModule {
    let module = Module::new("pointers", target);
    for (name, _, place) in PLACES {
        module.function(&format!("through_{name}"), I64, [], |b, []| {
            let slot = b.variable("bytes", b.constant(I64, BYTES)).address();
            b.zext(b.load(place(b, b.bitcast(slot, I16.ptr()))), I64)
        });
    }
    module.finish().unwrap()
}

#[test]
fn an_access_has_the_type_of_its_handle_in_both_spellings() {
    let names: Vec<_> = PLACES.iter().map(|place| format!("through_{}", place.0)).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let expected: Vec<_> = PLACES.iter().map(|place| place.1).collect();
    for llvm in [14, 15] {
        let module = module(Target::host().with_llvm(llvm));
        assert_eq!(module.to_string().contains("bitcast"), llvm == 14, "{module}");
        let versions = running::versions().into_iter().filter(|&version| version >= llvm);
        let native = versions.map(|version| running::run(version, &[&module], &names));
        for results in native.chain(running::simulate(&module, &names)) {
            assert_eq!(results, expected, "{module}");
        }
    }
}

#[test]
fn an_opaque_cast_takes_no_place_among_the_instructions() {
    let module = Module::new("pointers", Target::host().with_llvm(15));
    module.function("f", VOID, [I8.ptr()], |b, [p]| {
        b.bitcast(p, I16.ptr());
        assert_eq!(b.last_instruction(), None);
        b.position_at_start(b.current_block());
    });
    assert!(module.finish().unwrap().to_string().ends_with("entry:\n  ret void\n}\n"));
}
