//! Addresses, stack slots, loads, stores and atomics.

use super::decoder::Decoder;
use super::linker::Decoded;
use super::provenance::Provenance;
use super::scalar::{Scalar, Spread, register_widths, width};
use crate::ir::body::Inst;
use crate::ir::eval::signed;
use crate::ir::flags::Flags;
use crate::ir::opcode::{MemoryUse, Op};
use crate::ir::types::{AddressSpace, I8, I32, Type, TypeKind, VOID};
use crate::ir::value::Ref;
use crate::sim::code::{Action, Bulk, Reg, Transfer, ZERO};
use crate::sim::finding::Kind;
use crate::sim::lanes::Form;
use crate::sim::memory::{Space, Touch};

impl Decoder<'_, '_> {
    pub(super) fn alloca(&mut self, inst: &Inst, operands: &[Ref], align: u64) -> Decoded<Spread> {
        let count = match operands {
            &[count] => self.scalar(count)?[0],
            _ => self.linker.number(1),
        };
        let size = self.contents.layout(inst.ty.pointee().unwrap_or(VOID))?.size;
        Ok(vec![[self.compute(Action::Alloca { size, align }, &[count]), ZERO]])
    }

    /// The callee's own copy of what a `byval` parameter points to.
    pub(super) fn private_copy(&mut self, original: Reg, ty: Type) -> Decoded<Spread> {
        let layout = self.contents.layout(ty.pointee().unwrap_or(VOID))?;
        let size = self.linker.number(layout.size);
        let copy = self.compute(Action::Alloca { size: 1, align: layout.align.max(16) }, &[size]);
        let transfer = self.transfer(Touch::Write);
        self.emit(Action::Bulk(Bulk::Copy, transfer), &[copy, original, size], &[]);
        Ok(vec![[copy, ZERO]])
    }

    pub(super) fn gep(
        &mut self,
        index: u32,
        operands: &[Ref],
        source: Type,
        inbounds: bool,
    ) -> Decoded<Spread> {
        let (mut ty, mut fixed, mut terms) = (source, 0u64, Vec::new());
        for (level, &operand) in operands[1..].iter().enumerate() {
            let (constant, width) =
                (self.contents.constants.scalar_bits(operand), width(self.type_of(operand)));
            match (level, ty.kind()) {
                (0, _) => {}
                (_, TypeKind::Array { element, .. }) => ty = element,
                _ => {
                    let fields = self.linker.members(ty)?.unwrap_or_default();
                    let (offset, field) = fields[constant.unwrap_or(0) as usize];
                    (fixed, ty) = (fixed.wrapping_add(offset), field);
                    continue;
                }
            }
            let stride = self.contents.layout(ty)?.size;
            match constant {
                Some(bits) => {
                    fixed = fixed.wrapping_add(stride.wrapping_mul(signed(bits, width) as u64))
                }
                None => {
                    terms.push((self.scalar(operand)?[0], Form::new(width, Flags::NONE, stride)))
                }
            }
        }
        let rounded = source == I8 && !terms.is_empty();
        self.provenance[index as usize] = Provenance { rounded, ..self.provenance_of(operands[0]) };
        let [base, _] = self.scalar(operands[0])?;
        if terms.is_empty() && fixed == 0 {
            return Ok(vec![[base, ZERO]]);
        }
        let (last, form) = terms.pop().unwrap_or((ZERO, Form::default()));
        let mut bytes = self.linker.number(fixed);
        for (index, form) in terms {
            bytes = self.compute(Action::Offset { form, inbounds: false }, &[bytes, index, ZERO]);
        }
        Ok(vec![[self.compute(Action::Offset { form, inbounds }, &[base, last, bytes]), ZERO]])
    }

    pub(super) fn load(&mut self, index: u32, pointer: Ref, memory: MemoryUse) -> Decoded<Spread> {
        let touch = match (memory.ordering, self.metadata(index, "invariant.load")) {
            (Some(_), _) => Touch::AtomicRead,
            (None, Some(_)) => Touch::Invariant,
            (None, None) => Touch::Read,
        };
        self.linker.program.watched |= touch == Touch::Invariant;
        let ([address, _], mut value) = (self.scalar(pointer)?, Spread::new());
        for (transfer, ty) in self.transfers(pointer, memory, touch)? {
            let widths = piece_widths(&transfer);
            let pieces: Vec<Reg> = widths.iter().map(|_| self.fresh()).collect();
            self.emit(Action::Load(transfer), &[address], &pieces);
            value.extend(self.reinterpret(&pieces, &widths, ty));
        }
        Ok(value)
    }

