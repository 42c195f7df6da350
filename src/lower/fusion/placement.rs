//! Chooses the nodes to store. Every other node is inlined into each root that needs it.
//!
//! Nodes are visited from the results backward, so all the reads of a node are known when it is
//! decided.

use std::iter::successors;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cost::{self, Cost};
use super::kernel::{ReadAt, Root};
use crate::array::offset::{Atom, Offset, Offsets};
use crate::lower::graph::{Array, Kind, Node, Region, product};
use crate::lower::limits::MAX_UNROLLED_REDUCTION;

/// Limits on what one root inlines. They bound its code size, its arguments and the emitter's
/// recursion.
const MAX_COPIES: u64 = 32;
const MAX_DEPTH: u32 = 256;
pub(super) const MAX_CODE: u64 = 16_000;
pub(super) const MAX_INPUTS: usize = 192;
/// What a pad, a gather or another node that the emitter enters recursively adds to the depth. A
/// view adds 1.
const NESTED_DEPTH: u32 = 16;
/// A transpose is worth tiling only if both its minor dimensions have this size.
const MIN_TILED_SIDE: u64 = 8;

/// One read of a node's output by the code of a root.
#[derive(Clone, Copy, Debug)]
struct Read {
    root: usize,
    output: usize,
    offset: Offset,
    /// How many elements are read over the whole kernel.
    elements: f64,
    /// How many times unrolling repeats the read's code.
    copies: u64,
    /// The nesting between the root and the read, which [`MAX_DEPTH`] bounds.
    depth: u32,
}

struct Placement<'a> {
    region: &'a Region,
    regions: &'a [Rc<Region>],
    offsets: &'a Offsets,
    /// For each node not yet decided, its reads so far.
    reads: Vec<Vec<Read>>,
    roots: Vec<Root>,
    /// For each root, the offset of the element being computed.
    positions: Vec<Offset>,
    /// For each root, the nodes that are or may yet become its inputs.
    frontiers: Vec<FxHashSet<usize>>,
}

/// The roots, which are the stored nodes other than parameters, in the region's order.
pub(super) fn place(region: &Region, regions: &[Rc<Region>], offsets: &Offsets) -> Vec<Root> {
    let live = region.live();
    let stored = always_stored(region, &live);
    let costs = cost::estimate(region, regions, &live, &stored);
    let reads = vec![Vec::new(); region.nodes.len()];
    let (roots, positions, frontiers) = Default::default();
    let mut placement = Placement { region, regions, offsets, reads, roots, positions, frontiers };
    for node in (0..region.nodes.len()).rev().filter(|&node| live[node]) {
        let reads = std::mem::take(&mut placement.reads[node]);
        let distinct = distinct(&reads);
        if stored[node] || placement.should_store(node, &distinct, costs[node]) {
            placement.store(node, &reads);
        } else {
            distinct.into_iter().for_each(|read| placement.inline(node, read));
        }
    }
    placement.roots.reverse();
    placement.roots
}

/// Merges the reads that one root makes at one offset, since a node computes its outputs together.
fn distinct(reads: &[Read]) -> Vec<Read> {
    let sorted = reads.iter().copied().sorted_by_key(|read| (read.root, read.offset));
    let merge = |a: Read, b: Read| match (a.root, a.offset) == (b.root, b.offset) {
        true => Ok(Read { depth: a.depth.max(b.depth), ..a }),
        false => Err((a, b)),
    };
    sorted.coalesce(merge).collect()
}

/// Whether any one element of a node can be computed by itself, so that the node can be inlined.
fn is_elemental(node: &Node) -> bool {
    match &node.kind {
        Kind::Constant(_) | Kind::Iota | Kind::Elementwise(_) | Kind::Map(_) | Kind::View(_) => {
            true
        }
        Kind::Pad(_) | Kind::Concatenate { .. } | Kind::Gather(_) => true,
        Kind::Scatter { in_place, .. } => !in_place,
        Kind::Reduce(reduction) => !reduction.cooperative,
        _ => false,
    }
}

/// Whether each node must be stored, whatever that costs.
fn always_stored(region: &Region, live: &[bool]) -> Vec<bool> {
    let mut stored = region.nodes.iter().map(|node| !is_elemental(node)).collect_vec();
    region.results.iter().for_each(|result| stored[result.node] = true);
    for (node, _) in region.nodes.iter().zip(live).filter(|(_, live)| **live) {
        match node.kind {
            Kind::While { .. } | Kind::Conditional(_) => {
                node.operands.iter().for_each(|operand| stored[operand.node] = true);
            }
            // Updates and indices that read the target must be complete before it is overwritten.
            Kind::Scatter { in_place: true, .. } => {
                let old = region.node(node.operands[0]).operands[0].node;
                for operand in &node.operands[node.outputs.len()..] {
                    stored[operand.node] |=
                        stored[old] && may_read(region, &stored, operand.node, old);
                }
            }
            _ => {}
        }
    }
    epilogue_ends(region, live).for_each(|node| stored[node] = true);
    stored
}

