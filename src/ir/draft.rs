//! A function body under construction: linked lists that allow insertion anywhere.
//!
//! Splitting a block must not cost time in proportion to the block or to the phis that it feeds. So
//! instructions and phis name a block indirectly, by marks that a split can hand to the other half.

use super::body::{Inst, Note};
use super::error::Origin;
use super::opcode::Op;
use super::strings::Strings;
use super::value::Ref;

/// The end of a list, or no block.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The `label` of the instruction's block.
    label: u32,
    previous: u32,
    pub next: u32,
    /// Whether the instruction is dropped if nothing uses it.
    pub discardable: bool,
}

pub(super) struct DraftBlock {
    pub name: u32,
    pub first: u32,
    pub last: u32,
    last_phi: u32,
    /// The mark that its instructions carry.
    label: u32,
    /// The mark that goes wherever its terminator does.
    pub exit: u32,
    /// The block's place in the text, which is the order in which blocks were first entered.
    pub rank: u32,
    pub origin: Origin,
}

/// One of a phi's values. The phi's `first_operand` is the index of its latest.
#[derive(Clone, Copy)]
pub(super) struct Incoming {
    pub value: Ref,
    pub from: u32,
    /// The `exit` that the block had at the time.
    pub exit: u32,
    earlier: u32,
}

/// Where the next instruction goes: before an instruction, or else at the end of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    pub block: u32,
    pub before: u32,
}

#[derive(Default)]
pub(super) struct Draft {
    pub insts: Vec<Inst>,
    pub links: Vec<Link>,
    pub operands: Vec<Ref>,
    pub blocks: Vec<DraftBlock>,
    pub incoming: Vec<Incoming>,
    pub notes: Vec<(u32, Note)>,
    pub strings: Strings,
    /// The last of the stack slots that open the entry block.
    pub last_slot: Option<u32>,
    /// The blocks by rank.
    pub order: Vec<u32>,
    /// The blocks by label.
    labelled: Vec<u32>,
}

impl Draft {
    #[inline(never)]
    pub fn add_block(&mut self, name: &str, origin: Origin) -> u32 {
        let (name, index) = (self.strings.push(name), self.blocks.len() as u32);
        let ([first, last, last_phi, rank], [label, exit]) = ([NONE; 4], [index; 2]);
        self.blocks.push(DraftBlock { name, first, last, last_phi, label, exit, rank, origin });
        self.labelled.push(index);
        index
    }

    #[inline(never)]
    pub fn enter(&mut self, block: u32) {
        if self.blocks[block as usize].rank == NONE {
            self.blocks[block as usize].rank = self.order.len() as u32;
            self.order.push(block);
        }
    }

    pub fn add_param(&mut self, inst: Inst) {
        self.insts.push(inst);
        self.links.push(Link { label: NONE, previous: NONE, next: NONE, discardable: false });
    }

    /// The instruction that precedes a cursor.
    #[inline]
    pub fn before(&self, cursor: Cursor) -> u32 {
        match cursor.before {
            NONE => self.blocks[cursor.block as usize].last,
            next => self.links[next as usize].previous,
        }
    }

    #[inline]
    pub fn is_phi(&self, inst: u32) -> bool {
        self.insts.get(inst as usize).is_some_and(|inst| matches!(inst.op, Op::Phi))
    }

    #[inline]
    pub fn is_terminator(&self, inst: u32) -> bool {
        self.insts.get(inst as usize).is_some_and(|inst| inst.op.is_terminator())
    }

    pub fn block_of(&self, inst: u32) -> u32 {
        self.labelled[self.links[inst as usize].label as usize]
    }

    pub fn after_phis(&self, block: u32) -> Cursor {
        let data = &self.blocks[block as usize];
        let last_phi = self.links.get(data.last_phi as usize);
        Cursor { block, before: last_phi.map_or(data.first, |link| link.next) }
    }

    #[inline(always)]
    pub fn insert(
        &mut self,
        at: Cursor,
        mut inst: Inst,
        operands: &[Ref],
        discardable: bool,
    ) -> u32 {
        let (index, previous, start) =
            (self.insts.len() as u32, self.before(at), self.operands.len());
        self.operands.extend_from_slice(operands);
        inst.claim_operands(&mut self.operands, start);
        let block = &mut self.blocks[at.block as usize];
        if matches!(inst.op, Op::Phi) {
            inst.first_operand = NONE;
            if previous == block.last_phi {
                block.last_phi = index;
            }
        }
        self.insts.push(inst);
        self.links.push(Link { label: block.label, previous, next: at.before, discardable });
        match previous {
            NONE => block.first = index,
            _ => self.links[previous as usize].next = index,
        }
        match at.before {
            NONE => block.last = index,
            next => self.links[next as usize].previous = index,
        }
        index
    }

    pub fn add_incoming(&mut self, phi: u32, value: Ref, from: u32) {
        let latest = &mut self.insts[phi as usize].first_operand;
        let earlier = std::mem::replace(latest, self.incoming.len() as u32);
        self.incoming.push(Incoming {
            value,
            from,
            exit: self.blocks[from as usize].exit,
            earlier,
        });
    }

    /// A phi's values, the latest first.
    pub fn incoming_of(&self, phi: &Inst) -> impl Iterator<Item = &Incoming> {
        let entry = |index: u32| self.incoming.get(index as usize);
        std::iter::successors(entry(phi.first_operand), move |later| entry(later.earlier))
    }

    /// Moves what follows a cursor, which is after the phis, into the empty block `tail`.
    pub fn split(&mut self, cursor: Cursor, tail: u32) {
        if cursor.before == NONE {
            return;
        }
        let (previous, terminated) =
            (self.before(cursor), self.is_terminator(self.blocks[cursor.block as usize].last));
        let Ok([old, new]) = self.blocks.get_disjoint_mut([cursor.block as usize, tail as usize])
        else {
            return;
        };
        (new.first, new.last, old.last) = (cursor.before, old.last, previous);
        self.links[cursor.before as usize].previous = NONE;
        match previous {
            NONE => old.first = NONE,
            _ => self.links[previous as usize].next = NONE,
        }
        if terminated {
            std::mem::swap(&mut old.exit, &mut new.exit);
        }
        // The shorter half takes the unused label.
        let (mut ours, mut theirs, unused) = (old.first, new.first, new.label);
        while ours != NONE && theirs != NONE {
            (ours, theirs) = (self.links[ours as usize].next, self.links[theirs as usize].next);
        }
        let mut inst = new.first;
        if ours == NONE {
            self.labelled.swap(old.label as usize, new.label as usize);
            std::mem::swap(&mut old.label, &mut new.label);
            inst = old.first;
        }
        while let Some(link) = self.links.get_mut(inst as usize) {
            (link.label, inst) = (unused, link.next);
        }
        self.last_slot = self.last_slot.filter(|&slot| self.block_of(slot) != tail);
    }

    /// Empties the draft but keeps its memory for the next function.
    pub fn clear(&mut self) {
        self.insts.clear();
        self.links.clear();
        self.operands.clear();
        self.blocks.clear();
        self.incoming.clear();
        self.notes.clear();
        self.strings.clear();
        self.last_slot = None;
        self.order.clear();
        self.labelled.clear();
    }
}
