//! `CSignature`: turns a C function's type into LLVM's, and converts the values that cross it.

use itertools::Itertools;

use super::passing::{CType, Passing};
use super::{aarch64, system_v, windows};
use crate::ir::{Checked, Family, bail, ensure};
use crate::{
    Attribute, Builder, CallOptions, F64, Function, I1, I8, I32, Module, Operand, Operands,
};
use crate::{Place, Type, TypeKind, VOID, Value};

/// The type of a C function, whose parameters and result may be structs.
///
/// Calls take and give those as ordinary struct values. Write a union as the struct of its largest
/// member only if all its members are integers and pointers, or all are floats.
///
/// ```
/// use llscribe::abi::CSignature;
/// use llscribe::{I32, Module, Target, Type};
///
/// let module = Module::new("demo", Target::from_triple("x86_64-unknown-linux-gnu"));
/// let div = CSignature::new(Type::function(Type::structure(&[I32, I32]), &[I32, I32]));
/// module.function("remainder_of_7", I32, [I32], |b, [x]| {
///     b.extractvalue(div.call(b, div.declare(b, "div"), (7, x)), 1)
/// });
/// assert!(module.finish()?.to_string().contains("declare i64 @div(i32, i32)"));
/// # Ok::<(), llscribe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct CSignature {
    ty: Type,
    unsigned: Vec<Place>,
}

/// A signature as LLVM has it, with how each of C's values gets there.
struct Lowered {
    ty: Type,
    attributes: Vec<(Place, Attribute)>,
    result: Passing,
    arguments: Vec<Passing>,
}

impl CSignature {
    /// The signature of a [`Type::function`] or a [`Type::variadic`].
    pub fn new(ty: Type) -> CSignature {
        CSignature { ty, unsigned: Vec::new() }
    }

    /// Says that an `i8` or `i16` argument or result is unsigned. An `i1` is a `bool`.
    pub fn unsigned(mut self, place: Place) -> CSignature {
        self.unsigned.push(place);
        self
    }

    /// Declares a function of this signature, or finds it. If you give it a body, take its arguments
    /// from [`params`](Self::params), and return with [`ret`](Self::ret).
    #[track_caller]
    pub fn declare(&self, module: &Module, name: &str) -> Function {
        let function = module.attempt("declare", || {
            let lowered = self.lower(module, self.ty.signature().1)?;
            let function = module.declare(name, lowered.ty);
            for (place, attribute) in lowered.attributes {
                module.add_attribute(function, place, attribute);
            }
            Ok(function)
        });
        function.unwrap_or(Function::INVALID)
    }

    /// Calls a function, or a pointer to one, of this signature.
    #[track_caller]
    pub fn call(&self, b: &Builder<'_>, callee: impl Into<Value>, args: impl Operands) -> Value {
        self.call_by(b, args, |args, options| b.call_with(callee, args, options))
    }

    /// Like [`call`](Self::call), but an exception goes to the block `unwind`, as with
    /// [`invoke`](Builder::invoke). The builder goes on in a new block.
    #[track_caller]
    pub fn invoke(
        &self,
        b: &Builder<'_>,
        callee: impl Into<Value>,
        args: impl Operands,
        unwind: crate::Block,
    ) -> Value {
        self.call_by(b, args, |args, options| {
            let returned = b.block("returned");
            let result = b.invoke_with(callee, args, returned, unwind, options);
            b.position_at_end(returned);
            result
        })
    }

    /// The arguments of the function that is being built, which has this signature.
    #[track_caller]
    pub fn params(&self, b: &Builder<'_>) -> Vec<Value> {
        let types = self.ty.signature().1;
        let params = b.attempt("params", || {
            let lowered = self.lower_own(b)?;
            let mut given =
                b.params().into_iter().skip(usize::from(lowered.result == Passing::Indirect));
            let mut next = || given.next().unwrap_or(Value::INVALID);
            let receive = |(&ty, passing)| match passing {
                Passing::Direct | Passing::Extended => next(),
                Passing::As(_) => reinterpret(b, next(), ty),
                Passing::Pair(low, high) => {
                    reinterpret(b, b.aggregate(Type::structure(&[low, high]), [next(), next()]), ty)
                }
                Passing::OnStack | Passing::Indirect => b.load(next()),
            };
            Ok(types.iter().zip(lowered.arguments).map(receive).collect())
        });
        params.unwrap_or_else(|| vec![Value::INVALID; types.len()])
    }

