//! LLVM's specialized metadata nodes, spelt out field by field, and the instructions that use them.

use itertools::Itertools;

use super::builder::Builder;
use super::metadata::{Metadata, MetadataItem};
use super::module::Module;
use super::value::{Owner, Value};
use crate::ir::data::*;
use crate::ir::rules::{FieldRule, Form, Keyword, KindRule};

/// The most records that one may spell out in place, itself included.
const MAX_IN_PLACE: u32 = 16;

type Fields = Vec<(&'static str, Field)>;

/// A node such as `!DIBasicType(name: "int", size: 32)`, for what [`DebugInfo`](crate::debug::DebugInfo)
/// cannot say.
///
/// Its kind, its fields and what they hold are checked. What the target's LLVM is too old for becomes
/// its older equal, or is left out.
///
/// ```
/// use llscribe::debug::Specialized;
/// use llscribe::{MetadataItem, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// let (node, size) = (module.declare_metadata(), MetadataItem::Number(32));
/// module.define_metadata(node, Specialized::new("DIBasicType", &[("name", "int".into()), ("size", size)]));
/// assert!(module.finish()?.to_string().ends_with("!0 = !DIBasicType(name: \"int\", size: 32)\n"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Specialized<'a> {
    kind: &'a str,
    fields: &'a [(&'a str, MetadataItem<'a>)],
    is_distinct: bool,
}

impl<'a> Specialized<'a> {
    /// The empty kind is a tuple. Its fields, and those of a `DIExpression`, have empty names.
    pub fn new(kind: &'a str, fields: &'a [(&'a str, MetadataItem<'a>)]) -> Specialized<'a> {
        Specialized { kind, fields, is_distinct: false }
    }

    /// Keeps LLVM from merging it with an equal node.
    pub fn distinct(self) -> Specialized<'a> {
        Specialized { is_distinct: true, ..self }
    }
}

/// # Specialized metadata
impl Module {
    /// A node that can be used before [`define_metadata`](Self::define_metadata) says what it holds.
    #[track_caller]
    pub fn declare_metadata(&self) -> Metadata {
        let record =
            Record { caller: Some(self.caller()), ..Record::new(UNDEFINED, false, Vec::new()) };
        self.add_record(record)
    }

    /// Says what a declared node holds.
    #[track_caller]
    pub fn define_metadata(&self, node: Metadata, definition: Specialized<'_>) {
        self.attempt("define_metadata", || {
            let (id, record) = (self.node_id(node)?.record(), self.checked_record(definition)?);
            let records = &mut self.data.borrow_mut().debug.records;
            let id = id
                .filter(|&id| records[id].kind == UNDEFINED)
                .ok_or("the node is defined already")?;
            records[id] = record;
            Ok(())
        });
    }

    /// A node that is spelt where it is used, unless it is distinct or large.
    #[track_caller]
    pub fn specialized(&self, definition: Specialized<'_>) -> Metadata {
        let record = self.attempt("specialized", || self.checked_record(definition));
        let Some(mut record) = record else {
            return Metadata { owner: Owner::NOBODY, id: MetadataId::Record(Id::new(0)) };
        };
        let size_of = |(_, field): &(_, Field)| match *field {
            Field::Record(id) => self.data.borrow().debug.records[id].size_in_place.into(),
            _ => 0,
        };
        let size = record.fields.iter().map(size_of).fold(1, u32::saturating_add);
        record.size_in_place =
            if record.is_distinct || size > MAX_IN_PLACE { 0 } else { size as u8 };
        self.add_record(record)
    }

    fn add_record(&self, record: Record) -> Metadata {
        let id = MetadataId::Record(self.data.borrow_mut().debug.records.add(record));
        Metadata { owner: self.owner, id }
    }

