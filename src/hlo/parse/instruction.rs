//! Parses a computation's body: its instructions, their operands and their constants.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::canonicalise::Canonicaliser;
use super::cursor::{Lists, Parsed};
use super::lexer::{name, word};
use super::reader::Reader;
use super::refusals;
use crate::array::Shape;
use crate::hlo::draft::ComputationDraft;
use crate::hlo::id::{ComputationId, InstructionId};
use crate::hlo::op::Op;
use crate::hlo::value_shape::ValueShape;

/// The computation being read.
struct Scope<'a> {
    draft: ComputationDraft,
    names: FxHashMap<&'a str, InstructionId>,
}

impl<'a> Reader<'a> {
    /// Reads instructions in braces. Errors about them as a whole point at `name_span`.
    pub fn body(&mut self, name: &str, name_span: Range<usize>) -> Parsed<ComputationId> {
        self.cursor.expect("{")?;
        let mut scope = Scope { draft: self.module.start(), names: FxHashMap::default() };
        let (mut root, mut last) = (None, None);
        while !self.cursor.eat("}") {
            let start = self.cursor.offset();
            let is_root = !self.cursor.at_word_before("=") && self.cursor.eat_word("ROOT");
            if is_root && root.is_some() {
                return self.cursor.fail(start, "the computation already has a ROOT");
            }
            last = Some(self.definition(&mut scope)?);
            root = if is_root { last } else { root };
        }
        let root = root.or(last).ok_or_else(|| "the computation has no instructions".to_owned());
        let added = root.and_then(|root| self.module.add(name, scope.draft, root));
        added.map_err(|message| self.cursor.error(name_span, message))
    }

    /// Reads `name = ...`.
    fn definition(&mut self, scope: &mut Scope<'a>) -> Parsed<InstructionId> {
        let (start, line) = (self.cursor.offset(), self.line());
        let name = self.cursor.token("an instruction or `}`", name)?;
        if scope.names.contains_key(name) {
            return self
                .cursor
                .fail(start, format!("there is already an instruction named `{name}`"));
        }
        self.cursor.expect("=")?;
        let first = scope.draft.instructions.len();
        let stated = self.optional_shape()?;
        let id = self.expression(scope, stated, true)?;
        // One line of text may have become several instructions.
        for added in &mut scope.draft.instructions[first..] {
            added.line = Some(line);
        }
        name.clone_into(&mut scope.draft.instructions[id.index()].name);
        scope.names.insert(name, id);
        Ok(id)
    }

    /// Reads `opcode(operands), attributes`. An expression that is itself an operand has no
    /// attributes, since a comma there starts the next operand.
    fn expression(
        &mut self,
        scope: &mut Scope<'a>,
        stated: Option<ValueShape>,
        has_attributes: bool,
    ) -> Parsed<InstructionId> {
        let start = self.cursor.offset();
        let opcode = self.cursor.token("an operation", word)?;
        if let Some(refusal) = refusals::operation(opcode) {
            return self.cursor.fail(start, refusal);
        }
        let mut attributes = Attributes::new(self.cursor, opcode, self.cursor.since(start));
        let (op, operands) = self.arguments(scope, opcode, stated.as_ref(), &attributes)?;
        if has_attributes {
            self.attributes(&mut attributes)?;
        }
        let first = operands.first().map(|id| &scope.draft.instructions[id.index()].shape);
        let element = first.and_then(ValueShape::as_array).map(Shape::element);
        let op = op.map_or_else(|| attributes.operation(opcode, element), Ok)?;
        let is_product = matches!(op, Op::Dot(_) | Op::Convolution(_));
        let rounding = if is_product { attributes.operand_rounding()? } else { None };
        attributes.finish()?;
        self.has_bitcast |= op == Op::Bitcast;
        let mut canonicaliser = Canonicaliser { module: &mut self.module, draft: &mut scope.draft };
        let operands = canonicaliser.round_operands(operands, rounding);
        let added = operands.and_then(|operands| canonicaliser.add(op, operands, stated));
        added.map_err(|message| attributes.error(message))
    }

    /// Reads what is in the parentheses. For `parameter` and `constant`, that also gives the `Op`.
    fn arguments(
        &mut self,
        scope: &mut Scope<'a>,
        opcode: &str,
        stated: Option<&ValueShape>,
        attributes: &Attributes<'a>,
    ) -> Parsed<(Option<Op>, Vec<InstructionId>)> {
        if opcode != "parameter" && opcode != "constant" {
            return Ok((None, self.list(["(", ")"], |reader| reader.operand(scope))?));
        }
        self.cursor.expect("(")?;
        let (op, operands) = match stated {
            _ if opcode == "parameter" => (Op::Parameter(self.cursor.integer()?), Vec::new()),
            Some(shape) => self.constant(scope, shape)?,
            None => return Err(attributes.error("constant: the result's shape must be stated")),
        };
        self.cursor.expect(")")?;
        Ok((Some(op), operands))
    }

    /// Reads a name or an inline expression, either with an optional shape before it.
    fn operand(&mut self, scope: &mut Scope<'a>) -> Parsed<InstructionId> {
        let stated = self.optional_shape()?;
        if self.cursor.at_word_before("(") {
            return self.nested(|reader| reader.expression(scope, stated, false));
        }
        let start = self.cursor.offset();
        let name = self.cursor.token("an operand", name)?;
        let Some(&id) = scope.names.get(name) else {
            return self
                .cursor
                .fail(start, format!("no instruction named `{name}` is defined above"));
        };
        let shape = &scope.draft.instructions[id.index()].shape;
        match stated.filter(|stated| !stated.is_compatible(shape)) {
            Some(stated) => {
                self.cursor.fail(start, format!("`{name}` is {shape:#}, not {stated:#}"))
            }
            None => Ok(id),
        }
    }

    /// Reads a constant's value. A tuple becomes a `tuple` of one constant for each element.
    fn constant(
        &mut self,
        scope: &mut Scope<'a>,
        shape: &ValueShape,
    ) -> Parsed<(Op, Vec<InstructionId>)> {
        let elements = match shape {
            ValueShape::Array(array) => {
                return Ok((Op::Constant(self.cursor.literal(array)?), Vec::new()));
            }
            ValueShape::Token => return Ok((Op::AfterAll, Vec::new())),
            ValueShape::Tuple(elements) => elements,
        };
        self.cursor.refuse_elided()?;
        self.cursor.expect("(")?;
        let mut parts = Vec::new();
        for element in elements {
            if !parts.is_empty() {
                self.cursor.expect(",")?;
            }
            let start = self.cursor.offset();
            let (op, operands) = self.constant(scope, element)?;
            let pushed = scope.draft.push(&mut self.module, op, operands, Some(element.clone()));
            parts.push(pushed.or_else(|message| self.cursor.fail(start, message))?);
        }
        self.cursor.expect(")")?;
        Ok((Op::Tuple, parts))
    }
}
