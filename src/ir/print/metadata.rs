//! Metadata: attachments, named lists, nodes, and the annotations that mark kernels.

use super::Printer;
use super::spelling::write_hex;
use crate::ir::body::Note;
use crate::ir::metadata::{Member, is_distinct};
use crate::ir::names::is_plain;

impl Printer<'_> {
    /// Writes the last node of each kind among an instruction's notes.
    #[inline(never)]
    pub(super) fn attachments(&mut self, notes: &[(u32, Note)]) {
        self.last_of_kind.resize(self.contents.metadata.kinds.count() as usize, 0);
        let attached = (0..).zip(notes).filter_map(|(at, note)| match note.1 {
            Note::Metadata { kind, node } => Some((at, kind as usize, node)),
            _ => None,
        });
        for (at, kind, _) in attached.clone() {
            self.last_of_kind[kind] = at;
        }
        for (at, kind, node) in attached {
            if self.last_of_kind[kind] == at {
                let kind = self.contents.metadata.kinds.get(kind as u32);
                self.text(", ").metadata_name(kind).text(" !").number(node);
            }
        }
    }

    pub(super) fn metadata(&mut self) {
        let table = &self.contents.metadata;
        let mut named = table.named.clone();
        for annotation in self.kernel_annotations() {
            named.add("nvvm.annotations", self.line_table.extra_node(format_args!("{annotation}")));
        }
        if self.contents.target.is_gpu() {
            named.add(
                "nvvmir.version",
                self.line_table.extra_node(format_args!("!{{i32 2, i32 0}}")),
            );
        }
        self.line_table.name_roots(&mut named);
        self.paragraph(!named.lists.is_empty() || !table.nodes.is_empty());
        for (index, nodes) in (0..).zip(&named.lists) {
            self.metadata_name(named.names.get(index)).text(" = !{");
            self.list(nodes, |printer, &node| printer.text("!").number(node)).text("}\n");
        }
        for (index, members) in (0u32..).zip(&table.nodes) {
            let distinct = is_distinct(members, index);
            self.text("!").number(index).text(if distinct { " = distinct !{" } else { " = !{" });
            self.list(members.iter(), Self::member).text("}\n");
        }
        let extra = std::mem::take(&mut self.line_table.nodes);
        for (index, number) in (0..extra.count()).zip(self.line_table.first_node..) {
            self.text("!").number(number).text(" = ").text(extra.get(index)).text("\n");
        }
    }

    /// The text of each node of `!nvvm.annotations`, the only place where every llc looks.
    fn kernel_annotations(&mut self) -> Vec<String> {
        let mut nodes = Vec::new();
        for kernel in self.contents.functions.iter().filter(|function| function.is_kernel()) {
            for &(key, value) in [("kernel", 1)].iter().chain(&kernel.annotations) {
                let start = self.out.len();
                self.text("!{").ty(kernel.ty.ptr()).text(" ").symbol(&kernel.symbol);
                self.text(", !").quoted(key).text(", i32 ").number(value).text("}");
                nodes.push(self.out.split_off(start));
            }
        }
        nodes
    }

    fn member(&mut self, member: &Member) -> &mut Self {
        match member {
            Member::String(text) => self.text("!").quoted(text.as_bytes()),
            Member::Constant(constant) => self.typed_constant(*constant),
            Member::Node(node) => self.text("!").number(*node),
            Member::Null => self.text("null"),
        }
    }

    #[inline(never)]
    fn metadata_name(&mut self, name: &str) -> &mut Self {
        self.text("!");
        for (index, byte) in name.bytes().enumerate() {
            if is_plain(byte) && !(index == 0 && byte.is_ascii_digit()) {
                self.out.push(byte.into());
            } else {
                write_hex(&mut self.text("\\").out, byte.into(), 2);
            }
        }
        self
    }
}
