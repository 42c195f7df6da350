//! The `stencil` strategy, for elementwise kernels whose reads overlap, as in stencils and pooling.
//! A block stages the inputs for one tile of the results in shared memory, and computes from there.

use std::cmp::Reverse;

use itertools::{Itertools, izip};

use super::halo::Halo;
use super::launcher::{Grid, Launcher, ThreadIds};
use super::sizing::lanes_dividing;
use super::strided_loop::{Iteration, StridedLoop};
use super::survey::Survey;
use crate::Value;
use crate::array::offset::{Algebra, Offset};
use crate::lower::emit::{Emitter, SharedTile};
use crate::lower::graph::{ArrayType, product};
use crate::lower::plan::{Plan, Step};
use crate::lower::schedule::Work;

const THREADS: u64 = 256;
/// Five blocks of this size fit on a multiprocessor.
const SHARED_BYTES: u64 = 40 << 10;
/// A tile has at most this many results, and leaves at least this many blocks.
const MAX_TILE: u64 = 8192;
const MIN_BLOCKS: u64 = 128;
/// Contiguous reads shorter than this waste part of a DRAM burst.
const BURST_BYTES: u64 = 64;
/// A box is staged only if the threads read this many times more from it than the block copies.
const MIN_REUSE: f64 = 1.5;

/// The loop's dimensions, those of one tile, and the boxes that are staged for it.
struct Tiling<'a> {
    dims: &'a [u64],
    tile: Vec<u64>,
    halos: Vec<Halo>,
    lanes: u64,
}

impl Launcher<'_> {
    /// `None` unless tiles save enough reads.
    pub(super) fn stencil(&self, work: &Work, survey: &Survey) -> Option<Step> {
        let tiling = Tiling::new(work, survey)?;
        let grid = Grid::new(product(&tiling.tiles()), THREADS);
        Some(self.launch(work, "stencil", grid, |e, ids| tiling.emit(e, ids, work)))
    }
}

impl<'a> Tiling<'a> {
    fn new(work: &Work, Survey { dims, footprints, .. }: &'a Survey) -> Option<Self> {
        let halos = footprints.iter().filter_map(|footprint| Halo::new(footprint, dims));
        let halos = halos
            .sorted_by_key(|halo| Reverse(halo.served_bytes))
            .unique_by(|halo| halo.array)
            .collect_vec();
        let lanes = lanes_dividing(work.lanes(product(dims)), *dims.last()?);
        let mut tiling = Tiling { dims, tile: Vec::new(), halos, lanes };
        // Drop the box with the least reuse until the rest all fit and have enough.
        loop {
            tiling.tile = tiling.best_tile()?;
            let reuse = |halo: &Halo| {
                (halo.served_bytes * product(&tiling.tile)) as f64
                    / bytes(halo, &tiling.tile) as f64
            };
            let reuses = tiling.halos.iter().map(reuse).collect_vec();
            let worst = reuses.iter().position_min_by(|x, y| x.total_cmp(y))?;
            if reuses[worst] >= MIN_REUSE && tiling.fits(&tiling.tile) {
                return (product(&tiling.tile) >= THREADS).then_some(tiling);
            }
            tiling.halos.remove(worst);
        }
    }

    fn shared_bytes(&self, tile: &[u64]) -> u64 {
        self.halos.iter().map(|halo| bytes(halo, tile)).fold(0, u64::saturating_add)
    }

    fn fits(&self, tile: &[u64]) -> bool {
        self.shared_bytes(tile) <= SHARED_BYTES
            && product(tile) <= MAX_TILE.min(product(self.dims) / MIN_BLOCKS)
    }

