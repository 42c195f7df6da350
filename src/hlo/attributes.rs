//! The structured attributes of operations. Fields carry the names of XLA's operation semantics.
//!
//! To make a `#[non_exhaustive]` struct, start from its `Default` or `From` and set its fields.

/// The relation that `compare` tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Equal.
    Eq,
    /// Not equal, which is true of NaN.
    Ne,
    /// Less than.
    Lt,
    /// Less than or equal.
    Le,
    /// Greater than.
    Gt,
    /// Greater than or equal.
    Ge,
}

impl Direction {
    pub(super) const NAMES: [(&str, Direction); 6] = [
        ("EQ", Self::Eq),
        ("NE", Self::Ne),
        ("LT", Self::Lt),
        ("LE", Self::Le),
        ("GT", Self::Gt),
        ("GE", Self::Ge),
    ];
}

/// The attributes of `compare`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Comparison {
    /// The relation.
    pub direction: Direction,
    /// Whether floats are ordered as by [`f32::total_cmp`].
    pub total_order: bool,
}

impl From<Direction> for Comparison {
    fn from(direction: Direction) -> Self {
        Comparison { direction, total_order: false }
    }
}

/// What `slice` takes of one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceRange {
    /// The first position.
    pub start: u64,
    /// One past the last position.
    pub limit: u64,
    /// The distance between positions.
    pub stride: u64,
}

/// What `pad` adds to one dimension. Negative edges crop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Padding {
    /// Elements before the first.
    pub low: i64,
    /// Elements after the last.
    pub high: i64,
    /// Elements between each pair of neighbours.
    pub interior: u64,
}

/// A sliding window along one dimension. The default covers one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowDimension {
    /// Elements in the window.
    pub size: u64,
    /// The distance between windows.
    pub stride: u64,
    /// Padding before the operand.
    pub padding_low: i64,
    /// Padding after the operand.
    pub padding_high: i64,
    /// The distance between the operand's elements: `lhs_dilate`.
    pub base_dilation: u64,
    /// The distance between the window's elements: `rhs_dilate`.
    pub window_dilation: u64,
    /// Whether a convolution reads its kernel backwards: `rhs_reversal`.
    pub reversed: bool,
}

impl Default for WindowDimension {
    fn default() -> Self {
        WindowDimension {
            size: 1,
            stride: 1,
            padding_low: 0,
            padding_high: 0,
            base_dilation: 1,
            window_dilation: 1,
            reversed: false,
        }
    }
}

/// The attributes of `gather`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GatherDimensions {
    /// The result's dimensions that run along a slice.
    pub offset_dims: Vec<usize>,
    /// The operand's dimensions of slice size 1 that the result leaves out.
    pub collapsed_slice_dims: Vec<usize>,
    /// The operand dimension that each part of a start index addresses.
    pub start_index_map: Vec<usize>,
    /// The operand's dimensions that pair with `start_indices_batching_dims`.
    pub operand_batching_dims: Vec<usize>,
    /// The indices' dimensions that pair with `operand_batching_dims`.
    pub start_indices_batching_dims: Vec<usize>,
    /// The indices' dimension that holds a start index. If it equals their rank, each start index
    /// is a single number.
    pub index_vector_dim: usize,
    /// The slice's size along each operand dimension.
    pub slice_sizes: Vec<u64>,
}

/// The attributes of `scatter`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ScatterDimensions {
    /// The updates' dimensions that run along a window.
    pub update_window_dims: Vec<usize>,
    /// The operand's dimensions of window size 1 that the updates leave out.
    pub inserted_window_dims: Vec<usize>,
    /// The operand dimension that each part of a start index addresses.
    pub scatter_dims_to_operand_dims: Vec<usize>,
    /// The operand's dimensions that pair with `scatter_indices_batching_dims`.
    pub input_batching_dims: Vec<usize>,
    /// The indices' dimensions that pair with `input_batching_dims`.
    pub scatter_indices_batching_dims: Vec<usize>,
    /// The indices' dimension that holds a start index. If it equals their rank, each start index
    /// is a single number.
    pub index_vector_dim: usize,
    /// A promise that no two updates reach the same element.
    pub unique_indices: bool,
}

/// The attributes of `dot`. The result has the batch dimensions, then the free ones of each side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DotDimensions {
    /// The left operand's batch dimensions.
    pub lhs_batch: Vec<usize>,
    /// The right operand's batch dimensions.
    pub rhs_batch: Vec<usize>,
    /// The left operand's dimensions that are summed over.
    pub lhs_contracting: Vec<usize>,
    /// The right operand's dimensions that are summed over.
    pub rhs_contracting: Vec<usize>,
}

/// The attributes of `convolution`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Convolution {
    /// The window along each spatial dimension.
    pub window: Vec<WindowDimension>,
    /// The input's batch dimension, its feature dimension, then its spatial ones.
    pub input_dims: Vec<usize>,
    /// The kernel's output-feature dimension, its input-feature dimension, then its spatial ones.
    pub kernel_dims: Vec<usize>,
    /// The result's batch dimension, its feature dimension, then its spatial ones.
    pub output_dims: Vec<usize>,
    /// The number of groups that the input features fall into.
    pub feature_group_count: u64,
    /// The number of groups that the input batch falls into.
    pub batch_group_count: u64,
}

/// No spatial dimensions and one group, which is a product of matrices.
impl Default for Convolution {
    fn default() -> Self {
        Convolution {
            window: Vec::new(),
            input_dims: vec![0, 1],
            kernel_dims: vec![1, 0],
            output_dims: vec![0, 1],
            feature_group_count: 1,
            batch_group_count: 1,
        }
    }
}

/// The generator behind `rng-bit-generator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RngAlgorithm {
    /// `rng_three_fry`.
    ThreeFry,
    /// `rng_philox`, which `rng_default` also means.
    Philox,
}
