//! Emits a formula for the operands that a user gives.
//!
//! A formula is written once, on `float` or `double` scalars. This file checks the operands, takes
//! vectors apart, computes `half` in `float`, and inlines the formula or calls it.

use std::array;

use itertools::Itertools;

use super::num::Num;
use crate::ir::{Checked, Class, Sign, check_class, require};
use crate::{Builder, F32, F64, Flags, Operand, Type, Value};

/// Where a formula's instructions go.
#[derive(Clone, Copy)]
pub(super) enum Placement {
    /// At the call.
    Inline,
    /// At the call for `float`, and in a shared function for `double`.
    InlineF32,
    /// In a shared function.
    Outlined,
}

/// A function from `N` scalars to `M`, all `float` or all `double`.
type Formula<const N: usize, const M: usize> = for<'b> fn([Num<'b>; N]) -> [Num<'b>; M];

/// Checks the operands, and applies the formula to each lane with no fast-math flag. `name` goes
/// into error messages and the name of a shared function.
#[track_caller]
pub(super) fn emit_formula<const N: usize, const M: usize>(
    b: &Builder<'_>,
    name: &str,
    placement: Placement,
    operands: [Operand; N],
    formula: Formula<N, M>,
) -> [Value; M] {
    let _site = b.call_site();
    let floats =
        b.unify(operands, Sign::Either).and_then(|args| check_format(args[0].ty()).map(|()| args));
    let Some(args) = b.checked(name, floats) else { return [Value::INVALID; M] };
    let ty = args[0].ty();
    let wide = if ty.scalar() == F64 { F64 } else { F32 };
    let on_scalars = |args: [Value; N]| {
        let args = args.map(|arg| b.fpext(arg, wide));
        let results = match (placement, wide) {
            (Placement::Inline, _) | (Placement::InlineF32, F32) => inline(b, formula, args),
            _ => call(b, name, formula, args),
        };
        results.map(|result| b.fptrunc(result, ty.scalar()))
    };
    let Some(lanes) = ty.lanes() else { return on_scalars(args) };
    let by_lane = (0..lanes)
        .map(|lane| on_scalars(args.map(|arg| b.extractelement(arg, lane))))
        .collect_vec();
    array::from_fn(|i| b.aggregate(ty, by_lane.iter().map(|results| results[i]).collect_vec()))
}

fn check_format(ty: Type) -> Checked {
    check_class(ty, Class::Float)?;
    require!(ty.scalar().bits() <= Some(64), "there is no formula for {ty}: call the C library")
}

fn inline<const N: usize, const M: usize>(
    b: &Builder<'_>,
    formula: Formula<N, M>,
    args: [Value; N],
) -> [Value; M] {
    let args = args.map(|value| Num { b, value });
    b.fast_math(Flags::NONE, || b.only_if_used(|| formula(args).map(|result| result.value)))
}

/// Calls the module's shared function for this formula and type. Several results are a struct.
fn call<const N: usize, const M: usize>(
    b: &Builder<'_>,
    name: &str,
    formula: Formula<N, M>,
    args: [Value; N],
) -> [Value; M] {
    let ty = args[0].ty();
    let result_ty = if M == 1 { ty } else { Type::structure(&[ty; M]) };
    let function = b.helper_function(&format!("{name}.{ty}"), result_ty, &[ty; N], |b, params| {
        let results = inline(b, formula, array::from_fn(|i| params[i]));
        if M == 1 { results[0] } else { b.aggregate(result_ty, results) }
    });
    let result = b.call(function, args);
    array::from_fn(|i| if M == 1 { result } else { b.extractvalue(result, i as u32) })
}
