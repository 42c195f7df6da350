//! Checks and constructors of array shapes that the rules of many operations share.

use itertools::Itertools;

use super::checker::Checked;
use crate::array::{ElementType, Shape};
use crate::hlo::value_shape::ValueShape;

pub fn array(element: ElementType, dims: impl Into<Vec<u64>>) -> Checked<Shape> {
    Shape::new(element, dims).map_err(|error| error.to_string())
}

/// The same dimensions and layout with another element type.
pub fn retyped(shape: &Shape, element: ElementType) -> Checked<Shape> {
    shape.clone().with_element(element).map_err(|error| error.to_string())
}

/// The result of a variadic operation: an array for each input, in a tuple if there are several.
pub fn variadic_result(inputs: &[&Shape], dims: &[u64]) -> Checked<ValueShape> {
    let arrays = inputs.iter().map(|input| array(input.element(), dims).map(ValueShape::Array));
    Ok(one_or_tuple(arrays.try_collect()?))
}

pub fn one_or_tuple(mut shapes: Vec<ValueShape>) -> ValueShape {
    if shapes.len() == 1 { shapes.remove(0) } else { ValueShape::Tuple(shapes) }
}

pub fn check_same_dims(shapes: &[&Shape]) -> Checked<()> {
    for (a, b) in shapes.iter().tuple_windows() {
        ensure!(a.dims() == b.dims(), "operands {a:#} and {b:#} differ in dimensions");
    }
    Ok(())
}

pub fn check_same_element(shapes: &[&Shape]) -> Checked<()> {
    for (a, b) in shapes.iter().tuple_windows() {
        ensure!(a.element() == b.element(), "operands {a:#} and {b:#} differ in element type");
    }
    Ok(())
}

/// Checks that an operand, which the message calls `what`, is a scalar of this type.
pub fn check_scalar(what: &str, shape: &Shape, element: ElementType) -> Checked<()> {
    ensure!(*shape == Shape::scalar(element), "{what} must be {element}[], not {shape:#}");
    Ok(())
}

/// Checks that a list has one entry for each dimension of a shape.
pub fn check_one_per_dim<T>(what: &str, list: &[T], shape: &Shape) -> Checked<()> {
    let (found, rank) = (list.len(), shape.rank());
    ensure!(
        found == rank,
        "{what} must have one entry for each dimension of {shape:#}, not {found}"
    );
    Ok(())
}

/// Checks that a list names dimensions below `rank`, none of them twice.
pub fn check_distinct_dims(what: &str, dims: &[usize], rank: usize) -> Checked<()> {
    for (position, dim) in dims.iter().enumerate() {
        ensure!(*dim < rank, "dimension {dim} in {what} is out of range for rank {rank}");
        ensure!(!dims[..position].contains(dim), "dimension {dim} appears twice in {what}");
    }
    Ok(())
}

pub fn sizes_at(sizes: &[u64], dims: &[usize]) -> Vec<u64> {
    dims.iter().map(|&dim| sizes[dim]).collect()
}

pub fn sizes_except(sizes: &[u64], dims: &[usize]) -> Vec<u64> {
    (0..sizes.len()).filter(|dim| !dims.contains(dim)).map(|dim| sizes[dim]).collect()
}
