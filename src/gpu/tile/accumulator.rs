//! `Accumulator`: a matrix in the registers of a block, and which thread holds which element.

use itertools::{Itertools, iproduct};

use crate::array::{ElementType, Expr};
use crate::gpu::launch::{MAX_THREADS, WARP};
use crate::ir::{Op, bail, ensure};
use crate::{Builder, F16, F32, F64, I32, I64, Value, Values, math};

/// Far more than a thread has registers for.
const MAX_VALUES: u32 = 1024;

/// The warps of a block, as the rows and columns among which an [`Accumulator`] is divided.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct WarpGrid<'b> {
    pub(super) b: &'b Builder<'b>,
    pub(super) warps: [u32; 2],
    /// The row and the column of this thread's warp.
    pub(super) warp: [Expr<'b>; 2],
    pub(super) lane: Expr<'b>,
}

impl Builder<'_> {
    /// Arranges the block's warps in rows and columns. In a kernel that has not stated the size of
    /// its blocks, this promises 32 threads for each warp, along x.
    ///
    /// A square grid loads the fewest factors. With a single column, each warp has whole rows, so
    /// they are reduced by shuffles and can be the left factor of a product as they are.
    #[track_caller]
    pub fn warp_grid(&self, warps: [u32; 2]) -> WarpGrid<'_> {
        let _site = self.call_site();
        let checked = self.attempt("warp_grid", || {
            self.require_gpu()?;
            let threads = warps[0].saturating_mul(warps[1]).saturating_mul(WARP);
            ensure!(
                (1..=MAX_THREADS).contains(&threads),
                "a block has 1 to 32 warps, not {warps:?}"
            );
            if self.is_in_kernel() && self.known_block().is_none() {
                self.set_block_size(threads);
            }
            let known = self.known_block().map_or(threads, |sizes| sizes.iter().product());
            ensure!(
                known == threads,
                "{warps:?} warps have {threads} threads, but the block has {known}"
            );
            Ok(warps)
        });
        let (warps, thread) = (checked.unwrap_or([1, 1]), self.expr(self.linear_thread_id()));
        let number = thread.udiv(WARP);
        let warp = [number.udiv(warps[1]).urem(warps[0]), number.urem(warps[1])];
        WarpGrid { b: self, warps, warp, lane: thread.urem(WARP) }
    }
}

impl<'b> WarpGrid<'b> {
    /// A matrix of zeros. Its rows are 1, or a multiple of 16 for each row of warps. Its columns are
    /// 1, or a multiple of 8 for each column of warps.
    #[track_caller]
    pub fn zeros(self, element: ElementType, dims: [u32; 2]) -> Accumulator<'b> {
        self.generate("zeros", element, dims, |_| self.b.zero(element.ir_type()))
    }

    /// A matrix with one value in every place, under the rules of [`zeros`](Self::zeros).
    #[track_caller]
    pub fn splat(self, value: impl Into<Value>, dims: [u32; 2]) -> Accumulator<'b> {
        let value = value.into();
        let element = self.b.checked("splat", element_of(value, ElementType::F32));
        self.generate("splat", element.unwrap_or(ElementType::F32), dims, |_| value)
    }

    /// Makes each value from its place among the thread's own rows and columns.
    #[track_caller]
    pub(super) fn generate(
        self,
        call: &str,
        element: ElementType,
        dims: [u32; 2],
        value: impl FnMut((u32, u32)) -> Value,
    ) -> Accumulator<'b> {
        if self.b.checked(call, self.check(dims)).is_none() {
            return Accumulator { grid: self, element, dims: [1, 1], values: vec![Value::INVALID] };
        }
        let [rows, columns] = self.held(dims);
        let values = iproduct!(0..rows, 0..columns).map(value).collect();
        Accumulator { grid: self, element, dims, values }
    }

    pub(super) fn check(self, dims: [u32; 2]) -> Result<(), String> {
        for (dim, (what, unit)) in [("rows", 16), ("columns", 8)].into_iter().enumerate() {
            let (size, step) = (dims[dim], unit * self.warps[dim]);
            let divides = size == 1 || size > 0 && size.is_multiple_of(step);
            ensure!(
                divides,
                "{:?} warps need {what} in multiples of {step}, not {size}",
                self.warps
            );
        }
        let count = self.held(dims).into_iter().fold(1, u32::saturating_mul);
        ensure!(count <= MAX_VALUES, "each thread would hold {count} values of {dims:?}");
        Ok(())
    }

    /// How many rows and columns a thread has elements of. Eight rows are spread over a warp's
    /// lanes, and a row's eight columns over four lanes.
    pub(super) fn held(self, dims: [u32; 2]) -> [u32; 2] {
        [(dims[0] / self.warps[0] / 8).max(1), (dims[1] / self.warps[1] / 4).max(1)]
    }

    /// The first row or column of the warp's part of a matrix.
    pub(super) fn start(self, dims: [u32; 2], dim: usize) -> Expr<'b> {
        self.warp[dim] * (dims[dim] / self.warps[dim])
    }

    /// The place of the thread among those that share each of its columns (0) or rows (1).
    pub(super) fn within_warp(self, dim: usize) -> Expr<'b> {
        if dim == 0 { self.lane.udiv(4) } else { self.lane.urem(4) }
    }

    /// The rows or the columns of a matrix that the thread has elements of, as `mma` has its sums.
    pub(super) fn coordinates(self, dims: [u32; 2], dim: usize) -> Vec<Expr<'b>> {
        if dims[dim] == 1 {
            return vec![self.b.expr(self.b.i32(0))];
        }
        let first = self.start(dims, dim) + self.within_warp(dim) * (dim as u32 + 1);
        let distance = |at: u32| if dim == 0 { 8 * at } else { 8 * (at / 2) + at % 2 };
        (0..self.held(dims)[dim]).map(|at| first + distance(at)).collect()
    }
}

