//! A function's body: its instructions in one dense list, cut into blocks.

use std::ops::Range;

use super::id::*;
use super::opcode::Op;
use super::types::Type;

/// An operand, as an instruction stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ref {
    /// A parameter, or an instruction's result.
    Local(InstId),
    Block(BlockId),
    /// The address of a function.
    Function(FunctionId),
    /// The address of a global variable.
    Global(GlobalId),
    /// A constant in the module's pool.
    Pooled(ConstantId),
    // The commonest constants need no pool. An `i64` is its 32 bits extended by their sign.
    I1(u32),
    I32(u32),
    I64(u32),
    F32(u32),
}

impl Ref {
    pub fn is_constant(self) -> bool {
        !matches!(self, Ref::Local(_) | Ref::Block(_))
    }

    /// Whether this is a number that needs no pool.
    pub fn is_immediate(self) -> bool {
        matches!(self, Ref::I1(_) | Ref::I32(_) | Ref::I64(_) | Ref::F32(_))
    }

    pub fn block(self) -> Option<BlockId> {
        if let Ref::Block(block) = self { Some(block) } else { None }
    }
}

/// One instruction, as [`Instructions::get`] shows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst<'a> {
    pub id: InstId,
    pub op: Op,
    /// The result's type, or `void`.
    pub ty: Type,
    pub origin: OriginId,
    pub operands: &'a [Ref],
}

#[derive(Clone, Debug)]
struct StoredInst {
    op: Op,
    ty: Type,
    origin: OriginId,
    /// Its operands start where those of the one before it end.
    operands_end: u32,
}

/// A list of instructions that keeps all their operands in one allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instructions {
    insts: IdVec<InstId, StoredInst>,
    operands: Vec<Ref>,
}

impl Instructions {
    pub fn with_capacity(insts: usize, operands: usize) -> Instructions {
        Self { insts: Vec::with_capacity(insts).into(), operands: Vec::with_capacity(operands) }
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        op: Op,
        ty: Type,
        origin: OriginId,
        operands: impl IntoIterator<Item = Ref>,
    ) -> InstId {
        for operand in operands {
            self.operands.push(operand);
        }
        self.insts.add(StoredInst { op, ty, origin, operands_end: self.operands.len() as u32 })
    }

    pub fn get(&self, id: InstId) -> Inst<'_> {
        let StoredInst { op, ty, origin, operands_end } = self.insts[id];
        let operands = &self.operands[self.operands_start(id.index())..operands_end as usize];
        Inst { id, op, ty, origin, operands }
    }

    pub fn op(&self, id: InstId) -> Op {
        self.insts[id].op
    }

    pub fn set_op(&mut self, id: InstId, op: Op) {
        self.insts[id].op = op;
    }

    pub fn ty(&self, id: InstId) -> Type {
        self.insts[id].ty
    }

    pub fn set_type(&mut self, id: InstId, ty: Type) {
        self.insts[id].ty = ty;
    }

    /// The operands of the instructions with these indices.
    pub fn operands_mut(&mut self, insts: Range<usize>) -> &mut [Ref] {
        let operands = self.operands_start(insts.start)..self.operands_start(insts.end);
        &mut self.operands[operands]
    }

    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Inst<'_>> {
        self.range(0..self.len())
    }

    /// Each instruction's id, opcode and type, which is quicker to walk than the whole.
    pub fn headers(&self) -> impl Iterator<Item = (InstId, Op, Type)> {
        self.insts.entries().map(|(id, inst)| (id, inst.op, inst.ty))
    }

    fn range(&self, indices: Range<usize>) -> impl Iterator<Item = Inst<'_>> {
        let mut end = self.operands_start(indices.start);
        self.insts.as_slice()[indices.clone()].iter().zip(indices).map(move |(inst, index)| {
            let start = std::mem::replace(&mut end, inst.operands_end as usize);
            let StoredInst { op, ty, origin, .. } = *inst;
            Inst { id: InstId::new(index), op, ty, origin, operands: &self.operands[start..end] }
        })
    }

    fn operands_start(&self, index: usize) -> usize {
        self.insts.get(index.wrapping_sub(1)).map_or(0, |before| before.operands_end as usize)
    }

    pub fn all_operands(&self) -> &[Ref] {
        &self.operands
    }

    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub name: StringId,
    /// The indices of its instructions.
    pub insts: Range<usize>,
}

/// A metadata node on an instruction, such as `!range !0`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attachment {
    pub inst: InstId,
    pub kind: KindId,
    pub node: MetadataId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    /// The parameters, then each block's instructions.
    pub insts: Instructions,
    pub blocks: IdVec<BlockId, BlockData>,
    /// The names that values were given, sorted by value.
    pub names: Vec<(InstId, StringId)>,
    /// Sorted by instruction, with one of each kind at most.
    pub attachments: Vec<Attachment>,
    /// The blocks whose addresses are taken.
    pub labels: IdVec<LabelId, BlockId>,
    pub strings: Strings,
}

impl Body {
    pub fn insts_of(&self, block: BlockId) -> impl Iterator<Item = Inst<'_>> {
        self.insts.range(self.blocks[block].insts.clone())
    }

    /// The block that holds an instruction. A parameter counts as part of the entry block.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId::new(self.blocks.partition_point(|it| it.insts.end <= inst.index()))
    }

    pub fn terminator(&self, block: BlockId) -> Inst<'_> {
        self.insts.get(InstId::new(self.blocks[block].insts.end - 1))
    }

    /// The blocks that a block's terminator names, once for each edge.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.terminator(block).operands.iter().filter_map(|operand| operand.block())
    }
}

/// A function's names and comments, in one allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings {
    text: String,
    spans: IdVec<StringId, Range<usize>>,
}

impl Strings {
    pub fn add(&mut self, string: &str) -> StringId {
        self.text.push_str(string);
        self.spans.add(self.text.len() - string.len()..self.text.len())
    }

    pub fn get(&self, id: StringId) -> &str {
        &self.text[self.spans[id].clone()]
    }
}
