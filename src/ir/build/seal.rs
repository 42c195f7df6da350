//! Turns a draft into a body: in text order, without what is replaced, or discardable and unused.

use std::iter::{repeat_n, successors};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::draft::{Draft, Incoming};
use crate::ir::analysis::FlowGraph;
use crate::ir::data::*;

pub(super) fn check_terminators(draft: &Draft) -> Blamed {
    let Some(open) = draft.blocks.iter().find(|block| !draft.is_terminator(block.last)) else {
        return Ok(());
    };
    let name = draft.strings.get(open.name);
    blame!(open.caller, "block `{name}` has no terminator: end it with br or ret")
}

pub(super) fn seal(draft: &mut Draft) -> (Body, FlowGraph) {
    // The tail of a split block is whole without ever being entered.
    draft.blocks.ids().for_each(|block| draft.enter(block));
    draft.incoming.sort_by_key(|incoming| incoming.phi);
    let (sealer, blocks) = Sealer::new(draft);
    let successors = draft.order.iter().map(|&block| {
        let last = draft.blocks[block].last.iter().flat_map(|&it| draft.insts.get(it).operands);
        last.filter_map(|to| Some(sealer.block_id(to.block()?))).collect()
    });
    let graph = FlowGraph::new(successors.collect());
    let (insts, names, attachments) = (sealer.insts(&graph), sealer.names(), sealer.attachments());
    let labels = Vec::from_iter(draft.labels.0.iter().map(|&block| sealer.block_id(block))).into();
    (Body { insts, blocks, names, attachments, labels, strings: draft.strings.clone() }, graph)
}

/// A phi's values, once `incoming` is sorted.
fn incoming_of(draft: &Draft, phi: InstId) -> impl Iterator<Item = &Incoming> {
    let first = draft.incoming.partition_point(|incoming| incoming.phi < phi);
    draft.incoming[first..].iter().take_while(move |incoming| incoming.phi == phi)
}

/// Whether each instruction must be kept, or is used by one that must.
fn liveness(draft: &Draft) -> IdVec<InstId, bool> {
    let mut live = draft.links.map(|link| !link.discardable);
    let mut pending = Vec::new();
    let mut observers = Vec::new();
    if live.contains(&false) {
        observers.extend(live.ids().filter(|&inst| draft.insts.op(inst).is_observer()));
        observers.iter().for_each(|&observer| live[observer] = false);
        pending.extend(live.ids().filter(|&inst| live[inst]));
    }
    while let Some(user) = pending.pop() {
        let inst = draft.insts.get(user);
        let incoming = (inst.op == Op::Phi).then(|| incoming_of(draft, user).map(|it| &it.value));
        for &operand in inst.operands.iter().chain(incoming.into_iter().flatten()) {
            if let Ref::Local(used) = draft.resolve(operand)
                && !std::mem::replace(&mut live[used], true)
            {
                pending.push(used);
            }
        }
    }
    for observer in observers {
        let mut operands = draft.insts.get(observer).operands.iter().map(|&it| draft.resolve(it));
        live[observer] = !operands.any(|it| matches!(it, Ref::Local(it) if !live[it]));
    }
    live
}

struct Sealer<'a> {
    draft: &'a Draft,
    /// The instructions that are kept, in the order of the text.
    kept: IdVec<InstId, InstId>,
    /// Each instruction's id in the sealed body, if it is kept.
    new_ids: IdVec<InstId, Option<InstId>>,
    /// The block that holds each mark as its `exit`.
    exits: IdVec<BlockId, BlockId>,
}

impl<'a> Sealer<'a> {
    fn new(draft: &'a Draft) -> (Sealer<'a>, IdVec<BlockId, BlockData>) {
        let (live, mut kept) =
            (liveness(draft), IdVec::from(Vec::with_capacity(draft.insts.len())));
        kept.extend(live.ids().take_while(|&inst| draft.insts.op(inst) == Op::Param));
        let (mut blocks, mut exits) = (Vec::with_capacity(draft.order.len()), draft.order.clone());
        for &id in draft.order.iter() {
            let (block, start) = (&draft.blocks[id], kept.len());
            let insts = successors(block.first, |&inst| draft.links[inst].next);
            kept.extend(insts.filter(|&inst| live[inst]));
            blocks.push(BlockData { name: block.name, insts: start..kept.len() });
            exits[block.exit] = id;
        }
        let mut new_ids = live.map(|_| None);
        kept.entries().for_each(|(new, &old)| new_ids[old] = Some(new));
        (Sealer { draft, kept, new_ids, exits }, blocks.into())
    }

    fn block_id(&self, block: BlockId) -> BlockId {
        self.draft.blocks[block].sealed_id.unwrap_or(block)
    }

    fn renumber(&self, operand: Ref) -> Ref {
        match self.draft.resolve(operand) {
            Ref::Local(inst) => Ref::Local(self.new_ids[inst].unwrap_or(inst)),
            Ref::Block(block) => Ref::Block(self.block_id(block)),
            constant => constant,
        }
    }

    fn insts(&self, graph: &FlowGraph) -> Instructions {
        let operands = self.draft.insts.all_operands().len() + 2 * self.draft.incoming.len();
        let mut insts = Instructions::with_capacity(self.kept.len(), operands);
        for &id in self.kept.iter() {
            let Inst { op, ty, origin, operands, .. } = self.draft.insts.get(id);
            match op {
                Op::Phi => insts.add(op, ty, origin, self.phi_operands(id, graph)),
                _ => insts.add(op, ty, origin, operands.iter().map(|&it| self.renumber(it))),
            };
        }
        insts
    }

    /// A value and a block for each edge, in the order of the blocks.
    fn phi_operands(&self, phi: InstId, graph: &FlowGraph) -> impl Iterator<Item = Ref> {
        let here = self.block_id(self.draft.block_of(phi));
        let pairs = incoming_of(self.draft, phi).map(|it| {
            // A value follows a terminator that a split has moved, if that leads here.
            let [moved, given] = [self.exits[it.exit], it.from].map(|block| self.block_id(block));
            let from = if graph.edge_count(moved, here) > 0 { moved } else { given };
            (from, self.renumber(it.value))
        });
        pairs.sorted_by_key(|pair| pair.0).dedup().flat_map(move |(from, value)| {
            // A pair with no edge is kept for the verifier to report.
            repeat_n([value, Ref::Block(from)], graph.edge_count(from, here).max(1)).flatten()
        })
    }

    /// A value keeps the first name that it was given, and takes over that of what it replaces.
    fn names(&self) -> Vec<(InstId, StringId)> {
        let names = self.draft.names.iter().filter_map(|&(inst, name)| {
            let Ref::Local(inst) = self.draft.resolve(Ref::Local(inst)) else { return None };
            Some((self.new_ids[inst]?, name))
        });
        names.sorted_by_key(|named| named.0).dedup_by(|x, y| x.0 == y.0).collect()
    }

    /// An instruction keeps the last node of each kind.
    fn attachments(&self) -> Vec<Attachment> {
        let mut seen = FxHashSet::default();
        let latest_first =
            self.draft.attachments.iter().rev().filter(|it| seen.insert((it.inst, it.kind)));
        let moved = |it: &Attachment| Some(Attachment { inst: self.new_ids[it.inst]?, ..*it });
        let kept = latest_first.filter_map(moved).collect_vec();
        kept.into_iter().rev().sorted_by_key(|it| it.inst).collect()
    }
}
