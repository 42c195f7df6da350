//! Loops whose passes are shared out among the threads of a grid.

use itertools::Itertools;

use super::launch::{Axis, Launch, MAX_GRID};
use crate::array::{Index, IntoShape, IrArray, Shape, check_index_type, static_shape, write_each};
use crate::ir::{MAX_NARROW_GRID, ensure};
use crate::{Builder, Flags, I32, I64, Loop, Outcome, Type, Value, Values};

const THREADS: u32 = 128;

/// A loop over the elements of a shape that the whole grid shares. Neighbouring threads take
/// neighbouring elements in the order of the layout.
///
/// It is right for any launch, since a thread strides on by the size of the grid. After a
/// [`set_launch`](Builder::set_launch) that has enough threads, there is no loop left:
///
/// ```text
/// run = block_id * block_size + thread_id
/// if run < elements / unroll { body(run * unroll); ...; body(run * unroll + unroll - 1) }
/// if run < elements % unroll { body(elements - elements % unroll + run) }
/// ```
///
/// ```
/// use llscribe::array::IrArray;
/// use llscribe::gpu::{Launch, ParallelLoopEmitter};
/// use llscribe::{F32, Module, Target};
///
/// let each = ParallelLoopEmitter::new("f32[100,100]").unroll(4);
/// assert_eq!(each.launch(), Launch::new(20, 128));
///
/// let module = Module::new("demo", Target::nvptx64());
/// module.kernel("double", [F32.global_ptr(); 2], |b, pointers| {
///     b.set_launch(each.launch());
///     let [x, y] = pointers.map(|p| IrArray::new(b, p, "f32[100,100]").aligned(16));
///     each.fill(b, [&y], |index| b.fmul(x.read(b, index), 2.0));
/// });
/// let text = module.finish()?.to_string();
/// assert!(text.contains("store <4 x float>") && !text.contains("udiv") && !text.contains("phi"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ParallelLoopEmitter {
    shape: Result<Shape, String>,
    /// The view whose extents the loop runs over, which may be known only at run time.
    view: Option<IrArray>,
    unroll: u32,
    index_type: Option<Type>,
}

impl ParallelLoopEmitter {
    /// Visits every element of a shape.
    pub fn new(shape: impl IntoShape) -> ParallelLoopEmitter {
        ParallelLoopEmitter { shape: static_shape(shape), view: None, unroll: 1, index_type: None }
    }

    /// Visits every element of an array, whose extents may be known only at run time.
    pub fn over(array: &IrArray) -> ParallelLoopEmitter {
        let (shape, view) = (Ok(array.shape().clone()), array.is_view().then(|| array.clone()));
        ParallelLoopEmitter { shape, view, unroll: 1, index_type: None }
    }

    /// Gives each thread runs of so many consecutive elements, with a copy of the body for each.
    /// The elements that are left over go one to a thread.
    pub fn unroll(self, factor: u32) -> ParallelLoopEmitter {
        ParallelLoopEmitter { unroll: factor, ..self }
    }

    /// Gives indices of `i32` or `i64` rather than of [`Shape::index_type`].
    pub fn index_type(self, ty: Type) -> ParallelLoopEmitter {
        ParallelLoopEmitter { index_type: Some(ty), ..self }
    }

    /// A launch with a thread for each run, in blocks of 128, up to the 65,535 blocks that every
    /// target allows. Extents from run time get all of those.
    pub fn launch(&self) -> Launch {
        let count =
            |shape: &Shape| if shape.is_static() { shape.element_count() } else { u64::MAX };
        let elements = self.shape.as_ref().map_or(0, count);
        let unroll = u64::from(self.unroll.max(1));
        let most = u64::from(MAX_NARROW_GRID) * u64::from(THREADS);
        let threads = (elements / unroll).max(elements % unroll).clamp(1, most);
        Launch::covering(threads, threads.min(THREADS.into()) as u32)
    }

    /// Runs `body` for each element, in some thread.
    #[track_caller]
    pub fn for_each<R: Outcome<Values = ()>>(
        &self,
        b: &Builder<'_>,
        mut body: impl FnMut(&Index) -> R,
    ) -> R::With<()> {
        let site = b.call_site();
        R::wrap(self.for_each_run(b, &mut |run| {
            run.iter().try_for_each(|index| b.completed(site.callback(|| body(index))))
        }))
    }

