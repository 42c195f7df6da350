//! The row kernel: a group of threads takes a row through a chain of reductions.

use itertools::Itertools;

use super::accumulator;
use super::launcher::{Grid, Launcher};
use super::row_layout::RowLayout;
use super::sizing::dividing;
use super::strided_loop::{States, Sweep, Visit};
use crate::array::IrArray;
use crate::lower::emit::{Emitter, Patch};
use crate::lower::graph::{Array, Extent, Reduction};
use crate::lower::offset::Offset;
use crate::lower::plan::{Plan, Step};
use crate::lower::schedule::Work;
use crate::{Loop, Value};

/// Rows of odd length from this one on are rotated, so that warps read whole sectors.
const SHORTEST_ROTATED_ROW: u64 = 1024;
/// So many elements of any type fill whole sectors.
const ALIGNED_RUN: u64 = 32;

/// Where a thread is. `line` counts the parts of rows.
#[derive(Clone, Copy)]
struct Seat {
    row: Offset,
    line: Offset,
    sweep: Sweep,
    valid: Option<Value>,
    leads: Option<Value>,
}

impl Launcher<'_> {
    pub(super) fn rows(&self, work: &Work, rows: u64, len: u64, parts: u64) -> Step {
        let layout = RowLayout::new(self, work, rows, len, parts);
        let RowLayout { threads, stacked, turns, .. } = layout;
        let (lines, across) = (rows * parts, layout.across());
        let blocks =
            across.first().map_or(lines.div_ceil(stacked * turns), |across| across.1.parts);
        let grid =
            Grid { shared_bytes: layout.cache_bytes, ..Grid::new(blocks, stacked * threads) };
        self.launch(work, "rows", grid, |e, ids| {
            layout.copy_common(e, ids.thread);
            let (slot, member) = e.offsets.split(ids.thread, threads);
            let member = e.bind(e.index(member), threads);
            let seat = |line: Offset, valid: Option<Value>| {
                let (row, part) = e.offsets.split(line, parts);
                let start = e.offsets.join(part, threads, member);
                let sweep = Sweep {
                    start,
                    stride: parts * threads,
                    len: len / layout.lanes,
                    batch: layout.batch,
                };
                Seat { row, line, sweep, valid, leads: e.all([valid, e.inside(member, 1)]) }
            };
            if across.is_empty() {
                e.fold(turns, (), |turn, ()| {
                    let line =
                        e.offsets.offset(&[ids.block, turn, slot], &[blocks, turns, stacked]);
                    let (line, valid) = e.guarded(line, lines);
                    layout.row(e, seat(line, valid), Vec::new());
                });
            } else {
                layout.resident(e, &across, ids.block, |row| seat(row, None));
            }
        })
    }
}

impl RowLayout {
    /// The shared memory for one row of an array.
    fn cache(&self, e: &Emitter<'_>, array: Array, start: u64) -> IrArray {
        let row = Extent { count: self.len, ..e.region.extent(array) };
        e.b.dynamic_shared_array(start, row.shape()).aligned(Plan::ALIGNMENT)
    }

    fn copy_common(&self, e: &Emitter<'_>, thread: Offset) {
        for &(array, start) in &self.common {
            let (cells, corner) = (self.cache(e, array, start), e.offsets.constant(0));
            let lanes = dividing(Plan::ALIGNMENT / cells.shape().element().bytes(), self.len);
            let patch = Patch { cells, corner, sizes: vec![self.len], strides: vec![1] };
            e.stage(array, patch, lanes, thread);
        }
        if !self.common.is_empty() {
            e.b.barrier();
        }
    }

    /// A block takes many rows in turn, and ends by writing its part of each column reduction.
    fn resident(
        &self,
        e: &Emitter<'_>,
        across: &[(usize, Reduction)],
        part: Offset,
        seat: impl Fn(Offset) -> Seat,
    ) {
        let (Reduction { axis, parts, .. }, width) =
            (across[0].1, (self.batch * self.lanes) as usize);
        let empty = across
            .iter()
            .map(|(_, r)| accumulator::identity(e, r.combiner).as_slice().repeat(width));
        let rows = Loop::new(e.wide_index(part), axis.len).step(parts);
        let sums = e.b.fold(rows, empty.collect_vec(), |row, sums| {
            e.scope(|| self.row(e, seat(e.bind(row, axis.len)), sums))
        });
        seat(part).sweep.each(e, |visits| {
            for (&(node, _), sums) in across.iter().zip(&sums) {
                let memory = &e.outputs[&Array { node, output: 0 }];
                for (visit, sums) in visits.iter().zip(sums.chunks(self.lanes as usize)) {
                    let start =
                        e.offsets.join(part, self.len, self.column(e, None, visit.position));
                    e.when(visit.valid, || {
                        e.store(memory, &e.offsets.adjacent(start, self.lanes).collect_vec(), sums)
                    });
                }
            }
        });
    }

