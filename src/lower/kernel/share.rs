//! Maps a thread's id to the offsets of the elements that it computes.

use crate::array::offset::Offset;
use crate::lower::emit::Emitter;
use crate::{I64, Value};

/// One thread's share of the elements. The array is cut into groups of `parts` runs of `width`
/// elements, and the thread takes the same `lanes` adjacent elements in each run of one group.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub parts: u64,
    pub width: u64,
    pub lanes: u64,
}

impl Share {
    /// The number of elements in a share.
    pub fn len(self) -> u64 {
        self.parts * self.lanes
    }

    /// The offsets of the share with this number, counted from `base`.
    pub fn offsets(self, e: &Emitter<'_>, base: Offset, number: Offset) -> Vec<Offset> {
        let Share { parts, width, lanes } = self;
        let (group, column) = e.offsets.div_rem(number, width / lanes);
        let terms = [(base, 1), (group, (parts * width).into()), (column, lanes.into())];
        let start = e.offsets.linear(terms, 0);
        (0..parts)
            .flat_map(|part| e.offsets.adjacent(e.offsets.plus(start, part * width), lanes))
            .collect()
    }
}

impl Emitter<'_> {
    /// An offset confined to `0..bound` as a new variable, and whether it was in bounds. Threads
    /// past the end thus repeat another's work and reach every barrier; they must store nothing.
    pub(super) fn guarded(&self, offset: Offset, bound: u64) -> (Offset, Option<Value>) {
        (
            self.bind(self.index(self.offsets.confined(offset, bound)), bound),
            self.in_bounds(offset, bound),
        )
    }

    /// Row-major coordinates as new variables, so that the algebra cannot merge them back into one
    /// offset and each keeps its own range.
    pub(super) fn bind_coordinates(&self, offset: Offset, dims: &[u64]) -> Vec<Offset> {
        let coordinates = self.offsets.coordinates(offset, dims).into_iter().zip(dims);
        coordinates.map(|(at, &size)| self.bind(self.index(at), size)).collect()
    }

    pub(super) fn index_i64(&self, offset: Offset) -> Value {
        self.b.only_if_used(|| self.b.zext(self.index(offset), I64))
    }

    /// A block's coordinates in a grid of three dimensions.
    pub(super) fn grid_coordinates(&self, block: Offset, dims: [u64; 3]) -> [Offset; 3] {
        let coordinates = self.offsets.coordinates(block, &dims);
        [0, 1, 2].map(|dim| coordinates[dim])
    }
}
