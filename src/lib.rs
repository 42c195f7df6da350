//! Writes LLVM IR as text, with no LLVM dependency.
//!
//! Make a [`Module`] for a [`Target`], give it functions through a [`Builder`], and
//! [`finish`](Module::finish) it. That gives the text, or else the first mistake with its line.
//!
//! ```
//! use llscribe::{I64, Module, Target};
//!
//! let module = Module::new("demo", Target::host());
//! module.function("triangle", I64, [I64], |b, [n]| b.fold(..n, b.i64(0), |i, sum| b.add(sum, i)));
//! assert!(module.finish()?.to_string().contains("define i64 @triangle(i64 %0) {"));
//! # Ok::<(), llscribe::Error>(())
//! ```
//!
//! | Module | Adds | Feature |
//! |---|---|---|
//! | [`array`](mod@array) | Shapes, indices, arrays in memory and the loops over them | |
//! | [`math`] | Elementary functions, narrow floats and complex numbers | |
//! | [`gpu`] | Kernels, shared memory, warps, atomics, reductions, scans and tiles | |
//! | [`abi`], [`debug`], [`flow`], [`linking`], [`unwind`] | For a language's compiler: C's structs, debug information, control flow without closures, symbols and exceptions | |
//! | [`toolchain`] | Finding and running llc | |
//! | `read` | Reading `.ll` text, and linking it into a module | `read` |
//! | `sim` | Running a module as a GPU would, with every check | `sim` |
//! | `hlo`, `lower` | Reading XLA's HLO, and compiling it | `hlo` |
//! | `run` | Launching kernels and running compiled HLO | `run`, `cuda` |

pub mod abi;
pub mod array;
mod control;
pub mod debug;
pub mod gpu;
#[cfg(feature = "hlo")]
pub mod hlo;
mod ir;
#[cfg(feature = "hlo")]
pub mod lower;
pub mod math;
#[cfg(feature = "read")]
pub mod read;
#[cfg(feature = "run")]
pub mod run;
#[cfg(feature = "sim")]
pub mod sim;
#[cfg(all(test, feature = "hlo"))]
mod snapshot_edits;
pub mod toolchain;

#[cfg(all(test, feature = "hlo"))]
extern crate self as llscribe;

/// The constructs that [`Builder::begin_if`], [`Builder::begin_match`] and [`Builder::begin_loop`] give.
pub mod flow {
    pub use crate::control::{OpenElse, OpenIf, OpenLoop, OpenMatch};
}

/// What a linker is told about a symbol, as by [`Module::set_visibility`].
pub mod linking {
    pub use crate::ir::{Comdat, DllStorage, Symbol, ThreadLocal, UnnamedAddr, Visibility};
}

/// Exceptions, which start from [`Module::set_personality`] and [`Builder::invoke`].
pub mod unwind {
    pub use crate::ir::Clause;
}

pub use control::{Iteration, Loop, LoopHint, Outline};
pub use ir::{
    Access, AddressSpace, AliasScope, AsmOptions, AtomicOp, Attribute, BF16, Block, Builder,
    CallOptions, Convention, Error, F16, F32, F64, F80, F128, FileLine, FinishedModule, Flags,
    Function, Global, Hazard, I1, I8, I16, I32, I64, I128, Instruction, Linkage, METADATA,
    MemoryEffect, Metadata, MetadataItem, Module, Operand, Operands, Ordering, Outcome, PTR,
    Params, Place, Position, Promise, Scope, Target, Type, TypeKind, VOID, Value, Values, Variable,
    WithFlags,
};

/// Compiles and runs the samples in the manual as doctests.
macro_rules! manual {
    ($($page:ident: $path:literal,)*) => {$(
        #[cfg(all(doctest, feature = "cli"))]
        #[doc = include_str!($path)]
        mod $page {}
    )*};
}

manual! {
    arrays_page: "../docs/arrays.md",
    builder_page: "../docs/builder.md",
    calls_page: "../docs/calls.md",
    code_generators_page: "../docs/code-generators.md",
    debug_page: "../docs/debug-information.md",
    linking_page: "../docs/linking.md",
    reading_page: "../docs/reading.md",
    snapshots_page: "../docs/snapshots.md",
    targets_page: "../docs/targets.md",
    hlo_page: "../docs/hlo.md",
    simulator_page: "../docs/simulator.md",
    embedding_page: "../docs/embedding.md",
    kernels_page: "../docs/kernels.md",
    launching_page: "../docs/launching.md",
    nested_page: "../docs/nested-computations.md",
    math_page: "../docs/math.md",
    readme: "../README.md",
}