    /// Emits every pass over a row, and adds the row to the column reductions.
    fn row(&self, e: &Emitter<'_>, seat: Seat, columns: States) -> States {
        let (mut columns, mut updated) = (columns.into_iter(), Vec::new());
        for (level, pass) in self.passes.iter().enumerate() {
            e.write_outputs(&pass.row_outputs, &[seat.row], seat.leads);
            if !pass.sweeps() {
                continue;
            }
            let old = columns.by_ref().take(pass.across.len()).collect_vec();
            let sweep = || {
                seat.sweep.run(e, |visits, states| self.visit(e, seat, level, visits, states, &old))
            };
            // Holding on to a few values of a long row would only take registers from the loops.
            let mut states = if seat.sweep.loops() { e.scope(sweep) } else { sweep() };
            updated.extend(states.split_off(pass.along.len()));
            // The threads exchange the states of all the pass's reductions together.
            let combine = |x: States, y: States| -> States {
                let pairs = itertools::multizip((&pass.along, x, y));
                pairs.map(|((_, reduction), x, y)| e.combine(reduction.combiner, &x, &y)).collect()
            };
            let totals = if states.is_empty() {
                states
            } else {
                e.b.group_reduce(self.threads as u32, states, combine)
            };
            for (&(node, reduction), total) in pass.along.iter().zip(totals) {
                e.pin(node, &accumulator::conclude(e, node, reduction.combiner, total));
                e.write_outputs(&e.region.outputs(node).collect_vec(), &[seat.line], seat.leads);
            }
        }
        updated
    }

    /// One batch of a pass. Gives the states of its row reductions, then of its column reductions.
    fn visit(
        &self,
        e: &Emitter<'_>,
        seat: Seat,
        level: usize,
        visits: &[Visit],
        states: Option<States>,
        columns: &States,
    ) -> States {
        let (pass, lanes) = (&self.passes[level], self.lanes as usize);
        // A column reduction needs each thread to keep its columns from row to row.
        let rotation = self.passes.iter().all(|pass| pass.across.is_empty()).then_some(seat.row);
        let places = visits.iter().flat_map(|visit| {
            e.offsets.adjacent(self.column(e, rotation, visit.position), self.lanes)
        });
        let places = places.collect_vec();
        let offsets =
            places.iter().map(|&column| e.offsets.join(seat.row, self.len, column)).collect_vec();
        self.use_cache(e, level == 0, visits, &places, &offsets);

        let mut states = states.into_iter().flatten();
        let along = pass.along.iter().map(|&(node, Reduction { combiner, .. })| {
            let elements = e.combined_elements(e.node(node), &offsets);
            let vectors = elements.chunks(lanes).zip(visits).map(|(vector, visit)| {
                (
                    accumulator::accumulate(
                        e,
                        combiner,
                        None,
                        vector.iter().map(|lane| (lane.clone(), None)),
                    ),
                    visit.valid,
                )
            });
            accumulator::accumulate(e, combiner, states.next(), vectors)
        });
        let across =
            pass.across.iter().zip(columns).map(|(&(node, Reduction { combiner, .. }), sums)| {
                let pairs = sums.iter().zip(e.combined_elements(e.node(node), &offsets));
                pairs.flat_map(|(&sum, element)| e.combine(combiner, &[sum], &element)).collect()
            });
        let states = along.chain(across).collect();
        let vectors = offsets
            .chunks(lanes)
            .zip(visits)
            .map(|(vector, visit)| (vector.to_vec(), e.all([seat.valid, visit.valid])));
        e.write_batch(&pass.element_outputs, &vectors.collect_vec());
        states
    }

    /// The column at which a vector starts, rotated to suit a row if one is given.
    fn column(&self, e: &Emitter<'_>, row: Option<Offset>, position: Offset) -> Offset {
        let o = &e.offsets;
        let Some(row) = row.filter(|_| self.len >= SHORTEST_ROTATED_ROW && self.len % 2 == 1)
        else {
            return o.times(position, self.lanes);
        };
        let shortfall = ALIGNED_RUN - self.len % ALIGNED_RUN;
        let turned = o.join(position, 1, o.split(o.times(row, shortfall), ALIGNED_RUN).1);
        o.split(turned, self.len).1
    }

    /// The first pass fills the cache. Each thread reads back only what it wrote, so no barrier is
    /// due.
    fn use_cache(
        &self,
        e: &Emitter<'_>,
        fills: bool,
        visits: &[Visit],
        places: &[Offset],
        offsets: &[Offset],
    ) {
        let lanes = self.lanes as usize;
        for &(array, start) in &self.cached {
            let cache = self.cache(e, array, start);
            let values = if fills { e.values(array, offsets) } else { Vec::new() };
            for (at, visit) in visits.iter().enumerate() {
                let span = at * lanes..(at + 1) * lanes;
                if fills {
                    e.when(visit.valid, || e.store(&cache, &places[span.clone()], &values[span]));
                    continue;
                }
                let values = e.load_if(visit.valid, &cache, &places[span.clone()]);
                e.provide(array, &offsets[span], &values);
            }
        }
    }
}
