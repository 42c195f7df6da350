//! Constants.

use super::Printer;
use super::spelling::{braces, push_ascii, write_hex};
use crate::ir::constant::Constant;
use crate::ir::eval::signed;
use crate::ir::types::{BF16, F16, F32, I1, I8, I32, I64, Type, TypeKind};
use crate::ir::value::Ref;

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn typed_constant(&mut self, constant: Ref) -> &mut Self {
        self.ty(self.contents.constants.type_of(constant)).text(" ").constant(constant)
    }

    #[inline(never)]
    pub(super) fn constant(&mut self, constant: Ref) -> &mut Self {
        let pool = &self.contents.constants;
        let ty = pool.type_of(constant);
        match pool.get(constant) {
            None | Some(Constant::Scalar(_)) => {
                self.scalar(ty, pool.scalar_bits(constant).unwrap_or(0))
            }
            Some(Constant::Zero) if ty.is_pointer() => self.text("null"),
            Some(Constant::Zero) => self.text("zeroinitializer"),
            Some(Constant::Undef) => self.text("undef"),
            Some(Constant::Poison) => self.text("poison"),
            Some(Constant::Aggregate(members)) => {
                let (open, close) = match self.contents.fields(ty) {
                    Some((_, packed)) => braces(packed, members.is_empty()),
                    None if ty.lanes().is_some() => ("<", ">"),
                    None if members.is_empty() => return self.text("zeroinitializer"),
                    None => ("[", "]"),
                };
                self.text(open).list(members.iter().copied(), Self::typed_constant).text(close)
            }
            Some(Constant::Data(bytes)) => self.data(ty, bytes),
            Some(Constant::Global(_) | Constant::Function(_)) => {
                self.symbol(self.contents.symbol_at(constant).unwrap_or_default())
            }
            Some(&Constant::PointerCast(base)) => {
                let cast = match pool.type_of(base).address_space() == ty.address_space() {
                    true if self.opaque => return self.constant(base),
                    true => "bitcast (",
                    false => "addrspacecast (",
                };
                self.text(cast).typed_constant(base).text(" to ").ty(ty).text(")")
            }
        }
    }

    fn data(&mut self, ty: Type, bytes: &[u8]) -> &mut Self {
        let element = match ty.kind() {
            TypeKind::Array { element, len: 1.. } => element,
            _ => return self.text("zeroinitializer"),
        };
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

    /// A constant that an instruction holds itself. The common kinds avoid 128-bit arithmetic.
    #[inline(never)]
    pub(super) fn small(&mut self, ty: Type, bits: i32) -> &mut Self {
        let float = f32::from_bits(bits as u32);
        match ty {
            I32 | I64 => self.number(bits),
            F32 if float.is_normal() => self.float(F32, bits as u64, float.into()),
            _ => self.constant(Ref::Small(ty.scalar_id(), bits)),
        }
    }

    fn scalar(&mut self, ty: Type, bits: u128) -> &mut Self {
        let Some(format) = ty.float_format() else {
            let value = signed(bits, ty.bits().unwrap_or(128));
            return match i64::try_from(value) {
                _ if ty == I1 => self.text(if bits == 1 { "true" } else { "false" }),
                Ok(value) => self.number(value),
                Err(_) => self.text(&value.to_string()),
            };
        };
        self.float(ty, bits as u64, format.decode(bits as u64))
    }

    fn float(&mut self, ty: Type, bits: u64, value: f64) -> &mut Self {
        // LLVM takes a decimal only if it is exact, which short binary fractions are.
        let units = value.abs() * 256.0;
        if units < (1u64 << 32) as f64 && units as u32 as f64 == units {
            return self.decimal(value.is_sign_negative(), units as u32);
        }
        match ty {
            F16 => self.text("0xH").hex(bits, 4),
            BF16 => self.text("0xR").hex(bits, 4),
            F32 => self.short("0x").hex(value.to_bits() >> 28, 9).short("0000000"),
            _ => self.text("0x").hex(value.to_bits(), 16),
        }
    }

    fn hex(&mut self, bits: u64, digits: u32) -> &mut Self {
        write_hex(&mut self.out, bits, digits);
        self
    }

    /// Writes a number of 256ths.
    fn decimal(&mut self, negative: bool, units: u32) -> &mut Self {
        if negative {
            self.text("-");
        }
        self.number(units >> 8).short(".");
        let mut fraction = units & 255;
        loop {
            push_ascii(&mut self.out, b'0' + ((fraction * 10) >> 8) as u8);
            fraction = (fraction * 10) & 255;
            if fraction == 0 {
                return self;
            }
        }
    }
}
