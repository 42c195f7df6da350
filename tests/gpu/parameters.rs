//! A kernel's parameters that are no plain numbers arrive as the bytes that the host passes.

use itertools::iproduct;
use llscribe::gpu::Launch;
use llscribe::{
    Attribute, Builder, F16, F32, F64, FinishedModule, I1, I8, I16, I32, I64, I128, Module, Place,
    Type, VOID, Value,
};

use crate::baseline;
use crate::pipeline::Pipeline;
use crate::ptx_on_cpu::Argument;

const PASSED: u128 = 0x100f_0e0d_0c0b_0a09_0807_0605_0403_0201;

/// Runs each kernel `k0`, `k1` and so on with a buffer, the byte 3 and `PASSED`. What it leaves in
/// the buffer must be the wanted bits, in the places of the mask.
fn check(module: &FinishedModule, wanted: &[(u128, u128)]) {
    for (number, pipeline) in Pipeline::all().iter().enumerate() {
        let mut device = pipeline.load(module, number == 0).expect(&pipeline.name);
        for (kernel, &(bits, mask)) in wanted.iter().enumerate() {
            let (name, mut out) = (format!("k{kernel}"), vec![0xee; 16]);
            let args =
                &mut [Argument::Buffer(&mut out), Argument::Scalar(3), Argument::Scalar(PASSED)];
            let outcome = device.launch(&name, Launch::new(1, 1), args);
            let got = outcome.map(|()| u128::from_le_bytes(out.try_into().unwrap()) & mask);
            assert_eq!(got, Ok(bits & mask), "{name} with {}", pipeline.name);
        }
    }
}

fn low_bits(count: u32) -> u128 {
    u128::MAX >> (128 - count)
}

#[test]
fn a_value_of_any_type_arrives() {
    let odd = |bits| (Type::int(bits), low_bits(bits));
    let dense = |ty: Type, bytes: u32| (ty, low_bits(8 * bytes));
    let types = [
        (I1, 1),
        odd(7),
        odd(24),
        odd(48),
        odd(96),
        dense(F16, 2),
        dense(I128, 16),
        dense(I1.vector(8), 1),
        dense(I8.vector(2), 2),
        dense(I8.vector(3), 3),
        dense(I8.vector(4), 4),
        dense(I8.vector(16), 16),
        dense(I16.vector(2), 4),
        dense(F16.vector(2), 4),
        dense(F16.vector(8), 16),
        dense(F32.vector(3), 12),
        dense(F64.vector(2), 16),
        dense(I64.vector(1), 8),
        dense(I8.array(5), 5),
        dense(F16.array(3), 6),
        dense(Type::packed(&[I8, I32, F64]), 13),
        dense(Type::structure(&[I16, I8, I8, F32, I64]), 16),
        (Type::structure(&[I8, F64]), u128::MAX << 64 | 0xff),
        (Type::structure(&[I1, I16]).array(2), 0xffff_0001_ffff_0001),
    ];
    let module = Module::new("values", baseline());
    for (number, (ty, _)) in types.into_iter().enumerate() {
        let params = [ty.global_ptr(), I8, ty];
        module.kernel(&format!("k{number}"), params, |b, [out, _, value]| b.store(out, value));
    }
    check(&module.finish().unwrap(), &types.map(|(_, mask)| (PASSED, mask)));
}

/// Gives the address of 16 bytes, from the address of the copy and a 3 that llc does not know.
type Use = fn(&Builder<'_>, Value, Value) -> Value;

fn bytes(b: &Builder<'_>, copy: Value) -> Value {
    b.bitcast(copy, I8.ptr())
}

fn zeros_like(b: &Builder<'_>, copy: Value) -> Value {
    let zeros = b.alloca(copy.ty().pointee().unwrap());
    b.memset(zeros, 0, 16);
    zeros
}

/// A function that is not inlined, and clears the first byte at an address.
fn clearing(b: &Builder<'_>, pointer: Type) -> llscribe::Function {
    let clear = b.function("", VOID, [pointer], |b, [at]| b.store(bytes(b, at), 0));
    b.add_attribute(clear, Place::Function, Attribute::NoInline);
    clear
}

#[test]
fn a_copy_can_be_used_as_any_memory() {
    let uses: [(u128, Use); 9] = [
        (PASSED, |_, copy, _| copy),
        (PASSED, |b, copy, three| b.gep(bytes(b, copy), [b.sub(three, 3)])),
        (PASSED, |b, copy, three| b.select(b.eq(three, 3), copy, zeros_like(b, copy))),
        (PASSED, |b, copy, three| b.if_else(b.eq(three, 3), || copy, || zeros_like(b, copy))),
        (PASSED, |b, copy, three| {
            b.inttoptr(b.add(b.ptrtoint(copy, I64), b.zext(b.sub(three, 3), I64)), I8.ptr())
        }),
        (PASSED & !(0xff << 24), |b, copy, three| {
            b.store(b.gep(bytes(b, copy), [three]), 0);
            copy
        }),
        (PASSED & !0xff_ffff, |b, copy, three| {
            b.memset(copy, 0, three);
            copy
        }),
        (PASSED & !0xff, |b, copy, _| {
            b.call(clearing(b, copy.ty()), [copy]);
            copy
        }),
        (PASSED, |b, copy, _| {
            let clear = clearing(b, copy.ty());
            b.add_attribute(clear, Place::Param(0), Attribute::ByVal);
            b.call(clear, [copy]);
            copy
        }),
    ];
    let types = [I8.array(16), I32.array(4), Type::structure(&[I8, F64]), F32.vector(4)];
    let (module, mut wanted) = (Module::new("copies", baseline()), Vec::new());
    for (ty, (bits, address), by_words) in iproduct!(types, uses, [false, true]) {
        let (name, params) =
            (format!("k{}", wanted.len()), [I32.array(4).global_ptr(), I8, ty.ptr()]);
        let kernel = module.kernel(&name, params, |b, [out, three, copy]| {
            let from = b.bitcast(address(b, copy, three), I32.array(4).ptr());
            match by_words {
                true => {
                    b.store(out, b.load_with(from, llscribe::Access::new().align(b.align_of(ty))))
                }
                false => b.memcpy(out, from, 16),
            }
        });
        module.add_attribute(kernel, Place::Param(2), Attribute::ByVal);
        wanted.push((bits, u128::MAX));
    }
    check(&module.finish().unwrap(), &wanted);
}
