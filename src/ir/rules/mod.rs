//! The rules of LLVM IR as pure functions. The builder applies them at each call, to blame the
//! right line, and the verifier applies the same functions to finished data.

mod assembly;
mod attachment;
mod attribute;
pub(crate) mod eval;
mod instruction;
mod intrinsic;
mod metadata;
mod mma;
mod record;
mod types;

pub use self::mma::Mma;
pub(crate) use self::{attachment::*, record::*};
pub(crate) use self::{attribute::*, instruction::*, intrinsic::*, metadata::*, types::*};
