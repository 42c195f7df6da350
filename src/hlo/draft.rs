//! A module under construction. The parser and the builders both add instructions through these
//! types, which check each one as it is added.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::check;
use super::id::{ComputationId, InstructionId};
use super::limits::{MAX_CALL_DEPTH, MAX_VALUES};
use super::module::{Computation, Instruction, Module};
use super::op::Op;
use super::value_shape::ValueShape;

/// The computations that are finished so far.
#[derive(Debug, Default)]
pub struct ModuleDraft {
    computations: Vec<Computation>,
    /// For each computation, the length of the longest call chain that starts with it.
    call_depths: Vec<usize>,
    /// The values in all results so far, which `MAX_VALUES` limits.
    value_count: usize,
}

/// The instructions of a computation so far. Unnamed ones are named when it is finished.
#[derive(Debug)]
pub struct ComputationDraft {
    pub instructions: Vec<Instruction>,
    /// A provisional id. A callee that is written inline is finished first and takes it, so
    /// [`ModuleDraft::add`] assigns the final one.
    id: ComputationId,
    /// The largest call depth among its callees.
    callee_depth: usize,
}

impl ComputationDraft {
    pub fn shape(&self, id: InstructionId) -> Result<&ValueShape, String> {
        let instruction = self.instructions.get(id.index()).filter(|_| id.computation == self.id);
        instruction.map(Instruction::shape).ok_or_else(|| foreign("instruction", "computation"))
    }

    /// Checks an instruction and adds it. `stated` is the result's shape, if the user gave one.
    pub fn push(
        &mut self,
        module: &mut ModuleDraft,
        op: Op,
        operands: Vec<InstructionId>,
        stated: Option<ValueShape>,
    ) -> Result<InstructionId, String> {
        let checked = self.check(module, &op, &operands, stated);
        let shape = checked.map_err(|message| format!("{}: {message}", op.name()))?;
        self.instructions.push(Instruction {
            name: String::new(),
            shape,
            op,
            operands,
            line: None,
        });
        Ok(self.id_at(self.instructions.len() - 1))
    }

    fn id_at(&self, index: usize) -> InstructionId {
        InstructionId { computation: self.id, index: index as u32 }
    }

    fn check(
        &mut self,
        module: &mut ModuleDraft,
        op: &Op,
        operands: &[InstructionId],
        stated: Option<ValueShape>,
    ) -> Result<ValueShape, String> {
        let mut depth = self.callee_depth;
        for callee in op.callees() {
            module.computation(callee)?;
            depth = depth.max(module.call_depths[callee.0 as usize]);
        }
        ensure!(depth < MAX_CALL_DEPTH, "calls nest more than {MAX_CALL_DEPTH} deep");
        let operands: Vec<_> = operands.iter().map(|&id| self.shape(id)).try_collect()?;
        let shape = check::result_shape(op, &operands, stated, &module.computations)?;
        let values = module.value_count + check::value_count(&shape)?;
        ensure!(values <= MAX_VALUES, "the module has more than {MAX_VALUES} values");
        (module.value_count, self.callee_depth) = (values, depth);
        Ok(shape)
    }

    /// The parameters in order of number, which must count from 0 without gaps.
    fn parameters(&self) -> Result<Vec<InstructionId>, String> {
        let mut numbered = Vec::new();
        for (index, instruction) in self.instructions.iter().enumerate() {
            if let Op::Parameter(number) = instruction.op {
                numbered.push((number, self.id_at(index)));
            }
        }
        numbered.sort_unstable();
        for (expected, &(number, _)) in numbered.iter().enumerate() {
            ensure!(number >= expected, "there is more than one parameter({number})");
            ensure!(
                number == expected,
                "there is a parameter({number}) but no parameter({expected})"
            );
        }
        Ok(numbered.into_iter().map(|(_, id)| id).collect())
    }
}

impl ModuleDraft {
    pub fn computation(&self, id: ComputationId) -> Result<&Computation, String> {
        self.computations.get(id.0 as usize).ok_or_else(|| foreign("computation", "module"))
    }

    pub fn start(&self) -> ComputationDraft {
        ComputationDraft { instructions: Vec::new(), id: self.next_id(), callee_depth: 0 }
    }

    fn next_id(&self) -> ComputationId {
        ComputationId(self.computations.len() as u32)
    }

    /// Adds a computation. If its name is empty, [`finish`](Self::finish) makes one up.
    pub fn add(
        &mut self,
        name: &str,
        mut draft: ComputationDraft,
        root: InstructionId,
    ) -> Result<ComputationId, String> {
        draft.shape(root)?;
        let id = self.next_id();
        let operands = draft.instructions.iter_mut().flat_map(|user| &mut user.operands);
        operands.for_each(|operand| operand.computation = id);
        draft.id = id;
        let (parameters, root) = (draft.parameters()?, draft.id_at(root.index()));
        fill_names(draft.instructions.iter_mut().map(|i| (&mut i.name, i.op.name())).collect());
        let (name, instructions) = (name.to_owned(), draft.instructions);
        self.computations.push(Computation { name, instructions, parameters, root });
        self.call_depths.push(draft.callee_depth + 1);
        Ok(id)
    }

    pub fn finish(mut self, name: &str, entry: ComputationId) -> Result<Module, String> {
        fill_names(self.computations.iter_mut().map(|c| (&mut c.name, "computation")).collect());
        let main = self.computation(entry)?;
        Ok(Module {
            name: name.to_owned(),
            parameter_shapes: main.parameter_shapes().cloned().collect(),
            result_shape: main.result_shape().clone(),
            computations: self.computations,
            entry,
            aliases: Vec::new(),
        })
    }
}

fn foreign(part: &str, whole: &str) -> String {
    format!("the {part} belongs to another {whole}")
}

/// Takes `(name, stem)` pairs, and replaces each empty name with a unique `stem.N`.
fn fill_names(names: Vec<(&mut String, &str)>) {
    let (empty, given): (Vec<_>, Vec<_>) = names.into_iter().partition(|(name, _)| name.is_empty());
    if empty.is_empty() {
        return;
    }
    let taken: FxHashSet<&str> = given.iter().map(|(name, _)| name.as_str()).collect();
    let mut number = 0;
    for (name, stem) in empty {
        while name.is_empty() || taken.contains(name.as_str()) {
            *name = format!("{stem}.{number}");
            number += 1;
        }
    }
}
