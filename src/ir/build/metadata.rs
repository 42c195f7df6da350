//! Metadata nodes and named metadata.

use super::module::Module;
use super::value::{Function, Owner, Value};
use crate::ir::data::*;
use crate::ir::rules;

/// A metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata {
    owner: Owner,
    id: NodeId,
}

/// A member of a [`Metadata`] node. Strings, constants, functions and nodes convert to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum MetadataItem<'a> {
    /// A string.
    String(&'a str),
    /// A constant.
    Value(Value),
    /// Another node.
    Node(Metadata),
    /// `null`.
    Null,
    /// The node that is being made, which is thereby distinct from every other.
    Itself,
}

impl<'a> From<&'a str> for MetadataItem<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text)
    }
}

impl From<Value> for MetadataItem<'_> {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Function> for MetadataItem<'_> {
    fn from(function: Function) -> Self {
        Self::Value(function.into())
    }
}

impl From<Metadata> for MetadataItem<'_> {
    fn from(node: Metadata) -> Self {
        Self::Node(node)
    }
}

impl Module {
    /// A metadata node. Equal nodes are one node.
    ///
    /// ```
    /// use llscribe::{Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// let node = module.metadata(&["answer".into(), module.i32(42).into()]);
    /// module.add_named_metadata("facts", node);
    /// assert!(module.finish()?.to_string().ends_with("!facts = !{!0}\n!0 = !{!\"answer\", i32 42}\n"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn metadata(&self, items: &[MetadataItem<'_>]) -> Metadata {
        let members = self.attempt("metadata", || items.iter().map(|it| self.member(it)).collect());
        let owner = if members.is_some() { self.owner } else { Owner::NOBODY };
        let id = self.data.borrow_mut().metadata.nodes.intern(members.unwrap_or_default());
        Metadata { owner, id }
    }

    /// Appends a node to the module's list of this name, such as `llvm.ident`. The form of the
    /// node is checked for the lists that LLVM reads.
    #[track_caller]
    pub fn add_named_metadata(&self, name: &str, node: Metadata) {
        self.attempt("add_named_metadata", || {
            ensure!(!name.is_empty(), "the name is empty");
            let (id, data) = (self.node_id(node)?, &mut *self.data.borrow_mut());
            rules::check_listed(data, self.target(), name, &data.metadata.nodes[id])?;
            let MetadataTable { nodes, flag_keys, named, .. } = &mut data.metadata;
            if let (MODULE_FLAGS, [_, Member::String(key), _]) = (name, &nodes[id][..]) {
                flag_keys.insert(key.clone());
            }
            named.entry(name.to_owned()).or_default().push(id);
            Ok(())
        });
    }

    fn member(&self, item: &MetadataItem<'_>) -> Checked<Member> {
        let count = self.data.borrow().metadata.nodes.0.len();
        Ok(match *item {
            MetadataItem::String(text) => Member::String(text.into()),
            MetadataItem::Value(it) => Member::Constant(self.check_constant(it).map(|()| it.at)?),
            MetadataItem::Node(node) => Member::Node(self.node_id(node)?),
            MetadataItem::Null => Member::Null,
            MetadataItem::Itself => Member::Itself(NodeId::new(count)),
        })
    }

    pub(super) fn node_id(&self, node: Metadata) -> Checked<NodeId> {
        ensure!(node.owner == self.owner, "the metadata belongs to another module");
        Ok(node.id)
    }
}
