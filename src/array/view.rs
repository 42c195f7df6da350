//! Arrays with sizes from run time, and the views of an array: slices, tiles, transposes, swizzles.

use itertools::Itertools;

use super::element::ElementType;
use super::geometry::{Edge, Geometry, widest};
use super::index::{Index, check_index_type, common_type, extend};
use super::ir_array::IrArray;
use super::offset::Algebra;
use super::shape::Shape;
use super::swizzle::Swizzle;
use crate::ir::{bail, ensure};
use crate::{Builder, I32, I64, Operand, Operands, Type, Value};

/// # Views
///
/// A view is an `IrArray` that addresses part of another, or the same elements in another order. It
/// copies nothing and keeps the promises. Extents, strides and origins mix literals with `i32` or
/// `i64` values. An `i32` among them is below 2^31.
///
/// ```
/// use llscribe::array::{ElementType, IrArray};
/// use llscribe::{F32, I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("corner", F32, [F32.ptr(), I32, I32], |b, [x, rows, columns]| {
///     let x = IrArray::with_extents(b, x, ElementType::F32, [rows, columns]);
///     assert_eq!(x.shape().to_string(), "f32[?,?]{1,0}");
///     // This reads `x[8][7]`, or gives 0 if there is none.
///     x.tile(b, [8, 0], [8, 8]).transposed(b, [1, 0]).read(b, [7, 0])
/// });
/// module.finish()?;
/// # Ok::<(), llscribe::Error>(())
/// ```
impl IrArray {
    /// The row-major array that starts at a pointer, with extents that may be known only at run time.
    #[track_caller]
    pub fn with_extents(
        b: &Builder<'_>,
        pointer: impl Into<Value>,
        element: ElementType,
        extents: impl Operands,
    ) -> IrArray {
        let (pointer, call) = (pointer.into(), "with_extents");
        IrArray::at(b, call, pointer, Shape::scalar(element)).view(b, call, |_, geometry| {
            let extents = sizes(b, extents)?;
            let (shape, mut stride) = (shape_of(b, element, &extents)?, b.i64(1));
            let mut strides = vec![stride; extents.len()];
            for dim in (1..extents.len()).rev() {
                stride = b.mul(stride, b.zext(extents[dim], I64));
                strides[dim - 1] = stride;
            }
            b.note_array(pointer, element.bytes(), &extents);
            *geometry = strided(b, &extents, &strides);
            Ok(shape.layout().to_vec())
        })
    }

    /// Like [`with_extents`](Self::with_extents), with the distance in elements between neighbours
    /// along each dimension. A stride of 0 broadcasts.
    #[track_caller]
    pub fn with_strides(
        b: &Builder<'_>,
        pointer: impl Into<Value>,
        element: ElementType,
        extents: impl Operands,
        strides: impl Operands,
    ) -> IrArray {
        let call = "with_strides";
        IrArray::at(b, call, pointer.into(), Shape::scalar(element)).view(b, call, |_, geometry| {
            let (extents, strides) = (sizes(b, extents)?, sizes(b, strides)?);
            let (rank, count) = (extents.len(), strides.len());
            ensure!(rank == count, "there are {rank} extents, but {count} strides");
            *geometry = strided(b, &extents, &strides);
            let known =
                |dim: &usize| b.as_u128(strides[*dim]).filter(|&it| it > 0).unwrap_or(u128::MAX);
            Ok((0..rank).rev().sorted_by_key(known).collect())
        })
    }

    /// The size of each dimension.
    #[track_caller]
    pub fn extents(&self, b: &Builder<'_>) -> Vec<Value> {
        match &self.geometry {
            Some(geometry) => geometry.dims.iter().map(|dim| dim.extent).collect(),
            None => self.shape.dims().iter().map(|&size| number(b, size)).collect(),
        }
    }

