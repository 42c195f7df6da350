//! Spells a module as `.ll` text, with typed or opaque pointers. It adds no code and changes none.

mod constant;
mod function;
mod instruction;
mod line_table;
mod metadata;
mod module;
mod pointer_casts;
mod printer;
mod words;

pub(crate) use module::print_module;
