//! Decodes control flow: orders the basic blocks, and turns phis into copies on their edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::decoder::Decoder;
use super::linker::Decoded;
use crate::ir::body::{Body, Inst};
use crate::ir::opcode::Op;
use crate::ir::value::Ref;
use crate::sim::code::{Action, Pc, Reg, Source};
use crate::sim::finding::Kind;

impl Decoder<'_, '_> {
    pub(super) fn blocks(&mut self) -> Decoded<()> {
        for (index, inst) in self.body.insts.iter().enumerate() {
            if inst.op == Op::Phi {
                self.values[index] = self.fresh_value(inst.ty)?;
            }
        }
        for block in block_order(self.body) {
            self.labels[block as usize] = self.pc();
            let mut instructions = 0;
            for index in self.body.blocks[block as usize].insts.clone() {
                let inst = &self.body.insts[index as usize];
                if matches!(inst.op, Op::Phi | Op::Comment(_)) {
                    continue;
                }
                self.source = Source {
                    origin: self.linker.contents.origin(inst),
                    op: inst.op,
                    flags: inst.flags,
                };
                instructions += 1;
                match inst.op.is_terminator() {
                    true => self.terminator(block, inst, instructions)?,
                    false => self.values[index as usize] = self.instruction(index, inst)?,
                }
            }
        }
        Ok(())
    }

    fn terminator(&mut self, block: u32, inst: &Inst, instructions: u32) -> Decoded<()> {
        let operands = self.body.operands_of(inst);
        // A conditional edge to a block with phis goes through a stub that sets them.
        let (mut labels, mut edge_stubs) = (Vec::new(), Vec::new());
        for successor in self.body.successors(block) {
            if inst.op == Op::Br || self.phis(successor).next().is_none() {
                labels.push(successor);
            } else {
                labels.push((self.labels.len() + edge_stubs.len()) as Pc);
                edge_stubs.push(successor);
            }
        }
        match inst.op {
            Op::Br => self.jump(block, labels[0])?,
            Op::CondBr => {
                let [condition, _] = self.scalar(operands[0])?;
                self.emit(Action::Branch([labels[0], labels[1]]), &[condition], &[]);
            }
            Op::Switch => self.switch(operands, &labels)?,
            Op::Ret => {
                let results = self.flatten_operands(operands)?;
                self.emit(Action::Return, &results, &[]);
            }
            _ => self.fail(Kind::Trap, "reached `unreachable`"),
        }
        self.linker
            .program
            .steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.instructions = instructions);
        for successor in edge_stubs {
            self.labels.push(self.pc());
            self.jump(block, successor)?;
        }
        Ok(())
    }

    fn switch(&mut self, operands: &[Ref], labels: &[Pc]) -> Decoded<()> {
        let cases =
            operands[2..].iter().filter_map(|&case| self.contents.constants.scalar_bits(case));
        let (cases, mut targets): (Vec<_>, Vec<Pc>) = cases.zip(&labels[1..]).sorted().unzip();
        targets.push(labels[0]);
        let value = self.scalar(operands[0])?;
        self.emit(Action::Switch(cases.into(), targets.into()), &value, &[]);
        Ok(())
    }

    fn phis(&self, block: u32) -> impl Iterator<Item = usize> {
        let op = |index: &usize| self.body.insts[*index].op;
        let insts = self.body.blocks[block as usize].insts.clone().map(|index| index as usize);
        let code = insts.filter(move |index| !matches!(op(index), Op::Comment(_)));
        code.take_while(move |index| op(index) == Op::Phi)
    }

    /// Sets a block's phis, and jumps there.
    fn jump(&mut self, from: u32, to: u32) -> Decoded<()> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for index in self.phis(to).collect_vec() {
            let phi = &self.body.insts[index];
            let pair =
                self.body.operands_of(phi).chunks(2).find(|pair| pair[1] == Ref::Block(from));
            inputs.extend(self.flatten_operands(&pair.ok_or("a phi without a value")?[..1])?);
            outputs.extend(self.flatten(&self.values[index], phi.ty)?);
        }
        // Phis are a parallel copy, so an input that is also an output is saved first.
        let changing: FxHashSet<Reg> = outputs.iter().copied().collect();
        for input in inputs.iter_mut().filter(|input| changing.contains(input)) {
            *input = self.compute(Action::Copy, &[*input]);
        }
        if !outputs.is_empty() {
            self.emit(Action::Copy, &inputs, &outputs);
        }
        self.emit(Action::Jump(to), &[], &[]);
        Ok(())
    }
}

/// The reachable blocks in a topological order that ignores back edges, and otherwise keeps the
/// order of the text.
///
/// Definitions then precede their uses, and divergent lanes reconverge if the lowest position runs
/// first.
fn block_order(body: &Body) -> Vec<u32> {
    let mut forward: Vec<Vec<u32>> = vec![Vec::new(); body.blocks.len()];
    let mut predecessors = vec![0u32; body.blocks.len()];
    let mut on_path = vec![false; body.blocks.len()];
    let mut path = vec![(0, body.successors(0))];
    on_path[0] = true;
    while let Some((block, successors)) = path.last_mut() {
        let Some(next) = successors.next() else {
            on_path[*block as usize] = false;
            path.pop();
            continue;
        };
        if !on_path[next as usize] {
            forward[*block as usize].push(next);
            predecessors[next as usize] += 1;
            if predecessors[next as usize] == 1 {
                on_path[next as usize] = true;
                path.push((next, body.successors(next)));
            }
        }
    }
    let (mut ready, mut order) = (BinaryHeap::from([Reverse(0)]), Vec::new());
    while let Some(Reverse(block)) = ready.pop() {
        order.push(block);
        for &next in &forward[block as usize] {
            predecessors[next as usize] -= 1;
            ready.extend((predecessors[next as usize] == 0).then_some(Reverse(next)));
        }
    }
    order
}
