//! The loads and stores of an array's elements.

use itertools::Itertools;

use super::address::{Address, WIDEST_ACCESS};
use super::geometry::Geometry;
use super::guard::{either, when};
use super::index::{Index, IntoIndex, join_digits};
use super::ir_array::{IrArray, cast_pointer};
use super::offset::Algebra;
use crate::ir::{CastOp, Op, ensure};
use crate::{Access, Builder, I32, I64, Instruction, Operand, Promise, Type, Value};

/// # Elements
impl IrArray {
    /// A pointer to an element.
    #[track_caller]
    pub fn address<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("address", || {
            Ok(self.locate(b, &*index.into_index(b, &self.shape)?, 1, false)?.pointer)
        })
    }

    /// An `i1` that says whether an element exists: it is within the extents, and for a
    /// [`tile`](Self::tile) within the array that the tile came from.
    #[track_caller]
    pub fn contains<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("contains", || {
            let (index, geometry) = (index.into_index(b, &self.shape)?, self.geometry(b));
            Ok(b.only_if_used(|| geometry.padded(b).is_inside(b, index.coordinates())))
        })
    }

    /// Reads an element, as a value of [`ElementType::ir_type`](super::ElementType::ir_type).
    #[track_caller]
    pub fn read<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>) -> Value {
        b.build("read", || self.read_element(b, &*index.into_index(b, &self.shape)?))
    }

    /// Writes an element.
    #[track_caller]
    pub fn write<'a>(&self, b: &Builder<'_>, index: impl IntoIndex<'a>, value: impl Into<Operand>) {
        b.attempt("write", || {
            let value = self.element(b, value.into())?;
            self.write_element(b, &*index.into_index(b, &self.shape)?, value)
        });
    }

    /// A value or a literal that must be of the elements' type.
    pub(super) fn element(&self, b: &Builder<'_>, value: Operand) -> Result<Value, String> {
        let ty = self.shape.element().ir_type();
        let given = value.ty().unwrap_or(ty);
        ensure!(given == ty, "{:#} holds {ty}, not {given}", self.shape);
        b.operand(value, ty)
    }

    pub(super) fn read_element(&self, b: &Builder<'_>, index: &Index) -> Result<Value, String> {
        let (address, ty) = (self.locate(b, index, 1, true)?, self.shape.element().ir_type());
        let load = || self.load(b, address, ty);
        either(b, self.is_inside(b, index), load, || Ok(self.padding(b)))
    }

    pub(super) fn write_element(
        &self,
        b: &Builder<'_>,
        index: &Index,
        value: Value,
    ) -> Result<(), String> {
        let address = self.locate(b, index, 1, true)?;
        when(b, self.is_inside(b, index), || self.store(b, address, value))
    }

    /// Whether an element of a view is within every edge that the view may reach past.
    pub(crate) fn is_inside(&self, b: &Builder<'_>, index: &Index) -> Value {
        let test = |it: &Geometry| b.only_if_used(|| it.is_inside(b, index.coordinates()));
        self.geometry.as_deref().map_or(b.bool(true), test)
    }

    /// What is read past an edge.
    pub(crate) fn padding(&self, b: &Builder<'_>) -> Value {
        let given = self.geometry.as_ref().and_then(|geometry| geometry.padding);
        given.unwrap_or_else(|| b.zero(self.shape.element().ir_type()))
    }

    /// The address of `lanes` elements. Emits any bounds check. If they are `accessed`, they must
    /// exist or be past an edge.
    pub(super) fn locate(
        &self,
        b: &Builder<'_>,
        index: &Index,
        lanes: u32,
        accessed: bool,
    ) -> Result<Address, String> {
        b.own(self.base)?;
        let align = self.align;
        ensure!(align.is_power_of_two(), "the array's alignment, {align}, is no power of two");
        if self.bounds_checked {
            self.trap_outside(b, index, lanes);
        }
        let (pointer, factor) = b.only_if_used(|| match &self.geometry {
            Some(geometry) => {
                geometry.locate(b, Address { pointer: self.base, align }, index.coordinates())
            }
            None => self.locate_dense(b, index, lanes, accessed),
        });
        if accessed && !self.is_padded() {
            for (dim, (&at, extent)) in index.coordinates().iter().zip(self.extents(b)).enumerate()
            {
                b.check_index(dim, at, extent);
            }
        }
        // No access gains from more than the widest of a GPU, or than its own size.
        let (size, lanes) = (self.shape.element().bytes(), u64::from(lanes));
        Ok(Address {
            pointer,
            align: align.min(size * factor).min(WIDEST_ACCESS.max(size * lanes)),
        })
    }

    /// Also gives a power of two that divides the offset.
    fn locate_dense(
        &self,
        b: &Builder<'_>,
        index: &Index,
        lanes: u32,
        accessed: bool,
    ) -> (Value, u64) {
        let (algebra, shape) = (Algebra::of(b), &self.shape);
        let mut offset = index.offset_in(b, shape);
        // The coordinates of an element that exists fit in the shape's own type.
        let narrows =
            accessed && b.target().is_gpu() && index.ty() == I64 && shape.index_type() == I32;
        if narrows && index.linear_for(shape).is_none() && !index.coordinates().contains(&offset) {
            let digit = |dim: usize| (as_i32(b, index.coordinates()[dim]), shape.dims()[dim]);
            offset = join_digits(b, I32, shape.major_to_minor().map(digit));
        }
        let factor = algebra.known_factor(offset).max(lanes.into());
        match algebra.simplified(offset) {
            offset if b.as_u128(offset) == Some(0) => (self.base, factor),
            offset => (b.inbounds_gep(self.base, [offset]), factor),
        }
    }

    fn trap_outside(&self, b: &Builder<'_>, index: &Index, lanes: u32) {
        let trap_unless = |condition| b.if_(b.not(condition), || b.trap());
        if let Some(geometry) = &self.geometry {
            let mut last = index.coordinates().to_vec();
            if let Some(&minor) = self.shape.layout().first() {
                last[minor] = b.add(last[minor], lanes - 1);
            }
            let ends = [index.coordinates(), &last].into_iter().dedup();
            return ends.for_each(|at| trap_unless(geometry.is_within_extents(b, at)));
        }
        let known = Index { extents: None, shape: self.shape.clone(), ..index.clone() };
        trap_unless(if index.shape().is_static() { index } else { &known }.in_bounds(b));
        if lanes > 1 {
            let offset = index.offset_in(b, &self.shape);
            let vectors_end = self.shape.element_count() / u64::from(lanes) * u64::from(lanes);
            trap_unless(b.and(b.ult(offset, vectors_end), b.eq(b.urem(offset, lanes), 0)));
        }
    }

    fn is_padded(&self) -> bool {
        self.geometry.as_ref().is_some_and(|geometry| geometry.is_padded)
    }

    pub(super) fn load(
        &self,
        b: &Builder<'_>,
        address: Address,
        ty: Type,
    ) -> Result<Value, String> {
        let value = b.load_with(cast_pointer(b, ty, address.pointer)?, self.access(address));
        if self.invariant {
            b.promise(value, Promise::Invariant);
        }
        self.promise_scopes(b, value.into());
        Ok(value)
    }

    pub(super) fn store(
        &self,
        b: &Builder<'_>,
        address: Address,
        value: Value,
    ) -> Result<(), String> {
        ensure!(!self.invariant, "the array is invariant");
        b.store_with(cast_pointer(b, value.ty(), address.pointer)?, value, self.access(address));
        if let Some(store) = b.last_instruction() {
            self.promise_scopes(b, store);
        }
        Ok(())
    }

    fn access(&self, address: Address) -> Access {
        let access = Access::new().align(address.align);
        if self.racy { access.racy() } else { access }
    }

    fn promise_scopes(&self, b: &Builder<'_>, access: Instruction) {
        if !self.scopes.is_empty() {
            b.promise(access, Promise::InScopes(self.scopes.clone()));
        }
        if !self.noalias.is_empty() {
            b.promise(access, Promise::NoAlias(self.noalias.clone()));
        }
    }
}

/// The low half of an `i64`, which needs no instruction if that was widened from an `i32`.
fn as_i32(b: &Builder<'_>, wide: Value) -> Value {
    let widening = b.definition(wide).filter(|it| it.op == Op::Cast(CastOp::ZExt));
    b.zext_or_trunc(widening.map_or(wide, |it| it.arg(0)), I32)
}
