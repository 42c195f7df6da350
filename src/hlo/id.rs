//! The ids by which instructions refer to their operands and callees.

/// Identifies a computation in a [`Module`](super::Module).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ComputationId(pub(super) u32);

/// Identifies an instruction in a [`Computation`](super::Computation).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstructionId {
    pub(super) computation: ComputationId,
    pub(super) index: u32,
}

impl InstructionId {
    /// The position in [`Computation::instructions`](super::Computation::instructions).
    pub fn index(self) -> usize {
        self.index as usize
    }
}
