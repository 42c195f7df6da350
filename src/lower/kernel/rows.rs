//! The `rows` strategy: a group of threads takes a row through a chain of reductions and the
//! elementwise work between them. [`RowLayout`] holds the schedule.

use itertools::Itertools;

use super::accumulator::{self, States};
use super::launcher::{Grid, Launcher};
use super::row_layout::RowLayout;
use super::sizing::lanes_dividing;
use super::strided_loop::{Iteration, StridedLoop};
use crate::array::IrArray;
use crate::array::offset::Offset;
use crate::lower::emit::{Emitter, SharedTile};
use crate::lower::graph::{Array, ArrayType, Reduction};
use crate::lower::plan::{Plan, Step};
use crate::lower::schedule::Work;
use crate::{Loop, Value};

/// In a row of odd length at least this long, threads start at a rotated column, so that each
/// warp's reads begin on a sector boundary.
const MIN_ROTATED_ROW_LEN: u64 = 1024;
/// This many elements of any type fill whole sectors.
const ALIGNED_RUN: u64 = 32;

/// A thread's part in the current row.
#[derive(Clone, Copy)]
struct RowThread {
    row: Offset,
    /// `row * parts + part`: the offset of the reductions' results.
    line: Offset,
    strided_loop: StridedLoop,
    /// Whether the row exists. Threads past the last row still reach every barrier.
    valid: Option<Value>,
    /// Whether this is the thread that stores the row's results.
    is_leader: Option<Value>,
}

impl Launcher<'_> {
    /// Each row is reduced in `parts` pieces, each by its own group of threads.
    pub(super) fn rows(&self, work: &Work, rows: u64, len: u64, parts: u64) -> Step {
        let layout = RowLayout::new(self, work, rows, len, parts);
        let RowLayout { threads, rows_at_once, rounds, .. } = layout;
        let (lines, column_reductions) = (rows * parts, layout.column_reductions());
        let blocks = column_reductions
            .first()
            .map_or(lines.div_ceil(rows_at_once * rounds), |first| first.1.parts);
        let grid =
            Grid { shared_bytes: layout.cache_bytes, ..Grid::new(blocks, rows_at_once * threads) };
        self.launch(work, "rows", grid, |e, ids| {
            layout.stage_broadcasts(e, ids.thread);
            let (slot, thread_in_row) = e.offsets.div_rem(ids.thread, threads);
            let thread_in_row = e.bind(e.index(thread_in_row), threads);
            let thread_at = |line: Offset, valid: Option<Value>| {
                let (row, part) = e.offsets.div_rem(line, parts);
                let start = e.offsets.mul_add(part, threads, thread_in_row);
                let strided_loop = StridedLoop {
                    start,
                    stride: parts * threads,
                    len: len / layout.lanes,
                    batch: layout.batch,
                };
                RowThread {
                    row,
                    line,
                    strided_loop,
                    valid,
                    is_leader: e.all([valid, e.in_bounds(thread_in_row, 1)]),
                }
            };
            if column_reductions.is_empty() {
                e.fold(rounds, (), |round, ()| {
                    let line = e
                        .offsets
                        .offset(&[ids.block, round, slot], &[blocks, rounds, rows_at_once]);
                    let (line, valid) = e.guarded(line, lines);
                    layout.emit_row(e, thread_at(line, valid), Vec::new());
                });
            } else {
                layout.rows_with_column_reductions(e, &column_reductions, ids.block, |row| {
                    thread_at(row, None)
                });
            }
        })
    }
}

impl RowLayout {
    /// The shared memory for one row of an array.
    fn cache(&self, e: &Emitter<'_>, array: Array, start: u64) -> IrArray {
        let row = ArrayType { count: self.len, ..e.region.type_of(array) };
        e.b.dynamic_shared_array(start, row.shape()).aligned(Plan::ALIGNMENT)
    }

    fn stage_broadcasts(&self, e: &Emitter<'_>, thread: Offset) {
        for &(array, start) in &self.broadcasts {
            let (cells, corner) = (self.cache(e, array, start), e.offsets.constant(0));
            let lanes = lanes_dividing(Plan::ALIGNMENT / cells.shape().element().bytes(), self.len);
            let tile = SharedTile { cells, corner, sizes: vec![self.len], strides: vec![1] };
            e.stage(array, tile, lanes, thread);
        }
        if !self.broadcasts.is_empty() {
            e.b.barrier();
        }
    }

    /// Each block loops over many rows, accumulating its part of each column reduction in
    /// registers, and stores that at the end.
    fn rows_with_column_reductions(
        &self,
        e: &Emitter<'_>,
        column_reductions: &[(usize, Reduction)],
        part: Offset,
        thread_at_row: impl Fn(Offset) -> RowThread,
    ) {
        let (Reduction { axis, parts, .. }, width) =
            (column_reductions[0].1, (self.batch * self.lanes) as usize);
        let empty = column_reductions
            .iter()
            .map(|(_, r)| accumulator::identity(e, r.combiner).as_slice().repeat(width));
        let rows = Loop::new(e.index_i64(part), axis.len).step(parts);
        let sums = e.b.fold(rows, empty.collect_vec(), |row, sums| {
            e.scope(|| self.emit_row(e, thread_at_row(e.bind(row, axis.len)), sums))
        });
        thread_at_row(part).strided_loop.for_each(e, |iterations| {
            for (&(node, _), sums) in column_reductions.iter().zip(&sums) {
                let memory = &e.outputs[&Array { node, output: 0 }];
                for (iteration, sums) in iterations.iter().zip(sums.chunks(self.lanes as usize)) {
                    let start =
                        e.offsets.mul_add(part, self.len, self.column(e, None, iteration.position));
                    e.when(iteration.valid, || {
                        e.store(memory, &e.offsets.adjacent(start, self.lanes).collect_vec(), sums)
                    });
                }
            }
        });
    }

