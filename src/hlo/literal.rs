//! The value of a constant array.

use std::sync::Arc;

use super::error::Error;
use super::limits::MAX_CONSTANT_BYTES;
use crate::array::{ElementType, Shape};

/// A constant array.
///
/// ```
/// use llscribe::hlo::Literal;
///
/// let pair = Literal::new(&"s16[2]".parse()?, [1, 0, 0xff, 0xff])?;
/// assert_eq!(pair.to_string(), "{1, -1}");
/// assert_eq!(Literal::from(0.5f32).shape().to_string(), "f32[]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    shape: Shape,
    bytes: Arc<[u8]>,
}

impl Literal {
    /// An array from its elements in row-major order, each little-endian. The layout is ignored.
    pub fn new(shape: &Shape, bytes: impl Into<Arc<[u8]>>) -> Result<Literal, Error> {
        Self::checked(shape, bytes.into()).map_err(Error::new)
    }

    pub(super) fn checked(shape: &Shape, bytes: Arc<[u8]>) -> Result<Literal, String> {
        Self::check_size(shape)?;
        let (needed, given) = (shape.bytes(), bytes.len() as u64);
        ensure!(needed == given, "a constant {shape:#} takes {needed} bytes, not {given}");
        let element = shape.element();
        let bits = if element == ElementType::Pred { 1 } else { element.bits() };
        let fits = bits >= 8 || bytes.iter().all(|byte| byte >> bits == 0);
        ensure!(fits, "each byte of a {element} constant must be below {}", 1 << bits);
        let shape = Shape::new(element, shape.dims()).map_err(|error| error.to_string())?;
        Ok(Literal { shape, bytes })
    }

    pub(super) fn check_size(shape: &Shape) -> Result<(), String> {
        // A size of 0 counts as 1, since the text of an empty array still has braces for each row.
        let count: u64 = shape.dims().iter().map(|&size| size.max(1)).product();
        ensure!(
            count * shape.element().bytes() <= MAX_CONSTANT_BYTES,
            "a constant takes at most {MAX_CONSTANT_BYTES} bytes; pass {shape:#} as a parameter"
        );
        Ok(())
    }

    /// The element type and dimensions. The layout is always row-major.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The elements in row-major order, each little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

macro_rules! scalar_literals {
    ($($number:ty => $element:ident),*) => {$(
        impl From<$number> for Literal {
            fn from(value: $number) -> Literal {
                let shape = Shape::scalar(ElementType::$element);
                Literal { shape, bytes: value.to_le_bytes().into() }
            }
        }
    )*};
}

scalar_literals!(i8 => S8, i16 => S16, i32 => S32, i64 => S64, f32 => F32);
scalar_literals!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f64 => F64);

impl From<bool> for Literal {
    fn from(value: bool) -> Literal {
        Literal { shape: Shape::scalar(ElementType::Pred), bytes: [value.into()].into() }
    }
}
