//! What attributes ask of the types that they describe.

use itertools::Itertools;

use super::error::{Result, check, refuse};
use super::reader::{AttributeList, Need, Reader};
use super::token::Token;
use crate::{Attribute, MemoryEffect, Module, Place, Type, TypeKind};

/// A function has at most one of each row.
const RIVALS: [&[&str]; 4] = [
    &["sanitize_realtime", "sanitize_realtime_blocking"],
    &["aarch64_pstate_sm_enabled", "aarch64_pstate_sm_compatible"],
    &[
        "aarch64_new_za",
        "aarch64_in_za",
        "aarch64_out_za",
        "aarch64_inout_za",
        "aarch64_preserves_za",
    ],
    &[
        "aarch64_new_zt0",
        "aarch64_in_zt0",
        "aarch64_out_zt0",
        "aarch64_inout_zt0",
        "aarch64_preserves_zt0",
    ],
];

impl Reader<'_> {
    /// Applies the rules that the builder lacks, to the attributes of a function or a call. `params` are
    /// the types of all arguments. It drops the hints on vectors, which the builder cannot state.
    pub fn check_attributes(
        &self,
        at: Token<'_>,
        list: &mut AttributeList,
        result: Type,
        params: &[Type],
        user: Option<Need>,
    ) -> Result {
        let type_at = |place| if let Place::Param(index) = place { params[index] } else { result };
        for &(place, need) in &list.needs {
            let (holds, what) = match need {
                Need::Integer(ty) => {
                    (type_at(place).scalar() == ty, "`range` needs the type of its value")
                }
                Need::Float => (holds_only_floats(type_at(place)), "`nofpclass` needs floats"),
                Need::Pointer => {
                    (type_at(place).is_pointer(), "`captures` and `initializes` need a pointer")
                }
                Need::Call => (user == Some(need), "only a call can be `builtin`"),
                Need::NoCall => (user != Some(Need::Call), "a call cannot be `speculatable`"),
                Need::Intrinsic => {
                    (user == Some(need), "only the declaration of an intrinsic has `immarg`")
                }
            };
            check!(self.c, at, holds, "{what}");
        }
        let has = |wanted: fn(&Attribute) -> bool| list.all.iter().any(|it| wanted(&it.1));
        check!(
            self.c,
            at,
            !has(|it| *it == Attribute::OptNone) || has(|it| *it == Attribute::NoInline),
            "`optnone` needs `noinline`"
        );
        let words = list.all.iter().filter_map(|it| match &it.1 {
            Attribute::Custom(word, _) | Attribute::Verbatim(word, _) => Some(word.as_str()),
            _ => None,
        });
        for rivals in RIVALS {
            let mut present = words.clone().filter(|word| rivals.contains(word)).dedup();
            if let Some((first, second)) = present.next_tuple() {
                refuse!(self.c, at, "`{first}` and `{second}` exclude each other");
            }
        }
        let keeps_arguments = |it: &Attribute| {
            matches!(it, Attribute::Memory(MemoryEffect::None | MemoryEffect::Read, ..))
        };
        check!(
            self.c,
            at,
            !has(|it| *it == Attribute::Writable) || !has(keeps_arguments),
            "`writable` needs `argmem: write`"
        );
        for (place, attribute) in list.all.iter().filter(|_| !self.is_opaque) {
            let pointer = type_at(*place);
            let fits = |ty| {
                pointer
                    .address_space()
                    .is_none_or(|space| self.is_same(pointer, self.pointer_type(ty, space)))
            };
            check!(
                self.c,
                at,
                passed_type(attribute).is_none_or(fits),
                "an attribute states another type than the pointee of {pointer}"
            );
        }
        list.all.retain(|(place, attribute)| match attribute {
            Attribute::Range(_) => type_at(*place).lanes().is_none(),
            Attribute::Align(_) => {
                type_at(*place).lanes().is_none() || !type_at(*place).scalar().is_pointer()
            }
            _ => true,
        });
        Ok(())
    }

    /// Has the builder check attributes that do not reach the module, in a module of their own.
    pub fn check_dropped_attributes(
        &mut self,
        at: Token<'_>,
        ty: Type,
        all: &[(Place, Attribute)],
    ) -> Result {
        if all.is_empty() || !self.dropped_attributes.insert((ty, all.to_vec())) {
            return Ok(());
        }
        let scratch = Module::new("", self.module.target().clone().with_llvm(u32::MAX));
        let function = scratch.declare_intrinsic("llvm.stand.in", &[], ty);
        // That module lacks the named structs.
        let is_declared = scratch.error().is_none();
        all.iter().for_each(|(place, it)| scratch.add_attribute(function, *place, it.clone()));
        scratch
            .error()
            .filter(|_| is_declared)
            .map_or(Ok(()), |it| refuse!(self.c, at, "{}", it.message()))
    }
}

/// The type that an attribute says its pointer leads to.
pub(super) fn passed_type(attribute: &Attribute) -> Option<Type> {
    use Attribute::*;
    if let ByValOf(ty) | StructRetOf(ty) | ByRef(ty) | ElementType(ty) = *attribute {
        Some(ty)
    } else {
        None
    }
}

/// Gives each pointer the pointee that an attribute states for it, as LLVM 14 needs.
pub(super) fn state_pointees(params: &mut [Type], attributes: &[(Place, Attribute)]) {
    for (place, attribute) in attributes {
        if let (&Place::Param(index), Some(pointee)) = (place, passed_type(attribute))
            && let Some(param) = params.get_mut(index)
        {
            *param = param.address_space().map_or(*param, |space| pointee.ptr_in(space));
        }
    }
}

/// Whether fast-math flags and `nofpclass` can describe a type.
pub(super) fn holds_only_floats(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Array { element, .. } => holds_only_floats(element),
        TypeKind::Struct { fields, .. } => {
            fields.iter().all_equal_value().is_ok_and(|it| it.scalar().is_float())
        }
        _ => ty.scalar().is_float(),
    }
}
