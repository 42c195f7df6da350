//! A block's copy of part of an input, in shared memory.

use crate::array::IrArray;
use crate::array::offset::{Offset, Offsets};

/// A box of an input's elements. The cell at row-major coordinates `c` holds the element at `corner
/// + Σ c * stride`, or an arbitrary value if that is out of bounds.
pub(crate) struct SharedTile {
    pub cells: IrArray,
    pub corner: Offset,
    pub sizes: Vec<u64>,
    pub strides: Vec<u64>,
}

impl SharedTile {
    /// The cell that holds the element at an offset, if the offset's range proves it to be in the
    /// box.
    pub(super) fn cell(&self, o: &Offsets, offset: Offset) -> Option<Offset> {
        [offset, o.unconfined(offset)].into_iter().find_map(|offset| {
            let coordinates = o.decompose(o.mul_add(self.corner, -1, offset), &self.strides);
            let inside = coordinates
                .iter()
                .zip(&self.sizes)
                .all(|(&at, &size)| o.always_in_bounds(at, size));
            inside.then(|| o.offset(&coordinates, &self.sizes))
        })
    }
}
