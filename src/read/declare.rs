//! Declares a text's symbols in the module, and gives globals their values.

use itertools::Itertools;

use super::attribute_rules::state_pointees;
use super::error::{Result, check, refuse};
use super::reader::{Binding, Header, Prototype, Reader, Role, SymbolKind};
use super::token::{Kind, Token};
use super::types::{TypeList, function_type, signature};
use crate::linking::Visibility;
use crate::{AddressSpace, Attribute, Function, Global, I8, Linkage, PTR, TypeKind, Value};

const LISTS: [&str; 4] =
    ["llvm.used", "llvm.compiler.used", "llvm.global_ctors", "llvm.global_dtors"];
const ONCE_PER_SYMBOL: [&str; 2] = ["prof", "kcfi_type"];

impl<'a> Reader<'a> {
    /// Declares the functions that this text provides, or else its globals and aliases.
    pub fn declare_symbols(&mut self, functions: bool) -> Result {
        for index in 0..self.symbols.len() {
            let (symbol, is_gpu) = (&self.symbols[index], self.module.target().is_gpu());
            // clang declares CUDA's `threadIdx` so, and never uses it. A GPU has no such linkage.
            let is_left_to_its_use = is_gpu && symbol.header.binding.linkage == Linkage::ExternWeak;
            let is_due = symbol.header.prototype().is_some() == functions
                && !matches!(symbol.header.kind, SymbolKind::List);
            if is_due && symbol.is_provided() && symbol.address.is_none() && !is_left_to_its_use {
                self.bind(index)?;
            }
        }
        Ok(())
    }

    pub fn symbol_index(&self, token: Token<'a>) -> Result<usize> {
        let index = self.symbol_indices.get(&self.c.name_of(token)?).copied();
        index.ok_or_else(|| self.c.error(token, format_args!("{token} is not declared")))
    }

    /// The address of a symbol, with the type that this text gives it.
    pub fn address_of(&mut self, token: Token<'a>) -> Result<Value> {
        let index = self.symbol_index(token)?;
        if self.symbols[index].address.is_none() {
            let header = &self.symbols[index].header;
            check!(self.c, token, !header.is_intrinsic(), "{token} can only be called");
            self.bind(index)?;
        }
        self.symbols[index]
            .address
            .ok_or_else(|| self.c.error(token, format_args!("{token} has no address here")))
    }

    fn bind(&mut self, index: usize) -> Result {
        let header = self.symbols[index].header.clone();
        self.read_span(header.span, |it| {
            let (module, symbol) = (it.module, &it.symbols[index]);
            let address = match (&header.kind, symbol.role) {
                (SymbolKind::List, _) | (_, Role::Unused) => return Ok(()),
                (SymbolKind::Function(prototype), _) if header.is_intrinsic() => {
                    return it.declare_stated_intrinsic(&header, prototype);
                }
                (_, Role::Refers) => {
                    it.symbols[index].function = module.get_function(&symbol.name);
                    let Some(known) = module.get_symbol(&it.symbols[index].name) else {
                        return Ok(());
                    };
                    known.address
                }
                (SymbolKind::Function(prototype), _) => {
                    it.declare_function(index, &header, prototype)?.into()
                }
                (SymbolKind::Variable { .. }, _) => it.declare_variable(index, &header),
                (SymbolKind::Alias, _) => it.declare_alias(index, &header)?,
            };
            it.check_builder()?;
            if it.symbols[index].is_provided() {
                it.describe(address, &header);
            }
            let own = address.ty().address_space().unwrap_or_default();
            let space =
                if let SymbolKind::Variable { space, .. } = header.kind { space } else { own };
            let ty = it.pointer_type(header.ty, space);
            it.symbols[index].address = Some(if own == space {
                it.retyped(address, ty)
            } else {
                module.const_pointer_cast(address, ty)
            });
            Ok(())
        })
    }

