//! A map whose latest insertions can be undone, for values that go out of scope.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) struct Scoped<K, V> {
    entries: FxHashMap<K, V>,
    added: Vec<K>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Scoped { entries: FxHashMap::default(), added: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Scoped<K, V> {
    pub fn get(&self, key: K) -> Option<V> {
        self.entries.get(&key).copied()
    }

    /// Adds an entry, unless the key has one.
    pub fn insert(&mut self, key: K, value: V) {
        self.entries.entry(key).or_insert_with(|| {
            self.added.push(key);
            value
        });
    }

    pub fn mark(&self) -> usize {
        self.added.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for key in self.added.drain(mark..) {
            self.entries.remove(&key);
        }
    }
}