/// For each product, the last of the nodes that only add a bias to it or the like. Its kernel computes
/// those at no cost, and its readers can then copy the result as it is.
fn epilogue_ends<'a>(region: &'a Region, live: &'a [bool]) -> impl Iterator<Item = usize> + 'a {
    let (users, mut continued) = (region.user_counts(), vec![false; region.nodes.len()]);
    let mut ends = region.nodes.iter().map(|node| node.layout().is_some()).collect_vec();
    let is_given = |array: Array| {
        let mut sources = successors(Some(region.node(array)), |it| match it.kind {
            Kind::View(_) => Some(region.node(it.operands[0])),
            _ => None,
        });
        sources.any(|it| matches!(it.kind, Kind::Parameter(_) | Kind::Constant(_)))
    };
    for (index, node) in region.nodes.iter().enumerate().filter(|it| live[it.0]) {
        let computed = node.operands.iter().filter(|&&it| !is_given(it)).exactly_one();
        if let (Kind::Elementwise(_), Ok(&source)) = (&node.kind, computed)
            && ends[source.node]
            && users[source.node] == 1
            && node.element_bytes() <= region.node(source).element_bytes()
        {
            (ends[index], continued[source.node]) = (true, true);
        }
    }
    (0..ends.len()).filter(move |&node| live[node] && ends[node] && !continued[node])
}

/// Whether computing a node could read `source`. A long search gives up and says yes.
fn may_read(region: &Region, stored: &[bool], node: usize, source: usize) -> bool {
    let mut pending = vec![node];
    for _ in 0..256 {
        match pending.pop() {
            None => return false,
            Some(node) if node == source => break,
            Some(node) if node < source || stored[node] => {}
            Some(node) => {
                pending.extend(region.nodes[node].operands.iter().map(|array| array.node))
            }
        }
    }
    true
}

