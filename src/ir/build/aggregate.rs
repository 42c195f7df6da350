//! Structs and arrays as values.

use itertools::Itertools;

use super::builder::Builder;
use super::operand::{Given, Operand, Operands};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules;

/// # Aggregates
impl Builder<'_> {
    /// One member of a struct or an array.
    #[track_caller]
    pub fn extractvalue(&self, aggregate: Value, member: u32) -> Value {
        self.build("extractvalue", || {
            let ty = self.member_type(aggregate, member)?;
            self.emit(Op::ExtractValue(member), ty, &[aggregate])
        })
    }

    /// A struct or an array with one member replaced.
    #[track_caller]
    pub fn insertvalue(&self, aggregate: Value, value: impl Into<Operand>, member: u32) -> Value {
        let value = value.into();
        self.build("insertvalue", || {
            let value = self.operand(value, self.member_type(aggregate, member)?)?;
            self.emit(Op::InsertValue(member), aggregate.ty, &[aggregate, value])
        })
    }

    /// A struct, an array or a vector, from all its members.
    #[track_caller]
    pub fn aggregate(&self, ty: Type, members: impl Operands) -> Value {
        let members = members.into_operands().collect_vec();
        if !members.iter().any(|member| matches!(member.0, Given::Value(it) if !it.is_constant())) {
            return self.const_aggregate(ty, members);
        }
        self.build("aggregate", || {
            self.check_member_count(ty, members.len())?;
            Ok((0..).zip(members).fold(self.undef(ty), |whole, (index, member)| match ty.lanes() {
                Some(_) => self.insertelement(whole, member, index),
                None => self.insertvalue(whole, member, index),
            }))
        })
    }

    fn member_type(&self, aggregate: Value, member: u32) -> Checked<Type> {
        rules::member_type(&self.data.borrow().types, self.own(aggregate)?.ty, member)
    }
}
