//! `Index`, which addresses an element, and the arithmetic between coordinates and linear offsets.

use std::borrow::Cow;

use itertools::Itertools;

use super::shape::{IntoShape, Shape, checked_shape};
use crate::ir::{Sign, bail, ensure};
use crate::{Builder, Flags, I32, I64, Operand, Operands, Type, Value};

/// The position of an element in a shape: a coordinate for each dimension, and optionally its
/// linear offset in memory, counted in elements.
///
/// These are all `i32` or all `i64`. Index arithmetic is emitted only if something uses its result,
/// so an index that is made from an offset and used as one costs no division.
///
/// ```
/// use llscribe::array::Index;
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("column", I32, [I32], |b, [offset]| {
///     Index::from_linear(b, offset, "f32[4,5,6]").coordinates()[2]
/// });
/// assert!(module.finish()?.to_string().ends_with("entry:\n  %1 = urem i32 %0, 6\n  ret i32 %1\n}\n"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    pub(super) shape: Shape,
    pub(super) ty: Type,
    pub(super) coordinates: Vec<Value>,
    pub(super) linear: Option<Value>,
    /// The size of each dimension, if the shape does not know them all.
    pub(super) extents: Option<Vec<Value>>,
}

impl Index {
    /// The index with these coordinates, which are extended to the widest type among them. If all
    /// are literals, the type is [`Shape::index_type`]. It is an error if the type is `i32` and the
    /// shape needs `i64`.
    #[track_caller]
    pub fn new(b: &Builder<'_>, coordinates: impl Operands, shape: impl IntoShape) -> Index {
        Index::build(b, "Index::new", shape, |shape| {
            let coordinates = coordinates.into_operands().collect_vec();
            let ty = common_type(&coordinates)?.unwrap_or(shape.index_type());
            Ok((ty, extend_coordinates(b, &coordinates, ty, shape)?, None))
        })
    }

    /// The index of the element at this offset in memory, under the shape's layout.
    ///
    /// An offset past the end does not wrap: it puts the most major coordinate out of bounds.
    #[track_caller]
    pub fn from_linear(
        b: &Builder<'_>,
        offset: impl Into<Operand>,
        shape: impl IntoShape,
    ) -> Index {
        Index::build(b, "Index::from_linear", shape, |shape| {
            let offset = offset.into();
            let ty = common_type(&[offset])?.unwrap_or(shape.index_type());
            check_index_type(ty, shape)?;
            let offset = extend(b, offset, ty)?;
            Ok((ty, delinearize(b, offset, shape), Some(offset)))
        })
    }

    /// This index with a linear offset. The caller promises that it matches the coordinates.
    #[must_use]
    #[track_caller]
    pub fn with_linear(&self, b: &Builder<'_>, offset: impl Into<Operand>) -> Index {
        Index::build(b, "with_linear", &self.shape, |_| {
            Ok((self.ty, self.coordinates.clone(), Some(b.operand(offset.into(), self.ty)?)))
        })
    }

    /// This index with one coordinate replaced. It has no offset.
    #[must_use]
    #[track_caller]
    pub fn with_coordinate(&self, b: &Builder<'_>, dim: usize, to: impl Into<Operand>) -> Index {
        self.map_coordinate(b, "with_coordinate", dim, |_| extend(b, to.into(), self.ty))
    }

    /// This index with an amount, which may be negative, added to one coordinate. It has no offset.
    #[must_use]
    #[track_caller]
    pub fn bump(&self, b: &Builder<'_>, dim: usize, amount: impl Into<Operand>) -> Index {
        self.map_coordinate(b, "bump", dim, |coordinate| {
            Ok(b.with(Flags::NSW).add(coordinate, amount))
        })
    }

    /// The shape that this is an index of.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The type of the coordinates and the offset: `i32` or `i64`.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The coordinate in each dimension.
    pub fn coordinates(&self) -> &[Value] {
        &self.coordinates
    }

    /// The offset under the layout of [`shape`](Self::shape), if the index holds one.
    pub fn linear(&self) -> Option<Value> {
        self.linear
    }

    /// The offset that the index holds, if reshaping to `shape` moves no element in memory.
    pub fn linear_for(&self, shape: &Shape) -> Option<Value> {
        self.linear.filter(|_| self.shape.reshape_is_bitcast(shape))
    }

    /// The element's offset in a shape of the same dimensions and any layout. It is the offset that
    /// the index holds where that is valid, and is otherwise computed from the coordinates.
    #[track_caller]
    pub fn linearize(&self, b: &Builder<'_>, shape: impl IntoShape) -> Value {
        b.build("linearize", || {
            let shape = checked_shape(b, "linearize", shape);
            self.check_dims(&shape).map(|()| self.offset_in(b, &shape))
        })
    }

    /// An `i1` that says whether the index lies within its shape.
    #[track_caller]
    pub fn in_bounds(&self, b: &Builder<'_>) -> Value {
        let _site = b.call_site();
        b.only_if_used(|| {
            if let Some(offset) = self.linear {
                return b.ult(offset, self.shape.element_count());
            }
            let dims = self.coordinates.iter().enumerate();
            dims.fold(b.bool(true), |inside, (dim, &at)| b.and(inside, b.ult(at, self.extent(dim))))
        })
    }

    /// An index with no offset, of a shape that may have these sizes from run time. All the values
    /// have the type `ty`.
    pub(crate) fn within(
        shape: &Shape,
        ty: Type,
        extents: &[Value],
        coordinates: Vec<Value>,
    ) -> Index {
        let extents = (!shape.is_static()).then(|| extents.to_vec());
        Index { shape: shape.clone(), ty, coordinates, linear: None, extents }
    }

    pub(super) fn extent(&self, dim: usize) -> Operand {
        self.extents.as_ref().map_or(self.shape.dims()[dim].into(), |extents| extents[dim].into())
    }

    /// A size that is known only at run time is taken to agree.
    pub(super) fn check_dims(&self, shape: &Shape) -> Result<(), String> {
        let agree =
            |(own, other): (Option<u64>, Option<u64>)| own.zip(other).is_none_or(|it| it.0 == it.1);
        ensure!(
            self.shape.rank() == shape.rank() && self.shape.sizes().zip(shape.sizes()).all(agree),
            "an index of {:#} cannot address {shape:#}",
            self.shape
        );
        check_index_type(self.ty, shape)
    }

    /// [`linearize`](Self::linearize), for a shape whose dimensions are already checked.
    pub(super) fn offset_in(&self, b: &Builder<'_>, shape: &Shape) -> Value {
        self.linear_for(shape).unwrap_or_else(|| {
            let digits =
                shape.major_to_minor().map(|dim| (self.coordinates[dim], shape.dims()[dim]));
            b.only_if_used(|| join_digits(b, self.ty, digits))
        })
    }

    /// Makes an index from the type, coordinates and offset that `parts` computes. An error is
    /// recorded against `call`, and gives a placeholder of the right rank.
    #[track_caller]
    pub(super) fn build(
        b: &Builder<'_>,
        call: &str,
        shape: impl IntoShape,
        parts: impl FnOnce(&Shape) -> Result<(Type, Vec<Value>, Option<Value>), String>,
    ) -> Index {
        let _site = b.call_site();
        let shape = checked_shape(b, call, shape);
        let parts = b.checked(call, b.only_if_used(|| parts(&shape)));
        let (ty, coordinates, linear) =
            parts.unwrap_or_else(|| (I64, vec![Value::INVALID; shape.rank()], None));
        Index { shape, ty, coordinates, linear, extents: None }
    }

    /// The index for an access by bare coordinates. Unlike [`new`](Self::new), it extends `i32`
    /// coordinates if the shape needs `i64`.
    fn for_access(b: &Builder<'_>, given: &[Operand], shape: &Shape) -> Result<Index, String> {
        let ty = if common_type(given)? == Some(I64) { I64 } else { shape.index_type() };
        let coordinates = b.only_if_used(|| extend_coordinates(b, given, ty, shape))?;
        Ok(Index { shape: shape.clone(), ty, coordinates, linear: None, extents: None })
    }

    #[track_caller]
    fn map_coordinate(
        &self,
        b: &Builder<'_>,
        call: &str,
        dim: usize,
        change: impl FnOnce(Value) -> Result<Value, String>,
    ) -> Index {
        let mut index = Index { linear: None, ..self.clone() };
        b.attempt(call, || {
            ensure!(dim < self.shape.rank(), "{:#} has no dimension {dim}", self.shape);
            index.coordinates[dim] = b.only_if_used(|| change(self.coordinates[dim]))?;
            Ok(())
        });
        index
    }
}

/// What addresses an element: an [`Index`], or coordinates such as `[row, col]`, `(row, 0)` or
/// `()`.
///
/// Coordinates are read as unsigned, and widened as far as the array's shape needs.
pub trait IntoIndex<'a>: sealed::Sealed {
    #[doc(hidden)]
    fn into_index(self, b: &Builder<'_>, shape: &Shape) -> Result<Cow<'a, Index>, String>;
}

impl<'a> IntoIndex<'a> for &'a Index {
    fn into_index(self, _: &Builder<'_>, shape: &Shape) -> Result<Cow<'a, Index>, String> {
        self.check_dims(shape).map(|()| Cow::Borrowed(self))
    }
}

impl<'a, T: Operands> IntoIndex<'a> for T {
    fn into_index(self, b: &Builder<'_>, shape: &Shape) -> Result<Cow<'a, Index>, String> {
        Index::for_access(b, &self.into_operands().collect_vec(), shape).map(Cow::Owned)
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for &super::Index {}
    impl<T: crate::Operands> Sealed for T {}
}

/// Checks that `ty` is an index type that is wide enough for the shape.
pub(crate) fn check_index_type(ty: Type, shape: &Shape) -> Result<(), String> {
    ensure!(ty == I32 || ty == I64, "an index is i32 or i64, not {ty}");
    ensure!(ty == I64 || shape.index_type() == I32, "i32 cannot count {shape:#}: use i64");
    Ok(())
}

/// The narrower of `i32` and `i64` that holds every operand, or `None` if all are literals.
pub(super) fn common_type(operands: &[Operand]) -> Result<Option<Type>, String> {
    operands.iter().filter_map(|operand| operand.ty()).try_fold(None, |widest, ty| {
        let bits = ty.bits().filter(|&bits| ty.is_int() && bits <= 64);
        let Some(bits) = bits else { bail!("an index is an integer of up to 64 bits, not {ty}") };
        Ok(Some(if bits > 32 { I64 } else { widest.unwrap_or(I32) }))
    })
}

fn extend_coordinates(
    b: &Builder<'_>,
    given: &[Operand],
    ty: Type,
    shape: &Shape,
) -> Result<Vec<Value>, String> {
    let (rank, count) = (shape.rank(), given.len());
    ensure!(count == rank, "{shape:#} has rank {rank}, but the index has rank {count}");
    check_index_type(ty, shape)?;
    given.iter().map(|&coordinate| extend(b, coordinate, ty)).collect()
}

/// Zero-extends a value to `ty`, or makes a literal a constant of it.
pub(super) fn extend(b: &Builder<'_>, operand: Operand, ty: Type) -> Result<Value, String> {
    let Some(given) = operand.ty() else { return b.typed(operand, ty, Sign::Signed) };
    ensure!(given.is_int() && given.bits() <= ty.bits(), "an {ty} index cannot hold {given}");
    Ok(b.zext(b.operand(operand, given)?, ty))
}

/// The coordinates of an offset under a shape's layout.
pub(super) fn delinearize(b: &Builder<'_>, offset: Value, shape: &Shape) -> Vec<Value> {
    let count = shape.element_count();
    let dims = shape.dims().iter().zip(shape.strides());
    dims.map(|(&size, stride)| digit(b, offset, count, stride, size)).collect()
}

/// One digit of a mixed-radix number: `number / stride % size`. The number is below `count`, so
/// the most significant digit needs no remainder.
pub(super) fn digit(b: &Builder<'_>, number: Value, count: u64, stride: u64, size: u64) -> Value {
    if count == 0 || size == 1 {
        return b.zero(number.ty());
    }
    let quotient = b.udiv(number, stride);
    if stride * size == count { quotient } else { b.urem(quotient, size) }
}

/// The value of a mixed-radix number, from `(digit, radix)` pairs with the most significant first.
pub(super) fn join_digits(
    b: &Builder<'_>,
    ty: Type,
    digits: impl Iterator<Item = (Value, u64)>,
) -> Value {
    let no_wrap = b.with(Flags::NO_WRAP);
    let digits = digits.filter(|&(_, radix)| radix > 1);
    digits.fold(b.zero(ty), |number, (digit, radix)| no_wrap.add(no_wrap.mul(number, radix), digit))
}
