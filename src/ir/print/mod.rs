//! Spells a module as `.ll` text, with typed or opaque pointers. It adds no code and changes none.

mod attribute;
mod constant;
mod debug;
mod fingerprint;
mod function;
mod instruction;
mod metadata;
mod module;
mod pointer_casts;
mod printer;
mod snapshot;
mod stable_names;
mod symbol;
mod words;

pub(crate) use self::{printer::Printer, snapshot::Snapshot};
