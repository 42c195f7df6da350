//! The happens-before relation between the accesses of a launch.
//!
//! A logical clock ticks at each synchronization. Program order and barriers are decided by
//! comparing times alone. Warp syncs, fences and atomics need more: each thread has a *view*, the
//! set of accesses that happen before its next one.

use rustc_hash::FxHashMap;

use super::event::Event;
use super::view_graph::{EVERY_WARP, Epoch, Graph, Search, View};
use crate::sim::register::{Mask, WARP, lanes};

const MAX_NODES: usize = 1 << 25;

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

/// What orders the accesses within one block.
#[derive(Default)]
pub struct BlockOrder {
    id: [u32; 3],
    /// The time at which it started, which identifies it.
    start: u32,
    last_barrier: u32,
    /// The views that all of its threads have.
    views: Views,
    /// The last barrier whose epoch is in `views.before`. A barrier gets a node only if a fence
    /// follows it.
    barrier_in_graph: u32,
    /// The threads' own views since the last barrier. It grows on demand.
    threads: Vec<Thread>,
}

/// Tracks synchronization, and says whether one access happens before another.
pub struct HappensBefore {
    /// The logical clock.
    pub now: u32,
    pub launch_start: u32,
    /// Whether only the PTX memory model counts, and not what today's GPUs add to it.
    pub strict: bool,
    /// The running block, and the time since which no other has run.
    block: BlockOrder,
    resumed: u32,
    /// Each time in this launch from which another block ran, with that block's start and id.
    turns: Vec<(u32, (u32, [u32; 3]))>,
    graph: Graph,
    /// By address.
    releases: FxHashMap<u64, Release>,
    /// One for each view that `precedes_transitively` consults.
    searches: [Search; 4],
}

impl HappensBefore {
    pub fn new(strict: bool) -> HappensBefore {
        HappensBefore {
            now: 0,
            launch_start: 0,
            strict,
            block: BlockOrder::default(),
            resumed: 0,
            turns: Vec::new(),
            graph: Graph::new(),
            releases: FxHashMap::default(),
            searches: Default::default(),
        }
    }

    /// Whether the clock or the graph has reached its limit.
    pub fn is_exhausted(&self) -> bool {
        self.now > u32::MAX - 2 || self.graph.len() > MAX_NODES
    }

    pub fn begin_launch(&mut self) {
        self.launch_start = self.tick();
        self.turns.clear();
        self.releases.clear();
        self.forget_views();
    }

    pub fn begin_block(&mut self, id: [u32; 3]) {
        let (start, mut threads) = (self.tick(), std::mem::take(&mut self.block.threads));
        threads.clear();
        let (last_barrier, barrier_in_graph, views) = (start, start, Views::default());
        self.block = BlockOrder { id, start, last_barrier, views, barrier_in_graph, threads };
        self.note_turn();
    }

    /// Frees the graph if nothing has been published. No block may be under way.
    pub fn forget_views(&mut self) {
        if self.releases.is_empty() && self.graph.len() > 1 {
            (self.graph, self.searches) = (Graph::new(), Default::default());
        }
    }

    /// Exchanges the running block for one that has been waiting.
    pub fn swap_block(&mut self, other: &mut BlockOrder) {
        std::mem::swap(&mut self.block, other);
        if self.block.start >= self.launch_start {
            self.tick();
            self.note_turn();
        }
    }

    fn note_turn(&mut self) {
        self.resumed = self.now;
        self.turns.push((self.now, (self.block.start, self.block.id)));
    }

    pub fn block_start(&self) -> u32 {
        self.block.start
    }

    /// The start time and the id of the block that made an access in this launch.
    pub fn block_of(&self, event: Event) -> (u32, [u32; 3]) {
        self.turns[self.turns.partition_point(|turn| turn.0 <= event.time) - 1].1
    }

    pub fn is_by_running_block(&self, event: Event) -> bool {
        event.time >= self.block.start
            && (event.time >= self.resumed || self.block_of(event).0 == self.block.start)
    }

