//! Serial loop nests over the elements of a shape.

use super::index::check_index_type;
use super::source_index::check_dimensions;
use super::{Index, IntoShape, IrArray, Shape, ShapeError};
use crate::{Builder, Loop, Outcome, Type, Value, Values};
use itertools::Itertools;

/// A nest of loops with one loop for each dimension of a shape, in the order of its layout: the
/// most major dimension is outermost.
///
/// ```
/// use llscribe::array::{IrArray, LoopEmitter};
/// use llscribe::{F32, Module, Target, VOID};
///
/// let module = Module::new("demo", Target::host());
/// module.function("relayout", VOID, [F32.ptr(); 2], |b, [x, y]| {
///     let (x, y) = (IrArray::new(b, x, "f32[2,3]{0,1}"), IrArray::new(b, y, "f32[2,3]"));
///     LoopEmitter::new(y.shape()).fill(b, [&y], |index| x.read(b, index));
/// });
/// assert_eq!(module.finish()?.to_string().matches(" = phi ").count(), 2);
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LoopEmitter {
    domain: Domain,
    unroll: u32,
}

#[derive(Clone, Debug)]
enum Domain {
    Whole(Result<Shape, ShapeError>, Option<Type>),
    Along(Index, Vec<usize>),
}

impl LoopEmitter {
    /// Visits every element of a shape.
    pub fn new(shape: impl IntoShape) -> LoopEmitter {
        LoopEmitter { domain: Domain::Whole(shape.into_shape(), None), unroll: 1 }
    }

    /// Visits the elements that differ from `index` only in the dimensions `dims`.
    pub fn along(index: &Index, dims: &[usize]) -> LoopEmitter {
        LoopEmitter { domain: Domain::Along(index.clone(), dims.to_vec()), unroll: 1 }
    }

    /// Counts in `i32` or `i64` rather than in [`Shape::index_type`]. A nest
    /// [`along`](Self::along) an index always counts in the type of that index.
    pub fn index_type(mut self, ty: Type) -> LoopEmitter {
        if let Domain::Whole(_, chosen) = &mut self.domain {
            *chosen = Some(ty);
        }
        self
    }

    /// Unrolls the innermost loop, as [`Loop::unroll`] does.
    pub fn unroll(self, factor: u32) -> LoopEmitter {
        LoopEmitter { unroll: factor, ..self }
    }

    /// Runs `body` for each element.
    #[track_caller]
    pub fn for_each<R: Outcome<Values = ()>>(
        &self,
        b: &Builder<'_>,
        mut body: impl FnMut(&Index) -> R,
    ) -> R::With<()> {
        self.fold(b, (), |index, ()| body(index))
    }

    /// Carries a state through the elements, and gives the last one.
    #[track_caller]
    pub fn fold<T: Values, R: Outcome<Values = T>>(
        &self,
        b: &Builder<'_>,
        init: T,
        mut body: impl FnMut(&Index, T) -> R,
    ) -> R::With<T> {
        let site = b.call_site();
        let (mut index, loops) = self.plan(b);
        let mut body = |index: &Index, state| b.completed(site.callback(|| body(index, state)));
        R::wrap(nest(b, &mut index, &loops, init, &mut body))
    }

    /// Writes what `generator` gives for each element to the outputs, one value to each.
    ///
    /// The outputs have the nest's dimensions, and any types and layouts. All of an element's
    /// values are computed before the first is written.
    #[track_caller]
    pub fn fill<'a, R: Outcome>(
        &self,
        b: &Builder<'_>,
        outputs: impl IntoIterator<Item = &'a IrArray>,
        mut generator: impl FnMut(&Index) -> R,
    ) -> R::With<()> {
        let (site, outputs) = (b.call_site(), outputs.into_iter().collect::<Vec<_>>());
        R::wrap(self.for_each(b, |index| {
            let values = site.callback(|| generator(index)).into_result()?.to_values();
            write_each(b, &outputs, index, &values);
            Ok(())
        }))
    }

    /// The index that the nest starts from, and the dimension and range of each loop.
    fn plan(&self, b: &Builder<'_>) -> (Index, Vec<(usize, Loop)>) {
        let (index, chosen) = match &self.domain {
            Domain::Whole(shape, ty) => {
                let index = Index::build(b, "LoopEmitter", shape.clone(), |shape| {
                    let ty = ty.unwrap_or(shape.index_type());
                    check_index_type(ty, shape).map(|()| (ty, vec![b.zero(ty); shape.rank()], None))
                });
                (index, None)
            }
            Domain::Along(index, dims) => {
                b.checked("LoopEmitter", check_dimensions(dims, &index.shape));
                (Index { linear: None, ..index.clone() }, Some(dims))
            }
        };
        let sizes = index.shape.dims();
        let mut dims: Vec<usize> = index.shape.layout().iter().rev().copied().collect::<Vec<_>>();
        dims.retain(|dim| chosen.is_none_or(|chosen| chosen.contains(dim)));
        // Loops of one pass go outside, so that a real loop is the one unrolled. An empty loop
        // goes outermost, so that nothing spins around it.
        let dims = dims.into_iter().sorted_by_key(|&dim| sizes[dim].min(2)).collect_vec();
        let range = |dim: usize| Loop::new(b.zero(index.ty), sizes[dim]);
        let mut loops = dims.iter().map(|&dim| (dim, range(dim))).collect::<Vec<_>>();
        if let Some((dim, innermost)) = loops.pop() {
            loops.push((dim, innermost.unroll(self.unroll)));
        }
        (index, loops)
    }
}

fn nest<T: Values, E>(
    b: &Builder<'_>,
    index: &mut Index,
    loops: &[(usize, Loop)],
    state: T,
    body: &mut dyn FnMut(&Index, T) -> Result<T, E>,
) -> Result<T, E> {
    let Some(((dim, range), inner)) = loops.split_first() else { return body(index, state) };
    b.fold(range.clone(), state, |i, state| {
        index.coordinates[*dim] = i;
        nest(b, index, inner, state, body)
    })
}

/// Writes one value to each output.
#[track_caller]
pub(crate) fn write_each(b: &Builder<'_>, outputs: &[&IrArray], index: &Index, values: &[Value]) {
    if values.len() != outputs.len() {
        let (outputs, values) = (outputs.len(), values.len());
        b.fail(format_args!("fill: the outputs number {outputs}, but the values {values}"));
    }
    for (output, &value) in outputs.iter().zip(values) {
        output.write(b, index, value);
    }
}