    /// The part with these extents from `origin` on, which the caller promises to be inside.
    #[track_caller]
    pub fn slice(&self, b: &Builder<'_>, origin: impl Operands, extents: impl Operands) -> IrArray {
        self.view(b, "slice", |shape, geometry| {
            for (dim, (at, extent)) in window(b, shape, origin, extents)?.into_iter().enumerate() {
                let size = b.as_i128(geometry.dims[dim].extent).unwrap_or(i128::MAX);
                let [first, len] = [at, extent].map(|it| b.as_i128(it).unwrap_or(0));
                let fits = geometry.is_padded || first >= 0 && first + len <= size;
                ensure!(fits, "it reaches past dimension {dim} of {shape:#}: use tile");
                geometry.move_origin(b, dim, at);
                geometry.dims[dim].extent = extent;
            }
            geometry.is_padded = false;
            Ok(shape.layout().to_vec())
        })
    }

    /// The part with these extents from `origin` on, which may reach past any edge. There it reads
    /// as zero, or as this array is [`padded`](Self::padded), and a write does nothing.
    #[track_caller]
    pub fn tile(&self, b: &Builder<'_>, origin: impl Operands, extents: impl Operands) -> IrArray {
        self.view(b, "tile", |shape, geometry| {
            let algebra = Algebra::of(b);
            for (dim, (at, extent)) in window(b, shape, origin, extents)?.into_iter().enumerate() {
                geometry.move_origin(b, dim, at);
                let (is_padded, dim) = (geometry.is_padded, &mut geometry.dims[dim]);
                let len = std::mem::replace(&mut dim.extent, extent);
                let end = u128::from(algebra.greatest(at)) + u128::from(algebra.greatest(extent));
                let fits = b.as_u128(len).is_some_and(|len| end <= len);
                dim.edges.extend((!is_padded && !fits).then_some(Edge { start: at, len }));
            }
            geometry.is_padded = false;
            Ok(shape.layout().to_vec())
        })
    }

    /// This array with an element at all coordinates, negative ones too. Outside the extents it reads
    /// as `padding`, and a write does nothing.
    #[track_caller]
    pub fn padded(&self, b: &Builder<'_>, padding: impl Into<Operand>) -> IrArray {
        let padding = padding.into();
        self.view(b, "padded", |shape, geometry| {
            let padding = Some(self.element(b, padding)?);
            *geometry = Geometry { padding, granule: 0, ..geometry.clone().padded(b) };
            Ok(shape.layout().to_vec())
        })
    }

    /// The part at one coordinate of a dimension, without that dimension.
    #[track_caller]
    pub fn subarray(&self, b: &Builder<'_>, dim: usize, at: impl Into<Operand>) -> IrArray {
        let at = at.into();
        self.view(b, "subarray", |shape, geometry| {
            ensure!(dim < shape.rank(), "{shape:#} has no dimension {dim}");
            let at = integer(b, at)?;
            if !geometry.is_padded {
                b.check_index(dim, at, geometry.dims[dim].extent);
            }
            geometry.move_origin(b, dim, at);
            geometry.drop_dim(b, dim);
            let others = shape.layout().iter().filter(|&&other| other != dim);
            Ok(others.map(|&other| other - usize::from(other > dim)).collect())
        })
    }

    /// The array whose dimension `i` is this one's `permutation[i]`.
    #[track_caller]
    pub fn transposed(&self, b: &Builder<'_>, permutation: impl AsRef<[usize]>) -> IrArray {
        let permutation = permutation.as_ref();
        self.view(b, "transposed", |shape, geometry| {
            let permutes =
                permutation.len() == shape.rank() && shape.has_distinct_dims(permutation);
            ensure!(permutes, "{permutation:?} must list each dimension of {shape:#} once");
            geometry.dims = permutation.iter().map(|&dim| geometry.dims[dim].clone()).collect();
            let moved = |dim: &usize| permutation.iter().position(|from| from == dim);
            Ok(shape.layout().iter().filter_map(moved).collect())
        })
    }

