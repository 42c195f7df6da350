//! The run-time values of offsets, and the tests of their bounds.

use super::emitter::{CacheKey, Emitter};
use crate::array::ElementType;
use crate::array::offset::{Offset, OffsetWriter, ValueCache};
use crate::{I32, I64, Type, Value};

/// Offsets, each with the bound that it is tested against.
pub(super) type Bounds = Vec<(Offset, u64)>;

impl Emitter<'_> {
    /// A new variable that stands for a run-time value in `0..bound`.
    pub fn bind(&self, value: Value, bound: u64) -> Offset {
        let variable = self.offsets.variable(bound);
        self.variables.borrow_mut().insert(variable, value);
        variable
    }

    /// The run-time value of an offset.
    pub fn index(&self, offset: Offset) -> Value {
        self.writer().value(offset, 0)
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
        let index = self.writer().value(offset, bound);
        Some(self.b.only_if_used(|| self.b.ult(index, bound)))
    }

    pub fn all_in_bounds(&self, bounds: &[(Offset, u64)]) -> Option<Value> {
        self.all(
            bounds.iter().map(|&(offset, bound)| self.in_bounds(offset, bound)).collect::<Vec<_>>(),
        )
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

    fn writer(&self) -> OffsetWriter<'_> {
        OffsetWriter { b: self.b, offsets: &self.offsets, cache: self }
    }
}

impl ValueCache for Emitter<'_> {
    fn variable(&self, variable: Offset) -> Value {
        self.variables.borrow()[&variable]
    }

    fn recall(&self, offset: Offset, ty: Type) -> Option<Value> {
        self.cache.borrow().get(CacheKey::Offset(offset, ty))
    }

    fn remember(&self, offset: Offset, ty: Type, value: Value) {
        self.cache.borrow_mut().insert(CacheKey::Offset(offset, ty), value);
    }
}
