//! Conversions between Rust values and the arguments, buffers and results of simulated code.

use std::fmt;

use self::sealed::{Bits, FromScalars, List};
use super::finding::{Finding, Kind};
use crate::ir::{F32, F64, I1, I8, I16, I32, I64, I128, Type, signed};

/// An address in a [`Simulator`](super::Simulator)'s memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer(pub(crate) u64);

impl Pointer {
    /// This address plus `bytes`.
    #[must_use]
    pub fn offset(self, bytes: u64) -> Pointer {
        Pointer(self.0.wrapping_add(bytes))
    }

    /// The address as simulated code sees it, to put in a table of pointers.
    pub fn address(self) -> u64 {
        self.0
    }
}

mod sealed {
    use super::Argument;
    use crate::ir::Type;

    pub trait List<'a> {
        fn into_arguments(self) -> Vec<Argument<'a>>;
    }

    pub trait Bits: Copy + 'static {
        const TYPE: Type;
        /// A signed integer's bits are extended by its sign.
        fn to_raw(self) -> u128;
        fn from_raw(bits: u128) -> Self;
    }

    pub trait FromScalars: Sized {
        fn from_scalars(scalars: &[(Type, u128)]) -> Option<Self>;
    }
}

/// A number that simulated memory holds: an integer, `f32`, `f64` or `bool`.
///
/// `half` and `bfloat` are held as `u16`, and pointers as `u64`.
pub trait Element: Bits {}

macro_rules! elements {
    ($($rust:ty = $ty:ident $(, |$x:ident| $to:expr, $from:expr)?;)*) => {$(
        elements!(@bits $rust = $ty $(, |$x| $to, $from)?);
        impl Element for $rust {}
        impl Returned for $rust {}

        impl From<$rust> for Argument<'_> {
            fn from(value: $rust) -> Self {
                Argument(ArgumentValue::Scalar($ty, value.to_raw()))
            }
        }

        impl FromScalars for $rust {
            fn from_scalars(scalars: &[(Type, u128)]) -> Option<Self> {
                widened(scalars, stringify!($rust).starts_with('i'))
            }
        }
    )*};
    (@bits $rust:ty = $ty:ident) => { elements!(@bits $rust = $ty, |x| x as u128, x as $rust); };
    (@bits $rust:ty = $ty:ident, |$x:ident| $to:expr, $from:expr) => {
        impl Bits for $rust {
            const TYPE: Type = $ty;

            fn to_raw(self) -> u128 {
                let $x = self;
                $to
            }

            fn from_raw($x: u128) -> Self {
                $from
            }
        }
    };
}

elements! {
    u8 = I8; u16 = I16; u32 = I32; u64 = I64; u128 = I128;
    i8 = I8; i16 = I16; i32 = I32; i64 = I64; i128 = I128;
    bool = I1, |x| x.into(), x != 0;
    f32 = F32, |x| x.to_bits().into(), f32::from_bits(x as u32);
    f64 = F64, |x| x.to_bits().into(), f64::from_bits(x as u64);
}

/// Converts a result of exactly one scalar to `T`, if it has `T`'s type or fits in it as an
/// integer.
fn widened<T: Bits>(scalars: &[(Type, u128)], is_signed: bool) -> Option<T> {
    let &[(ty, bits)] = scalars else { return None };
    let width = ty.bits().unwrap_or(64);
    let as_integer = T::TYPE.is_int() && Some(width) <= T::TYPE.bits() && ![F32, F64].contains(&ty);
    let bits = if is_signed { signed(bits, width) as u128 } else { bits };
    (ty == T::TYPE || as_integer).then(|| T::from_raw(bits))
}

pub(crate) fn to_bytes<T: Element>(values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(values));
    values
        .iter()
        .for_each(|x| bytes.extend_from_slice(&x.to_raw().to_le_bytes()[..size_of::<T>()]));
    bytes
}

pub(crate) fn from_bytes<T: Element>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(|element| {
        let mut raw = [0; 16];
        raw[..size_of::<T>()].copy_from_slice(element);
        T::from_raw(u128::from_le_bytes(raw))
    })
}

/// One argument of a kernel or a function. These convert to it:
///
/// - `&[T]`, an array or a `Vec`: a read-only buffer for this launch;
/// - `&mut [T]`: a buffer that starts with the slice's values, and is copied back afterwards;
/// - a number, which must fit the parameter;
/// - a [`Pointer`], or for a loaded module a reference to one of its buffers.
pub struct Argument<'a>(pub(crate) ArgumentValue<'a>);

/// Copies a buffer's final bytes into the caller's mutable slice.
pub(crate) type CopyBack<'a> = Box<dyn FnOnce(&[u8]) + 'a>;

pub(crate) enum ArgumentValue<'a> {
    Scalar(Type, u128),
    Pointer(Pointer),
    Slice(Slice<'a>),
    #[cfg_attr(not(feature = "run"), expect(dead_code, reason = "only `run` makes these"))]
    Buffer(DeviceBuffer),
}

