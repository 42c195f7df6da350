//! Calls.

use itertools::Itertools;

use super::builder::Builder;
use super::emit::ValueList;
use super::operand::Operands;
use super::value::Value;
use crate::ir::data::*;
use crate::ir::rules::{address_space, check_flags, signatures_agree};
use crate::ir::target::Feature;
use crate::ir::verify::shapes_passing;

/// What a call says besides its callee and arguments, for [`Builder::call_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CallOptions {
    attributes: Vec<(Place, Attribute)>,
    convention: Option<Convention>,
    signature: Option<Type>,
    pub(super) tail: Option<Tail>,
    flags: Flags,
    is_unpromoted: bool,
}

impl CallOptions {
    /// A plain call.
    pub fn new() -> CallOptions {
        CallOptions::default()
    }

    /// Adds an attribute to the call, its result or an argument.
    pub fn attribute(mut self, place: Place, attribute: Attribute) -> CallOptions {
        self.attributes.push((place, attribute));
        self
    }

    /// States the convention of an indirect call. A direct call follows its callee.
    pub fn convention(self, convention: Convention) -> CallOptions {
        CallOptions { convention: Some(convention), ..self }
    }

    /// States the callee's type, as a pointer without a pointee needs.
    pub fn signature(self, function_type: Type) -> CallOptions {
        CallOptions { signature: Some(function_type), ..self }
    }

    /// Gives fast-math flags to a call whose result is a float.
    pub fn fast_math(self, flags: Flags) -> CallOptions {
        CallOptions { flags, ..self }
    }

    /// Passes variable arguments as they are, without C's promotions.
    pub fn unpromoted(self) -> CallOptions {
        CallOptions { is_unpromoted: true, ..self }
    }

    /// Promises that the callee touches none of the caller's stack slots.
    pub fn tail(self) -> CallOptions {
        CallOptions { tail: Some(Tail::May), ..self }
    }

    /// Keeps the caller's frame during the call.
    pub fn no_tail(self) -> CallOptions {
        CallOptions { tail: Some(Tail::Never), ..self }
    }
}

/// A checked call that has yet to be emitted.
pub(super) struct PreparedCall {
    pub id: CallId,
    pub operands: ValueList,
    flags: Flags,
    /// The type of the instruction, and that of its handle, which may have another pointee.
    pub result: Type,
    pub stated_result: Type,
}