    fn declare_function(
        &mut self,
        index: usize,
        header: &Header<'a>,
        prototype: &Prototype<'a>,
    ) -> Result<Function> {
        let (module, symbol, attributes) =
            (self.module, &self.symbols[index], &prototype.attributes.all);
        let (result, params, is_variadic) = signature(header.ty).unwrap_or((I8, &[], false));
        let mut params = TypeList::from_slice(params);
        state_pointees(&mut params, attributes);
        let function =
            match module.get_function(&symbol.name).filter(|_| symbol.role == Role::Replaces) {
                Some(known) => {
                    module.undefine(known);
                    known
                }
                None => module.declare(&symbol.name, function_type(result, &params, is_variadic)),
            };
        module.set_linkage(function, header.binding.linkage);
        module.set_convention(function, prototype.convention);
        attributes
            .iter()
            .for_each(|(place, it)| module.add_attribute(function, *place, it.clone()));
        if let Some(section) = &header.placement.section {
            module.set_section(function, section);
        }
        if let Some(align) = header.placement.align {
            module.set_alignment(function, align);
        }
        let symbol = &mut self.symbols[index];
        symbol.function = Some(function);
        // From LLVM 21 on, a kernel's bounds are attributes.
        for (key, value) in attributes.iter().filter_map(|it| {
            if let Attribute::Custom(key, value) = &it.1 { Some((key, value)) } else { None }
        }) {
            let axes = || {
                let mut numbers = value.split(',').map(|it| it.parse().ok());
                [(); 3].map(|()| numbers.next().flatten())
            };
            match key.as_str() {
                "nvvm.reqntid" => symbol.bounds.block = axes(),
                "nvvm.maxntid" => symbol.bounds.max_threads = axes(),
                "nvvm.minctasm" => symbol.bounds.min_blocks = axes()[0],
                _ => {}
            }
        }
        Ok(function)
    }

    fn declare_variable(&mut self, index: usize, header: &Header<'a>) -> Value {
        let (module, symbol, Header { binding, placement, .. }) =
            (self.module, &self.symbols[index], header);
        let SymbolKind::Variable { space, is_constant, is_externally_initialized } = header.kind
        else {
            return module.zero(PTR);
        };
        // A declaration can have the type of an opaque struct.
        let is_opaque =
            matches!(header.ty.kind(), TypeKind::Named(_)) && module.fields(header.ty).is_none();
        let ty = if is_opaque && header.definition.is_none() { I8 } else { header.ty };
        // llc moves what is in no address space to global memory.
        let space = if module.target().is_gpu() && space == AddressSpace::GENERIC {
            AddressSpace::GLOBAL
        } else {
            space
        };
        let align = placement.align.unwrap_or_else(|| self.stated_alignment(ty));
        let global =
            Global::declared(ty).linkage(binding.linkage).address_space(space).align(align);
        let global = if is_constant { global.constant() } else { global };
        let global =
            if is_externally_initialized { global.externally_initialized() } else { global };
        let global = binding.thread_local.into_iter().fold(global, Global::thread_local);
        let global = placement.section.as_deref().into_iter().fold(global, Global::section);
        match module.get_global(&symbol.name).filter(|_| symbol.role == Role::Replaces) {
            Some(known) => {
                module.replace_global(known, global);
                known
            }
            None => module.global(&symbol.name, global),
        }
    }

    fn declare_alias(&mut self, index: usize, header: &Header<'a>) -> Result<Value> {
        let token = header.token;
        check!(
            self.c,
            token,
            self.symbols[index].role != Role::Replaces,
            "the module has declared {token}, so it cannot become an alias: link the texts in one call"
        );
        let target = self.elsewhere(header.definition.unwrap_or(self.c), |it| {
            let is_bare =
                matches!(it.c.word(), "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr");
            let target =
                if is_bare { it.constant_expression(None) } else { it.typed_constant(None) }?;
            it.c.expect_end().map(|()| target)
        })?;
        let space = target.ty().address_space().unwrap_or_default();
        self.check_same(token, target.ty(), self.pointer_type(header.ty, space))?;
        let target = self.module.const_pointer_cast(target, header.ty.ptr_in(space));
        Ok(self.module.alias(&self.symbols[index].name, target, header.binding.linkage))
    }

    fn describe(&self, address: Value, header: &Header<'a>) {
        let (module, Binding { dso_local, visibility, dll_storage, unnamed_addr, .. }) =
            (self.module, header.binding);
        if dso_local {
            module.set_dso_local(address);
        }
        if visibility != Visibility::Default {
            module.set_visibility(address, visibility);
        }
        if let Some(storage) = dll_storage {
            module.set_dll_storage(address, storage);
        }
        if let Some(scope) = unnamed_addr {
            module.set_unnamed_addr(address, scope);
        }
        if let Some(name) = &header.placement.comdat {
            module.set_comdat(address, name.text(), self.comdats[name]);
        }
    }

