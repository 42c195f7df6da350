//! `sort` and `topk`, as sorts of contiguous rows.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::index_type;
use crate::array::ElementType;
use crate::hlo::{Comparison, Direction, Op, Padding};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Kind, RegionId, product};
use crate::lower::limits::MAX_SORT_TILE;

impl GraphBuilder {
    /// Sorts arrays along `dim`. Returns them, and then the position that each element came from.
    pub(super) fn sort(
        &mut self,
        arrays: &[Array],
        dims: &[u64],
        dim: usize,
        comparator: RegionId,
    ) -> Vec<Array> {
        let len = dims[dim];
        let mut operands = [arrays, &[self.iota(index_type(len), dims, dim)]].concat();
        if len < 2 {
            return operands;
        }
        let order = (0..dims.len()).sorted_by_key(|&other| other == dim).collect_vec();
        operands.iter_mut().for_each(|array| *array = self.transpose(*array, dims, &order));
        let outputs = operands.iter().map(|&array| self.type_of(array)).collect_vec();
        let sorted = self.add(Kind::Sort { len, kept: len, comparator }, &operands, &outputs);
        sorted.into_iter().map(|array| self.untranspose(array, dims, &order)).collect()
    }

    /// The first `k` of each row of values and their positions, once sorted. A block sorts a piece of a
    /// row and keeps only so many, and then the same happens to what all pieces have kept.
    fn leading(
        &mut self,
        mut pair: [Array; 2],
        mut len: u64,
        (k, largest): (u64, bool),
        comparator: RegionId,
    ) -> [Array; 2] {
        let types = pair.map(|it| self.type_of(it));
        let rows = types[0].count / len;
        let fills = [(types[0].element, !largest), (types[1].element, true)];
        let fills = fills
            .map(|(element, is_greatest)| self.filled(element, extreme(element, is_greatest), 1));
        loop {
            let (pieces, piece) = (len.div_ceil(MAX_SORT_TILE), len.min(MAX_SORT_TILE));
            let padding = Padding { high: (pieces * piece - len) as i64, ..Padding::default() };
            let dims = vec![(rows, Padding::default()), (len, padding)];
            let padded = [0, 1].map(|at| self.pad(pair[at], fills[at], dims.clone()).0);
            let outputs = types.map(|it| ArrayType { count: rows * pieces * k, ..it });
            let sorted =
                self.add(Kind::Sort { len: piece, kept: k, comparator }, &padded, &outputs);
            (pair, len) = ([sorted[0], sorted[1]], pieces * k);
            if pieces == 1 {
                return pair;
            }
        }
    }
}

impl Flattener<'_> {
    /// The first `k` elements that each row has once it is sorted, with their positions.
    pub(super) fn top_k(
        &mut self,
        graph: &mut GraphBuilder,
        array: Array,
        dims: &[u64],
        k: u64,
        largest: bool,
    ) -> Result<Vec<Array>, Error> {
        let element = graph.type_of(array).element;
        let mut comparator = GraphBuilder::new("top_k", false);
        let pair = [(); 2].map(|()| comparator.parameter(ArrayType { element, count: 1 }));
        let mut comparison = Comparison::from(if largest { Direction::Gt } else { Direction::Lt });
        comparison.total_order = element.is_float();
        let first = comparator.elementwise(Op::Compare(comparison), &pair, ElementType::Pred);
        let comparator = self.finish(comparator, vec![first])?;
        let last = dims.len() - 1;
        // Not every narrower float has values that lose to all others.
        let has_extremes = !element.is_float() || element.bits() >= 16;
        if graph.parallel && has_extremes && dims[last] > 1 && (1..=MAX_SORT_TILE / 2).contains(&k)
        {
            let positions = graph.iota(index_type(dims[last]), dims, last);
            let [values, positions] =
                graph.leading([array, positions], dims[last], (k, largest), comparator);
            return Ok(vec![values, graph.convert(positions, ElementType::S32)]);
        }
        let leading = vec![(product(&dims[..last]), dims[last].into()), (k, 1)];
        let sorted = graph.sort(&[array], dims, last, comparator);
        let [values, positions] = [0, 1].map(|i| graph.view(sorted[i], 0, leading.clone()));
        Ok(vec![values, graph.convert(positions, ElementType::S32)])
    }
}

/// The bits of the greatest or the least value. In the total order of floats, both are NaNs.
fn extreme(element: ElementType, is_greatest: bool) -> i128 {
    let all = if element == ElementType::Pred { 1 } else { (1 << element.bits()) - 1 };
    match (is_greatest, element.is_float(), element.is_signed()) {
        (true, true, _) | (true, _, true) => all >> 1,
        (true, ..) | (false, true, _) => all,
        (false, _, true) => all ^ all >> 1,
        (false, ..) => 0,
    }
}
