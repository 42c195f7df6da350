//! Named lists of metadata, and the nodes.

use super::printer::Printer;
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn metadata(&mut self) -> &mut Self {
        let (nodes, mut named) = (&self.data.metadata.nodes.0, self.data.metadata.named.clone());
        for (list, node) in self.debug_roots().into_iter().flatten() {
            named.entry(list.to_owned()).or_default().push(node);
        }
        self.text_if(!named.is_empty() || !nodes.is_empty(), "\n");
        for (name, list) in named {
            self.metadata_name(&name).text(" = !{").list(list, Self::node).text("}\n");
        }
        for (index, members) in nodes.iter().enumerate() {
            let distinct = members.iter().any(|member| matches!(member, Member::Itself(_)));
            self.node(NodeId::new(index)).text(" = ").text_if(distinct, "distinct ");
            self.text("!{").list(members, Self::member).text("}\n");
        }
        for (text, index) in std::mem::take(&mut self.debug_nodes).iter().zip(nodes.len()..) {
            self.node(NodeId::new(index)).text(" = ").text(text).text("\n");
        }
        self
    }

    pub(super) fn node(&mut self, node: NodeId) -> &mut Self {
        self.text("!").number(node.index())
    }

    pub(super) fn metadata_name(&mut self, name: &str) -> &mut Self {
        let (head, rest) = name.as_bytes().split_at(name.len().min(1));
        self.text("!").escaped(head, |c| is_plain(c) && !c.is_ascii_digit()).escaped(rest, is_plain)
    }

    fn member(&mut self, member: &Member) -> &mut Self {
        match member {
            Member::String(text) => self.text("!").quoted(text.as_bytes()),
            Member::Constant(constant) => self.typed(*constant),
            Member::Node(node) | Member::Itself(node) => self.node(*node),
            Member::Null => self.text("null"),
        }
    }
}
