//! Operands: values, and Rust literals that take the type that their place asks for.

use super::value::{Function, Value};
use crate::ir::data::*;

/// A [`Value`], or a Rust literal that takes the type of the other operand.
///
/// An integer must fit that type, as a signed or an unsigned number if the instruction says which.
/// A float is rounded to it, but must not overflow.
#[derive(Clone, Copy, Debug)]
pub struct Operand(pub(crate) Given);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Given {
    Value(Value),
    Literal(Literal),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Literal {
    Int { negative: bool, magnitude: u128 },
    F32(f32),
    F64(f64),
    Bool(bool),
}

impl Operand {
    /// The type, unless this is a literal that has yet to take one.
    pub(crate) fn ty(self) -> Option<Type> {
        match self.0 {
            Given::Value(value) => Some(value.ty),
            Given::Literal(Literal::Bool(_)) => Some(I1),
            Given::Literal(_) => None,
        }
    }

    /// The number, if this is an integer literal that an `i128` holds.
    pub(crate) fn int_literal(self) -> Option<i128> {
        let Given::Literal(Literal::Int { negative, magnitude }) = self.0 else { return None };
        if negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }
}

impl Literal {
    /// The literal's bits in a scalar type.
    pub fn bits(self, ty: Type, sign: Sign) -> Checked<u128> {
        match (self, ty.float_format()) {
            (Literal::F32(value), _) if ty == F32 => Ok(value.to_bits().into()),
            (Literal::F32(value), Some(format)) => {
                rounded(FloatFormat::FLOAT.decode(value.to_bits().into()), format, ty)
            }
            (Literal::F64(value), Some(format)) => rounded(value, format, ty),
            (Literal::Int { negative, magnitude }, Some(format)) => {
                let value = if negative { -(magnitude as f64) } else { magnitude as f64 };
                let bits = format.encode(value);
                let back = format.decode(bits);
                let exact = back.abs() < u128::MAX as f64 && back.abs() as u128 == magnitude;
                ensure!(exact, "{self} is not exact in {ty}: write it as a float to round it");
                Ok(bits.into())
            }
            (Literal::F32(_) | Literal::F64(_) | Literal::Int { .. }, None) if ty.is_float() => {
                Ok(widen_double(f64::from_bits(self.bits(F64, sign)? as u64), ty == F80))
            }
            (Literal::Int { negative, magnitude }, None) if ty.is_int() => {
                let all = mask(ty.bits().unwrap_or(0));
                let (limit, reading) = match (sign, negative) {
                    (Sign::Unsigned, true) => (0, "unsigned "),
                    (Sign::Signed, false) => (all >> 1, "signed "),
                    (_, true) => ((all >> 1) + 1, ""),
                    (_, false) => (all, ""),
                };
                ensure!(magnitude <= limit, "{self} does not fit in {reading}{ty}");
                Ok(if negative { magnitude.wrapping_neg() & all } else { magnitude })
            }
            (Literal::Bool(value), _) if ty == I1 => Ok(value.into()),
            _ => Err(format!("the literal {self} cannot have type {ty}")),
        }
    }
}

fn rounded(value: f64, format: FloatFormat, ty: Type) -> Checked<u128> {
    let bits = format.encode(value);
    let finite = bits & !format.sign_bit() <= format.largest();
    ensure!(finite || !value.is_finite(), "{value:?} does not fit in {ty}");
    Ok(bits.into())
}

impl std::fmt::Display for Literal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Literal::Int { negative: true, magnitude } => write!(f, "-{magnitude}"),
            Literal::Int { magnitude, .. } => write!(f, "{magnitude}"),
            Literal::F32(value) => write!(f, "{value:?}"),
            Literal::F64(value) => write!(f, "{value:?}"),
            Literal::Bool(value) => write!(f, "{value}"),
        }
    }
}

macro_rules! operand_from {
    ($($($from:ty),+ => |$it:ident| $given:expr;)*) => {$($(
        impl From<$from> for Operand {
            fn from($it: $from) -> Operand {
                Operand($given)
            }
        }
    )+)*};
}

operand_from! {
    Value => |value| Given::Value(value);
    Function => |function| Given::Value(function.into());
    bool => |value| Given::Literal(Literal::Bool(value));
    f32 => |value| Given::Literal(Literal::F32(value));
    f64 => |value| Given::Literal(Literal::F64(value));
    u8, u16, u32, u64, u128, usize => |value| {
        Given::Literal(Literal::Int { negative: false, magnitude: value as u128 })
    };
    i8, i16, i32, i64, i128, isize => |value| {
        Given::Literal(Literal::Int { negative: value < 0, magnitude: (value as i128).unsigned_abs() })
    };
}

/// A list of operands: an array, a slice or a `Vec`, or a tuple where values and literals mix.
///
/// `()` is the empty list.
pub trait Operands {
    /// The operands in order.
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand>;
}

impl<T: Into<Operand>, const N: usize> Operands for [T; N] {
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
        self.into_iter().map(Into::into)
    }
}

impl<T: Into<Operand>> Operands for Vec<T> {
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
        self.into_iter().map(Into::into)
    }
}

impl<T: Into<Operand> + Copy> Operands for &[T] {
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
        self.iter().map(|&operand| operand.into())
    }
}

impl<T: Into<Operand> + Copy> Operands for &Vec<T> {
    fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
        self.as_slice().into_operands()
    }
}

macro_rules! tuple_operands {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Into<Operand>),*> Operands for ($($part,)*) {
            fn into_operands(self) -> impl ExactSizeIterator<Item = Operand> {
                [$(self.$at.into()),*].into_iter()
            }
        }
    )*};
}

tuple_operands! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5) (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
