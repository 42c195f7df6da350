//! A sealed function body: dense arrays in the order of the text.

use std::ops::Range;

use super::flags::Flags;
use super::opcode::Op;
use super::strings::Strings;
use super::types::{I32, Type};
use super::value::Ref;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// The result's type, or `void`.
    pub ty: Type,
    /// An index into the module's `origins`.
    pub origin: u32,
    /// Where its operands start in the function's list. See also [`LONG`].
    pub first_operand: u32,
    pub operand_count: u16,
}

/// The `operand_count` of a list that is too long for one. The real count then follows the list,
/// and `first_operand` points at that.
const LONG: u16 = u16::MAX;

impl Inst {
    #[inline]
    pub fn new(op: Op, flags: Flags, ty: Type, origin: u32) -> Inst {
        Inst { op, flags, ty, origin, first_operand: 0, operand_count: 0 }
    }

    #[inline]
    pub fn operands<'a>(&self, list: &'a [Ref]) -> &'a [Ref] {
        let first = self.first_operand as usize;
        if self.operand_count != LONG {
            return &list[first..first + usize::from(self.operand_count)];
        }
        let count = if let Ref::Small(_, count) = list[first] { count as usize } else { 0 };
        &list[first - count..first]
    }

    /// Makes what the list holds from `start` on this instruction's operands.
    #[inline]
    pub fn claim_operands(&mut self, list: &mut Vec<Ref>, start: usize) {
        let count = list.len() - start;
        (self.first_operand, self.operand_count) = (start as u32, count as u16);
        if count >= LONG.into() {
            (self.first_operand, self.operand_count) = (list.len() as u32, LONG);
            list.push(Ref::Small(I32.scalar_id(), count as i32));
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    /// An index into `strings`.
    pub name: u32,
    pub insts: Range<u32>,
}

/// A place in the source of the caller's own language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceLocation {
    /// An index into the module's `files`.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// What only a few instructions have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Note {
    /// An index into `strings`.
    Name(u32),
    /// Indices into the module's metadata kinds and nodes.
    Metadata {
        kind: u32,
        node: u32,
    },
    Location(SourceLocation),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    /// The parameters, then each block's instructions.
    pub insts: Vec<Inst>,
    pub operands: Vec<Ref>,
    /// The entry block comes first.
    pub blocks: Vec<BlockData>,
    /// Sorted by instruction.
    pub notes: Vec<(u32, Note)>,
    pub strings: Strings,
}

impl Body {
    #[inline]
    pub fn operands_of(&self, inst: &Inst) -> &[Ref] {
        inst.operands(&self.operands)
    }

    #[cfg(feature = "sim")]
    pub fn notes_of(&self, inst: u32) -> impl Iterator<Item = Note> {
        let first = self.notes.partition_point(|&(owner, _)| owner < inst);
        self.notes[first..].iter().take_while(move |note| note.0 == inst).map(|note| note.1)
    }

    /// The blocks that a block's terminator names, once for each edge.
    pub fn successors(&self, block: u32) -> impl Iterator<Item = u32> {
        let terminator = &self.insts[self.blocks[block as usize].insts.end as usize - 1];
        self.operands_of(terminator).iter().filter_map(|operand| match operand {
            Ref::Block(successor) => Some(*successor),
            _ => None,
        })
    }
}
