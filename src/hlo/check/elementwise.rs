//! Rules for elementwise operations, and for `iota` and `rng-bit-generator`.

use super::checker::{Checked, Checker};
use super::family::Family::{self, Complex, Float, Pred, Signed, Unsigned};
use super::family::{ANY, BITS, INTEGERS, NUMBERS, ORDERED, check_computable};
use super::shapes::{array, check_distinct_dims, check_same_dims, check_same_element, retyped};
use crate::array::{ElementType, Shape};
use crate::hlo::attributes::{Comparison, Direction, RngAlgorithm};
use crate::hlo::op::{BinaryOp, UnaryOp};
use crate::hlo::value_shape::ValueShape;

impl<'a> Checker<'a> {
    /// Checks that all `N` operands have one shape, with elements of these families, and gives it.
    fn common_shape<const N: usize>(&self, families: &[Family]) -> Checked<&'a Shape> {
        let operands = self.arrays::<N>()?;
        check_same_element(&operands)?;
        check_same_dims(&operands)?;
        check_computable(operands[0].element(), families)?;
        Ok(operands[0])
    }

    pub fn unary(&self, op: UnaryOp) -> Checked<Shape> {
        use UnaryOp::*;
        let x = self.common_shape::<1>(match op {
            Abs | Sign => &[Signed, Float, Complex],
            Negate => NUMBERS,
            Not => BITS,
            CountLeadingZeros | PopulationCount => INTEGERS,
            Acos | Acosh | Asin | Asinh | Atanh | Cbrt | Ceil | Cosh | Erf | Floor | IsFinite
            | RoundAwayFromZero | RoundToEven | Sinh => &[Float],
            Cos | Exp | Exp2 | Expm1 | Imag | Log | Log1p | Log2 | Logistic | Real | Rsqrt
            | Sin | Sqrt | Tan | Tanh => &[Float, Complex],
        })?;
        match op {
            Abs | Real | Imag => retyped(x, x.element().component()),
            IsFinite => retyped(x, ElementType::Pred),
            _ => Ok(x.clone()),
        }
    }

    pub fn binary(&self, op: BinaryOp) -> Checked<Shape> {
        use BinaryOp::*;
        let x = self.common_shape::<2>(match op {
            Add | Multiply => ANY,
            Maximum | Minimum => ORDERED,
            Subtract | Divide | Power => NUMBERS,
            Remainder => &[Signed, Unsigned, Float],
            And | Or | Xor => BITS,
            MultiplyHigh | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => INTEGERS,
            Atan2 => &[Float, Family::Complex],
            BinaryOp::Complex => &[Float],
        })?;
        match (op, x.element()) {
            (BinaryOp::Complex, ElementType::F32) => retyped(x, ElementType::C64),
            (BinaryOp::Complex, ElementType::F64) => retyped(x, ElementType::C128),
            (BinaryOp::Complex, other) => Err(format!("takes f32 or f64, not {other}")),
            _ => Ok(x.clone()),
        }
    }

    pub fn compare(&self, comparison: Comparison) -> Checked<Shape> {
        let x = self.common_shape::<2>(match comparison {
            Comparison { total_order: true, .. } => &[Float],
            Comparison { direction: Direction::Eq | Direction::Ne, .. } => ANY,
            _ => ORDERED,
        })?;
        retyped(x, ElementType::Pred)
    }

    pub fn select(&self) -> Checked<Shape> {
        let [predicate, on_true, on_false] = self.arrays()?;
        check_computable(predicate.element(), &[Pred])
            .map_err(|e| format!("the first operand {e}"))?;
        check_same_element(&[on_true, on_false])?;
        check_same_dims(&[on_true, on_false])?;
        check_scalar_or_same_dims(predicate, on_true)?;
        Ok(on_true.clone())
    }

    pub fn clamp(&self) -> Checked<Shape> {
        let [low, x, high] = self.arrays()?;
        check_same_element(&[low, x, high])?;
        check_scalar_or_same_dims(low, x)?;
        check_scalar_or_same_dims(high, x)?;
        check_computable(x.element(), ORDERED)?;
        Ok(x.clone())
    }

    pub fn fma(&self) -> Checked<Shape> {
        self.common_shape::<3>(&[Float]).cloned()
    }

    pub fn reduce_precision(&self, exponent_bits: u32, mantissa_bits: u32) -> Checked<Shape> {
        ensure!(exponent_bits >= 1, "exponent_bits must be at least 1");
        ensure!(exponent_bits.max(mantissa_bits) <= i32::MAX as u32, "too many bits");
        self.common_shape::<1>(&[Float]).cloned()
    }

    pub fn convert(&self) -> Checked<Shape> {
        let [x] = self.arrays()?;
        let (from, to) = (x.element(), self.stated_array()?.element());
        ensure!(
            to.is_complex() || !from.is_complex(),
            "cannot make {to} of {from}; use `real` first"
        );
        retyped(x, to)
    }

    pub fn bitcast_convert(&self) -> Checked<Shape> {
        let [x] = self.arrays()?;
        let (from, to) = (x.element(), self.stated_array()?.element());
        let has_raw_bits = |element: ElementType| {
            element.is_integer() || element.is_float() && element.bits() >= 8
        };
        ensure!(from == to || has_raw_bits(from) && has_raw_bits(to), "cannot read {from} as {to}");
        let mut dims = x.dims().to_vec();
        if from.bytes() > to.bytes() {
            dims.push(from.bytes() / to.bytes());
        } else if from.bytes() < to.bytes() {
            let parts = to.bytes() / from.bytes();
            ensure!(
                dims.pop() == Some(parts),
                "the last dimension of {x:#} must be {parts} for {to}"
            );
        }
        array(to, dims)
    }

    pub fn iota(&self, dimension: usize) -> Checked<Shape> {
        self.arrays::<0>()?;
        let shape = self.stated_array()?;
        check_distinct_dims("iota_dimension", &[dimension], shape.rank())?;
        check_computable(shape.element(), NUMBERS)?;
        Ok(shape.clone())
    }

    pub fn rng_bit_generator(&self, algorithm: RngAlgorithm) -> Checked<ValueShape> {
        let [state] = self.arrays()?;
        let fits = matches!((algorithm, state.dims()), (_, [2]) | (RngAlgorithm::Philox, [3]));
        ensure!(
            fits && state.element() == ElementType::U64,
            "the state must be u64[2], or u64[3] for Philox, not {state:#}"
        );
        let stated = self.stated()?;
        let [_, bits] = stated.arrays()[..] else {
            return Err(format!("the result is a tuple of the state and the bits, not {stated:#}"));
        };
        ensure!(bits.element().is_integer(), "the bits must be integers, not {bits:#}");
        Ok(ValueShape::Tuple(vec![state.clone().into(), bits.clone().into()]))
    }
}

fn check_scalar_or_same_dims(operand: &Shape, x: &Shape) -> Checked<()> {
    if operand.rank() == 0 { Ok(()) } else { check_same_dims(&[operand, x]) }
}
