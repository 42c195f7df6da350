//! Constants.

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
                self.text(open).list(members.iter().copied(), Self::typed).text(close)
            }
            Some(Constant::Data(bytes)) if !bytes.is_empty() => {
                self.elements(data.types.member(ty, 0).unwrap_or(I8), bytes)
            }
            Some(&Constant::PointerCast(address)) => {
                let cast = match data.constant_type(address).address_space() == ty.address_space() {
                    true if self.opaque => return self.constant(address),
                    true => "bitcast (",
                    false => "addrspacecast (",
                };
                self.text(cast).typed(address).text(" to ").ty(ty).text(")")
            }
            Some(_) => self.text("zeroinitializer"),
            None => self.symbol(data.symbol(constant).unwrap_or_default()),
        }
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
            Some(format) => self.float(ty, bits as u64, format.decode(bits as u64)),
            None if ty == I1 => self.text(if bits == 1 { "true" } else { "false" }),
            None => self.number(signed(bits, ty.bits().unwrap_or(128))),
        }
    }

    fn float(&mut self, ty: Type, bits: u64, value: f64) -> &mut Self {
        // LLVM takes a decimal only if it is exact, which a whole number of 256ths is.
        let units = value.abs() * 256.0;
        match ty {
            _ if units as u32 as f64 == units => self.text(&format!("{value:?}")),
            F16 => self.text("0xH").hex(bits, 4),
            BF16 => self.text("0xR").hex(bits, 4),
            _ => self.text("0x").hex(value.to_bits(), 16),
        }
    }
}
