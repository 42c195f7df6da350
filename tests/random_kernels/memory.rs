//! Steps that go through memory: each address space, alignment and kind of access.

use llscribe::gpu::Axis;
use llscribe::{
    Access, AddressSpace, AtomicOp, F32, F64, Global, I8, I16, I32, I64, I128, Linkage, Ordering,
    Promise, Scope as Threads, Type, Value,
};

use crate::data;
use crate::kernel::{Scope, Step, THREADS};

pub const STEPS: &[Step] = &[
    (5, store_and_load),
    (2, overlap),
    (3, table),
    (1, linked_table),
    (2, pointers),
    (3, atomic),
    (2, one_lane),
    (2, promised),
];

/// The address of bytes that only this thread uses, in any writable space. It is a multiple of 16.
pub fn private_bytes(s: &Scope<'_>, bytes: u64) -> Value {
    let (b, ty) = (s.b, I8.array(bytes.next_multiple_of(16)));
    let of_each_thread = |value: Value, space| {
        let global = Global::new(value).linkage(Linkage::Internal).address_space(space).align(16);
        b.gep(b.global("", global), (0, b.thread_id(Axis::X), 0))
    };
    let all = ty.array(THREADS.into());
    let address = match s.random.below(if bytes > 256 { 3 } else { 4 }) {
        0 => s.at(b.alloca_aligned(ty, 16), 0, I8),
        1 => b.addrspacecast(s.at(b.alloca_aligned(ty, 16), 0, I8), I8.ptr_in(AddressSpace::LOCAL)),
        2 => of_each_thread(b.zero(all), AddressSpace::GLOBAL),
        _ => of_each_thread(b.undef(all), AddressSpace::SHARED),
    };
    if s.random.one_in(3) { b.pointer_cast(address, I8.ptr()) } else { address }
}

/// An access that promises some of the alignment that an offset from a multiple of 16 has.
pub fn access(s: &Scope<'_>, offset: u64) -> Access {
    let known = (offset | 16).trailing_zeros();
    let power = if s.random.one_in(3) { s.random.below(known as usize + 1) as u32 } else { known };
    let access = Access::new().align(1 << power);
    if s.random.one_in(4) { access.volatile() } else { access }
}

/// Stores two values and loads one of them back, by an index that llc cannot know.
fn store_and_load(s: &Scope<'_>) -> Value {
    let (b, ty, start) = (s.b, s.any_type(), s.random.pick(&[0, 0, 0, 1, 2, 4, 8]));
    let size = b.size_of(ty);
    let first = s.at(private_bytes(s, start + 2 * size), start, ty);
    b.store_with(first, s.operand(ty), access(s, start));
    b.store_with(b.gep(first, [1]), s.operand(ty), access(s, start + size));
    b.load_with(b.inbounds_gep(first, [s.index(2)]), access(s, start | size))
}

/// Copies, fills, loads and stores that overlap, on bytes that all become an output.
fn overlap(s: &Scope<'_>) -> Value {
    let (b, len) = (s.b, s.random.pick(&[16, 32, 64, 160, 288]));
    let (base, whole) = (private_bytes(s, len), I64.array(len / 8));
    b.memcpy(base, s.input_address(whole).0, len);
    let place = |size: u64| s.random.size(0..=len - size) & !s.random.pick(&[0, 3, 15]);
    let dense = || {
        let scalars = [I8, I16, Type::int(24), I32, Type::int(48), I64, I128];
        let vectors = [I8.vector(4), I8.vector(16), I16.vector(2), I16.vector(8), I32.vector(3)];
        let mut all = [&scalars[..], &vectors, &[I32.array(32), I64.vector(16)]].concat();
        all.retain(|&ty| b.size_of(ty) <= len);
        s.random.pick(&all)
    };
    let load = |ty| {
        let at = place(b.size_of(ty));
        b.load_with(s.at(base, at, ty), access(s, at))
    };
    let mut loaded = load(dense());
    for _ in 0..s.random.size(1..=3) {
        let size = s.random.size(1..=len - 1);
        let count = if s.random.one_in(2) { b.i32(size as i32) } else { s.index(size as u32) };
        let [to, from] = [(); 2].map(|()| s.at(base, place(size), I8));
        match s.random.below(5) {
            0 => b.memmove(to, b.pointer_cast(from, I8.ptr()), count),
            1 => b.memmove(to, from, count),
            2 => b.memset(to, s.operand(I8), count),
            _ => {
                let value = if s.random.one_in(2) { loaded } else { s.operand(dense()) };
                let at = place(b.size_of(value.ty()));
                loaded = load(dense());
                b.store_with(s.at(base, at, value.ty()), value, access(s, at));
            }
        }
    }
    b.memmove(s.output_address(whole).0, base, len);
    loaded
}

/// Reads or replaces one lane of a vector in memory, which llc does without the other lanes.
fn one_lane(s: &Scope<'_>) -> Value {
    let (b, lanes) = (s.b, s.random.pick(&[2, 4, 8]));
    let ty = s.number_type().scalar().vector(lanes);
    let (vector, size) = (s.at(private_bytes(s, 2 * b.size_of(ty)), 0, ty), b.size_of(ty));
    let whole = Access::new().align(size.min(16));
    (0..2).for_each(|at| b.store_with(b.gep(vector, [at]), s.operand(ty), whole));
    let (chosen, lane) = (b.gep(vector, [s.index(2)]), s.index(lanes));
    if s.random.one_in(2) {
        return b.extractelement(b.load_with(chosen, whole), lane);
    }
    let new = s.operand(ty.scalar());
    b.store_with(chosen, b.insertelement(b.load_with(chosen, whole), new, lane), whole);
    b.load_with(vector, whole)
}

