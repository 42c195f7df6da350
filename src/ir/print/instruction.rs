//! Instructions.

use super::Printer;
use crate::ir::attribute::{Attribute, Attributes, Place};
use crate::ir::body::{Body, Inst};
use crate::ir::constant::Constant;
use crate::ir::flags::Flags;
use crate::ir::opcode::{MemoryUse, Op, Ordering};
use crate::ir::types::{Type, TypeKind, VOID};
use crate::ir::value::Ref;

impl Printer<'_> {
    pub(super) fn instruction(&mut self, body: &Body, inst: &Inst) -> &mut Self {
        let operands = body.operands_of(inst);
        if matches!(inst.op, Op::Call(form) if self.contents.call_forms[form as usize].tail) {
            self.text("tail ");
        }
        self.text(inst.op.mnemonic());
        if inst.flags != Flags::NONE {
            let _ = inst.flags.write(&mut self.short(" ").out);
        }
        match (inst.op, operands) {
            (Op::Binary(_), &[x, y]) => {
                self.short(" ").ty(inst.ty).short(" ").operand(x).short(", ").operand(y)
            }
            (Op::Compare(predicate), &[x, y]) => {
                self.text(" ").text(predicate.keyword()).text(" ");
                self.typed(body, x).text(", ").operand(y)
            }
            (Op::Cast(_), &[x]) => self.text(" ").typed(body, x).text(" to ").ty(inst.ty),
            (Op::Alloca { log2_align }, _) => {
                self.text(" ").ty(inst.ty.pointee().unwrap_or(VOID));
                self.further(body, operands).align(log2_align)
            }
            (Op::Load(memory), _) => {
                self.qualifiers(memory, true).text(" ").ty(inst.ty);
                self.further(body, operands).ordering(memory).align(memory.log2_align)
            }
            (Op::Store(memory), &[pointer, value]) => {
                self.qualifiers(memory, true).all(body, &[value, pointer]);
                self.ordering(memory).align(memory.log2_align)
            }
            (Op::Gep { source, inbounds }, _) => self
                .text(if inbounds { " inbounds " } else { " " })
                .ty(source)
                .further(body, operands),
            (Op::AtomicRmw(op, memory), _) => {
                self.qualifiers(memory, false).text(" ").text(op.keyword());
                self.all(body, operands).ordering(memory)
            }
            (Op::CmpXchg(memory), _) => {
                let on_failure = match memory.ordering {
                    Some(Ordering::Acquire | Ordering::AcqRel) => Ordering::Acquire,
                    Some(Ordering::SeqCst) => Ordering::SeqCst,
                    _ => Ordering::Monotonic,
                };
                self.qualifiers(memory, false).all(body, operands).ordering(memory);
                self.text(" ").text(on_failure.keyword())
            }
            (Op::Fence(ordering), _) => self.text(" ").text(ordering.keyword()),
            (Op::ExtractValue(member) | Op::InsertValue(member), _) => {
                self.all(body, operands).text(", ").number(member)
            }
            (Op::Phi, _) => {
                self.text(" ").ty(inst.ty).text(" ").list(operands.chunks(2), |p, pair| {
                    p.text("[ ").operand(pair[0]).text(", ").operand(pair[1]).text(" ]")
                })
            }
            (Op::Call(form), &[callee, ref args @ ..]) => self.call(body, inst, form, callee, args),
            (Op::Asm(index), _) => {
                let assembly = &self.contents.assembly[index as usize];
                self.text(" ").ty(inst.ty);
                self.text(if assembly.side_effects { " asm sideeffect " } else { " asm " });
                self.quoted(&assembly.template).text(", ").quoted(&assembly.constraints).text("(");
                self.list(operands, |printer, &arg| printer.typed(body, arg)).text(")");
                if assembly.side_effects { self.convergent(&Attributes::default()) } else { self }
            }
            (Op::Switch, _) => {
                self.all(body, &operands[..2]).text(" [\n");
                for case in operands[2..].chunks(2) {
                    self.text("   ").all(body, case).text("\n");
                }
                self.text("  ]")
            }
            (Op::Ret, []) => self.text(" void"),
            _ => self.all(body, operands),
        }
    }

    #[inline(never)]
    fn call(
        &mut self,
        body: &Body,
        inst: &Inst,
        form: u32,
        callee: Ref,
        args: &[Ref],
    ) -> &mut Self {
        let form = &self.contents.call_forms[form as usize];
        let TypeKind::Function { params, variadic, .. } = form.signature.kind() else {
            return self;
        };
        let declared = match self.contents.constants.get(callee) {
            Some(&Constant::Function(index)) => {
                Some(&self.contents.functions[index as usize].attributes)
            }
            _ => None,
        };
        self.convention(form.convention).attributes(&form.attributes, Place::Result, inst.ty);
        // LLVM would take a result that is spelt like a function for the callee's own type.
        let whole = variadic || inst.ty.pointee().is_some_and(|pointee| !pointee.is_first_class());
        self.text(" ").ty(if whole { form.signature } else { inst.ty });
        self.text(" ").operand(callee).text("(");
        self.list(args.iter().enumerate(), |printer, (index, &arg)| match params.get(index) {
            Some(&ty) => {
                // llc aligns a copied argument as the call says, whatever the callee expects.
                let place = Place::Param(index);
                let copies = |own: &&Attributes| own.has(place, &Attribute::ByVal);
                let attributes = declared.filter(copies).unwrap_or(&form.attributes);
                printer.ty(ty).attributes(attributes, place, ty);
                printer.text(" ").operand(arg)
            }
            None => printer.typed(body, arg),
        });
        self.text(")").attributes(&form.attributes, Place::Function, VOID);
        if self.contents.symbol_at(callee).is_none() {
            self.convergent(&form.attributes)
        } else {
            self
        }
    }

    #[inline(never)]
    pub(super) fn operand(&mut self, operand: Ref) -> &mut Self {
        match operand {
            Ref::Local(position) => self.values.append_to(&mut self.out, position),
            Ref::Block(position) => return self.text("%").label(position),
            Ref::Small(ty, bits) => return self.small(Type::from_scalar_id(ty), bits),
            constant => return self.constant(constant),
        }
        self
    }

    #[inline(never)]
    fn typed(&mut self, body: &Body, operand: Ref) -> &mut Self {
        match operand {
            Ref::Local(position) => self.ty(body.insts[position as usize].ty),
            Ref::Block(_) => self.text("label"),
            constant => self.ty(self.contents.constants.type_of(constant)),
        };
        self.short(" ").operand(operand)
    }

    /// Writes typed operands after a space.
    #[inline(never)]
    fn all(&mut self, body: &Body, operands: &[Ref]) -> &mut Self {
        match operands {
            [first, rest @ ..] => self.text(" ").typed(body, *first).further(body, rest),
            [] => self,
        }
    }

    /// Writes typed operands, each after a comma.
    #[inline(never)]
    fn further(&mut self, body: &Body, operands: &[Ref]) -> &mut Self {
        for &operand in operands {
            self.short(", ").typed(body, operand);
        }
        self
    }

    fn qualifiers(&mut self, memory: MemoryUse, may_be_plain: bool) -> &mut Self {
        self.text(if may_be_plain && memory.ordering.is_some() { " atomic" } else { "" });
        self.text(if memory.volatile { " volatile" } else { "" })
    }

    #[inline(never)]
    fn ordering(&mut self, memory: MemoryUse) -> &mut Self {
        match memory.ordering {
            Some(ordering) => self.text(" ").text(ordering.keyword()),
            None => self,
        }
    }

    fn align(&mut self, log2_align: u8) -> &mut Self {
        self.text(", align ").number(1u32 << log2_align)
    }
}
