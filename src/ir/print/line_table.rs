//! Line tables: the origins of instructions, spelt as debug information.

use super::printer::{Printer, is_printable};
use crate::ir::data::*;

/// The numbers of the nodes of a function and of the file that it starts in.
#[derive(Clone, Copy)]
pub(super) struct DebugScope {
    subprogram: usize,
    file: usize,
}

impl Printer<'_> {
    /// The nodes that the module's named lists must hold, if it has line tables.
    pub(super) fn debug_roots(&mut self) -> Option<[(&'static str, NodeId); 2]> {
        let unit = self.compile_unit()?;
        let version = self.debug_node("!{i32 2, !\"Debug Info Version\", i32 3}".into());
        Some([("llvm.dbg.cu", NodeId::new(unit)), (MODULE_FLAGS, NodeId::new(version))])
    }

    /// Writes what a definition says of itself, if the module has line tables.
    pub(super) fn subprogram(&mut self, function: &FunctionData) -> Option<DebugScope> {
        let unit = self.compile_unit()?;
        let source =
            function.body()?.insts.iter().find_map(|it| self.data.origins[it.origin].source);
        let (file, line, _) = self.position(Origin { caller: function.caller, source });
        let ty = self.debug_node("!DISubroutineType(types: !{})".into());
        let start = self.out.len();
        let name = self.quoted(&function.symbol).out.split_off(start);
        let name = String::from_utf8_lossy(&name);
        let subprogram = self.debug_node(format!(
            "distinct !DISubprogram(name: {name}, file: !{file}, line: {line}, type: !{ty}, \
             scopeLine: {line}, spFlags: DISPFlagDefinition, unit: !{unit})"
        ));
        self.text(" !dbg !").number(subprogram);
        Some(DebugScope { subprogram, file })
    }

    pub(super) fn location(&mut self, origin: Origin, within: DebugScope) {
        let ((file, line, column), mut scope) = (self.position(origin), within.subprogram);
        if file != within.file {
            scope = self.debug_node(format!(
                "!DILexicalBlockFile(scope: !{scope}, file: !{file}, discriminator: 0)"
            ));
        }
        let column = column.min(u16::MAX.into());
        let node = self
            .debug_node(format!("!DILocation(line: {line}, column: {column}, scope: !{scope})"));
        self.text(", !dbg !").number(node);
    }

    fn compile_unit(&mut self) -> Option<usize> {
        let directives_only = self.data.line_tables?.directives_only;
        let kind = if directives_only { "DebugDirectivesOnly" } else { "LineTablesOnly" };
        let file = self.file(&self.data.name);
        Some(self.debug_node(format!(
            "distinct !DICompileUnit(language: DW_LANG_C99, file: !{file}, \
             producer: \"llscribe\", isOptimized: true, emissionKind: {kind})"
        )))
    }

    /// The file's node, the line and the column: in the user's source, or else in the Rust program.
    fn position(&mut self, Origin { caller, source }: Origin) -> (usize, u32, u32) {
        match source {
            Some(at) => (self.file(&self.data.files[at.file]), at.line, at.column),
            None => (self.file(caller.file()), caller.line(), caller.column()),
        }
    }

    fn file(&mut self, path: &str) -> usize {
        let base_names = self.data.line_tables.is_some_and(|tables| tables.base_names);
        let name = path.rsplit(['/', '\\']).next().filter(|_| base_names).unwrap_or(path);
        let name =
            if name.is_empty() { "unnamed" } else { name }.replace(|c| !is_printable(c), "_");
        self.debug_node(format!("!DIFile(filename: \"{name}\", directory: \"\")"))
    }

    /// The number of the node with this text.
    fn debug_node(&mut self, text: String) -> usize {
        self.data.metadata.nodes.0.len() + self.debug_nodes.insert_full(text).0
    }
}
