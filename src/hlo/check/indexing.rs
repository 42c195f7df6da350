//! Rules for operations with run-time indices: dynamic slices, `gather` and `scatter`.

use super::checker::{Checked, Checker};
use super::shapes::{
    array, check_distinct_dims, check_one_per_dim, check_same_dims, check_same_element, sizes_at,
    sizes_except, variadic_result,
};
use crate::array::Shape;
use crate::hlo::attributes::{GatherDimensions, ScatterDimensions};
use crate::hlo::id::ComputationId;
use crate::hlo::value_shape::ValueShape;

/// An attribute's name, for messages, and the dimensions that it lists.
type Named<'a> = (&'static str, &'a [usize]);

/// The dimension numbers that `gather` and `scatter` share under different names. They say how
/// indices address windows of an operand.
struct Addressing<'a> {
    window: Named<'a>,
    collapsed: Named<'a>,
    index_map: Named<'a>,
    operand_batch: Named<'a>,
    indices_batch: Named<'a>,
    index_vector_dim: usize,
}

impl Addressing<'_> {
    /// Checks the dimension numbers. Gives the sizes of `indices` without `index_vector_dim`: there
    /// is one window for each position in those.
    fn check(&self, operand: &Shape, indices: &Shape) -> Checked<Vec<u64>> {
        let &Self { window, collapsed, index_map, operand_batch, indices_batch, .. } = self;
        ensure!(indices.element().is_integer(), "the indices must be integers, not {indices:#}");
        let vector_dim = self.index_vector_dim;
        ensure!(vector_dim <= indices.rank(), "index_vector_dim is out of range for {indices:#}");
        let (parts, mapped) = (*indices.dims().get(vector_dim).unwrap_or(&1), index_map.1.len());
        ensure!(
            parts == mapped as u64,
            "an index has {parts} parts, but {} has {mapped}",
            index_map.0
        );

        for (name, dims) in [collapsed, index_map] {
            let both = [dims, operand_batch.1].concat();
            check_distinct_dims(&format!("{name} and {}", operand_batch.0), &both, operand.rank())?;
        }
        check_distinct_dims(indices_batch.0, indices_batch.1, indices.rank())?;
        ensure!(
            !indices_batch.1.contains(&vector_dim),
            "{} holds index_vector_dim",
            indices_batch.0
        );
        ensure!(
            sizes_at(operand.dims(), operand_batch.1) == sizes_at(indices.dims(), indices_batch.1),
            "{} of {operand:#} and {} of {indices:#} differ in size",
            operand_batch.0,
            indices_batch.0
        );

        let batch_sizes = sizes_except(indices.dims(), &[vector_dim]);
        let kept = operand.rank() - self.dropped().len();
        ensure!(window.1.len() == kept, "{} must have {kept} entries for {operand:#}", window.0);
        check_distinct_dims(window.0, window.1, batch_sizes.len() + kept)?;
        for (name, dims) in [window, collapsed] {
            ensure!(dims.is_sorted(), "{name} must be sorted");
        }
        Ok(batch_sizes)
    }

    /// The operand's dimensions that a window does not have.
    fn dropped(&self) -> Vec<usize> {
        [self.collapsed.1, self.operand_batch.1].concat()
    }
}

