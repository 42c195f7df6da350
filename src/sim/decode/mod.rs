//! Turns a module into register code.
//!
//! A value is a list of scalars, each naming the registers that hold it, so moving parts of vectors
//! and aggregates about costs no step. What cannot be simulated becomes a step that says so.

mod access;
mod arithmetic;
mod call;
mod constant;
mod flow;
mod liveness;
mod value;

use rustc_hash::FxHashMap;

use super::code::{Action, Parameter, Pc, Program, Reg, Routine, Source, Step};
use super::finding::{Finding, Kind};
use super::memory::Memory;
use super::register::Cause;
use crate::ir::attribute::{Attribute, Place};
use crate::ir::body::{Body, Inst, Note};
use crate::ir::error::Origin;
use crate::ir::flags::Flags;
use crate::ir::function::{FunctionData, signature};
use crate::ir::metadata::Member;
use crate::ir::module::{Contents, Item};
use crate::ir::opcode::Op;
use crate::ir::types::Type;
use crate::ir::value::Ref;
use access::Provenance;
use value::{Scalar, Spread};

/// Or what it is that cannot be simulated.
type Decoded<T> = Result<T, String>;

/// Decodes every function, and puts the globals in memory.
pub(super) fn decode(contents: &Contents, memory: &mut Memory) -> Result<Program, Finding> {
    if contents.target.pointer_bytes() != 8 {
        let message =
            format!("cannot simulate the 32-bit pointers of {}", contents.target.triple());
        return Err(Finding::new(Kind::Unsupported, message));
    }
    let mut linker = Linker::new(contents, memory)?;
    for (function, address) in contents.functions.iter().zip(linker.functions.clone()) {
        let routine = linker.routine(function, address);
        linker.program.routines.push(routine);
    }
    let mut program = linker.program;
    let symbols = contents.functions.iter().map(|function| function.symbol.clone()).zip(0..);
    let names = contents.items().filter_map(|(name, item)| match item {
        Item::Function(function) => Some((name.to_string(), function.index())),
        Item::Global(_) => None,
    });
    // The name that the caller chose wins over a symbol that was made up for another function.
    program.names = symbols.chain(names).collect();
    Ok(program)
}

/// What the functions of a module share.
struct Linker<'m> {
    contents: &'m Contents,
    program: Program,
    /// The address of each global and of each function.
    globals: Vec<u64>,
    functions: Vec<u64>,
    constants: FxHashMap<(u64, Option<Cause>), Reg>,
    sites: FxHashMap<Origin, u32>,
}

impl<'m> Linker<'m> {
    fn routine(&mut self, function: &'m FunctionData, address: u64) -> Routine {
        let (result, params) = signature(function.ty);
        let entry = self.program.steps.len() as Pc;
        let registers = function.body().map(|body| Decoder::new(self, function, body).decode());
        let parameter = |(index, &ty)| {
            let mut parameter = Parameter { ty, align: 1, dereferenceable: 0 };
            for attribute in function.attributes.at(Place::Param(index)) {
                match *attribute {
                    Attribute::Align(bytes) => parameter.align = bytes,
                    Attribute::Dereferenceable(bytes) => parameter.dereferenceable = bytes,
                    _ => {}
                }
            }
            parameter
        };
        Routine {
            symbol: function.symbol.clone(),
            origin: function.origin,
            address,
            entry: registers.map(|_| entry),
            registers: registers.unwrap_or(0),
            params: params.iter().enumerate().map(parameter).collect(),
            results: self.leaves(result).unwrap_or_default(),
            is_kernel: function.is_kernel(),
            annotations: function.annotations.clone(),
        }
    }
}

/// Decodes one function, with a new register for every value at first.
struct Decoder<'l, 'm> {
    linker: &'l mut Linker<'m>,
    contents: &'m Contents,
    function: &'m FunctionData,
    body: &'m Body,
    /// For each instruction, its value, and what is known of it as a pointer.
    values: Vec<Spread>,
    provenance: Vec<Provenance>,
    registers: u32,
    /// The position of each block, and then of each stretch of code that sets the phis on an edge.
    labels: Vec<Pc>,
    source: Source,
}

impl<'l, 'm> Decoder<'l, 'm> {
    fn new(linker: &'l mut Linker<'m>, function: &'m FunctionData, body: &'m Body) -> Self {
        Decoder {
            contents: linker.contents,
            linker,
            function,
            body,
            values: vec![Spread::new(); body.insts.len()],
            provenance: vec![Provenance::default(); body.insts.len()],
            registers: 0,
            labels: vec![0; body.blocks.len()],
            source: Source { origin: function.origin, op: Op::Param, flags: Flags::NONE },
        }
    }

    /// Gives the number of registers that a call needs.
    fn decode(mut self) -> usize {
        let (entry, operands) = (self.pc() as usize, self.linker.program.operands.len());
        if let Err(what) = self.enter().and_then(|()| self.blocks()) {
            let program = &mut self.linker.program;
            program.steps.truncate(entry);
            program.sources.truncate(entry);
            program.operands.truncate(operands);
            self.emit(Action::Enter, &[], &[]);
            self.unsupported(&what);
        }
        let program = &mut self.linker.program;
        for target in program.steps[entry..].iter_mut().flat_map(|step| step.action.targets()) {
            *target = self.labels[*target as usize];
        }
        liveness::share_registers(program, entry, self.registers as usize)
    }

