//! Spells as bytes the initial values that llc would write wrongly in PTX.

use itertools::Itertools;

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::build::{Module, Value};
use crate::ir::data::*;

pub(super) const QUIRKS: &[Quirk] = &[Quirk {
    name: "A global with odd-width integers, padded vectors or padding beside addresses, or that is one `half` or `bfloat`",
    affects: GPU,
    symptom: "llc writes other bytes, or ptxas fails",
    finds: Anywhere,
    remedy: RewriteModule(spell_as_bytes),
}];

/// Longer runs of zeros are not written out.
const MAX_ZEROS: u64 = 256;

fn spell_as_bytes(module: &Module) {
    let ids = module.data.borrow().globals.ids();
    for id in ids {
        let data = module.data.borrow();
        let GlobalData { ty, initializer, caller, .. } = data.globals[id];
        let is_odd = |leaf| data.types.layout(leaf).is_ok_and(|it| it.padded) || !fills_bytes(leaf);
        let is_padded = data.types.layout(ty).is_ok_and(|it| it.padded);
        let is_wrong = |leaf: Type| is_odd(leaf) || is_padded && leaf.scalar().is_pointer();
        if !matches!(ty, F16 | BF16) && !data.types.leaves(ty).any(is_wrong) {
            continue;
        }
        let (size, mut image) = (data.types.layout(ty).map_or(0, |it| it.size), Image::default());
        initializer.into_iter().for_each(|value| image.add(&data, 0, value));
        let is_undefined = initializer.and_then(|it| data.constant(it)) == Some(&Constant::Undef);
        drop(data);
        let _site = module.blame(Some(caller));
        let value =
            if is_undefined { module.undef(I8.array(size)) } else { image.constant(module, size) };
        let mut data = module.data.borrow_mut();
        let global = data.global_to_rewrite(id);
        (global.ty, global.initializer) = (value.ty, initializer.and(Some(value.at)));
    }
}

enum Piece {
    Bytes(Vec<u8>),
    Address(Ref),
}

/// The pieces of a value in order, each with its offset. All between them is zero.
#[derive(Default)]
struct Image(Vec<(u64, Piece)>);

impl Image {
    fn add(&mut self, data: &ModuleData, offset: u64, constant: Ref) {
        let ty = data.constant_type(constant);
        match data.constant(constant) {
            Some(Constant::Zero | Constant::Undef | Constant::Poison) => {}
            Some(Constant::Data(bytes)) => {
                self.bytes_at(offset, bytes.len()).copy_from_slice(bytes)
            }
            Some(Constant::Aggregate(members)) if width(ty) == 0 => {
                let lanes = || (0..members.len() as u64).map(|lane| (8 * lane, ty)).collect();
                for (&member, (at, _)) in
                    members.iter().zip(data.types.members(ty).unwrap_or_else(lanes))
                {
                    self.add(data, offset + at, member);
                }
            }
            Some(Constant::Aggregate(lanes)) => self.pack(data, offset, lanes, width(ty)),
            _ if ty.is_pointer() => self.0.push((offset, Piece::Address(constant))),
            _ => self.pack(data, offset, &[constant], width(ty)),
        }
    }

    /// Adds numbers with no padding between them.
    fn pack(&mut self, data: &ModuleData, offset: u64, numbers: &[Ref], width: u32) {
        let bytes = self.bytes_at(offset, (numbers.len() * width as usize).div_ceil(8));
        let bits =
            numbers.iter().map(|&it| data.scalar_bits(it).unwrap_or(0)).cartesian_product(0..width);
        for (place, (number, bit)) in bits.enumerate() {
            bytes[place / 8] |= ((number >> bit) as u8 & 1) << (place % 8);
        }
    }

    fn bytes_at(&mut self, offset: u64, len: usize) -> &mut [u8] {
        let is_near = |start: &u64, bytes: &[u8]| offset - start <= bytes.len() as u64 + MAX_ZEROS;
        if !matches!(self.0.last(), Some((start, Piece::Bytes(bytes))) if is_near(start, bytes)) {
            self.0.push((offset, Piece::Bytes(Vec::new())));
        }
        let Some((start, Piece::Bytes(bytes))) = self.0.last_mut() else { return &mut [] };
        bytes.resize((offset - *start) as usize + len, 0);
        &mut bytes[(offset - *start) as usize..]
    }

    /// A struct of byte arrays and addresses. An address is aligned, so there is no padding.
    fn constant(self, module: &Module, size: u64) -> Value {
        let (mut fields, mut end) = (Vec::new(), 0);
        for (offset, piece) in self.0 {
            fields.extend((offset > end).then(|| module.zero(I8.array(offset - end))));
            fields.push(match piece {
                Piece::Bytes(bytes) => module.const_data(I8, &bytes),
                Piece::Address(address) => module.handle(address),
            });
            end = offset + module.size_of(fields[fields.len() - 1].ty);
        }
        fields.extend((size > end).then(|| module.zero(I8.array(size - end))));
        match fields[..] {
            [only] => only,
            _ => module.const_aggregate(
                Type::structure(&fields.iter().map(|it| it.ty).collect_vec()),
                fields,
            ),
        }
    }
}
