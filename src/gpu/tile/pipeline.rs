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
        let (site, tiles) = (self.b.call_site(), RefCell::new(tiles));
        let tiles = |at| site.callback(|| tiles.borrow_mut()(self.b.expr(at)));
        self.staged_loop(range.into(), init, body, |it, init| it.copying(&tiles, init))
    }

    /// Like [`fold`](Self::fold), for tiles that are no views of arrays, such as computed or gathered
    /// ones. `fill` gets the counter and a stage of these shapes. The block must write all of that, by
    /// stores or [asynchronous copies](Builder::copy_async), which the loop commits and waits for.
    #[track_caller]
    pub fn fold_filled<T: Values, R: Outcome<Values = T>, const N: usize>(
        &self,
        range: impl Into<Loop>,
        init: T,
        shapes: [Shape; N],
        fill: impl FnMut(Expr<'b>, &[IrArray; N]),
        body: impl FnMut(Expr<'b>, &[IrArray; N], T) -> R,
    ) -> R::With<T> {
        let (b, site, fill) = (self.b, self.b.call_site(), RefCell::new(fill));
        let fill = |at, stage: &_| site.callback(|| fill.borrow_mut()(b.expr(at), stage));
        let fill_and_wait = |at, stage: &_| {
            fill(at, stage);
            if b.target().has_sm(80) {
                b.commit_copies();
                b.wait_for_copies(0);
            }
        };
        self.staged_loop(range.into(), init, body, |it, init| {
            match b.checked("fold_filled", self.buffers_for(&shapes.each_ref())) {
                None => Ok(init),
                Some(buffers) if self.stages == 1 => {
                    it.one_at_a_time(&buffers, &fill_and_wait, init)
                }
                Some(buffers) => it.ahead(&buffers, [&fill, &fill], init),
            }
        })
    }

    /// Calls `emit` where the range is not empty.
    #[track_caller]
    fn staged_loop<T: Values, R: Outcome<Values = T>, const N: usize>(
        &self,
        range: Loop,
        init: T,
        body: impl FnMut(Expr<'b>, &[IrArray; N], T) -> R,
        emit: impl FnOnce(&StagedLoop<'_, T, R::Error, N>, T) -> Result<T, R::Error>,
    ) -> R::With<T> {
        let (b, site, body) = (self.b, self.b.call_site(), RefCell::new(body));
        let Some(counter) = b.checked("fold", InductionVariable::new(b, &range)) else {
            return R::wrap(Ok(init));
        };
        let body = &|at, tiles: &_, state| {
            b.completed(site.callback(|| body.borrow_mut()(b.expr(at), tiles, state)))
        };
        let staged = StagedLoop { pipeline: self, range, counter, body };
        R::wrap(b.if_else(counter.guard(), || emit(&staged, copy_of(&init)), || Ok(copy_of(&init))))
    }

    /// The stages for some tiles, which get their memory when they are first seen.
    fn buffers_for(&self, shapes: &[&Shape]) -> Result<Vec<IrArray>, String> {
        let (b, mut buffers) = (self.b, self.buffers.borrow_mut());
        let (mut next_byte, is_first) = (self.dynamic_start, buffers.is_empty());
        let start = next_byte.unwrap_or(0);
        ensure!(start.is_multiple_of(16), "the stages must start at a multiple of 16, not {start}");
        for &tile in shapes.iter().filter(|_| is_first) {
            let layout = StagedLayout::new(b, tile)?;
            let shape = layout.memory(self.stages);
            let stages = b.at_entry(|| {
                let memory = match next_byte {
                    None => b.aligned_shared_array("stages", shape, BANK_ROW_BYTES),
                    Some(byte) => b.dynamic_shared_array(byte, shape),
                };
                next_byte = next_byte.map(|byte| byte.saturating_add(memory.shape().bytes()));
                layout.view(b, &memory, self.stages)
            });
            buffers.push((tile.clone(), stages));
        }
        let (had, given) = (buffers.iter().map(|it| &it.0), shapes.iter().copied());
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

/// Writes a stage for a value of the counter.
type Fill<'a, const N: usize> = dyn Fn(Value, &[IrArray; N]) + 'a;

/// One loop of a pipeline, which is known to run at least once.
struct StagedLoop<'a, T, E, const N: usize> {
    pipeline: &'a Pipeline<'a>,
    range: Loop,
    counter: InductionVariable<'a>,
    body: &'a Body<'a, T, E, N>,
}

impl<T: Values, E, const N: usize> StagedLoop<'_, T, E, N> {
    fn copying(&self, tiles: &dyn Fn(Value) -> [IrArray; N], init: T) -> Result<T, E> {
        let (b, first) = (self.pipeline.b, tiles(self.counter.start));
        let buffers_for = |tiles: &[IrArray; N]| {
            b.checked("fold", self.pipeline.buffers_for(&tiles.each_ref().map(IrArray::shape)))
        };
        let Some(buffers) = buffers_for(&first) else { return Ok(init) };
        // None, if they differ in shape from the first.
        let tiles_at = |at| {
            Some(tiles(at)).filter(|it| buffers_for(it).is_some()).map_or(Vec::new(), Vec::from)
        };
        let directly = |at, stage: &[IrArray; N]| {
            tiles_at(at)
                .iter()
                .zip(stage)
                .for_each(|(tile, to)| TileCopy::new(b, tile).directly(to))
        };
        let copies = first.each_ref().map(|tile| TileCopy::new(b, tile));
        let doubts =
            copies.each_ref().map(|copy| copy.doubts().filter(|_| self.pipeline.stages > 1));
        if doubts.iter().all(Option::is_none) {
            return self.one_at_a_time(&buffers, &directly, init);
        }
        let tests = izip!(&first, &copies, &doubts)
            .filter_map(|(tile, copy, doubts)| Some(tile.settle(b, doubts.as_ref()?, copy.lanes)));
        let is_aligned = tests.fold(b.bool(true), |all, it| b.and(all, it));
        // For each tile, the doubts that those tests find to be unfounded.
        let settled = doubts.map(Option::unwrap_or_default);
        let start = |tiles: &[IrArray], stage: &[IrArray; N]| {
            for (tile, to, settled) in izip!(tiles, stage, &settled) {
                let copy = TileCopy::new(b, tile);
                match copy.doubts().is_some_and(|all| all.iter().all(|it| settled.contains(it))) {
                    true => copy.start(to),
                    false => copy.directly(to),
                }
            }
        };
        let fills: [&Fill<'_, N>; 2] =
            [&|_, stage| start(&first, stage), &|at, stage| start(&tiles_at(at), stage)];
        let ahead = || self.ahead(&buffers, fills, copy_of(&init));
        match is_aligned.is_constant() {
            true => ahead(),
            false => b.if_else(is_aligned, ahead, || {
                self.one_at_a_time(&buffers, &directly, copy_of(&init))
            }),
        }
    }

    fn one_at_a_time(&self, buffers: &[IrArray], fill: &Fill<'_, N>, init: T) -> Result<T, E> {
        let b = self.pipeline.b;
        let staged = self.stage(buffers, b.i32(0));
        b.fold(self.range.clone(), init, |at, state| {
            fill(at, &staged);
            b.barrier();
            let state = (self.body)(at, &staged, state)?;
            b.barrier();
            Ok(state)
        })
    }

    fn ahead(
        &self,
        buffers: &[IrArray],
        [fill_first, fill]: [&Fill<'_, N>; 2],
        init: T,
    ) -> Result<T, E> {
        let Pipeline { b, stages, .. } = *self.pipeline;
        let fill_ahead = |at: Value, iterations: u32, stage: Value| {
            let (at, runs) = self.counter.ahead(at, iterations);
            b.if_(runs, || fill(at, &self.stage(buffers, stage)));
            b.commit_copies();
        };
        fill_first(self.counter.start, &self.stage(buffers, b.i32(0)));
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

    fn stage(&self, buffers: &[IrArray], stage: Value) -> [IrArray; N] {
        std::array::from_fn(|tile| buffers[tile].subarray(self.pipeline.b, 0, stage))
    }
}
