//! `Pipeline`: a loop whose tiles are copied to shared memory some iterations ahead.
//!
//! ```text
//! start the copies of the first `stages - 1` iterations
//! for at in range {
//!     wait for the oldest copies; barrier
//!     start those of the iteration `stages - 1` ahead, in the stage that was last read
//!     state = body(at, the oldest stage, state)
//! }
//! ```

use std::cell::RefCell;

use itertools::{Itertools, izip};

use super::staging::{BANK_ROW_BYTES, StagedLayout, TileCopy};
use crate::array::{Expr, IrArray, Shape};
use crate::control::InductionVariable;
use crate::ir::{Fact, ensure};
use crate::{Builder, Loop, Outcome, Value, Values};

const MAX_STAGES: u32 = 16;

/// Stages of shared memory, through which a loop's tiles pass. It comes from [`Builder::pipeline`].
///
/// ```
/// use llscribe::array::ElementType::F32;
/// use llscribe::array::IrArray;
/// use llscribe::{I32, Loop, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64().with_sm(80));
/// let pointer = llscribe::F32.global_ptr();
/// module.kernel("gram", [pointer, pointer, I32], |b, [x, out, len]| {
///     let x = IrArray::with_extents(b, x, F32, (len, 32)).aligned(16);
///     let zeros = b.warp_grid([2, 2]).zeros(F32, [32, 32]);
///     let sum = b.pipeline(3).fold(
///         Loop::new(0, len).step(16),
///         zeros,
///         |at| [x.tile(b, (at, 0), [16, 32])],
///         |_, [x], sum| sum.add_product(&x.transposed(b, [1, 0]), x),
///     );
///     sum.write(&IrArray::new(b, out, "f32[32,32]"));
/// });
/// assert!(module.finish()?.to_string().contains("cp.async.cg"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Pipeline<'b> {
    b: &'b Builder<'b>,
    stages: u32,
    /// The first free byte, if the stages are in dynamic shared memory.
    dynamic_start: Option<u64>,
    /// The shape of each tile, and its stages, once a loop has shown them.
    buffers: RefCell<Vec<(Shape, IrArray)>>,
}

impl Builder<'_> {
    /// A pipeline of so many stages, each with room for the tiles of one iteration. Before `sm_80`
    /// there is only one, since copies are not asynchronous.
    #[track_caller]
    pub fn pipeline(&self, stages: u32) -> Pipeline<'_> {
        if !(1..=MAX_STAGES).contains(&stages) {
            self.fail(format_args!("pipeline: it has 1 to {MAX_STAGES} stages, not {stages}"));
        }
        let stages = if self.target().has_sm(80) { stages.clamp(1, MAX_STAGES) } else { 1 };
        Pipeline { b: self, stages, dynamic_start: None, buffers: RefCell::default() }
    }
}

impl<'b> Pipeline<'b> {
    /// Puts the stages in dynamic shared memory from this byte on, so that they can take over 48 KiB.
    /// The kernel's [`shared_bytes`](crate::gpu::Kernel::shared_bytes) says what a launch must give.
    pub fn in_dynamic_shared(self, byte_offset: u64) -> Pipeline<'b> {
        Pipeline { dynamic_start: Some(byte_offset), ..self }
    }

    /// A [`fold`](Builder::fold) whose body gets copies in shared memory of what `tiles` gives for
    /// the counter. Every thread of the block must reach the call, with the same range and tiles.
    ///
    /// `tiles` is emitted several times, so it should have no effect. Its arrays have fixed extents.
    /// Those are the same in each of a pipeline's loops, which take turns with its memory.
    ///
    /// A copy is asynchronous if the rows of its tile are aligned to 16 bytes. Where only run time can
    /// tell, the text has a second, slower loop for when they are not.
    #[track_caller]
    pub fn fold<T: Values, R: Outcome<Values = T>, const N: usize>(
        &self,
        range: impl Into<Loop>,
        init: T,
        tiles: impl FnMut(Expr<'b>) -> [IrArray; N],
        body: impl FnMut(Expr<'b>, &[IrArray; N], T) -> R,
    ) -> R::With<T> {
        let (b, range, site) = (self.b, range.into(), self.b.call_site());
        let Some(counter) = b.checked("fold", InductionVariable::new(b, &range)) else {
            return R::wrap(Ok(init));
        };
        let (tiles, body) = (RefCell::new(tiles), RefCell::new(body));
        let emitter = StagedLoop {
            pipeline: self,
            range,
            counter,
            tiles: &|at| site.callback(|| tiles.borrow_mut()(b.expr(at))),
            body: &|at, tiles, state| {
                b.completed(site.callback(|| body.borrow_mut()(b.expr(at), tiles, state)))
            },
        };
        R::wrap(b.if_else(counter.guard(), || emitter.emit(copy_of(&init)), || Ok(copy_of(&init))))
    }

    /// The stages for some tiles, which get their memory when they are first seen.
    fn buffers_for(&self, tiles: &[IrArray]) -> Result<Vec<IrArray>, String> {
        let (b, mut buffers) = (self.b, self.buffers.borrow_mut());
        let (mut next_byte, is_first) = (self.dynamic_start, buffers.is_empty());
        let start = next_byte.unwrap_or(0);
        ensure!(start.is_multiple_of(16), "the stages must start at a multiple of 16, not {start}");
        for tile in tiles.iter().filter(|_| is_first) {
            let layout = StagedLayout::new(b, tile.shape())?;
            let shape = layout.memory(self.stages);
            let stages = b.at_entry(|| {
                let memory = match next_byte {
                    None => b.aligned_shared_array("stages", shape, BANK_ROW_BYTES),
                    Some(byte) => b.dynamic_shared_array(byte, shape),
                };
                next_byte = next_byte.map(|byte| byte.saturating_add(memory.shape().bytes()));
                layout.view(b, &memory, self.stages)
            });
            buffers.push((tile.shape().clone(), stages));
        }
        let (had, given) = (buffers.iter().map(|it| &it.0), tiles.iter().map(IrArray::shape));
        ensure!(
            had.clone().eq(given.clone()),
            "the stages hold {}, not {}",
            had.format(" and "),
            given.format(" and ")
        );
        Ok(buffers.iter().map(|it| it.1.clone()).collect())
    }
}

fn copy_of<T: Values>(state: &T) -> T {
    state.map_values(&mut |value| value)
}

type Body<'a, T, E, const N: usize> = dyn Fn(Value, &[IrArray; N], T) -> Result<T, E> + 'a;

/// One loop of a pipeline, which is known to run at least once.
struct StagedLoop<'a, T, E, const N: usize> {
    pipeline: &'a Pipeline<'a>,
    range: Loop,
    counter: InductionVariable<'a>,
    tiles: &'a dyn Fn(Value) -> [IrArray; N],
    body: &'a Body<'a, T, E, N>,
}

