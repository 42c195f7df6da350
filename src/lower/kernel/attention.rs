//! The `attention` strategy. A block takes some queries, and goes through the keys a tile at a time. For each
//! query it keeps the top score so far, and two sums that are relative to that: of the weights, and of the
//! weighted values. So no score is stored.

use std::cell::RefCell;
use std::f64::consts::LOG2_E;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::epilogue::{Epilogue, PaddedTile};
use super::factor::Factor;
use super::launcher::{Grid, Launcher, WARP};
use super::product::add_product;
use crate::array::ElementType::F32;
use crate::array::offset::Offset;
use crate::array::{ElementType, Expr};
use crate::gpu::{Accumulator, max_shared_bytes};
use crate::lower::emit::Emitter;
use crate::lower::graph::{Array, Attention, Multiplier, product};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;
use crate::{Loop, math};

/// The queries and the keys of a tile, from the best to the smallest. Each warp has 16 whole rows.
const TILES: [[u64; 2]; 6] = [[64, 64], [64, 32], [64, 16], [32, 32], [32, 16], [16, 16]];
/// Every GPU from `sm_80` has this much shared memory for a block, and most have it for two.
const MAX_SHARED_BYTES: u64 = 82 << 10;

/// A block's use of shared memory, which holds the stages of `K` and `V` and then `Q`.
#[derive(Clone, Copy)]
struct Tiling {
    queries: u64,
    keys: u64,
    /// The head's sizes, rounded up.
    depth: u64,
    width: u64,
    stages: u64,
    /// Those of `K` and of `V`.
    elements: [ElementType; 2],
}

impl Tiling {
    fn staged_bytes(self) -> u64 {
        self.stages
            * self.keys
            * (self.depth * self.elements[0].bytes() + self.width * self.elements[1].bytes())
    }

    fn query_tile(self, minor: usize) -> PaddedTile {
        PaddedTile { element: self.elements[0], dims: [self.queries, self.depth], minor }
    }

    fn bytes(self) -> u64 {
        self.staged_bytes() + self.query_tile(0).bytes().max(self.query_tile(1).bytes())
    }
}

impl Launcher<'_> {
    pub(super) fn attention(&self, work: &Work, it: &Attention) -> Step {
        let (operands, tiling) =
            (&work.region.nodes[work.first_root()].operands, self.tiling(work, it));
        let (epilogue, tiles) = (
            Epilogue::new(work, [it.queries, it.width], [tiling.queries, tiling.width]),
            it.queries.div_ceil(tiling.queries),
        );
        let shared_bytes = tiling.bytes().max(epilogue.tile.bytes());
        let grid = Grid {
            blocks: product(&[it.batch, tiles]),
            threads: tiling.queries / 16 * WARP,
            shared_bytes,
        };
        self.launch(work, "attention", grid, |e, ids| {
            let (b, zero, (matrix, tile)) =
                (e.b, e.offsets.constant(0), e.offsets.div_rem(ids.block, tiles));
            let Tiling { queries, keys, depth, width, .. } = tiling;
            let [q, k, v] = [
                (0, [it.queries, it.depth], [queries, depth]),
                (1, [it.depth, it.keys], [depth, keys]),
                (2, [it.keys, it.width], [keys, width]),
            ]
            .map(|(at, dims, tile)| Factor::new(e, (operands[at], matrix), dims, tile));
            let query_tile = tiling.query_tile(q.shape().layout()[0]);
            let to = query_tile.flat(e, tiling.staged_bytes());
            e.scope(|| q.copy(e, ids.thread, [tile, zero], (&to, query_tile.strides())));
            let q = query_tile.matrix(e, tiling.staged_bytes());

            let (warps, rounds) = (b.warp_grid([queries as u32 / 16, 1]), it.keys.div_ceil(keys));
            let zeros = |columns: u64| warps.zeros(F32, [queries as u32, columns as u32]);
            let top = warps.splat(b.f32(f32::NEG_INFINITY), [queries as u32, 1]);
            let [_, weight, total] =
                b.pipeline(tiling.stages as u32).in_dynamic_shared(0).fold_filled(
                    Loop::new(0, rounds),
                    [top, zeros(8), zeros(width)],
                    [k.shape(), v.shape()],
                    |round, [k_stage, v_stage]| {
                        e.scope(|| {
                            let round = e.bind(round.value(), rounds);
                            k.start_copy(e, ids.thread, [zero, round], k_stage);
                            v.start_copy(e, ids.thread, [round, zero], v_stage);
                        })
                    },
                    |round, [k, v], state| {
                        let sums = add_product(it.multipliers[0], &zeros(keys), &q, k);
                        let place = [matrix, tile, e.bind(round.value(), rounds)];
                        let scores = e.scope(|| scores(e, it, &operands[3..], place, &sums));
                        let ([top, weight, total], shares) =
                            rescaled(e, state, &scores, tiling.elements[1]);
                        [
                            top,
                            weight,
                            add_product(
                                it.multipliers[1],
                                &total,
                                &shares.convert(tiling.elements[1]),
                                v,
                            ),
                        ]
                    },
                );
            // A row whose scores are all minus infinity gives 0 / 0, which is NaN as in the plain formula.
            let scale = weight.reduce_rows(|x, y| x + y).map(|weight| b.fdiv(1.0, weight));
            total.zip(&scale, |x, y| x * y).write(&epilogue.tile.matrix(e, 0));
            epilogue.finish(e, ids.thread, matrix, [tile, zero]);
        })
    }

    /// The largest tile that fits in shared memory.
    fn tiling(&self, work: &Work, it: &Attention) -> Tiling {
        let (target, operands) =
            (self.module.target(), &work.region.nodes[work.first_root()].operands);
        let elements = [1, 2].map(|at| work.region.type_of(operands[at]).element);
        let [depth, width] = [it.depth, it.width].map(|size| size.next_power_of_two().max(16));
        let stages = if target.sm() >= Some(80) { 2 } else { 1 };
        let fits = |tiling: &Tiling| {
            // Only 16-bit weights go from registers straight to tensor cores.
            let exchanged = if it.multipliers[1] == Multiplier::TensorCores {
                0
            } else {
                4 * tiling.queries * tiling.keys
            };
            tiling.queries < 2 * it.queries
                && tiling.bytes() + exchanged
                    <= MAX_SHARED_BYTES.min(max_shared_bytes(target).into())
        };
        let all =
            TILES.map(|[queries, keys]| Tiling { queries, keys, depth, width, stages, elements });
        all.into_iter().find(fits).unwrap_or(all[TILES.len() - 1])
    }
}

