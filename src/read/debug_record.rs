//! What a debugger is told of variables and labels: as records such as `#dbg_value`, or as calls.

use super::body::Body;
use super::call::Arguments;
use super::error::{Result, check, refuse};
use super::reader::AttributeList;
use super::token::{Kind, Token};
use crate::{Metadata, PTR, Place, Type, VOID};

/// What a record or a call says, apart from its location.
enum Description {
    Label(Metadata),
    Variable { is_address: bool, values: Arguments, variable: Metadata, expression: Metadata },
}

impl<'a> Body<'_, 'a> {
    pub fn debug_record(&mut self) -> Result {
        let token = self.c.advance();
        let description = self.description(token, token.text.trim_start_matches("#dbg_"), true)?;
        let location = self.c.expect(b',').and_then(|()| self.kept_node())?;
        self.c.expect(b')')?;
        check!(
            self.c,
            token,
            self.c.word() != "landingpad",
            "only a phi can come before a landingpad"
        );
        self.b.set_debug_location(Some(location));
        self.describe_to_debugger(description);
        self.check_builder()
    }

    /// The arguments and the rest of a call of `llvm.dbg.` and some kind.
    pub fn debug_call(&mut self, callee: Token<'a>, kind: &str) -> Result {
        let description = self.description(callee, kind, false)?;
        let mut attributes = AttributeList::default();
        self.c.expect(b')').and_then(|()| self.attributes(Place::Function, &mut attributes))?;
        self.check_dropped_attributes(callee, Type::function(VOID, &[]), &attributes.all)?;
        self.end_of_instruction().map(|()| self.describe_to_debugger(description))
    }

    fn description(&mut self, at: Token<'a>, kind: &str, is_record: bool) -> Result<Description> {
        check!(
            self.c,
            at,
            self.has_debug_records.replace(is_record) != Some(!is_record),
            "a text has debug records or calls of `llvm.dbg`, not both"
        );
        let argument = |it: &mut Self, before: u8| {
            it.c.expect(before)
                .and_then(|()| if is_record { Ok(()) } else { it.c.expect_word("metadata") })
        };
        argument(self, b'(')?;
        match kind {
            "label" => return self.kept_node().map(Description::Label),
            "value" | "declare" | "assign" => {}
            _ => refuse!(self.c, at, "{at} is not supported"),
        }
        let values = self.debug_operands()?;
        let variable = argument(self, b',').and_then(|()| self.kept_node())?;
        let expression = argument(self, b',').and_then(|()| self.kept_node())?;
        // Without the rest, which ties it to a store, an assignment says what the variable's value is.
        if kind == "assign" {
            let id = argument(self, b',').and_then(|()| self.node())?;
            check!(self.c, at, id.is_none(), "{at} needs a DIAssignID");
            argument(self, b',').and_then(|()| self.debug_operands())?;
            argument(self, b',').and_then(|()| self.kept_node())?;
        }
        Ok(Description::Variable { is_address: kind == "declare", values, variable, expression })
    }

    fn debug_operands(&mut self) -> Result<Arguments> {
        let mut values = Arguments::new();
        match self.c.token.kind {
            Kind::MetadataName if self.c.token.text == "!DIArgList" => {
                self.c.skip().and_then(|()| self.c.expect(b'('))?;
                while self.c.has_item(values.is_empty(), b')')? {
                    values.push(self.typed_operand()?);
                }
            }
            // An empty node stands where the value is gone.
            Kind::Punctuation(b'!') | Kind::MetadataNumber => {
                self.kept_node().map(|_| values.push(self.b.undef(PTR)))?
            }
            _ => values.push(self.typed_operand()?),
        }
        Ok(values)
    }

    fn describe_to_debugger(&self, description: Description) {
        match description {
            Description::Label(label) => self.b.debug_label(label),
            Description::Variable { is_address: true, values, variable, expression }
                if values.len() == 1 =>
            {
                self.b.debug_declare(values[0], variable, expression);
            }
            Description::Variable { values, variable, expression, .. } => {
                self.b.debug_value(&values, variable, expression)
            }
        }
    }
}
