//! The order of the text, and what stands outside functions: the header, structs and globals.

use super::printer::{Printer, Sink, is_printable};
use crate::ir::data::*;
use crate::ir::target::Target;

pub(crate) fn print_module<E>(data: &ModuleData, target: &Target, sink: Sink<E>) -> Result<(), E> {
    let (out, names, words, debug_nodes) = Default::default();
    let mut printer =
        Printer { data, opaque: target.opaque_pointers(), out, names, words, debug_nodes };
    printer.header(target).structs().text_if(!data.globals.is_empty(), "\n");
    for global in data.globals.iter() {
        printer.global(global).flush_if_full(sink)?;
    }
    data.functions.iter().try_for_each(|function| printer.define(function, sink))?;
    let declared = data.functions.iter().filter(|it| matches!(it.definition, Definition::Absent));
    for (index, function) in declared.enumerate() {
        printer.text_if(index == 0, "\n").text("declare").prototype(function).text("\n");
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
                Some((fields, _)) => self.ty(*fields).text("\n"),
                None => self.text("opaque\n"),
            };
        }
        self
    }

    fn global(&mut self, global: &GlobalData) -> &mut Self {
        self.symbol(&global.symbol).text(" = ");
        if global.linkage != Linkage::External || global.initializer.is_none() {
            self.text(global.linkage.keyword()).text(" ");
        }
        if global.space != AddressSpace::GENERIC {
            self.text("addrspace(").number(global.space.0).text(") ");
        }
        self.text(if global.constant { "constant " } else { "global " }).ty(global.ty);
        if let Some(initializer) = global.initializer {
            self.text(" ").constant(initializer);
        }
        if let Some(section) = &global.section {
            self.text(", section ").quoted(section);
        }
        self.text(", align ").number(global.align.bytes()).text("\n")
    }
}
