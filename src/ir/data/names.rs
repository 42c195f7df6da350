//! Makes the user's names legal in LLVM IR, and unique.

use super::id::IndexMap;

/// LLVM cuts local names at 1024 bytes, which could make two of them equal.
const MAX_LOCAL_LEN: usize = 200;

/// The names that were asked for, each with the last suffix that was tried on it. The names that
/// those suffixes made are not stored, so that repeating one takes no memory. Keeping them in order
/// spares a large table the cache misses of growing and of being freed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace(IndexMap<Box<str>, u32>);

impl Namespace {
    /// Takes `name` if it is free, and otherwise appends the separator and a number to it.
    pub fn claim(&mut self, name: &mut String, separator: char) {
        let (stem, known) = (name.len(), self.0.get(name.as_str()).copied());
        let mut suffix = known.unwrap_or(0);
        let mut taken = known.is_some() || self.has_made(name, separator);
        while taken {
            suffix += 1;
            name.truncate(stem);
            name.push(separator);
            name.push_str(itoa::Buffer::new().format(suffix));
            taken = self.0.contains_key(name.as_str());
        }
        match self.0.get_mut(&name[..stem]) {
            Some(last) => *last = suffix,
            None => _ = self.0.insert(name[..stem].into(), suffix),
        }
    }

    fn has_made(&self, name: &str, separator: char) -> bool {
        let split = name.rsplit_once(separator).filter(|it| !it.1.starts_with(['0', '+']));
        split.is_some_and(|(stem, n)| n.parse().is_ok_and(|n: u32| Some(&n) <= self.0.get(stem)))
    }
}

/// Whether LLVM reads the character as part of a name without quotes.
#[inline]
pub(crate) fn is_plain(c: char) -> bool {
    // A table, since branches on the letters of mangled names are mispredicted.
    const PLAIN: [bool; 128] = {
        let (mut table, mut byte) = ([false; 128], 0u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
            byte += 1;
        }
        table
    };
    PLAIN.get(c as usize) == Some(&true)
}

/// Takes a form of `name` that needs no quotes and cannot be read as a number, and puts it in `out`.
pub(crate) fn claim_local<'a>(name: &str, taken: &mut Namespace, out: &'a mut String) -> &'a str {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit() && first != '-');
    out.replace_range(.., if starts_well { "" } else { "_" });
    out.extend(name.chars().take(MAX_LOCAL_LEN).map(|c| if is_plain(c) { c } else { '_' }));
    taken.claim(out, '.');
    out
}
