//! Attributes of functions, parameters, results and calls.

use std::fmt::Write;
use std::mem::discriminant;
use std::ops::Range;

use super::error::{bail, ensure};
use super::global::log2_align;
use super::module::Contents;
use super::print::{write_quoted, write_type};
use super::types::{Type, TypeKind, VOID};

/// The part of a function or a call that an [`Attribute`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The function or the call as a whole.
    Function,
    /// What it returns.
    Result,
    /// A parameter, counted from 0.
    Param(usize),
}

impl Place {
    fn rank(self) -> (u8, usize) {
        match self {
            Place::Function => (0, 0),
            Place::Result => (1, 0),
            Place::Param(index) => (2, index),
        }
    }
}

const FUNCTION: u8 = 1;
const PARAM: u8 = 2;
const RESULT: u8 = 4;
const POINTER: u8 = 8;
const INTEGER: u8 = 16;

macro_rules! attributes {
    ($($(#[$doc:meta])* $variant:ident $(($($field:ty),*))? = $word:literal, $uses:expr;)*) => {
        /// A fact or a wish that LLVM is told about a function, a call, a parameter or a result.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Attribute {
            $($(#[$doc])* $variant $(($($field),*))?,)*
        }

        impl Attribute {
            /// The keyword, and the places and types that it suits.
            fn facts(&self) -> (&'static str, u8) {
                match self { $(Self::$variant { .. } => ($word, $uses),)* }
            }
        }
    };
}

attributes! {
    /// `opt` should always inline it. llc alone never inlines.
    AlwaysInline = "alwaysinline", FUNCTION;
    /// `opt` should prefer to inline it.
    InlineHint = "inlinehint", FUNCTION;
    /// It must never be inlined.
    NoInline = "noinline", FUNCTION;
    /// It is seldom called.
    Cold = "cold", FUNCTION;
    /// It is often called.
    Hot = "hot", FUNCTION;
    /// Size matters more than speed.
    OptSize = "optsize", FUNCTION;
    /// Only size matters.
    MinSize = "minsize", FUNCTION;
    /// It never returns.
    NoReturn = "noreturn", FUNCTION;
    /// It always returns.
    WillReturn = "willreturn", FUNCTION;
    /// It never throws.
    NoUnwind = "nounwind", FUNCTION;
    /// It never calls itself, directly or not.
    NoRecurse = "norecurse", FUNCTION;
    /// The set of threads that reach it must not change. Every GPU function has this.
    Convergent = "convergent", FUNCTION;
    /// It touches only memory that its pointer arguments lead to.
    ArgMemOnly = "argmemonly", FUNCTION;
    /// It touches no memory, or none through this pointer.
    ReadNone = "readnone", FUNCTION | PARAM | POINTER;
    /// It writes no memory, or none through this pointer.
    ReadOnly = "readonly", FUNCTION | PARAM | POINTER;
    /// It reads no memory, or none through this pointer.
    WriteOnly = "writeonly", FUNCTION | PARAM | POINTER;
    /// Memory that is written during the call is reached through this pointer alone, or not by it.
    NoAlias = "noalias", PARAM | RESULT | POINTER;
    /// No copy of the pointer outlives the call.
    NoCapture = "nocapture", PARAM | POINTER;
    /// The pointer is not null.
    NonNull = "nonnull", PARAM | RESULT | POINTER;
    /// The pointer is a multiple of so many bytes.
    Align(u64) = "align", PARAM | RESULT | POINTER;
    /// So many bytes can be read at the pointer.
    Dereferenceable(u64) = "dereferenceable", PARAM | RESULT | POINTER;
    /// The callee gets its own copy of the pointee.
    ByVal = "byval", PARAM | POINTER;
    /// The first parameter points to where a `void` function puts its result.
    StructRet = "sret", PARAM | POINTER;
    /// The value is neither `undef` nor poison.
    NoUndef = "noundef", PARAM | RESULT;
    /// The integer is passed widened with its sign.
    SignExt = "signext", PARAM | RESULT | INTEGER;
    /// The integer is passed widened with zeros.
    ZeroExt = "zeroext", PARAM | RESULT | INTEGER;
    /// A `"key"="value"` pair, which is passed on unchecked.
    Custom(String, String) = "", FUNCTION | PARAM | RESULT;
}

/// The members of each group exclude each other.
const EXCLUSIVE: [&[Attribute]; 5] = [
    &[Attribute::AlwaysInline, Attribute::NoInline],
    &[Attribute::Cold, Attribute::Hot],
    &[Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly],
    &[Attribute::SignExt, Attribute::ZeroExt],
    &[Attribute::ByVal, Attribute::StructRet],
];

impl Attribute {
    #[inline(never)]
    fn key(&self) -> &str {
        if let Attribute::Custom(key, _) = self { key } else { self.facts().0 }
    }

    fn write(&self, out: &mut String, ty: Type, opaque: bool) {
        out.push_str(self.facts().0);
        match self {
            Attribute::Align(bytes) => drop(write!(out, " {bytes}")),
            Attribute::Dereferenceable(bytes) => drop(write!(out, "({bytes})")),
            Attribute::ByVal | Attribute::StructRet => {
                out.push('(');
                write_type(out, ty.pointee().unwrap_or(VOID), opaque);
                out.push(')');
            }
            Attribute::Custom(key, value) => {
                write_quoted(out, key.as_bytes());
                out.push('=');
                write_quoted(out, value.as_bytes());
            }
            _ => {}
        }
    }
}

/// The attributes of one function or call, sorted by place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Attributes(Vec<(Place, Attribute)>);

impl Attributes {
    pub fn at(&self, place: Place) -> impl Iterator<Item = &Attribute> {
        self.0[self.span(place)].iter().map(|entry| &entry.1)
    }

    /// Whether a place has an attribute of this kind.
    #[inline(never)]
    pub fn has(&self, place: Place, attribute: &Attribute) -> bool {
        self.at(place).any(|known| discriminant(known) == discriminant(attribute))
    }

    #[inline(never)]
    fn span(&self, place: Place) -> Range<usize> {
        let start = self.0.partition_point(|entry| entry.0.rank() < place.rank());
        start..start + self.0[start..].iter().take_while(|entry| entry.0 == place).count()
    }

    /// Adds an attribute, in place of any with the same keyword.
    pub fn add(
        &mut self,
        contents: &Contents,
        signature: Type,
        place: Place,
        attribute: Attribute,
    ) -> Result<(), String> {
        check(contents, signature, place, &attribute)?;
        let is_it = |other: &Attribute| discriminant(other) == discriminant(&attribute);
        let group = EXCLUSIVE.iter().find(|group| group.iter().any(is_it));
        let mut rivals = group.map_or(&[][..], |group| group).iter();
        if let Some(other) = rivals.find(|other| !is_it(other) && self.has(place, other)) {
            bail!("{} and {} exclude each other", other.key(), attribute.key());
        }
        if let Some(same) = self.span(place).find(|&at| self.0[at].1.key() == attribute.key()) {
            self.0.remove(same);
        }
        self.0.insert(self.span(place).end, (place, attribute));
        Ok(())
    }

    /// Writes the attributes of a place whose type is `ty`, each after a space.
    pub fn write(&self, out: &mut String, place: Place, ty: Type, opaque: bool) {
        for attribute in self.at(place) {
            out.push(' ');
            attribute.write(out, ty, opaque);
        }
    }
}

fn check(
    contents: &Contents,
    signature: Type,
    place: Place,
    attribute: &Attribute,
) -> Result<(), String> {
    let TypeKind::Function { result, params, .. } = signature.kind() else {
        bail!("{signature} is no function type");
    };
    let (name, uses) = (attribute.key(), attribute.facts().1);
    let (needed, noun, ty) = match place {
        Place::Function => (FUNCTION, "a function", None),
        Place::Result => (RESULT, "a result", Some(result)),
        Place::Param(index) => {
            ensure!(index < params.len(), "{signature} has no parameter {index}");
            (PARAM, "a parameter", Some(params[index]))
        }
    };
    ensure!(uses & needed != 0, "{name} cannot describe {noun}");
    if let Some(ty) = ty {
        ensure!(ty != VOID, "{name} cannot describe a void result");
        ensure!(uses & POINTER == 0 || ty.is_pointer(), "{name} needs a pointer, not {ty}");
        ensure!(uses & INTEGER == 0 || ty.is_int(), "{name} needs an integer, not {ty}");
    }
    match attribute {
        Attribute::Align(bytes) => drop(log2_align(*bytes)?),
        Attribute::Dereferenceable(0) => bail!("dereferenceable needs at least a byte"),
        Attribute::Custom(key, _) if key.is_empty() => bail!("the key is empty"),
        Attribute::StructRet if place != Place::Param(0) || result != VOID => {
            bail!("sret is for the first parameter of a void function");
        }
        Attribute::ByVal | Attribute::StructRet => {
            let generic = ty.and_then(Type::address_space).is_some_and(|space| space.0 == 0);
            ensure!(generic, "{name} needs a pointer in the generic address space");
            contents.layout(ty.and_then(Type::pointee).unwrap_or(VOID))?;
        }
        _ => {}
    }
    Ok(())
}
