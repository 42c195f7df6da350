//! How a row kernel divides its work: into passes, and among threads.
//!
//! There is a pass over the row for each level of a chain of reductions. Up to a few thousand
//! elements the passes are unrolled, so the row stays in registers. A longer row is kept in shared
//! memory if it fits, and is otherwise read again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::launcher::{AMORTIZATION, Launcher, PLAIN_BLOCK, WARP};
use super::sizing::{floor_power_of_two, lanes_dividing};
use crate::gpu::max_shared_bytes;
use crate::lower::fusion::ReadAt;
use crate::lower::graph::{Array, ArrayType, Reduction};
use crate::lower::plan::Plan;
use crate::lower::schedule::Work;

/// With this many threads in a block, each can still have 128 registers.
const MAX_THREADS: u64 = 512;
/// The elements of a row that a thread aims to have in flight.
const ELEMENTS_PER_THREAD: u64 = 16;
/// Small blocks of short rows would end faster than a GPU can start new ones.
const SHORT_ROWS_BLOCK: u64 = 512;
/// From this many short rows on, blocks have [`SHORT_ROWS_BLOCK`] threads.
const MANY_ROWS: u64 = 1 << 16;
/// A block takes several rounds of rows only if that leaves this many blocks.
const MIN_BLOCKS: u64 = 1024;
/// This many rounds hide the latency of staging the broadcast inputs.
const MIN_ROUNDS: u64 = 8;
/// Shared memory left for the reductions' own use.
const SCRATCH_BYTES: u64 = 4096;
/// With a cache this large, few blocks fit on a multiprocessor. Each thread must then keep more
/// loads in flight, even if they are not vectors.
const LARGE_CACHE: u64 = 64 << 10;

/// One pass over a row: the roots that depend on the same earlier reductions.
#[derive(Default)]
pub(super) struct Pass {
    /// The outputs that have one element for each row.
    pub row_outputs: Vec<Array>,
    /// The outputs that have one element for each element of the row.
    pub element_outputs: Vec<Array>,
    pub row_reductions: Vec<(usize, Reduction)>,
    /// Reductions down the columns, over the rows that the block takes.
    pub column_reductions: Vec<(usize, Reduction)>,
}

impl Pass {
    /// Whether the pass needs the row's elements, and not only the results of earlier reductions.
    pub fn walks_row(&self) -> bool {
        !(self.element_outputs.is_empty()
            && self.row_reductions.is_empty()
            && self.column_reductions.is_empty())
    }
}

/// The schedule of a row kernel. Each row has `len` elements, in vectors of `lanes`.
pub(super) struct RowLayout {
    pub len: u64,
    pub lanes: u64,
    /// The threads that share a row, or one part of a row.
    pub threads: u64,
    /// The vectors that each thread has in flight.
    pub batch: u64,
    pub passes: Vec<Pass>,
    /// The inputs whose current row is kept in shared memory between passes, with their byte
    /// offsets.
    pub cached: Vec<(Array, u64)>,
    /// The inputs that are the same for every row, such as a bias, with their byte offsets in
    /// shared memory. A block stages them once.
    pub broadcasts: Vec<(Array, u64)>,
    pub cache_bytes: u64,
    /// The rows that a block works on at the same time, and how many rounds of them it takes.
    pub rows_at_once: u64,
    pub rounds: u64,
}

impl RowLayout {
    pub fn new(launcher: &Launcher<'_>, work: &Work, rows: u64, len: u64, parts: u64) -> RowLayout {
        let passes = passes(work, rows * len);
        let lanes = lanes_dividing(work.lanes(rows * len), len);
        let vectors = len / lanes;
        let mut batch = (ELEMENTS_PER_THREAD / lanes).clamp(2, 8).min(work.max_unroll() / lanes);
        let has_identity = |&(node, reduction): &(usize, Reduction)| {
            launcher.context.regions[reduction.combiner]
                .identity(work.region.nodes[node].outputs[0].element)
                .is_some()
        };
        // Without an identity to start from, every thread needs an element of its own.
        let threads = match vectors {
            _ if parts > 1 => MAX_THREADS / 2,
            WARP.. => vectors
                .div_ceil(batch)
                .next_multiple_of(WARP)
                .min(vectors / WARP * WARP)
                .min(MAX_THREADS),
            _ if passes.iter().flat_map(|pass| &pass.row_reductions).all(has_identity) => {
                vectors.next_power_of_two()
            }
            _ => floor_power_of_two(vectors),
        };
        let column_reduction =
            passes.iter().find_map(|pass| pass.column_reductions.first()).map(|first| first.1);
        if vectors < 2 * threads || column_reduction.is_some() {
            batch = vectors.div_ceil(threads);
        }
        let many_short = threads < WARP && rows * parts >= MANY_ROWS;
        let block = if many_short { SHORT_ROWS_BLOCK } else { PLAIN_BLOCK };
        let rows_at_once = if column_reduction.is_none() { (block / threads).max(1) } else { 1 };
        let rounds = column_reduction.map_or(1, |reduction| rows.div_ceil(reduction.parts));
        let (cached, broadcasts, cache_bytes) = Default::default();
        let mut layout = RowLayout {
            len,
            lanes,
            threads,
            batch,
            passes,
            cached,
            broadcasts,
            cache_bytes,
            rows_at_once,
            rounds,
        };
        // Without shuffles, the reductions themselves may need most of the shared memory.
        let target = launcher.module.target();
        let room = target.sm().map_or(0, |_| u64::from(max_shared_bytes(target)) - SCRATCH_BYTES);
        if vectors <= threads * batch {
            layout.choose_broadcasts(work, room.min(LARGE_CACHE), rows);
        } else if layout.passes.iter().filter(|pass| pass.walks_row()).count() > 1 {
            layout.choose_cache(work, room, rows * len);
        }
        layout
    }

