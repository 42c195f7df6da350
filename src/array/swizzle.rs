//! XOR swizzles, written so that addresses which differ by constants share most of their work.

use super::address::{Address, advance};
use super::offset::Algebra;
use crate::{Builder, I64, Value};

/// `bits` bits of an offset, from bit `base` on, are flipped by those `shift` places higher.
#[derive(Clone, Copy, Debug)]
pub(super) struct Swizzle {
    pub bits: u32,
    pub base: u32,
    pub shift: u32,
}

impl Swizzle {
    /// Adding a multiple of this to an offset adds the same to the result.
    fn period(self) -> u64 {
        1 << (self.base + self.shift + self.bits)
    }

    /// Elements move within aligned runs of so many.
    pub fn run(self) -> u64 {
        1 << (self.base + self.bits)
    }

    /// The bits that may flip.
    fn mask(self) -> u64 {
        self.run() - (1 << self.base)
    }

    fn apply(self, b: &Builder<'_>, offset: Value) -> Value {
        b.xor(offset, b.and(b.lshr(offset, self.shift), self.mask()))
    }

    /// The address of the element at `origin + offset`.
    pub fn locate(self, b: &Builder<'_>, base: Address, origin: Value, offset: Value) -> Value {
        let (algebra, ty) = (Algebra::of(b), offset.ty());
        let (origin, offset) = match algebra.known_factor(origin) >= self.period() {
            true => (origin, offset),
            false => (b.zero(ty), b.add(origin, offset)),
        };
        let o = algebra.offsets();
        let (periods, rest) = o.div_rem(algebra.offset(offset), self.period());
        let (periods, whole) = o.split_constant(o.times(periods, self.period()));
        if !o.always_in_bounds(algebra.offset(offset), 1 << 30) || o.range(periods).0 < 0 {
            return advance(b, base.pointer, &[b.add(self.apply(b, offset), origin)]);
        }
        // A swizzle is linear in XOR, so a constant whose bits no variable reaches can come in last.
        // In memory that is aligned to a run, that is one instruction on the address.
        let size = base.pointer.ty().pointee().map_or(1, |element| b.size_of(element));
        let (variable, constant) = o.split_constant(rest);
        let is_apart = base.align >= self.run() * size
            && o.possible_bits(variable).is_some_and(|bits| constant >= 0 && bits & constant == 0);
        let (rest, constant) = if is_apart { (variable, constant as u64) } else { (rest, 0) };
        let flipped = b.add(self.apply(b, algebra.value(rest, ty)), algebra.value(periods, ty));
        let mut pointer = advance(b, base.pointer, &[flipped, origin]);
        let constant = constant ^ (constant >> self.shift & self.mask());
        let (low, high) = (constant % self.run(), constant - constant % self.run());
        if low > 0 {
            pointer = b.inttoptr(b.xor(b.ptrtoint(pointer, I64), low * size), pointer.ty());
        }
        advance(b, pointer, &[b.constant(ty, whole + i128::from(high))])
    }
}
