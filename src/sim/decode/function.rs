//! Decodes one function: its signature, its parameters and then its blocks.

use super::decoder::Decoder;
use super::linker::{Decoded, Linker};
use super::regalloc;
use crate::ir::attribute::{Attribute, Place};
use crate::ir::function::{FunctionData, signature};
use crate::sim::code::{Action, Parameter, Pc, Routine};

pub(super) fn decode_function<'m>(
    linker: &mut Linker<'m>,
    function: &'m FunctionData,
    address: u64,
) -> Routine {
    let (result, params) = signature(function.ty);
    let entry = linker.program.steps.len() as Pc;
    let registers = function.body().map(|body| Decoder::new(linker, function, body).decode());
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
        results: linker.leaves(result).unwrap_or_default(),
        is_kernel: function.is_kernel(),
        annotations: function.annotations.clone(),
    }
}

impl Decoder<'_, '_> {
    /// Emits the function's steps, and returns the number of registers in its frame. If some part
    /// cannot be decoded, the whole body becomes one step that fails.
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
        regalloc::allocate_registers(program, entry, self.registers as usize)
    }

    /// Emits the `Enter` step, and applies the parameters' attributes.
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
                self.values[index] = self.byval_copy(self.values[index][0][0], ty)?;
            }
        }
        Ok(())
    }
}
