//! XLA's HLO: its data model, its text, and the rules for its shapes.
//!
//! A [`Module`] comes from text or from a [`ModuleBuilder`]. Both pass through the same checks, so
//! code that walks a module need not check it again.
//!
//! ```
//! use llscribe::hlo::Module;
//!
//! let module: Module = "main { x = f32[2,3] parameter(0)  y = add(x, x) }".parse()?;
//! assert_eq!(module.result_shape().to_string(), "f32[2,3]{1,0}");
//! assert_eq!(module.to_string().parse::<Module>()?, module);
//! # Ok::<(), llscribe::hlo::Error>(())
//! ```

/// Returns a formatted message as the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

mod alias;
mod attributes;
mod builder;
mod check;
mod draft;
mod error;
mod id;
pub mod limits;
mod literal;
mod module;
mod op;
mod parse;
mod print;
mod value_shape;

pub use attributes::{
    Comparison, Convolution, Direction, DotDimensions, GatherDimensions, Padding, RngAlgorithm,
    ScatterDimensions, SliceRange, WindowDimension,
};
pub use builder::{ComputationBuilder, ModuleBuilder};
pub use error::Error;
pub use id::{ComputationId, InstructionId};
pub use literal::Literal;
pub use module::{Computation, Instruction, Module};
pub use op::{BinaryOp, Op, UnaryOp};
pub use parse::decode;
pub use value_shape::ValueShape;
