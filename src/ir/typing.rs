//! How the builder checks the handles that it is given, and gives literals their types.

use super::builder::Builder;
use super::error::{bail, ensure};
use super::opcode::{Class, Op};
use super::operand::{Given, Literal, Operand, Sign};
use super::types::{F32, Type, VOID};
use super::value::{Block, Instruction, Ref, Value};

const NO_TYPE: &str = "a literal has no other operand to take a type from: make it a constant";

impl Builder<'_> {
    /// How an instruction of this function refers to a value.
    #[inline(never)]
    pub(crate) fn own(&self, value: Value) -> Result<Ref, String> {
        if value.is_constant() {
            ensure!(value.owner == self.owner, "the constant belongs to another module");
        } else {
            ensure!(
                value.owner == self.local_owner,
                "the {} belongs to another function",
                value.ty
            );
            ensure!(value.ty != VOID, "the operand is the result of a void call");
        }
        Ok(value.at)
    }

    /// An operand that must have type `ty`.
    #[inline(never)]
    pub(crate) fn operand(&self, operand: Operand, ty: Type) -> Result<Value, String> {
        let value = self.typed(operand, ty, Sign::Either)?;
        self.own(value).map(|_| value)
    }

    /// An operand of any type, which a number cannot be.
    #[inline(never)]
    pub(crate) fn untyped(&self, operand: Operand) -> Result<Value, String> {
        let Some(ty) = operand.ty() else { bail!("{NO_TYPE}") };
        self.operand(operand, ty)
    }

    /// Operands of one type, which the literals among them take.
    #[inline]
    pub(crate) fn alike<const N: usize>(
        &self,
        operands: [Operand; N],
        class: Option<Class>,
        sign: Sign,
    ) -> Result<[Value; N], String> {
        let mut values = [Value::INVALID; N];
        self.unify(&operands, class, sign, &mut values).map(|()| values)
    }

    /// [`alike`](Self::alike) for any number of operands.
    #[inline(never)]
    pub(crate) fn unify(
        &self,
        operands: &[Operand],
        class: Option<Class>,
        sign: Sign,
        values: &mut [Value],
    ) -> Result<(), String> {
        let Some(ty) = operands.iter().find_map(|operand| operand.ty()) else { bail!("{NO_TYPE}") };
        for operand in operands {
            if let Given::Value(value) = operand.0 {
                self.own(value)?;
                ensure!(value.ty == ty, "operands are {ty} and {}", value.ty);
            }
        }
        if let Some(class) = class {
            ensure!(class.admits(ty), "needs {}, but got {ty}", class.plural());
        }
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.typed(operand, ty, sign)?;
        }
        Ok(())
    }

    /// [`alike`](Self::alike) for two operands, with a shortcut for the commonest: a computed
    /// value first, and then another or a `float`.
    #[inline(always)]
    pub(super) fn pair(
        &self,
        operands: &[Operand; 2],
        class: Class,
        sign: Sign,
    ) -> Result<[Value; 2], String> {
        let is_local = |value: Value| value.owner == self.local_owner;
        if let Given::Value(x) = operands[0].0
            && is_local(x)
            && class.admits(x.ty)
        {
            match operands[1].0 {
                Given::Value(y) if is_local(y) && y.ty == x.ty => return Ok([x, y]),
                Given::Literal(Literal::F32(y)) if x.ty == F32 => return Ok([x, self.f32(y)]),
                _ => {}
            }
        }
        self.alike(*operands, Some(class), sign)
    }

    #[inline(never)]
    pub(crate) fn block_index(&self, block: Block) -> Result<u32, String> {
        ensure!(block.owner == self.local_owner, "the block belongs to another function");
        Ok(block.index)
    }

    #[inline(never)]
    pub(crate) fn inst_index(&self, instruction: Instruction) -> Result<u32, String> {
        let Ref::Local(index) = instruction.at else {
            bail!("the value is a constant, perhaps by folding, not an instruction");
        };
        ensure!(
            instruction.owner == self.local_owner,
            "the instruction belongs to another function"
        );
        let op = self.draft.borrow().insts[index as usize].op;
        ensure!(!matches!(op, Op::Param), "a parameter is no instruction");
        Ok(index)
    }
}
