//! Arrays in memory: shapes, layouts, indices and the loops over them.
//!
//! A [`Shape`] gives an array's element type, dimensions and layout. An [`IrArray`] is a pointer
//! with a shape, an [`Index`] addresses one of its elements, and a [`LoopEmitter`] visits them all.
//! An array may have extents from run time, and [views](IrArray#views) such as tiles.

mod access;
mod address;
mod element;
mod expr;
mod geometry;
mod guard;
mod index;
mod ir_array;
mod loop_emitter;
#[cfg_attr(not(feature = "hlo"), allow(unused, reason = "some is only for the HLO compiler"))]
pub(crate) mod offset;
mod shape;
pub(crate) mod shape_parser;
mod source_index;
mod swizzle;
mod tuple;
mod vector;
mod view;

pub use element::ElementType;
pub use expr::Expr;
pub(crate) use guard::{either, when};
pub(crate) use index::check_index_type;
pub use index::{Index, IntoIndex};
pub use ir_array::IrArray;
pub use loop_emitter::LoopEmitter;
pub(crate) use loop_emitter::write_each;
pub use shape::{IntoShape, Shape, ShapeError};
pub(crate) use shape::{checked_shape, static_shape};
pub use tuple::IrTuple;