impl Checker<'_> {
    pub fn dynamic_slice(&self, sizes: &[u64]) -> Checked<Shape> {
        let [x, starts @ ..] = &self.all_arrays()?[..] else {
            return Err("takes an operand and its starts".to_owned());
        };
        check_starts(starts, x)?;
        check_fits("dynamic_slice_sizes", sizes, x)?;
        array(x.element(), sizes)
    }

    pub fn dynamic_update_slice(&self) -> Checked<Shape> {
        let [x, update, ref starts @ ..] = self.all_arrays()?[..] else {
            return Err("takes an operand, an update and its starts".to_owned());
        };
        check_same_element(&[x, update])?;
        check_starts(starts, x)?;
        check_fits("the update's sizes", update.dims(), x)?;
        Ok(x.clone())
    }

    pub fn gather(&self, gather: &GatherDimensions) -> Checked<Shape> {
        let [x, indices] = self.arrays()?;
        let addressing = Addressing {
            window: ("offset_dims", &gather.offset_dims),
            collapsed: ("collapsed_slice_dims", &gather.collapsed_slice_dims),
            index_map: ("start_index_map", &gather.start_index_map),
            operand_batch: ("operand_batching_dims", &gather.operand_batching_dims),
            indices_batch: ("start_indices_batching_dims", &gather.start_indices_batching_dims),
            index_vector_dim: gather.index_vector_dim,
        };
        let mut dims = addressing.check(x, indices)?;
        let (sizes, dropped) = (&gather.slice_sizes, addressing.dropped());
        check_fits("slice_sizes", sizes, x)?;
        for (&dim, size) in gather.offset_dims.iter().zip(sizes_except(sizes, &dropped)) {
            dims.insert(dim, size);
        }
        for dim in dropped {
            let is_unit = sizes[dim] == 1 || sizes[dim] == 0 && dims.contains(&0);
            ensure!(is_unit, "the result leaves dimension {dim} out, so its slice size must be 1");
        }
        array(x.element(), dims)
    }

    pub fn scatter(
        &self,
        scatter: &ScatterDimensions,
        combiner: ComputationId,
    ) -> Checked<ValueShape> {
        let operands = self.all_arrays()?;
        let count = operands.len() / 2;
        let is_complete = count > 0 && operands.len() % 2 == 1;
        ensure!(is_complete, "takes some arrays, the indices, and an update for each array");
        let (inputs, indices, updates) =
            (&operands[..count], operands[count], &operands[count + 1..]);
        check_same_dims(inputs)?;
        check_same_dims(updates)?;
        inputs
            .iter()
            .zip(updates)
            .try_for_each(|(input, update)| check_same_element(&[input, update]))?;
        self.check_combiner(combiner, inputs)?;

        let (x, update, window_dims) = (inputs[0], updates[0], &scatter.update_window_dims);
        let addressing = Addressing {
            window: ("update_window_dims", window_dims),
            collapsed: ("inserted_window_dims", &scatter.inserted_window_dims),
            index_map: ("scatter_dims_to_operand_dims", &scatter.scatter_dims_to_operand_dims),
            operand_batch: ("input_batching_dims", &scatter.input_batching_dims),
            indices_batch: (
                "scatter_indices_batching_dims",
                &scatter.scatter_indices_batching_dims,
            ),
            index_vector_dim: scatter.index_vector_dim,
        };
        let batch_sizes = addressing.check(x, indices)?;
        ensure!(
            update.rank() == batch_sizes.len() + window_dims.len()
                && sizes_except(update.dims(), window_dims) == batch_sizes,
            "the updates {update:#} must have the sizes {batch_sizes:?} of the indices outside \
             update_window_dims {window_dims:?}"
        );
        let window = sizes_at(update.dims(), window_dims);
        let room = sizes_except(x.dims(), &addressing.dropped());
        let fits = window.iter().zip(room).all(|(&size, room)| size <= room);
        ensure!(fits, "a window of sizes {window:?} does not fit in {x:#}");
        variadic_result(inputs, x.dims())
    }
}

fn check_starts(starts: &[&Shape], x: &Shape) -> Checked<()> {
    check_one_per_dim("the starts", starts, x)?;
    for start in starts {
        let is_index = start.rank() == 0 && start.element().is_integer();
        ensure!(is_index, "a start must be a scalar integer, not {start:#}");
    }
    check_same_element(starts)
}

fn check_fits(what: &str, sizes: &[u64], x: &Shape) -> Checked<()> {
    check_one_per_dim(what, sizes, x)?;
    ensure!(
        sizes.iter().zip(x.dims()).all(|(a, b)| a <= b),
        "{what} {sizes:?} do not fit in {x:#}"
    );
    Ok(())
}
