//! Families of element types, in which rules state what an operation accepts.

use itertools::Itertools;

use super::checker::Checked;
use crate::array::ElementType;

/// A family of element types.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Pred,
    Signed,
    Unsigned,
    Float,
    Complex,
}

use Family::{Complex, Float, Pred, Signed, Unsigned};

pub const ORDERED: &[Family] = &[Pred, Signed, Unsigned, Float];
pub const ANY: &[Family] = &[Pred, Signed, Unsigned, Float, Complex];
pub const NUMBERS: &[Family] = &[Signed, Unsigned, Float, Complex];
pub const INTEGERS: &[Family] = &[Signed, Unsigned];
pub const BITS: &[Family] = &[Pred, Signed, Unsigned];

impl Family {
    fn of(element: ElementType) -> Family {
        match element {
            ElementType::Pred => Pred,
            _ if element.is_signed() => Signed,
            _ if element.is_integer() => Unsigned,
            _ if element.is_float() => Float,
            _ => Complex,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Pred => "pred",
            Signed => "signed integers",
            Unsigned => "unsigned integers",
            Float => "floats",
            Complex => "complex numbers",
        }
    }
}

/// Whether this is an 8-bit or 4-bit float, which is stored and converted but not computed with.
pub fn is_tiny_float(element: ElementType) -> bool {
    element.is_float() && element.bits() <= 8
}

/// Checks that an operation can compute with this type.
pub fn check_computable(element: ElementType, families: &[Family]) -> Checked<()> {
    let names = families.iter().map(|family| family.name());
    ensure!(
        families.contains(&Family::of(element)),
        "takes {}, not {element}",
        names.format(" or ")
    );
    ensure!(!is_tiny_float(element), "does not compute in {element}; convert it to f32 first");
    Ok(())
}
