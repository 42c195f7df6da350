//! Kernels that some llc or `opt` gets wrong unless they are legalized, each with its right value.
//!
//! A kernel has one buffer. It reads its operands there, and writes its results at the start.

use llscribe::gpu::{Axis, Launch};
use llscribe::{
    Access, AddressSpace, AtomicOp, Attribute, BF16, Builder, F16, F32, F64, Flags, Global, I1, I8,
    I16, I32, I64, I128, Linkage, Ordering, Place, Promise, Target, Type, VOID, Value,
};

use crate::running::{Number, run_ptx};
use crate::{baseline, kernel, sm_80, support};

/// The kernel's buffer or other memory, by byte.
struct Bytes<'a>(&'a Builder<'a>, Value);

impl Bytes<'_> {
    fn at(&self, ty: Type, byte: u64) -> Value {
        self.0.bitcast(self.0.gep(self.1, [byte]), ty.ptr_in(self.1.ty().address_space().unwrap()))
    }

    fn get(&self, ty: Type, byte: u64) -> Value {
        self.0.load(self.at(ty, byte))
    }

    fn put(&self, byte: u64, value: Value) {
        self.0.store(self.at(value.ty(), byte), value);
    }

    /// Starts a new block, which llc cannot merge with the last.
    fn branch(&self, byte: u64) {
        let (b, flag) = (self.0, self.at(I8, byte));
        b.if_(b.eq(b.load(flag), 77), || b.store_with(flag, 0, Access::new().volatile()));
    }
}

#[track_caller]
fn gives_on<T: Number>(
    (target, threads): (Target, u32),
    before: &[T],
    wanted: &[T],
    body: impl Fn(&Builder<'_>, Bytes<'_>),
) {
    let module = kernel(&target, [I8.global_ptr()], |b, [bytes]| body(b, Bytes(b, bytes)));
    support::assemble(&module);
    let wanted = T::bytes(wanted);
    for (pipeline, after) in run_ptx(&module, "k", Launch::new(1, threads), &[T::bytes(before)]) {
        assert_eq!(after[0][..wanted.len()], wanted, "{pipeline}");
    }
}

#[track_caller]
fn gives<T: Number>(before: &[T], wanted: &[T], body: impl Fn(&Builder<'_>, Bytes<'_>)) {
    gives_on((baseline(), 1), before, wanted, body);
}

fn ramp(len: u8) -> Vec<u8> {
    (1..=len).collect()
}

#[test]
fn a_large_aggregate_is_read_before_any_of_it_is_written() {
    let half = I16.array(64);
    let words: Vec<u16> = (0..128).collect();
    gives(&words, &[&[0], &words[..64]].concat(), |_, io| io.put(2, io.get(half, 0)));
    gives(&words, &[&words[64..], &words[..64]].concat(), |_, io| {
        let (first, second) = (io.get(half, 0), io.get(half, 128));
        io.put(0, second);
        io.put(128, first);
    });
}

#[test]
fn bytes_move_between_address_spaces() {
    gives(&ramp(160), &[&[1, 2, 3], &ramp(150)[..]].concat(), |b, io| {
        let slide = b.function("slide", VOID, [I8.ptr(), I8.global_ptr()], |b, [to, from]| {
            b.memmove(to, from, 150);
        });
        b.call(slide, [b.addrspacecast(io.at(I8, 3), I8.ptr()), io.at(I8, 0)]);
    });
    gives(&ramp(160), &ramp(160)[10..], |b, io| {
        let staged = b.shared_array("staged", "u8[150]").base();
        b.memmove(staged, io.at(I8, 10), 150);
        b.memcpy(io.at(I8, 0), staged, 150);
    });
    gives(&ramp(160), &ramp(160)[10..], |b, io| {
        let through = b.function("through", VOID, [I8.global_ptr(), I8.ptr()], |b, [to, from]| {
            let copy = b.alloca(I8.array(150));
            b.memcpy(copy, from, 150);
            b.memcpy(to, copy, 150);
        });
        b.add_attribute(through, Place::Function, Attribute::NoInline);
        b.call(through, [io.at(I8, 0), b.addrspacecast(io.at(I8, 10), I8.ptr())]);
    });
}

#[test]
fn scaling_by_2_to_the_31_keeps_the_sign() {
    gives(&[3i64, 5, 7, 9], &[3 << 31, -5 << 31, 7 << 31, 9 << 31], |b, io| {
        let [w, x, y, z] = [0, 8, 16, 24].map(|at| b.xor(io.get(I32, at), io.get(I32, 4)));
        io.put(0, b.shl(b.sext(w, I64), 31));
        io.put(8, b.mul(b.sext(x, I64), -1i64 << 31));
        io.put(16, b.shl(b.mul(b.sext(y, I64), 1 << 15), 16));
        io.put(24, b.ptrtoint(b.gep(b.zero(I8.array(1 << 31).global_ptr()), [z]), I64));
    });
}

#[test]
fn a_quotient_by_the_root_of_minus_zero_is_negative() {
    gives(&[-0f32, 0.0], &[1.0, 1.0], |b, io| {
        let quotient = b.fdiv(1.0, b.sqrt(io.get(F32, 0)));
        io.put(0, b.uitofp(b.folt(quotient, 0.0), F32));
        io.put(4, b.uitofp(b.foge(-2.0, b.fpext(b.fadd(quotient, 1.0), F64)), F32));
    });
}

#[test]
fn a_guard_on_a_shift_sees_the_whole_count() {
    gives(&[3u64, 1 << 32 | 2], &[0], |b, io| {
        let count = io.get(I64, 8);
        io.put(0, b.select(b.ult(count, 64), b.shl(io.get(I64, 0), count), 0));
    });
    gives(&[3u32, 0, 2, 1], &[0], |b, io| {
        let count = io.get(I64, 8);
        let low = b.variable("low", b.trunc(count, I32));
        io.put(0, b.select(b.ugt(count, 31), 0, b.shl(io.get(I32, 0), low.get(b))));
    });
}

#[test]
fn shifts_keep_their_edge_bits() {
    gives(&[-1i64], &[-1 << 31], |b, io| {
        io.put(0, b.sext(b.with(Flags::NSW).shl(io.get(I32, 0), 31), I64));
    });
    gives(&[i64::MIN], &[0xf_e000], |b, io| io.put(0, b.and(b.ashr(io.get(I64, 0), 50), 0xf_ffff)));
    gives(&[0u128], &[u64::MAX.into()], |b, io| {
        let ones = b.constant(Type::int(65), u64::MAX);
        io.put(0, b.zext(b.shl(ones, b.zext(io.get(I32, 0), ones.ty())), I128));
    });
}

