//! The parser for HLO text. It makes one pass, and checks each instruction as it is read.
//!
//! A `Cursor` reads tokens and whatever needs no context, such as literals and attribute values. A
//! `Reader` adds the module so far, and reads shapes, instructions and computations.

mod attributes;
mod canonicalise;
mod cursor;
mod encoding;
mod geometry;
mod instruction;
mod lexer;
mod literal;
mod module;
mod operation;
mod reader;
mod refusals;
mod shape;

pub use encoding::decode;
pub use lexer::is_name;
