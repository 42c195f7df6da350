//! Steps that compute addresses, which llc regroups, steps along in loops and assigns to address spaces.

use llscribe::{Flags, I8, I16, I32, I64, Type, Value};

use crate::arithmetic::{Binary, binaries};
use crate::kernel::{Scope, Step};
use crate::memory::{access, private_bytes};
use crate::operations::width;
use crate::random::Random;

pub const STEPS: &[Step] =
    &[(4, offsets), (2, neighbours), (2, wrapping_row), (3, walk), (2, compare), (1, chase)];

/// A number, and whether a promise was broken on the way to it.
#[derive(Clone, Copy)]
struct Index {
    value: Value,
    broken: Value,
}

/// The distances from a pointer to several addresses, whose indices differ only in their constants.
fn offsets(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.random.pick(&[I8, I16, I32, I32, I32, I64, I64]));
    let elements = [I8, I32, I16.array(3), Type::structure(&[I8, I64]), Type::packed(&[I8, I32])];
    let (element, rows) = (s.random.pick(&elements), s.random.pick(&[None, Some(3), Some(16)]));
    let base = s.at(s.buffers[0], 0, rows.map_or(element, |rows| element.array(rows)));
    let (terms, shape) = ([s.computed(ty), s.computed(ty)], s.random.bits());
    let distances = [(); 3].map(|()| {
        let shape = Random::new(shape);
        let indices =
            Vec::from_iter((0..=usize::from(rows.is_some())).map(|_| index(s, &shape, terms)));
        let address = b.gep(base, Vec::from_iter(indices.iter().map(|it| it.value)));
        let distance = b.sub(b.ptrtoint(address, I64), b.ptrtoint(base, I64));
        indices.iter().fold(distance, |distance, it| b.select(it.broken, 0, distance))
    });
    b.aggregate(I64.array(3), distances)
}

/// `shape` chooses the operations, and the scope their constants.
fn index(s: &Scope<'_>, shape: &Random, terms: [Value; 2]) -> Index {
    let (b, first, is_guarded_first) = (s.b, shape.pick(&terms), shape.one_in(2));
    let extend = |x: Value, to| match shape.one_in(2) {
        true => b.sext_or_trunc(x, to),
        false => b.zext_or_trunc(x, to),
    };
    let mut index = Index { value: first, broken: b.bool(false) };
    for _ in 0..shape.size(1..=4) {
        let x = index.value;
        let y = match shape.below(4) {
            0 => extend(shape.pick(&terms), x.ty()),
            1 => s.constant(x.ty()),
            _ => b.constant(x.ty(), s.random.signed(-9, 9)),
        };
        let [x, y] = if shape.one_in(4) { [y, x] } else { [x, y] };
        let (nsw, nuw, kept) = (b.with(Flags::NSW), b.with(Flags::NUW), b.bool(false));
        // An intrinsic would make the legalizer drop every `nsw` of the kernel.
        let overflows = |op: Binary| {
            let wide = |it| b.sext(it, Type::int(2 * width(x)));
            b.ne(wide(op(b, x, y)), op(b, wide(x), wide(y)))
        };
        // Either an operand is made harmless, or the result is discarded later.
        let guarded = |op: &dyn Fn(Value) -> Value, broken| match is_guarded_first {
            true => (op(b.select(broken, 0, y)), kept),
            false => (op(y), broken),
        };
        let [add, sub, mul] = binaries!(add sub mul);
        let (value, broken) = match shape.below(16) {
            0 | 1 => (b.add(x, y), kept),
            2 => (b.sub(x, y), kept),
            3 => (b.mul(x, y), kept),
            4 => (b.or(b.shl(index.value, 4), s.random.size(0..=17)), kept),
            5 => (b.xor(x, y), kept),
            6 | 7 => guarded(&|y| nsw.add(x, y), overflows(add)),
            8 => guarded(&|y| nsw.sub(x, y), overflows(sub)),
            9 => guarded(&|y| nsw.mul(x, y), overflows(mul)),
            10 => guarded(&|y| nuw.add(x, y), b.ugt(x, b.not(y))),
            11 => guarded(&|y| nuw.sub(x, y), b.ult(x, y)),
            _ => (extend(index.value, shape.pick(&[I8, I16, I32, I64, I64])), kept),
        };
        index = Index { value, broken: b.select(index.broken, true, broken) };
    }
    index
}

/// Runs `work` on a private copy of some input bytes, which then become an output.
fn on_a_copy(s: &Scope<'_>, bytes: u64, work: impl FnOnce(Value) -> Value) -> Value {
    let (copy, whole) = (private_bytes(s, bytes), I64.array(bytes / 8));
    s.b.memcpy(copy, s.input_address(whole).0, bytes);
    let result = work(copy);
    s.b.memcpy(s.output_address(whole).0, copy, bytes);
    result
}