    fn enter(&mut self) -> Decoded<()> {
        let (params, mut outputs) = (signature(self.function.ty).1, Vec::new());
        for (index, &ty) in params.iter().enumerate() {
            self.values[index] = self.fresh_value(ty)?;
            outputs.extend(self.flatten(&self.values[index], ty)?);
        }
        self.emit(Action::Enter, &[], &outputs);
        let attributes = &self.function.attributes;
        for (index, &ty) in params.iter().enumerate() {
            let has = |wanted| attributes.at(Place::Param(index)).any(|a| *a == wanted);
            self.provenance[index].read_only = has(Attribute::ReadOnly) || has(Attribute::ReadNone);
            if has(Attribute::ByVal) {
                self.values[index] = self.private_copy(self.values[index][0][0], ty)?;
            }
        }
        Ok(())
    }

    fn instruction(&mut self, index: u32, inst: &Inst) -> Decoded<Spread> {
        let operands = self.body.operands_of(inst);
        let value = match inst.op {
            Op::Binary(op) => self.binary(op, inst, operands)?,
            Op::FNeg => self.negate(inst, operands[0])?,
            Op::Compare(predicate) => self.compare(predicate, operands)?,
            Op::Select => self.select(inst, operands)?,
            Op::Freeze => self.freeze(inst, operands[0])?,
            Op::Cast(op) => self.cast(op, index, operands[0])?,
            Op::Alloca { log2_align } => self.alloca(inst, operands, 1 << log2_align)?,
            Op::Load(memory) => self.load(index, operands[0], memory)?,
            Op::Store(memory) => self.store(operands, memory)?,
            Op::Gep { source, inbounds } => self.gep(index, operands, source, inbounds)?,
            Op::AtomicRmw(_, memory) | Op::CmpXchg(memory) => {
                self.atomic(inst, operands, memory)?
            }
            Op::Fence(_) => self.effect(Action::Fence { device: true }, &[]),
            Op::ExtractElement | Op::InsertElement => self.element(operands)?,
            Op::ShuffleVector => self.shuffle_vector(operands)?,
            Op::ExtractValue(member) | Op::InsertValue(member) => self.member(operands, member)?,
            Op::Call(_) => self.call(inst, operands)?,
            Op::Asm(index) => self.assembly(index, inst.ty, operands)?,
            // `flow` decodes phis and terminators.
            _ => Spread::new(),
        };
        Ok(self.require_promises(index, value))
    }

    /// The members of the metadata node of some kind that an instruction carries.
    fn metadata(&self, index: u32, wanted: &str) -> Option<&'m [Member]> {
        let table = &self.contents.metadata;
        let nodes = self.body.notes_of(index).filter_map(|note| match note {
            Note::Metadata { kind, node } if table.kinds.get(kind) == wanted => Some(node),
            _ => None,
        });
        nodes.last().map(|node| &*table.nodes[node as usize])
    }

    fn type_of(&self, operand: Ref) -> Type {
        match operand {
            Ref::Local(index) => self.body.insts[index as usize].ty,
            constant => self.contents.constants.type_of(constant),
        }
    }

    fn value(&mut self, operand: Ref) -> Decoded<Spread> {
        match operand {
            Ref::Local(index) => Ok(self.values[index as usize].clone()),
            constant => self.linker.constant_value(constant),
        }
    }

    fn scalar(&mut self, operand: Ref) -> Decoded<Scalar> {
        Ok(self.value(operand)?[0])
    }

    fn pc(&self) -> Pc {
        self.linker.program.steps.len() as Pc
    }

    fn fresh(&mut self) -> Reg {
        self.registers += 1;
        self.registers - 1
    }

    fn emit(&mut self, action: Action, inputs: &[Reg], outputs: &[Reg]) {
        let program = &mut self.linker.program;
        let first = program.operands.len() as u32;
        program.operands.extend(inputs.iter().chain(outputs));
        let (inputs, outputs) = (inputs.len() as u32, outputs.len() as u32);
        program.steps.push(Step { action, first, inputs, outputs, weight: 0 });
        program.sources.push(self.source);
    }

    /// Emits a step with one output.
    fn compute(&mut self, action: Action, inputs: &[Reg]) -> Reg {
        let output = self.fresh();
        self.emit(action, inputs, &[output]);
        output
    }

    /// Emits a step with no output.
    fn effect(&mut self, action: Action, inputs: &[Reg]) -> Spread {
        self.emit(action, inputs, &[]);
        Spread::new()
    }

    fn fail(&mut self, kind: Kind, message: &str) {
        self.emit(Action::Fail(kind, message.into()), &[], &[]);
    }

    fn unsupported(&mut self, what: &str) {
        self.fail(Kind::Unsupported, &format!("cannot simulate {what}"));
    }

    fn unsupported_value(&mut self, what: &str, ty: Type) -> Decoded<Spread> {
        self.unsupported(what);
        self.fresh_value(ty)
    }
}
