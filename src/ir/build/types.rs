//! Named structs, the sizes of types, and the check of each type that a user names.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::module::Module;
use crate::ir::data::*;

/// A tag of its own for every module would fill the process's table of types, so they take turns.
fn next_tag() -> u8 {
    static MODULES: AtomicU8 = AtomicU8::new(0);
    MODULES.fetch_add(1, Relaxed) % 16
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
        let taken = &mut self.tables.borrow_mut().struct_names;
        let types = &mut self.data.borrow_mut().types;
        let tag = *types.tag.get_or_insert_with(next_tag);
        let ty = Type::named(claim_local(name, taken, &mut String::new()), tag);
        types.structs.insert(ty, None);
        ty
    }

    /// Gives a named struct the fields of a [`Type::structure`] or a [`Type::packed`].
    #[track_caller]
    pub fn set_fields(&self, named: Type, fields: Type) {
        self.attempt("set_fields", || {
            self.layout(fields)?;
            let is_literal = matches!(fields.kind(), TypeKind::Struct { .. });
            ensure!(is_literal, "{fields} is no literal struct");
            let types = &mut self.data.borrow_mut().types;
            let own =
                types.namesake(named).ok_or_else(|| format!("{named} is not of this module"))?;
            own.given_fields().into_iter().for_each(|mut given| *given = Some(fields));
            types.remember(fields);
            require!(types.structs[&own].replace(fields).is_none(), "{named} has fields already")
        });
    }

    /// The fields of a literal struct, or of a named one that has been given them.
    pub fn fields(&self, ty: Type) -> Option<&'static [Type]> {
        self.data.borrow().types.fields(ty).map(|(fields, _)| fields)
    }

    /// The bytes from one value of a type to the next in an array.
    #[track_caller]
    pub fn size_of(&self, ty: Type) -> u64 {
        self.attempt("size_of", || self.fixed_layout(ty)).map_or(0, |layout| layout.size)
    }

    /// The alignment that loads and stores of a type assume by default.
    #[track_caller]
    pub fn align_of(&self, ty: Type) -> u64 {
        self.attempt("align_of", || self.layout(ty)).map_or(1, |layout| layout.align)
    }

    /// The bytes from the start of a struct to one of its fields.
    #[track_caller]
    pub fn offset_of(&self, ty: Type, field: u32) -> u64 {
        let offset = self.attempt("offset_of", || {
            self.fixed_layout(ty)?;
            let types = &self.data.borrow().types;
            ensure!(types.fields(ty).is_some(), "{ty} is no struct");
            types.member(ty, field.into())?;
            Ok(types.struct_layout(ty)?.offsets[field as usize])
        });
        offset.unwrap_or(0)
    }

    /// Whether the target stores the highest byte of a number first.
    pub fn is_big_endian(&self) -> bool {
        self.data.borrow().types.data_layout.is_big_endian
    }

    /// Checks that a type is valid in this module, and notes the line that first uses it.
    #[track_caller]
    pub(crate) fn check_type(&self, ty: Type) -> Checked {
        let is_everywhere = ty.is_int() || ty == F32 || ty == F64;
        if is_everywhere || self.data.borrow().used_types.contains_key(&ty) {
            return Ok(());
        }
        let known = self.data.borrow().types.namesake(ty).is_some();
        match ty.kind() {
            TypeKind::Invalid(reason) => bail!("{reason}"),
            TypeKind::Named(_) => ensure!(known, "{ty} belongs to another module"),
            _ => {}
        }
        for part in ty.kind().parts() {
            self.check_type(part)?;
        }
        if matches!(ty.kind(), TypeKind::Struct { .. }) {
            self.data.borrow_mut().types.remember(ty);
        }
        if self.error().is_none() {
            self.data.borrow_mut().used_types.insert(ty, self.caller());
        }
        Ok(())
    }

    /// Checks that values of a type can exist in this module.
    pub(super) fn layout(&self, ty: Type) -> Checked<Layout> {
        self.check_type(ty)?;
        self.data.borrow().types.layout(ty)
    }

    /// A layout that every LLVM of the target agrees on.
    fn fixed_layout(&self, ty: Type) -> Checked<Layout> {
        let layout = self.layout(ty)?;
        let changes_in = self.data.borrow().types.data_layout.i128_changes_in;
        if let Some(llvm) = changes_in.filter(|_| layout.varies) {
            bail!("LLVM {llvm} changed the layout of {ty}: state with_llvm({llvm}), or pack it");
        }
        Ok(layout)
    }
}
