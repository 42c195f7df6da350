//! Maps an index of an operation's result to the index of the same element in its operand, for
//! the operations that only move elements: reshape, bitcast, transpose, broadcast, slice, reverse.

use std::ops::Range;

use itertools::{Itertools, izip};

use super::index::{Index, check_index_type, delinearize, digit, join_digits};
use super::shape::{IntoShape, Shape};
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
    /// Each group of merged or split dimensions is computed by itself: from `[2,3,20]` to
    /// `[6,4,5]`, `(i, j, k)` becomes `(3 * i + j, k / 5, k % 5)`.
    #[must_use]
    #[track_caller]
    pub fn source_of_reshape(&self, b: &Builder<'_>, source: impl IntoShape) -> Index {
        self.map(b, "source_of_reshape", source, |source| {
            self.check_element_count(source)?;
            if let Some(offset) = self.linear_for(source) {
                return Ok((delinearize(b, offset, source), Some(offset)));
            }
            let [from, to] = [&self.shape, source].map(|shape| (0..shape.rank()).collect_vec());
            Ok((self.reshape_coordinates(b, &from, source, &to), None))
        })
    }

    /// Through a bitcast, which keeps each element at its offset in memory.
    #[must_use]
    #[track_caller]
    pub fn source_of_bitcast(&self, b: &Builder<'_>, source: impl IntoShape) -> Index {
        self.map(b, "source_of_bitcast", source, |source| {
            self.check_element_count(source)?;
            let offset = self.offset_in(b, &self.shape);
            if self.linear.is_some() {
                return Ok((delinearize(b, offset, source), Some(offset)));
            }
            let [from, to] =
                [&self.shape, source].map(|shape| shape.major_to_minor().collect_vec());
            Ok((self.reshape_coordinates(b, &from, source, &to), Some(offset)))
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
            let permutes =
                permutation.len() == source.rank() && source.has_distinct_dims(permutation);
            ensure!(
                permutes
                    && permutation.iter().map(|&dim| &source.dims()[dim]).eq(self.shape.dims()),
                "{permutation:?} does not turn {source:#} into {:#}",
                self.shape
            );
            let mut inverse = vec![0; source.rank()];
            for (result_dim, &source_dim) in permutation.iter().enumerate() {
                inverse[source_dim] = result_dim;
            }
            Ok(self.select_dims(b, source, &inverse))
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
            self.shape.check_distinct_dims(dims)?;
            let fits = |(&dim, &size): (&usize, &u64)| size == 1 || size == self.shape.dims()[dim];
            ensure!(
                dims.len() == source.rank() && dims.iter().zip(source.dims()).all(fits),
                "{dims:?} does not place {source:#} in {:#}",
                self.shape
            );
            Ok(self.select_dims(b, source, dims))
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
            let no_wrap = b.with(Flags::NO_WRAP);
            let dims = izip!(&self.coordinates, self.shape.dims(), source.dims(), starts, strides);
            let coordinates = dims.map(|(&at, &size, &limit, &start, &stride)| {
                let span =
                    size.checked_sub(1).map_or(0, |n| n.saturating_mul(stride).saturating_add(1));
                let fits = stride > 0 && start.saturating_add(span) <= limit;
                ensure!(fits, "{size} elements from {start} by {stride} are no slice of {limit}");
                Ok(no_wrap.add(no_wrap.mul(at, if size > 1 { stride } else { 1 }), start))
            });
            Ok((coordinates.try_collect()?, None))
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
            source.check_distinct_dims(dims)?;
            let mut coordinates = self.coordinates.clone();
            for &dim in dims.iter().filter(|&&dim| source.dims()[dim] > 1) {
                coordinates[dim] = b.sub(source.dims()[dim] - 1, coordinates[dim]);
            }
            let unmoved = coordinates == self.coordinates;
            Ok((coordinates, self.linear_for(source).filter(|_| unmoved)))
        })
    }

    /// Makes an index of `source` from the coordinates and offset that `map` computes.
    #[track_caller]
    fn map(
        &self,
        b: &Builder<'_>,
        call: &str,
        source: impl IntoShape,
        map: impl FnOnce(&Shape) -> Result<(Vec<Value>, Option<Value>), String>,
    ) -> Index {
        Index::build(b, call, source, |source| {
            self.shape.check_static()?;
            check_index_type(self.ty, source)?;
            map(source).map(|(coordinates, linear)| (self.ty, coordinates, linear))
        })
    }

    fn check_element_count(&self, source: &Shape) -> Result<(), String> {
        let same = self.shape.element_count() == source.element_count();
        ensure!(same, "{source:#} and {:#} differ in their element counts", self.shape);
        Ok(())
    }

    /// The coordinates in `source` of the element at the same position, when both shapes are
    /// flattened with their dimensions in the given orders, most significant first.
    fn reshape_coordinates(
        &self,
        b: &Builder<'_>,
        result_order: &[usize],
        source: &Shape,
        source_order: &[usize],
    ) -> Vec<Value> {
        let mut coordinates = vec![b.zero(self.ty); source.rank()];
        if source.element_count() == 0 {
            return coordinates;
        }
        let result_sizes = result_order.iter().map(|&dim| self.shape.dims()[dim]).collect_vec();
        let source_sizes = source_order.iter().map(|&dim| source.dims()[dim]).collect_vec();
        for (from, to, count) in common_factors(&result_sizes, &source_sizes) {
            let digits = result_order[from]
                .iter()
                .map(|&dim| (self.coordinates[dim], self.shape.dims()[dim]));
            let (number, mut stride) = (join_digits(b, self.ty, digits), count);
            for &dim in &source_order[to] {
                stride /= source.dims()[dim];
                coordinates[dim] = digit(b, number, count, stride, source.dims()[dim]);
            }
        }
        coordinates
    }

    /// The coordinates and offset in `source`, whose dimension `i` is the result's `dims[i]`.
    ///
    /// There is an offset if those dimensions are contiguous in the result and in the source's
    /// order. Their strides are then the source's times one factor.
    fn select_dims(
        &self,
        b: &Builder<'_>,
        source: &Shape,
        dims: &[usize],
    ) -> (Vec<Value>, Option<Value>) {
        let pick = |(&dim, &size)| if size == 1 { b.zero(self.ty) } else { self.coordinates[dim] };
        let coordinates = dims.iter().zip(source.dims()).map(pick).collect();
        let (result_strides, count) = (self.shape.strides(), self.shape.element_count());
        let linear = self.linear.filter(|_| count > 0).and_then(|offset| {
            let strides = izip!(dims, source.dims(), source.strides())
                .filter(|&(_, &size, _)| size > 1)
                .map(|(&dim, _, in_source)| (result_strides[dim], in_source))
                .collect_vec();
            let factor = strides.iter().map(|&(in_result, _)| in_result).min().unwrap_or(1);
            let contiguous = strides
                .iter()
                .all(|&(in_result, in_source)| in_source.checked_mul(factor) == Some(in_result));
            contiguous.then(|| digit(b, offset, count, factor, source.element_count()))
        });
        (coordinates, linear)
    }
}

/// Splits two lists of positive sizes with the same product into the smallest groups whose
/// products agree. Gives each group's range in `left`, its range in `right`, and its product.
fn common_factors(left: &[u64], right: &[u64]) -> Vec<(Range<usize>, Range<usize>, u64)> {
    let (mut groups, mut i, mut j) = (Vec::new(), 0, 0);
    while i < left.len() {
        let (first_i, first_j) = (i, j);
        let (mut left_product, mut right_product) = (left[i], 1);
        i += 1;
        while left_product != right_product {
            if left_product < right_product {
                left_product *= left[i];
                i += 1;
            } else {
                right_product *= right[j];
                j += 1;
            }
        }
        groups.push((first_i..i, first_j..j, left_product));
    }
    groups
}
