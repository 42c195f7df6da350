//! Functions of the source, their lexical blocks, and calls that the code generator inlines.

use super::types::DebugType;
use super::unit::DebugInfo;
use crate::ir::Field::{Number, Record, Text};
use crate::ir::{
    Checked, FileId, FunctionId, Id, Owner, RecordId, SourceLine, SourceScope, ensure,
};
use crate::{Builder, Function};

/// A function of the source, which can be [attached](DebugInfo::attach) to one of the IR, and
/// [inlined](DebugInfo::begin_inlined) any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DebugFunction {
    owner: Owner,
    record: RecordId,
    file: FileId,
    line: u32,
}

/// A lexical block or an inlined call that code is being built in.
#[derive(Debug)]
#[must_use = "the scope lasts until `end`"]
pub struct OpenScope {
    function: Function,
    outer: Option<SourceLine>,
}

impl OpenScope {
    /// Returns to the scope, and to the place in the source, where this one began.
    #[track_caller]
    pub fn end(self, b: &Builder<'_>) {
        match self.function == b.current_function() {
            true => self.outer.into_iter().for_each(|place| b.set_source(place)),
            false => b.fail("end: the scope belongs to another function"),
        }
    }
}

/// # Functions and scopes
impl DebugInfo<'_> {
    /// The function that starts at a line. A result of `None` is `void`.
    #[track_caller]
    pub fn function(
        &self,
        name: &str,
        file: &str,
        line: u32,
        result: Option<DebugType>,
        params: &[DebugType],
    ) -> DebugFunction {
        let types = self.module.checked("function", self.signature(result, params));
        let record =
            self.table().subprogram(self.unit, name, (file, line), types.unwrap_or_default());
        let file = self.module.data.borrow_mut().files.intern(file.to_owned());
        DebugFunction { owner: self.module.owner, record, file, line }
    }

    /// Says that a builder builds this function, and moves it to the function's first line. Do this
    /// before any other call here that takes the builder.
    #[track_caller]
    pub fn attach(&self, b: &Builder<'_>, function: DebugFunction) {
        b.attempt("attach", || {
            self.check_owner("function", function.owner)?;
            let (id, symbol) =
                (self.function_of(b)?, b.function_data(b.current_function())?.symbol.clone());
            ensure!(
                b.properties(b.current_function().into())?.scope.is_none(),
                "`{symbol}` has one already"
            );
            let mut table = self.table();
            let record = &mut table.records[function.record];
            ensure!(record.get("linkageName").is_none(), "it is attached to another function");
            *record.field_mut("linkageName") = Text(symbol);
            drop(table);
            let place = self.enter(b, id, function, None);
            b.properties(b.current_function().into()).map(|mut it| it.scope = place.scope)
        });
    }

    /// Begins a lexical block at the builder's place in the source. A debugger shows its variables
    /// only within it.
    #[track_caller]
    pub fn begin_block(&self, b: &Builder<'_>) -> OpenScope {
        let open = OpenScope { function: b.current_function(), outer: b.source() };
        b.attempt("begin_block", || {
            let (place, outer) = self.current_scope(b)?;
            let mut fields = vec![("scope", Record(outer.record))];
            fields.extend(self.file_and_line(place));
            fields.push(("column", Number(place.column.min(u16::MAX.into()).into())));
            let mut table = self.table();
            let record = table.distinct("DILexicalBlock", fields);
            let scope =
                Some(table.scopes.intern(SourceScope { record, file: place.file, ..outer }));
            drop(table);
            b.set_source(SourceLine { scope, ..place });
            Ok(())
        });
        open
    }

    /// Begins the body of a function that is inlined at the builder's place in the source. A backtrace
    /// shows it as a call.
    #[track_caller]
    pub fn begin_inlined(&self, b: &Builder<'_>, function: DebugFunction) -> OpenScope {
        let open = OpenScope { function: b.current_function(), outer: b.source() };
        b.attempt("begin_inlined", || {
            let (place, outer) =
                self.check_owner("function", function.owner).and(self.current_scope(b))?;
            let mut fields = vec![
                ("line", Number(place.line.into())),
                ("column", Number(place.column.min(u16::MAX.into()).into())),
                ("scope", Record(outer.record)),
            ];
            fields.extend(outer.inlined_at.map(|call| ("inlinedAt", Record(call))));
            let call = self.table().distinct("DILocation", fields);
            self.enter(b, outer.function, function, Some(call));
            Ok(())
        });
        open
    }

    /// Where a builder stands in the source.
    pub(super) fn current_scope(&self, b: &Builder<'_>) -> Checked<(SourceLine, SourceScope)> {
        self.function_of(b)?;
        let known = b.source().and_then(|place| Some((place, self.table().scopes[place.scope?])));
        known.ok_or_else(|| "the function is not described: use attach first".into())
    }

    pub(super) fn file_and_line(&self, place: SourceLine) -> [(&'static str, crate::ir::Field); 2] {
        let data = &mut *self.module.data.borrow_mut();
        [("file", data.debug.file(&data.files[place.file])), ("line", Number(place.line.into()))]
    }

    fn enter(
        &self,
        b: &Builder<'_>,
        within: FunctionId,
        it: DebugFunction,
        inlined_at: Option<RecordId>,
    ) -> SourceLine {
        let DebugFunction { record, file, line, .. } = it;
        let scope =
            SourceScope { record, file, inlined_at, function: within, shows_rust_lines: false };
        let place =
            SourceLine { file, line, column: 0, scope: Some(self.table().scopes.intern(scope)) };
        b.set_source(place);
        place
    }

    fn function_of(&self, b: &Builder<'_>) -> Checked<FunctionId> {
        self.check_owner("builder", b.owner).map(|()| b.function_id().unwrap_or(Id::new(0)))
    }
}
