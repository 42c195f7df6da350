//! The order of the text, and what stands before the symbols: the header, structs and comdats.

use std::convert::Infallible;

use itertools::Itertools;

use super::printer::{Printer, Sink, is_printable};
use crate::ir::data::*;
use crate::ir::target::Target;

impl Printer<'_> {
    pub(crate) fn module<E>(mut self, target: &Target, sink: Sink<E>) -> Result<(), E> {
        let data = self.data;
        self.header(target).structs().comdats().text_if(!data.globals.is_empty(), "\n");
        for id in self.in_order(data.globals.ids(), Ref::Global) {
            self.global(id).flush_if_full(sink)?;
        }
        for (name, elements) in &data.lists {
            self.list_of_symbols(name, elements);
        }
        let functions = self.in_order(data.functions.ids(), Ref::Function);
        for &id in functions.iter().filter(|&&id| data.functions[id].body().is_some()) {
            self.text("\n").define(id, sink)?;
        }
        let is_declared = |id: &&FunctionId| {
            matches!(data.functions[**id].definition, Definition::Absent | Definition::Begun)
        };
        for (index, &id) in functions.iter().filter(is_declared).enumerate() {
            self.text_if(index == 0, "\n")
                .text("declare")
                .attachments_of(Ref::Function(id), " ")
                .prototype(id)
                .text("\n");
        }
        self.declare_debug_intrinsics();
        self.metadata(sink)?;
        sink(&self.out)
    }

    pub(crate) fn into_text(self, target: &Target) -> String {
        let mut text = String::new();
        let Ok(()) = self.module::<Infallible>(target, &mut |piece| {
            text.push_str(&String::from_utf8_lossy(piece));
            Ok(())
        });
        text
    }

    /// What is made on first use would move when an edit uses it earlier, so a snapshot sorts that.
    fn in_order<I: Id>(&self, ids: impl Iterator<Item = I>, address: fn(I) -> Ref) -> Vec<I> {
        let mut ids = ids.collect_vec();
        if let Some(stable) = self.stable {
            let symbol = |id| {
                self.data.symbol(address(id)).filter(|_| stable.made_on_use.contains(&address(id)))
            };
            ids.sort_by_key(|&id| symbol(id));
        }
        ids
    }

    fn header(&mut self, target: &Target) -> &mut Self {
        let (flags, llvm) = (target.llc_flags().join(" "), target.llvm());
        let name = self.data.name.replace(|c| !is_printable(c), "_");
        self.text(&format!("; llc {flags} (LLVM {llvm} or later)\nsource_filename = \"{name}\"\n"));
        if let Some(layout) = target.stated_layout() {
            self.text("target datalayout = ").quoted(layout).text("\n");
        }
        self.text("target triple = ").quoted(target.triple()).text("\n");
        for (index, line) in self.data.top_level_assembly.iter().enumerate() {
            self.text_if(index == 0, "\n").text("module asm ").quoted(line).text("\n");
        }
        self
    }

    fn structs(&mut self) -> &mut Self {
        for (index, (&named, body)) in self.data.types.structs.iter().enumerate() {
            self.text_if(index == 0, "\n").ty(named).text(" = type ");
            match body {
                Some(fields) => self.ty(*fields).text("\n"),
                None => self.text("opaque\n"),
            };
        }
        self
    }

    fn comdats(&mut self) -> &mut Self {
        for (index, (name, kind)) in self.data.comdats.iter().enumerate() {
            self.text_if(index == 0, "\n").comdat_name(name).text(" = comdat ");
            self.text(kind.keyword()).text("\n");
        }
        self
    }
}
