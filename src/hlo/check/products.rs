//! Rules for sums of products: `dot` and `convolution`.

use super::checker::{Checked, Checker};
use super::family::{ANY, check_computable};
use super::shapes::{array, check_distinct_dims, check_one_per_dim, sizes_at, sizes_except};
use super::window::window_counts;
use crate::array::{ElementType, Shape};
use crate::hlo::attributes::{Convolution, DotDimensions};
use crate::hlo::limits::MAX_EXTENT;

/// A sort key for the order pred < integers < floats < complex numbers.
fn generality(element: ElementType) -> (bool, bool, bool) {
    (element.is_complex(), element.is_float(), element.is_integer())
}

impl Checker<'_> {
    /// The stated element type, or else the wider of the operands'.
    fn product_element(&self, lhs: &Shape, rhs: &Shape) -> Checked<ElementType> {
        let wider = std::cmp::max_by_key(lhs.element(), rhs.element(), |&element| {
            (generality(element), element.bits(), element.is_signed(), element)
        });
        let result = if self.stated.is_some() { self.stated_array()?.element() } else { wider };
        ensure!(
            generality(result) >= generality(wider),
            "products of {wider} cannot give {result}"
        );
        check_computable(result, ANY)?;
        Ok(result)
    }

    pub fn dot(&self, dot: &DotDimensions) -> Checked<Shape> {
        let [lhs, rhs] = self.arrays()?;
        let lhs_paired = [&dot.lhs_batch[..], &dot.lhs_contracting].concat();
        let rhs_paired = [&dot.rhs_batch[..], &dot.rhs_contracting].concat();
        check_distinct_dims("lhs_batch_dims and lhs_contracting_dims", &lhs_paired, lhs.rank())?;
        check_distinct_dims("rhs_batch_dims and rhs_contracting_dims", &rhs_paired, rhs.rank())?;
        for (role, left, right) in [
            ("batch", &dot.lhs_batch, &dot.rhs_batch),
            ("contracting", &dot.lhs_contracting, &dot.rhs_contracting),
        ] {
            ensure!(
                sizes_at(lhs.dims(), left) == sizes_at(rhs.dims(), right),
                "the {role} dimensions {left:?} of {lhs:#} and {right:?} of {rhs:#} differ in size"
            );
        }
        let dims = [
            sizes_at(lhs.dims(), &dot.lhs_batch),
            sizes_except(lhs.dims(), &lhs_paired),
            sizes_except(rhs.dims(), &rhs_paired),
        ];
        array(self.product_element(lhs, rhs)?, dims.concat())
    }

    pub fn convolution(&self, convolution: &Convolution) -> Checked<Shape> {
        let [input, kernel] = self.arrays()?;
        let Convolution { window, input_dims, kernel_dims, output_dims, .. } = convolution;
        // `dim_labels` names each spatial dimension with one digit.
        ensure!(window.len() <= 10, "takes at most 10 spatial dimensions");
        for (labels, shape) in [(input_dims, input), (kernel_dims, kernel), (output_dims, input)] {
            check_one_per_dim("dim_labels", labels, shape)?;
            check_distinct_dims("dim_labels", labels, shape.rank())?;
            ensure!(
                shape.rank() == window.len() + 2,
                "the window has {} dimensions, so {shape:#} must have two more",
                window.len()
            );
        }
        let input_sizes = sizes_at(input.dims(), input_dims);
        let kernel_sizes = sizes_at(kernel.dims(), kernel_dims);
        ensure!(
            window.iter().map(|dim| &dim.size).eq(&kernel_sizes[2..]),
            "the window must have the kernel's sizes {:?}",
            &kernel_sizes[2..]
        );
        let batch = grouped_batch(convolution, &input_sizes, &kernel_sizes)?;
        let sizes =
            [batch, kernel_sizes[0]].into_iter().chain(window_counts(window, &input_sizes[2..])?);
        let mut dims = vec![0; input.rank()];
        for (&dim, size) in output_dims.iter().zip(sizes) {
            dims[dim] = size;
        }
        array(self.product_element(input, kernel)?, dims)
    }
}

/// Checks that the group counts divide the batch and the features. Gives the result's batch size.
fn grouped_batch(convolution: &Convolution, input: &[u64], kernel: &[u64]) -> Checked<u64> {
    let (batch, features, outputs, kernel_features) = (input[0], input[1], kernel[0], kernel[1]);
    let &Convolution { feature_group_count, batch_group_count, .. } = convolution;
    for (name, groups, what, size) in [
        ("feature_group_count", feature_group_count, "input features", features),
        ("batch_group_count", batch_group_count, "batch size", batch),
    ] {
        ensure!((1..=MAX_EXTENT).contains(&groups), "{name} must be from 1 to 2^56");
        ensure!(size % groups == 0, "{name}={groups} does not divide the {what}, {size}");
        ensure!(
            outputs % groups == 0,
            "{name}={groups} does not divide the output features, {outputs}"
        );
    }
    ensure!(
        feature_group_count.min(batch_group_count) == 1,
        "cannot group both features and batch"
    );
    let group = features / feature_group_count;
    ensure!(
        group == kernel_features,
        "the kernel takes {kernel_features} input features, not {group}"
    );
    Ok(batch / batch_group_count)
}
