//! Collecting and sorting, in forms that are quick to compile.
//!
//! Each use of `collect` or `sort` instantiates much specialised code. In the core that would be a
//! large share of the build, for lists that are too short to gain from it.

/// `collect` into a `Vec`, as a plain loop.
pub(crate) trait Gather: Iterator + Sized {
    fn gather(self) -> Vec<Self::Item> {
        let mut list = Vec::with_capacity(self.size_hint().0);
        for item in self {
            list.push(item);
        }
        list
    }
}

impl<I: Iterator> Gather for I {}

/// The items in the order of their keys. Equal keys keep their order.
pub(crate) fn sorted_by_key<T: Clone>(items: &[T], key: impl Fn(&T) -> u32) -> Vec<T> {
    let order = sorted_positions(items.len(), &|at| key(&items[at]));
    order.iter().map(|&entry| items[entry as u32 as usize].clone()).gather()
}

/// Each position in the low half of a number, below its key.
#[inline(never)]
fn sorted_positions(len: usize, key: &dyn Fn(usize) -> u32) -> Vec<u64> {
    let mut order = (0..len).map(|at| u64::from(key(at)) << 32 | at as u64).gather();
    order.sort_unstable();
    order
}
