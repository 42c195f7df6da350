//! The box of an input that one tile of a stencil reads: the elements under the tile, and a halo
//! around them.

use super::launcher::SECTOR_BYTES;
use super::sizing::lanes_dividing;
use super::survey::Footprint;
use crate::lower::graph::{Array, ArrayType};

/// The greatest stride of a window that is recognised.
const MAX_WINDOW_STRIDE: i128 = 4;

/// One dimension of the box.
struct BoxDim {
    /// The loop dimension that it follows.
    dim: usize,
    /// The cells by which the window moves for each step of the loop.
    window_stride: u64,
    /// The distance in the input between adjacent cells.
    stride: u64,
    /// The size of the window, in cells.
    span: u64,
}

/// The box of one input, for tiles of any size.
pub(super) struct Halo {
    pub array: Array,
    pub ty: ArrayType,
    /// The bytes that an element of the loop reads from the box.
    pub served_bytes: u64,
    /// Each row of the box starts and ends at a multiple of this many elements.
    pub alignment: u64,
    /// The offset of the first tile's box.
    pub corner: i128,
    sides: Vec<BoxDim>,
}

impl Halo {
    /// `None` unless the input is read at several shifts, and its dimensions are in the loop's
    /// order.
    pub fn new(footprint: &Footprint, dims: &[u64]) -> Option<Halo> {
        let &Footprint { array, ty, ref steps, ref shifts } = footprint;
        let followed = || (0..dims.len()).filter(|&dim| steps[dim] != 0);
        if !(1..=MAX_WINDOW_STRIDE).contains(steps.last()?)
            || !followed().is_sorted_by(|&major, &minor| steps[major] > steps[minor])
        {
            return None;
        }
        let centre = shifts[shifts.len() / 2];
        let mut reads: Vec<_> = shifts.iter().map(|shift| (vec![], shift - centre)).collect();
        let mut sides = Vec::new();
        for dim in followed() {
            let rests = reads.iter().map(|read| read.1);
            let stride = if dim + 1 == dims.len() { 1 } else { best_stride(steps[dim], rests)? };
            let window_stride = steps[dim] / stride;
            // A read that wraps around to the far side of the array is left to global memory.
            reads.retain_mut(|(coordinates, rest)| {
                let coordinate = nearest_multiple(*rest, stride);
                coordinates.push(coordinate);
                *rest -= coordinate * stride;
                2 * coordinate.abs() <= window_stride * i128::from(dims[dim])
            });
            sides.push(BoxDim {
                dim,
                window_stride: window_stride as u64,
                stride: stride as u64,
                span: 0,
            });
        }
        let (mut corner, mut alignment) = (centre, SECTOR_BYTES / ty.element.bytes());
        for (at, side) in sides.iter_mut().enumerate() {
            let coordinates = reads.iter().map(|read| read.0[at]);
            let (least, greatest) = (coordinates.clone().min()?, coordinates.max()?);
            side.span = (greatest - least) as u64 + 1;
            corner += least * i128::from(side.stride);
            let period = if side.stride == 1 { ty.count } else { side.stride };
            alignment = lanes_dividing(alignment, period);
        }
        let slack = corner.rem_euclid(alignment.into());
        sides.last_mut()?.span += slack as u64;
        let served_bytes = reads.len() as u64 * ty.element.bytes();
        corner -= slack;
        (reads.len() > 1).then_some(Halo { array, ty, served_bytes, alignment, corner, sides })
    }

    pub fn strides(&self) -> Vec<u64> {
        self.sides.iter().map(|side| side.stride).collect()
    }

    /// The dimensions of the box for a tile of these dimensions.
    pub fn sizes(&self, tile: &[u64]) -> Vec<u64> {
        let size = |side: &BoxDim| {
            let cells = side.window_stride * (tile[side.dim] - 1) + side.span;
            if side.stride == 1 { cells.next_multiple_of(self.alignment) } else { cells }
        };
        self.sides.iter().map(size).collect()
    }

    /// Each loop dimension that moves the box, with the distance from one tile's box to the next.
    pub fn moves(&self, tile: &[u64]) -> impl Iterator<Item = (usize, i128)> {
        self.sides
            .iter()
            .map(|side| (side.dim, (tile[side.dim] * side.window_stride * side.stride).into()))
    }
}

/// Guesses the input's stride along a dimension. `step` is that stride times the window's, so this
/// takes the divisor of `step` whose multiples come closest to the shifts.
fn best_stride(step: i128, shifts: impl Iterator<Item = i128> + Clone) -> Option<i128> {
    let strides = (1..=MAX_WINDOW_STRIDE)
        .filter(|window_stride| step % window_stride == 0)
        .map(|window_stride| step / window_stride);
    strides.filter(|&stride| stride > 1).min_by_key(|&stride| {
        let miss = |shift: i128| (shift - nearest_multiple(shift, stride) * stride).abs();
        shifts.clone().map(miss).sum::<i128>()
    })
}

/// `distance / stride`, rounded to the nearest integer.
fn nearest_multiple(distance: i128, stride: i128) -> i128 {
    (distance + stride / 2).div_euclid(stride)
}
