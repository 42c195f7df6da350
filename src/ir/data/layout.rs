//! The members of aggregate types, and the size and alignment of every type.

use std::borrow::Cow;

use itertools::{Either, Itertools};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::data_layout::DataLayout;
use super::error::{Checked, bail, ensure};
use super::id::IndexMap;
use super::types::{Type, TypeKind};

const MAX_BYTES: u64 = 1 << 60;
const MAX_NESTING: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The distance between neighbours in an array.
    pub size: u64,
    pub align: u64,
    /// Whether the size or a field's offset depends on the version of LLVM.
    pub varies: bool,
    /// Whether some of its bits belong to no number or pointer.
    pub padded: bool,
    /// Whether it has a field of a packed struct that needs more alignment than a byte's.
    pub packed: bool,
    nesting: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct StructLayout {
    pub whole: Layout,
    pub offsets: SmallVec<[u64; 2]>,
    /// The distinct types within it that are no structs or arrays.
    leaves: SmallVec<[Type; 4]>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TypeLayouts {
    pub data_layout: DataLayout,
    /// Each named struct, with the literal struct that has its fields unless it is still opaque.
    pub structs: IndexMap<Type, Option<Type>>,
    /// The tag of this module's named structs, once it has one.
    pub tag: Option<u8>,
    /// Literal structs that have been laid out, since that takes time for each field.
    remembered: FxHashMap<Type, StructLayout>,
}

impl TypeLayouts {
    pub fn new(data_layout: DataLayout) -> TypeLayouts {
        TypeLayouts { data_layout, ..TypeLayouts::default() }
    }

    /// This module's struct that has the name of a named struct, which may be another module's.
    pub fn namesake(&self, named: Type) -> Option<Type> {
        let TypeKind::Named(name) = named.kind() else { return None };
        let known = |ty: &Type| self.structs.contains_key(ty);
        Some(named).filter(known).or_else(|| Some(Type::named(name, self.tag?)).filter(known))
    }

    /// The literal struct that holds the fields of a named one. Any other type is its own.
    pub fn literal(&self, ty: Type) -> Type {
        self.namesake(ty).and_then(|own| self.structs[&own]).unwrap_or(ty)
    }

    /// The fields of a literal or a named struct, and whether it is packed.
    pub fn fields(&self, ty: Type) -> Option<(&'static [Type], bool)> {
        let TypeKind::Struct { fields, packed } = self.literal(ty).kind() else { return None };
        Some((fields, packed))
    }

    /// The number of a struct's fields, an array's elements or a vector's lanes.
    pub fn member_count(&self, ty: Type) -> Checked<u64> {
        match (ty.kind(), self.fields(ty)) {
            (TypeKind::Array { len, .. }, _) => Ok(len),
            (TypeKind::Vector { lanes, .. }, _) => Ok(lanes.into()),
            (_, Some((fields, _))) => Ok(fields.len() as u64),
            _ => bail!("{ty} is no struct, array or vector"),
        }
    }

    pub fn member(&self, ty: Type, index: u64) -> Checked<Type> {
        let count = self.member_count(ty)?;
        ensure!(index < count, "{ty} has {count} members, so there is no member {index}");
        Ok(match (ty.kind(), self.fields(ty)) {
            (_, Some((fields, _))) => fields[index as usize],
            (TypeKind::Array { element, .. }, _) => element,
            _ => ty.scalar(),
        })
    }

    /// The offset and the type of each field of a struct, or each element of an array.
    pub fn members(&self, ty: Type) -> Option<Vec<(u64, Type)>> {
        if let TypeKind::Array { element, len } = ty.kind() {
            let stride = self.layout(element).ok()?.size;
            return Some((0..len).map(|index| (index * stride, element)).collect());
        }
        let (fields, _) = self.fields(ty)?;
        Some(self.struct_layout(ty).ok()?.offsets.iter().copied().zip(fields.to_vec()).collect())
    }

    /// The distinct numbers, pointers and vectors that a type is made of.
    pub fn leaves(&self, ty: Type) -> impl Iterator<Item = Type> + use<> {
        match ty.kind() {
            TypeKind::Array { element, .. } => self.leaves(element),
            TypeKind::Struct { .. } | TypeKind::Named(_) => {
                let leaves = self.struct_layout(ty).map(|it| it.leaves.clone());
                Either::Left(leaves.unwrap_or_default().into_iter())
            }
            _ => Either::Right(std::iter::once(ty)),
        }
    }

    pub fn layout(&self, ty: Type) -> Checked<Layout> {
        let rules = &self.data_layout;
        let scalar = |bits: u64, align: u64| {
            let size = bits.div_ceil(8).next_multiple_of(align);
            let (padded, varies) = (bits != 8 * size, size < 16 && self.alignment_varies(ty));
            Layout { size, align, varies, padded, packed: false, nesting: 0 }
        };
        let layout = match ty.kind() {
            TypeKind::Int(bits) | TypeKind::WideInt(bits) => {
                scalar(bits.into(), rules.int_align(bits))
            }
            TypeKind::Pointer { space, .. } | TypeKind::OpaquePointer(space) => {
                scalar(rules.pointer(space).bits.into(), rules.pointer(space).align)
            }
            TypeKind::Vector { element, lanes } => {
                let bits = u64::from(self.width(element)) * u64::from(lanes);
                scalar(bits, rules.vector_align(bits))
            }
            TypeKind::Array { element, len } => {
                let element = self.layout(element)?;
                let size = element.size.saturating_mul(len);
                Layout { size, nesting: element.nesting + 1, ..element }
            }
            TypeKind::Struct { .. } | TypeKind::Named(_) => self.struct_layout(ty)?.whole,
            _ if ty.is_float() => scalar(self.width(ty).into(), rules.float_align(self.width(ty))),
            _ => bail!("{ty} has no size"),
        };
        ensure!(layout.size <= MAX_BYTES, "{ty} takes more than 2^60 bytes");
        ensure!(layout.nesting <= MAX_NESTING, "{ty} nests more than {MAX_NESTING} deep");
        Ok(layout)
    }

    /// The bits of a number or a pointer.
    pub fn width(&self, scalar: Type) -> u32 {
        let pointer = || self.data_layout.pointer(scalar.address_space().unwrap_or_default()).bits;
        scalar.any_bits().unwrap_or_else(pointer)
    }

    pub fn struct_layout(&self, ty: Type) -> Checked<Cow<'_, StructLayout>> {
        if let Some(known) = self.remembered.get(&self.literal(ty)) {
            return Ok(Cow::Borrowed(known));
        }
        let Some((fields, packed)) = self.fields(ty) else {
            bail!("{ty} has no size until set_fields gives it fields");
        };
        self.place_fields(fields, packed).map(Cow::Owned)
    }

    /// Keeps the layout of a literal struct, if it has one yet.
    pub fn remember(&mut self, literal: Type) {
        if let Ok(Cow::Owned(layout)) = self.struct_layout(literal) {
            self.remembered.insert(literal, layout);
        }
    }

    pub fn place_fields(&self, fields: &[Type], packed: bool) -> Checked<StructLayout> {
        let mut offsets = SmallVec::with_capacity(fields.len());
        let align = if packed { 1 } else { self.data_layout.struct_align };
        let mut whole =
            Layout { size: 0, align, varies: false, padded: false, packed: false, nesting: 1 };
        for &ty in fields {
            let field = self.layout(ty)?;
            let align = if packed { 1 } else { field.align };
            let offset = whole.size.next_multiple_of(align);
            offsets.push(offset);
            whole.packed |= field.packed || align < field.align;
            whole.padded |= field.padded || offset > whole.size;
            whole.size = (offset + field.size).min(MAX_BYTES + 1);
            whole.align = whole.align.max(align);
            whole.nesting = whole.nesting.max(field.nesting + 1);
            whole.varies |= field.varies || !packed && self.alignment_varies(ty);
        }
        whole.padded |= !whole.size.is_multiple_of(whole.align);
        whole.size = whole.size.next_multiple_of(whole.align);
        let leaves = fields.iter().dedup().flat_map(|&field| self.leaves(field));
        Ok(StructLayout {
            whole,
            offsets,
            leaves: leaves.unique_with_hasher(FxBuildHasher).collect(),
        })
    }

    fn alignment_varies(&self, ty: Type) -> bool {
        match ty.kind() {
            TypeKind::Array { element, .. } => self.alignment_varies(element),
            TypeKind::Int(bits) | TypeKind::WideInt(bits) => {
                bits > 64 && self.data_layout.i128_changes_in.is_some()
            }
            _ => false,
        }
    }
}
