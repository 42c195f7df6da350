//! Finds an item in a list that its owner keeps, so that each is stored once.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// Whether the item at an index is the one that is sought.
type IsIt<'a> = &'a dyn Fn(u32) -> bool;

/// The hash of an item and its index.
type Slot = (u32, u32);

const FREE: Slot = (0, u32::MAX);

/// A hash table of indices, with linear probing. One instance of its code serves all kinds of item,
/// and a look-up in a large table misses the cache once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner {
    /// None, or a power of two of them, of which at least half are free.
    slots: Vec<Slot>,
    len: usize,
}

impl Interner {
    pub const fn new() -> Interner {
        Interner { slots: Vec::new(), len: 0 }
    }

    pub fn find(&self, item: impl Hash, is_it: IsIt<'_>) -> Option<u32> {
        self.probe(FxBuildHasher.hash_one(item) as u32, is_it).ok()
    }

    /// The index of an item. If there is none, the caller must put the item at `next`.
    pub fn find_or_add(&mut self, item: impl Hash, next: u32, is_it: IsIt<'_>) -> Option<u32> {
        self.occupy((FxBuildHasher.hash_one(item) as u32, next), is_it)
    }

    /// Takes constant time, however large the table once was.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.len = 0;
    }

    /// The item's index, or else the free slot where it belongs.
    #[inline(never)]
    fn probe(&self, hash: u32, is_it: IsIt<'_>) -> Result<u32, usize> {
        // The high bits of a product depend on all bits of the hash, which keeps runs short.
        let scaled = u64::from(hash.wrapping_mul(0x9e37_79b9)) * self.slots.len() as u64;
        let mut at = (scaled >> 32) as usize;
        while let Some(&(known, index)) = self.slots.get(at).filter(|slot| **slot != FREE) {
            if known == hash && is_it(index) {
                return Ok(index);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        Err(at)
    }

    #[inline(never)]
    fn occupy(&mut self, slot: Slot, is_it: IsIt<'_>) -> Option<u32> {
        if 2 * self.len >= self.slots.len() {
            self.grow();
        }
        let found = self.probe(slot.0, is_it);
        found.map_err(|free| (self.slots[free], self.len) = (slot, self.len + 1)).ok()
    }

    #[cold]
    fn grow(&mut self) {
        let old = self.slots.clone();
        self.clear();
        self.slots.resize((2 * old.len()).max(16), FREE);
        for slot in old {
            if slot != FREE {
                self.occupy(slot, &|_| false);
            }
        }
    }
}
