//! The printer's state, and the smallest pieces of text: numbers, strings, symbols and types.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{MAX_WORDS, Word, WordCache};
use crate::ir::data::*;
use crate::ir::target::Target;

/// Text is handed on in pieces of about this size, which stay in the cache.
const PIECE: usize = 1 << 16;

pub(crate) type Sink<'a, E> = &'a mut dyn FnMut(&[u8]) -> Result<(), E>;

/// What follows the `%` of a value: a number, or one of the function's given names.
#[derive(Clone, Copy)]
pub(super) enum Name {
    Number(u32),
    Given(StringId),
}

/// The names within the current function.
#[derive(Default)]
pub(super) struct Names {
    /// The body's values, and then the casts that typed pointers need.
    pub values: IdVec<InstId, (Name, Type)>,
    /// The body's blocks, and then the detours that those casts need.
    pub labels: IdVec<BlockId, StringId>,
    pub given: Strings,
}

#[derive(Default)]
pub(super) struct Words {
    /// `%0`, `%1` and so on, as far as most functions go.
    pub numbers: Vec<Word>,
    pub types: WordCache<Type>,
    pub scalars: WordCache<Ref>,
    /// What stands between a binary operation's result and its operands.
    pub operations: WordCache<(BinaryOp, Flags, Type)>,
}

/// What a snapshot prints otherwise than the usual text does.
pub(super) struct StableOrder {
    /// The number of each node and then of each record, unless it is only spelt in place.
    pub numbers: Vec<Option<u32>>,
    /// The symbols that helpers add when they first need them.
    pub made_on_use: FxHashSet<Ref>,
}

pub(crate) struct Printer<'a> {
    pub(super) data: &'a ModuleData,
    pub(super) llvm: u32,
    pub(super) opaque: bool,
    pub(super) stable: Option<&'a StableOrder>,
    pub(super) out: Vec<u8>,
    pub(super) names: Names,
    pub(super) words: Words,
    /// The labels that `blockaddress` has asked for.
    pub(super) addressed: FxHashMap<FunctionId, IdVec<LabelId, String>>,
    /// Whether each kind of debug instruction has been used.
    pub(super) debug_intrinsics: [bool; 3],
    /// The number of each record among those that are not spelt in place.
    pub(super) record_numbers: IdVec<RecordId, u32>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(data: &'a ModuleData, target: &Target) -> Printer<'a> {
        let (stable, out, names, words, addressed, debug_intrinsics) = Default::default();
        let (llvm, opaque) = (target.llvm(), target.opaque_pointers());
        let mut next = data.metadata.nodes.0.len() as u32;
        let record_numbers = data.debug.records.map(|it| {
            next += u32::from(it.size_in_place == 0);
            next.wrapping_sub(1)
        });
        Printer {
            data,
            llvm,
            opaque,
            stable,
            out,
            names,
            words,
            addressed,
            debug_intrinsics,
            record_numbers,
        }
    }
}

impl Printer<'_> {
    /// Writes what `spell` wrote for this key before, or else calls it.
    #[inline(always)]
    pub(super) fn cached<K: Hash + Eq>(
        &mut self,
        cache: fn(&mut Words) -> &mut WordCache<K>,
        key: K,
        spell: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        match cache(&mut self.words).get(&key) {
            Some(word) => word.write(&mut self.out),
            None => {
                let start = self.out.len();
                spell(self);
                let cache = cache(&mut self.words);
                if cache.len() == MAX_WORDS {
                    cache.clear();
                }
                cache.extend(Word::new(&self.out[start..]).map(|word| (key, word)));
            }
        }
        self
    }

    pub(super) fn flush_if_full<E>(&mut self, sink: Sink<'_, E>) -> Result<(), E> {
        if self.out.len() >= PIECE {
            sink(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    pub(super) fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// Writes a keyword after a space.
    pub(super) fn keyword(&mut self, keyword: &str) -> &mut Self {
        self.text(" ").text(keyword)
    }

    /// Writes a type after a space.
    pub(super) fn then_type(&mut self, ty: Type) -> &mut Self {
        self.text(" ").ty(ty)
    }

    pub(super) fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// The lowest `digits` hexadecimal digits of `bits`.
    pub(super) fn hex(&mut self, bits: u128, digits: usize) -> &mut Self {
        let digit = |place| b"0123456789ABCDEF"[(bits >> (4 * place) & 15) as usize];
        self.out.extend((0..digits).rev().map(digit));
        self
    }

    /// Writes bytes, with a backslash and two hexadecimal digits for each that is not `plain`.
    pub(super) fn escaped(&mut self, bytes: &[u8], plain: impl Fn(char) -> bool) -> &mut Self {
        for run in bytes.split_inclusive(|&byte| !plain(byte.into())) {
            self.out.extend_from_slice(run);
            if let Some(byte) = self.out.pop_if(|byte| !plain((*byte).into())) {
                self.text("\\").hex(byte.into(), 2);
            }
        }
        self
    }

    pub(super) fn quoted(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.text("\"").escaped(text.as_ref(), is_printable).text("\"")
    }

    pub(super) fn symbol(&mut self, symbol: &str) -> &mut Self {
        self.identifier("@", symbol)
    }

    pub(super) fn identifier(&mut self, sigil: &str, name: &str) -> &mut Self {
        let plain =
            name.bytes().all(|it| is_plain(it.into())) && !name.starts_with(char::is_numeric);
        if plain { self.text(sigil).text(name) } else { self.text(sigil).quoted(name) }
    }

    pub(super) fn ty(&mut self, ty: Type) -> &mut Self {
        let name =
            TypeName { ty, pointers: if self.opaque { Pointers::Opaque } else { Pointers::Typed } };
        self.cached(|words| &mut words.types, ty, |it| it.text(&name.to_string()))
    }

    /// Writes the items with commas between them.
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.text_if(index > 0, ", "), item);
        }
        self
    }
}

/// Whether a character can stand for itself in a string, and in the assembly that llc copies it to.
pub(super) fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~') && c != '"' && c != '\\'
}