    /// Orders all of the block's earlier accesses before its later ones.
    pub fn barrier(&mut self) {
        self.block.last_barrier = self.tick();
        self.block.views = self.join_threads(self.block.views, 0..self.block.threads.len());
        self.block.threads.clear();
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
        self.begin_release();
        for lane in lanes(mask) {
            let mut thread = *self.thread(warp * WARP + lane);
            let scopes = 0..=usize::from(device);
            for scope in scopes.clone() {
                let observed = std::mem::take(&mut thread.views.observed[scope]);
                let observed = self.graph.join(observed, self.block.views.observed[scope]);
                thread.views.before = self.graph.join(thread.views.before, observed);
            }
            let parents = [thread.views.before, self.block.views.before];
            thread.fences[scopes].fill(Some((self.epoch(warp as u32, 1 << lane), parents)));
            *self.thread(warp * WARP + lane) = thread;
        }
    }

    /// Ends the epoch that a release covers, and puts the last barrier in the graph.
    fn begin_release(&mut self) {
        let BlockOrder { last_barrier, barrier_in_graph, views, .. } = self.block;
        if barrier_in_graph != last_barrier {
            let epoch = Epoch { until: last_barrier, ..self.epoch(EVERY_WARP, 0) };
            self.block.views.before = self.graph.add(epoch, [views.before, 0]);
            self.block.barrier_in_graph = last_barrier;
        }
        self.tick();
    }

    /// Acquires what was published at one address, and nothing that was read elsewhere.
    pub fn acquire(&mut self, thread: usize, address: u64, device: bool) {
        for &view in &self.published(address).unwrap_or_default()[..=usize::from(device)] {
            let before = self.thread(thread).views.before;
            self.thread(thread).views.before = self.graph.join(before, view);
        }
    }

    /// Publishes a thread's earlier accesses at one address, and not with its later writes.
    pub fn release(&mut self, thread: usize, address: u64, device: bool) {
        self.begin_release();
        let parents = [self.thread(thread).views.before, self.block.views.before];
        let own = self.graph.add(self.epoch((thread / WARP) as u32, 1 << (thread % WARP)), parents);
        let mut views = self.published(address).unwrap_or_default();
        for view in &mut views[..=usize::from(device)] {
            *view = self.graph.join(*view, own);
        }
        self.releases.insert(address, Release { views, block_start: self.block.start });
    }

    pub fn has_published(&self, address: u64) -> bool {
        self.releases.contains_key(&address)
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
        if self.block.threads.is_empty()
            && self.releases.is_empty()
            && self.block.views.released == [0; 2]
        {
            return;
        }
        let kept = self.published(address).filter(|_| updates).unwrap_or_default();
        let released = self.flush_fences(thread).released;
        let views = [0, 1].map(|scope| {
            let released = self.graph.join(released[scope], self.block.views.released[scope]);
            self.graph.join(kept[scope], released)
        });
        match views {
            [0, 0] => self.releases.remove(&address),
            _ => self.releases.insert(address, Release { views, block_start: self.block.start }),
        };
    }

    /// Whether program order, a barrier or the latest warp sync puts `old` before `new`.
    pub fn directly_precedes(&self, old: Event, new: Event) -> bool {
        self.is_by_running_block(old)
            && (old.time < self.block.last_barrier
                || old.thread() == new.thread()
                || (self.block.threads.get(new.thread())).is_some_and(|thread| {
                    self.graph.newest(thread.views.before).covers(self.block.start, old)
                }))
    }

    /// Whether `old`, an access of this launch, happens before `new`, which is being made now.
    pub fn precedes(&mut self, old: Event, new: Event) -> bool {
        self.directly_precedes(old, new) || self.precedes_transitively(old, new)
    }

    fn precedes_transitively(&mut self, old: Event, new: Event) -> bool {
        let own = self.thread(new.thread()).views;
        let views =
            [self.block.views.before, own.before, self.block.views.observed[1], own.observed[1]];
        // A volatile access bypasses the cache that an acquiring fence would have to empty.
        let usable = if new.is_volatile() && !self.strict { 4 } else { 2 };
        let start = self.block_of(old).0;
        let mut searches = self.searches.iter_mut().zip(views).take(usable);
        searches.any(|(search, view)| view != 0 && search.finds(&self.graph, view, start, old))
    }

    fn published(&self, address: u64) -> Option<[View; 2]> {
        let Release { views: [block, device], block_start } = *self.releases.get(&address)?;
        Some([if block_start == self.block.start { block } else { 0 }, device])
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
        if thread >= self.block.threads.len() {
            self.block.threads.resize(thread + 1, Thread::default());
        }
        &mut self.block.threads[thread]
    }

    fn epoch(&self, warp: u32, lanes: Mask) -> Epoch {
        Epoch { start: self.block.start, until: self.now, warp, lanes }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }
}
