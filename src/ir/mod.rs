//! LLVM IR: types, constants, modules, the builder, the verifier and the printer.
//!
//! A function is built as a [`draft::Draft`], which allows insertion anywhere. When its builder is
//! dropped the draft is sealed into a dense [`body::Body`], which the verifier, the printer and the
//! simulator read. Each builder call checks its own operands; [`verify`] checks what only a whole
//! function shows.

pub(crate) mod attribute;
pub(crate) mod body;
pub(crate) mod build;
pub(crate) mod builder;
pub(crate) mod capacity;
pub(crate) mod constant;
mod dominance;
mod draft;
pub(crate) mod error;
pub(crate) mod eval;
pub(crate) mod finished;
pub(crate) mod flags;
pub(crate) mod float;
mod fold;
pub(crate) mod function;
pub(crate) mod global;
mod interner;
mod intrinsic_names;
pub(crate) mod layout;
mod linking;
pub(crate) mod lists;
pub(crate) mod metadata;
pub(crate) mod module;
mod names;
pub(crate) mod opcode;
pub(crate) mod operand;
pub(crate) mod outcome;
mod print;
mod seal;
mod strings;
pub(crate) mod target;
mod type_table;
pub(crate) mod types;
mod typing;
pub(crate) mod value;
mod verify;

pub(crate) use crate::ir::{
    attribute::{Attribute, Place},
    build::atomic::has_atomicrmw,
    builder::Builder,
    error::{CallSite, bail, ensure},
    eval::mask,
    flags::Flags,
    float::{FloatFormat, Specials},
    function::{Function, FunctionData},
    global::Linkage,
    metadata::MetadataItem,
    opcode::Class,
    operand::{Operand, Sign},
    outcome::{Outcome, TypesOf, Values, regroup},
    types::{I1, I32, I64, Type, VOID},
    value::{Block, Value},
};
pub use capacity::max_shared_bytes;
