//! What closures take and give: groups of values, with or without the caller's own error.

use std::convert::Infallible;

use super::value::Value;
use crate::ir::data::Type;

/// A group of values that control flow can carry: `()`, a [`Value`], or an array, `Vec`, `Option`
/// or tuple of groups. Implement it to carry a struct of your own.
pub trait Values: Sized {
    /// A group of the same form, with each value replaced in a fixed order.
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self;

    /// The values in that order.
    fn to_values(&self) -> Vec<Value> {
        let mut values = Vec::new();
        self.map_values(&mut |value| {
            values.push(value);
            value
        });
        values
    }
}

impl Values for Value {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        replace(*self)
    }
}

impl Values for () {
    fn map_values(&self, _: &mut dyn FnMut(Value) -> Value) {}
}

impl<T: Values, const N: usize> Values for [T; N] {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        self.each_ref().map(|group| group.map_values(replace))
    }
}

impl<T: Values> Values for Vec<T> {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        self.iter().map(|group| group.map_values(replace)).collect()
    }
}

impl<T: Values> Values for Option<T> {
    fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        self.as_ref().map(|group| group.map_values(replace))
    }
}

macro_rules! tuple_values {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Values),*> Values for ($($part,)*) {
            fn map_values(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
                ($(self.$at.map_values(replace),)*)
            }
        }
    )*};
}

tuple_values! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) }

/// What a closure returns: [`Values`], or a `Result` of them with an error of the caller's own.
///
/// A helper returns a `Result` exactly when its closure does, so the error comes back whole. The
/// module cannot be finished after that, since part of it is missing.
///
/// ```
/// use llscribe::{I32, Module, Target};
///
/// let module = Module::new("demo", Target::host());
/// let function = module.function("f", I32, [I32], |b, [x]| -> Result<_, std::num::ParseIntError> {
///     Ok(b.add(x, "seven".parse::<i32>()?))
/// });
/// assert_eq!(function.unwrap_err().to_string(), "invalid digit found in string");
/// assert!(module.finish().is_err());
/// ```
pub trait Outcome: sealed::Sealed {
    /// The values on success.
    type Values: Values;
    /// The caller's error, or [`Infallible`].
    type Error;
    /// `T`, in a `Result` if this is one.
    type With<T>;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Values, Self::Error>;
    #[doc(hidden)]
    fn wrap<T>(result: Result<T, Self::Error>) -> Self::With<T>;
}

impl<V: Values> Outcome for V {
    type Values = V;
    type Error = Infallible;
    type With<T> = T;

    fn into_result(self) -> Result<V, Infallible> {
        Ok(self)
    }

    fn wrap<T>(result: Result<T, Infallible>) -> T {
        let Ok(value) = result;
        value
    }
}

impl<V: Values, E> Outcome for Result<V, E> {
    type Values = V;
    type Error = E;
    type With<T> = Result<T, E>;

    fn into_result(self) -> Self {
        self
    }

    fn wrap<T>(result: Result<T, E>) -> Result<T, E> {
        result
    }
}

/// A function's parameter types. An array of them gives the body an array of values to take apart;
/// a slice or a `Vec` gives it a `Vec`.
pub trait Params: AsRef<[Type]> + sealed::Sealed {
    /// What the body receives.
    type Values;

    #[doc(hidden)]
    fn bind(values: Vec<Value>) -> Self::Values;
}

impl<const N: usize> Params for [Type; N] {
    type Values = [Value; N];

    fn bind(values: Vec<Value>) -> [Value; N] {
        values.try_into().unwrap_or([Value::INVALID; N])
    }
}

impl Params for &[Type] {
    type Values = Vec<Value>;

    fn bind(values: Vec<Value>) -> Vec<Value> {
        values
    }
}

impl Params for Vec<Type> {
    type Values = Vec<Value>;

    fn bind(values: Vec<Value>) -> Vec<Value> {
        values
    }
}

mod sealed {
    use super::{Type, Values};

    pub trait Sealed {}
    impl<V: Values> Sealed for V {}
    impl<V: Values, E> Sealed for Result<V, E> {}
    impl<const N: usize> Sealed for [Type; N] {}
    impl Sealed for &[Type] {}
    impl Sealed for Vec<Type> {}
}
