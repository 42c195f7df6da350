//! Debug information: LLVM's specialized metadata nodes, and the scopes that instructions lie in.

use rustc_hash::FxHashMap;

use super::body::Ref;
use super::id::*;
use super::origin::Caller;

/// A specialized node, such as `!DIBasicType(name: "int", size: 64)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Record {
    pub kind: &'static str,
    /// Whether it stays apart from equal records. Only such a one can change, and so close a cycle.
    pub is_distinct: bool,
    /// Those of a tuple and of a `DIExpression` have no names.
    pub fields: Vec<(&'static str, Field)>,
    /// How many records its text spells out if it stands in place, and 0 if it has a number.
    pub size_in_place: u8,
    /// The line that spelt it out, unless the crate itself made it.
    pub caller: Option<Caller>,
}

/// How many scopes or inlined calls may lie around something. A caller's own can form a cycle.
pub(crate) const MAX_SCOPES: usize = 4096;

/// The kind of a record that is only a list, and that of one which has yet to be defined.
pub(crate) const TUPLE: &str = "";
pub(crate) const UNDEFINED: &str = "undefined";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Number(i128),
    /// Spelt as it is, such as `DW_TAG_member` or `true`.
    Word(&'static str),
    /// The same for a union of flags, or a number of over 128 bits.
    Words(String),
    Text(String),
    /// A string where a node could stand.
    String(String),
    /// The name of a source file.
    Path(String),
    Record(RecordId),
    Node(NodeId),
    Constant(Ref),
    /// A tuple, in which `None` is `null`.
    List(Vec<Option<RecordId>>),
}

impl Record {
    pub fn new(
        kind: &'static str,
        is_distinct: bool,
        fields: Vec<(&'static str, Field)>,
    ) -> Record {
        Record { kind, is_distinct, fields, size_in_place: 0, caller: None }
    }

    /// The record that a field refers to.
    pub fn link(&self, name: &str) -> Option<RecordId> {
        if let Field::Record(id) = self.get(name)? { Some(*id) } else { None }
    }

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

/// What a debug instruction says, besides its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugUse {
    pub kind: DebugUseKind,
    /// A variable or a label.
    pub subject: RecordId,
    /// How the operands give the variable. Only a caller who spells out records has one.
    pub expression: Option<RecordId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DebugUseKind {
    Value,
    /// The operand is the variable's address.
    Declare,
    Label,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DebugTable {
    pub records: IdVec<RecordId, Record>,
    pub(super) uniqued: FxHashMap<Record, RecordId>,
    pub units: Vec<RecordId>,
    pub uses: IdVec<DebugUseId, DebugUse>,
    pub scopes: IdSet<ScopeId, SourceScope>,
    /// The variable of each parameter of each function, of which LLVM allows only one.
    pub parameters: FxHashMap<(RecordId, u16), RecordId>,
    /// Whether each function that has no scope gets one in `finish`.
    pub wants_line_tables: bool,
    /// Whether files are named without their directories.
    pub base_names: bool,
}

impl DebugTable {
    /// The file, the line and the column of a `DILocation`.
    pub fn place_of(&self, location: RecordId) -> Option<(&str, u32, u32)> {
        let location = &self.records[location];
        let file = self.records[location.link("scope")?].link("file")?;
        let Field::Path(path) = self.records[file].get("filename")? else { return None };
        let [line, column] = ["line", "column"].map(|name| match location.get(name) {
            Some(&Field::Number(number)) => number as u32,
            _ => 0,
        });
        Some((path, line, column))
    }

    /// Whether a `DIExpression` names each of its operands, which then come as a list.
    pub fn takes_a_list(&self, expression: RecordId) -> bool {
        self.records[expression].fields.iter().any(|it| it.1 == Field::Word("DW_OP_LLVM_arg"))
    }

    /// A record that equal ones share.
    pub fn uniqued(&mut self, kind: &'static str, fields: Vec<(&'static str, Field)>) -> RecordId {
        let record = Record::new(kind, false, fields);
        *self.uniqued.entry(record).or_insert_with_key(|record| self.records.add(record.clone()))
    }

    pub fn distinct(&mut self, kind: &'static str, fields: Vec<(&'static str, Field)>) -> RecordId {
        self.records.add(Record::new(kind, true, fields))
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
