//! Constants other than addresses and the commonest numbers, which a [`Ref`] holds itself.

use super::body::Ref;
use super::id::{FunctionId, LabelId};
use super::metadata::Member;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    /// The low and the high half of a scalar's bits.
    Scalar([u64; 2]),
    /// A null pointer, or an aggregate or a vector of zeros.
    Zero,
    Undef,
    Poison,
    /// The members of a struct, an array or a vector.
    Aggregate(Box<[Ref]>),
    /// An array of 8- to 64-bit scalars, little-endian.
    Data(Box<[u8]>),
    /// The address of a global or a function as another pointer type.
    PointerCast(Ref),
    /// The first of up to two addresses, less the second, plus a number of bytes. It is a pointer or
    /// an integer, and is all that an object file's relocations can express.
    Sum(Box<[Ref]>, i64),
    BlockAddress(FunctionId, LabelId),
    /// The words of a wide integer other than zero, from the lowest.
    Wide(Box<[u64]>),
    /// An argument of an intrinsic.
    Metadata(Member),
}

impl Constant {
    /// The constants that this one is directly made of.
    pub fn parts(&self) -> &[Ref] {
        match self {
            Constant::Aggregate(members) | Constant::Sum(members, _) => members,
            Constant::PointerCast(address) => std::slice::from_ref(address),
            _ => &[],
        }
    }
}

/// The lowest `width` bits set.
pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}

/// The bits of an integer of at least one bit, read as signed.
pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}