/// Memory that a loaded module has on its device.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "run"), expect(dead_code, reason = "only `run` checks these"))]
pub(crate) struct DeviceBuffer {
    /// Which loaded module has it.
    pub owner: u64,
    pub address: u64,
    pub element: Type,
    pub bytes: u64,
}

/// The contents of a buffer that lives for one launch.
pub(crate) struct Slice<'a> {
    pub element: Type,
    pub bytes: Vec<u8>,
    /// False if the buffer starts unwritten, and `bytes` only gives its size.
    pub written: bool,
    /// `None` for a read-only buffer.
    pub copy_back: Option<CopyBack<'a>>,
}

impl<'a> Argument<'a> {
    /// A buffer that starts unwritten, must be written in full, and is then copied to `slice`.
    pub fn output<T: Element>(slice: &'a mut [T]) -> Self {
        Self::mutable(slice, false)
    }

    fn mutable<T: Element>(slice: &'a mut [T], written: bool) -> Self {
        let bytes = to_bytes(slice);
        let copy_back = move |bytes: &[u8]| {
            slice.iter_mut().zip(from_bytes(bytes)).for_each(|(old, new)| *old = new);
        };
        let copy_back = Some(Box::new(copy_back) as CopyBack);
        Argument(ArgumentValue::Slice(Slice { element: T::TYPE, bytes, written, copy_back }))
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ArgumentValue::Scalar(ty, bits) => write!(f, "{ty} {bits:#x}"),
            ArgumentValue::Pointer(pointer) => pointer.fmt(f),
            ArgumentValue::Buffer(buffer) => {
                write!(f, "{} bytes of {}", buffer.bytes, buffer.element)
            }
            ArgumentValue::Slice(slice) => {
                write!(f, "{} bytes of {}", slice.bytes.len(), slice.element)
            }
        }
    }
}

impl From<Pointer> for Argument<'_> {
    fn from(pointer: Pointer) -> Self {
        Argument(ArgumentValue::Pointer(pointer))
    }
}

macro_rules! slices {
    ($($slice:ty $(, $n:ident)?;)*) => {$(
        impl<T: Element $(, const $n: usize)?> From<&$slice> for Argument<'_> {
            fn from(slice: &$slice) -> Self {
                let (element, bytes) = (T::TYPE, to_bytes(slice));
                let slice = Slice { element, bytes, written: true, copy_back: None };
                Argument(ArgumentValue::Slice(slice))
            }
        }

        impl<'a, T: Element $(, const $n: usize)?> From<&'a mut $slice> for Argument<'a> {
            fn from(slice: &'a mut $slice) -> Self {
                Argument::mutable(slice, true)
            }
        }
    )*};
}

slices! { [T]; [T; N], N; Vec<T>; }

/// A tuple of up to ten, an array or a `Vec` of what converts to [`Argument`].
pub trait Arguments<'a>: List<'a> {}

impl<'a, T: List<'a>> Arguments<'a> for T {}

impl<'a, A: Into<Argument<'a>>> List<'a> for Vec<A> {
    fn into_arguments(self) -> Vec<Argument<'a>> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<'a, A: Into<Argument<'a>>, const N: usize> List<'a> for [A; N] {
    fn into_arguments(self) -> Vec<Argument<'a>> {
        Vec::from(self).into_arguments()
    }
}

macro_rules! tuples {
    (@shorter) => {};
    (@shorter $first:ident $value:ident $($rest:ident)*) => { tuples!($($rest)*); };
    ($($all:ident $value:ident)*) => {
        impl<'a, $($all: Into<Argument<'a>>),*> List<'a> for ($($all,)*) {
            fn into_arguments(self) -> Vec<Argument<'a>> {
                let ($($value,)*) = self;
                vec![$($value.into()),*]
            }
        }
        tuples!(@shorter $($all $value)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j);

/// What [`Simulator::call`](super::Simulator::call) can give: an [`Element`], `()` to ignore the
/// result, or a `Vec<u128>` with the bits of each scalar in a vector or an aggregate.
pub trait Returned: FromScalars {}

impl Returned for () {}
impl Returned for Vec<u128> {}

impl FromScalars for () {
    fn from_scalars(_: &[(Type, u128)]) -> Option<()> {
        Some(())
    }
}

impl FromScalars for Vec<u128> {
    fn from_scalars(scalars: &[(Type, u128)]) -> Option<Self> {
        Some(scalars.iter().map(|&(_, bits)| bits).collect())
    }
}

/// A function's result, from the registers of its scalars.
pub(super) fn returned<R: Returned>(types: &[Type], registers: &[u64]) -> Result<R, Finding> {
    let mut registers = registers.iter();
    let mut next = || registers.next().map_or(0, |&bits| u128::from(bits));
    let scalar = |&ty: &Type| (ty, next() | if ty.bits() > Some(64) { next() << 64 } else { 0 });
    R::from_scalars(&types.iter().map(scalar).collect::<Vec<_>>()).ok_or_else(|| {
        let message =
            format!("the result is {types:?}, which is no {}", std::any::type_name::<R>());
        Finding::new(Kind::BadLaunch, message)
    })
}
