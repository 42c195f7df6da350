//! Which accesses happen before which.
//!
//! Time ticks at each synchronisation. Program order and barriers are judged from times alone. What
//! a thread learns from warp syncs, fences and atomics is a graph of facts, in which a union costs
//! one node, and which is searched only when two accesses would otherwise race.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::Stamp;
use crate::sim::register::{Mask, WARP, lanes};

const MAX_NODES: usize = 1 << 25;
const EVERY_WARP: u32 = u32::MAX;

/// The facts that a node leads to. 0 is none.
type View = u32;

/// The accesses of some threads of one block, from the block's start until some time.
#[derive(Clone, Copy, Default)]
struct Fact {
    start: u32,
    until: u32,
    warp: u32,
    lanes: Mask,
}

impl Fact {
    fn covers(&self, stamp: Stamp) -> bool {
        let (warp, lane) = (stamp.thread() / WARP, stamp.thread() % WARP);
        (self.start..self.until).contains(&stamp.time)
            && (self.warp == EVERY_WARP || self.warp == warp as u32 && self.lanes >> lane & 1 == 1)
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    fact: Fact,
    parents: [View; 2],
    /// No fact that it leads to reaches past this time.
    latest: u32,
}

struct Graph(Vec<Node>);

impl Graph {
    fn add(&mut self, fact: Fact, parents: [View; 2]) -> View {
        let latest =
            parents.iter().fold(fact.until, |time, &p| time.max(self.0[p as usize].latest));
        self.0.push(Node { fact, parents, latest });
        self.0.len() as View - 1
    }

