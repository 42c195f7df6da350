//! The `transpose` strategy: a block reads a square tile along the source's rows into shared
//! memory, and writes it along the result's rows. Elementwise work is fused on both sides.
//!
//! A thread moves `lanes` adjacent elements on each side. To avoid bank conflicts in both
//! directions, element `i` of a tile's row or column is stored at `(i % lanes) * 32 + i / lanes`,
//! each element takes at least a word, and rows are padded to an odd length.

use itertools::Itertools;

use super::launcher::{Grid, Launcher, ThreadIds, WARP};
use crate::Value;
use crate::array::offset::Offset;
use crate::lower::emit::Emitter;
use crate::lower::graph::{Array, Kind, View};
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// The warps in a block.
const WARPS: u64 = 8;
/// The shared memory for all of a block's tiles. A transpose that does not fit is read directly.
const TILE_BYTES: u64 = 44 << 10;
/// The bytes in one bank of shared memory.
const WORD: u64 = 4;

struct Tiling<'a> {
    /// The transposing views that are staged in tiles, with their nodes. All have `sizes`.
    views: Vec<(usize, &'a View)>,
    sizes: Vec<u64>,
    /// The dimensions that are contiguous in the source and in the result.
    minors: [usize; 2],
    lanes: u64,
    /// The number of tiles along each dimension.
    tiles: Vec<u64>,
}

impl Launcher<'_> {
    /// `None` unless the kernel has a transpose to tile.
    pub(super) fn transpose(&self, work: &Work) -> Option<Step> {
        let tiling = Tiling::new(work)?;
        let grid = Grid::new(tiling.tiles.iter().product(), WARPS * WARP);
        Some(
            self.launch(work, "transpose", grid, |e, ids| {
                tiling.emit(e, ids, &work.kernel.outputs)
            }),
        )
    }
}

impl<'a> Tiling<'a> {
    fn new(work: &'a Work) -> Option<Self> {
        let view = |&node: &usize| match &work.region.nodes[node].kind {
            Kind::View(view) => Some((node, view)),
            _ => None,
        };
        let mut views = work
            .kernel
            .roots
            .iter()
            .flat_map(|root| &root.transposes)
            .unique()
            .filter_map(view)
            .collect_vec();
        let source_minor = |view: &View| view.dims.iter().position(|dim| dim.1 == 1);
        let sizes = views.first()?.1.sizes();
        let minors = [source_minor(views[0].1)?, sizes.len() - 1];
        views.retain(|(_, view)| view.sizes() == sizes && source_minor(view) == Some(minors[0]));
        let slot = |node: usize| work.state_bytes(node).max(WORD);
        let pairs = minors.iter().all(|&dim| sizes[dim].is_multiple_of(2) && sizes[dim] > WARP)
            && views.len() <= 2
            && views.iter().all(|&(node, _)| slot(node) == WORD)
            && work.max_unroll() >= 16;
        let lanes = if pairs { 2 } else { 1 };
        let (side, mut room) = (WARP * lanes, TILE_BYTES);
        views.retain(|&(node, _)| {
            room.checked_sub(side * (side + 1) * slot(node)).map(|left| room = left).is_some()
        });
        let mut tiles = sizes.clone();
        minors.iter().for_each(|&dim| tiles[dim] = sizes[dim].div_ceil(side));
        Some(Tiling { views, sizes, minors, lanes, tiles })
    }

    fn emit(&self, e: &Emitter<'_>, ids: ThreadIds, outputs: &[Array]) {
        let (o, side, [source_minor, result_minor]) = (&e.offsets, WARP * self.lanes, self.minors);
        let (warp, lane) = o.div_rem(ids.thread, WARP);
        let numbers = (0..side / WARPS).map(|step| o.plus(warp, step * WARPS)).collect_vec();
        let spacing = |node: usize| WORD.div_ceil(e.node(node).outputs[0].element.bytes());
        // The tile's cell for lane `part` of this thread, in the line with this number.
        let cell = |node: usize, number: Offset, part: u64, strides: [u64; 2]| {
            let (major, minor) = o.div_rem(number, self.lanes);
            let places = [o.mul_add(minor, WARP, major), o.plus(lane, part * WARP)];
            [e.index(o.linear(
                places.into_iter().zip(strides.map(|stride| (stride * spacing(node)).into())),
                0,
            ))]
        };
        let offsets = numbers
            .iter()
            .flat_map(|&number| self.line(e, ids, number, [result_minor, source_minor]).0)
            .collect_vec();
        let fill = |&(node, view): &(usize, &View)| {
            let element = e.node(node).outputs[0].element;
            let tile = e.shared_array("tile", element, side * (side + 1) * spacing(node));
            let sources = offsets.iter().map(|&offset| view.source(o, offset)).collect_vec();
            let values = e.values(e.node(node).operands[0], &sources);
            for ((&number, part), value) in
                numbers.iter().cartesian_product(0..self.lanes).zip(values)
            {
                tile.write(e.b, cell(node, number, part, [side + 1, 1]), value);
            }
            tile
        };
        let tiles = self.views.iter().map(fill).collect_vec();
        e.b.barrier();
        for &number in &numbers {
            let (offsets, valid) = self.line(e, ids, number, self.minors);
            e.scope(|| {
                for (&(node, _), tile) in self.views.iter().zip(&tiles) {
                    let values = (0..self.lanes)
                        .map(|part| tile.read(e.b, cell(node, number, part, [1, side + 1])));
                    e.provide(Array { node, output: 0 }, &offsets, &values.collect_vec());
                }
                e.write_outputs(outputs, &offsets, valid);
            });
        }
    }

    /// The offsets of a thread's elements in line `number` of the tile, which runs along the
    /// dimension `fast`, and whether they are in bounds.
    fn line(
        &self,
        e: &Emitter<'_>,
        ids: ThreadIds,
        number: Offset,
        [slow, fast]: [usize; 2],
    ) -> (Vec<Offset>, Option<Value>) {
        let (o, vectors) = (&e.offsets, self.sizes[fast] / self.lanes);
        let mut at = o.coordinates(ids.block, &self.tiles);
        let (line, vector) = (
            o.mul_add(at[slow], WARP * self.lanes, number),
            o.mul_add(at[fast], WARP, o.div_rem(ids.thread, WARP).1),
        );
        at[slow] = o.confined(line, self.sizes[slow]);
        let offsets =
            o.vector(o.confined(vector, vectors), self.lanes).into_iter().map(|coordinate| {
                at[fast] = coordinate;
                o.offset(&at, &self.sizes)
            });
        (
            offsets.collect(),
            e.all([e.in_bounds(line, self.sizes[slow]), e.in_bounds(vector, vectors)]),
        )
    }
}
