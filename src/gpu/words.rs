//! Any value as 32-bit words, which is what a shuffle moves and a bank of shared memory holds.

use crate::ir::ensure;
use crate::{Builder, I32, I64, Type, TypeKind, Value};

/// Each word takes a register, and a thread has no more than these.
const MAX_WORDS: u64 = 255;

impl Builder<'_> {
    /// How many words a value takes. The other functions need this check to have passed.
    pub(super) fn word_count(&self, value: Value) -> Result<u64, String> {
        self.own(value)?;
        let count = self.words_in(value.ty());
        ensure!(count <= MAX_WORDS, "{} is too large for a thread's registers", value.ty());
        Ok(count)
    }

    pub(super) fn split_words(&self, value: Value, words: &mut Vec<Value>) {
        let ty = value.ty();
        let Some(members) = self.member_types(ty) else {
            let count = self.words_in(ty) as u32;
            let bits = self.zext(self.bits_of(value), Type::int(32 * count));
            for word in 0..count {
                words.push(self.trunc(self.lshr(bits, 32 * word), I32));
            }
            return;
        };
        for index in 0..members.len() as u32 {
            let member = match ty.lanes() {
                Some(_) => self.extractelement(value, index),
                None => self.extractvalue(value, index),
            };
            self.split_words(member, words);
        }
    }

    pub(super) fn join_words(&self, ty: Type, words: &mut dyn Iterator<Item = Value>) -> Value {
        if let Some(members) = self.member_types(ty) {
            let members = members.iter().map(|&ty| self.join_words(ty, words)).collect::<Vec<_>>();
            return self.aggregate(ty, members);
        }
        let count = self.words_in(ty) as u32;
        let wide = Type::int(32 * count);
        let parts =
            (0..count).zip(words).map(|(at, word)| self.shl(self.zext(word, wide), 32 * at));
        let bits = parts.reduce(|low, high| self.or(low, high)).unwrap_or(Value::INVALID);
        self.with_bits(ty, self.trunc(bits, self.bits_type(ty)))
    }

    /// The integer type that is as wide as a scalar or a vector.
    pub(super) fn bits_type(&self, ty: Type) -> Type {
        let pointer = self.size_of(I64.ptr()) as u32 * 8;
        Type::int(ty.scalar().bits().unwrap_or(pointer).saturating_mul(ty.lanes().unwrap_or(1)))
    }

    pub(super) fn bits_of(&self, value: Value) -> Value {
        let bits = self.bits_type(value.ty());
        if value.ty().is_pointer() { self.ptrtoint(value, bits) } else { self.bitcast(value, bits) }
    }

    pub(super) fn with_bits(&self, ty: Type, bits: Value) -> Value {
        if ty.is_pointer() { self.inttoptr(bits, ty) } else { self.bitcast(bits, ty) }
    }

    /// An empty member counts as a word, and counting stops past the limit, so this bounds the work
    /// of a walk, its own included.
    fn words_in(&self, ty: Type) -> u64 {
        let fields = self.data.borrow().types.fields(ty);
        let words = match (ty.kind(), fields) {
            (TypeKind::Array { len: 0, .. }, _) => 0,
            (TypeKind::Array { element, len }, _) => self.words_in(element).saturating_mul(len),
            (TypeKind::Vector { element, lanes }, _) => self.words_in(element) * u64::from(lanes),
            (_, Some((fields, _))) => fields.iter().fold(0, |sum, &field| match sum {
                ..=MAX_WORDS => self.words_in(field).saturating_add(sum),
                _ => sum,
            }),
            _ => ty.bits().unwrap_or(64).div_ceil(32).into(),
        };
        words.max(1)
    }

    fn member_types(&self, ty: Type) -> Option<Vec<Type>> {
        match ty.kind() {
            TypeKind::Array { element, len } => Some(vec![element; len as usize]),
            TypeKind::Vector { element, lanes } => Some(vec![element; lanes as usize]),
            _ => Some(self.data.borrow().types.fields(ty)?.0.to_vec()),
        }
    }
}
