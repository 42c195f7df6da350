//! Data layouts, and the targets that have few other tests.

use llscribe::{
    AddressSpace, Convention, F32, F64, F80, F128, Global, I8, I16, I32, I64, I128, Module,
};
use llscribe::{PTR, Target, Type, VOID};

use crate::native::{MACHINES, check, passes_on, unknown};
use crate::{built, spellings, support};

fn targets() -> Vec<Target> {
    let known = [
        "i686-pc-windows-msvc",
        "i686-pc-windows-gnu",
        "i386-unknown-freebsd",
        "thumbv7em-none-eabi",
        "arm-unknown-linux-gnueabi",
        "amdgcn-amd-amdhsa",
        "wasm32-unknown-unknown",
        "riscv32-unknown-none-elf",
    ];
    let given = [
        ("msp430", "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16"),
        ("avr", "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8"),
        ("s390x-unknown-linux-gnu", "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
        ("powerpc-unknown-linux-gnu", "E-m:e-p:32:32-i64:64-n32"),
    ];
    let known = MACHINES.iter().map(|it| it.0).chain(known).map(Target::from_triple);
    known
        .chain(given.map(|(triple, layout)| Target::from_triple(triple).with_data_layout(layout)))
        .collect()
}

/// Each global holds the offset of a field, as llc computes it, less the builder's.
#[test]
fn llc_puts_fields_where_the_builder_says() {
    for target in targets() {
        let is_x86 = target.triple().contains("86");
        let mut fields = vec![
            I16,
            I32,
            I64,
            F32,
            F64,
            PTR,
            Type::int(40),
            I32.vector(2),
            I32.vector(4),
            I8.array(3),
        ];
        fields.extend(is_x86.then_some([F80, F128]).into_iter().flatten());
        let module = Module::new("test", target.clone());
        let mut text = built(target.clone(), |_| ()).to_string();
        for (at, field) in fields.into_iter().enumerate() {
            if field.lanes().is_some() && target.triple().starts_with("s390x") {
                continue; // LLVM 16 changed how it aligns them.
            }
            let ty = Type::structure(&[I8, field, I8]);
            let spelt = ty.to_string().replace("ptr", "i8*");
            let offset = format!("getelementptr ({spelt}, {spelt}* null, i32 1, i32 2)");
            let wanted = module.size_of(ty) + module.offset_of(ty, 2);
            text += &format!(
                "@wrong{at} = global i16 sub (i16 ptrtoint (i8* {offset} to i16), i16 {wanted})\n"
            );
        }
        for (version, assembly) in support::assemble_text(&text, &target) {
            let values: Vec<_> = assembly
                .lines()
                .filter(|line| {
                    [".short", ".half", ".hword", ".int16"].iter().any(|it| line.contains(it))
                })
                .collect();
            let is_zero = |line: &&str| {
                let sum = line
                    .split_whitespace()
                    .nth(1)
                    .unwrap()
                    .trim_matches(['(', ')'])
                    .replace("&65535", "")
                    .replace(['(', ')'], "")
                    .replace("0+", "");
                sum == "0" || sum.split_once('-').is_some_and(|(x, y)| x == y)
            };
            assert!(
                values.len() >= 8 && values.iter().all(is_zero),
                "{} with llc {version}\n{assembly}",
                target.triple()
            );
        }
    }
}

#[test]
fn every_target_compiles_a_small_module() {
    for target in targets().into_iter().flat_map(spellings) {
        let module = built(target, |module| {
            let total = module.global("total", Global::new(module.constant(I16, 1)));
            let add = module.function("add", VOID, [I16.ptr()], |b, [x]| {
                b.store(total, b.add(b.load(total), b.load(x)))
            });
            module.function("run", VOID, [I16], |b, [count]| {
                b.for_(..count, |at| {
                    _ = b.call(unknown(b, add.into()), [b.variable("at", at).address()])
                });
            });
        });
        support::assemble(&module);
    }
}

/// Without SSE2, i686 would keep the sum in a wider register.
#[test]
fn floats_round_and_wide_integers_carry_on_every_machine() {
    passes_on(&MACHINES, "", |b| {
        let one = unknown(b, b.f64(1.0));
        check(b, b.foeq(b.fsub(b.fadd(one, 1e-17), one), 0));
        let wide = b.add(unknown(b, b.constant(I128, u64::MAX)), 1);
        check(b, b.eq(b.trunc(b.lshr(wide, 64), I32), 1));
    });
}

#[test]
fn an_amd_gpu_gets_a_kernel_with_a_stack() {
    for target in spellings(Target::from_triple("amdgcn-amd-amdhsa").with_gpu("gfx90a")) {
        let module = built(target, |module| {
            let lane = module.declare_intrinsic(
                "llvm.amdgcn.workitem.id.x",
                &[],
                Type::function(I32, &[]),
            );
            let scale = module.global("scale", Global::new(module.f32(2.0)));
            assert_eq!(scale.ty().address_space(), Some(AddressSpace::GLOBAL));
            let kernel = module.function("k", VOID, [F32.global_ptr()], |b, [x]| {
                let own = b.gep(x, [b.call(lane, ())]);
                b.store(own, b.fmul(unknown(b, b.load(own)), b.load(scale)));
            });
            module.set_convention(kernel, Convention::AmdgpuKernel);
        });
        assert!(module.to_string().contains("align 4, addrspace(5)"));
        assert!(
            support::assemble(&module).iter().all(|(_, code)| code.contains(".amdhsa_kernel k"))
        );
    }
}

#[test]
fn mistakes() {
    let avr = || Target::from_triple("avr");
    for (target, words) in [
        (avr(), "needs with_data_layout"),
        (Target::from_triple("armv7-apple-ios"), "needs with_data_layout"),
        (avr().with_data_layout("e-i16:12"), "\"i16:12\" in the data layout needs an alignment"),
        (avr().with_data_layout("e-q"), "is not one of LLVM's specifications"),
        (avr().with_data_layout("e\"\n"), "in the data layout"),
        (avr().with_data_layout(""), "in the data layout"),
        (Target::nvptx64().with_data_layout("e"), "has one data layout"),
        (Target::nvptx64().with_gpu("gfx90a"), "is no GPU"),
    ] {
        let (error, line) = (Module::new("test", target).finish().unwrap_err(), line!());
        assert!(error.message().contains(words) && error.location().line() == line, "{error}");
    }
}