/// A matrix that is spread over the registers of a block's warps, from a [`WarpGrid`].
///
/// Every thread of the block must reach each call. A matrix of one row or one column is broadcast
/// when it is zipped with another. Control flow can carry it, since it is a group of [`Values`].
///
/// ```
/// use llscribe::array::{ElementType, IrArray};
/// use llscribe::{F16, Module, Target};
///
/// let module = Module::new("demo", Target::nvptx64().with_sm(80));
/// module.kernel("square", [F16.global_ptr(); 2], |b, pointers| {
///     let warps = b.warp_grid([2, 2]);
///     let [x, out] = pointers.map(|p| IrArray::new(b, p, "f16[64,64]").aligned(16));
///     let x = b.stage(&x);
///     warps.zeros(ElementType::F32, [64, 64]).add_product(&x, &x).map(|sum| sum * 0.5).write(&out);
/// });
/// assert_eq!(module.finish()?.to_string().matches("mma.sync").count(), 32);
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Accumulator<'b> {
    pub(super) grid: WarpGrid<'b>,
    pub(super) element: ElementType,
    pub(super) dims: [u32; 2],
    /// The thread's own elements, row by row.
    pub(super) values: Vec<Value>,
}

impl<'b> Accumulator<'b> {
    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The numbers of rows and of columns.
    pub fn dims(&self) -> [u32; 2] {
        self.dims
    }

