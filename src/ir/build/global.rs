//! Global variables.

use super::module::Module;
use super::operand::Operand;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::target::Feature;

/// The description of a global variable, for [`Module::global`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Global {
    ty: Type,
    initializer: Option<Value>,
    constant: bool,
    linkage: Linkage,
    align: Option<u64>,
    space: Option<AddressSpace>,
    section: Option<String>,
    thread_local: Option<ThreadLocal>,
    is_externally_initialized: bool,
}

impl Global {
    /// A variable that starts with a constant value.
    pub fn new(initializer: Value) -> Global {
        Global { initializer: Some(initializer), ..Global::declared(initializer.ty) }
    }

    /// A variable that another module defines, unless [`Module::set_initializer`] does.
    pub fn declared(ty: Type) -> Global {
        Global {
            ty,
            initializer: None,
            constant: false,
            linkage: Linkage::External,
            align: None,
            space: None,
            section: None,
            thread_local: None,
            is_externally_initialized: false,
        }
    }

    /// Promises that nothing writes to it.
    pub fn constant(self) -> Global {
        Global { constant: true, ..self }
    }

    /// Sets the linkage, which is external by default.
    pub fn linkage(self, linkage: Linkage) -> Global {
        Global { linkage, ..self }
    }

    /// Sets the alignment in bytes, which is the type's own by default.
    pub fn align(self, bytes: u64) -> Global {
        Global { align: Some(bytes), ..self }
    }

    /// Sets the address space, which by default is global on a GPU and generic on a CPU.
    pub fn address_space(self, space: AddressSpace) -> Global {
        Global { space: Some(space), ..self }
    }

    /// Puts it in a section of the object file. GPUs have none.
    pub fn section(self, name: &str) -> Global {
        Global { section: Some(name.to_owned()), ..self }
    }

    /// Gives each thread of a CPU a copy of its own.
    pub fn thread_local(self, model: ThreadLocal) -> Global {
        Global { thread_local: Some(model), ..self }
    }

    /// Says that its value may be replaced before any code runs, as a host does to a GPU's variable.
    pub fn externally_initialized(self) -> Global {
        Global { is_externally_initialized: true, ..self }
    }
}

pub(super) fn check_section(name: &str) -> Checked {
    let plain = |c: u8| c.is_ascii_alphanumeric() || b"_.,$".contains(&c);
    require!(!name.is_empty() && name.bytes().all(plain), "{name:?} is no section")
}

impl Module {
    /// Adds a global variable, and gives its address. An empty name makes a new symbol each time.
    ///
    /// ```
    /// use llscribe::{Global, Linkage, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.global("count", Global::new(module.i32(7)).linkage(Linkage::Internal));
    /// assert!(module.finish()?.to_string().contains("@count = internal global i32 7, align 4"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn global(&self, name: &str, global: Global) -> Value {
        self.build("global", || {
            ensure!(self.lookup(name).is_none(), "the name `{name}` is taken");
            let global = self.check_global(global)?;
            let global = GlobalData { symbol: self.claim_symbol(name)?, ..global };
            let id = self.data.borrow_mut().globals.add(global);
            Ok(self.register(name, Ref::Global(id)))
        })
    }

    /// All but the symbol.
    pub(super) fn check_global(&self, global: Global) -> Checked<GlobalData> {
        let Global {
            ty, initializer, constant, linkage, align, space, section, thread_local, ..
        } = global;
        let usual = self.target().is_gpu().then_some(AddressSpace::GLOBAL);
        let space = space.or(usual).unwrap_or(self.data.borrow().types.data_layout.global_space);
        section.as_deref().map_or(Ok(()), check_section).and(self.check_linkage(linkage))?;
        thread_local.map_or(Ok(()), |_| self.target().require(Feature::ThreadLocals))?;
        let align = Align::new(align.unwrap_or(self.layout(ty)?.align))?;
        self.check_type(ty.ptr_in(space))?;
        initializer.map_or(Ok(()), |value| self.check_constant(value))?;
        let initializer = initializer.map(|value| value.at);
        Ok(GlobalData {
            symbol: String::new(),
            ty,
            initializer,
            constant,
            linkage,
            align,
            space,
            section,
            thread_local,
            is_externally_initialized: global.is_externally_initialized,
            is_alias: false,
            caller: self.caller(),
        })
    }

    /// The address of the global that was given this name.
    pub fn get_global(&self, name: &str) -> Option<Value> {
        self.lookup(name).filter(|address| matches!(address.at, Ref::Global(_)))
    }

    /// Defines a [`Global::declared`] variable, whose value may thus hold its own address.
    #[track_caller]
    pub fn set_initializer(&self, global: Value, value: impl Into<Operand>) {
        self.attempt("set_initializer", || {
            self.check_constant(global)?;
            let Ref::Global(id) = global.at else {
                bail!("the {} is not the address of a global", global.ty);
            };
            let ty = self.data.borrow().globals[id].ty;
            let value = self.constant_operand(value.into(), ty)?;
            let GlobalData { initializer, symbol, .. } = &mut self.data.borrow_mut().globals[id];
            require!(initializer.replace(value.at).is_none(), "`{symbol}` has a value already")
        });
    }

    /// A generic `i8*` to a private constant copy of `text` with a NUL after it. Equal strings share one.
    #[track_caller]
    pub fn c_string(&self, text: impl AsRef<[u8]>) -> Value {
        let bytes = self.const_data(I8, &[text.as_ref(), &[0]].concat());
        if let Some(&known) = self.tables.borrow().strings.get(&bytes.at) {
            return known;
        }
        let address = self.global("", Global::new(bytes).constant().linkage(Linkage::Private));
        let string = self.const_pointer_cast(address, I8.ptr());
        self.tables.borrow_mut().strings.insert(bytes.at, string);
        string
    }

    /// Gives a global a new type and no value. Code may hold only casts of its address.
    pub(crate) fn resize_global(&self, address: Value, ty: Type) {
        if let (Ref::Global(id), undefined) = (address.at, self.undef(ty)) {
            let global = &mut self.data.borrow_mut().globals[id];
            (global.ty, global.initializer) = (ty, Some(undefined.at));
        }
    }
}
