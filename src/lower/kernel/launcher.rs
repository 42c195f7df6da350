//! Declares a kernel with its parameters and launch bounds, and makes the plan's step for it.

use std::cell::{OnceCell, RefCell};

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::signature::Signature;
use crate::array::offset::Offset;
use crate::gpu::{Axis, Launch};
use crate::lower::emit::{Context, Emitter};
use crate::lower::error::Error;
use crate::lower::plan::{Buffer, BufferId, Plan, Step};
use crate::lower::schedule::Work;
use crate::{Attribute, Flags, Module, Place};

pub(super) const WARP: u64 = 32;
/// The unit in which a GPU reads and writes global memory.
pub(super) const SECTOR_BYTES: u64 = 32;
/// An input that is read once for several rows should be at most 1/16 of a kernel's traffic.
pub(super) const AMORTIZATION: u64 = 16;
/// The block size where threads do not cooperate.
pub(super) const PLAIN_BLOCK: u64 = 128;

/// The most blocks, so that their numbers fit in an `i32`.
const MAX_BLOCKS: u64 = i32::MAX as u64;
/// A kernel's parameters take at most 4 KiB.
const MAX_ARGUMENTS: usize = 512;

/// Emits kernels into one module. Each strategy is a method, in a file of its own.
pub(crate) struct Launcher<'a> {
    pub(super) module: &'a Module,
    pub(super) context: Context<'a>,
    pub(super) buffers: &'a [Buffer],
    /// The error for the first kernel that exceeds a launch limit.
    pub(super) refusal: OnceCell<Error>,
    pub(super) emitted: RefCell<FxHashMap<Signature, Launches>>,
}

/// A kernel's steps where it was first used, and the buffers there in the order of its signature.
type Launches = (Vec<Step>, IndexSet<BufferId>);

/// The size of a launch along x.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) blocks: u64,
    pub(super) threads: u64,
    pub(super) shared_bytes: u64,
}

impl Grid {
    pub(super) fn new(blocks: u64, threads: u64) -> Grid {
        Grid { blocks, threads, shared_bytes: 0 }
    }

    /// The blocks along x and y. An exact fit is preferred, since spare blocks need a test.
    fn folded(self, most_columns: u64) -> (u64, u64) {
        let fewest = self.blocks.min(MAX_BLOCKS).div_ceil(most_columns).max(1);
        let mut choices = (fewest..2 * fewest).take(64);
        let rows = choices.find(|&rows| self.blocks.is_multiple_of(rows)).unwrap_or(fewest);
        (self.blocks.div_ceil(rows), rows)
    }
}

/// A thread's block id and thread id, as offsets.
#[derive(Clone, Copy)]
pub(super) struct ThreadIds {
    pub(super) block: Offset,
    pub(super) thread: Offset,
}

impl<'a> Launcher<'a> {
    pub fn new(module: &'a Module, context: Context<'a>, buffers: &'a [Buffer]) -> Self {
        Launcher { module, context, buffers, refusal: OnceCell::new(), emitted: RefCell::default() }
    }

    /// Emits a kernel named for its strategy, and returns the step that launches it.
    pub(super) fn launch(
        &self,
        work: &Work,
        strategy: &str,
        grid: Grid,
        body: impl FnOnce(&Emitter<'_>, ThreadIds),
    ) -> Step {
        let origin = &work.region.origins[work.kernel.roots[work.kernel.roots.len() - 1].node];
        let arguments = work.arguments();
        if grid.blocks > MAX_BLOCKS || arguments.len() > MAX_ARGUMENTS {
            let refusal =
                || Error::at(origin, "needs more blocks or arrays than a launch can have");
            self.module.fail(self.refusal.get_or_init(refusal));
        }
        let (columns, rows) = grid.folded(self.module.target().max_blocks_along_x().into());
        let launch = Launch::new([columns as u32, rows as u32], grid.threads as u32)
            .with_shared_bytes(grid.shared_bytes as u32);
        let name = self.context.globals.unique_name(&format!("{strategy}_{}", origin.name));
        let types =
            arguments.iter().map(|&id| self.buffers[id].shape.element().ir_type().global_ptr());
        let kernel = self.module.kernel(&name, types.collect_vec(), |b, pointers| {
            b.set_launch(launch);
            let emitter = |work| {
                let own = Work::arguments(work)
                    .into_iter()
                    .flat_map(|id| arguments.iter().position(|&it| it == id));
                Emitter::for_kernel(
                    b,
                    self.context,
                    work,
                    &own.map(|at| pointers[at]).collect_vec(),
                    |array, read_only| {
                        let array = array.aligned(Plan::ALIGNMENT);
                        if read_only { array.invariant() } else { array }
                    },
                )
            };
            let e = emitter(work);
            let (block, thread) = b.only_if_used(|| {
                let before = b.with(Flags::NUW).mul(b.block_id(Axis::Y), columns);
                (b.with(Flags::NUW).add(before, b.block_id(Axis::X)), b.thread_id(Axis::X))
            });
            if rows * columns > grid.blocks {
                b.if_(b.uge(block, grid.blocks), || b.ret_void());
            }
            if !work.riders.is_empty() {
                b.if_(b.eq(b.or(block, thread), 0), || {
                    for rider in &work.riders {
                        let e = emitter(rider);
                        e.write_outputs(&rider.kernel.outputs, &[e.offsets.constant(0)], None);
                    }
                });
            }
            let (block, thread) = (e.bind(block, grid.blocks), e.bind(thread, grid.threads));
            body(&e, ThreadIds { block, thread });
        });
        for (at, &id) in arguments.iter().enumerate() {
            let read_only = (!work.writes(id)).then_some(Attribute::ReadOnly);
            for attribute in
                [Attribute::NoAlias, Attribute::Align(Plan::ALIGNMENT)].into_iter().chain(read_only)
            {
                self.module.add_attribute(kernel, Place::Param(at), attribute);
            }
        }
        let (grid, block, shared_bytes) = (launch.grid(), launch.block(), launch.shared_bytes());
        Step::Launch { kernel: self.module.symbol(kernel), grid, block, shared_bytes, arguments }
    }

    /// Launches `count` threads that do not cooperate. `body` gets the thread's global id.
    pub(super) fn launch_independent(
        &self,
        work: &Work,
        strategy: &str,
        count: u64,
        body: impl FnOnce(&Emitter<'_>, Offset),
    ) -> Step {
        let grid = Grid::new(count.div_ceil(PLAIN_BLOCK), count.min(PLAIN_BLOCK));
        self.launch(work, strategy, grid, |e, ids| {
            let id = e.offsets.mul_add(ids.block, grid.threads, ids.thread);
            e.when(e.in_bounds(id, count), || body(e, e.bind(e.index(id), count)));
        })
    }
}