#[test]
fn the_top_of_a_word_keeps_the_copies_of_its_sign() {
    let tops: [fn(&Builder<'_>, &Bytes<'_>) -> Value; 4] = [
        |b, io| b.trunc(b.lshr(io.get(I64, 0), 32), I32),
        |b, io| b.trunc(b.udiv(io.get(I64, 0), 1u64 << 32), I32),
        |b, io| {
            let word = b.load_with(io.at(I64, 0), Access::new().volatile());
            b.extractelement(b.bitcast(word, I32.vector(2)), 1)
        },
        |b, io| {
            let lanes = io.get(I32.vector(3), 0);
            io.put(32, lanes);
            b.extractelement(lanes, 1)
        },
    ];
    let before = [i64::MIN, 0, 0, 0, 0, 0];
    for top in tops {
        gives(&before, &[0xffff_ffe0], |b, io| io.put(0, b.zext(b.ashr(top(b, &io), 26), I64)));
        gives(&before, &[0xffff_ffff], |b, io| {
            io.put(0, b.zext(b.sext(b.slt(top(b, &io), 0), I32), I64));
        });
        gives(&before, &[127], |b, io| {
            io.put(0, b.zext(b.and(b.sub(0, b.lshr(top(b, &io), 31)), 127), I64));
        });
    }
    gives(&[i64::MIN], &[0x7c], |b, io| {
        let top = b.trunc(b.lshr(io.get(I64, 0), 56), I8);
        io.put(0, b.zext(b.and(b.ashr(top, 5), 127), I64));
    });
}

