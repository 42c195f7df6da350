//! Decodes one function: its signature, its parameters and then its blocks.

use super::decoder::Decoder;
use super::linker::{Decoded, Linker};
use super::regalloc;
use crate::ir::{Attribute, FunctionData, Id, Inst, Op, Place};
use crate::sim::code::{Action, Parameter, Pc, Routine};

pub(super) fn decode_function<'m>(
    linker: &mut Linker<'m>,
    function: &'m FunctionData,
    address: u64,
) -> Routine {
    let (result, params, _) = function.ty.signature();
    let entry = linker.program.steps.len() as Pc;
    let registers = function.body().map(|body| Decoder::new(linker, function, body).decode());
    let parameter = |(index, &ty)| {
        let mut parameter = Parameter { ty, align: 1, dereferenceable: 0 };
        for placed in function.attributes.at(Place::Param(index)) {
            match placed.attribute {
                Attribute::Align(bytes) => parameter.align = bytes,
                Attribute::Dereferenceable(bytes) => parameter.dereferenceable = bytes,
                _ => {}
            }
        }
        parameter
    };
    Routine {
        symbol: function.symbol.clone(),
        origin: function.caller,
        address,
        entry: registers.map(|_| entry),
        registers: registers.unwrap_or(0),
        params: params.iter().enumerate().map(parameter).collect(),
        results: linker.leaves(result).unwrap_or_default(),
        is_kernel: function.is_kernel(),
        bounds: function.bounds,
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
            program.blocks.retain(|(steps, _)| (steps.start as usize) < entry);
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
        let params = self.body.insts.iter().take_while(|inst| inst.op == Op::Param);
        let (params, mut outputs) = (params.collect::<Vec<_>>(), Vec::new());
        for param in &params {
            self.values[param.id] = self.fresh_value(param.ty)?;
            outputs.extend(self.flatten(&self.values[param.id], param.ty)?);
        }
        self.emit(Action::Enter, &[], &outputs);
        for Inst { id, .. } in params {
            let find = |wanted| self.function.attributes.find(Place::Param(id.index()), &wanted);
            self.provenance[id].read_only =
                find(Attribute::ReadOnly).or(find(Attribute::ReadNone)).is_some();
            if let Some(ty) = find(Attribute::ByVal).and_then(|by_value| by_value.ty) {
                self.values[id] = self.byval_copy(self.values[id][0][0], ty)?;
            }
        }
        Ok(())
    }
}
