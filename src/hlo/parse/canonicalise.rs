//! Expands forms that XLA accepts in text into the instructions that a module can hold, such as
//! arithmetic on 8-bit floats into conversions and `f32` arithmetic.

use itertools::Itertools;

use crate::array::{ElementType, Shape};
use crate::hlo::attributes::SliceRange;
use crate::hlo::check::{is_tiny_float, retyped};
use crate::hlo::draft::{ComputationDraft, ModuleDraft};
use crate::hlo::id::InstructionId;
use crate::hlo::op::{Op, UnaryOp};
use crate::hlo::value_shape::ValueShape;

type Added = Result<InstructionId, String>;

/// Adds instructions to the computation being read.
pub struct Canonicaliser<'a> {
    pub module: &'a mut ModuleDraft,
    pub draft: &'a mut ComputationDraft,
}

impl Canonicaliser<'_> {
    /// Adds an operation, or its expansion, and gives the instruction that holds the result.
    pub fn add(
        &mut self,
        op: Op,
        mut operands: Vec<InstructionId>,
        stated: Option<ValueShape>,
    ) -> Added {
        match (&op, &operands[..]) {
            (Op::DynamicSlice(_), [_, _]) | (Op::DynamicUpdateSlice, [_, _, _]) => {
                self.split_starts(&mut operands)?;
            }
            (Op::Broadcast(sizes), &[x]) if stated.is_none() => return self.prepend_dims(x, sizes),
            (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Clamp | Op::Fma, _)
            | (Op::ReducePrecision { .. } | Op::Iota(_) | Op::Dot(_) | Op::Convolution(_), _) => {
                if let Some(tiny) = self.tiny_float(&op, &operands, stated.as_ref()) {
                    return self.compute_in_f32(tiny, op, operands, stated);
                }
            }
            _ => {}
        }
        self.push(op, operands, stated)
    }

    /// Rounds float operands to `narrow` and converts them back, as a product's `algorithm` asks.
    pub fn round_operands(
        &mut self,
        mut operands: Vec<InstructionId>,
        narrow: Option<ElementType>,
    ) -> Result<Vec<InstructionId>, String> {
        let Some(narrow) = narrow else { return Ok(operands) };
        for operand in &mut operands {
            let element = self.array(*operand).map_or(narrow, Shape::element);
            if element.is_float() && element != narrow && element.bits() >= narrow.bits() {
                let rounded = self.convert(*operand, narrow)?;
                *operand = self.convert(rounded, element)?;
            }
        }
        Ok(operands)
    }

    fn push(&mut self, op: Op, operands: Vec<InstructionId>, stated: Option<ValueShape>) -> Added {
        self.draft.push(self.module, op, operands, stated)
    }

    fn array(&self, id: InstructionId) -> Option<&Shape> {
        self.draft.instructions[id.index()].shape.as_array()
    }

    /// Splits the start indices of a dynamic slice into scalars. Old versions of XLA pass a vector.
    fn split_starts(&mut self, operands: &mut Vec<InstructionId>) -> Result<(), String> {
        let (starts, rank) =
            (operands[operands.len() - 1], self.array(operands[0]).map(Shape::rank));
        let (Some(vector), Some(rank)) = (self.array(starts), rank) else { return Ok(()) };
        if vector.dims() != [rank as u64] {
            return Ok(());
        }
        let scalar = ValueShape::Array(Shape::scalar(vector.element()));
        operands.pop();
        for start in 0..rank as u64 {
            let range = SliceRange { start, limit: start + 1, stride: 1 };
            let part = self.push(Op::Slice(vec![range]), vec![starts], None)?;
            operands.push(self.push(Op::Reshape, vec![part], Some(scalar.clone()))?);
        }
        Ok(())
    }

    /// Without a result shape, XLA reads a broadcast's `dimensions` as the sizes of new leading
    /// dimensions.
    fn prepend_dims(&mut self, x: InstructionId, sizes: &[usize]) -> Added {
        let shape = self.array(x).ok_or("broadcast: the operand is not an array")?;
        let dims = sizes.iter().map(|&size| size as u64).chain(shape.dims().iter().copied());
        let result = Shape::new(shape.element(), dims.collect_vec()).map_err(|e| e.to_string())?;
        let op = Op::Broadcast((sizes.len()..result.rank()).collect());
        self.push(op, vec![x], Some(result.into()))
    }

    /// The 8-bit or 4-bit float type that an operation would compute in.
    fn tiny_float(
        &self,
        op: &Op,
        operands: &[InstructionId],
        stated: Option<&ValueShape>,
    ) -> Option<ElementType> {
        let element = match (op, stated) {
            (Op::Iota(_) | Op::Dot(_) | Op::Convolution(_), Some(result)) => {
                result.as_array()?.element()
            }
            _ => {
                let elements = operands.iter().map(|&id| self.array(id).map(Shape::element));
                elements.dedup().exactly_one().ok()??
            }
        };
        is_tiny_float(element).then_some(element)
    }

    /// Computes in `f32` and rounds the result, as XLA's back ends do.
    fn compute_in_f32(
        &mut self,
        tiny: ElementType,
        op: Op,
        operands: Vec<InstructionId>,
        stated: Option<ValueShape>,
    ) -> Added {
        let wide =
            operands.into_iter().map(|id| self.convert(id, ElementType::F32)).try_collect()?;
        if matches!(op, Op::Compare(_) | Op::Unary(UnaryOp::IsFinite)) {
            return self.push(op, wide, stated);
        }
        let Some(ValueShape::Array(result)) = stated else {
            let value = self.push(op, wide, stated)?;
            return self.convert(value, tiny);
        };
        let name = op.name();
        ensure!(
            result.element() == tiny,
            "{name}: the result holds {tiny}, not {}",
            result.element()
        );
        let value = self.push(op, wide, Some(retyped(&result, ElementType::F32)?.into()))?;
        self.push(Op::Convert, vec![value], Some(result.into()))
    }

    fn convert(&mut self, x: InstructionId, element: ElementType) -> Added {
        let result = retyped(self.array(x).ok_or("an operand is not an array")?, element)?;
        self.push(Op::Convert, vec![x], Some(result.into()))
    }
}
