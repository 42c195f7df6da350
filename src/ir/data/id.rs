//! Typed indices, and the lists and sets that they index.

use std::hash::Hash;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use rustc_hash::FxBuildHasher;

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, FxBuildHasher>;
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, FxBuildHasher>;

pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($name:ident)*) => {$(
        // It counts from 1, so that an `Option` of it takes no more room.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(NonZeroU32);

        impl Id for $name {
            fn new(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

// These count within a function, and the others within a module.
ids!(InstId BlockId LabelId StringId);
ids!(FunctionId GlobalId ConstantId CallId AssemblyId NodeId KindId FileId OriginId);
ids!(RecordId ScopeId DebugUseId);

/// A plain node, or a specialized one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MetadataId {
    Node(NodeId),
    Record(RecordId),
}

impl MetadataId {
    pub fn record(self) -> Option<RecordId> {
        if let MetadataId::Record(record) = self { Some(record) } else { None }
    }
}

impl InstId {
    pub const FIRST: InstId = InstId(NonZeroU32::MIN);
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(NonZeroU32::MIN);
}

/// A `Vec` that is indexed by one kind of id.
#[derive(Clone, Debug)]
pub(crate) struct IdVec<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> IdVec<I, T> {
    pub fn add(&mut self, item: T) -> I {
        self.0.push(item);
        I::new(self.0.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    /// A list with the same ids.
    pub fn map<U>(&self, each: impl FnMut(&T) -> U) -> IdVec<I, U> {
        Vec::from_iter(self.0.iter().map(each)).into()
    }

    pub fn entries(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        IdVec(items, PhantomData)
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// Distinct items, each with the id that it got when it first came.
#[derive(Clone, Debug)]
pub(crate) struct IdSet<I, T>(pub IndexSet<T>, PhantomData<I>);

impl<I: Id, T: Hash + Eq> IdSet<I, T> {
    pub fn intern(&mut self, item: T) -> I {
        I::new(self.0.insert_full(item).0)
    }
}

impl<I, T> Default for IdSet<I, T> {
    fn default() -> Self {
        IdSet(IndexSet::default(), PhantomData)
    }
}

impl<I: Id, T> Index<I> for IdSet<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}
