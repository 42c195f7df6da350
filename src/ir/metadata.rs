//! Metadata nodes and named metadata.

use super::error::{bail, ensure};
use super::function::Function;
use super::interner::Interner;
use super::module::{Contents, Module};
use super::strings::StringSet;
use super::types::I32;
use super::value::{Owner, Ref, Value};

pub(super) const MODULE_FLAGS: &str = "llvm.module.flags";

/// A metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata {
    owner: Owner,
    index: u32,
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Member {
    String(Box<str>),
    Constant(Ref),
    Node(u32),
    Null,
}

/// Whether the node at `index` names itself.
pub(super) fn is_distinct(members: &[Member], index: u32) -> bool {
    members.iter().any(|member| matches!(*member, Member::Node(node) if node == index))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MetadataTable {
    pub nodes: Vec<Vec<Member>>,
    indices: Interner,
    /// The names under which instructions carry nodes, such as `range`.
    pub kinds: StringSet,
    pub named: NamedLists,
    flag_keys: StringSet,
}

/// Lists of nodes, in the order in which their names first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct NamedLists {
    pub names: StringSet,
    pub lists: Vec<Vec<u32>>,
}

impl NamedLists {
    #[inline(never)]
    pub fn add(&mut self, name: &str, node: u32) {
        match self.names.insert(name) {
            (_, true) => self.lists.push(vec![node]),
            (index, false) => self.lists[index as usize].push(node),
        }
    }
}

impl Contents {
    /// Checks a node against the rules of the lists that LLVM reads.
    fn check_listed(&self, list: &str, node: u32) -> Result<(), String> {
        let members = &*self.metadata.nodes[node as usize];
        let is_string = |member: &Member| matches!(member, Member::String(_));
        let (fits, form) = match list {
            "llvm.ident" | "llvm.commandline" | "llvm.dependent-libraries" => {
                (members.len() == 1 && is_string(&members[0]), "one string")
            }
            "llvm.linker.options" => (members.iter().all(is_string), "strings"),
            MODULE_FLAGS => return self.check_module_flag(members),
            "nvvm.annotations" => {
                let pair = |pair: &[Member]| matches!(pair, [Member::String(_), n] if self.as_i32(n).is_some());
                let fits = matches!(members, [Member::Constant(subject), rest @ ..]
                    if self.symbol_at(*subject).is_some() && rest.chunks(2).all(pair));
                (fits, "a function or a global, then pairs of a string and an i32")
            }
            _ => (!list.starts_with("llvm.dbg."), "debug information: use set_line_tables"),
        };
        ensure!(fits, "a node of {list} holds {form}");
        Ok(())
    }

    fn check_module_flag(&self, members: &[Member]) -> Result<(), String> {
        let [behaviour, Member::String(key), value] = members else {
            bail!("a module flag holds an i32, a string and a value");
        };
        let fits = match self.as_i32(behaviour) {
            Some(1 | 2 | 4) => true,
            Some(5 | 6) => matches!(value, Member::Node(_)),
            Some(7) => self.as_i32(value).is_some(),
            Some(8) => self.as_i32(value).is_some() && self.target.llvm() >= 15,
            _ => false,
        };
        ensure!(fits, "a flag's behaviour is 1, 2 or 4, or 5 or 6 with a node, or 7 with an i32");
        ensure!(&**key != "Debug Info Version", "set_line_tables sets the flag `{key}`");
        let is_new = self.metadata.flag_keys.find(key).is_none();
        ensure!(is_new, "the flag `{key}` is set already");
        Ok(())
    }

    fn as_i32(&self, member: &Member) -> Option<u128> {
        let &Member::Constant(number) = member else { return None };
        self.constants.scalar_bits(number).filter(|_| self.constants.type_of(number) == I32)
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
    #[inline(never)]
    #[track_caller]
    pub fn metadata(&self, items: &[MetadataItem<'_>]) -> Metadata {
        let table = &mut self.contents.borrow_mut().metadata;
        let next = table.nodes.len() as u32;
        let mut members = Vec::with_capacity(items.len());
        for item in items {
            match self.checked("metadata", self.member(item, next)) {
                Some(member) => members.push(member),
                None => return Metadata { owner: Owner::NOBODY, index: 0 },
            }
        }
        let is_it = |index| table.nodes[index as usize] == members;
        let known = match is_distinct(&members, next) {
            true => None,
            false => table.indices.find_or_add(&members, next, &is_it),
        };
        let index = known.unwrap_or_else(|| {
            table.nodes.push(members);
            next
        });
        Metadata { owner: self.owner, index }
    }

    /// Appends a node to the module's list of this name, such as `llvm.ident`. The form of the
    /// node is checked for the lists that LLVM reads.
    #[track_caller]
    pub fn add_named_metadata(&self, name: &str, node: Metadata) {
        let added = self.node_index(node).and_then(|index| {
            ensure!(!name.is_empty(), "the name is empty");
            let mut contents = self.contents.borrow_mut();
            contents.check_listed(name, index)?;
            let table = &mut contents.metadata;
            if let (MODULE_FLAGS, [_, Member::String(key), _]) =
                (name, &table.nodes[index as usize][..])
            {
                table.flag_keys.insert(key);
            }
            table.named.add(name, index);
            Ok(())
        });
        self.checked("add_named_metadata", added);
    }

    fn member(&self, item: &MetadataItem<'_>, itself: u32) -> Result<Member, String> {
        Ok(match *item {
            MetadataItem::String(text) => Member::String(text.into()),
            MetadataItem::Value(value) => {
                self.check_constant(value).map(|()| Member::Constant(value.at))?
            }
            MetadataItem::Node(node) => Member::Node(self.node_index(node)?),
            MetadataItem::Null => Member::Null,
            MetadataItem::Itself => Member::Node(itself),
        })
    }

    pub(crate) fn node_index(&self, node: Metadata) -> Result<u32, String> {
        ensure!(node.owner == self.owner, "the metadata belongs to another module");
        Ok(node.index)
    }
}
