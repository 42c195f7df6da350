//! How an IR value maps to registers: it is a list of scalars, each in one or two registers.

use crate::ir::Type;
use crate::sim::code::Reg;

/// The registers of the low and the high 64 bits. Narrower types have `ZERO` for the second.
pub(super) type Scalar = [Reg; 2];

/// A value's scalars, depth first.
pub(super) type Scalars = Vec<Scalar>;

/// The width of a scalar or of a vector's lanes.
pub(super) fn width(ty: Type) -> u32 {
    ty.scalar().bits().unwrap_or(64)
}

/// The halves of a scalar that its type uses: the high one only if it is wider than 64 bits.
pub(super) fn used<T>(halves: &[T; 2], ty: Type) -> &[T] {
    &halves[..width(ty).div_ceil(64) as usize]
}

/// The number of bits in each of the registers that hold a scalar or a vector.
pub(super) fn register_widths(ty: Type) -> Vec<u32> {
    used(&[width(ty).min(64), width(ty).saturating_sub(64)], ty)
        .repeat(ty.lanes().unwrap_or(1) as usize)
}
