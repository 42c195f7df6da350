//! The instruction being checked, and access to its operands and stated shape.

use crate::array::Shape;
use crate::hlo::module::Computation;
use crate::hlo::value_shape::ValueShape;

/// The error is a message, to which the caller adds the operation and the place.
pub type Checked<T> = Result<T, String>;

/// The context of one instruction. Each operation has a method that checks it and gives its shape.
pub struct Checker<'a> {
    pub operands: &'a [&'a ValueShape],
    /// The result's shape, if the user gave one.
    pub stated: Option<&'a ValueShape>,
    /// The computations so far, which include every callee.
    pub computations: &'a [Computation],
}

impl<'a> Checker<'a> {
    /// The operands, of which there must be `N`.
    pub fn values<const N: usize>(&self) -> Checked<[&'a ValueShape; N]> {
        let (found, plural) = (self.operands.len(), if N == 1 { "" } else { "s" });
        self.operands.try_into().map_err(|_| format!("takes {N} operand{plural}, not {found}"))
    }

    /// The operands, which must be `N` arrays.
    pub fn arrays<const N: usize>(&self) -> Checked<[&'a Shape; N]> {
        self.values::<N>()?;
        let arrays = self.all_arrays()?;
        Ok(std::array::from_fn(|index| arrays[index]))
    }

    /// The operands, which must be any number of arrays.
    pub fn all_arrays(&self) -> Checked<Vec<&'a Shape>> {
        let array = |(index, shape): (usize, &&'a ValueShape)| {
            shape.as_array().ok_or_else(|| format!("operand {index} is {shape:#}, not an array"))
        };
        self.operands.iter().enumerate().map(array).collect()
    }

    pub fn stated(&self) -> Checked<&'a ValueShape> {
        self.stated.ok_or_else(|| "the result's shape must be stated".to_owned())
    }

    pub fn stated_array(&self) -> Checked<&'a Shape> {
        let stated = self.stated()?;
        stated.as_array().ok_or_else(|| format!("the result is an array, not {stated:#}"))
    }
}
