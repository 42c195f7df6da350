//! Constant expressions, the addresses of blocks, wide floats, and strings.

use llscribe::{
    BF16, Builder, F32, F64, F80, F128, Global, I8, I16, I32, I64, Linkage, Module, PTR,
};
use llscribe::{Target, Type, Value, math};

use crate::native::{self, MACHINES, check, define_main, passes_on, unknown};
use crate::{built, refused, spellings, support, x86};

fn word(b: &Builder<'_>) -> Type {
    Type::int(8 * b.size_of(PTR) as u32)
}

/// A vtable, and a table of strings as distances from itself. It gives two conditions that must hold.
fn tables(b: &Builder<'_>, distance: Type) -> [Value; 2] {
    let methods =
        [1, 2].map(|by| b.function(&format!("times{by}"), I32, [I32], |b, [x]| b.mul(x, by)));
    let vtable = Type::structure(&[PTR, PTR.array(2)]);
    let offset_to_top = b.const_cast(b.constant(word(b), -16), PTR);
    let vtable =
        b.const_aggregate(vtable, [offset_to_top, b.const_aggregate(PTR.array(2), methods)]);
    let vtable = b.global("vtable", Global::new(vtable).constant());
    let object = b.global("object", Global::new(b.const_gep(vtable, [0, 1, 1])));
    let slot = b.load(unknown(b, object));
    let top = b.ptrtoint(b.load(b.gep(slot, [-2])), word(b));
    let dispatches =
        b.and(b.eq(b.call_as(methods[0].ty(), b.load(slot), [21]), 42), b.eq(top, -16));

    let table = b
        .global("table", Global::declared(distance.array(2)).constant().linkage(Linkage::Internal));
    let entry = |at: u32| {
        let text = b.const_add(b.const_cast(b.c_string("one two"), word(b)), 4 * at);
        b.const_cast(
            b.const_sub(text, b.const_cast(b.const_gep(table, [0, at]), word(b))),
            distance,
        )
    };
    b.set_initializer(table, b.const_aggregate(distance.array(2), [0, 1].map(entry)));
    let second = unknown(b, b.const_gep(table, [0, 1]));
    [dispatches, b.eq(b.load_as(I8, b.gep_as(I8, second, [b.load(second)])), b't')]
}

#[test]
fn a_vtable_and_a_table_of_distances_work() {
    passes_on(&MACHINES, "", |b| {
        let [dispatches, finds_the_string] = tables(b, I32);
        check(b, dispatches);
        check(b, finds_the_string);
    });
}

#[test]
#[cfg(feature = "sim")]
fn the_simulator_computes_constant_expressions() {
    let verdict = |distance| {
        let module = built(x86(), |module| {
            module.function("f", llscribe::I1, [], |b, []| {
                let [x, y] = tables(b, distance);
                b.and(x, y)
            });
        });
        llscribe::sim::Simulator::new(&module).call::<bool>("f", ())
    };
    assert_eq!(verdict(I64), Ok(true));
    assert!(
        verdict(I32)
            .unwrap_err()
            .to_string()
            .contains("the distance between two symbols as an i32")
    );
}

#[test]
fn two_globals_of_one_section_have_a_fixed_distance() {
    passes_on(&MACHINES, "", |b| {
        let [x, y] =
            ["x", "y"].map(|name| b.const_cast(b.global(name, Global::new(b.i32(1))), word(b)));
        let apart = b.global("apart", Global::new(b.const_sub(y, x)).constant());
        check(b, b.eq(b.load(unknown(b, apart)), b.sub(unknown(b, y), x)));
        assert_eq!(b.as_i128(b.const_sub(b.const_add(x, 12), x)), Some(12));
    });
}

#[test]
fn a_gpu_takes_an_address_with_an_offset() {
    for target in spellings(Target::nvptx64()) {
        let module = built(target, |module| {
            let numbers = module
                .global("numbers", Global::new(module.const_aggregate(I32.array(3), [1, 2, 3])));
            let last = module.const_gep(numbers, [0, 2]);
            let both = [last, module.const_cast(last, I32.ptr())];
            let both = module.const_aggregate(Type::structure(&both.map(Value::ty)), both);
            let both = module.global("both", Global::new(both));
            module.kernel("k", [I32.global_ptr()], |b, [out]| {
                let [x, y] = [0, 1].map(|at| b.load(b.load(b.struct_gep(both, at))));
                b.store(out, b.add(b.add(x, y), b.load(last)));
            });
        });
        assert!(
            support::assemble(&module).iter().all(|(_, ptx)| ptx.contains("generic(numbers)+8"))
        );
    }
}

#[test]
fn an_interpreter_jumps_through_a_table_of_blocks() {
    passes_on(&MACHINES, "", |b| {
        let run = b.function("run", I32, [I8.ptr()], |b, [code]| {
            let (next, total) = (b.variable("next", code), b.variable("total", b.i32(1)));
            let (dispatch, steps) =
                (b.block("dispatch"), ["stop", "add", "double"].map(|it| b.block(it)));
            let table = b.const_aggregate(PTR.array(3), steps.map(|it| b.block_address(it)));
            let table = b.global("steps", Global::new(table).constant());
            b.br(dispatch);
            b.position_at_end(dispatch);
            let opcode = b.load(next.get(b));
            next.set(b, b.gep(next.get(b), [1]));
            b.indirectbr(b.load(b.gep(table, (0, opcode))), &steps);
            for (block, by) in [(steps[1], b.i32(1)), (steps[2], b.i32(2))] {
                b.position_at_end(block);
                total.set(b, b.add(b.mul(total.get(b), by), b.sub(2, by)));
                b.br(dispatch);
            }
            b.position_at_end(steps[0]);
            total.get(b)
        });
        check(b, b.eq(b.call(run, [b.c_string([1, 2, 2, 1])]), 9));
    });
}

