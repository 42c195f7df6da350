//! The way from a built module to a finished one: verify, legalize, and then print or simulate.

use std::{fmt, io};

use itertools::Itertools;

use super::build::{Builder, Module};
use super::data::{Error, ModuleData, Ref};
use super::legalize::{Hazard, legalize, refuse_types};
use super::print::{Printer, Snapshot};
use super::target::Target;
use super::verify::verify_module;

impl Module {
    /// Checks what is left to check, rewrites what an llc of the target would get wrong, and gives
    /// the module as data that can be printed or run.
    #[track_caller]
    pub fn finish(self) -> Result<FinishedModule, Error> {
        self.finish_noting(None)
    }

    /// Does what [`finish`](Self::finish) does, but gives a list of what that rewrites, sorted by line.
    #[track_caller]
    pub fn hazards(self) -> Result<Vec<Hazard>, Error> {
        let mut hazards = Vec::new();
        self.finish_noting(Some(&mut hazards))?;
        let sorted =
            hazards.into_iter().unique().sorted_by_key(|it| (it.origin.file(), it.origin.line()));
        Ok(sorted.collect())
    }

    #[track_caller]
    fn finish_noting(self, hazards: Option<&mut Vec<Hazard>>) -> Result<FinishedModule, Error> {
        // Types are noted only until the first mistake, so one that is refused came before it.
        refuse_types(&self)?;
        if let Some(error) = self.error() {
            return Err(error.clone());
        }
        verify_module(&self.data.borrow())?;
        self.settle_symbols();
        self.settle_debug_info();
        let target = self.target().adapted_to(&self.data.borrow());
        legalize(&self, hazards)?;
        Ok(FinishedModule { target, data: self.data.into_inner() })
    }

    /// The module as far as it has got, with its first mistake, for a person to read. A function whose
    /// builder is still open shows as a declaration. The first line keeps any tool from reading it.
    pub fn dump(&self) -> String {
        self.unfinished_text(&self.data_so_far())
    }

    fn unfinished_text(&self, data: &ModuleData) -> String {
        let mistake = self.error().map_or("There is no mistake so far.".into(), Error::to_string);
        format!(
            "UNFINISHED MODULE, NOT FOR LLC. {mistake}\n{}",
            Printer::new(data, self.target()).into_text(self.target())
        )
    }
}

impl Builder<'_> {
    /// [`Module::dump`], with this function too as far as it has got.
    pub fn dump(&self) -> String {
        self.unfinished_text(&self.data_so_far())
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
        Printer::new(&self.data, &self.target)
            .module(&self.target, &mut |piece| writer.write_all(piece))
    }

    /// The same module as text in which an edit changes only the lines that it concerns. It is valid
    /// IR, and differs from the usual text only in names, numbers and the order of symbols.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target};
    ///
    /// let snapshot = |has_offset: bool| {
    ///     let module = Module::new("demo", Target::host());
    ///     module.function("f", I32, [I32], |b, [x]| {
    ///         let x = if has_offset { b.add(x, 1) } else { x };
    ///         b.udiv(b.xor(b.mul(x, 3), 5), 7)
    ///     });
    ///     module.finish().unwrap().snapshot()
    /// };
    /// let (before, after) = (snapshot(false), snapshot(true));
    /// // Only the `add`, and the `mul` that uses it.
    /// assert_eq!(after.lines().filter(|line| !before.contains(line)).count(), 2);
    /// ```
    pub fn snapshot(&self) -> String {
        Snapshot::new(&self.data, &self.target).module()
    }

    /// The definition of the function that was given this name, as [`snapshot`](Self::snapshot) has it.
    pub fn function_snapshot(&self, name: &str) -> Option<String> {
        let Ref::Function(id) = *self.data.names.get(name)? else { return None };
        self.data.functions[id].body().map(|_| Snapshot::new(&self.data, &self.target).function(id))
    }
}

impl fmt::Display for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut write = |piece: &[u8]| f.write_str(str::from_utf8(piece).map_err(|_| fmt::Error)?);
        Printer::new(&self.data, &self.target).module(&self.target, &mut write)
    }
}

impl fmt::Debug for FinishedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
