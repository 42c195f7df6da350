//! The state of decoding one function, with the means to look up operands and to emit steps.

use super::linker::{Decoded, Linker};
use super::provenance::Provenance;
use super::scalar::{Scalar, Scalars, register_widths, used, width};
use crate::ir::{Body, Flags, FunctionData, IdVec, InstId, Member, ModuleData, Op, Ref, Type};
use crate::sim::code::{Action, Pc, Reg, Source, Step, ZERO};
use crate::sim::finding::Kind;
use crate::sim::lane_ops::{self, LaneOp, OpParams};

/// Decodes one function. Every value gets new virtual registers, which `regalloc` later renumbers.
pub(super) struct Decoder<'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub data: &'m ModuleData,
    pub function: &'m FunctionData,
    pub body: &'m Body,
    /// For each instruction, its value, and what is known of it as a pointer.
    pub values: IdVec<InstId, Scalars>,
    pub provenance: IdVec<InstId, Provenance>,
    /// The number of virtual registers so far.
    pub registers: u32,
    /// The position of each basic block, and then of each edge stub. Until the function is
    /// complete, a branch's targets are indices into this.
    pub labels: Vec<Pc>,
    /// The instruction that is being decoded.
    pub source: Source,
}

impl<'l, 'm> Decoder<'l, 'm> {
    pub fn new(linker: &'l mut Linker<'m>, function: &'m FunctionData, body: &'m Body) -> Self {
        Decoder {
            data: linker.data,
            linker,
            function,
            body,
            values: vec![Scalars::new(); body.insts.len()].into(),
            provenance: vec![Provenance::default(); body.insts.len()].into(),
            registers: 0,
            labels: vec![0; body.blocks.len()],
            source: Source { origin: function.caller, op: Op::Param },
        }
    }

    /// The members of the metadata node of some kind that an instruction carries.
    pub fn metadata(&self, inst: InstId, wanted: &str) -> Option<&'m [Member]> {
        let table = &self.data.metadata;
        let first = self.body.attachments.partition_point(|it| it.inst < inst);
        let mut own = self.body.attachments[first..].iter().take_while(|it| it.inst == inst);
        table.members(own.find(|it| table.kinds[it.kind] == wanted)?.node)
    }

    pub fn type_of(&self, operand: Ref) -> Type {
        self.data.type_of(self.body, operand)
    }

    pub fn value(&mut self, operand: Ref) -> Decoded<Scalars> {
        match operand {
            Ref::Local(id) => Ok(self.values[id].clone()),
            constant => self.linker.constant_value(constant),
        }
    }

    pub fn scalar(&mut self, operand: Ref) -> Decoded<Scalar> {
        Ok(self.value(operand)?[0])
    }

    pub fn provenance_of(&self, pointer: Ref) -> Provenance {
        if let Ref::Local(id) = pointer { self.provenance[id] } else { Provenance::default() }
    }

    pub fn pc(&self) -> Pc {
        self.linker.program.steps.len() as Pc
    }

    /// A new virtual register.
    pub fn fresh(&mut self) -> Reg {
        self.registers += 1;
        self.registers - 1
    }

    pub fn emit(&mut self, action: Action, inputs: &[Reg], outputs: &[Reg]) {
        let program = &mut self.linker.program;
        let first = program.operands.len() as u32;
        program.operands.extend(inputs.iter().chain(outputs));
        let (inputs, outputs) = (inputs.len() as u32, outputs.len() as u32);
        program.steps.push(Step { action, first, inputs, outputs, instructions: 0 });
        program.sources.push(self.source);
    }

    /// Emits a step with one output.
    pub fn compute(&mut self, action: Action, inputs: &[Reg]) -> Reg {
        let output = self.fresh();
        self.emit(action, inputs, &[output]);
        output
    }

    /// Emits a step with no output.
    pub fn effect(&mut self, action: Action, inputs: &[Reg]) -> Scalars {
        self.emit(action, inputs, &[]);
        Scalars::new()
    }

    /// Emits a step that stops the launch with a finding.
    pub fn fail(&mut self, kind: Kind, message: &str) {
        self.emit(Action::Fail(kind, message.into()), &[], &[]);
    }

    pub fn unsupported(&mut self, what: &str) {
        self.fail(Kind::Unsupported, &format!("cannot simulate {what}"));
    }

    pub fn unsupported_value(&mut self, what: &str, ty: Type) -> Decoded<Scalars> {
        self.unsupported(what);
        self.fresh_value(ty)
    }

    pub fn fresh_scalar(&mut self, ty: Type) -> Scalar {
        [self.fresh(), if width(ty) > 64 { self.fresh() } else { ZERO }]
    }

    pub fn fresh_value(&mut self, ty: Type) -> Decoded<Scalars> {
        Ok(self.linker.leaves(ty)?.into_iter().map(|leaf| self.fresh_scalar(leaf)).collect())
    }

    /// A value's registers in one list, without the high halves that its type does not use.
    pub fn flatten(&self, value: &[Scalar], ty: Type) -> Decoded<Vec<Reg>> {
        let scalars = value.iter().zip(self.linker.leaves(ty)?);
        Ok(scalars.flat_map(|(scalar, leaf)| used(scalar, leaf)).copied().collect())
    }

    pub fn flatten_operands(&mut self, operands: &[Ref]) -> Decoded<Vec<Reg>> {
        operands.iter().try_fold(Vec::new(), |mut all, &operand| {
            let value = self.value(operand)?;
            all.extend(self.flatten(&value, self.type_of(operand))?);
            Ok(all)
        })
    }

    /// Emits a fast operation on up to three registers.
    pub fn lanewise(&mut self, op: LaneOp, params: OpParams, args: &[Reg]) -> Reg {
        let inputs = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or(ZERO));
        self.compute(Action::Fast(op, params), &inputs)
    }

    /// Repacks the bits in registers of the widths `from` into registers of the widths `to`, lowest
    /// bits first.
    pub fn repack(&mut self, regs: &[Reg], from: &[u32], to: &[u32]) -> Vec<Reg> {
        let (mut source, mut taken) = (0, 0);
        let piece = |&wanted: &u32| {
            let (mut piece, mut filled) = (ZERO, 0);
            while filled < wanted && source < from.len() {
                let count = (from[source] - taken).min(wanted - filled);
                piece = if filled == 0 && count == from[source] {
                    regs[source]
                } else {
                    let args = [piece, regs[source], self.linker.number(taken.into())];
                    let params = OpParams::new(wanted, Flags::NONE, filled.into());
                    self.lanewise(lane_ops::SPLICE, params, &args)
                };
                (filled, taken) = (filled + count, taken + count);
                if taken == from[source] {
                    (source, taken) = (source + 1, 0);
                }
            }
            piece
        };
        to.iter().map(piece).collect()
    }

    /// Bitcasts registers of the given widths to a scalar or a vector.
    pub fn reinterpret(&mut self, regs: &[Reg], widths: &[u32], ty: Type) -> Scalars {
        let regs = self.repack(regs, widths, &register_widths(ty));
        let scalars = regs.chunks(width(ty).div_ceil(64) as usize);
        scalars.map(|halves| [halves[0], halves.get(1).copied().unwrap_or(ZERO)]).collect()
    }
}
