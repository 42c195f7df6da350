//! The matrix product: a block takes a 64 by 64 tile of the result and each thread 4 by 4 of it,
//! from stripes of the operands in shared memory.

use itertools::Itertools;

use super::launcher::{Grid, Ids, Launcher};
use super::sizing::dividing;
use crate::array::IrArray;
use crate::lower::emit::{Emitter, multiply_add};
use crate::lower::graph::{Array, Kind};
use crate::lower::offset::Offset;
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

const TILE: u64 = 64;
const PATCH: u64 = 4;
const DEPTH: u64 = 16;
const THREADS_ACROSS: u64 = TILE / PATCH;
/// The padding keeps rows aligned for vectors, and spreads a column over the banks.
const PITCH: u64 = TILE + PATCH;

/// An operand, and the stripe of it that the block holds as `[DEPTH, PITCH]`.
struct Side {
    array: Array,
    stripe: IrArray,
    /// The size of its free dimension, and the block's tile along it.
    size: u64,
    tile: Offset,
    free_is_major: bool,
}

impl Launcher<'_> {
    pub(super) fn product(&self, work: &Work, batch: u64, [m, n, k]: [u64; 3]) -> Step {
        let node = &work.region.nodes[work.first_root()];
        let (element, tiles) =
            (node.outputs[0].element, [batch, m.div_ceil(TILE), n.div_ceil(TILE)]);
        self.launch(
            work,
            "dot",
            Grid::new(tiles.iter().product(), THREADS_ACROSS.pow(2)),
            |e, ids| {
                let (b, o) = (e.b, &e.offsets);
                let [matrix, row_tile, column_tile] = e.in_grid(ids.block, tiles);
                let sides = [(0, m, row_tile), (1, n, column_tile)].map(|(at, size, tile)| {
                    let stripe = e.shared_array("stripe", element, DEPTH * PITCH);
                    Side { array: node.operands[at], stripe, size, tile, free_is_major: at == 0 }
                });
                let (y, x) = o.split(ids.thread, THREADS_ACROSS);
                let zeros = vec![b.zero(element.ir_type()); (PATCH * PATCH) as usize];
                let sums = e.fold(k.div_ceil(DEPTH), zeros, |round, mut sums| {
                    sides.iter().for_each(|side| side.fill(e, ids, matrix, round, k));
                    b.barrier();
                    for depth in 0..DEPTH.min(k) {
                        let [left, right] = [(&sides[0], y), (&sides[1], x)].map(|(side, own)| {
                            e.load(
                                &side.stripe,
                                &o.vector(o.plus(own, depth * PITCH / PATCH), PATCH),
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
                let lanes = dividing(PATCH, n);
                for (at, sums) in (0..).step_by(lanes as usize).zip(sums.chunks(lanes as usize)) {
                    let place = |tile, own, within: u64| {
                        o.linear([(tile, TILE.into()), (own, PATCH.into())], within.into())
                    };
                    let (row, column) =
                        (place(row_tile, y, at / PATCH), place(column_tile, x, at % PATCH));
                    e.when(e.all([e.inside(row, m), e.inside(column, n)]), || {
                        let start = o.offset(&[matrix, row, column], &[batch, m, n]);
                        let offsets = o.adjacent(start, lanes).collect_vec();
                        e.store(&e.outputs[&work.kernel.outputs[0]], &offsets, sums);
                    });
                }
            },
        )
    }
}

impl Side {
    /// Each thread brings four elements that are neighbours in memory. Past the end of `k` they are
    /// 0.
    fn fill(&self, e: &Emitter<'_>, ids: Ids, matrix: Offset, round: Offset, k: u64) {
        let o = &e.offsets;
        let turned = match &e.region.node(self.array).kind {
            Kind::View(view) => view.dims.last().is_some_and(|dim| dim.1 != 1),
            _ => false,
        };
        let locate = |cell: Offset| {
            let (by_rows, by_columns) = (o.split(cell, TILE), o.split(cell, DEPTH));
            let (depth, free) =
                if self.free_is_major == turned { by_rows } else { (by_columns.1, by_columns.0) };
            let summed = o.join(round, DEPTH, depth);
            let (i, j) =
                (o.confined(o.join(self.tile, TILE, free), self.size), o.confined(summed, k));
            let within = if self.free_is_major { o.join(i, k, j) } else { o.join(j, self.size, i) };
            (o.join(matrix, self.size * k, within), e.inside(summed, k), o.join(depth, PITCH, free))
        };
        let (sources, conditions, cells): (Vec<_>, Vec<_>, Vec<_>) =
            o.vector(ids.thread, PATCH).into_iter().map(locate).multiunzip();
        let values = e.values(self.array, &sources).into_iter().zip(conditions);
        let values = values
            .flat_map(|(value, exists)| e.choose(exists, vec![value], &[e.b.zero(value.ty())]));
        e.store(&self.stripe, &cells, &values.collect_vec());
    }
}
