//! Turns symbolic offsets into integer instructions, in 32 bits wherever the range allows.

use super::emitter::{CacheKey, Emitter};
use crate::array::ElementType;
use crate::lower::offset::{Atom, Offset};
use crate::{Flags, I32, I64, Type, Value};

impl Emitter<'_> {
    /// A new variable that stands for a run-time value in `0..bound`.
    pub fn bind(&self, value: Value, bound: u64) -> Offset {
        let variable = self.offsets.variable(bound);
        self.variables.borrow_mut().insert(variable, value);
        variable
    }

    /// The run-time value of an offset.
    pub fn index(&self, offset: Offset) -> Value {
        self.index_as(offset, self.index_type(offset, 0))
    }

    /// Whether `0 <= offset < bound`, or `None` if that always holds.
    pub fn in_bounds(&self, offset: Offset, bound: u64) -> Option<Value> {
        if self.offsets.always_in_bounds(offset, bound) {
            return None;
        }
        if self.offsets.never_in_bounds(offset, bound) {
            return Some(self.b.bool(false));
        }
        let (offset, bound, ..) = self.offsets.coarsened(offset, bound);
        let index = self.index_as(offset, self.index_type(offset, bound));
        Some(self.b.only_if_used(|| self.b.ult(index, bound)))
    }

    /// Clamps the start index of a window to `0..=limit`. Unless the operation `clamps`, this also
    /// returns whether the index was in that range.
    pub(super) fn start(
        &self,
        raw: Value,
        element: ElementType,
        limit: u64,
        clamps: bool,
    ) -> (Offset, Option<Value>) {
        let b = self.b;
        let ty = if element.bits() < 32 || element == ElementType::S32 { I32 } else { I64 };
        let ty = if limit > i32::MAX as u64 { I64 } else { ty };
        b.only_if_used(|| {
            let wide = if element.is_signed() { b.sext(raw, ty) } else { b.zext(raw, ty) };
            let fits = (!clamps).then(|| b.ule(wide, limit));
            let key = (raw, limit, element.is_signed());
            let known = self.starts.borrow().get(key);
            let start = known.unwrap_or_else(|| match b.as_i128(wide) {
                Some(number) if number < 0 && !element.is_signed() => self.offsets.constant(limit),
                Some(number) => self.offsets.constant(number.clamp(0, limit.into())),
                None if element.is_signed() => self.bind(b.smin(b.smax(wide, 0), limit), limit + 1),
                None => self.bind(b.umin(wide, limit), limit + 1),
            });
            self.starts.borrow_mut().insert(key, start);
            (start, fits)
        })
    }

    /// An integer type that holds `other` and every partial sum of an offset.
    fn index_type(&self, offset: Offset, other: u64) -> Type {
        let ((least, greatest), constant) =
            (self.offsets.range(offset), self.offsets.sum(offset).constant);
        let reach = (greatest - least + constant.abs()).max(other.into());
        if reach <= i32::MAX.into() { I32 } else { I64 }
    }

    fn index_as(&self, offset: Offset, ty: Type) -> Value {
        if let Some(value) = self.cache.borrow().get(CacheKey::Offset(offset, ty)) {
            return value;
        }
        let (b, sum, own) = (self.b, self.offsets.sum(offset), self.index_type(offset, 0));
        let exact = b.with(Flags::NSW);
        let value = b.only_if_used(|| match self.offsets.as_atom(offset) {
            _ if sum.terms.is_empty() => b.constant(ty, sum.constant),
            _ if ty != own => b.sext_or_trunc(self.index_as(offset, own), ty),
            Some(atom) => b.zext_or_trunc(self.atom(offset, atom), ty),
            // Adjacent offsets share all but this addition, which llc folds into the address.
            None if sum.constant != 0 => {
                exact.add(self.index_as(self.offsets.plus(offset, -sum.constant), ty), sum.constant)
            }
            None => sum.terms.iter().fold(b.zero(ty), |total, &(atom, scale)| {
                exact.add(total, exact.mul(self.index_as(self.offsets.atom(atom), ty), scale))
            }),
        });
        self.cache.borrow_mut().insert(CacheKey::Offset(offset, ty), value);
        value
    }

    fn atom(&self, offset: Offset, atom: Atom) -> Value {
        let b = self.b;
        let operand =
            |inner: Offset, other: u64| self.index_as(inner, self.index_type(inner, other));
        match atom {
            Atom::Variable(..) => self.variables.borrow()[&offset],
            Atom::Quotient(inner, divisor) => b.udiv(operand(inner, divisor), divisor),
            Atom::Remainder(inner, divisor) => b.urem(operand(inner, divisor), divisor),
            Atom::Clamped(inner, bound) if self.offsets.range(inner).0 >= 0 => {
                b.umin(operand(inner, bound), bound - 1)
            }
            Atom::Clamped(inner, bound) => b.smin(b.smax(operand(inner, bound), 0), bound - 1),
        }
    }
}
