//! Hides a value from llc and `opt`, so that they cannot find a pattern that they would get wrong.

use super::quirk::width;
use crate::ir::build::{Builder, Original, Value};
use crate::ir::data::*;

/// The same value, through a `mov` in inline assembly. ptxas removes the `mov`.
///
/// An odd width is extended by its sign, since a mask after `ashr` is itself such a pattern.
pub(super) fn opaque(b: &Builder<'_>, x: Value) -> Value {
    if let Some(words) = bytes_as_words(x.ty) {
        return b.bitcast(opaque(b, b.bitcast(packable(b, x), words)), x.ty);
    }
    b.per_lane([x], |[x]| match (x.ty, width(x.ty)) {
        (I16, _) => copy(b, x, "b16", 'h'),
        (I32, _) => copy(b, x, "b32", 'r'),
        (F32, _) => copy(b, x, "b32", 'f'),
        (F64, _) => copy(b, x, "b64", 'd'),
        (I64, _) | (_, 0) => copy(b, x, "b64", 'l'),
        (F16 | BF16, _) => b.bitcast(opaque(b, b.bitcast(x, I16)), x.ty),
        (_, bits @ ..64) => {
            b.trunc(opaque(b, b.sext(x, Type::int(bits.next_power_of_two().max(16)))), x.ty)
        }
        _ => {
            let [low, high] =
                [x, b.ashr(x, 64)].map(|it| b.zext(opaque(b, b.trunc(it, I64)), x.ty));
            b.or(b.shl(high, 64), low)
        }
    })
}

/// The same pointer, which `opt` cannot find equal even to the one that [`opaque`] gives.
pub(super) fn opaque_source(b: &Builder<'_>, pointer: Value) -> Value {
    copy(b, pointer, "u64", 'l')
}

/// The same value, fit to be packed into words: a lane or a member that is poison would spoil its whole
/// word. No constant holds poison.
pub(super) fn packable(b: &Builder<'_>, x: Value) -> Value {
    let is_scalar = x.ty.bits().is_some() || x.ty.is_pointer();
    if is_scalar || x.is_constant() { x } else { b.freeze(x) }
}

/// The 32-bit words in which a GPU keeps a vector of bytes, if it fills them.
pub(super) fn bytes_as_words(ty: Type) -> Option<Type> {
    match ty.lanes().filter(|lanes| width(ty) == 8 && lanes % 4 == 0)? {
        4 => Some(I32),
        lanes => Some(I32.vector(lanes / 4)),
    }
}

/// Hides whichever of an instruction's two operands is a constant.
pub(super) fn hide_constant(b: &Builder<'_>, it: &Original) -> Value {
    let index = usize::from(it.arg(1).is_constant());
    b.amend_operand(it, index, opaque(b, it.arg(index)))
}

fn copy(b: &Builder<'_>, x: Value, suffix: &str, register: char) -> Value {
    let mut attributes = Attributes::default();
    for attribute in [Attribute::ReadNone, Attribute::NoUnwind, Attribute::WillReturn] {
        attributes.add(Place::Function, attribute);
    }
    let (template, constraints) =
        (format!("mov.{suffix} $0, $1;"), format!("={register},{register}"));
    let assembly = Assembly { template, constraints, attributes, ..Assembly::default() };
    let id = b.data.borrow_mut().assembly.intern(assembly);
    // With typed pointers, `opt` would still find a lane or a field by the pointee.
    let erased = x.ty.address_space().map_or(x.ty, |space| I8.ptr_in(space));
    b.bitcast(b.instruction(Op::Asm(id), erased, &[x]), x.ty)
}
