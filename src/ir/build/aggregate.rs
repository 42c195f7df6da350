//! Structs and arrays as values.

use crate::ir::builder::Builder;
use crate::ir::error::ensure;
use crate::ir::lists::Gather;
use crate::ir::opcode::Op;
use crate::ir::operand::{Given, Operand, Operands};
use crate::ir::types::Type;
use crate::ir::value::Value;

/// # Aggregates
impl Builder<'_> {
    /// One member of a struct or an array.
    #[inline(never)]
    #[track_caller]
    pub fn extractvalue(&self, aggregate: Value, member: u32) -> Value {
        self.build("extractvalue", || {
            let ty = self.member_type(aggregate, member)?;
            self.emit(Op::ExtractValue(member), ty, &[aggregate.at])
        })
    }

    /// A struct or an array with one member replaced.
    #[track_caller]
    pub fn insertvalue(&self, aggregate: Value, value: impl Into<Operand>, member: u32) -> Value {
        let value = value.into();
        self.build("insertvalue", || {
            let value = self.operand(value, self.member_type(aggregate, member)?)?;
            self.emit(Op::InsertValue(member), aggregate.ty, &[aggregate.at, value.at])
        })
    }

    /// A struct, an array or a vector, from all its members.
    #[track_caller]
    pub fn aggregate(&self, ty: Type, members: impl Operands) -> Value {
        self.assemble(ty, members.into_operands().gather())
    }

    #[inline(never)]
    #[track_caller]
    fn assemble(&self, ty: Type, members: Vec<Operand>) -> Value {
        self.build("aggregate", || {
            self.check_member_count(ty, members.len())?;
            let computed = |m: &Operand| matches!(m.0, Given::Value(value) if !value.is_constant());
            if !members.iter().any(computed) {
                return Ok(self.value("const_aggregate", self.constant_of_members(ty, &members)));
            }
            Ok((0..).zip(members).fold(self.undef(ty), |whole, (index, member)| match ty.lanes() {
                Some(_) => self.insertelement(whole, member, index),
                None => self.insertvalue(whole, member, index),
            }))
        })
    }

    fn member_type(&self, aggregate: Value, member: u32) -> Result<Type, String> {
        self.own(aggregate)?;
        let ty = aggregate.ty;
        ensure!(ty.lanes().is_none(), "{ty} is a vector: use extractelement or insertelement");
        self.contents.borrow().member(ty, member.into())
    }
}
