//! How a row kernel divides its work: into passes, and among threads.
//!
//! There is a pass over the row for each level of a chain of reductions. Up to a few thousand
//! elements the passes are unrolled, so the row stays in registers. A longer row is kept in shared
//! memory if it fits, and is otherwise read again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::launcher::{AMORTISED, Launcher, PLAIN_BLOCK, WARP};
use super::sizing::{dividing, floor_power_of_two};
use crate::gpu::max_shared_bytes;
use crate::lower::fusion::Reach;
use crate::lower::graph::{Array, Extent, Reduction};
use crate::lower::plan::Plan;
use crate::lower::schedule::Work;

/// With this many threads in a block, each can still have 128 registers.
const MAX_THREADS: u64 = 512;
const ELEMENTS_PER_THREAD: u64 = 16;
/// Small blocks of short rows would end faster than a GPU can start new ones.
const SHORT_ROWS_BLOCK: u64 = 512;
const MANY_ROWS: u64 = 1 << 16;
/// A block takes rows in turn only while that leaves this many blocks.
const LEAST_BLOCKS: u64 = 1024;
/// So many turns hide the wait for the inputs that the rows have in common.
const LEAST_TURNS: u64 = 8;
/// Shared memory left for the reductions' own use.
const SCRATCH_BYTES: u64 = 4096;
/// From this many cached bytes on a multiprocessor holds few blocks, so even a thread that reads
/// single elements must have its full share in flight.
const LARGE_CACHE: u64 = 64 << 10;

/// The members that need the same earlier reductions.
#[derive(Default)]
pub(super) struct Pass {
    pub row_outputs: Vec<Array>,
    pub element_outputs: Vec<Array>,
    pub along: Vec<(usize, Reduction)>,
    /// Reductions down the columns, over the rows that the block takes.
    pub across: Vec<(usize, Reduction)>,
}

impl Pass {
    pub fn sweeps(&self) -> bool {
        !(self.element_outputs.is_empty() && self.along.is_empty() && self.across.is_empty())
    }
}

pub(super) struct RowLayout {
    pub len: u64,
    pub lanes: u64,
    /// The threads that share a row or a part of one, and the vectors that each has in flight.
    pub threads: u64,
    pub batch: u64,
    pub passes: Vec<Pass>,
    /// The inputs kept in shared memory, with their offsets there.
    pub cached: Vec<(Array, u64)>,
    /// The same for inputs that every row reads alike, which a block copies once for all its rows.
    pub common: Vec<(Array, u64)>,
    pub cache_bytes: u64,
    /// The rows that a block takes side by side, and how many times it does so.
    pub stacked: u64,
    pub turns: u64,
}