    fn checked_record(
        &self,
        Specialized { kind, fields, is_distinct }: Specialized<'_>,
    ) -> Checked<Record> {
        let (kind, fields) = match kind {
            TUPLE => (
                TUPLE,
                fields.iter().map(|it| Ok(("", self.any_field(&it.1)?))).collect::<Checked<_>>()?,
            ),
            "DIExpression" => ("DIExpression", operations(fields)?),
            _ => {
                let rule = KindRule::of(kind)
                    .ok_or_else(|| format!("`{kind}` is no kind of node that is supported"))?;
                ensure!(
                    rule.since <= self.target().llvm(),
                    "{kind} needs a target with_llvm({})",
                    rule.since
                );
                (rule.name, self.named_fields(rule, fields)?)
            }
        };
        let mut record =
            Record { caller: Some(self.caller()), ..Record::new(kind, is_distinct, fields) };
        check_whole(&record)?;
        // LLVM 14 has no variables without names, such as those of string literals.
        if kind == "DIGlobalVariable" && self.target().llvm() < 15 && record.get("name").is_none() {
            *record.field_mut("name") = Field::Text(".unnamed".into());
        }
        Ok(record)
    }

    fn named_fields(&self, kind: &KindRule, given: &[(&str, MetadataItem<'_>)]) -> Checked<Fields> {
        let (mut fields, mut seen) = (Vec::with_capacity(given.len()), 0u32);
        for (name, item) in given {
            let found = kind.fields.iter().find_position(|it| it.name == *name);
            let Some((index, rule)) = found else { bail!("{} has no field `{name}`", kind.name) };
            ensure!(seen >> index & 1 == 0, "the field `{name}` comes twice");
            seen |= 1 << index;
            let field = self.field(rule, item)?;
            fields.extend(
                field.filter(|_| rule.since <= self.target().llvm()).map(|it| (rule.name, it)),
            );
        }
        let mut missing =
            kind.fields.iter().enumerate().filter(|(at, it)| it.is_required && seen >> at & 1 == 0);
        missing
            .next()
            .map_or(Ok(fields), |(_, it)| bail!("{} needs the field `{}`", kind.name, it.name))
    }

    /// `None` if the target's LLVM has no word for it.
    fn field(&self, rule: &FieldRule, item: &MetadataItem<'_>) -> Checked<Option<Field>> {
        use MetadataItem::*;
        let misfit = || format!("the field `{}` cannot hold {}", rule.name, describe(item));
        let spelt = |word: &str, group| {
            let known =
                self::Keyword::of(word).filter(|it| it.group == group).ok_or_else(misfit)?;
            Checked::Ok(known.spelt_for(self.target().llvm()))
        };
        Ok(Some(match (rule.form, *item) {
            (Form::Text, String(text)) => Field::Text(text.into()),
            (Form::Path, String(path)) => Field::Path(path.into()),
            (Form::Number(least, most, _), Number(it)) if (least..=most).contains(&it) => {
                Field::Number(it)
            }
            (Form::Keyword(_, Some(most)), Number(it)) if (0..=most).contains(&it) => {
                Field::Number(it)
            }
            (Form::Flags(_), Number(it @ 0..=0xffff_ffff)) | (Form::Integer, Number(it)) => {
                Field::Number(it)
            }
            (Form::Integer, Keyword(digits))
                if digits.parse::<u128>().is_ok() && !digits.starts_with('+') =>
            {
                Field::Words(digits.into())
            }
            (Form::Keyword(group, _), Keyword(word)) => {
                return Ok(spelt(word, group)?.map(Field::Word));
            }
            (Form::Flags(group), Keyword(word)) if !word.contains('|') => {
                return Ok(spelt(word, group)?.map(Field::Word));
            }
            (Form::Flags(group), Keyword(words)) => {
                let words: Vec<_> = words
                    .split('|')
                    .map(|it| spelt(it.trim(), group))
                    .flatten_ok()
                    .try_collect()?;
                return Ok((!words.is_empty()).then(|| Field::Words(words.join(" | "))));
            }
            (Form::Node(_) | Form::Number(.., true), Node(_) | Null) => self.any_field(item)?,
            (Form::Any, Node(_) | Null | Value(_) | String(_)) => self.any_field(item)?,
            _ => return Err(misfit()),
        }))
    }

    fn any_field(&self, item: &MetadataItem<'_>) -> Checked<Field> {
        Ok(match self.member(item)? {
            Member::String(text) => Field::String(text.into()),
            Member::Constant(constant) => Field::Constant(constant),
            Member::Node(node) => Field::Node(node),
            Member::Record(record) => Field::Record(record),
            Member::Null => Field::Word("null"),
            Member::Itself(_) => {
                bail!("a specialized node refers to itself by its handle: use declare_metadata")
            }
        })
    }
}

fn describe(item: &MetadataItem<'_>) -> String {
    match item {
        MetadataItem::String(_) => "a string".into(),
        MetadataItem::Value(value) => format!("a constant {}", value.ty),
        MetadataItem::Node(_) | MetadataItem::Itself => "a node".into(),
        MetadataItem::Null => "null".into(),
        MetadataItem::Number(number) => number.to_string(),
        MetadataItem::Keyword(word) => format!("`{}`", word.escape_debug()),
    }
}

/// The operations of a `DIExpression`, each followed by its arguments.
fn operations(given: &[(&str, MetadataItem<'_>)]) -> Checked<Fields> {
    let (mut fields, mut due) = (Vec::with_capacity(given.len()), 0);
    for (_, item) in given {
        let word = if let MetadataItem::Keyword(word) = item { Keyword::of(word) } else { None };
        let arguments = word.and_then(|it| it.group.strip_prefix("operation")?.parse().ok());
        let field = match (word, *item, arguments) {
            (Some(word), _, Some(_)) if due == 0 => Field::Word(&word.word),
            (Some(word), ..) if due > 0 && word.group == "encoding" => Field::Word(&word.word),
            (_, MetadataItem::Number(it), _) if due > 0 && u64::try_from(it).is_ok() => {
                Field::Number(it)
            }
            _ => bail!("an expression cannot hold {} here", describe(item)),
        };
        due = arguments.unwrap_or_else(|| due - 1);
        fields.push(("", field));
    }
    require!(due == 0, "the expression's last operation lacks an argument").map(|()| fields)
}

/// The rules that concern more than one field.
fn check_whole(record: &Record) -> Checked {
    let (kind, is) = (record.kind, |name, word| record.get(name) == Some(&Field::Word(word)));
    let is_definition = || match record.get("spFlags") {
        Some(Field::Word(words)) => words.contains("Definition"),
        Some(Field::Words(words)) => words.contains("Definition"),
        Some(&Field::Number(bits)) => bits & 8 != 0,
        _ => !is("isDefinition", "false"),
    };
    match kind {
        "DICompileUnit" => require!(
            record.is_distinct && !is("file", "null"),
            "a {kind} is distinct, and has a file"
        ),
        "DISubprogram" => require!(
            record.is_distinct || !is_definition(),
            "a {kind} that is a definition must be distinct"
        ),
        "DIFile" => require!(
            has_a_fitting_checksum(record),
            "a checksum comes with its kind, and has the hexadecimal digits of that"
        ),
        "DIGlobalVariable" => require!(
            record.get("name") != Some(&Field::Text(String::new())),
            "the name of a {kind} cannot be empty"
        ),
        "DIEnumerator" => {
            let is_negative = matches!(record.get("value"), Some(Field::Number(..0)));
            require!(
                !is_negative || !is("isUnsigned", "true"),
                "an unsigned enumerator cannot be negative"
            )
        }
        "DILocation" | "DILexicalBlock" | "DILexicalBlockFile" | "DILocalVariable" | "DILabel" => {
            require!(!is("scope", "null"), "a {kind} needs a scope")
        }
        "DIGlobalVariableExpression" => {
            require!(!is("var", "null") && !is("expr", "null"), "a {kind} holds no null")
        }
        _ => Ok(()),
    }
}

fn has_a_fitting_checksum(file: &Record) -> bool {
    let digits = match file.get("checksumkind") {
        Some(Field::Word("CSK_MD5")) => 32,
        Some(Field::Word("CSK_SHA1")) => 40,
        Some(_) => 64,
        None => return file.get("checksum").is_none(),
    };
    matches!(file.get("checksum"), Some(Field::Text(it))
        if it.len() == digits && it.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// # Specialized metadata
impl Builder<'_> {
    /// Gives what is built next a `DILocation`, or none. It takes the place of
    /// [`set_location`](Self::set_location), in a function to which a `DISubprogram` is
    /// [attached](Module::attach_to).
    #[track_caller]
    pub fn set_debug_location(&self, location: Option<Metadata>) {
        let record = location.map(|it| self.record_of_kind(it, "DILocation")).transpose();
        let place = self.checked("set_debug_location", record).flatten().map(SourcePlace::Record);
        if self.source.replace(place) != place {
            self.become_innermost();
        }
    }

    /// Says that from here on a `DILocalVariable` is what a `DIExpression` makes of some values. There is
    /// one, unless the expression names them with `DW_OP_LLVM_arg`.
    #[track_caller]
    pub fn debug_value(&self, values: &[Value], variable: Metadata, expression: Metadata) {
        self.attempt("debug_value", || {
            self.describe_variable(DebugUseKind::Value, values, variable, expression)
        });
    }

    /// Like [`debug_value`](Self::debug_value), for the address that a variable has in all of its scope.
    #[track_caller]
    pub fn debug_declare(&self, address: Value, variable: Metadata, expression: Metadata) {
        self.attempt("debug_declare", || {
            self.describe_variable(DebugUseKind::Declare, &[address], variable, expression)
        });
    }

    /// Says that a `DILabel` stands here.
    #[track_caller]
    pub fn debug_label(&self, label: Metadata) {
        self.attempt("debug_label", || {
            let subject = self.located(label, "DILabel")?;
            self.emit_debug_use(
                DebugUse { kind: DebugUseKind::Label, subject, expression: None },
                &[],
            )
        });
    }

    pub(crate) fn emit_debug_use(&self, it: DebugUse, operands: &[Value]) -> Checked<Value> {
        let id = self.data.borrow_mut().debug.uses.add(it);
        self.emit(Op::DebugValue(id), VOID, operands)
    }

    fn describe_variable(
        &self,
        kind: DebugUseKind,
        values: &[Value],
        variable: Metadata,
        expression: Metadata,
    ) -> Checked<Value> {
        let (subject, id) = (
            self.located(variable, "DILocalVariable")?,
            self.record_of_kind(expression, "DIExpression")?,
        );
        let data = self.data.borrow();
        ensure!(
            values.len() == 1 || data.debug.takes_a_list(id),
            "the expression takes one value, not {}",
            values.len()
        );
        let is_too_new = |(_, field): &(_, Field)| match field {
            Field::Word(word) => {
                Keyword::of(word).is_some_and(|it| it.since > self.target().llvm())
            }
            _ => false,
        };
        let is_readable = !data.debug.records[id].fields.iter().any(is_too_new);
        drop(data);
        if is_readable {
            return self.emit_debug_use(DebugUse { kind, subject, expression: Some(id) }, values);
        }
        // A debugger then says that the variable is optimised out, and shows no stale value.
        self.emit_debug_use(DebugUse { kind, subject, expression: None }, &[self.undef(PTR)])
    }

    /// A variable or a label, which an instruction can describe only where it has a location.
    fn located(&self, node: Metadata, kind: &str) -> Checked<RecordId> {
        let is_located = matches!(self.source.get(), Some(SourcePlace::Record(_)));
        require!(is_located, "needs a debug location").and(self.record_of_kind(node, kind))
    }

    fn record_of_kind(&self, node: Metadata, kind: &str) -> Checked<RecordId> {
        let id = self.node_id(node)?.record();
        let id = id.filter(|&id| self.data.borrow().debug.records[id].kind == kind);
        id.ok_or_else(|| format!("the node must be a {kind}"))
    }
}
