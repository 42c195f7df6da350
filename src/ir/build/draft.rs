//! A function body under construction: linked lists that allow insertion anywhere.
//!
//! Splitting a block must not cost time in proportion to the block or to the phis that it feeds. So
//! instructions and phis name a block by a [`Mark`], which a split can hand to the other half.

use rustc_hash::FxHashMap;

use crate::ir::data::*;

/// Stands for whichever block holds it now. It is the id of the block that held it first.
type Mark = BlockId;

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The `label` of the instruction's block.
    label: Mark,
    previous: Option<InstId>,
    pub next: Option<InstId>,
    /// Whether the instruction is dropped if nothing uses it.
    pub discardable: bool,
}

#[derive(Clone)]
pub(super) struct DraftBlock {
    pub name: StringId,
    pub first: Option<InstId>,
    pub last: Option<InstId>,
    last_phi: Option<InstId>,
    /// The mark that its instructions carry.
    label: Mark,
    /// The mark that goes wherever its terminator does.
    pub exit: Mark,
    /// Its id in the sealed body, where blocks come in the order in which they were first entered.
    pub sealed_id: Option<BlockId>,
    pub caller: Caller,
}

/// One of a phi's values.
#[derive(Clone)]
pub(super) struct Incoming {
    pub phi: InstId,
    pub value: Ref,
    pub from: BlockId,
    /// The `exit` that `from` had at the time.
    pub exit: Mark,
}

/// Where the next instruction goes: before an instruction, or else at the end of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    pub block: BlockId,
    pub before: Option<InstId>,
}

#[derive(Clone, Default)]
pub(super) struct Draft {
    /// In the order in which they were made. A phi has no operands here.
    pub insts: Instructions,
    pub links: IdVec<InstId, Link>,
    pub blocks: IdVec<BlockId, DraftBlock>,
    /// The blocks that have been entered, by their `sealed_id`.
    pub order: IdVec<BlockId, BlockId>,
    /// The block that holds each mark as its `label`.
    labelled: IdVec<Mark, BlockId>,
    pub incoming: Vec<Incoming>,
    /// The instructions that sealing leaves out, and what their users get instead.
    replacements: FxHashMap<InstId, Ref>,
    pub names: Vec<(InstId, StringId)>,
    pub attachments: Vec<Attachment>,
    pub strings: Strings,
    /// The blocks whose addresses are taken.
    pub labels: IdSet<LabelId, BlockId>,
    /// The last of the stack slots that open the entry block.
    pub last_slot: Option<InstId>,
    pub placeholders: Vec<InstId>,
    /// The instructions that only give their operand again, and go once their uses are checked.
    pub copies: Vec<InstId>,
}

impl Draft {
    pub fn add_block(&mut self, name: StringId, caller: Caller) -> BlockId {
        let (id, [first, last, last_phi]) = (BlockId::new(self.blocks.len()), [None; 3]);
        self.labelled.add(id);
        let (label, exit, sealed_id) = (id, id, None);
        self.blocks.add(DraftBlock { name, first, last, last_phi, label, exit, sealed_id, caller })
    }

    pub fn enter(&mut self, block: BlockId) {
        self.blocks[block].sealed_id.get_or_insert_with(|| self.order.add(block));
    }

    pub fn add_param(&mut self, ty: Type, origin: OriginId) {
        self.insts.add(Op::Param, ty, origin, []);
        let (label, previous, next) = (BlockId::ENTRY, None, None);
        self.links.add(Link { label, previous, next, discardable: false });
    }

    /// The instruction that precedes a cursor.
    pub fn before(&self, cursor: Cursor) -> Option<InstId> {
        cursor.before.map_or(self.blocks[cursor.block].last, |next| self.links[next].previous)
    }

    pub fn is_phi(&self, inst: Option<InstId>) -> bool {
        inst.is_some_and(|inst| matches!(self.insts.op(inst), Op::Phi))
    }

