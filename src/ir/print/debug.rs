//! Debug information: records, and the location of each instruction.

use super::printer::{Printer, is_printable};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn record(&mut self, record: RecordId) -> &mut Self {
        let index = self.data.metadata.nodes.0.len() + record.index();
        self.metadata_number(index)
    }

    pub(super) fn record_body(
        &mut self,
        Record { kind, is_distinct, fields }: &Record,
    ) -> &mut Self {
        self.text_if(*is_distinct, "distinct ").text("!").text(kind).text("(");
        self.list(fields, |it, (name, field)| it.text(name).text(": ").field(field)).text(")")
    }

    fn field(&mut self, field: &Field) -> &mut Self {
        match field {
            Field::Number(number) => self.number(*number),
            Field::Word(word) => self.text(word),
            Field::Text(text) => self.quoted(text),
            Field::Path(path) => self.path(path),
            Field::Record(record) => self.record(*record),
            Field::List(list) => {
                self.text("!{").list(list, |printer, member| match member {
                    Some(record) => printer.record(*record),
                    None => printer.text("null"),
                });
                self.text("}")
            }
        }
    }

    /// Writes where an instruction came from. It is spelt in place, since few instructions share one.
    pub(super) fn location(&mut self, Origin { caller, source }: Origin, function: ScopeId) {
        let data = self.data;
        let scope = data.debug.scopes[source.and_then(|at| at.scope).unwrap_or(function)];
        let own_file = data.files[scope.file].as_str();
        let (file, line, column) = match source {
            Some(at) => (data.files[at.file].as_str(), at.line, at.column),
            None if scope.shows_rust_lines => (caller.file(), caller.line(), caller.column()),
            None => (own_file, 0, 0),
        };
        self.text(", !dbg !DILocation(line: ").number(line);
        self.text(", column: ").number(column.min(u16::MAX.into())).text(", scope: ");
        if file == own_file {
            self.record(scope.record);
        } else {
            self.text("!DILexicalBlockFile(scope: ").record(scope.record);
            self.text(", file: !DIFile(filename: ").path(file);
            self.text(", directory: \"\"), discriminator: 0)");
        }
        if let Some(call) = scope.inlined_at {
            self.text(", inlinedAt: ").record(call);
        }
        self.text(")");
    }

    /// A call of an intrinsic, which LLVM 19 and later read as one of their debug records.
    pub(super) fn debug_value(
        &mut self,
        variable: RecordId,
        is_address: bool,
        value: Ref,
    ) -> &mut Self {
        self.debug_intrinsics[usize::from(is_address)] = true;
        self.text("  call void @").text(DEBUG_INTRINSICS[usize::from(is_address)]);
        self.text("(metadata ").typed(value).text(", metadata ").record(variable);
        self.text(", metadata !DIExpression())")
    }

    pub(super) fn declare_debug_intrinsics(&mut self) {
        for (name, _) in DEBUG_INTRINSICS.iter().zip(self.debug_intrinsics).filter(|it| it.1) {
            self.text("declare void @").text(name).text("(metadata, metadata, metadata)\n");
        }
    }

    fn path(&mut self, path: &str) -> &mut Self {
        let is_bare = self.data.debug.base_names;
        let name = path.rsplit(['/', '\\']).next().filter(|_| is_bare).unwrap_or(path);
        let name = if name.is_empty() { "unnamed" } else { name };
        match is_bare {
            true => self.quoted(name.replace(|c| !is_printable(c), "_")),
            false => self.quoted(name),
        }
    }
}

const DEBUG_INTRINSICS: [&str; 2] = ["llvm.dbg.value", "llvm.dbg.declare"];