    /// Writes what `generator` gives for each element to the outputs, one value to each.
    ///
    /// The outputs have the loop's dimensions, and any types and layouts. All of a run's values are
    /// computed before the first is written, as one vector where layout and alignment allow.
    #[track_caller]
    pub fn fill<'a, R: Outcome>(
        &self,
        b: &Builder<'_>,
        outputs: impl IntoIterator<Item = &'a IrArray>,
        mut generator: impl FnMut(&Index) -> R,
    ) -> R::With<()> {
        let (site, outputs) = (b.call_site(), outputs.into_iter().collect::<Vec<_>>());
        R::wrap(self.for_each_run(b, &mut |run| {
            let generate = |index| Ok(b.completed(site.callback(|| generator(index)))?.to_values());
            write_run(b, &outputs, run, &run.iter().map(generate).collect::<Result<Vec<_>, _>>()?);
            Ok(())
        }))
    }

    fn for_each_run<E>(
        &self,
        b: &Builder<'_>,
        body: &mut dyn FnMut(&[Index]) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some((shape, ty)) = b.checked("ParallelLoopEmitter", self.check(b)) else {
            return Ok(());
        };
        if let Some(view) = self.view.as_ref().filter(|_| shape.rank() > 0) {
            let first = b.checked("ParallelLoopEmitter", view.first_index(b, self.index_type));
            return first.map_or(Ok(()), |first| self.share_rows(b, view, &first, body));
        }
        let (elements, unroll) = (shape.element_count(), u64::from(self.unroll));
        let (grid, exact, tail) = (Grid::new(b, ty), b.with(Flags::NO_WRAP), elements % unroll);
        grid.share(elements / unroll, |run| {
            body(&indices(b, shape, b.only_if_used(|| exact.mul(run, unroll)), unroll))
        })?;
        grid.share(tail, |extra| {
            body(&indices(b, shape, b.only_if_used(|| exact.add(extra, elements - tail)), 1))
        })
    }

    /// Cuts each row of a view into runs. A row's last run may be short, and goes element by element.
    fn share_rows<E>(
        &self,
        b: &Builder<'_>,
        view: &IrArray,
        first: &Index,
        body: &mut dyn FnMut(&[Index]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (layout, unroll, grid) = (view.shape().layout(), self.unroll, Grid::new(b, I64));
        let mut counts = view.extents(b).into_iter().map(|it| b.expr(it).zext(I64)).collect_vec();
        let (minor, row_len) = (layout[0], counts[layout[0]].trunc(first.ty()));
        counts[minor] = (counts[minor] + (unroll - 1)).udiv(unroll);
        let runs = counts.iter().fold(b.expr(b.i64(1)), |product, &count| product * count);
        b.for_(Loop::new(grid.thread, runs).step(grid.threads).unsigned(), |run| {
            let (mut rest, mut index) = (b.expr(run), first.clone());
            for (level, &dim) in layout.iter().enumerate() {
                let digit = if level + 1 == layout.len() { rest } else { rest.urem(counts[dim]) };
                let at = digit.trunc(first.ty()) * if dim == minor { unroll } else { 1 };
                (index, rest) = (index.with_coordinate(b, dim, at), rest.udiv(counts[dim]));
            }
            if unroll == 1 {
                return body(&[index]);
            }
            let start = index.coordinates()[minor];
            let is_whole = (row_len - start).uge(unroll).value();
            b.if_(is_whole, || {
                body(&(0..unroll).map(|step| index.bump(b, minor, step)).collect_vec())
            })?;
            let rest = Loop::new(start, b.select(is_whole, start, row_len));
            b.for_(rest, |at| body(&[index.with_coordinate(b, minor, at)]))
        })
    }

    fn check(&self, b: &Builder<'_>) -> Result<(&Shape, Type), String> {
        b.require_gpu()?;
        let shape = self.shape.as_ref().map_err(String::clone)?;
        let (unroll, most) = (self.unroll, Loop::MAX_UNROLL);
        ensure!((1..=most).contains(&unroll), "the unroll factor is 1 to {most}, not {unroll}");
        let ty = self.index_type.unwrap_or(shape.index_type());
        check_index_type(ty, shape).map(|()| (shape, ty))
    }
}

