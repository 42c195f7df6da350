//! Named structs, and the size and alignment of types on the target.

use super::error::{bail, ensure};
use super::module::{Contents, Module};
use super::names;
use super::types::{AddressSpace, BF16, Type, TypeKind};

const MAX_BYTES: u64 = 1 << 60;
const MAX_VALUE_BYTES: u64 = 1 << 15;
const MAX_NESTING: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The distance between neighbours in an array.
    pub size: u64,
    pub align: u64,
    /// Whether LLVM versions that the target allows disagree about the size or a field's offset.
    unsettled: bool,
    nesting: u32,
}

impl Layout {
    /// Checks that a type is small enough for llc, which gives each member a register.
    #[inline]
    pub(super) fn check_value_size(&self, ty: Type) -> Result<(), String> {
        ensure!(self.size <= MAX_VALUE_BYTES, "{ty} is too large for a value: use memcpy");
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct NamedStruct {
    pub ty: Type,
    /// The literal struct with the same fields, unless it is still opaque.
    pub body: Option<(Type, Layout)>,
}

impl Contents {
    #[inline(never)]
    fn named_struct(&self, ty: Type) -> Option<&NamedStruct> {
        Some(&self.structs[self.struct_index(ty)?])
    }

    fn struct_index(&self, ty: Type) -> Option<usize> {
        Some(self.struct_indices.find(ty, &|index| self.structs[index as usize].ty == ty)? as usize)
    }

    /// The fields of a literal or a named struct, and whether it is packed.
    #[inline(never)]
    pub(crate) fn fields(&self, ty: Type) -> Option<(&'static [Type], bool)> {
        match ty.kind() {
            TypeKind::Struct { fields, packed } => Some((fields, packed)),
            TypeKind::Named(_) => self.fields(self.named_struct(ty)?.body?.0),
            _ => None,
        }
    }

    /// The type of a struct's field, an array's element or a vector's lane.
    #[inline(never)]
    pub(crate) fn member(&self, ty: Type, index: u64) -> Result<Type, String> {
        let (member, count) = match (ty.kind(), self.fields(ty)) {
            (TypeKind::Array { element, len }, _) => (Some(element), len),
            (TypeKind::Vector { element, lanes }, _) => (Some(element), lanes.into()),
            (_, Some((fields, _))) => (fields.get(index as usize).copied(), fields.len() as u64),
            _ => bail!("{ty} has no members"),
        };
        match member {
            Some(member) if index < count => Ok(member),
            _ => bail!("{ty} has {count} members, so there is no member {index}"),
        }
    }

    #[inline(never)]
    pub(crate) fn layout(&self, ty: Type) -> Result<Layout, String> {
        let natural = |bytes: u64| {
            let size = bytes.next_power_of_two();
            Layout { size, align: size, unsettled: false, nesting: 0 }
        };
        let layout = match ty.kind() {
            TypeKind::Int(65..) if self.target.i128_realigned_in().is_some() => {
                Layout { align: 8, ..natural(16) }
            }
            TypeKind::Pointer { .. } => natural(self.target.pointer_bytes()),
            TypeKind::Vector { element, lanes } => {
                let bits = element.bits().map_or(self.target.pointer_bytes() * 8, u64::from);
                natural((bits * u64::from(lanes)).div_ceil(8))
            }
            TypeKind::Array { element, len } => {
                let element = self.layout(element)?;
                let size = element.size.saturating_mul(len);
                Layout { size, nesting: element.nesting + 1, ..element }
            }
            TypeKind::Struct { fields, packed } => self.place_fields(fields, packed, |_| ())?,
            TypeKind::Named(_) => match self.named_struct(ty).and_then(|named| named.body) {
                Some((_, layout)) => layout,
                None => bail!("{ty} has no size until set_fields gives it fields"),
            },
            _ => match ty.bits() {
                Some(bits) => natural(bits.div_ceil(8).into()),
                None => bail!("{ty} has no size"),
            },
        };
        ensure!(layout.size <= MAX_BYTES, "{ty} takes more than 2^60 bytes");
        ensure!(layout.nesting <= MAX_NESTING, "{ty} nests more than {MAX_NESTING} deep");
        Ok(layout)
    }

    /// Lays out a struct, and tells `place` the offset of each field.
    pub(crate) fn place_fields(
        &self,
        fields: &[Type],
        packed: bool,
        mut place: impl FnMut(u64),
    ) -> Result<Layout, String> {
        let mut whole = Layout { size: 0, align: 1, unsettled: false, nesting: 1 };
        for &ty in fields {
            let field = self.layout(ty)?;
            let align = if packed { 1 } else { field.align };
            let offset = whole.size.next_multiple_of(align);
            place(offset);
            whole.size = (offset + field.size).min(MAX_BYTES + 1);
            whole.align = whole.align.max(align);
            whole.nesting = whole.nesting.max(field.nesting + 1);
            whole.unsettled |= field.unsettled || !packed && self.has_unsettled_alignment(ty);
        }
        Ok(Layout { size: whole.size.next_multiple_of(whole.align), ..whole })
    }

    fn has_unsettled_alignment(&self, ty: Type) -> bool {
        match ty.kind() {
            TypeKind::Array { element, .. } => self.has_unsettled_alignment(element),
            TypeKind::Int(65..) => {
                self.target.i128_realigned_in().is_some_and(|llvm| llvm < u32::MAX)
            }
            _ => false,
        }
    }

    /// Checks that a type which the caller made is valid in this module and on its target.
    #[inline(never)]
    pub(crate) fn check_type(&self, ty: Type) -> Result<(), String> {
        match ty.kind() {
            TypeKind::Invalid(reason) => return Err(reason.to_owned()),
            TypeKind::BFloat => {
                ensure!(
                    self.target.is_gpu() && self.target.llvm() >= 19,
                    "{BF16} needs Target::nvptx64().with_llvm(19) or later: \
                     otherwise use i16, and convert with the math module"
                );
            }
            TypeKind::Pointer { pointee, space: AddressSpace(space) } => {
                ensure!(
                    !self.target.is_gpu() || [0, 1, 3, 4, 5].contains(&space),
                    "NVPTX has the address spaces 0, 1, 3, 4 and 5, but not {space}"
                );
                self.check_type(pointee)?;
            }
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => {
                self.check_type(element)?;
            }
            TypeKind::Struct { fields, .. } => {
                fields.iter().try_for_each(|&field| self.check_type(field))?;
            }
            TypeKind::Function { result, params, .. } => {
                params.iter().try_for_each(|&param| self.check_type(param))?;
                self.check_type(result)?;
            }
            TypeKind::Named(_) => {
                ensure!(self.named_struct(ty).is_some(), "{ty} belongs to another module");
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks that values of a type which the caller made can exist.
    #[inline(never)]
    pub(crate) fn check_sized(&self, ty: Type) -> Result<Layout, String> {
        self.check_type(ty)?;
        self.layout(ty)
    }
}

impl Module {
    /// A new named struct. It is opaque until [`set_fields`](Self::set_fields), so that its fields
    /// can point to it.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target, Type};
    ///
    /// let module = Module::new("list", Target::nvptx64());
    /// let node = module.named_struct("Node");
    /// module.set_fields(node, Type::structure(&[I32, node.ptr()]));
    /// assert_eq!(module.size_of(node), 16);
    /// assert!(module.finish()?.to_string().contains("%Node = type { i32, %Node* }"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    pub fn named_struct(&self, name: &str) -> Type {
        let mut contents = self.contents.borrow_mut();
        let mut legal = String::new();
        names::push_local(&mut legal, name);
        contents.struct_names.claim(&mut legal, '.');
        let (ty, index) = (Type::named(&legal), contents.structs.len() as u32);
        contents.struct_indices.find_or_add(ty, index, &|_| false);
        contents.structs.push(NamedStruct { ty, body: None });
        ty
    }

    /// Gives a named struct the fields of a [`Type::structure`] or a [`Type::packed`].
    #[track_caller]
    pub fn set_fields(&self, named: Type, fields: Type) {
        let mut contents = self.contents.borrow_mut();
        let set = contents.check_sized(fields).and_then(|layout| {
            ensure!(
                matches!(fields.kind(), TypeKind::Struct { .. }),
                "{fields} is no literal struct"
            );
            let Some(index) = contents.struct_index(named) else {
                bail!("{named} is no struct of this module")
            };
            let body = &mut contents.structs[index].body;
            ensure!(body.is_none(), "{named} has fields already");
            *body = Some((fields, layout));
            Ok(())
        });
        self.checked("set_fields", set);
    }

    /// The bytes from one value of a type to the next in an array.
    #[track_caller]
    pub fn size_of(&self, ty: Type) -> u64 {
        self.checked("size_of", self.settled_layout(ty)).map_or(0, |layout| layout.size)
    }

    /// The alignment that loads and stores of a type assume by default.
    #[track_caller]
    pub fn align_of(&self, ty: Type) -> u64 {
        let layout = self.contents.borrow().check_sized(ty);
        self.checked("align_of", layout).map_or(1, |layout| layout.align)
    }

    /// The bytes from the start of a struct to one of its fields.
    #[track_caller]
    pub fn offset_of(&self, ty: Type, field: u32) -> u64 {
        let offset = self.settled_layout(ty).and_then(|_| {
            let contents = self.contents.borrow();
            let Some((fields, packed)) = contents.fields(ty) else { bail!("{ty} is no struct") };
            contents.member(ty, field.into())?;
            let mut last = 0;
            contents.place_fields(&fields[..=field as usize], packed, |offset| last = offset)?;
            Ok(last)
        });
        self.checked("offset_of", offset).unwrap_or(0)
    }

    fn settled_layout(&self, ty: Type) -> Result<Layout, String> {
        let layout = self.contents.borrow().check_sized(ty)?;
        let llvm = self.target().i128_realigned_in().unwrap_or(0);
        ensure!(
            !layout.unsettled,
            "LLVM {llvm} changed the layout of {ty}: state with_llvm({llvm}), or pack the struct"
        );
        Ok(layout)
    }
}
