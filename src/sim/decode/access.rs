//! Decodes `alloca`, `getelementptr`, loads, stores and atomics.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::provenance::Provenance;
use super::scalar::{Scalar, Scalars, register_widths, width};
use crate::ir::{
    AddressSpace, Flags, I8, I32, Inst, InstId, MemoryUse, Op, RACY, Ref, Scope, Type, TypeKind,
    signed,
};
use crate::sim::code::{Access, Action, Bulk, Reg, ZERO};
use crate::sim::finding::Kind;
use crate::sim::lane_ops::OpParams;
use crate::sim::memory::{AccessKind, Space};

impl Decoder<'_, '_> {
    pub(super) fn alloca(&mut self, ty: Type, operands: &[Ref], align: u64) -> Decoded<Scalars> {
        let count = match operands {
            &[count] => self.scalar(count)?[0],
            _ => self.linker.number(1),
        };
        let size = self.data.types.layout(ty)?.size;
        Ok(vec![[self.compute(Action::Alloca { size, align }, &[count]), ZERO]])
    }

    /// The callee's own copy of the value of type `ty` that a `byval` parameter points to.
    pub(super) fn byval_copy(&mut self, original: Reg, ty: Type) -> Decoded<Scalars> {
        let layout = self.data.types.layout(ty)?;
        let size = self.linker.number(layout.size);
        let copy = self.compute(Action::Alloca { size: 1, align: layout.align.max(16) }, &[size]);
        let access = self.access(AccessKind::Write);
        self.emit(Action::Bulk(Bulk::Copy, access), &[copy, original, size], &[]);
        Ok(vec![[copy, ZERO]])
    }

    /// Folds the constant indices into one byte offset, and emits a step for each variable index.
    pub(super) fn gep(
        &mut self,
        id: InstId,
        operands: &[Ref],
        source: Type,
        inbounds: bool,
    ) -> Decoded<Scalars> {
        let (mut ty, mut fixed, mut terms) = (source, 0u64, Vec::new());
        for (level, &operand) in operands[1..].iter().enumerate() {
            let (constant, width) = (self.data.scalar_bits(operand), width(self.type_of(operand)));
            match (level, ty.kind()) {
                (0, _) => {}
                (_, TypeKind::Array { element, .. }) => ty = element,
                _ => {
                    let fields = self.data.types.members(ty).unwrap_or_default();
                    let (offset, field) = fields[constant.unwrap_or(0) as usize];
                    (fixed, ty) = (fixed.wrapping_add(offset), field);
                    continue;
                }
            }
            let stride = self.data.types.layout(ty)?.size;
            match constant {
                Some(bits) => {
                    fixed = fixed.wrapping_add(stride.wrapping_mul(signed(bits, width) as u64))
                }
                None => terms
                    .push((self.scalar(operand)?[0], OpParams::new(width, Flags::NONE, stride))),
            }
        }
        let maybe_rounded = source == I8 && !terms.is_empty();
        self.provenance[id] = Provenance { maybe_rounded, ..self.provenance_of(operands[0]) };
        let [base, _] = self.scalar(operands[0])?;
        if terms.is_empty() && fixed == 0 {
            return Ok(vec![[base, ZERO]]);
        }
        let (last, params) = terms.pop().unwrap_or((ZERO, OpParams::default()));
        let mut bytes = self.linker.number(fixed);
        for (index, params) in terms {
            bytes = self.compute(Action::Offset { params, inbounds: false }, &[bytes, index, ZERO]);
        }
        Ok(vec![[self.compute(Action::Offset { params, inbounds }, &[base, last, bytes]), ZERO]])
    }

    pub(super) fn load(&mut self, inst: Inst<'_>, memory: MemoryUse) -> Decoded<Scalars> {
        let kind = match (memory.ordering, self.metadata(inst.id, "invariant.load")) {
            (Some(_), _) => AccessKind::AtomicRead,
            (None, Some(_)) => AccessKind::Invariant,
            (None, None) => AccessKind::Read,
        };
        self.linker.program.records_accesses |= kind == AccessKind::Invariant;
        let ([address, _], mut value) = (self.scalar(inst.operands[0])?, Scalars::new());
        for (access, ty) in self.accesses(inst, inst.ty, memory, kind)? {
            let widths = piece_widths(&access);
            let pieces: Vec<Reg> = widths.iter().map(|_| self.fresh()).collect();
            self.emit(Action::Load(access), &[address], &pieces);
            value.extend(self.reinterpret(&pieces, &widths, ty));
        }
        Ok(value)
    }

