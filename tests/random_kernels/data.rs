//! Random types, telling values of them, and where their numbers lie in memory.

use llscribe::{BF16, F16, F32, F64, I1, I8, I16, I32, I64, I128, Module, Type, TypeKind, Value};

use crate::random::Random;

pub fn integer_type(random: &Random) -> Type {
    match random.below(8) {
        0 => Type::int(random.size(2..=127) as u32),
        1 => Type::int(random.pick(&[2, 4, 7, 9, 12, 15, 17, 24, 25, 31, 33, 48, 54, 63, 65, 96])),
        _ => random.pick(&[I1, I8, I8, I16, I16, I32, I32, I32, I64, I64, I64, I128]),
    }
}

pub fn float_type(random: &Random, bfloat: bool) -> Type {
    random.pick(&[F16, F32, F32, F64, BF16, BF16][..if bfloat { 6 } else { 4 }])
}

/// A scalar, or now and then a vector of it.
pub fn perhaps_vector(random: &Random, scalar: Type) -> Type {
    let most = if scalar.bits() > Some(32) { 8 } else { 11 };
    let lanes = random.pick(&[1, 2, 2, 2, 3, 4, 4, 4, 5, 8, 16][..most]);
    if random.one_in(4) { scalar.vector(lanes) } else { scalar }
}

/// A struct or an array of what `member` gives.
pub fn aggregate_type(random: &Random, member: impl Fn() -> Type) -> Type {
    let fields = || Vec::from_iter((0..random.size(1..=3)).map(|_| member()));
    match random.below(12) {
        0..4 => Type::structure(&fields()),
        4..6 => Type::packed(&fields()),
        6..8 => Type::structure(&fields()).array(2),
        8 => random.pick(&[I64.array(16), I32.vector(32), Type::structure(&[I8, I64]).array(9)]),
        _ => member().array(random.size(1..=4)),
    }
}

pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// The bits of a number, often one at which some operation changes its behaviour.
pub fn edge_bits(random: &Random, ty: Type) -> u128 {
    let width = ty.bits().unwrap();
    let noise = u128::from(random.bits()) << 64 | u128::from(random.bits());
    let (sign, near) = (1 << (width - 1), random.signed(-1, 1) as u128);
    let power = 1u128 << random.below(width as usize);
    let Some(fraction_bits) = fraction_bits(ty) else {
        let bits = match random.below(12) {
            0 | 1 => near,
            2 => sign,
            3 => near.wrapping_add(sign),
            4 => near.wrapping_add(width.into()),
            5 => near.wrapping_add(power),
            6 => near.wrapping_sub(power),
            7 => power | (noise % 8),
            8 => noise % u128::from(width),
            9 => (noise as i128 >> (127 - power.ilog2())) as u128,
            _ => noise,
        };
        return bits & mask(width);
    };
    let infinity = sign - (1 << fraction_bits);
    let one = infinity >> 1 & infinity;
    let whole = |exponent: u64| (one + (u128::from(exponent) << fraction_bits)).min(infinity);
    let magnitude = match random.below(12) {
        0 | 1 => 0,
        2 => random.pick(&[1, infinity - 1, infinity, infinity, sign - 1, 1 << fraction_bits]),
        3 => sign - 1,
        4 => one,
        5 => near.wrapping_add(one - (1 << fraction_bits)),
        6 => near.wrapping_add(whole(random.pick(&[7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 63, 64]))),
        7 | 8 => whole(random.size(0..=3)) | (noise % 8) << (fraction_bits - 3),
        9 | 10 => whole(random.size(0..=14)) | noise & mask(fraction_bits),
        _ => noise & (sign - 1),
    };
    let quiet = if magnitude > infinity { 1 << (fraction_bits - 1) } else { 0 };
    magnitude | quiet | if random.one_in(2) { sign } else { 0 }
}

pub fn fraction_bits(ty: Type) -> Option<u32> {
    [(F16, 10), (BF16, 7), (F32, 23), (F64, 52)].into_iter().find(|it| it.0 == ty).map(|it| it.1)
}

/// The types of a vector's lanes, an array's elements or a struct's fields.
pub fn members(ty: Type) -> Vec<Type> {
    match ty.kind() {
        TypeKind::Vector { element, lanes, .. } => vec![element; lanes as usize],
        TypeKind::Array { element, len, .. } => vec![element; len as usize],
        TypeKind::Struct { fields, .. } => fields.to_vec(),
        _ => Vec::new(),
    }
}

pub fn edge_constant(module: &Module, random: &Random, ty: Type) -> Value {
    if ty.bits().is_some() || ty.lanes().is_some() && random.one_in(2) {
        return module.const_bits(ty, edge_bits(random, ty.scalar()));
    }
    let members = members(ty).into_iter().map(|member| edge_constant(module, random, member));
    module.const_aggregate(ty, members.collect::<Vec<_>>())
}

/// One number in memory.
#[derive(Clone, Copy)]
pub struct Field {
    pub ty: Type,
    pub first_bit: u64,
}

impl Field {
    /// The numbers in a value that starts at a byte. A vector's lanes have no padding between them.
    pub fn all(module: &Module, ty: Type, start: u64) -> Vec<Field> {
        if let Some(width) = ty.scalar().bits() {
            let lane = |at| Field { ty: ty.scalar(), first_bit: 8 * start + u64::from(at * width) };
            return (0..ty.lanes().unwrap_or(1)).map(lane).collect();
        }
        let offset = |at: u32, member| match ty.kind() {
            TypeKind::Array { .. } => u64::from(at) * module.size_of(member),
            _ => module.offset_of(ty, at),
        };
        let members = (0..).zip(members(ty));
        members.flat_map(|(at, it)| Field::all(module, it, start + offset(at, it))).collect()
    }

    /// Sets the field, which must be zero.
    pub fn write(self, bytes: &mut [u8], bits: u128) {
        for (bit, place) in self.places() {
            bytes[place / 8] |= (bits >> bit & 1) as u8 * (1 << (place % 8));
        }
    }

    /// The field's bits, with all ones for any NaN.
    pub fn read(self, bytes: &[u8]) -> u128 {
        let value =
            |(bit, place): (u32, usize)| u128::from(bytes[place / 8] >> (place % 8) & 1) << bit;
        let (bits, all) = (self.places().map(value).sum(), mask(self.ty.bits().unwrap()));
        let is_nan = |fraction| bits & all >> 1 > (all >> 1) - mask(fraction);
        if fraction_bits(self.ty).is_some_and(is_nan) { all } else { bits }
    }

    fn places(self) -> impl Iterator<Item = (u32, usize)> {
        (0..self.ty.bits().unwrap()).zip(self.first_bit as usize..)
    }
}
