//! Makes the caller's names legal and unique.

use super::strings::StringSet;

/// LLVM cuts local names at 1024 bytes, which could make two of them equal.
const MAX_LOCAL_LEN: usize = 200;

/// A namespace. It holds the names that were asked for and the last suffix of each, so a name that
/// is repeated costs constant time and no memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace {
    names: StringSet,
    last_suffixes: Vec<u32>,
}

impl Namespace {
    /// Takes `name` if it is free, and otherwise appends the separator and a number to it.
    #[inline(never)]
    pub fn claim(&mut self, name: &mut String, separator: char) {
        let (stem, (index, is_new)) = (name.len(), self.names.insert(name));
        if is_new {
            self.last_suffixes.push(0);
        }
        let mut taken = !is_new || self.was_made(name, separator);
        while taken {
            let suffix = &mut self.last_suffixes[index as usize];
            *suffix += 1;
            name.truncate(stem);
            name.push(separator);
            name.push_str(itoa::Buffer::new().format(*suffix));
            taken = self.names.find(name).is_some();
        }
    }

    /// Whether the name is another with one of the suffixes that it has used up.
    fn was_made(&self, name: &str, separator: char) -> bool {
        let (start, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let suffix = digits.parse::<u32>().ok().filter(|_| !digits.starts_with('0'));
        let last =
            || Some(self.last_suffixes[self.names.find(start.strip_suffix(separator)?)? as usize]);
        suffix.is_some_and(|suffix| Some(suffix) <= last())
    }

    pub fn clear(&mut self) {
        self.names.clear();
        self.last_suffixes.clear();
    }
}

/// Whether LLVM reads the byte as part of a name without quotes.
pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

/// `text` with a stand-in for each character that is not legal.
#[inline(never)]
pub(super) fn replaced(text: &str, legal: &dyn Fn(char) -> bool, stand_in: char) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        result.push(if legal(c) { c } else { stand_in });
    }
    result
}

/// Appends a form of `name` that needs no quotes and cannot be taken for a number.
pub(super) fn push_local(out: &mut String, name: &str) {
    if name.bytes().next().is_none_or(|first| first.is_ascii_digit() || first == b'-') {
        out.push('_');
    }
    for c in name.chars().take(MAX_LOCAL_LEN) {
        out.push(if u8::try_from(c).is_ok_and(is_plain) { c } else { '_' });
    }
}

/// A form of `name` that every llc and ptxas accept as a symbol.
pub(super) fn ptx_symbol(name: &str) -> String {
    let mut symbol = replaced(name, &|c| c.is_ascii_alphanumeric(), '_');
    if symbol.starts_with(|first: char| first.is_ascii_digit()) {
        symbol.insert(0, '_');
    }
    // llc names a function's parameters `NAME_param_N`, and those of a call `paramN` and `retvalN`.
    let stem = symbol.trim_end_matches(|last: char| last.is_ascii_digit());
    let generated = stem.len() < symbol.len()
        && (stem.ends_with("_param_")
            || ["param", "retval", "func_retval", "__local_depot", "prototype_"].contains(&stem));
    let reserved = ["_", "A7", "WARP_SZ", "function_name", "inlined_at", "temp_param_reg"];
    if symbol.starts_with("__cuda_sm") || symbol.starts_with("__nvvm_reflect") {
        symbol.insert(0, '_');
    }
    if generated || reserved.contains(&symbol.as_str()) || is_label(&symbol, "LBB") {
        symbol.push('_');
    }
    symbol
}

/// A form of `name` that a CPU's assembler accepts as a symbol, and that llc does not make itself.
pub(super) fn cpu_symbol(name: &str, windows: bool) -> String {
    let legal = |c: char| {
        c.is_alphanumeric() || matches!(c, '_' | '.' | '$') || windows && matches!(c, '?' | '@')
    };
    let mut symbol = replaced(name, &legal, '_');
    if symbol.starts_with(|first: char| matches!(first, '0'..='9' | '.' | '$'))
        || ["BB", "CPI", "JTI"].iter().any(|prefix| is_label(&symbol, prefix))
        || symbol == "_GLOBAL_OFFSET_TABLE_"
    {
        symbol.insert(0, '_');
    }
    symbol
}

/// Whether a symbol is like those that llc gives to blocks and tables, such as `BB0_1`.
fn is_label(symbol: &str, prefix: &str) -> bool {
    let numbers = symbol.strip_prefix(prefix).and_then(|rest| rest.split_once('_'));
    numbers.is_some_and(|(a, b)| a.parse::<u32>().is_ok() && b.parse::<u32>().is_ok())
}
