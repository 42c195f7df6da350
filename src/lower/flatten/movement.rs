//! Operations that only move elements: views, padding and concatenation.

use itertools::Itertools;

use super::builder::GraphBuilder;
use crate::array::offset::row_major_strides;
use crate::array::{ElementType, Shape};
use crate::hlo::{Padding, SliceRange};
use crate::lower::graph::{Array, Kind, View, padded_size, product};

/// The most operands of one concatenation, which bounds a kernel's arguments and branches.
const MAX_CONCATENATED: usize = 32;

/// Each dimension of a row-major array with its stride.
pub(super) fn strided(dims: &[u64]) -> Vec<(u64, i128)> {
    dims.iter().copied().zip(row_major_strides(dims).into_iter().map(i128::from)).collect()
}

/// The number of elements in strided dimensions.
pub(super) fn count(dims: &[(u64, i128)]) -> u64 {
    product(&dims.iter().map(|dim| dim.0).collect_vec())
}

/// The narrowest integer type that can index `count` elements.
pub(super) fn index_type(count: u64) -> ElementType {
    if count <= i32::MAX as u64 { ElementType::S32 } else { ElementType::S64 }
}

impl GraphBuilder {
    /// A view of `source`. A view of a view is composed where possible, and an identity is dropped.
    pub(super) fn view(&mut self, mut source: Array, base: i128, dims: Vec<(u64, i128)>) -> Array {
        let mut view = View { base, dims }.simplified();
        let (element, count) = (self.type_of(source).element, count(&view.dims));
        if count == 0 || count > Shape::MAX_BYTES || self.type_of(source).count > Shape::MAX_BYTES {
            return self.add_one(Kind::View(view), &[source], element, count);
        }
        let node = self.region.node(source);
        if let Kind::View(inner) = &node.kind {
            let whole = View { base: 0, dims: vec![(count, 0)] }.simplified();
            let flat = inner.dims.iter().all(|dim| dim.1 == 0);
            let merged = if flat {
                whole.composed(inner, &self.offsets)
            } else {
                view.composed(inner, &self.offsets)
            };
            if let Some(merged) = merged {
                (view, source) = (merged, node.operands[0]);
            }
        }
        if count == self.type_of(source).count && matches!(view.dims[..], [] | [(_, 1)]) {
            return source;
        }
        self.add_one(Kind::View(view), &[source], element, count)
    }

    /// A scalar broadcast to `count` elements. Any other array must already have that count.
    pub(super) fn splat(&mut self, array: Array, count: u64) -> Array {
        if self.type_of(array).count == count {
            array
        } else {
            self.view(array, 0, vec![(count, 0)])
        }
    }

    /// The scalar that an array is, or is a broadcast of.
    pub(super) fn as_scalar(&self, array: Array) -> Option<Array> {
        let node = self.region.node(array);
        let source = if matches!(node.kind, Kind::View(_)) { node.operands[0] } else { array };
        (self.type_of(source).count == 1).then_some(source)
    }

    /// `count` elements, `stride` apart.
    pub(super) fn strided_slice(
        &mut self,
        source: Array,
        start: u64,
        count: u64,
        stride: u64,
    ) -> Array {
        self.view(source, start.into(), vec![(count, stride.into())])
    }

    /// Dimension `i` of the source, whose sizes are `from`, becomes dimension `map[i]` of `dims`.
    pub(super) fn broadcast(
        &mut self,
        source: Array,
        from: &[u64],
        map: &[usize],
        dims: &[u64],
    ) -> Array {
        let mut view: Vec<_> = dims.iter().map(|&size| (size, 0)).collect();
        for ((size, stride), &dim) in strided(from).into_iter().zip(map) {
            view[dim].1 = if size == 1 { 0 } else { stride };
        }
        self.view(source, 0, view)
    }

    pub(super) fn transpose(&mut self, source: Array, dims: &[u64], order: &[usize]) -> Array {
        let dims = strided(dims);
        self.view(source, 0, order.iter().map(|&dim| dims[dim]).collect())
    }

    /// Undoes a [`transpose`](Self::transpose) of an array with these dimensions.
    pub(super) fn untranspose(&mut self, source: Array, dims: &[u64], order: &[usize]) -> Array {
        let transposed: Vec<u64> = order.iter().map(|&dim| dims[dim]).collect();
        self.broadcast(source, &transposed, order, dims)
    }

    /// Reorders a row-major array into the memory order of a shape's layout.
    pub(super) fn lay_out(&mut self, logical: Array, shape: &Shape) -> Array {
        self.transpose(logical, shape.dims(), &major_to_minor(shape))
    }

    /// Undoes [`lay_out`](Self::lay_out).
    pub(super) fn read_layout(&mut self, physical: Array, shape: &Shape) -> Array {
        self.untranspose(physical, shape.dims(), &major_to_minor(shape))
    }

    pub(super) fn slice(&mut self, source: Array, dims: &[u64], ranges: &[SliceRange]) -> Array {
        let (mut base, mut view) = (0, strided(dims));
        for (dim, range) in view.iter_mut().zip(ranges) {
            base += i128::from(range.start) * dim.1;
            let size = (range.limit - range.start).div_ceil(range.stride);
            *dim = (size, dim.1 * i128::from(range.stride));
        }
        self.view(source, base, view)
    }

    pub(super) fn reverse(&mut self, source: Array, dims: &[u64], reversed: &[usize]) -> Array {
        let (mut base, mut view) = (0, strided(dims));
        for &dim in reversed {
            base += (i128::from(view[dim].0) - 1) * view[dim].1;
            view[dim].1 *= -1;
        }
        self.view(source, base, view)
    }

    pub(super) fn iota(&mut self, element: ElementType, dims: &[u64], dim: usize) -> Array {
        let line = self.add_one(Kind::Iota, &[], element, dims[dim]);
        self.broadcast(line, &[dims[dim]], &[dim], dims)
    }

    /// The padded array and its dimensions.
    pub(super) fn pad(
        &mut self,
        source: Array,
        fill: Array,
        dims: Vec<(u64, Padding)>,
    ) -> (Array, Vec<u64>) {
        let padded: Vec<u64> =
            dims.iter().map(|&(size, padding)| padded_size(size, padding)).collect();
        let (ty, count) = (self.type_of(source), product(&padded));
        let array = if ty.count == 0 {
            self.splat(fill, count)
        } else if dims.iter().all(|dim| dim.1 == Padding::default()) {
            source
        } else {
            self.add_one(Kind::Pad(dims), &[source, fill], ty.element, count)
        };
        (array, padded)
    }

    /// Joins arrays, each seen as a matrix of `rows` rows, side by side.
    pub(super) fn concatenate(&mut self, parts: &[Array], rows: u64) -> Array {
        let mut parts = parts.to_vec();
        let element = self.type_of(parts[0]).element;
        parts.retain(|&part| self.type_of(part).count > 0);
        while parts.len() > MAX_CONCATENATED {
            parts =
                parts.chunks(MAX_CONCATENATED).map(|some| self.concatenate(some, rows)).collect();
        }
        match parts[..] {
            [only] => only,
            _ => {
                let count = parts.iter().map(|&part| self.type_of(part).count).sum();
                self.add_one(Kind::Concatenate { rows }, &parts, element, count)
            }
        }
    }
}

fn major_to_minor(shape: &Shape) -> Vec<usize> {
    shape.layout().iter().rev().copied().collect()
}
