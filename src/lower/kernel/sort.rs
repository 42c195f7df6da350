//! The `sort` and `merge` strategies, which run the bitonic network. Consecutive steps whose pairs
//! lie within a tile share one `sort` launch, in shared memory. Each other step is a `merge`
//! launch, in global memory.

use itertools::Itertools;

use super::launcher::{Grid, Launcher};
use super::sizing::floor_power_of_two;
use crate::Loop;
use crate::lower::emit::bitonic;
use crate::lower::graph::ArrayType;
use crate::lower::limits::MAX_SORT_TILE;
use crate::lower::plan::Step;
use crate::lower::schedule::Work;

/// The most bytes of a block's tile.
const TILE_BYTES: u64 = 32 << 10;
/// A block takes several short rows, to have at least this many elements.
const MIN_SLOTS: u64 = 256;

impl Launcher<'_> {
    /// Only a row that fits in a tile can have fewer than all its elements `kept`.
    pub(super) fn sort(&self, work: &Work, len: u64, kept: u64) -> Vec<Step> {
        let index = work.first_root();
        let (rows, padded) =
            (work.region.nodes[index].outputs[0].count / kept, len.next_power_of_two());
        let room = floor_power_of_two(TILE_BYTES / work.state_bytes(index)).clamp(2, MAX_SORT_TILE);
        let (tile, slots) = (padded.min(room), padded.max(MIN_SLOTS).min(room));
        let global_step = |mask: u64| {
            self.launch_independent(work, "merge", rows * padded / 2, |e, id| {
                let (b, (row, number)) = (e.b, e.offsets.div_rem(id, padded / 2));
                let [mask, top] = [mask, floor_power_of_two(mask)].map(|bits| b.i64(bits as i64));
                let start = b.mul(e.index_i64(row), len);
                bitonic::exchange_in_row(
                    e,
                    index,
                    start,
                    bitonic::pair(b, e.index_i64(number), mask, top),
                );
            })
        };
        let mut steps = vec![self.sort_tiles(work, [rows, len, kept], [tile, slots], true)];
        let stages = tile.ilog2()..bitonic::stages(len);
        // The steps after the first of a stage recur in every later stage, so they share kernels.
        let halvings =
            stages.clone().rev().skip(1).map(|level| global_step(1 << level)).collect_vec();
        let finish = (!stages.is_empty())
            .then(|| self.sort_tiles(work, [rows, len, kept], [tile, slots], false));
        for (earlier, level) in stages.enumerate() {
            steps.push(global_step((2 << level) - 1));
            steps.extend(halvings[halvings.len() - earlier..].iter().chain(&finish).cloned());
        }
        steps
    }

    /// A launch in which each block holds `slots` elements, in tiles of `tile`. The `first` launch
    /// sorts each tile of the operands. A later one runs the last steps of a stage on the outputs.
    fn sort_tiles(
        &self,
        work: &Work,
        [rows, len, kept]: [u64; 3],
        [tile, slots]: [u64; 2],
        first: bool,
    ) -> Step {
        let (index, width) = (work.first_root(), len.next_multiple_of(tile));
        self.launch(work, "sort", Grid::new((rows * width).div_ceil(slots), slots / 2), |e, ids| {
            let (b, o, node) = (e.b, &e.offsets, e.node(index));
            let shared = |output: &ArrayType| e.shared_array("keys", output.element, slots);
            let arrays = node.outputs.iter().map(shared).collect_vec();
            let locate = |slot, len| {
                let (row, column) = o.div_rem(o.mul_add(ids.block, slots, slot), width);
                let exists = e.all([e.in_bounds(row, rows), e.in_bounds(column, len)]);
                (o.mul_add(o.confined(row, rows), len, o.confined(column, len)), exists)
            };
            let own = |len| {
                [ids.thread, o.plus(ids.thread, slots / 2)]
                    .map(|slot| (e.index(slot), locate(slot, len)))
            };
            for (slot, (offset, exists)) in own(len) {
                e.when(exists, || {
                    let values = if first {
                        e.tuples(&node.operands, &[offset]).concat()
                    } else {
                        e.read_back(index, offset)
                    };
                    arrays
                        .iter()
                        .zip(values)
                        .for_each(|(array, value)| array.write(b, [slot], value));
                });
            }
            let number = e.index(ids.thread);
            let step = |mask, top| {
                b.barrier();
                let pair = bitonic::pair(b, number, mask, top);
                e.scope(|| {
                    e.when(locate(e.bind(pair[1], slots), len).1, || {
                        bitonic::exchange(e, index, &arrays, pair)
                    })
                });
            };
            if first {
                bitonic::for_steps(b, tile.ilog2(), b.i32(1), step);
            } else {
                b.for_(Loop::new(tile.ilog2() - 1, -1).step(-1), |level| {
                    let top = b.shl(1, level);
                    step(top, top);
                });
            }
            b.barrier();
            for (slot, (offset, exists)) in own(kept) {
                e.when(exists, || {
                    e.write_back(
                        index,
                        offset,
                        &arrays.iter().map(|array| array.read(b, [slot])).collect_vec(),
                    )
                });
            }
        })
    }
}
