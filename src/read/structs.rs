//! Named structs: merging them with a module's own, and keeping their fields where the text has them.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Span};
use super::error::{Result, check};
use super::reader::{NamedType, PaddedStruct, Padding, Reader};
use super::token::{Kind, Name, Token};
use super::types::integer_bits;
use crate::{I1, I8, Type, TypeKind};

/// How far a text aligns the integers of over 64 bits, where the module aligns them less.
const WIDE_ALIGN: u64 = 16;

struct Definition<'a> {
    name: Name<'a>,
    /// `None` for an opaque struct.
    body: Option<Cursor<'a>>,
    /// The module's struct of that name, as long as it may be the same.
    namesake: Option<Type>,
}

impl<'a> Reader<'a> {
    pub fn read_types(&mut self) -> Result {
        let (mut structs, mut claimed, mut names) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for &span in &self.source.index.types {
            let (token, mut c) = type_definition(self.source.cursor(span))?;
            let name = c.name_of(token)?;
            check!(c, token, names.insert(name.clone()), "the type {token} is defined twice");
            let is_opaque = c.eat_word("opaque");
            if is_opaque {
                c.expect_end()?;
            } else if !(c.is_at(b'{') || c.is_at(b'<') && c.next_byte() == Some(b'{')) {
                self.named_types.insert(name, NamedType::Alias(span, None));
                continue;
            }
            let namesake =
                self.module.get_struct(&spelling(&name)).filter(|&it| claimed.insert(it));
            structs.push(Definition { name, body: (!is_opaque).then_some(c), namesake });
        }
        structs.iter().for_each(|it| self.name_struct(it));
        for index in self.differing(&structs)? {
            self.name_struct(&Definition {
                namesake: None,
                name: structs[index].name.clone(),
                body: None,
            });
        }
        self.padded = self.source.aligns_wide_integers_further(self.module).then(Padding::default);
        let bodies = structs.iter().filter_map(|it| Some((self.struct_named(&it.name)?, it.body?)));
        let bodies: Vec<_> = bodies.filter(|it| self.module.fields(it.0).is_none()).collect();
        self.incomplete.extend(bodies.iter().copied());
        bodies.into_iter().try_for_each(|it| self.complete(it.0))?;
        self.source
            .index
            .types
            .iter()
            .try_for_each(|&span| self.read_span(span, Self::any_type_name))
    }

    /// Reading each name finds the mistakes in an alias that nothing uses.
    fn any_type_name(&mut self) -> Result {
        self.any_type().map(drop)
    }

    fn name_struct(&mut self, Definition { name, namesake, .. }: &Definition<'a>) {
        let ty = namesake.unwrap_or_else(|| self.module.named_struct(&spelling(name)));
        self.named_types.insert(name.clone(), NamedType::Struct(ty));
    }

    fn struct_named(&self, name: &Name<'a>) -> Option<Type> {
        if let NamedType::Struct(ty) = self.named_types.get(name)? { Some(*ty) } else { None }
    }

