//! The parameters, results and conventions that an llc passes wrongly or not at all.

use super::quirk::{Finds::*, Remedy::*, *};
use crate::ir::data::*;
use crate::ir::target::Family;

pub(super) const QUIRKS: &[Quirk] = &[
    Quirk {
        name: "`byval`, `byref` or `sret` with a type other than the pointee",
        affects: ANY.before_llvm(15),
        symptom: "llc refuses the text",
        finds: Anywhere,
        remedy: Retype(|_, it| {
            for (index, param) in it.params.iter_mut().enumerate() {
                let stated = it.attributes.pointee(index).zip(param.address_space());
                *param = stated.map_or(*param, |(pointee, space)| pointee.ptr_in(space));
            }
        }),
    },
    Quirk {
        name: "A variadic function",
        affects: GPU,
        symptom: "ptxas refuses what llc 14 and 15 write",
        finds: InSignature(|_, ty| ty.signature().2.then_some(ty)),
        remedy: Refuse("a GPU has no variadic functions: use a pointer to the arguments"),
    },
    Quirk {
        name: "An empty parameter or result",
        affects: GPU,
        symptom: "llc or ptxas fails",
        finds: InSignature(|types, ty| {
            ty.kind().parts().find(|&it| types.layout(it).is_ok_and(|it| it.size == 0))
        }),
        remedy: Refuse("llc cannot pass {ty} on a GPU: use void or i8"),
    },
    Quirk {
        name: "Passing odd widths, `i128`, `bfloat`, most vectors, or aggregates that are packed or hold those or `half`",
        affects: GPU,
        symptom: "Each llc crashes on some, misaligns them or writes their constants wrongly",
        finds: Anywhere,
        remedy: Retype(|types, it| {
            for ty in it.params.iter_mut().chain([&mut it.result]) {
                if !matches!(*ty, VOID | F16) && !is_plain(types, *ty) {
                    *ty = words(types, *ty, MAX_PTX_ALIGN);
                }
            }
        }),
    },
    Quirk {
        name: "A `byval` parameter of such a type, or with padding",
        affects: GPU,
        symptom: "llc copies only the fields, or crashes",
        finds: Anywhere,
        remedy: Retype(copy_as_words),
    },
    Quirk {
        name: "Passing a vector of over 16 KiB",
        affects: CPU,
        symptom: "llc 18 and later refuse its alignment",
        finds: Anywhere,
        remedy: Retype(|types, it| {
            for ty in it.params.iter_mut().chain([&mut it.result]) {
                if types.layout(*ty).is_ok_and(|it| it.align > MAX_LLVM_ALIGN) {
                    *ty = words(types, *ty, MAX_LLVM_ALIGN);
                }
            }
        }),
    },
    Quirk {
        name: "A kernel's pointer to shared, constant or local memory",
        affects: GPU,
        symptom: "llc 20 and later write a parameter that the driver refuses",
        finds: Anywhere,
        remedy: Retype(pass_addresses_as_integers),
    },
    Quirk {
        name: "`coldcc`",
        affects: only("AArch64, ARM, RISC-V", |it| {
            matches!(it.family(), Family::AArch64 | Family::Arm | Family::RiscV)
        }),
        symptom: "llc fails",
        finds: Anywhere,
        remedy: Retype(|_, it| {
            if it.convention == Convention::Cold {
                it.convention = Convention::C;
            }
        }),
    },
];

/// The most that PTX and that LLVM align a parameter.
const MAX_PTX_ALIGN: u64 = 128;
const MAX_LLVM_ALIGN: u64 = 1 << 14;

/// Whether every llc passes a type rightly on a GPU.
fn is_plain(types: &TypeLayouts, ty: Type) -> bool {
    let is_plain_leaf = |leaf: Type| match leaf.lanes() {
        Some(lanes) => matches!(leaf.scalar(), I32 | I64 | F64) && lanes.is_power_of_two(),
        None => matches!(leaf, I1 | I8 | I16 | I32 | I64 | F32 | F64) || leaf.is_pointer(),
    };
    types.layout(ty).is_ok_and(|it| !it.packed && it.align <= MAX_PTX_ALIGN)
        && types.leaves(ty).all(is_plain_leaf)
}

/// An array of integers, or of vectors of them, with the size and the alignment of a type. PTX
/// declares both alike, so code from other compilers can still call and be called.
fn words(types: &TypeLayouts, ty: Type, max_align: u64) -> Type {
    let Ok(Layout { size, align, .. }) = types.layout(ty) else { return ty };
    let word = align.min(max_align) as u32;
    let element = if word > 8 { I32.vector(word / 4) } else { Type::int(8 * word) };
    element.array(size / u64::from(word))
}

fn copy_as_words(types: &TypeLayouts, it: &mut Prototype) {
    for (index, param) in it.params.iter_mut().enumerate() {
        let place = Place::Param(index);
        let copied = it.attributes.find(place, &Attribute::ByVal).and_then(|it| it.ty);
        let is_dense = |ty| types.layout(ty).is_ok_and(|it| !it.padded);
        if let Some(ty) = copied.filter(|&ty| !is_plain(types, ty) || !is_dense(ty)) {
            *param = words(types, ty, MAX_PTX_ALIGN).ptr();
            let ty = param.pointee();
            it.attributes.set(PlacedAttribute { place, attribute: Attribute::ByVal, ty });
        }
    }
}

fn pass_addresses_as_integers(_: &TypeLayouts, it: &mut Prototype) {
    for param in it.params.iter_mut().filter(|_| it.convention == Convention::PtxKernel) {
        if matches!(param.address_space(), Some(AddressSpace(3..))) {
            *param = I64;
        }
    }
}
