//! What a definition says of a function, a global or an alias, up to its body or its value.

use std::rc::Rc;

use super::cursor::Span;
use super::error::{Result, check, refuse};
use super::reader::*;
use super::token::{Kind, Name, Token};
use super::types::{TypeList, function_type};
use crate::linking::{Comdat, DllStorage, ThreadLocal, UnnamedAddr, Visibility};
use crate::{Linkage, Place, TypeKind};

/// The keywords of definitions for which the builder has nothing.
const UNSUPPORTED: [&str; 10] = [
    "ifunc",
    "partition",
    "gc",
    "prefix",
    "prologue",
    "code_model",
    "no_sanitize_address",
    "no_sanitize_hwaddress",
    "sanitize_address_dyninit",
    "sanitize_memtag",
];

impl<'a> Reader<'a> {
    pub fn read_comdats(&mut self) -> Result {
        for &span in &self.source.index.comdats {
            let mut c = self.source.cursor(span);
            let token = c.advance();
            c.expect(b'=').and_then(|()| c.expect_word("comdat"))?;
            let kind = c.eat_as(|word| match word {
                "any" => Some(Comdat::Any),
                "exactmatch" => Some(Comdat::ExactMatch),
                "largest" => Some(Comdat::Largest),
                "nodeduplicate" => Some(Comdat::NoDeduplicate),
                "samesize" => Some(Comdat::SameSize),
                _ => None,
            });
            let (name, kind) = (
                c.name_of(token)?,
                kind.ok_or_else(|| c.expected("a kind of comdat, such as `any`"))?,
            );
            check!(c, token, matches!(name, Name::Text(_)), "a comdat's name cannot be a number");
            check!(c, token, self.comdats.insert(name, kind).is_none(), "{token} is defined twice");
            c.expect_end()?;
        }
        Ok(())
    }

    pub fn read_headers(&mut self) -> Result {
        let mut last_number = None;
        for &span in &self.source.index.symbols {
            let header = self.read_span(span, |it| match it.c.token.kind {
                Kind::Global => it.variable_header(span),
                _ => it.function_header(span),
            })?;
            let (name, token) = (header.name.clone(), header.token);
            if let Some(first) = self.symbol_indices.insert(name, self.symbols.len()) {
                let first = self.source.line(self.symbols[first].header.span.line);
                refuse!(self.c, token, "{token} is declared already, at {first}");
            }
            if let Name::Number(number) = header.name {
                check!(
                    self.c,
                    token,
                    last_number.replace(number) < Some(number),
                    "numbered symbols must come in rising order"
                );
            }
            let (name, header) = (self.symbol_name(header.name.text()).to_owned(), Rc::new(header));
            let (address, function, passed_types, bounds) = Default::default();
            self.symbols.push(Symbol {
                header,
                name,
                role: Role::Unused,
                address,
                function,
                passed_types,
                bounds,
            });
        }
        Ok(())
    }

