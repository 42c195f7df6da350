//! An array's element type, dimensions and layout.

use std::fmt;

use itertools::Itertools;

use super::element::ElementType;
use crate::ir::ensure;
use crate::{I32, I64, Module, Type};

/// Why a shape could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// The text does not have the form `f32[2,3]{1,0}`.
    #[error("expected {expected} at byte {offset} of a shape such as f32[2,3]{{1,0}}")]
    #[non_exhaustive]
    Syntax {
        /// What would have been legal.
        expected: &'static str,
        /// The byte offset in the text.
        offset: usize,
    },
    /// The text names no [`ElementType`].
    #[error("unknown element type `{0}`")]
    UnknownElementType(String),
    /// The layout does not list each dimension once.
    #[error(
        "layout {{{}}} must list each of the {rank} dimensions once",
        layout.iter().format(",")
    )]
    #[non_exhaustive]
    Layout {
        /// The layout as given.
        layout: Vec<usize>,
        /// The number of dimensions.
        rank: usize,
    },
    /// There are more than [`Shape::MAX_RANK`] dimensions.
    #[error("a shape has at most {max} dimensions, but this one has {0}", max = Shape::MAX_RANK)]
    Rank(usize),
    /// The array would take more than [`Shape::MAX_BYTES`].
    #[error("the shape is too large: an array takes at most 2^56 bytes")]
    TooLarge,
}

/// An array's element type, dimensions and layout, such as `f32[2,3]{1,0}`.
///
/// The layout lists the dimensions from minor (adjacent in memory) to major. It is row-major
/// unless stated. A shape is valid by construction, so its sizes and strides cannot overflow.
///
/// ```
/// use llscribe::array::Shape;
///
/// let shape: Shape = "f32[2,3]{0,1}".parse()?;
/// assert_eq!((shape.element_count(), shape.bytes()), (6, 24));
/// assert_eq!(shape.strides(), [1, 2]);
/// # Ok::<(), llscribe::array::ShapeError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    element: ElementType,
    dims: Vec<u64>,
    layout: Vec<usize>,
    /// A bit for each dimension whose size is known only at run time.
    dynamic: u64,
}

impl Shape {
    /// The most dimensions that a shape can have.
    pub const MAX_RANK: usize = 64;
    /// The most bytes that an array can take, with dimensions of size 0 counted as 1.
    pub const MAX_BYTES: u64 = 1 << 56;

    /// A row-major shape.
    pub fn new(element: ElementType, dims: impl Into<Vec<u64>>) -> Result<Shape, ShapeError> {
        let dims = dims.into();
        if dims.len() > Self::MAX_RANK {
            return Err(ShapeError::Rank(dims.len()));
        }
        let bytes = dims.iter().try_fold(element.bytes(), |n, &size| n.checked_mul(size.max(1)));
        if bytes.is_none_or(|bytes| bytes > Self::MAX_BYTES) {
            return Err(ShapeError::TooLarge);
        }
        Ok(Shape { element, layout: (0..dims.len()).rev().collect(), dims, dynamic: 0 })
    }

    /// The shape of a single element.
    pub fn scalar(element: ElementType) -> Shape {
        Shape { element, dims: Vec::new(), layout: Vec::new(), dynamic: 0 }
    }

    /// A row-major shape in which `None` is a size that is known only at run time.
    pub(super) fn with_sizes(
        element: ElementType,
        sizes: &[Option<u64>],
    ) -> Result<Shape, ShapeError> {
        let shape = Shape::new(element, sizes.iter().map(|size| size.unwrap_or(0)).collect_vec())?;
        Ok(Shape {
            dynamic: sizes.iter().positions(Option::is_none).map(|dim| 1 << dim).sum(),
            ..shape
        })
    }

    /// This shape with its dimensions ordered in memory from minor to major.
    pub fn with_layout(self, minor_to_major: impl Into<Vec<usize>>) -> Result<Shape, ShapeError> {
        let layout = minor_to_major.into();
        if layout.len() != self.rank() || !self.has_distinct_dims(&layout) {
            return Err(ShapeError::Layout { layout, rank: self.rank() });
        }
        Ok(Shape { layout, ..self })
    }

