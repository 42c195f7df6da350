//! Turns a formula on `float` or `double` scalars into code for the operands that a caller has.

use super::num::Num;
use crate::ir::{Class, Sign};
use crate::{Builder, F32, F64, Flags, Operand, Type, Value};

/// Where a formula's instructions go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// At the call.
    Inline,
    /// At the call for `float`, and in a shared function for `double`.
    InlineFloat,
    /// In a shared function.
    Outlined,
}

/// The most operands or results that a formula has.
const MOST: usize = 4;

/// A function of `float` or `double` scalars.
pub(super) struct Formula {
    pub name: &'static str,
    pub placement: Placement,
    pub results: usize,
    pub body: for<'b> fn(&[Num<'b>], &mut [Value]),
}

impl Formula {
    /// Checks the operands, and applies the formula to each lane with no fast-math flag.
    #[track_caller]
    pub fn emit(&self, b: &Builder<'_>, operands: &[Operand]) -> [Value; MOST] {
        let _site = b.call_site();
        let (mut args, mut results) = ([Value::INVALID; MOST], [Value::INVALID; MOST]);
        let args = &mut args[..operands.len()];
        if b.checked(self.name, b.unify(operands, Some(Class::Float), Sign::Either, args)).is_none()
        {
            return results;
        }
        let ty = args[0].ty();
        let Some(lanes) = ty.lanes() else { return self.on_scalars(b, args) };
        let lane = |lane| {
            let mut scalars = args.to_vec();
            for arg in &mut scalars {
                *arg = b.extractelement(*arg, lane);
            }
            self.on_scalars(b, &mut scalars)
        };
        let by_lane = (0..lanes).map(lane).collect::<Vec<_>>();
        for (at, result) in results[..self.results].iter_mut().enumerate() {
            *result = b.aggregate(ty, by_lane.iter().map(|lane| lane[at]).collect::<Vec<_>>());
        }
        results
    }

    fn on_scalars(&self, b: &Builder<'_>, args: &mut [Value]) -> [Value; MOST] {
        let ty = args[0].ty();
        let wide = if ty == F64 { F64 } else { F32 };
        for arg in args.iter_mut() {
            *arg = b.fpext(*arg, wide);
        }
        let mut results = match (self.placement, wide) {
            (Placement::Inline, _) | (Placement::InlineFloat, F32) => self.apply(b, args),
            _ => self.call(b, args),
        };
        for result in &mut results[..self.results] {
            *result = b.fptrunc(*result, ty);
        }
        results
    }

    /// Calls the module's one function for the formula and a type.
    fn call(&self, b: &Builder<'_>, args: &[Value]) -> [Value; MOST] {
        let (types, name) = ([args[0].ty(); MOST], format!("{}.{}", self.name, args[0].ty()));
        let single = self.results == 1;
        let ty = if single { types[0] } else { Type::structure(&types[..self.results]) };
        let function = b.helper_function(&name, ty, &types[..args.len()], &|b, args| {
            let results = self.apply(b, args);
            if single { results[0] } else { b.aggregate(ty, &results[..self.results]) }
        });
        let mut results = [b.call(function, args); MOST];
        if !single {
            for (at, result) in (0..).zip(&mut results[..self.results]) {
                *result = b.extractvalue(*result, at);
            }
        }
        results
    }

    fn apply(&self, b: &Builder<'_>, args: &[Value]) -> [Value; MOST] {
        let args = args.iter().map(|&value| Num { b, value }).collect::<Vec<_>>();
        let mut results = [Value::INVALID; MOST];
        b.fast_math(Flags::NONE, || b.only_if_used(|| (self.body)(&args, &mut results)));
        results
    }
}

/// Emits a formula, such as `formula!(b, "name", Inline, operands, 1, |x, y| [x * y])`, where 1 is
/// the number of results. It gives an array that starts with those.
macro_rules! formula {
    ($b:expr, $name:expr, $placement:ident, $operands:expr, $count:literal,
     |$($arg:ident),+| $results:expr) => {{
        use $crate::math::emit::{Formula, Placement, unwrap_all};
        const FORMULA: Formula = Formula {
            name: $name,
            placement: Placement::$placement,
            results: $count,
            body: |args, out| {
                let &[$($arg),+] = args else { return };
                unwrap_all(&$results, out);
            },
        };
        FORMULA.emit($b, &$operands)
    }};
}
pub(super) use formula;

pub(super) fn unwrap_all(results: &[Num<'_>], out: &mut [Value]) {
    for (out, result) in out.iter_mut().zip(results) {
        *out = result.value;
    }
}
