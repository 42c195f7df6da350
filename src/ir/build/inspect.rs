//! What helpers can learn about a value that has been built: its instruction, and its range.

use std::any::Any;
use std::rc::Rc;

use super::builder::{Builder, Fact};
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::Intrinsic;

/// An instruction as it was built, with its operands as values. A phi has none.
pub(crate) struct Original {
    pub op: Op,
    pub result: Value,
    pub operands: Vec<Value>,
    pub intrinsic: Option<Intrinsic>,
}

impl Original {
    /// An operand, counted from after the callee if there is one.
    pub fn arg(&self, index: usize) -> Value {
        self.operands[index + usize::from(self.op.call().is_some())]
    }

    pub fn args<const N: usize>(&self) -> [Value; N] {
        std::array::from_fn(|index| self.arg(index))
    }
}

impl Builder<'_> {
    /// The instruction or parameter of this function that gives a value, behind any cast of pointees.
    pub(crate) fn definition(&self, value: Value) -> Option<Original> {
        let at = self.draft.borrow().resolve(self.own(value).ok()?.at);
        if let Ref::Local(id) = at { Some(self.original(id)) } else { None }
    }

    pub(super) fn original(&self, id: InstId) -> Original {
        let (draft, data) = (self.draft.borrow(), self.data.borrow());
        let inst @ Inst { op, ty, operands, .. } = draft.insts.get(id);
        let value = |&at: &Ref| match at {
            Ref::Local(id) => self.local(id, draft.insts.ty(id)),
            constant => self.handle(constant),
        };
        let (result, operands) = (self.local(id, ty), operands.iter().map(value).collect());
        Original { op, result, operands, intrinsic: data.callee(inst).and_then(Intrinsic::of) }
    }

    pub(crate) fn note(&self, value: Value, fact: Fact) {
        self.facts.borrow_mut().insert(value, fact);
    }

    pub(crate) fn fact(&self, value: Value) -> Option<Fact> {
        self.facts.borrow().get(&value).copied()
    }

    /// Notes that a pointer leads to `bytes` times the product of some extents, if a launch can
    /// check that: all are constants or parameters of a kernel, and every thread gets here.
    pub(crate) fn note_array(&self, pointer: Value, bytes: u64, extents: &[Value]) -> Option<()> {
        let (pointer, mut size) =
            (self.parameter_behind(pointer)?, BufferSize { bytes, times: Vec::new() });
        for &extent in extents {
            match self.as_u128(extent) {
                Some(number) => size.bytes = size.bytes.checked_mul(number as u64)?,
                None => size.times.push(self.parameter_behind(extent)?),
            }
        }
        let mut function = self.function_data(self.current_function()).ok()?;
        let is_certain = function.is_kernel() && self.cursor.get().block == BlockId::ENTRY;
        let (sizes, size) = (&mut function.buffer_sizes, (pointer, size));
        (is_certain && sizes.last() != Some(&size)).then(|| sizes.push(size))
    }

    /// The number of the parameter that a value is, perhaps after it was widened.
    pub(crate) fn parameter_behind(&self, mut value: Value) -> Option<usize> {
        loop {
            let it = self.definition(value)?;
            value = match (it.op, it.result.at) {
                (Op::Param, Ref::Local(id)) => return Some(id.index()),
                (Op::Cast(CastOp::ZExt | CastOp::SExt), _) => it.arg(0),
                _ => match self.fact(value)? {
                    Fact::Equals(other) => other,
                    _ => return None,
                },
            };
        }
    }

    /// Whether a value is sure to dominate the insertion point, as far as that is cheap to tell.
    pub(crate) fn is_at_hand(&self, value: Value) -> bool {
        let Ref::Local(id) = value.at else { return true };
        let (block, here) = (self.draft.borrow().block_of(id), self.cursor.get().block);
        if block == here { !self.is_inside_block() } else { block == BlockId::ENTRY }
    }

    /// The function's one `T`: state that a layer above keeps for as long as the function is built.
    pub(crate) fn state<T: Any + Default>(&self) -> Rc<T> {
        let mut states = self.states.borrow_mut();
        states.iter().find_map(|state| state.clone().downcast().ok()).unwrap_or_else(|| {
            let state = Rc::new(T::default());
            states.push(state.clone());
            state
        })
    }
}
