//! The `dot` and `mma` strategies, for matrix products. A block computes one tile of the result, or one part
//! of its sum, and the factors pass through shared memory some steps of `k` at a time.

use itertools::Itertools;

use super::epilogue::Epilogue;
use super::factor::Factor;
use super::launcher::{Grid, Launcher, WARP};
use crate::array::offset::Offset;
use crate::array::{ElementType, IrArray};
use crate::gpu::{Accumulator, LeftFactor};
use crate::lower::emit::{Emitter, multiply_add};
use crate::lower::graph::{ArrayType, Multiplier, Product};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;
use crate::{I32, Loop, math};

/// Without tensor cores: the side of a thread's tile, and the steps of `k` that are staged at once.
const THREAD_TILE: u64 = 4;
const DEPTH: u64 = 16;
/// With them: the bytes of a line of a factor that are staged at once, and how many such stages there are.
const DEPTH_BYTES: u64 = 64;
const STAGES: u64 = 3;

/// One block's work.
struct Block<'a> {
    e: &'a Emitter<'a>,
    product: &'a Product,
    thread: Offset,
    /// The numbers of its tile.
    tile: [Offset; 2],
    factors: [Factor; 2],
    /// The stages of `k` that it sums, and how many there are in all.
    rounds: (Loop, u64),
}

impl Launcher<'_> {
    pub(super) fn product(&self, work: &Work, product: &Product) -> Step {
        let (node, &Product { batch, m, n, k, parts, tile: [rows, columns], .. }) =
            (&work.region.nodes[work.first_root()], product);
        let factor_bytes = work.region.type_of(node.operands[0]).element.bytes();
        let (strategy, depth, threads, staged) = match product.multiplier {
            Multiplier::Scalar => {
                let cells = DEPTH * (rows + columns + 2 * THREAD_TILE);
                ("dot", DEPTH, rows * columns / THREAD_TILE.pow(2), cells * factor_bytes)
            }
            _ => {
                let threads = WARP * u64::from(warps(product).iter().product::<u32>());
                (
                    "mma",
                    DEPTH_BYTES / factor_bytes,
                    threads,
                    STAGES * DEPTH_BYTES * (rows + columns),
                )
            }
        };
        let (epilogue, tiles) =
            (Epilogue::new(work, [m, n], product.tile), [m.div_ceil(rows), n.div_ceil(columns)]);
        let blocks = crate::lower::graph::product(&[parts, batch, tiles[0], tiles[1]]);
        let grid = Grid { blocks, threads, shared_bytes: staged.max(epilogue.tile.bytes()) };
        self.launch(work, strategy, grid, |e, ids| {
            let [output, row, column] =
                e.grid_coordinates(ids.block, [parts * batch, tiles[0], tiles[1]]);
            let (part, matrix) = e.offsets.div_rem(output, batch);
            let factors = [(0, [m, k], [rows, depth]), (1, [k, n], [depth, columns])]
                .map(|(at, dims, tile)| Factor::new(e, (node.operands[at], matrix), dims, tile));
            let rounds = rounds(e, product, [part, matrix], depth);
            let block =
                Block { e, product, thread: ids.thread, tile: [row, column], factors, rounds };
            match product.multiplier {
                Multiplier::Scalar => block.on_scalars(&epilogue),
                _ => block.on_tensor_cores().write(&epilogue.tile.matrix(e, 0)),
            }
            epilogue.finish(e, ids.thread, output, [row, column]);
        })
    }
}

/// Four warps where the tile has room for them, in a square if possible.
fn warps(&Product { tile: [rows, columns], .. }: &Product) -> [u32; 2] {
    let down = (rows / 16).min(if columns >= 32 { 2 } else { 4 });
    [down as u32, (4 / down).min(columns / 16) as u32]
}

fn rounds(
    e: &Emitter<'_>,
    product: &Product,
    [part, matrix]: [Offset; 2],
    depth: u64,
) -> (Loop, u64) {
    let (b, all) = (e.b, product.k.div_ceil(depth));
    let ty = if all + product.parts > i32::MAX as u64 { crate::I64 } else { I32 };
    let end = match product.shorter.and_then(|(first, k)| Some((e.in_bounds(matrix, first)?, k))) {
        Some((is_long, k)) => b.select(is_long, b.constant(ty, all), k.div_ceil(depth)),
        None => b.constant(ty, all),
    };
    if product.parts == 1 {
        return (Loop::new(0, end), all);
    }
    let each = all.div_ceil(product.parts);
    let start = b.mul(b.zext_or_trunc(e.index(part), ty), each);
    (Loop::new(start, b.smin(b.add(start, each), end)), all)
}

