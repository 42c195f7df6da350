//! Tasks as GPU kernels, with a file for each strategy.

mod columns;
mod elements;
mod halo;
mod product;
mod row_layout;
mod rows;
mod scan;
mod scatter;
mod share;
mod sizing;
mod sort;
mod staging;
mod stencil;
mod strip;
mod survey;
mod sweep;
mod transpose;

use std::cell::OnceCell;

use itertools::Itertools;

use self::sizing::{dividing, floor_power_of_two};
use super::Error;
use super::emit::{Context, Emitter};
use super::fusion::Form;
use super::graph::Kind;
use super::offset::Offset;
use super::plan::{Buffer, Plan, Step};
use super::task::{Task, Work};
use crate::gpu::{Axis, Launch};
use crate::{Attribute, Module, Place};

const WARP: u64 = 32;
const SECTOR_BYTES: u64 = 32;
/// What is read once for several rows should be at most one part in so many of the traffic.
const AMORTISED: u64 = 16;
/// The block size where threads do not cooperate.
const PLAIN_BLOCK: u64 = 128;
const MAX_BLOCKS: u64 = i32::MAX as u64;
/// A kernel's parameters take at most 4 KiB.
const MAX_ARGUMENTS: usize = 512;

pub(super) struct Launcher<'a> {
    module: &'a Module,
    context: Context<'a>,
    buffers: &'a [Buffer],
    /// The first kernel that could not be launched.
    refusal: OnceCell<Error>,
}

/// The size of a launch along x.
#[derive(Clone, Copy)]
struct Grid {
    blocks: u64,
    threads: u64,
    shared_bytes: u64,
}

impl Grid {
    fn new(blocks: u64, threads: u64) -> Grid {
        Grid { blocks, threads, shared_bytes: 0 }
    }
}

/// A thread's place in a launch.
#[derive(Clone, Copy)]
struct Ids {
    block: Offset,
    thread: Offset,
}

impl<'a> Launcher<'a> {
    pub fn new(module: &'a Module, context: Context<'a>, buffers: &'a [Buffer]) -> Self {
        Launcher { module, context, buffers, refusal: OnceCell::new() }
    }

    pub fn plan(self, tasks: &[Task]) -> Result<Vec<Step>, Error> {
        let steps = self.steps(tasks);
        self.refusal.into_inner().map_or(Ok(steps), Err)
    }

    fn steps(&self, tasks: &[Task]) -> Vec<Step> {
        let steps = tasks.iter().flat_map(|task| match task {
            Task::Kernel(work) => self.work(work),
            Task::While { condition, predicate, body } => {
                vec![Step::While {
                    condition: self.steps(condition),
                    predicate: *predicate,
                    body: self.steps(body),
                }]
            }
            Task::Conditional { selector, branches } => {
                let branches = branches.iter().map(|branch| self.steps(branch)).collect();
                vec![Step::Conditional { selector: *selector, branches }]
            }
        });
        steps.collect()
    }

    fn work(&self, work: &Work) -> Vec<Step> {
        let node = &work.region.nodes[work.kernel.members[0].node];
        vec![match (work.kernel.form, &node.kind) {
            (Form::Loop { count }, _) => self.elements(work, count),
            (Form::Rows { rows, len, parts }, _) => self.rows(work, rows, len, parts),
            (Form::Columns { axis, parts }, _) => self.columns(work, axis, parts),
            (_, &Kind::Sort { len, .. }) => return self.sort(work, len),
            (_, &Kind::Scan { axis, combiner }) => self.scan(work, axis, combiner),
            (_, &Kind::Dot { batch, m, n, k }) => self.product(work, batch, [m, n, k]),
            (_, Kind::Scatter { windows, combiner, unique, .. }) => {
                self.scatter(work, windows, *combiner, *unique)
            }
            _ => self.elements(work, node.outputs[0].count),
        }]
    }

    /// Emits a kernel, and gives the step that launches it.
    fn launch(
        &self,
        work: &Work,
        strategy: &str,
        grid: Grid,
        body: impl FnOnce(&Emitter<'_>, Ids),
    ) -> Step {
        let root = &work.region.origins[work.kernel.members[work.kernel.members.len() - 1].node];
        let arguments = work.arguments();
        if grid.blocks > MAX_BLOCKS || arguments.len() > MAX_ARGUMENTS {
            let refusal = || Error::at(root, "needs more blocks or arrays than a launch can have");
            self.module.fail(self.refusal.get_or_init(refusal));
        }
        let launch = Launch::new(grid.blocks as u32, grid.threads as u32)
            .with_shared_bytes(grid.shared_bytes as u32);
        let name = self.context.shared.unique_name(&format!("{strategy}_{}", root.name));
        let types =
            arguments.iter().map(|&id| self.buffers[id].shape.element().ir_type().global_ptr());
        let kernel = self.module.kernel(&name, types.collect_vec(), |b, pointers| {
            b.set_launch(launch);
            let e = work.emitter(b, self.context, &pointers, |array, only_read| {
                let array = array.aligned(Plan::ALIGNMENT);
                if only_read { array.invariant() } else { array }
            });
            let (block, thread) = b.only_if_used(|| (b.block_id(Axis::X), b.thread_id(Axis::X)));
            body(
                &e,
                Ids { block: e.bind(block, grid.blocks), thread: e.bind(thread, grid.threads) },
            );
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

    /// Launches `count` threads that work alone.
    fn independent(
        &self,
        work: &Work,
        strategy: &str,
        count: u64,
        body: impl FnOnce(&Emitter<'_>, Offset),
    ) -> Step {
        let grid = Grid::new(count.div_ceil(PLAIN_BLOCK), count.min(PLAIN_BLOCK));
        self.launch(work, strategy, grid, |e, ids| {
            let id = e.offsets.join(ids.block, grid.threads, ids.thread);
            e.when(e.inside(id, count), || body(e, e.bind(e.index(id), count)));
        })
    }
}
