//! The `bitcast`s of typed pointers. In the data a pointer stands wherever any pointer of its
//! address space is expected, but LLVM 14 wants the pointees to match.

use std::cell::LazyCell;

use itertools::Itertools;

use crate::ir::data::*;

pub(super) struct PointerCasts<'a> {
    data: &'a ModuleData,
    /// What the function returns.
    result: Type,
    body: &'a Body,
    /// Each pointer with a type that it must be cast to, sorted by the pointer's definition.
    pub list: IndexSet<(Ref, Type)>,
    /// The blocks that end in an `invoke` whose result cannot be cast at once. Each returns by way of a further
    /// block with the casts, whose id follows those of the body's.
    pub detours: IndexSet<BlockId>,
}

impl<'a> PointerCasts<'a> {
    pub fn new(data: &'a ModuleData, result: Type, body: &'a Body, typed: bool) -> Self {
        let (list, detours) = Default::default();
        let mut casts = PointerCasts { data, result, body, list, detours };
        let insts = body.insts.iter().take_while(|_| typed);
        for inst in insts.filter(|inst| !matches!(inst.op, Op::Binary(..))) {
            for at in 0..inst.operands.len() {
                casts.list.extend(casts.cast_for(inst, at));
            }
        }
        casts.list.sort_by(|x, y| definition(x.0).cmp(&definition(y.0)));
        let defining = casts.list.iter().filter_map(|it| definition(it.0));
        let invokes = defining.filter(|&it| matches!(body.insts.op(it), Op::Invoke(_)));
        let edges = LazyCell::new(|| body.blocks.ids().flat_map(|it| body.successors(it)).counts());
        // The casts can open the next block, if only this `invoke` leads there.
        let needs_detour = |block: &BlockId| {
            let next = BlockId::new(block.index() + 1);
            body.successors(*block).next() != Some(next)
                || edges[&next] > 1
                || body.insts_of(next).any(|it| it.op == Op::Phi)
        };
        casts.detours = invokes.dedup().map(|it| body.block_of(it)).filter(needs_detour).collect();
        casts
    }

    pub fn detour(&self, block: BlockId) -> Option<BlockId> {
        Some(BlockId::new(self.body.blocks.len() + self.detours.get_index_of(&block)?))
    }

    /// The block that stands in the place of one that an instruction of the block `here` names.
    fn rerouted(&self, here: BlockId, inst: Inst<'_>, at: usize) -> Option<BlockId> {
        let named = inst.operands[at].block()?;
        match inst.op {
            Op::Invoke(_) if at + 2 == inst.operands.len() => self.detour(here),
            Op::Phi => {
                self.detour(named).filter(|_| self.body.successors(named).next() == Some(here))
            }
            _ => None,
        }
    }

    /// An instruction's operands with casts in the place of pointers. The ids of the casts follow
    /// those of the body's instructions.
    pub fn apply(&self, block: BlockId, inst: Inst<'_>) -> impl Iterator<Item = Ref> {
        inst.operands.iter().enumerate().map(move |(at, &operand)| {
            let operand = self.rerouted(block, inst, at).map_or(operand, Ref::Block);
            let cast = self.cast_for(inst, at).and_then(|cast| self.list.get_index_of(&cast));
            cast.map_or(operand, |index| Ref::Local(InstId::new(self.body.insts.len() + index)))
        })
    }

    /// An operand and the type that its place calls for, if it is a pointer of another type.
    fn cast_for(&self, inst: Inst<'_>, at: usize) -> Option<(Ref, Type)> {
        let PointerCasts { data, result, body, .. } = self;
        let own = data.type_of(body, inst.operands[at]);
        let space = own.address_space()?;
        let member = |index: u32| data.types.member(inst.ty, index.into()).ok();
        let wanted = match (inst.op, at) {
            (Op::Load(_) | Op::AtomicRmw(..), 0) => inst.ty.ptr_in(space),
            (Op::Store(ty, _) | Op::Gep(ty, _), 0) => ty.ptr_in(space),
            (Op::Store(ty, _), _) => ty,
            (Op::CmpXchg(_), 0) => member(0)?.ptr_in(space),
            (Op::CmpXchg(_) | Op::InsertElement, _) => member(0)?,
            (Op::InsertValue(index), _) => member(index)?,
            (Op::Select | Op::Freeze | Op::Phi, _) => inst.ty,
            (Op::Compare(..), _) => data.type_of(body, inst.operands[1]),
            (Op::Call(call, _) | Op::Invoke(call), 0) => data.calls[call].signature.ptr_in(space),
            (Op::Call(call, _) | Op::Invoke(call), _) => {
                let CallData { signature, attributes, .. } = &data.calls[call];
                let fixed = signature.signature().1.get(at - 1).copied();
                fixed.or_else(|| Some(attributes.pointee(at - 1)?.ptr_in(space)))?
            }
            (Op::Asm(id), _) => data.assembly[id].attributes.pointee(at)?.ptr_in(space),
            (Op::Ret, _) => *result,
            _ => own,
        };
        // One cast serves for both ways to say `i8*`.
        let wanted = if wanted.is_opaque_pointer() { I8.ptr_in(space) } else { wanted };
        (!are_spelt_alike(wanted, own)).then_some((inst.operands[at], wanted))
    }
}

/// The instruction that a pointer's casts follow. Those of a constant open the function.
pub(super) fn definition(pointer: Ref) -> Option<InstId> {
    if let Ref::Local(id) = pointer { Some(id) } else { None }
}

/// Whether two types are one in the text, where an opaque pointer is an `i8*`.
pub(super) fn are_spelt_alike(x: Type, y: Type) -> bool {
    let pointee = |ty: Type| ty.pointee().unwrap_or(I8);
    x == y
        || x.is_pointer()
            && x.address_space() == y.address_space()
            && are_spelt_alike(pointee(x), pointee(y))
}