    /// Grows a tile greedily, each time doubling the side that leaves the fewest staged bytes for
    /// each result.
    fn best_tile(&self) -> Option<Vec<u64>> {
        let last = self.dims.len() - 1;
        let runs = self.halos.iter().map(|halo| BURST_BYTES / halo.ty.element.bytes());
        let run = runs.max()?.max(self.lanes);
        let mut tile = vec![1; self.dims.len()];
        tile[last] = run.min(self.dims[last]);
        loop {
            let doubled = (0..=last).rev().filter_map(|dim| {
                // Tiles of equal size waste the least in the last one.
                let size = self.dims[dim];
                let even = size.div_ceil(size.div_ceil(2 * tile[dim]));
                let mut larger = tile.clone();
                larger[dim] = even.next_multiple_of(if dim == last { run } else { 1 }).min(size);
                (larger != tile && self.fits(&larger)).then_some(larger)
            });
            let cost = |tile: &[u64]| self.shared_bytes(tile) as f64 / product(tile) as f64;
            match doubled.min_by(|x, y| cost(x).total_cmp(&cost(y))) {
                Some(larger) => tile = larger,
                None => return Some(tile),
            }
        }
    }

    /// The number of tiles along each dimension.
    fn tiles(&self) -> Vec<u64> {
        self.dims.iter().zip(&self.tile).map(|(size, &side)| size.div_ceil(side)).collect()
    }

    fn emit(&self, e: &Emitter<'_>, ids: ThreadIds, work: &Work) {
        let tile_index = e.bind_coordinates(ids.block, &self.tiles());
        // `IrArray` would merge these and reorder the terms, so that loads would share fewer sums.
        for (&at, count) in tile_index.iter().zip(self.tiles()) {
            Algebra::of(e.b).keep_whole(e.index(at), count);
        }
        for halo in &self.halos {
            let moves = halo.moves(&self.tile).map(|(dim, distance)| (tile_index[dim], distance));
            let (corner, sizes) = (e.offsets.linear(moves, halo.corner), halo.sizes(&self.tile));
            let cells = e.shared_array("tile", halo.ty.element, product(&sizes));
            let lanes = halo.alignment.min(Plan::ALIGNMENT / halo.ty.element.bytes());
            let tile = SharedTile { cells, corner, sizes, strides: halo.strides() };
            e.stage(halo.array, tile, lanes, ids.thread);
        }
        e.b.barrier();
        let (len, batch) = (product(&self.tile) / self.lanes, work.max_unroll() / self.lanes);
        let tile_loop =
            StridedLoop { start: ids.thread, stride: THREADS, len, batch: batch.min(2) };
        tile_loop.for_each(e, |iterations| {
            let vectors =
                iterations.iter().map(|&iteration| self.vector(e, &tile_index, iteration));
            e.write_batch(&work.kernel.outputs, &vectors.collect_vec());
        });
    }

    /// The offsets of one vector of a tile, and whether it is in bounds.
    fn vector(
        &self,
        e: &Emitter<'_>,
        tile_index: &[Offset],
        iteration: Iteration,
    ) -> (Vec<Offset>, Option<Value>) {
        let o = &e.offsets;
        let [dims, tile] = [self.dims, &self.tile].map(|sizes| {
            let mut vectors = sizes.to_vec();
            vectors[sizes.len() - 1] /= self.lanes;
            vectors
        });
        let within = e.bind_coordinates(iteration.position, &tile);
        let (coordinates, inside): (Vec<_>, Vec<_>) = izip!(tile_index, within, tile, &dims)
            .map(|(&tile_index, within, side, &size)| {
                let at = o.mul_add(tile_index, side, within);
                (o.confined(at, size), e.in_bounds(at, size))
            })
            .unzip();
        let valid = e.all(inside.into_iter().chain([iteration.valid]));
        (o.vector(o.offset(&coordinates, &dims), self.lanes), valid)
    }
}

/// The shared memory that a box takes, for a tile of these dimensions.
fn bytes(halo: &Halo, tile: &[u64]) -> u64 {
    ArrayType { count: product(&halo.sizes(tile)), ..halo.ty }.bytes()
}
