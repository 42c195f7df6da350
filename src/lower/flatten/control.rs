//! `while` and `conditional`.

use itertools::Itertools;

use super::builder::GraphBuilder;
use super::flattener::Flattener;
use super::trip_count::trip_count;
use crate::array::ElementType;
use crate::hlo::{ComputationId, Direction, Op, UnaryOp};
use crate::lower::error::Error;
use crate::lower::graph::{Array, Kind};

impl Flattener<'_> {
    pub(super) fn while_loop(
        &mut self,
        graph: &mut GraphBuilder,
        mut state: Vec<Array>,
        condition: ComputationId,
        body: ComputationId,
    ) -> Result<Vec<Array>, Error> {
        let condition = self.region(condition, graph.parallel)?;
        let (inner, next) = self.build_graph(body, graph.parallel, true)?;
        // State that the body returns unchanged needs no copy and no result.
        let changes = next.iter().zip(&inner.region.parameters);
        let carried =
            changes.map(|(next, own)| next != own && inner.type_of(*own).count > 0).collect_vec();
        let positions = carried.iter().positions(|&carried| carried).collect_vec();
        let trips =
            trip_count((&graph.region, &state), &self.regions[condition], (&inner.region, &next));
        let body = self.finish(inner, positions.iter().map(|&at| next[at]).collect())?;
        let mut operands = state.clone();
        positions.iter().for_each(|&at| operands[at] = graph.copy(state[at]));
        let outputs = positions.iter().map(|&at| graph.type_of(state[at])).collect_vec();
        let finals =
            graph.add(Kind::While { condition, body, carried, trips }, &operands, &outputs);
        positions.into_iter().zip(finals).for_each(|(at, last)| state[at] = last);
        Ok(state)
    }

    /// The operands are the selector and then each branch's arguments. As in XLA, `true` selects
    /// branch 0, and a number out of range selects the last.
    pub(super) fn conditional(
        &mut self,
        graph: &mut GraphBuilder,
        mut operands: Vec<Array>,
        branches: &[ComputationId],
    ) -> Result<Vec<Array>, Error> {
        let selector = operands[0];
        operands[0] = if graph.type_of(selector).element == ElementType::Pred {
            let second = graph.elementwise(Op::Unary(UnaryOp::Not), &[selector], ElementType::Pred);
            graph.convert(second, ElementType::S32)
        } else {
            let [number, last] =
                [selector, graph.constant_like(selector, branches.len() as i128 - 1)];
            let [x, y] = [number, last].map(|signed| graph.reinterpret(signed, ElementType::U32));
            let valid = graph.compare(Direction::Le, x, y);
            graph.select(valid, number, last)
        };
        let regions: Vec<_> =
            branches.iter().map(|&id| self.region(id, graph.parallel)).try_collect()?;
        let first = &self.regions[regions[0]];
        let outputs = first.results.iter().map(|&result| first.type_of(result)).collect_vec();
        Ok(graph.add(Kind::Conditional(regions), &operands, &outputs))
    }
}
