//! The edges between a function's blocks.

use smallvec::SmallVec;

use crate::ir::data::{BlockId, Body, IdVec};

/// Blocks, each once for every edge.
pub(crate) type Edges = SmallVec<[BlockId; 4]>;

pub(crate) struct FlowGraph {
    pub successors: IdVec<BlockId, Edges>,
    /// Each list is sorted.
    pub predecessors: IdVec<BlockId, Edges>,
}

impl FlowGraph {
    pub fn new(successors: Vec<Edges>) -> FlowGraph {
        let successors = IdVec::from(successors);
        let mut predecessors = successors.map(|_| Edges::new());
        for (from, edges) in successors.entries() {
            edges.iter().for_each(|&to| predecessors[to].push(from));
        }
        FlowGraph { successors, predecessors }
    }

    pub fn of(body: &Body) -> FlowGraph {
        FlowGraph::new(body.blocks.ids().map(|block| body.successors(block).collect()).collect())
    }

    pub fn edge_count(&self, from: BlockId, to: BlockId) -> usize {
        let sources = &self.predecessors[to];
        sources.partition_point(|&it| it <= from) - sources.partition_point(|&it| it < from)
    }
}
