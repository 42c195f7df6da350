//! Rules for operations on tuples and tokens, and the limits on a tuple's size.

use super::checker::{Checked, Checker};
use crate::hlo::limits::{MAX_NESTING, MAX_TUPLE_SIZE};
use crate::hlo::value_shape::ValueShape;

impl Checker<'_> {
    pub fn tuple(&self) -> Checked<ValueShape> {
        // Check the size before cloning, since nested tuples can double with each line of text.
        count_tuple(self.operands.iter().copied(), 0)?;
        Ok(ValueShape::Tuple(self.operands.iter().copied().cloned().collect()))
    }

    pub fn get_tuple_element(&self, index: usize) -> Checked<ValueShape> {
        let [tuple] = self.values()?;
        let ValueShape::Tuple(elements) = tuple else {
            return Err(format!("the operand is {tuple:#}, not a tuple"));
        };
        elements.get(index).cloned().ok_or_else(|| format!("{tuple:#} has no element {index}"))
    }

    pub fn add_dependency(&self) -> Checked<ValueShape> {
        let [value, token] = self.values()?;
        ensure!(*token == ValueShape::Token, "operand 1 is {token:#}, not a token");
        Ok(value.clone())
    }

    /// XLA also lets `after-all` wait for arrays.
    pub fn after_all(&self) -> Checked<ValueShape> {
        Ok(ValueShape::Token)
    }
}

/// Counts the arrays, tokens and tuples in a shape, and checks the limits on size and nesting.
pub fn value_count(shape: &ValueShape) -> Checked<usize> {
    count_values(shape, 0)
}

fn count_values(shape: &ValueShape, depth: usize) -> Checked<usize> {
    match shape {
        ValueShape::Tuple(elements) => count_tuple(elements.iter(), depth),
        _ => Ok(1),
    }
}

fn count_tuple<'a>(elements: impl Iterator<Item = &'a ValueShape>, depth: usize) -> Checked<usize> {
    ensure!(depth < MAX_NESTING, "tuples nest more than {MAX_NESTING} deep");
    let mut inside = 0;
    for element in elements {
        inside += count_values(element, depth + 1)?;
        ensure!(inside <= MAX_TUPLE_SIZE, "a tuple holds more than {MAX_TUPLE_SIZE} values");
    }
    Ok(inside + 1)
}