    /// The column reductions of all the passes.
    pub fn column_reductions(&self) -> Vec<(usize, Reduction)> {
        self.passes.iter().flat_map(|pass| &pass.column_reductions).copied().collect()
    }

    /// Reserves shared memory for one row of an array, if there is room, and returns its byte
    /// offset.
    fn reserve(&mut self, ty: ArrayType, room: u64) -> Option<u64> {
        let bytes = (self.len * ty.element.bytes()).next_multiple_of(Plan::ALIGNMENT);
        let end = Some(self.cache_bytes + bytes).filter(|&end| end <= room)?;
        Some(std::mem::replace(&mut self.cache_bytes, end))
    }

    /// Stages broadcast inputs if a block can take enough rounds of rows to gain by it.
    fn choose_broadcasts(&mut self, work: &Work, room: u64, rows: u64) {
        let max_rounds = self.rounds.max(rows / self.rows_at_once / MIN_BLOCKS);
        if max_rounds < 2 {
            return;
        }
        let repeated = work.kernel.roots.iter().flat_map(|root| &root.repeated).unique();
        for &array in repeated.filter(|array| work.kernel.inputs.contains(array)) {
            let ty = work.region.type_of(array);
            if ty.count == self.len
                && let Some(start) = self.reserve(ty, room)
            {
                self.broadcasts.push((array, start));
            }
        }
        if self.broadcasts.is_empty() {
            return;
        }
        let bytes_per_round =
            self.rows_at_once * self.len * work.streamed_bytes(rows * self.len).max(1);
        let wanted = (AMORTIZATION * self.cache_bytes).div_ceil(bytes_per_round).max(MIN_ROUNDS);
        self.rounds = wanted.clamp(self.rounds, max_rounds);
    }

    /// Caches the inputs that several passes over a long row would otherwise read again.
    fn choose_cache(&mut self, work: &Work, room: u64, count: u64) {
        let reads = work.kernel.roots.iter().flat_map(|root| &root.reads);
        let whole =
            reads.filter(|read| read.1 == ReadAt::Same && work.kernel.inputs.contains(&read.0));
        for array in whole.map(|read| read.0).unique() {
            let ty = work.region.type_of(array);
            if ty.count == count
                && self.threads >= PLAIN_BLOCK
                && let Some(start) = self.reserve(ty, room)
            {
                self.cached.push((array, start));
            }
        }
        if self.cache_bytes >= LARGE_CACHE {
            self.batch = self.batch.max(ELEMENTS_PER_THREAD.min(work.max_unroll()) / self.lanes);
        }
    }
}

/// Sorts the roots into passes. `count` is the number of elements in all the rows.
fn passes(work: &Work, count: u64) -> Vec<Pass> {
    // The first pass in which each root's values are available.
    let mut ready: FxHashMap<usize, usize> = FxHashMap::default();
    let mut passes: Vec<Pass> = Vec::new();
    for root in &work.kernel.roots {
        let level = root
            .reads
            .iter()
            .filter_map(|read| ready.get(&read.0.node).copied())
            .max()
            .unwrap_or(0);
        passes.resize_with(passes.len().max(level + 1), Pass::default);
        let (pass, node) = (&mut passes[level], &work.region.nodes[root.node]);
        let outputs =
            work.region.outputs(root.node).filter(|array| work.kernel.outputs.contains(array));
        ready.insert(root.node, level);
        match node.cooperative_reduction() {
            Some(reduction) if reduction.axis.inner == 1 => {
                pass.row_reductions.push((root.node, reduction));
                ready.insert(root.node, level + 1);
            }
            Some(reduction) => pass.column_reductions.push((root.node, reduction)),
            None if node.outputs[0].count == count => pass.element_outputs.extend(outputs),
            None => pass.row_outputs.extend(outputs),
        }
    }
    passes
}
