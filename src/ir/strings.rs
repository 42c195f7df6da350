//! Lists of strings that cost no allocation for each.

use std::ops::Range;

use super::interner::Interner;

/// Many short strings in one allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    #[inline(never)]
    pub fn push(&mut self, string: &str) -> u32 {
        self.push_with(|text| text.push_str(string))
    }

    pub fn push_with(&mut self, write: impl FnOnce(&mut String)) -> u32 {
        write(&mut self.text);
        self.ends.push(self.text.len());
        self.ends.len() as u32 - 1
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    #[inline(never)]
    pub fn get(&self, index: u32) -> &str {
        &self.text[self.span(index)]
    }

    /// Appends a string to `out`. Copying a fixed 16 bytes and cutting is faster than `memcpy`.
    #[inline(always)]
    pub fn append_to(&self, out: &mut String, index: u32) {
        let span = self.span(index);
        match self.text.get(span.start..span.start + 16).filter(|_| span.len() <= 16) {
            Some(more) => {
                let end = out.len() + span.len();
                out.push_str(more);
                out.truncate(end);
            }
            None => out.push_str(&self.text[span]),
        }
    }

    #[inline]
    fn span(&self, index: u32) -> Range<usize> {
        let start = if index == 0 { 0 } else { self.ends[index as usize - 1] };
        start..self.ends[index as usize]
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}

/// Distinct strings, numbered in the order in which they first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct StringSet {
    strings: Strings,
    interner: Interner,
}

impl StringSet {
    /// The string's number, and whether it is new.
    #[inline(never)]
    pub fn insert(&mut self, string: &str) -> (u32, bool) {
        let known = |index| self.strings.get(index) == string;
        match self.interner.find_or_add(string, self.strings.count(), &known) {
            Some(index) => (index, false),
            None => (self.strings.push(string), true),
        }
    }

    #[inline(never)]
    pub fn find(&self, string: &str) -> Option<u32> {
        self.interner.find(string, &|index| self.strings.get(index) == string)
    }

    pub fn get(&self, index: u32) -> &str {
        self.strings.get(index)
    }

    pub fn count(&self) -> u32 {
        self.strings.count()
    }

    pub fn clear(&mut self) {
        self.strings.clear();
        self.interner.clear();
    }
}
