//! Rules for operations that move elements to positions known at compile time.

use super::checker::{Checked, Checker};
use super::shapes::{
    array, check_distinct_dims, check_one_per_dim, check_same_element, check_scalar, sizes_at,
    sizes_except,
};
use crate::array::Shape;
use crate::hlo::attributes::{Padding, SliceRange};
use crate::hlo::limits::MAX_EXTENT;

impl Checker<'_> {
    pub fn broadcast(&self, dimensions: &[usize]) -> Checked<Shape> {
        let ([x], result) = (self.arrays()?, self.stated_array()?);
        check_one_per_dim("dimensions", dimensions, x)?;
        check_distinct_dims("dimensions", dimensions, result.rank())?;
        ensure!(
            sizes_at(result.dims(), dimensions) == x.dims(),
            "dimensions {dimensions:?} of {result:#} do not have the sizes of {x:#}"
        );
        array(x.element(), result.dims())
    }

    pub fn reshape(&self) -> Checked<Shape> {
        let ([x], result) = (self.arrays()?, self.stated_array()?);
        let (from, to) = (x.element_count(), result.element_count());
        ensure!(from == to, "{x:#} has {from} elements, but {result:#} has {to}");
        array(x.element(), result.dims())
    }

    pub fn bitcast(&self) -> Checked<Shape> {
        let ([x], result) = (self.arrays()?, self.stated_array()?);
        let (from, to) = (x.bytes(), result.bytes());
        ensure!(from == to, "{x:#} takes {from} bytes, but {result:#} takes {to}");
        let (from, to) = (x.element(), result.element());
        ensure!(from == to || from.bits().min(to.bits()) >= 8, "cannot read {from} as {to}");
        Ok(result.clone())
    }

    pub fn transpose(&self, dimensions: &[usize]) -> Checked<Shape> {
        let [x] = self.arrays()?;
        check_one_per_dim("dimensions", dimensions, x)?;
        check_distinct_dims("dimensions", dimensions, x.rank())?;
        array(x.element(), sizes_at(x.dims(), dimensions))
    }

    pub fn reverse(&self, dimensions: &[usize]) -> Checked<Shape> {
        let [x] = self.arrays()?;
        check_distinct_dims("dimensions", dimensions, x.rank())?;
        Ok(x.clone())
    }

    pub fn slice(&self, ranges: &[SliceRange]) -> Checked<Shape> {
        let [x] = self.arrays()?;
        check_one_per_dim("slice", ranges, x)?;
        let mut dims = Vec::new();
        for (&SliceRange { start, limit, stride }, &size) in ranges.iter().zip(x.dims()) {
            ensure!(start <= limit && limit <= size, "[{start}:{limit}] is not within [0:{size}]");
            ensure!((1..=MAX_EXTENT).contains(&stride), "a stride must be from 1 to 2^56");
            dims.push((limit - start).div_ceil(stride));
        }
        array(x.element(), dims)
    }

    pub fn pad(&self, padding: &[Padding]) -> Checked<Shape> {
        let [x, value] = self.arrays()?;
        check_scalar("the padding value", value, x.element())?;
        check_one_per_dim("padding", padding, x)?;
        let mut dims = Vec::new();
        for (&Padding { low, high, interior }, &size) in padding.iter().zip(x.dims()) {
            let padded = padded(dilated(size, interior.saturating_add(1))?, low, high)?;
            ensure!(padded >= 0, "padding {low}_{high} leaves a dimension of size {padded}");
            dims.push(padded as u64);
        }
        array(x.element(), dims)
    }

    pub fn concatenate(&self, dimension: usize) -> Checked<Shape> {
        let parts = self.all_arrays()?;
        let first = parts.first().ok_or("takes at least one operand")?;
        check_same_element(&parts)?;
        check_distinct_dims("dimensions", &[dimension], first.rank())?;
        let others = |part: &Shape| (part.rank(), sizes_except(part.dims(), &[dimension]));
        let mut dims = first.dims().to_vec();
        for part in &parts[1..] {
            ensure!(
                others(part) == others(first),
                "operands {first:#} and {part:#} may differ only in dimension {dimension}"
            );
            dims[dimension] = dims[dimension].saturating_add(part.dims()[dimension]);
        }
        array(first.element(), dims)
    }
}

/// The extent of `size` elements that lie `distance` apart.
pub fn dilated(size: u64, distance: u64) -> Checked<i64> {
    let extent =
        size.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(distance).saturating_add(1));
    ensure!(
        extent.max(distance) <= MAX_EXTENT,
        "a dilated dimension spans more than 2^56 elements"
    );
    Ok(extent as i64)
}

/// An extent plus its padding. It is negative if negative padding crops more than the extent.
pub fn padded(extent: i64, low: i64, high: i64) -> Checked<i64> {
    ensure!(low.unsigned_abs().max(high.unsigned_abs()) <= MAX_EXTENT, "padding exceeds 2^56");
    Ok(low + extent + high)
}