impl<T: Values, E, const N: usize> StagedLoop<'_, T, E, N> {
    fn emit(&self, init: T) -> Result<T, E> {
        let (b, first) = (self.pipeline.b, (self.tiles)(self.counter.start));
        let Some(buffers) = b.checked("fold", self.pipeline.buffers_for(&first)) else {
            return Ok(init);
        };
        let copies = first.each_ref().map(|tile| TileCopy::new(b, tile));
        let doubts =
            copies.each_ref().map(|copy| copy.doubts().filter(|_| self.pipeline.stages > 1));
        if doubts.iter().all(Option::is_none) {
            return self.one_at_a_time(&buffers, init);
        }
        let tests = izip!(&first, &copies, &doubts)
            .filter_map(|(tile, copy, doubts)| Some(tile.settle(b, doubts.as_ref()?, copy.lanes)));
        let is_aligned = tests.fold(b.bool(true), |all, it| b.and(all, it));
        let ahead =
            || self.ahead(&buffers, &first, &doubts.map(Option::unwrap_or_default), copy_of(&init));
        match is_aligned.is_constant() {
            true => ahead(),
            false => b.if_else(is_aligned, ahead, || self.one_at_a_time(&buffers, copy_of(&init))),
        }
    }

    fn one_at_a_time(&self, buffers: &[IrArray], init: T) -> Result<T, E> {
        let b = self.pipeline.b;
        let staged = self.stage(buffers, b.i32(0));
        b.fold(self.range.clone(), init, |at, state| {
            for (tile, to) in self.tiles_at(at).iter().zip(&staged) {
                TileCopy::new(b, tile).directly(to);
            }
            b.barrier();
            let state = (self.body)(at, &staged, state)?;
            b.barrier();
            Ok(state)
        })
    }

    /// `settled` has, for each tile, the doubts that a test has found to be unfounded.
    fn ahead(
        &self,
        buffers: &[IrArray],
        first: &[IrArray; N],
        settled: &[Vec<Value>; N],
        init: T,
    ) -> Result<T, E> {
        let Pipeline { b, stages, .. } = *self.pipeline;
        let fill = |tiles: &[IrArray], stage: Value| {
            for (tile, to, settled) in izip!(tiles, self.stage(buffers, stage), settled) {
                let copy = TileCopy::new(b, tile);
                match copy.doubts().is_some_and(|all| all.iter().all(|it| settled.contains(it))) {
                    true => copy.start(&to),
                    false => copy.directly(&to),
                }
            }
        };
        let fill_ahead = |at: Value, iterations: u32, stage: Value| {
            let (at, runs) = self.counter.ahead(at, iterations);
            b.if_(runs, || fill(&self.tiles_at(at), stage));
            b.commit_copies();
        };
        fill(first, b.i32(0));
        b.commit_copies();
        (1..stages - 1)
            .for_each(|stage| fill_ahead(self.counter.start, stage, b.i32(stage as i32)));
        let init = (init, [0, stages as i32 - 1].map(|stage| b.i32(stage)));
        let (state, _) = b.fold(self.range.clone(), init, |at, (state, [oldest, free])| {
            [oldest, free].into_iter().for_each(|stage| b.note(stage, Fact::Below(stages.into())));
            b.wait_for_copies(stages - 2);
            b.barrier();
            fill_ahead(at, stages - 1, free);
            let state = (self.body)(at, &self.stage(buffers, oldest), state)?;
            let next = b.select(b.eq(oldest, stages - 1), 0, b.add(oldest, 1));
            Ok((state, [next, oldest]))
        })?;
        // The next user of this memory may start its copies at once.
        b.barrier();
        Ok(state)
    }

    /// The tiles of a later iteration, or none if they differ in shape from the first.
    fn tiles_at(&self, at: Value) -> Vec<IrArray> {
        let tiles = (self.tiles)(at);
        let fits = self.pipeline.b.checked("fold", self.pipeline.buffers_for(&tiles));
        fits.map_or(Vec::new(), |_| tiles.into())
    }

    fn stage(&self, buffers: &[IrArray], stage: Value) -> [IrArray; N] {
        std::array::from_fn(|tile| buffers[tile].subarray(self.pipeline.b, 0, stage))
    }
}