    /// This array with its elements stored elsewhere, to spread a column over the banks of shared
    /// memory. `bits` bits of each element's offset, from bit `base` on, are XORed with those `shift`
    /// places higher, as by CuTe's `Swizzle<bits, base, shift>`.
    ///
    /// Runs of `2^base` elements stay together, and move within aligned runs of `2^(base + bits)`.
    #[track_caller]
    pub fn swizzled(&self, b: &Builder<'_>, bits: u32, base: u32, shift: u32) -> IrArray {
        self.view(b, "swizzled", |shape, geometry| {
            ensure!(!geometry.is_swizzled(), "the array is swizzled already");
            ensure!(
                shift >= bits,
                "a shift of {shift} cannot move {bits} bits clear of themselves"
            );
            let top = bits.saturating_add(base).saturating_add(shift);
            ensure!(top <= 30, "the bits end at {top}, but must end by 30");
            let swizzle = Swizzle { bits, base, shift };
            let (run, count) = (swizzle.run(), shape.element_count());
            let is_closed = self.geometry.is_some() || count.is_multiple_of(run);
            ensure!(is_closed, "it moves elements within runs of {run}, but {shape:#} has {count}");
            (geometry.swizzle, geometry.granule) = (Some(swizzle), 0);
            Ok(shape.layout().to_vec())
        })
    }

    /// Makes a view by a change of geometry, which gives the new layout. After a mistake it gives
    /// this array.
    #[track_caller]
    fn view(
        &self,
        b: &Builder<'_>,
        call: &str,
        change: impl FnOnce(&Shape, &mut Geometry) -> Result<Vec<usize>, String>,
    ) -> IrArray {
        let view = b.attempt(call, || {
            let mut geometry = self.geometry(b);
            let layout = b.only_if_used(|| change(&self.shape, &mut geometry))?;
            let extents = geometry.dims.iter().map(|dim| dim.extent).collect_vec();
            let shape = shape_of(b, self.shape.element(), &extents)?.with_layout(layout);
            let shape = shape.map_err(|error| error.to_string())?;
            Ok(IrArray { shape, geometry: Some(Box::new(geometry)), ..self.clone() })
        });
        view.unwrap_or_else(|| self.clone())
    }

    pub(super) fn geometry(&self, b: &Builder<'_>) -> Geometry {
        self.geometry.as_deref().cloned().unwrap_or_else(|| {
            let strides = self.shape.strides().into_iter().map(|stride| number(b, stride));
            Geometry::new(b, self.shape.index_type(), self.extents(b).into_iter().zip(strides))
        })
    }
}

/// What the loops and the tiles of other layers ask of an array.
impl IrArray {
    pub(crate) fn is_view(&self) -> bool {
        self.geometry.is_some()
    }

    /// Whether an access may go by way of the element's address, with nothing added to it.
    pub(crate) fn has_plain_accesses(&self) -> bool {
        !self.racy && !self.bounds_checked
    }

    pub(crate) fn has_fixed_strides(&self) -> bool {
        self.geometry.iter().flat_map(|it| &it.dims).all(|dim| dim.stride.is_constant())
    }

    pub(crate) fn has_edges(&self, b: &Builder<'_>) -> bool {
        self.geometry.as_ref().is_some_and(|geometry| geometry.has_edges(b))
    }

    /// The index of the first element, in a given type or in the narrowest that holds the extents.
    pub(crate) fn first_index(&self, b: &Builder<'_>, ty: Option<Type>) -> Result<Index, String> {
        let extents = self.extents(b);
        let ty = ty.unwrap_or(widest(&[&extents[..], &[b.zero(self.shape.index_type())]].concat()));
        check_index_type(ty, &self.shape)?;
        let resize = |&extent: &Value| b.only_if_used(|| extend(b, extent.into(), ty));
        let extents: Vec<_> = extents.iter().map(resize).try_collect()?;
        Ok(Index::within(&self.shape, ty, &extents, vec![b.zero(ty); extents.len()]))
    }