#[test]
fn wide_floats_keep_what_a_double_loses() {
    for target in spellings(x86()) {
        let module = built(target, |module| {
            define_main(module, |b| {
                let printf = b.declare("printf", Type::variadic(I32, &[I8.ptr()]));
                let tiny = [(F80, 63), (F128, 112)].map(|(ty, bits)| {
                    let small = b.constant(ty, 0.5f64.powi(bits));
                    b.fptrunc(
                        b.fdiv(b.fsub(b.fadd(unknown(b, b.constant(ty, 1)), small), 1), small),
                        F64,
                    )
                });
                let numbers = [-2.5, 5e-324, f64::INFINITY].map(|it| b.constant(F80, it));
                let table =
                    b.global("table", Global::new(b.const_aggregate(F80.array(3), numbers)));
                let [x, y, z] = [0, 1, 2].map(|at| b.load(b.gep(table, [0, at])));
                let is_less = b.folt(b.constant(F128, -2), b.fpext(unknown(b, b.f32(-1.0)), F128));
                b.call(
                    printf,
                    [b.c_string("%g %g %Lg %Lg %Lg %d"), tiny[0], tiny[1], x, y, z, is_less],
                );
            });
        });
        native::prints(&[&module], "", "1 1 -2.5 4.94066e-324 inf 1");
    }
}

#[test]
fn bfloat_rounds_once_on_a_cpu() {
    for (triple, _) in [MACHINES[0], MACHINES[2], MACHINES[4]] {
        let module = built(Target::from_triple(triple).with_llvm(19), |module| {
            define_main(module, |b| {
                let has_bits = |x, bits: u16| b.eq(b.bitcast(x, I16), bits);
                let just_over_a_tie = 1.0 + 1.0 / 256.0 + 1e-12;
                check(b, has_bits(b.fptrunc(unknown(b, b.f64(just_over_a_tie)), BF16), 0x3f81));
                check(b, has_bits(b.fptrunc(unknown(b, b.f32(1.0 + 1.0 / 256.0)), BF16), 0x3f80));
                check(b, has_bits(b.sitofp(unknown(b, b.i32(0x4040_0001)), BF16), 0x4e81));
                check(b, b.foeq(b.fpext(b.fmul(unknown(b, b.constant(BF16, 3)), 0.5), F32), 1.5));
            });
        });
        native::passes(&module, "");
    }
}

#[test]
fn equal_strings_share_a_global_and_fields_read_back() {
    let module = Module::new("test", x86());
    let [x, y, z] = ["same", "other", "same"].map(|text| module.c_string(text));
    assert!(x == z && x != y);
    let node = module.named_struct("Node");
    assert_eq!((module.fields(node), module.fields(I32)), (None, None));
    module.set_fields(node, Type::structure(&[I32, node.ptr()]));
    assert_eq!(module.fields(node), Some(&[I32, node.ptr()][..]));
    assert_eq!(module.finish().unwrap().to_string().matches("private constant").count(), 2);
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    let address = |b: &Builder<'_>, name: &str| b.const_cast(b.global(name, Global::new(b.i32(1))), I64);
    refused(x86(), "one address, or the difference of two", |b| b.const_add(address(b, "x"), address(b, "y")));
    refused(x86(), "one address, or the difference of two", |b| b.const_sub(b.i64(0), address(b, "x")));
    refused(x86(), "cannot widen", |b| b.const_cast(b.const_cast(address(b, "x"), I32), I64));
    refused(x86(), "needs integers", |b| b.const_add(b.c_string("x"), 1));
    refused(x86(), "must be a constant", |b| b.const_gep(b.alloca(I32), [1]));
    refused(x86(), "an index must be a constant", |b| b.const_gep(b.c_string("x"), [b.load(b.alloca(I32))]));
    refused(x86(), "too many indices", |b| b.const_gep(b.c_string("x"), [0, 0]));
    refused(x86(), "give it one with const_cast", |b| b.const_gep(b.zero(PTR), [1]));
    refused(x86(), "needs integers or pointers", |b| b.const_cast(b.c_string("x"), F64));
    refused(x86(), "nothing can branch to the entry block", |b| b.block_address(b.current_block()));
    refused(x86(), "expected i8*, but got i64", |b| b.indirectbr(b.i64(0), &[]));
    refused(x86(), "a vector cannot hold x86_fp80", |b| b.zero(F80.vector(2)));
    refused(x86(), "there is no formula for fp128", |b| math::exp(b, b.constant(F128, 1)));
    refused(Target::nvptx64(), "nvptx64-nvidia-cuda has no addresses of blocks", |b| b.block_address(b.block("x")));
    refused(Target::nvptx64(), "has no addresses of blocks", |b| b.indirectbr(b.zero(PTR), &[]));
}
