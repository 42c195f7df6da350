//! `reduce`, and the choice of how many threads and kernels share a reduction.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use crate::array::ElementType;
use crate::hlo::{BinaryOp, ComputationId};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Axis, Kind, Reduction, RegionId, product};
use crate::lower::limits::MAX_REGISTER_ROW_LEN;

/// About how many blocks a launch needs to keep the largest GPUs busy.
const BLOCKS_TO_FILL: u64 = 1024;
/// About how many blocks such a GPU runs at once. A column reduction with this many parts can be
/// fused into a row kernel, with one part for each block.
const RESIDENT_BLOCKS: u64 = 264;
/// The fewest elements for each block at which splitting a reduction pays for its second kernel.
const MIN_PART: u64 = 8192;
/// The columns that a block of a column reduction typically covers.
const COLUMNS_PER_BLOCK: u64 = 128;
/// A row or a column shorter than these is reduced serially, by the thread that needs the result.
const MIN_ROW_LEN: u64 = 5;
pub(super) const MIN_COLUMN_LEN: u64 = 33;
/// The most bytes of accumulators that threads exchange through shared memory.
const MAX_SHARED_STATE: u64 = 32;

impl GraphBuilder {
    /// Reduces along an axis: in one node, or in two where there are too few results to fill a GPU.
    /// Without initial values, the axis must not be empty.
    pub(super) fn reduce_axis(
        &mut self,
        arrays: &[Array],
        initial: &[Array],
        axis: Axis,
        combiner: RegionId,
    ) -> Vec<Array> {
        let state: u64 = arrays.iter().map(|&array| self.type_of(array).element.bytes()).sum();
        let shortest = if axis.inner == 1 { MIN_ROW_LEN } else { MIN_COLUMN_LEN };
        let cooperative = self.parallel && axis.len >= shortest && state <= MAX_SHARED_STATE;
        let blocks = product(&[axis.outer, axis.inner.div_ceil(COLUMNS_PER_BLOCK)]).max(1);
        let per_block = product(&[axis.len, axis.inner.min(COLUMNS_PER_BLOCK)]);
        let mut parts = (BLOCKS_TO_FILL / blocks).min(per_block / MIN_PART);
        if axis.outer == 1 && axis.inner <= MAX_REGISTER_ROW_LEN {
            parts = parts.max(RESIDENT_BLOCKS.min(per_block / MIN_PART));
        }
        let mut whole = Reduction { axis, combiner, cooperative, parts: 1 };
        if !cooperative || parts < 4 {
            return self.reduce_once(arrays, initial, whole);
        }
        let partial = self.reduce_once(arrays, &[], Reduction { parts, ..whole });
        whole.axis.len = parts;
        self.reduce_once(&partial, initial, Reduction { cooperative: parts >= shortest, ..whole })
    }

    /// One reduction node, or something simpler if the axis has fewer than two elements.
    pub(super) fn reduce_once(
        &mut self,
        arrays: &[Array],
        initial: &[Array],
        reduction: Reduction,
    ) -> Vec<Array> {
        let count = product(&[reduction.axis.outer, reduction.parts, reduction.axis.inner]);
        if reduction.axis.len == 0 {
            return initial.iter().map(|&value| self.splat(value, count)).collect();
        }
        let outputs =
            arrays.iter().map(|&array| ArrayType { count, ..self.type_of(array) }).collect_vec();
        if reduction.axis.len == 1 {
            let initial = initial.iter().map(|&value| self.splat(value, count)).collect_vec();
            return self.add(Kind::Map(reduction.combiner), &[&initial, arrays].concat(), &outputs);
        }
        self.add(Kind::Reduce(reduction), &[arrays, initial].concat(), &outputs)
    }
}

impl Flattener<'_> {
    /// Calls `build` with the arrays, the initial values and the combiner. A sum of 16-bit floats
    /// is built in `f32`, since it would lose too much precision.
    pub(super) fn with_wide_sums(
        &mut self,
        graph: &mut GraphBuilder,
        operands: &[Array],
        reducer: ComputationId,
        build: impl FnOnce(&mut GraphBuilder, &[Array], &[Array], RegionId) -> Vec<Array>,
    ) -> Result<Vec<Array>, Error> {
        let (combiner, element) =
            (self.serial_region(reducer)?, graph.type_of(operands[0]).element);
        let sums = self.regions[combiner].binary_op() == Some(BinaryOp::Add);
        if !sums || !matches!(element, ElementType::F16 | ElementType::BF16) {
            let (arrays, initial) = operands.split_at(operands.len() / 2);
            return Ok(build(graph, arrays, initial, combiner));
        }
        let [array, initial] = [0, 1].map(|i| graph.convert(operands[i], ElementType::F32));
        let sum = build(graph, &[array], &[initial], self.adder(ElementType::F32))[0];
        Ok(vec![graph.convert(sum, element)])
    }

    /// The region that adds two scalars.
    pub(super) fn adder(&mut self, element: ElementType) -> RegionId {
        let mut graph = GraphBuilder::new("add", false);
        let [x, y] = [(); 2].map(|()| graph.parameter(ArrayType { element, count: 1 }));
        let sum = graph.binary(BinaryOp::Add, x, y);
        self.add_region(graph.finish(vec![sum]))
    }
}

/// Reduces several dimensions as one axis. The transpose that makes them adjacent keeps the minor
/// dimension in place, so reads stay contiguous.
pub(super) fn reduce(
    graph: &mut GraphBuilder,
    (arrays, initial, combiner): (&[Array], &[Array], RegionId),
    dims: &[u64],
    reduced: &[usize],
) -> Vec<Array> {
    let last = reduced.iter().copied().filter(|&dim| dims[dim] != 1).max().unwrap_or(0);
    let group = |dim: usize| {
        if reduced.contains(&dim) {
            1
        } else if dim < last {
            0
        } else {
            2
        }
    };
    let order = (0..dims.len()).sorted_by_key(|&dim| group(dim)).collect_vec();
    let size =
        |wanted| order.iter().filter(|&&dim| group(dim) == wanted).map(|&dim| dims[dim]).product();
    let axis = Axis { outer: size(0), len: size(1), inner: size(2) };
    let arrays = arrays.iter().map(|&array| graph.transpose(array, dims, &order)).collect_vec();
    graph.reduce_axis(&arrays, initial, axis, combiner)
}
