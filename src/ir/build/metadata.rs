//! Metadata nodes and named metadata.

use super::module::Module;
use super::value::{Function, Owner, Value};
use crate::ir::data::*;
use crate::ir::rules;

/// A metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata {
    pub(super) owner: Owner,
    pub(super) id: MetadataId,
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
    /// A bare number, which only a field of a [`Specialized`](crate::debug::Specialized) node holds.
    Number(i128),
    /// The same for a word such as `true` or `DW_TAG_member`, or for flags with `|` between them.
    Keyword(&'a str),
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
        Metadata { owner, id: MetadataId::Node(id) }
    }

    /// Appends a node to the module's list of this name, such as `llvm.ident`. The form of the
    /// node is checked for the lists that LLVM reads.
    #[track_caller]
    pub fn add_named_metadata(&self, name: &str, node: Metadata) {
        self.attempt("add_named_metadata", || {
            ensure!(!name.is_empty(), "the name is empty");
            let (id, data) = (self.node_id(node)?, &mut *self.data.borrow_mut());
            rules::check_listed(data, self.target(), name, id)?;
            if let (UNITS, Some(unit)) = (name, id.record()) {
                data.debug.units.push(unit);
                return Ok(());
            }
            if let (MODULE_FLAGS, Some([_, Member::String(key), _])) =
                (name, data.metadata.members(id))
            {
                let key = key.clone();
                data.metadata.flag_keys.insert(key);
            }
            data.metadata.named.entry(name.to_owned()).or_default().push(id);
            Ok(())
        });
    }

    /// Attaches metadata to a function or a global, such as `dbg` or `type`. A kind can come several
    /// times. The caller vouches for the node if LLVM gives the kind a meaning, other than `dbg`.
    #[track_caller]
    pub fn attach_to(&self, symbol: impl Into<Value>, kind: &str, node: Metadata) {
        let symbol = symbol.into();
        self.attempt("attach_to", || {
            ensure!(!kind.is_empty(), "the kind is empty");
            let is_alias = symbol.owner == self.owner
                && matches!(symbol.at, Ref::Global(id) if self.data.borrow().globals[id].is_alias);
            ensure!(!is_alias, "an alias has no metadata");
            let attachment = (self.data.borrow_mut().metadata.kind(kind), self.node_id(node)?);
            self.properties(symbol).map(|mut it| it.attachments.push(attachment))
        });
    }

    /// A constant of the type [`METADATA`], for an intrinsic that takes a node or a string.
    #[track_caller]
    pub fn metadata_value<'a>(&self, item: impl Into<MetadataItem<'a>>) -> Value {
        let item = item.into();
        self.build("metadata_value", || match item {
            MetadataItem::Node(_) | MetadataItem::String(_) => {
                Ok(self.pooled(METADATA, Constant::Metadata(self.member(&item)?)))
            }
            _ => bail!("needs a node or a string"),
        })
    }

    pub(super) fn member(&self, item: &MetadataItem<'_>) -> Checked<Member> {
        let count = self.data.borrow().metadata.nodes.0.len();
        Ok(match *item {
            MetadataItem::String(text) => Member::String(text.into()),
            MetadataItem::Value(it) => {
                ensure!(it.ty != METADATA, "a node holds another directly, not as a value");
                Member::Constant(self.check_constant(it).map(|()| it.at)?)
            }
            MetadataItem::Node(node) => match self.node_id(node)? {
                MetadataId::Node(node) => Member::Node(node),
                MetadataId::Record(record) => Member::Record(record),
            },
            MetadataItem::Number(_) | MetadataItem::Keyword(_) => {
                bail!("a plain node holds no bare number or keyword: use a constant or a string")
            }
            MetadataItem::Null => Member::Null,
            MetadataItem::Itself => Member::Itself(NodeId::new(count)),
        })
    }

    pub(super) fn node_id(&self, node: Metadata) -> Checked<MetadataId> {
        ensure!(node.owner == self.owner, "the metadata belongs to another module");
        Ok(node.id)
    }
}
