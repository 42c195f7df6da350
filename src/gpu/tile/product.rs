//! Adds a matrix product to an accumulator: on tensor cores, or with an FMA for each term.

use itertools::{Itertools, iproduct};

use super::accumulator::Accumulator;
use super::fragments::{Core, Fragments};
use super::transfer::{exchange_array, matrix_dims};
use crate::array::ElementType::{self, *};
use crate::array::IrArray;
use crate::ir::{Mma, ensure};
use crate::{Value, math};

/// The left factor of a product: a reference to an [`IrArray`] or to an [`Accumulator`].
#[derive(Clone, Copy, Debug)]
pub struct LeftFactor<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Memory(&'a IrArray),
    Registers(&'a Accumulator<'a>),
}

impl<'a> From<&'a IrArray> for LeftFactor<'a> {
    fn from(array: &'a IrArray) -> Self {
        LeftFactor(Source::Memory(array))
    }
}

impl<'a, 'b: 'a> From<&'a Accumulator<'b>> for LeftFactor<'a> {
    fn from(matrix: &'a Accumulator<'b>) -> Self {
        LeftFactor(Source::Registers(matrix))
    }
}

impl<'b> Accumulator<'b> {
    /// This matrix plus `left * right`. The factors have one element type and fixed extents, and
    /// are fastest as a [`Pipeline`](super::Pipeline) or [`stage`](crate::Builder::stage) gives them.
    ///
    /// From `sm_80`, tensor cores multiply `f16` and `bf16` into `f32`, `s8` into `s32`, and `f64`.
    /// Otherwise the factors are converted to this matrix's type, and each term is one FMA.
    #[track_caller]
    pub fn add_product<'a>(
        &self,
        left: impl Into<LeftFactor<'a>>,
        right: &IrArray,
    ) -> Accumulator<'b> {
        let form = match (right.shape().element(), self.element) {
            (F16, F32) => Some(Mma::F16),
            (BF16, F32) => Some(Mma::BF16),
            (S8, S32) => Some(Mma::S8),
            (F64, F64) => Some(Mma::F64),
            _ => None,
        };
        self.with_product("add_product", left.into().0, right, form)
    }

    /// Like [`add_product`](Self::add_product) on `f32`, but from `sm_80` tensor cores multiply, and
    /// ignore the low 13 bits of each factor.
    #[track_caller]
    pub fn add_tf32_product<'a>(
        &self,
        left: impl Into<LeftFactor<'a>>,
        right: &IrArray,
    ) -> Accumulator<'b> {
        let types = [right.shape().element(), self.element];
        if types != [F32; 2] {
            self.grid.b.fail(format_args!(
                "add_tf32_product: needs f32, but got {} and {}",
                types[0], types[1]
            ));
            return self.clone();
        }
        self.with_product("add_tf32_product", left.into().0, right, Some(Mma::TF32))
    }

    #[track_caller]
    fn with_product(
        &self,
        call: &str,
        left: Source<'_>,
        right: &IrArray,
        form: Option<Mma>,
    ) -> Self {
        let b = self.grid.b;
        let values = b.attempt(call, || {
            let depth = self.check_factors(left, right)?;
            let form = form.filter(|_| b.target().has_sm(80));
            let from_memory = |left: &IrArray| match form {
                Some(form) => {
                    let left = self.fragments(form, left.clone(), 0, depth);
                    self.on_tensor_cores(form, &|cores| left.load(cores), right, depth)
                }
                None => self.term_by_term(left, right, depth),
            };
            Ok(match (left, form) {
                (Source::Memory(left), _) => from_memory(left),
                // A thread holds the very pairs that `mma` asks of it, if its warp has whole rows.
                (Source::Registers(left), Some(form @ (Mma::F16 | Mma::BF16)))
                    if self.grid.warps[1] == 1 && depth.is_multiple_of(16) =>
                {
                    let pair = |&[row, depth]: &Core| left.pair((row / 8, depth / 4));
                    self.on_tensor_cores(
                        form,
                        &|cores| cores.iter().map(pair).collect(),
                        right,
                        depth,
                    )
                }
                (Source::Registers(left), _) => {
                    let shared = exchange_array(b, left.element, left.dims);
                    left.write(&shared);
                    b.barrier();
                    let values = from_memory(&shared);
                    b.barrier();
                    values
                }
            })
        });
        values.map_or_else(|| self.clone(), |values| Accumulator { values, ..*self })
    }

    /// Gives the length of the dimension that is summed over.
    fn check_factors(&self, left: Source<'_>, right: &IrArray) -> Result<u32, String> {
        let (element, dims) = match left {
            Source::Memory(array) => (array.shape().element(), matrix_dims(array)?),
            Source::Registers(matrix) => {
                self.check_grid(matrix).map(|()| (matrix.element, matrix.dims))?
            }
        };
        let (other, others, own) = (right.shape().element(), matrix_dims(right)?, self.dims);
        ensure!(element == other, "the factors are {element} and {other}: convert one");
        ensure!(
            is_summable(self.element),
            "products are summed in f32, f64 or 32 or 64 bits, not {}",
            self.element
        );
        let fits = [dims[0], others[1]] == own && dims[1] == others[0];
        ensure!(fits, "{dims:?} times {others:?} cannot be added to {own:?}");
        ensure!(!own.contains(&1), "a single row or column, as in {own:?}, cannot take a product");
        ensure!(
            dims[1] <= MAX_DEPTH,
            "it sums at most {MAX_DEPTH} terms, not {}: use a loop",
            dims[1]
        );
        Ok(dims[1])
    }

    /// `array` has this matrix's dimension `dim`, and then the depth.
    fn fragments(&self, form: Mma, array: IrArray, dim: usize, depth: u32) -> Fragments<'b> {
        let (b, whole) = (self.grid.b, depth.next_multiple_of(form.shape()[2]));
        let array = match whole == depth {
            true => array,
            false => {
                array.padded(b, b.zero(form.factor())).tile(b, [0, 0], [self.dims[dim], whole])
            }
        };
        Fragments::new(self.grid, form, array, self.grid.start(self.dims, dim))
    }

    fn on_tensor_cores(
        &self,
        form: Mma,
        left: &dyn Fn(&[Core]) -> Vec<Value>,
        right: &IrArray,
        depth: u32,
    ) -> Vec<Value> {
        let (b, [rows, columns]) = (self.grid.b, self.grid.held(self.dims));
        let right = self.fragments(form, right.transposed(b, [1, 0]), 1, depth);
        let ([height, _, step], [in_left, in_right, _]) = (form.shape(), form.registers());
        let (core_depth, mut values) = (4 * form.factors_per_register(), self.values.clone());
        for start in (0..depth).step_by(step as usize) {
            let depths = (start..start + step).step_by(core_depth as usize);
            let tops = (0..8 * rows).step_by(height as usize);
            let cores = iproduct!(tops.clone(), depths.clone(), (0..height).step_by(8));
            let lefts = left(&cores.map(|(top, depth, row)| [top + row, depth]).collect_vec());
            let cores = iproduct!((0..4 * columns).step_by(8), depths);
            let rights = right.load(&cores.map(|(column, depth)| [column, depth]).collect_vec());
            let rights = (0..).step_by(2).zip(rights.chunks(in_right));
            for ((j, right), (top, left)) in iproduct!(rights, tops.zip(lefts.chunks(in_left))) {
                let places = iproduct!(top / 8..(top + height) / 8, j..j + 2);
                let places = places.map(|(i, j)| (i * columns + j) as usize).collect_vec();
                let sums = places.iter().map(|&place| values[place]).collect_vec();
                for (place, sum) in places.into_iter().zip(b.mma(form, left, right, &sums)) {
                    values[place] = sum;
                }
            }
        }
        values
    }

    fn term_by_term(&self, left: &IrArray, right: &IrArray, depth: u32) -> Vec<Value> {
        let (b, [rows, columns]) = (self.grid.b, self.coordinates());
        let widened = |factor| math::convert(b, factor, right.shape().element(), self.element);
        b.fold(0..depth, self.values.clone(), |k, sums| {
            let lefts = rows.iter().map(|&i| widened(left.read(b, (i, k)))).collect_vec();
            let rights = columns.iter().map(|&j| widened(right.read(b, (k, j)))).collect_vec();
            let term = |((x, y), sum)| match self.element.is_float() {
                true => b.fma(x, y, sum),
                false => b.add(b.mul(x, y), sum),
            };
            iproduct!(lefts, rights).zip(sums).map(term).collect_vec()
        })
    }
}

/// On tensor cores every step is spelt out, so a deeper product belongs in a loop.
const MAX_DEPTH: u32 = 4096;

fn is_summable(element: ElementType) -> bool {
    matches!(element, F32 | F64 | S32 | U32 | S64 | U64)
}
