//! The sizes of flat arrays.

use crate::array::{ElementType, Shape};
use crate::hlo::Padding;

/// The element type and the element count of a flat array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArrayType {
    pub element: ElementType,
    pub count: u64,
}

impl ArrayType {
    pub fn of(shape: &Shape) -> ArrayType {
        ArrayType { element: shape.element(), count: shape.element_count() }
    }

    pub fn bytes(self) -> u64 {
        self.count.saturating_mul(self.element.bytes())
    }

    /// The same as a one-dimensional [`Shape`]. Flattening has refused any that is too large.
    pub fn shape(self) -> Shape {
        Shape::new(self.element, [self.count]).unwrap_or_else(|_| Shape::scalar(self.element))
    }
}

/// An array seen as `[outer, len, inner]`, for work along the middle axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    pub outer: u64,
    pub len: u64,
    pub inner: u64,
}

impl Axis {
    pub fn of(dims: &[u64], dim: usize) -> Axis {
        Axis { outer: product(&dims[..dim]), len: dims[dim], inner: product(&dims[dim + 1..]) }
    }

    pub fn count(self) -> u64 {
        product(&[self.outer, self.len, self.inner])
    }
}

/// The product of sizes. It saturates, so that the size limit refuses an overflow later.
pub(crate) fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

/// The size of a dimension after padding.
pub(crate) fn padded_size(size: u64, padding: Padding) -> u64 {
    let gaps = i128::from(size.saturating_sub(1)) * i128::from(padding.interior);
    (i128::from(size) + gaps + i128::from(padding.low) + i128::from(padding.high)).max(0) as u64
}
