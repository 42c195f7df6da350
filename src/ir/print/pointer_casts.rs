//! The `bitcast`s of typed pointers. In the data a pointer stands wherever any pointer of its
//! address space is expected, but LLVM 14 wants the pointees to match.

use crate::ir::data::*;

pub(super) struct PointerCasts<'a> {
    data: &'a ModuleData,
    /// What the function returns.
    result: Type,
    body: &'a Body,
    /// Each pointer with a type that it must be cast to, sorted by the pointer's definition.
    pub list: IndexSet<(Ref, Type)>,
}

impl<'a> PointerCasts<'a> {
    pub fn new(data: &'a ModuleData, result: Type, body: &'a Body, typed: bool) -> Self {
        let mut casts = PointerCasts { data, result, body, list: IndexSet::default() };
        let insts = body.insts.iter().take_while(|_| typed);
        for inst in insts.filter(|inst| !matches!(inst.op, Op::Binary(..))) {
            for at in 0..inst.operands.len() {
                casts.list.extend(casts.cast_for(inst, at));
            }
        }
        casts.list.sort_by(|x, y| definition(x.0).cmp(&definition(y.0)));
        casts
    }

    /// An instruction's operands with casts in the place of pointers. The ids of the casts follow
    /// those of the body's instructions.
    pub fn apply(&self, inst: Inst<'_>) -> impl Iterator<Item = Ref> {
        inst.operands.iter().enumerate().map(move |(at, &operand)| {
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
            (Op::Call(call, _), 0) => data.calls[call].signature.ptr_in(space),
            (Op::Call(call, _), _) => *data.calls[call].signature.signature().1.get(at - 1)?,
            (Op::Ret, _) => *result,
            _ => own,
        };
        (wanted != own).then_some((inst.operands[at], wanted))
    }
}

/// The instruction that a pointer's casts follow. Those of a constant open the function.
pub(super) fn definition(pointer: Ref) -> Option<InstId> {
    if let Ref::Local(id) = pointer { Some(id) } else { None }
}
