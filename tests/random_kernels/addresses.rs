//! Steps that compute addresses, whose sums, products and extensions llc regroups.

use llscribe::{Flags, I8, I16, I32, I64, Type, Value};

use crate::kernel::{Scope, Step};
use crate::random::Random;

pub const STEPS: &[Step] = &[(4, offsets)];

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
    let (b, first) = (s.b, shape.pick(&terms));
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
        let (value, broken) = match shape.below(16) {
            0 | 1 => (b.add(x, y), kept),
            2 => (b.sub(x, y), kept),
            3 => (b.mul(x, y), kept),
            4 => (b.or(b.shl(index.value, 4), s.random.size(0..=17)), kept),
            5 => (b.xor(x, y), kept),
            6 | 7 => (nsw.add(x, y), b.sadd_with_overflow(x, y).1),
            8 => (nsw.sub(x, y), b.ssub_with_overflow(x, y).1),
            9 => (nsw.mul(x, y), b.smul_with_overflow(x, y).1),
            10 => (nuw.add(x, y), b.ugt(x, b.not(y))),
            11 => (nuw.sub(x, y), b.ult(x, y)),
            _ => (extend(index.value, shape.pick(&[I8, I16, I32, I64, I64])), kept),
        };
        index = Index { value, broken: b.select(index.broken, true, broken) };
    }
    index
}
