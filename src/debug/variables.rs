//! Local variables, parameters and globals.

use super::types::DebugType;
use super::unit::DebugInfo;
use crate::ir::Field::{self, Number, Record, Text, Word};
use crate::ir::{Checked, DebugUse, DebugUseKind, RecordId, Ref, SourceLine, bail, ensure};
use crate::{Builder, Function, Value};

/// A local variable or a parameter of the source.
#[derive(Clone, Copy, Debug)]
#[must_use = "a debugger shows it only after `lives_at` or `has_value`"]
pub struct DebugVariable {
    function: Function,
    /// `None` after a mistake.
    declaration: Option<(RecordId, SourceLine)>,
    bytes: u64,
}

impl DebugVariable {
    /// Says that it is kept at an address, such as that of a [`Variable`](crate::Variable), for all of
    /// its scope.
    #[track_caller]
    pub fn lives_at(self, b: &Builder<'_>, address: Value) {
        b.attempt("lives_at", || {
            ensure!(b.own(address)?.ty().is_pointer(), "needs a pointer, but got {}", address.ty());
            self.emit(b, address, true)
        });
    }

    /// Says that from here on it has this number or pointer as its value.
    #[track_caller]
    pub fn has_value(self, b: &Builder<'_>, value: Value) {
        b.attempt("has_value", || {
            let ty = b.own(value)?.ty();
            ensure!(
                ty.scalar().bits().is_some() || ty.is_pointer(),
                "a debugger finds {ty} only in memory: use lives_at"
            );
            ensure!(
                b.size_of(ty) == self.bytes,
                "the variable has {} bytes, but got {ty}",
                self.bytes
            );
            self.emit(b, value, false)
        });
    }

    /// LLVM wants the instruction in the variable's own scope.
    fn emit(self, b: &Builder<'_>, operand: Value, is_address: bool) -> Checked {
        let (Some((record, place)), true) =
            (self.declaration, self.function == b.current_function())
        else {
            bail!("the variable belongs to another function");
        };
        let here = b.source().unwrap_or(place);
        b.set_source(if here.scope == place.scope { here } else { place });
        let kind = if is_address { DebugUseKind::Declare } else { DebugUseKind::Value };
        let emitted =
            b.emit_debug_use(DebugUse { kind, subject: record, expression: None }, &[operand]);
        b.set_source(here);
        emitted.map(drop)
    }
}

/// # Variables
impl DebugInfo<'_> {
    /// A variable that is declared at the builder's place in the source, in its innermost scope.
    #[track_caller]
    pub fn variable(&self, b: &Builder<'_>, name: &str, ty: DebugType) -> DebugVariable {
        let declaration = b.attempt("variable", || self.local(b, name, None, ty));
        DebugVariable { function: b.current_function(), declaration, bytes: ty.bytes }
    }

    /// A parameter, counted from 0, of the function that the builder is in or has inlined.
    #[track_caller]
    pub fn parameter(
        &self,
        b: &Builder<'_>,
        index: u16,
        name: &str,
        ty: DebugType,
    ) -> DebugVariable {
        let declaration = b.attempt("parameter", || self.local(b, name, Some(index), ty));
        DebugVariable { function: b.current_function(), declaration, bytes: ty.bytes }
    }

    /// Describes a global that this module defines.
    #[track_caller]
    pub fn global(&self, address: Value, name: &str, ty: DebugType, file: &str, line: u32) {
        self.module.attempt("global", || {
            self.module.check_constant(address)?;
            let data = self.module.data.borrow();
            let is_local = match address.at {
                Ref::Global(id) if !data.globals[id].is_alias => {
                    data.globals[id].linkage.is_local()
                }
                _ => bail!("the {} is not the address of a global", address.ty()),
            };
            drop(data);
            let (ty, mut table) = (self.record_of(ty)?, self.table());
            let fields = vec![
                ("name", Text(name.into())),
                ("scope", Record(self.unit)),
                ("file", table.file(file)),
                ("line", Number(line.into())),
                ("type", Record(ty)),
                ("isLocal", Word(if is_local { "true" } else { "false" })),
                ("isDefinition", Word("true")),
            ];
            let fields = vec![
                ("var", Record(table.distinct("DIGlobalVariable", fields))),
                ("expr", Word("!DIExpression()")),
            ];
            let variable = table.uniqued("DIGlobalVariableExpression", fields);
            if let Field::List(globals) = table.records[self.unit].field_mut("globals") {
                globals.push(Some(variable));
            }
            drop(table);
            let earlier = self.module.properties(address)?.variable.replace(variable);
            earlier.map_or(Ok(()), |_| bail!("the global is described already"))
        });
    }

    fn local(
        &self,
        b: &Builder<'_>,
        name: &str,
        index: Option<u16>,
        ty: DebugType,
    ) -> Checked<(RecordId, SourceLine)> {
        let ((place, scope), ty) = (self.current_scope(b)?, self.record_of(ty)?);
        let mut fields = vec![("name", Text(name.into()))];
        fields.extend(index.map(|index| ("arg", Number(i128::from(index) + 1))));
        fields.extend([("scope", Record(scope.record)), ("type", Record(ty))]);
        fields.extend(self.file_and_line(place));
        let mut table = self.table();
        let record = table.uniqued("DILocalVariable", fields);
        if let Some(index) = index {
            ensure!(index < u16::MAX, "a function has under 65,536 parameters");
            ensure!(
                table.records[scope.record].kind == "DISubprogram",
                "a parameter comes before any block"
            );
            let known = *table.parameters.entry((scope.record, index)).or_insert(record);
            ensure!(known == record, "parameter {index} has been described otherwise");
        }
        Ok((record, place))
    }
}
