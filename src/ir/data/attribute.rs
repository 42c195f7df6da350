//! Attributes of functions, parameters, results and calls.

use super::types::Type;

/// The part of a function or a call that an [`Attribute`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The function or the call as a whole.
    Function,
    /// What it returns.
    Result,
    /// A parameter, counted from 0.
    Param(usize),
}

/// Where an attribute may stand, and what type it needs there.
pub(crate) mod suits {
    pub const FUNCTION: u8 = 1;
    pub const PARAM: u8 = 2;
    pub const RESULT: u8 = 4;
    pub const POINTER: u8 = 8;
    pub const INTEGER: u8 = 16;
}

/// Defines [`Attribute`] from a row for each: its variant, its keyword, what it suits, and its doc.
macro_rules! attributes {
    ($($variant:ident $(($($field:ty),*))? $word:literal [$uses:expr] $doc:literal)*) => {
        /// A fact or a wish that LLVM is told about a function, a call, a parameter or a result.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Attribute {
            $(#[doc = $doc] $variant $(($($field),*))?,)*
        }

        impl Attribute {
            /// The keyword, and the places and types that it [`suits`].
            pub(crate) fn facts(&self) -> (&'static str, u8) {
                use suits::*;
                match self { $(Self::$variant { .. } => ($word, $uses),)* }
            }
        }
    };
}

attributes! {
    AlwaysInline "alwaysinline" [FUNCTION] "`opt` should always inline it. llc alone never inlines."
    InlineHint "inlinehint" [FUNCTION] "`opt` should prefer to inline it."
    NoInline "noinline" [FUNCTION] "It must never be inlined."
    Cold "cold" [FUNCTION] "It is seldom called."
    Hot "hot" [FUNCTION] "It is often called."
    OptSize "optsize" [FUNCTION] "Size matters more than speed."
    MinSize "minsize" [FUNCTION] "Only size matters."
    NoReturn "noreturn" [FUNCTION] "It never returns."
    WillReturn "willreturn" [FUNCTION] "It always returns."
    NoUnwind "nounwind" [FUNCTION] "It never throws."
    NoRecurse "norecurse" [FUNCTION] "It never calls itself, directly or not."
    NoBuiltin "nobuiltin" [FUNCTION] "It is not the C library's function of the same name."
    Convergent "convergent" [FUNCTION] "The set of threads that reach it must not change. Every GPU function has this."
    ArgMemOnly "argmemonly" [FUNCTION] "It touches only memory that its pointer arguments lead to."
    ReadNone "readnone" [FUNCTION | PARAM | POINTER] "It touches no memory, or none through this pointer."
    ReadOnly "readonly" [FUNCTION | PARAM | POINTER] "It writes no memory, or none through this pointer."
    WriteOnly "writeonly" [FUNCTION | PARAM | POINTER] "It reads no memory, or none through this pointer."
    NoAlias "noalias" [PARAM | RESULT | POINTER] "Memory that is written during the call is reached through this pointer alone, or not by it."
    NoCapture "nocapture" [PARAM | POINTER] "No copy of the pointer outlives the call."
    NonNull "nonnull" [PARAM | RESULT | POINTER] "The pointer is not null."
    Align(u64) "align" [PARAM | RESULT | POINTER] "The pointer is a multiple of so many bytes."
    Dereferenceable(u64) "dereferenceable" [PARAM | RESULT | POINTER] "So many bytes can be read at the pointer."
    ByVal "byval" [PARAM | POINTER] "The callee gets its own copy of the pointee."
    StructRet "sret" [PARAM | POINTER] "The first parameter points to where a `void` function puts its result."
    NoUndef "noundef" [PARAM | RESULT] "The value is neither `undef` nor poison."
    SignExt "signext" [PARAM | RESULT | INTEGER] "The integer is passed widened with its sign."
    ZeroExt "zeroext" [PARAM | RESULT | INTEGER] "The integer is passed widened with zeros."
    Custom(String, String) "" [FUNCTION | PARAM | RESULT] "A `\"key\"=\"value\"` pair, which is passed on unchecked."
}

impl Attribute {
    /// What tells two attributes of one place apart: the keyword, or a custom one's key.
    pub(crate) fn key(&self) -> &str {
        if let Attribute::Custom(key, _) = self { key } else { self.facts().0 }
    }
}

/// An attribute where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlacedAttribute {
    pub place: Place,
    pub attribute: Attribute,
    /// For `byval` and `sret`, the type of what is copied or returned.
    pub ty: Option<Type>,
}

/// The attributes of one function or call, sorted by place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Attributes(Vec<PlacedAttribute>);

impl Attributes {
    pub fn at(&self, place: Place) -> &[PlacedAttribute] {
        let start = self.0.partition_point(|it| it.place < place);
        &self.0[start..self.end_of(place)]
    }

    pub fn find(&self, place: Place, attribute: &Attribute) -> Option<&PlacedAttribute> {
        self.at(place).iter().find(|it| it.attribute == *attribute)
    }

    /// Adds an attribute, in place of any with the same keyword. Custom ones can be many, so they are
    /// not searched: the last of each key counts.
    pub fn set(&mut self, new: PlacedAttribute) {
        let (here, mut end) = (self.at(new.place), self.end_of(new.place));
        let keyword = Some(new.attribute.facts().0).filter(|keyword| !keyword.is_empty());
        let find = |keyword| here.iter().rev().position(|it| it.attribute.facts().0 == keyword);
        if let Some(same) = keyword.and_then(find) {
            end -= 1;
            self.0.remove(end - same);
        }
        self.0.insert(end, new);
    }

    /// Adds an attribute that names no type.
    pub fn add(&mut self, place: Place, attribute: Attribute) {
        self.set(PlacedAttribute { place, attribute, ty: None });
    }

    pub fn remove(&mut self, place: Place, attribute: &Attribute) {
        self.0.retain(|it| it.place != place || it.attribute != *attribute);
    }

    pub fn clear(&mut self, place: Place) {
        self.0.retain(|it| it.place != place);
    }

    fn end_of(&self, place: Place) -> usize {
        self.0.partition_point(|it| it.place <= place)
    }
}
