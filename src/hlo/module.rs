//! The data model of a checked program: a module holds computations, which hold instructions.

use super::alias::Alias;
use super::id::{ComputationId, InstructionId};
use super::op::Op;
use super::value_shape::ValueShape;

/// An HLO program whose shapes and attributes have all been checked.
///
/// Parse one with [`str::parse`] or [`Module::from_bytes`]. It prints as text that parses to an
/// equal module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub(super) name: String,
    pub(super) computations: Vec<Computation>,
    pub(super) entry: ComputationId,
    pub(super) parameter_shapes: Vec<ValueShape>,
    pub(super) result_shape: ValueShape,
    pub(super) aliases: Vec<Alias>,
}

impl Module {
    /// The module's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The computation that a run starts in.
    pub fn entry(&self) -> ComputationId {
        self.entry
    }

    /// A computation, or `None` if the module has none with this id.
    pub fn computation(&self, id: ComputationId) -> Option<&Computation> {
        self.computations.get(id.0 as usize)
    }

    /// Every computation, each after those that it calls.
    pub fn computations(&self) -> impl ExactSizeIterator<Item = (ComputationId, &Computation)> {
        let numbered = self.computations.iter().enumerate();
        numbered.map(|(index, computation)| (ComputationId(index as u32), computation))
    }

    /// The computation with this name.
    pub fn find(&self, name: &str) -> Option<ComputationId> {
        let position = self.computations.iter().position(|computation| computation.name == name);
        position.map(|index| ComputationId(index as u32))
    }

    /// The shapes of the entry's parameters, with the layouts of any `entry_computation_layout`.
    pub fn parameter_shapes(&self) -> &[ValueShape] {
        &self.parameter_shapes
    }

    /// The shape of the entry's result, with the layouts of any `entry_computation_layout`.
    pub fn result_shape(&self) -> &ValueShape {
        &self.result_shape
    }
}

/// A function from parameters to a root value. It calls only computations that precede it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Computation {
    pub(super) name: String,
    pub(super) instructions: Vec<Instruction>,
    pub(super) parameters: Vec<InstructionId>,
    pub(super) root: InstructionId,
}

impl Computation {
    /// The name, without `%`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instructions, each after its operands.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The parameter instructions, by parameter number.
    pub fn parameters(&self) -> &[InstructionId] {
        &self.parameters
    }

    /// The instruction whose value is the result.
    pub fn root(&self) -> InstructionId {
        self.root
    }

    pub(super) fn parameter_shapes(&self) -> impl ExactSizeIterator<Item = &ValueShape> {
        self.parameters.iter().map(|id| &self.instructions[id.index()].shape)
    }

    pub(super) fn result_shape(&self) -> &ValueShape {
        &self.instructions[self.root.index()].shape
    }
}

/// One operation with its operands and its result's shape.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub(super) name: String,
    pub(super) shape: ValueShape,
    pub(super) op: Op,
    pub(super) operands: Vec<InstructionId>,
    pub(super) line: Option<u32>,
}

impl Instruction {
    /// The name, without `%`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The result's shape.
    pub fn shape(&self) -> &ValueShape {
        &self.shape
    }

    /// The operation and its attributes.
    pub fn op(&self) -> &Op {
        &self.op
    }

    /// The operands.
    pub fn operands(&self) -> &[InstructionId] {
        &self.operands
    }

    /// The line of the text that it was parsed from, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }
}

/// Ignores the line.
impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.shape, &self.op, &self.operands)
            == (&other.name, &other.shape, &other.op, &other.operands)
    }
}

impl Eq for Instruction {}