    pub fn is_terminator(&self, inst: Option<InstId>) -> bool {
        inst.is_some_and(|inst| self.insts.op(inst).is_terminator())
    }

    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.labelled[self.links[inst].label]
    }

    pub fn after_phis(&self, block: BlockId) -> Cursor {
        let DraftBlock { first, last_phi, .. } = self.blocks[block];
        Cursor { block, before: last_phi.map_or(first, |phi| self.links[phi].next) }
    }

    pub fn after_landing_pad(&self, block: BlockId) -> Cursor {
        let start = self.after_phis(block);
        let pad = start.before.filter(|&it| matches!(self.insts.op(it), Op::LandingPad(_)));
        pad.map_or(start, |pad| Cursor { block, before: self.links[pad].next })
    }

    /// Puts the instruction that was last added to `insts` at a cursor.
    pub fn link(&mut self, at: Cursor, discardable: bool) -> InstId {
        let (previous, label) = (self.before(at), self.blocks[at.block].label);
        let id = self.links.add(Link { label, previous, next: at.before, discardable });
        let block = &mut self.blocks[at.block];
        if matches!(self.insts.op(id), Op::Phi) && previous == block.last_phi {
            block.last_phi = Some(id);
        }
        *previous.map_or(&mut block.first, |previous| &mut self.links[previous].next) = Some(id);
        *at.before.map_or(&mut block.last, |next| &mut self.links[next].previous) = Some(id);
        id
    }

    pub fn add_incoming(&mut self, phi: InstId, value: Ref, from: BlockId) {
        self.incoming.push(Incoming { phi, value, from, exit: self.blocks[from].exit });
    }

    /// Has every user of an instruction, earlier or later, get `value` instead.
    pub fn replace(&mut self, inst: InstId, value: Ref) {
        self.links[inst].discardable = true;
        self.replacements.insert(inst, self.resolve(value));
    }

    /// What stands for an operand once all replacements are made.
    pub fn resolve(&self, mut operand: Ref) -> Ref {
        while let Ref::Local(inst) = operand
            && let Some(&replacement) = self.replacements.get(&inst)
        {
            operand = replacement;
        }
        operand
    }

    /// [`resolve`](Self::resolve), after which the same way takes one step.
    pub fn shorten(&mut self, mut operand: Ref) -> Ref {
        let end = self.resolve(operand);
        while let Ref::Local(inst) = operand
            && let Some(replacement) = self.replacements.get_mut(&inst)
        {
            operand = std::mem::replace(replacement, end);
        }
        end
    }

    pub fn is_replaced(&self, inst: InstId) -> bool {
        self.replacements.contains_key(&inst)
    }

    /// Moves what follows a cursor, which is after the phis, into the empty block `tail`.
    pub fn split(&mut self, cursor: Cursor, tail: BlockId) {
        let (previous, terminated) =
            (self.before(cursor), self.is_terminator(self.blocks[cursor.block].last));
        let both = self.blocks.get_disjoint_mut([cursor.block.index(), tail.index()]);
        let (Some(first), Ok([old, new])) = (cursor.before, both) else { return };
        (new.first, new.last, old.last) = (Some(first), old.last, previous);
        self.links[first].previous = None;
        *previous.map_or(&mut old.first, |previous| &mut self.links[previous].next) = None;
        if terminated {
            std::mem::swap(&mut old.exit, &mut new.exit);
        }
        // Only the shorter half is walked: it takes the unused label.
        let (mut ours, mut theirs, unused) = (old.first, new.first, new.label);
        while let (Some(x), Some(y)) = (ours, theirs) {
            (ours, theirs) = (self.links[x].next, self.links[y].next);
        }
        let mut next = new.first;
        if ours.is_none() {
            self.labelled.swap(old.label.index(), new.label.index());
            std::mem::swap(&mut old.label, &mut new.label);
            next = old.first;
        }
        while let Some(inst) = next {
            (self.links[inst].label, next) = (unused, self.links[inst].next);
        }
        self.last_slot = self.last_slot.filter(|&slot| self.block_of(slot) != tail);
    }

    /// An empty draft that keeps the larger allocations of this one, for the next function.
    pub fn recycled(self) -> Draft {
        let Draft { mut insts, mut links, .. } = self;
        insts.clear();
        links.clear();
        Draft { insts, links, ..Draft::default() }
    }
}
