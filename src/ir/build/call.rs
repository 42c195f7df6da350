//! Calls and inline assembly.

use crate::ir::attribute::{Attribute, Attributes, Place};
use crate::ir::builder::Builder;
use crate::ir::constant::Constant;
use crate::ir::error::{bail, ensure};
use crate::ir::function::Convention;
use crate::ir::lists::Gather;
use crate::ir::opcode::Op;
use crate::ir::operand::{Operands, Supply, supply};
use crate::ir::types::{F64, I32, Type, TypeKind, VOID};
use crate::ir::value::{Ref, Value};

/// What a call says besides its callee and arguments, for [`Builder::call_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CallOptions {
    attributes: Vec<(Place, Attribute)>,
    convention: Option<Convention>,
    tail: bool,
}

static PLAIN: CallOptions = CallOptions { attributes: Vec::new(), convention: None, tail: false };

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

/// All that a call instruction holds besides operands. Equal calls share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallForm {
    pub signature: Type,
    pub convention: Convention,
    pub attributes: Attributes,
    pub tail: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Assembly {
    pub template: String,
    pub constraints: String,
    pub side_effects: bool,
}

/// # Calls
impl Builder<'_> {
    /// Calls a [`Function`](crate::Function) or a function pointer. The result of a `void` call
    /// cannot be used. Among variadic arguments a literal is an `i32` or a `double`, as in C.
    #[track_caller]
    pub fn call(&self, callee: impl Into<Value>, args: impl Operands) -> Value {
        self.call_with(callee, args, &PLAIN)
    }

    /// A [`call`](Self::call) with attributes, a convention or a tail mark.
    #[track_caller]
    pub fn call_with(
        &self,
        callee: impl Into<Value>,
        args: impl Operands,
        options: &CallOptions,
    ) -> Value {
        self.value("call", self.emit_call(callee.into(), &mut supply(args), options))
    }

    /// Inline assembly that may have side effects. Several outputs come back as a literal struct.
    ///
    /// The constraints are matched with the types. The caller vouches for the template.
    #[track_caller]
    pub fn asm(&self, result: Type, template: &str, constraints: &str, args: &[Value]) -> Value {
        self.build("asm", || self.emit_asm(result, template, constraints, args, true))
    }

    /// Like [`asm`](Self::asm), for assembly that only computes its result.
    #[track_caller]
    pub fn pure_asm(
        &self,
        result: Type,
        template: &str,
        constraints: &str,
        args: &[Value],
    ) -> Value {
        self.build("asm", || self.emit_asm(result, template, constraints, args, false))
    }

    /// Calls an intrinsic that is known to exist, declaring it on first use.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn call_intrinsic(
        &self,
        name: &str,
        overloads: &[Type],
        result: Type,
        args: &[Value],
    ) -> Value {
        let params = args.iter().map(|arg| arg.ty).gather();
        self.call(self.known_intrinsic(name, overloads, Type::function(result, &params)), args)
    }

    /// Like `call_intrinsic`, for one that only computes its result.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn pure_intrinsic(
        &self,
        name: &str,
        overloads: &[Type],
        result: Type,
        args: &[Value],
    ) -> Value {
        let value = self.call_intrinsic(name, overloads, result, args);
        if let Ok(index) = self.inst_index(value.into()) {
            self.draft.borrow_mut().links[index as usize].discardable = self.discardable.get();
            if result.scalar().is_float() {
                self.apply_fast_math(value);
            }
        }
        value
    }

    #[inline(never)]
    #[track_caller]
    fn emit_call(
        &self,
        callee: Value,
        args: Supply<'_>,
        options: &CallOptions,
    ) -> Result<Value, String> {
        let (_site, signature) = (self.call_site(), callee.ty.pointee().unwrap_or(VOID));
        let TypeKind::Function { result, params, variadic } = signature.kind() else {
            bail!("{} is no function", callee.ty);
        };
        let mut operands = vec![self.own(callee)?];
        for (index, arg) in std::iter::from_fn(args).enumerate() {
            let literal = if arg.int_literal().is_some() { I32 } else { F64 };
            let ty = params.get(index).copied().or(arg.ty()).unwrap_or(literal);
            let arg = self.operand(arg, ty).map_err(|why| format!("argument {index}: {why}"))?;
            operands.push(arg.at);
        }
        let (wanted, given) = (params.len(), operands.len() - 1);
        let enough = given == wanted || variadic && given > wanted;
        ensure!(enough, "{signature} takes {wanted} arguments, but {given} are given");
        let convention = self.callee_convention(callee.at, signature, options.convention)?;
        let mut attributes = Attributes::default();
        for (place, attribute) in &options.attributes {
            attributes.add(&self.contents.borrow(), signature, *place, attribute.clone())?;
        }
        let form = CallForm { signature, convention, attributes, tail: options.tail };
        let forms = &mut self.contents.borrow_mut().call_forms;
        let (next, is_it) = (forms.len() as u32, |index| forms[index as usize] == form);
        let index =
            self.call_form_indices.borrow_mut().find_or_add(&form, next, &is_it).unwrap_or_else(
                || {
                    forms.push(form);
                    next
                },
            );
        self.emit(Op::Call(index), result, &operands)
    }

    fn callee_convention(
        &self,
        callee: Ref,
        signature: Type,
        stated: Option<Convention>,
    ) -> Result<Convention, String> {
        let mut contents = self.contents.borrow_mut();
        let convention = if let Some(&Constant::Function(index)) = contents.constants.get(callee) {
            let function = &mut contents.functions[index as usize];
            function.called = true;
            let agrees = stated.is_none_or(|stated| stated == function.convention);
            ensure!(agrees, "`{}` follows {}", function.symbol, function.convention.keyword());
            function.convention
        } else {
            let cast = matches!(contents.constants.get(callee), Some(Constant::PointerCast(_)));
            ensure!(
                !cast || !self.target().is_gpu(),
                "a GPU calls a function only as its own type"
            );
            contents.check_signature(signature)?;
            stated.unwrap_or_default()
        };
        ensure!(convention != Convention::PtxKernel, "only the host can launch a kernel");
        self.check_convention(convention, signature).map(|()| convention)
    }

    fn emit_asm(
        &self,
        result: Type,
        template: &str,
        constraints: &str,
        args: &[Value],
        side_effects: bool,
    ) -> Result<Value, String> {
        self.contents.borrow().check_type(result)?;
        check_constraints(constraints, result, args.len())?;
        args.iter().try_for_each(|&arg| self.own(arg).map(drop))?;
        let operands = args.iter().map(|arg| arg.at).gather();
        let assembly = &mut self.contents.borrow_mut().assembly;
        let (template, constraints) = (template.to_owned(), constraints.to_owned());
        assembly.push(Assembly { template, constraints, side_effects });
        self.emit(Op::Asm(assembly.len() as u32 - 1), result, &operands)
    }
}

