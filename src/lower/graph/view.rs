//! Strided views, which stand for every broadcast, slice, transpose and reversal.

use itertools::Itertools;

use super::shape::product;
use crate::array::offset::{Offset, Offsets, row_major_strides};

/// An array whose element at row-major coordinates `c` is the source's at `base + Σ c * stride`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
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

    /// The widest power-of-two vectors of the view that are aligned vectors of the source. `None`
    /// unless the minor stride is 1.
    pub fn alignment(&self) -> Option<u64> {
        let (&(size, _), others) = self.dims.split_last().filter(|(minor, _)| minor.1 == 1)?;
        let steps = others.iter().fold(self.base, |bits, dim| bits | dim.1 | i128::from(size));
        1u64.checked_shl(steps.trailing_zeros())
    }

    /// The same view with no dimension of size 1, and with neighbours merged where they can be.
    pub fn simplified(self) -> View {
        let dims = self.dims.into_iter().filter(|dim| dim.0 != 1).coalesce(|major, minor| {
            let adjacent = minor.1.checked_mul(minor.0.into()) == Some(major.1);
            if adjacent { Ok((product(&[major.0, minor.0]), minor.1)) } else { Err((major, minor)) }
        });
        View { base: self.base, dims: dims.collect() }
    }

    /// This view of `inner` as one view of `inner`'s source, if strides can express it.
    pub fn composed(&self, inner: &View, offsets: &Offsets) -> Option<View> {
        self.through(inner, offsets).map(View::simplified)
    }

    /// The same, with this view's own dimensions.
    pub fn through(&self, inner: &View, offsets: &Offsets) -> Option<View> {
        let coordinates: Vec<Offset> =
            self.dims.iter().map(|dim| offsets.variable(dim.0)).collect();
        let strides = self.dims.iter().map(|dim| dim.1);
        let middle = offsets.linear(coordinates.iter().copied().zip(strides), self.base);
        let source = offsets.sum(inner.source(offsets, middle));
        let mut dims: Vec<_> = self.dims.iter().map(|dim| (dim.0, 0)).collect();
        for &(atom, stride) in &source.terms {
            dims[coordinates.iter().position(|&c| offsets.as_atom(c) == Some(atom))?].1 = stride;
        }
        Some(View { base: source.constant, dims })
    }

    /// The view that undoes this one, if this one only reorders all `count` elements of its source.
    pub fn inverse(&self, count: u64) -> Option<View> {
        let own = row_major_strides(&self.sizes());
        let dims = self.dims.iter().zip(own).sorted_by_key(|(dim, _)| -dim.1).collect_vec();
        let inverse = View {
            base: 0,
            dims: dims.iter().map(|(dim, own)| (dim.0, i128::from(*own))).collect(),
        };
        let dense = row_major_strides(&inverse.sizes()).into_iter().map(i128::from);
        let reorders = self.base == 0
            && product(&self.sizes()) == count
            && dense.eq(dims.iter().map(|it| it.0.1));
        reorders.then_some(inverse)
    }
}