    /// Gives each symbol its metadata and its personality, which its body needs.
    pub fn attach_to_symbols(&mut self) -> Result {
        for index in 0..self.symbols.len() {
            let symbol = &self.symbols[index];
            let (header, function) = (symbol.header.clone(), symbol.function);
            let Some(address) = symbol.address.filter(|_| symbol.is_provided()) else { continue };
            let (bearer, mut kinds) = (function.map_or("global", |_| "function"), Vec::new());
            for &attachment in &header.placement.attachments {
                self.elsewhere(attachment, |it| {
                    if let (kind, Some(node)) = it.attachment()? {
                        let token = attachment.token;
                        check!(it.c, token, !kinds.contains(&kind), "{token} comes twice");
                        kinds.extend(ONCE_PER_SYMBOL.contains(&&*kind).then(|| kind.clone()));
                        it.check_attachment(attachment, &kind, bearer)?;
                        it.module.attach_to(address, &kind, node);
                    }
                    Ok(())
                })?;
            }
            if let Some((function, at)) =
                function.zip(header.prototype().and_then(|it| it.personality))
            {
                self.elsewhere(at, |it| {
                    it.named_function()
                        .map(|personality| it.module.set_personality(function, personality))
                })?;
            }
        }
        Ok(())
    }

    /// A constant that is a function, or a cast of one.
    fn named_function(&mut self) -> Result<Function> {
        let start = self.c;
        self.typed_constant(None)?;
        let end = self.c.offset_of(self.c.token.text);
        let tokens = start.tokens().take_while(|it| start.offset_of(it.text) < end);
        let name = tokens
            .filter(|it| it.kind == Kind::Global || it.text == "getelementptr")
            .exactly_one()
            .ok();
        let function = name.and_then(|it| self.symbols[self.symbol_index(it).ok()?].function);
        function.ok_or_else(|| start.expected("a function"))
    }

    pub fn initialize_globals(&mut self) -> Result {
        for index in 0..self.symbols.len() {
            let symbol = &self.symbols[index];
            let (header, address) = (symbol.header.clone(), symbol.address);
            let Some(value) = header.definition.filter(|_| symbol.is_provided()) else { continue };
            match (&header.kind, address) {
                (SymbolKind::List, _) => self.elsewhere(value, |it| it.list(&header))?,
                (SymbolKind::Variable { space, .. }, Some(address)) => {
                    self.elsewhere(value, |it| {
                        let (module, value) = (it.module, it.constant(header.ty, None)?);
                        let own = if module.target().is_gpu() && space.0 == 0 {
                            AddressSpace::GLOBAL
                        } else {
                            *space
                        };
                        let global = if own == *space {
                            address
                        } else {
                            module.const_pointer_cast(address, header.ty.ptr_in(own))
                        };
                        module.set_initializer(global, value);
                        it.expect_end_of_value()
                    })?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn expect_end_of_value(&mut self) -> Result {
        if self.c.is_at(b',') { Ok(()) } else { self.c.expect_end() }
    }

    /// An array with `appending` linkage. Its form is checked as a whole, and then each entry is added.
    fn list(&mut self, header: &Header<'a>) -> Result {
        let (name, module, start) = (header.name.text(), self.module, self.c);
        check!(
            self.c,
            header.token,
            LISTS.contains(&name),
            "`appending` linkage is supported only for {}",
            LISTS.join(", ")
        );
        check!(
            self.c,
            header.token,
            header.placement.comdat.is_none() && matches!(header.ty.kind(), TypeKind::Array { .. }),
            "{} must be a plain array",
            header.token
        );
        self.constant(header.ty, None).and_then(|_| self.expect_end_of_value())?;
        self.c = start;
        if matches!(header.ty.kind(), TypeKind::Array { len: 0, .. }) && name.contains("global") {
            return Ok(());
        }
        self.c.expect(b'[')?;
        let mut is_first = true;
        while self.c.has_item(std::mem::take(&mut is_first), b']')? {
            match name {
                "llvm.used" => module.mark_used(self.typed_constant(None)?),
                "llvm.compiler.used" => module.mark_compiler_used(self.typed_constant(None)?),
                _ => self.startup_entry(name == "llvm.global_ctors")?,
            }
        }
        Ok(())
    }

    fn startup_entry(&mut self, is_constructor: bool) -> Result {
        let (module, token) = (self.module, self.value_type().map(|_| self.c.token)?);
        self.c.expect(b'{').and_then(|()| self.c.expect_word("i32"))?;
        let priority = self.c.number()?;
        let function = self.c.expect(b',').and_then(|()| self.named_function())?;
        let key = self.c.expect(b',').and_then(|()| self.typed_constant(None))?;
        if !key.ty().is_pointer() {
            refuse!(self.c, token, "the entry ends with a pointer");
        }
        let key = Some(key).filter(|&it| it != module.zero(it.ty()));
        if is_constructor {
            module.add_constructor(function, priority, key)
        } else {
            module.add_destructor(function, priority, key)
        }
        self.c.expect(b'}')
    }
}
