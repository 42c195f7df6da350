//! A module as plain data. An instruction holds all that its meaning needs, as in LLVM.
//!
//! Pointers are opaque here: a pointer type's pointee only says how to spell it for LLVM 14.

mod attribute;
mod body;
mod constant;
mod data_layout;
mod debug;
mod error;
mod flags;
mod float;
mod id;
mod layout;
mod linking;
mod metadata;
mod module;
mod names;
mod opcode;
mod origin;
mod symbol;
mod type_name;
mod type_table;
mod types;

pub use self::{attribute::*, error::*, flags::*, linking::*, opcode::*, origin::*};
pub(crate) use self::{body::*, constant::*, float::*, id::*, layout::*, metadata::*, module::*};
pub(crate) use self::{data_layout::*, debug::*, names::*, type_name::*};
pub use self::{symbol::*, types::*};
