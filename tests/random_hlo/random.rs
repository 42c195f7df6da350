//! Random element types and dimensions.

use llscribe::array::ElementType::{self, *};

pub use crate::choices::Random;

pub const INTEGERS: &[ElementType] = &[S8, S16, S32, S32, S32, S64, U8, U16, U32, U64];
pub const FLOATS: &[ElementType] = &[F16, BF16, F32, F32, F32, F64];

impl Random {
    /// A type that arithmetic takes.
    pub fn element(&self) -> ElementType {
        self.pick(self.pick(&[INTEGERS, INTEGERS, FLOATS, FLOATS, FLOATS, &[Pred, C64, C128]]))
    }

    pub fn dim(&self) -> u64 {
        match self.below(64) {
            0 => 0,
            1..=3 => self.pick(&[9, 12, 16, 17, 32, 33, 40]),
            _ => self.pick(&[1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8]),
        }
    }

    /// The dimensions of a small array.
    pub fn dims(&self) -> Vec<u64> {
        let dims: Vec<u64> =
            (0..self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4])).map(|_| self.dim()).collect();
        if count(&dims) <= 300 { dims } else { self.dims() }
    }

    /// Dimensions that hold this many elements.
    pub fn factors(&self, mut rest: u64) -> Vec<u64> {
        let mut dims = Vec::new();
        for _ in 0..self.below(4) {
            let divisors: Vec<u64> = (1..=64).filter(|&by| rest.is_multiple_of(by)).collect();
            dims.push(self.pick(&divisors[..divisors.len().min(8)]));
            rest /= dims[dims.len() - 1];
        }
        self.shuffled(dims.into_iter().chain((rest != 1).then_some(rest)))
    }
}

pub fn count(dims: &[u64]) -> u64 {
    dims.iter().product()
}
