//! The `dot` strategy, for matrix products. A block computes a 64 by 64 tile of the result, and
//! each thread 4 by 4 of it in registers. The operands pass through shared memory, 16 steps of `k`
//! at a time.

use itertools::Itertools;

use super::launcher::{Grid, Launcher, ThreadIds};
use super::sizing::lanes_dividing;
use crate::array::IrArray;
use crate::array::offset::Offset;
use crate::lower::emit::{Emitter, multiply_add};
use crate::lower::graph::{Array, Kind};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// The sides of a block's and of a thread's tile of the result.
const TILE: u64 = 64;
const THREAD_TILE: u64 = 4;
/// The steps of `k` that are staged at once.
const DEPTH: u64 = 16;
const THREADS_ACROSS: u64 = TILE / THREAD_TILE;
/// The row length of a staged operand. Its padding keeps rows aligned for vectors, and spreads a
/// column over the banks.
const PITCH: u64 = TILE + THREAD_TILE;

/// An operand, and the `[DEPTH, PITCH]` slice of it that the block has in shared memory.
struct Operand {
    array: Array,
    staged: IrArray,
    /// The size of its free dimension, and the number of the block's tile along it.
    size: u64,
    tile: Offset,
    /// True for the left operand, `[m, k]`, and false for the right, `[k, n]`.
    free_is_major: bool,
}

impl Launcher<'_> {
    pub(super) fn product(&self, work: &Work, batch: u64, [m, n, k]: [u64; 3]) -> Step {
        let node = &work.region.nodes[work.first_root()];
        let (element, tiles) =
            (node.outputs[0].element, [batch, m.div_ceil(TILE), n.div_ceil(TILE)]);
        let grid = Grid::new(tiles.iter().product(), THREADS_ACROSS.pow(2));
        self.launch(work, "dot", grid, |e, ids| {
            let (b, o) = (e.b, &e.offsets);
            let [matrix, row_tile, column_tile] = e.grid_coordinates(ids.block, tiles);
            let operands = [(0, m, row_tile), (1, n, column_tile)].map(|(at, size, tile)| {
                let staged = e.shared_array("stripe", element, DEPTH * PITCH);
                Operand { array: node.operands[at], staged, size, tile, free_is_major: at == 0 }
            });
            let (y, x) = o.div_rem(ids.thread, THREADS_ACROSS);
            let zeros = vec![b.zero(element.ir_type()); (THREAD_TILE * THREAD_TILE) as usize];
            let sums = e.fold(k.div_ceil(DEPTH), zeros, |round, mut sums| {
                operands.iter().for_each(|operand| operand.fill(e, ids, matrix, round, k));
                b.barrier();
                for depth in 0..DEPTH.min(k) {
                    let [left, right] =
                        [(&operands[0], y), (&operands[1], x)].map(|(operand, own)| {
                            e.load(
                                &operand.staged,
                                &o.vector(o.plus(own, depth * PITCH / THREAD_TILE), THREAD_TILE),
                            )
                        });
                    for (sum, (&x, &y)) in
                        sums.iter_mut().zip(left.iter().cartesian_product(&right))
                    {
                        *sum = multiply_add(b, element, [x, y, *sum]);
                    }
                }
                b.barrier();
                sums
            });
            let lanes = lanes_dividing(THREAD_TILE, n);
            for (at, sums) in (0..).step_by(lanes as usize).zip(sums.chunks(lanes as usize)) {
                let place = |tile, own, within: u64| {
                    o.linear([(tile, TILE.into()), (own, THREAD_TILE.into())], within.into())
                };
                let (row, column) =
                    (place(row_tile, y, at / THREAD_TILE), place(column_tile, x, at % THREAD_TILE));
                e.when(e.all([e.in_bounds(row, m), e.in_bounds(column, n)]), || {
                    let start = o.offset(&[matrix, row, column], &[batch, m, n]);
                    let offsets = o.adjacent(start, lanes).collect_vec();
                    e.store(&e.outputs[&work.kernel.outputs[0]], &offsets, sums);
                });
            }
        })
    }
}

impl Operand {
    /// Stages one slice of `k`. Each thread copies four elements that are adjacent in memory.
    /// Elements past the end of `k` are 0.
    fn fill(&self, e: &Emitter<'_>, ids: ThreadIds, matrix: Offset, round: Offset, k: u64) {
        let o = &e.offsets;
        let transposed = match &e.region.node(self.array).kind {
            Kind::View(view) => view.dims.last().is_some_and(|dim| dim.1 != 1),
            _ => false,
        };
        let locate = |cell: Offset| {
            let (by_rows, by_columns) = (o.div_rem(cell, TILE), o.div_rem(cell, DEPTH));
            let (depth, free) = if self.free_is_major == transposed {
                by_rows
            } else {
                (by_columns.1, by_columns.0)
            };
            let contracted = o.mul_add(round, DEPTH, depth);
            let (i, j) = (
                o.confined(o.mul_add(self.tile, TILE, free), self.size),
                o.confined(contracted, k),
            );
            let within =
                if self.free_is_major { o.mul_add(i, k, j) } else { o.mul_add(j, self.size, i) };
            (
                o.mul_add(matrix, self.size * k, within),
                e.in_bounds(contracted, k),
                o.mul_add(depth, PITCH, free),
            )
        };
        let (sources, conditions, cells): (Vec<_>, Vec<_>, Vec<_>) =
            o.vector(ids.thread, THREAD_TILE).into_iter().map(locate).multiunzip();
        let values = e.values(self.array, &sources).into_iter().zip(conditions);
        let values = values
            .flat_map(|(value, exists)| e.choose(exists, vec![value], &[e.b.zero(value.ty())]));
        e.store(&self.staged, &cells, &values.collect_vec());
    }
}
