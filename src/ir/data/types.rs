//! LLVM's types, as handles into the process-wide type table.

use std::sync::MutexGuard;

use super::float::FloatFormat;
use super::type_table::{self, Entry, ID_BITS};

/// An LLVM type: a small handle that belongs to no module.
///
/// Making a type cannot fail. An impossible one, such as `i0` or an array of `void`, is
/// [`TypeKind::Invalid`], and is reported at the line that first uses it.
///
/// ```
/// use llscribe::{F32, I32, Type};
///
/// let pair = Type::structure(&[I32, F32.vector(4)]);
/// assert_eq!(pair.global_ptr().to_string(), "{ i32, <4 x float> } addrspace(1)*");
/// ```
// The low bits hold an id. The high bits, unless zero, make it a pointer to that type, so the
// common pointers need no look-up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// `void`
pub const VOID: Type = Type(0);
/// `i1`
pub const I1: Type = Type(1);
/// `i8`
pub const I8: Type = Type(8);
/// `i16`
pub const I16: Type = Type(16);
/// `i32`
pub const I32: Type = Type(32);
/// `i64`
pub const I64: Type = Type(64);
/// `i128`
pub const I128: Type = Type(128);
/// `half`
pub const F16: Type = Type(129);
/// `float`
pub const F32: Type = Type(130);
/// `double`
pub const F64: Type = Type(131);
/// `bfloat`, which needs a stated LLVM version from 19.
pub const BF16: Type = Type(132);
/// `x86_fp80`, which is C's `long double` on x86 outside Windows.
pub const F80: Type = Type(133);
/// `fp128`, on a CPU.
pub const F128: Type = Type(134);
/// `ptr`: a pointer that has no pointee. It stands for any pointer in the generic address space, and
/// any of those for it.
pub const PTR: Type = Type(1 << ID_BITS);

/// `metadata`, which only an intrinsic takes. [`Module::metadata_value`](crate::Module::metadata_value)
/// gives one.
pub const METADATA: Type = Type(135);

const MAX_WIDE_BITS: u32 = 1 << 14;
const MAX_DEPTH: u32 = 64;
const MAX_PARTS: u32 = 1 << 20;
const MAX_LANES: u32 = 1 << 12;

/// Which memory a pointer points into. The names are those of NVPTX.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    /// Any memory, and all that a CPU has.
    pub const GENERIC: Self = Self(0);
    /// Device memory.
    pub const GLOBAL: Self = Self(1);
    /// The memory that a block's threads share.
    pub const SHARED: Self = Self(3);
    /// Cached memory that kernels only read.
    pub const CONSTANT: Self = Self(4);
    /// A thread's stack.
    pub const LOCAL: Self = Self(5);
}