    /// This shape with another element type.
    pub fn with_element(self, element: ElementType) -> Result<Shape, ShapeError> {
        Ok(Shape { layout: self.layout, dynamic: self.dynamic, ..Shape::new(element, self.dims)? })
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each dimension. One that is known only at run time counts as 0.
    pub fn dims(&self) -> &[u64] {
        &self.dims
    }

    /// Whether every size is known. That of an array
    /// [`with_extents`](super::IrArray::with_extents) may not be, and then prints as `?`.
    pub fn is_static(&self) -> bool {
        self.dynamic == 0
    }

    /// Each size, if it is known.
    pub(super) fn sizes(&self) -> impl Iterator<Item = Option<u64>> {
        (0..).zip(&self.dims).map(|(dim, &size)| (self.dynamic >> dim & 1 == 0).then_some(size))
    }

    pub(crate) fn check_static(&self) -> Result<(), String> {
        ensure!(self.is_static(), "{self:#} has sizes that only its array knows");
        Ok(())
    }

    /// The dimensions from minor to major.
    pub fn layout(&self) -> &[usize] {
        &self.layout
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The number of elements.
    pub fn element_count(&self) -> u64 {
        self.dims.iter().product()
    }

    /// The bytes that the array takes in memory.
    pub fn bytes(&self) -> u64 {
        self.element_count() * self.element.bytes()
    }

    /// For each dimension, the distance in elements between neighbours along it.
    pub fn strides(&self) -> Vec<u64> {
        let mut strides = vec![0; self.rank()];
        let mut stride = 1;
        for &dim in &self.layout {
            strides[dim] = stride;
            stride *= self.dims[dim];
        }
        strides
    }

    /// Whether the elements lie in memory in row-major order. Dimensions of size 1 may be anywhere.
    pub fn is_row_major(&self) -> bool {
        self.major_to_minor().filter(|&dim| self.dims[dim] != 1).is_sorted()
    }

    /// The narrower of `i32` and `i64` that holds every size and the element count, as signed.
    pub fn index_type(&self) -> Type {
        let count: u64 = self.dims.iter().map(|&size| size.max(1)).product();
        if i32::try_from(count).is_ok() { I32 } else { I64 }
    }

    /// Whether a reshape from this shape to `other` leaves each element at its offset.
    pub fn reshape_is_bitcast(&self, other: &Shape) -> bool {
        let count = self.element_count();
        count == other.element_count() && (count == 0 || self.merged_dims() == other.merged_dims())
    }

    /// Whether each of `dims` is a dimension, and is listed once.
    pub(super) fn has_distinct_dims(&self, dims: &[usize]) -> bool {
        let mut seen = [false; Self::MAX_RANK];
        dims.iter().all(|&dim| dim < self.rank() && !std::mem::replace(&mut seen[dim], true))
    }

    /// [`has_distinct_dims`](Self::has_distinct_dims), with a message for the user if it is false.
    pub(super) fn check_distinct_dims(&self, dims: &[usize]) -> Result<(), String> {
        ensure!(self.has_distinct_dims(dims), "{dims:?} are not distinct dimensions of {self:#}");
        Ok(())
    }

    /// The dimensions from major to minor: the reverse of the layout.
    pub(super) fn major_to_minor(&self) -> impl Iterator<Item = usize> {
        self.layout.iter().rev().copied()
    }

    /// The size and stride of each dimension, after dropping those of size 1 and merging
    /// consecutive ones that are contiguous in memory.
    fn merged_dims(&self) -> Vec<(u64, u64)> {
        let dims = self.dims.iter().copied().zip(self.strides()).filter(|&(size, _)| size != 1);
        let merge = |outer: (u64, u64), inner: (u64, u64)| match outer.1 == inner.0 * inner.1 {
            true => Ok((outer.0 * inner.0, inner.1)),
            false => Err((outer, inner)),
        };
        dims.coalesce(merge).collect()
    }
}

/// A [`Shape`], a reference to one, its text, or the `Result` of making one.
pub trait IntoShape {
    /// Converts to a shape, parsing it if it is text.
    fn into_shape(self) -> Result<Shape, ShapeError>;
}

impl IntoShape for Shape {
    fn into_shape(self) -> Result<Shape, ShapeError> {
        Ok(self)
    }
}

impl IntoShape for &Shape {
    fn into_shape(self) -> Result<Shape, ShapeError> {
        Ok(self.clone())
    }
}

impl IntoShape for Result<Shape, ShapeError> {
    fn into_shape(self) -> Result<Shape, ShapeError> {
        self
    }
}

impl IntoShape for &str {
    fn into_shape(self) -> Result<Shape, ShapeError> {
        self.parse()
    }
}

impl IntoShape for &String {
    fn into_shape(self) -> Result<Shape, ShapeError> {
        self.parse()
    }
}

/// Converts the shape argument of `call`. A bad one is recorded as the module's mistake, and gives
/// a placeholder.
#[track_caller]
pub(crate) fn checked_shape(module: &Module, call: &str, shape: impl IntoShape) -> Shape {
    module.checked(call, static_shape(shape)).unwrap_or(Shape::scalar(ElementType::U8))
}

pub(crate) fn static_shape(shape: impl IntoShape) -> Result<Shape, String> {
    let shape = shape.into_shape().map_err(|error| error.to_string())?;
    shape.check_static().map(|()| shape)
}

/// Prints `f32[2,3]{1,0}`. The alternate form, `{:#}`, leaves the layout out.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self.sizes().format_with(",", |size, write| match size {
            Some(size) => write(&size),
            None => write(&'?'),
        });
        write!(f, "{}[{sizes}]", self.element)?;
        if self.rank() > 0 && !f.alternate() {
            write!(f, "{{{}}}", self.layout.iter().format(","))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
