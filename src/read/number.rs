//! Integer and float literals.

use super::error::{Result, check, refuse};
use super::reader::Reader;
use super::token::{Kind, Token};
use crate::{BF16, F16, F32, F64, F80, F128, Type, TypeKind, Value};

/// More digits than any integer type has room for.
const MAX_DIGITS: usize = 1 << 13;

impl Reader<'_> {
    /// An integer that fits its type as a signed or an unsigned number. LLVM would cut any other short.
    pub fn integer(&mut self, ty: Type) -> Result<Value> {
        let token = self.c.token;
        let (digits, radix) = match token.text.strip_prefix("u0x") {
            Some(digits) => (digits, 16),
            None if token.kind == Kind::Integer => (token.text.trim_start_matches('-'), 10),
            None => return Err(self.c.expected("an integer")),
        };
        self.c.advance();
        let is_negative = token.text.starts_with('-');
        let value = match ty.kind() {
            TypeKind::Int(width) => narrow_bits(digits, radix, is_negative, width)
                .map(|it| self.module.const_bits(ty, it)),
            TypeKind::WideInt(width) => wide_words(digits, radix, is_negative, width)
                .map(|it| self.module.const_words(ty, &it)),
            _ => refuse!(self.c, token, "an integer cannot have the type {}", self.spelt(ty)),
        };
        value.ok_or_else(|| self.c.error(token, format_args!("{token} does not fit in {ty}")))
    }

    /// A type and an integer.
    pub fn literal_integer(&mut self) -> Result<Value> {
        let (token, value) = (self.c.token, self.typed_constant(None)?);
        check!(self.c, token, self.module.as_u128(value).is_some(), "expected an integer");
        Ok(value)
    }

    pub fn float(&mut self, ty: Type) -> Result<Value> {
        let token = self.c.advance();
        check!(self.c, token, ty.is_float(), "a float cannot have the type {}", self.spelt(ty));
        let Some(digits) = token.text.strip_prefix("0x") else {
            return self.double_as(token, token.text.parse().unwrap_or(f64::NAN), ty);
        };
        let bits = |digits: &str, most: usize| {
            u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= most)
        };
        let exact = match (digits.split_at(1), ty) {
            (("H", digits), F16) | (("R", digits), BF16) => bits(digits, 4),
            (("K", digits), F80) if digits.len() == 20 => bits(digits, 20),
            // The low half comes first.
            (("L", digits), F128) if digits.len() == 32 => {
                bits(digits, 32).map(|it| it.rotate_left(64))
            }
            _ => match bits(digits, 16) {
                Some(bits) => return self.double_as(token, f64::from_bits(bits as u64), ty),
                None => None,
            },
        };
        check!(self.c, token, exact.is_some(), "{token} is no {ty}");
        Ok(self.module.const_bits(ty, exact.unwrap_or(0)))
    }

    /// LLVM reads every other float as a `double`, which the type must hold exactly.
    fn double_as(&self, token: Token<'_>, number: f64, ty: Type) -> Result<Value> {
        let largest = match ty {
            F16 => 65504.0,
            F32 => f32::MAX.into(),
            BF16 => f32::from_bits(0x7f7f_0000).into(),
            F64 => return Ok(self.module.f64(number)),
            _ => refuse!(
                self.c,
                token,
                "a constant {ty} is written by its bits, with `0xK` or `0xL`"
            ),
        };
        let value = (!number.is_finite() || number.abs() <= largest)
            .then(|| self.module.constant(ty, number));
        let is_exact =
            |it: &Value| self.module.as_f64(*it).map(f64::to_bits) == Some(number.to_bits());
        value
            .filter(is_exact)
            .ok_or_else(|| self.c.error(token, format_args!("{token} is not exact in {ty}")))
    }
}

fn narrow_bits(digits: &str, radix: u32, is_negative: bool, width: u32) -> Option<u128> {
    let (magnitude, all) = (u128::from_str_radix(digits, radix).ok()?, u128::MAX >> (128 - width));
    match is_negative {
        true => (magnitude <= all / 2 + 1).then(|| magnitude.wrapping_neg() & all),
        false => (magnitude <= all).then_some(magnitude),
    }
}

/// The lowest word comes first.
fn wide_words(digits: &str, radix: u32, is_negative: bool, width: u32) -> Option<Vec<u64>> {
    let mut words = vec![0u64; width.div_ceil(64) as usize];
    (1..=MAX_DIGITS).contains(&digits.len()).then_some(())?;
    for digit in digits.chars() {
        let overflow = words.iter_mut().fold(u128::from(digit.to_digit(radix)?), |carry, word| {
            let sum = u128::from(*word) * u128::from(radix) + carry;
            *word = sum as u64;
            sum >> 64
        });
        (overflow == 0).then_some(())?;
    }
    let (top, spare) = (words.len() - 1, width.next_multiple_of(64) - width);
    (words[top].leading_zeros() >= spare).then_some(())?;
    if is_negative {
        words.iter_mut().fold(true, |carry, word| {
            *word = (!*word).wrapping_add(carry.into());
            carry && *word == 0
        });
        words[top] &= u64::MAX >> spare;
    }
    Some(words)
}
