//! Writes a module as `.ll` text.

mod constant;
mod function;
mod half_runtime;
mod instruction;
mod line_table;
mod metadata;
mod spelling;
mod value_names;

use itertools::Itertools;

pub(crate) use spelling::{Mangled, write_quoted, write_type};

use self::line_table::LineTable;
use self::spelling::{write_comment, write_number, write_symbol};
use self::value_names::ValueNames;

use super::global::{GlobalData, Linkage};
use super::interner::Interner;
use super::module::Contents;
use super::names::Namespace;
use super::strings::Strings;
use super::types::{F32, I32, I64, Type};

/// Text is handed on in pieces of about this size, which stay in the cache.
const PIECE: usize = 1 << 16;

type Sink<'a, E> = &'a mut dyn FnMut(&str) -> Result<(), E>;

struct Printer<'a> {
    contents: &'a Contents,
    opaque: bool,
    out: String,
    /// The text of each compound type seen so far.
    type_texts: Strings,
    types: Vec<Type>,
    type_indices: Interner,
    /// The names that the current function has taken.
    namespace: Namespace,
    values: ValueNames,
    /// The current function's blocks by position, without a `%`.
    labels: Strings,
    /// For each kind of metadata, the last of the current instruction's notes that has it.
    last_of_kind: Vec<u32>,
    line_table: LineTable,
}

pub(super) fn print_module<E>(contents: &Contents, sink: Sink<'_, E>) -> Result<(), E> {
    let mut printer = Printer {
        contents,
        opaque: contents.target.opaque_pointers(),
        out: String::with_capacity(2 * PIECE),
        type_texts: Strings::default(),
        types: Vec::new(),
        type_indices: Interner::new(),
        namespace: Namespace::default(),
        values: ValueNames::default(),
        labels: Strings::default(),
        last_of_kind: Vec::new(),
        line_table: LineTable::new(contents),
    };
    printer.header();
    printer.structs();
    printer.paragraph(!contents.globals.is_empty());
    for global in &contents.globals {
        printer.global(global);
        printer.flush_if_full(sink)?;
    }
    for function in &contents.functions {
        if let Some(body) = function.body() {
            printer.definition(function, body, sink)?;
        }
    }
    printer.half_runtime();
    let mut declarations = contents.functions.iter().filter(|f| f.body().is_none()).peekable();
    printer.paragraph(declarations.peek().is_some());
    for function in declarations {
        printer.declaration(function);
    }
    printer.metadata();
    sink(&printer.out)
}

impl Printer<'_> {
    #[inline(never)]
    fn text(&mut self, text: &str) -> &mut Self {
        self.short(text)
    }

    /// [`text`](Self::text) for the commonest literals, which then need no call to `memcpy`.
    #[inline(always)]
    fn short(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        write_number(&mut self.out, number.into());
        self
    }

    #[inline(never)]
    fn ty(&mut self, ty: Type) -> &mut Self {
        match ty {
            I32 => self.short("i32"),
            I64 => self.short("i64"),
            F32 => self.short("float"),
            _ => self.rarer_type(ty),
        }
    }

    #[inline(never)]
    fn rarer_type(&mut self, ty: Type) -> &mut Self {
        let (next, is_it) = (self.types.len() as u32, |index| self.types[index as usize] == ty);
        let index = self.type_indices.find_or_add(ty, next, &is_it).unwrap_or_else(|| {
            self.types.push(ty);
            self.type_texts.push_with(|out| write_type(out, ty, self.opaque))
        });
        self.type_texts.append_to(&mut self.out, index);
        self
    }

    fn symbol(&mut self, symbol: &str) -> &mut Self {
        write_symbol(&mut self.out, symbol);
        self
    }

    fn quoted(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        write_quoted(&mut self.out, text.as_ref());
        self
    }

    /// Writes the items with commas between them.
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.text(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    fn paragraph(&mut self, needed: bool) {
        self.text(if needed { "\n" } else { "" });
    }

    #[inline]
    fn flush_if_full<E>(&mut self, sink: Sink<'_, E>) -> Result<(), E> {
        if self.out.len() >= PIECE {
            sink(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }

    fn header(&mut self) {
        let Contents { target, name, .. } = self.contents;
        let command = format!(
            "llc {} (LLVM {} or later)",
            target.llc_flags().iter().format(" "),
            target.llvm()
        );
        write_comment(&mut self.out, "", &command);
        self.text("source_filename = ").quoted(spelling::printable(name)).text("\n");
        if let Some(layout) = target.data_layout() {
            self.text("target datalayout = ").quoted(layout).text("\n");
        }
        self.text("target triple = ").quoted(target.triple()).text("\n");
    }

    fn structs(&mut self) {
        self.paragraph(!self.contents.structs.is_empty());
        for named in &self.contents.structs {
            self.ty(named.ty).text(" = type ");
            match named.body {
                Some((fields, _)) => self.ty(fields).text("\n"),
                None => self.text("opaque\n"),
            };
        }
    }

    fn global(&mut self, global: &GlobalData) {
        self.symbol(&global.symbol).text(" = ");
        if global.linkage != Linkage::External || global.initializer.is_none() {
            self.text(global.linkage.keyword()).text(" ");
        }
        if global.space.0 != 0 {
            self.text("addrspace(").number(global.space.0).text(") ");
        }
        self.text(if global.constant { "constant " } else { "global " }).ty(global.ty);
        if let Some(initializer) = global.initializer {
            self.text(" ").constant(initializer);
        }
        if let Some(section) = &global.section {
            self.text(", section ").quoted(section);
        }
        self.text(", align ").number(global.align as i64).text("\n");
    }
}
