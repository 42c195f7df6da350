//! Moves between a group of [`Values`] and the flat list that phis and calls need.

use std::fmt;

use itertools::Itertools;

use crate::ir::{Type, Value, Values};

/// A group with the structure of `form` that holds `values`.
pub(crate) fn regroup<T: Values>(form: &T, values: &[Value]) -> T {
    let mut values = values.iter().copied();
    form.map_values(&mut |_| values.next().unwrap_or(Value::INVALID))
}

/// The types of some values, to compare and to list.
pub(crate) struct TypeList(Vec<Type>);

impl TypeList {
    pub fn of(values: &[Value]) -> TypeList {
        TypeList(values.iter().map(|value| value.ty()).collect())
    }
}

impl PartialEq for TypeList {
    fn eq(&self, other: &TypeList) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(x, &y)| x.stands_for(y))
    }
}

impl fmt::Display for TypeList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().format(", ").fmt(f)
    }
}
