//! The types of the source language.

use itertools::Itertools;

use super::unit::DebugInfo;
use crate::ir::Field::{self, List, Number, Record, Text, Word};
use crate::ir::{Checked, Id, Owner, RecordId, bail, ensure, keywords, mask, signed};
use crate::{PTR, Type};

keywords! {
    /// How a debugger shows the bits of a number.
    Encoding {
        Signed "DW_ATE_signed" "As a signed integer."
        Unsigned "DW_ATE_unsigned" "As an unsigned integer."
        Boolean "DW_ATE_boolean" "As false or true."
        Character "DW_ATE_unsigned_char" "As a character, and a pointer to it as a string."
        Float "DW_ATE_float" "As a float."
    }
}

/// A type as a debugger shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DebugType {
    owner: Owner,
    record: RecordId,
    pub(super) bytes: u64,
    /// For a struct, the type that says where its fields lie.
    layout: Option<Type>,
}

type Fields = Vec<(&'static str, Field)>;

/// # Types
impl DebugInfo<'_> {
    /// A number that is held as an integer or a float of the IR.
    #[track_caller]
    pub fn number(&self, name: &str, ty: Type, encoding: Encoding) -> DebugType {
        self.make("number", || {
            let fits = if encoding == Encoding::Float { ty.is_float() } else { ty.is_int() };
            ensure!(fits, "{ty} cannot be shown as {encoding:?}");
            let fields = vec![("name", Text(name.into())), ("encoding", Word(encoding.keyword()))];
            Ok(self.sized("DIBasicType", fields, self.module.size_of(ty)))
        })
    }

    /// A pointer, or with `None` one to anything.
    #[track_caller]
    pub fn pointer(&self, pointee: Option<DebugType>) -> DebugType {
        self.make("pointer", || {
            let base = pointee.map_or(Ok(Word("null")), |it| self.record_of(it).map(Record))?;
            Ok(self.pointer_to(base))
        })
    }

    /// A pointer to a function. A result of `None` is `void`.
    #[track_caller]
    pub fn function_pointer(&self, result: Option<DebugType>, params: &[DebugType]) -> DebugType {
        self.make("function_pointer", || {
            let types = self.signature(result, params)?;
            let function = self.table().subroutine_type(types);
            Ok(self.pointer_to(Record(function)))
        })
    }

    /// An array.
    #[track_caller]
    pub fn array(&self, element: DebugType, len: u64) -> DebugType {
        self.make("array", || {
            let bytes = element.bytes.checked_mul(len).filter(|bytes| bytes.max(&len) >> 60 == 0);
            let Some(bytes) = bytes else { bail!("an array has under 2^60 bytes") };
            let (base, range) = (self.record_of(element)?, vec![("count", Number(len.into()))]);
            let range = self.table().uniqued("DISubrange", range);
            let fields = vec![
                tag("DW_TAG_array_type"),
                ("baseType", Record(base)),
                ("elements", List(vec![Some(range)])),
            ];
            Ok(self.sized("DICompositeType", fields, bytes))
        })
    }

    /// Another name for a type.
    #[track_caller]
    pub fn typedef(&self, name: &str, ty: DebugType) -> DebugType {
        self.make("typedef", || {
            let fields = vec![
                tag("DW_TAG_typedef"),
                ("name", Text(name.into())),
                ("baseType", Record(self.record_of(ty)?)),
            ];
            Ok(DebugType {
                record: self.table().uniqued("DIDerivedType", fields),
                layout: None,
                ..ty
            })
        })
    }

    /// An integer whose values have names.
    #[track_caller]
    pub fn enumeration(&self, name: &str, integer: DebugType, cases: &[(&str, i64)]) -> DebugType {
        self.make("enumeration", || {
            let (base, width) = (self.record_of(integer)?, 8 * integer.bytes.clamp(1, 8) as u32);
            let encoding = self.table().records[base].get("encoding").cloned();
            ensure!(
                encoding.is_some_and(|it| it != Word(Encoding::Float.keyword())),
                "its values must be integers"
            );
            let case = |&(name, value): &(&str, i64)| {
                let fits =
                    signed(value as u128, width) == value.into() || value as u128 <= mask(width);
                ensure!(fits, "`{name}` is {value}, which does not fit in {width} bits");
                let fields = vec![("name", Text(name.into())), ("value", Number(value.into()))];
                Ok(Some(self.table().uniqued("DIEnumerator", fields)))
            };
            let fields = vec![
                tag("DW_TAG_enumeration_type"),
                ("name", Text(name.into())),
                ("baseType", Record(base)),
                ("elements", List(cases.iter().map(case).try_collect()?)),
            ];
            Ok(self.sized("DICompositeType", fields, integer.bytes))
        })
    }

    /// A struct that is held as a struct of the IR. It has no fields until
    /// [`set_fields`](Self::set_fields), so that they can point to it.
    #[track_caller]
    pub fn structure(&self, name: &str, ty: Type) -> DebugType {
        self.make("structure", || {
            ensure!(self.module.fields(ty).is_some(), "{ty} is no struct that has its fields");
            Ok(DebugType {
                layout: Some(ty),
                ..self.composite("DW_TAG_structure_type", name, self.module.size_of(ty))
            })
        })
    }

    /// Gives a [`structure`](Self::structure) a name and a type for each field of its IR type.
    #[track_caller]
    pub fn set_fields(&self, structure: DebugType, fields: &[(&str, DebugType)]) {
        self.module.attempt("set_fields", || {
            let (module, record) = (self.module, self.record_of(structure)?);
            let ty = structure.layout.ok_or("the type is no structure")?;
            ensure!(
                self.table().records[record].get("elements").is_none(),
                "it has fields already"
            );
            let held = module.fields(ty).unwrap_or_default();
            ensure!(
                held.len() == fields.len(),
                "{ty} has {} fields, but {} are given",
                held.len(),
                fields.len()
            );
            for (&(name, field), &held) in fields.iter().zip(held) {
                ensure!(
                    field.bytes == module.size_of(held),
                    "`{name}` has {} bytes, but is held as {held}",
                    field.bytes
                );
            }
            self.set_members(record, fields, |at| module.offset_of(ty, at))
        });
    }

    /// A type whose fields all start at its first byte.
    #[track_caller]
    pub fn union(&self, name: &str, fields: &[(&str, DebugType)]) -> DebugType {
        self.make("union", || {
            let bytes = fields.iter().map(|field| field.1.bytes).max().unwrap_or(0);
            let union = self.composite("DW_TAG_union_type", name, bytes);
            self.set_members(union.record, fields, |_| 0).map(|()| union)
        })
    }

    pub(super) fn record_of(&self, ty: DebugType) -> Checked<RecordId> {
        self.check_owner("type", ty.owner).map(|()| ty.record)
    }

    pub(super) fn signature(
        &self,
        result: Option<DebugType>,
        params: &[DebugType],
    ) -> Checked<Vec<Option<RecordId>>> {
        let all = [result].into_iter().chain(params.iter().copied().map(Some));
        all.map(|ty| ty.map(|ty| self.record_of(ty)).transpose()).collect()
    }

    fn set_members(
        &self,
        whole: RecordId,
        fields: &[(&str, DebugType)],
        offset: impl Fn(u32) -> u64,
    ) -> Checked {
        let member = |(at, &(name, ty)): (u32, &(&str, DebugType))| {
            let fields = vec![
                tag("DW_TAG_member"),
                ("name", Text(name.into())),
                ("scope", Record(whole)),
                ("baseType", Record(self.record_of(ty)?)),
                ("offset", bits(offset(at))),
            ];
            Ok(Some(self.sized("DIDerivedType", fields, ty.bytes).record))
        };
        let members = (0..).zip(fields).map(member).collect::<Checked<_>>()?;
        *self.table().records[whole].field_mut("elements") = List(members);
        Ok(())
    }

    fn composite(&self, kind: &'static str, name: &str, bytes: u64) -> DebugType {
        let fields = vec![tag(kind), ("name", Text(name.into())), ("size", bits(bytes))];
        let record = self.table().distinct("DICompositeType", fields);
        DebugType { owner: self.module.owner, record, bytes, layout: None }
    }

    fn pointer_to(&self, base: Field) -> DebugType {
        self.sized(
            "DIDerivedType",
            vec![tag("DW_TAG_pointer_type"), ("baseType", base)],
            self.module.size_of(PTR),
        )
    }

    fn sized(&self, kind: &'static str, mut fields: Fields, bytes: u64) -> DebugType {
        fields.push(("size", bits(bytes)));
        DebugType {
            owner: self.module.owner,
            record: self.table().uniqued(kind, fields),
            bytes,
            layout: None,
        }
    }

    #[track_caller]
    fn make(&self, call: &str, work: impl FnOnce() -> Checked<DebugType>) -> DebugType {
        let invalid =
            DebugType { owner: Owner::NOBODY, record: Id::new(0), bytes: 0, layout: None };
        self.module.attempt(call, work).unwrap_or(invalid)
    }
}

fn tag(name: &'static str) -> (&'static str, Field) {
    ("tag", Word(name))
}

fn bits(bytes: u64) -> Field {
    Number(8 * i128::from(bytes))
}
