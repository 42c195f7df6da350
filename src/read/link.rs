//! Reads texts into a module, one step for all of them after another.

use super::error::{Error, Result};
use super::named_metadata::Listed;
use super::reader::Reader;
use super::resolve::resolve;
use super::source::Source;
use crate::{Module, Target};

/// # Reading text
impl Module {
    /// A new module that holds a text, and is named as that says. The usual target is [`Source::target`].
    ///
    /// ```
    /// use llscribe::Module;
    /// use llscribe::read::Source;
    ///
    /// let source = Source::new("a.ll", "define i32 @f(i32 %x) {\n  ret i64 %x\n}")?;
    /// let error = Module::read(&source, source.target()).unwrap_err();
    /// assert_eq!(error.to_string(), "a.ll:2:11: `%x` has the type i32, not i64");
    /// # Ok::<(), llscribe::read::Error>(())
    /// ```
    pub fn read(source: &Source<'_>, target: Target) -> Result<Module> {
        let module = Module::new(source.module_name(), target);
        module.link(&[source]).map(|()| module)
    }

    /// Adds all that some texts hold.
    ///
    /// A declaration meets the definition of its name, in the texts or in the module, and a weak definition
    /// gives way to a stronger one. An internal symbol keeps its name if that is free. After an error the
    /// module cannot be finished.
    pub fn link(&self, sources: &[&Source<'_>]) -> Result {
        link(self, sources, None)
    }

    /// Like [`link`](Self::link), but adds only the symbols of these names, those that the module has
    /// declared, the texts' constructors and `used` symbols, and what all those lead to.
    pub fn link_used(&self, sources: &[&Source<'_>], names: &[&str]) -> Result {
        link(self, sources, Some(names))?;
        let Some(missing) = names.iter().find(|name| self.get_symbol(name).is_none()) else {
            return Ok(());
        };
        let error = Error::in_file(
            sources.first().map_or("", |it| it.name()),
            format_args!("there is no symbol `{missing}`"),
        );
        self.fail(&error);
        Err(error)
    }
}

fn link(module: &Module, sources: &[&Source<'_>], wanted: Option<&[&str]>) -> Result {
    let (was_folding, mut readers) =
        (module.is_folding(), Vec::from_iter(sources.iter().map(|it| Reader::new(module, it))));
    module.set_folding(false);
    let result = read_all(module, &mut readers, wanted);
    module.set_folding(was_folding);
    module.set_origin(None);
    result
}

fn read_all(module: &Module, readers: &mut [Reader<'_>], wanted: Option<&[&str]>) -> Result {
    each(readers, |it| {
        it.source.check_target(module.target())?;
        it.read_types()?;
        it.read_attribute_groups()?;
        it.read_comdats()?;
        it.read_headers()
    })?;
    let resolved = resolve(module, readers, wanted);
    resolved.map_err(|error| {
        readers
            .iter()
            .find(|it| it.source.name() == error.file())
            .map_or(error.clone(), |it| it.record(error))
    })?;
    each(readers, |it| it.declare_symbols(true))?;
    each(readers, |it| it.declare_symbols(false))?;
    let mut listed = Listed::default();
    each(readers, |it| {
        it.source.index.assembly.iter().for_each(|line| module.add_assembly(&format!("{line}\n")));
        it.index_nodes()?;
        if wanted.is_none() {
            it.read_nodes()?;
        }
        it.read_named_metadata(&mut listed)?;
        it.attach_to_symbols()
    })?;
    each(readers, |it| {
        it.read_bodies()?;
        it.initialize_globals()?;
        it.list_compile_units()
    })
}

fn each<'a>(readers: &mut [Reader<'a>], mut step: impl FnMut(&mut Reader<'a>) -> Result) -> Result {
    readers.iter_mut().try_for_each(|it| {
        it.check_builder().and_then(|()| step(it)).map_err(|error| it.record(error))
    })
}