    /// Replaces each element. The results have the same type, or are `half`, `float`, `double`,
    /// `i32` or `i64`.
    #[track_caller]
    pub fn map<R: Into<Value>>(&self, mut each: impl FnMut(Expr<'b>) -> R) -> Accumulator<'b> {
        let b = self.grid.b;
        self.compute("map", self.dims, |place| each(b.expr(self.at(place))).into())
    }

    /// Like [`map`](Self::map), with each element's row and column as `i32`.
    #[track_caller]
    pub fn map_indexed<R: Into<Value>>(
        &self,
        mut each: impl FnMut([Expr<'b>; 2], Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        let (b, [rows, columns]) = (self.grid.b, self.coordinates());
        self.compute("map_indexed", self.dims, |(i, j)| {
            each([rows[i as usize], columns[j as usize]], b.expr(self.at((i, j)))).into()
        })
    }

    /// Like [`map`](Self::map), with the element of another matrix too. Either may have one row or
    /// one column where the other has many.
    #[track_caller]
    pub fn zip<R: Into<Value>>(
        &self,
        other: &Accumulator<'b>,
        mut each: impl FnMut(Expr<'b>, Expr<'b>) -> R,
    ) -> Accumulator<'b> {
        let (b, dims) = (self.grid.b, [0, 1].map(|dim| self.dims[dim].max(other.dims[dim])));
        let checked = b.attempt("zip", || {
            let spreads = |it: [u32; 2]| (0..2).all(|dim| it[dim] == dims[dim] || it[dim] == 1);
            let (own, others) = (self.dims, other.dims);
            ensure!(spreads(own) && spreads(others), "the matrices are {own:?} and {others:?}");
            self.check_grid(other)
        });
        let Some(()) = checked else { return self.clone() };
        self.compute("zip", dims, |place| {
            each(b.expr(self.at(place)), b.expr(other.at(place))).into()
        })
    }

    /// Converts each element as [`math::convert`] does.
    #[track_caller]
    pub fn convert(&self, to: ElementType) -> Accumulator<'b> {
        let (b, from) = (self.grid.b, self.element);
        let _site = b.call_site();
        let is_packed =
            matches!((from, to), (ElementType::F32, ElementType::F16 | ElementType::BF16));
        let values = if from == to {
            self.values.clone()
        } else if is_packed && self.dims[1] > 1 && b.target().has_sm(80) {
            let pairs = self.values.iter().tuples().map(|(&x, &y)| b.pairs(to).pack(x, y));
            pairs
                .flat_map(|pair| b.only_if_used(|| [0, 1].map(|lane| b.lane(pair, lane))))
                .collect()
        } else {
            self.values.iter().map(|&value| math::convert(b, value, from, to)).collect()
        };
        Accumulator { element: to, values, ..*self }
    }

    /// The element at a place among the thread's rows and columns. A single one stands for all.
    pub(super) fn at(&self, (i, j): (u32, u32)) -> Value {
        let [rows, columns] = self.grid.held(self.dims);
        self.values[(i % rows * columns + j % columns) as usize]
    }

    /// Two neighbours in a row, from an even place, as a vector.
    pub(super) fn pair(&self, (i, j): (u32, u32)) -> Value {
        let (b, halves) = (self.grid.b, [self.at((i, j)), self.at((i, j + 1))]);
        let vector_behind = |lane: usize| {
            let it = b.definition(halves[lane]).filter(|it| it.op == Op::ExtractElement)?;
            let is_own =
                it.arg(0).ty().lanes() == Some(2) && b.as_u128(it.arg(1)) == Some(lane as u128);
            is_own.then(|| it.arg(0))
        };
        // llc 14 would unpack a converted pair only to pack it again.
        let whole = vector_behind(0).filter(|&vector| vector_behind(1) == Some(vector));
        whole.unwrap_or_else(|| b.only_if_used(|| b.aggregate(halves[0].ty().vector(2), halves)))
    }

    #[track_caller]
    pub(super) fn coordinates(&self) -> [Vec<Expr<'b>>; 2] {
        let _site = self.grid.b.call_site();
        [0, 1].map(|dim| self.grid.coordinates(self.dims, dim))
    }

    pub(super) fn check_grid(&self, other: &Accumulator<'_>) -> Result<(), String> {
        let (own, others) = (self.grid.warps, other.grid.warps);
        ensure!(own == others, "the matrices are spread over {own:?} and {others:?} warps");
        Ok(())
    }

    #[track_caller]
    pub(super) fn compute(
        &self,
        call: &str,
        dims: [u32; 2],
        value: impl FnMut((u32, u32)) -> Value,
    ) -> Accumulator<'b> {
        let result = self.grid.generate(call, self.element, dims, value);
        let element = self.grid.b.attempt(call, || {
            match result.values.iter().map(|value| value.ty()).all_equal_value() {
                Ok(_) => element_of(result.values[0], self.element),
                Err(_) => bail!("the results differ in type"),
            }
        });
        Accumulator { element: element.unwrap_or(self.element), ..result }
    }
}

/// The element type of a value, which is `usual` if it can be.
fn element_of(value: Value, usual: ElementType) -> Result<ElementType, String> {
    Ok(match value.ty() {
        ty if ty == usual.ir_type() => usual,
        F16 => ElementType::F16,
        F32 => ElementType::F32,
        F64 => ElementType::F64,
        I32 => ElementType::S32,
        I64 => ElementType::S64,
        ty => bail!("{ty} does not say what the elements are: use convert"),
    })
}

impl Values for Accumulator<'_> {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        Accumulator { values: self.values.map_values(replace), ..*self }
    }
}
