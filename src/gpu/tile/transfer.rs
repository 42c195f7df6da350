//! Moves an accumulator between registers and an array, two elements at a time where that is aligned.

use std::cell::RefCell;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::accumulator::{Accumulator, WarpGrid};
use crate::array::{ElementType, IrArray, Shape, either, when};
use crate::ir::{bail, ensure};
use crate::{Builder, I32, Value};

impl<'b> WarpGrid<'b> {
    /// Reads a matrix of fixed extents, such as a [`tile`](IrArray::tile), under the rules of
    /// [`zeros`](Self::zeros).
    #[track_caller]
    pub fn read(self, array: &IrArray) -> Accumulator<'b> {
        let (b, element) = (self.b, array.shape().element());
        let matrix = b.attempt("read", || {
            let dims = matrix_dims(array).and_then(|dims| self.check(dims).map(|()| dims))?;
            let [rows, columns] = [0, 1].map(|dim| self.coordinates(dims, dim));
            let places = || iproduct!(&rows, &columns).map(|(&i, &j)| [i, j]);
            let by_pairs = || {
                let array = array.in_vectors(b, 2);
                let pairs = places().step_by(2).map(|at| array.read_vector(b, at, 2));
                Ok(pairs.map(|pair| as_word(b, pair)).collect_vec())
            };
            let singly = || places().map(|at| array.read(b, at)).collect_vec();
            let in_pairs = has_pairs(b, array, dims);
            if b.as_u128(in_pairs) == Some(0) {
                return Ok(Accumulator { grid: self, element, dims, values: singly() });
            }
            let ty = element.ir_type().vector(2);
            let pack = |(x, y)| as_word(b, b.aggregate(ty, [x, y]));
            let pairs = either(b, in_pairs, by_pairs, || {
                Ok(singly().into_iter().tuples().map(pack).collect())
            })?;
            let pairs = pairs.into_iter().map(|word| b.bitcast(word, ty));
            let halves = pairs.flat_map(|pair| [0, 1].map(|lane| b.lane(pair, lane)));
            let values = b.only_if_used(|| halves.collect());
            Ok(Accumulator { grid: self, element, dims, values })
        });
        matrix.unwrap_or_else(|| self.zeros(element, [1, 1]))
    }
}

impl Accumulator<'_> {
    /// Writes the matrix to an array of the same extents, such as a [`tile`](IrArray::tile), after
    /// it is [converted](Self::convert) to the array's type.
    #[track_caller]
    pub fn write(&self, array: &IrArray) {
        let (grid, b) = (self.grid, self.grid.b);
        b.attempt("write", || {
            let dims = matrix_dims(array)?;
            ensure!(dims == self.dims, "the matrix is {:?}, but the array {dims:?}", self.dims);
            let (matrix, [rows, columns]) =
                (self.convert(array.shape().element()), self.coordinates());
            let places = || iproduct!((0..).zip(&rows), (0..).zip(&columns));
            let by_pairs = || {
                let array = array.in_vectors(b, 2);
                for ((i, &row), (j, &column)) in places().step_by(2) {
                    array.write_vector(b, [row, column], matrix.pair((i, j)));
                }
                Ok(())
            };
            let singly = || {
                for ((i, &row), (j, &column)) in places() {
                    array.write(b, [row, column], matrix.at((i, j)));
                }
                Ok(())
            };
            // Of the threads that have copies of a single row or column, only the first writes.
            let copies = (0..2).filter(|&dim| dims[dim] == 1);
            let is_first = copies.fold(b.bool(true), |is_first, dim| {
                b.and(is_first, (grid.warp[dim] | grid.within_warp(dim)).eq(0))
            });
            when(b, is_first, || either(b, has_pairs(b, array, dims), by_pairs, singly))
        });
    }
}

/// An `i1`: whether the two neighbours that a thread holds are one aligned piece of an array.
fn has_pairs(b: &Builder<'_>, array: &IrArray, dims: [u32; 2]) -> Value {
    let shape = array.shape();
    let is_along_rows = dims[1] > 1 && shape.layout()[0] == 1 && !shape.element().is_complex();
    let doubts = array.doubts(b, 2).filter(|_| is_along_rows);
    doubts.map_or(b.bool(false), |doubts| array.settle(b, &doubts, 2))
}

/// A pair of 16-bit elements as one register, which llc keeps whole through a phi.
fn as_word(b: &Builder<'_>, pair: Value) -> Value {
    if b.size_of(pair.ty()) == 4 { b.bitcast(pair, I32) } else { pair }
}

pub(super) fn matrix_dims(array: &IrArray) -> Result<[u32; 2], String> {
    let shape = array.shape();
    match (shape.dims(), shape.is_static()) {
        (&[rows, columns], true) => Ok([rows, columns].map(|it| it.try_into().unwrap_or(u32::MAX))),
        _ => bail!("needs a matrix of fixed extents, such as a tile, but got {shape:#}"),
    }
}

/// Shared memory through which threads exchange a matrix. Calls for one shape take turns with it,
/// so each must end with a barrier.
pub(super) fn exchange_array(b: &Builder<'_>, element: ElementType, dims: [u32; 2]) -> IrArray {
    let arrays = b.state::<RefCell<FxHashMap<(ElementType, [u32; 2]), IrArray>>>();
    let shape = Shape::new(element, dims.map(u64::from));
    let mut arrays = arrays.borrow_mut();
    let allocate = || b.at_entry(|| b.shared_array("exchange", shape));
    arrays.entry((element, dims)).or_insert_with(allocate).clone()
}
