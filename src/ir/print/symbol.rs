//! Globals, aliases and the prototypes of functions.

use super::printer::Printer;
use crate::ir::data::*;

impl<'a> Printer<'a> {
    pub(super) fn global(&mut self, id: GlobalId) -> &mut Self {
        let (global, properties) = (&self.data.globals[id], self.properties(Ref::Global(id)));
        self.symbol(&global.symbol).text(" =");
        if global.linkage != Linkage::External || global.initializer.is_none() {
            self.keyword(global.linkage.keyword());
        }
        self.binding(properties).optional(global.thread_local.map(ThreadLocal::keyword));
        self.optional(properties.unnamed_addr.map(UnnamedAddr::keyword)).text(" ");
        if let (true, Some(address)) = (global.is_alias, global.initializer) {
            let ty = global.ty.ptr_in(global.space);
            // A constant expression is written here without its type.
            let symbol = match self.data.constant(address) {
                Some(&Constant::PointerCast(it)) => it,
                _ => address,
            };
            let is_in_place = self.data.constant_type(symbol).address_space() == Some(global.space);
            let is_bare =
                self.data.symbol(symbol).is_none() || !is_in_place || !self.is_spelt_as(symbol, ty);
            self.text("alias ").ty(global.ty).text(", ");
            let printer = if is_bare { self } else { self.ty(ty).text(" ") };
            return printer.constant_as(address, ty).text("\n");
        }
        if global.space != AddressSpace::GENERIC {
            self.text("addrspace(").number(global.space.0).text(") ");
        }
        self.text_if(global.is_externally_initialized, "externally_initialized ");
        self.text(if global.constant { "constant " } else { "global " }).ty(global.ty);
        if let Some(initializer) = global.initializer {
            self.text(" ").constant_as(initializer, global.ty);
        }
        self.placement(
            ",",
            global.section.as_deref(),
            properties.comdat.as_deref(),
            Some(global.align),
        );
        if let Some(variable) = properties.variable {
            self.text(", !dbg ").record(variable);
        }
        self.attachments_of(Ref::Global(id), ", ").text("\n")
    }

    pub(super) fn attachments_of(&mut self, address: Ref, separator: &str) -> &mut Self {
        let all = self.properties(address).attachments.iter();
        all.fold(self, |it, &(kind, node)| it.text(separator).attachment(kind, node))
    }

    /// One of the arrays that LLVM gives a meaning, such as `llvm.used`.
    pub(super) fn list_of_symbols(&mut self, name: &str, elements: &[Ref]) {
        let is_used = [USED, COMPILER_USED].contains(&name);
        let ty = if is_used { I8.ptr() } else { self.data.constant_type(elements[0]) };
        self.symbol(name)
            .text(" = appending global ")
            .ty(ty.array(elements.len() as u64))
            .text(" [");
        self.list(elements, |printer, &it| printer.ty(ty).text(" ").pointer_cast(it, ty));
        self.text("]").text_if(is_used, ", section \"llvm.metadata\"").text("\n");
    }

    pub(super) fn prototype(&mut self, id: FunctionId) -> &mut Self {
        let (function, properties) = (&self.data.functions[id], self.properties(Ref::Function(id)));
        let ((result, params, variadic), attributes) =
            (function.ty.signature(), &function.attributes);
        if function.linkage != Linkage::External {
            self.keyword(function.linkage.keyword());
        }
        self.binding(properties)
            .convention(function.convention)
            .attributes(attributes, Place::Result);
        self.then_type(result).text(" ").symbol(&function.symbol).text("(");
        self.list(params.iter().enumerate(), |printer, (index, &ty)| {
            let name = function.body().map(|_| Ref::Local(InstId::new(index)));
            printer.ty(ty).attributes(attributes, Place::Param(index));
            name.into_iter().fold(printer, |printer, name| printer.text(" ").operand(name))
        });
        self.text(parameters_end(variadic, params.is_empty()));
        self.optional(properties.unnamed_addr.map(UnnamedAddr::keyword))
            .attributes(attributes, Place::Function);
        self.placement(
            "",
            properties.section.as_deref(),
            properties.comdat.as_deref(),
            properties.align,
        );
        if let Some(personality) = properties.personality {
            self.text(" personality ").typed(personality);
        }
        self
    }

    pub(super) fn convention(&mut self, convention: Convention) -> &mut Self {
        self.optional((convention != Convention::C).then(|| convention.keyword()))
    }

    /// A comdat that has the name of a function or a global follows its symbol.
    pub(super) fn comdat_name(&mut self, name: &str) -> &mut Self {
        let data = self.data;
        let symbol = data.names.get(name).and_then(|&address| data.symbol(address));
        self.identifier("$", symbol.unwrap_or(name))
    }

    pub(super) fn properties(&self, address: Ref) -> &'a Properties {
        self.data.properties.get(&address).unwrap_or(const { &Properties::NONE })
    }

    fn binding(&mut self, properties: &Properties) -> &mut Self {
        let visibility = Some(properties.visibility).filter(|&it| it != Visibility::Default);
        self.text_if(properties.dso_local, " dso_local")
            .optional(visibility.map(Visibility::keyword));
        self.optional(properties.dll_storage.map(DllStorage::keyword))
    }

    fn placement(
        &mut self,
        separator: &str,
        section: Option<&str>,
        comdat: Option<&str>,
        align: Option<Align>,
    ) {
        if let Some(section) = section {
            self.text(separator).text(" section ").quoted(section);
        }
        if let Some(name) = comdat {
            self.text(separator).text(" comdat(").comdat_name(name).text(")");
        }
        if let Some(align) = align {
            self.text(separator).text(" align ").number(align.bytes());
        }
    }

    fn optional(&mut self, keyword: Option<&str>) -> &mut Self {
        keyword.into_iter().fold(self, Self::keyword)
    }
}