    /// Returns a value from the function that is being built, which has this signature.
    #[track_caller]
    pub fn ret(&self, b: &Builder<'_>, value: impl Into<Operand>) {
        let value = value.into();
        b.attempt("ret", || {
            let (lowered, value) = (self.lower_own(b)?, b.operand(value, self.ty.signature().0)?);
            match lowered.result {
                Passing::Indirect => {
                    b.store(b.params()[0], value);
                    b.ret_void();
                }
                _ => b.ret(reinterpret(b, value, lowered.ty.signature().0)),
            }
            Ok(())
        });
    }

    #[track_caller]
    fn call_by(
        &self,
        b: &Builder<'_>,
        args: impl Operands,
        emit: impl FnOnce(Vec<Value>, &CallOptions) -> Value,
    ) -> Value {
        b.build("call", || {
            let (result, args) = (self.ty.signature().0, self.typed_arguments(b, args)?);
            let lowered = self.lower(b, &args.iter().map(|arg| arg.ty()).collect_vec())?;
            let slot = (lowered.result == Passing::Indirect).then(|| b.alloca(result));
            let mut operands = Vec::from_iter(slot);
            for (arg, passing) in args.into_iter().zip(lowered.arguments) {
                operands.extend(send(b, arg, passing));
            }
            let describe = |options: CallOptions, (place, it)| options.attribute(place, it);
            let options = lowered.attributes.into_iter().fold(CallOptions::new(), describe);
            let returned = emit(operands, &options.signature(lowered.ty));
            Ok(slot.map_or_else(|| reinterpret(b, returned, result), |slot| b.load(slot)))
        })
    }

    fn typed_arguments(&self, b: &Builder<'_>, args: impl Operands) -> Checked<Vec<Value>> {
        let ((_, params, variadic), args) = (self.ty.signature(), args.into_operands());
        let (wanted, given) = (params.len(), args.len());
        ensure!(
            given == wanted || variadic && given > wanted,
            "{} takes {wanted} arguments, but {given} are given",
            self.ty
        );
        let typed = |(index, arg): (usize, Operand)| {
            let literal = if arg.int_literal().is_some() { I32 } else { F64 };
            let ty = params.get(index).copied().or(arg.ty()).unwrap_or(literal);
            b.operand(arg, ty).map_err(|why| format!("argument {index}: {why}"))
        };
        args.enumerate().map(typed).collect()
    }

    fn lower_own(&self, b: &Builder<'_>) -> Checked<Lowered> {
        let lowered = self.lower(b, self.ty.signature().1)?;
        ensure!(
            lowered.ty == b.current_function().ty(),
            "the function was not declared by this signature"
        );
        Ok(lowered)
    }

    /// `arguments` may go on past the parameters of a variadic function.
    fn lower(&self, module: &Module, arguments: &[Type]) -> Checked<Lowered> {
        let TypeKind::Function { result, params: fixed, variadic } = self.ty.kind() else {
            bail!("{} is no function type: use Type::function", self.ty);
        };
        let (result_passing, mut passings) = classify(module, result, arguments)?;
        let (mut params, mut attributes) = (Vec::new(), Vec::new());
        let lowered_result = match result_passing {
            Passing::As(ty) => ty,
            Passing::Pair(low, high) => Type::structure(&[low, high]),
            Passing::Indirect => {
                params.push(result.ptr());
                attributes.push((Place::Param(0), Attribute::StructRet));
                VOID
            }
            _ => result,
        };
        attributes.extend(
            (result_passing == Passing::Extended)
                .then(|| (Place::Result, self.extension(Place::Result, result))),
        );
        let mut fixed_count = params.len();
        for (index, (&ty, passing)) in arguments.iter().zip(&mut passings).enumerate() {
            let (place, is_fixed) = (Place::Param(params.len()), index < fixed.len());
            *passing = if is_fixed { *passing } else { unpromoted(*passing, ty) };
            match *passing {
                Passing::Direct | Passing::Extended => params.push(ty),
                Passing::As(ty) => params.push(ty),
                Passing::Pair(low, high) => params.extend([low, high]),
                Passing::OnStack | Passing::Indirect => params.push(ty.ptr()),
            }
            match *passing {
                Passing::Extended => {
                    attributes.push((place, self.extension(Place::Param(index), ty)))
                }
                Passing::OnStack => {
                    let align = if ty == crate::I128 { 16 } else { module.align_of(ty).max(8) };
                    attributes
                        .extend([(place, Attribute::ByVal), (place, Attribute::Align(align))]);
                }
                _ => {}
            }
            fixed_count = if is_fixed { params.len() } else { fixed_count };
        }
        let ty = if variadic { Type::variadic } else { Type::function }(
            lowered_result,
            &params[..fixed_count],
        );
        Ok(Lowered { ty, attributes, result: result_passing, arguments: passings })
    }

