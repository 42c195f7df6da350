//! Dispatches an instruction to its operation's rule, and compares the result with a stated shape.

use super::checker::{Checked, Checker};
use super::tuples::value_count;
use crate::hlo::module::Computation;
use crate::hlo::op::Op;
use crate::hlo::value_shape::ValueShape;

/// Checks an instruction and gives its shape. A stated shape must match the inferred one in all but
/// layouts, and is the one returned.
pub fn result_shape(
    op: &Op,
    operands: &[&ValueShape],
    stated: Option<ValueShape>,
    computations: &[Computation],
) -> Checked<ValueShape> {
    // The limits come first, so that no rule recurses over a shape of unbounded depth.
    stated.as_ref().map(value_count).transpose()?;
    let inferred = Checker { operands, stated: stated.as_ref(), computations }.infer(op)?;
    let Some(stated) = stated else { return Ok(inferred) };
    ensure!(stated.is_compatible(&inferred), "the result is {inferred:#}, not {stated:#}");
    Ok(stated)
}

impl Checker<'_> {
    fn infer(&self, op: &Op) -> Checked<ValueShape> {
        let array = match op {
            Op::Constant(literal) => self.arrays::<0>().map(|_| literal.shape().clone()),
            Op::Iota(dimension) => self.iota(*dimension),
            Op::Unary(op) => self.unary(*op),
            Op::Binary(op) => self.binary(*op),
            Op::Compare(comparison) => self.compare(*comparison),
            Op::Select => self.select(),
            Op::Clamp => self.clamp(),
            Op::Fma => self.fma(),
            Op::Convert => self.convert(),
            Op::BitcastConvert => self.bitcast_convert(),
            Op::ReducePrecision { exponent_bits, mantissa_bits } => {
                self.reduce_precision(*exponent_bits, *mantissa_bits)
            }
            Op::Map(callee) => self.map(*callee),
            Op::Broadcast(dimensions) => self.broadcast(dimensions),
            Op::Reshape => self.reshape(),
            Op::Transpose(dimensions) => self.transpose(dimensions),
            Op::Bitcast => self.bitcast(),
            Op::Slice(ranges) => self.slice(ranges),
            Op::Reverse(dimensions) => self.reverse(dimensions),
            Op::Pad(padding) => self.pad(padding),
            Op::Concatenate(dimension) => self.concatenate(*dimension),
            Op::DynamicSlice(sizes) => self.dynamic_slice(sizes),
            Op::DynamicUpdateSlice => self.dynamic_update_slice(),
            Op::Gather(dimensions) => self.gather(dimensions),
            Op::SelectAndScatter { window, select, scatter } => {
                self.select_and_scatter(window, *select, *scatter)
            }
            Op::Dot(dimensions) => self.dot(dimensions),
            Op::Convolution(convolution) => self.convolution(convolution),

            Op::Parameter(_) => return self.values::<0>().and(self.stated()).cloned(),
            Op::Copy | Op::OptimizationBarrier => return Ok(self.values::<1>()?[0].clone()),
            Op::Scatter { dimensions, combiner } => return self.scatter(dimensions, *combiner),
            Op::Reduce { dimensions, reducer } => return self.reduce(dimensions, *reducer),
            Op::ReduceWindow { window, reducer } => return self.reduce_window(window, *reducer),
            Op::Sort { dimension, comparator } => return self.sort(*dimension, *comparator),
            Op::TopK { k, .. } => return self.top_k(*k),
            Op::RngBitGenerator(algorithm) => return self.rng_bit_generator(*algorithm),
            Op::Tuple => return self.tuple(),
            Op::GetTupleElement(index) => return self.get_tuple_element(*index),
            Op::Call(callee) | Op::Fusion(callee) => {
                return self.call(*callee, self.operands).cloned();
            }
            Op::While { condition, body } => return self.while_loop(*condition, *body),
            Op::Conditional(branches) => return self.conditional(branches),
            Op::AddDependency => return self.add_dependency(),
            Op::AfterAll => return self.after_all(),
        };
        array.map(ValueShape::Array)
    }
}
