//! What a module tells the linker and the loader: visibility, comdats, aliases, sections, and the
//! symbols that run or stay although no code names them.

use std::cell::RefMut;

use super::global::check_section;
use super::module::Module;
use super::value::{Function, Value};
use crate::ir::data::*;
use crate::ir::target::Feature;

/// # Linking
///
/// A *symbol* is a [`Function`], or the address that `global` or `alias` gave.
///
/// ```
/// use llscribe::linking::{Comdat, Visibility};
/// use llscribe::{I32, Linkage, Module, Target};
///
/// let module = Module::new("demo", Target::from_triple("x86_64-unknown-linux-gnu"));
/// let inline = module.function("twice", I32, [I32], |b, [x]| b.add(x, x));
/// module.set_linkage(inline, Linkage::LinkOnceOdr);
/// module.set_visibility(inline, Visibility::Hidden);
/// module.set_comdat(inline, "twice", Comdat::Any);
/// let text = module.finish()?.to_string();
/// assert!(text.contains("define linkonce_odr hidden i32 @twice(i32 %0) comdat($twice) {"));
/// # Ok::<(), llscribe::Error>(())
/// ```
impl Module {
    /// Says whether other libraries can reach a symbol.
    #[track_caller]
    pub fn set_visibility(&self, symbol: impl Into<Value>, visibility: Visibility) {
        let symbol = symbol.into();
        self.attempt("set_visibility", || {
            self.properties(symbol).map(|mut it| it.visibility = visibility)
        });
    }

    /// Promises that a symbol is defined in the same library or executable as this module.
    #[track_caller]
    pub fn set_dso_local(&self, symbol: impl Into<Value>) {
        let symbol = symbol.into();
        self.attempt("set_dso_local", || self.properties(symbol).map(|mut it| it.dso_local = true));
    }

    /// Promises that only a symbol's contents matter, and not its address.
    #[track_caller]
    pub fn set_unnamed_addr(&self, symbol: impl Into<Value>, scope: UnnamedAddr) {
        let symbol = symbol.into();
        self.attempt("set_unnamed_addr", || {
            self.properties(symbol).map(|mut it| it.unnamed_addr = Some(scope))
        });
    }

    /// Imports a symbol from a DLL, or exports it from one.
    #[track_caller]
    pub fn set_dll_storage(&self, symbol: impl Into<Value>, storage: DllStorage) {
        let symbol = symbol.into();
        self.attempt("set_dll_storage", || {
            self.target().require(Feature::DllStorage)?;
            self.properties(symbol).map(|mut it| it.dll_storage = Some(storage))
        });
    }

    /// Puts a definition in the comdat of this name, whose members the linker keeps or drops together.
    #[track_caller]
    pub fn set_comdat(&self, symbol: impl Into<Value>, name: &str, kind: Comdat) {
        let symbol = symbol.into();
        self.attempt("set_comdat", || {
            self.target().check_comdat(kind)?;
            ensure!(!name.is_empty(), "the name is empty");
            self.properties(symbol)?.comdat = Some(name.to_owned());
            let data = &mut *self.data.borrow_mut();
            let is_alias = matches!(symbol.at, Ref::Global(id) if data.globals[id].is_alias);
            ensure!(!is_alias, "an alias is in the comdat of what it stands for");
            let known = *data.comdats.entry(name.to_owned()).or_insert(kind);
            require!(known == kind, "the comdat `{name}` is of the kind {}", known.keyword())
        });
    }

    /// Puts a function in a section of the object file.
    #[track_caller]
    pub fn set_section(&self, function: Function, name: &str) {
        self.attempt("set_section", || {
            self.target().require(Feature::FunctionSections).and(check_section(name))?;
            self.properties(function.into()).map(|mut it| it.section = Some(name.to_owned()))
        });
    }

    /// Aligns the code of a function to so many bytes.
    #[track_caller]
    pub fn set_alignment(&self, function: Function, bytes: u64) {
        self.attempt("set_alignment", || {
            let align = Align::new(bytes)?;
            self.properties(function.into()).map(|mut it| it.align = Some(align))
        });
    }

