//! Parses the `name=value` pairs after an instruction's operands.
//!
//! A value's syntax depends on the operation, so the first pass only records where each value is.
//! The operation then asks for those that it knows, and any that are left must be ignorable.

use std::ops::Range;
use std::str::FromStr;

use super::cursor::{Cursor, Lists, Parsed};
use super::lexer::{name, word};
use super::reader::Reader;
use crate::hlo::error::Error;
use crate::hlo::id::ComputationId;

/// Attributes that cannot change a result: annotations, and hints that any correct result meets.
const IGNORABLE: &[&str] = &[
    "backend_config",
    "control-predecessors",
    "conv_kind",
    "convolution_kind",
    "execution_thread",
    "frontend_attributes",
    "indices_are_sorted",
    "inferred_dimension",
    "is_composite",
    "is_stable",
    "kind",
    "metadata",
    "operand_precision",
    "origin",
    "original_value",
    "outer_dimension_partitions",
    "output_to_operand_aliasing",
    "parameter_replication",
    "result_accuracy",
    "sharding",
    "statistics",
];

/// Attributes whose value is one computation.
const CALLEES: &[&str] = &[
    "body",
    "calls",
    "condition",
    "false_computation",
    "scatter",
    "select",
    "to_apply",
    "true_computation",
];

/// More than any operation has. It bounds the quadratic search for duplicates.
const MAX_ATTRIBUTES: usize = 64;

struct Attribute<'a> {
    name: &'a str,
    start: usize,
    value: Cursor<'a>,
    /// Where the token after the value starts.
    next: usize,
    callees: Vec<ComputationId>,
}

/// The attributes that the operation has not asked for yet.
pub struct Attributes<'a> {
    unread: Vec<Attribute<'a>>,
    cursor: Cursor<'a>,
    opcode: &'a str,
    opcode_span: Range<usize>,
}

impl<'a> Reader<'a> {
    /// Records where each value is. Callees are parsed now, since they may be written inline.
    pub fn attributes(&mut self, attributes: &mut Attributes<'a>) -> Parsed<()> {
        while self.cursor.eat(",") {
            let start = self.cursor.offset();
            let name = self.cursor.token("an attribute", word)?;
            if attributes.has(name) {
                return self.cursor.fail(start, format!("`{name}` is given twice"));
            } else if attributes.unread.len() == MAX_ATTRIBUTES {
                return self.cursor.fail(start, "too many attributes");
            }
            self.cursor.expect("=")?;
            let value = self.cursor;
            let callees = match name {
                "branch_computations" => self.list(["{", "}"], Self::callee)?,
                _ if CALLEES.contains(&name) => vec![self.callee()?],
                _ => self.cursor.skip_value().map(|()| Vec::new())?,
            };
            attributes.unread.push(Attribute {
                name,
                start,
                value,
                next: self.cursor.offset(),
                callees,
            });
        }
        Ok(())
    }

    fn callee(&mut self) -> Parsed<ComputationId> {
        let start = self.cursor.offset();
        if self.cursor.at("{") {
            return self.nested(|reader| reader.body("", start..start + 1));
        }
        let name = self.cursor.token("the name of a computation", name)?;
        match self.computations.get(name) {
            Some(&id) => Ok(id),
            None => {
                self.cursor.fail(start, format!("no computation named `{name}` is defined above"))
            }
        }
    }
}

impl<'a> Attributes<'a> {
    pub fn new(cursor: Cursor<'a>, opcode: &'a str, opcode_span: Range<usize>) -> Self {
        Attributes { unread: Vec::new(), cursor, opcode, opcode_span }
    }

    /// An error that points at the operation.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.cursor.error(self.opcode_span.clone(), message)
    }

    pub fn has(&self, name: &str) -> bool {
        self.unread.iter().any(|attribute| attribute.name == name)
    }

    fn remove(&mut self, name: &str) -> Option<Attribute<'a>> {
        let position = self.unread.iter().position(|attribute| attribute.name == name)?;
        Some(self.unread.remove(position))
    }

    fn missing(&self, name: &str) -> Error {
        self.error(format!("{}: the attribute `{name}` is missing", self.opcode))
    }

    /// Takes an attribute, and parses its whole value with `read`.
    pub fn optional<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let Some(Attribute { mut value, next, .. }) = self.remove(name) else { return Ok(None) };
        let output = read(&mut value)?;
        if value.offset() != next {
            return Err(value.expected(&format!("the end of `{name}`")));
        }
        Ok(Some(output))
    }

    pub fn required<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'a>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.optional(name, read)?.ok_or_else(|| self.missing(name))
    }

    pub fn integer<T: FromStr>(&mut self, name: &str) -> Parsed<T> {
        self.required(name, Cursor::integer)
    }

    pub fn integers<T: FromStr>(&mut self, name: &str) -> Parsed<Vec<T>> {
        self.required(name, Cursor::integers)
    }

    pub fn integers_or_empty(&mut self, name: &str) -> Parsed<Vec<usize>> {
        Ok(self.optional(name, Cursor::integers)?.unwrap_or_default())
    }

    pub fn flag(&mut self, name: &str) -> Parsed<Option<bool>> {
        self.optional(name, |cursor| cursor.choice(&[("true", true), ("false", false)]))
    }

    pub fn callees(&mut self, name: &str) -> Parsed<Vec<ComputationId>> {
        self.remove(name).map(|attribute| attribute.callees).ok_or_else(|| self.missing(name))
    }

    pub fn callee(&mut self, name: &str) -> Parsed<ComputationId> {
        self.callees(name)?.pop().ok_or_else(|| self.missing(name))
    }

    pub fn ignore_rest(&mut self) {
        self.unread.clear();
    }

    /// Refuses any attribute that was not asked for, unless it is ignorable.
    pub fn finish(&self) -> Parsed<()> {
        let unknown = self.unread.iter().find(|attribute| !IGNORABLE.contains(&attribute.name));
        let Some(&Attribute { name, start, .. }) = unknown else { return Ok(()) };
        let message = format!(
            "{}: the attribute `{name}` is not supported and could change the result; \
             remove it if it does not",
            self.opcode
        );
        Err(self.cursor.error(start..start + name.len(), message))
    }
}
