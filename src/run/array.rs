//! `Array`: a program's input or result, in the host's memory.

use std::borrow::Cow;

use super::error::Error;
use crate::array::{ElementType, Shape};

/// An input or a result: a row-major array of little-endian elements.
///
/// It holds logical values. A [`Device`](super::Device) moves them to and from the layouts that a
/// program asks for.
///
/// ```
/// use llscribe::run::Array;
///
/// let array = Array::from_values([2, 2], &[1i16, 2, 3, 4])?;
/// let column_major = [1, 0, 3, 0, 2, 0, 4, 0];
/// assert_eq!(array, Array::new(&"s16[2,2]{0,1}".parse()?, column_major)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    shape: Shape,
    bytes: Vec<u8>,
}

impl Array {
    /// An array from bytes that lie in the layout of `shape`. A `pred` is true unless it is 0.
    pub fn new(shape: &Shape, bytes: impl Into<Vec<u8>>) -> Result<Array, Error> {
        let (mut bytes, element) = (bytes.into(), shape.element());
        if bytes.len() as u64 != shape.bytes() {
            let (needed, given) = (shape.bytes(), bytes.len());
            return Err(Error::Array(format!("{shape:#} takes {needed} bytes, not {given}")));
        }
        if element == ElementType::Pred {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        if element.bits() < 8 && bytes.iter().any(|byte| byte >> element.bits() != 0) {
            let bound = 1 << element.bits();
            return Err(Error::Array(format!("each byte of {shape:#} must be below {bound}")));
        }
        let row_major = row_major(element, shape.dims())?;
        if !shape.is_row_major() {
            bytes = relayout(&bytes, shape, &row_major);
        }
        Ok(Array { shape: row_major, bytes })
    }

    /// An array from its elements in row-major order.
    pub fn from_values<T: Element>(dims: impl AsRef<[u64]>, values: &[T]) -> Result<Array, Error> {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| value.append_to(&mut bytes));
        Array::new(&row_major(T::TYPE, dims.as_ref())?, bytes)
    }

    /// The element type and dimensions. The layout is always row-major.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The elements in row-major order, each little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements in row-major order. `T` must be the array's own element type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, Error> {
        if self.shape.element() != T::TYPE {
            return Err(Error::Array(format!("{:#} does not hold {}", self.shape, T::TYPE)));
        }
        Ok(self.bytes.chunks_exact(size_of::<T>()).map(T::from_bytes).collect())
    }

    /// The bytes in the layout of `shape`, which has this array's dimensions.
    pub(super) fn laid_out_as(&self, shape: &Shape) -> Cow<'_, [u8]> {
        match shape.is_row_major() {
            true => Cow::Borrowed(&self.bytes),
            false => Cow::Owned(relayout(&self.bytes, &self.shape, shape)),
        }
    }
}

pub(super) fn row_major(element: ElementType, dims: &[u64]) -> Result<Shape, Error> {
    Shape::new(element, dims).map_err(|error| Error::Array(error.to_string()))
}

/// Copies elements from one layout to another. It steps an index through the order of `to`, and
/// keeps that index's offset in `from` up to date.
fn relayout(bytes: &[u8], from: &Shape, to: &Shape) -> Vec<u8> {
    let (width, strides) = (from.element().bytes() as usize, from.strides());
    let (mut index, mut offset) = (vec![0; from.rank()], 0);
    let mut moved = Vec::with_capacity(bytes.len());
    while moved.len() < bytes.len() {
        moved.extend_from_slice(&bytes[offset as usize * width..][..width]);
        for &dim in to.layout() {
            index[dim] += 1;
            offset += strides[dim];
            if index[dim] < to.dims()[dim] {
                break;
            }
            offset -= strides[dim] * std::mem::take(&mut index[dim]);
        }
    }
    moved
}

/// A Rust type that an [`Array`] can hold. Other element types go in and out as bytes.
pub trait Element: sealed::Bytes {
    /// The element type.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Bytes: Copy {
        fn append_to(self, bytes: &mut Vec<u8>);
        fn from_bytes(bytes: &[u8]) -> Self;
    }
}

macro_rules! elements {
    ($($number:ty => $element:ident),*) => {$(
        impl Element for $number {
            const TYPE: ElementType = ElementType::$element;
        }

        impl sealed::Bytes for $number {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|at| bytes[at]))
            }
        }
    )*};
}

elements!(i8 => S8, i16 => S16, i32 => S32, i64 => S64, f32 => F32);
elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f64 => F64);

impl Element for bool {
    const TYPE: ElementType = ElementType::Pred;
}

impl sealed::Bytes for bool {
    fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.push(self.into());
    }

    fn from_bytes(bytes: &[u8]) -> bool {
        bytes[0] != 0
    }
}
