//! The happens-before relation between the accesses of a launch.
//!
//! A logical clock ticks at each synchronization. Program order and barriers are decided by
//! comparing times alone. Warp syncs, fences and atomics need more: each thread has a *view*, the
//! set of accesses that happen before its next one.
//!
//! A view does the job of a vector clock, but is a node in a graph that all threads share, so
//! joining two views adds at most one node. The graph is searched only when two accesses would
//! otherwise race.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::Event;
use crate::sim::register::{Mask, WARP, lanes};

const MAX_NODES: usize = 1 << 25;
const EVERY_WARP: u32 = u32::MAX;

/// A node of the [`Graph`], standing for its own epoch and those of its ancestors. 0 is the empty
/// view.
type View = u32;

/// The accesses that some lanes of a warp, or [`EVERY_WARP`], made from their block's start until
/// some time.
#[derive(Clone, Copy, Default)]
struct Epoch {
    start: u32,
    until: u32,
    warp: u32,
    lanes: Mask,
}

impl Epoch {
    fn covers(&self, event: Event) -> bool {
        let (warp, lane) = (event.thread() / WARP, event.thread() % WARP);
        (self.start..self.until).contains(&event.time)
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

struct Graph(Vec<Node>);

impl Graph {
    fn add(&mut self, epoch: Epoch, parents: [View; 2]) -> View {
        let latest =
            parents.iter().fold(epoch.until, |time, &p| time.max(self.0[p as usize].latest));
        self.0.push(Node { epoch, parents, latest });
        self.0.len() as View - 1
    }

    /// The union of two views.
    fn join(&mut self, x: View, y: View) -> View {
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
struct Search {
    root: View,
    frontier: BinaryHeap<(u32, View)>,
    seen: FxHashSet<View>,
    /// The time until which the epochs found so far cover a thread, or with `None` a whole block.
    /// The key starts with the block's start time.
    until: FxHashMap<(u32, Option<usize>), u32>,
}

impl Search {
    /// Whether the view `root` contains an access by the block that started at `block_start`.
    fn finds(&mut self, graph: &Graph, root: View, block_start: u32, event: Event) -> bool {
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
            found = epoch.covers(event);
        }
        found
    }
}

/// The views of a thread or of a whole block. Each pair is for block scope and for device scope.
#[derive(Clone, Copy, Default, PartialEq)]
struct Views {
    /// The accesses that happen before the next one.
    before: View,
    /// What atomic reads have seen, which the next fence acquires.
    observed: [View; 2],
    /// What fences have released, which the next atomic write publishes.
    released: [View; 2],
}

impl Views {
    fn join(self, other: Views, graph: &mut Graph) -> Views {
        Views {
            before: graph.join(self.before, other.before),
            observed: [0, 1].map(|scope| graph.join(self.observed[scope], other.observed[scope])),
            released: [0, 1].map(|scope| graph.join(self.released[scope], other.released[scope])),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Thread {
    views: Views,
    /// Its last fence of each scope, as an epoch and its parents. A spinning thread runs many
    /// fences, so one becomes a node only when it is needed.
    fences: [Option<(Epoch, [View; 2])>; 2],
}

/// The views that atomic writes have published at one address, for block scope and for device
/// scope. The first holds only in the block that started at `block_start`.
#[derive(Clone, Copy, Default)]
struct Release {
    views: [View; 2],
    block_start: u32,
}

/// Tracks synchronization, and says whether one access happens before another.
pub struct HappensBefore {
    /// The logical clock.
    pub now: u32,
    pub launch_start: u32,
    pub block_start: u32,
    last_barrier: u32,
    /// The time at which each block of this launch started, and its id.
    blocks: Vec<(u32, [u32; 3])>,
    graph: Graph,
    /// The views that every thread of the running block has.
    block: Views,
    /// The last barrier whose epoch is in `block.before`. A barrier gets a node only if a fence
    /// follows it.
    barrier_in_graph: u32,
    /// The threads' own views since the last barrier. It grows on demand.
    threads: Vec<Thread>,
    /// By address.
    releases: FxHashMap<u64, Release>,
    /// One for each view that `precedes_transitively` consults.
    searches: [Search; 4],
}

impl HappensBefore {
    pub fn new() -> HappensBefore {
        HappensBefore {
            now: 0,
            launch_start: 0,
            block_start: 0,
            last_barrier: 0,
            blocks: Vec::new(),
            graph: Graph(vec![Node::default()]),
            block: Views::default(),
            barrier_in_graph: 0,
            threads: Vec::new(),
            releases: FxHashMap::default(),
            searches: Default::default(),
        }
    }

    /// Whether the clock or the graph has reached its limit.
    pub fn is_exhausted(&self) -> bool {
        self.now > u32::MAX - 2 || self.graph.0.len() > MAX_NODES
    }

    pub fn begin_launch(&mut self) {
        self.launch_start = self.tick();
        self.blocks.clear();
        self.releases.clear();
    }

    pub fn begin_block(&mut self, id: [u32; 3]) {
        self.block_start = self.tick();
        (self.last_barrier, self.barrier_in_graph) = (self.now, self.now);
        self.blocks.push((self.now, id));
        self.block = Views::default();
        self.threads.clear();
        if self.releases.is_empty() && self.graph.0.len() > 1 {
            self.graph.0.truncate(1);
            self.searches = Default::default();
        }
    }

    /// The start time and the id of the block that made an access in this launch.
    pub fn block_of(&self, event: Event) -> (u32, [u32; 3]) {
        self.blocks[self.blocks.partition_point(|block| block.0 <= event.time) - 1]
    }

    /// Orders all of the block's earlier accesses before its later ones.
    pub fn barrier(&mut self) {
        self.last_barrier = self.tick();
        self.block = self.join_threads(self.block, 0..self.threads.len());
        self.threads.clear();
    }

    /// Orders the members' earlier accesses before their later ones.
    pub fn sync_warp(&mut self, warp: usize, members: Mask) {
        let threads = || lanes(members).map(|lane| warp * WARP + lane);
        let mut views = self.join_threads(Views::default(), threads());
        self.tick();
        views.before = self.graph.add(self.epoch(warp as u32, members), [views.before, 0]);
        threads().for_each(|thread| self.thread(thread).views = views);
    }

    /// Each lane acquires what its atomic reads have observed, and releases its earlier accesses.
    pub fn fence(&mut self, warp: usize, mask: Mask, device: bool) {
        if self.barrier_in_graph != self.last_barrier {
            let epoch = Epoch { until: self.last_barrier, ..self.epoch(EVERY_WARP, 0) };
            self.block.before = self.graph.add(epoch, [self.block.before, 0]);
            self.barrier_in_graph = self.last_barrier;
        }
        self.tick();
        for lane in lanes(mask) {
            let mut thread = *self.thread(warp * WARP + lane);
            let scopes = 0..=usize::from(device);
            for scope in scopes.clone() {
                let observed = std::mem::take(&mut thread.views.observed[scope]);
                let observed = self.graph.join(observed, self.block.observed[scope]);
                thread.views.before = self.graph.join(thread.views.before, observed);
            }
            let parents = [thread.views.before, self.block.before];
            thread.fences[scopes].fill(Some((self.epoch(warp as u32, 1 << lane), parents)));
            *self.thread(warp * WARP + lane) = thread;
        }
    }

    /// An atomic read observes what was published at its address, for a later fence to acquire.
    pub fn observe(&mut self, thread: usize, address: u64) {
        if let Some(views) = self.published(address) {
            let mut observed = self.thread(thread).views.observed;
            observed = [0, 1].map(|scope| self.graph.join(observed[scope], views[scope]));
            self.thread(thread).views.observed = observed;
        }
    }

    /// An atomic write publishes what its thread has released. A read-modify-write (`updates`)
    /// continues the release sequence, so it also keeps what was published before.
    pub fn publish(&mut self, thread: usize, address: u64, updates: bool) {
        if self.threads.is_empty() && self.releases.is_empty() && self.block.released == [0; 2] {
            return;
        }
        let kept = self.published(address).filter(|_| updates).unwrap_or_default();
        let released = self.flush_fences(thread).released;
        let views = [0, 1].map(|scope| {
            let released = self.graph.join(released[scope], self.block.released[scope]);
            self.graph.join(kept[scope], released)
        });
        match views {
            [0, 0] => self.releases.remove(&address),
            _ => self.releases.insert(address, Release { views, block_start: self.block_start }),
        };
    }

    /// Whether program order, a barrier or the latest warp sync puts `old` before `new`.
    pub fn directly_precedes(&self, old: Event, new: Event) -> bool {
        old.time >= self.block_start
            && (old.time < self.last_barrier
                || old.thread() == new.thread()
                || (self.threads.get(new.thread())).is_some_and(|thread| {
                    self.graph.0[thread.views.before as usize].epoch.covers(old)
                }))
    }

    /// Whether `old`, an access of this launch, happens before `new`, which is being made now.
    pub fn precedes(&mut self, old: Event, new: Event) -> bool {
        self.directly_precedes(old, new) || self.precedes_transitively(old, new)
    }

    fn precedes_transitively(&mut self, old: Event, new: Event) -> bool {
        let own = self.thread(new.thread()).views;
        let views = [self.block.before, own.before, self.block.observed[1], own.observed[1]];
        // A volatile access bypasses the cache that an acquiring fence would have to empty.
        let usable = if new.is_volatile() { 4 } else { 2 };
        let start = self.block_of(old).0;
        let mut searches = self.searches.iter_mut().zip(views).take(usable);
        searches.any(|(search, view)| view != 0 && search.finds(&self.graph, view, start, old))
    }

    fn published(&self, address: u64) -> Option<[View; 2]> {
        let Release { views: [block, device], block_start } = *self.releases.get(&address)?;
        Some([if block_start == self.block_start { block } else { 0 }, device])
    }

    fn join_threads(&mut self, mut all: Views, threads: impl Iterator<Item = usize>) -> Views {
        let mut previous = Views::default();
        for thread in threads {
            let views = self.flush_fences(thread);
            if views != previous {
                (all, previous) = (all.join(views, &mut self.graph), views);
            }
        }
        all
    }

    /// A thread's views, once its pending fences have been made into nodes.
    fn flush_fences(&mut self, thread: usize) -> Views {
        let Thread { mut views, fences } = *self.thread(thread);
        for (released, fence) in views.released.iter_mut().zip(fences) {
            if let Some((epoch, parents)) = fence {
                *released = self.graph.add(epoch, parents);
            }
        }
        *self.thread(thread) = Thread { views, fences: [None; 2] };
        views
    }

    fn thread(&mut self, thread: usize) -> &mut Thread {
        if thread >= self.threads.len() {
            self.threads.resize(thread + 1, Thread::default());
        }
        &mut self.threads[thread]
    }

    fn epoch(&self, warp: u32, lanes: Mask) -> Epoch {
        Epoch { start: self.block_start, until: self.now, warp, lanes }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }
}
