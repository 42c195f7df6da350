//! The printer's state, and the smallest pieces of text: numbers, strings, symbols and types.

use std::hash::Hash;

use super::words::{MAX_WORDS, Word, WordCache};
use crate::ir::data::*;

/// Text is handed on in pieces of about this size, which stay in the cache.
const PIECE: usize = 1 << 16;

pub(super) type Sink<'a, E> = &'a mut dyn FnMut(&[u8]) -> Result<(), E>;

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

pub(super) struct Printer<'a> {
    pub data: &'a ModuleData,
    pub opaque: bool,
    pub out: Vec<u8>,
    pub names: Names,
    pub words: Words,
    /// The text of the nodes of the line tables, which follow the module's own nodes.
    pub debug_nodes: IndexSet<String>,
}

impl Printer<'_> {
    /// Writes what `spell` wrote for this key before, or else calls it.
    #[inline(always)]
    pub fn cached<K: Hash + Eq>(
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

    pub fn flush_if_full<E>(&mut self, sink: Sink<'_, E>) -> Result<(), E> {
        if self.out.len() >= PIECE {
            sink(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// Writes a keyword after a space.
    pub fn keyword(&mut self, keyword: &str) -> &mut Self {
        self.text(" ").text(keyword)
    }

    /// Writes a type after a space.
    pub fn then_type(&mut self, ty: Type) -> &mut Self {
        self.text(" ").ty(ty)
    }

    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// The lowest `digits` hexadecimal digits of `bits`.
    pub fn hex(&mut self, bits: u64, digits: usize) -> &mut Self {
        let digit = |place| b"0123456789ABCDEF"[(bits >> (4 * place) & 15) as usize];
        self.out.extend((0..digits).rev().map(digit));
        self
    }

    /// Writes bytes, with a backslash and two hexadecimal digits for each that is not `plain`.
    pub fn escaped(&mut self, bytes: &[u8], plain: impl Fn(char) -> bool) -> &mut Self {
        for &byte in bytes {
            match plain(byte.into()) {
                true => self.out.push(byte),
                false => _ = self.text("\\").hex(byte.into(), 2),
            }
        }
        self
    }

    pub fn quoted(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.text("\"").escaped(text.as_ref(), is_printable).text("\"")
    }

    pub fn symbol(&mut self, symbol: &str) -> &mut Self {
        let plain = symbol.chars().all(is_plain) && !symbol.starts_with(char::is_numeric);
        if plain { self.text("@").text(symbol) } else { self.text("@").quoted(symbol) }
    }

    pub fn ty(&mut self, ty: Type) -> &mut Self {
        let name = TypeName { ty, opaque: self.opaque };
        self.cached(|words| &mut words.types, ty, |it| it.text(&name.to_string()))
    }

    /// Writes the items with commas between them.
    pub fn list<T>(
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
