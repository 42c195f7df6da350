//! What a linker needs: to ask what a name stands for, and to let another definition take its place.

use super::global::Global;
use super::module::Module;
use super::value::{Function, Value};
use crate::ir::data::*;

/// What a module holds under a name, from [`Module::get_symbol`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Symbol {
    /// The address of the function, global or alias.
    pub address: Value,
    /// Its linkage.
    pub linkage: Linkage,
    /// Whether it has a body or a value.
    pub is_defined: bool,
    /// The line that declared it.
    pub origin: FileLine,
}

/// # Resolving symbols
impl Module {
    /// The function, global or alias that was given this name.
    pub fn get_symbol(&self, name: &str) -> Option<Symbol> {
        let (address, data) = (self.lookup(name)?, self.data.borrow());
        let (linkage, is_defined, caller) = match (address.at, data.function(address.at)) {
            (Ref::Global(id), _) => (
                data.globals[id].linkage,
                data.globals[id].initializer.is_some(),
                data.globals[id].caller,
            ),
            (_, function) => function
                .map(|it| (it.linkage, !matches!(it.definition, Definition::Absent), it.caller))?,
        };
        Some(Symbol { address, linkage, is_defined, origin: caller.file_line() })
    }

    /// Gives an internal or private symbol another name, so that its own is free.
    #[track_caller]
    pub fn rename(&self, name: &str, new_name: &str) {
        self.attempt("rename", || {
            let symbol = self.get_symbol(name).ok_or_else(|| format!("there is no `{name}`"))?;
            ensure!(symbol.linkage.is_local(), "other modules can see `{name}`");
            ensure!(
                !new_name.is_empty() && self.lookup(new_name).is_none(),
                "the name `{new_name}` is empty or taken"
            );
            // Whoever takes the old name gets its symbol when the module is finished.
            self.data.borrow_mut().names.swap_remove(name);
            self.register(new_name, symbol.address.at);
            Ok(())
        });
    }

    /// Takes a function's body, attributes and linkage away, so that it can be defined afresh. What
    /// calls it stays.
    #[track_caller]
    pub fn undefine(&self, function: Function) {
        let caller = self.caller();
        let done = self.edit("undefine", function, |it| {
            ensure!(!matches!(it.definition, Definition::Begun), "`{}` is being built", it.symbol);
            ensure!(
                it.body().is_none_or(|it| it.labels.is_empty()),
                "the address of a block of `{}` is taken",
                it.symbol
            );
            (it.definition, it.linkage, it.caller) =
                (Definition::Absent, Linkage::External, caller);
            (it.attributes, it.bounds, it.buffer_sizes, it.dynamic_shared_bytes) =
                Default::default();
            Ok(())
        });
        done.map(|()| self.data.borrow_mut().properties.swap_remove(&function.0.at));
    }

    /// Describes a global afresh, in the same address space. What refers to it stays.
    #[track_caller]
    pub fn replace_global(&self, address: Value, global: Global) {
        self.attempt("replace_global", || {
            let new = self.check_constant(address).and(self.check_global(global))?;
            let data = &mut *self.data.borrow_mut();
            let Ref::Global(id) = address.at else {
                bail!("the {} is not the address of a global", address.ty)
            };
            let old = &mut data.globals[id];
            ensure!(!old.is_alias, "`{}` is an alias", old.symbol);
            ensure!(old.space == new.space, "`{}` is in address space {}", old.symbol, old.space.0);
            *old = GlobalData { symbol: std::mem::take(&mut old.symbol), ..new };
            data.properties.swap_remove(&address.at);
            Ok(())
        });
    }

    /// The named struct of this name.
    pub fn get_struct(&self, name: &str) -> Option<Type> {
        let mut legal = String::new();
        claim_local(name, &mut Namespace::default(), &mut legal);
        let types = &self.data.borrow().types;
        Some(Type::named(&legal, types.tag?)).filter(|it| types.structs.contains_key(it))
    }

    /// The literal struct that a named one has been given.
    pub fn struct_body(&self, named: Type) -> Option<Type> {
        Some(self.data.borrow().types.literal(named)).filter(|&it| it != named)
    }
}
