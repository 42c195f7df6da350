//! Metadata nodes, and named lists of them.

use super::body::Ref;
use super::id::{IdSet, IndexMap, IndexSet, KindId, NodeId};

pub(crate) const MODULE_FLAGS: &str = "llvm.module.flags";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Member {
    String(Box<str>),
    Constant(Ref),
    Node(NodeId),
    Null,
    /// The node that holds this member. The id keeps it distinct from every other.
    Itself(NodeId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MetadataTable {
    pub nodes: IdSet<NodeId, Vec<Member>>,
    /// The names under which instructions carry nodes, such as `range`.
    pub kinds: IdSet<KindId, String>,
    pub named: IndexMap<String, Vec<NodeId>>,
    /// The keys of the nodes in the list [`MODULE_FLAGS`], each of which may come once.
    pub flag_keys: IndexSet<Box<str>>,
}

impl MetadataTable {
    pub fn holds_nodes(&self, node: NodeId) -> bool {
        self.nodes[node].iter().any(|it| matches!(it, Member::Node(_) | Member::Itself(_)))
    }
}

/// The kind of metadata on an access whose races its author means.
pub(crate) const RACY: &str = "llscribe.racy";
