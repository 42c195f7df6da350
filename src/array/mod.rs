//! Arrays in memory: shapes, layouts, indices and the loops over them.
//!
//! A [`Shape`] gives an array's element type, dimensions and layout. An [`IrArray`] is a pointer
//! with a shape, an [`Index`] addresses one of its elements, and a [`LoopEmitter`] visits them all.

mod element;
mod index;
mod ir_array;
mod loop_emitter;
mod shape;
pub(crate) mod shape_parser;
mod source_index;
mod tuple;

pub use element::ElementType;
pub(crate) use index::check_index_type;
pub use index::{Index, IntoIndex};
pub use ir_array::IrArray;
pub use loop_emitter::LoopEmitter;
pub(crate) use loop_emitter::write_each;
pub(crate) use shape::checked_shape;
pub use shape::{IntoShape, Shape, ShapeError};
pub use tuple::IrTuple;
