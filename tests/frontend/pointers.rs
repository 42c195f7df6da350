//! Pointers that have no pointee.

use llscribe::array::IrArray;
use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, F32, F64, Global, I8, I32, I64, Ordering,
};
use llscribe::{PTR, Place, Target, Type, VOID};

use crate::native::{MACHINES, check, passes_on, unknown};
use crate::{built, refused, spellings, support, x86};

#[test]
fn a_list_is_built_and_walked_without_a_pointee() {
    passes_on(&MACHINES, "", |b| {
        let node = Type::structure(&[I8, F64, PTR]);
        let last = b.global("last", Global::new(b.const_aggregate(node, (1, 0.5, b.zero(PTR)))));
        let first = unknown(b, b.bitcast(b.alloca(node), PTR));
        b.store(b.struct_gep_as(node, first, 1), b.f64(2.0));
        b.store(b.struct_gep_as(node, first, 2), last);
        let sum = b.function("sum", F64, [PTR], |b, [list]| {
            let step = |(at, sum)| {
                let value = b.load_as(F64, b.gep_as(node, at, [0, 1]));
                (b.load_as(PTR, b.inbounds_gep_as(node, at, [0, 2])), b.fadd(sum, value))
            };
            b.while_((list, b.f64(0.0)), |&(at, _)| b.not(b.is_null(at)), step).1
        });
        check(b, b.foeq(b.call(sum, [first]), 2.5));
        check(b, b.foeq(b.call_as(sum.ty(), unknown(b, b.bitcast(sum.into(), PTR)), [last]), 0.5));
        let chosen = b.if_else(unknown(b, b.bool(false)), || first, || last);
        check(
            b,
            b.and(
                b.eq(chosen, last),
                b.eq(b.load_as_with(I8, chosen, Access::new().volatile()), 1),
            ),
        );
    });
}

#[test]
fn an_atomic_or_a_copy_states_its_type() {
    passes_on(&MACHINES[..2], "", |b| {
        let word = b.bitcast(b.variable("word", b.i32(5)).address(), PTR);
        check(b, b.eq(b.atomicrmw(AtomicOp::Add, word, b.i32(2), Ordering::SeqCst), 5));
        check(b, b.cmpxchg(word, 7, b.i32(9), Ordering::SeqCst).1);
        let spoil = b.function("spoil", I32, [PTR], |b, [copy]| {
            let old = b.load_as(I32, copy);
            b.store_with(copy, b.i32(0), Access::new().volatile());
            old
        });
        b.add_attribute(spoil, Place::Param(0), Attribute::ByValOf(I32));
        check(b, b.eq(b.call(spoil, [word]), 9));
        check(b, b.eq(b.load_as(I32, word), 9));
    });
}

#[test]
fn a_kernel_can_take_one() {
    for target in spellings(Target::nvptx64()) {
        let module = built(target, |module| {
            module.kernel("k", [Type::opaque_ptr(AddressSpace::GLOBAL)], |b, [p]| {
                IrArray::new(b, p, "f32[2]").write(b, [1], b.fneg(b.load_as(F32, p)));
            });
        });
        support::assemble(&module);
        #[cfg(feature = "run")]
        {
            let (mut x, device) = ([3f32, 0.0], llscribe::run::Device::sim());
            device
                .load(&module)
                .unwrap()
                .launch("k", llscribe::gpu::Launch::new(1, 1), (&mut x,))
                .unwrap();
            assert_eq!(x, [3.0, -3.0]);
        }
    }
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    refused(x86(), "ptr does not say what it points to: use load_as", |b| b.load(b.zero(PTR)));
    refused(x86(), "use load_as, gep_as", |b| b.gep(b.zero(PTR), [1]));
    refused(x86(), "use call_as", |b| b.call(b.zero(PTR), ()));
    refused(x86(), "gives the literal no type", |b| b.store(b.zero(PTR), 1));
    refused(x86(), "needs a pointer", |b| b.load_as(I32, b.i64(0)));
    refused(x86(), "void has no size", |b| b.gep_as(VOID, b.zero(PTR), [1]));
    refused(x86(), "i64 is no function", |b| b.call_as(I64, b.zero(PTR), ()));
    refused(x86(), "operands are ptr and i8 addrspace(1)*", |b| b.eq(b.zero(PTR), b.zero(I8.global_ptr())));
    refused(x86(), "state the type of byval", |b| b.add_attribute(b.declare("g", Type::function(VOID, &[PTR])), Place::Param(0), Attribute::ByVal));
}
