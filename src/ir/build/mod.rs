//! The calls that users make: handles, literals, drafts, folding, and the first mistake.
//!
//! Instructions are grouped as the LLVM Language Reference groups them.

mod aggregate;
mod annotation;
mod arithmetic;
mod assembly;
mod atomic;
mod blame;
mod builder;
mod call;
mod cast;
mod compare;
mod constant;
mod constant_expression;
mod draft;
mod emit;
mod fold;
mod forward;
mod function;
mod global;
mod inspect;
mod intrinsic;
mod linking;
mod location;
mod memory;
mod metadata;
mod module;
mod module_flags;
mod opaque_pointer;
mod operand;
mod outcome;
mod resolution;
mod rewrite;
mod seal;
mod specialized;
mod symbols;
mod terminator;
mod types;
mod unwinding;
mod value;
mod varargs;
mod variable;
mod vector;

pub use self::{annotation::*, arithmetic::*, builder::*, call::*, global::*, memory::*};
pub use self::{assembly::*, resolution::*, specialized::*};
pub(crate) use self::{blame::CallSite, inspect::Original};
pub use self::{
    metadata::*, module::*, operand::*, outcome::*, unwinding::*, value::*, variable::*,
};