/// A number that llc is told the range of, and does not see computed.
fn promised(s: &Scope<'_>) -> Value {
    let (b, bits) = (s.b, s.random.pick(&[8, 16, 32, 64]));
    let (ty, span) = (Type::int(bits), 1i128 << s.random.below(bits as usize - 1));
    let least = s.random.pick(&[0, 0, 1, -span / 2, -span]);
    let (cell, volatile) = (s.at(private_bytes(s, 8), 0, ty), Access::new().volatile());
    b.store_with(cell, b.add(b.and(s.computed(ty), span - 1), least), volatile);
    let number = b.load_with(cell, volatile);
    match s.random.one_in(2) {
        true => b.promise(number, Promise::Range(least..least + span)),
        false => b.assume(b.ult(b.sub(number, least), span)),
    }
    number
}

fn variable(s: &Scope<'_>, value: Value) -> Value {
    let space = s.random.pick(&[AddressSpace::GLOBAL, AddressSpace::CONSTANT]);
    let global = Global::new(value).address_space(space);
    let global = if s.random.one_in(3) { global.constant() } else { global };
    s.b.global("", global.linkage(s.random.pick(&[Linkage::External, Linkage::Internal])))
}

/// Reads a global's initial value.
fn table(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.any_type());
    match s.random.one_in(3) {
        true => b.load(variable(s, s.constant(ty))),
        false => b.load(b.gep(variable(s, s.constant(ty.array(3))), (0, s.index(3)))),
    }
}

/// Reads through an address that an initial value holds beside some number.
fn linked_table(s: &Scope<'_>) -> Value {
    let (b, ty, beside) = (s.b, s.any_type(), s.number_type());
    let row = Type::structure(&[beside, ty.ptr()]);
    let rows = [(); 2].map(|()| {
        let address = b.const_pointer_cast(variable(s, s.constant(ty)), ty.ptr());
        b.const_aggregate(row, [s.constant(beside), address])
    });
    let chosen = b.gep(variable(s, b.const_aggregate(row.array(2), rows)), (0, s.index(2)));
    let fields = [b.load(b.struct_gep(chosen, 0)), b.load(b.load(b.struct_gep(chosen, 1)))];
    b.aggregate(Type::structure(&[beside, ty]), fields)
}

/// Chooses among pointers into different spaces, in one of several ways.
fn pointers(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.number_type());
    let plain = Access::new().align(b.align_of(ty).min(16));
    let all = [(); 4].map(|()| {
        let address = b.pointer_cast(private_bytes(s, b.size_of(ty)), ty.ptr());
        b.store_with(address, s.operand(ty), plain);
        address
    });
    let [x, y, ..] = all;
    let chosen = match s.random.below(6) {
        0 => b.select(s.condition(), x, y),
        1 => b.match_(s.index(4), 0..3, |case| all[case.unwrap_or(3) as usize]),
        2 => b.extractelement(b.aggregate(ty.ptr().vector(4), all), s.index(4)),
        3 => b.inttoptr(b.select(s.condition(), b.ptrtoint(x, I64), b.ptrtoint(y, I64)), ty.ptr()),
        4 => {
            let list = b.variable("list", b.aggregate(ty.ptr().array(4), all)).address();
            b.load(b.gep(list, (0, s.index(4))))
        }
        _ => {
            let index =
                s.computed(Type::int(data::integer_type(&s.random).bits().unwrap().min(32)));
            b.gep(b.gep(x, [index]), [b.neg(b.sext(index, I64))])
        }
    };
    b.load_with(chosen, plain)
}

/// An atomic operation, which gives what it read and what it left.
fn atomic(s: &Scope<'_>) -> Value {
    use {AtomicOp::*, Ordering::*};

    let (b, ty) = (s.b, s.random.pick(&[I8, I16, I32, I32, I64, I64, llscribe::F16, F32, F64]));
    let word = private_bytes(s, 16);
    b.memset(word, 0x55, 16);
    let cell = s.at(word, b.size_of(ty) * s.random.size(0..=1), ty);
    // A GPU's atomic addition flushes subnormal numbers.
    let operand = || match s.operand(ty) {
        x if ty == F32 => b.select(b.folt(b.fabs(x), 1e-20), 0, x),
        x => x,
    };
    b.store_with(cell, operand(), Access::new().atomic(s.random.pick(&[Monotonic, Release])));
    let integers = [Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin];
    let op = s.random.pick(if ty.is_int() { &integers[..] } else { &[Xchg, FAdd, FSub] });
    let ordering = s.random.pick(&[Monotonic, Acquire, Release, AcqRel, SeqCst]);
    let old = match (s.random.below(3), ty) {
        (0, I32 | I64) => {
            let (old, swapped) = b.cmpxchg(cell, operand(), operand(), ordering);
            b.xor(old, b.zext(swapped, ty))
        }
        (1, I32) if op != Nand => b.atomicrmw(op, cell, operand(), ordering),
        _ => b.atomic_combine(op, cell, operand()),
    };
    if s.random.one_in(4) {
        b.fence(SeqCst, s.random.pick(&[Threads::Block, Threads::Device, Threads::System]));
    }
    let left = b.load_with(cell, Access::new().atomic(s.random.pick(&[Monotonic, Acquire])));
    b.aggregate(ty.array(2), [old, left])
}
