//! Metadata nodes, and named lists of them.

use super::body::Ref;
use super::id::{Id, IdSet, IndexMap, IndexSet, KindId, MetadataId, NodeId, RecordId};

pub(crate) const MODULE_FLAGS: &str = "llvm.module.flags";
pub(crate) const UNITS: &str = "llvm.dbg.cu";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Member {
    String(Box<str>),
    Constant(Ref),
    Node(NodeId),
    Record(RecordId),
    Null,
    /// The node that holds this member. The id keeps it distinct from every other.
    Itself(NodeId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MetadataTable {
    pub nodes: IdSet<NodeId, Vec<Member>>,
    /// The names under which instructions carry nodes, such as `range`.
    pub kinds: IdSet<KindId, String>,
    pub named: IndexMap<String, Vec<MetadataId>>,
    /// The keys of the nodes in the list [`MODULE_FLAGS`], in their order. Each may come once.
    pub flag_keys: IndexSet<Box<str>>,
}

impl MetadataTable {
    pub fn holds_nodes(&self, node: NodeId) -> bool {
        self.nodes[node]
            .iter()
            .any(|it| matches!(it, Member::Node(_) | Member::Record(_) | Member::Itself(_)))
    }

    /// The members of a plain node.
    pub fn members(&self, id: MetadataId) -> Option<&[Member]> {
        if let MetadataId::Node(node) = id { Some(&self.nodes[node]) } else { None }
    }

    pub fn kind(&mut self, name: &str) -> KindId {
        let known = self.kinds.0.get_index_of(name).map(KindId::new);
        known.unwrap_or_else(|| self.kinds.intern(name.to_owned()))
    }
}

/// The kind of metadata on an access whose races its author means.
pub(crate) const RACY: &str = "llscribe.racy";