/// Stores or copies narrow values side by side, through addresses that are made in several ways.
fn neighbours(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.random.pick(&[I8, I16, I32]));
    let size = b.size_of(ty);
    let row = |base| {
        let (start, way) = (s.at(b.gep(base, [b.mul(s.index(4), 16)]), 0, ty), s.random.below(3));
        let mut row = vec![start];
        for at in 1..4 {
            row.push(match way {
                0 => b.gep(start, [at]),
                1 => b.gep(b.gep(b.gep(row[row.len() - 1], [2]), [-2]), [1]),
                _ => b.inttoptr(b.add(b.ptrtoint(start, I64), at * size), start.ty()),
            });
        }
        (0..).zip(row).map(|(at, address)| (address, access(s, at * size)))
    };
    on_a_copy(s, 64, |base| {
        let values = match s.random.one_in(2) {
            true => Vec::from_iter((0..4).map(|_| s.constant(ty))),
            false => Vec::from_iter(row(base).map(|(from, access)| b.load_with(from, access))),
        };
        row(base).zip(&values).for_each(|((to, access), &value)| b.store_with(to, value, access));
        values[0]
    })
}

/// Accesses four bytes at a narrow index that counts on, and may wrap between two of them.
fn wrapping_row(s: &Scope<'_>) -> Value {
    let (b, signed, inbounds) = (s.b, s.random.one_in(2), s.random.one_in(2));
    on_a_copy(s, 256, |table| {
        let (first, skipped) = (b.shl(s.computed(I8), 1), 2 * s.random.signed(-2, 2));
        let middle = if signed { b.gep(table, [128]) } else { table };
        let stores = s.random.one_in(2);
        let row = [0, 1, 2, 3].map(|at| {
            let index = b.add(first, skipped + at);
            let index = if signed { index } else { b.zext(index, I32) };
            let address =
                if inbounds { b.inbounds_gep(middle, [index]) } else { b.gep(middle, [index]) };
            let access = access(s, 2 + at as u64 % 2);
            let old = b.load_with(address, access);
            if stores {
                b.store_with(address, s.operand(I8), access);
            }
            old
        });
        b.aggregate(I8.array(4), row)
    })
}

/// A loop that fills, copies, changes or sums the elements of an array.
fn walk(s: &Scope<'_>) -> Value {
    let (b, ty) = (s.b, s.random.pick(&[I8, I8, I16, I32, I64]));
    on_a_copy(s, 32 * b.size_of(ty), |bytes| {
        let count =
            if s.random.one_in(2) { s.index(12) } else { b.i32(s.random.size(2..=11) as i32) };
        let count = b.zext_or_trunc(count, s.random.pick(&[I8, I16, I32, I32, I64]));
        let (array, given) = (s.at(bytes, 0, ty), s.operand(ty));
        let op = s.random.pick(&binaries!(add sub mul xor and umin smax));
        b.fold(..count, given, |counter, total| {
            let [to, from] = [(); 2].map(|()| {
                let (stride, shift) = (s.random.pick(&[1, 1, 1, 2, -1, -2]), s.random.signed(0, 8));
                let index =
                    b.add(b.mul(counter, stride), if stride < 0 { 23 + shift } else { shift });
                b.inbounds_gep(array, [index])
            });
            match s.random.below(5) {
                0 => b.store(to, given),
                1 => b.store(to, b.load(from)),
                2 => b.store(to, op(b, b.load(from), given)),
                3 => b.if_(b.ult(b.load(from), total), || b.store(to, total)),
                _ => {}
            }
            if s.random.one_in(2) { op(b, total, b.load(from)) } else { total }
        })
    })
}

/// Compares generic pointers that may be null, or lead to one of two spaces.
fn compare(s: &Scope<'_>) -> Value {
    let b = s.b;
    let [x, y] = [(); 2].map(|()| b.pointer_cast(private_bytes(s, 16), I8.ptr()));
    let [near, far] = [(); 2].map(|()| b.gep(x, [s.index(16)]));
    let any = || s.random.pick(&[x, y, near, b.zero(x.ty())]);
    let either = || match s.random.below(3) {
        0 => b.select(s.condition(), any(), any()),
        1 => b.if_else(s.condition(), any, any),
        _ => any(),
    };
    let order = s.random.pick(&binaries!(eq ne ult ule ugt uge))(b, near, far);
    b.aggregate(order.ty().array(2), [b.eq(either(), either()), order])
}

/// Follows a list whose nodes hold generic pointers, to themselves or into another space.
fn chase(s: &Scope<'_>) -> Value {
    let (b, link) = (s.b, I8.ptr());
    let nodes = [(); 3].map(|()| b.pointer_cast(private_bytes(s, 16), link));
    for node in nodes {
        b.store_with(s.at(node, 0, link), s.random.pick(&nodes), access(s, 0));
        b.store(s.at(node, 8, I32), s.operand(I32));
    }
    let next = |_, node| b.load(s.at(node, 0, link));
    b.load(s.at(b.fold(..s.index(4), nodes[0], next), 8, I32))
}