    /// Emits every pass over a row. Returns the column reductions' accumulators with the row added.
    fn emit_row(&self, e: &Emitter<'_>, thread: RowThread, columns: States) -> States {
        let (mut columns, mut updated) = (columns.into_iter(), Vec::new());
        for (level, pass) in self.passes.iter().enumerate() {
            e.write_outputs(&pass.row_outputs, &[thread.row], thread.is_leader);
            if !pass.walks_row() {
                continue;
            }
            let old = columns.by_ref().take(pass.column_reductions.len()).collect_vec();
            let walk = || {
                thread.strided_loop.fold(e, |iterations, states| {
                    self.emit_batch(e, thread, level, iterations, states, &old)
                })
            };
            // Keeping a long row's first batch for later passes would only take registers from the
            // loops.
            let mut states = if thread.strided_loop.needs_loop() { e.scope(walk) } else { walk() };
            updated.extend(states.split_off(pass.row_reductions.len()));
            // The threads exchange the states of all the pass's reductions together.
            let combine = |x: States, y: States| -> States {
                let pairs = itertools::multizip((&pass.row_reductions, x, y));
                pairs.map(|((_, reduction), x, y)| e.combine(reduction.combiner, &x, &y)).collect()
            };
            let totals = if states.is_empty() {
                states
            } else {
                e.b.group_reduce(self.threads as u32, states, combine)
            };
            for (&(node, reduction), total) in pass.row_reductions.iter().zip(totals) {
                e.pin(node, &accumulator::apply_initial(e, node, reduction.combiner, total));
                e.write_outputs(
                    &e.region.outputs(node).collect_vec(),
                    &[thread.line],
                    thread.is_leader,
                );
            }
        }
        updated
    }

    /// One batch of a pass. Returns the accumulators of its row reductions, then of its column
    /// reductions.
    fn emit_batch(
        &self,
        e: &Emitter<'_>,
        thread: RowThread,
        level: usize,
        iterations: &[Iteration],
        states: Option<States>,
        columns: &States,
    ) -> States {
        let (pass, lanes) = (&self.passes[level], self.lanes as usize);
        // A column reduction needs each thread to keep its columns from row to row.
        let rotation =
            self.passes.iter().all(|pass| pass.column_reductions.is_empty()).then_some(thread.row);
        let in_row = iterations.iter().flat_map(|iteration| {
            e.offsets.adjacent(self.column(e, rotation, iteration.position), self.lanes)
        });
        let in_row = in_row.collect_vec();
        let offsets = in_row
            .iter()
            .map(|&column| e.offsets.mul_add(thread.row, self.len, column))
            .collect_vec();
        self.use_cache(e, level == 0, iterations, &in_row, &offsets);

        let mut states = states.into_iter().flatten();
        let row_reductions =
            pass.row_reductions.iter().map(|&(node, Reduction { combiner, .. })| {
                let elements = e.combined_elements(e.node(node), &offsets);
                let vectors = elements.chunks(lanes).zip(iterations).map(|(vector, iteration)| {
                    (
                        accumulator::accumulate(
                            e,
                            combiner,
                            None,
                            vector.iter().map(|lane| (lane.clone(), None)),
                        ),
                        iteration.valid,
                    )
                });
                accumulator::accumulate(e, combiner, states.next(), vectors)
            });
        let column_reductions = pass.column_reductions.iter().zip(columns).map(
            |(&(node, Reduction { combiner, .. }), sums)| {
                let pairs = sums.iter().zip(e.combined_elements(e.node(node), &offsets));
                pairs.flat_map(|(&sum, element)| e.combine(combiner, &[sum], &element)).collect()
            },
        );
        let states = row_reductions.chain(column_reductions).collect();
        let vectors = offsets
            .chunks(lanes)
            .zip(iterations)
            .map(|(vector, iteration)| (vector.to_vec(), e.all([thread.valid, iteration.valid])));
        e.write_batch(&pass.element_outputs, &vectors.collect_vec());
        states
    }

    /// The column at which the vector at `position` starts. With a `row`, it may be rotated for
    /// alignment: see [`MIN_ROTATED_ROW_LEN`].
    fn column(&self, e: &Emitter<'_>, row: Option<Offset>, position: Offset) -> Offset {
        let o = &e.offsets;
        let Some(row) = row.filter(|_| self.len >= MIN_ROTATED_ROW_LEN && self.len % 2 == 1) else {
            return o.times(position, self.lanes);
        };
        let shortfall = ALIGNED_RUN - self.len % ALIGNED_RUN;
        let rotated = o.mul_add(position, 1, o.div_rem(o.times(row, shortfall), ALIGNED_RUN).1);
        o.div_rem(rotated, self.len).1
    }

    /// The first pass fills the cache, and later ones read it. Each thread reads only what it
    /// wrote, so no barrier is needed.
    fn use_cache(
        &self,
        e: &Emitter<'_>,
        fills: bool,
        iterations: &[Iteration],
        in_row: &[Offset],
        offsets: &[Offset],
    ) {
        let lanes = self.lanes as usize;
        for &(array, start) in &self.cached {
            let cache = self.cache(e, array, start);
            let values = if fills { e.values(array, offsets) } else { Vec::new() };
            for (at, iteration) in iterations.iter().enumerate() {
                let span = at * lanes..(at + 1) * lanes;
                if fills {
                    e.when(iteration.valid, || {
                        e.store(&cache, &in_row[span.clone()], &values[span])
                    });
                    continue;
                }
                let values = e.load_if(iteration.valid, &cache, &in_row[span.clone()]);
                e.provide(array, &offsets[span], &values);
            }
        }
    }
}
