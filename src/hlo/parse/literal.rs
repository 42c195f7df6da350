//! Parses the value of an array constant, such as `{{1, 2}, {3, 4}}`, into bytes.

use std::cmp::Ordering;

use nom::bytes::complete::tag;
use nom::character::complete::{char, hex_digit1};
use nom::number::complete::recognize_float;
use nom::sequence::delimited;

use super::cursor::{Cursor, Lists, Parsed};
use super::refusals::ELIDED_CONSTANT;
use crate::array::{ElementType, Shape};
use crate::hlo::literal::Literal;

impl Cursor<'_> {
    pub fn literal(&mut self, shape: &Shape) -> Parsed<Literal> {
        let start = self.offset();
        self.refuse_elided()?;
        // Old versions of XLA repeat the shape.
        if self.at_word_before("[") && self.array_without_layout()?.dims() != shape.dims() {
            return self.fail(start, format!("the constant is {shape:#}"));
        }
        Literal::check_size(shape).map_err(|message| self.error(start..start, message))?;
        let mut bytes = Vec::new();
        self.rows(shape.element(), shape.dims(), &mut bytes)?;
        Literal::checked(shape, bytes.into()).or_else(|message| self.fail(start, message))
    }

    /// Refuses `{...}`, which XLA prints in place of a large constant.
    pub fn refuse_elided(mut self) -> Parsed<()> {
        let start = self.offset();
        if self.eat("{") && self.eat("...") {
            self.eat("}");
            return self.fail(start, ELIDED_CONSTANT);
        }
        Ok(())
    }

    fn rows(&mut self, element: ElementType, dims: &[u64], bytes: &mut Vec<u8>) -> Parsed<()> {
        let Some((&size, inner)) = dims.split_first() else { return self.element(element, bytes) };
        let start = self.offset();
        let count =
            self.list(["{", "}"], |cursor| cursor.rows(element, inner, bytes))?.len() as u64;
        if count != size {
            let message = format!("the shape needs {size} entries in these braces, not {count}");
            return Err(self.error(start..start + 1, message));
        }
        Ok(())
    }

    fn element(&mut self, element: ElementType, bytes: &mut Vec<u8>) -> Parsed<()> {
        let bits = match element {
            _ if element.is_complex() => return self.complex(element.component(), bytes),
            _ if element.is_float() => self.float(element)?,
            ElementType::Pred if self.eat_word("true") => 1,
            ElementType::Pred if self.eat_word("false") => 0,
            ElementType::Pred => u64::from(self.integer::<i64>()? != 0),
            _ => self.integer_bits(element)?,
        };
        bytes.extend(&bits.to_le_bytes()[..element.bytes() as usize]);
        Ok(())
    }

    fn complex(&mut self, component: ElementType, bytes: &mut Vec<u8>) -> Parsed<()> {
        self.expect("(")?;
        self.element(component, bytes)?;
        self.expect(",")?;
        self.element(component, bytes)?;
        self.expect(")")
    }

    fn integer_bits(&mut self, element: ElementType) -> Parsed<u64> {
        let start = self.offset();
        let value: i128 = self.integer()?;
        let lowest = if element.is_signed() { -1 << (element.bits() - 1) } else { 0 };
        if !(lowest..lowest + (1 << element.bits())).contains(&value) {
            return self.fail(start, format!("{value} is out of range for {element}"));
        }
        Ok(value as u64)
    }

    fn float(&mut self, element: ElementType) -> Parsed<u64> {
        let start = self.offset();
        let bits = if let Some(decimal) = self.take(recognize_float) {
            finite_bits(element, decimal)
        } else {
            let sign = if self.eat("-") { -1.0 } else { 1.0 };
            if self.eat_word("inf") {
                encode(element, sign * f64::INFINITY, f64::is_infinite)
            } else if self.eat_word("nan") {
                match self.take(delimited(tag("(0x"), hex_digit1, char(')'))) {
                    Some(payload) => nan_bits(element, sign, payload),
                    None => encode(element, QUIET_NAN.copysign(sign), f64::is_nan),
                }
            } else {
                return Err(self.expected("a number"));
            }
        };
        bits.map_or_else(
            || self.fail(start, format!("this value is out of range for {element}")),
            Ok,
        )
    }
}

/// `f64::NAN` promises no particular bits.
const QUIET_NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// Encodes a value, unless rounding takes it out of its class: finite, infinite or NaN.
fn encode(element: ElementType, value: f64, is_expected: fn(f64) -> bool) -> Option<u64> {
    let bits = element.float_to_bits(value)?;
    is_expected(element.float_from_bits(bits)?).then_some(bits)
}

/// The NaN with this hexadecimal mantissa, if the type has one.
fn nan_bits(element: ElementType, sign: f64, payload: &str) -> Option<u64> {
    let infinity = encode(element, sign * f64::INFINITY, f64::is_infinite)?;
    let payload = u64::from_str_radix(payload, 16).ok()?;
    (1..1 << infinity.trailing_zeros()).contains(&payload).then_some(infinity | payload)
}

/// Encodes a decimal with a single rounding. If the nearest `f64` is a tie between two values of
/// the type, the decimal digits decide which way it goes.
fn finite_bits(element: ElementType, decimal: &str) -> Option<u64> {
    let mut value: f64 = decimal.parse().ok()?;
    let magnitude = value.abs();
    let is_tie = element != ElementType::F64
        && magnitude > 0.0
        && element.float_to_bits(magnitude.next_down())
            != element.float_to_bits(magnitude.next_up());
    if is_tie {
        value = match compare_digits(decimal, magnitude) {
            Ordering::Less => magnitude.next_down().copysign(value),
            Ordering::Equal => value,
            Ordering::Greater => magnitude.next_up().copysign(value),
        };
    }
    // This type has no infinity or NaN and saturates, so its overflow needs a test of its own.
    let overflows = element == ElementType::F4E2M1FN && magnitude >= 7.0;
    encode(element, value, f64::is_finite).filter(|_| !overflows)
}

/// Compares a decimal's magnitude with that of the double nearest to it.
fn compare_digits(decimal: &str, nearest: f64) -> Ordering {
    let significant = |text: &str| {
        let digits = text.chars().take_while(|c| !"eE".contains(*c)).filter(char::is_ascii_digit);
        digits.collect::<String>().trim_matches('0').to_owned()
    };
    // A double within the range of f32 has fewer than 200 significant digits.
    let (written, exact) = (significant(decimal), significant(&format!("{nearest:.200e}")));
    let is_just_below_power_of_ten = written.starts_with('9') && exact.starts_with('1');
    if is_just_below_power_of_ten { Ordering::Less } else { written.cmp(&exact) }
}
