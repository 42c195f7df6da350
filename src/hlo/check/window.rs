//! Rules for sliding windows: `reduce-window`, `select-and-scatter`, and a convolution's window.

use super::checker::{Checked, Checker};
use super::movement::{dilated, padded};
use super::shapes::{check_one_per_dim, check_same_element, check_scalar, variadic_result};
use crate::array::Shape;
use crate::hlo::attributes::WindowDimension;
use crate::hlo::id::ComputationId;
use crate::hlo::limits::MAX_EXTENT;
use crate::hlo::value_shape::ValueShape;

impl Checker<'_> {
    pub fn reduce_window(
        &self,
        window: &[WindowDimension],
        reducer: ComputationId,
    ) -> Checked<ValueShape> {
        let inputs = self.reduced_inputs(reducer)?;
        variadic_result(&inputs, &pooled_dims(window, inputs[0])?)
    }

    pub fn select_and_scatter(
        &self,
        window: &[WindowDimension],
        select: ComputationId,
        scatter: ComputationId,
    ) -> Checked<Shape> {
        let [x, source, initial] = self.arrays()?;
        check_same_element(&[x, source])?;
        check_scalar("the initial value", initial, x.element())?;
        self.check_comparator(select, &[x])?;
        self.check_combiner(scatter, &[x])?;
        let dims = pooled_dims(window, x)?;
        ensure!(source.dims() == dims, "the source {source:#} must have the sizes {dims:?}");
        Ok(x.clone())
    }
}

/// The dimensions of the result of sliding a window over `x`.
fn pooled_dims(window: &[WindowDimension], x: &Shape) -> Checked<Vec<u64>> {
    check_one_per_dim("window", window, x)?;
    ensure!(!window.iter().any(|dim| dim.reversed), "only a convolution can reverse its window");
    window_counts(window, x.dims())
}

/// How many windows fit along each dimension.
pub fn window_counts(window: &[WindowDimension], sizes: &[u64]) -> Checked<Vec<u64>> {
    let volume = window.iter().fold(1u64, |volume, dim| volume.saturating_mul(dim.size));
    ensure!(volume <= MAX_EXTENT, "the window has more than 2^56 elements");
    window.iter().zip(sizes).map(|(dim, &size)| window_count(dim, size)).collect()
}

fn window_count(dim: &WindowDimension, size: u64) -> Checked<u64> {
    for (name, value) in [
        ("size", dim.size),
        ("stride", dim.stride),
        ("lhs_dilate", dim.base_dilation),
        ("rhs_dilate", dim.window_dilation),
    ] {
        ensure!((1..=MAX_EXTENT).contains(&value), "the window's {name} must be from 1 to 2^56");
    }
    let extent = padded(dilated(size, dim.base_dilation)?, dim.padding_low, dim.padding_high)?;
    let slack = extent - dilated(dim.size, dim.window_dilation)?;
    Ok(u64::try_from(slack).map_or(0, |slack| slack / dim.stride + 1))
}
