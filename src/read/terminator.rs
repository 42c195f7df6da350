//! The instructions that end a block, but for `invoke`, and the one that opens a landing pad.

use super::body::Body;
use super::error::{Result, check, refuse};
use super::token::Token;
use super::types::signature;
use crate::unwind::Clause;
use crate::{Block, PTR, TypeKind, VOID, Value};

impl<'a> Body<'_, 'a> {
    pub fn terminator(&mut self, opcode: Token<'a>) -> Result {
        let b = self.b;
        match opcode.text {
            "br" if self.c.word() == "label" => {
                let to = self.destination()?;
                self.end_of_instruction().map(|()| b.br(to))
            }
            "br" => {
                let (condition, yes, no) =
                    (self.typed_operand()?, self.next_destination()?, self.next_destination()?);
                self.end_of_instruction().map(|()| b.cond_br(condition, yes, no))
            }
            "ret" => {
                let value = self.returned_value()?;
                let own = signature(b.current_function().ty()).map_or(VOID, |it| it.0);
                self.end_of_instruction()
                    .map(|()| value.map_or_else(|| b.ret_void(), |it| b.ret(self.retyped(it, own))))
            }
            "switch" => {
                let (value, default, mut cases) =
                    (self.typed_operand()?, self.next_destination()?, Vec::new());
                self.c.expect(b'[')?;
                while !self.c.eat(b']') {
                    cases.push((self.literal_integer()?, self.next_destination()?));
                }
                self.end_of_instruction().map(|()| b.switch(value, default, cases))
            }
            "indirectbr" => {
                let (address, mut blocks) = (self.typed_operand()?, Vec::new());
                self.c.expect(b',').and_then(|()| self.c.expect(b'['))?;
                while self.c.has_item(blocks.is_empty(), b']')? {
                    blocks.push(self.destination()?);
                }
                self.end_of_instruction().map(|()| b.indirectbr(address, &blocks))
            }
            "resume" => {
                let exception = self.typed_operand()?;
                self.end_of_instruction().map(|()| b.resume(exception))
            }
            _ => self.end_of_instruction().map(|()| b.unreachable()),
        }
    }

    fn next_destination(&mut self) -> Result<Block> {
        self.c.expect(b',').and_then(|()| self.destination())
    }

    /// What follows `ret`.
    pub fn returned_value(&mut self) -> Result<Option<Value>> {
        let (at, ty) = (self.c.token, self.any_type()?);
        let value = (ty != VOID).then(|| self.operand(ty)).transpose()?;
        self.check_same(at, ty, signature(self.ty).map_or(VOID, |it| it.0)).map(|()| value)
    }

    pub fn landing_pad(&mut self, opcode: Token<'a>) -> Result<Value> {
        let (ty, mut clauses) = (self.value_type()?, Vec::new());
        clauses.extend(self.c.eat_word("cleanup").then_some(Clause::Cleanup));
        while let Some(word) =
            self.c.eat_as(|word| matches!(word, "catch" | "filter").then_some(word))
        {
            clauses.push(if word == "catch" {
                Clause::Catch(self.typed_constant(None)?)
            } else {
                Clause::Filter(self.filter()?)
            });
        }
        let exception = self.end_of_instruction().map(|()| self.b.landingpad(&clauses))?;
        check!(
            self.c,
            opcode,
            ty == exception.ty(),
            "a landingpad is supported only with the type {{ ptr, i32 }}"
        );
        Ok(exception)
    }

    fn filter(&mut self) -> Result<Vec<Value>> {
        let (at, ty) = (self.c.token, self.value_type()?);
        let TypeKind::Array { len, element: PTR, .. } = ty.kind() else {
            refuse!(self.c, at, "a filter is an array of pointers")
        };
        let mut infos = Vec::new();
        if len > 0 || !self.c.eat_word("zeroinitializer") && !self.c.eat_word("undef") {
            self.c.expect(b'[')?;
            while self.c.has_item(infos.is_empty(), b']')? {
                let info = self.typed_constant(None)?;
                self.check_same(at, info.ty(), PTR).map(|()| infos.push(info))?;
            }
        }
        check!(
            self.c,
            at,
            infos.len() as u64 == len,
            "{ty} has {len} members, but {} are given",
            infos.len()
        );
        Ok(infos)
    }
}
