//! A step's operands, resolved to the registers of one call frame.

use crate::sim::code::{CONSTANT, Pc, Program, Reg};
use crate::sim::register::{Mask, Register};

/// A step that is being executed, with its operands and its active lanes.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The frame's registers, and the constants.
    pub banks: [&'a [Register]; 2],
    pub inputs: &'a [Reg],
    pub outputs: &'a [Reg],
    pub pc: Pc,
    pub mask: Mask,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, registers: &'a [Register], pc: Pc, mask: Mask) -> Self {
        let (inputs, outputs) = program.operands_of(&program.steps[pc as usize]);
        Context { banks: [registers, &program.constants], inputs, outputs, pc, mask }
    }

    pub fn input(&self, index: usize) -> &'a Register {
        let reg = self.inputs[index];
        &self.banks[(reg / CONSTANT) as usize][(reg % CONSTANT) as usize]
    }

    pub fn output(&self, index: usize) -> &'a Register {
        &self.banks[0][self.outputs[index] as usize]
    }

    pub fn each_output(&self) -> impl Iterator<Item = &'a Register> {
        self.outputs.iter().map(|&reg| &self.banks[0][reg as usize])
    }
}
