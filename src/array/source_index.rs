//! From an index of an operation's result to the index of the element that it came from.

use std::ops::Range;

use itertools::izip;

use super::index::{check_index_type, delinearize, digit, join_digits};
use super::{Index, IntoShape, Shape};
use crate::ir::ensure;
use crate::{Builder, Flags, Value};

/// # Source indices
///
/// `self` is an index of an operation's result, and `source` is the shape of its operand. Each
/// method gives the index in `source` of the same element. The offset is kept where the layouts
/// allow it.
impl Index {
    /// Through a reshape, which keeps the elements in row-major order.
    ///
    /// Only dimensions that mix take part in the same arithmetic: from `[2,3,20]` to `[6,4,5]`,
    /// `(i, j, k)` becomes `(3 * i + j, k / 5, k % 5)`.
    #[must_use]
    #[track_caller]
    pub fn source_of_reshape(&self, b: &Builder<'_>, source: impl IntoShape) -> Index {
        self.map(b, "source_of_reshape", source, |source| {
            self.check_count(source)?;
            Ok((self.reshaped(b, source), self.linear_for(source)))
        })
    }

    /// Through a bitcast, which keeps each element at its offset in memory.
    #[must_use]
    #[track_caller]
    pub fn source_of_bitcast(&self, b: &Builder<'_>, source: impl IntoShape) -> Index {
        self.map(b, "source_of_bitcast", source, |source| {
            self.check_count(source)?;
            let offset = self.offset_in(b, &self.shape);
            if self.linear.is_some() {
                return Ok((delinearize(b, offset, source), Some(offset)));
            }
            let major_first =
                |shape: &Shape| shape.layout().iter().rev().copied().collect::<Vec<_>>();
            let (ours, theirs) = (major_first(&self.shape), major_first(source));
            Ok((self.regrouped(b, &ours, source, &theirs), Some(offset)))
        })
    }

    /// Through a transpose, in which the result's dimension `i` is the source's `permutation[i]`.
    #[must_use]
    #[track_caller]
    pub fn source_of_transpose(
        &self,
        b: &Builder<'_>,
        source: impl IntoShape,
        permutation: &[usize],
    ) -> Index {
        self.map(b, "source_of_transpose", source, |source| {
            let permutes = permutation.len() == source.rank() && source.has_distinct(permutation);
            ensure!(
                permutes
                    && permutation.iter().map(|&dim| &source.dims()[dim]).eq(self.shape.dims()),
                "{permutation:?} does not turn {source:#} into {:#}",
                self.shape
            );
            let mut inverse = vec![0; source.rank()];
            for (ours, &theirs) in permutation.iter().enumerate() {
                inverse[theirs] = ours;
            }
            Ok(self.picked(b, source, &inverse))
        })
    }

    /// Through a broadcast, in which the source's dimension `i` is the result's `dims[i]`. A source
    /// dimension of size 1 may stretch.
    #[must_use]
    #[track_caller]
    pub fn source_of_broadcast(
        &self,
        b: &Builder<'_>,
        source: impl IntoShape,
        dims: &[usize],
    ) -> Index {
        self.map(b, "source_of_broadcast", source, |source| {
            check_dimensions(dims, &self.shape)?;
            let fits = |(&dim, &size): (&usize, &u64)| size == 1 || size == self.shape.dims()[dim];
            ensure!(
                dims.len() == source.rank() && dims.iter().zip(source.dims()).all(fits),
                "{dims:?} does not place {source:#} in {:#}",
                self.shape
            );
            Ok(self.picked(b, source, dims))
        })
    }

    /// Through a slice: each coordinate becomes `start + coordinate * stride`.
    #[must_use]
    #[track_caller]
    pub fn source_of_slice(
        &self,
        b: &Builder<'_>,
        source: impl IntoShape,
        starts: &[u64],
        strides: &[u64],
    ) -> Index {
        self.map(b, "source_of_slice", source, |source| {
            let rank = self.shape.rank();
            let ranks = [source.rank(), starts.len(), strides.len()];
            ensure!(ranks == [rank; 3], "the source, starts and strides must have rank {rank}");
            let exact = b.with(Flags::NO_WRAP);
            let dims = izip!(&self.coordinates, self.shape.dims(), source.dims(), starts, strides);
            let coordinates = dims.map(|(&at, &size, &limit, &start, &stride)| {
                let span =
                    size.checked_sub(1).map_or(0, |n| n.saturating_mul(stride).saturating_add(1));
                let fits = stride > 0 && start.saturating_add(span) <= limit;
                ensure!(fits, "{size} elements from {start} by {stride} are no slice of {limit}");
                Ok(exact.add(exact.mul(at, if size > 1 { stride } else { 1 }), start))
            });
            Ok((coordinates.collect::<Result<Vec<_>, _>>()?, None))
        })
    }

