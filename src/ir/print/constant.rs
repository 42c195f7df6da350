//! Constants.

use super::pointer_casts::are_spelt_alike;
use super::printer::Printer;
use crate::ir::data::*;

impl Printer<'_> {
    pub(super) fn constant(&mut self, constant: Ref) -> &mut Self {
        let (data, ty) = (self.data, self.data.constant_type(constant));
        if let Some(bits) = data.scalar_bits(constant) {
            return self.scalar(ty, bits);
        }
        match data.constant(constant) {
            Some(Constant::Zero) if ty.is_pointer() => self.text("null"),
            Some(Constant::Undef) => self.text("undef"),
            Some(Constant::Poison) => self.text("poison"),
            Some(Constant::Aggregate(members)) => {
                let (open, close) = match data.types.fields(ty) {
                    Some((_, packed)) => braces(packed, members.is_empty()),
                    None if ty.lanes().is_some() => ("<", ">"),
                    None if members.is_empty() => ("zeroinitializer", ""),
                    None => ("[", "]"),
                };
                self.text(open).list((0..).zip(members), |printer, (index, &member)| {
                    let ty = data.types.member(ty, index).unwrap_or(VOID);
                    printer.ty(ty).text(" ").constant_as(member, ty)
                });
                self.text(close)
            }
            Some(Constant::Data(bytes)) if !bytes.is_empty() => {
                self.elements(data.types.member(ty, 0).unwrap_or(I8), bytes)
            }
            Some(&Constant::PointerCast(address)) => self.pointer_cast(address, ty),
            Some(Constant::Sum(terms, number)) => self.sum(terms, *number, ty),
            Some(&Constant::BlockAddress(function, label)) => {
                self.text("blockaddress(").constant(Ref::Function(function)).text(", %");
                self.addressed_label(function, label).text(")")
            }
            Some(Constant::Wide(words)) => {
                words.iter().rev().fold(self.text("u0x"), |it, &word| it.hex(word.into(), 16))
            }
            Some(Constant::Metadata(member)) => self.member(member),
            Some(_) => self.text("zeroinitializer"),
            None => self.symbol(data.symbol(constant).unwrap_or_default()),
        }
    }

    pub(super) fn pointer_cast(&mut self, address: Ref, ty: Type) -> &mut Self {
        if self.data.constant_type(address).address_space() == ty.address_space() {
            return self.constant_as(address, ty);
        }
        self.text("addrspacecast (").typed(address).text(" to ").ty(ty).text(")")
    }

    /// Legalizing may have changed the pointee of an address since it was put in its place.
    pub(super) fn constant_as(&mut self, constant: Ref, ty: Type) -> &mut Self {
        let has_no_type =
            matches!(self.data.constant(constant), Some(Constant::Zero | Constant::Undef));
        if has_no_type || self.is_spelt_as(constant, ty) {
            return self.constant(constant);
        }
        self.text("bitcast (").typed(constant).text(" to ").ty(ty).text(")")
    }

    pub(super) fn is_spelt_as(&self, constant: Ref, ty: Type) -> bool {
        self.opaque || are_spelt_alike(self.data.constant_type(constant), ty)
    }

    fn sum(&mut self, terms: &[Ref], number: i64, ty: Type) -> &mut Self {
        let space = terms.first().and_then(|&it| self.data.constant_type(it).address_space());
        if let (&[address], Some(space)) =
            (terms, space.filter(|&it| Some(it) == ty.address_space()))
        {
            let bytes = I8.ptr_in(space);
            let needs_cast = !self.opaque && !are_spelt_alike(bytes, ty);
            return self.cast_if(needs_cast, ("bitcast", bytes, ty), |it| {
                it.text("getelementptr (i8, ").ty(bytes).text(" ").constant_as(address, bytes);
                it.text(", i64 ").number(number).text(")")
            });
        }
        // An object file computes with whole addresses.
        let whole = terms.first().map_or(ty, |&it| self.data.constant_type(it));
        let int = Type::int(self.data.types.width(whole));
        let cast = if ty.is_pointer() { "inttoptr" } else { "trunc" };
        self.cast_if(ty != int, (cast, int, ty), |it| it.integer_sum(terms, number, int))
    }

    fn integer_sum(&mut self, terms: &[Ref], number: i64, ty: Type) -> &mut Self {
        match *terms {
            [] => self.number(number),
            _ if number != 0 => {
                self.text("add (").ty(ty).text(" ").integer_sum(terms, 0, ty);
                self.text(", ").ty(ty).text(" ").number(number).text(")")
            }
            [address] => self.text("ptrtoint (").typed(address).text(" to ").ty(ty).text(")"),
            _ => {
                self.text("sub (")
                    .list(terms.chunks(1), |it, term| it.ty(ty).text(" ").integer_sum(term, 0, ty));
                self.text(")")
            }
        }
    }

    fn cast_if(
        &mut self,
        condition: bool,
        (cast, from, to): (&str, Type, Type),
        operand: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        if !condition {
            return operand(self);
        }
        operand(self.text(cast).text(" (").ty(from).text(" ")).text(" to ").ty(to).text(")")
    }

    fn elements(&mut self, element: Type, bytes: &[u8]) -> &mut Self {
        if element == I8 {
            return self.text("c").quoted(bytes);
        }
        let elements = bytes.chunks(element.bits().unwrap_or(8) as usize / 8);
        self.text("[").list(elements, |printer, bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            printer.ty(element).text(" ").scalar(element, bits)
        });
        self.text("]")
    }

    fn scalar(&mut self, ty: Type, bits: u128) -> &mut Self {
        match ty.float_format() {
            Some(format) => self.float(ty, bits, format.decode(bits as u64)),
            None if ty.is_float() => self.float_bits(ty, bits),
            None if ty == I1 => self.text(if bits == 1 { "true" } else { "false" }),
            None => self.number(signed(bits, ty.bits().unwrap_or(128))),
        }
    }

    /// LLVM 23 deprecates the hexadecimal floats that earlier versions read, and adds spellings that
    /// they do not. Those read a decimal as a `double`, which must be exactly the value.
    fn float(&mut self, ty: Type, bits: u128, value: f64) -> &mut Self {
        if !value.is_finite() {
            return self.float_bits(ty, bits);
        }
        let digits = format!("{value:?}");
        if digits.contains('.') {
            self.text(&digits)
        } else {
            self.text(&digits.replace('e', ".0e"))
        }
    }

    fn float_bits(&mut self, ty: Type, bits: u128) -> &mut Self {
        let width = ty.bits().unwrap_or(64);
        self.text("bitcast (i").number(width).text(" u0x").hex(bits, width as usize / 4);
        self.text(" to ").ty(ty).text(")")
    }
}
