//! Atomic updates.

use llscribe::gpu::{Axis, Launch};
use llscribe::{Access, Ordering, Scope, Type, Value};
use llscribe::{AtomicOp, Builder, F16, F32, F64, I1, I8, I16, I32, I64, I128, Module, Target};

use crate::{baseline, kernel, mistake, noise, run, sm_80, support, targets};

const INTEGER_OPS: [AtomicOp; 11] = {
    use AtomicOp::*;
    [Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin]
};

fn apply(op: AtomicOp, bits: u32, x: u64, y: u64) -> u64 {
    let (signed, mask) = (|n: &u64| (*n << (64 - bits)) as i64, u64::MAX >> (64 - bits));
    let (x, y) = (x & mask, y & mask);
    mask & match op {
        AtomicOp::Xchg => y,
        AtomicOp::Add => x.wrapping_add(y),
        AtomicOp::Sub => x.wrapping_sub(y),
        AtomicOp::And => x & y,
        AtomicOp::Nand => !(x & y),
        AtomicOp::Or => x | y,
        AtomicOp::Xor => x ^ y,
        AtomicOp::Max => std::cmp::max_by_key(x, y, signed),
        AtomicOp::Min => std::cmp::min_by_key(x, y, signed),
        AtomicOp::UMax => x.max(y),
        AtomicOp::UMin => x.min(y),
        _ => unreachable!(),
    }
}

fn element(b: &Builder<'_>, array: Value, ty: Type, at: Value) -> Value {
    let space = array.ty().address_space().unwrap();
    b.gep(b.bitcast(array, ty.ptr_in(space)), [at])
}

/// Each thread has its own element, so narrow ones contend only for their word.
#[test]
fn every_integer_operation_at_every_width() {
    const THREADS: usize = 8;
    let len = THREADS * INTEGER_OPS.len();
    for ((_, target), bits) in itertools::iproduct!(targets(), [8, 16, 32, 64]) {
        let module = kernel(&target, [I64.global_ptr(); 2], |b, [memory, values]| {
            for (index, op) in INTEGER_OPS.into_iter().enumerate() {
                let at = b.add(b.thread_id(Axis::X), index * THREADS);
                let (ty, value) = (Type::int(bits), b.gep(values, [at]));
                let old =
                    b.atomic_combine(op, element(b, memory, ty, at), b.trunc(b.load(value), ty));
                b.store(value, b.zext(old, I64));
            }
        });
        let before: Vec<u64> = noise(len).map(|bits| bits.rotate_left(20)).collect();
        let given: Vec<u64> = before.iter().rev().map(|bits| bits.rotate_left(9)).collect();
        let (mut memory, mut olds) = (before.clone(), given.clone());
        run(&module, Launch::new(1, THREADS as u32), (&mut memory, &mut olds));
        let read = |words: &[u64], at: usize| {
            let bit = at * bits as usize;
            words[bit / 64] >> (bit % 64) & u64::MAX >> (64 - bits)
        };
        for at in 0..len {
            let (op, old) = (INTEGER_OPS[at / THREADS], read(&before, at));
            let wanted = (apply(op, bits, old, given[at]), old);
            assert_eq!((read(&memory, at), olds[at]), wanted, "{op:?} on i{bits}");
        }
        support::assemble(&module);
    }
}

#[test]
fn no_contended_update_is_lost() {
    for ((_, target), ty) in itertools::iproduct!(targets(), [I8, I16, I32, I64, F16, F32, F64]) {
        let module = kernel(&target, [I64.global_ptr(), I32.global_ptr()], |b, [sums, seen]| {
            let thread = b.global_thread_id();
            let sum = element(b, sums, ty, b.urem(thread, 3));
            let old = b.atomic_update(sum, |old| match ty.is_int() {
                true => b.add(old, 1),
                false => b.fadd(old, 1),
            });
            let old = if ty.is_int() { b.zext_or_trunc(old, I32) } else { b.fptoui(old, I32) };
            b.store(b.gep(seen, [thread]), old);
        });
        let (mut sums, mut seen) = ([0u64; 3], [0u32; 150]);
        run(&module, Launch::new(3, 50), (&mut sums, &mut seen));
        for first in 0..3 {
            let mut olds: Vec<u32> = seen[first..].iter().step_by(3).copied().collect();
            olds.sort_unstable();
            assert_eq!(olds, (0..50).collect::<Vec<_>>(), "{ty}");
        }
    }
}