pub(super) fn add_product<'a, 'b>(
    multiplier: Multiplier,
    sum: &Accumulator<'b>,
    left: impl Into<LeftFactor<'a>>,
    right: &IrArray,
) -> Accumulator<'b> {
    match multiplier {
        Multiplier::Tf32 => sum.add_tf32_product(left, right),
        _ => sum.add_product(left, right),
    }
}

impl<'a> Block<'a> {
    /// The numbers of each factor's tile in a round.
    fn tiles(&self, round: Offset) -> [[Offset; 2]; 2] {
        [[self.tile[0], round], [round, self.tile[1]]]
    }

    fn on_tensor_cores(&self) -> Accumulator<'a> {
        let (e, (range, all)) = (self.e, self.rounds.clone());
        let zeros =
            e.b.warp_grid(warps(self.product))
                .zeros(self.product.sum, self.product.tile.map(|it| it as u32));
        e.b.pipeline(STAGES as u32).in_dynamic_shared(0).fold_filled(
            range,
            zeros,
            self.factors.each_ref().map(Factor::shape),
            |round, stage| {
                e.scope(|| {
                    let tiles = self.tiles(e.bind(round.value(), all));
                    (0..2).for_each(|at| {
                        self.factors[at].start_copy(e, self.thread, tiles[at], &stage[at])
                    });
                })
            },
            |_, [left, right], sum| add_product(self.product.multiplier, &sum, left, right),
        )
    }

    /// Each thread keeps 4 by 4 sums, and reads each factor as a vector.
    fn on_scalars(&self, epilogue: &Epilogue<'_>) {
        let (e, &Product { sum: element, tile, k, .. }) = (self.e, self.product);
        let (b, o, (range, all)) = (e.b, &e.offsets, self.rounds.clone());
        // The padding keeps lines aligned for vectors, and spreads a column over the banks.
        let pitches = tile.map(|side| side + THREAD_TILE);
        let stripes = [(0, pitches[0]), (pitches[0], pitches[1])]
            .map(|(before, pitch)| stripe(e, element, before, pitch));
        let own: [Offset; 2] = o.div_rem(self.thread, tile[1] / THREAD_TILE).into();
        let zeros = vec![b.zero(element.ir_type()); THREAD_TILE.pow(2) as usize];
        let sums = b.fold(range, zeros, |round, mut sums| {
            e.scope(|| {
                let (tiles, strides) =
                    (self.tiles(e.bind(round, all)), [[1, pitches[0]], [pitches[1], 1]]);
                (0..2).for_each(|at| {
                    self.factors[at].copy(e, self.thread, tiles[at], (&stripes[at], strides[at]))
                });
                b.barrier();
                for depth in 0..DEPTH.min(k) {
                    let [left, right] = [0, 1].map(|at| {
                        e.load(
                            &stripes[at],
                            &o.vector(
                                o.plus(own[at], depth * pitches[at] / THREAD_TILE),
                                THREAD_TILE,
                            ),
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
            })
        });
        let [rows, columns] = own.map(|it| o.vector(it, THREAD_TILE));
        let [down, across] = epilogue.tile.strides().map(i128::from);
        let cells = rows
            .iter()
            .cartesian_product(&columns)
            .map(|(&i, &j)| o.linear([(i, down), (j, across)], 0));
        let results =
            sums.into_iter().map(|sum| math::convert(b, sum, element, epilogue.tile.element));
        e.store(&epilogue.tile.flat(e, 0), &cells.collect_vec(), &results.collect_vec());
    }
}

/// `[DEPTH, pitch]` in shared memory, after such a stripe with the pitch `before`.
fn stripe(e: &Emitter<'_>, element: ElementType, before: u64, pitch: u64) -> IrArray {
    e.b.dynamic_shared_array(
        DEPTH * before * element.bytes(),
        ArrayType { element, count: DEPTH * pitch }.shape(),
    )
}
