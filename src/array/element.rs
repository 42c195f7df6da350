//! The element types of arrays, with their widths, IR types and float encodings.

use std::fmt;

use crate::ir::{FloatFormat, Specials};
use crate::{F16, F32, F64, Type};

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Pred,
    Signed,
    Unsigned,
    Float,
    Complex,
}

macro_rules! element_types {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $class:ident, $bits:literal;)*) => {
        /// The type of an array's elements, as XLA names them.
        ///
        /// Unlike an IR type, it knows whether an integer is signed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum ElementType {
            $($(#[$doc])* $variant,)*
        }

        impl ElementType {
            /// Every element type.
            pub const ALL: &[ElementType] = &[$(Self::$variant),*];

            /// The width of a value in bits.
            pub fn bits(self) -> u32 {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class,)*
                }
            }
        }
    };
}

element_types! {
    /// A truth value, stored as a byte that holds 0 or 1.
    Pred = "pred", Pred, 8;
    /// A signed 8-bit integer.
    S8 = "s8", Signed, 8;
    /// A signed 16-bit integer.
    S16 = "s16", Signed, 16;
    /// A signed 32-bit integer.
    S32 = "s32", Signed, 32;
    /// A signed 64-bit integer.
    S64 = "s64", Signed, 64;
    /// An unsigned 8-bit integer.
    U8 = "u8", Unsigned, 8;
    /// An unsigned 16-bit integer.
    U16 = "u16", Unsigned, 16;
    /// An unsigned 32-bit integer.
    U32 = "u32", Unsigned, 32;
    /// An unsigned 64-bit integer.
    U64 = "u64", Unsigned, 64;
    /// IEEE half precision.
    F16 = "f16", Float, 16;
    /// The upper half of an `f32`.
    BF16 = "bf16", Float, 16;
    /// IEEE single precision.
    F32 = "f32", Float, 32;
    /// IEEE double precision.
    F64 = "f64", Float, 64;
    /// A real and an imaginary `f32`.
    C64 = "c64", Complex, 64;
    /// A real and an imaginary `f64`.
    C128 = "c128", Complex, 128;
    /// 3 exponent and 4 mantissa bits, with infinities and NaNs.
    F8E3M4 = "f8e3m4", Float, 8;
    /// 4 exponent and 3 mantissa bits, with infinities and NaNs.
    F8E4M3 = "f8e4m3", Float, 8;
    /// 4 exponent and 3 mantissa bits, with no infinity.
    F8E4M3FN = "f8e4m3fn", Float, 8;
    /// 4 exponent and 3 mantissa bits, with no infinity and NaN in the place of -0.
    F8E4M3FNUZ = "f8e4m3fnuz", Float, 8;
    /// Like [`F8E4M3FNUZ`](Self::F8E4M3FNUZ), with an exponent bias of 11.
    F8E4M3B11FNUZ = "f8e4m3b11fnuz", Float, 8;
    /// 5 exponent and 2 mantissa bits, with infinities and NaNs.
    F8E5M2 = "f8e5m2", Float, 8;
    /// 5 exponent and 2 mantissa bits, with no infinity and NaN in the place of -0.
    F8E5M2FNUZ = "f8e5m2fnuz", Float, 8;
    /// A power of two or NaN, with no sign and no zero.
    F8E8M0FNU = "f8e8m0fnu", Float, 8;
    /// 2 exponent bits and 1 mantissa bit, always finite, stored in the low half of a byte.
    F4E2M1FN = "f4e2m1fn", Float, 4;
}

impl ElementType {
    /// The bytes that one element takes in memory.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// The type of an element in memory and in a [`Value`](crate::Value).
    ///
    /// `f16`, `f32` and `f64` are LLVM's floats, and a complex number is a struct of two. All other
    /// types are integers of their size in memory: `pred` is `i8`, and `bf16` is `i16`.
    pub fn ir_type(self) -> Type {
        match self {
            Self::F16 => F16,
            Self::F32 => F32,
            Self::F64 => F64,
            Self::C64 | Self::C128 => Type::structure(&[self.component().ir_type(); 2]),
            _ => Type::int(self.bits().max(8)),
        }
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        self.class() == Class::Signed
    }

    /// Whether this is a signed or unsigned integer type. `pred` is not.
    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// Whether this is a real floating-point type of any width.
    pub fn is_float(self) -> bool {
        self.class() == Class::Float
    }

    /// Whether this is `c64` or `c128`.
    pub fn is_complex(self) -> bool {
        self.class() == Class::Complex
    }

    /// The type of each part of a complex number. Other types are their own component.
    pub fn component(self) -> ElementType {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }

    /// The bits of the float of this type that is nearest to `value`, or `None` for other types.
    ///
    /// Ties go to even. Overflow gives infinity, or NaN in a type that has none, or the largest
    /// value in a type that has neither.
    ///
    /// ```
    /// use llscribe::array::ElementType;
    ///
    /// assert_eq!(ElementType::BF16.float_to_bits(1.5), Some(0x3fc0));
    /// assert_eq!(ElementType::F8E4M3FN.float_from_bits(0x7e), Some(448.0));
    /// ```
    pub fn float_to_bits(self, value: f64) -> Option<u64> {
        if self != Self::F8E8M0FNU {
            return Some(self.float_format()?.encode(value));
        }
        // This type is only an exponent. Adding the top mantissa bit carries into the exponent
        // from 1.5 on, which rounds to the nearest power of two with ties upward.
        let exponent = (value.abs().to_bits() + (1 << 51)) >> 52;
        Some(if value > 0.0 { exponent.saturating_sub(1023 - 127).min(0xff) } else { 0xff })
    }

    /// The exact value of the float of this type with these bits, or `None` for other types.
    pub fn float_from_bits(self, bits: u64) -> Option<f64> {
        match (self, bits & 0xff) {
            (Self::F8E8M0FNU, 0xff) => Some(f64::NAN),
            (Self::F8E8M0FNU, exponent) => Some(f64::from_bits((exponent + 1023 - 127) << 52)),
            _ => Some(self.float_format()?.decode(bits)),
        }
    }

    /// The encoding of a float type. `f8e8m0fnu` has none, since it lacks a sign and a mantissa.
    pub(crate) fn float_format(self) -> Option<FloatFormat> {
        let (exponent_bits, mantissa_bits, bias, specials) = match self {
            Self::F16 => return Some(FloatFormat::HALF),
            Self::BF16 => return Some(FloatFormat::BFLOAT),
            Self::F32 => return Some(FloatFormat::FLOAT),
            Self::F64 => return Some(FloatFormat::DOUBLE),
            Self::F8E3M4 => (3, 4, 3, Specials::Ieee),
            Self::F8E4M3 => (4, 3, 7, Specials::Ieee),
            Self::F8E4M3FN => (4, 3, 7, Specials::NanIsAllOnes),
            Self::F8E4M3FNUZ => (4, 3, 8, Specials::NanIsNegativeZero),
            Self::F8E4M3B11FNUZ => (4, 3, 11, Specials::NanIsNegativeZero),
            Self::F8E5M2 => (5, 2, 15, Specials::Ieee),
            Self::F8E5M2FNUZ => (5, 2, 16, Specials::NanIsNegativeZero),
            Self::F4E2M1FN => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(FloatFormat { exponent_bits, mantissa_bits, bias, specials })
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
