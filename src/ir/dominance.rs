//! The control-flow graph and its dominators, by the Semi-NCA algorithm, without recursion.

use super::body::Body;
use super::draft::NONE;
use super::lists::Gather;

pub(super) struct FlowGraph {
    /// The block that each edge comes from, sorted by where it leads and then by itself.
    sources: Vec<u32>,
    /// Where each block's edges start among those, and then where the last block's end.
    starts: Vec<u32>,
    /// For each reachable block, the span that it and all it dominates take in a walk of the tree.
    spans: Vec<Option<(u32, u32)>>,
}

impl FlowGraph {
    pub fn new(body: &Body) -> FlowGraph {
        let count = body.blocks.len();
        let mut starts = vec![0; count + 1];
        for from in 0..count as u32 {
            for to in body.successors(from) {
                starts[to as usize] += 1;
            }
        }
        for block in 0..count {
            starts[block + 1] += starts[block];
        }
        // Each entry is now an end, and becomes a start as its edges take their places.
        let mut sources = vec![0; starts[count] as usize];
        for from in (0..count as u32).rev() {
            for to in body.successors(from) {
                starts[to as usize] -= 1;
                sources[starts[to as usize] as usize] = from;
            }
        }
        let mut graph = FlowGraph { sources, starts, spans: vec![None; count] };
        let walk = Walk::new(body);
        let spans = subtree_spans(&graph.immediate_dominators(&walk));
        for (&block, span) in walk.blocks.iter().zip(spans) {
            graph.spans[block as usize] = Some(span);
        }
        graph
    }

    /// The blocks that branch to `block`, sorted, once for each edge.
    pub fn predecessors(&self, block: u32) -> &[u32] {
        &self.sources
            [self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize]
    }

    #[inline(never)]
    pub fn edge_count(&self, from: u32, to: u32) -> usize {
        let sources = self.predecessors(to);
        sources.partition_point(|&block| block <= from)
            - sources.partition_point(|&block| block < from)
    }

    /// Whether every path from the entry to `other` passes `block`, which holds if there is none.
    pub fn dominates(&self, block: u32, other: u32) -> bool {
        let Some((place, _)) = self.spans[other as usize] else { return true };
        self.spans[block as usize].is_some_and(|(start, end)| (start..end).contains(&place))
    }

    /// Each block's immediate dominator, with blocks numbered in the order of the walk.
    #[inline(never)]
    fn immediate_dominators(&self, walk: &Walk) -> Vec<u32> {
        let count = walk.blocks.len();
        let mut semi: Vec<u32> = (0..count as u32).gather();
        // The least semidominator on the path from each block up to its compressed ancestor.
        let mut least = semi.clone();
        let mut ancestor = walk.parents.clone();
        let mut path = Vec::new();
        for block in (1..count).rev() {
            let numbers =
                self.predecessors(walk.blocks[block]).iter().map(|&p| walk.numbers[p as usize]);
            for predecessor in numbers.filter(|&number| number != NONE) {
                let mut top = predecessor as usize;
                while top > block && ancestor[top] as usize > block {
                    path.push(top);
                    top = ancestor[top] as usize;
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[top]);
                    ancestor[below] = ancestor[top];
                    top = below;
                }
                semi[block] = semi[block].min(least[predecessor as usize]);
            }
            least[block] = semi[block];
        }
        nearest_ancestors(&walk.parents, &semi)
    }
}

/// Builds the tree in which each node hangs from its parent's nearest ancestor, or that parent
/// itself, whose number is at most the node's limit.
///
/// Each node also has a shortcut upward, as in a skew-binary list, so a climb is logarithmic.
#[inline(never)]
fn nearest_ancestors(parents: &[u32], limits: &[u32]) -> Vec<u32> {
    let mut tree = vec![0; parents.len()];
    let (mut shortcuts, mut depths) = (tree.clone(), tree.clone());
    for node in 1..parents.len() {
        let mut above = parents[node] as usize;
        while above > limits[node] as usize {
            let far = shortcuts[above];
            above = if far > limits[node] { far } else { tree[above] } as usize;
        }
        let far = shortcuts[above] as usize;
        let farther = shortcuts[far];
        let even = depths[above] - depths[far] == depths[far] - depths[farther as usize];
        (tree[node], depths[node]) = (above as u32, depths[above] + 1);
        shortcuts[node] = if even { farther } else { above as u32 };
    }
    tree
}

/// A depth-first walk from the entry block.
struct Walk {
    blocks: Vec<u32>,
    numbers: Vec<u32>,
    parents: Vec<u32>,
}

impl Walk {
    #[inline(never)]
    fn new(body: &Body) -> Walk {
        let numbers = vec![NONE; body.blocks.len()];
        let mut walk = Walk { blocks: Vec::new(), numbers, parents: Vec::new() };
        let mut pending = vec![(0, 0)];
        while let Some((block, parent)) = pending.pop() {
            if walk.numbers[block as usize] == NONE {
                let number = walk.blocks.len() as u32;
                walk.numbers[block as usize] = number;
                walk.blocks.push(block);
                walk.parents.push(parent);
                for successor in body.successors(block) {
                    pending.push((successor, number));
                }
            }
        }
        walk
    }
}

/// Nested spans for a tree in which every node comes after its parent.
#[inline(never)]
fn subtree_spans(parents: &[u32]) -> Vec<(u32, u32)> {
    let mut sizes = vec![1; parents.len()];
    for node in (1..parents.len()).rev() {
        sizes[parents[node] as usize] += sizes[node];
    }
    // Each span grows as its children take their places.
    let mut spans = vec![(0, 1); parents.len()];
    for node in 1..parents.len() {
        let start = spans[parents[node] as usize].1;
        spans[parents[node] as usize].1 += sizes[node];
        spans[node] = (start, start + 1);
    }
    spans
}
