//! The instructions that only compute, and the way to all the others.

use smallvec::SmallVec;

use super::attribute_rules::holds_only_floats;
use super::body::{Body, Built, Incoming, Phi};
use super::error::{Result, check, refuse};
use super::operation::{self, Binary, Cast};
use super::token::{Kind, Token};
use crate::{Flags, I32, Type, Value};

/// The instructions of Windows' exceptions.
const FUNCLETS: [&str; 5] = ["catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret"];

impl<'a> Body<'_, 'a> {
    pub fn instruction(&mut self, opcode: Token<'a>) -> Result<Built> {
        let b = self.b;
        let value = match opcode.text {
            "load" => self.load()?,
            "store" => return self.store(),
            "getelementptr" => return self.address(opcode),
            "call" | "tail" | "musttail" | "notail" | "invoke" => return self.call(opcode),
            "br" | "ret" | "switch" | "indirectbr" | "unreachable" | "resume" => {
                return self.terminator(opcode).map(|()| Built::Effect);
            }
            "alloca" => self.alloca()?,
            "icmp" | "fcmp" => self.compare(opcode)?,
            "phi" => self.phi(opcode)?,
            "select" => {
                let flags = operation::flags(&mut self.c, opcode)?;
                let (condition, x, y) =
                    (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
                self.check_same(opcode, y.ty(), x.ty()).and(self.check_fast_math(
                    opcode,
                    flags,
                    x.ty(),
                ))?;
                self.end_of_instruction()
                    .map(|()| b.select(condition, x, self.retyped(y, x.ty())))?
            }
            "fneg" | "freeze" => {
                let (flags, x) = (operation::flags(&mut self.c, opcode)?, self.typed_operand()?);
                self.end_of_instruction()?;
                if opcode.text == "fneg" { b.fast_math(flags, || b.fneg(x)) } else { b.freeze(x) }
            }
            "extractvalue" | "insertvalue" => self.member_of_aggregate(opcode)?,
            "extractelement" | "insertelement" => self.lane(opcode)?,
            "shufflevector" => self.shuffle(opcode)?,
            "landingpad" => self.landing_pad(opcode)?,
            "atomicrmw" => return self.atomic_update(opcode),
            "cmpxchg" => self.compare_exchange(opcode)?,
            "fence" => return self.fence(),
            "va_arg" => {
                let list = self.typed_operand()?;
                let ty = self.c.expect(b',').and_then(|()| self.value_type())?;
                self.end_of_instruction().map(|()| b.va_arg(list, ty))?
            }
            word => match (operation::binary(word), operation::cast(word)) {
                (Some(build), _) => self.binary(opcode, build)?,
                (_, Some(build)) => self.cast(opcode, build)?,
                _ if FUNCLETS.contains(&word) => refuse!(
                    self.c,
                    opcode,
                    "{opcode} is not supported: it belongs to the funclets of Windows' exceptions"
                ),
                _ if matches!(word, "callbr" | "ptrtoaddr" | "uselistorder") => {
                    refuse!(self.c, opcode, "{opcode} is not supported")
                }
                _ => refuse!(self.c, opcode, "{opcode} is no instruction"),
            },
        };
        Ok(Built::Exactly(value))
    }

    /// A type and two operands of it.
    fn pair(&mut self) -> Result<[Value; 2]> {
        let ty = self.value_type()?;
        let pair = [self.operand(ty)?, self.c.expect(b',').and_then(|()| self.operand(ty))?];
        self.end_of_instruction().map(|()| pair)
    }

    fn binary(&mut self, opcode: Token<'a>, build: Binary) -> Result<Value> {
        let (flags, [x, y]) = (operation::flags(&mut self.c, opcode)?, self.pair()?);
        Ok(build(self.b, flags, x, y))
    }

    fn compare(&mut self, opcode: Token<'a>) -> Result<Value> {
        let flags = operation::flags(&mut self.c, opcode)?;
        let (build, [x, y]) = (operation::comparison(&mut self.c, opcode.text)?, self.pair()?);
        Ok(self.b.fast_math(flags, || build(self.b, x, y)))
    }

    fn cast(&mut self, opcode: Token<'a>, build: Cast) -> Result<Value> {
        let (b, x) =
            (self.b, operation::flags(&mut self.c, opcode).and_then(|_| self.typed_operand())?);
        let to = self.c.expect_word("to").and_then(|()| self.value_type())?;
        self.end_of_instruction()?;
        let is_same =
            x.ty() == to || to.is_pointer() && x.ty().address_space() == to.address_space();
        if !is_same {
            return Ok(build(b, x, to));
        }
        let is_valid =
            opcode.text == "bitcast" && (to.scalar().is_pointer() || to.scalar().bits().is_some());
        check!(
            self.c,
            opcode,
            is_valid,
            "{opcode} cannot turn {} into {}",
            self.spelt(x.ty()),
            self.spelt(to)
        );
        let copy = self.retyped(b.rebind(x), to);
        let behind =
            Some(x).filter(|it| it.is_constant()).or(self.constants_behind.get(&x).copied());
        self.constants_behind.extend(behind.map(|it| (copy, it)));
        Ok(copy)
    }

    /// The builder has no such flags on a choice. They are only promises.
    fn check_fast_math(&self, opcode: Token<'a>, flags: Flags, ty: Type) -> Result {
        check!(
            self.c,
            opcode,
            flags == Flags::NONE || holds_only_floats(ty),
            "fast-math flags need floats"
        );
        Ok(())
    }

    fn phi(&mut self, token: Token<'a>) -> Result<Value> {
        let (flags, ty, mut incoming) =
            (operation::flags(&mut self.c, token)?, self.value_type()?, SmallVec::new());
        self.check_fast_math(token, flags, ty)?;
        while incoming.is_empty() || self.c.eat_comma() {
            self.c.expect(b'[')?;
            let value = match self.c.token.kind {
                Kind::Local => Incoming::Local(self.c.advance()),
                _ => Incoming::Constant(self.constant_on_entry(ty)?),
            };
            let block = self.c.expect(b',').and_then(|()| self.c.take(Kind::Local, "a block"))?;
            incoming.push((value, self.block_index(block)?));
            self.c.expect(b']')?;
        }
        let value = self.end_of_instruction().map(|()| self.b.phi(ty))?;
        self.defer_phi(Phi { token, value, incoming, block: 0 });
        Ok(value)
    }

    /// A constant. Any instructions that it takes go in the entry block.
    fn constant_on_entry(&mut self, ty: Type) -> Result<Value> {
        let here = self.b.position();
        if let Some(end) = self.entry_end {
            self.b.position_before(end);
        }
        let constant = self.operand(ty);
        self.b.restore(here);
        constant
    }

    fn member_of_aggregate(&mut self, opcode: Token<'a>) -> Result<Value> {
        let (b, whole) = (self.b, self.typed_operand()?);
        let new = (opcode.text == "insertvalue").then(|| self.next_operand()).transpose()?;
        let (mut path, mut ty) = (SmallVec::<[u32; 2]>::new(), whole.ty());
        self.c.expect(b',')?;
        while path.is_empty() || self.c.eat_comma() {
            let (at, index) = (self.c.token, self.c.number()?);
            let (place, member) = self.member(at, ty, index)?;
            path.push(place);
            ty = member;
        }
        self.end_of_instruction()?;
        let Some(new) = new else {
            return Ok(path.iter().fold(whole, |outer, &place| b.extractvalue(outer, place)));
        };
        self.check_same(opcode, new.ty(), ty)?;
        let mut outers = SmallVec::<[Value; 2]>::from_slice(&[whole]);
        path[..path.len() - 1]
            .iter()
            .for_each(|&place| outers.push(b.extractvalue(outers[outers.len() - 1], place)));
        let steps = outers.into_iter().zip(path).rev();
        Ok(steps.fold(self.retyped(new, ty), |inner, (outer, place)| {
            b.insertvalue(outer, inner, place)
        }))
    }

    fn lane(&mut self, opcode: Token<'a>) -> Result<Value> {
        let (b, vector) = (self.b, self.typed_operand()?);
        let new = (opcode.text == "insertelement").then(|| self.next_operand()).transpose()?;
        let lane = self.next_operand()?;
        self.end_of_instruction()?;
        new.map_or(Ok(()), |it| self.check_same(opcode, it.ty(), vector.ty().scalar()))?;
        let is_absent = b
            .as_u128(lane)
            .zip(vector.ty().lanes())
            .is_some_and(|(lane, count)| lane >= count.into());
        // A lane that is not there gives poison, for which any other value will do.
        let lane = if is_absent { b.i32(0) } else { lane };
        Ok(match new {
            Some(new) => b.insertelement(vector, self.retyped(new, vector.ty().scalar()), lane),
            None => b.extractelement(vector, lane),
        })
    }

    fn shuffle(&mut self, opcode: Token<'a>) -> Result<Value> {
        let (x, y) = (self.typed_operand()?, self.next_operand()?);
        let mask = self.c.expect(b',').and_then(|()| self.value_type())?;
        let (Some(count), I32) = (mask.lanes(), mask.scalar()) else {
            refuse!(self.c, opcode, "the lanes are a vector of i32, not {mask}")
        };
        let mut lanes = Vec::new();
        match self.c.word() {
            "zeroinitializer" | "undef" | "poison" => {
                lanes.resize(count as usize, self.chosen_lane()?)
            }
            "splat" => {
                self.c.advance();
                self.c.expect(b'(').and_then(|()| self.c.expect_word("i32"))?;
                lanes.resize(count as usize, self.chosen_lane()?);
                self.c.expect(b')')?;
            }
            _ => {
                self.c.expect(b'<')?;
                while self.c.has_item(lanes.is_empty(), b'>')? {
                    lanes.push(self.c.expect_word("i32").and_then(|()| self.chosen_lane())?);
                }
            }
        }
        check!(
            self.c,
            opcode,
            lanes.len() == count as usize,
            "{mask} has {count} lanes, but {} are given",
            lanes.len()
        );
        // Any lane will do for an undefined one. Its own is the likeliest to cost nothing.
        let own = |at: u32| if Some(at) < x.ty().lanes() { at } else { 0 };
        let lanes = Vec::from_iter((0..).zip(lanes).map(|(at, lane)| lane.unwrap_or(own(at))));
        self.end_of_instruction().map(|()| self.b.shufflevector(x, y, &lanes))
    }

    fn chosen_lane(&mut self) -> Result<Option<u32>> {
        match self
            .c
            .eat_as(|word| ["undef", "poison", "zeroinitializer"].iter().position(|&it| it == word))
        {
            Some(2) => Ok(Some(0)),
            Some(_) => Ok(None),
            None => self.c.number().map(Some),
        }
    }
}
