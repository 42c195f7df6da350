//! Where each attribute may stand.

use crate::ir::data::{suits::*, *};

/// The members of each group exclude each other.
const EXCLUSIVE: [&[Attribute]; 5] = [
    &[Attribute::AlwaysInline, Attribute::NoInline],
    &[Attribute::Cold, Attribute::Hot],
    &[Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly],
    &[Attribute::SignExt, Attribute::ZeroExt],
    &[Attribute::ByVal, Attribute::StructRet],
];

/// Checks an attribute that is to join the `others` of a function or a call.
pub(crate) fn check_attribute(
    types: &TypeLayouts,
    signature: Type,
    others: &Attributes,
    new: &PlacedAttribute,
) -> Checked {
    let PlacedAttribute { place, attribute, .. } = new;
    let (result, params, _) = signature.signature();
    let (name, suited) = (attribute.key(), attribute.facts().1);
    let (needed, noun, ty) = match *place {
        Place::Function => (FUNCTION, "a function", None),
        Place::Result => (RESULT, "a result", Some(result)),
        Place::Param(at) if at >= params.len() => bail!("{signature} has no parameter {at}"),
        Place::Param(at) => (PARAM, "a parameter", Some(params[at])),
    };
    ensure!(suited & needed != 0, "{name} cannot describe {noun}");
    if let Some(ty) = ty {
        ensure!(ty != VOID, "{name} cannot describe a void result");
        ensure!(suited & POINTER == 0 || ty.is_pointer(), "{name} needs a pointer, not {ty}");
        ensure!(suited & INTEGER == 0 || ty.is_int(), "{name} needs an integer, not {ty}");
    }
    match attribute {
        Attribute::Align(bytes) => _ = Align::new(*bytes)?,
        Attribute::Dereferenceable(0) => bail!("dereferenceable needs at least a byte"),
        Attribute::Custom(key, _) if key.is_empty() => bail!("the key is empty"),
        Attribute::StructRet if *place != Place::Param(0) || result != VOID => {
            bail!("sret is for the first parameter of a void function");
        }
        Attribute::ByVal | Attribute::StructRet => {
            let generic = ty.and_then(Type::address_space) == Some(AddressSpace::GENERIC);
            ensure!(generic, "{name} needs a pointer in the generic address space");
            let size = types.layout(new.ty.unwrap_or(VOID))?.size;
            let is_copied = *attribute == Attribute::ByVal;
            ensure!(!is_copied || size < 1 << 32, "byval copies under 4 GiB: use a plain pointer");
        }
        _ => {}
    }
    let rivals = EXCLUSIVE.into_iter().filter(|group| group.contains(attribute)).flatten();
    let clash = rivals.filter(|&it| it != attribute).find_map(|it| others.find(*place, it));
    clash.map_or(Ok(()), |it| bail!("{} and {name} exclude each other", it.attribute.key()))
}