/// # Calls
impl Builder<'_> {
    /// Calls a [`Function`](crate::Function) or a function pointer. The result of a `void` call
    /// cannot be used. Variadic arguments are promoted as in C: a float to `double`, and a narrow
    /// integer to `i32`, with zeros unless the call gives it [`Attribute::SignExt`].
    #[track_caller]
    pub fn call(&self, callee: impl Into<Value>, args: impl Operands) -> Value {
        self.call_with(callee, args, &CallOptions::new())
    }

    /// A [`call`](Self::call) with attributes, a convention or a tail mark.
    #[track_caller]
    pub fn call_with(
        &self,
        callee: impl Into<Value>,
        args: impl Operands,
        options: &CallOptions,
    ) -> Value {
        let callee = callee.into();
        self.build("call", || self.emit_call(self.prepare_call(callee, args, options)?))
    }

    /// Returns what a call gives, with `musttail`: the callee takes over this function's frame, so
    /// it must touch none of its stack slots. This ends the block.
    ///
    /// Both functions need one convention. They need one type too, unless that is
    /// [`Convention::Tail`]. A variadic function passes its variable arguments on.
    ///
    /// ```
    /// use llscribe::{I64, Module, Target, Type};
    ///
    /// let module = Module::new("demo", Target::from_triple("x86_64-unknown-linux-gnu"));
    /// let gcd = module.declare("gcd", Type::function(I64, &[I64; 2]));
    /// module.define(gcd, |b, args| {
    ///     b.if_(b.eq(args[1], 0), || b.ret(args[0]));
    ///     b.tail_call(gcd, [args[1], b.urem(args[0], args[1])]);
    /// });
    /// assert!(module.finish()?.to_string().contains("musttail call i64 @gcd"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn tail_call(&self, callee: impl Into<Value>, args: impl Operands) {
        self.tail_call_with(callee, args, &CallOptions::new());
    }

    /// A [`tail_call`](Self::tail_call) with attributes, a convention or a stated type.
    #[track_caller]
    pub fn tail_call_with(
        &self,
        callee: impl Into<Value>,
        args: impl Operands,
        options: &CallOptions,
    ) {
        let callee = callee.into();
        self.attempt("tail_call", || {
            self.target().require(Feature::TailCalls)?;
            let mut options = CallOptions { tail: Some(Tail::Must), ..options.clone() };
            // LLVM compares these with the caller's, and does not look for them on the callee.
            let declared =
                self.data.borrow().function(self.own(callee)?.at).map(|it| it.attributes.clone());
            for it in
                declared.iter().flat_map(Attributes::all).filter(|it| shapes_passing(&it.attribute))
            {
                options.attributes.push((it.place, it.stated()));
            }
            let call = self.prepare_call(callee, args, &options)?;
            let (own, other) = (self.function_type.signature().0, call.stated_result);
            ensure!(own.stands_for(other), "the function returns {own}, but the callee {other}");
            self.ret(self.emit_call(call)?);
            Ok(())
        });
    }

    fn emit_call(&self, call: PreparedCall) -> Checked<Value> {
        let value = self.emit(Op::Call(call.id, call.flags), call.result, &call.operands)?;
        Ok(Value { ty: call.stated_result, ..value })
    }

    pub(super) fn prepare_call(
        &self,
        callee: Value,
        args: impl Operands,
        options: &CallOptions,
    ) -> Checked<PreparedCall> {
        let is_unstated = self.own(callee)?.ty.is_opaque_pointer() && options.signature.is_none();
        ensure!(!is_unstated, "{} does not say what it points to: use call_as", callee.ty);
        let stated = options.signature.or(callee.ty.pointee()).unwrap_or(VOID);
        let TypeKind::Function { result: stated_result, params, .. } = stated.kind() else {
            bail!("{} is no function", options.signature.unwrap_or(callee.ty));
        };
        let (callee, signature) = self.callee_as(callee, stated)?;
        let mut operands = ValueList::from_slice(&[callee]);
        for (index, arg) in args.into_operands().enumerate() {
            let literal = if arg.int_literal().is_some() { I32 } else { F64 };
            let ty = params.get(index).copied().or(arg.ty()).unwrap_or(literal);
            let arg = self.operand(arg, ty).map_err(|why| format!("argument {index}: {why}"))?;
            let is_signed =
                || options.attributes.contains(&(Place::Param(index), Attribute::SignExt));
            operands.push(if index < params.len() || options.is_unpromoted {
                arg
            } else {
                self.promoted(arg, is_signed())
            });
        }
        let id = self.call_id(signature, &operands, options)?;
        let flags = options.flags;
        check_flags(
            flags,
            if Class::Float.admits(stated_result) { Flags::FAST } else { Flags::NONE },
        )?;
        Ok(PreparedCall { id, operands, flags, result: signature.signature().0, stated_result })
    }

    /// The callee and the signature of a call. It stays direct if only pointees differ.
    fn callee_as(&self, callee: Value, stated: Type) -> Checked<(Value, Type)> {
        let own = self.data.borrow().function(callee.at).map(|it| it.ty);
        match own {
            Some(own) if own == stated || signatures_agree(own, stated) => Ok((callee, own)),
            Some(_) => {
                let ty = stated.ptr_in(address_space(callee.ty)?);
                Ok((self.const_pointer_cast(self.handle(callee.at), ty), stated))
            }
            None => self.check_type(stated).map(|()| (callee, stated)),
        }
    }

    /// `operands` are the callee and at least the variable arguments.
    pub(super) fn call_id(
        &self,
        signature: Type,
        operands: &[Value],
        options: &CallOptions,
    ) -> Checked<CallId> {
        let (mut convention, mut attributes) = (options.convention, Attributes::default());
        let (result, params, variadic) = signature.signature();
        let was_promoted = |(place, attribute): &&(Place, Attribute)| {
            matches!((place, attribute), (&Place::Param(at), Attribute::SignExt | Attribute::ZeroExt)
                if at >= params.len() && variadic && !options.is_unpromoted)
        };
        let further = operands.iter().skip(1 + params.len()).map(|arg| arg.ty);
        let described = match variadic && !options.attributes.is_empty() {
            true => Type::variadic(result, &params.iter().copied().chain(further).collect_vec()),
            false => signature,
        };
        for (place, attribute) in options.attributes.iter().filter(|it| !was_promoted(it)) {
            self.add_to(&mut attributes, described, *place, attribute.clone())?;
        }
        convention.map_or(Ok(()), |it| self.target().check_convention(it))?;
        let mut data = self.data.borrow_mut();
        if let Ref::Function(id) = operands[0].at {
            data.functions[id].called = true;
            convention.get_or_insert(data.functions[id].convention);
        }
        let convention = convention.unwrap_or_default();
        Ok(data.calls.intern(CallData { signature, convention, attributes, tail: options.tail }))
    }

    fn promoted(&self, arg: Value, is_signed: bool) -> Value {
        match arg.ty.bits() {
            Some(..64) if arg.ty.is_float() => self.fpext(arg, F64),
            Some(..32) if is_signed => self.sext(arg, I32),
            Some(..32) => self.zext(arg, I32),
            _ => arg,
        }
    }
}
