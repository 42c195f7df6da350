//! Debug information: records, and the location of each instruction.

use super::printer::{Printer, is_printable};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn record(&mut self, id: RecordId) -> &mut Self {
        match &self.data.debug.records[id] {
            Record { size_in_place: 0, .. } => {
                self.metadata_number(self.data.metadata.nodes.0.len() + id.index())
            }
            record => self.record_body(record),
        }
    }

    pub(super) fn record_body(
        &mut self,
        Record { kind, is_distinct, fields, .. }: &Record,
    ) -> &mut Self {
        let (open, close) = if *kind == TUPLE { ("{", "}") } else { ("(", ")") };
        self.text_if(*is_distinct, "distinct ").text("!").text(kind).text(open);
        self.list(fields, |it, (name, field)| {
            it.text(name).text_if(!name.is_empty(), ": ").field(field)
        });
        self.text(close)
    }

    fn field(&mut self, field: &Field) -> &mut Self {
        match field {
            Field::Number(number) => self.number(*number),
            Field::Word(word) => self.text(word),
            Field::Words(words) => self.text(words),
            Field::Text(text) => self.quoted(text),
            Field::String(text) => self.text("!").quoted(text),
            Field::Node(node) => self.node(*node),
            Field::Constant(constant) => self.typed(*constant),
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
    pub(super) fn location(
        &mut self,
        Origin { caller, source }: Origin,
        function: Option<ScopeId>,
    ) {
        let (source, function) = match (source, function) {
            (Some(SourcePlace::Record(it)), _) => {
                self.text(", !dbg ").record(it);
                return;
            }
            (_, Some(function)) => (source.and_then(SourcePlace::line), function),
            (_, None) => return,
        };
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
    pub(super) fn debug_value(&mut self, id: DebugUseId, values: &[Ref]) -> &mut Self {
        let DebugUse { kind, subject, expression } = self.data.debug.uses[id];
        self.debug_intrinsics[kind as usize] = true;
        self.text("  call void @").text(DEBUG_INTRINSICS[kind as usize].0).text("(metadata ");
        if kind == DebugUseKind::Label {
            return self.record(subject).text(")");
        }
        let is_list = expression.is_some_and(|it| self.data.debug.takes_a_list(it));
        self.text_if(is_list, "!DIArgList(")
            .list(values.iter().copied(), Self::typed)
            .text_if(is_list, ")");
        self.text(", metadata ").record(subject).text(", metadata ");
        match expression {
            Some(expression) => self.record(expression).text(")"),
            None => self.text("!DIExpression())"),
        }
    }

    pub(super) fn declare_debug_intrinsics(&mut self) {
        for ((name, count), _) in
            DEBUG_INTRINSICS.into_iter().zip(self.debug_intrinsics).filter(|it| it.1)
        {
            self.text("declare void @")
                .text(name)
                .text("(")
                .list(0..count, |it, _| it.text("metadata"));
            self.text(")\n");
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

/// The name and the number of parameters for each [`DebugUseKind`].
const DEBUG_INTRINSICS: [(&str, usize); 3] =
    [("llvm.dbg.value", 3), ("llvm.dbg.declare", 3), ("llvm.dbg.label", 1)];
