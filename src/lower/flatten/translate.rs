//! Picks the rule that translates each HLO operation.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::reduction;
use crate::array::Shape;
use crate::hlo::{Instruction, Op, ValueShape};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Kind, Windows, product};

impl Flattener<'_> {
    /// Translates one instruction. Operations on tuples are handled here, and the rest passed on.
    pub(super) fn translate(
        &mut self,
        graph: &mut GraphBuilder,
        instruction: &Instruction,
        operands: &[&[Array]],
        shapes: &[&ValueShape],
    ) -> Result<Vec<Array>, Error> {
        Ok(match instruction.op() {
            Op::Tuple => operands.concat(),
            Op::Copy | Op::Reshape | Op::OptimizationBarrier | Op::AddDependency => {
                operands[0].to_vec()
            }
            Op::AfterAll => Vec::new(),
            Op::Call(id) | Op::Fusion(id) => {
                self.inline(graph, *id, operands.iter().map(|arrays| arrays.to_vec()).collect())?
            }
            &Op::While { condition, body } => {
                self.while_loop(graph, operands.concat(), condition, body)?
            }
            Op::Conditional(branches) => self.conditional(graph, operands.concat(), branches)?,
            op => {
                let shapes = shapes.iter().flat_map(|shape| shape.arrays()).collect_vec();
                self.translate_arrays(
                    graph,
                    op,
                    &operands.concat(),
                    &shapes,
                    &instruction.shape().arrays(),
                )?
            }
        })
    }

    /// Translates the operations on arrays that may have several results or call a computation.
    fn translate_arrays(
        &mut self,
        graph: &mut GraphBuilder,
        op: &Op,
        operands: &[Array],
        shapes: &[&Shape],
        results: &[&Shape],
    ) -> Result<Vec<Array>, Error> {
        let dims = |operand: usize| shapes[operand].dims();
        let pair = || [0, 1].map(|at| (operands[at], shapes[at]));
        Ok(match op {
            Op::Map(id) => graph.add(
                Kind::Map(self.serial_region(*id)?),
                operands,
                &[ArrayType::of(results[0])],
            ),
            Op::Reduce { dimensions, reducer } => self.with_wide_sums(
                graph,
                operands,
                *reducer,
                |graph, arrays, initial, combiner| {
                    reduction::reduce(graph, (arrays, initial, combiner), dims(0), dimensions)
                },
            )?,
            Op::ReduceWindow { window, reducer } => {
                self.reduce_window(graph, operands, *reducer, dims(0), window)?
            }
            Op::SelectAndScatter { window, select, scatter } => {
                let operands = [operands[0], operands[1], operands[2]];
                vec![self.select_and_scatter(
                    graph,
                    operands,
                    shapes[0],
                    window,
                    [*select, *scatter],
                )?]
            }
            Op::Scatter { dimensions, combiner } => {
                let (count, combiner) = (results.len(), self.serial_region(*combiner)?);
                let region = &self.regions[combiner];
                // A combiner that returns the update is a plain store.
                let combiner = (region.results != region.parameters[count..]).then_some(combiner);
                let windows = Windows::scatter(dims(0), dims(count), dims(count + 1), dimensions);
                let arrays = [&operands[..count], &operands[count + 1..], &operands[count..=count]];
                graph.scatter(arrays, windows, combiner, dimensions.unique_indices)
            }
            Op::Sort { dimension, comparator } => {
                let sorted =
                    graph.sort(operands, dims(0), *dimension, self.serial_region(*comparator)?);
                sorted[..operands.len()].to_vec()
            }
            &Op::TopK { k, largest } => self.top_k(graph, operands[0], dims(0), k, largest)?,
            Op::Dot(dimensions) => vec![self.dot(graph, pair(), dimensions, results[0].element())],
            Op::Convolution(attributes) => {
                vec![self.convolution(graph, pair(), attributes, results[0])]
            }
            Op::RngBitGenerator(algorithm) => {
                graph.random_bits(operands[0], results[1], *algorithm)
            }
            _ => vec![graph.translate(op, operands, shapes, results[0])],
        })
    }
}

impl GraphBuilder {
    /// Translates the operations that have one result and call no computation.
    fn translate(
        &mut self,
        op: &Op,
        operands: &[Array],
        shapes: &[&Shape],
        result: &Shape,
    ) -> Array {
        let dims = |operand: usize| shapes[operand].dims();
        match op {
            Op::Constant(literal) => self.literal(literal),
            Op::Iota(dim) => self.iota(result.element(), result.dims(), *dim),
            Op::Convert => self.convert(operands[0], result.element()),
            Op::BitcastConvert => self.reinterpret(operands[0], result.element()),
            Op::Bitcast => {
                let physical = self.lay_out(operands[0], shapes[0]);
                let physical = self.reinterpret(physical, result.element());
                self.read_layout(physical, result)
            }
            Op::Broadcast(map) => self.broadcast(operands[0], dims(0), map, result.dims()),
            Op::Transpose(order) => self.transpose(operands[0], dims(0), order),
            Op::Slice(ranges) => self.slice(operands[0], dims(0), ranges),
            Op::Reverse(reversed) => self.reverse(operands[0], dims(0), reversed),
            Op::Pad(padding) => {
                let dims = dims(0).iter().copied().zip(padding.iter().copied()).collect();
                self.pad(operands[0], operands[1], dims).0
            }
            Op::Concatenate(dim) => self.concatenate(operands, product(&result.dims()[..*dim])),
            Op::DynamicSlice(sizes) => {
                self.gather(operands[0], &operands[1..], Windows::dynamic(dims(0), sizes))
            }
            Op::DynamicUpdateSlice => {
                let arrays = [&operands[..1], &operands[1..2], &operands[2..]];
                self.scatter(arrays, Windows::dynamic(dims(0), dims(1)), None, true)[0]
            }
            Op::Gather(numbers) => {
                let windows = Windows::gather(dims(0), dims(1), result.dims(), numbers);
                self.gather(operands[0], &operands[1..], windows)
            }
            _ => self.elementwise(op.clone(), operands, result.element()),
        }
    }
}