    pub(super) fn store(&mut self, operands: &[Ref], memory: MemoryUse) -> Decoded<Spread> {
        let touch = if memory.ordering.is_some() { Touch::AtomicWrite } else { Touch::Write };
        let ([address, _], value) = (self.writable(operands[0])?, self.value(operands[1])?);
        let mut rest = &value[..];
        for (transfer, ty) in self.transfers(operands[0], memory, touch)? {
            let (part, later) = rest.split_at(ty.lanes().unwrap_or(1) as usize);
            let regs = self.flatten(part, ty)?;
            let pieces = self.recut(&regs, &register_widths(ty), &piece_widths(&transfer));
            let transfer = Transfer { enclosing: false, ..transfer };
            self.emit(Action::Store(transfer), &[&[address], &pieces[..]].concat(), &[]);
            rest = later;
        }
        Ok(Spread::new())
    }

    pub(super) fn atomic(
        &mut self,
        inst: &Inst,
        operands: &[Ref],
        memory: MemoryUse,
    ) -> Decoded<Spread> {
        self.writable(operands[0])?;
        let (transfer, ty) = self.transfers(operands[0], memory, Touch::AtomicWrite)?[0];
        let action = match inst.op {
            Op::AtomicRmw(op, _) => Action::Update(transfer, op, ty),
            _ => Action::CompareExchange(transfer),
        };
        let (inputs, value) = (self.flatten_operands(operands)?, self.fresh_value(inst.ty)?);
        self.emit(action, &inputs, &self.flatten(&value, inst.ty)?);
        Ok(value)
    }

    pub(super) fn writable(&mut self, pointer: Ref) -> Decoded<Scalar> {
        if self.provenance_of(pointer).read_only {
            self.fail(Kind::ReadOnlyWrite, "write through a `readonly` parameter");
        }
        self.scalar(pointer)
    }

    /// A transfer of no bytes yet, at the current line.
    pub(super) fn transfer(&mut self, touch: Touch) -> Transfer {
        let (sites, origin) = (&mut self.linker.program.sites, self.source.origin);
        let site = *self.linker.sites.entry(origin).or_insert_with(|| {
            sites.push(origin);
            sites.len() as u32 - 1
        });
        let (volatile, enclosing, space) = (false, false, None);
        Transfer { offset: 0, size: 0, align: 1, site, piece: 1, touch, volatile, enclosing, space }
    }

    /// A transfer for each scalar and vector in what a pointer points to. Padding is left alone.
    fn transfers(
        &mut self,
        pointer: Ref,
        memory: MemoryUse,
        touch: Touch,
    ) -> Decoded<Vec<(Transfer, Type)>> {
        let pointer_type = self.type_of(pointer);
        let pointee = pointer_type.pointee().unwrap_or(VOID);
        self.linker.leaves(pointee)?;
        let space = match pointer_type.address_space().filter(|_| self.contents.target.is_gpu()) {
            Some(AddressSpace::GLOBAL) => Some(Space::Global),
            Some(AddressSpace::SHARED) => Some(Space::Shared),
            Some(AddressSpace::LOCAL) => Some(Space::Local),
            _ => None,
        };
        let enclosing = touch.is_atomic() && pointee == I32 && self.provenance_of(pointer).rounded;
        let whole =
            Transfer { volatile: memory.volatile, enclosing, space, ..self.transfer(touch) };
        let (mut pending, mut transfers) = (vec![(0, pointee)], Vec::new());
        while let Some((offset, ty)) = pending.pop() {
            if let Some(members) = self.linker.members(ty)? {
                pending.extend(members.into_iter().rev().map(|(place, ty)| (offset + place, ty)));
                continue;
            }
            let offset = u32::try_from(offset).map_err(|_| format!("an access to {pointee}"))?;
            let align = 1 << offset.trailing_zeros().min(memory.log2_align.into());
            let size = (width(ty) * ty.lanes().unwrap_or(1)).div_ceil(8);
            let piece = if matches!(width(ty), 8 | 16 | 32) { width(ty) as u8 / 8 } else { 8 };
            transfers.push((Transfer { offset, size, align, piece, ..whole }, ty));
        }
        Ok(transfers)
    }
}

/// The bits that each of a transfer's registers moves.
fn piece_widths(transfer: &Transfer) -> Vec<u32> {
    let starts = (0..transfer.size).step_by(transfer.piece.into());
    starts.map(|start| 8 * (transfer.size - start).min(transfer.piece.into())).collect()
}