    /// What must still turn out to be aligned for the minor dimension to be made of whole, aligned
    /// vectors of `lanes` elements: numbers of elements, and perhaps the pointer. `None` if it is not.
    pub(crate) fn doubts(&self, b: &Builder<'_>, lanes: u32) -> Option<Vec<Value>> {
        let (geometry, minor) = (self.geometry(b), *self.shape.layout().first()?);
        let mut doubts = geometry.doubts(b, minor, lanes);
        let is_possible =
            geometry.is_contiguous(b, minor, lanes) && !doubts.iter().any(|it| it.is_constant());
        doubts.extend((self.align < self.vector_bytes(lanes)).then_some(self.base));
        is_possible.then_some(doubts)
    }

    /// An `i1` that says whether some [`doubts`](Self::doubts) are unfounded.
    pub(crate) fn settle(&self, b: &Builder<'_>, doubts: &[Value], lanes: u32) -> Value {
        let is_aligned = |&doubt: &Value| match doubt.ty().is_pointer() {
            true => b.eq(b.and(b.ptrtoint(doubt, I64), self.vector_bytes(lanes) - 1), 0),
            false => b.eq(b.and(doubt, lanes - 1), 0),
        };
        b.only_if_used(|| {
            doubts.iter().map(is_aligned).fold(b.bool(true), |all, it| b.and(all, it))
        })
    }

    /// This array, where its [`doubts`](Self::doubts) are known to be unfounded.
    pub(crate) fn in_vectors(&self, b: &Builder<'_>, lanes: u32) -> IrArray {
        let geometry = Some(Box::new(Geometry { granule: lanes, ..self.geometry(b) }));
        IrArray { geometry, align: self.align.max(self.vector_bytes(lanes)), ..self.clone() }
    }

    fn vector_bytes(&self, lanes: u32) -> u64 {
        self.shape.element().bytes() * u64::from(lanes)
    }
}

/// Offsets have 32 bits if constants show that they fit.
fn strided(b: &Builder<'_>, extents: &[Value], strides: &[Value]) -> Geometry {
    let dims = extents.iter().copied().zip(strides.iter().copied());
    let span = dims.clone().try_fold(0u128, |span, (extent, stride)| {
        span.checked_add(b.as_u128(extent)? * b.as_u128(stride)?)
    });
    Geometry::new(b, if span.is_some_and(|span| span < 1 << 31) { I32 } else { I64 }, dims)
}

fn shape_of(b: &Builder<'_>, element: ElementType, extents: &[Value]) -> Result<Shape, String> {
    let sizes = extents.iter().map(|&extent| b.as_u128(extent).map(|size| size as u64));
    Shape::with_sizes(element, &sizes.collect_vec()).map_err(|error| error.to_string())
}

/// The origin and the extent along each dimension of a shape.
fn window(
    b: &Builder<'_>,
    shape: &Shape,
    origin: impl Operands,
    extents: impl Operands,
) -> Result<Vec<(Value, Value)>, String> {
    let origin: Vec<_> = origin.into_operands().map(|at| integer(b, at)).try_collect()?;
    let (extents, rank) = (sizes(b, extents)?, shape.rank());
    for (what, count) in [("origin", origin.len()), ("list of extents", extents.len())] {
        ensure!(count == rank, "{shape:#} has rank {rank}, but the {what} has rank {count}");
    }
    Ok(origin.into_iter().zip(extents).collect())
}

fn sizes(b: &Builder<'_>, given: impl Operands) -> Result<Vec<Value>, String> {
    let size = |operand| match integer(b, operand)? {
        size if b.as_i128(size) < Some(0) && size.is_constant() => {
            bail!("a size cannot be negative")
        }
        size => Ok(size),
    };
    given.into_operands().map(size).collect()
}

/// A value or a literal as the narrower of `i32` and `i64` that holds it.
fn integer(b: &Builder<'_>, operand: Operand) -> Result<Value, String> {
    let is_small = operand.int_literal().is_some_and(|number| i32::try_from(number).is_ok());
    extend(b, operand, common_type(&[operand])?.unwrap_or(if is_small { I32 } else { I64 }))
}

fn number(b: &Builder<'_>, size: u64) -> Value {
    i32::try_from(size).map_or_else(|_| b.i64(size as i64), |size| b.i32(size))
}
