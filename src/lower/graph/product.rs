//! The nodes that multiply matrices, and the size of their tiles.

use super::node::RegionId;
use super::view::View;
use crate::array::ElementType;

/// What multiplies the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Multiplier {
    /// The factors have the type of the sums.
    Scalar,
    TensorCores,
    /// Tensor cores, on `f32`.
    Tf32,
}

/// The batched matrix product of `[batch, m, k]` and `[batch, k, n]`, converted to the output's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Product {
    pub batch: u64,
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub sum: ElementType,
    pub multiplier: Multiplier,
    /// The rows and columns that a block computes.
    pub tile: [u64; 2],
    /// Among how many blocks `k` is divided. The output is `[parts, batch, m, n]`.
    pub parts: u64,
    /// From some matrix of the batch on, both factors are zero past a smaller `k`.
    pub shorter: Option<(u64, u64)>,
    /// These views, in turn, lead from an element's row-major offset to where it is stored.
    pub layout: Vec<View>,
}

/// `softmax(score(Q * K, extras)) * V`, for each matrix of a batch. The output is `[batch, queries, width]`.
///
/// The operands are `Q` as `[batch, queries, depth]`, `K` as `[batch, depth, keys]`, `V` as
/// `[batch, keys, width]`, and then the extras, such as a mask, as `[batch, queries, keys]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Attention {
    pub batch: u64,
    pub queries: u64,
    pub keys: u64,
    pub depth: u64,
    pub width: u64,
    /// A region on scalars, from `f32` and the extras to `f32`.
    pub score: RegionId,
    /// For each of the two products.
    pub multipliers: [Multiplier; 2],
    /// As for a [`Product`].
    pub layout: Vec<View>,
}

/// A launch with fewer blocks leaves part of a large GPU idle.
const BLOCKS_TO_FILL: u64 = 128;
/// The fewest terms for each block at which dividing `k` pays for summing the parts.
const MIN_PART: u64 = 512;

impl Product {
    /// Takes the largest tile that leaves enough blocks, and divides `k` if even a small one does not.
    pub fn new([batch, m, n, k]: [u64; 4], sum: ElementType, multiplier: Multiplier) -> Product {
        let blocks = |[rows, columns]: [u64; 2]| {
            super::product(&[batch, m.div_ceil(rows), n.div_ceil(columns)])
        };
        let up_to = |most: u64| [m, n].map(|side| side.min(most).next_power_of_two().max(16));
        let tile = match multiplier {
            // Each row of a wide tile shares the reads of a few rows of the other factor.
            Multiplier::Scalar if m <= 16 && n > 64 => [16, 128],
            Multiplier::Scalar if n <= 16 && m > 64 => [128, 16],
            // A tile of sums passes through shared memory.
            Multiplier::Scalar if sum.bytes() > 8 => [32, 64],
            Multiplier::Scalar => [64, 64],
            _ if m.min(n) <= 16 => up_to(128),
            _ if sum.bytes() <= 4 && blocks(up_to(128)) >= BLOCKS_TO_FILL => up_to(128),
            _ => up_to(64),
        };
        let wanted = match blocks(tile) {
            // Nearly enough is better than a second kernel.
            count if 5 * count >= 4 * BLOCKS_TO_FILL => 1,
            count => BLOCKS_TO_FILL.div_ceil(count.max(1)),
        };
        let parts = wanted.min(k / MIN_PART).max(1);
        Product { batch, m, n, k, sum, multiplier, tile, parts, shorter: None, layout: Vec::new() }
    }
}
