//! Infers the shape of an instruction, and checks its operands and attributes on the way.
//!
//! Layouts never have to agree: not between operands and results, in tuples, or across calls.

mod calls;
mod elementwise;
mod family;
mod indexing;
mod movement;
mod products;
mod tuples;
mod window;

use itertools::Itertools;

use super::{Computation, Op, ValueShape};
use crate::array::{ElementType, Shape};

pub use family::is_tiny_float;
pub use tuples::value_count;

/// The error is a message, to which the caller adds the operation and the place.
type Checked<T> = Result<T, String>;

/// What an instruction is checked against. Every computation that it calls exists.
struct Site<'a> {
    operands: &'a [&'a ValueShape],
    stated: Option<&'a ValueShape>,
    computations: &'a [Computation],
}

/// The stated shape if it is right, and otherwise the inferred one.
pub fn result_shape(
    op: &Op,
    operands: &[&ValueShape],
    stated: Option<ValueShape>,
    computations: &[Computation],
) -> Checked<ValueShape> {
    // First, so that nothing below recurses over a shape of unbounded depth.
    stated.as_ref().map(value_count).transpose()?;
    let inferred = Site { operands, stated: stated.as_ref(), computations }.infer(op)?;
    let Some(stated) = stated else { return Ok(inferred) };
    ensure!(stated.is_compatible(&inferred), "the result is {inferred:#}, not {stated:#}");
    Ok(stated)
}

impl<'a> Site<'a> {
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

    fn values<const N: usize>(&self) -> Checked<[&'a ValueShape; N]> {
        let (found, plural) = (self.operands.len(), if N == 1 { "" } else { "s" });
        self.operands.try_into().map_err(|_| format!("takes {N} operand{plural}, not {found}"))
    }

    fn arrays<const N: usize>(&self) -> Checked<[&'a Shape; N]> {
        self.values::<N>()?;
        let arrays = self.all_arrays()?;
        Ok(std::array::from_fn(|index| arrays[index]))
    }

    fn all_arrays(&self) -> Checked<Vec<&'a Shape>> {
        let array = |(index, shape): (usize, &&'a ValueShape)| {
            shape.as_array().ok_or_else(|| format!("operand {index} is {shape:#}, not an array"))
        };
        self.operands.iter().enumerate().map(array).collect()
    }

    fn stated(&self) -> Checked<&'a ValueShape> {
        self.stated.ok_or_else(|| "the result's shape must be stated".to_owned())
    }

    fn stated_array(&self) -> Checked<&'a Shape> {
        let stated = self.stated()?;
        stated.as_array().ok_or_else(|| format!("the result is an array, not {stated:#}"))
    }
}

fn array(element: ElementType, dims: impl Into<Vec<u64>>) -> Checked<Shape> {
    Shape::new(element, dims).map_err(|error| error.to_string())
}

pub fn retyped(shape: &Shape, element: ElementType) -> Checked<Shape> {
    shape.clone().with_element(element).map_err(|error| error.to_string())
}

/// What a variadic operation gives: an array for each input, in a tuple if there are several.
fn array_for_each(inputs: &[&Shape], dims: &[u64]) -> Checked<ValueShape> {
    let arrays = inputs.iter().map(|input| array(input.element(), dims).map(ValueShape::Array));
    Ok(one_or_tuple(arrays.try_collect()?))
}

fn one_or_tuple(mut shapes: Vec<ValueShape>) -> ValueShape {
    if shapes.len() == 1 { shapes.remove(0) } else { ValueShape::Tuple(shapes) }
}

fn same_dims(shapes: &[&Shape]) -> Checked<()> {
    for (a, b) in shapes.iter().tuple_windows() {
        ensure!(a.dims() == b.dims(), "operands {a:#} and {b:#} differ in dimensions");
    }
    Ok(())
}

fn same_element(shapes: &[&Shape]) -> Checked<()> {
    for (a, b) in shapes.iter().tuple_windows() {
        ensure!(a.element() == b.element(), "operands {a:#} and {b:#} differ in element type");
    }
    Ok(())
}

fn scalar_of(what: &str, shape: &Shape, element: ElementType) -> Checked<()> {
    ensure!(*shape == Shape::scalar(element), "{what} must be {element}[], not {shape:#}");
    Ok(())
}

/// Checks that a list has one entry for each dimension of a shape.
fn one_for_each_dim<T>(what: &str, list: &[T], shape: &Shape) -> Checked<()> {
    let (found, rank) = (list.len(), shape.rank());
    ensure!(
        found == rank,
        "{what} must have one entry for each dimension of {shape:#}, not {found}"
    );
    Ok(())
}

/// Checks that a list names dimensions below `rank`, none of them twice.
fn distinct_dims(what: &str, dims: &[usize], rank: usize) -> Checked<()> {
    for (position, dim) in dims.iter().enumerate() {
        ensure!(*dim < rank, "dimension {dim} in {what} is out of range for rank {rank}");
        ensure!(!dims[..position].contains(dim), "dimension {dim} appears twice in {what}");
    }
    Ok(())
}

fn sizes_at(sizes: &[u64], dims: &[usize]) -> Vec<u64> {
    dims.iter().map(|&dim| sizes[dim]).collect()
}

fn sizes_except(sizes: &[u64], dims: &[usize]) -> Vec<u64> {
    (0..sizes.len()).filter(|dim| !dims.contains(dim)).map(|dim| sizes[dim]).collect()
}
