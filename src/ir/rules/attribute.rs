//! Where each attribute may stand.

use std::ops::Range;

use crate::ir::data::{suits::*, *};

/// The members of each group exclude each other.
static EXCLUSIVE: [&[&str]; 14] = [
    &["alwaysinline", "noinline"],
    &["cold", "hot"],
    &["readnone", "readonly", "writeonly", "memory"],
    &["argmemonly", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "memory"],
    &["readnone", "inaccessiblememonly", "inaccessiblemem_or_argmemonly"],
    &["readnone", "readonly", "writable"],
    &["signext", "zeroext"],
    &["byval", "byref", "nest", "sret"],
    &["byval", "byref", "nest", "inreg"],
    &["sret", "returned"],
    &["optnone", "optsize", "optdebug"],
    &["optnone", "minsize", "optdebug"],
    &["ssp", "sspstrong", "sspreq"],
    &["sanitize_address", "sanitize_hwaddress"],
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
    let (name, (keyword, suited)) = (attribute.key(), attribute.facts());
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
    check_arguments(types, signature, new, ty.unwrap_or(VOID))?;
    let is_elsewhere = |it: &PlacedAttribute| it.place != *place && it.attribute == *attribute;
    let is_repeated = suited & ONCE != 0 && others.all().iter().any(is_elsewhere);
    ensure!(!is_repeated, "only one parameter can have {name}");
    let here = others.at(*place);
    if here.is_empty() || keyword.is_empty() {
        return Ok(());
    }
    let rivals = EXCLUSIVE.iter().copied().filter(|group| group.contains(&keyword)).flatten();
    let is_here = |rival: &&&str| here.iter().any(|it| it.attribute.facts().0 == **rival);
    let clash = rivals.filter(|&&it| it != keyword).find(is_here);
    clash.map_or(Ok(()), |rival| bail!("{rival} and {name} exclude each other"))
}

/// Checks what an attribute holds. `ty` is the type of its parameter or result.
fn check_arguments(
    types: &TypeLayouts,
    signature: Type,
    it: &PlacedAttribute,
    ty: Type,
) -> Checked {
    let (name, (result, params, _)) = (it.attribute.key(), signature.signature());
    match &it.attribute {
        Attribute::Align(bytes) => _ = Align::new(*bytes)?,
        Attribute::StackAlign(bytes) => {
            ensure!(bytes.is_power_of_two() && *bytes <= 256, "{name} is a power of two up to 256");
        }
        Attribute::Dereferenceable(0) | Attribute::DereferenceableOrNull(0) => {
            bail!("{name} needs at least a byte");
        }
        Attribute::Custom(key, _) if key.is_empty() => bail!("the key is empty"),
        Attribute::Verbatim(text, _) => ensure!(is_one_attribute(text), "{text:?} is no attribute"),
        Attribute::Range(range) => _ = range_bits(range, ty)?,
        Attribute::Returned => {
            ensure!(super::types::agree(ty, result), "the function returns {result}, not {ty}");
        }
        &Attribute::AllocSize(size, count) => {
            let is_integer = |at: u32| params.get(at as usize).is_some_and(|it| it.is_int());
            let fits = is_integer(size) && count.is_none_or(|at| is_integer(at) && at != size);
            ensure!(fits, "{name} needs the positions of integer parameters");
        }
        Attribute::StructRet if !matches!(it.place, Place::Param(0 | 1)) || result != VOID => {
            bail!("sret is for the first parameter of a void function, or else its second");
        }
        Attribute::ByVal | Attribute::StructRet | Attribute::ByRef(_) => {
            let usual = [Some(AddressSpace::GENERIC), Some(types.data_layout.stack_space)];
            let fits = name == "byref" || usual.contains(&ty.address_space());
            ensure!(fits, "{name} needs a pointer in the generic address space");
            let Some(pointee) = it.ty else {
                bail!("{ty} has no pointee: state the type of {name}")
            };
            let is_small = types.layout(pointee)?.size < 1 << 32;
            ensure!(name == "sret" || is_small, "{name} copies under 4 GiB: use a plain pointer");
        }
        _ => {}
    }
    Ok(())
}

/// A keyword, perhaps with arguments in brackets, and nothing that could end the attribute early.
fn is_one_attribute(text: &str) -> bool {
    let (keyword, arguments) = text.split_at(text.find('(').unwrap_or(text.len()));
    let mut depth = 0;
    let is_inside = |(at, c): (usize, char)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        (c.is_ascii_alphanumeric() || "_,:-() \"".contains(c))
            && (depth > 0) == (at + 1 < arguments.len())
    };
    !keyword.is_empty()
        && keyword.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        && arguments.char_indices().all(is_inside)
        && arguments.matches('"').count().is_multiple_of(2)
}

/// The bounds of a range as LLVM has them: the bits of its first number, and of one past its last.
pub(crate) fn range_bits(range: &Range<i128>, ty: Type) -> Checked<[u128; 2]> {
    let width = ty.bits().unwrap_or(128);
    let is_partial = width == 128 || range.end.abs_diff(range.start) >> width == 0;
    ensure!(!range.is_empty() && is_partial, "{range:?} is empty or all of {ty}");
    for number in [range.start, range.end - 1] {
        let fits = signed(number as u128, width) == number || number as u128 <= mask(width);
        ensure!(fits, "{number} does not fit in {ty}");
    }
    Ok([range.start, range.end].map(|number| number as u128 & mask(width)))
}
