//! Makes the user's names legal in LLVM IR, and unique.

use rustc_hash::FxHashMap;

/// LLVM cuts local names at 1024 bytes, which could make two of them equal.
const MAX_LOCAL_LEN: usize = 200;

/// The names that are taken, each with the last suffix that was tried on it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace(FxHashMap<String, u32>);

impl Namespace {
    /// Takes `name` if it is free, and otherwise `name` with the separator and a number.
    pub fn claim(&mut self, name: String, separator: char) -> String {
        let mut unique = name.clone();
        let mut suffix = self.0.get(&name).copied().unwrap_or(0);
        while self.0.contains_key(&unique) {
            suffix += 1;
            unique = format!("{name}{separator}{suffix}");
        }
        if suffix > 0 {
            self.0.insert(unique.clone(), 0);
        }
        self.0.insert(name, suffix);
        unique
    }
}

/// Whether LLVM reads the character as part of a name without quotes.
pub(crate) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '-')
}

/// `text` with `_` for each character that is not legal.
pub(crate) fn sanitized(text: &str, legal: impl Fn(char) -> bool) -> String {
    text.chars().map(|c| if legal(c) { c } else { '_' }).collect()
}

/// A form of `name` that needs no quotes and cannot be taken for a number.
pub(crate) fn local_name(name: &str) -> String {
    let mut legal = sanitized(name, is_plain);
    legal.truncate(MAX_LOCAL_LEN);
    if legal.chars().next().is_none_or(|first| first.is_ascii_digit() || first == '-') {
        legal.insert(0, '_');
    }
    legal
}
