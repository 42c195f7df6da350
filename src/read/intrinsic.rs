//! Declarations and calls of intrinsics. Their names are spelt afresh for the target's pointers.

use std::rc::Rc;

use super::body::{Body, Built};
use super::call::{Arguments, Call};
use super::downgrade::elementary;
use super::error::{Result, check};
use super::reader::{Header, Intrinsic, Prototype, Reader};
use super::signatures::{self, Match, Row};
use super::token::Token;
use super::types::{TypeList, function_type, signature};
use crate::{Builder, Convention, Function, Linkage, METADATA, Module, Type, VOID, Value};

/// Whether the target takes an intrinsic as it is.
fn is_kept(module: &Module, row: &Row, result: Type) -> bool {
    match row.name {
        // LLVM 14 has it too, but only with a token whose type is not `i8*`.
        "invariant.start" if result.pointee().is_some() => true,
        name if module.target().is_gpu() && elementary(name).is_some() => false,
        _ => row.since <= module.target().llvm(),
    }
}

fn declare(module: &Module, it: &Match, result: Type, is_variadic: bool) -> Function {
    module.declare_intrinsic(
        &format!("llvm.{}", it.row.name),
        &it.overloads,
        function_type(result, &it.params, is_variadic),
    )
}

/// The arguments with the pointees that an intrinsic's declaration has.
fn adapted(b: &Builder<'_>, function: Function, args: &[Value]) -> Arguments {
    let params = signature(function.ty()).map_or(&[][..], |it| it.1);
    let adapt = |(index, &arg): (usize, &Value)| match params.get(index) {
        Some(&ty) if ty != arg.ty() && ty.is_pointer() => b.retype_pointer(arg, ty),
        Some(&ty) if ty != arg.ty() && ty.scalar().is_pointer() => b.bitcast(arg, ty),
        _ => arg,
    };
    args.iter().enumerate().map(adapt).collect()
}

/// Calls an intrinsic by its name without `llvm.`, for what stands in the place of another.
pub(super) fn call_by_name(b: &Builder<'_>, name: &str, result: Type, args: &[Value]) -> Value {
    let params = Vec::from_iter(args.iter().map(|it| it.ty()));
    let function = match signatures::find(name, result, &params, false) {
        Ok(Some(known)) => declare(b, &known, result, false),
        _ => b.declare_intrinsic(&format!("llvm.{name}"), &[], Type::function(result, &params)),
    };
    b.call(function, &adapted(b, function, args)[..])
}

impl<'a> Reader<'a> {
    pub fn declare_stated_intrinsic(
        &mut self,
        header: &Header<'a>,
        prototype: &Prototype<'a>,
    ) -> Result {
        let (token, name) = (header.token, header.name.text());
        let is_plain = header.definition.is_none()
            && header.binding.linkage == Linkage::External
            && prototype.convention == Convention::C;
        check!(
            self.c,
            token,
            is_plain && header.placement.comdat.is_none() && prototype.personality.is_none(),
            "an intrinsic is a plain declaration"
        );
        self.check_dropped_attributes(token, header.ty, &prototype.attributes.all)?;
        if let Some(kind) = name.strip_prefix("llvm.dbg.") {
            let count = [("label", 1), ("assign", 6)]
                .into_iter()
                .find(|it| it.0 == kind)
                .map_or(3, |it| it.1);
            check!(
                self.c,
                token,
                header.ty == Type::function(VOID, &vec![METADATA; count]),
                "{token} cannot have this type"
            );
            return Ok(());
        }
        let function = self.intrinsic(token, name, header.ty)?.function;
        // What LLVM's printer lists here is the intrinsic's own, and differs between versions.
        if let Some(function) = function.filter(|_| self.source.is_ours()) {
            for (place, attribute) in &prototype.attributes.all {
                self.module.add_attribute(function, *place, attribute.clone());
            }
        }
        Ok(())
    }

    /// Declares it on first use, since LLVM 19 and later need no declaration. One that the table lacks
    /// must have one all the same, or a misspelt name would pass.
    fn intrinsic(&mut self, at: Token<'a>, name: &str, ty: Type) -> Result<Rc<Intrinsic>> {
        if let Some(known) = self.intrinsics.get(name) {
            check!(self.c, at, known.ty == ty, "{at} has the type {}, not {ty}", known.ty);
            return Ok(known.clone());
        }
        let (module, (result, params, is_variadic)) =
            (self.module, signature(ty).unwrap_or((VOID, &[], false)));
        let known = signatures::find(
            name.strip_prefix("llvm.").unwrap_or("nvvm.reflect"),
            result,
            params,
            is_variadic,
        );
        let known =
            known.map_err(|why| self.c.error(at, format_args!("the intrinsic {at} {why}")))?;
        let function = match &known {
            Some(known) => is_kept(module, known.row, result)
                .then(|| declare(module, known, result, is_variadic)),
            None => self.symbol_index(at).map(|_| Some(module.declare_intrinsic(name, &[], ty)))?,
        };
        Ok(self
            .intrinsics
            .entry(name.to_owned())
            .or_insert(Intrinsic { known, function, ty }.into())
            .clone())
    }
}

impl<'a> Body<'_, 'a> {
    pub fn call_intrinsic(&mut self, name: &str, mut call: Call<'a>) -> Result<Built> {
        let (b, at, intrinsic) =
            (self.b, call.callee, self.intrinsic(call.callee, name, call.signature())?);
        let (wanted, given) = (call.params.len(), call.args.len());
        check!(
            self.c,
            at,
            given == wanted || call.is_variadic && given > wanted,
            "{at} takes {wanted} arguments, but {given} are given"
        );
        if let Some(Match { row, .. }) = intrinsic.known {
            self.check_intrinsic_arguments(row, &call)?;
            if intrinsic.function.is_none() {
                let types = TypeList::from_iter(call.args.iter().map(|it| it.ty()));
                self.check_dropped_attributes(
                    at,
                    Type::function(call.result, &types),
                    &call.attributes.all,
                )?;
                let value = self.downgrade(row, &call)?;
                return Ok(Built::Equivalent(value.map(|it| self.retyped(it, call.result))));
            }
        }
        let Some(function) = intrinsic.function else { return Ok(Built::Equivalent(None)) };
        let args = adapted(b, function, &call.args);
        Ok(Built::Exactly(
            self.retyped(b.call_with(function, &args[..], &call.options()), call.result),
        ))
    }
}
