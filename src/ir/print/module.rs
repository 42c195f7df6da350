//! The order of the text, and what stands outside functions: the header, structs and globals.

use super::printer::{Printer, Sink, is_printable};
use crate::ir::data::*;
use crate::ir::target::Target;

pub(crate) fn print_module<E>(data: &ModuleData, target: &Target, sink: Sink<E>) -> Result<(), E> {
    let (out, names, words, debug_nodes) = Default::default();
    let mut printer =
        Printer { data, opaque: target.opaque_pointers(), out, names, words, debug_nodes };
    printer.header(target).structs().text_if(!data.globals.is_empty(), "\n");
    for id in data.globals.ids() {
        printer.global(id).flush_if_full(sink)?;
    }
    printer.used();
    for (index, (symbol, address)) in data.aliases.iter().enumerate() {
        let ty = data.constant_type(*address).pointee().unwrap_or(VOID);
        printer.text_if(index == 0, "\n").symbol(symbol).text(" = weak alias ").ty(ty).text(", ");
        printer.typed(*address).text("\n").flush_if_full(sink)?;
    }
    data.functions.ids().try_for_each(|id| printer.define(id, sink))?;
    let is_declared =
        |id: &FunctionId| matches!(data.functions[*id].definition, Definition::Absent);
    for (index, id) in data.functions.ids().filter(is_declared).enumerate() {
        printer.text_if(index == 0, "\n").text("declare").prototype(id).text("\n");
    }
    sink(&printer.metadata().out)
}

impl Printer<'_> {
    fn header(&mut self, target: &Target) -> &mut Self {
        let (flags, llvm) = (target.llc_flags().join(" "), target.llvm());
        let name = self.data.name.replace(|c| !is_printable(c), "_");
        self.text(&format!("; llc {flags} (LLVM {llvm} or later)\nsource_filename = \"{name}\"\n"));
        if let Some(layout) = target.data_layout_text() {
            self.text("target datalayout = ").quoted(layout).text("\n");
        }
        self.text("target triple = ").quoted(target.triple()).text("\n")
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

    fn used(&mut self) {
        let (used, ty) = (&self.data.used, I8.ptr());
        if !used.is_empty() {
            self.text("@llvm.used = appending global ").ty(ty.array(used.len() as u64)).text(" [");
            self.list(used, |printer, &it| printer.ty(ty).text(" ").pointer_cast(it, ty));
            self.text("], section \"llvm.metadata\"\n");
        }
    }

    /// Writes, after a space, that a symbol is bound within its own library.
    pub(super) fn binding(&mut self, address: Ref) -> &mut Self {
        match self.data.bound_locally.contains(&address).then(|| self.data.definition(address)) {
            Some(Some(_)) => self.keyword("protected"),
            Some(None) => self.keyword("dso_local"),
            None => self,
        }
    }

    fn global(&mut self, id: GlobalId) -> &mut Self {
        let global = &self.data.globals[id];
        self.symbol(&global.symbol).text(" =");
        if global.linkage != Linkage::External || global.initializer.is_none() {
            self.keyword(global.linkage.keyword());
        }
        self.binding(Ref::Global(id)).text(" ");
        if global.space != AddressSpace::GENERIC {
            self.text("addrspace(").number(global.space.0).text(") ");
        }
        self.text(if global.constant { "constant " } else { "global " }).ty(global.ty);
        if let Some(initializer) = global.initializer {
            self.text(" ").constant_as(initializer, global.ty);
        }
        if let Some(section) = &global.section {
            self.text(", section ").quoted(section);
        }
        self.text(", align ").number(global.align.bytes()).text("\n")
    }
}
