//! Line tables, and the numbering of the metadata nodes that the printer itself makes.

use std::fmt;

use super::Printer;
use super::spelling::printable;
use crate::ir::body::{Body, Inst, Note};
use crate::ir::error::Origin;
use crate::ir::function::FunctionData;
use crate::ir::metadata::{MODULE_FLAGS, NamedLists};
use crate::ir::module::Contents;
use crate::ir::strings::StringSet;

pub(super) struct LineTable {
    /// The text of the extra nodes, which follow the module's own.
    pub nodes: StringSet,
    pub first_node: u32,
    /// The compile unit, if there are line tables.
    unit: Option<u32>,
    /// The current function's subprogram, and the file that it is in.
    subprogram: (u32, u32),
}

impl LineTable {
    pub fn new(contents: &Contents) -> LineTable {
        let mut table = LineTable {
            first_node: contents.metadata.nodes.len() as u32,
            nodes: StringSet::default(),
            unit: None,
            subprogram: (0, 0),
        };
        if contents.line_tables {
            // With anything more than directives, ptxas would compile for debugging.
            let kind =
                if contents.target.is_gpu() { "DebugDirectivesOnly" } else { "LineTablesOnly" };
            let file = table.file(contents, &contents.name);
            table.unit = Some(table.extra_node(format_args!(
                "distinct !DICompileUnit(language: DW_LANG_C99, file: !{file}, \
                 producer: \"llscribe\", isOptimized: true, emissionKind: {kind})"
            )));
        }
        table
    }

    /// The number of the node with this text.
    #[inline(never)]
    pub fn extra_node(&mut self, text: fmt::Arguments<'_>) -> u32 {
        self.first_node + self.nodes.insert(&fmt::format(text)).0
    }

    pub fn name_roots(&mut self, lists: &mut NamedLists) {
        if let Some(unit) = self.unit {
            lists.add("llvm.dbg.cu", unit);
            let version =
                self.extra_node(format_args!("!{{i32 2, !\"Debug Info Version\", i32 3}}"));
            lists.add(MODULE_FLAGS, version);
        }
    }

    fn file(&mut self, contents: &Contents, path: &str) -> u32 {
        // Given a directory, llc 14 writes a `.file` directive that ptxas refuses.
        let name = path.rsplit(['/', '\\']).next().filter(|_| contents.target.is_gpu());
        let name = printable(name.unwrap_or(path));
        let name = if name.is_empty() { "unnamed" } else { &name };
        self.extra_node(format_args!("!DIFile(filename: \"{name}\", directory: \"\")"))
    }
}

impl Printer<'_> {
    pub(super) fn subprogram(&mut self, function: &FunctionData, body: &Body) -> &mut Self {
        let Some(unit) = self.line_table.unit else { return self };
        let (file, line, _) = self.source(function.origin, &body.notes);
        let ty = self.line_table.extra_node(format_args!("!DISubroutineType(types: !{{}})"));
        let mut name = String::new();
        super::write_quoted(&mut name, function.symbol.as_bytes());
        let node = self.line_table.extra_node(format_args!(
            "distinct !DISubprogram(name: {name}, file: !{file}, line: {line}, type: !{ty}, \
             scopeLine: {line}, spFlags: DISPFlagDefinition, unit: !{unit})"
        ));
        self.line_table.subprogram = (node, file);
        self.text(" !dbg !").number(node)
    }

    #[inline]
    pub(super) fn location(&mut self, inst: &Inst, notes: &[(u32, Note)]) -> &mut Self {
        if self.line_table.unit.is_some() { self.line(inst, notes) } else { self }
    }

    #[inline(never)]
    fn line(&mut self, inst: &Inst, notes: &[(u32, Note)]) -> &mut Self {
        let (file, line, column) = self.source(self.contents.origin(inst), notes);
        let table = &mut self.line_table;
        let (mut scope, own_file) = table.subprogram;
        if file != own_file {
            scope = table.extra_node(format_args!(
                "!DILexicalBlockFile(scope: !{scope}, file: !{file}, discriminator: 0)"
            ));
        }
        let column = column.min(u16::MAX.into());
        let node = table.extra_node(format_args!(
            "!DILocation(line: {line}, column: {column}, scope: !{scope})"
        ));
        self.text(", !dbg !").number(node)
    }

    /// The file's node, the line and the column of the first location noted, or else of the origin.
    fn source(&mut self, origin: Origin, notes: &[(u32, Note)]) -> (u32, u32, u32) {
        let given = notes.iter().find_map(|note| match note.1 {
            Note::Location(at) => Some((self.contents.files.get(at.file), at.line, at.column)),
            _ => None,
        });
        let (path, line, column) = given.unwrap_or((origin.file(), origin.line(), origin.column()));
        (self.line_table.file(self.contents, path), line, column)
    }
}
