//! Reads LLVM IR as text, and links it into a module.
//!
//! The reader makes only the builder's public calls, so what it reads is checked, rewritten for each
//! llc and simulated like any other module. Start from [`Source`].
//!
//! ```
//! use llscribe::read::Source;
//! use llscribe::{I32, Module, Target};
//!
//! let runtime = Source::new("runtime.ll", "
//!     define i32 @twice(ptr %p) {
//!       %x = load i32, ptr %p
//!       %sum = add i32 %x, %x
//!       ret i32 %sum
//!     }")?;
//! let module = Module::new("demo", Target::host());
//! module.link(&[&runtime])?;
//! let twice = module.get_function("twice").unwrap();
//! module.function("f", I32, [I32.ptr()], |b, [p]| b.call(twice, [p]));
//! assert!(module.finish()?.to_string().contains("define i32 @twice(i8* %p) {"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attachment_rules;
mod attribute;
mod attribute_rules;
mod attribute_words;
mod body;
mod call;
mod constant;
mod constant_expression;
mod convention;
mod cursor;
mod debug_record;
mod declare;
mod downgrade;
mod error;
mod header;
mod index;
mod instruction;
mod intrinsic;
mod intrinsic_rules;
mod link;
mod memory;
mod metadata;
mod named_metadata;
mod nodes;
mod number;
mod operation;
mod reader;
mod resolve;
mod signatures;
mod source;
mod structs;
mod target;
mod terminator;
mod token;
mod types;

pub use error::{Error, Excerpt};
pub use source::{MAX_TEXT_BYTES, Source};