#[test]
fn floats_vectors_and_pointers_in_global_and_shared_memory() {
    for (_, target) in targets().into_iter().chain([("", sm_80().with_llvm(19))]) {
        let module = kernel(&target, [F64.global_ptr(), I64.global_ptr()], |b, [y, global]| {
            let first = b.eq(b.thread_id(Axis::X), 0);
            let shared = b.shared_array("shared", "u64[4]");
            b.if_(first, || (0..4).for_each(|at| shared.write(b, [at], 0)));
            b.barrier();
            let types = [F16, F32, F64, F32.vector(2)];
            let cells = itertools::iproduct!([global, shared.base()], (0..).zip(types));
            let cells = cells.map(|(base, (at, ty))| element(b, b.gep(base, [at]), ty, b.i32(0)));
            let cells: Vec<Value> = cells.collect();
            for &cell in &cells {
                b.atomic_combine(AtomicOp::FAdd, cell, 2.0);
                b.atomic_combine(AtomicOp::FSub, cell, 0.5);
            }
            let cursor = element(b, b.gep(global, [4]), y.ty(), b.i32(0));
            b.atomic_combine(AtomicOp::Xchg, cursor, y);
            b.barrier();
            b.if_(first, || {
                for value in cells.iter().map(|&cell| b.load(cell)) {
                    let value = value.ty().lanes().map_or(value, |_| b.extractelement(value, 1));
                    b.store(b.atomic_update(cursor, |at| b.gep(at, [1])), b.fpext(value, F64));
                }
                // An address differs from device to device.
                b.store(cursor, b.zero(y.ty()));
            });
        });
        let mut y = [0f64; 8];
        run(&module, Launch::new(1, 40), (&mut y, &mut [0u64; 5]));
        assert_eq!(y, [60.0; 8]);
        support::assemble(&module);
    }
}

/// Each block publishes a number, and the last to take a ticket adds them up.
#[test]
fn fences_hand_data_from_block_to_block() {
    for (name, target) in targets() {
        let module = kernel(&target, [I32.global_ptr(); 3], |b, [parts, tickets, total]| {
            let block = b.block_id(Axis::X);
            b.store(b.gep(parts, [block]), b.mul(block, block));
            b.fence(Ordering::Release, Scope::Device);
            b.if_(b.eq(b.atomic_combine(AtomicOp::Add, tickets, 1), 4), || {
                b.fence(Ordering::Acquire, Scope::Device);
                let sum = b.fold(0..5, b.i32(0), |at, sum| b.add(sum, b.load(b.gep(parts, [at]))));
                b.store(total, sum);
            });
        });
        let mut total = [0u32];
        run(&module, Launch::new(5, 1), (&mut [0u32; 5], &mut [0u32], &mut total));
        assert_eq!(total, [30]);
        support::snapshot(&format!("gpu_fences_{name}"), &module);
    }
}

#[test]
fn orderings_reach_the_ptx() {
    let wanted = [
        "membar.sys ld.volatile membar.gl membar.gl atom. membar.gl",
        "membar.sys ld.acquire.gpu atom.acq_rel.gpu",
    ];
    for ((_, target), wanted) in targets().into_iter().zip(wanted) {
        let module = kernel(&target, [I32.global_ptr()], |b, [x]| {
            b.fence(Ordering::SeqCst, Scope::System);
            let seen = b.load_with(x, Access::new().atomic(Ordering::Acquire));
            b.atomicrmw(AtomicOp::Add, x, seen, Ordering::AcqRel);
        });
        for (version, ptx) in support::assemble(&module) {
            let kinds =
                "membar.sys membar.gl ld.volatile ld.relaxed ld.acquire.gpu atom.acq_rel.gpu atom.";
            let kind = |word: &str| kinds.split(' ').find(|kind| word.starts_with(kind));
            let found = ptx.split_whitespace().filter_map(kind).collect::<Vec<_>>().join(" ");
            assert_eq!(found.replace("relaxed", "volatile"), wanted, "llc {version}");
        }
    }
}

