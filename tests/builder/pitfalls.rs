//! Faults that users of other IR builders have met. Those that are errors are in `mistakes`.

use std::collections::BTreeSet;
use std::panic;
use std::process::Command;

use llscribe::gpu::{Axis, Launch};
use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, BF16, Builder, CallOptions, F16, F32, F64,
    FinishedModule, Flags, Global, I1, I8, I16, I32, I64, I128, Linkage, Module, Ordering, Place,
    Scope, Target, Type, VOID, Value,
};

use crate::operations::repeat;
use crate::{running, support};

const NAMES: [&str; 14] =
    ["a+b/=", "\"", "\\", "č", "\0", "", "42", "x", "x", "a\nb", "-", ".text", "%rax", "a@b"];

/// Checks the numbers that a `main` computes, on every lli, in both spellings, folded and not.
#[track_caller]
fn assert_computes(expected: &[i128], compute: impl Fn(&Builder<'_>) -> Vec<Value>) {
    let expected: String = expected.iter().map(|&n| format!("{}\n", n as i64)).collect();
    for (target, folding) in [(Target::host(), false), (Target::host().with_llvm(19), true)] {
        let module = Module::new("demo", target);
        module.set_folding(folding);
        module.function("main", I32, [], |b, []| {
            let printf = b.declare("printf", Type::variadic(I32, &[I8.ptr()]));
            for value in compute(b) {
                let bits = b.bitcast(value, Type::int(value.ty().bits().unwrap()));
                b.call(printf, [b.c_string("%lld\n"), b.zext_or_trunc(bits, I64)]);
            }
            b.i32(0)
        });
        for (version, output) in support::lli(&module.finish().unwrap()) {
            assert_eq!(output, expected, "LLVM {version}");
        }
    }
}

/// A value that LLVM cannot see through.
fn hidden(b: &Builder<'_>, value: Value) -> Value {
    b.load_with(b.variable("", value).address(), Access::new().volatile())
}

fn gpu(target: Target, build: impl FnOnce(&Module)) -> FinishedModule {
    let module = Module::new("demo", target);
    build(&module);
    module.finish().unwrap()
}

/// Zeros, a subnormal, the largest number, infinities, and NaNs with payloads.
fn patterns(mantissa_bits: u32, bits: u32) -> [u128; 9] {
    let (sign, unit) = (1 << (bits - 1), 1 << mantissa_bits);
    let infinity = sign - unit;
    [0, sign, 1, infinity - 1, infinity, sign | infinity, infinity + 1, sign - 1, unit | 5]
}

#[test]
fn float_constants_keep_their_bits() {
    let types = [(F16, 10), (F32, 23), (F64, 52)];
    let all = types.map(|(ty, mantissa)| patterns(mantissa, ty.bits().unwrap()).map(|p| (ty, p)));
    let literals = [0x2e66, 0x3dcc_cccd, 0x3fb9_9999_9999_999a, 0x404c_cccd];
    let bits = all.as_flattened().iter().map(|&(_, bits)| bits as i128);
    assert_computes(&bits.chain(literals).collect::<Vec<_>>(), |b| {
        let constants = all.as_flattened().iter().map(|&(ty, bits)| b.const_bits(ty, bits));
        let tenths = types.map(|(ty, _)| b.constant(ty, 0.1));
        constants.chain(tenths).chain([b.f32(3.2)]).map(|value| hidden(b, value)).collect()
    });
}

#[test]
fn bfloat_constants_keep_their_bits() {
    let module = gpu(Target::nvptx64().with_llvm(19), |module| {
        let constants = patterns(7, 16).map(|bits| module.const_bits(BF16, bits));
        module.global("table", Global::new(module.const_aggregate(BF16.array(9), constants)));
    });
    let bytes = patterns(7, 16).map(|bits| format!("{}, {}", bits & 255, bits >> 8)).join(", ");
    for (version, ptx) in support::assemble(&module) {
        assert!(ptx.contains(bytes.trim_end_matches(", 0")), "LLVM {version}: {ptx}");
    }
}

fn name_everything(module: &Module, name: &str) {
    let record = module.named_struct(name);
    module.set_fields(record, Type::structure(&[I32]));
    let node = module.metadata(&[name.into()]);
    module.add_named_metadata(&format!("{name} "), node);
    let global = module.global(&format!("{name}g"), Global::new(module.zero(record)));
    let function = module.function(name, I8, [I32], |b, [x]| {
        b.set_location(name, 1, 1);
        b.comment(name);
        let block = b.block(name);
        b.br(block);
        b.position_at_end(block);
        b.store(b.name(name, b.struct_gep(global, 0)), b.name(name, x));
        b.attach(b.last_instruction().unwrap(), &format!("{name} "), node);
        b.name(name, b.load(b.c_string(name)))
    });
    module.add_attribute(function, Place::Function, Attribute::Custom("k".into(), name.into()));
}

#[test]
fn any_name_is_legal_in_any_position() {
    for target in [Target::nvptx64(), Target::host()] {
        let module = Module::new(&NAMES.concat(), target);
        module.set_line_tables(true);
        BTreeSet::from(NAMES).into_iter().for_each(|name| name_everything(&module, name));
        support::assemble(&module.finish().unwrap());
    }
}

#[test]
fn strings_keep_their_bytes() {
    let text = NAMES.concat();
    assert_computes(&text.bytes().chain([0]).map(i128::from).collect::<Vec<_>>(), |b| {
        let string = b.c_string(&text);
        (0..=text.len()).map(|at| b.load(b.gep(string, [at]))).collect()
    });
}

#[test]
fn numbers_and_repeats_become_distinct_names() {
    let module = gpu(Target::nvptx64(), |module| {
        module.function("f", I32, [I32], |b, [x]| {
            let block = b.block("x");
            b.br(block);
            b.position_at_end(block);
            b.name("x", b.add(b.name("42", b.add(b.name("x", x), 1)), 2))
        });
    });
    let text = "x:\n  %_42 = add i32 %x.1, 1\n  %x.2 = add i32 %_42, 2\n";
    assert!(module.to_string().contains(text), "{module}");
}

#[test]
fn a_slot_can_hold_a_pointer() {
    assert_computes(&[7, 2], |b| {
        let numbers = b.variable("", b.const_aggregate(I32.array(3), [5, 6, 7])).address();
        let slot = b.alloca(I32.ptr());
        b.store(slot, b.gep(numbers, [0, 2]));
        vec![b.load(b.load(slot)), b.ptr_diff(b.load(slot), b.gep(numbers, [0, 0]))]
    });
}

#[test]
fn an_if_whose_arms_both_return_has_no_join() {
    let module = gpu(Target::nvptx64(), |module| {
        module.function("f", I32, [I32], |b, [x]| b.if_else(b.eq(x, 0), || b.ret(1), || b.ret(2)));
    });
    assert_eq!(module.to_string().lines().filter(|line| line.ends_with(':')).count(), 3);
    support::assemble(&module);
}

#[test]
fn phis_list_every_edge() {
    assert_computes(&[10, 10, 20, 3], |b| {
        let f = b.function("f", I32, [I32], |b, [x]| {
            let [entry, other, dead, join] =
                [b.current_block(), b.block("other"), b.block("dead"), b.block("join")];
            b.switch(x, other, [(0, join), (1, join)]);
            b.position_at_end(dead);
            b.cond_br(b.eq(x, 0), join, join);
            b.position_at_end(other);
            let inner = || b.if_else(b.eq(x, 3), || x, || b.i32(40));
            let nested = (b.if_else(b.eq(x, 2), || b.i32(20), inner), b.current_block());
            b.br(join);
            b.position_at_end(join);
            b.phi_of([nested, (b.i32(10), entry), (b.i32(30), dead)])
        });
        (0..4).map(|x| b.call(f, [x])).collect()
    });
}

#[test]
fn a_local_in_a_loop_has_its_slot_in_the_entry_block() {
    let module = gpu(Target::nvptx64(), |module| {
        module
            .function("f", I32, [I32], |b, [x]| repeat(b, 9, x, |i, _| b.variable("v", i).get(b)));
    });
    assert!(module.to_string().contains("entry:\n  %v = alloca i32"), "{module}");
}

#[test]
fn the_widest_integers_print() {
    assert_computes(&[-1, i64::MIN.into()], |b| {
        [b.constant(I128, u128::MAX), b.constant(I128, i128::MIN)].map(|x| b.lshr(x, 64)).into()
    });
}

#[test]
fn kernels_get_legal_distinct_symbols() {
    let names = [
        "fusion.1",
        "fusion_1",
        "1a",
        "_",
        "WARP_SZ",
        "a-b",
        "é",
        "LBB0_1",
        "A7",
        "inlined_at",
        "function_name",
        "__nvvm_reflect",
        "k",
        "k_param_0",
        "k.param",
        "k_param",
        "k-param",
    ];
    let module = gpu(Target::nvptx64(), |module| {
        for name in names {
            module.kernel(name, [I32.global_ptr(); 2], |b, [p, q]| {
                b.if_(b.ne(b.load(p), 0), || b.store(q, 1));
            });
        }
    });
    let symbols = names.map(|name| module.symbol(name).unwrap());
    assert_eq!(BTreeSet::from(symbols).len(), names.len());
    for (_, ptx) in support::assemble(&module) {
        assert!(symbols.iter().all(|symbol| ptx.contains(&format!(".entry {symbol}("))), "{ptx}");
    }
}

#[test]
fn private_symbols_avoid_the_labels_of_llc() {
    assert_computes(&[0, 1, 2], |b| {
        let call = |(name, number)| {
            let function = b.function(name, I32, [], |b, []| {
                b.fptosi(b.fmul(hidden(b, b.f32(number)), 1.25), I32)
            });
            b.set_linkage(function, Linkage::Private);
            b.if_else(hidden(b, b.bool(true)), || b.call(function, ()), || b.i32(9))
        };
        [("BB0_1", 0.0), ("CPI1_0", 1.0), (".LBB0_2", 2.0)].map(call).into()
    });
}

#[test]
fn a_launch_bound_and_line_tables_reach_the_ptx() {
    let mut line = 0;
    let module = gpu(Target::nvptx64(), |module| {
        module.set_line_tables(true);
        module.kernel("k", [I32.global_ptr()], |b, [p]| {
            b.set_launch(Launch::new(1, 128));
            (_, line) = (b.store_with(p, 1, Access::new().volatile()), line!());
            b.set_location("/src/model.py", 4321, 7);
            b.store_with(p, 2, Access::new().volatile());
        });
    });
    for (version, ptx) in support::assemble(&module) {
        let has_loc = |at: &str| ptx.lines().any(|text| text.contains(".loc") && text.contains(at));
        assert!(has_loc(&format!(" {line} ")) && has_loc(" 4321 7"), "LLVM {version}: {ptx}");
        let wanted = [".entry k(", ".reqntid 128", "\"model.py\"", "\"pitfalls.rs\""];
        assert!(wanted.iter().all(|words| ptx.contains(words)), "LLVM {version}: {ptx}");
        assert!(!ptx.contains(", debug"), "LLVM {version} would have ptxas compile for debugging");
    }
}

fn optimised(module: &FinishedModule) -> impl Iterator<Item = (u32, String)> {
    support::tools("opt").into_iter().map(move |(version, opt)| {
        (version, support::pipe(Command::new(opt).args(["-O3", "-S"]), &module.to_string()))
    })
}

#[test]
fn opt_does_not_copy_a_barrier_into_branches() {
    let module = gpu(Target::nvptx64(), |module| {
        let wait = module.function("wait", VOID, [], |b, []| b.barrier());
        module.add_attribute(wait, Place::Function, Attribute::NoInline);
        for name in ["direct", "called"] {
            module.kernel(name, [I32.global_ptr()], |b, [p]| {
                let first = b.eq(b.thread_id(Axis::X), 0);
                b.if_(first, || b.store(p, 1));
                if name == "direct" {
                    b.barrier()
                } else {
                    b.call(wait, ());
                }
                b.if_(first, || b.store(b.gep(p, [1]), 2));
            });
        }
    });
    for (version, text) in optimised(&module) {
        let calls = ["call void @llvm.nvvm.barrier", "call void @wait"];
        assert_eq!(calls.map(|call| text.matches(call).count()), [2, 1], "LLVM {version}: {text}");
    }
}

#[test]
fn opt_puts_fields_where_llc_does() {
    let module = Module::new("demo", Target::host());
    let pair = Type::structure(&[I32, I64]);
    module.function("offset", I64, [], |b, []| b.ptrtoint(b.gep(b.zero(pair.ptr()), [0, 1]), I64));
    assert_eq!(module.offset_of(pair, 1), 8);
    for (version, text) in optimised(&module.finish().unwrap()) {
        assert!(text.contains("ret i64 8"), "LLVM {version}: {text}");
    }
}

#[test]
fn orderings_reach_the_ptx() {
    let fenced = "ld. membar.gl membar.gl atom. membar.gl membar.sys atom. membar.gl membar.gl st.";
    let qualified = "ld.acquire atom.acq_rel membar.sys atom.acquire st.release";
    for (target, wanted) in
        [(Target::nvptx64(), fenced), (Target::nvptx64().with_sm(80), qualified)]
    {
        let module = gpu(target, |module| {
            module.kernel("k", [I32.global_ptr()], |b, [p]| {
                let x = b.load_with(p, Access::new().atomic(Ordering::Acquire));
                let x = b.atomicrmw(AtomicOp::Add, p, x, Ordering::AcqRel);
                b.fence(Ordering::SeqCst, Scope::System);
                let x = b.cmpxchg(p, x, 1, Ordering::Acquire).0;
                b.store_with(p, x, Access::new().atomic(Ordering::Release));
            });
        });
        for (version, ptx) in support::assemble(&module) {
            let words = ptx.split_whitespace().filter(|word| !word.starts_with("ld.param"));
            let kinds = || qualified.split(' ').chain(fenced.split(' '));
            let order = words.filter_map(|word| kinds().find(|kind| word.starts_with(kind)));
            assert_eq!(order.collect::<Vec<_>>().join(" "), wanted, "LLVM {version}");
        }
    }
}

/// The forms for a GPU are plain IR, so the host can run them and compare them with Rust.
#[test]
fn remainders_and_maxima_are_exact_in_their_gpu_forms() {
    let numbers = [1e10, 3.0, -0.0, 0.0, -7.5, 5e-324, f64::MAX, f64::INFINITY, f64::NAN];
    let pairs = || numbers.iter().flat_map(|&x| numbers.map(|y| (x, y)));
    let module = gpu(Target::nvptx64(), |module| {
        module.function("main", I32, [], |b, []| {
            let wrong = |x: Value, right: f64| match right.is_nan() {
                true => b.ford(x, x),
                false => b.ne(b.bitcast(x, I64), right.to_bits()),
            };
            let check = |any, (x, y): (f64, f64)| {
                let largest = std::cmp::max_by(x, y, f64::total_cmp);
                let largest = if x.is_nan() || y.is_nan() { f64::NAN } else { largest };
                let [a, c] = [x, y].map(|number| hidden(b, b.f64(number)));
                b.or(any, b.or(wrong(b.frem(a, c), x % y), wrong(b.maximum(a, c), largest)))
            };
            let one = b.frem(hidden(b, b.f32(1e10)), 3.0);
            b.zext(pairs().fold(b.fune(one, 1.0), check), I32)
        });
    });
    support::assemble(&module);
    let text = module.to_string();
    assert!(!text.contains("frem") && !text.contains("llvm.maximum"));
    let portable: Vec<_> = text.lines().filter(|line| !line.starts_with("target ")).collect();
    for (_, lli) in support::tools("lli") {
        support::pipe(&mut Command::new(lli), &portable.join("\n"));
    }
}

/// Each of these has been seen in PTX that ptxas accepts, and computes the wrong thing.
#[test]
fn forms_that_llc_miscompiles_are_avoided() {
    let module = gpu(Target::nvptx64(), |module| {
        let params = [F16.vector(8).ptr(), F32.vector(8).ptr(), I64.ptr(), I64];
        module.function("f", F32, params, |b, [halves, floats, p, x]| {
            b.store(floats, b.fpext(b.load(halves), F32.vector(8)));
            b.store(p, b.fshl(x, x, b.load(p)));
            b.sitofp(b.eq(x, 0), F32)
        });
    });
    for (version, ptx) in support::assemble(&module) {
        assert_eq!(ptx.matches("cvt.f32.f16").count(), 8, "LLVM {version}: {ptx}");
        assert!(ptx.contains("0fBF800000") && !ptx.contains("%amt"), "LLVM {version}: {ptx}");
    }
}

#[test]
fn offsets_do_not_overflow_32_bits() {
    assert_computes(&[(258 * 258 * 4096 - 1) * 8], |b| {
        let start = hidden(b, b.zero(F64.array(4096).array(258).array(258).ptr()));
        let last = [0, 257, 257, 4095].map(|index| hidden(b, b.i32(index)));
        vec![b.ptrtoint(b.gep(start, last), I64)]
    });
}

#[test]
fn division_by_a_constant_is_exact() {
    let cases = [1, 7, 64].map(|d| [0, d - 1, d, u32::MAX].map(|x| (x, d)));
    let cases = cases.as_flattened();
    let expected: Vec<i128> =
        cases.iter().flat_map(|(x, d)| [x / d, x % d]).map(i128::from).collect();
    for hide in [hidden, |_: &Builder<'_>, x| x] {
        assert_computes(&expected, |b| {
            let divide = |&(x, d): &(u32, u32)| {
                let x = hide(b, b.constant(I32, x));
                [b.udiv(x, d), b.urem(x, d)]
            };
            cases.iter().flat_map(divide).collect()
        });
    }
}

#[test]
fn shared_memory_can_be_reached_through_a_generic_pointer() {
    let module = gpu(Target::nvptx64(), |module| {
        let shared = Global::new(module.undef(I32)).address_space(AddressSpace::SHARED);
        let shared = module.global("s", shared);
        module.kernel("k", [I8.ptr().global_ptr()], |b, [p]| {
            b.store(p, b.pointer_cast(shared, I8.ptr()));
        });
    });
    for (version, ptx) in support::assemble(&module) {
        assert!(ptx.contains("cvta.shared"), "LLVM {version}: {ptx}");
    }
}

#[test]
fn a_split_block_need_not_be_entered() {
    let module = Module::new("demo", Target::host());
    module.function("f", I64, [], |b, []| {
        let loaded = hidden(b, b.i64(5));
        b.ret(loaded);
        b.position_before(loaded);
        b.br(b.split_block("tail"));
    });
    let module = module.finish().unwrap();
    for version in running::extremes().into_iter().flatten() {
        assert_eq!(running::run(version, &[&module], &["f"]), [5]);
    }
}

#[test]
fn a_copied_argument_arrives_at_its_alignment() {
    assert_computes(&[2], |b| {
        let second = b.function("second", I64, [I64.ptr(); 2], |b, [_, p]| b.load(p));
        b.add_attribute(second, Place::Param(0), Attribute::ByVal);
        b.add_attribute(second, Place::Param(1), Attribute::ByVal);
        b.add_attribute(second, Place::Param(1), Attribute::Align(16));
        vec![b.call(second, [1, 2].map(|n| b.variable("", b.i64(n)).address()))]
    });
}

#[test]
fn forms_that_older_llcs_miscompile_for_a_cpu_are_avoided() {
    let (high, low) = ((1 << 92) - 1, 4627102157651605697320763577_u128);
    assert_computes(&[1, ((high << 63 | low >> 30) >> 29) as i128], |b| {
        let unequal = b.umin(hidden(b, b.bool(true)), b.fune(f32::NAN, hidden(b, b.f32(3.0))));
        let by = hidden(b, b.constant(Type::int(93), 93 * 1000 + 30));
        vec![unequal, b.lshr(b.fshr(high, low, by), 29)]
    });
}

#[test]
fn a_comparison_of_a_constant_nan_folds() {
    let module = Module::new("demo", Target::host());
    module.function("f", VOID, [F32], |b, [x]| {
        assert_eq!([b.fune(f32::NAN, x), b.fole(f32::NAN, x)], [b.bool(true), b.bool(false)]);
    });
    module.finish().unwrap();
}

#[test]
fn a_nan_that_llc_finds_by_folding_is_unequal_to_anything() {
    assert_computes(&[1, 1, 1], |b| {
        let (nan, other) = (b.freeze(b.f32(f32::NAN)), hidden(b, b.f32(3.0)));
        let either_way = b.or(b.fult(nan, other), b.fugt(nan, other));
        let unequal = [b.fune(nan, other), b.not(b.foeq(nan, other)), either_way];
        unequal.map(|it| b.zext(it, I32)).to_vec()
    });
}

#[test]
fn a_mask_passes_through_a_struct() {
    assert_computes(&[0xa5], |b| {
        let (mask, flags) = (I1.vector(8), b.variable("", b.constant(I8, 0xa5)).address());
        let loaded = b.load_with(b.bitcast(flags, mask.ptr()), Access::new().volatile());
        let record = b.aggregate(Type::structure(&[I32, mask]), (1, loaded));
        vec![b.bitcast(hidden(b, b.extractvalue(record, 1)), I8)]
    });
}

#[test]
fn a_vector_from_among_scalars_can_be_widened_and_shifted() {
    assert_computes(&[15], |b| {
        let (narrow, wide) = (I16.vector(4), I32.vector(4));
        let pair = b.aggregate(Type::structure(&[I32, narrow]), (1, b.constant(narrow, 1000)));
        let pair = b.load_with(b.variable("", pair).address(), Access::new().volatile());
        let scaled = b.lshr(b.mul(b.sext(b.extractvalue(pair, 1), wide), 1001), 16);
        let result = b.variable("", b.zero(narrow)).address();
        b.store_with(result, b.trunc(scaled, narrow), Access::new().volatile());
        vec![b.extractelement(b.load_with(result, Access::new().volatile()), 2)]
    });
}

#[test]
fn variadic_arguments_are_promoted_as_in_c() {
    let module = Module::new("demo", Target::host());
    module.function("main", I32, [], |b, []| {
        let printf = b.declare("printf", Type::variadic(I32, &[I8.ptr()]));
        let [flag, byte] = [I1, I8].map(|ty| b.trunc(hidden(b, b.i32(0x1fe)), ty));
        let format = b.c_string("%g %g %d %d %d");
        let signed = CallOptions::new().attribute(Place::Param(5), Attribute::SignExt);
        b.call_with(printf, [format, b.f32(2.5), b.constant(F16, 0.75), flag, byte, byte], &signed);
        b.i32(0)
    });
    for (version, output) in support::lli(&module.finish().unwrap()) {
        assert_eq!(output, "2.5 0.75 0 254 -2", "LLVM {version}");
    }
}

#[test]
fn the_arms_of_an_if_may_end_in_calls_that_give_nothing() {
    assert_computes(&[2], |b| {
        let set = b.function("set", VOID, [I32.ptr(), I32], |b, [slot, x]| b.store(slot, x));
        let slot = b.alloca(I32);
        b.if_else(hidden(b, b.bool(false)), || b.call(set, (slot, 1)), || b.call(set, (slot, 2)));
        vec![b.load(slot)]
    });
}

#[test]
fn fast_math_ends_with_a_panic_in_it() {
    let module = Module::new("demo", Target::host());
    module.function("f", F32, [F32], |b, [x]| {
        let stop = || b.fast_math(Flags::FAST, || panic::resume_unwind(Box::new(())));
        assert!(panic::catch_unwind(panic::AssertUnwindSafe(stop)).is_err());
        b.fadd(x, 1.0)
    });
    assert!(module.finish().unwrap().to_string().contains("fadd float"));
}

#[test]
fn a_struct_of_another_module_is_not_taken_for_its_namesake() {
    let [wide, narrow] = [0, 1].map(|_| Module::new("demo", Target::host()));
    let foreign = wide.named_struct("Pair");
    wide.set_fields(foreign, Type::structure(&[I64; 2]));
    narrow.set_fields(narrow.named_struct("Pair"), Type::structure(&[I8; 2]));
    narrow.size_of(foreign);
    assert!(narrow.finish().unwrap_err().message().contains("another module"));
}
