//! Dominators, by the algorithm of Lengauer and Tarjan, without recursion.

use std::ops::Range;

use super::flow_graph::FlowGraph;
use crate::ir::data::{BlockId, IdVec};

pub(crate) struct Dominators {
    /// Each reachable block's number in a depth-first walk from the entry.
    numbers: IdVec<BlockId, Option<usize>>,
    /// By that number, the places that a block and all it dominates take in a walk of the tree.
    spans: Vec<Range<usize>>,
    /// By that number, the block that dominates each most closely.
    parents: Vec<BlockId>,
}

impl Dominators {
    pub fn new(graph: &FlowGraph) -> Dominators {
        let mut numbers = graph.successors.map(|_| None);
        let (mut blocks, mut parents, mut pending) = (vec![], vec![], vec![(BlockId::ENTRY, 0)]);
        while let Some((block, parent)) = pending.pop() {
            if numbers[block].is_none() {
                numbers[block] = Some(blocks.len());
                pending.extend(graph.successors[block].iter().map(|&next| (next, blocks.len())));
                blocks.push(block);
                parents.push(parent);
            }
        }
        let predecessors =
            |node: usize| graph.predecessors[blocks[node]].iter().filter_map(|&from| numbers[from]);
        let tree = immediate_dominators(&parents, predecessors);
        let parents = tree.iter().map(|&parent| blocks[parent]).collect();
        Dominators { numbers, spans: subtree_spans(&tree), parents }
    }

    /// The immediate dominator of each block that can be reached, other than the entry.
    pub fn into_parents(self) -> IdVec<BlockId, Option<BlockId>> {
        self.numbers.map(|number| number.filter(|&it| it > 0).map(|it| self.parents[it]))
    }

    /// Whether every path from the entry to `other` passes `block`, which holds if there is none.
    pub fn dominates(&self, block: BlockId, other: BlockId) -> bool {
        let Some(other) = self.numbers[other] else { return true };
        self.numbers[block].is_some_and(|it| self.spans[it].contains(&self.spans[other].start))
    }
}

/// Nodes are numbered in depth-first order, and `parents` is the tree of that walk.
fn immediate_dominators<P: Iterator<Item = usize>>(
    parents: &[usize],
    predecessors: impl Fn(usize) -> P,
) -> Vec<usize> {
    let mut semi: Vec<usize> = (0..parents.len()).collect();
    let (mut least, mut ancestor, mut path) = (semi.clone(), parents.to_vec(), Vec::new());
    // The node with the least semidominator among `node` and its ancestors numbered above `limit`.
    let mut eval = |node: usize, limit: usize, semi: &[usize]| {
        let mut top = node;
        while ancestor[top] > limit {
            path.push(top);
            top = ancestor[top];
        }
        while let Some(below) = path.pop() {
            least[below] = std::cmp::min_by_key(least[below], least[top], |&it| semi[it]);
            (ancestor[below], top) = (ancestor[top], below);
        }
        least[node]
    };
    let (mut dominators, mut buckets) = (parents.to_vec(), vec![Vec::new(); parents.len()]);
    for node in (1..parents.len()).rev() {
        for predecessor in predecessors(node) {
            semi[node] = semi[node].min(semi[eval(predecessor, node, &semi)]);
        }
        buckets[semi[node]].push(node);
        for waiting in std::mem::take(&mut buckets[parents[node]]) {
            let least = eval(waiting, node - 1, &semi);
            dominators[waiting] = if semi[least] < semi[waiting] { least } else { parents[node] };
        }
    }
    for node in 1..parents.len() {
        if dominators[node] != semi[node] {
            dominators[node] = dominators[dominators[node]];
        }
    }
    dominators
}

/// Nested spans for a tree in which every node comes after its parent.
fn subtree_spans(parents: &[usize]) -> Vec<Range<usize>> {
    let mut sizes = vec![1; parents.len()];
    for node in (1..parents.len()).rev() {
        sizes[parents[node]] += sizes[node];
    }
    // Each span grows as its children take their places.
    let mut spans = vec![0..1; parents.len()];
    for node in 1..parents.len() {
        let start = spans[parents[node]].end;
        spans[parents[node]].end += sizes[node];
        spans[node] = start..start + 1;
    }
    spans
}
