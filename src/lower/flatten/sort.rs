//! `sort` and `topk`, as sorts of contiguous rows.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::movement::index_type;
use crate::array::ElementType;
use crate::hlo::{Comparison, Direction, Op};
use crate::lower::error::Error;
use crate::lower::graph::{Array, ArrayType, Kind, RegionId, product};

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
        let sorted = self.add(Kind::Sort { len, comparator }, &operands, &outputs);
        sorted.into_iter().map(|array| self.untranspose(array, dims, &order)).collect()
    }
}

impl Flattener<'_> {
    /// Sorts each row and keeps its first `k` elements, with their positions.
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
        let leading = vec![(product(&dims[..last]), dims[last].into()), (k, 1)];
        let sorted = graph.sort(&[array], dims, last, comparator);
        let [values, positions] = [0, 1].map(|i| graph.view(sorted[i], 0, leading.clone()));
        Ok(vec![values, graph.convert(positions, ElementType::S32)])
    }
}