    /// A first byte of 1 keeps llc from adding the target's prefix, which ELF lacks and Mach-O has as `_`.
    fn symbol_name<'n>(&self, name: &'n str) -> &'n str {
        let triple = self.module.target().triple();
        let prefix = if triple.contains("apple") { "\u{1}_" } else { "\u{1}" };
        name.strip_prefix(prefix).filter(|_| !triple.contains("windows")).unwrap_or(name)
    }

    fn linkage(&mut self) -> Option<Linkage> {
        self.c.eat_as(|word| match word {
            "external" => Some(Linkage::External),
            "internal" => Some(Linkage::Internal),
            "private" => Some(Linkage::Private),
            "weak" => Some(Linkage::Weak),
            "weak_odr" => Some(Linkage::WeakOdr),
            "linkonce" => Some(Linkage::LinkOnce),
            "linkonce_odr" => Some(Linkage::LinkOnceOdr),
            "available_externally" => Some(Linkage::AvailableExternally),
            "common" => Some(Linkage::Common),
            "extern_weak" => Some(Linkage::ExternWeak),
            _ => None,
        })
    }

    fn binding(&mut self, linkage: Option<Linkage>) -> Binding {
        let dso_local = !self.c.eat_word("dso_preemptable") && self.c.eat_word("dso_local");
        let visibility = self.c.eat_as(|word| match word {
            "default" => Some(Visibility::Default),
            "hidden" => Some(Visibility::Hidden),
            "protected" => Some(Visibility::Protected),
            _ => None,
        });
        let dll_storage = self.c.eat_as(|word| match word {
            "dllimport" => Some(DllStorage::Import),
            "dllexport" => Some(DllStorage::Export),
            _ => None,
        });
        let (linkage, visibility) =
            (linkage.unwrap_or(Linkage::External), visibility.unwrap_or_default());
        Binding {
            linkage,
            dso_local,
            visibility,
            dll_storage,
            thread_local: None,
            unnamed_addr: None,
        }
    }

    fn unnamed_addr(&mut self) -> Option<UnnamedAddr> {
        self.c.eat_as(|word| match word {
            "unnamed_addr" => Some(UnnamedAddr::Global),
            "local_unnamed_addr" => Some(UnnamedAddr::Local),
            _ => None,
        })
    }

    fn thread_local_model(&mut self) -> Result<ThreadLocal> {
        if !self.c.is_at(b'(') {
            return Ok(ThreadLocal::GeneralDynamic);
        }
        self.bracketed(|it| {
            let model = it.c.eat_as(|word| match word {
                "localdynamic" => Some(ThreadLocal::LocalDynamic),
                "initialexec" => Some(ThreadLocal::InitialExec),
                "localexec" => Some(ThreadLocal::LocalExec),
                _ => None,
            });
            model.ok_or_else(|| it.c.expected("`localdynamic`, `initialexec` or `localexec`"))
        })
    }

    fn refuse_unsupported(&self) -> Result {
        check!(
            self.c,
            self.c.token,
            !UNSUPPORTED.contains(&self.c.word()),
            "{} is not supported",
            self.c.token
        );
        Ok(())
    }

    fn variable_header(&mut self, span: Span) -> Result<Header<'a>> {
        let token = self.c.advance();
        let name = self.c.name_of(token)?;
        self.c.expect(b'=')?;
        let is_list = self.c.eat_word("appending");
        let linkage = if is_list { None } else { self.linkage() };
        let mut binding = self.binding(linkage);
        binding.thread_local =
            self.c.eat_word("thread_local").then(|| self.thread_local_model()).transpose()?;
        binding.unnamed_addr = self.unnamed_addr();
        self.refuse_unsupported()?;
        let (kind, ty) = if !is_list && self.c.eat_word("alias") {
            let ty = self.any_type()?;
            self.c.expect(b',').map(|()| (SymbolKind::Alias, ty))?
        } else {
            let (space, is_externally_initialized) =
                (self.address_space()?, self.c.eat_word("externally_initialized"));
            let is_constant = self.c.eat_word("constant");
            if !is_constant && !self.c.eat_word("global") {
                return Err(self.c.expected("`global`, `constant` or `alias`"));
            }
            let variable = SymbolKind::Variable { space, is_constant, is_externally_initialized };
            (if is_list { SymbolKind::List } else { variable }, self.value_type()?)
        };
        let is_alias = matches!(kind, SymbolKind::Alias);
        let definition = (is_alias
            || !matches!(linkage, Some(Linkage::External | Linkage::ExternWeak)))
        .then_some(self.c);
        if definition.is_some() {
            self.c.skip_item()?;
        }
        let mut placement = Placement::default();
        while self.c.eat(b',') {
            self.refuse_unsupported()?;
            let is_known = self.section(&mut placement)?
                || self.comdat(&name, &mut placement)?
                || self.alignment(&mut placement)?
                || self.skip_attachment(&mut placement)?;
            check!(
                self.c,
                self.c.token,
                is_known && !is_alias,
                "expected a property of a global variable"
            );
        }
        check!(
            self.c,
            self.c.token,
            self.c.token.kind != Kind::Group,
            "attributes of a global variable are not supported"
        );
        self.c.expect_end()?;
        Ok(Header { name, token, span, kind, ty, definition, binding, placement })
    }

    fn function_header(&mut self, span: Span) -> Result<Header<'a>> {
        let (is_defined, mut placement) = (self.c.advance().text == "define", Placement::default());
        while !is_defined && self.skip_attachment(&mut placement)? {}
        let linkage = self.linkage();
        let (mut binding, convention) = (self.binding(linkage), self.convention()?);
        let mut attributes = AttributeList::default();
        self.attributes(Place::Result, &mut attributes)?;
        let (result, token) = (self.any_type()?, self.c.take(Kind::Global, "the function's name")?);
        let name = self.c.name_of(token)?;
        let (params, param_names, is_variadic) = self.parameters(&mut attributes)?;
        let ty = function_type(result, &params, is_variadic);
        if let TypeKind::Invalid(reason) = ty.kind() {
            refuse!(self.c, token, "{reason}");
        }
        binding.unnamed_addr = self.unnamed_addr();
        self.code_space()?;
        self.attributes(Place::Function, &mut attributes)?;
        let user = name.text().starts_with("llvm.").then_some(Need::Intrinsic);
        self.check_attributes(token, &mut attributes, result, &params, user)?;
        placement.align = attributes.align;
        self.section(&mut placement)?;
        self.comdat(&name, &mut placement)?;
        self.alignment(&mut placement)?;
        self.refuse_unsupported()?;
        let personality = self.c.eat_word("personality").then_some(self.c);
        if personality.is_some() {
            self.skip_constant()?;
        }
        while is_defined && self.skip_attachment(&mut placement)? {}
        if is_defined { self.c.expect(b'{') } else { self.c.expect_end() }?;
        let kind =
            SymbolKind::Function(Prototype { convention, attributes, param_names, personality });
        Ok(Header {
            name,
            token,
            span,
            kind,
            ty,
            definition: is_defined.then_some(self.c),
            binding,
            placement,
        })
    }

    fn parameters(
        &mut self,
        attributes: &mut AttributeList,
    ) -> Result<(TypeList, Vec<Option<Token<'a>>>, bool)> {
        let (mut types, mut names) = (TypeList::new(), Vec::new());
        self.c.expect(b'(')?;
        while self.c.has_item(types.is_empty(), b')')? {
            if self.c.token.kind == Kind::Ellipsis {
                self.c.advance();
                return self.c.expect(b')').map(|()| (types, names, true));
            }
            types.push(self.any_type()?);
            self.attributes(Place::Param(names.len()), attributes)?;
            names.push(self.c.eat_kind(Kind::Local));
        }
        Ok((types, names, false))
    }

    /// A type, and then a symbol or a cast of one.
    fn skip_constant(&mut self) -> Result {
        self.value_type()?;
        self.c.skip()?;
        if self.c.is_at(b'(') { self.c.skip() } else { Ok(()) }
    }

    fn section(&mut self, placement: &mut Placement<'a>) -> Result<bool> {
        let is_here = self.c.eat_word("section");
        if is_here {
            placement.section = Some(self.c.string()?.into());
        }
        Ok(is_here)
    }

    fn alignment(&mut self, placement: &mut Placement<'a>) -> Result<bool> {
        let is_here = self.c.eat_word("align");
        if is_here {
            placement.align = Some(self.c.number()?);
        }
        Ok(is_here)
    }

    fn comdat(&mut self, own: &Name<'a>, placement: &mut Placement<'a>) -> Result<bool> {
        let token = self.c.token;
        if !self.c.eat_word("comdat") {
            return Ok(false);
        }
        let name = match self.c.is_at(b'(') {
            true => self.bracketed(|it| {
                it.c.take(Kind::Comdat, "a comdat's name").and_then(|name| it.c.name_of(name))
            })?,
            false => own.clone(),
        };
        check!(
            self.c,
            token,
            self.comdats.contains_key(&name),
            "the comdat `${name}` is not defined"
        );
        placement.comdat = Some(name);
        Ok(true)
    }

    fn skip_attachment(&mut self, placement: &mut Placement<'a>) -> Result<bool> {
        if self.c.token.kind != Kind::MetadataName {
            return Ok(false);
        }
        placement.attachments.push(self.c);
        self.c.advance();
        if self.c.advance().kind != Kind::MetadataNumber {
            self.c.skip()?;
        }
        Ok(true)
    }
}
