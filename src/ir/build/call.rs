//! Calls.

use super::builder::Builder;
use super::emit::ValueList;
use super::operand::Operands;
use super::value::Value;
use crate::ir::data::*;

/// What a call says besides its callee and arguments, for [`Builder::call_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CallOptions {
    attributes: Vec<(Place, Attribute)>,
    convention: Option<Convention>,
    tail: bool,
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

    /// Promises that the callee touches none of the caller's stack slots.
    pub fn tail(self) -> CallOptions {
        CallOptions { tail: true, ..self }
    }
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
        self.build("call", || {
            let signature = self.own(callee)?.ty.pointee().unwrap_or(VOID);
            let TypeKind::Function { result, params, .. } = signature.kind() else {
                bail!("{} is no function", callee.ty);
            };
            let mut operands = ValueList::from_slice(&[callee]);
            for (index, arg) in args.into_operands().enumerate() {
                let literal = if arg.int_literal().is_some() { I32 } else { F64 };
                let ty = params.get(index).copied().or(arg.ty()).unwrap_or(literal);
                let arg =
                    self.operand(arg, ty).map_err(|why| format!("argument {index}: {why}"))?;
                let is_signed =
                    options.attributes.contains(&(Place::Param(index), Attribute::SignExt));
                operands.push(if index < params.len() {
                    arg
                } else {
                    self.promoted(arg, is_signed)
                });
            }
            let call = self.call_id(callee, options)?;
            self.emit(Op::Call(call, Flags::NONE), result, &operands)
        })
    }

    pub(super) fn call_id(&self, callee: Value, options: &CallOptions) -> Checked<CallId> {
        let signature = callee.ty.pointee().unwrap_or(VOID);
        let (mut convention, mut attributes) = (options.convention, Attributes::default());
        let fixed = signature.signature().1.len();
        let was_promoted = |(place, attribute): &&(Place, Attribute)| {
            matches!((place, attribute), (&Place::Param(at), Attribute::SignExt | Attribute::ZeroExt)
                if at >= fixed && signature.signature().2)
        };
        for (place, attribute) in options.attributes.iter().filter(|it| !was_promoted(it)) {
            self.add_to(&mut attributes, signature, *place, attribute.clone())?;
        }
        let mut data = self.data.borrow_mut();
        if let Ref::Function(id) = callee.at {
            data.functions[id].called = true;
            convention.get_or_insert(data.functions[id].convention);
        }
        let convention = convention.unwrap_or_default();
        Ok(data.calls.intern(CallData { signature, convention, attributes, tail: options.tail }))
    }

    fn promoted(&self, arg: Value, is_signed: bool) -> Value {
        match arg.ty.bits() {
            _ if arg.ty.is_float() => self.fpext(arg, F64),
            Some(..32) if is_signed => self.sext(arg, I32),
            Some(..32) => self.zext(arg, I32),
            _ => arg,
        }
    }
}
