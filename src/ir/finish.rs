//! The way from a built module to a finished one: verify, legalize, and then print or simulate.

use std::{fmt, io};

use super::build::Module;
use super::data::{Error, ModuleData};
use super::legalize::{legalize, refuse_types};
use super::print::print_module;
use super::target::Target;
use super::verify::verify_module;

impl Module {
    /// Checks what is left to check, rewrites what an llc of the target would get wrong, and gives
    /// the module as data that can be printed or run.
    #[track_caller]
    pub fn finish(self) -> Result<FinishedModule, Error> {
        // Types are noted only until the first mistake, so one that is refused came before it.
        refuse_types(&self)?;
        if let Some(error) = self.error() {
            return Err(error.clone());
        }
        verify_module(&self.data.borrow())?;
        self.settle_symbols();
        let target = self.target().adapted_to(&self.data.borrow());
        legalize(&self)?;
        Ok(FinishedModule { target, data: self.data.into_inner() })
    }
}

/// A checked module: plain data that is `Send` and `Sync`. `Display` gives its `.ll` text, which is
/// the same bytes on every run.
#[derive(Clone)]
pub struct FinishedModule {
    pub(crate) data: ModuleData,
    target: Target,
}

impl FinishedModule {
    /// What the module is written for. Its [`llc_flags`](Target::llc_flags) are those that this module
    /// needs, as the first line of the text gives them.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The symbol in the text of the function or global that was given this name.
    ///
    /// It differs from the name where the target cannot spell that.
    pub fn symbol(&self, name: &str) -> Option<&str> {
        self.data.symbol(*self.data.names.get(name)?)
    }

    /// Streams the text to a writer, in pieces large enough to need no buffering.
    pub fn write_to(&self, mut writer: impl io::Write) -> io::Result<()> {
        print_module(&self.data, &self.target, &mut |piece| writer.write_all(piece))
    }
}

impl fmt::Display for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut write = |piece: &[u8]| f.write_str(str::from_utf8(piece).map_err(|_| fmt::Error)?);
        print_module(&self.data, &self.target, &mut write)
    }
}

impl fmt::Debug for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
