//! What a type is called: in messages, in the text, and in the name of an intrinsic.

use std::fmt;

use itertools::Itertools;

use super::types::{I8, Type, TypeKind};

/// Prints the type as LLVM spells it, with each pointee that it has.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&TypeName { ty: *self, pointers: Pointers::AsBuilt }.to_string())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How pointers are spelt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pointers {
    /// With a pointee, which is `i8` if there is none.
    Typed,
    Opaque,
    AsBuilt,
}

/// A type as LLVM spells it.
pub(crate) struct TypeName {
    pub ty: Type,
    pub pointers: Pointers,
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TypeName { ty, pointers } = *self;
        let spelt = |&ty: &Type| TypeName { ty, pointers };
        let list = |types: &'static [Type]| types.iter().map(spelt).format(", ");
        match ty.kind() {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Metadata => f.write_str("metadata"),
            TypeKind::Int(bits) | TypeKind::WideInt(bits) => write!(f, "i{bits}"),
            TypeKind::Half => f.write_str("half"),
            TypeKind::BFloat => f.write_str("bfloat"),
            TypeKind::Float => f.write_str("float"),
            TypeKind::Double => f.write_str("double"),
            TypeKind::X86Fp80 => f.write_str("x86_fp80"),
            TypeKind::Fp128 => f.write_str("fp128"),
            TypeKind::OpaquePointer(space) if pointers == Pointers::Typed => {
                spelt(&I8.ptr_in(space)).fmt(f)
            }
            TypeKind::Pointer { pointee, space } if pointers != Pointers::Opaque => match space.0 {
                0 => write!(f, "{}*", spelt(&pointee)),
                space => write!(f, "{} addrspace({space})*", spelt(&pointee)),
            },
            TypeKind::Pointer { space, .. } | TypeKind::OpaquePointer(space) => match space.0 {
                0 => f.write_str("ptr"),
                space => write!(f, "ptr addrspace({space})"),
            },
            TypeKind::Vector { element, lanes } => write!(f, "<{lanes} x {}>", spelt(&element)),
            TypeKind::Array { element, len } => write!(f, "[{len} x {}]", spelt(&element)),
            TypeKind::Struct { fields, packed } => {
                let (open, close) = braces(packed, fields.is_empty());
                write!(f, "{open}{}{close}", list(fields))
            }
            TypeKind::Named(name) => write!(f, "%{name}"),
            TypeKind::Function { result, params, variadic } => {
                let end = parameters_end(variadic, params.is_empty());
                write!(f, "{} ({}{end}", spelt(&result), list(params))
            }
            TypeKind::Invalid(_) => f.write_str("<invalid>"),
        }
    }
}

/// What encloses a struct's fields.
pub(crate) fn braces(packed: bool, empty: bool) -> (&'static str, &'static str) {
    match (packed, empty) {
        (false, false) => ("{ ", " }"),
        (false, true) => ("{", "}"),
        (true, false) => ("<{ ", " }>"),
        (true, true) => ("<{", "}>"),
    }
}

/// What closes a list of parameters.
pub(crate) fn parameters_end(variadic: bool, empty: bool) -> &'static str {
    match (variadic, empty) {
        (false, _) => ")",
        (true, false) => ", ...)",
        (true, true) => "...)",
    }
}

/// A type as it appears in the name of an overloaded intrinsic.
pub(crate) fn mangled(ty: Type, opaque: bool) -> String {
    let one = |ty: Type| mangled(ty, opaque);
    let all = |types: &[Type]| types.iter().copied().map(one).join("");
    match ty.kind() {
        TypeKind::Void | TypeKind::Invalid(_) => "isVoid".into(),
        TypeKind::Metadata => "Metadata".into(),
        TypeKind::Int(bits) | TypeKind::WideInt(bits) => format!("i{bits}"),
        TypeKind::BFloat => "bf16".into(),
        TypeKind::Half => "f16".into(),
        TypeKind::Float => "f32".into(),
        TypeKind::Double => "f64".into(),
        TypeKind::X86Fp80 => "f80".into(),
        TypeKind::Fp128 => "f128".into(),
        TypeKind::OpaquePointer(space) => one(I8.ptr_in(space)),
        TypeKind::Pointer { space, .. } if opaque => format!("p{}", space.0),
        TypeKind::Pointer { pointee, space } => format!("p{}{}", space.0, one(pointee)),
        TypeKind::Vector { element, lanes } => format!("v{lanes}{}", one(element)),
        TypeKind::Array { element, len } => format!("a{len}{}", one(element)),
        TypeKind::Struct { fields, .. } => format!("sl_{}s", all(fields)),
        TypeKind::Named(name) => format!("s_{name}s"),
        TypeKind::Function { result, params, variadic } => {
            format!("f_{}{}{}f", one(result), all(params), if variadic { "vararg" } else { "" })
        }
    }
}
