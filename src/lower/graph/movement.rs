//! Operations that only move elements: views, padding and concatenation.

use itertools::Itertools;

use super::{Array, Graph, Kind, product};
use crate::array::{ElementType, Shape};
use crate::hlo::{Padding, SliceRange};
use crate::lower::offset::{Offset, Offsets, row_major_strides};

/// The most arrays that one node joins, which bounds a kernel's arguments and branches.
const MAX_JOINED: usize = 32;

/// An array whose element at row-major coordinates `c` is the source's at `base + Σ c * stride`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) struct View {
    pub base: i128,
    /// Each dimension's size and stride.
    pub dims: Vec<(u64, i128)>,
}

impl View {
    pub fn sizes(&self) -> Vec<u64> {
        self.dims.iter().map(|dim| dim.0).collect()
    }

    /// The source's offset for an offset of the view.
    pub fn source(&self, offsets: &Offsets, offset: Offset) -> Offset {
        let coordinates = offsets.coordinates(offset, &self.sizes());
        offsets.linear(coordinates.into_iter().zip(self.dims.iter().map(|dim| dim.1)), self.base)
    }

    /// The longest aligned runs of the view that are aligned runs of the source, if it has runs.
    pub fn alignment(&self) -> Option<u64> {
        let (&(size, _), others) = self.dims.split_last().filter(|(minor, _)| minor.1 == 1)?;
        let steps = others.iter().fold(self.base, |bits, dim| bits | dim.1 | i128::from(size));
        1u64.checked_shl(steps.trailing_zeros())
    }

    /// The same view with no dimension of size 1, and with neighbours merged where they can be.
    fn simplified(self) -> View {
        let dims = self.dims.into_iter().filter(|dim| dim.0 != 1).coalesce(|major, minor| {
            let adjacent = minor.1.checked_mul(minor.0.into()) == Some(major.1);
            if adjacent { Ok((product(&[major.0, minor.0]), minor.1)) } else { Err((major, minor)) }
        });
        View { base: self.base, dims: dims.collect() }
    }

    /// One view for this view of `inner`, if there is one.
    fn through(&self, inner: &View, offsets: &Offsets) -> Option<View> {
        let coordinates: Vec<Offset> =
            self.dims.iter().map(|dim| offsets.variable(dim.0)).collect();
        let strides = self.dims.iter().map(|dim| dim.1);
        let middle = offsets.linear(coordinates.iter().copied().zip(strides), self.base);
        let source = offsets.sum(inner.source(offsets, middle));
        let mut dims: Vec<_> = self.dims.iter().map(|dim| (dim.0, 0)).collect();
        for &(atom, stride) in &source.terms {
            dims[coordinates.iter().position(|&c| offsets.as_atom(c) == Some(atom))?].1 = stride;
        }
        Some(View { base: source.constant, dims }.simplified())
    }
}

/// Each dimension of a row-major array with its stride.
pub(super) fn strided(dims: &[u64]) -> Vec<(u64, i128)> {
    dims.iter().copied().zip(row_major_strides(dims).into_iter().map(i128::from)).collect()
}

/// The number of elements in strided dimensions.
pub(super) fn count(dims: &[(u64, i128)]) -> u64 {
    product(&dims.iter().map(|dim| dim.0).collect_vec())
}

/// The type for positions among `count`.
pub(super) fn index_type(count: u64) -> ElementType {
    if count <= i32::MAX as u64 { ElementType::S32 } else { ElementType::S64 }
}

impl Graph {
    pub(super) fn view(&mut self, mut source: Array, base: i128, dims: Vec<(u64, i128)>) -> Array {
        let mut view = View { base, dims }.simplified();
        let (element, count) = (self.extent(source).element, count(&view.dims));
        if count == 0 || count > Shape::MAX_BYTES || self.extent(source).count > Shape::MAX_BYTES {
            return self.add_one(Kind::View(view), &[source], element, count);
        }
        let node = self.region.node(source);
        if let Kind::View(inner) = &node.kind {
            let whole = View { base: 0, dims: vec![(count, 0)] }.simplified();
            let flat = inner.dims.iter().all(|dim| dim.1 == 0);
            let merged = if flat {
                whole.through(inner, &self.offsets)
            } else {
                view.through(inner, &self.offsets)
            };
            if let Some(merged) = merged {
                (view, source) = (merged, node.operands[0]);
            }
        }
        if count == self.extent(source).count && matches!(view.dims[..], [] | [(_, 1)]) {
            return source;
        }
        self.add_one(Kind::View(view), &[source], element, count)
    }

    /// A scalar repeated `count` times. Any other array already has that count.
    pub(super) fn spread(&mut self, array: Array, count: u64) -> Array {
        if self.extent(array).count == count {
            array
        } else {
            self.view(array, 0, vec![(count, 0)])
        }
    }

    /// The scalar that an array is, or repeats.
    pub(super) fn as_scalar(&self, array: Array) -> Option<Array> {
        let node = self.region.node(array);
        let source = if matches!(node.kind, Kind::View(_)) { node.operands[0] } else { array };
        (self.extent(source).count == 1).then_some(source)
    }

    /// `count` elements, `stride` apart.
    pub(super) fn every(&mut self, source: Array, start: u64, count: u64, stride: u64) -> Array {
        self.view(source, start.into(), vec![(count, stride.into())])
    }

    /// `source_dims[i]` becomes dimension `map[i]` of `dims`.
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

    /// A row-major array in the order that a shape's layout gives it in memory.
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
        let (extent, count) = (self.extent(source), product(&padded));
        let array = if extent.count == 0 {
            self.spread(fill, count)
        } else if dims.iter().all(|dim| dim.1 == Padding::default()) {
            source
        } else {
            self.add_one(Kind::Pad(dims), &[source, fill], extent.element, count)
        };
        (array, padded)
    }

    pub(super) fn concatenate(&mut self, parts: &[Array], rows: u64) -> Array {
        let mut parts = parts.to_vec();
        let element = self.extent(parts[0]).element;
        parts.retain(|&part| self.extent(part).count > 0);
        while parts.len() > MAX_JOINED {
            parts = parts.chunks(MAX_JOINED).map(|some| self.concatenate(some, rows)).collect();
        }
        match parts[..] {
            [only] => only,
            _ => {
                let count = parts.iter().map(|&part| self.extent(part).count).sum();
                self.add_one(Kind::Concatenate { rows }, &parts, element, count)
            }
        }
    }
}

pub(in crate::lower) fn padded_size(size: u64, padding: Padding) -> u64 {
    let gaps = i128::from(size.saturating_sub(1)) * i128::from(padding.interior);
    (i128::from(size) + gaps + i128::from(padding.low) + i128::from(padding.high)).max(0) as u64
}

fn major_to_minor(shape: &Shape) -> Vec<usize> {
    shape.layout().iter().rev().copied().collect()
}