/// All the threads of a launch in one row, counted in a type that holds them.
struct Grid<'b> {
    b: &'b Builder<'b>,
    thread: Value,
    threads: Value,
    index_type: Type,
}

impl<'b> Grid<'b> {
    fn new(b: &'b Builder<'b>, index_type: Type) -> Grid<'b> {
        let blocks = b.known_grid().unwrap_or(MAX_GRID).map(u128::from);
        let most = blocks.iter().product::<u128>() * u128::from(b.max_threads());
        let ty = if most <= i32::MAX as u128 && index_type == I32 { I32 } else { I64 };
        b.only_if_used(|| {
            let levels = Axis::ALL.map(|axis| (b.block_id(axis), b.grid_size(axis)));
            let levels =
                levels.into_iter().rev().chain([(b.linear_thread_id(), b.block_threads())]);
            let (mut thread, mut threads) = (b.zero(ty), b.constant(ty, 1));
            for (id, size) in levels {
                thread = b.linearize_id(thread, b.zext(size, ty), b.zext(id, ty));
                threads = b.mul(threads, b.zext(size, ty));
            }
            Grid { b, thread, threads, index_type }
        })
    }

    /// Runs `body` once for each number below `count`.
    fn share<E>(&self, count: u64, mut body: impl FnMut(Value) -> Result<(), E>) -> Result<(), E> {
        let Grid { b, thread, threads, index_type } = *self;
        let mut body = |number| body(b.only_if_used(|| b.trunc(number, index_type)));
        match b.as_u128(threads) {
            _ if count == 0 => Ok(()),
            Some(threads) if threads == count.into() => body(thread),
            Some(threads) if threads > count.into() => b.if_(b.ult(thread, count), || body(thread)),
            _ => b.for_(Loop::new(thread, count).step(threads).unsigned(), body),
        }
    }
}

/// The indices of `len` elements from the offset `start` on, which is a multiple of `len`.
fn indices(b: &Builder<'_>, shape: &Shape, start: Value, len: u64) -> Vec<Index> {
    let first = Index::from_linear(b, start, shape);
    let minor = shape.layout().iter().copied().find(|&dim| shape.dims()[dim] > 1);
    let minor = minor.filter(|&dim| shape.dims()[dim].is_multiple_of(len));
    let nth = |step| {
        if step == 0 {
            return first.clone();
        }
        let offset = b.only_if_used(|| b.with(Flags::NO_WRAP).add(start, step));
        match minor {
            // The run lies within one row, so its elements share the first one's divisions.
            Some(dim) => first.bump(b, dim, step).with_linear(b, offset),
            None => Index::from_linear(b, offset, shape),
        }
    };
    (0..len).map(nth).collect()
}

/// `values` has a row for each index, with a value for each output.
fn write_run(b: &Builder<'_>, outputs: &[&IrArray], run: &[Index], values: &[Vec<Value>]) {
    if let Some(row) = values.iter().find(|row| row.len() != outputs.len()) {
        return write_each(b, outputs, &run[0], row);
    }
    for (column, output) in outputs.iter().enumerate() {
        let lanes = values.iter().map(|row| row[column]).collect::<Vec<_>>();
        let element = output.shape().element();
        let is_adjacent = match (output.is_view(), run[0].linear()) {
            (false, _) => run[0].linear_for(output.shape()).is_some(),
            (true, None) => run[0].shape().layout().first() == output.shape().layout().first(),
            (true, Some(_)) => false,
        };
        let is_vector = run.len() > 1
            && run.len().is_power_of_two()
            && is_adjacent
            && output.alignment() > element.bytes()
            && !element.is_complex()
            && lanes.iter().all(|lane| lane.ty() == element.ir_type());
        if is_vector {
            let vector = b.aggregate(element.ir_type().vector(run.len() as u32), lanes);
            output.write_vector(b, &run[0], vector);
        } else {
            for (index, value) in run.iter().zip(lanes) {
                output.write(b, index, value);
            }
        }
    }
}
