//! The members of aggregate types, and the size and alignment of every type.

use super::error::{Checked, bail, ensure};
use super::id::IndexMap;
use super::types::{Type, TypeKind};

const MAX_BYTES: u64 = 1 << 60;
const MAX_NESTING: u32 = 256;

/// The facts of LLVM's data layout that differ between targets.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DataLayout {
    pub pointer_bytes: u64,
    /// The alignment of integers of over 64 bits.
    pub i128_align: u64,
    /// A version of LLVM that may read the module, and aligns those integers differently.
    pub i128_changes_in: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The distance between neighbours in an array.
    pub size: u64,
    pub align: u64,
    /// Whether the size or a field's offset depends on the version of LLVM.
    pub varies: bool,
    nesting: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TypeLayouts {
    pub data_layout: DataLayout,
    /// Each named struct, with the literal struct that has its fields unless it is still opaque.
    pub structs: IndexMap<Type, Option<(Type, Layout)>>,
}

impl TypeLayouts {
    /// The fields of a literal or a named struct, and whether it is packed.
    pub fn fields(&self, ty: Type) -> Option<(&'static [Type], bool)> {
        match ty.kind() {
            TypeKind::Struct { fields, packed } => Some((fields, packed)),
            TypeKind::Named(_) => self.fields(self.structs.get(&ty)?.as_ref()?.0),
            _ => None,
        }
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

    pub fn layout(&self, ty: Type) -> Checked<Layout> {
        let DataLayout { pointer_bytes, i128_align, .. } = self.data_layout;
        let natural = |bits: u64| {
            let size = bits.div_ceil(8).next_power_of_two();
            Layout { size, align: size, varies: false, nesting: 0 }
        };
        let bits = |scalar: Type| scalar.bits().map_or(pointer_bytes * 8, u64::from);
        let layout = match ty.kind() {
            TypeKind::Int(65..) => Layout { align: i128_align, ..natural(128) },
            TypeKind::Vector { element, lanes } => natural(bits(element) * u64::from(lanes)),
            TypeKind::Array { element, len } => {
                let element = self.layout(element)?;
                let size = element.size.saturating_mul(len);
                Layout { size, nesting: element.nesting + 1, ..element }
            }
            TypeKind::Struct { fields, packed } => self.place_fields(fields, packed)?.1,
            TypeKind::Named(_) => match self.structs.get(&ty) {
                Some(&Some((_, layout))) => layout,
                _ => bail!("{ty} has no size until set_fields gives it fields"),
            },
            _ if ty.is_first_class() => natural(bits(ty)),
            _ => bail!("{ty} has no size"),
        };
        ensure!(layout.size <= MAX_BYTES, "{ty} takes more than 2^60 bytes");
        ensure!(layout.nesting <= MAX_NESTING, "{ty} nests more than {MAX_NESTING} deep");
        Ok(layout)
    }

    /// Lays out a struct, and gives the offset of each field too.
    pub fn place_fields(&self, fields: &[Type], packed: bool) -> Checked<(Vec<u64>, Layout)> {
        let mut offsets = Vec::with_capacity(fields.len());
        let mut whole = Layout { size: 0, align: 1, varies: false, nesting: 1 };
        for &ty in fields {
            let field = self.layout(ty)?;
            let align = if packed { 1 } else { field.align };
            let offset = whole.size.next_multiple_of(align);
            offsets.push(offset);
            whole.size = (offset + field.size).min(MAX_BYTES + 1);
            whole.align = whole.align.max(align);
            whole.nesting = whole.nesting.max(field.nesting + 1);
            whole.varies |= field.varies || !packed && self.alignment_varies(ty);
        }
        Ok((offsets, Layout { size: whole.size.next_multiple_of(whole.align), ..whole }))
    }

    fn alignment_varies(&self, ty: Type) -> bool {
        match ty.kind() {
            TypeKind::Array { element, .. } => self.alignment_varies(element),
            _ => ty.bits() > Some(64) && self.data_layout.i128_changes_in.is_some(),
        }
    }
}