impl Placement<'_> {
    /// Whether a node takes neither memory nor work, so that it can be repeated freely.
    fn is_free(&self, node: &Node) -> bool {
        let is_source = |node: &Node| matches!(node.kind, Kind::Constant(_) | Kind::Iota);
        is_source(node)
            || matches!(node.kind, Kind::View(_)) && is_source(self.region.node(node.operands[0]))
    }

    /// Whether inlining a node would break a limit, or cost more than storing it.
    fn should_store(&self, index: usize, reads: &[Read], cost: Cost) -> bool {
        let node = &self.region.nodes[index];
        if self.is_free(node) {
            return false;
        }
        let is_view = matches!(node.kind, Kind::View(_));
        let copies: u64 = reads.iter().map(|read| read.copies).sum();
        let full = |read: &Read| {
            let (root, frontier) = (&self.roots[read.root], &self.frontiers[read.root]);
            let too_wide =
                frontier.len() + node.operands.len() > MAX_INPUTS && node.operands.len() > 1;
            read.depth > MAX_DEPTH || root.code_size > MAX_CODE || too_wide
        };
        if reads.iter().any(full) || copies > MAX_COPIES * if is_view { 8 } else { 1 } {
            return true;
        }
        // A padded copy can be many times its source, and a product's loads skip the padding for free.
        let is_in_product =
            |read: &Read| self.region.nodes[self.roots[read.root].node].layout().is_some();
        if matches!(node.kind, Kind::Pad(_)) && reads.iter().all(is_in_product) {
            return false;
        }
        let count = node.outputs[0].count.max(1) as f64;
        let by_root = reads.chunk_by(|a, b| a.root == b.root);
        let shares =
            by_root.map(|reads| reads.iter().map(|read| read.elements).sum::<f64>() / count);
        let (times, passes) =
            shares.fold((0.0, 0.0), |(t, p), share| (t + share, p + share.min(1.0)));
        let is_factor = |read: &Read| {
            matches!(self.region.nodes[self.roots[read.root].node].kind, Kind::Dot(_))
        };
        let burdens_product = times > 1.0 && !cost.suits_factor() && reads.iter().any(is_factor);
        !is_view && (burdens_product || cost.favours_storing(node, times, passes))
    }

    /// Makes a node an input of the roots that read it and, unless it is a parameter, a new root.
    fn store(&mut self, index: usize, reads: &[Read]) {
        for read in reads.iter().unique_by(|read| (read.root, read.output, read.offset)) {
            let (array, position) =
                (Array { node: index, output: read.output }, self.positions[read.root]);
            let at =
                if read.offset == position { ReadAt::Same } else { ReadAt::Other(read.offset) };
            let root = &mut self.roots[read.root];
            root.reads.push((array, at));
            if self.offsets.as_atom(read.offset)
                == Some(Atom::Remainder(position, self.region.type_of(array).count))
            {
                root.repeated.push(array);
            }
        }
        let node = &self.region.nodes[index];
        if matches!(node.kind, Kind::Parameter(_)) {
            return;
        }
        let count = match (node.cooperative_reduction(), node.overwritten_window()) {
            (Some(reduction), _) => reduction.axis.count(),
            (_, Some(window)) => product(&window.sizes()),
            _ => node.outputs[0].count,
        };
        let (root, offset) = (self.roots.len(), self.offsets.position(count));
        self.roots.push(Root {
            node: index,
            reads: Vec::new(),
            repeated: Vec::new(),
            transposes: Vec::new(),
            alignment: u64::MAX,
            code_size: 1,
        });
        self.positions.push(offset);
        self.frontiers.push(FxHashSet::default());
        let whole = Read { root, output: 0, offset, elements: count as f64, copies: 1, depth: 0 };
        if is_elemental(node) {
            return self.inline(index, whole);
        }
        for (position, &operand) in node.operands.iter().enumerate() {
            let size = self.region.type_of(operand).count;
            let offset = match node.kind {
                Kind::Copy(_) | Kind::Reduce(_) if size == count => offset,
                _ if position == 1 && node.overwritten_window().is_some() => offset,
                _ => self.offsets.variable(size),
            };
            // Every tile of a product reads its rows and columns of the factors again.
            let rereads = match (&node.kind, position) {
                (Kind::Dot(it), 0) => it.n.div_ceil(it.tile[1]),
                (Kind::Dot(it), _) => it.m.div_ceil(it.tile[0]),
                (Kind::Attention(it), 1 | 2) => it.queries.div_ceil(64),
                _ => 1,
            };
            self.add_read(
                operand,
                Read { offset, elements: size as f64 * rereads as f64, ..whole },
            );
        }
    }

    /// Inlines a node into a root: the read of it becomes reads of its operands.
    fn inline(&mut self, index: usize, read: Read) {
        let node = &self.region.nodes[index];
        self.frontiers[read.root].remove(&index);
        self.roots[read.root].code_size += cost::instructions(node, self.regions) * read.copies;
        let repeats = cost::repeats(node);
        for (position, &operand) in node.operands.iter().enumerate() {
            let passed = match &node.kind {
                Kind::Elementwise(_) | Kind::Map(_) => read,
                Kind::View(view) => Read {
                    offset: view.source(self.offsets, read.offset),
                    depth: read.depth + 1,
                    ..read
                },
                Kind::Scatter { .. } if position < node.outputs.len() => {
                    Read { depth: read.depth + NESTED_DEPTH, ..read }
                }
                kind => {
                    let size = self.region.type_of(operand).count;
                    let part = size as f64 / node.outputs[0].count as f64;
                    let share = if matches!(kind, Kind::Concatenate { .. }) {
                        part
                    } else {
                        repeats as f64
                    };
                    Read {
                        offset: self.offsets.variable(size),
                        elements: read.elements * share,
                        copies: read.copies
                            * if repeats <= MAX_UNROLLED_REDUCTION { repeats } else { 1 },
                        depth: read.depth + NESTED_DEPTH,
                        ..read
                    }
                }
            };
            self.add_read(operand, passed);
        }
        if read.offset == self.positions[read.root] && self.is_transpose(node, read.root) {
            self.roots[read.root].transposes.push(index);
        }
        let large = |array: Array| {
            i128::from(2 * self.region.type_of(array).count)
                > self.offsets.range(self.positions[read.root]).1
        };
        if let Kind::View(view) = &node.kind
            && large(node.operands[0])
        {
            let alignment = &mut self.roots[read.root].alignment;
            *alignment = view.alignment().unwrap_or(u64::MAX).min(*alignment);
        }
    }

    fn add_read(&mut self, array: Array, read: Read) {
        if !self.is_free(self.region.node(array)) {
            self.frontiers[read.root].insert(array.node);
        }
        self.reads[array.node].push(Read { output: array.output, ..read });
    }

    /// Whether a node is a view of the root's own size whose minor dimension is not its source's.
    fn is_transpose(&self, node: &Node, root: usize) -> bool {
        let Kind::View(view) = &node.kind else { return false };
        let Some((&(size, stride), others)) = view.dims.split_last() else { return false };
        let whole = self.offsets.position(node.outputs[0].count) == self.positions[root];
        let crosses = others.iter().any(|&(size, stride)| stride == 1 && size >= MIN_TILED_SIDE);
        whole && crosses && stride.abs() > 1 && size >= MIN_TILED_SIDE && !self.is_free(node)
    }
}
