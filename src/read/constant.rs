//! Constants.
//!
//! Within a function there is a builder, and an expression that no initialiser could hold becomes
//! instructions.

use super::error::{Result, check, refuse};
use super::reader::Reader;
use super::token::Kind;
use crate::{Builder, I1, I8, Type, TypeKind, Value};

impl Reader<'_> {
    pub fn typed_constant(&mut self, b: Option<&Builder<'_>>) -> Result<Value> {
        let ty = self.value_type()?;
        self.constant(ty, b)
    }

    pub fn constant(&mut self, ty: Type, b: Option<&Builder<'_>>) -> Result<Value> {
        let (token, module) = (self.c.token, self.module);
        let value = match (token.kind, token.text) {
            (Kind::Integer, _) => return self.integer(ty),
            (Kind::Float, _) => return self.float(ty),
            (Kind::Global, _) => {
                self.c.advance();
                self.address_of(token)?
            }
            (Kind::Punctuation(b'{' | b'[' | b'<'), _) => {
                return self.nested(|it| it.aggregate(ty, b));
            }
            (Kind::Word, "true" | "false" | "null" | "zeroinitializer" | "undef" | "poison") => {
                let fits = match self.c.advance().text {
                    "true" | "false" => ty == I1,
                    word => word != "null" || ty.is_pointer(),
                };
                check!(self.c, token, fits, "{token} cannot have the type {ty}");
                return Ok(match token.text {
                    "true" => module.bool(true),
                    "undef" => module.undef(ty),
                    "poison" => module.poison(ty),
                    _ => module.zero(ty),
                });
            }
            (Kind::Word, "c") => {
                self.c.advance();
                module.const_data(I8, &self.c.bytes()?)
            }
            (Kind::Word, "splat") => {
                self.c.advance();
                let lane = self.bracketed(|it| it.typed_constant(None))?;
                check!(
                    self.c,
                    token,
                    ty.lanes().is_some() && self.is_same(lane.ty(), ty.scalar()),
                    "this is no {ty}"
                );
                module.const_aggregate(ty, vec![lane; ty.lanes().unwrap_or(0) as usize])
            }
            (Kind::Word, "blockaddress") => self.block_address()?,
            (Kind::Word, "dso_local_equivalent" | "no_cfi" | "ptrauth" | "none" | "ptrtoaddr") => {
                refuse!(self.c, token, "{token} is not supported")
            }
            (Kind::Word, word) if word.starts_with("u0x") => return self.integer(ty),
            (Kind::Word, _) => self.constant_expression(b)?,
            _ => return Err(self.c.expected(if b.is_some() { "a value" } else { "a constant" })),
        };
        self.as_stated(token, value, ty)
    }

    fn aggregate(&mut self, ty: Type, b: Option<&Builder<'_>>) -> Result<Value> {
        let open = self.c.advance();
        let is_packed = open.text == "<" && self.c.eat(b'{');
        let padded =
            self.padded.as_ref().and_then(|it| it.structs.get(&ty)).map(|it| it.indices.len());
        let (brackets, count) = match self.module.struct_body(ty).unwrap_or(ty).kind() {
            TypeKind::Struct { fields, packed, .. } => (
                if packed && padded.is_none() { "<{" } else { "{" },
                padded.unwrap_or(fields.len()) as u64,
            ),
            TypeKind::Array { len, .. } => ("[", len),
            TypeKind::Vector { lanes, .. } => ("<", lanes.into()),
            _ => ("", 0),
        };
        check!(
            self.c,
            open,
            brackets == if is_packed { "<{" } else { open.text },
            "this is no {}",
            self.spelt(ty)
        );
        let close = match brackets {
            "[" => b']',
            "<" => b'>',
            _ => b'}',
        };
        let (mut members, mut given) = (Vec::new(), 0);
        while self.c.has_item(given == 0, close)? {
            let at = self.c.token;
            check!(self.c, at, given < count, "{ty} has only {count} members");
            let (place, expected) = if close == b'>' {
                (given as u32, ty.scalar())
            } else {
                self.member(at, ty, given)?
            };
            self.fill_padding(ty, &mut members, place as usize);
            let member = self.typed_constant(b)?;
            self.check_same(at, member.ty(), expected)?;
            members.push(self.retyped(member, expected));
            given += 1;
        }
        if is_packed {
            self.c.expect(b'>')?;
        }
        check!(self.c, open, given == count, "{ty} has {count} members, but {given} are given");
        self.fill_padding(ty, &mut members, usize::MAX);
        Ok(match b {
            Some(b) => b.aggregate(ty, members),
            None => self.module.const_aggregate(ty, members),
        })
    }

    /// Adds zeros for the padding that comes before a field of a struct that is packed by hand.
    fn fill_padding(&self, ty: Type, members: &mut Vec<Value>, place: usize) {
        if self.padded.is_some() {
            let fields =
                self.module.fields(ty).unwrap_or_default().iter().take(place).skip(members.len());
            members.extend(fields.map(|&it| self.module.zero(it)));
        }
    }

    fn block_address(&mut self) -> Result<Value> {
        let token = self.c.advance();
        let [function, label] = self.bracketed(|it| {
            let function = it.c.take(Kind::Global, "a function")?;
            it.c.expect(b',')?;
            Ok([
                it.c.name_of(function)?,
                it.c.take(Kind::Local, "a block").and_then(|label| it.c.name_of(label))?,
            ])
        })?;
        let address = self.block_addresses.get(&function).and_then(|it| it.get(&label)?.1);
        let why = "the address of a block needs its function's body, above any other that uses it";
        address.ok_or_else(|| self.c.error(token, why))
    }
}
