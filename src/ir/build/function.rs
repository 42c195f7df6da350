//! Declaring and defining functions.

use std::cell::RefMut;

use super::builder::Builder;
use super::module::Module;
use super::outcome::{Outcome, Params, Values};
use super::value::{Function, Value};
use crate::ir::data::*;
use crate::ir::rules;
use crate::ir::target::Feature;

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
    #[track_caller]
    pub fn declare(&self, name: &str, ty: Type) -> Function {
        self.attempt("declare", || self.add_function(name, ty, None)).unwrap_or(Function::INVALID)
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
    #[track_caller]
    pub fn declare_intrinsic(&self, name: &str, overloads: &[Type], ty: Type) -> Function {
        let declared = self.attempt("declare_intrinsic", || {
            self.target().check_intrinsic_name(name)?;
            self.add_intrinsic(&name["llvm.".len()..], overloads, ty)
        });
        declared.unwrap_or(Function::INVALID)
    }

    /// Gives a declared function its body, as [`function`](Self::function) does.
    #[track_caller]
    pub fn define<R: Outcome>(
        &self,
        function: Function,
        body: impl FnOnce(&Builder<'_>, Vec<Value>) -> R,
    ) -> R::With<()> {
        R::wrap(self.build_body(function, function.ty().signature().1, body))
    }

    /// The function that was given this name.
    pub fn get_function(&self, name: &str) -> Option<Function> {
        self.lookup(name).filter(|address| matches!(address.at, Ref::Function(_))).map(Function)
    }

    /// A function's symbol in the text: its name, unless the target cannot spell that.
    #[track_caller]
    pub fn symbol(&self, function: Function) -> String {
        self.tables.borrow_mut().told.insert(function.0.at);
        self.edit("symbol", function, |data| Ok(data.symbol.clone())).unwrap_or_default()
    }

    /// Sets a function's linkage, which is external at first.
    #[track_caller]
    pub fn set_linkage(&self, function: Function, linkage: Linkage) {
        self.attempt("set_linkage", || {
            self.check_linkage(linkage)?;
            self.function_data(function).map(|mut data| data.linkage = linkage)
        });
    }

    /// Sets a function's calling convention, before any call to it. Direct calls follow it.
    #[track_caller]
    pub fn set_convention(&self, function: Function, convention: Convention) {
        self.checked("set_convention", self.check_convention(convention, function.ty()));
        self.edit("set_convention", function, |data| {
            ensure!(
                !data.called || data.convention == convention,
                "`{}` has been called already",
                data.symbol
            );
            ensure!(data.intrinsic.is_none(), "`{}` is an intrinsic", data.symbol);
            data.convention = convention;
            Ok(())
        });
    }

    /// Adds an attribute to a function, its result or a parameter.
    #[track_caller]
    pub fn add_attribute(&self, function: Function, place: Place, attribute: Attribute) {
        self.attempt("add_attribute", || {
            ensure!(
                !matches!(attribute, Attribute::ElementType(_))
                    || self.function_data(function)?.intrinsic.is_some(),
                "elementtype is for inline assembly and intrinsics"
            );
            let mut attributes = std::mem::take(&mut self.function_data(function)?.attributes);
            self.add_to(&mut attributes, function.ty(), place, attribute)?;
            self.function_data(function).map(|mut data| data.attributes = attributes)
        });
    }

    /// Adds to the attributes of a function or a call of type `signature`.
    pub(super) fn add_to(
        &self,
        attributes: &mut Attributes,
        signature: Type,
        place: Place,
        attribute: Attribute,
    ) -> Checked {
        let (result, params, _) = signature.signature();
        let own =
            if let Place::Param(index) = place { params.get(index).copied() } else { Some(result) };
        let (attribute, ty) = match attribute {
            Attribute::ByValOf(ty) => (Attribute::ByVal, Some(ty)),
            Attribute::StructRetOf(ty) => (Attribute::StructRet, Some(ty)),
            Attribute::ByRef(ty) | Attribute::ElementType(ty) => (attribute, Some(ty)),
            Attribute::ByVal | Attribute::StructRet => (attribute, own.and_then(Type::pointee)),
            Attribute::Range(_) => (attribute, own),
            Attribute::OptNone => {
                self.add_to(attributes, signature, place, Attribute::NoInline)?;
                (attribute, None)
            }
            _ => (attribute, None),
        };
        ty.map_or(Ok(()), |ty| self.check_type(ty))?;
        let (since, is_needed) = (attribute.since(), attribute.facts().1 & suits::NEEDED != 0);
        let is_too_new = is_needed && self.target().llvm() < since;
        ensure!(!is_too_new, "{} needs a target with_llvm({since})", attribute.key());
        let new = PlacedAttribute { place, attribute, ty };
        rules::check_attribute(&self.data.borrow().types, signature, attributes, &new)?;
        attributes.set(new);
        Ok(())
    }

    pub(super) fn check_linkage(&self, linkage: Linkage) -> Checked {
        match linkage {
            Linkage::ExternWeak => self.target().require(Feature::WeakDeclarations),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_convention(&self, convention: Convention, ty: Type) -> Checked {
        self.target().check_convention(convention)?;
        rules::check_signature(&self.data.borrow().types, ty, convention)
    }

    /// Reads or changes what the module holds about one of its functions, as the work of `call`.
    #[track_caller]
    pub(crate) fn edit<T>(
        &self,
        call: &str,
        function: Function,
        change: impl FnOnce(&mut FunctionData) -> Checked<T>,
    ) -> Option<T> {
        self.attempt(call, || change(&mut *self.function_data(function)?))
    }

    pub(crate) fn function_data(&self, function: Function) -> Checked<RefMut<'_, FunctionData>> {
        let (Ref::Function(id), true) = (function.0.at, function.0.owner == self.owner) else {
            bail!("the function belongs to another module");
        };
        Ok(RefMut::map(self.data.borrow_mut(), |data| &mut data.functions[id]))
    }

    pub(crate) fn function_handle(&self, id: FunctionId) -> Function {
        Function(self.handle(Ref::Function(id)))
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
    #[track_caller]
    pub(crate) fn helper_function<R: Values>(
        &self,
        name: &str,
        result: Type,
        params: &[Type],
        body: impl FnOnce(&Builder<'_>, &[Value]) -> R,
    ) -> Function {
        let _site = self.call_site();
        let name = format!("llscribe.{name}");
        self.get_function(&name).unwrap_or_else(|| {
            let function =
                self.function(&name, result, params, |b, args| body(b, &args).to_values());
            self.set_linkage(function, Linkage::Internal);
            function
        })
    }

    /// `name` is without `llvm.`, and `types` are mangled onto it.
    pub(super) fn add_intrinsic(&self, name: &str, types: &[Type], ty: Type) -> Checked<Function> {
        let opaque = self.target().opaque_pointers();
        let mangle = |symbol, &overload: &Type| format!("{symbol}.{}", mangled(overload, opaque));
        self.add_function(&types.iter().fold(format!("llvm.{name}"), mangle), ty, Some(name))
    }

    fn add_function(&self, name: &str, ty: Type, intrinsic: Option<&str>) -> Checked<Function> {
        if let Some(known) = self.lookup(name).map(Function) {
            ensure!(matches!(known.0.at, Ref::Function(_)), "`{name}` is a global variable");
            // An intrinsic's name is the same for `ptr` as for `i8*`.
            let fits =
                known.ty() == ty || intrinsic.is_some() && rules::signatures_agree(known.ty(), ty);
            ensure!(fits, "`{name}` has type {}, not {ty}", known.ty());
            return Ok(Function(Value {
                ty: ty.ptr_in(rules::address_space(known.0.ty)?),
                ..known.0
            }));
        }
        self.check_type(ty)?;
        self.check_convention(Convention::C, ty)?;
        let takes_metadata = ty.signature().1.contains(&METADATA);
        ensure!(intrinsic.is_some() || !takes_metadata, "only an intrinsic takes metadata");
        let function = FunctionData {
            symbol: if intrinsic.is_some() { name.into() } else { self.claim_symbol(name)? },
            intrinsic: intrinsic.map(str::to_owned),
            ty,
            linkage: Linkage::External,
            convention: Convention::C,
            attributes: Attributes::default(),
            bounds: LaunchBounds::default(),
            buffer_sizes: Vec::new(),
            dynamic_shared_bytes: None,
            definition: Definition::Absent,
            called: false,
            caller: self.caller(),
        };
        let id = self.data.borrow_mut().functions.add(function);
        Ok(Function(self.register(name, Ref::Function(id))))
    }
}