impl RowLayout {
    pub fn new(launcher: &Launcher<'_>, work: &Work, rows: u64, len: u64, parts: u64) -> RowLayout {
        let passes = passes(work, rows * len);
        let lanes = dividing(work.lanes(rows * len), len);
        let vectors = len / lanes;
        let mut batch = (ELEMENTS_PER_THREAD / lanes).clamp(2, 8).min(work.unrolling() / lanes);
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
            _ if passes.iter().flat_map(|pass| &pass.along).all(has_identity) => {
                vectors.next_power_of_two()
            }
            _ => floor_power_of_two(vectors),
        };
        let across = passes.iter().find_map(|pass| pass.across.first()).map(|across| across.1);
        if vectors < 2 * threads || across.is_some() {
            batch = vectors.div_ceil(threads);
        }
        let many_short = threads < WARP && rows * parts >= MANY_ROWS;
        let block = if many_short { SHORT_ROWS_BLOCK } else { PLAIN_BLOCK };
        let stacked = if across.is_none() { (block / threads).max(1) } else { 1 };
        let turns = across.map_or(1, |across| rows.div_ceil(across.parts));
        let (cached, common, cache_bytes) = Default::default();
        let mut layout = RowLayout {
            len,
            lanes,
            threads,
            batch,
            passes,
            cached,
            common,
            cache_bytes,
            stacked,
            turns,
        };
        // Without shuffles, the reductions themselves may need most of the shared memory.
        let target = launcher.module.target();
        let room = target.sm().map_or(0, |_| u64::from(max_shared_bytes(target)) - SCRATCH_BYTES);
        if vectors <= threads * batch {
            layout.choose_common(work, room.min(LARGE_CACHE), rows);
        } else if layout.passes.iter().filter(|pass| pass.sweeps()).count() > 1 {
            layout.choose_cache(work, room, rows * len);
        }
        layout
    }

    /// The column reductions of all the passes.
    pub fn across(&self) -> Vec<(usize, Reduction)> {
        self.passes.iter().flat_map(|pass| &pass.across).copied().collect()
    }

    /// Takes shared memory for one row of an array, if there is room, and gives its offset.
    fn reserve(&mut self, extent: Extent, room: u64) -> Option<u64> {
        let bytes = (self.len * extent.element.bytes()).next_multiple_of(Plan::ALIGNMENT);
        let end = Some(self.cache_bytes + bytes).filter(|&end| end <= room)?;
        Some(std::mem::replace(&mut self.cache_bytes, end))
    }

    fn choose_common(&mut self, work: &Work, room: u64, rows: u64) {
        let most_turns = self.turns.max(rows / self.stacked / LEAST_BLOCKS);
        if most_turns < 2 {
            return;
        }
        let repeated = work.kernel.members.iter().flat_map(|member| &member.repeated).unique();
        for &array in repeated.filter(|array| work.kernel.inputs.contains(array)) {
            let extent = work.region.extent(array);
            if extent.count == self.len
                && let Some(start) = self.reserve(extent, room)
            {
                self.common.push((array, start));
            }
        }
        if self.common.is_empty() {
            return;
        }
        let each_turn = self.stacked * self.len * work.streamed_bytes(rows * self.len).max(1);
        let wanted = (AMORTISED * self.cache_bytes).div_ceil(each_turn).max(LEAST_TURNS);
        self.turns = wanted.clamp(self.turns, most_turns);
    }

    fn choose_cache(&mut self, work: &Work, room: u64, count: u64) {
        let reads = work.kernel.members.iter().flat_map(|member| &member.reads);
        let whole =
            reads.filter(|read| read.1 == Reach::Same && work.kernel.inputs.contains(&read.0));
        for array in whole.map(|read| read.0).unique() {
            let extent = work.region.extent(array);
            if extent.count == count
                && self.threads >= PLAIN_BLOCK
                && let Some(start) = self.reserve(extent, room)
            {
                self.cached.push((array, start));
            }
        }
        if self.cache_bytes >= LARGE_CACHE {
            self.batch = self.batch.max(ELEMENTS_PER_THREAD.min(work.unrolling()) / self.lanes);
        }
    }
}

fn passes(work: &Work, count: u64) -> Vec<Pass> {
    // The first pass in which each member's values are at hand.
    let mut ready: FxHashMap<usize, usize> = FxHashMap::default();
    let mut passes: Vec<Pass> = Vec::new();
    for member in &work.kernel.members {
        let level = member
            .reads
            .iter()
            .filter_map(|read| ready.get(&read.0.node).copied())
            .max()
            .unwrap_or(0);
        passes.resize_with(passes.len().max(level + 1), Pass::default);
        let (pass, node) = (&mut passes[level], &work.region.nodes[member.node]);
        let outputs =
            work.region.outputs(member.node).filter(|array| work.kernel.outputs.contains(array));
        ready.insert(member.node, level);
        match node.cooperative_reduction() {
            Some(reduction) if reduction.axis.inner == 1 => {
                pass.along.push((member.node, reduction));
                ready.insert(member.node, level + 1);
            }
            Some(reduction) => pass.across.push((member.node, reduction)),
            None if node.outputs[0].count == count => pass.element_outputs.extend(outputs),
            None => pass.row_outputs.extend(outputs),
        }
    }
    passes
}