    pub(super) fn store(
        &mut self,
        inst: Inst<'_>,
        stored: Type,
        memory: MemoryUse,
    ) -> Decoded<Scalars> {
        let operands = inst.operands;
        let kind =
            if memory.ordering.is_some() { AccessKind::AtomicWrite } else { AccessKind::Write };
        let ([address, _], value) = (self.writable(operands[0])?, self.value(operands[1])?);
        let mut rest = &value[..];
        for (access, ty) in self.accesses(inst, stored, memory, kind)? {
            let (part, later) = rest.split_at(ty.lanes().unwrap_or(1) as usize);
            let regs = self.flatten(part, ty)?;
            let pieces = self.repack(&regs, &register_widths(ty), &piece_widths(&access));
            let access = Access { sub_word: false, ..access };
            self.emit(Action::Store(access), &[&[address], &pieces[..]].concat(), &[]);
            rest = later;
        }
        Ok(Scalars::new())
    }

    pub(super) fn atomic(&mut self, inst: Inst<'_>, memory: MemoryUse) -> Decoded<Scalars> {
        self.update(inst, memory, |access| match inst.op {
            Op::AtomicRmw(op, _) => Action::AtomicRmw(access, op, inst.ty),
            _ => Action::CompareExchange(access),
        })
    }

    /// An atomic access that reads and writes.
    pub(super) fn update(
        &mut self,
        inst: Inst<'_>,
        memory: MemoryUse,
        action: impl FnOnce(Access) -> Action,
    ) -> Decoded<Scalars> {
        let (operands, ty) = (inst.operands, self.linker.leaves(inst.ty)?[0]);
        self.writable(operands[0])?;
        let action = action(self.accesses(inst, ty, memory, AccessKind::AtomicWrite)?[0].0);
        let (inputs, value) = (self.flatten_operands(operands)?, self.fresh_value(inst.ty)?);
        self.emit(action, &inputs, &self.flatten(&value, inst.ty)?);
        Ok(value)
    }

    /// The pointer of a write. A write through a `readonly` parameter becomes a step that fails.
    pub(super) fn writable(&mut self, pointer: Ref) -> Decoded<Scalar> {
        if self.provenance_of(pointer).read_only {
            self.fail(Kind::ReadOnlyWrite, "write through a `readonly` parameter");
        }
        self.scalar(pointer)
    }

    /// An access at the current instruction, whose size and alignment are yet to be set.
    pub(super) fn access(&mut self, kind: AccessKind) -> Access {
        let (sites, origin) = (&mut self.linker.program.sites, self.source.origin);
        let site = *self.linker.sites.entry(origin).or_insert_with(|| {
            sites.push(origin);
            sites.len() as u32 - 1
        });
        Access {
            offset: 0,
            size: 0,
            align: 1,
            site,
            piece: 1,
            kind,
            volatile: false,
            ordering: None,
            scope: Scope::Device,
            racy: false,
            sub_word: false,
            space: None,
        }
    }

    /// An aligned read of so many bytes at the current instruction.
    pub(super) fn aligned_read(&mut self, size: u32, space: Space) -> Access {
        Access { size, align: size, space: Some(space), ..self.access(AccessKind::Read) }
    }

    /// An access for each scalar and vector in a value of type `whole`. Padding is not accessed.
    fn accesses(
        &mut self,
        inst: Inst<'_>,
        whole: Type,
        memory: MemoryUse,
        kind: AccessKind,
    ) -> Decoded<Vec<(Access, Type)>> {
        let pointer = inst.operands[0];
        self.linker.leaves(whole)?;
        let space = match self.type_of(pointer).address_space().filter(|_| self.linker.is_gpu()) {
            Some(AddressSpace::GLOBAL) => Some(Space::Global),
            Some(AddressSpace::SHARED) => Some(Space::Shared),
            Some(AddressSpace::LOCAL) => Some(Space::Local),
            _ => None,
        };
        let sub_word =
            kind.is_atomic() && whole == I32 && self.provenance_of(pointer).maybe_rounded;
        let (volatile, ordering, scope) = (memory.is_volatile(), memory.ordering, memory.scope());
        let racy = self.metadata(inst.id, RACY).is_some();
        let shared =
            Access { volatile, ordering, scope, racy, sub_word, space, ..self.access(kind) };
        let (mut pending, mut accesses) = (vec![(0, whole)], Vec::new());
        while let Some((offset, ty)) = pending.pop() {
            if let Some(members) = self.data.types.members(ty) {
                pending.extend(members.into_iter().rev().map(|(place, ty)| (offset + place, ty)));
                continue;
            }
            let offset = u32::try_from(offset).map_err(|_| format!("an access to {whole}"))?;
            let align = 1 << (u64::from(offset) | memory.align.bytes()).trailing_zeros();
            let size = (width(ty) * ty.lanes().unwrap_or(1)).div_ceil(8);
            let piece = if matches!(width(ty), 8 | 16 | 32) { width(ty) as u8 / 8 } else { 8 };
            accesses.push((Access { offset, size, align, piece, ..shared }, ty));
        }
        Ok(accesses)
    }
}

/// The number of bits in each of an access's registers.
fn piece_widths(access: &Access) -> Vec<u32> {
    let starts = (0..access.size).step_by(access.piece.into());
    starts.map(|start| 8 * (access.size - start).min(access.piece.into())).collect()
}
