//! Turns a draft into a body: in text order, without the discardable instructions that are unused.

use super::body::{BlockData, Body, Note};
use super::dominance::FlowGraph;
use super::draft::{Draft, Incoming, NONE};
use super::error::Error;
use super::lists::{Gather, sorted_by_key};
use super::opcode::Op;
use super::value::Ref;

pub(super) fn seal(draft: &mut Draft) -> Result<(Body, FlowGraph), Error> {
    if let Some(block) = draft.blocks.iter().find(|block| !draft.is_terminator(block.last)) {
        let name = draft.strings.get(block.name);
        return Err(Error::new(
            block.origin,
            format_args!("block `{name}` has no terminator: end it with br or ret"),
        ));
    }
    // The tail of a split block is whole without ever being entered.
    for block in 0..draft.blocks.len() as u32 {
        draft.enter(block);
    }
    let mut body = Body { strings: draft.strings.clone(), ..Body::default() };
    let sealer = Sealer { draft, positions: lay_out(draft, &mut body) };
    sealer.copy_operands(&mut body);
    let graph = FlowGraph::new(&body);
    sealer.fill_phis(&mut body, &graph);
    body.notes = sealer.notes();
    Ok((body, graph))
}

/// Copies the live instructions, and gives the position of each, or `NONE`.
#[inline(never)]
fn lay_out(draft: &Draft, body: &mut Body) -> Vec<u32> {
    let (live, mut positions) = (live(draft), vec![NONE; draft.insts.len()]);
    body.insts.reserve_exact(draft.insts.len());
    body.blocks.reserve_exact(draft.order.len());
    for param in draft.insts.iter().take_while(|inst| matches!(inst.op, Op::Param)) {
        positions[body.insts.len()] = body.insts.len() as u32;
        body.insts.push(*param);
    }
    for &block in &draft.order {
        let (block, start) = (&draft.blocks[block as usize], body.insts.len() as u32);
        let mut inst = block.first as usize;
        while let Some(link) = draft.links.get(inst) {
            if live[inst] {
                positions[inst] = body.insts.len() as u32;
                body.insts.push(draft.insts[inst]);
            }
            inst = link.next as usize;
        }
        body.blocks.push(BlockData { name: block.name, insts: start..body.insts.len() as u32 });
    }
    positions
}

/// Whether each instruction must be kept, or is used by one that must.
#[inline(never)]
fn live(draft: &Draft) -> Vec<bool> {
    let mut live = draft.links.iter().map(|link| !link.discardable).gather();
    if !live.contains(&false) {
        return live;
    }
    let mut pending: Vec<u32> = (0..live.len() as u32).filter(|&i| live[i as usize]).gather();
    while let Some(user) = pending.pop() {
        let mut keep = |operand: &Ref| {
            if let Ref::Local(used) = *operand
                && !std::mem::replace(&mut live[used as usize], true)
            {
                pending.push(used);
            }
        };
        let inst = &draft.insts[user as usize];
        match inst.op {
            Op::Phi => draft.incoming_of(inst).for_each(|incoming| keep(&incoming.value)),
            _ => inst.operands(&draft.operands).iter().for_each(keep),
        }
    }
    live
}

struct Sealer<'a> {
    draft: &'a Draft,
    positions: Vec<u32>,
}

impl Sealer<'_> {
    #[inline]
    fn renumbered(&self, operand: Ref) -> Ref {
        match operand {
            Ref::Local(inst) => Ref::Local(self.positions[inst as usize]),
            Ref::Block(block) => Ref::Block(self.draft.blocks[block as usize].rank),
            constant => constant,
        }
    }

    /// Gives all but the phis their operands.
    #[inline(never)]
    fn copy_operands(&self, body: &mut Body) {
        body.operands.reserve_exact(self.draft.operands.len() + 2 * self.draft.incoming.len());
        for inst in body.insts.iter_mut().filter(|inst| !matches!(inst.op, Op::Phi)) {
            let start = body.operands.len();
            for &operand in inst.operands(&self.draft.operands) {
                body.operands.push(self.renumbered(operand));
            }
            inst.claim_operands(&mut body.operands, start);
        }
    }

    /// Gives each phi a pair of operands for each edge, in the order of the blocks.
    #[inline(never)]
    fn fill_phis(&self, body: &mut Body, graph: &FlowGraph) {
        let mut ranks_by_exit = vec![0; self.draft.blocks.len()];
        for block in &self.draft.blocks {
            ranks_by_exit[block.exit as usize] = block.rank;
        }
        for (block, data) in (0..).zip(&body.blocks) {
            // A value follows a terminator that a split has moved, if that leads here.
            let source = |incoming: &Incoming| match ranks_by_exit[incoming.exit as usize] {
                moved if graph.edge_count(moved, block) > 0 => moved,
                _ => self.draft.blocks[incoming.from as usize].rank,
            };
            let insts = body.insts[data.insts.start as usize..].iter_mut();
            for phi in insts.take_while(|inst| matches!(inst.op, Op::Phi)) {
                let pairs =
                    self.draft.incoming_of(phi).map(|it| (self.renumbered(it.value), source(it)));
                let mut pairs = sorted_by_key(&pairs.gather(), |pair| pair.1);
                pairs.dedup();
                let start = body.operands.len();
                for (value, from) in pairs {
                    // A pair with no edge is kept for the verifier to report.
                    for _ in 0..graph.edge_count(from, block).max(1) {
                        body.operands.extend_from_slice(&[value, Ref::Block(from)]);
                    }
                }
                phi.claim_operands(&mut body.operands, start);
            }
        }
    }

    #[inline(never)]
    fn notes(&self) -> Vec<(u32, Note)> {
        let mut notes = self.draft.notes.clone();
        for note in &mut notes {
            note.0 = self.positions[note.0 as usize];
        }
        let mut notes = sorted_by_key(&notes, |note| note.0);
        notes.truncate(notes.partition_point(|note| note.0 != NONE));
        notes
    }
}