    /// Adds a further symbol for a constant address within a definition of this module, and gives
    /// that symbol's address.
    #[track_caller]
    pub fn alias(&self, name: &str, address: impl Into<Value>, linkage: Linkage) -> Value {
        let address = address.into();
        self.build("alias", || {
            self.target().require(Feature::Aliases).and(self.check_constant(address))?;
            ensure!(self.lookup(name).is_none(), "the name `{name}` is taken");
            let (symbol, own) = (self.claim_symbol(name)?, self.handle(address.at).ty);
            let mut data = self.data.borrow_mut();
            let (Some(base), Some(space)) = (data.base_symbol(address.at), own.address_space())
            else {
                bail!("the {} is no address within a function or a global", address.ty);
            };
            let thread_local =
                if let Ref::Global(id) = base { data.globals[id].thread_local } else { None };
            let pointee = (own.pointee().unwrap_or(I8), space);
            let alias = GlobalData::alias(symbol, pointee, address.at, self.caller());
            let id = data.globals.add(GlobalData { linkage, thread_local, ..alias });
            drop(data);
            Ok(self.register(name, Ref::Global(id)))
        })
    }

    /// Has a `void ()` function run before `main`. Lower priorities run first, and C++ uses 65,535.
    /// It is left out if the linker drops the symbol `along_with`.
    #[track_caller]
    pub fn add_constructor(&self, function: Function, priority: u16, along_with: Option<Value>) {
        self.attempt("add_constructor", || {
            self.add_to_startup(CONSTRUCTORS, function, priority, along_with)
        });
    }

    /// Like [`add_constructor`](Self::add_constructor), for the end of the program. Higher priorities
    /// run first.
    #[track_caller]
    pub fn add_destructor(&self, function: Function, priority: u16, along_with: Option<Value>) {
        self.attempt("add_destructor", || {
            self.add_to_startup(DESTRUCTORS, function, priority, along_with)
        });
    }

    /// Keeps `opt`, llc and the linker from dropping a symbol that nothing seems to use: `llvm.used`.
    #[track_caller]
    pub fn mark_used(&self, symbol: impl Into<Value>) {
        let symbol = symbol.into();
        self.attempt("mark_used", || self.add_to_used(USED, symbol));
    }

    /// Like [`mark_used`](Self::mark_used), but the linker may drop it: `llvm.compiler.used`.
    #[track_caller]
    pub fn mark_compiler_used(&self, symbol: impl Into<Value>) {
        let symbol = symbol.into();
        self.attempt("mark_compiler_used", || self.add_to_used(COMPILER_USED, symbol));
    }

    /// Adds assembly outside any function. The caller vouches for it.
    pub fn add_assembly(&self, text: &str) {
        self.data.borrow_mut().top_level_assembly.extend(text.lines().map(str::to_owned));
    }

    pub(crate) fn properties(&self, symbol: Value) -> Checked<RefMut<'_, Properties>> {
        let (address, caller) = (self.symbol_address(symbol)?, self.caller());
        let mut properties =
            RefMut::map(self.data.borrow_mut(), |data| data.properties.entry(address).or_default());
        properties.caller = Some(caller);
        Ok(properties)
    }

    fn symbol_address(&self, symbol: Value) -> Checked<Ref> {
        self.check_constant(symbol)?;
        let data = self.data.borrow();
        let address = if let Some(&Constant::PointerCast(it)) = data.constant(symbol.at) {
            it
        } else {
            symbol.at
        };
        ensure!(
            data.symbol(address).is_some(),
            "the {} is no function, global or alias",
            symbol.ty
        );
        let is_intrinsic = data.function(address).is_some_and(|it| it.intrinsic.is_some());
        require!(!is_intrinsic, "an intrinsic is no symbol").map(|()| address)
    }

    fn add_to_used(&self, list: &'static str, symbol: Value) -> Checked {
        let element = self.const_pointer_cast(self.handle(self.symbol_address(symbol)?), I8.ptr());
        self.data.borrow_mut().lists.entry(list).or_default().push(element.at);
        Ok(())
    }

    fn add_to_startup(
        &self,
        list: &'static str,
        function: Function,
        priority: u16,
        along_with: Option<Value>,
    ) -> Checked {
        self.target().require(Feature::Constructors)?;
        let (ty, address) = (self.function_data(function)?.ty, Value::from(function));
        ensure!(ty == Type::function(VOID, &[]), "the function must be void (), not {ty}");
        let key = match along_with {
            Some(symbol) => {
                self.const_pointer_cast(self.handle(self.symbol_address(symbol)?), I8.ptr())
            }
            None => self.zero(I8.ptr()),
        };
        let entry = self
            .const_aggregate(Type::structure(&[I32, address.ty, key.ty]), (priority, address, key));
        self.data.borrow_mut().lists.entry(list).or_default().push(entry.at);
        Ok(())
    }
}