fn check_constraints(constraints: &str, result: Type, args: usize) -> Result<(), String> {
    // Outputs, inputs and clobbers, which must come in that order.
    let mut counts = [0; 3];
    for constraint in constraints.split(',').filter(|_| !constraints.is_empty()) {
        let supported = !constraint.is_empty() && !constraint.bytes().any(|c| b"*+! ".contains(&c));
        ensure!(supported, "the constraint {constraint:?} is empty, indirect or not LLVM's");
        let class =
            usize::from(!constraint.starts_with('=')) + usize::from(constraint.starts_with('~'));
        ensure!(counts[class + 1..].iter().all(|&n| n == 0), "list outputs, inputs, then clobbers");
        counts[class] += 1;
    }
    let results = match result.kind() {
        TypeKind::Void => 0,
        TypeKind::Struct { fields, .. } if fields.len() > 1 => fields.len(),
        _ if result.scalar().bits().is_some() || result.is_pointer() => 1,
        _ => bail!("assembly cannot give {result}"),
    };
    let [outputs, inputs, _] = counts;
    ensure!(
        outputs == results,
        "{constraints:?} has {outputs} outputs, but the result is {result}"
    );
    ensure!(inputs == args, "{constraints:?} has {inputs} inputs, but {args} are given");
    Ok(())
}
