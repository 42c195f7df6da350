//! A module that has passed every check.

use std::{fmt, io};

use super::module::{Contents, Item};
use super::print::print_module;
use super::target::Target;

/// A checked module: plain data that is `Send` and `Sync`. `Display` gives its `.ll` text, which is
/// the same bytes on every run.
#[derive(Clone)]
pub struct FinishedModule {
    pub(crate) contents: Contents,
}

impl FinishedModule {
    /// What the module is written for.
    pub fn target(&self) -> &Target {
        &self.contents.target
    }

    /// The symbol in the text of the function or global that was given this name.
    ///
    /// It differs from the name where the target cannot spell that.
    pub fn symbol(&self, name: &str) -> Option<&str> {
        match self.contents.item(name)? {
            Item::Function(function) => Some(&self.contents.functions[function.index()].symbol),
            Item::Global(address) => self.contents.symbol_at(address.at),
        }
    }

    /// Streams the text to a writer, in pieces large enough to need no buffering.
    pub fn write_to(&self, mut writer: impl io::Write) -> io::Result<()> {
        print_module(&self.contents, &mut |piece| writer.write_all(piece.as_bytes()))
    }
}

impl fmt::Display for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print_module(&self.contents, &mut |piece| f.write_str(piece))
    }
}

impl fmt::Debug for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
