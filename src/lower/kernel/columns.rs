//! The `columns` strategy, for reductions down columns. A block is `height` rows of `width`
//! threads. Each thread accumulates a vector of adjacent columns, and a tree in shared memory
//! combines the rows.

use itertools::Itertools;

use super::accumulator::{self, States};
use super::launcher::{Grid, Launcher, WARP};
use super::sizing::{floor_power_of_two, lanes_dividing};
use super::strided_loop::StridedLoop;
use crate::array::offset::Offset;
use crate::lower::emit::Emitter;
use crate::lower::graph::{ArrayType, Axis, RegionId};
use crate::lower::limits::LINE_BYTES;
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

const THREADS: u64 = 256;
/// The bytes of one reduction's accumulators that a thread may hold.
const STATE_BYTES: u64 = 32;
/// How many rows a thread loads before it combines the first.
const ROWS_IN_FLIGHT: u64 = 4;
/// With fewer blocks than this, narrower blocks are worth their shorter contiguous reads.
const FEW_BLOCKS: u64 = 64;

impl Launcher<'_> {
    pub(super) fn columns(&self, work: &Work, axis: Axis, parts: u64) -> Step {
        let reductions = work.kernel.roots.iter().filter_map(|root| {
            let reduction = work.region.nodes[root.node].cooperative_reduction()?;
            Some((root.node, reduction.combiner))
        });
        let reductions = reductions.collect_vec();
        let state = reductions.iter().map(|&(node, _)| work.state_bytes(node)).max().unwrap_or(1);
        let lanes = lanes_dividing(
            work.lanes(axis.count()).min(floor_power_of_two(STATE_BYTES / state)),
            axis.inner,
        );
        let vectors = axis.inner / lanes;
        // A tall, narrow array gives more blocks if each takes fewer columns.
        let few_blocks =
            axis.outer * parts * vectors.div_ceil(WARP) < FEW_BLOCKS && axis.len / parts >= THREADS;
        let narrowest = LINE_BYTES / (lanes * state).next_power_of_two();
        let width =
            vectors.next_power_of_two().min(if few_blocks { narrowest.min(WARP) } else { WARP });
        let height = (THREADS / width).min(floor_power_of_two(axis.len / parts));
        let blocks = [axis.outer, parts, vectors.div_ceil(width)];
        let grid = Grid::new(blocks.iter().product(), width * height);
        self.launch(work, "columns", grid, |e, ids| {
            let o = &e.offsets;
            let ([outer, part, strip], (y, x)) =
                (e.grid_coordinates(ids.block, blocks), o.div_rem(ids.thread, width));
            let (vector, valid) = e.guarded(o.mul_add(strip, width, x), vectors);
            let columns = o.vector(vector, lanes);
            let at = |middle: Offset, len: u64| {
                columns.iter().map(move |&column| {
                    o.offset(&[outer, middle, column], &[axis.outer, len, axis.inner])
                })
            };
            let batch = ROWS_IN_FLIGHT.min(work.max_unroll() / lanes);
            let strided_loop = StridedLoop {
                start: o.mul_add(part, height, y),
                stride: parts * height,
                len: axis.len,
                batch,
            };
            // There is an accumulator for each reduction and lane.
            let states = strided_loop.fold(e, |iterations, states| {
                let offsets = iterations
                    .iter()
                    .flat_map(|iteration| at(iteration.position, axis.len))
                    .collect_vec();
                let (mut states, mut next) = (states.into_iter().flatten(), Vec::new());
                for &(node, combiner) in &reductions {
                    let elements = e.combined_elements(e.node(node), &offsets);
                    next.extend((0..lanes as usize).map(|lane| {
                        let own = elements.iter().skip(lane).step_by(lanes as usize).cloned();
                        accumulator::accumulate(
                            e,
                            combiner,
                            states.next(),
                            own.zip(iterations.iter().map(|iteration| iteration.valid)),
                        )
                    }));
                }
                next
            });
            let states =
                reduce_across_rows(e, &reductions, states, ids.thread, [width, height, lanes]);
            e.when(e.all([valid, e.in_bounds(ids.thread, width)]), || {
                let offsets = at(part, parts).collect_vec();
                for (&(node, combiner), states) in
                    reductions.iter().zip(states.chunks(lanes as usize))
                {
                    for (&offset, state) in offsets.iter().zip(states) {
                        let totals = accumulator::apply_initial(e, node, combiner, state.clone());
                        e.region
                            .outputs(node)
                            .zip(totals)
                            .for_each(|(array, total)| e.provide(array, &[offset], &[total]));
                    }
                }
                e.write_outputs(&work.kernel.outputs, &offsets, None);
            });
        })
    }
}

/// A tree reduction over the block's rows of threads, which leaves the totals in the first row.
/// Each slot of shared memory is written only once, so one barrier for each level is enough.
fn reduce_across_rows(
    e: &Emitter<'_>,
    reductions: &[(usize, RegionId)],
    mut states: States,
    thread: Offset,
    [width, height, lanes]: [u64; 3],
) -> States {
    let (b, threads) = (e.b, width * height);
    let tile = |output: &ArrayType| e.shared_array("sums", output.element, threads * lanes);
    let tiles = reductions
        .iter()
        .map(|&(node, _)| e.node(node).outputs.iter().map(tile).collect_vec())
        .collect_vec();
    let slots = |shift: u64| e.offsets.vector(e.offsets.plus(thread, shift), lanes);
    for half in (0..height.ilog2()).rev().map(|level| width << level) {
        e.when(e.in_bounds(e.offsets.plus(thread, -i128::from(half)), half), || {
            for (tiles, states) in tiles.iter().zip(states.chunks(lanes as usize)) {
                for (output, tile) in tiles.iter().enumerate() {
                    e.store(
                        tile,
                        &slots(0),
                        &states.iter().map(|state| state[output]).collect_vec(),
                    );
                }
            }
        });
        b.barrier();
        let joined = || -> States {
            let groups = itertools::multizip((reductions, &tiles, states.chunks(lanes as usize)));
            let joined = groups.flat_map(|(&(_, combiner), tiles, states)| {
                let others = tiles.iter().map(|tile| e.load(tile, &slots(half))).collect_vec();
                let other =
                    move |lane: usize| others.iter().map(|column| column[lane]).collect_vec();
                states
                    .iter()
                    .enumerate()
                    .map(move |(lane, state)| e.combine(combiner, state, &other(lane)))
            });
            joined.collect()
        };
        states = b.if_else(b.ult(e.index(thread), half), || e.scope(joined), || states.clone());
    }
    states
}