    /// The structs whose namesakes have other fields, or fields that mention such a struct.
    fn differing(&mut self, structs: &[Definition<'a>]) -> Result<Vec<usize>> {
        let (mut pending, mut users) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (index, it) in structs.iter().enumerate() {
            let (Some(body), Some(known)) =
                (it.body, it.namesake.and_then(|it| self.module.struct_body(it)))
            else {
                continue;
            };
            if self.elsewhere(body, Self::struct_body)? != known {
                pending.push(index);
            }
            for token in body.tokens().filter(|it| it.kind == Kind::Local) {
                users.entry(body.name_of(token)?).or_default().push(index);
            }
        }
        let mut differs = vec![false; structs.len()];
        while let Some(index) = pending.pop() {
            differs[index] = true;
            pending.extend(users.remove(&structs[index].name).into_iter().flatten());
        }
        Ok((0..structs.len()).filter(|&index| differs[index]).collect())
    }

    fn struct_body(&mut self) -> Result<Type> {
        let literal = self.literal_struct()?;
        self.c.expect_end().map(|()| literal)
    }

    pub fn type_alias(&mut self, name: Name<'a>, span: Span) -> Result<Type> {
        let ty = self.elsewhere(type_definition(self.source.cursor(span))?.1, |it| {
            let ty = it.any_type()?;
            it.c.expect_end().map(|()| ty)
        })?;
        self.named_types.insert(name, NamedType::Alias(span, Some(ty)));
        Ok(ty)
    }

    /// Gives their fields to the named structs that a type holds, the innermost first.
    fn complete(&mut self, ty: Type) -> Result {
        match (ty.kind(), self.incomplete.remove(&ty)) {
            (TypeKind::Array { element, .. }, _) => self.nested(|it| it.complete(element)),
            (TypeKind::Struct { fields, .. }, _) => {
                self.nested(|it| fields.iter().try_for_each(|&ty| it.complete(ty)))
            }
            (_, Some(body)) => self.elsewhere(body, |it| {
                let literal = it.struct_body()?;
                it.module
                    .fields(literal)
                    .unwrap_or_default()
                    .iter()
                    .try_for_each(|&ty| it.complete(ty))?;
                it.note_if_late(ty, body, literal);
                it.set_fields_as_stated(ty, literal)
            }),
            _ => Ok(()),
        }
    }

    fn note_if_late(&mut self, named: Type, body: Cursor<'a>, literal: Type) {
        let own = body.offset_of(body.token.text);
        let last = own.max(self.last_definition_within(literal));
        if self.source.index.symbols.first().is_some_and(|it| (it.start as usize) < last) {
            self.late_structs.insert(named, [own, last]);
        }
    }

    fn last_definition_within(&self, ty: Type) -> usize {
        match ty.kind() {
            _ if self.late_structs.is_empty() => 0,
            TypeKind::Array { element, .. } => self.last_definition_within(element),
            TypeKind::Struct { fields, .. } => {
                fields.iter().map(|&it| self.last_definition_within(it)).max().unwrap_or(0)
            }
            _ => self.late_structs.get(&ty).map_or(0, |it| it[1]),
        }
    }

    /// LLVM reads from the top, and refuses what needs a size that it does not know yet.
    pub fn check_sized_above(&self, at: Token<'_>, ty: Type) -> Result {
        check!(
            self.c,
            at,
            self.last_definition_within(ty) <= self.c.offset_of(at.text),
            "this needs the size of {ty}, which is defined further down"
        );
        Ok(())
    }

    /// The alignment that the text gives a type, if the module's would be less.
    pub fn further_alignment(&self, ty: Type) -> Option<u64> {
        let padded = self.padded.as_ref()?;
        match ty.kind() {
            TypeKind::Array { element, .. } => self.further_alignment(element),
            _ => (integer_bits(ty) > Some(64))
                .then_some(WIDE_ALIGN)
                .or(padded.structs.get(&ty).map(|it| it.align)),
        }
    }

    pub fn stated_alignment(&self, ty: Type) -> u64 {
        self.further_alignment(ty).unwrap_or_else(|| self.module.align_of(ty))
    }

    /// A literal struct, or a named one that has its fields where the text does.
    pub fn laid_out_as_stated(&mut self, literal: Type) -> Result<Type> {
        let Some(padded) = &self.padded else { return Ok(literal) };
        if let Some(&known) = padded.literals.get(&literal) {
            return Ok(known);
        }
        self.complete(literal)?;
        if !self.needs_padding(literal) || is_checked_result(literal) {
            return Ok(literal);
        }
        let named = self.module.named_struct("padded");
        if let Some(padding) = &mut self.padded {
            padding.literals.insert(literal, named);
        }
        self.set_fields_as_stated(named, literal).map(|()| named)
    }

    fn needs_padding(&self, literal: Type) -> bool {
        matches!(literal.kind(), TypeKind::Struct { fields, packed: false, .. }
            if fields.iter().any(|&it| self.further_alignment(it).is_some()))
    }

    fn set_fields_as_stated(&mut self, named: Type, literal: Type) -> Result {
        let fields = self.module.fields(literal).unwrap_or_default();
        fields.iter().try_for_each(|&it| self.check_stride(self.c.token, it))?;
        if !self.needs_padding(literal) {
            self.module.set_fields(named, literal);
            return Ok(());
        }
        let align = fields.iter().map(|&it| self.stated_alignment(it)).max().unwrap_or(1);
        let (mut all, mut indices, mut size) = (Vec::new(), Vec::new(), 0u64);
        for field in fields.iter().map(Some).chain([None]) {
            let start = size.next_multiple_of(field.map_or(align, |&it| self.stated_alignment(it)));
            all.extend((start > size).then(|| I8.array(start - size)));
            indices.extend(field.map(|_| all.len() as u32));
            all.extend(field);
            size = (start + field.map_or(0, |&it| self.module.size_of(it))).min(1 << 61);
        }
        self.module.set_fields(named, Type::packed(&all));
        let padded = PaddedStruct { align, indices: Rc::from(indices) };
        if let Some(padding) = &mut self.padded {
            padding.structs.insert(named, padded);
        }
        Ok(())
    }

    /// Refuses the few types whose size depends on the version of LLVM, where that size matters.
    pub fn check_stride(&self, at: Token<'_>, ty: Type) -> Result {
        let is_odd = || {
            is_checked_result(ty)
                || integer_bits(ty).is_some_and(|it| it > 128 && it.div_ceil(64) % 2 == 1)
        };
        check!(
            self.c,
            at,
            self.padded.is_none() || !is_odd(),
            "the size of {ty} needs a target with a later LLVM, such as that of the text"
        );
        Ok(())
    }

    /// The position and the type of the member that the text means by an index.
    pub fn member(&self, at: Token<'_>, whole: Type, index: u64) -> Result<(u32, Type)> {
        let is_late =
            self.late_structs.get(&whole).is_some_and(|it| it[0] > self.c.offset_of(at.text));
        check!(
            self.c,
            at,
            !is_late,
            "this needs the fields of {whole}, which is defined further down"
        );
        let found = match (whole.kind(), self.padded.as_ref().and_then(|it| it.structs.get(&whole)))
        {
            (TypeKind::Array { element, len, .. }, _) => {
                u32::try_from(index).ok().filter(|_| index < len).map(|it| (it, element))
            }
            (_, padded) => {
                let place = padded
                    .map_or(index.try_into().ok(), |it| it.indices.get(index as usize).copied());
                place.and_then(|it| Some((it, *self.module.fields(whole)?.get(it as usize)?)))
            }
        };
        found.ok_or_else(|| self.c.error(at, format_args!("{whole} has no member {index}")))
    }
}

/// The name that is defined, and a cursor after `= type`.
fn type_definition(mut c: Cursor<'_>) -> Result<(Token<'_>, Cursor<'_>)> {
    let name = c.advance();
    c.expect(b'=').and_then(|()| c.expect_word("type")).map(|()| (name, c))
}

/// What `cmpxchg` and the intrinsics that report an overflow give. It must stay as it is.
fn is_checked_result(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Struct { fields: &[number, I1], packed: false, .. } if integer_bits(number) > Some(64))
}

fn spelling(name: &Name<'_>) -> String {
    if let Name::Text(text) = name { text.to_string() } else { name.to_string() }
}