/// Neighbours in the word are updated at once, in an array that is just one word long.
#[test]
fn narrow_updates_work_in_shared_memory() {
    for (_, target) in targets() {
        let module = kernel(&target, [I8.global_ptr()], |b, [y]| {
            let (bins, thread) = (b.shared_array("bins", "u8[4]"), b.thread_id(Axis::X));
            b.if_(b.ult(thread, 4), || bins.write(b, [thread], 250));
            b.barrier();
            b.atomic_combine(AtomicOp::Add, bins.address(b, [b.urem(thread, 3)]), 1);
            b.barrier();
            b.if_(b.ult(thread, 4), || b.store(b.gep(y, [thread]), bins.read(b, [thread])));
        });
        let mut y = [0u8; 4];
        run(&module, Launch::new(1, 100), (&mut y,));
        assert_eq!(y, [28, 27, 27, 250]);
    }
}

#[test]
fn a_nan_ends_the_loop() {
    let module = kernel(&baseline(), [F32.global_ptr()], |b, [x]| {
        b.atomic_update(x, |old| b.fneg(old));
    });
    let mut x = [f32::NAN];
    run(&module, Launch::new(1, 33), (&mut x,));
    assert_eq!(x[0].to_bits(), (-f32::NAN).to_bits());
}

#[test]
fn native_where_the_target_has_it() {
    for ((name, target), loops) in targets().into_iter().zip([2, 1]) {
        let params = [F32.global_ptr(), F64.global_ptr(), I8.global_ptr()];
        let module = kernel(&target, params, |b, [single, double, byte]| {
            b.atomic_combine(AtomicOp::FSub, single, 1.0);
            b.atomic_combine(AtomicOp::FAdd, double, 1.0);
            b.atomic_update(byte, |old| b.mul(old, 3));
        });
        assert_eq!(module.to_string().matches("cmpxchg").count(), loops);
        support::snapshot(&format!("gpu_atomics_{name}"), &module);
    }
}

#[test]
fn a_cpu_updates_every_width() {
    let module = Module::new("test", Target::host());
    module.function("main", I32, [], |b, []| {
        for ty in [I8, I16, I32, I64] {
            let cell = b.variable("cell", b.constant(ty, 7)).address();
            let old = b.atomic_update(cell, |old| b.mul(old, 3));
            b.atomic_combine(AtomicOp::Max, cell, -1);
            b.printf("%d %d,", [old, b.load(cell)].map(|x| b.sext_or_trunc(x, I32)));
        }
        let cell = b.variable("cell", b.f64(1.5)).address();
        b.atomic_update(cell, |old| b.fmul(old, old));
        b.atomic_combine(AtomicOp::FSub, cell, 1.0);
        b.printf("%g", [b.load(cell)]);
        b.i32(0)
    });
    for (version, output) in support::lli(&module.finish().unwrap()) {
        assert_eq!(output, "7 21,7 21,7 21,7 21,1.25", "lli {version}");
    }
}

#[test]
fn mistakes() {
    let cell = |b: &Builder<'_>, ty: Type| b.zero(ty.global_ptr());
    for ty in [I1, I128, Type::int(24), I8.vector(3), Type::structure(&[I32])] {
        assert_eq!(
            mistake(baseline(), |b| _ = b.atomic_update(cell(b, ty), |old| old)),
            format!(
                "atomic_update: an atomic is a number, a pointer or a vector \
                 of 8, 16, 32 or 64 bits, not {ty}"
            )
        );
    }
    assert_eq!(
        mistake(baseline(), |b| _ = b.atomic_update(cell(b, F32), |_| b.i32(0))),
        "atomic_update: the update takes float but gives i32"
    );
    assert_eq!(
        mistake(baseline(), |b| _ = b.atomic_combine(AtomicOp::Max, cell(b, F32), 1.0)),
        "atomic_combine: there is no max on float"
    );
    let module = Module::new("test", baseline());
    let failing = |_| Err::<Value, _>("no");
    let result =
        module.kernel("k", [I8.global_ptr()], |b, [x]| b.atomic_update(x, failing).map(drop));
    assert_eq!(result, Err("no"));
}

