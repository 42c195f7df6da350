//! Debug information: LLVM's specialized metadata nodes, and the scopes that instructions lie in.

use rustc_hash::FxHashMap;

use super::id::{FileId, FunctionId, IdSet, IdVec, RecordId, ScopeId};

/// A specialized node, such as `!DIBasicType(name: "int", size: 64)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Record {
    pub kind: &'static str,
    /// Whether it stays apart from equal records. Only such a one can change, and so close a cycle.
    pub is_distinct: bool,
    pub fields: Vec<(&'static str, Field)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Number(i128),
    /// Spelt as it is, such as `DW_TAG_member` or `true`.
    Word(&'static str),
    Text(String),
    /// The name of a source file.
    Path(String),
    Record(RecordId),
    /// A tuple, in which `None` is `null`.
    List(Vec<Option<RecordId>>),
}

impl Record {
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    /// A field, which is added as an empty list if it is missing.
    pub fn field_mut(&mut self, name: &'static str) -> &mut Field {
        let at = self.fields.iter().position(|it| it.0 == name).unwrap_or_else(|| {
            self.fields.push((name, Field::List(Vec::new())));
            self.fields.len() - 1
        });
        &mut self.fields[at].1
    }
}

/// A function or a lexical block, as it lies in the code of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SourceScope {
    pub record: RecordId,
    pub file: FileId,
    /// The location of the call, if this is part of a function that was inlined there.
    pub inlined_at: Option<RecordId>,
    pub function: FunctionId,
    /// Whether an instruction that has no place in the source gets the Rust line that built it.
    pub shows_rust_lines: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DebugTable {
    pub records: IdVec<RecordId, Record>,
    pub(super) uniqued: FxHashMap<Record, RecordId>,
    pub units: Vec<RecordId>,
    pub scopes: IdSet<ScopeId, SourceScope>,
    /// The variable of each parameter of each function, of which LLVM allows only one.
    pub parameters: FxHashMap<(RecordId, u16), RecordId>,
    /// Whether each function that has no scope gets one in `finish`.
    pub wants_line_tables: bool,
    /// Whether files are named without their directories.
    pub base_names: bool,
}

impl DebugTable {
    /// A record that equal ones share.
    pub fn uniqued(&mut self, kind: &'static str, fields: Vec<(&'static str, Field)>) -> RecordId {
        let record = Record { kind, is_distinct: false, fields };
        *self.uniqued.entry(record).or_insert_with_key(|record| self.records.add(record.clone()))
    }

    pub fn distinct(&mut self, kind: &'static str, fields: Vec<(&'static str, Field)>) -> RecordId {
        self.records.add(Record { kind, is_distinct: true, fields })
    }

    pub fn file(&mut self, path: &str) -> Field {
        let (name, directory) = (Field::Path(path.to_owned()), Field::Text(String::new()));
        Field::Record(self.uniqued("DIFile", vec![("filename", name), ("directory", directory)]))
    }

    /// A new compile unit. `emission` says how much of it llc writes out.
    pub fn unit(&mut self, path: &str, language: &'static str, emission: &'static str) -> RecordId {
        let fields = vec![
            ("language", Field::Word(language)),
            ("file", self.file(path)),
            ("producer", Field::Text("llscribe".into())),
            ("isOptimized", Field::Word("true")),
            ("emissionKind", Field::Word(emission)),
        ];
        let unit = self.distinct("DICompileUnit", fields);
        self.units.push(unit);
        unit
    }

    /// The definition of a function of the source. `types` are those of its result and parameters.
    pub fn subprogram(
        &mut self,
        unit: RecordId,
        name: &str,
        (path, line): (&str, u32),
        types: Vec<Option<RecordId>>,
    ) -> RecordId {
        let fields = vec![
            ("name", Field::Text(name.to_owned())),
            ("file", self.file(path)),
            ("line", Field::Number(line.into())),
            ("type", Field::Record(self.subroutine_type(types))),
            ("scopeLine", Field::Number(line.into())),
            ("spFlags", Field::Word("DISPFlagDefinition")),
            ("unit", Field::Record(unit)),
        ];
        self.distinct("DISubprogram", fields)
    }

    pub fn subroutine_type(&mut self, types: Vec<Option<RecordId>>) -> RecordId {
        self.uniqued("DISubroutineType", vec![("types", Field::List(types))])
    }
}
