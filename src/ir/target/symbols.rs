//! The symbols that a target's assembler accepts.

use super::machine::Target;
use crate::ir::data::{Namespace, is_plain};

impl Target {
    /// The symbol that is as near to `name` as the target allows.
    pub(crate) fn legal_symbol(&self, name: &str) -> String {
        let is_legal =
            |c: char| !c.is_control() && !"\"\\".contains(c) && (c != '@' || self.is_windows());
        if self.is_gpu() { ptx_symbol(name) } else { cpu_symbol(name, is_legal) }
    }

    /// The symbol that C could spell, with `_` for all else.
    pub(crate) fn plain_symbol(&self, name: &str) -> String {
        let marks = if self.is_windows() { "_.$?@" } else { "_.$" };
        cpu_symbol(name, |c| c.is_alphanumeric() || marks.contains(c))
    }

    /// Takes a legal and unique symbol that is as near to `name` as the target allows.
    pub(crate) fn claim_symbol(&self, name: &str, taken: &mut Namespace) -> String {
        let (gpu, mut symbol) = (self.is_gpu(), self.legal_symbol(name));
        taken.claim(&mut symbol, if gpu { '_' } else { '.' });
        // A suffix can make a name that llc keeps for itself, such as `k_param_1`.
        while gpu && ptx_symbol(&symbol) != symbol {
            symbol.push('_');
            taken.claim(&mut symbol, '_');
        }
        symbol
    }
}

/// A form of `name` that every llc and ptxas accept as a symbol.
fn ptx_symbol(name: &str) -> String {
    let mut symbol = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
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
fn cpu_symbol(name: &str, is_legal: impl Fn(char) -> bool) -> String {
    let is_usual = name.bytes().all(|it| is_plain(it.into()) && it != b'-');
    let mut symbol = if is_usual { name.to_owned() } else { name.replace(|c| !is_legal(c), "_") };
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