#[test]
fn a_masked_word_keeps_its_sign_when_it_is_shifted_or_divided() {
    // Each gives what it divides and the result. -91 without its low four bits is -96.
    type Division = fn(&Builder<'_>, Value) -> (Value, Value);
    fn both(masked: Value, divide: impl Fn(Value) -> Value) -> (Value, Value) {
        (masked, divide(masked))
    }
    let cases: [(Division, i64); 6] = [
        (|b, x| both(b.and(x, -16), |x| b.with(Flags::EXACT).ashr(x, 4)), -6),
        (|b, x| both(b.and(x, -16), |x| b.with(Flags::EXACT).sdiv(x, 48)), -2),
        (|b, x| both(b.and(x, -16), |x| b.sdiv(x, 16)), -6),
        (|b, x| both(b.sub(x, b.urem(x, 16)), |x| b.sdiv(x, 16)), -6),
        (|b, x| both(b.shl(b.lshr(x, 4), 8), |x| b.ashr(x, 8)), -6),
        (
            |b, x| {
                let (field, rest) = (b.ashr(x, 4), x.ty().bits().unwrap() - 16);
                (b.shl(field, rest), b.sext(b.trunc(field, I16), x.ty()))
            },
            -6,
        ),
    ];
    for ty in [I32, I64] {
        gives(&[-91; 12], &cases.map(|it| it.1), |b, io| {
            for (at, (case, _)) in (0..).step_by(8).zip(cases) {
                let (masked, result) = case(b, io.get(ty, at));
                io.put(48 + at, masked);
                io.put(at, b.sext(result, I64));
            }
        });
    }
}

#[test]
fn a_vector_from_among_scalars_can_be_widened_and_shifted() {
    let (narrow, wide) = (I16.vector(4), I32.vector(4));
    for is_frozen in [false, true] {
        gives(&[0i16, 0, 0, 0, 1000, -1000, 300, 7], &[15, -16, 4, 0], |b, io| {
            let pair = io.get(Type::structure(&[F32, narrow]), 0);
            let lanes = b.extractvalue(if is_frozen { b.freeze(pair) } else { pair }, 1);
            io.put(0, b.trunc(b.lshr(b.mul(b.sext(lanes, wide), 1001), 16), narrow));
        });
    }
}

#[test]
fn an_unused_promise_does_not_hide_a_carry() {
    gives(&[u128::MAX - 1, 5], &[7], |b, io| {
        let (x, y) = (b.shl(b.lshr(io.get(I128, 0), 1), 1), io.get(I128, 16));
        let promised = b.with(Flags::NUW).add(x, y);
        io.put(0, b.select(b.ult(b.add(x, y), x), 7, promised));
    });
}

#[test]
fn initial_values_have_their_bytes() {
    gives(&[2u32], &[0x77_8899], |b, io| {
        let table = b.const_aggregate(Type::int(24).array(3), [0x11_2233, 0x44_5566, 0x77_8899]);
        let table = b.global("table", Global::new(table));
        io.put(0, b.zext(b.load(b.gep(table, (0, io.get(I32, 0)))), I32));
    });
    gives(&[0u16; 2], &[1, 0x3e00], |b, io| {
        io.put(0, b.zext(b.load(b.global("yes", Global::new(b.bool(true)))), I16));
        io.put(2, b.load(b.global("half", Global::new(b.constant(F16, 1.5)))));
    });
}

#[test]
fn a_copy_by_value_has_its_padding() {
    gives(&ramp(16), &ramp(16)[8..], |b, io| {
        let padded = Type::structure(&[I8, I32]).ptr();
        let whole = b.declare("whole", Type::function(I64, &[padded]));
        b.add_attribute(whole, Place::Param(0), Attribute::ByVal);
        b.add_attribute(whole, Place::Param(0), Attribute::Align(8));
        b.define(whole, |b, params| b.load(b.bitcast(params[0], I64.ptr())));
        io.put(0, b.call(whole, [b.pointer_cast(io.at(I8, 8), padded)]));
    });
}

#[test]
fn odd_types_are_passed_whole() {
    for ty in [Type::int(24), I128, I1.vector(16), I8.vector(3), I32.vector(64), F16.array(3)] {
        let data: Vec<u8> = (0..512).map(|at| (at / 256 * (at % 61 + 1)) as u8).collect();
        gives(&data, &data[256..258], |b, io| {
            let same = b.function("same", ty, [ty], |_, [x]| x);
            b.add_attribute(same, Place::Function, Attribute::NoInline);
            io.put(0, b.call(same, [io.get(ty, 256)]));
        });
    }
}

#[test]
fn a_function_whose_address_is_dead_keeps_one_prototype() {
    gives(&[0u8, 9], &[9], |b, io| {
        let ty = I8.array(1);
        let same = b.declare("same", Type::function(ty, &[ty]));
        b.set_linkage(same, Linkage::Internal);
        b.kernel("earlier", [], |b, []| _ = b.freeze(same.into()));
        io.put(0, b.call(same, [io.get(ty, 1)]));
        b.define(same, |_, params| params[0]);
    });
}

#[test]
fn a_vector_is_read_at_the_alignment_that_it_has() {
    gives(&ramp(32), &ramp(32)[3..19], |b, io| {
        io.put(0, b.load_with(io.at(I8.vector(16), 3), Access::new().align(1)));
    });
}

#[test]
fn odd_lanes_are_packed() {
    gives(&[[255u8; 16].as_slice(), &[0; 240]].concat(), &[255; 240], |b, io| {
        io.put(0, b.splat(b.trunc(io.get(I128, 0), Type::int(113)), 17));
    });
    gives(&[0u64, 0, 0, 0, 0x71, 0x72, 0x73, 0x74], &[0x4321], |b, io| {
        io.put(0, b.trunc(io.get(I64.vector(4), 32), Type::int(4).vector(4)));
    });
}

#[test]
fn conversions_round_once() {
    let above_a_tie = (1 << 25) + (1 << 17) + 1;
    gives_on((sm_80().with_llvm(19), 1), &[above_a_tie], &[0x4c01], |b, io| {
        io.put(0, b.zext(b.bitcast(b.sitofp(io.get(I32, 0), BF16), I16), I32));
    });
    gives(&[-(1 << 24) - 1], &[-1 << 24], |b, io| {
        io.put(0, b.sext(b.fptosi(b.sitofp(io.get(I32, 0), F32), Type::int(25)), I32));
    });
    // The square of 1.0625 is a tie, which 2^-60 breaks.
    gives_on((baseline().with_llvm(19), 1), &[0x3f88u16, 0x2180], &[0x3f91], |b, io| {
        io.put(0, b.fma(io.get(BF16, 0), io.get(BF16, 0), io.get(BF16, 2)));
    });
}

#[test]
fn a_lane_out_of_range_leaves_its_neighbours_alone() {
    let floats = [70_000f32, 9.0, 1e6, 24.0].map(f32::to_bits);
    gives(&floats, &[0x1800_0900], |b, io| {
        let x = io.get(F32.vector(4), 0);
        io.put(0, b.select(b.folt(x, 128.0), b.fptoui(x, I8.vector(4)), 0));
    });
}

#[test]
fn a_choice_of_zero_keeps_its_sign() {
    gives(&[-0f32], &[0.0], |b, io| {
        let x = io.get(F32, 0);
        io.put(0, b.select(b.folt(x, 0.0), x, 0.0));
    });
}

#[test]
fn narrow_lanes_compare_as_themselves() {
    gives(&[1i8, 5, -127, 5, 3, 3, 3, 3], &[1, 3, -127, 3], |b, io| {
        let [x, y] = [0, 4].map(|byte| io.get(I8.vector(4), byte));
        io.put(0, b.select(b.slt(x, y), x, y));
    });
    gives(&[9u8, 1, 1, 1, 8, 200, 0, 0], &[0], |b, io| {
        let [x, y] = [0, 4].map(|byte| b.extractelement(io.get(I8.vector(4), byte), 0));
        io.put(0, b.zext(b.ult(x, y), I8));
    });
    gives(&[2u16, 7, 4, 4], &[0xffff, 0], |b, io| {
        let [x, y] = [0, 4].map(|byte| io.get(I16.vector(2), byte));
        io.put(0, b.sext(b.ult(x, y), x.ty()));
    });
}

#[test]
fn a_zero_in_the_first_lane_says_nothing_of_the_others() {
    gives(&[1u8, 2, 3, 4, 0], &[0, 2, 9, 28], |b, io| {
        let factors = b.const_aggregate(I8.vector(4), [0, 1, 3, 7]);
        let products = b.mul(io.get(I8.vector(4), 0), factors);
        io.branch(4);
        io.put(0, products);
    });
}

#[test]
fn flags_are_ordered_and_loaded() {
    gives(&[0u32, 1], &[7], |b, io| {
        let [x, y] = [0, 4].map(|byte| b.ne(io.get(I32, byte), 0));
        b.if_(b.ult(x, y), || io.put(0, b.i32(7)));
    });
    gives_on((sm_80(), 1), &[9u32, 1], &[0], |b, io| {
        let flag = io.get(I1, 4);
        b.promise(flag, Promise::Invariant);
        io.put(0, b.and(b.add(b.zext(flag, I32), 1), 1));
    });
}

/// Only lane 0 uses the result, so the operation would sink into the branch.
#[track_caller]
fn the_whole_warp_gives(wanted: u32, operation: impl Fn(&Builder<'_>, Value) -> Value) {
    gives_on((sm_80(), 32), &[0x3c00_3c00], &[wanted], |b, io| {
        let result = operation(b, io.get(I32, 0));
        b.if_(b.eq(b.lane_id(), 0), || io.put(0, result));
    });
}

#[test]
fn what_a_warp_does_together_stays_before_a_branch() {
    the_whole_warp_gives(0x3c00_3c05, |b, x| {
        let own = b.add(x, b.lane_id());
        b.pure_asm(I32, "shfl.sync.bfly.b32 $0, $1, 5, 31, -1;", "=r,r", &[own])
    });
    the_whole_warp_gives(8f32.to_bits(), |b, ones| {
        let (ones, sums) = (b.bitcast(ones, F16.vector(2)), Type::structure(&[F32; 4]));
        let ty = Type::function(sums, &[&[ones.ty(); 3][..], &[F32; 4]].concat());
        let mma = b.declare_intrinsic("llvm.nvvm.mma.m16n8k8.row.col.f32.f32", &[], ty);
        b.extractvalue(b.call(mma, (ones, ones, ones, 0.0, 0.0, 0.0, 0.0)), 0)
    });
    the_whole_warp_gives(0x3c00_3c00, |b, x| {
        let matrix = b.shared_array("matrix", "u32[32]").aligned(16);
        matrix.write(b, [b.lane_id()], x);
        b.barrier();
        let row = I8.ptr_in(AddressSpace::SHARED);
        let name = "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16";
        let ldmatrix = b.declare_intrinsic(name, &[row], Type::function(I32, &[row]));
        b.call(ldmatrix, [b.bitcast(matrix.base(), row)])
    });
}

#[test]
fn another_threads_write_shows_through_a_noalias_parameter() {
    gives_on((baseline(), 2), &[1u32, 2], &[12, 21], |b, io| {
        let exchange = b.function("exchange", VOID, [I32.global_ptr()], |b, [pair]| {
            let thread = b.thread_id(Axis::X);
            let [own, other] = [thread, b.xor(thread, 1)].map(|at| b.gep(pair, [at]));
            let (first, early) = (b.load(own), b.load(other));
            b.barrier();
            b.store(own, b.mul(first, 10));
            b.barrier();
            let late = b.load(other);
            b.barrier();
            b.store(own, b.add(b.mul(first, 10), b.udiv(b.add(late, early), 11)));
        });
        b.add_attribute(exchange, Place::Param(0), Attribute::NoAlias);
        b.call(exchange, [io.at(I32, 0)]);
    });
}

#[test]
fn another_threads_write_shows_in_a_shared_scalar() {
    gives_on((baseline(), 2), &[0u32, 0], &[12, 12], |b, io| {
        let (slot, thread) = (b.shared_array("slot", "u32[1]"), b.thread_id(Axis::X));
        let [first, second] = [1, 2].map(|value| {
            b.if_(b.eq(thread, 0), || slot.write(b, [0], value));
            b.barrier();
            let seen = slot.read(b, [0]);
            b.barrier();
            seen
        });
        b.store(b.gep(io.at(I32, 0), [thread]), b.add(b.mul(first, 10), second));
    });
}

#[test]
fn a_choice_of_shared_arrays_makes_no_table() {
    gives_on((sm_80(), 1), &[1u32], &[21], |b, io| {
        let slots = [20, 21, 22, 23].map(|value| {
            let slot =
                b.bitcast(b.shared_array("", "u32[2]").base(), I32.ptr_in(AddressSpace::SHARED));
            b.store(slot, value);
            slot
        });
        b.barrier();
        let slot = b.match_(io.get(I32, 0), 0..3, |case| slots[case.unwrap_or(3) as usize]);
        io.put(0, b.load(slot));
    });
}

#[test]
fn intrinsics_that_llc_lacks_are_computed() {
    let unary = |name: &str, overloads: &[Type], result, before: f64, wanted| {
        gives(&[before.to_bits()], &[wanted], |b, io| {
            let function = b.declare_intrinsic(name, overloads, Type::function(result, &[F64]));
            io.put(0, b.call(function, [io.get(F64, 0)]));
        });
    };
    unary("llvm.lround", &[I64, F64], I64, 2.5, 3);
    unary("llvm.llrint", &[I64, F64], I64, 2.5, 2);
    unary("llvm.canonicalize", &[F64], F64, 1.5, 1.5f64.to_bits());
}

#[test]
fn atomics_work_on_the_stack() {
    gives(&[5u32, 40], &[7, 41], |b, io| {
        let bump = b.function("bump", VOID, [I32.ptr()], |b, [count]| {
            b.atomicrmw(AtomicOp::Add, count, 1, Ordering::Monotonic);
        });
        let count = b.variable("count", io.get(I32, 0));
        b.atomicrmw(AtomicOp::Add, count.address(), 1, Ordering::Monotonic);
        b.call(bump, [count.address()]);
        b.call(bump, [b.addrspacecast(io.at(I32, 4), I32.ptr())]);
        io.put(0, count.get(b));
    });
}

#[test]
fn float_literals_are_exact() {
    let doubles = [0.1, -0.0, 5e-324, f64::MAX, 1e22, 1e23, f64::NEG_INFINITY, f64::from_bits(!0)];
    gives(&[0; 8], &doubles.map(f64::to_bits), |b, io| {
        (0..).zip(doubles).for_each(|(at, x)| io.put(8 * at, b.f64(x)));
    });
    let floats = [0.1, 1e-45, f32::MAX, 16_777_216.0, f32::INFINITY, f32::from_bits(0x7fc0_0123)];
    gives(&[0; 6], &floats.map(f32::to_bits), |b, io| {
        (0..).zip(floats).for_each(|(at, x)| io.put(4 * at, b.f32(x)));
    });
}

#[test]
fn a_lane_that_a_funnel_shift_leaves_alone_is_the_low_operand() {
    gives(&[1u32, 2, 0x30, 4], &[0x1000_0003, 4], |b, io| {
        let [high, low] = [0, 8].map(|byte| io.get(I32.vector(2), byte));
        io.put(0, b.fshr(high, low, b.const_aggregate(high.ty(), [4, 32])));
    });
}

#[test]
fn a_factor_that_only_llc_folds_keeps_its_sign() {
    let (narrow, wide) = (I32.vector(2), I64.vector(2));
    gives(&[3i64 | 5 << 32, 0], &[-3 << 31, 35], |b, io| {
        let factors = b.sext(b.const_aggregate(narrow, [i32::MIN, 7]), wide);
        io.put(0, b.mul(b.sext(io.get(narrow, 0), wide), factors));
    });
    gives(&[3i64 | 5 << 32, 7], &[-3 << 31, 35], |b, io| {
        let factors = b.aggregate(wide, (-1i64 << 31, io.get(I64, 8)));
        io.put(0, b.mul(b.sext(io.get(narrow, 0), wide), factors));
    });
}

#[test]
fn bytes_and_shorts_at_one_address_are_both_loaded() {
    let wanted = [&ramp(16)[..], &ramp(8), &[1, 0, 2, 0, 3, 0, 4, 0]].concat();
    let vector = |_: &Builder<'_>, io: &Bytes<'_>| io.get(I8.vector(4), 0);
    let scalars = |b: &Builder<'_>, io: &Bytes<'_>| {
        let byte = |at: u64| {
            b.load_with(io.at(I8, at), Access::new().align(1 << (at | 4).trailing_zeros()))
        };
        b.aggregate(I8.vector(4), [0, 1, 2, 3].map(byte))
    };
    for bytes in [vector, scalars] {
        gives(&ramp(32), &wanted, |b, io| {
            let (shorts, bytes) = (io.get(I16.vector(4), 0), bytes(b, &io));
            io.put(16, shorts);
            io.put(24, b.zext(bytes, shorts.ty()));
        });
    }
}

#[test]
fn a_small_negative_quotient_has_all_its_bits() {
    for bits in [54, 64] {
        gives(&[-1i64 << 52, 0], &[u32::MAX.into(), -1], |b, io| {
            let quotient = b.sdiv(b.trunc(io.get(I64, 0), Type::int(bits)), 1u64 << 52);
            io.put(0, b.zext(b.trunc(quotient, I32), I64));
            io.put(8, b.sext(quotient, I64));
        });
    }
}

#[test]
fn swapping_ten_bytes_gives_only_those() {
    let wide = Type::int(80);
    let (before, wanted) =
        (ramp(32), [ramp(10).into_iter().rev().collect(), vec![11, 12]].concat());
    gives(&before, &wanted, |b, io| {
        let swapped = b.bswap(io.get(wide, 0));
        io.put(0, b.aggregate(wide.vector(1), [swapped]));
        io.put(16, swapped);
    });
}

#[test]
fn an_offset_from_a_vector_of_odd_lanes_counts_bytes() {
    let wanted = [&ramp(16)[..], &ramp(16)].concat();
    gives_on((baseline().with_llvm(15), 1), &ramp(48), &wanted, |b, io| {
        let second = b.gep(io.at(Type::int(48).vector(2).array(3), 0), [0, 1]);
        b.store(b.bitcast(second, I8.array(16).global_ptr()), io.get(I8.array(16), 0));
    });
}

#[test]
fn the_bytes_of_a_float_can_start_a_longer_vector() {
    for (float, bytes) in [(F16, 2u32), (F32, 4)] {
        let wanted = [ramp(bytes as u8), vec![0; bytes as usize]].concat();
        for ty in [float, Type::int(8 * bytes)] {
            gives_on((sm_80(), 1), &[vec![9; 16], ramp(16)].concat(), &wanted, |b, io| {
                let x = io.get(float, 16);
                let lanes = b.bitcast(b.bitcast(b.fadd(x, 0.0), ty), I8.vector(bytes));
                b.store_with(io.at(lanes.ty(), 0), lanes, Access::new().align(16));
                io.put(bytes.into(), b.zero(lanes.ty()));
            });
        }
    }
}

#[test]
fn a_product_of_two_bits_overflows_only_when_it_does_not_fit() {
    gives(&[0u8, 1, 2, 3], &[0, 0, 1, 1], |b, io| {
        for byte in 0..4 {
            let (_, overflows) = b.smul_with_overflow(b.trunc(io.get(I8, byte), Type::int(2)), -2);
            io.put(byte, b.zext(overflows, I8));
        }
    });
}

#[test]
fn a_bit_field_keeps_its_sign_on_the_way_through_a_float() {
    gives(&[0x66eu64, 1], &[0xffff_fe6f], |b, io| {
        let field = b.fptosi(b.sitofp(b.trunc(io.get(I16, 0), Type::int(11)), F32), I32);
        let chosen = b.select(b.ne(io.get(I64, 8), 0), field, 0);
        io.put(0, b.add(b.zext(chosen, I64), io.get(I64, 8)));
    });
}

#[test]
fn one_bit_overflows_as_its_two_values_do() {
    gives_on((sm_80(), 1), &[1u8, 2], &[1], |b, io| {
        let (x, two_bits) = (b.trunc(io.get(I8, 0), I1), Type::int(2));
        let minus_one = b.smin(b.smax(x, false), true);
        let difference =
            b.select(b.ssub_with_overflow(minus_one, x).1, minus_one, b.sub(minus_one, x));
        let (sum, overflows) = (b.add(difference, true), b.sadd_with_overflow(difference, true).1);
        let chosen = b.select(overflows, b.trunc(io.get(I8, 1), two_bits), b.zext(sum, two_bits));
        io.put(0, b.zext(chosen, I8));
    });
}

#[test]
fn a_vector_of_floats_can_be_read_as_halves() {
    gives_on((sm_80(), 1), &[0x3c00u16; 8], &[0x4000; 8], |b, io| {
        let floats = io.get(F32.vector(4), 0);
        let halves =
            b.bitcast(b.select(b.funo(floats, floats), b.zero(floats.ty()), floats), F16.vector(8));
        io.put(0, b.fadd(halves, halves));
    });
}

#[test]
fn a_byte_goes_round_a_short_loop() {
    gives_on((sm_80(), 1), &[31u32], &[0xd5], |b, io| {
        io.put(
            0,
            b.fold(..b.urem(io.get(I32, 0), 4), b.constant(I8, 39), |_, byte| b.xor(byte, -14)),
        );
    });
}

#[test]
fn an_extended_bit_converts_to_minus_one() {
    gives(&[1u64, 1], &[(-1f64).to_bits(); 2], |b, io| {
        let [x, y] = [0, 8].map(|byte| b.trunc(io.get(I8, byte), I1));
        io.put(0, b.sitofp(b.sext(x, I8), F64));
        io.put(8, b.sitofp(b.fptosi(b.select(y, b.f64(-1.0), 0.0), I64), F64));
    });
    gives(&[1u64, 1, 1], &[(-1f64).to_bits(); 3], |b, io| {
        let either = |byte| b.or(b.eq(io.get(I32, byte), 1), b.slt(io.get(I32, byte + 4), 7));
        let [x, y, z] = [0, 8, 16].map(either);
        let zero = b.zext(b.smax(b.smin(x, true), false), I32);
        io.put(0, b.sitofp(b.add(b.sext(x, I32), zero), F64));
        io.put(8, b.sitofp(b.add(b.zext(b.not(y), I32), -1), F64));
        io.put(16, b.sitofp(b.if_else(z, || b.i32(-1), || b.i32(0)), F64));
    });
}

#[test]
fn the_last_value_of_a_narrow_switch_takes_the_default() {
    gives(&[15u8], &[7], |b, io| {
        let (nibble, results) = (Type::int(4), [5, 2, 15, 4, 0]);
        let arm = |case: Option<usize>| b.constant(nibble, case.map_or(7, |case| results[case]));
        io.put(0, b.zext(b.match_(b.trunc(io.get(I8, 0), nibble), 0..5, arm), I8));
    });
}

#[test]
fn a_zero_that_is_not_chosen_divides_nothing() {
    gives_on((sm_80().with_llvm(19), 1), &[-1i64, 0, 0, 1], &[0xffff, 0], |b, io| {
        let pair = I64.vector(2);
        let (x, is_zero) = (
            b.select(b.slt(io.get(pair, 0), 0), b.constant(pair, 0xffff), 0),
            b.ne(io.get(pair, 16), 0),
        );
        let divisor = b.select(is_zero, -1, b.const_aggregate(pair, [187_743_991, 0]));
        io.put(0, b.srem(b.select(is_zero, 0, x), divisor));
    });
}

#[test]
fn equal_halves_rotate_by_any_count() {
    gives_on((sm_80(), 1), &[1u64, 0], &[u64::MAX; 2], |b, io| {
        let ones = b.sext(b.trunc(io.get(I8, 0), I1), I128);
        io.put(0, b.fshr(ones, ones, ones));
    });
}

#[test]
fn the_last_value_of_a_rotated_nibble_takes_the_default() {
    for selector in [Type::int(4), I8, I64] {
        gives(&[15u8], &[15], |b, io| {
            let nibble = Type::int(4);
            let x = b.trunc(io.get(I8, 0), nibble);
            let x = b.zext(b.xor(b.shl(x, 2), b.lshr(x, 2)), selector);
            let arm = |case| match case {
                Some(0 | 3) => b.constant(nibble, 5),
                Some(7) => b.constant(nibble, 3),
                _ => b.constant(nibble, 15),
            };
            io.put(0, b.zext(b.match_(x, [0, 3, 7, 15], arm), I8));
        });
    }
}

#[test]
fn bytes_that_a_wide_load_has_read_keep_its_alignment() {
    let mut before = [ramp(32), vec![0; 32]].concat();
    before[52] = 1;
    let mut wanted = [&before[..32], &before[12..28]].concat();
    wanted[9] = before[11];
    gives_on((sm_80().with_llvm(19), 1), &before, &wanted, |b, io| {
        let (rows, unaligned) =
            (b.shared_array("rows", "u8[32,32]").aligned(16), Access::new().align(1));
        let rows = b.bitcast(rows.base(), I8.array(32).array(32).ptr_in(AddressSpace::SHARED));
        let row = Bytes(b, b.gep(rows, [b.i32(0), b.thread_id(Axis::X), b.i32(0)]));
        b.memcpy(row.1, io.1, 32);
        let wide = b.load_with(row.at(I128, 12), Access::new().align(4));
        b.memmove(row.1, row.1, b.urem(io.get(I32, 48), 17));
        b.memmove(row.at(I8, 9), row.at(I8, 11), b.urem(io.get(I32, 52), 18));
        b.store_with(io.at(I8.array(32), 0), b.freeze(row.get(I8.array(32), 0)), unaligned);
        io.put(32, wide);
    });
}

/// Works on a copy of the buffer's first 32 bytes, in shared memory and on the stack, and copies it back.
#[track_caller]
fn leaves_in_any_space(wanted: &[u8], body: impl Fn(&Builder<'_>, &Bytes<'_>, Bytes<'_>)) {
    let before = [ramp(32), vec![3, 0, 0, 0]].concat();
    for space in [AddressSpace::SHARED, AddressSpace::LOCAL] {
        gives(&before, wanted, |b, io| {
            let memory = match space {
                AddressSpace::SHARED => b.shared_array("copy", "u8[32]").aligned(32).base(),
                _ => b.alloca(I64.vector(4)),
            };
            let memory = b.pointer_cast(memory, I8.ptr_in(space));
            b.memcpy(memory, io.1, 32);
            io.branch(32);
            body(b, &io, Bytes(b, memory));
            io.branch(32);
            b.memcpy(io.1, memory, 32);
        });
    }
}

#[test]
fn a_variable_lane_stays_in_the_memory_of_its_vector() {
    for (lane, size) in [(I8, 1), (F16, 2), (I64, 8)] {
        let (vector, mut wanted) = (lane.vector(4), ramp(32));
        wanted.copy_within(3 * size..4 * size, 0);
        leaves_in_any_space(&wanted, |b, io, copy| {
            copy.put(0, b.extractelement(copy.get(vector, 0), b.and(io.get(I32, 32), 3)));
        });
        wanted = ramp(32);
        wanted[3 * size..4 * size].fill(0);
        leaves_in_any_space(&wanted, |b, io, copy| {
            copy.put(0, b.insertelement(copy.get(vector, 0), 0, b.and(io.get(I32, 32), 3)));
        });
    }
}

#[test]
fn neighbours_stay_in_their_memory_however_their_addresses_are_made() {
    type Pair = fn(&Builder<'_>, Value) -> [Value; 2];
    let by_numbers: Pair =
        |b, start| [0, 2].map(|byte| b.inttoptr(b.add(b.ptrtoint(start, I64), byte), start.ty()));
    let by_many_steps: Pair = |b, start| {
        let first = [3, -2, 3, -2, 3, -2, -3].iter().fold(start, |at, &step| b.gep(at, [step]));
        [first, b.gep(first, [1])]
    };
    for pair in [by_numbers, by_many_steps] {
        let start = |b: &Builder<'_>, io: &Bytes<'_>, copy: &Bytes<'_>| {
            b.gep(copy.at(I16, 0), [b.shl(b.sub(io.get(I32, 32), 3), 2)])
        };
        let aligned = Access::new().align(4);
        leaves_in_any_space(&[9, 0, 8, 0, 5], |b, io, copy| {
            let [first, second] = pair(b, start(b, io, &copy));
            b.store_with(first, 9, aligned);
            b.store(second, 8);
        });
        leaves_in_any_space(&[1, 2, 3, 4, 1, 2, 3, 4], |b, io, copy| {
            let [first, second] = pair(b, start(b, io, &copy));
            let (low, high) = (b.load_with(first, aligned), b.load(second));
            b.store_with(copy.at(I16, 4), low, aligned);
            copy.put(6, high);
        });
    }
}

#[test]
fn an_index_wraps_before_it_is_extended() {
    type Index = fn(&Builder<'_>, Value) -> Value;
    let indices: [(u8, Index); 5] = [
        (0, |b, x| b.add(x, 2)),
        (0, |b, x| b.trunc(b.with(Flags::NSW).add(b.sext(x, I32), 2), I8)),
        (2, |b, x| b.zext(b.trunc(b.with(Flags::NUW).add(b.zext(x, I32), 4), I8), I64)),
        (1, |b, x| b.zext(b.with(Flags::NUW).sub(x, 125), I64)),
        (254, |b, x| b.with(Flags::NSW).sub(b.sub(x, -128), -128)),
    ];
    let table: Vec<u8> = (0..=255).collect();
    for ((wanted, index), x) in indices.into_iter().zip([126, 126, 254, 126, 126]) {
        gives(&[&table[..], &[x]].concat(), &[wanted], |b, io| {
            let index = index(b, io.get(I8, 256));
            let middle = io.at(I8, if index.ty() == I8 { 128 } else { 0 });
            io.put(0, b.load(b.inbounds_gep(middle, [index])));
        });
    }
}

#[test]
fn an_index_may_wrap_where_its_sibling_does_not() {
    gives(
        &[i32::MAX.into(), 0],
        &[4 * i64::from(i32::MAX), 4 * i64::from(i32::MIN + 4)],
        |b, io| {
            let (x, start) = (io.get(I32, 0), io.at(I32, 0));
            for (byte, index) in [(0, x), (8, b.add(x, 5))] {
                io.put(byte, b.sub(b.ptrtoint(b.gep(start, [index]), I64), b.ptrtoint(start, I64)));
            }
        },
    );
}

#[test]
fn an_address_does_not_depend_on_a_sibling_that_overflows() {
    gives(&[1i64 << 20, 0], &[3 << 20], |b, io| {
        let x = io.get(I32, 0);
        let [far, near] =
            [1 << 12, 3].map(|factor| b.gep(io.1, [b.with(Flags::NSW).mul(x, factor)]));
        b.if_(b.eq(x, 1), || b.store(far, 0));
        io.put(0, b.sub(b.ptrtoint(near, I64), b.ptrtoint(io.1, I64)));
    });
}

#[test]
fn two_large_copies_through_a_hidden_slot_both_happen() {
    gives(&ramp(200), &ramp(200)[8..168], |b, io| {
        let slot = b.alloca(I8.array(160));
        b.memcpy(slot, b.addrspacecast(io.at(I8, 8), I8.ptr()), 160);
        b.memcpy(io.1, slot, 160);
        io.put(176, b.add(io.get(Type::int(24).vector(4), 176), 1));
    });
}

#[test]
fn a_sum_does_not_depend_on_another_that_overflows() {
    let x = i32::MIN + 3;
    gives(&[x.into(), 7], &[0, 7 + 5 * i64::from(-5 - x)], |b, io| {
        let (x, start) = (io.get(I32, 0), io.get(I64, 8));
        for (byte, from) in [(0, b.i32(8)), (8, b.i32(-5))] {
            let difference = b.sext(b.with(Flags::NSW).sub(from, x), I64);
            let sum = b.add(start, b.with(Flags::NSW).mul(difference, 5));
            io.put(byte, b.select(b.ssub_with_overflow(from, x).1, 0, sum));
        }
    });
}

#[test]
fn a_product_does_not_depend_on_another_whose_promise_is_broken() {
    gives(&[26u32, 3, 0], &[0, 3 * (26 + 186_675_981)], |b, io| {
        let (x, scale) = (io.get(I32, 0), io.get(I32, 4));
        for (byte, term) in [(0, u32::MAX), (4, 186_675_981)] {
            let product = b.mul(b.with(Flags::NUW).add(x, term), scale);
            io.put(byte, b.select(b.ugt(x, !term), 0, product));
        }
    });
}

#[test]
fn one_bit_of_a_long_word_spreads_over_a_mask() {
    let bits: [fn(&Builder<'_>, Value) -> Value; 8] = [
        |b, x| b.lshr(x, 63),
        |b, x| b.lshr(b.lshr(x, 31), 32),
        |b, x| b.and(b.lshr(x, 8), 1),
        |b, x| b.udiv(x, 1u64 << 63),
        |b, x| b.zext(b.ne(b.and(x, 256), 0), I64),
        |b, x| b.zext(b.ugt(b.lshr(x, 56), 127), I64),
        |b, x| b.zext(b.trunc(b.lshr(x, 8), I1), I64),
        |b, x| b.and(b.fshl(x, x, b.i64(1)), 1),
    ];
    let spreads: [fn(&Builder<'_>, Value) -> Value; 3] = [
        |b, bit| b.and(b.neg(bit), 255),
        |b, bit| b.mul(bit, 255),
        |b, bit| b.select(b.eq(bit, 0), b.i64(0), 255),
    ];
    gives(&[1u64 << 63 | 256; 24], &[255; 24], |b, io| {
        for (byte, (bit, spread)) in (0..).step_by(8).zip(itertools::iproduct!(bits, spreads)) {
            io.put(byte, spread(b, bit(b, io.get(I64, byte))));
        }
    });
}

#[test]
fn an_address_does_not_depend_on_a_discarded_one_whose_row_overflows() {
    gives(&[0, i32::MIN, 0, 0], &[0, 0, 45, 0], |b, io| {
        let (row, stride, nsw) = (io.get(I32, 0), io.get(I32, 4), b.with(Flags::NSW));
        let first = io.at(I8.array(5), 0);
        for (byte, row, column) in [(0, nsw.add(row, -1), 13), (8, row, 9)] {
            let element = b.gep(first, [nsw.add(nsw.mul(stride, row), column)]);
            let distance = b.sub(b.ptrtoint(element, I64), b.ptrtoint(first, I64));
            io.put(byte, b.select(b.slt(row, 0), 0, distance));
        }
    });
}

#[test]
fn constant_bytes_do_not_overwrite_their_neighbours() {
    for alone in [4, 2, 0] {
        gives(&[9u8, 9, 9, 9, 9, 0, 0, 0, 200, 0, 0, 77], &[9, 0, 0, 77, 1], |b, io| {
            let (flag, byte) = (b.zext(b.ugt(io.get(I8, 8), 128), I8), io.get(I8, 11));
            let bytes = [b.zero(I8), b.zero(I8), byte, flag];
            let (first, rest) = bytes.split_at(alone);
            (1..).zip(first).for_each(|(at, &value)| io.put(at, value));
            if !rest.is_empty() {
                io.put(1 + alone as u64, b.aggregate(I8.array(rest.len() as u64), rest.to_vec()));
            }
        });
    }
}

#[test]
fn a_long_shift_keeps_its_sign_when_few_of_its_bits_are_used() {
    gives_on((sm_80().with_llvm(19), 1), &[0u64, 3, 65, 0], &[(1 << 57) - 1], |b, io| {
        let [x, count] = [0, 16].map(|byte| io.get(Type::int(66), byte));
        let shifted = b.select(b.ugt(count, 65), 0, b.ashr(x, count));
        io.put(0, b.lshr(b.shl(shifted, 1), 9));
    });
}

#[test]
fn bits_cross_between_the_halves_at_every_count() {
    let x = 0x8123_4567_89ab_cdef_f0e1_d2c3_b4a5_9687_u128;
    let counts = [0, 1, 63, 64, 65, 127];
    let wanted = counts.map(|by| [x << by, x >> by, (x.cast_signed() >> by).cast_unsigned()]);
    gives(counts.map(|by| [x, by, 0]).as_flattened(), wanted.as_flattened(), |b, io| {
        for start in (0..).step_by(48).take(counts.len()) {
            let (x, by) = (io.get(I128, start), io.get(I128, start + 16));
            io.put(start, b.aggregate(I128.array(3), [b.shl(x, by), b.lshr(x, by), b.ashr(x, by)]));
        }
    });
}

#[test]
fn a_wide_sum_does_not_depend_on_a_discarded_one_that_is_only_compared() {
    gives_on((sm_80().with_llvm(19), 1), &[i64::MAX, 1], &[0, 0], |b, io| {
        let (x, wide) = (io.get(I64, 0), |it| b.sext(it, I128));
        for (byte, term) in [(0, b.i64(-6)), (8, b.i64(9))] {
            let first = b.ne(wide(b.sub(x, term)), b.sub(wide(x), wide(term)));
            let difference = b.with(Flags::NSW).sub(x, term);
            let second = b.ne(wide(b.add(difference, x)), b.add(wide(difference), wide(x)));
            io.put(byte, b.select(b.select(first, true, second), 0, b.add(difference, x)));
        }
    });
}

#[test]
fn a_byte_that_is_multiplied_by_zero_says_nothing_of_its_neighbours() {
    let factors = [0u8, 1, 129, 64];
    for (signed, wanted) in [(false, [0, 2, !127, 128]), (true, [0, 2, 127, !128])] {
        gives(&[23u8, 2, 255, 2], &wanted, |b, io| {
            let (x, y) = (io.get(I8.vector(4), 0), b.aggregate(I8.vector(4), factors));
            let (product, overflows) =
                if signed { b.smul_with_overflow(x, y) } else { b.umul_with_overflow(x, y) };
            io.put(0, b.xor(product, b.sext(overflows, x.ty())));
        });
    }
}

/// A vector or an aggregate whose members are by turns 11 and poison.
fn half_poison(io: &Bytes<'_>, ty: Type, members: &[Type]) -> Value {
    let quotient = |(at, &ty): (u64, _)| io.0.with(Flags::EXACT).lshr(io.get(ty, at % 2 * 4), 3);
    io.0.aggregate(ty, Vec::from_iter((0..).zip(members).map(quotient)))
}

const MULTIPLE_OF_8_AND_NOT: [u32; 8] = [88, 87, 0, 0, 0, 0, 0, 0];

#[test]
fn a_byte_of_poison_does_not_spoil_the_bytes_that_are_chosen() {
    gives(&[88u8, 87, 88, 87], &[11, 0, 11, 0], |b, io| {
        let x = io.get(I8.vector(4), 0);
        io.put(0, b.select(b.eq(b.and(x, 7), 0), b.with(Flags::EXACT).ashr(x, 3), 0));
    });
}

#[test]
fn a_lane_of_poison_does_not_spoil_those_that_are_stored_with_it() {
    for (lane, lanes) in [(I8, 3), (I8, 8), (Type::int(24), 2)] {
        gives(&MULTIPLE_OF_8_AND_NOT, &[11], |b, io| {
            io.put(16, half_poison(&io, lane.vector(lanes), &vec![lane; lanes as usize]));
            io.put(0, b.zext(b.load_with(io.at(lane, 16), Access::new().volatile()), I32));
        });
    }
}

#[test]
fn a_member_of_poison_does_not_spoil_those_that_are_passed_with_it() {
    let (odd, fields) = (Type::int(24), [I8, I8, Type::int(15)]);
    let bytes = [I8; 4];
    for (ty, members) in [
        (I8.vector(4), &bytes[..]),
        (odd.vector(2), &[odd; 2]),
        (Type::structure(&fields), &fields),
    ] {
        gives(&MULTIPLE_OF_8_AND_NOT, &[11], |b, io| {
            let first = b.function("first", members[0], [ty], |b, [x]| match ty.lanes() {
                Some(_) => b.extractelement(x, 0),
                None => b.extractvalue(x, 0),
            });
            b.add_attribute(first, Place::Function, Attribute::NoInline);
            io.put(0, b.zext(b.call(first, [half_poison(&io, ty, members)]), I32));
        });
    }
}

#[test]
fn a_shuffle_of_narrow_lanes_takes_only_its_own_zero() {
    let ty = Type::int(6).vector(4);
    gives(&[0xd1u8, 0x0f, 0xfc, 0, 0], &[0xff, 0x0f, 0xfc], |b, io| {
        let shuffled = b.shufflevector(io.get(ty, 0), b.zero(ty), &[1, 1, 7, 3]);
        io.branch(4);
        io.put(0, shuffled);
    });
}

#[test]
fn one_bit_spreads_over_a_mask_however_it_was_left_alone() {
    let spreads: [fn(&Builder<'_>, Value) -> Value; 6] = [
        |b, x| b.umin(b.shl(x, 63), 127),
        |b, x| b.umin(b.mul(x, 1u64 << 63), 127),
        |b, x| b.umin(b.shl(b.shl(x, 31), 32), 127),
        |b, x| b.and(b.neg(b.urem(b.lshr(x, 8), 2)), 127),
        |b, x| b.and(b.neg(b.lshr(b.and(x, 0x1ff), 8)), 127),
        |b, x| b.trunc(b.umin(b.lshr(b.shl(b.zext(x, I128), 127), 1), 127), I64),
    ];
    gives(&[257u64; 6], &[127; 6], |b, io| {
        for (byte, spread) in (0..).step_by(8).zip(spreads) {
            io.put(byte, spread(b, io.get(I64, byte)));
        }
    });
}

#[test]
fn one_bit_of_a_long_lane_makes_a_whole_shift_count() {
    gives(&[1u64, 0, 1, 0], &[0; 4], |b, io| {
        let bits = b.lshr(b.shl(io.get(I128.vector(2), 0), 127), 1);
        io.put(0, b.shl(bits, b.umin(bits, 127)));
    });
}

#[test]
fn a_factor_from_a_table_or_a_variable_keeps_its_sign() {
    let factors: [fn(&Builder<'_>, Value) -> Value; 3] = [
        |b, factor| b.load(b.global("", Global::new(factor).constant())),
        |b, factor| {
            let table = b.const_aggregate(I32.array(2), [b.i32(3), factor]);
            b.load(b.gep(b.global("", Global::new(table).linkage(Linkage::Internal)), [0, 1]))
        },
        |b, factor| b.variable("factor", factor).get(b),
    ];
    for factor in factors {
        gives(&[32i64], &[33 << 31], |b, io| {
            let factor = b.zext(factor(b, b.i32(i32::MIN)), I64);
            io.put(0, b.mul(b.sext(b.add(io.get(I32, 0), 1), I64), factor));
        });
    }
}
