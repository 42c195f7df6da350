//! Views: sets of accesses, such as those that happen before a thread's next one.
//!
//! A view does the job of a vector clock, but is a node in a graph that all threads share, so
//! joining two views adds at most one node. The graph is searched only when two accesses would
//! otherwise race.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::Event;
use crate::sim::register::{Mask, WARP, lanes};

pub(super) const EVERY_WARP: u32 = u32::MAX;

/// A node of the [`Graph`], standing for its own epoch and those of its ancestors. 0 is the empty
/// view.
pub(super) type View = u32;

/// The accesses that some lanes of a warp, or [`EVERY_WARP`], made from their block's start until
/// some time.
#[derive(Clone, Copy, Default)]
pub(super) struct Epoch {
    pub start: u32,
    pub until: u32,
    pub warp: u32,
    pub lanes: Mask,
}

impl Epoch {
    /// Whether it has an access by the block that started at `block_start`.
    pub fn covers(&self, block_start: u32, event: Event) -> bool {
        let (warp, lane) = (event.thread() / WARP, event.thread() % WARP);
        self.start == block_start
            && event.time < self.until
            && (self.warp == EVERY_WARP || self.warp == warp as u32 && self.lanes >> lane & 1 == 1)
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    epoch: Epoch,
    parents: [View; 2],
    /// The latest `until` of this node and its ancestors, which lets a search stop early.
    latest: u32,
}

pub(super) struct Graph(Vec<Node>);

impl Graph {
    pub fn new() -> Graph {
        Graph(vec![Node::default()])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The epoch of a view's own node, without those of its ancestors.
    pub fn newest(&self, view: View) -> Epoch {
        self.0[view as usize].epoch
    }

    pub fn add(&mut self, epoch: Epoch, parents: [View; 2]) -> View {
        let latest =
            parents.iter().fold(epoch.until, |time, &p| time.max(self.0[p as usize].latest));
        self.0.push(Node { epoch, parents, latest });
        self.0.len() as View - 1
    }

    /// The union of two views.
    pub fn join(&mut self, x: View, y: View) -> View {
        let includes =
            |x: View, y: View| y == 0 || x == y || self.0[x as usize].parents.contains(&y);
        match (includes(x, y), includes(y, x)) {
            (true, _) => x,
            (_, true) => y,
            _ => self.add(Epoch::default(), [x, y]),
        }
    }
}

/// A search of a view from its newest epochs to older ones. It keeps its state, so that the next
/// query on the same view resumes it.
#[derive(Default)]
pub(super) struct Search {
    root: View,
    frontier: BinaryHeap<(u32, View)>,
    seen: FxHashSet<View>,
    /// The time until which the epochs found so far cover a thread, or with `None` a whole block.
    /// The key starts with the block's start time.
    until: FxHashMap<(u32, Option<usize>), u32>,
}

impl Search {
    /// Whether the view `root` contains an access by the block that started at `block_start`.
    pub fn finds(&mut self, graph: &Graph, root: View, block_start: u32, event: Event) -> bool {
        if root != self.root {
            *self = Search { root, frontier: [(u32::MAX, root)].into(), ..Search::default() };
        }
        let known =
            |thread| self.until.get(&(block_start, thread)).is_some_and(|&t| t > event.time);
        let mut found = known(None) || known(Some(event.thread()));
        while !found && self.frontier.peek().is_some_and(|&(latest, _)| latest > event.time) {
            let Some((_, view)) = self.frontier.pop() else { break };
            let Node { epoch, parents, .. } = graph.0[view as usize];
            let threads = lanes(epoch.lanes).map(|lane| Some(epoch.warp as usize * WARP + lane));
            for thread in threads.chain((epoch.warp == EVERY_WARP).then_some(None)) {
                let until = self.until.entry((epoch.start, thread)).or_default();
                *until = epoch.until.max(*until);
            }
            let unseen = parents.into_iter().filter(|&parent| self.seen.insert(parent));
            self.frontier.extend(unseen.map(|parent| (graph.0[parent as usize].latest, parent)));
            found = epoch.covers(block_start, event);
        }
        found
    }
}
