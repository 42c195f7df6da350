//! `DebugInfo`: one compile unit.

use std::cell::RefMut;

use crate::Module;
use crate::ir::{Checked, DebugTable, Owner, RecordId, keywords, require};

keywords! {
    /// The language in whose syntax a debugger reads expressions and prints values.
    Language {
        C "DW_LANG_C99" "C, which suits most new languages too."
        Cpp "DW_LANG_C_plus_plus_14" "C++."
        Rust "DW_LANG_Rust" "Rust."
        Go "DW_LANG_Go" "Go."
        Fortran "DW_LANG_Fortran95" "Fortran."
    }
}

/// The description of a source file and all that is compiled with it.
///
/// ```
/// use llscribe::debug::{DebugInfo, Encoding, Language};
/// use llscribe::{I64, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// let debug = DebugInfo::new(&module, "twice.tiny", Language::C);
/// let int = debug.number("int", I64, Encoding::Signed);
/// module.function("twice", I64, [I64], |b, [x]| {
///     debug.attach(b, debug.function("twice", "twice.tiny", 1, Some(int), &[int]));
///     debug.parameter(b, 0, "x", int).has_value(b, x);
///     b.set_location("twice.tiny", 2, 5);
///     b.add(x, x)
/// });
/// assert!(module.finish()?.to_string().contains("!DILocalVariable(name: \"x\", arg: 1"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct DebugInfo<'m> {
    pub(super) module: &'m Module,
    pub(super) unit: RecordId,
}

impl<'m> DebugInfo<'m> {
    /// Starts a compile unit. A module can have several.
    pub fn new(module: &'m Module, file: &str, language: Language) -> DebugInfo<'m> {
        let unit = module.data.borrow_mut().debug.unit(file, language.keyword(), "FullDebug");
        DebugInfo { module, unit }
    }

    pub(super) fn table(&self) -> RefMut<'m, DebugTable> {
        RefMut::map(self.module.data.borrow_mut(), |data| &mut data.debug)
    }

    pub(super) fn check_owner(&self, what: &str, owner: Owner) -> Checked {
        require!(owner == self.module.owner, "the {what} belongs to another module")
    }
}
