//! Attributes of functions, parameters, results and calls.

use std::ops::Range;

use super::opcode::keywords;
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
    /// Leaving it out would lose more than speed, so a target that is too old for it is an error.
    pub const NEEDED: u8 = 32;
    /// At most one parameter has it.
    pub const ONCE: u8 = 64;
}

keywords! {
    /// What a function may do to one kind of memory, for [`Attribute::Memory`].
    MemoryEffect {
        None "none" "Nothing."
        Read "read" "It may read."
        Write "write" "It may write."
        ReadWrite "readwrite" "It may do both."
    }
}

/// Defines [`Attribute`] from a row for each: its variant, its keyword, what it suits, the first
/// LLVM that has it if that is after 14, and its doc.
macro_rules! attributes {
    ($($variant:ident $(($($field:ty),*))? $word:literal [$uses:expr $(; $since:literal)?] $doc:literal)*) => {
        /// A fact or a wish that LLVM is told about a function, a call, a parameter or a result.
        ///
        /// If the target's LLVM is too old for one, it is spelt as that version would, or left out
        /// where that loses only speed. Any other case is an error.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Attribute {
            $(#[doc = concat!($doc $(, " From LLVM ", $since, ".")?)] $variant $(($($field),*))?,)*
        }

        impl Attribute {
            /// The keyword, and the places and types that it [`suits`].
            pub(crate) fn facts(&self) -> (&'static str, u8) {
                use suits::*;
                match self { $(Self::$variant { .. } => ($word, $uses),)* }
            }

            /// The first LLVM that reads it.
            pub(crate) fn since(&self) -> u32 {
                match self {
                    Self::Verbatim(_, since) => *since,
                    _ => match self { $(Self::$variant { .. } => 0 $(+ $since)?,)* },
                }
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
    StructRet "sret" [PARAM | POINTER | ONCE] "The first or second parameter points to where a `void` function puts its result."
    NoUndef "noundef" [PARAM | RESULT] "The value is neither `undef` nor poison."
    SignExt "signext" [PARAM | RESULT | INTEGER] "The integer is passed widened with its sign."
    ZeroExt "zeroext" [PARAM | RESULT | INTEGER] "The integer is passed widened with zeros."
    Custom(String, String) "" [FUNCTION | PARAM | RESULT] "A `\"key\"=\"value\"` pair, which is passed on unchecked."
    Verbatim(String, u32) "" [FUNCTION | PARAM | RESULT] "Any other attribute, such as `captures(address)`, and the first LLVM that reads it. The caller vouches for both."

    ByValOf(Type) "byval" [PARAM | POINTER] "`ByVal` with the type stated, as a pointer without a pointee needs."
    StructRetOf(Type) "sret" [PARAM | POINTER | ONCE] "`StructRet` with the type stated."
    ByRef(Type) "byref" [PARAM | POINTER] "The pointer leads to an argument of this type, which is not copied."
    ElementType(Type) "elementtype" [PARAM | POINTER] "What inline assembly or an intrinsic accesses through the pointer."
    InReg "inreg" [PARAM | RESULT] "It is passed in a register where the target has that choice."
    Nest "nest" [PARAM | POINTER | ONCE] "It is the static chain of a nested function."
    SwiftSelf "swiftself" [PARAM | POINTER | ONCE] "It is the context of a Swift function."
    SwiftAsync "swiftasync" [PARAM | POINTER | ONCE] "It is the context of an asynchronous Swift function."
    Returned "returned" [PARAM | ONCE] "The function returns this very argument."
    DereferenceableOrNull(u64) "dereferenceable_or_null" [PARAM | RESULT | POINTER] "The pointer is null, or so many bytes can be read at it."
    Range(Range<i128>) "range" [PARAM | RESULT | INTEGER; 19] "The integer lies in this range."
    Writable "writable" [PARAM | POINTER; 18] "Its dereferenceable bytes can be written too."
    DeadOnUnwind "dead_on_unwind" [PARAM | POINTER; 18] "Nothing reads through it after an exception."
    DeadOnReturn "dead_on_return" [PARAM | POINTER; 21] "Nothing reads through it after the return."
    NoFree "nofree" [FUNCTION | PARAM | POINTER] "It frees no memory, or not this pointer."
    NoSync "nosync" [FUNCTION] "It does not synchronize with other threads."
    NoCallback "nocallback" [FUNCTION] "It calls nothing in the caller's module."
    MustProgress "mustprogress" [FUNCTION] "It ends, or goes on having effects."
    InaccessibleMemOnly "inaccessiblememonly" [FUNCTION] "It touches only memory that the module cannot reach."
    InaccessibleMemOrArgMemOnly "inaccessiblemem_or_argmemonly" [FUNCTION] "It touches only such memory, and what its pointer arguments lead to."
    Memory(MemoryEffect, MemoryEffect, MemoryEffect) "memory" [FUNCTION] "What it does to the memory of its arguments, to memory that the module cannot reach, and to all other memory."
    AllocSize(u32, Option<u32>) "allocsize" [FUNCTION] "It allocates as many bytes as one parameter says, times a second one."
    AllocAlign "allocalign" [PARAM | INTEGER; 15] "It is the alignment of what the function allocates."
    AllocPtr "allocptr" [PARAM | POINTER; 15] "It is the allocation that the function frees or resizes."
    ReturnsTwice "returns_twice" [FUNCTION] "It may return again later, as `setjmp` does."
    UwTable "uwtable" [FUNCTION] "It has an unwind table that holds at every instruction."
    UwTableSync "uwtable" [FUNCTION] "It has an unwind table that holds at its calls."
    StackAlign(u64) "alignstack" [FUNCTION | PARAM] "Its frame, or its place among the arguments on the stack, is aligned to so many bytes."
    Naked "naked" [FUNCTION] "It has no prologue and no epilogue."
    NoRedZone "noredzone" [FUNCTION] "It uses no stack below the stack pointer."
    NoImplicitFloat "noimplicitfloat" [FUNCTION] "llc adds no use of float or vector registers."
    NonLazyBind "nonlazybind" [FUNCTION] "It is bound when its library is loaded."
    NoDuplicate "noduplicate" [FUNCTION] "A call of it must not be copied."
    NoMerge "nomerge" [FUNCTION] "Calls of it must not be merged."
    NoProfile "noprofile" [FUNCTION] "It gets no instrumentation for profiles."
    NoCfCheck "nocf_check" [FUNCTION] "It gets no checks of control flow."
    OptNone "optnone" [FUNCTION] "It is not optimised, and so not inlined either."
    OptDebug "optdebug" [FUNCTION; 18] "Debugging matters more than speed."
    OptForFuzzing "optforfuzzing" [FUNCTION] "Coverage matters more than speed."
    NullPointerIsValid "null_pointer_is_valid" [FUNCTION] "Address 0 can be accessed."
    StrictFp "strictfp" [FUNCTION] "It depends on the floating-point environment."
    StackProtect "ssp" [FUNCTION] "It guards its frame if that has a buffer of characters."
    StackProtectStrong "sspstrong" [FUNCTION] "It guards its frame if that has an array, or a slot whose address is taken."
    StackProtectReq "sspreq" [FUNCTION] "It always guards its frame."
    SafeStack "safestack" [FUNCTION] "Its buffers lie on a second stack."
    ShadowCallStack "shadowcallstack" [FUNCTION] "Its return address lies on a second stack."
    SpeculativeLoadHardening "speculative_load_hardening" [FUNCTION] "Its loads are guarded against speculation."
    ReturnThunkExtern "fn_ret_thunk_extern" [FUNCTION | NEEDED; 15] "It returns by a jump to an external thunk."
    SanitizeAddress "sanitize_address" [FUNCTION] "AddressSanitizer checks it."
    SanitizeHwAddress "sanitize_hwaddress" [FUNCTION] "The hardware-assisted AddressSanitizer checks it."
    SanitizeMemory "sanitize_memory" [FUNCTION] "MemorySanitizer checks it."
    SanitizeThread "sanitize_thread" [FUNCTION] "ThreadSanitizer checks it."
    NoSanitizeCoverage "nosanitize_coverage" [FUNCTION] "It gets no instrumentation for coverage."
    DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" [FUNCTION] "No sanitizer touches it."
}

impl Attribute {
    /// What tells two attributes of one place apart: the keyword, or the caller's own words.
    pub(crate) fn key(&self) -> &str {
        match self {
            Attribute::Custom(key, _) | Attribute::Verbatim(key, _) => key,
            _ => self.facts().0,
        }
    }
}

/// An attribute where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlacedAttribute {
    pub place: Place,
    pub attribute: Attribute,
    /// The type of what `byval`, `sret` or the like points to, or of the integer that has a `range`.
    pub ty: Option<Type>,
}

impl PlacedAttribute {
    /// The attribute in the form that needs no pointee.
    pub fn stated(&self) -> Attribute {
        match (&self.attribute, self.ty) {
            (Attribute::ByVal, Some(ty)) => Attribute::ByValOf(ty),
            (Attribute::StructRet, Some(ty)) => Attribute::StructRetOf(ty),
            (other, _) => other.clone(),
        }
    }
}

/// The attributes of one function or call, sorted by place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Attributes(Vec<PlacedAttribute>);

impl Attributes {
    pub fn at(&self, place: Place) -> &[PlacedAttribute] {
        let start = self.0.partition_point(|it| it.place < place);
        &self.0[start..self.end_of(place)]
    }

    pub fn all(&self) -> &[PlacedAttribute] {
        &self.0
    }

    /// The type that a pointer parameter's attributes say it points to.
    pub fn pointee(&self, param: usize) -> Option<Type> {
        let mut all = self.at(Place::Param(param)).iter();
        all.find_map(|it| it.ty.filter(|_| it.attribute.facts().1 & suits::POINTER != 0))
    }

    pub fn find(&self, place: Place, attribute: &Attribute) -> Option<&PlacedAttribute> {
        self.at(place).iter().find(|it| it.attribute == *attribute)
    }

    /// The value of a function's custom attribute.
    pub fn custom(&self, key: &str) -> Option<&str> {
        let last = self.at(Place::Function).iter().rfind(|it| it.attribute.key() == key)?;
        if let Attribute::Custom(_, value) = &last.attribute { Some(value) } else { None }
    }

    /// Adds an attribute, in place of any with the same keyword. Custom ones can be many, so they are
    /// not searched: the last of each key counts.
    pub fn set(&mut self, new: PlacedAttribute) {
        let mut end = self.end_of(new.place);
        let mut here = self.0[..end].iter().rev().take_while(|it| it.place == new.place);
        let keyword = Some(new.attribute.facts().0).filter(|keyword| !keyword.is_empty());
        let find = |keyword| here.position(|it| it.attribute.facts().0 == keyword);
        if let Some(same) = keyword.and_then(find) {
            end -= 1;
            self.0.remove(end - same);
        }
        self.0.insert(end, new);
    }

    /// Adds an attribute that names no type, unless it holds already.
    pub fn add(&mut self, place: Place, attribute: Attribute) {
        let last = self.at(place).iter().rfind(|it| it.attribute.key() == attribute.key());
        if last.is_none_or(|it| it.attribute != attribute) {
            self.set(PlacedAttribute { place, attribute, ty: None });
        }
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
