//! The matrix instructions of tensor cores: their sizes, their types, and which lane holds what.

use super::intrinsic::Intrinsic;
use crate::ir::data::*;

/// A form of PTX's `mma.sync`, by the type of its factors. A warp computes `A * B + C`.
///
/// | Form | `A` | `B` | Sums | Registers in a lane: `A`, `B`, `C` | Factors in a register |
/// |---|---|---|---|---|---|
/// | `F16`, `BF16` | 16 by 16 | 16 by 8 | `float` | 4, 2, 4 | 2 |
/// | `TF32` | 16 by 8 | 8 by 8 | `float` | 4, 2, 4 | 1 |
/// | `S8` | 16 by 32 | 32 by 8 | `i32` | 4, 2, 4 | 4 |
/// | `F64` | 8 by 4 | 4 by 8 | `double` | 1, 1, 2 | 1 |
///
/// With `g = lane / 4`, `t = lane % 4` and `n` factors in a register, a lane's register `r` holds:
///
/// | Matrix | Rows | Columns |
/// |---|---|---|
/// | `A` | `g + 8 * (r % 2)` | `n` from `n * (t + 4 * (r / 2))` |
/// | `B` | `n` from `n * (t + 4 * r)` | `g` |
/// | `C` and the result | `g + 8 * (r / 2)` | `2 * t + r % 2` |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mma {
    /// `half`.
    F16,
    /// `bf16`, held as `i16`.
    BF16,
    /// `float`, of which the low 13 bits are ignored.
    TF32,
    /// Signed bytes. Sums wrap.
    S8,
    /// `double`.
    F64,
}

impl Mma {
    /// The rows of `A`, the columns of `B`, and the length of the dimension that is summed.
    pub fn shape(self) -> [u32; 3] {
        let rows = if self == Mma::F64 { 8 } else { 16 };
        [rows, 8, rows / 2 * self.factors_per_register()]
    }

    pub(crate) fn factor(self) -> Type {
        match self {
            Mma::F16 => F16,
            Mma::BF16 => I16,
            Mma::TF32 => F32,
            Mma::S8 => I8,
            Mma::F64 => F64,
        }
    }

    pub(crate) fn sum(self) -> Type {
        match self {
            Mma::S8 => I32,
            Mma::F64 => F64,
            _ => F32,
        }
    }

    pub(crate) fn factors_per_register(self) -> u32 {
        self.factor().bits().map_or(1, |bits| 32u32.div_ceil(bits))
    }

    /// How many registers of a lane hold `A`, `B` and `C`.
    pub(crate) fn registers(self) -> [usize; 3] {
        if self == Mma::F64 { [1, 1, 2] } else { [4, 2, 4] }
    }

    /// The type in which LLVM's intrinsic takes a register of factors.
    pub(crate) fn register(self) -> Type {
        match self {
            Mma::F16 => F16.vector(2),
            Mma::F64 => F64,
            _ => I32,
        }
    }

    pub(crate) fn intrinsic(self) -> Intrinsic {
        match self {
            Mma::F16 => Intrinsic::MmaF16,
            Mma::BF16 => Intrinsic::MmaBf16,
            Mma::TF32 => Intrinsic::MmaTf32,
            Mma::S8 => Intrinsic::MmaS8,
            Mma::F64 => Intrinsic::MmaF64,
        }
    }

    /// The result of the intrinsic, if these are its parameters.
    pub(super) fn result(self, params: &[Type]) -> Option<Type> {
        let [left, right, sums] = self.registers();
        let (factors, sums) = (vec![self.register(); left + right], vec![self.sum(); sums]);
        (params == [&factors[..], &sums].concat()).then(|| Type::structure(&sums))
    }
}
