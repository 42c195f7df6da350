//! Turns symbolic offsets into integer instructions, in 32 bits wherever the range allows.

use super::sums::{Atom, Offset, Offsets};
use crate::{Builder, Flags, I32, I64, Type, Value};

/// The values of variables, and those that offsets have been given and that can still be used.
pub(crate) trait ValueCache {
    fn variable(&self, variable: Offset) -> Value;
    fn recall(&self, offset: Offset, ty: Type) -> Option<Value>;
    fn remember(&self, offset: Offset, ty: Type, value: Value);
}

#[derive(Clone, Copy)]
pub(crate) struct OffsetWriter<'a> {
    pub b: &'a Builder<'a>,
    pub offsets: &'a Offsets,
    pub cache: &'a dyn ValueCache,
}

impl OffsetWriter<'_> {
    /// An offset's value, in a type that also holds `other`.
    pub fn value(self, offset: Offset, other: u64) -> Value {
        let ty = if self.reach(offset).max(other.into()) <= i32::MAX.into() { I32 } else { I64 };
        self.value_as(offset, ty)
    }

    /// An offset's value, cut to the type if it does not fit.
    pub fn value_as(self, offset: Offset, ty: Type) -> Value {
        if let Some(value) = self.cache.recall(offset, ty) {
            return value;
        }
        let (b, sum, reach) = (self.b, self.offsets.sum(offset), self.reach(offset));
        let most = if ty == I32 { i32::MAX.into() } else { i64::MAX.into() };
        let exact = b.with(if reach <= most { Flags::NSW } else { Flags::NONE });
        let cut = |number: i128| if ty == I32 { (number as i32).into() } else { number as i64 };
        let value = b.only_if_used(|| match self.offsets.as_atom(offset) {
            _ if sum.terms.is_empty() => b.constant(ty, cut(sum.constant)),
            _ if ty == I64 && reach <= i32::MAX.into() => b.sext(self.value_as(offset, I32), ty),
            Some(atom) => b.zext_or_trunc(self.atom(offset, atom), ty),
            // Adjacent offsets share all but this addition, which llc folds into the address.
            None if sum.constant != 0 => {
                let variable = self.offsets.plus(offset, -sum.constant);
                exact.add(self.value_as(variable, ty), cut(sum.constant))
            }
            None => sum.terms.iter().fold(b.zero(ty), |total, &(atom, scale)| {
                exact.add(total, exact.mul(self.value_as(self.offsets.atom(atom), ty), cut(scale)))
            }),
        });
        self.cache.remember(offset, ty, value);
        value
    }

    /// A bound on the magnitude of every partial sum.
    fn reach(self, offset: Offset) -> i128 {
        let (least, greatest) = self.offsets.range(offset);
        greatest - least + self.offsets.sum(offset).constant.abs()
    }

    fn atom(self, offset: Offset, atom: Atom) -> Value {
        let b = self.b;
        match atom {
            Atom::Variable(..) => self.cache.variable(offset),
            Atom::Quotient(inner, divisor) => b.udiv(self.dividend(inner, divisor), divisor),
            Atom::Remainder(inner, divisor) => b.urem(self.dividend(inner, divisor), divisor),
            Atom::Clamped(inner, bound) if self.offsets.range(inner).0 >= 0 => {
                b.umin(self.value(inner, bound), bound - 1)
            }
            Atom::Clamped(inner, bound) => b.smin(b.smax(self.value(inner, bound), 0), bound - 1),
        }
    }

    /// A division reads its operands as unsigned, so it can use all 32 bits.
    fn dividend(self, offset: Offset, divisor: u64) -> Value {
        let is_narrow = self.offsets.range(offset).1.max(divisor.into()) <= u32::MAX.into();
        self.value_as(offset, if is_narrow { I32 } else { I64 })
    }
}
