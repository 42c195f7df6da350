//! Values that are used before they are built, or that get a second definition. Both serve a program
//! that translates another IR line by line.

use super::builder::Builder;
use super::draft::{Cursor, Draft};
use super::module::Module;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::check_is;

impl Module {
    /// The same pointer as another pointer type of its address space. Unlike a cast, this builds no
    /// instruction and no constant.
    #[track_caller]
    pub fn retype_pointer(&self, pointer: Value, ty: Type) -> Value {
        self.build("retype_pointer", || {
            ensure!(ty.is_pointer(), "{ty} is no pointer");
            self.check_type(ty).and(check_is(pointer.ty, ty)).map(|()| Value { ty, ..pointer })
        })
    }
}

/// # Forward references
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// module.function("f", I32, [I32], |b, [x]| {
///     let (last, first, square) = (b.block("last"), b.block("first"), b.placeholder(I32));
///     b.br(first);
///     b.position_at_end(last);
///     b.ret(square);
///     b.position_at_end(first);
///     b.replace_placeholder(square, b.mul(x, x));
///     b.br(last);
/// });
/// assert!(module.finish()?.to_string().contains("last:\n  ret i32 %1\nfirst:\n  %1 = mul"));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Builder<'_> {
    /// Stands for a value that is built later.
    #[track_caller]
    pub fn placeholder(&self, ty: Type) -> Value {
        self.build("placeholder", || {
            self.check_type(ty)?;
            let (block, last) = (BlockId::ENTRY, self.last.get());
            let before = self.draft.borrow().blocks[block].first;
            let value = self.emit_at(Cursor { block, before }, Op::Placeholder, ty)?;
            self.draft.borrow_mut().placeholders.extend(self.last.replace(last));
            Ok(value)
        })
    }

    /// Gives every user of a [`placeholder`](Self::placeholder) the value that it stood for.
    #[track_caller]
    pub fn replace_placeholder(&self, placeholder: Value, value: Value) {
        self.attempt("replace_placeholder", || {
            let id = self.inst_id(placeholder.into())?;
            check_is(self.own(value)?.ty, placeholder.ty)?;
            let mut draft = self.draft.borrow_mut();
            let is_open = draft.insts.op(id) == Op::Placeholder
                && draft.resolve(placeholder.at) == placeholder.at;
            ensure!(is_open, "the value is no placeholder, or has been replaced already");
            ensure!(
                draft.resolve(value.at) != placeholder.at,
                "a placeholder cannot stand for itself"
            );
            draft.replace(id, value.at);
            Ok(())
        });
    }

    /// A copy of a value that is defined here, so that its uses are checked to come after this point.
    /// It does not reach the text: its users get the value itself.
    #[track_caller]
    pub fn rebind(&self, value: Value) -> Value {
        self.build("rebind", || {
            let copy = self.emit(Op::Freeze, value.ty, &[value])?;
            self.draft.borrow_mut().copies.extend(self.last.get());
            Ok(copy)
        })
    }
}

pub(super) fn check_placeholders(data: &ModuleData, draft: &Draft) -> Blamed {
    let open = draft.placeholders.iter().find(|&&id| !draft.is_replaced(id));
    open.map_or(Ok(()), |&id| Err(data.blame(draft.insts.get(id), "it was never replaced".into())))
}

/// Has the users of each copy get the original. Tells whether there were any.
pub(super) fn dissolve_copies(draft: &mut Draft) -> bool {
    let copies = std::mem::take(&mut draft.copies);
    for &copy in &copies {
        // Only in unreachable code can copies form a cycle.
        let original = draft.shorten(draft.insts.get(copy).operands[0]);
        if original != Ref::Local(copy) {
            draft.replace(copy, original);
        }
    }
    copies.iter().for_each(|&copy| _ = draft.shorten(Ref::Local(copy)));
    draft.names.retain(|it| copies.binary_search(&it.0).is_err());
    !copies.is_empty()
}
