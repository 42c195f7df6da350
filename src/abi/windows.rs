//! Windows x64: a value of 1, 2, 4 or 8 bytes is passed itself, and any other by pointer.

use super::passing::{CType, Passing};
use crate::{I1, I64, I128};

pub(super) fn classify(it: &CType, is_result: bool) -> Passing {
    match it.size {
        _ if it.ty == I1 => Passing::Extended,
        1 | 2 | 4 | 8 if it.is_struct() => Passing::As(it.integer()),
        1 | 2 | 4 | 8 => Passing::Direct,
        _ if it.ty.lanes().is_some() => Passing::Direct,
        _ if it.ty == I128 && is_result => Passing::As(I64.vector(2)),
        _ => Passing::Indirect,
    }
}
