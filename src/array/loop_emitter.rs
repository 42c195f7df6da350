//! `LoopEmitter`: a serial loop nest over the elements of a shape.

use itertools::Itertools;

use super::index::{Index, check_index_type};
use super::ir_array::IrArray;
use super::shape::{IntoShape, Shape, ShapeError};
use crate::{Builder, Loop, Outcome, Type, Value, Values};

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

/// The elements that a nest visits.
#[derive(Clone, Debug)]
enum Domain {
    /// All of a shape. A bad shape is reported when there is a builder to record it.
    Whole { shape: Result<Shape, ShapeError>, index_type: Option<Type> },
    /// All of an array.
    Over { array: IrArray, index_type: Option<Type> },
    /// Those that differ from `index` only in `dims`.
    Along { index: Index, dims: Vec<usize> },
}

impl LoopEmitter {
    /// Visits every element of a shape.
    pub fn new(shape: impl IntoShape) -> LoopEmitter {
        LoopEmitter {
            domain: Domain::Whole { shape: shape.into_shape(), index_type: None },
            unroll: 1,
        }
    }

    /// Visits every element of an array, whose extents may be known only at run time.
    pub fn over(array: &IrArray) -> LoopEmitter {
        LoopEmitter { domain: Domain::Over { array: array.clone(), index_type: None }, unroll: 1 }
    }

    /// Visits the elements that differ from `index` only in the dimensions `dims`.
    pub fn along(index: &Index, dims: &[usize]) -> LoopEmitter {
        LoopEmitter {
            domain: Domain::Along { index: index.clone(), dims: dims.to_vec() },
            unroll: 1,
        }
    }

    /// Counts in `i32` or `i64` rather than in [`Shape::index_type`]. A nest
    /// [`along`](Self::along) an index always counts in the type of that index.
    pub fn index_type(mut self, ty: Type) -> LoopEmitter {
        if let Domain::Whole { index_type, .. } | Domain::Over { index_type, .. } = &mut self.domain
        {
            *index_type = Some(ty);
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

    /// Carries a state through the elements, and gives its final value.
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
        R::wrap(emit_nest(b, &mut index, &loops, init, &mut body))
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
        let (site, outputs) = (b.call_site(), outputs.into_iter().collect_vec());
        R::wrap(self.for_each(b, |index| {
            let values = site.callback(|| generator(index)).into_result()?.to_values();
            write_each(b, &outputs, index, &values);
            Ok(())
        }))
    }

    /// The initial index, and each loop's dimension and range from the outermost in.
    fn plan(&self, b: &Builder<'_>) -> (Index, Vec<(usize, Loop)>) {
        let (index, only_dims) = match &self.domain {
            Domain::Whole { shape, index_type } => {
                let index = Index::build(b, "LoopEmitter", shape.clone(), |shape| {
                    let ty = index_type.unwrap_or(shape.index_type());
                    check_index_type(ty, shape).map(|()| (ty, vec![b.zero(ty); shape.rank()], None))
                });
                (index, None)
            }
            Domain::Over { array, index_type } => {
                let first = b.checked("LoopEmitter", array.first_index(b, *index_type));
                (first.unwrap_or_else(|| Index::new(b, (), "u8[]")), None)
            }
            Domain::Along { index, dims } => {
                b.checked("LoopEmitter", index.shape.check_distinct_dims(dims));
                (Index { linear: None, ..index.clone() }, Some(dims))
            }
        };
        let sizes = index.shape.sizes().collect_vec();
        // A dimension of size 0 goes outermost, so that no loop runs around an empty one. Those of
        // size 1 come next, so that the innermost loop is worth unrolling.
        let mut loops = (index.shape.major_to_minor())
            .filter(|dim| only_dims.is_none_or(|dims| dims.contains(dim)))
            .sorted_by_key(|&dim| sizes[dim].map_or(2, |size| size.min(2)))
            .map(|dim| (dim, Loop::new(b.zero(index.ty), index.extent(dim))))
            .collect_vec();
        if let Some((dim, innermost)) = loops.pop() {
            loops.push((dim, innermost.unroll(self.unroll)));
        }
        (index, loops)
    }
}

/// Emits `loops` around `body`, and sets each one's coordinate of `index` to its counter.
fn emit_nest<T: Values, E>(
    b: &Builder<'_>,
    index: &mut Index,
    loops: &[(usize, Loop)],
    state: T,
    body: &mut impl FnMut(&Index, T) -> Result<T, E>,
) -> Result<T, E> {
    let Some(((dim, range), inner)) = loops.split_first() else { return body(index, state) };
    b.fold(range.clone(), state, |i, state| {
        index.coordinates[*dim] = i;
        emit_nest(b, index, inner, state, body)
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