    fn join(&mut self, x: View, y: View) -> View {
        let includes =
            |x: View, y: View| y == 0 || x == y || self.0[x as usize].parents.contains(&y);
        match (includes(x, y), includes(y, x)) {
            (true, _) => x,
            (_, true) => y,
            _ => self.add(Fact::default(), [x, y]),
        }
    }
}

/// A walk from the newest facts of a view to older ones, which later questions continue.
#[derive(Default)]
struct Search {
    root: View,
    frontier: BinaryHeap<(u32, View)>,
    seen: FxHashSet<View>,
    /// By block and thread, or block alone, the time until which accesses are covered.
    until: FxHashMap<(u32, Option<usize>), u32>,
}

impl Search {
    fn finds(&mut self, graph: &Graph, root: View, block_start: u32, stamp: Stamp) -> bool {
        if root != self.root {
            *self = Search { root, frontier: [(u32::MAX, root)].into(), ..Search::default() };
        }
        let known =
            |thread| self.until.get(&(block_start, thread)).is_some_and(|&t| t > stamp.time);
        let mut found = known(None) || known(Some(stamp.thread()));
        while !found && self.frontier.peek().is_some_and(|&(latest, _)| latest > stamp.time) {
            let Some((_, view)) = self.frontier.pop() else { break };
            let Node { fact, parents, .. } = graph.0[view as usize];
            let threads = lanes(fact.lanes).map(|lane| Some(fact.warp as usize * WARP + lane));
            for thread in threads.chain((fact.warp == EVERY_WARP).then_some(None)) {
                let until = self.until.entry((fact.start, thread)).or_default();
                *until = fact.until.max(*until);
            }
            let unseen = parents.into_iter().filter(|&parent| self.seen.insert(parent));
            self.frontier.extend(unseen.map(|parent| (graph.0[parent as usize].latest, parent)));
            found = fact.covers(stamp);
        }
        found
    }
}

/// What a thread or a whole block knows. The pairs are for the block's scope and the device's.
#[derive(Clone, Copy, Default, PartialEq)]
struct Knowledge {
    /// What happened before.
    before: View,
    /// What atomic reads have seen, which the next fence acquires.
    observed: [View; 2],
    /// What fences have released, which the next atomic write publishes.
    released: [View; 2],
}

impl Knowledge {
    fn join(self, other: Knowledge, graph: &mut Graph) -> Knowledge {
        Knowledge {
            before: graph.join(self.before, other.before),
            observed: [0, 1].map(|scope| graph.join(self.observed[scope], other.observed[scope])),
            released: [0, 1].map(|scope| graph.join(self.released[scope], other.released[scope])),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Thread {
    knows: Knowledge,
    /// Its last fence of each scope. A spinning thread has many, so they become nodes only if used.
    fences: [Option<(Fact, [View; 2])>; 2],
}

/// What atomic writes have published at one address, and the block that the first view is for.
#[derive(Clone, Copy, Default)]
struct Flag {
    views: [View; 2],
    block_start: u32,
}

pub struct Order {
    pub now: u32,
    pub launch_start: u32,
    pub block_start: u32,
    last_barrier: u32,
    /// The time at which each block of this launch started, and its id.
    blocks: Vec<(u32, [u32; 3])>,
    graph: Graph,
    block: Knowledge,
    /// The last barrier that `block.before` has a fact for.
    stated_barrier: u32,
    /// Only up to the last thread that knows more than its block.
    threads: Vec<Thread>,
    flags: FxHashMap<u64, Flag>,
    searches: [Search; 4],
}

impl Order {
    pub fn new() -> Order {
        Order {
            now: 0,
            launch_start: 0,
            block_start: 0,
            last_barrier: 0,
            blocks: Vec::new(),
            graph: Graph(vec![Node::default()]),
            block: Knowledge::default(),
            stated_barrier: 0,
            threads: Vec::new(),
            flags: FxHashMap::default(),
            searches: Default::default(),
        }
    }

    /// Whether time or room has run out.
    pub fn is_exhausted(&self) -> bool {
        self.now > u32::MAX - 2 || self.graph.0.len() > MAX_NODES
    }

    pub fn begin_launch(&mut self) {
        self.launch_start = self.tick();
        self.blocks.clear();
        self.flags.clear();
    }

    pub fn begin_block(&mut self, id: [u32; 3]) {
        self.block_start = self.tick();
        (self.last_barrier, self.stated_barrier) = (self.now, self.now);
        self.blocks.push((self.now, id));
        self.block = Knowledge::default();
        self.threads.clear();
        if self.flags.is_empty() && self.graph.0.len() > 1 {
            self.graph.0.truncate(1);
            self.searches = Default::default();
        }
    }

    /// The start and the id of the block that made an access in this launch.
    pub fn block_of(&self, stamp: Stamp) -> (u32, [u32; 3]) {
        self.blocks[self.blocks.partition_point(|block| block.0 <= stamp.time) - 1]
    }

    pub fn barrier(&mut self) {
        self.last_barrier = self.tick();
        self.block = self.pooled(self.block, 0..self.threads.len());
        self.threads.clear();
    }

    pub fn sync_warp(&mut self, warp: usize, members: Mask) {
        let threads = || lanes(members).map(|lane| warp * WARP + lane);
        let mut knows = self.pooled(Knowledge::default(), threads());
        self.tick();
        knows.before = self.graph.add(self.fact(warp as u32, members), [knows.before, 0]);
        threads().for_each(|thread| self.thread(thread).knows = knows);
    }

    pub fn fence(&mut self, warp: usize, mask: Mask, device: bool) {
        if self.stated_barrier != self.last_barrier {
            let fact = Fact { until: self.last_barrier, ..self.fact(EVERY_WARP, 0) };
            self.block.before = self.graph.add(fact, [self.block.before, 0]);
            self.stated_barrier = self.last_barrier;
        }
        self.tick();
        for lane in lanes(mask) {
            let mut thread = *self.thread(warp * WARP + lane);
            let scopes = 0..=usize::from(device);
            for scope in scopes.clone() {
                let observed = std::mem::take(&mut thread.knows.observed[scope]);
                let observed = self.graph.join(observed, self.block.observed[scope]);
                thread.knows.before = self.graph.join(thread.knows.before, observed);
            }
            let parents = [thread.knows.before, self.block.before];
            thread.fences[scopes].fill(Some((self.fact(warp as u32, 1 << lane), parents)));
            *self.thread(warp * WARP + lane) = thread;
        }
    }

    /// An atomic read takes note of what was published at its address.
    pub fn observe(&mut self, thread: usize, address: u64) {
        if let Some(views) = self.published(address) {
            let mut observed = self.thread(thread).knows.observed;
            observed = [0, 1].map(|scope| self.graph.join(observed[scope], views[scope]));
            self.thread(thread).knows.observed = observed;
        }
    }

    /// An atomic write passes on what its thread has released. An update adds to what is there.
    pub fn publish(&mut self, thread: usize, address: u64, updates: bool) {
        if self.threads.is_empty() && self.flags.is_empty() && self.block.released == [0; 2] {
            return;
        }
        let kept = self.published(address).filter(|_| updates).unwrap_or_default();
        let released = self.settled(thread).released;
        let views = [0, 1].map(|scope| {
            let released = self.graph.join(released[scope], self.block.released[scope]);
            self.graph.join(kept[scope], released)
        });
        match views {
            [0, 0] => self.flags.remove(&address),
            _ => self.flags.insert(address, Flag { views, block_start: self.block_start }),
        };
    }

    /// Whether program order, a barrier or the latest warp sync puts `old` before `new`.
    #[inline(always)]
    pub fn plainly_precedes(&self, old: Stamp, new: Stamp) -> bool {
        old.time >= self.block_start
            && (old.time < self.last_barrier
                || old.thread() == new.thread()
                || (self.threads.get(new.thread())).is_some_and(|thread| {
                    self.graph.0[thread.knows.before as usize].fact.covers(old)
                }))
    }

    /// Whether an earlier access of this launch happens before one that is being made.
    #[inline(always)]
    pub fn precedes(&mut self, old: Stamp, new: Stamp) -> bool {
        self.plainly_precedes(old, new) || self.is_known(old, new)
    }

    fn is_known(&mut self, old: Stamp, new: Stamp) -> bool {
        let own = self.thread(new.thread()).knows;
        let views = [self.block.before, own.before, self.block.observed[1], own.observed[1]];
        // A volatile access bypasses the cache that an acquiring fence would have to empty.
        let usable = if new.is_volatile() { 4 } else { 2 };
        let start = self.block_of(old).0;
        let mut searches = self.searches.iter_mut().zip(views).take(usable);
        searches.any(|(search, view)| view != 0 && search.finds(&self.graph, view, start, old))
    }

    fn published(&self, address: u64) -> Option<[View; 2]> {
        let Flag { views: [block, device], block_start } = *self.flags.get(&address)?;
        Some([if block_start == self.block_start { block } else { 0 }, device])
    }

    fn pooled(&mut self, mut all: Knowledge, threads: impl Iterator<Item = usize>) -> Knowledge {
        let mut previous = Knowledge::default();
        for thread in threads {
            let knows = self.settled(thread);
            if knows != previous {
                (all, previous) = (all.join(knows, &mut self.graph), knows);
            }
        }
        all
    }

    /// What a thread knows, with its fences made into nodes.
    fn settled(&mut self, thread: usize) -> Knowledge {
        let Thread { mut knows, fences } = *self.thread(thread);
        for (released, fence) in knows.released.iter_mut().zip(fences) {
            if let Some((fact, parents)) = fence {
                *released = self.graph.add(fact, parents);
            }
        }
        *self.thread(thread) = Thread { knows, fences: [None; 2] };
        knows
    }

    fn thread(&mut self, thread: usize) -> &mut Thread {
        if thread >= self.threads.len() {
            self.threads.resize(thread + 1, Thread::default());
        }
        &mut self.threads[thread]
    }

    fn fact(&self, warp: u32, lanes: Mask) -> Fact {
        Fact { start: self.block_start, until: self.now, warp, lanes }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }
}