    /// Through a reversal of some dimensions.
    #[must_use]
    #[track_caller]
    pub fn source_of_reverse(
        &self,
        b: &Builder<'_>,
        source: impl IntoShape,
        dims: &[usize],
    ) -> Index {
        self.map(b, "source_of_reverse", source, |source| {
            self.check_dims(source)?;
            check_dimensions(dims, source)?;
            let mut coordinates = self.coordinates.clone();
            for &dim in dims.iter().filter(|&&dim| source.dims()[dim] > 1) {
                coordinates[dim] = b.sub(source.dims()[dim] - 1, coordinates[dim]);
            }
            let unmoved = coordinates == self.coordinates;
            Ok((coordinates, self.linear_for(source).filter(|_| unmoved)))
        })
    }

    #[track_caller]
    fn map(
        &self,
        b: &Builder<'_>,
        call: &str,
        source: impl IntoShape,
        map: impl FnOnce(&Shape) -> Result<(Vec<Value>, Option<Value>), String>,
    ) -> Index {
        let index = Index::build(b, call, source, |source| {
            check_index_type(self.ty, source)?;
            map(source).map(|(coordinates, linear)| (self.ty, coordinates, linear))
        });
        Index { multiple: self.multiple_of(index.linear), ..index }
    }

    fn check_count(&self, source: &Shape) -> Result<(), String> {
        let same = self.shape.element_count() == source.element_count();
        ensure!(same, "{source:#} and {:#} differ in their element counts", self.shape);
        Ok(())
    }

    fn reshaped(&self, b: &Builder<'_>, source: &Shape) -> Vec<Value> {
        if let Some(offset) = self.linear_for(source) {
            return delinearize(b, offset, source);
        }
        let logical = |shape: &Shape| (0..shape.rank()).collect::<Vec<_>>();
        self.regrouped(b, &logical(&self.shape), source, &logical(source))
    }

    /// The coordinates in `source` of the element with the same rank, where each shape's elements
    /// are ranked by its dimensions in the given order.
    fn regrouped(
        &self,
        b: &Builder<'_>,
        ours: &[usize],
        source: &Shape,
        theirs: &[usize],
    ) -> Vec<Value> {
        let mut coordinates = vec![b.zero(self.ty); source.rank()];
        if source.element_count() == 0 {
            return coordinates;
        }
        let sizes = |shape: &Shape, order: &[usize]| {
            order.iter().map(|&dim| shape.dims()[dim]).collect::<Vec<_>>()
        };
        for (from, to, count) in common_factors(&sizes(&self.shape, ours), &sizes(source, theirs)) {
            let digits =
                ours[from].iter().map(|&dim| (self.coordinates[dim], self.shape.dims()[dim]));
            let (number, mut stride) = (join_digits(b, self.ty, digits), count);
            for &dim in &theirs[to] {
                stride /= source.dims()[dim];
                coordinates[dim] = digit(b, number, count, stride, source.dims()[dim]);
            }
        }
        coordinates
    }

    /// The index whose coordinate `i` is our coordinate `dims[i]`. Its offset follows from ours if
    /// those dimensions lie together in our memory, in the order that they have in the source's.
    fn picked(
        &self,
        b: &Builder<'_>,
        source: &Shape,
        dims: &[usize],
    ) -> (Vec<Value>, Option<Value>) {
        let pick = |(&dim, &size)| if size == 1 { b.zero(self.ty) } else { self.coordinates[dim] };
        let coordinates = dims.iter().zip(source.dims()).map(pick).collect::<Vec<_>>();
        let (ours, count) = (self.shape.strides(), self.shape.element_count());
        let linear = self.linear.filter(|_| count > 0).and_then(|offset| {
            let strides = izip!(dims, source.dims(), source.strides()).filter(|dim| *dim.1 > 1);
            let strides = strides.map(|(&dim, _, theirs)| (ours[dim], theirs)).collect::<Vec<_>>();
            let least = strides.iter().map(|&(ours, _)| ours).min().unwrap_or(1);
            let together =
                strides.iter().all(|&(ours, theirs)| theirs.checked_mul(least) == Some(ours));
            together.then(|| digit(b, offset, count, least, source.element_count()))
        });
        (coordinates, linear)
    }
}

/// Checks that each of `dims` is a dimension of the shape, and is listed once.
pub(super) fn check_dimensions(dims: &[usize], shape: &Shape) -> Result<(), String> {
    ensure!(shape.has_distinct(dims), "{dims:?} are not distinct dimensions of {shape:#}");
    Ok(())
}

/// Cuts two lists of positive sizes with one product wherever their running products agree. Gives
/// the two parts of each group, and its product.
fn common_factors(left: &[u64], right: &[u64]) -> Vec<(Range<usize>, Range<usize>, u64)> {
    let (mut groups, mut i, mut j) = (Vec::new(), 0, 0);
    while i < left.len() {
        let (first_i, first_j, mut ours, mut theirs) = (i, j, left[i], 1);
        i += 1;
        while ours != theirs {
            if ours < theirs {
                (ours, i) = (ours * left[i], i + 1);
            } else {
                (theirs, j) = (theirs * right[j], j + 1);
            }
        }
        groups.push((first_i..i, first_j..j, ours));
    }
    groups
}