/// Each thread has its own elements, so only the instructions differ with the ordering and the scope.
#[test]
fn every_ordering_and_scope_is_one_instruction() {
    use Ordering::*;
    let cases = [
        (Monotonic, Scope::Block),
        (Acquire, Scope::System),
        (Release, Scope::Device),
        (AcqRel, Scope::Block),
        (SeqCst, Scope::Device),
    ];
    let ops = INTEGER_OPS.into_iter().filter(|&op| op != AtomicOp::Nand).collect::<Vec<_>>();
    for (ordering, scope) in cases {
        let module = kernel(&sm_80(), [I64.global_ptr(), I64.ptr()], |b, [x, y]| {
            let shared = b.shared_array("shared", "u64[1]").base();
            for (at, (ty, &op)) in
                (0..).zip([I32, I64].into_iter().flat_map(|ty| ops.iter().map(move |op| (ty, op))))
            {
                let [x, y] = [x, y].map(|p| element(b, b.gep(p, [at]), ty, b.i32(0)));
                b.store(y, b.atomicrmw_scoped(op, x, b.load(y), ordering, scope));
            }
            let access = |barred| {
                Access::new()
                    .atomic(if [barred, AcqRel].contains(&ordering) { Monotonic } else { ordering })
                    .scope(scope)
            };
            for (at, ty) in (20..).zip([I8, F16, F32, F64, I8.ptr()]) {
                let [x, y, shared] =
                    [b.gep(x, [at]), b.gep(y, [at]), shared].map(|p| element(b, p, ty, b.i32(0)));
                b.store_with(shared, b.load_with(x, access(Release)), access(Acquire));
                b.store_with(y, b.load_with(shared, access(Release)), access(Acquire));
            }
            let (old, swapped) = b.cmpxchg_scoped(b.gep(x, [25]), 25, 1, ordering, scope);
            b.store(b.gep(y, [25]), b.add(old, b.zext(swapped, I64)));
            b.atomicrmw_scoped(
                AtomicOp::FAdd,
                element(b, b.gep(x, [26]), F64, b.i32(0)),
                0.5,
                ordering,
                scope,
            );
        });
        for (version, ptx) in support::assemble(&module) {
            let (scope, fences) =
                (["cta", "gpu", "sys"][scope as usize], ptx.matches("fence.sc").count());
            assert!(
                !ptx.contains("membar") && (fences > 0) == (ordering == SeqCst),
                "llc {version}"
            );
            assert_eq!(
                ptx.lines().filter(|it| it.contains("atom.") && it.contains(scope)).count(),
                22
            );
        }
        let mut x: Vec<u64> = noise(25)
            .map(|bits| bits << 7 & !0x4000_0000_4000_4000)
            .chain([25, 1f64.to_bits()])
            .collect();
        let mut y: Vec<u64> = noise(52).skip(26).collect();
        let (before, operands) = (x.clone(), y.clone());
        run(&module, Launch::new(1, 1), (&mut x, &mut y));
        let widths = [[32; 10], [64; 10]].concat().into_iter().chain([8, 16, 32, 64, 64]);
        for (at, bits) in widths.enumerate() {
            let mask = u64::MAX >> (64 - bits);
            let left = if at < 20 {
                apply(ops[at % 10], bits, before[at], operands[at])
            } else {
                before[at] & mask
            };
            assert_eq!([x[at] & mask, y[at] & mask], [left, before[at] & mask], "{at}");
        }
        assert_eq!([x[25], y[25], x[26]], [1, 26, 1.5f64.to_bits()]);
    }
    let unordered =
        mistake(sm_80(), |b| b.store_with(b.alloca(I32), 1, Access::new().scope(Scope::Block)));
    assert_eq!(unordered, "store: only an atomic access has a scope");
}
