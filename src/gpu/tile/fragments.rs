//! Loads the factors of `mma` from an array, with `ldmatrix` where the array's layout allows.
//!
//! Both factors are seen as an outer dimension, which is the left one's rows or the right one's
//! columns, and the depth that is summed over. A *core* is 8 lines of the outer dimension, each as
//! deep as four registers, and gives each lane one register.

use itertools::Itertools;

use super::accumulator::WarpGrid;
use crate::array::{Expr, IrArray};
use crate::gpu::matrix::typed_register;
use crate::ir::Mma;
use crate::{AddressSpace, Value};

/// A core's first line and depth, counted from the warp's first line.
pub(super) type Core = [u32; 2];

pub(super) struct Fragments<'b> {
    grid: WarpGrid<'b>,
    form: Mma,
    /// Its dimensions are the outer one and the depth.
    array: IrArray,
    first_line: Expr<'b>,
    /// The contiguous dimension, if `ldmatrix` can read the array.
    contiguous: Option<usize>,
}

impl<'b> Fragments<'b> {
    pub fn new(grid: WarpGrid<'b>, form: Mma, array: IrArray, first_line: Expr<'b>) -> Self {
        let (b, bytes, minor) =
            (grid.b, array.shape().element().bytes(), array.shape().layout()[0]);
        let is_loadable = array.base().ty().address_space() == Some(AddressSpace::SHARED)
            && (bytes == 2 || bytes <= 4 && minor == 1)
            && !array.has_edges(b)
            && array.doubts(b, (16 / bytes) as u32).is_some_and(|doubts| doubts.is_empty());
        Fragments { grid, form, array, first_line, contiguous: is_loadable.then_some(minor) }
    }

    /// A register for each core. In each four, the last two must lie as the first two do.
    pub fn load(&self, cores: &[Core]) -> Vec<Value> {
        match self.contiguous {
            Some(minor) => cores.chunks(4).flat_map(|it| self.load_matrices(it, minor)).collect(),
            None => cores.iter().map(|&core| self.load_elements(core)).collect(),
        }
    }

    fn load_matrices(&self, cores: &[Core], minor: usize) -> Vec<Value> {
        let (b, lane) = (self.grid.b, self.grid.lane);
        let (matrix, row) = (lane.udiv(8), lane.urem(8));
        let [line, depth] = [0, 1].map(|dim| {
            let step = |to: usize| cores.get(to).map_or(0, |core| core[dim] - cores[0][dim]);
            let within = row * u32::from(dim != minor);
            within + matrix.urem(2) * step(1) + matrix.udiv(2) * step(2) + cores[0][dim]
        });
        let address = self.array.address(b, [self.first_line + line, depth]);
        b.load_matrices(address, cores.len(), minor == 0)
    }

    fn load_elements(&self, [line, depth]: Core) -> Value {
        let (b, run) = (self.grid.b, self.form.factors_per_register());
        let line = self.first_line + self.grid.within_warp(0) + line;
        let depth = self.grid.within_warp(1) * run + depth;
        match (0..run).map(|at| self.array.read(b, [line, depth + at])).collect_vec() {
            factors if run == 1 => factors[0],
            factors => b.aggregate(typed_register(self.form), factors),
        }
    }
}
