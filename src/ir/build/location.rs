//! Where a builder stands in the user's own source, for errors and for debug information.

use std::fmt::Display;

use super::builder::Builder;
use super::module::Module;
use super::value::Value;
use crate::ir::data::*;

impl Module {
    /// Switches line tables, which are off at first.
    ///
    /// Each instruction gets the place given to [`Builder::set_location`], or else the Rust line that
    /// built it. In PTX they become `.loc` directives.
    pub fn set_line_tables(&self, enabled: bool) {
        self.data.borrow_mut().debug.wants_line_tables = enabled;
    }

    /// Gives a scope to each function that lacks one if line tables are on, and states the version
    /// of any debug information.
    pub(crate) fn settle_debug_info(&self) {
        let data = &mut *self.data.borrow_mut();
        if data.debug.wants_line_tables {
            add_line_tables(data);
        }
        let is_codeview = self.target().is_msvc() && !data.metadata.flag_keys.contains("CodeView");
        let flags = [("CodeView", 1, is_codeview), ("Debug Info Version", 3, true)];
        for (key, value, _) in flags.into_iter().filter(|it| it.2 && !data.debug.units.is_empty()) {
            let [warns, value] = [2, value].map(|number| Member::Constant(Ref::I32(number)));
            let flag = data.metadata.nodes.intern(vec![warns, Member::String(key.into()), value]);
            data.metadata
                .named
                .entry(MODULE_FLAGS.to_owned())
                .or_default()
                .push(MetadataId::Node(flag));
        }
    }
}

fn add_line_tables(data: &mut ModuleData) {
    let unit = data.debug.unit(&data.name, "DW_LANG_C99", "LineTablesOnly");
    for (function, it) in data.functions.entries() {
        let Some(body) = it.body().filter(|_| data.subprogram(function).is_none()) else {
            continue;
        };
        let scope = &mut data.properties.entry(Ref::Function(function)).or_default().scope;
        scope.get_or_insert_with(|| {
            let (file, line) =
                match body.insts.iter().find_map(|it| data.origins[it.origin].source?.line()) {
                    Some(at) => (at.file, at.line),
                    None => (data.files.intern(it.caller.file().to_owned()), it.caller.line()),
                };
            let record =
                data.debug.subprogram(unit, &it.symbol, (&data.files[file], line), Vec::new());
            let scope =
                SourceScope { record, file, inlined_at: None, function, shows_rust_lines: true };
            data.debug.scopes.intern(scope)
        });
    }
}

impl Builder<'_> {
    /// Sets the place in the caller's own source of what is built next. Errors name it, and so do
    /// line tables and debug information.
    pub fn set_location(&self, file: &str, line: u32, column: u32) {
        let mut data = self.data.borrow_mut();
        let known = self.source().map(|at| at.file).filter(|&it| data.files[it] == file);
        let file = known.unwrap_or_else(|| data.files.intern(file.to_owned()));
        let scope = self.source().and_then(|at| at.scope);
        self.set_source(SourceLine { file, line, column, scope });
    }

    pub(crate) fn source(&self) -> Option<SourceLine> {
        self.source.get()?.line()
    }

    pub(crate) fn set_source(&self, place: SourceLine) {
        self.source.set(Some(SourcePlace::Line(place)));
        self.become_innermost();
    }

    /// Records a mistake, as [`Module::fail`] does, in this builder's function.
    #[track_caller]
    pub fn fail(&self, message: impl Display) {
        self.become_innermost();
        Module::fail(self, message);
    }

    // These three stand in for the module's own, since several builders can be open at once.
    #[track_caller]
    pub(crate) fn checked<T>(&self, call: &str, result: Checked<T>) -> Option<T> {
        if result.is_err() {
            self.become_innermost();
        }
        Module::checked(self, call, result)
    }

    #[track_caller]
    pub(crate) fn attempt<T>(&self, call: &str, work: impl FnOnce() -> Checked<T>) -> Option<T> {
        let _site = self.call_site();
        self.checked(call, work())
    }

    #[track_caller]
    pub(crate) fn build(&self, call: &str, work: impl FnOnce() -> Checked<Value>) -> Value {
        self.attempt(call, work).unwrap_or(Value::INVALID)
    }

    /// Makes this the builder whose function and place the module's next mistake names.
    pub(super) fn become_innermost(&self) {
        self.leave_open_builders();
        self.open_builders
            .borrow_mut()
            .extend(self.function_id().map(|id| (id, self.source.get())));
    }

    pub(super) fn leave_open_builders(&self) {
        let mut open = self.open_builders.borrow_mut();
        if let Some(at) = open.iter().rposition(|it| Some(it.0) == self.function_id()) {
            open.remove(at);
        }
    }
}
