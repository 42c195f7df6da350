//! Shape inference: each operation's rule checks its operands and attributes, and gives its shape.
//!
//! Layouts never have to agree: not between operands and results, in tuples, or across calls.

mod calls;
mod checker;
mod elementwise;
mod family;
mod indexing;
mod infer;
mod movement;
mod products;
mod shapes;
mod tuples;
mod window;

pub use family::is_tiny_float;
pub use infer::result_shape;
pub use shapes::retyped;
pub use tuples::value_count;
