//! Decodes control flow: orders the basic blocks, and turns phis into copies on their edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::decoder::Decoder;
use super::linker::Decoded;
use crate::ir::{BlockId, Body, Id, IdVec, Inst, Op, Ref};
use crate::sim::code::{Action, Pc, Reg, Source};
use crate::sim::finding::Kind;

impl Decoder<'_, '_> {
    pub(super) fn blocks(&mut self) -> Decoded<()> {
        for phi in self.body.insts.iter().filter(|inst| inst.op == Op::Phi) {
            self.values[phi.id] = self.fresh_value(phi.ty)?;
        }
        for block in block_order(self.body) {
            self.labels[block.index()] = self.pc();
            let code = self
                .body
                .insts_of(block)
                .filter(|inst| !matches!(inst.op, Op::Phi | Op::Comment(_) | Op::DebugValue(..)));
            let (mut count, mut lines) = (0, Vec::new());
            for inst in code {
                count += u32::from(!matches!(inst.op, Op::CheckIndex(_)));
                self.source = Source { origin: self.data.shown_line(inst.origin), op: inst.op };
                lines.extend(Some(self.source.origin).filter(|line| lines.last() != Some(line)));
                match inst.op.is_terminator() {
                    true => self.terminator(block, inst, count)?,
                    false => self.values[inst.id] = self.instruction(inst)?,
                }
            }
            let steps = self.labels[block.index()]..self.pc();
            self.linker.program.blocks.push((steps, lines));
        }
        Ok(())
    }

    fn terminator(&mut self, block: BlockId, inst: Inst<'_>, instructions: u32) -> Decoded<()> {
        let operands = inst.operands;
        // A conditional edge to a block with phis goes through a stub that sets them.
        let (mut labels, mut edge_stubs) = (Vec::new(), Vec::new());
        for successor in self.body.successors(block) {
            if inst.op == Op::Br || phis(self.body, successor).next().is_none() {
                labels.push(successor.index() as Pc);
            } else {
                labels.push((self.labels.len() + edge_stubs.len()) as Pc);
                edge_stubs.push(successor);
            }
        }
        match inst.op {
            Op::Br => self.jump(block, BlockId::new(labels[0] as usize))?,
            Op::CondBr => {
                let [condition, _] = self.scalar(operands[0])?;
                self.emit(Action::Branch([labels[0], labels[1]]), &[condition], &[]);
            }
            Op::Switch => self.switch(operands, &labels)?,
            Op::Ret => {
                let results = self.flatten_operands(operands)?;
                self.emit(Action::Return, &results, &[]);
            }
            Op::Unreachable => self.fail(Kind::Trap, "reached `unreachable`"),
            other => return Err(format!("`{}`", other.mnemonic())),
        }
        if let Some(last) = self.linker.program.steps.last_mut() {
            last.instructions = instructions;
        }
        for successor in edge_stubs {
            self.labels.push(self.pc());
            self.jump(block, successor)?;
        }
        Ok(())
    }

    fn switch(&mut self, operands: &[Ref], labels: &[Pc]) -> Decoded<()> {
        let cases = operands[2..].iter().filter_map(|&case| self.data.scalar_bits(case));
        let (cases, mut targets): (Vec<_>, Vec<Pc>) = cases.zip(&labels[1..]).sorted().unzip();
        targets.push(labels[0]);
        let value = self.scalar(operands[0])?;
        self.emit(Action::Switch(cases.into(), targets.into()), &value, &[]);
        Ok(())
    }

    /// Sets a block's phis, and jumps there.
    fn jump(&mut self, from: BlockId, to: BlockId) -> Decoded<()> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for phi in phis(self.body, to) {
            let pair = phi.operands.chunks(2).find(|pair| pair[1] == Ref::Block(from));
            inputs.extend(self.flatten_operands(&pair.ok_or("a phi without a value")?[..1])?);
            outputs.extend(self.flatten(&self.values[phi.id], phi.ty)?);
        }
        // Phis are a parallel copy, so an input that is also an output is saved first.
        let changing: FxHashSet<Reg> = outputs.iter().copied().collect();
        for input in inputs.iter_mut().filter(|input| changing.contains(input)) {
            *input = self.compute(Action::Copy, &[*input]);
        }
        if !outputs.is_empty() {
            self.emit(Action::Copy, &inputs, &outputs);
        }
        self.emit(Action::Jump(to.index() as Pc), &[], &[]);
        Ok(())
    }
}

fn phis(body: &Body, block: BlockId) -> impl Iterator<Item = Inst<'_>> {
    body.insts_of(block).take_while(|inst| inst.op == Op::Phi)
}

/// The reachable blocks in a topological order that ignores back edges, and otherwise keeps the
/// order of the text.
///
/// Definitions then precede their uses, and divergent lanes reconverge if the lowest position runs
/// first.
fn block_order(body: &Body) -> Vec<BlockId> {
    let mut forward = IdVec::from(vec![Vec::new(); body.blocks.len()]);
    let mut predecessors = IdVec::from(vec![0u32; body.blocks.len()]);
    let mut on_path = IdVec::from(vec![false; body.blocks.len()]);
    let mut path = vec![(BlockId::ENTRY, body.successors(BlockId::ENTRY))];
    on_path[BlockId::ENTRY] = true;
    while let Some((block, successors)) = path.last_mut() {
        let Some(next) = successors.next() else {
            on_path[*block] = false;
            path.pop();
            continue;
        };
        if !on_path[next] {
            forward[*block].push(next);
            predecessors[next] += 1;
            if predecessors[next] == 1 {
                on_path[next] = true;
                path.push((next, body.successors(next)));
            }
        }
    }
    let (mut ready, mut order) = (BinaryHeap::from([Reverse(BlockId::ENTRY)]), Vec::new());
    while let Some(Reverse(block)) = ready.pop() {
        order.push(block);
        for &next in &forward[block] {
            predecessors[next] -= 1;
            ready.extend((predecessors[next] == 0).then_some(Reverse(next)));
        }
    }
    order
}
