//! Instructions and their operands.

use super::printer::{Name, Printer};
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn instruction(&mut self, Inst { id, op, ty, operands, .. }: Inst<'_>) -> &mut Self {
        if let (Op::Binary(binary, flags), &[x, y]) = (op, operands) {
            self.text("  ").operand(Ref::Local(id));
            self.cached(
                |words| &mut words.operations,
                (binary, flags, ty),
                |it| it.text(" = ").opcode(op).then_type(ty).text(" "),
            );
            return self.operand(x).text(", ").operand(y);
        }
        self.text("  ");
        if ty != VOID {
            self.operand(Ref::Local(id)).text(" = ");
        }
        let data = self.opcode(op).data;
        match (op, operands) {
            (Op::Compare(op, _), &[x, y]) => {
                self.keyword(op.keyword()).all(&[x]).text(", ").operand(y)
            }
            (Op::Cast(_), _) => self.all(operands).text(" to ").ty(ty),
            (Op::Alloca(allocated, align), _) => {
                self.then_type(allocated).further(operands).align(align);
                let space = ty.address_space().filter(|space| space.0 != 0);
                space
                    .into_iter()
                    .fold(self, |it, space| it.text(", addrspace(").number(space.0).text(")"))
            }
            (Op::Load(how), _) => self.qualifiers(how).then_type(ty).further(operands).suffix(how),
            (Op::Store(_, how), &[to, x]) => self.qualifiers(how).all(&[x, to]).suffix(how),
            (Op::Gep(source, inbounds), _) => {
                self.text_if(inbounds, " inbounds").then_type(source).further(operands)
            }
            (Op::AtomicRmw(op, how), _) => self
                .text_if(how.is_volatile(), " volatile")
                .keyword(op.keyword())
                .all(operands)
                .ordering(how),
            (Op::CmpXchg(memory), _) => {
                let on_failure = match memory.ordering {
                    Some(Ordering::Acquire | Ordering::AcqRel) => Ordering::Acquire,
                    Some(Ordering::SeqCst) => Ordering::SeqCst,
                    _ => Ordering::Monotonic,
                };
                self.text_if(memory.is_volatile(), " volatile");
                self.all(operands).ordering(memory).keyword(on_failure.keyword())
            }
            (Op::Fence(ordering, _), _) => self.keyword(ordering.keyword()),
            (Op::ExtractValue(index) | Op::InsertValue(index), _) => {
                self.all(operands).text(", ").number(index)
            }
            (Op::Phi, _) => self.then_type(ty).text(" ").list(operands.chunks(2), |it, pair| {
                it.text("[ ").operand(pair[0]).text(", ").operand(pair[1]).text(" ]")
            }),
            (Op::Call(id, _), _) => self.call(&data.calls[id], operands[0], &operands[1..]),
            (Op::Invoke(id), &[callee, ref args @ .., normal, unwind]) => self
                .call(&data.calls[id], callee, args)
                .text(" to ")
                .typed(normal)
                .text(" unwind ")
                .typed(unwind),
            (Op::LandingPad(cleanup), _) => {
                self.then_type(ty).text_if(cleanup, " cleanup");
                operands.iter().fold(self, |it, &clause| {
                    let catches = data.constant_type(clause).is_pointer();
                    it.text(if catches { " catch " } else { " filter " }).typed(clause)
                })
            }
            (Op::VaArg, _) => self.all(operands).text(", ").ty(ty),
            (Op::IndirectBr, _) => self
                .all(&operands[..1])
                .text(", [")
                .list(operands[1..].iter().copied(), Self::typed)
                .text("]"),
            (Op::Asm(id), _) => {
                let it @ Assembly { template, constraints, attributes, .. } = &data.assembly[id];
                self.attributes(attributes, Place::Result).then_type(ty).text(" asm ");
                self.text_if(it.side_effects, "sideeffect ")
                    .text_if(it.aligns_stack, "alignstack ");
                self.text_if(it.is_intel, "inteldialect ")
                    .quoted(template)
                    .text(", ")
                    .quoted(constraints);
                self.arguments(attributes, operands, false)
            }
            (Op::Switch, _) => {
                self.all(&operands[..2]).text(" [\n");
                operands[2..].chunks(2).for_each(|case| _ = self.text("   ").all(case).text("\n"));
                self.text("  ]")
            }
            (Op::Ret, []) => self.text(" void"),
            _ => self.all(operands),
        }
    }

    fn opcode(&mut self, op: Op) -> &mut Self {
        let mark = match op.call().and_then(|call| self.data.calls[call].tail) {
            Some(Tail::May) => "tail ",
            Some(Tail::Must) => "musttail ",
            Some(Tail::Never) => "notail ",
            None => "",
        };
        self.text(mark).text(op.mnemonic());
        if op.flags() != Flags::NONE {
            op.flags().keywords().for_each(|keyword| _ = self.keyword(keyword));
        }
        self
    }

    fn call(&mut self, call: &CallData, callee: Ref, args: &[Ref]) -> &mut Self {
        let ((result, _, variadic), attributes) = (call.signature.signature(), &call.attributes);
        self.convention(call.convention).attributes(attributes, Place::Result);
        // LLVM would take a result that is spelt like a function for the callee's own type.
        let whole = variadic || result.pointee().is_some_and(|pointee| !pointee.is_first_class());
        let ty = if whole { call.signature } else { result };
        let forwards = variadic && call.tail == Some(Tail::Must);
        self.then_type(ty).text(" ").operand(callee).arguments(attributes, args, forwards)
    }

    fn arguments(&mut self, attributes: &Attributes, args: &[Ref], forwards: bool) -> &mut Self {
        self.text("(").list(args.iter().enumerate(), |it, (index, &arg)| {
            it.type_of(arg).attributes(attributes, Place::Param(index)).text(" ").operand(arg)
        });
        self.text(parameters_end(forwards, args.is_empty())).attributes(attributes, Place::Function)
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, operand: Ref) -> &mut Self {
        match operand {
            Ref::Local(id) => match self.names.values[id].0 {
                Name::Number(number) => match self.words.numbers.get(number as usize) {
                    Some(word) => word.write(&mut self.out),
                    None => _ = self.text("%").number(number),
                },
                Name::Given(name) => _ = self.text("%").given_name(name),
            },
            Ref::Block(block) => _ = self.text("%").label(block),
            _ if operand.is_immediate() => {
                _ = self.cached(|words| &mut words.scalars, operand, |it| it.constant(operand))
            }
            _ => _ = self.constant(operand),
        }
        self
    }

    pub(super) fn label(&mut self, block: BlockId) -> &mut Self {
        self.given_name(self.names.labels[block])
    }

    fn given_name(&mut self, name: StringId) -> &mut Self {
        self.out.extend_from_slice(self.names.given.get(name).as_bytes());
        self
    }

    fn type_of(&mut self, operand: Ref) -> &mut Self {
        match operand {
            Ref::Local(id) => self.ty(self.names.values[id].1),
            Ref::Block(_) => self.text("label"),
            constant => self.ty(self.data.constant_type(constant)),
        }
    }

    /// Writes an operand after its type.
    pub(super) fn typed(&mut self, operand: Ref) -> &mut Self {
        self.type_of(operand).text(" ").operand(operand)
    }

    /// Writes typed operands after a space.
    fn all(&mut self, operands: &[Ref]) -> &mut Self {
        self.text_if(!operands.is_empty(), " ").list(operands.iter().copied(), Self::typed)
    }

    /// Writes typed operands after a comma.
    fn further(&mut self, operands: &[Ref]) -> &mut Self {
        self.text_if(!operands.is_empty(), ",").all(operands)
    }

    fn qualifiers(&mut self, memory: MemoryUse) -> &mut Self {
        self.text_if(memory.ordering.is_some(), " atomic")
            .text_if(memory.is_volatile(), " volatile")
    }

    fn ordering(&mut self, memory: MemoryUse) -> &mut Self {
        memory.ordering.into_iter().fold(self, |it, ordering| it.keyword(ordering.keyword()))
    }

    fn suffix(&mut self, memory: MemoryUse) -> &mut Self {
        self.ordering(memory).align(memory.align)
    }

    fn align(&mut self, align: Align) -> &mut Self {
        self.text(", align ").number(align.bytes())
    }
}
