//! Finds an item in a list that its owner keeps, so that each is stored once.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Whether the item at an index is the one that is sought.
type IsIt<'a> = &'a dyn Fn(u32) -> bool;

/// Indices by the hashes of their items. An item whose hash is taken goes under the next free one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner(FxHashMap<u32, u32>);

impl Interner {
    pub const fn new() -> Interner {
        Interner(FxHashMap::with_hasher(FxBuildHasher))
    }

    pub fn find(&self, item: impl Hash, is_it: IsIt<'_>) -> Option<u32> {
        self.probe(FxBuildHasher.hash_one(item) as u32, is_it).ok()
    }

    /// The index of an item. If there is none, the caller must put the item at `next`.
    pub fn find_or_add(&mut self, item: impl Hash, next: u32, is_it: IsIt<'_>) -> Option<u32> {
        let found = self.probe(FxBuildHasher.hash_one(item) as u32, is_it);
        found.map_err(|free| self.add(free, next)).ok()
    }

    /// Takes constant time, however large the table once was.
    pub fn clear(&mut self) {
        if self.0.capacity() > 64 { *self = Interner::new() } else { self.0.clear() }
    }

    /// The item's index, or else the hash to put it under.
    #[inline(never)]
    fn probe(&self, mut hash: u32, is_it: IsIt<'_>) -> Result<u32, u32> {
        while let Some(&index) = self.0.get(&hash) {
            if is_it(index) {
                return Ok(index);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }

    #[inline(never)]
    fn add(&mut self, hash: u32, index: u32) {
        self.0.insert(hash, index);
    }
}