    fn extension(&self, place: Place, ty: Type) -> Attribute {
        if ty == I1 || self.unsigned.contains(&place) {
            Attribute::ZeroExt
        } else {
            Attribute::SignExt
        }
    }
}

fn classify(module: &Module, result: Type, arguments: &[Type]) -> Checked<(Passing, Vec<Passing>)> {
    let (target, is_64_bit) = (module.target(), module.size_of(crate::PTR) == 8);
    let result = (result != VOID).then(|| CType::new(module, result)).transpose()?;
    let arguments: Vec<_> = arguments.iter().map(|&ty| CType::new(module, ty)).try_collect()?;
    let each_alone = |classify: &dyn Fn(&CType, bool) -> Passing| {
        let result = result.as_ref().map_or(Passing::Direct, |it| classify(it, true));
        (result, arguments.iter().map(|it| classify(it, false)).collect())
    };
    Ok(match target.family() {
        Family::X86_64 if target.is_windows() => each_alone(&windows::classify),
        Family::AArch64 if is_64_bit => {
            each_alone(&|it, is_result| aarch64::classify(it, is_result, target))
        }
        Family::X86_64 if is_64_bit => {
            let result = result.as_ref().map_or(Passing::Direct, system_v::result);
            let mut registers = system_v::Registers::new(result);
            (result, arguments.iter().map(|it| registers.argument(it)).collect())
        }
        _ => bail!("C's ABI is known for x86-64 and AArch64, not for {}", target.triple()),
    })
}

/// A call promotes a variable argument. A narrow integer needs its sign for that, and the part of a
/// struct must keep its bits.
fn unpromoted(passing: Passing, ty: Type) -> Passing {
    let whole = |part: Type| if part.is_float() && part.bits() < Some(64) { F64 } else { part };
    match passing {
        Passing::Direct if ty.is_int() && ty.bits() < Some(32) => Passing::Extended,
        Passing::As(part) => Passing::As(whole(part)),
        Passing::Pair(low, high) => Passing::Pair(whole(low), whole(high)),
        other => other,
    }
}

fn send(b: &Builder<'_>, arg: Value, passing: Passing) -> Vec<Value> {
    match passing {
        Passing::Direct | Passing::Extended => vec![arg],
        Passing::As(ty) => vec![reinterpret(b, arg, ty)],
        Passing::Pair(low, high) => {
            let pair = reinterpret(b, arg, Type::structure(&[low, high]));
            vec![b.extractvalue(pair, 0), b.extractvalue(pair, 1)]
        }
        Passing::OnStack | Passing::Indirect => {
            let copy = b.alloca_aligned(arg.ty(), 16);
            b.store(copy, arg);
            vec![copy]
        }
    }
}

/// The bytes of a value as another type, by way of a stack slot.
fn reinterpret(b: &Builder<'_>, value: Value, to: Type) -> Value {
    if value.ty() == to {
        return value;
    }
    let slot = b.alloca_aligned(I8.array(b.size_of(value.ty()).max(b.size_of(to))), 16);
    // The other type may cover padding, or reach further.
    b.store(b.bitcast(slot, to.ptr()), b.zero(to));
    b.store(b.bitcast(slot, value.ty().ptr()), value);
    b.load_as(to, slot)
}
