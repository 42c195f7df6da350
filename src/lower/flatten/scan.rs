//! Cumulative reductions. Where there are too few lines to fill a GPU, each is cut into chunks:
//! scan each chunk, scan the chunks' totals, and combine the two.

use itertools::Itertools;

use super::builder::GraphBuilder;
use crate::hlo::{Padding, SliceRange};
use crate::lower::graph::{Array, Axis, Kind, RegionId};

/// The elements that a block scans along a row, and that a thread scans down a column.
const ROW_CHUNK: u64 = 4096;
const COLUMN_CHUNK: u64 = 64;
/// This many rows, or columns, fill the GPU without chunks.
const ENOUGH_ROWS: u64 = 128;
const ENOUGH_COLUMNS: u64 = 1 << 15;

impl GraphBuilder {
    /// The length of the chunks that a scan is cut into, if it is.
    pub(super) fn scan_chunk(&self, Axis { outer, len, inner }: Axis) -> Option<u64> {
        let (chunk, enough) =
            if inner == 1 { (ROW_CHUNK, ENOUGH_ROWS) } else { (COLUMN_CHUNK, ENOUGH_COLUMNS) };
        (self.parallel && outer * inner < enough && len >= 8 * chunk).then_some(chunk)
    }

    /// An inclusive scan. Each chunk starts from `identity`, so that the initial values count once.
    pub(super) fn scan(
        &mut self,
        arrays: &[Array],
        [initial, identity]: [&[Array]; 2],
        axis: Axis,
        combiner: RegionId,
    ) -> Vec<Array> {
        let Axis { outer, len, inner } = axis;
        let outputs = arrays.iter().map(|&array| self.type_of(array)).collect_vec();
        let Some(chunk) = self.scan_chunk(axis) else {
            return self.add(Kind::Scan { axis, combiner }, &[arrays, initial].concat(), &outputs);
        };
        let chunks = len.div_ceil(chunk);
        let padded = self.pad_axis(arrays, identity, axis, 0, (chunks * chunk - len) as i64);
        let local = self.scan(
            &padded,
            [identity; 2],
            Axis { outer: outer * chunks, len: chunk, inner },
            combiner,
        );
        let last = vec![(outer * chunks, (chunk * inner).into()), (inner, 1)];
        let totals = local
            .iter()
            .map(|&array| self.view(array, ((chunk - 1) * inner).into(), last.clone()))
            .collect_vec();
        let coarse = Axis { len: chunks, ..axis };
        let totals = self.scan(&totals, [initial, identity], coarse, combiner);
        let before = self.pad_axis(&totals, initial, coarse, 1, -1);
        let repeated = vec![(outer * chunks, inner.into()), (chunk, 0), (inner, 1)];
        let before =
            before.into_iter().map(|array| self.view(array, 0, repeated.clone())).collect_vec();
        let kept = [outer, len, inner].map(|limit| SliceRange { start: 0, limit, stride: 1 });
        let operands = before
            .into_iter()
            .chain(local)
            .map(|array| self.slice(array, &[outer, chunks * chunk, inner], &kept));
        let operands = operands.collect_vec();
        self.add(Kind::Map(combiner), &operands, &outputs)
    }

    fn pad_axis(
        &mut self,
        arrays: &[Array],
        fills: &[Array],
        axis: Axis,
        low: i64,
        high: i64,
    ) -> Vec<Array> {
        let (none, along) = (Padding::default(), Padding { low, high, interior: 0 });
        let dims = vec![(axis.outer, none), (axis.len, along), (axis.inner, none)];
        arrays
            .iter()
            .zip(fills)
            .map(|(&array, &fill)| self.pad(array, fill, dims.clone()).0)
            .collect()
    }
}
