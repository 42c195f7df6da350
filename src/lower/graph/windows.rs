//! One description of the indexing of gather, scatter, dynamic-slice and dynamic-update-slice.

use crate::array::offset::row_major_strides;
use crate::hlo::{GatherDimensions, ScatterDimensions};

/// How the elements of a gather's result, or of a scatter's updates, map into the indexed array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Windows {
    /// The indexed array's dimensions.
    pub space: Vec<u64>,
    /// The dimensions of the result or the updates.
    pub dims: Vec<WindowsDim>,
    /// One for each dimension of the indexed array along which the indices move the window.
    pub starts: Vec<Start>,
    /// Whether a window that is out of bounds is clamped into the array, or else dropped.
    pub clamps: bool,
}

/// One dimension of a gather's result or of a scatter's updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WindowsDim {
    pub size: u64,
    /// The dimension of the indexed array that this one runs along, if any.
    pub along: Option<usize>,
    /// This dimension's stride in the array of indices. It is 0 within a window.
    pub index_stride: u64,
}

/// Where a window's start along one dimension comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Start {
    pub along: usize,
    /// Which of the node's index arrays holds the start, and its offset in the index vector.
    pub indices: usize,
    pub offset: u64,
    /// The greatest start at which the window fits.
    pub limit: u64,
}

/// The attributes that gather and scatter share under different names.
struct DimensionNumbers<'a> {
    window_dims: &'a [usize],
    dropped_dims: &'a [usize],
    start_map: &'a [usize],
    batching_dims: &'a [usize],
    index_batching_dims: &'a [usize],
    index_vector_dim: usize,
}

impl Windows {
    /// The one window of a dynamic slice, with a scalar start operand for each dimension.
    pub fn dynamic(space: &[u64], sizes: &[u64]) -> Windows {
        let dim = |(along, &size)| WindowsDim { size, along: Some(along), index_stride: 0 };
        let start = |along: usize| Start {
            along,
            indices: along,
            offset: 0,
            limit: space[along] - sizes[along],
        };
        Windows {
            space: space.to_vec(),
            dims: sizes.iter().enumerate().map(dim).collect(),
            starts: (0..space.len()).map(start).collect(),
            clamps: true,
        }
    }

    pub fn gather(space: &[u64], indices: &[u64], result: &[u64], d: &GatherDimensions) -> Windows {
        let numbers = DimensionNumbers {
            window_dims: &d.offset_dims,
            dropped_dims: &d.collapsed_slice_dims,
            start_map: &d.start_index_map,
            batching_dims: &d.operand_batching_dims,
            index_batching_dims: &d.start_indices_batching_dims,
            index_vector_dim: d.index_vector_dim,
        };
        Windows { clamps: true, ..Windows::new(space, indices, result, &numbers) }
    }

    pub fn scatter(
        space: &[u64],
        indices: &[u64],
        updates: &[u64],
        d: &ScatterDimensions,
    ) -> Windows {
        let numbers = DimensionNumbers {
            window_dims: &d.update_window_dims,
            dropped_dims: &d.inserted_window_dims,
            start_map: &d.scatter_dims_to_operand_dims,
            batching_dims: &d.input_batching_dims,
            index_batching_dims: &d.scatter_indices_batching_dims,
            index_vector_dim: d.index_vector_dim,
        };
        Windows::new(space, indices, updates, &numbers)
    }

    /// `count` single elements of a flat array, each with an index of its own.
    pub fn points(space: u64, count: u64) -> Windows {
        Windows {
            space: vec![space],
            dims: vec![WindowsDim { size: count, along: None, index_stride: 1 }],
            starts: vec![Start { along: 0, indices: 0, offset: 0, limit: space.saturating_sub(1) }],
            clamps: false,
        }
    }

    fn new(
        space: &[u64],
        indices: &[u64],
        sizes: &[u64],
        numbers: &DimensionNumbers<'_>,
    ) -> Windows {
        let index_strides = row_major_strides(indices);
        let implicit =
            |dim: &usize| numbers.dropped_dims.contains(dim) || numbers.batching_dims.contains(dim);
        let mut spanned = (0..space.len()).filter(|dim| !implicit(dim));
        let mut index_dims = (0..indices.len()).filter(|&dim| dim != numbers.index_vector_dim);
        let dim = |(dim, &size): (usize, &u64)| {
            if numbers.window_dims.contains(&dim) {
                return WindowsDim { size, along: spanned.next(), index_stride: 0 };
            }
            let index_dim = index_dims.next().unwrap_or_default();
            let pair = numbers.index_batching_dims.iter().position(|&other| other == index_dim);
            let along = pair.map(|pair| numbers.batching_dims[pair]);
            WindowsDim { size, along, index_stride: index_strides[index_dim] }
        };
        let dims = sizes.iter().enumerate().map(dim).collect();
        let mut windows =
            Windows { space: space.to_vec(), dims, starts: Vec::new(), clamps: false };
        let part_stride = index_strides.get(numbers.index_vector_dim).copied().unwrap_or(0);
        for (part, &along) in (0..).zip(numbers.start_map) {
            let limit = space[along].saturating_sub(windows.span(along));
            windows.starts.push(Start { along, indices: 0, offset: part * part_stride, limit });
        }
        windows
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.dims.iter().map(|dim| dim.size).collect()
    }

    /// How many positions a window covers along a dimension of the indexed array.
    pub fn span(&self, along: usize) -> u64 {
        self.dims.iter().find(|dim| dim.along == Some(along)).map_or(1, |dim| dim.size)
    }

    /// Whether at most one window can cover each element, whatever the indices are.
    pub fn is_single(&self) -> bool {
        self.dims.iter().all(|dim| dim.along.is_some() || dim.size == 1)
    }
}
