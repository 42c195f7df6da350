//! Declaring and defining functions.

use std::cell::RefMut;
use std::fmt::Write;

use super::attribute::{Attribute, Attributes, Place};
use super::body::Body;
use super::builder::Builder;
use super::constant::Constant;
use super::error::{Origin, bail, ensure};
use super::global::Linkage;
use super::intrinsic_names::check_intrinsic_name;
use super::module::{Item, Module};
use super::opcode::keywords;
use super::outcome::{Outcome, Params, Values};
use super::print::Mangled;
use super::types::{Type, TypeKind, VOID};
use super::value::Value;

/// A function of a module. It converts to a [`Value`], its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    address: Value,
    index: u32,
}

impl Function {
    pub(crate) const INVALID: Function = Function { address: Value::INVALID, index: 0 };

    /// The function's type.
    pub fn ty(self) -> Type {
        self.address.ty.pointee().unwrap_or(Type::INVALID)
    }

    pub(crate) fn index(self) -> usize {
        self.index as usize
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Value {
        function.address
    }
}

keywords! {
    /// How arguments and results are passed.
    #[derive(Default)]
    Convention {
        /// As C does on the target.
        #[default]
        C = "ccc",
        /// As fast as LLVM can, with no stable interface.
        Fast = "fastcc",
        /// So that a seldom-made call disturbs its caller least.
        Cold = "coldcc",
        /// A GPU kernel, which only the host can launch.
        PtxKernel = "ptx_kernel",
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Definition {
    Absent,
    Begun,
    Sealed(Body),
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionData {
    pub symbol: String,
    pub ty: Type,
    pub linkage: Linkage,
    pub convention: Convention,
    pub attributes: Attributes,
    /// A kernel's entries in `!nvvm.annotations`, such as `maxntidx`.
    pub annotations: Vec<(&'static str, u32)>,
    /// The only grid that a kernel may be launched on, if it has promised one.
    pub grid: Option<[u32; 3]>,
    /// The least dynamic shared memory that a launch which reaches this function must give.
    pub dynamic_shared_bytes: Option<u32>,
    /// For an intrinsic, how much of the symbol is its name without the mangled types.
    pub intrinsic_len: Option<usize>,
    pub definition: Definition,
    pub called: bool,
    pub origin: Origin,
}

impl FunctionData {
    pub fn is_kernel(&self) -> bool {
        self.convention == Convention::PtxKernel
    }

    pub fn body(&self) -> Option<&Body> {
        if let Definition::Sealed(body) = &self.definition { Some(body) } else { None }
    }

    /// The name of an intrinsic without the mangled types, such as `llvm.fabs`.
    pub fn intrinsic(&self) -> Option<&str> {
        Some(&self.symbol[..self.intrinsic_len?])
    }
}

/// The result and the fixed parameters of a function type.
pub(crate) fn signature(ty: Type) -> (Type, &'static [Type]) {
    match ty.kind() {
        TypeKind::Function { result, params, .. } => (result, params),
        _ => (Type::INVALID, &[]),
    }
}

impl Module {
    /// Declares and defines a function. What `body` gives is returned, unless it ends in a
    /// terminator of its own. An empty name makes a new symbol each time.
    ///
    /// ```
    /// use llscribe::{F32, Module, Target};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("mean", F32, [F32, F32], |b, [x, y]| b.fmul(b.fadd(x, y), 0.5));
    /// assert!(module.finish()?.to_string().ends_with(
    ///     "define float @mean(float %0, float %1) {
    /// entry:
    ///   %2 = fadd float %0, %1
    ///   %3 = fmul float %2, 0.5
    ///   ret float %3
    /// }
    /// "
    /// ));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn function<P: Params, R: Outcome>(
        &self,
        name: &str,
        result: Type,
        params: P,
        body: impl FnOnce(&Builder<'_>, P::Values) -> R,
    ) -> R::With<Function> {
        let function = self.declare(name, Type::function(result, params.as_ref()));
        R::wrap(self.build_body(function, params, body).map(|()| function))
    }

    /// Declares a function of a [`Type::function`] or [`Type::variadic`] type, or finds the one
    /// that already has this name and type. It is external unless it is given a body.
    #[inline(never)]
    #[track_caller]
    pub fn declare(&self, name: &str, ty: Type) -> Function {
        let declared = self.add_function(name, ty, None, self.origin());
        self.checked("declare", declared).unwrap_or(Function::INVALID)
    }

    /// Declares an intrinsic that the builder has no method for. `overloads` are mangled onto
    /// `name` as the target's spelling needs.
    ///
    /// The word after `llvm.` is checked, and so is whether a GPU is known to lack it. The caller
    /// vouches for the rest of the name, and for the type.
    ///
    /// ```
    /// use llscribe::{I32, Module, Target, Type};
    ///
    /// let module = Module::new("demo", Target::host());
    /// let lanes = I32.vector(4);
    /// module.declare_intrinsic("llvm.vector.reduce.add", &[lanes], Type::function(I32, &[lanes]));
    /// assert!(module.finish()?.to_string().contains("@llvm.vector.reduce.add.v4i32(<4 x i32>)"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn declare_intrinsic(&self, name: &str, overloads: &[Type], ty: Type) -> Function {
        self.checked("declare_intrinsic", check_intrinsic_name(self.target(), name));
        self.known_intrinsic(name, overloads, ty)
    }

    #[track_caller]
    pub(super) fn known_intrinsic(&self, name: &str, overloads: &[Type], ty: Type) -> Function {
        let mut symbol = name.to_owned();
        for &overload in overloads {
            let _ = write!(symbol, ".{}", Mangled(overload, self.target().opaque_pointers()));
        }
        let declared = self.add_function(&symbol, ty, Some(name.len()), self.origin());
        self.checked("declare_intrinsic", declared).unwrap_or(Function::INVALID)
    }

    /// Gives a declared function its body, as [`function`](Self::function) does.
    #[track_caller]
    pub fn define<R: Outcome>(
        &self,
        function: Function,
        body: impl FnOnce(&Builder<'_>, Vec<Value>) -> R,
    ) -> R::With<()> {
        R::wrap(self.build_body(function, signature(function.ty()).1, body))
    }

    /// The function that was given this name.
    pub fn get_function(&self, name: &str) -> Option<Function> {
        if let Item::Function(function) = self.item(name)? { Some(function) } else { None }
    }

    /// A function's symbol in the text: its name, unless the target cannot spell that.
    #[track_caller]
    pub fn symbol(&self, function: Function) -> String {
        let symbol = self.edit(function, |data| Ok(data.symbol.clone()));
        self.checked("symbol", symbol).unwrap_or_default()
    }

    /// Sets a function's linkage, which is external at first.
    #[track_caller]
    pub fn set_linkage(&self, function: Function, linkage: Linkage) {
        let set = self.edit(function, |data| {
            data.linkage = linkage;
            Ok(())
        });
        self.checked("set_linkage", set);
    }

    /// Sets a function's calling convention, before any call to it. Direct calls follow it.
    #[track_caller]
    pub fn set_convention(&self, function: Function, convention: Convention) {
        let set = self.edit(function, |data| {
            ensure!(!data.called, "`{}` has been called already", data.symbol);
            ensure!(data.intrinsic().is_none(), "`{}` is an intrinsic", data.symbol);
            self.check_convention(convention, data.ty)?;
            data.convention = convention;
            Ok(())
        });
        self.checked("set_convention", set);
    }

    /// Adds an attribute to a function, its result or a parameter.
    #[track_caller]
    pub fn add_attribute(&self, function: Function, place: Place, attribute: Attribute) {
        let taken = self.edit(function, |data| Ok(std::mem::take(&mut data.attributes)));
        let added = taken.and_then(|mut attributes| {
            let mut contents = self.contents.borrow_mut();
            attributes.add(&contents, function.ty(), place, attribute)?;
            contents.functions[function.index()].attributes = attributes;
            Ok(())
        });
        self.checked("add_attribute", added);
    }

    pub(crate) fn check_convention(&self, convention: Convention, ty: Type) -> Result<(), String> {
        let variadic = matches!(ty.kind(), TypeKind::Function { variadic: true, .. });
        ensure!(!variadic || convention == Convention::C, "a variadic function follows C");
        if convention == Convention::PtxKernel {
            ensure!(self.target().is_gpu(), "a kernel needs Target::nvptx64()");
            ensure!(signature(ty).0 == VOID, "a kernel returns void");
        }
        Ok(())
    }

    /// Reads or changes what the module holds about one of its functions.
    pub(crate) fn edit<T>(
        &self,
        function: Function,
        change: impl FnOnce(&mut FunctionData) -> Result<T, String>,
    ) -> Result<T, String> {
        change(&mut *self.function_data(function)?)
    }

    #[inline(never)]
    pub(crate) fn function_data(
        &self,
        function: Function,
    ) -> Result<RefMut<'_, FunctionData>, String> {
        ensure!(function.address.owner == self.owner, "the function belongs to another module");
        Ok(RefMut::map(self.contents.borrow_mut(), |it| &mut it.functions[function.index()]))
    }

    #[track_caller]
    pub(crate) fn build_body<P: Params, R: Outcome>(
        &self,
        function: Function,
        params: P,
        body: impl FnOnce(&Builder<'_>, P::Values) -> R,
    ) -> Result<(), R::Error> {
        let b = self.builder(function);
        let mut values = b.params();
        values.resize(params.as_ref().len(), Value::INVALID);
        b.return_all(&b.completed(body(&b, P::bind(values)))?.to_values());
        Ok(())
    }

    /// What a closure gave. If that is the caller's error, the module can no longer be finished.
    #[track_caller]
    pub(crate) fn completed<R: Outcome>(&self, outcome: R) -> Result<R::Values, R::Error> {
        let result = outcome.into_result();
        if result.is_err() {
            self.fail("a closure returned an error, so its part of the module is missing");
        }
        result
    }

    /// The internal function of this name that the crate's helpers share, built on first use.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn helper_function(
        &self,
        name: &str,
        result: Type,
        params: &[Type],
        body: &dyn Fn(&Builder<'_>, &[Value]) -> Value,
    ) -> Function {
        let _site = self.call_site();
        let name = format!("llscribe.{name}");
        self.get_function(&name).unwrap_or_else(|| {
            let function = self.function(&name, result, params, |b, args| body(b, &args));
            self.set_linkage(function, Linkage::Internal);
            function
        })
    }

    fn add_function(
        &self,
        name: &str,
        ty: Type,
        intrinsic_len: Option<usize>,
        origin: Origin,
    ) -> Result<Function, String> {
        match self.item(name) {
            Some(Item::Function(known)) if known.ty() == ty => return Ok(known),
            Some(Item::Function(known)) => {
                bail!("`{name}` has type {}, not {ty}", known.ty());
            }
            Some(Item::Global(_)) => bail!("`{name}` is a global variable"),
            None => {}
        }
        let mut contents = self.contents.borrow_mut();
        match intrinsic_len {
            Some(_) => contents.check_function_type(ty)?,
            None => contents.check_signature(ty)?,
        }
        let symbol = if intrinsic_len.is_some() { name.into() } else { self.claim_symbol(name)? };
        let index = contents.functions.len() as u32;
        contents.functions.push(FunctionData {
            symbol,
            ty,
            linkage: Linkage::External,
            convention: Convention::C,
            attributes: Attributes::default(),
            annotations: Vec::new(),
            grid: None,
            dynamic_shared_bytes: None,
            intrinsic_len,
            definition: Definition::Absent,
            called: false,
            origin,
        });
        let at = contents.constants.push(ty.ptr(), Constant::Function(index));
        let function = Function { address: Value { owner: self.owner, ty: ty.ptr(), at }, index };
        contents.add_item(name, Item::Function(function));
        Ok(function)
    }
}