/// What a [`Type`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind<'a> {
    /// No value.
    Void,
    /// An integer of so many bits.
    Int(u32),
    /// `half`
    Half,
    /// `bfloat`
    BFloat,
    /// `float`
    Float,
    /// `double`
    Double,
    /// A pointer.
    #[non_exhaustive]
    Pointer {
        /// What it points to.
        pointee: Type,
        /// Where that lies.
        space: AddressSpace,
    },
    /// A vector.
    #[non_exhaustive]
    Vector {
        /// The type of each lane.
        element: Type,
        /// The number of lanes.
        lanes: u32,
    },
    /// An array.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: Type,
        /// The number of elements.
        len: u64,
    },
    /// A literal struct.
    #[non_exhaustive]
    Struct {
        /// The fields' types.
        fields: &'a [Type],
        /// Whether there is no padding.
        packed: bool,
    },
    /// A named struct, whose fields its module knows.
    Named(&'a str),
    /// A function.
    #[non_exhaustive]
    Function {
        /// What it returns.
        result: Type,
        /// Its fixed parameters.
        params: &'a [Type],
        /// Whether more arguments may follow.
        variadic: bool,
    },
    /// No type, for this reason.
    Invalid(&'a str),
    /// `x86_fp80`
    X86Fp80,
    /// `fp128`
    Fp128,
    /// A pointer that has no pointee.
    OpaquePointer(AddressSpace),
    /// An integer of over 128 bits.
    WideInt(u32),
    /// `metadata`
    Metadata,
}

impl Type {
    /// The type of what a failed call returns.
    pub(crate) const INVALID: Type = Type(255);

    /// An integer type of 1 to 128 bits.
    pub fn int(bits: u32) -> Type {
        match bits {
            1..=128 => Type(bits),
            _ => Self::invalid(&format!("i{bits} is no type: an integer has 1 to 128 bits")),
        }
    }

    /// An integer type of 129 to 16,384 bits, for a CPU. Instructions take it, but it is no number to
    /// literals, folding, helpers or the simulator, so it has no [`bits`](Self::bits).
    pub fn wide_int(bits: u32) -> Type {
        match bits {
            129..=MAX_WIDE_BITS => Self::compound(TypeKind::WideInt(bits)),
            _ => Self::invalid(&format!(
                "a wide integer has 129 to {MAX_WIDE_BITS} bits, not {bits}"
            )),
        }
    }

    /// A literal struct.
    pub fn structure(fields: &[Type]) -> Type {
        Self::aggregate(TypeKind::Struct { fields, packed: false })
    }

    /// A literal struct with no padding.
    pub fn packed(fields: &[Type]) -> Type {
        Self::aggregate(TypeKind::Struct { fields, packed: true })
    }

    /// The type of a function.
    pub fn function(result: Type, params: &[Type]) -> Type {
        Self::aggregate(TypeKind::Function { result, params, variadic: false })
    }

    /// The type of a function that takes more arguments after `params`, as `printf` does.
    pub fn variadic(result: Type, params: &[Type]) -> Type {
        Self::aggregate(TypeKind::Function { result, params, variadic: true })
    }

    /// An array of this type.
    pub fn array(self, len: u64) -> Type {
        Self::aggregate(TypeKind::Array { element: self, len })
    }

    /// A vector of this integer, float or pointer type.
    pub fn vector(self, lanes: u32) -> Type {
        if !(1..=MAX_LANES).contains(&lanes) {
            return Self::invalid(&format!("a vector has 1 to {MAX_LANES} lanes, not {lanes}"));
        }
        let scalar = self.is_int() || self.is_float() && self != F80 || self.is_pointer();
        if !scalar && !self.is_invalid() {
            return Self::invalid(&format!("a vector cannot hold {self}: use an array"));
        }
        Self::compound(TypeKind::Vector { element: self, lanes })
    }

    /// A pointer to this type in the generic address space.
    pub fn ptr(self) -> Type {
        self.ptr_in(AddressSpace::GENERIC)
    }

    /// A pointer to this type in a GPU's global memory.
    pub fn global_ptr(self) -> Type {
        self.ptr_in(AddressSpace::GLOBAL)
    }

    /// A pointer to this type in an address space.
    pub fn ptr_in(self, space: AddressSpace) -> Type {
        if self == VOID {
            Self::invalid("a pointer cannot point to void: use I8.ptr()")
        } else if self == METADATA {
            Self::invalid("a pointer cannot point to metadata")
        } else if space.0 >> 24 != 0 {
            Self::opaque_ptr(space)
        } else if self.0 >> ID_BITS == 0 && space.0 < 255 && !self.is_invalid() {
            Type(self.0 | (space.0 + 1) << ID_BITS)
        } else {
            Self::compound(TypeKind::Pointer { pointee: self, space })
        }
    }

    /// A pointer that has no pointee, as [`PTR`] is, in an address space.
    pub fn opaque_ptr(space: AddressSpace) -> Type {
        match space.0 {
            ..255 => Type((space.0 + 1) << ID_BITS),
            255..0x100_0000 => Self::compound(TypeKind::OpaquePointer(space)),
            _ => Self::invalid(&format!("address space {} does not fit in 24 bits", space.0)),
        }
    }

    /// What this type is made of.
    #[inline]
    pub fn kind(self) -> TypeKind<'static> {
        match self {
            VOID => TypeKind::Void,
            Type(bits @ 1..=128) => TypeKind::Int(bits),
            F16 => TypeKind::Half,
            F32 => TypeKind::Float,
            F64 => TypeKind::Double,
            BF16 => TypeKind::BFloat,
            F80 => TypeKind::X86Fp80,
            F128 => TypeKind::Fp128,
            METADATA => TypeKind::Metadata,
            Type(id) if id >> ID_BITS != 0 => {
                match (Type(id & ((1 << ID_BITS) - 1)), AddressSpace((id >> ID_BITS) - 1)) {
                    (VOID, space) => TypeKind::OpaquePointer(space),
                    (pointee, space) => TypeKind::Pointer { pointee, space },
                }
            }
            Type(id) => type_table::entry(id).map_or(TypeKind::Invalid("no type"), |e| e.kind),
        }
    }

    /// Whether this is a scalar integer type.
    pub fn is_int(self) -> bool {
        (1..=128).contains(&self.0)
    }

    pub(crate) fn is_wide_int(self) -> bool {
        matches!(self.kind(), TypeKind::WideInt(_))
    }

    /// [`bits`](Self::bits), of a wide integer too.
    pub(crate) fn any_bits(self) -> Option<u32> {
        self.bits()
            .or_else(|| if let TypeKind::WideInt(it) = self.kind() { Some(it) } else { None })
    }

    /// Whether this is a scalar floating-point type.
    pub fn is_float(self) -> bool {
        (F16.0..=F128.0).contains(&self.0)
    }

    /// Whether this is a pointer type.
    pub fn is_pointer(self) -> bool {
        self.address_space().is_some()
    }

    pub(crate) fn is_opaque_pointer(self) -> bool {
        matches!(self.kind(), TypeKind::OpaquePointer(_))
    }

    /// Whether a value of one type can be given where the other is asked for.
    pub(crate) fn stands_for(self, other: Type) -> bool {
        self == other
            || (self.is_opaque_pointer() || other.is_opaque_pointer())
                && self.address_space() == other.address_space()
    }

    /// The width of a scalar integer or float.
    pub fn bits(self) -> Option<u32> {
        match self {
            Type(bits @ 1..=128) => Some(bits),
            F16 | BF16 => Some(16),
            F32 => Some(32),
            F64 => Some(64),
            F80 => Some(80),
            F128 => Some(128),
            _ => None,
        }
    }

    /// What a pointer points to, unless it is opaque.
    pub fn pointee(self) -> Option<Type> {
        if let TypeKind::Pointer { pointee, .. } = self.kind() { Some(pointee) } else { None }
    }

    /// Where a pointer points.
    pub fn address_space(self) -> Option<AddressSpace> {
        match self.kind() {
            TypeKind::Pointer { space, .. } | TypeKind::OpaquePointer(space) => Some(space),
            _ => None,
        }
    }

    /// The number of lanes of a vector.
    pub fn lanes(self) -> Option<u32> {
        if let TypeKind::Vector { lanes, .. } = self.kind() { Some(lanes) } else { None }
    }

    /// The type of a vector's lanes. Any other type is its own.
    pub fn scalar(self) -> Type {
        match self.bits().is_none().then(|| self.kind()) {
            Some(TypeKind::Vector { element, .. }) => element,
            _ => self,
        }
    }

    /// `scalar`, in a vector if this type is one.
    pub fn with_scalar(self, scalar: Type) -> Type {
        self.lanes().map_or(scalar, |lanes| scalar.vector(lanes))
    }

    /// The format of a float whose every value a `double` holds.
    pub(crate) fn float_format(self) -> Option<FloatFormat> {
        match self {
            F16 => Some(FloatFormat::HALF),
            BF16 => Some(FloatFormat::BFLOAT),
            F32 => Some(FloatFormat::FLOAT),
            F64 => Some(FloatFormat::DOUBLE),
            _ => None,
        }
    }

    /// Whether a value can have this type.
    pub(crate) fn is_first_class(self) -> bool {
        use TypeKind::*;
        !matches!(self.kind(), Void | Metadata | Function { .. } | Invalid(_))
    }

    fn is_invalid(self) -> bool {
        matches!(self.kind(), TypeKind::Invalid(_))
    }

    /// The result, the fixed parameters, and whether more may follow, of a function type.
    pub(crate) fn signature(self) -> (Type, &'static [Type], bool) {
        match self.kind() {
            TypeKind::Function { result, params, variadic } => (result, params, variadic),
            _ => (Type::INVALID, &[], false),
        }
    }

    /// How many types its text spells out.
    pub(crate) fn text_size(self) -> u32 {
        self.entry().map_or(1, |entry| entry.text_size)
    }

    /// The table's entry for a compound type, or for one that this is a plain pointer to.
    fn entry(self) -> Option<&'static Entry> {
        type_table::entry(self.0 & ((1 << ID_BITS) - 1))
    }

    /// The tag tells the structs of different modules apart.
    pub(crate) fn named(name: &str, tag: u8) -> Type {
        type_table::intern((TypeKind::Named(name), tag), 1, 1).map_or(Self::INVALID, Type)
    }

    /// The fields that a named struct was given in its own module.
    pub(crate) fn given_fields(self) -> Option<MutexGuard<'static, Option<Type>>> {
        self.entry()?.fields.lock().ok()
    }

    fn invalid(reason: &str) -> Type {
        Self::compound(TypeKind::Invalid(reason))
    }

    /// A type whose parts must be able to hold a value.
    fn aggregate(kind: TypeKind<'_>) -> Type {
        let may_take_metadata =
            matches!(kind, TypeKind::Function { result, .. } if result != METADATA);
        let fits = |part: Type| part.is_first_class() || part == METADATA && may_take_metadata;
        match kind.parts().find(|&part| !fits(part)) {
            Some(part) if !part.is_invalid() => {
                Self::invalid(&format!("{part} cannot be an element, a field or a parameter"))
            }
            _ => Self::compound(kind),
        }
    }

    fn compound(kind: TypeKind<'_>) -> Type {
        let (mut depth, mut text_size) = (1, 1u32);
        for part in kind.parts() {
            if part.is_invalid() {
                return part;
            }
            depth = depth.max(part.entry().map_or(0, |entry| entry.depth) + 1);
            text_size = text_size.saturating_add(part.text_size());
        }
        if depth > MAX_DEPTH || text_size > MAX_PARTS {
            return Self::invalid(&format!(
                "a type nests at most {MAX_DEPTH} deep and has at most {MAX_PARTS} parts: \
                 use named structs"
            ));
        }
        type_table::intern((kind, 0), depth, text_size).map_or(Self::INVALID, Type)
    }
}

impl TypeKind<'_> {
    /// The types that this one is directly made of. A `void` result is not among them.
    pub(crate) fn parts(self) -> impl Iterator<Item = Type> {
        let (list, last) = match self {
            Self::Pointer { pointee, .. } => (&[][..], Some(pointee)),
            Self::Vector { element, .. } | Self::Array { element, .. } => (&[][..], Some(element)),
            Self::Struct { fields, .. } => (fields, None),
            Self::Function { result, params, .. } => (params, (result != VOID).then_some(result)),
            _ => (&[][..], None),
        };
        list.iter().copied().chain(last)
    }
}
