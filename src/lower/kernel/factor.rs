//! A block's copy of a tile of a product's factor to shared memory.

use itertools::Itertools;

use super::sizing::lanes_dividing;
use crate::array::offset::{Offset, Offsets};
use crate::array::{ElementType, IrArray, Shape};
use crate::lower::emit::Emitter;
use crate::lower::graph::{Array, Kind};
use crate::lower::plan::Plan;
use crate::{I32, Value};

/// A batch of matrices, of which a block takes one tile at a time.
pub(super) struct Factor {
    array: Array,
    pub element: ElementType,
    matrix: Offset,
    dims: [u64; 2],
    pub tile: [u64; 2],
    /// The dimension along which it is read in vectors.
    minor: usize,
}

impl Factor {
    pub fn new(
        e: &Emitter<'_>,
        (array, matrix): (Array, Offset),
        dims: [u64; 2],
        tile: [u64; 2],
    ) -> Factor {
        let [down, across] = [dims[1], 1].map(|step| distance_in_memory(e, array, step));
        let minor = usize::from(dims[0] == 1 || dims[1] > 1 && across <= down);
        Factor { array, element: e.region.type_of(array).element, matrix, dims, tile, minor }
    }

    /// That of a tile whose vectors stay whole.
    pub fn shape(&self) -> Shape {
        let shape = Shape::new(self.element, self.tile)
            .and_then(|it| it.with_layout([self.minor, 1 - self.minor]));
        shape.unwrap_or_else(|_| Shape::scalar(self.element))
    }

    /// Copies the tile with these numbers to one of its [`shape`](Self::shape): asynchronously where that
    /// is possible, so the caller must wait for it.
    pub fn start_copy(&self, e: &Emitter<'_>, thread: Offset, numbers: [Offset; 2], to: &IrArray) {
        let b = e.b;
        self.for_each_vector(e, thread, numbers, |cells, sources, inside| {
            let (at, bytes) = (
                cells[0].map(|it| e.index(it)),
                (cells.len() as u64 * self.element.bytes()) as u32,
            );
            let can_copy = b.target().sm() >= Some(80) && bytes >= 4;
            match can_copy.then(|| e.vector_in_memory(self.array, sources)).flatten() {
                Some((from, exists)) => {
                    let all = b.constant(I32, bytes);
                    let read = e.all([inside, exists]).map_or(all, |it| b.select(it, all, 0));
                    b.copy_async_padded(to.address(b, at), from, bytes, read);
                }
                None => match &self.values(e, sources, inside)[..] {
                    &[only] => to.write(b, at, only),
                    lanes => to.write_vector(
                        b,
                        at,
                        b.aggregate(lanes[0].ty().vector(lanes.len() as u32), lanes),
                    ),
                },
            }
        });
    }

    /// Copies the tile with these numbers to a flat array, in which its dimensions have these strides.
    pub fn copy(
        &self,
        e: &Emitter<'_>,
        thread: Offset,
        numbers: [Offset; 2],
        (to, strides): (&IrArray, [u64; 2]),
    ) {
        self.for_each_vector(e, thread, numbers, |cells, sources, inside| {
            let cells = cells
                .iter()
                .map(|cell| e.offsets.linear(cell.iter().copied().zip(strides.map(i128::from)), 0));
            e.store(to, &cells.collect_vec(), &self.values(e, sources, inside));
        });
    }

    /// Zeros past the matrix's edges.
    fn values(&self, e: &Emitter<'_>, sources: &[Offset], inside: Option<Value>) -> Vec<Value> {
        let zeros = vec![e.b.zero(self.element.ir_type()); sources.len()];
        e.choose(inside, e.values(self.array, sources), &zeros)
    }

    /// Neighbouring threads take neighbouring vectors. `copy` gets the places of a vector's elements in
    /// the tile, their offsets in the array, and whether they lie in the matrix.
    fn for_each_vector(
        &self,
        e: &Emitter<'_>,
        thread: Offset,
        numbers: [Offset; 2],
        copy: impl Fn(&[[Offset; 2]], &[Offset], Option<Value>),
    ) {
        let (o, minor, major) = (&e.offsets, self.minor, 1 - self.minor);
        let lanes = lanes_dividing(
            (Plan::ALIGNMENT / self.element.bytes()).min(self.tile[minor]),
            self.dims[minor],
        );
        let (threads, across) = (o.range(thread).1 as u64 + 1, self.tile[minor] / lanes);
        let count = self.tile[major] * across;
        let pass = |pass: Offset| {
            let number = o.mul_add(pass, threads, thread);
            let (line, vector) = o.div_rem(o.confined(number, count), across);
            let bounds = [
                (o.mul_add(numbers[major], self.tile[major], line), self.dims[major]),
                (o.mul_add(numbers[minor], across, vector), self.dims[minor] / lanes),
            ];
            let [own_line, own_vector] = bounds.map(|(at, bound)| o.confined(at, bound));
            let place = |line, along| if minor == 1 { [line, along] } else { [along, line] };
            let cells = o.vector(vector, lanes).into_iter().map(|it| place(line, it)).collect_vec();
            let start = o.times(self.matrix, self.dims[0] * self.dims[1]);
            let source = |along| o.mul_add(start, 1, o.offset(&place(own_line, along), &self.dims));
            let sources = o.vector(own_vector, lanes).into_iter().map(source).collect_vec();
            e.when(e.in_bounds(number, count), || copy(&cells, &sources, e.all_in_bounds(&bounds)));
        };
        match count.div_ceil(threads) {
            passes @ ..=MAX_UNROLLED_PASSES => (0..passes).for_each(|it| pass(o.constant(it))),
            passes => e.fold(passes, (), |it, ()| pass(it)),
        }
    }
}

const MAX_UNROLLED_PASSES: u64 = 8;

/// How far apart in memory the first element of an array and another one lie, judged by its largest
/// input. A broadcast counts as far, since nothing is gained by following it.
fn distance_in_memory(e: &Emitter<'_>, mut array: Array, step: u64) -> u128 {
    let o = Offsets::default();
    let mut ends = [0, step].map(|it| o.constant(it));
    let is_broadcast = |it: &&Array| matches!(&e.node(it.node).kind, Kind::View(view) if view.dims.iter().any(|dim| dim.1 == 0));
    while !e.inputs.contains_key(&array) {
        let node = e.node(array.node);
        if let Kind::View(view) = &node.kind {
            ends = ends.map(|it| view.source(&o, it));
        }
        let Some(&source) = node.operands.iter().find_or_first(|it| !is_broadcast(it)) else {
            break;
        };
        array = source;
    }
    Some(o.range(ends[0]).0.abs_diff(o.range(ends[1]).0)).filter(|&it| it > 0).unwrap_or(u128::MAX)
}
