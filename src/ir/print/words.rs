//! Short pieces of text that are written often, kept ready. They halve the time of printing.

use rustc_hash::FxHashMap;

/// A cache starts afresh at this size, so that it stays small and near the processor.
pub(super) const MAX_WORDS: usize = 1 << 12;

pub(super) struct Word {
    bytes: [u8; 24],
    len: usize,
}

impl Word {
    /// The text as a word, if it is short enough.
    pub fn new(text: &[u8]) -> Option<Word> {
        let mut word = Word { bytes: [0; 24], len: text.len() };
        word.bytes.get_mut(..text.len())?.copy_from_slice(text);
        Some(word)
    }

    /// Copying a fixed size and cutting it needs no call of `memcpy`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.len;
        out.extend_from_slice(&self.bytes);
        out.truncate(end);
    }
}

pub(super) type WordCache<K> = FxHashMap<K, Word>;
