//! The end of a product's kernel. A block puts its tile of results in shared memory, and then goes through
//! that in the order of the output, a vector at a time. So the epilogue is emitted once for a vector, and
//! all its accesses are coalesced, however the sums lay in registers.

use itertools::Itertools;

use super::sizing::lanes_dividing;
use crate::array::offset::{Offset, Offsets};
use crate::array::{ElementType, IrArray};
use crate::lower::emit::{Collisions, Emitter};
use crate::lower::graph::{Array, ArrayType, View};
use crate::lower::plan::Plan;
use crate::lower::schedule::Work;

/// A matrix in dynamic shared memory. Its lines are padded, so that they start in different banks.
#[derive(Clone, Copy)]
pub(super) struct PaddedTile {
    pub element: ElementType,
    pub dims: [u64; 2],
    pub minor: usize,
}

impl PaddedTile {
    pub fn strides(self) -> [u64; 2] {
        let pitch = self.dims[self.minor] + Plan::ALIGNMENT / self.element.bytes();
        if self.minor == 1 { [pitch, 1] } else { [1, pitch] }
    }

    fn flat_type(self) -> ArrayType {
        let major = 1 - self.minor;
        ArrayType { element: self.element, count: self.dims[major] * self.strides()[major] }
    }

    pub fn bytes(self) -> u64 {
        self.flat_type().bytes()
    }

    pub fn flat(self, e: &Emitter<'_>, byte_offset: u64) -> IrArray {
        e.b.dynamic_shared_array(byte_offset, self.flat_type().shape())
    }

    pub fn matrix(self, e: &Emitter<'_>, byte_offset: u64) -> IrArray {
        let base = self.flat(e, byte_offset).base();
        IrArray::with_strides(e.b, base, self.element, self.dims, self.strides())
            .aligned(Plan::ALIGNMENT)
    }
}

pub(super) struct Epilogue<'a> {
    work: &'a Work,
    /// The rows and columns of each matrix of the product.
    dims: [u64; 2],
    layout: &'a [View],
    /// It starts at byte 0.
    pub tile: PaddedTile,
}

impl<'a> Epilogue<'a> {
    pub fn new(work: &'a Work, dims: [u64; 2], tile: [u64; 2]) -> Epilogue<'a> {
        let (node, o) = (&work.region.nodes[work.first_root()], Offsets::default());
        let layout = node.layout().unwrap_or_default();
        let is_by_columns =
            dims[0] > 1 && o.range(stored_at(&o, layout, o.constant(dims[1]))).0 == 1;
        let tile = PaddedTile {
            element: node.outputs[0].element,
            dims: tile,
            minor: usize::from(!is_by_columns),
        };
        Epilogue { work, dims, layout, tile }
    }

    /// Computes and stores the kernel's outputs, once the block has written the tile with these numbers.
    pub fn finish(&self, e: &Emitter<'_>, thread: Offset, matrix: Offset, numbers: [Offset; 2]) {
        let (o, PaddedTile { dims: sides, minor, .. }, major) =
            (&e.offsets, self.tile, 1 - self.tile.minor);
        let product = Array { node: self.work.first_root(), output: 0 };
        let lanes = self.work.lanes(e.region.type_of(product).count).min(sides[minor]);
        let lanes = lanes_dividing(lanes, self.dims[minor]);
        let (threads, across) = (o.range(thread).1 as u64 + 1, sides[minor] / lanes);
        let (updates, plain): (Vec<Array>, Vec<Array>) = self
            .work
            .kernel
            .outputs
            .iter()
            .partition(|it| e.node(it.node).overwritten_window().is_some());
        let tile = self.tile.flat(e, 0);
        e.b.barrier();
        e.fold((sides[major] * across).div_ceil(threads), (), |pass, ()| {
            let (line, vector) = o.div_rem(o.mul_add(pass, threads, thread), across);
            let bounds = [
                (o.mul_add(numbers[major], sides[major], line), self.dims[major]),
                (o.mul_add(numbers[minor], across, vector), self.dims[minor] / lanes),
                (line, sides[major]),
            ];
            e.when(e.all_in_bounds(&bounds), || {
                let [own_line, own_vector, line] =
                    bounds.map(|(at, bound)| e.bind(e.index(at), bound));
                let place = |along| {
                    let [row, column] =
                        if minor == 1 { [own_line, along] } else { [along, own_line] };
                    stored_at(
                        o,
                        self.layout,
                        o.mul_add(o.mul_add(matrix, self.dims[0], row), self.dims[1], column),
                    )
                };
                let offsets = o.vector(own_vector, lanes).into_iter().map(place).collect_vec();
                let start = o
                    .linear([(line, self.tile.strides()[major].into()), (vector, lanes.into())], 0);
                e.provide(
                    product,
                    &offsets,
                    &e.load(&tile, &o.adjacent(start, lanes).collect_vec()),
                );
                e.write_outputs(&plain, &offsets, None);
                updates.iter().for_each(|it| e.scatter(it.node, &offsets, Collisions::Impossible));
            });
        });
    }
}

fn stored_at(o: &Offsets, layout: &[View], offset: Offset) -> Offset {
    layout.iter().fold(offset, |offset, view| view.source(o, offset))
}
