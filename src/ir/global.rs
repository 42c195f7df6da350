//! Global variables.

use super::constant::Constant;
use super::error::{Origin, ensure};
use super::module::{Contents, Item, Module};
use super::opcode::keywords;
use super::operand::Operand;
use super::types::{AddressSpace, I8, Type};
use super::value::{Ref, Value};

keywords! {
    /// Who else can see a function or a global, and what happens if they define it too.
    Linkage {
        /// Other modules can use it. With no definition, another module provides it.
        External = "external",
        /// Only this module can use it.
        Internal = "internal",
        /// Like `Internal`, and it stays out of the symbol table.
        Private = "private",
        /// Another module's definition may replace it.
        Weak = "weak",
        /// Other modules may hold equivalent definitions.
        WeakOdr = "weak_odr",
        /// Like `Weak`, and it may be dropped if unused.
        LinkOnce = "linkonce",
        /// Like `WeakOdr`, and it may be dropped if unused.
        LinkOnceOdr = "linkonce_odr",
    }
}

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
}

#[derive(Clone, Debug)]
pub(crate) struct GlobalData {
    pub symbol: String,
    pub ty: Type,
    pub initializer: Option<Ref>,
    pub constant: bool,
    pub linkage: Linkage,
    pub align: u64,
    pub space: AddressSpace,
    pub section: Option<String>,
    pub origin: Origin,
}

/// The logarithm of an alignment that LLVM accepts.
#[inline(never)]
pub(crate) fn log2_align(bytes: u64) -> Result<u8, String> {
    ensure!(
        bytes.is_power_of_two() && bytes <= 1 << 29,
        "an alignment is a power of two up to 2^29, not {bytes}"
    );
    Ok(bytes.ilog2() as u8)
}

impl Contents {
    /// The symbol whose address a constant is.
    #[inline(never)]
    pub(crate) fn symbol_at(&self, address: Ref) -> Option<&str> {
        match *self.constants.get(address)? {
            Constant::Global(index) => Some(&self.globals[index as usize].symbol),
            Constant::Function(index) => Some(&self.functions[index as usize].symbol),
            _ => None,
        }
    }

    fn check_initializer(&self, space: AddressSpace, value: Value) -> Result<(), String> {
        let undefined = matches!(self.constants.get(value.at), Some(Constant::Undef));
        ensure!(
            undefined || !self.target.is_gpu() || space != AddressSpace::SHARED,
            "shared memory cannot have an initial value: give it undef, and store to it"
        );
        Ok(())
    }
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
    #[inline(never)]
    #[track_caller]
    pub fn global(&self, name: &str, global: Global) -> Value {
        self.value("global", self.add_global(name, global, self.origin()))
    }

    /// The address of the global that was given this name.
    pub fn get_global(&self, name: &str) -> Option<Value> {
        if let Item::Global(address) = self.item(name)? { Some(address) } else { None }
    }

    /// Defines a [`Global::declared`] variable, whose value may thus hold its own address.
    #[track_caller]
    pub fn set_initializer(&self, global: Value, value: impl Into<Operand>) {
        let set = self.global_index(global).and_then(|index| {
            let data = self.contents.borrow().globals[index].clone();
            ensure!(data.initializer.is_none(), "`{}` has a value already", data.symbol);
            let value = self.constant_operand(value.into(), data.ty)?;
            let mut contents = self.contents.borrow_mut();
            contents.check_initializer(data.space, value)?;
            contents.globals[index].initializer = Some(value.at);
            Ok(())
        });
        self.checked("set_initializer", set);
    }

    /// A generic `i8*` to a private constant copy of `text` with a NUL after it.
    #[track_caller]
    pub fn c_string(&self, text: impl AsRef<[u8]>) -> Value {
        self.private_string(text.as_ref())
    }

    #[inline(never)]
    #[track_caller]
    fn private_string(&self, text: &[u8]) -> Value {
        let mut bytes = text.to_vec();
        bytes.push(0);
        let data = Global::new(self.const_data(I8, &bytes));
        let address = self.global("", data.constant().linkage(Linkage::Private));
        self.const_pointer_cast(address, I8.ptr())
    }

    /// Gives a global a new type and no value. Code may hold only casts of its address.
    pub(crate) fn resize_global(&self, address: Value, ty: Type) {
        let (Ok(index), undefined) = (self.global_index(address), self.undef(ty)) else { return };
        let contents = &mut *self.contents.borrow_mut();
        let global = &mut contents.globals[index];
        (global.ty, global.initializer) = (ty, Some(undefined.at));
        contents.constants.retype(address.at, ty.ptr_in(global.space));
    }

    fn global_index(&self, address: Value) -> Result<usize, String> {
        self.check_constant(address)?;
        match self.contents.borrow().constants.get(address.at) {
            Some(&Constant::Global(index)) => Ok(index as usize),
            _ => Err(format!("the {} is not the address of a global", address.ty)),
        }
    }

    fn add_global(&self, name: &str, global: Global, origin: Origin) -> Result<Value, String> {
        let Global { ty, initializer, constant, linkage, align, space, section } = global;
        let gpu = self.target().is_gpu();
        let space = space.unwrap_or(if gpu { AddressSpace::GLOBAL } else { AddressSpace::GENERIC });
        ensure!(self.item(name).is_none(), "the name `{name}` is taken");
        ensure!(
            !gpu || [1, 3, 4].contains(&space.0),
            "a GPU's globals are in global, shared or constant memory"
        );
        if let Some(section) = &section {
            ensure!(!gpu, "PTX has no sections");
            let plain = |c: u8| c.is_ascii_alphanumeric() || b"_.,$".contains(&c);
            ensure!(!section.is_empty() && section.bytes().all(plain), "{section:?} is no section");
        }
        let mut contents = self.contents.borrow_mut();
        let align = align.unwrap_or(contents.check_sized(ty)?.align);
        log2_align(align)?;
        contents.check_type(ty.ptr_in(space))?;
        if let Some(value) = initializer {
            self.check_constant(value)?;
            contents.check_initializer(space, value)?;
        }
        let symbol = self.claim_symbol(name)?;
        let (index, initializer) = (contents.globals.len() as u32, initializer.map(|v| v.at));
        let at = contents.constants.push(ty.ptr_in(space), Constant::Global(index));
        let address = Value { owner: self.owner, ty: ty.ptr_in(space), at };
        let data = GlobalData {
            symbol,
            ty,
            initializer,
            constant,
            linkage,
            align,
            space,
            section,
            origin,
        };
        contents.globals.push(data);
        contents.add_item(name, Item::Global(address));
        Ok(address)
    }
}