/// The scores of a tile's dot products. A key past the last has minus infinity.
fn scores<'b>(
    e: &Emitter<'_>,
    it: &Attention,
    extras: &[Array],
    [matrix, row, column]: [Offset; 3],
    sums: &Accumulator<'b>,
) -> Accumulator<'b> {
    let (b, o, sides) = (e.b, &e.offsets, sums.dims().map(u64::from));
    // The elements of a row or a column share its variable, and so their index arithmetic.
    let variables = RefCell::new(FxHashMap::default());
    let whole = |dim: usize, tile: Offset, within: Expr<'_>| {
        let bind = || e.bind(within.value(), sides[dim]);
        o.mul_add(
            tile,
            sides[dim],
            *variables.borrow_mut().entry((dim, within.value())).or_insert_with(bind),
        )
    };
    sums.map_indexed(|[i, j], sum| {
        let (query, key) = (whole(0, row, i), whole(1, column, j));
        let place = [matrix, o.confined(query, it.queries), o.confined(key, it.keys)];
        let offset = o.offset(&place, &[it.batch, it.queries, it.keys]);
        let arguments =
            [sum.value()].into_iter().chain(extras.iter().map(|&extra| e.value(extra, offset)));
        let score = e.context.apply(b, it.score, &arguments.collect_vec());
        e.choose(e.in_bounds(key, it.keys), score, &[b.f32(f32::NEG_INFINITY)])[0]
    })
}

/// The state, relative to a top that takes in further scores and with their weights added, and those weights.
fn rescaled<'b>(
    e: &Emitter<'_>,
    [top, weight, total]: [Accumulator<'b>; 3],
    scores: &Accumulator<'b>,
    element: ElementType,
) -> ([Accumulator<'b>; 3], Accumulator<'b>) {
    let b = e.b;
    // A weight that is about to be rounded to 16 bits needs no more than the hardware's accuracy.
    let exp = |x: Expr<'_>| {
        if element == F32 { math::exp(b, x.value()) } else { math::fast::exp2(b, x * LOG2_E) }
    };
    let new_top = top.zip(&scores.reduce_rows(|x, y| b.maxnum(x, y)), |x, y| b.maxnum(x, y));
    // While all of a row is masked, its weights must be 0 and not NaN.
    let origin = new_top.map(|top| b.select(b.foeq(top, f64::NEG_INFINITY), 0.0, top));
    let (decay, shares) = (
        top.zip(&origin, |x, origin| exp(x - origin)),
        scores.zip(&origin, |x, origin| exp(x - origin)),
    );
    let [weight, total] = [weight, total].map(|it| it.zip(&decay, |x, y| x * y));
    ([new_top, weight.zip(&shares.reduce_rows_partly(|x, y| x + y), |x, y| x + y), total], shares)
}
