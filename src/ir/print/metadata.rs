//! Named lists of metadata, and the nodes.

use itertools::Itertools;

use super::printer::{Printer, Sink};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn metadata<E>(&mut self, sink: Sink<E>) -> Result<(), E> {
        let (MetadataTable { nodes, named, .. }, debug) = (&self.data.metadata, &self.data.debug);
        let (node_count, records) = (nodes.0.len(), debug.records.as_slice());
        let has_number =
            |&index: &usize| index < node_count || records[index - node_count].size_in_place == 0;
        let mut shown = (0..node_count + records.len()).filter(has_number).collect_vec();
        if let Some(stable) = self.stable {
            shown.retain(|&index| stable.numbers[index].is_some());
            shown.sort_by_key(|&index| stable.numbers[index]);
        }
        self.text_if(!shown.is_empty(), "\n");
        for (name, list) in named {
            self.metadata_name(name).text(" = !{").list(list, |it, &node| match node {
                MetadataId::Node(node) => it.metadata_number(node.index()),
                MetadataId::Record(record) => it.record(record),
            });
            self.text("}\n");
        }
        if !debug.units.is_empty() {
            self.text("!llvm.dbg.cu = !{")
                .list(debug.units.iter().copied(), Self::record)
                .text("}\n");
        }
        for index in shown {
            self.metadata_number(index).text(" = ");
            match index.checked_sub(node_count) {
                Some(record) => self.record_body(&records[record]),
                None => self.node_body(NodeId::new(index)),
            };
            self.text("\n").flush_if_full(sink)?;
        }
        Ok(())
    }

    /// A snapshot spells a node in place if it holds no other.
    pub(super) fn node(&mut self, node: NodeId) -> &mut Self {
        match self.stable.is_some() && !self.data.metadata.holds_nodes(node) {
            true => self.node_body(node),
            false => self.metadata_number(node.index()),
        }
    }

    /// Nodes and then records are counted together.
    pub(super) fn metadata_number(&mut self, index: usize) -> &mut Self {
        let number = self.stable.and_then(|stable| stable.numbers[index]);
        let record = index.checked_sub(self.data.metadata.nodes.0.len());
        let usual = record.map_or(index as u32, |it| self.record_numbers[RecordId::new(it)]);
        self.text("!").number(number.unwrap_or(usual))
    }

    /// Writes metadata on an instruction or a symbol, such as `!range !0`.
    pub(super) fn attachment(&mut self, kind: KindId, node: MetadataId) -> &mut Self {
        self.metadata_name(&self.data.metadata.kinds[kind]).text(" ");
        match node {
            MetadataId::Node(node) => self.node(node),
            MetadataId::Record(record) => self.record(record),
        }
    }

    pub(super) fn metadata_name(&mut self, name: &str) -> &mut Self {
        let (head, rest) = name.as_bytes().split_at(name.len().min(1));
        self.text("!").escaped(head, |c| is_plain(c) && !c.is_ascii_digit()).escaped(rest, is_plain)
    }

    fn node_body(&mut self, node: NodeId) -> &mut Self {
        let members = &self.data.metadata.nodes[node];
        let distinct = members.iter().any(|member| matches!(member, Member::Itself(_)));
        self.text_if(distinct, "distinct ").text("!{").list(members, Self::member).text("}")
    }

    pub(super) fn member(&mut self, member: &Member) -> &mut Self {
        match member {
            Member::String(text) => self.text("!").quoted(text.as_bytes()),
            Member::Constant(constant) => self.typed(*constant),
            Member::Node(node) | Member::Itself(node) => self.node(*node),
            Member::Record(record) => self.record(*record),
            Member::Null => self.text("null"),
        }
    }
}
